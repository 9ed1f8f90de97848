package locations_test

import (
	"bytes"
	"debug/dwarf"
	"errors"
	"testing"

	dt "github.com/dwarfdump/dwarfdump/internal/dev/dwarftest"
	"github.com/dwarfdump/dwarfdump/loader"
)

// TestGoPieces has the shapes of expression that Go's compiler writes, for types of 16 bytes. Package gojudge
// tests what it writes today against running programs.
func TestGoPieces(t *testing.T) {
	const optimized, unoptimized, gccgo = "Go cmd/compile go1.26.0; regabi", "Go cmd/compile go1.18; -N -l regabi", "GNU Go 14.2.0"
	const unmatched = "unreliable (Go does not say which fields it has located)"
	const both = "88 00000000000000 f9ffffffffffffff" // the low byte of rax, padding, and rbx
	for _, c := range []struct {
		producer, typ string
		list          []string // the first is read
		text, value   string
	}{
		{optimized, "padded", []string{"50 93 01 53 93 08"}, "pieces {1 byte in rax; from byte 8, 8 bytes in rbx}", both},
		{optimized, "array", []string{"50 93 01 53 93 08"}, "pieces {1 byte in rax; from byte 8, 8 bytes in rbx}", both},
		{optimized, "padded", []string{"93 01 53 93 08"}, "pieces {1 byte optimized out; from byte 8, 8 bytes in rbx}", ""},
		{unoptimized, "padded", []string{"50 93 01 93 07 53 93 08"}, "pieces {1 byte in rax; 7 bytes optimized out; 8 bytes in rbx}", both},
		{unoptimized, "padded", []string{"50 93 01 93 03 53 93 08"}, "pieces {1 byte in rax; from byte 8, 8 bytes in rbx}", both},
		{optimized, "tail", []string{"50"}, "pieces {8 bytes in rax}", "8877665544332211 0000000000000000"},
		// Of the three fields, which have 4, 4 and 8 bytes, some have no piece.
		{optimized, "three", []string{"50 93 04 53 93 04"}, "pieces {4 bytes in rax; 4 bytes in rbx}", ""},
		{optimized, "three", []string{"50 93 04 53 93 08"}, unmatched, ""},
		{optimized, "three", []string{"50 93 08 53 93 08"}, unmatched, ""},
		{optimized, "three", []string{"50"}, unmatched, ""},
		{optimized, "three", []string{"91 70", "50"}, unmatched, ""},
		{optimized, "three", []string{"91 08"}, unmatched, ""},
		{optimized, "three", []string{"91 70"}, "at frame base-16 (rbp-16)", "303132333435363738393a3b3c3d3e3f"},
		{unoptimized, "three", []string{"91 70", "50"}, "at frame base-16 (rbp-16)", "303132333435363738393a3b3c3d3e3f"},
		{gccgo, "three", []string{"50 93 08 53 93 08"}, "pieces {8 bytes in rax; 8 bytes in rbx}", "8877665544332211 f9ffffffffffffff"},
	} {
		list := new(dt.Buf)
		for i, operations := range c.list {
			operations := unhex(t, operations)
			list.U64(uint64(8 * i)).U64(uint64(8*i + 8)).U16(uint16(len(operations))).U8(operations...)
		}
		file := goVariable(c.producer, c.typ, dwarf.TagVariable).ELF().With(".debug_loc", list.U64(0).U64(0).Bytes)
		f, at := openBytes(t, file.Bytes()), loader.Address{Offset: 0x1004}
		variables, err := f.VariablesAt(at)
		check(t, err)
		l := variables[0].Location
		got, err := l.Read(&loader.StackFrame{Machine: registers, File: f, Address: at})
		if l.String() != c.text || !bytes.Equal(got, unhex(t, c.value)) || errors.Is(err, loader.ErrUnavailable) != (c.value == "") {
			t.Errorf("%s, %s, %q: got %v, %x, %v; want %s, %s", c.producer, c.typ, c.list, l, got, err, c.text, c.value)
		}
	}
}

// Go 1.17 says that an argument from a register lies in its stack slot from the first instruction on, before it is stored there.
func TestGoParameterBeforeItIsStored(t *testing.T) {
	list := new(dt.Buf).U64(0).U64(0x10).U16(2).U8(unhex(t, "91 68")...).U64(0).U64(0)
	file := goVariable("Go cmd/compile go1.17; regabi", "uint64", dwarf.TagFormalParameter).ELF().With(".debug_loc", list.Bytes)
	variables, err := openBytes(t, file.Bytes()).VariablesAt(loader.Address{Offset: 0x1000})
	check(t, err)
	all, err := variables[0].Entry.Locations(dwarf.AttrLocation)
	check(t, err)
	if variables[0].Location.Kind != loader.Unreliable || len(all) != 2 || all[0].Kind != loader.Unreliable || all[1].Offset != -24 {
		t.Errorf("got %v at the start, and the list %v", variables[0].Location, all)
	}
}

// goVariable returns a Go function at 0x1000 with one variable or parameter, whose location list is the first in .debug_loc.
func goVariable(producer, typ string, tag dwarf.Tag) *dt.Built {
	const languageGo, unsigned = 0x16, 7
	size := func(n uint64) dt.Attr { return dt.Num(dwarf.AttrByteSize, dt.FormData1, n) }
	member := func(offset uint64, typ string) *dt.Entry {
		return dt.E(dwarf.TagMember, typed(typ), dt.Num(dwarf.AttrDataMemberLoc, dt.FormData1, offset))
	}
	root := code(dwarf.TagCompileUnit, 0x1000, 0x100,
		dt.Num(dwarf.AttrLanguage, dt.FormData1, languageGo), dt.Str(dwarf.AttrProducer, dt.FormString, producer))
	for label, n := range map[string]uint64{"uint8": 1, "uint32": 4, "uint64": 8} {
		root.With(dt.E(dwarf.TagBaseType, dt.Num(dwarf.AttrEncoding, dt.FormData1, unsigned), size(n)).As(label))
	}
	root.With(
		dt.E(dwarf.TagStructType, size(0)).As("empty"),
		dt.E(dwarf.TagStructType, size(16)).As("padded").With(member(0, "uint8"), member(4, "empty"), member(8, "uint64")),
		dt.E(dwarf.TagStructType, size(16)).As("tail").With(member(0, "uint64"), member(8, "empty")),
		dt.E(dwarf.TagStructType, size(16)).As("three").With(member(0, "uint32"), member(4, "uint32"), member(8, "uint64")),
		dt.E(dwarf.TagArrayType, typed("padded")).As("array").With(dt.E(dwarf.TagSubrangeType, dt.Num(dwarf.AttrCount, dt.FormData1, 1))),
		code(dwarf.TagSubprogram, 0x1000, 0x10, dt.Block(dwarf.AttrFrameBase, dt.FormExprloc, 0x56)).
			With(dt.E(tag, name("v"), typed(typ), dt.Num(dwarf.AttrLocation, dt.FormSecOffset, 0))))
	return dt.Program{Units: []dt.Unit{{Version: 4, Root: root}}}.Build()
}

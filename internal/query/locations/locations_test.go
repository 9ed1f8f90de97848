package locations_test

import (
	"bytes"
	"debug/dwarf"
	"debug/elf"
	"errors"
	"fmt"
	"os"
	"slices"
	"testing"

	"github.com/google/go-cmp/cmp"

	dt "github.com/dwarfdump/dwarfdump/internal/dev/dwarftest"
	"github.com/dwarfdump/dwarfdump/internal/dev/testenv"
	"github.com/dwarfdump/dwarfdump/loader"
)

func name(s string) dt.Attr      { return dt.Str(dwarf.AttrName, dt.FormString, s) }
func typed(label string) dt.Attr { return dt.Ref(dwarf.AttrType, dt.FormRef4, label) }
func origin(label string) dt.Attr {
	return dt.Ref(dwarf.AttrAbstractOrigin, dt.FormRef4, label)
}
func located(code ...byte) dt.Attr { return dt.Block(dwarf.AttrLocation, dt.FormExprloc, code...) }

func code(tag dwarf.Tag, low, size uint64, attrs ...dt.Attr) *dt.Entry {
	return dt.E(tag, append(attrs, dt.Addr(dwarf.AttrLowpc, dt.FormAddr, low), dt.Num(dwarf.AttrHighpc, dt.FormData4, size))...)
}

// build returns a unit with the entries, and some base types labelled by their names.
func build(version int, entries ...*dt.Entry) *dt.Built {
	root := code(dwarf.TagCompileUnit, 0x1000, 0x100, name("a.c"))
	for _, t := range []struct {
		name           string
		encoding, size uint64
	}{{"int", 5, 4}, {"unsigned", 7, 4}, {"double", 4, 8}, {"wide", 5, 16}} {
		root.With(dt.E(dwarf.TagBaseType, name(t.name), dt.Num(dwarf.AttrEncoding, dt.FormData1, t.encoding), dt.Num(dwarf.AttrByteSize, dt.FormData1, t.size)).As(t.name))
	}
	return dt.Program{Units: []dt.Unit{{Version: version, Root: root.With(entries...)}}}.Build()
}

func openBytes(t testing.TB, data []byte) *loader.File {
	t.Helper()
	f, err := loader.NewFile(bytes.NewReader(data), int64(len(data)))
	check(t, err)
	return f
}

func open(t testing.TB, path string) *loader.File {
	t.Helper()
	f, err := loader.Open(path)
	check(t, err)
	t.Cleanup(func() { f.Close() })
	return f
}

func locationsOf(t *testing.T, f *loader.File, variable string) ([]loader.Location, error) {
	t.Helper()
	entries, err := f.Lookup(variable)
	check(t, err)
	return entries[0].Locations(dwarf.AttrLocation)
}

func TestExpressions(t *testing.T) {
	address := new(dt.Buf).U8(0x03).U64(0x4010).Bytes
	minusOne := bytes.Repeat([]byte{0xff}, 16)
	for _, c := range []struct {
		typ  string
		attr dt.Attr
		want string
	}{
		{"int", located(), "optimized out"},
		{"int", located(address...), "at 0x4010"},
		{"int", located(append(slices.Clip(address), 0x23, 8, 0x9f)...), "equal to 0x4018"},
		{"int", located(0x03, 0, 0, 0, 0, 0, 0, 0, 0), "optimized out"},
		{"int", located(0x08, 0x40), "at 0x40"},
		{"int", located(0x08, 0x10, 0x9b), "at thread-local offset 0x10"},
		{"int", located(0x08, 0x10, 0xe0, 0x23, 4), "at thread-local offset 0x14"},
		{"int", located(0x55), "in rdi"},
		{"int", located(0x55, 0xf0), "in rdi (may be uninitialized)"},
		{"int", located(0x90, 17), "in xmm0"},
		{"int", located(0x90, 0xe8, 0x07), "in register 1000"},
		{"int", located(0x77, 0x78), "at rsp-8"},
		{"int", located(0x92, 3, 4, 0x9f), "equal to rbx+4"},
		{"int", located(0x73, 0, 0x32, 0x1c, 0x9f), "equal to rbx-2"},
		{"int", located(0x91, 0x6c), "at frame base-20"},
		{"int", located(0x9c, 0x23, 8), "at CFA+8"},
		{"int", located(0x91, 0x6c, 0x06), "at computed (DW_OP_fbreg -20, DW_OP_deref)"},
		{"int", located(0xa3, 1, 0x54, 0x9f), "equal to rsi@entry"},
		{"int", located(0xf3, 1, 0x54, 0x23, 4), "at rsi@entry+4"},
		{"int", located(0xa3, 2, 0x74, 0, 0x9f), "equal to computed (DW_OP_entry_value(DW_OP_breg4 RSI+0), DW_OP_stack_value)"},
		{"int", located(0x37, 0x9f), "constant 7"},
		{"int", located(0x0c, 0xff, 0xff, 0xff, 0xff, 0x9f), "constant -1"},
		{"unsigned", located(0x09, 0xff, 0x9f), "constant 4294967295"},
		{"double", located(0x9e, 8, 0, 0, 0, 0, 0, 0, 0xf8, 0x3f), "constant 1.5"},
		{"int", located(0x9e, 2, 1, 2), "constant {01 02}"},
		{"int", dt.Num(dwarf.AttrConstValue, dt.FormData1, 200), "constant 200"},
		{"int", dt.Int(dwarf.AttrConstValue, dt.FormSdata, -3), "constant -3"},
		{"wide", dt.Block(dwarf.AttrConstValue, dt.FormData16, minusOne...), "constant -1"},
		{"int", dt.Str(dwarf.AttrConstValue, dt.FormStrp, "a\n"), `constant "a\n"`},
		{"wide", located(0x50, 0x93, 8, 0x93, 4, 0x09, 0xff, 0x9f, 0x93, 1), "pieces {8 bytes in rax; 4 bytes optimized out; 1 byte constant 0xff}"},
		{"int", located(0x50, 0x9d, 3, 5), "pieces {3 bits from bit 5 in rax}"},
		{"int", located(0x50, 0x93, 2, 0x51), "at computed (DW_OP_reg0 RAX, DW_OP_piece 0x2, DW_OP_reg1 RDX)"},
		{"int", located(0x2f, 2, 0, 0x93, 2), "at computed (DW_OP_skip +2, DW_OP_piece 0x2)"},
		{"int", located(0xe5), "at computed (<decoding error> e5)"},
	} {
		f := openBytes(t, build(5, dt.E(dwarf.TagVariable, name("v"), typed(c.typ), c.attr)).ELF().Bytes())
		if got, err := locationsOf(t, f, "v"); err != nil || len(got) != 1 || got[0].String() != c.want {
			t.Errorf("got %v, %v; want %s", got, err, c.want)
		}
	}
}

func TestImplicitPointer(t *testing.T) {
	target := dt.E(dwarf.TagVariable, name("target"), typed("int")).As("target")
	pointer := new(dt.Buf).U8(0xa0).Offset(build(5, target).Offset("target")).SLEB(4).Bytes
	f := openBytes(t, build(5, target, dt.E(dwarf.TagVariable, name("v"), located(pointer...))).ELF().Bytes())
	got, err := locationsOf(t, f, "v")
	check(t, err)
	want, err := f.Lookup("target")
	check(t, err)
	if l := got[0]; l.Target != want[0] || l.String() != "implicit pointer to target+4" || !bytes.Equal(l.Expression, pointer) {
		t.Errorf("got %#v", l)
	}
}

func TestErrors(t *testing.T) {
	f := openBytes(t, build(5,
		dt.E(dwarf.TagVariable, name("none")),
		dt.E(dwarf.TagVariable, name("cut"), located(0x03, 1)),
		dt.E(dwarf.TagVariable, name("list"), dt.Num(dwarf.AttrLocation, dt.FormSecOffset, 99)),
	).ELF().Bytes())
	if _, err := locationsOf(t, f, "none"); !errors.Is(err, loader.ErrNotFound) {
		t.Errorf("no location: %v", err)
	}
	for _, variable := range []string{"cut", "list"} {
		if _, err := locationsOf(t, f, variable); !errors.As(err, new(*loader.FormatError)) {
			t.Errorf("%s: %v", variable, err)
		}
	}
	if _, err := f.Variables(0x1000); !errors.Is(err, loader.ErrNotFound) {
		t.Errorf("no function: %v", err)
	}
	if _, err := openBytes(t, dt.ELF{}.Bytes()).Variables(0x1000); !errors.Is(err, loader.ErrNoDWARF) {
		t.Errorf("no DWARF: %v", err)
	}
	if _, err := (loader.Entry{}).Locations(dwarf.AttrLocation); err == nil {
		t.Error("the zero Entry has locations")
	}
}

func TestLists(t *testing.T) {
	old := new(dt.Buf).U64(0).U64(0x10).U16(1).U8(0x55).U64(0x10).U64(0x10).U16(1).U8(0x51).
		U64(1<<64 - 1).U64(0x1020).U64(0).U64(8).U16(1).U8(0x53).U64(0).U64(0).Bytes
	coded := new(dt.Buf).Unit(func(b *dt.Buf) {
		b.U16(5).U8(8, 0).U32(0)
		b.U8(5, 1, 0x50)                               // the default
		b.U8(4, 0, 0x10, 1, 0x55)                      // an offset pair
		b.U8(8).U64(1<<64-1).U8(0x10, 1, 0x51)         // discarded code
		b.U8(7).U64(0x1020).U64(0x1028).U8(1, 0x53, 0) // a start and an end
	}).Bytes
	for _, c := range []struct {
		version int
		section string
		data    []byte
		attr    dt.Attr
		list    []string
		gap     string
	}{
		{3, ".debug_loc", old, dt.Num(dwarf.AttrLocation, dt.FormData4, 0), []string{"0x1000 0x1010 in rdi", "0x1020 0x1028 in rbx"}, "optimized out"},
		{4, ".debug_loc", old, dt.Num(dwarf.AttrLocation, dt.FormSecOffset, 0), []string{"0x1000 0x1010 in rdi", "0x1020 0x1028 in rbx"}, "optimized out"},
		{5, ".debug_loclists", coded, dt.Num(dwarf.AttrLocation, dt.FormSecOffset, 12), []string{"0x0 0x0 in rax", "0x1000 0x1010 in rdi", "0x1020 0x1028 in rbx"}, "in rax"},
	} {
		function := code(dwarf.TagSubprogram, 0x1000, 0x40, name("f")).With(dt.E(dwarf.TagVariable, name("v"), c.attr))
		f := openBytes(t, build(c.version, function).ELF().With(c.section, c.data).Bytes())
		var entry loader.Entry
		for addr, want := range map[uint64]string{0x1000: "in rdi", 0x100f: "in rdi", 0x1010: c.gap, 0x1027: "in rbx", 0x1028: c.gap} {
			got, err := f.Variables(addr)
			check(t, err)
			if entry = got[0].Entry; got[0].Location.String() != want {
				t.Errorf("version %d at %#x: %v, want %s", c.version, addr, got[0].Location, want)
			}
		}
		all, err := entry.Locations(dwarf.AttrLocation)
		check(t, err)
		var got []string
		for _, l := range all {
			got = append(got, fmt.Sprint(l.Start, l.End, l))
		}
		if diff := cmp.Diff(c.list, got); diff != "" {
			t.Errorf("version %d: %s", c.version, diff)
		}
	}
}

// However the file is packaged, a variable lies where its symbol says.
func TestStaticLocationsAreThoseOfSymbols(t *testing.T) {
	for _, fixture := range testenv.Fixtures(t, `^(gcc|clang)-c-v.(-O2|-split.*|-dwp.*|-ldr.*|-obj(-sections|-i386|-s390x|-riscv64)?|-dwarf64|-gc-.*)?$`) {
		path := testenv.Fixture(t, fixture)
		headers, err := elf.Open(path)
		check(t, err)
		symbols, err := headers.Symbols()
		check(t, errors.Join(err, headers.Close()))
		f, seen := open(t, path), 0
		for _, s := range symbols {
			want := loader.Location{Kind: loader.AtAddress, Address: loader.Address{Offset: s.Value}}
			switch {
			case s.Name == "tls_first" || s.Name == "tls_second":
				want = loader.Location{Kind: loader.ThreadLocal, Offset: int64(s.Value)}
			case s.Name != "g_packet" && s.Name != "g_root":
				continue
			case headers.Type == elf.ET_REL:
				want.Address.Section = headers.Sections[s.Section].Name
			}
			got, err := locationsOf(t, f, s.Name)
			if seen++; err != nil || got[0].String() != want.String() {
				t.Errorf("%s: %s is %v, %v; want %v", fixture, s.Name, got, err, want)
			} else if raw := got[0].Expression; raw[0] == 0x03 && len(raw) == 9 && headers.ByteOrder.Uint64(raw[1:]) != s.Value {
				t.Errorf("%s: %s has the expression %x, want the address %#x in it", fixture, s.Name, raw, s.Value)
			}
		}
		if seen == 0 {
			t.Errorf("%s has none of the symbols", fixture)
		}
	}
}

func FuzzVariables(f *testing.F) {
	for _, fixture := range []string{"gcc-c-v5-O2", "gcc-c-v2", "clang-c-v5-obj", "clang-c-v5-split-single-obj", "gcc-cxx-v5-lto"} {
		data, err := os.ReadFile(testenv.Fixture(f, fixture))
		check(f, err)
		f.Add(data, uint16(0))
	}
	f.Add(inlined().ELF().With(".text", nil).Bytes(), uint16(0x1000))
	f.Fuzz(func(t *testing.T, data []byte, start uint16) {
		file, err := loader.NewFile(bytes.NewReader(data), int64(len(data)))
		if err != nil {
			return
		}
		defer file.Close()
		for off := uint64(start); off < uint64(start)+0x100; off += 12 {
			variables, err := file.VariablesAt(loader.Address{Section: ".text", Offset: off})
			frames, framesErr := file.FramesAt(loader.Address{Section: ".text", Offset: off})
			if err != nil {
				variables, _ = file.Variables(off)
				frames, framesErr = file.Frames(off)
			}
			for _, v := range variables {
				if v.Location.String() == "" || framesErr == nil && v.Frame >= len(frames) {
					t.Fatalf("%+v is not one of %d frames, or has no location", v, len(frames))
				}
				_, _ = v.Entry.Locations(dwarf.AttrLocation)
			}
		}
		globals, _ := file.Lookup("tls_first")
		for _, e := range globals {
			_, _ = e.Locations(dwarf.AttrLocation)
		}
	})
}

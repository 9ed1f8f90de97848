package locations_test

import (
	"bytes"
	"debug/dwarf"
	"debug/elf"
	"encoding/binary"
	"encoding/hex"
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"
	"testing"

	dt "github.com/dwarfdump/dwarfdump/internal/dev/dwarftest"
	"github.com/dwarfdump/dwarfdump/loader"
)

// A machine is a loader.Machine in which each byte below memoryEnd holds the low byte of its own address.
type machine map[uint64][]byte

const memoryEnd = 0x100000

var errNoMemory = errors.New("no memory there")

func (m machine) Register(number uint64) ([]byte, error) {
	if m[number] == nil {
		return nil, loader.ErrUnavailable
	}
	return m[number], nil
}

func (m machine) ReadMemory(buf []byte, addr uint64) error {
	if addr > memoryEnd || uint64(len(buf)) > memoryEnd-addr {
		return errNoMemory
	}
	for i := range buf {
		buf[i] = byte(addr) + byte(i)
	}
	return nil
}

func word(n uint64) []byte { return binary.LittleEndian.AppendUint64(nil, n) }

func unhex(t testing.TB, s string) []byte {
	data, err := hex.DecodeString(strings.ReplaceAll(s, " ", ""))
	check(t, err)
	return data
}

var registers = machine{
	0:  word(0x1122334455667788),
	3:  word(math.MaxUint64 - 6), // -7
	6:  word(0x2040),
	17: append(word(math.Float64bits(1.5)), word(0)...),
	33: {0, 0, 0, 0, 0, 0, 0, 0xa0, 0x00, 0xc0}, // -2.5 in the 80-bit format
}

// withVariable returns a function at 0x1000 whose frame base is rbp, with a variable and some helpers.
func withVariable(typ string, attr dt.Attr) *dt.Built {
	member := func(offset uint64, typ string) *dt.Entry {
		return dt.E(dwarf.TagMember, typed(typ), dt.Num(dwarf.AttrDataMemberLoc, dt.FormData1, offset))
	}
	return build(5,
		dt.E(dwarf.TagBaseType, dt.Num(dwarf.AttrEncoding, dt.FormData1, 4), dt.Num(dwarf.AttrByteSize, dt.FormData1, 16)).
			As("extended"),
		dt.E(dwarf.TagDwarfProcedure, located(0x32, 0x1e)).As("twice"),
		dt.E(dwarf.TagVariable, name("three"), typed("int"), dt.Num(dwarf.AttrConstValue, dt.FormData1, 3)).As("three"),
		dt.E(dwarf.TagStructType, dt.Num(dwarf.AttrByteSize, dt.FormData1, 16)).As("padded").With(member(0, "int"), member(8, "double")),
		dt.E(dwarf.TagArrayType, typed("int")).As("counted").With(dt.E(dwarf.TagSubrangeType, dt.Ref(dwarf.AttrCount, dt.FormRef4, "three"))),
		dt.E(dwarf.TagArrayType, typed("int")).As("bounded").With(dt.E(dwarf.TagSubrangeType, dt.Block(dwarf.AttrUpperBound, dt.FormExprloc, 0x73, 8))),
		code(dwarf.TagSubprogram, 0x1000, 8, dt.Block(dwarf.AttrFrameBase, dt.FormExprloc, 0x56)).With(variable(name("v"), typed(typ), attr).As("v")),
	)
}

func readVariable(t testing.TB, built *dt.Built) (loader.Location, *loader.StackFrame, error) {
	f := openBytes(t, built.ELF().Bytes())
	variables, err := f.Variables(0x1004)
	if err != nil {
		return loader.Location{}, nil, err
	}
	frame := &loader.StackFrame{Machine: registers, File: f, Address: loader.Address{Offset: 0x1004}, Bias: 0x8020, ThreadLocal: 0x3030}
	return variables[0].Location, frame, nil
}

// expand replaces each of <int>, <twice> and so on by the low byte of that entry's offset.
func expand(t testing.TB, typ, code string) []byte {
	layout := withVariable(typ, located())
	for _, label := range []string{"int", "unsigned", "double", "wide", "twice", "three", "v"} {
		code = strings.ReplaceAll(code, "<"+label+">", fmt.Sprintf("%02x", byte(layout.Offset(label))))
	}
	return unhex(t, code)
}

// The results are worked out by the rules of DWARF 5, sections 2.5 and 2.6.
var readings = []struct{ about, typ, code, want string }{
	{"a register", "int", "50", "88776655"},
	{"memory at a register", "int", "76 02", "42434445"},
	{"memory at the frame base", "int", "91 7c", "3c3d3e3f"},
	{"an address, with the bias", "int", "03 0040000000000000", "20212223"},
	{"thread-local storage", "int", "08 04 9b", "34353637"},
	{"a dereference", "int", "76 00 94 01", "40414243"},
	{"a value that GCC marks as uninitialised", "int", "50 f0", "88776655"},
	{"pieces with that mark", "int", "50 f0 93 02 76 00 93 02 f0", "88774041"},
	{"an implicit value", "int", "9e 04 01020304", "01020304"},
	{"a negative constant in a wide type", "wide", "09 fe 9f", "feffffffffffffffffffffffffffffff"},
	{"a number in a vector register", "double", "61", "000000000000f83f"},
	{"a number in an x87 register", "double", "90 21", "00000000000004c0"},

	{"division is signed", "int", "73 00 32 1b 9f", "fdffffff"},
	{"the remainder is not", "int", "73 00 35 1d 9f", "04000000"},
	{"comparison is signed", "int", "73 00 30 2d 9f", "01000000"},
	{"a logical shift", "int", "73 00 08 3c 25 9f", "0f000000"},
	{"an arithmetic shift", "int", "73 00 08 3c 26 9f", "ffffffff"},
	{"a shift past the width", "int", "73 00 73 00 24 9f", "00000000"},
	{"abs, neg and not", "int", "73 00 19 1f 20 9f", "06000000"},
	{"and, or and xor", "int", "3c 3a 1a 31 21 3f 27 9f", "06000000"},
	{"rot", "int", "31 32 33 17 1c 1c 9f", "04000000"},
	{"swap, over, pick and drop", "int", "31 35 16 14 15 01 13 1c 9f", "fcffffff"},
	{"a loop that sums 4 to 1", "int", "30 34 12 17 22 16 31 1c 12 28 f6ff 13 9f", "0a000000"},
	{"skip", "int", "31 2f 0100 32 9f", "01000000"},
	{"a procedure", "int", "35 98 <twice>00 9f", "0a000000"},
	{"a variable's value", "int", "fd <three>000000 31 22 9f", "04000000"},

	{"floating arithmetic", "double", "a5 11 <double> 12 1e 9f", "0000000000000240"},
	{"a conversion to floating", "double", "73 00 a8 <int> a8 <double> 9f", "0000000000001cc0"},
	{"a conversion from floating", "int", "a5 11 <double> 1f a8 <int> 9f", "ffffffff"},
	{"unsigned division", "unsigned", "73 00 a8 <unsigned> 32 a8 <unsigned> 1b 9f", "fcffff7f"},
	{"a sign extension", "wide", "73 00 a8 <wide> 9f", "f9ffffffffffffffffffffffffffffff"},
	{"a zero extension", "wide", "73 00 a8 <unsigned> a8 <wide> 9f", "f9ffffff000000000000000000000000"},
	{"a product of 128 bits", "wide", "70 00 a8 <wide> 08 40 24 9f", "00000000000000008877665544332211"},
	{"Clang's mix of types", "int", "73 00 a8 <int> 31 22 9f", "faffffff"},
	{"a typed dereference", "int", "76 00 a6 04 <int> 9f", "40414243"},
	{"Clang's wide dereference", "wide", "76 00 94 10 9f", "404142434445464748494a4b4c4d4e4f"},
	{"a literal in a wide piece", "wide", "37 9f 93 10", "07000000000000000000000000000000"},
	{"a reinterpretation", "int", "a5 11 <double> a9 00 08 20 25 9f", "0000f83f"},

	{"pieces", "int", "50 93 01 76 00 93 02 35 9f 93 01", "88404105"},
	{"pieces of bits", "int", "50 9d 04 04 50 9d 0c 08 30 9f 93 02", "78670000"},
	{"padding that is nowhere", "padded", "50 93 04 93 04 61 93 08", "8877665500000000000000000000f83f"},
	{"the padding of a long double", "extended", "76 00 93 0a", "40414243444546474849000000000000"},
	{"the padding of a constant long double", "extended", "9e 0a 00000000000000c00040", "00000000000000c00040000000000000"},
	{"an array whose count is a variable", "counted", "76 00", "404142434445464748494a4b"},
	{"an array whose bound is computed", "bounded", "76 00", "4041424344454647"},
}

func TestRead(t *testing.T) {
	for _, c := range readings {
		l, frame, err := readVariable(t, withVariable(c.typ, located(expand(t, c.typ, c.code)...)))
		check(t, err)
		if got, err := l.Read(frame); err != nil || hex.EncodeToString(got) != c.want {
			t.Errorf("%s, %s: got %x, %v; want %s", c.about, l.Operations, got, err, c.want)
		}
	}
}

func TestReadFails(t *testing.T) {
	damage := errors.New("a *FormatError")
	for _, c := range []struct {
		about, typ, code string
		want             error
	}{
		{"no location", "int", "", loader.ErrUnavailable},
		{"a register that the machine lacks", "int", "51", loader.ErrUnavailable},
		{"a register that is too small", "wide", "50", loader.ErrUnavailable},
		{"a member that is nowhere", "padded", "93 08 61 93 08", loader.ErrUnavailable},
		{"a last piece that is left out", "int", "50 93 02", loader.ErrUnavailable},
		{"an entry value without a caller", "int", "a3 01 55 9f", loader.ErrUnavailable},
		{"the CFA without a rule", "int", "9c", loader.ErrUnavailable},
		{"an implicit pointer", "int", "a0 <three>000000 00", loader.ErrUnavailable},
		{"more bits than the stack has", "wide", "70 00 9f", loader.ErrUnavailable},
		{"a division whose sign is not known", "int", "73 00 a8 <unsigned> 32 1b 9f", loader.ErrUnavailable},
		{"division by zero", "int", "31 30 1b 9f", loader.ErrUnavailable},
		{"a value of Clang's without DW_OP_stack_value", "int", "76 00 0a ffff 1a", loader.ErrUnavailable},
		{"such a value as a piece", "int", "76 00 a8 <unsigned> 93 04", loader.ErrUnavailable},
		{"such a value after the last piece", "int", "50 93 02 76 00 0a ffff 1a", loader.ErrUnavailable},
		{"a piece of rustc's with no value", "int", "50 93 02 9f 93 02", loader.ErrUnavailable},
		{"such a value in a piece that is too wide", "int", "76 00 93 08", loader.ErrUnavailable},
		{"an unknown operation", "int", "e5", loader.ErrUnavailable},
		{"memory that the machine lacks", "int", "70 00", errNoMemory},
		{"a loop", "int", "2f fdff", loader.ErrTooLarge},
		{"a stack that overflows", "int", "30 2f fcff", loader.ErrTooLarge},
		{"a call of itself", "int", "98 <v>00", loader.ErrTooLarge},
		{"its own value", "int", "fd <v>000000 9f", loader.ErrTooLarge},
		{"an empty stack", "int", "31 22", damage},
		{"a jump outside", "int", "2f 0900", damage},
		{"an operation after a register", "int", "50 31", damage},
		{"a conversion to an entry that is not a type", "int", "30 a8 <three> 9f", damage},
	} {
		l, frame, err := readVariable(t, withVariable(c.typ, located(expand(t, c.typ, c.code)...)))
		check(t, err)
		got, err := l.Read(frame)
		if errors.As(err, new(*loader.FormatError)) && !errors.Is(err, loader.ErrTooLarge) {
			err = damage
		}
		if !errors.Is(err, c.want) {
			t.Errorf("%s: got %x, %v; want %v", c.about, got, err, c.want)
		}
	}
}

func TestReadWhatIsLeft(t *testing.T) {
	l, frame, err := readVariable(t, withVariable("padded", located(unhex(t, "93 08 76 08 93 08")...)))
	check(t, err)
	if got, err := l.Pieces[1].Location.Read(frame); err != nil || hex.EncodeToString(got) != "48494a4b4c4d4e4f" {
		t.Errorf("the piece: %x, %v", got, err)
	}
	if got, err := l.Pieces[1].Location.MemoryAddress(frame); err != nil || got != 0x2048 {
		t.Errorf("its address: %#x, %v", got, err)
	}
	if _, err := l.MemoryAddress(frame); !errors.Is(err, loader.ErrUnavailable) {
		t.Errorf("the address of the whole: %v", err)
	}
	l, frame, err = readVariable(t, withVariable("int", located(0x91, 0)))
	check(t, err)
	if got, err := l.Base.MemoryAddress(frame); err != nil || got != 0x2040 {
		t.Errorf("the frame base: %#x, %v", got, err)
	}
	l, frame, err = readVariable(t, withVariable("int", located(expand(t, "int", "a0 <three>000000 00")...)))
	check(t, err)
	if got, err := l.Base.Read(frame); err != nil || !bytes.Equal(got, []byte{3, 0, 0, 0}) {
		t.Errorf("the target of an implicit pointer: %x, %v", got, err)
	}
	frame.File = openBytes(t, build(5).ELF().Bytes())
	if got, err := l.Base.Read(frame); err == nil {
		t.Errorf("in a frame of another file: %x", got)
	}
}

func TestReadBigEndian(t *testing.T) {
	for code, want := range map[string]string{
		"53":                         "55667788",
		"53 93 01 35 9f 93 03":       "88000005",
		"53 9d 04 04 34 9f 9d 1c 00": "80000004",
		"73 00 94 01":                "88898a8b",
		"03 00004000 94 02 9f":       "00001011",
		"73 00 1f 9f":                "aa998878",
	} {
		root := dt.E(dwarf.TagCompileUnit).With(
			dt.E(dwarf.TagBaseType, dt.Num(dwarf.AttrEncoding, dt.FormData1, 5), dt.Num(dwarf.AttrByteSize, dt.FormData1, 4)).As("int"),
			variable(name("v"), typed("int"), located(unhex(t, code)...)))
		built := dt.Program{BigEndian: true, Units: []dt.Unit{{AddrSize: 4, Root: root}}}.Build()
		found, err := locationsOf(t, openBytes(t, built.ELF().Bytes()), "v")
		check(t, err)
		m := machine{3: unhex(t, "55667788")}
		if strings.HasSuffix(code, "94 01") {
			m[3] = unhex(t, "00007788")
		}
		if got, err := found[0].Read(&loader.StackFrame{Machine: m, Bias: 0x10}); err != nil || hex.EncodeToString(got) != want {
			t.Errorf("%s: got %x, %v; want %s", found[0].Operations, got, err, want)
		}
	}
}

// These are the locations that GCC and Clang give a float, which is 1.5 here.
func TestFloatRegisters(t *testing.T) {
	for _, c := range []struct {
		processor      elf.Machine
		code, register string
	}{
		{elf.EM_PPC64, "90 21", "3ff8000000000000"},
		{elf.EM_S390, "60", "3fc00000 11111111"},
		{elf.EM_S390, "60 9d 20 20", "3fc00000 11111111"},
		{elf.EM_S390, "60 9d 20 20", "3fc00000 11111111 2222222222222222"},
	} {
		root := dt.E(dwarf.TagCompileUnit).With(
			dt.E(dwarf.TagBaseType, dt.Num(dwarf.AttrEncoding, dt.FormData1, 4), dt.Num(dwarf.AttrByteSize, dt.FormData1, 4)).
				As("float"),
			variable(name("v"), typed("float"), located(unhex(t, c.code)...)))
		file := dt.Program{BigEndian: true, Units: []dt.Unit{{Root: root}}}.Build().ELF()
		file.Machine = c.processor
		found, err := locationsOf(t, openBytes(t, file.Bytes()), "v")
		check(t, err)
		got, err := found[0].Read(&loader.StackFrame{Machine: machine{16: unhex(t, c.register), 33: unhex(t, c.register)}})
		if hex.EncodeToString(got) != "3fc00000" {
			t.Errorf("%v, %s: got %x, %v", c.processor, found[0].Operations, got, err)
		}
	}
}

// PowerPC keeps each half of a complex float as a double, as it does a float alone.
func TestFloatPieces(t *testing.T) {
	root := dt.E(dwarf.TagCompileUnit).With(
		dt.E(dwarf.TagBaseType, dt.Num(dwarf.AttrEncoding, dt.FormData1, 3), dt.Num(dwarf.AttrByteSize, dt.FormData1, 8)).As("complex"),
		variable(name("v"), typed("complex"), located(unhex(t, "90 21 93 04 90 22 93 04")...)))
	file := dt.Program{BigEndian: true, Units: []dt.Unit{{Root: root}}}.Build().ELF()
	file.Machine = elf.EM_PPC64
	found, err := locationsOf(t, openBytes(t, file.Bytes()), "v")
	check(t, err)
	frame := &loader.StackFrame{Machine: machine{33: unhex(t, "3ff8000000000000"), 34: unhex(t, "c004000000000000")}}
	for want, l := range map[string]loader.Location{"3fc00000c0200000": found[0], "c0200000": found[0].Pieces[1].Location} {
		if got, err := l.Read(frame); hex.EncodeToString(got) != want {
			t.Errorf("%v: got %x, %v; want %s", l, got, err, want)
		}
	}
}

func TestDamagedUnwindRuleCostsOnlyTheBase(t *testing.T) {
	file := build(5, code(dwarf.TagSubprogram, 0x1000, 8, dt.Block(dwarf.AttrFrameBase, dt.FormExprloc, 0x9c)).
		With(variable(name("v"), typed("int"), located(0x91, 0x7c)))).ELF()
	variables, err := openBytes(t, file.With(".debug_frame", []byte{9, 0, 0, 0}).Bytes()).Variables(0x1004)
	if len(variables) != 1 || variables[0].Location.Offset != -4 || !errors.As(err, new(*loader.FormatError)) {
		t.Errorf("got %v, %v", variables, err)
	}
}

// In each case main calls a function with 7 in rdi, and the frame is that of callee.
func TestEntryValues(t *testing.T) {
	allCalls := dt.Flag(dwarf.AttrCallAllCalls)
	calls := func(label string) dt.Attr { return dt.Ref(dwarf.AttrCallOrigin, dt.FormRef4, label) }
	jump := func(attrs ...dt.Attr) *dt.Entry {
		return dt.E(dwarf.TagCallSite, append(attrs, dt.Flag(dwarf.AttrCallTailCall))...)
	}
	through := func(code ...byte) dt.Attr { return dt.Block(dwarf.AttrCallTarget, dt.FormExprloc, code...) }
	for _, c := range []struct {
		about           string
		target          dt.Attr
		inCallee, other []*dt.Entry
		known           bool
	}{
		{"a direct call", calls("callee"), nil, nil, true},
		{"a call through a declaration", calls("declared"), nil, nil, true},
		{"a call through a pointer", through(0x0a, 0x00, 0x90), nil, nil, true},
		{"a callee that jumps on", calls("callee"), []*dt.Entry{jump(calls("other"))}, nil, true},
		{"a tail call between", calls("other"), nil, []*dt.Entry{jump(calls("callee"))}, false},
		{"a namesake between", calls("namesake"), nil, nil, false},
		{"a pointer to another", through(0x0a, 0x20, 0x90), nil, nil, false},
		{"a callee that may come round again", calls("callee"), []*dt.Entry{jump(calls("other"))}, []*dt.Entry{jump(calls("declared"))}, false},
		{"a callee that jumps anywhere", calls("callee"), []*dt.Entry{jump()}, nil, false},
	} {
		file := build(5,
			dt.E(dwarf.TagSubprogram, name("callee"), dt.Flag(dwarf.AttrDeclaration)).As("declared"),
			dt.E(dwarf.TagSubprogram, name("callee"), dt.Str(dwarf.AttrLinkageName, dt.FormString, "other")).As("namesake"),
			code(dwarf.TagSubprogram, 0x1000, 8, name("callee"), allCalls).As("callee").
				With(parameter(typed("int"), located(0xa3, 1, 0x55, 0x23, 1, 0x9f))).With(c.inCallee...),
			code(dwarf.TagSubprogram, 0x1020, 8, name("other"), allCalls).As("other").With(c.other...),
			code(dwarf.TagSubprogram, 0x1040, 8, name("main")).With(
				dt.E(dwarf.TagCallSite, dt.Addr(dwarf.AttrCallReturnPC, dt.FormAddr, 0x1045), c.target).With(
					dt.E(dwarf.TagCallSiteParameter, located(0x54), dt.Block(dwarf.AttrCallValue, dt.FormExprloc, 0x30)),
					dt.E(dwarf.TagCallSiteParameter, located(0x55), dt.Block(dwarf.AttrCallValue, dt.FormExprloc, 0x73, 0, 0x1f)))),
		).ELF()
		file.Sections = append(file.Sections, dt.Section{Name: ".text", Flags: elf.SHF_ALLOC | elf.SHF_EXECINSTR, Addr: 0x1000, Data: make([]byte, 0x100)})
		for i, name := range []string{"callee", "other", "main"} {
			file.Symbols = append(file.Symbols, elf.Symbol{
				Name: name, Info: elf.ST_INFO(elf.STB_GLOBAL, elf.STT_FUNC), Section: elf.SectionIndex(len(file.Sections)), Value: 0x1000 + 0x20*uint64(i), Size: 8,
			})
		}
		f := openBytes(t, file.Bytes())
		variables, err := f.Variables(0x1004)
		check(t, err)
		caller := &loader.StackFrame{Machine: registers, File: f, Address: loader.Address{Offset: 0x1044}, Bias: 0x8000}
		frame := &loader.StackFrame{Machine: machine{5: word(99)}, File: f, Address: loader.Address{Offset: 0x1004}, Bias: 0x8000, Caller: caller}
		got, err := variables[0].Location.Read(frame)
		if c.known && !slices.Equal(got, []byte{8, 0, 0, 0}) || !c.known && !errors.Is(err, loader.ErrUnavailable) {
			t.Errorf("%s: got %x, %v", c.about, got, err)
		}
	}
}

func FuzzRead(f *testing.F) {
	typeNames := []string{"int", "unsigned", "double", "wide", "padded", "counted", "bounded", "extended"}
	sizes := []int{4, 4, 8, 16, 16, 12, 8, 16}
	for _, c := range readings {
		f.Add(expand(f, c.typ, c.code), uint8(slices.Index(typeNames, c.typ)))
	}
	f.Fuzz(func(t *testing.T, code []byte, choice uint8) {
		i := int(choice) % len(typeNames)
		l, frame, err := readVariable(t, withVariable(typeNames[i], located(code...)))
		if err != nil {
			return
		}
		frame.Caller = frame
		data, err := l.Read(frame)
		if err == nil && len(data) != sizes[i] {
			t.Fatalf("%s: %d bytes of a value of %d", l.Operations, len(data), sizes[i])
		}
		if addr, err := l.MemoryAddress(frame); err == nil && data != nil && data[0] != byte(addr) {
			t.Fatalf("%s: read %x, which is not at %#x", l.Operations, data, addr)
		}
		for _, p := range l.Pieces {
			if p.BitSize < 1<<16 {
				_, _ = p.Location.Read(frame)
			}
		}
	})
}

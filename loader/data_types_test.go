package loader_test

import (
	"bytes"
	"debug/dwarf"
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	dt "github.com/dwarfdump/dwarfdump/internal/dwarftest"
	"github.com/dwarfdump/dwarfdump/internal/testenv"
	"github.com/dwarfdump/dwarfdump/loader"
)

// firstBit returns where a bit-field starts, by either convention that a StructField has.
func firstBit(f *dwarf.StructField, bigEndian bool) int64 {
	switch {
	case f.ByteSize == 0:
		return 8*f.ByteOffset + f.DataBitOffset
	case bigEndian:
		return 8*f.ByteOffset + f.BitOffset
	}
	return 8*(f.ByteOffset+f.ByteSize) - f.BitOffset - f.BitSize
}

// repairedFields spells a record's fields as NAME@BYTE+SIZE, or NAME@BIT:WIDTH.
func (d *dataTree) repairedFields(name string) string {
	d.t.Helper()
	typ, err := d.Type(d.find(name, dwarf.AttrByteSize).Offset)
	if err != nil {
		d.t.Fatalf("%s: %v", name, err)
	}
	var fields []string
	for _, f := range typ.(*dwarf.StructType).Field {
		switch {
		case strings.HasPrefix(f.Name, "_vptr"):
		case f.BitSize != 0 && f.BitSize != 8*f.Type.Size():
			fields = append(fields, fmt.Sprintf("%s@%d:%d", f.Name, firstBit(f, d.Reader().ByteOrder().Uint16([]byte{0, 1}) == 1), f.BitSize))
		default:
			fields = append(fields, fmt.Sprintf("%s@%d+%d", f.Name, f.ByteOffset, f.Type.Size()))
		}
	}
	return strings.Join(fields, " ")
}

// The sources assert the offsets that the test expects, where the language can.
var recordSources = map[string]string{
	"s.cc": `int anchor;
struct Base { long long id; } base;
struct Shared { int uses; } shared;
struct Item : Base { static int count; int &target = anchor; char16_t code; int Base::*pick; void (Base::*call)(); decltype(nullptr) null; } item;
struct Joined : virtual Shared { char own; } joined;
struct Bits { char label[8]; struct In { int a; }; unsigned ready : 1; char rest[2]; unsigned more : 3; } bits; Bits::In in;
struct Empty {};
struct Beside { char text[6]; [[no_unique_address]] Empty none; } beside;
struct Wrapped { int n; short mark[0]; int big[65536]; } wrapped;
static_assert(sizeof(Bits) == 12 && sizeof(Beside) == 6 && __builtin_offsetof(Wrapped, big) == 4, "");`,
	"s.c": `struct Counter { _Atomic int hits; _Complex int z; char body[]; } counter;
struct Tight { char tag[3]; unsigned low : 5, high : 3; } tight;
union Either { char a[4]; char b[2]; } either;
_Static_assert(sizeof tight == 4, "");`,
	"s.f90": `module m
type :: grid
  sequence
  real(8) :: cells(2, -1:3)
  character(len=12) :: title
  integer :: counts(5)
end type
type(grid) :: g
end module`,
	"s.rs": `#![crate_type = "lib"]
#[repr(C)] pub struct Glyph { pub code: char, pub width: u8 }
#[repr(C)] pub struct Marked { pub none: (), pub bytes: [u8; 3] }
#[no_mangle] pub fn f(_: &Glyph, _: &Marked) {}`,
}

func TestRepairedTypesAgainstTheSource(t *testing.T) {
	cxx := func(p int) map[string]string {
		return map[string]string{
			"Item":    fmt.Sprintf("@0+8 target@8+%d code@%d+2 pick@%d+%[1]d call@%[4]d+%d null@%d+%[1]d", p, 8+p, 8+2*p, 8+3*p, 2*p, 8+5*p),
			"Joined":  fmt.Sprintf("own@%d+1", p),
			"Bits":    "label@0+8 ready@64:1 rest@9+2 more@88:3",
			"Beside":  "text@0+6 none@0+1",
			"Wrapped": "n@0+4 mark@4+0 big@4+262144",
		}
	}
	c := map[string]string{"Counter": "hits@0+4 z@4+8 body@12+0", "Tight": "tag@0+3 low@24:5 high@29:3", "Either": "a@0+4 b@0+2"}
	for command, want := range map[string]map[string]string{
		"g++ -g s.cc":                                   cxx(8),
		"g++ -gdwarf-2 -m32 s.cc":                       cxx(4),
		"g++ -gdwarf-4 -fdebug-types-section s.cc":      cxx(8),
		"clang++-19 -gdwarf-4 -gsplit-dwarf s.cc":       cxx(8),
		"clang++-19 -g --target=powerpc-linux-gnu s.cc": cxx(4),
		"gcc -g s.c":        c,
		"gcc -gdwarf-4 s.c": {"Tight": c["Tight"]},
		"clang-19 -g --target=powerpc64-linux-gnu s.c": c,
		"gfortran -g s.f90":                            {"grid": "cells@0+80 title@80+12 counts@92+20"},
		"rustc -g --emit=obj s.rs":                     {"Glyph": "code@0+4 width@4+1", "Marked": "none@0+0 bytes@0+3"},
		"clang-19 -g --target=msp430 node.c":           {"Node": "next@0+2 n@2+2"},
	} {
		t.Run(command, func(t *testing.T) {
			tool, _, _ := strings.Cut(command, " ")
			if tool != "rustc" {
				command += " -c"
			}
			sources := maps.Clone(recordSources)
			sources["node.c"] = "struct Node { struct Node *next; int n; } node;"
			dir := testenv.Build(t, command+" -o s.o", sources, tool)
			d := treeOf(t, openWithConfig(t, loader.Config{RepairTypes: true}, filepath.Join(dir, "s.o")))
			for name, want := range want {
				if got := d.repairedFields(name); got != want {
					t.Errorf("%s has\n%s, want\n%s", name, got, want)
				}
			}
		})
	}
}

func TestFieldsOfClassesThatAnotherUnitDefines(t *testing.T) {
	const class = "namespace n { struct Key { virtual ~Key(); long long id; }; }\n"
	dir := testenv.Build(t, `g++ -g -fPIC -shared a.cc b.cc -o gcc; cp gcc dwz; dwz dwz
		clang++-19 -g -gsplit-dwarf -fPIC -shared a.cc b.cc -o split`, map[string]string{
		"a.cc": class + "struct Key { char other; } key; n::Key::~Key() {}",
		"b.cc": class + "typedef n::Key Alias; struct Holder : n::Key { Alias one; n::Key two[2]; } holder;",
	}, "g++", "clang++-19", "dwz")
	for _, name := range []string{"gcc", "dwz", "split"} {
		d := treeOf(t, openWithConfig(t, loader.Config{RepairTypes: true}, filepath.Join(dir, name)))
		d.checkResolved()
		want := "@0+16 one@16+16 two@32+32"
		if got := d.repairedFields("Holder"); got != want {
			t.Errorf("in %s it has %s, want %s", name, got, want)
		}
	}
}

// checkRecordsAreLayouts holds Data.Type of each record against Entry.Layout.
func checkRecordsAreLayouts(t *testing.T, f *loader.File, d *dataTree) (records int) {
	for _, n := range d.nodes {
		isRecord := n.Tag == dwarf.TagStructType || n.Tag == dwarf.TagClassType || n.Tag == dwarf.TagUnionType
		if !isRecord || n.Val(dwarf.AttrByteSize) == nil || n.Val(dwarf.AttrDeclaration) != nil || n.Val(dwarf.AttrSignature) != nil {
			continue
		}
		typ, err := d.Type(n.Offset)
		if err != nil {
			t.Fatalf("%s: %v", d.name(n), err)
		}
		e, _ := f.EntryAt(n.Offset)
		layout, err := e.Layout()
		if err != nil {
			t.Fatalf("the layout of %s: %v", d.name(n), err)
		}
		var got, want []string
		for _, field := range typ.(*dwarf.StructType).Field {
			bits := field.BitSize
			if bits == 0 {
				bits = 8 * field.Type.Size()
			}
			got = append(got, fmt.Sprint(firstBit(field, d.Reader().ByteOrder().Uint16([]byte{0, 1}) == 1), "+", bits))
		}
		for _, m := range layout.Members {
			if m.BitOffset >= 0 {
				want = append(want, fmt.Sprint(m.BitOffset, "+", m.BitSize))
			}
		}
		slices.Sort(got)
		slices.Sort(want)
		hasVariants := slices.ContainsFunc(n.children, func(c *dataNode) bool { return c.Tag == dwarf.TagVariantPart })
		if !slices.Equal(got, want) && !hasVariants {
			t.Fatalf("%s at %#x has the bits %v, and its layout %v", d.name(n), n.Offset, got, want)
		}
		records++
	}
	return records
}

func TestRepairedTypesAreLayouts(t *testing.T) {
	for _, name := range append(testenv.Fixtures(t, "."), "rust") {
		t.Run(name, func(t *testing.T) {
			config := loader.Config{DebugDirs: []string{testenv.DebugDir(t, name)}, RepairTypes: true}
			f := openWithConfig(t, config, testenv.Fixture(t, name))
			d := treeOf(t, f)
			d.checkResolved()
			checkSameEntries(t, d, treeOf(t, openFixtureCase(t, name)))
			if checkRecordsAreLayouts(t, f, d) < 5 {
				t.Error("it has too few records")
			}
		})
	}
}

// With every code of one byte taken, an entry must make room for a longer one.
func TestRepairedEntriesMakeRoom(t *testing.T) {
	root := namedRoot("a.cc", dt.Num(dwarf.AttrLanguage, dt.FormData1, 4)).With(
		dt.E(dwarf.TagSubroutineType).As("method"),
		dt.E(dwarf.TagPtrToMemberType, dt.Ref(dwarf.AttrType, dt.FormRef4, "method"), dt.Ref(dwarf.AttrContainingType, dt.FormRef4, "s")).As("pointer"),
		dt.E(dwarf.TagStructType, inlineName("S"), dt.Num(dwarf.AttrByteSize, dt.FormData1, 24)).As("s").With(
			dt.E(dwarf.TagMember, inlineName("call"), dt.Ref(dwarf.AttrType, dt.FormRef4, "pointer"), dt.Block(dwarf.AttrDataMemberLoc, dt.FormExprloc, 0x38, 0x22))))
	for i := range 130 {
		root.With(dt.E(dwarf.TagVariable, dt.Num(dwarf.AttrDeclLine, dt.FormImplicitConst, uint64(i))))
	}
	contents := buildUnits(dt.Unit{Root: root}).ELF().Bytes()
	f, err := loader.Config{RepairTypes: true}.NewFile(t.Context(), "input", bytes.NewReader(contents), int64(len(contents)))
	if err != nil {
		t.Fatal(err)
	}
	d := treeOf(t, f)
	checkSameEntries(t, d, treeOf(t, fileOfBytes(t, contents)))
	if got := d.repairedFields("S"); got != "call@8+16" {
		t.Errorf("S has %s", got)
	}
	if got := d.name(d.ref(d.nodes[2], dwarf.AttrContainingType)); got != "S" {
		t.Errorf("the pointer is to a member of %s", got)
	}
}

func TestMembersBehindAnArrayOfVariableLength(t *testing.T) {
	const source = "int f(int n) { struct Varied { int n; char text[n]; int after; } v; v.after = n; return v.after; }"
	dir := testenv.Build(t, "gcc -g -c s.c", map[string]string{"s.c": source}, "gcc")
	d := treeOf(t, openWithConfig(t, loader.Config{RepairTypes: true}, filepath.Join(dir, "s.o")))
	typ, err := d.Type(d.find("Varied").Offset)
	if err != nil {
		t.Fatal(err)
	}
	var offsets []int64
	for _, f := range typ.(*dwarf.StructType).Field {
		offsets = append(offsets, f.ByteOffset)
	}
	if want := []int64{0, 4, -1}; !slices.Equal(offsets, want) {
		t.Errorf("got the offsets %v, want %v", offsets, want)
	}
}

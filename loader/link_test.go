package loader_test

import (
	"bytes"
	"debug/dwarf"
	"debug/elf"
	"encoding/binary"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	dt "github.com/dwarfdump/dwarfdump/internal/dev/dwarftest"
	"github.com/dwarfdump/dwarfdump/internal/dev/testenv"
	"github.com/dwarfdump/dwarfdump/loader"
)

func inlineName(name string) dt.Attr { return dt.Str(dwarf.AttrName, dt.FormString, name) }

func namedRoot(name string, attrs ...dt.Attr) *dt.Entry {
	return dt.E(dwarf.TagCompileUnit, append(attrs, inlineName(name))...)
}

func buildUnits(units ...dt.Unit) *dt.Built { return dt.Program{Units: units}.Build() }

// arOf returns an archive of the members.
func arOf(members ...[]byte) []byte {
	out := []byte("!<arch>\n")
	for i, m := range members {
		out = append(fmt.Appendf(out, "%-48s%-10d`\n", fmt.Sprint(i, ".o/"), len(m)), m...)
		out = append(out, make([]byte, len(m)%2)...)
	}
	return out
}

func fileOfBytes(t fataler, contents []byte) *loader.File {
	t.Helper()
	f, err := loader.NewFile(bytes.NewReader(contents), int64(len(contents)))
	if err != nil {
		t.Fatalf("%v", err)
	}
	return f
}

// withSplitSections returns the binary of p with its .dwo sections inside it.
func withSplitSections(p *dt.Built) dt.ELF {
	file := p.ELF()
	file.Sections = append(file.Sections, p.DWO().Sections...)
	return file
}

// splitDialect has the names that GNU's split units and the standard's differ in.
type splitDialect struct {
	strx, addrx dt.Form
	dwoName     dwarf.Attr
	skeleton    dwarf.Tag
}

func splitDialectOf(version int) splitDialect {
	if version < 5 {
		return splitDialect{dt.FormGNUStrIndex, dt.FormGNUAddrIndex, dt.AttrGNUDwoName, dwarf.TagCompileUnit}
	}
	return splitDialect{dt.FormStrx, dt.FormAddrx, dwarf.AttrDwoName, dwarf.TagSkeletonUnit}
}

// rangeList returns a section that has, at offset 16, a list with one range that counts from the unit's base.
func rangeList(b dt.Buf, version, addrSize int, low, high uint64) (name string, contents []byte) {
	if b.U64(0).U64(0); version < 5 {
		return ".debug_ranges", b.Uint(addrSize, low).Uint(addrSize, high).Uint(addrSize, 0).Uint(addrSize, 0).Bytes
	}
	const offsetPair = 4
	return ".debug_rnglists", b.U8(offsetPair).ULEB(low).ULEB(high).U8(0).Bytes
}

func TestSplitRootHasRoom(t *testing.T) {
	for i := range 4 {
		version, wide := 4+i%2, i >= 2
		names := splitDialectOf(version)
		// The root has nothing to give up, and each index and code that it gains is long.
		root := dt.E(dwarf.TagCompileUnit)
		const count = 17000
		for i := range uint64(count) {
			root.With(dt.E(dwarf.TagLabel, dt.Str(dwarf.AttrName, names.strx, fmt.Sprint("l", i)),
				dt.Addr(dwarf.AttrLowpc, names.addrx, 0x1000+i), dt.Num(dwarf.AttrDeclLine, dt.FormImplicitConst, i%200)))
		}
		p := buildUnits(
			dt.Unit{Version: version, DWARF64: wide, Type: dt.UnitSkeleton, ID: 7, Root: dt.E(names.skeleton, dt.Str(dwarf.AttrCompDir, dt.FormString, "/dir"),
				dt.Addr(dwarf.AttrLowpc, dt.FormAddr, 0x1000), dt.Num(dwarf.AttrRanges, dt.FormSecOffset, 16))},
			dt.Unit{Version: version, DWARF64: wide, Type: dt.UnitSplitCompile, ID: 7, Root: root})
		d := treeOf(t, fileOfBytes(t, withSplitSections(p).With(rangeList(dt.Buf{}, version, 8, 1, count)).Bytes()))
		split, last := d.roots[1], d.nodes[len(d.nodes)-1]
		got := fmt.Sprintf("%s %#x %#x %s %#x", split.Val(dwarf.AttrCompDir), split.Val(dwarf.AttrLowpc), d.ranges(split), d.name(last), last.Val(dwarf.AttrLowpc))
		if want := "/dir 0x1000 [[0x1001 0x5268]] l16999 0x5267"; got != want {
			t.Errorf("version %d, DWARF64 %v: %s, want %s", version, wide, got, want)
		}
	}
}

func TestStringOffsetsOfMixedWidths(t *testing.T) {
	for i := range 4 {
		p := dt.Program{BigEndian: i >= 2}
		for u := range 3 {
			p.Units = append(p.Units, dt.Unit{DWARF64: (i+u)%2 == 0, Root: dt.E(dwarf.TagCompileUnit,
				dt.Str(dwarf.AttrProducer, dt.FormStrx1, "cc"), dt.Str(dwarf.AttrCompDir, dt.FormStrx1, "/"), dt.Str(dwarf.AttrName, dt.FormStrx1, fmt.Sprint(u)))})
		}
		d := treeOf(t, fileOfBytes(t, p.Build().ELF().Bytes()))
		if got := d.name(d.roots[0]) + d.name(d.roots[1]) + d.name(d.roots[2]); got != "012" {
			t.Errorf("case %d: the units are %s", i, got)
		}
	}
}

func TestStringOffsetsThatNoUnitNames(t *testing.T) {
	p := buildUnits(dt.Unit{Root: dt.E(dwarf.TagCompileUnit, dt.Str(dwarf.AttrName, dt.FormStrx1, "a"))})
	offsets := dt.Buf{Bytes: slices.Clone(p.Section(".debug_str_offsets"))}
	member := p.ELF().With(".debug_str_offsets", offsets.Unit(func(b *dt.Buf) { b.U16(5).U16(0).U32(0) }).Bytes).Bytes()
	if d := treeOf(t, fileOfBytes(t, arOf(member, member))); d.name(d.roots[1]) != "a" {
		t.Errorf("the second unit is %q", d.name(d.roots[1]))
	}
}

const opImplicitPointer = 0xa0

func implicitPointer(to uint64) dt.Attr {
	return dt.Block(dwarf.AttrLocation, dt.FormExprloc, new(dt.Buf).U8(opImplicitPointer).U32(uint32(to)).SLEB(0).Bytes...)
}

// pointingUnit has a pointer that stands for its target, which lies at the given offset.
func pointingUnit(u dt.Unit, target uint64) dt.Unit {
	u.Root = namedRoot("unit").With(dt.E(dwarf.TagVariable, inlineName("target")).As("target"),
		dt.E(dwarf.TagVariable, inlineName("pointer"), implicitPointer(target), dt.Num(dwarf.AttrAbstractOrigin, dt.FormRefAddr, target)))
	return u
}

func TestSectionOffsetsFollowTheirUnit(t *testing.T) {
	skeleton, split := dt.Unit{Type: dt.UnitSkeleton, ID: 1, Root: dt.E(dwarf.TagSkeletonUnit)}, dt.Unit{Type: dt.UnitSplitCompile, ID: 1}
	at := buildUnits(pointingUnit(dt.Unit{}, 0)).Offset("target")
	plain, padded := buildUnits(pointingUnit(dt.Unit{}, at)), buildUnits(pointingUnit(dt.Unit{}, at+8))
	pair := buildUnits(skeleton, pointingUnit(split, buildUnits(pointingUnit(split, 0)).Offset("target")))

	// As in GCC's .dwo files, a section of type units comes first, and nothing is relocated.
	behindTypes := withSplitSections(pair)
	typeUnit := new(dt.Buf).Unit(func(b *dt.Buf) { b.U16(5).U8(byte(dt.UnitSplitType), 8).U32(0).U64(9).U32(24).U8(2).Str("type") })
	behindTypes.Sections = slices.Insert(behindTypes.Sections, 0, dt.Section{Name: ".debug_info.dwo", Data: typeUnit.Bytes})

	for name, contents := range map[string][]byte{
		"later member":      arOf(plain.ELF().Bytes(), plain.ELF().Bytes()),
		"split unit":        withSplitSections(pair).Bytes(),
		"behind type units": behindTypes.Bytes(),
		"leading padding":   padded.ELF().With(".debug_info", append(make([]byte, 8), padded.Section(".debug_info")...)).Bytes(),
	} {
		d := treeOf(t, fileOfBytes(t, contents))
		pointer, target := d.nodes[len(d.nodes)-1], d.nodes[len(d.nodes)-2]
		operand := binary.LittleEndian.Uint32(pointer.Val(dwarf.AttrLocation).([]byte)[1:])
		if dwarf.Offset(operand) != target.Offset || d.ref(pointer, dwarf.AttrAbstractOrigin) != target {
			t.Errorf("%s: the operand is %#x and the reference %#x, want %#x", name, operand, pointer.Val(dwarf.AttrAbstractOrigin), target.Offset)
		}
	}
}

func TestPaddingBetweenUnits(t *testing.T) {
	p := buildUnits(dt.Unit{Root: namedRoot("unit").With(
		dt.E(dwarf.TagTypedef, dt.Ref(dwarf.AttrType, dt.FormRef4, "int")), dt.E(dwarf.TagBaseType, inlineName("int")).As("int"))})
	unit := p.Section(".debug_info")
	for _, size := range []int{4, 8, 12} {
		padding := make([]byte, size)
		f := fileOfBytes(t, p.ELF().With(".debug_info", slices.Concat(unit, padding, unit, padding)).Bytes())
		d := treeOf(t, f)
		checkHandles(t, f, d)
		if got, want := d.roots[1].children[0].Val(dwarf.AttrType), dwarf.Offset(len(unit)+size+int(p.Offset("int"))); got != want {
			t.Errorf("behind %d bytes the reference is %#x, want %#x", size, got, want)
		}
	}
}

func TestConstantsThatAreOffsets(t *testing.T) {
	member := func(file string, form dt.Form) []byte {
		return buildUnits(dt.Unit{Version: 4, Root: namedRoot(file, dt.Num(dwarf.AttrStmtList, form, 0)),
			Lines: &dt.LineTable{Files: []dt.File{{Name: file}}, Rows: []dt.Row{{Address: 16, File: 1, Line: 1}, {Address: 17, End: true}}}}).ELF().Bytes()
	}
	d := treeOf(t, fileOfBytes(t, arOf(member("a.c", dt.FormData4), member("b.c", dt.FormData4))))
	if got := d.rows(d.roots[1])[0].File.Name; got != "b.c" {
		t.Errorf("the second unit has the lines of %s", got)
	}
	if _, err := fileOfBytes(t, arOf(member("a.c", dt.FormData4), member("b.c", dt.FormImplicitConst))).DWARF(); err == nil {
		t.Error("an offset that cannot be moved gave no error")
	}
}

func TestSplitUnitWithALineTableOfItsOwn(t *testing.T) {
	const lineStrp = 0x1f
	p := buildUnits(dt.Unit{Type: dt.UnitSkeleton, ID: 1, Root: dt.E(dwarf.TagSkeletonUnit, dt.Str(dwarf.AttrCompDir, dt.FormStrp, "/"), dt.Num(dwarf.AttrStmtList, dt.FormSecOffset, 0))},
		dt.Unit{Type: dt.UnitSplitCompile, ID: 1, Root: namedRoot("a.c", dt.Str(dwarf.AttrProducer, dt.FormStrx1, "cc"), dt.Num(dwarf.AttrStmtList, dt.FormSecOffset, 0))})
	lines := new(dt.Buf).Unit(func(b *dt.Buf) {
		b.U16(5).U8(8, 0).Sized(func(b *dt.Buf) { b.U8(1, 1, 1, 0, 1, 1).U8(1, 1, lineStrp, 1).U32(0).U8(1, 1, lineStrp, 1).U32(2) })
	})
	file := withSplitSections(p).With(".debug_line", lines.Bytes).With(".debug_line_str", []byte("/\x00a.c\x00")).With(".debug_line.dwo", []byte{0})
	d := treeOf(t, fileOfBytes(t, file.Bytes()))
	if r, err := d.LineReader(d.roots[1].Entry); err != nil || r.Files()[0].Name != "a.c" {
		t.Errorf("the split unit lacks its skeleton's lines: %v", err)
	}
}

func TestSplitFilesOpenAlone(t *testing.T) {
	for name, file := range map[string]string{"gcc-c-v4-split-O2": "a.dwo", "gcc-cxx-v5-split-types": "a.dwo", "clang-c-v5-split-ppc": "a.dwo",
		"clang-c-v4-split-dwarf64": "a.dwo", "gcc-cxx-v4-dwp-gnu-types": "input.dwp", "clang-cxx-v5-dwp-llvm-types": "input.dwp"} {
		f := openWithConfig(t, loader.Config{}, filepath.Join(filepath.Dir(testenv.Fixture(t, name)), file))
		d := treeOf(t, f)
		d.checkResolved()
		checkHandles(t, f, d)
		checkFixtureTypes(t, d, strings.Contains(name, "cxx"))
		for _, n := range d.nodes {
			if _, isAddress := n.Val(dwarf.AttrLowpc).(uint64); isAddress || d.ranges(n) != nil {
				t.Fatalf("%s: the entry at %#x has addresses from nowhere", name, n.Offset)
			}
		}
	}

	// Nor does it take the ranges of its neighbour in an archive.
	lone := buildUnits(dt.Unit{Version: 4, Type: dt.UnitSplitCompile, Root: namedRoot("split", dt.Num(dwarf.AttrRanges, dt.FormSecOffset, 16))})
	neighbour := buildUnits(dt.Unit{Version: 4, Root: namedRoot("plain")}).ELF().With(rangeList(dt.Buf{}, 4, 8, 1, 2))
	if d := treeOf(t, fileOfBytes(t, arOf(neighbour.Bytes(), lone.DWO().Bytes()))); d.ranges(d.roots[1]) != nil {
		t.Errorf("a lone split unit covers %#x", d.ranges(d.roots[1]))
	}
}

func TestMoreSectionsThanTheHeaderCounts(t *testing.T) {
	p := buildUnits(dt.Unit{Root: dt.E(dwarf.TagCompileUnit, dt.Num(dwarf.AttrName, dt.FormStrp, 0)).As("root")})
	const filler = 66000
	file := dt.ELF{Type: elf.ET_REL, Sections: make([]dt.Section, filler), Symbols: []elf.Symbol{{Section: elf.SHN_XINDEX}}}
	relocation := new(dt.Buf).U64(p.Offset("root") + 1).U64(elf.R_INFO(1, uint32(elf.R_X86_64_32))).U64(0)
	file.Sections = append(file.Sections,
		dt.Section{Name: ".debug_info", Data: p.Section(".debug_info")},
		dt.Section{Name: ".debug_abbrev", Data: p.Section(".debug_abbrev")},
		dt.Section{Name: ".debug_str", Data: []byte("first\x00")},
		dt.Section{Name: ".debug_str", Data: []byte("second\x00")},
		dt.Section{Type: elf.SHT_RELA, Info: filler + 1, Data: relocation.Bytes},
		dt.Section{Type: elf.SHT_SYMTAB_SHNDX, Link: filler + 7, Data: new(dt.Buf).U32(0).U32(filler + 4).Bytes})
	if d := treeOf(t, fileOfBytes(t, file.Bytes())); d.name(d.roots[0]) != "second" {
		t.Errorf("the unit is named %q", d.name(d.roots[0]))
	}
}

func TestUnitsThatWouldMisleadDebugDWARF(t *testing.T) {
	child := func(version int, attr dt.Attr) dt.ELF {
		sound := dt.Unit{Root: dt.E(dwarf.TagCompileUnit, dt.Str(dwarf.AttrName, dt.FormStrx1, "a"), dt.Addr(dwarf.AttrLowpc, dt.FormAddrx, 1))}
		return buildUnits(sound, dt.Unit{Version: version, Root: namedRoot("b").With(dt.E(dwarf.TagVariable, attr))}).ELF()
	}
	raw := func(abbrev []byte, entries ...byte) dt.ELF {
		info := new(dt.Buf).Unit(func(b *dt.Buf) { b.U16(4).U32(0).U8(8).U8(entries...) })
		return dt.ELF{}.With(".debug_info", info.Bytes).With(".debug_abbrev", abbrev)
	}
	const root = byte(dwarf.TagCompileUnit)
	for _, c := range []struct {
		want string
		file dt.ELF
	}{
		{"unexpected end", raw([]byte{1, root, 1, 0, 0, 0}, 1, 0x80)},
		{"code 1 is repeated", raw([]byte{1, root, 0, 0, 0, 1, root, 1, 0, 0, 0}, 1)},
		{"too large for debug/dwarf", raw(new(dt.Buf).U8(1, root, 0, 0, 0).ULEB(1<<32+1).U8(root, 1, 0, 0, 0).Bytes, 1)},
		{"has no base", child(5, dt.Num(dwarf.AttrName, dt.FormStrx1, 0))},
		{"has no base", child(5, dt.Indirect(dt.Num(dwarf.AttrLowpc, dt.FormAddrx, 0)))},
		{"has no base", child(5, dt.Num(dwarf.AttrRanges, dt.FormRnglistx, 0))},
		{"has no base", child(4, dt.Str(dwarf.AttrName, dt.FormStrx1, "v"))},
		{"no type unit has the signature", child(5, dt.Num(dwarf.AttrType, dt.FormRefSig8, 1))},
		{"no type unit has the signature", child(5, dt.Indirect(dt.Num(dwarf.AttrType, dt.FormRefSig8, 1)))},
		{"none is named", child(5, dt.Indirect(dt.Num(dwarf.AttrType, dt.FormGNURefAlt, 1)))},
	} {
		_, err := fileOfBytes(t, c.file.Bytes()).DWARF()
		if e, ok := errors.AsType[*loader.FormatError](err); !ok || e.Section == "" || !strings.Contains(e.Reason, c.want) {
			t.Errorf("got %v, want a FormatError with %q", err, c.want)
		}
	}
}

// buildFixtureSources runs a script beside the fixture's sources.
func buildFixtureSources(t *testing.T, script string, tools ...string) string {
	sources := map[string]string{}
	for _, name := range []string{"a.c", "b.c", "types.h"} {
		text, err := os.ReadFile(filepath.Join("..", "testdata", "src", name))
		if err != nil {
			t.Fatal(err)
		}
		sources[name] = string(text)
	}
	return testenv.Build(t, script, sources, tools...)
}

func TestUncommonBuildsChangeNoFact(t *testing.T) {
	const lto = "-flto -fuse-ld=lld-19 -Wl,-mllvm,-split-dwarf-cross-cu-references"
	const form = "-mllvm -minimize-addr-in-v5=Form"
	for _, c := range []struct{ name, compiler, common, flags, after string }{
		{"gcc version 2 split", "gcc", "-gdwarf-2", "-gsplit-dwarf", ""},
		{"gcc version 3 split", "gcc", "-gdwarf-3", "-gsplit-dwarf", ""},
		{"clang version 3 split", "clang-19", "-gdwarf-3", "-gsplit-dwarf", ""},
		{"addrx_offset", "clang-19", "-gdwarf-5", form, ""},
		{"addrx_offset split", "clang-19", "-gdwarf-5", form + " -gsplit-dwarf", ""},
		{"nothing to split off", "clang-19", "-gdwarf-5 -g1 -O0", "-gsplit-dwarf -fno-split-dwarf-inlining", ""},
		{"units in one dwo", "clang-19", "-gdwarf-5 " + lto, "-gsplit-dwarf", ""},
		{"units in one dwo of version 4", "clang-19", "-gdwarf-4 " + lto, "-gsplit-dwarf", ""},
		{"thin LTO packaged", "clang-19", "-gdwarf-5 -flto=thin -fuse-ld=lld-19", "-gsplit-dwarf", "llvm-dwp-19 -e other -o other.dwp; rm -r other_dwo"},
		{"partial link of single objects", "clang-19", "-gdwarf-5 -r", "-gsplit-dwarf=single", ""},
	} {
		t.Run(c.name, func(t *testing.T) {
			t.Parallel()
			tools := []string{c.compiler}
			if strings.Contains(c.common, "lld") {
				tools = append(tools, "ld.lld-19", "llvm-dwp-19")
			}
			dir := buildFixtureSources(t, fmt.Sprintf(`
				build() { cc="%s -w -O1 %s $2"; $cc -c a.c b.c; $cc -nostdlib -Wl,-e,main a.o b.o -o $1; }
				build plain; build other "%s"; %s`, c.compiler, c.common, c.flags, c.after), tools...)
			f := openWithConfig(t, loader.Config{}, filepath.Join(dir, "other"))
			d, want := treeOf(t, f), treeAt(t, filepath.Join(dir, "plain")).facts(true)
			d.checkResolved()
			if diff := cmp.Diff(want, d.facts(true)); diff != "" || len(want) < 20 {
				t.Errorf("of %d facts:\n%s", len(want), diff)
			}
		})
	}
}

func TestObjectLinkedTwice(t *testing.T) {
	for _, version := range []string{"4", "5"} {
		dir := testenv.Build(t, "gcc -gsplit-dwarf -gdwarf-"+version+" -c a.c; gcc -shared a.o a.o -o twice",
			map[string]string{"a.c": "__attribute__((used)) static int local(void) { return 1; }"}, "gcc")
		e, err := elf.Open(filepath.Join(dir, "twice"))
		if err != nil {
			t.Fatal(err)
		}
		symbols, _ := e.Symbols()
		e.Close()
		var got, want []uint64
		for _, s := range symbols {
			if s.Name == "local" {
				want = append(want, s.Value)
			}
		}
		f := openWithConfig(t, loader.Config{}, filepath.Join(dir, "twice"))
		d := treeOf(t, f)
		checkHandles(t, f, d)
		for _, n := range d.nodes {
			if d.name(n) == "local" {
				got = append(got, d.ranges(n)[0][0])
			}
		}
		if len(want) != 2 || !slices.Equal(got, want) {
			t.Errorf("version %s: the copies are at %#x, but their symbols at %#x", version, got, want)
		}
	}
}

func TestStubBehindANarrowReference(t *testing.T) {
	for _, form := range []dt.Form{dt.FormRef4, dt.FormRefAddr, dt.FormRefUdata, dt.FormRef1} {
		d := treeOf(t, fileOfBytes(t, buildUnits(
			dt.Unit{Version: 4, Root: namedRoot("a.c").With(
				dt.E(dwarf.TagVariable, inlineName("v"), dt.Block(dwarf.AttrLocation, dt.FormExprloc), dt.Ref(dwarf.AttrType, form, "stub")),
				dt.E(dwarf.TagStructType, dt.Ref(dwarf.AttrSignature, dt.FormRefSig8, "S")).As("stub"))},
			dt.Unit{Version: 4, Type: dt.UnitTypeUnit, ID: 5, TypeAt: "S", Root: dt.E(dwarf.TagTypeUnit).With(
				dt.E(dwarf.TagStructType, inlineName("S"), dt.Num(dwarf.AttrByteSize, dt.FormData1, 12)).As("S"))}).ELF().Bytes()))
		if size := d.typeOf("v").Size(); size != 12 {
			t.Errorf("through form %#x the type has %d bytes", form, size)
		}
	}
}

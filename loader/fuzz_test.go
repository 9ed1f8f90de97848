package loader_test

import (
	"bytes"
	"debug/dwarf"
	"debug/elf"
	"os"
	"path/filepath"
	"strings"
	"testing"

	dt "github.com/dwarfdump/dwarfdump/internal/dwarftest"
	"github.com/dwarfdump/dwarfdump/internal/testenv"
	"github.com/dwarfdump/dwarfdump/loader"
)

// exerciseData reads a file's Data to its end. It leaves out LineReader and Type, which trust their input.
func exerciseData(t *testing.T, contents []byte) {
	c := loader.Config{DebugDirs: []string{}, NoSearch: true, AllowMissing: true, MaxBytes: 1 << 20}
	f, err := c.NewFile(t.Context(), "input", bytes.NewReader(contents), int64(len(contents)))
	if err != nil {
		return
	}
	defer f.Close()
	for _, s := range f.Sections() {
		s.Data()
	}
	var roots []dwarf.Offset
	for u := range f.Units() {
		if off, err := u.Root.Offset(); err == nil {
			roots = append(roots, off)
			f.EntryAt(off + 9)
			f.TypeBySignature(u.ID)
		}
	}
	data, err := f.DWARF()
	if err != nil {
		return
	}
	r := data.Reader()
	for left := 4*len(contents) + int(c.MaxBytes); ; left-- {
		e, err := r.Next()
		if e == nil || err != nil {
			break
		}
		if data.Ranges(e); left == 0 {
			t.Fatal("the entries have no end")
		}
	}
	r.SeekPC(0)
	for _, root := range roots {
		r.Seek(root)
		if e, err := r.Next(); err == nil && (e == nil || e.Offset != root) {
			t.Fatalf("no root lies at %#x", root)
		}
	}
}

func FuzzOpenAndLink(f *testing.F) {
	for _, name := range testenv.Fixtures(f, `single-obj|types-obj|archive(-split)?-types|ldr-types|v5-types-dwarf64|obj-(riscv32|crel)|zlibgnu-obj|zstd-obj|dwz-(sup|types)`) {
		contents, err := os.ReadFile(testenv.Fixture(f, name))
		if err != nil {
			f.Fatal(err)
		}
		f.Add(contents)
	}
	f.Fuzz(exerciseData)
}

// fuzzSeparator parts the sections of a FuzzLink input. Each starts with its name and a NUL.
const fuzzSeparator = "\n.debug_"

// FuzzLink mutates only debug sections, whose sizes can change too. A binary's split units lie
// inside it, and each input is linked both alone and behind a copy of itself.
func FuzzLink(f *testing.F) {
	for _, name := range testenv.Fixtures(f, `split-(O2|dwarf64|inlining)|split-types|dwp-(gnu|llvm)-types$|cxx-v.-types$|clang-c-v[25]$|lto|v5-dwz$`) {
		input := testenv.Fixture(f, name)
		var seed []byte
		var bigEndian bool
		for _, path := range []string{input, input + ".dwp", filepath.Join(filepath.Dir(input), "b.dwo")} {
			e, err := elf.Open(path)
			if err != nil {
				continue
			}
			bigEndian = e.Data == elf.ELFDATA2MSB
			for _, s := range e.Sections {
				if name, ok := strings.CutPrefix(s.Name, ".debug_"); ok && !strings.HasPrefix(name, "gnu_") && name != "aranges" && !strings.HasPrefix(name, "loc") {
					data, _ := s.Data()
					seed = append(append(seed, fuzzSeparator+name+"\x00"...), data...)
				}
			}
			e.Close()
		}
		f.Add(seed, bigEndian)
	}
	// Small seeds, in which a mutation is likely to reach a root.
	for version := 2; version <= 5; version++ {
		names := splitDialectOf(version)
		p := buildUnits(
			dt.Unit{Version: version, Type: dt.UnitSkeleton, ID: 1, Lines: &dt.LineTable{}, Root: dt.E(names.skeleton, dt.Str(dwarf.AttrCompDir, dt.FormStrp, "/"),
				dt.Addr(dwarf.AttrLowpc, dt.FormAddr, 1), dt.Num(dwarf.AttrRanges, dt.FormSecOffset, 16))},
			dt.Unit{Version: version, Type: dt.UnitSplitCompile, ID: 1, Root: dt.E(dwarf.TagCompileUnit, dt.Str(dwarf.AttrName, names.strx, "a")).With(
				dt.E(dwarf.TagVariable, implicitPointer(20), dt.Ref(dwarf.AttrType, dt.FormRef4, "stub"), dt.Indirect(dt.Addr(dwarf.AttrLowpc, names.addrx, 2))),
				dt.E(dwarf.TagStructType, dt.Ref(dwarf.AttrSignature, dt.FormRefSig8, "type"), dt.Num(dwarf.AttrRanges, dt.FormSecOffset, 16)).As("stub"))},
			dt.Unit{Version: version, Type: dt.UnitSplitType, ID: 2, TypeAt: "type", Root: dt.E(dwarf.TagTypeUnit).With(dt.E(dwarf.TagStructType).As("type"))})
		var seed []byte
		for _, s := range withSplitSections(p).With(rangeList(dt.Buf{}, version, 8, 1, 2)).Sections {
			seed = append(append(seed, "\n"+s.Name+"\x00"...), s.Data...)
		}
		f.Add(seed, false)
	}
	f.Fuzz(func(t *testing.T, sections []byte, bigEndian bool) {
		file := dt.ELF{BigEndian: bigEndian}
		for section := range bytes.SplitSeq(sections, []byte(fuzzSeparator)) {
			name, data, _ := bytes.Cut(section, []byte{0})
			file.Sections = append(file.Sections, dt.Section{Name: ".debug_" + string(name), Data: data})
		}
		contents := file.Bytes()
		exerciseData(t, contents)
		exerciseData(t, arOf(contents, contents))
	})
}

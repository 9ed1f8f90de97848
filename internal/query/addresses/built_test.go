package addresses_test

import (
	"debug/dwarf"
	"debug/elf"
	"errors"
	"fmt"
	"math"
	"strings"
	"testing"

	dt "github.com/dwarfdump/dwarfdump/internal/dev/dwarftest"
	"github.com/dwarfdump/dwarfdump/loader"
)

func code(tag dwarf.Tag, name string, low, size uint64, more ...dt.Attr) *dt.Entry {
	return dt.E(tag, append(more, dt.Str(dwarf.AttrName, dt.FormString, name),
		dt.Addr(dwarf.AttrLowpc, dt.FormAddr, low), dt.Num(dwarf.AttrHighpc, dt.FormData8, size))...)
}

func lines(rows ...dt.Row) *dt.LineTable {
	return &dt.LineTable{Dirs: []string{"/src"}, Files: []dt.File{{Name: "a.c"}, {Name: "a.c"}}, Rows: rows}
}

func row(addr uint64, line int) dt.Row { return dt.Row{Address: addr, File: 1, Line: line} }
func end(addr uint64) dt.Row           { return dt.Row{Address: addr, End: true} }

func text(addr uint64) dt.Section {
	return dt.Section{Name: ".text", Type: elf.SHT_NOBITS, Flags: elf.SHF_ALLOC | elf.SHF_EXECINSTR, Addr: addr, Data: make([]byte, 0x1000)}
}

// built returns a file whose code is at [0x1000, 0x2000).
func built(units ...dt.Unit) dt.ELF {
	e := dt.Program{Units: units}.Build().ELF()
	e.Sections = append(e.Sections, text(0x1000))
	return e
}

func wantStacks(t *testing.T, e dt.ELF, want map[uint64]string) *loader.File {
	t.Helper()
	f := open(t, loader.Config{}, e.File(t))
	for addr, stack := range want {
		wantStack(t, f, addr, stack)
	}
	wantRangesAreFrames(t, f)
	return f
}

func TestSequences(t *testing.T) {
	rows := []dt.Row{
		row(0x1800, 80), end(0x1810),
		row(0x1000, 10), row(0x1200, 11), row(0x1200, 12), row(0x1400, 13), end(0x1400),
		row(0x1100, 20), end(0x1110), // inside the one before
		row(0, 30), row(0x1000, 31), end(0x1900), // dropped
		row(0x20, 32), end(0x1900), // dropped, with an addend
		row(math.MaxUint64, 33), end(math.MaxUint64),
	}
	want := map[uint64]string{
		0x0fff: "unknown", 0x1000: " a.c:10", 0x1100: " a.c:20", 0x1110: " a.c:10", 0x1200: " a.c:12",
		0x13ff: " a.c:12", 0x1400: "unknown", 0x180f: " a.c:80", 0x1810: "unknown", 0x20: "unknown",
	}
	for i := range 100 { // more rows than lie between two marks
		rows = append(rows, row(0x1a00+2*uint64(i), 100+i))
		want[0x1a01+2*uint64(i)] = fmt.Sprintf(" a.c:%d", 100+i)
	}
	f := wantStacks(t, built(dt.Unit{Root: dt.E(dwarf.TagCompileUnit), Lines: lines(append(rows, end(0x1b00))...)}), want)
	for line, want := range map[int]string{10: "[0x1000]", 11: "[0x1200]", 13: "[]", 31: "[]", 32: "[]", 33: "[]", 150: "[0x1a64]", -1: "[]"} {
		if got, _ := f.Addresses("src/a.c", line); fmt.Sprint(got) != want {
			t.Errorf("line %d: got %v, want %s", line, got, want)
		}
	}
}

func TestFileNames(t *testing.T) {
	f := open(t, loader.Config{}, built(dt.Unit{
		Version: 4, Root: dt.E(dwarf.TagCompileUnit, dt.Str(dwarf.AttrCompDir, dt.FormString, `C:\build\obj`)),
		Lines: &dt.LineTable{Dirs: []string{`..\net`}, Files: []dt.File{{Name: "tcp.c", Dir: 1}},
			Rows: []dt.Row{row(0x1000, 7), {Address: 0x1004, File: 1, Line: 7, NotStmt: true}, end(0x1010)}},
	}).File(t))
	for name, matches := range map[string]bool{
		"tcp.c": true, "./tcp.c": true, "net/tcp.c": true, `net\tcp.c`: true, "../net/tcp.c": true, `C:\build\net\tcp.c`: true,
		`C:\build\obj\..\net\tcp.c`: true, "cp.c": false, "et/tcp.c": false, "/net/tcp.c": false, "obj/tcp.c": false, "": false,
	} {
		if got, err := f.Addresses(name, 7); (fmt.Sprint(got) == "[0x1000]") != matches {
			t.Errorf("%q: got %v, %v", name, got, err)
		}
	}
}

func TestScopesAndUnits(t *testing.T) {
	call := []dt.Attr{dt.Num(dwarf.AttrCallFile, dt.FormData1, 1), dt.Num(dwarf.AttrCallLine, dt.FormData1, 5)}
	e := built(
		dt.Unit{Lines: lines(row(0, 9), end(0x1800), row(0x1000, 1), end(0x1100)), Root: code(dwarf.TagCompileUnit, "a.c", 0x1000, 0x100).With(
			code(dwarf.TagSubprogram, "discarded", 0, 0x1800).With(code(dwarf.TagInlinedSubroutine, "stray", 0x1000, 0x40, call...)),
			code(dwarf.TagSubprogram, "outer", 0x1000, 0x80).With(
				code(dwarf.TagLexDwarfBlock, "", 0x1010, 4).With(code(dwarf.TagInlinedSubroutine, "stray", 0x1010, 0x10, call...)),
				code(dwarf.TagSubprogram, "nested", 0x1080, 0x80).With(code(dwarf.TagInlinedSubroutine, "deep", 0x1090, 0x10, call...))))},
		dt.Unit{Version: 3, Lines: lines(), Root: dt.E(dwarf.TagCompileUnit).With(code(dwarf.TagSubprogram, "lineless", 0x1200, 0x10))},
	)
	// The table lists only a part of the first unit, and a unit that does not exist.
	aranges := new(dt.Buf)
	for _, unit := range []uint64{0, 0x9999} {
		aranges.Unit(func(b *dt.Buf) {
			b.U16(2).Offset(unit).U8(8, 0).U32(0).U64(0x1000 + unit&1*0x200).U64(0x10).U64(0).U64(0)
		})
	}
	f := wantStacks(t, e.With(".debug_aranges", aranges.Bytes), map[uint64]string{
		0x1000: "outer a.c:1", 0x1018: "stray a.c:1 < outer a.c:5", 0x1020: "outer a.c:1",
		0x1090: "deep a.c:1 < nested a.c:5", 0x1100: "unknown", 0x1200: "lineless :0",
	})
	if sites, err := f.InlineSites("stray"); len(sites) != 1 || fmt.Sprint(sites[0].Ranges) != "[{0x1010 0x1020}]" {
		t.Errorf("got %+v, %v; want only the live call", sites, err)
	}
}

func TestDamageIsAnError(t *testing.T) {
	cycle := dt.E(dwarf.TagSubprogram, dt.Ref(dwarf.AttrAbstractOrigin, dt.FormRef4, "self"),
		dt.Addr(dwarf.AttrLowpc, dt.FormAddr, 0x1000), dt.Num(dwarf.AttrHighpc, dt.FormData1, 16)).As("self")
	cut := lines()
	cut.Opcodes = []byte{0, 9, 2}

	sharing, list := dt.E(dwarf.TagCompileUnit), new(dt.Buf)
	for i := range uint64(2000) {
		sharing.With(dt.E(dwarf.TagSubprogram, dt.Num(dwarf.AttrRanges, dt.FormSecOffset, 0)))
		list.U64(0x1001 + i).U64(0x1002 + i)
	}
	for want, e := range map[string]dt.ELF{
		"cycle":       built(dt.Unit{Root: dt.E(dwarf.TagCompileUnit).With(cycle)}),
		".debug_line": built(dt.Unit{Root: code(dwarf.TagCompileUnit, "a.c", 0x1000, 16), Lines: cut}),
	} {
		_, err := open(t, loader.Config{}, e.File(t)).Frames(0x1000)
		if _, ok := errors.AsType[*loader.FormatError](err); !ok || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want a FormatError with %q", err, want)
		}
	}
	shared := built(dt.Unit{Version: 4, Root: sharing}).With(".debug_ranges", list.U64(0).U64(0).Bytes)
	if _, err := open(t, loader.Config{}, shared.File(t)).Frames(0x1000); !errors.Is(err, loader.ErrTooLarge) {
		t.Errorf("got %v, want ErrTooLarge for entries that share one long list", err)
	}
}

func symbol(name string, kind elf.SymType, section elf.SectionIndex, value, size uint64) elf.Symbol {
	return elf.Symbol{Name: name, Info: elf.ST_INFO(elf.STB_GLOBAL, kind), Section: section, Value: value, Size: size}
}

func TestArmSymbols(t *testing.T) {
	wantStacks(t, dt.ELF{Class: elf.ELFCLASS32, Machine: elf.EM_ARM, Sections: []dt.Section{text(0x1000)}, Symbols: []elf.Symbol{
		symbol("thumb", elf.STT_FUNC, 1, 0x1001, 0x10), symbol("inner_label", elf.STT_NOTYPE, 1, 0x1004, 0),
		symbol("next@@V1", elf.STT_FUNC, 1, 0x1011, 0x10),
		symbol("label", elf.STT_NOTYPE, 1, 0x1100, 0), symbol("$d", elf.STT_NOTYPE, 1, 0x1104, 0),
	}}, map[uint64]string{
		0x1000: "thumb :0", 0x1008: "thumb :0", 0x1010: "next :0", 0x1020: "unknown", 0x1108: "label :0", 0x2000: "unknown",
	})
}

func TestFunctionDescriptors(t *testing.T) {
	descriptor := (&dt.Buf{BigEndian: true}).U64(0x1040).U64(0).U64(0).Bytes
	wantStacks(t, dt.ELF{
		BigEndian: true,
		Sections:  []dt.Section{text(0x1000), {Name: ".opd", Flags: elf.SHF_ALLOC, Addr: 0x8000, Data: descriptor}},
		Symbols:   []elf.Symbol{symbol("f", elf.STT_FUNC, 2, 0x8000, 0x30)},
	}, map[uint64]string{0x1040: "f :0", 0x106f: "f :0", 0x1070: "unknown", 0x8000: "unknown"})
}

func TestSitesAreBounded(t *testing.T) {
	function := code(dwarf.TagSubprogram, "outer", 0x1000, 16)
	last := function
	for range 2000 {
		call := code(dwarf.TagInlinedSubroutine, "f", 0x1000, 16)
		last.With(call)
		last = call
	}
	f := open(t, loader.Config{}, built(dt.Unit{Root: dt.E(dwarf.TagCompileUnit).With(function)}).File(t))
	if frames, err := f.Frames(0x1000); len(frames) != 2001 {
		t.Errorf("got %d frames, %v; want 2001", len(frames), err)
	}
	if _, err := f.InlineSites("f"); !errors.Is(err, loader.ErrTooLarge) {
		t.Errorf("got %v, want ErrTooLarge", err)
	}
}

func TestUnitsThatShareALineTable(t *testing.T) {
	var rows []dt.Row
	for i := range 0x800 {
		rows = append(rows, row(0x1000+uint64(i), 1+i))
	}
	units := []dt.Unit{{Root: dt.E(dwarf.TagCompileUnit), Lines: lines(append(rows, end(0x1800))...)}}
	for range 100 { // enough to pass the work limit, if each unit ran the table
		units = append(units, dt.Unit{Root: dt.E(dwarf.TagCompileUnit, dt.Num(dwarf.AttrStmtList, dt.FormSecOffset, 0))})
	}
	f := wantStacks(t, built(units...), map[uint64]string{0x1004: " a.c:5"})
	if got, err := f.Addresses("a.c", 5); fmt.Sprint(got) != "[0x1004]" {
		t.Errorf("got %v, %v", got, err)
	}
}

// Link-time optimisation and dwz make units share one table of abbreviations. These roots have no ranges, so one call reads all units.
func TestUnitsThatShareAbbreviations(t *testing.T) {
	abbrev, info := new(dt.Buf).U8(1, byte(dwarf.TagCompileUnit), 1, 0, 0), new(dt.Buf)
	for i := range uint64(0x1000) { // enough to pass the work limit, if each unit paid for the whole table
		abbrev.ULEB(2+i).U8(byte(dwarf.TagSubprogram), 0, byte(dwarf.AttrName), byte(dt.FormString),
			byte(dwarf.AttrLowpc), byte(dt.FormAddr), byte(dwarf.AttrHighpc), byte(dt.FormData1), 0, 0)
		info.Unit(func(b *dt.Buf) { b.U16(4).U32(0).U8(8, 1).ULEB(2+i).Str(fmt.Sprint("f", i)).U64(0x1000+i).U8(1, 0) })
	}
	e := dt.ELF{Type: elf.ET_EXEC, Sections: []dt.Section{text(0x1000)}}.With(".debug_abbrev", abbrev.U8(0).Bytes).With(".debug_info", info.Bytes)
	frames, err := open(t, loader.Config{}, e.File(t)).Frames(0x1007)
	if err != nil || len(frames) != 1 || frames[0].Function != "f7" {
		t.Errorf("got %v, %v", frames, err)
	}
}

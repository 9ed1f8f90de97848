package ownership_test

import (
	"debug/dwarf"
	"debug/elf"
	"encoding/binary"
	"errors"
	"fmt"
	"slices"
	"testing"

	"pgregory.net/rapid"

	dt "github.com/dwarfdump/dwarfdump/internal/dev/dwarftest"
	"github.com/dwarfdump/dwarfdump/loader"
)

// All the code of these tests lies in [codeStart, codeEnd).
const codeStart, codeEnd = 0x1000, 0x1008

type span struct{ low, high uint64 }

func (s span) holds(addr uint64) bool { return s.low <= addr && addr < s.high }

// A unit gives the code that each part of its DWARF describes. Unit i has rows only for line i+1,
// and calls its functions "fi". If root is empty, the root has no ranges.
type unit struct{ root, listed, rows, functions []span }

func open(t *testing.T, units []unit) *loader.File {
	var p dt.Program
	ranges, aranges := new(dt.Buf), new(dt.Buf)
	for i, u := range units {
		root, lines := dt.E(dwarf.TagCompileUnit), &dt.LineTable{Files: []dt.File{{Name: "a.c"}}}
		if len(u.root) > 0 {
			root = dt.E(dwarf.TagCompileUnit, dt.Num(dwarf.AttrRanges, dt.FormSecOffset, uint64(len(ranges.Bytes))))
			for _, s := range append(u.root, span{}) {
				ranges.U64(s.low).U64(s.high)
			}
		}
		for _, s := range u.rows {
			lines.Rows = append(lines.Rows, dt.Row{Address: s.low, File: 1, Line: i + 1}, dt.Row{Address: s.high, End: true})
		}
		for _, s := range u.functions {
			root.With(dt.E(dwarf.TagSubprogram, dt.Str(dwarf.AttrName, dt.FormString, fmt.Sprint("f", i)),
				dt.Addr(dwarf.AttrLowpc, dt.FormAddr, s.low), dt.Num(dwarf.AttrHighpc, dt.FormData8, s.high-s.low)))
		}
		p.Units = append(p.Units, dt.Unit{Version: 4, Root: root, Lines: lines})
	}
	built, offset := p.Build(), uint64(0)
	for _, u := range units {
		aranges.Unit(func(b *dt.Buf) {
			b.U16(2).Offset(offset).U8(8, 0).U32(0)
			for _, s := range append(u.listed, span{}) {
				b.U64(s.low).U64(s.high - s.low)
			}
		})
		offset += 4 + uint64(binary.LittleEndian.Uint32(built.Section(".debug_info")[offset:]))
	}
	file := built.ELF().With(".debug_ranges", ranges.Bytes).With(".debug_aranges", aranges.Bytes)
	file.Sections = append(file.Sections, dt.Section{
		Name: ".text", Type: elf.SHT_NOBITS, Flags: elf.SHF_ALLOC | elf.SHF_EXECINSTR, Addr: codeStart, Data: make([]byte, codeEnd-codeStart),
	})
	f, err := loader.Open(file.File(t))
	if err != nil {
		t.Fatal(err)
	}
	return f
}

// wantedLine applies the rule of docs/addresses.md by brute force. It returns 0 for no line.
func wantedLine(units []unit, addr uint64) (ofFrames, ofSeekPC int) {
	holds := func(s span) bool { return s.holds(addr) }
	var candidates [][3]int // the group, the distance from the range's start, and the line
	for i, u := range units {
		claimed := u.root
		if len(claimed) == 0 {
			claimed = u.rows
		}
		for group, list := range [][]span{u.listed, claimed} {
			for _, s := range list {
				if holds(s) && slices.ContainsFunc(u.rows, holds) {
					candidates = append(candidates, [3]int{group, int(addr - s.low), i + 1})
				}
			}
		}
	}
	if len(candidates) == 0 {
		return 0, 0
	}
	owner := slices.MinFunc(candidates, func(a, b [3]int) int { return slices.Compare(a[:], b[:]) })
	listsFunction := func(u unit) bool {
		return slices.ContainsFunc(u.listed, holds) && slices.ContainsFunc(u.functions, holds)
	}
	if owner[0] == 1 && slices.ContainsFunc(units, listsFunction) {
		return 0, owner[2]
	}
	return owner[2], owner[2]
}

// linesAt returns the lines that Frames and the Data's SeekPC give for addr, or 0 for none.
func linesAt(f *loader.File, addr uint64) (ofFrames, ofSeekPC int, err error) {
	frames, err := f.Frames(addr)
	if len(frames) > 0 {
		ofFrames = frames[0].Line
	} else if !errors.Is(err, loader.ErrNotFound) {
		return 0, 0, err
	}
	d, err := f.DWARF()
	if err != nil {
		return 0, 0, err
	}
	var row dwarf.LineEntry
	if root, err := d.Reader().SeekPC(addr); err == nil {
		if lines, _ := d.LineReader(root); lines != nil && lines.SeekPC(addr, &row) == nil {
			ofSeekPC = row.Line
		}
	}
	return ofFrames, ofSeekPC, nil
}

func checkLines(t *testing.T, units []unit) error {
	f := open(t, units)
	defer f.Close()
	for addr := uint64(codeStart); addr < codeEnd; addr++ {
		ofFrames, ofSeekPC, err := linesAt(f, addr)
		if wantFrames, wantSeekPC := wantedLine(units, addr); ofFrames != wantFrames || ofSeekPC != wantSeekPC || err != nil {
			return fmt.Errorf("at %#x Frames gives line %d and SeekPC %d, want %d and %d; error %v", addr, ofFrames, ofSeekPC, wantFrames, wantSeekPC, err)
		}
	}
	return nil
}

func TestFramesAndSeekPCFollowTheRule(t *testing.T) {
	// Few ranges, so that units often have equal ones. Some touch, some nest and some cross.
	few := []span{{0x1000, 0x1002}, {0x1002, 0x1004}, {0x1001, 0x1003}, {0x1000, 0x1004}, {0x1005, 0x1008}, {0x1006, 0x1007}}
	spans := rapid.SliceOfN(rapid.SampledFrom(few), 0, 2)
	units := rapid.SliceOfN(rapid.Custom(func(t *rapid.T) unit {
		return unit{spans.Draw(t, "root"), spans.Draw(t, "listed"), spans.Draw(t, "rows"), spans.Draw(t, "functions")}
	}), 1, 3)
	rapid.Check(t, func(r *rapid.T) {
		if err := checkLines(t, units.Draw(r, "units")); err != nil {
			r.Fatal(err)
		}
	})
}

// Two units describe one copy of an inline function, and each has other code too.
func TestSharedFunction(t *testing.T) {
	shared, a, b := span{0x1000, 0x1002}, span{0x1003, 0x1004}, span{0x1005, 0x1006}
	first, second := []span{shared, a}, []span{shared, b}
	for name, units := range map[string][]unit{
		"the first has no row for it": {{first, nil, first[1:], first}, {second, nil, second, second}},
		"only the second lists it":    {{first, first[1:], first, first}, {second, second, second, second}},
	} {
		if err := checkLines(t, units); err != nil {
			t.Errorf("%s: %v", name, err)
		}
	}
	f := open(t, []unit{{root: first, functions: first}, {root: second, functions: second}})
	defer f.Close()
	if frames, err := f.Frames(shared.low); len(frames) != 1 || frames[0].Function != "f0" {
		t.Errorf("where no unit has a row: got %+v, %v; want the first unit's function", frames, err)
	}
}

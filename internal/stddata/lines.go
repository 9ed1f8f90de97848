package stddata

import (
	"cmp"
	"math"
	"slices"

	"github.com/dwarfdump/dwarfdump/internal/base/work"
	"github.com/dwarfdump/dwarfdump/internal/decode/die"
	"github.com/dwarfdump/dwarfdump/internal/decode/line"
	"github.com/dwarfdump/dwarfdump/internal/decode/unitindex"
	"github.com/dwarfdump/dwarfdump/internal/decode/wire"
	"github.com/dwarfdump/dwarfdump/internal/meaning/ownership"
	"github.com/dwarfdump/dwarfdump/internal/program"
)

// A lineTable is one line table on its way into the Data. Its header stays where it is, so that
// DW_AT_stmt_list need not change. If its new opcodes do not fit where the old ones were, they move to the
// end of the section. debug/dwarf finds them there by header_length and unit_length, and skips what lies between.
type lineTable struct {
	*unitBuilder             // the unit whose code the table describes, or else the first unit that names it
	parameters   *line.Table // its header, without directories and files
	damage       error       // in its parameters, or its length reaches into the next table
	sectionStart uint64      // where its original section starts in the Data's .debug_line
	paths        []newPath   // the paths that finishLineTables must add to .debug_line_str
	moved        []byte      // its new program, if that must move to the end of the section
}

// linesOffset returns a unit's DW_AT_stmt_list in the Data, given the value in the file.
func (bd *builder) linesOffset(u *program.Unit, inFile uint64) uint64 {
	return bd.line.starts[u.Sections.Line] + u.Part(unitindex.Line).Offset + inFile
}

// listLineTables returns, in order of offset, each line table that a unit names.
func (bd *builder) listLineTables() []lineTable {
	owners := map[sectionOffset]*unitBuilder{}
	for i := range bd.units {
		ub := &bd.units[i]
		off, ok := ub.unit.LinesOffset()
		if !ok || ub.unit.Skeleton() != nil { // the root of a split unit gets its skeleton's table
			continue
		}
		at := sectionOffset{ub.unit.Sections.Line, off}
		if owner := owners[at]; owner == nil || ownership.BorrowsLines(owner.root) && !ownership.BorrowsLines(ub.root) {
			owners[at] = ub
		}
	}
	tables := make([]lineTable, 0, len(owners))
	for at, owner := range owners {
		parameters, damage := line.ReadParameters(at.section.Bytes(), at.offset)
		if parameters.Version != 0 { // or else debug/dwarf refuses it as it is
			tables = append(tables, lineTable{unitBuilder: owner, parameters: parameters, sectionStart: bd.line.starts[at.section], damage: damage})
		}
	}
	slices.SortFunc(tables, func(a, b lineTable) int {
		return cmp.Compare(a.sectionStart+a.parameters.Offset, b.sectionStart+b.parameters.Offset)
	})
	for i := 1; i < len(tables); i++ {
		t, next := &tables[i-1], &tables[i]
		if p := t.parameters; t.sectionStart+p.End > next.sectionStart+next.parameters.Offset {
			t.damage = p.Section.Errorf(p.Offset, "the line table reaches into the next")
		}
	}
	return tables
}

// lineProgramAt returns the program of the line table at off in set.Line. It decodes each table only once.
func (bd *builder) lineProgramAt(set *program.SectionSet, off uint64) (*lineProgram, error) {
	return bd.linePrograms.Get(sectionOffset{set.Line, off}, func() (*lineProgram, error) {
		section, err := set.Line.Load()
		if err != nil {
			return nil, err
		}
		mod := bd.space.Module(set.Module)
		p := &lineProgram{isaBit: mod.InstructionSetBit()}
		if p.table, err = mod.LineParameters(section, off); err != nil {
			return nil, err
		}
		const expansion = 4 // a few bytes of opcodes can make a line.Run, which is far larger
		if err := bd.meter.Spend(expansion*int64(p.table.End-p.table.Program), "line tables"); err != nil {
			return nil, err
		}
		p.Outline, err = p.table.Outline(p.isaBit)
		return p, err
	})
}

// liveRuns returns the program of the unit's line table at off, and those of its sequences that the linker kept.
func (ub *unitBuilder) liveRuns(off uint64) (p *lineProgram, live []line.Run, err error) {
	if p, err = ub.lineProgramAt(ub.unit.Sections, off); err != nil {
		return nil, nil, err
	}
	liveness, err := ub.space.Liveness(ub.meter, ub.unit)
	if err == nil {
		live, err = liveness.LiveRuns(ub.meter, p.Runs)
	}
	return p, live, err
}

// repair rewrites the table's copy in section, which is the Data's .debug_line: it orders the sequences,
// leaves out dropped code and completes the paths. A damaged table is not repaired, and debug/dwarf reports it.
func (t *lineTable) repair(section []byte, own *scratch) error {
	out, p, header := section[t.sectionStart:], t.parameters, &own.header
	if err := t.rebaseStrings(out, header); err != nil {
		refuse(out, p)
		return work.UnlessDamage(err)
	}
	opcodes, changed, err := t.orderedProgram(own)
	if wire.IsZerosError(err) { // debug/dwarf finds any other damage in a program, after the rows before it
		refuse(out, p)
	}
	if err != nil {
		return work.UnlessDamage(err)
	}
	if p.Version >= 4 && p.MaxOpsPerInst == 0 { // some assemblers write that for 1, and debug/dwarf refuses it
		const fromOpcodeLengths = 5 // the field lies this many bytes before standard_opcode_lengths
		out[p.Entries-uint64(len(p.OpcodeLengths))-fromOpcodeLengths] = 1
	}
	var entries []byte
	if p.Version >= 5 {
		compDir, err := t.unit.CompDir()
		if work.IsTransient(err) {
			return err
		}
		if t.paths, entries, err = repairPaths(t.meter, header, compDir); err != nil {
			return err
		}
	}
	start := max(p.Program, p.Entries+uint64(len(entries)))
	copy(out[p.Entries:], entries)
	switch {
	case !changed && start == p.Program:
	case start+uint64(len(opcodes)) > p.End:
		t.moved = slices.Clone(opcodes)
	default:
		copy(out[start:], opcodes)
		t.setProgram(section, t.sectionStart+start, len(opcodes))
	}
	return nil
}

// refuse zeroes the version in section's copy of a table, so that debug/dwarf fails on it. Left as it is, the table might
// give wrong rows without an error.
func refuse(section []byte, t *line.Table) {
	version := min(t.Offset+initialLengthSize(t.OffsetSize), uint64(len(section)))
	clear(section[version:min(version+2, uint64(len(section)))])
}

// rebaseStrings decodes the table's header into *header, and fails if that is damaged. It writes to out the offsets that the
// header's strings have in the Data. out is the Data's copy of the table's original section.
func (t *lineTable) rebaseStrings(out []byte, header *line.Table) error {
	p, set := t.parameters, t.unit.Sections
	if t.damage != nil {
		return t.damage
	}
	const expansion = 32 // a file's entry takes a few bytes, and over a hundred once it is read
	if err := t.meter.Spend(expansion*int64(p.Program-p.Entries), "line table headers"); err != nil {
		return err
	}
	if err := header.Reset(p.Section, p.Offset, p.AddrSize, &meteredStrings{ub: t.unitBuilder}); err != nil || p.Version < 5 {
		return err
	}
	if t.str.starts[set.Str]|t.lineStr.starts[set.LineStr] != 0 {
		for v := range header.StringValues() {
			if v.Class == die.ClassStrp || v.Class == die.ClassLineStrp {
				offset, _ := t.stringOffset(set, v) // Reset has checked that the string exists
				t.put(out[v.Offset:][:p.OffsetSize], offset)
			}
		}
	}
	if slices.ContainsFunc(header.Files, func(f line.File) bool { return f.Dir >= uint64(max(len(header.Dirs), 1)) }) {
		return p.Section.Errorf(p.Offset, "a file is in a directory that the line table lacks")
	}
	return nil
}

// meteredStrings resolves the strings of a header and charges the meter for them, since all the files of a
// header may name one long string.
type meteredStrings struct {
	ub      *unitBuilder
	unspent int64
}

func (s *meteredStrings) String(v *die.Value) ([]byte, error) {
	const batch = 4096
	text, err := s.ub.unit.String(v)
	s.unspent += int64(len(text))
	if s.unspent >= batch && err == nil {
		err, s.unspent = s.ub.meter.Spend(s.unspent, "paths"), 0
	}
	return text, err
}

// orderedProgram returns the opcodes that the table should have, and whether they are new.
func (t *lineTable) orderedProgram(own *scratch) (opcodes []byte, changed bool, err error) {
	parameters := t.parameters
	original := parameters.Section.Data[parameters.Program:parameters.End]
	if !hasAddresses(t.unit) || ownership.BorrowsLines(t.root) {
		if parameters.MayHaveHole() {
			_, err = t.lineProgramAt(t.unit.Sections, parameters.Offset)
		}
		return original, false, err
	}
	p, live, err := t.liveRuns(parameters.Offset)
	if err != nil {
		return nil, false, err
	}
	addrSize := t.unit.AddrSize
	if parameters.Version >= 5 {
		addrSize = parameters.AddrSize
	}
	opcodes, changed, err = p.appendOrdered(t.meter, own.opcodes[:0], live, addrSize)
	if !changed {
		return original, false, err
	}
	own.opcodes = opcodes
	return opcodes, true, nil
}

// setProgram sets unit_length and header_length in the table's header, so that its opcodes are
// section[start:start+size]. section is the Data's .debug_line.
func (t *lineTable) setProgram(section []byte, start uint64, size int) {
	p := t.parameters
	width, end := uint64(p.OffsetSize), start+uint64(size)
	afterLength, afterHeaderLength := t.sectionStart+p.Offset+initialLengthSize(p.OffsetSize), t.sectionStart+p.Program-p.HeaderLength
	t.put(section[afterLength-width:afterLength], end-afterLength)
	t.put(section[afterHeaderLength-width:afterHeaderLength], start-afterHeaderLength)
}

// finishLineTables does the parts of the repairs that make a section grow, in a fixed order. It adds the new
// paths to .debug_line_str. It appends the moved programs to section, the Data's .debug_line, and returns the
// result.
func (bd *builder) finishLineTables(section []byte, tables []lineTable) ([]byte, error) {
	for i := range tables {
		t := &tables[i]
		for _, p := range t.paths {
			bd.put(section[t.sectionStart+p.offset:][:t.parameters.OffsetSize], bd.lineStr.addString(p.text))
		}
		if t.moved != nil {
			t.setProgram(section, uint64(len(section)), len(t.moved))
			section = append(section, t.moved...)
		}
	}
	if size := uint64(len(section)); size > math.MaxUint32 {
		return nil, errTooLarge(bd.program, ".debug_line", size)
	}
	return section, bd.checkSizes()
}

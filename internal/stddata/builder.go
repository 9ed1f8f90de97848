package stddata

import (
	"debug/dwarf"
	"math"
	"slices"
	"sync"

	"github.com/dwarfdump/dwarfdump/internal/base/parallel"
	"github.com/dwarfdump/dwarfdump/internal/base/work"
	"github.com/dwarfdump/dwarfdump/internal/decode/die"
	"github.com/dwarfdump/dwarfdump/internal/decode/line"
	"github.com/dwarfdump/dwarfdump/internal/file/object"
	"github.com/dwarfdump/dwarfdump/internal/meaning/addrspace"
	"github.com/dwarfdump/dwarfdump/internal/meaning/types"
	"github.com/dwarfdump/dwarfdump/internal/program"
)

// A builder builds the new sections of one program. It works on every core, but whatever adds bytes
// to a section does so in the order of the units, so that the result is always the same.
type builder struct {
	byteOrder
	Options
	meter   *work.Meter
	program *program.Program
	space   *addrspace.Space
	offsets *Offsets
	units   []unitBuilder // in the order of offsets.units

	// rebases says that the values of entries must be rewritten, because they point at something
	// that moves, or have a form that debug/dwarf cannot follow. If it is false, the program has
	// its DWARF in one file, and .debug_info is used as it is but for the patches.
	rebases  bool
	info     []byte  // the new .debug_info
	ownsInfo bool    // the original .debug_info is a private copy, which may be written to
	changed  bool    // info has been written to
	patches  []patch // for info. They are applied last, since until then info may be the original, which is still being read

	str, lineStr, line, addr, ranges, rngLists joinedSection
	// debug/dwarf reads none of these four. Offsets into them are still rebased as if they were joined.
	loc, locLists, macro, macInfo joinedSection

	stringTables     stringTables
	stringTablesSize uint64 // of the new .debug_str_offsets, if rebases
	hasTypeUnits     bool

	types  *types.Model // does not look for the definition of a declared class; see modelOfDefinitions
	tables work.Keyed[tableKey, *abbrevTable]

	// workAhead fills these while .debug_info loads. What it has not reached is computed when it is
	// needed.
	inspected    work.Keyed[*program.Unit, unitFindings]
	doubts       work.Keyed[*program.SectionSet, doubts]
	linePrograms work.Keyed[sectionOffset, *lineProgram]
	drops        work.Keyed[*program.Unit, drops]
}

// A unitBuilder holds the state of one unit while the Data is built.
type unitBuilder struct {
	*builder
	unitFindings
	unitCode
	unit    *program.Unit
	start   uint64 // the offset of the unit in the new .debug_info
	out     []byte // the unit's bytes there, without the patches
	pending pendingAdditions
}

// A sectionOffset is an offset in an original section.
type sectionOffset struct {
	section *object.Section
	offset  uint64
}

// A patch is the new bytes of an entry or a value, and their offset in the new .debug_info.
type patch struct {
	offset uint64
	bytes  []byte
}

// referencedSections returns the sections of one file that entries point into, if debug/dwarf reads them.
// The sections that are usually largest come first, so that they start loading first.
func referencedSections(set *program.SectionSet) []*object.Section {
	return []*object.Section{set.Str, set.Line, set.RngLists, set.Ranges, set.StrOffsets, set.Addr, set.LineStr}
}

// build runs all the steps in order.
func (bd *builder) build() (*dataSections, error) {
	p := bd.program
	if err := p.Err(); err != nil {
		return nil, err
	}
	for _, module := range p.Modules {
		for _, s := range append(referencedSections(module.Sections), module.Sections.Info, module.Sections.Types, module.Sections.Abbrev) {
			if s.Size > math.MaxUint32 {
				return nil, errTooLarge(p, s.Name, s.Size)
			}
		}
	}
	bd.space, bd.types = addrspace.New(p), types.NewModel(p, nil)
	hasUnits := func(m *program.Module) bool { return m.Debug.HasUnits() }
	first := slices.IndexFunc(p.Modules, hasUnits) // there is one, or p.Err would have failed
	bd.bigEndian = p.Modules[first].Debug.BigEndian()
	var ahead parallel.Group
	ahead.Go(bd.workAhead)
	defer ahead.Wait()

	// workAhead reads a compressed section while it inflates. Trust none of that until the checksum
	// at the section's end has been verified.
	if info := p.Modules[0].Sections.Info; bd.ownsInfo && info.Compressed() {
		if _, err := info.Load(); err != nil {
			return nil, err
		}
	}
	s := &dataSections{name: p.Name}
	catchUp := func() error { // workAhead reads entries, so it must end before any is written
		ahead.Wait()
		return nil
	}
	for _, step := range []func() error{
		bd.listUnits, bd.inspectUnits, bd.checkForHoles, bd.completeTypes, bd.findCode, bd.rebaseEntries, catchUp, bd.reencodeEntries,
	} {
		if err := step(); err != nil {
			return nil, err
		}
	}
	for i, u := range bd.offsets.units {
		if versionInData(u) >= 5 && u.First < u.End {
			s.roots = append(s.roots, dwarf.Offset(bd.offsets.starts[i]+headerSize(u)))
		}
	}
	if err := bd.joinSections(s); err != nil {
		return nil, err
	}
	if err := bd.repairLinesAndDrops(s); err != nil {
		return nil, err
	}
	return s, nil
}

// listUnits decides where each unit, and each original section, will lie in the new sections.
func (bd *builder) listUnits() (err error) {
	if bd.offsets, err = NewOffsets(bd.program); err != nil {
		return err
	}
	sets, err := bd.program.SectionSets()
	if err != nil {
		return err
	}
	if err := checkSectionSets(bd.program, bd.offsets.units, sets); err != nil {
		return err
	}
	bd.rebases = len(sets) > 1 || sets[0].IsDWO
	for _, set := range sets {
		bd.str.add(set.Str)
		bd.lineStr.add(set.LineStr)
		bd.line.add(set.Line)
		bd.addr.add(set.Addr)
		bd.ranges.add(set.Ranges)
		bd.rngLists.add(set.RngLists)
		if !set.IsDWO {
			bd.loc.add(set.Loc)
			bd.locLists.add(set.LocLists)
			bd.macro.add(set.File.Section(".debug_macro"))
			bd.macInfo.add(set.File.Section(".debug_macinfo"))
		}
	}
	bd.units = make([]unitBuilder, len(bd.offsets.units))
	for i, u := range bd.offsets.units {
		bd.units[i] = unitBuilder{builder: bd, unit: u, start: bd.offsets.starts[i]}
		bd.hasTypeUnits = bd.hasTypeUnits || u.IsTypeUnit()
	}
	return nil
}

// scan visits each unit, on every core, as program.Scan does.
func (bd *builder) scan(visit func(*unitBuilder) error) error {
	return program.Scan(bd.meter, bd.offsets.units, func(i int, _ *program.Unit) error { return visit(&bd.units[i]) })
}

// rebaseEntries sets bd.info. If bd.rebases, that is a copy of all units with their values rewritten.
// Otherwise it is the original section.
func (bd *builder) rebaseEntries() (err error) {
	if bd.stringTables, err = listStringTables(bd.offsets.units); err != nil {
		return err
	}
	if bd.rebases {
		bd.stringTablesSize = bd.stringTables.layOut()
		if err := bd.checkSizes(); err != nil {
			return err
		}
		bd.info = object.NewBuffer(bd.offsets.size)
	} else {
		original, err := bd.units[0].unit.Source.Load()
		if err != nil {
			return err
		}
		bd.info = original.Data[:bd.offsets.size]
	}
	for i := range bd.units {
		bd.units[i].out = bd.info[bd.units[i].start:bd.offsets.end(i)]
	}
	if !bd.rebases {
		return nil
	}
	return bd.scan((*unitBuilder).copyAndRebase)
}

// reencodeEntries makes the patches for the roots and the types that must change. It runs on one
// goroutine, since it adds to sections and tables that units share. If anything will be written to
// an original .debug_info that queries share, it replaces bd.info with a copy.
func (bd *builder) reencodeEntries() error {
	var w entryWriter
	changes := false
	for i := range bd.units {
		ub := &bd.units[i]
		if err := bd.meter.Err(); err != nil {
			return err
		}
		if err := ub.addPending(); err != nil {
			return err
		}
		w.startUnit(ub)
		if err := w.rewriteRoot(); err != nil {
			return err
		}
		if err := w.rewriteTypes(); err != nil {
			return err
		}
		changes = changes || ub.hasDropped || ub.table.changed || len(bd.patches) > 0
	}
	if changes && !bd.rebases && !bd.ownsInfo {
		bd.info = append(object.NewBuffer(bd.offsets.size)[:0], bd.info...)
	}
	return bd.checkSizes()
}

// joinSections gives s every section but .debug_line_str, at its final size. The buffer for
// .debug_line is only allocated: repairLinesAndDrops fills it.
func (bd *builder) joinSections(s *dataSections) error {
	s.info = bd.info
	steps := []func() error{
		func() (err error) { s.line, err = bd.line.allocate(); return err },
		func() (err error) { s.abbrev, err = bd.writeAbbrevs(); return err },
		func() (err error) { s.str, err = bd.str.bytes(); return err },
		func() (err error) { s.strOffsets, err = bd.writeStringTables(); return err },
		func() (err error) { s.addr, err = bd.addr.bytes(); return err },
		func() (err error) { s.ranges, err = bd.rangeListBytes(&bd.ranges); return err },
		func() (err error) { s.rngLists, err = bd.rangeListBytes(&bd.rngLists); return err },
	}
	if err := parallel.Each(len(steps), func(i int) error { return steps[i]() }); err != nil {
		return err
	}
	return bd.checkFirstDecode(s)
}

// rangeListBytes returns the contents of a section of range lists. If any code was dropped they are
// a copy, since applyDrops will write to them.
func (bd *builder) rangeListBytes(j *joinedSection) ([]byte, error) {
	if slices.ContainsFunc(bd.units, func(ub unitBuilder) bool { return ub.hasDropped }) {
		return j.copy()
	}
	return j.bytes()
}

// A scratch is the memory that one goroutine reuses for each unit and line table.
type scratch struct {
	header  line.Table
	opcodes []byte
	skimmer die.Skimmer
	drops   []drop
}

// repairLinesAndDrops repairs the line tables, empties the ranges of dropped code, and applies the
// patches. dwarf.New is slow, uses one core and reads none of those bytes, so it runs as the first
// of the parallel jobs. One job for each unit follows it, and then one for each line table.
func (bd *builder) repairLinesAndDrops(s *dataSections) error {
	tables := bd.listLineTables()
	var first *dwarf.Data
	dropped := make([]drops, len(bd.units))
	fillLines := sync.OnceFunc(func() { bd.line.fill(s.line) })
	jobs := 1 + len(bd.units) + len(tables)
	err := parallel.EachWith(make([]scratch, parallel.Workers()), jobs, func(own *scratch, i int) (err error) {
		if i > 0 {
			fillLines()
		}
		switch unit := i - 1; {
		case bd.meter.Err() != nil:
			err = bd.meter.Err()
		case i == 0:
			first, err = s.newData()
		case unit >= len(bd.units):
			err = tables[unit-len(bd.units)].repair(s.line, own)
		case bd.units[unit].hasDropped:
			dropped[unit], err = bd.dropsOf(bd.units[unit].unit, nil, own)
		}
		return err
	})
	if err != nil {
		return err
	}
	size := len(s.line)
	if s.line, err = bd.finishLineTables(s.line, tables); err != nil {
		return err
	}
	if s.lineStr, err = bd.lineStr.bytes(); err != nil {
		return err
	}
	// If a line program had to move to the end of the section, the first Data holds too short a
	// slice.
	if len(s.line) == size {
		s.first.Store(first)
	}
	for i := range bd.units {
		bd.units[i].applyDrops(s, dropped[i])
	}
	for _, p := range bd.patches {
		copy(s.info[p.offset:], p.bytes)
		bd.changed = true
	}
	return nil
}

// checkSizes fails if a new section has grown past the 4 GiB that debug/dwarf can address.
func (bd *builder) checkSizes() error {
	for _, j := range []*joinedSection{&bd.str, &bd.lineStr, &bd.line, &bd.addr, &bd.ranges, &bd.rngLists} {
		if j.end() > math.MaxUint32 && len(j.parts) > 0 {
			return errTooLarge(bd.program, j.parts[0].Name, j.end())
		}
	}
	if bd.stringTablesSize > math.MaxUint32 {
		return errTooLarge(bd.program, ".debug_str_offsets", bd.stringTablesSize)
	}
	return nil
}

package verify

import (
	"bytes"

	"github.com/dwarfdump/dwarfdump/internal/base/parallel"
	"github.com/dwarfdump/dwarfdump/internal/base/work"
	"github.com/dwarfdump/dwarfdump/internal/decode/wire"
	"github.com/dwarfdump/dwarfdump/internal/file/object"
	"github.com/dwarfdump/dwarfdump/internal/meaning/addrspace"
	"github.com/dwarfdump/dwarfdump/internal/program"
)

// A plan is the jobs of one Check in their order, and what they share. A job checks one unit or one section.
type plan struct {
	jobs       []job
	units      int // the number of units, counting those with a damaged header
	strings    map[*program.SectionSet]*stringBounds
	signatures map[uint64]bool        // of all type units
	planned    map[*program.Unit]bool // the units that have a job
	assigned   map[tableKey]bool      // the tables that some unit's job will check

	meter     *work.Meter
	space     *addrspace.Space
	entryMaps work.Keyed[*program.Unit, *entryMap] // of the units that another unit or a table points into
}

// stringBounds holds the offsets after the last NUL byte of .debug_str and of .debug_line_str. A string
// that starts below its bound has a terminator, so it need not be read.
type stringBounds struct{ strEnd, lineStrEnd uint64 }

// A tableKey identifies an abbreviation table or a line table.
type tableKey struct {
	section *object.Section
	offset  uint64
}

// newPlan loads all sections and opens all companion files, and reports each that is damaged or
// missing. So the jobs meet no failed read, only damage.
func newPlan(m *work.Meter, p *program.Program, r *reporter) *plan {
	pl := &plan{
		meter: m, space: addrspace.New(p), strings: map[*program.SectionSet]*stringBounds{}, signatures: map[uint64]bool{},
		planned: map[*program.Unit]bool{}, assigned: map[tableKey]bool{},
	}
	for _, m := range p.Modules {
		pl.addModule(m, r)
	}
	return pl
}

func (pl *plan) addModule(m *program.Module, r *reporter) {
	// A debug file that exists but does not match is a finding. If none exists, the input is merely stripped.
	if search := m.DebugSearch; search != nil && (search.Refused || search.Abort != nil) {
		r.reportOnce(ruleDebugFile, eitherSection(m.File, ".gnu_debuglink", ".note.gnu.build-id"), search.Err())
	}
	if m.SupSearch != nil {
		r.reportOnce(ruleSupplement, eitherSection(m.Debug, ".gnu_debugaltlink", ".debug_sup"), m.SupSearch.Err())
	}
	var sets []*program.SectionSet
	addSectionSet := func(sections *program.SectionSet) {
		if sections == nil || pl.strings[sections] != nil {
			return
		}
		r.loadSections(sections.File)
		r.reportOnce(ruleString, sections.Str.Bytes(), sections.Str.CheckStrings())
		r.reportOnce(ruleString, sections.LineStr.Bytes(), sections.LineStr.CheckStrings())
		sets = append(sets, sections)
		pl.strings[sections] = &stringBounds{stringsEnd(sections.Str), stringsEnd(sections.LineStr)}
	}

	addSectionSet(m.Plain)
	for _, u := range pl.addUnits(m.Plain, r) {
		split, err := u.Split()
		r.stopOn(err)
		if split != nil {
			addSectionSet(split.Sections)
			pl.addUnit(split)
		}
	}
	addSectionSet(m.DWO)
	addSectionSet(m.Sup)
	for _, sections := range sets[1:] {
		pl.addUnits(sections, r)
	}
	for _, sections := range sets {
		pl.addTables(sections)
	}
}

// eitherSection returns the first of two sections, or the second if the first is absent.
func eitherSection(file *object.File, first, second string) *wire.Section {
	if section := file.Section(first); section.Size > 0 {
		return section.Bytes()
	}
	return file.Section(second).Bytes()
}

// loadSections reads the debug sections of a file on every core, and reports those that fail. A second call
// for the same file reports nothing new.
func (r *reporter) loadSections(file *object.File) {
	sections := file.Sections()
	errs := make([]error, len(sections))
	_ = parallel.Each(len(sections), func(i int) error {
		_, errs[i] = sections[i].Load()
		return nil
	})
	for i, s := range sections {
		r.reportOnce(ruleSection, s.Bytes(), errs[i])
	}
}

func stringsEnd(section *object.Section) uint64 {
	contents, err := section.Load()
	if err != nil {
		return 0
	}
	return uint64(bytes.LastIndexByte(contents.Data, 0) + 1)
}

// addUnits adds a job for each unit in .debug_info and .debug_types, and returns the units whose headers are sound.
func (pl *plan) addUnits(sections *program.SectionSet, r *reporter) []*program.Unit {
	units, err := sections.Units()
	r.stopOn(err)
	// Open the split files on every core. Damage is ignored here: the unit's job meets it again, and reports it.
	r.stopOn(program.Scan(pl.meter, units, func(_ int, u *program.Unit) error {
		if _, err := u.Root(); err != nil {
			return err
		}
		_, err := u.Split()
		return err
	}))
	for _, section := range []*object.Section{sections.Info, sections.Types} {
		for u, err := range sections.UnitsOf(section) {
			if err == nil {
				pl.addUnit(u)
				continue
			}
			pl.units++
			pl.jobs = append(pl.jobs, func(c *checker) { c.reportDamage(ruleUnitHeader, section.Bytes(), 0, err) })
		}
	}
	return units
}

func (pl *plan) addUnit(u *program.Unit) {
	if pl.planned[u] {
		return
	}
	pl.planned[u] = true
	pl.units++
	if u.IsTypeUnit() {
		pl.signatures[u.ID] = true
	}
	ownsAbbrevs := pl.assign(u.Sections.Abbrev, u.AbbrevTableOffset())
	lines, hasLines := u.LinesOffset()
	ownsLines := hasLines && u.Skeleton() == nil && pl.assign(u.Sections.Line, lines)
	pl.jobs = append(pl.jobs, func(c *checker) {
		defer u.Release()
		c.checkUnit(u, ownsAbbrevs, ownsLines)
	})
}

// assign reports whether no earlier unit uses the table at off. The job of the first unit that does checks the table.
func (pl *plan) assign(section *object.Section, off uint64) bool {
	first := !pl.assigned[tableKey{section, off}]
	pl.assigned[tableKey{section, off}] = true
	return first
}

// spend counts n bytes, which were read at off, against the limit on work. Passing the limit is a finding.
// Entries may share lists and strings, so without a limit a small file could cause quadratic work.
func (c *checker) spend(n uint64, section *wire.Section, off uint64) {
	c.reportDamage(ruleLimit, section, off, c.meter.Spend(int64(n), "overlapping lists, strings and tables"))
}

package verify

import (
	"bytes"
	"debug/dwarf"
	"sync"
	"sync/atomic"

	"github.com/dwarfdump/dwarfdump/internal/decode/unitindex"
	"github.com/dwarfdump/dwarfdump/internal/decode/wire"
	"github.com/dwarfdump/dwarfdump/internal/object"
	"github.com/dwarfdump/dwarfdump/internal/parallel"
	"github.com/dwarfdump/dwarfdump/internal/program"
	"github.com/dwarfdump/dwarfdump/internal/work"
)

// Entries may share lists and strings, so a small file could ask for quadratic work.
// Compilers stay near 1 byte read for each byte stored.
const (
	workPerByte = 16
	workFloor   = 16 << 20
)

// A plan is the jobs of a run in their order, and what they share.
type plan struct {
	jobs       []job
	units      int
	said       map[string]bool
	images     map[*program.Image]*imageFacts
	signatures map[uint64]bool
	planned    map[*program.Unit]bool
	claimed    map[table]bool

	work      atomic.Int64 // how many more bytes of shared data may be read
	exhausted atomic.Bool

	mu      sync.Mutex
	targets map[*program.Unit]*work.Lazy[*entryMap] // of the units that something else points into
}

// imageFacts is what the checks of an image's units share.
type imageFacts struct {
	code codeMap
	// A string that starts below these offsets has its terminator.
	strEnd, lineStrEnd uint64
}

// A table is one that several units may name. The first of them checks it.
type table struct {
	section *object.Section
	offset  uint64
}

// newPlan loads the sections and finds the split files. It reports what it cannot get.
func newPlan(p *program.Program, r *reporter) *plan {
	pl := &plan{
		said: map[string]bool{}, images: map[*program.Image]*imageFacts{}, signatures: map[uint64]bool{},
		planned: map[*program.Unit]bool{}, claimed: map[table]bool{}, targets: map[*program.Unit]*work.Lazy[*entryMap]{},
	}
	pl.work.Store(workFloor)
	r.said = pl.said
	for _, m := range p.Modules {
		pl.addModule(m, r)
	}
	return pl
}

func (pl *plan) addModule(m *program.Module, r *reporter) {
	if m.SupSearch != nil {
		link := m.Debug.Section(".gnu_debugaltlink")
		if link.Size == 0 {
			link = m.Debug.Section(".debug_sup")
		}
		pl.sayOnce(r, ruleSupplement, link.Bytes(), m.SupSearch.Err())
	}
	code := newCodeMap(m.Debug)
	var images []*program.Image
	loaded := map[*object.File]bool{}
	addImage := func(img *program.Image) {
		if img == nil || pl.images[img] != nil {
			return
		}
		if !loaded[img.File] {
			loaded[img.File] = true
			pl.load(img.File, r)
		}
		images = append(images, img)
		pl.images[img] = &imageFacts{code, stringsEnd(img.Str), stringsEnd(img.LineStr)}
	}

	addImage(m.Plain)
	for _, u := range pl.addUnits(m.Plain) {
		if split, _ := u.Split(); split != nil {
			addImage(split.Image)
			pl.addUnit(split)
		}
	}
	addImage(m.DWO)
	addImage(m.Sup)
	for _, img := range images[1:] {
		pl.addUnits(img)
	}
	for _, img := range images {
		pl.addTables(img)
	}
}

// load reads the debug sections of a file.
func (pl *plan) load(file *object.File, r *reporter) {
	sections := file.Sections()
	errs := make([]error, len(sections))
	_ = parallel.Each(len(sections), func(i int) error {
		_, errs[i] = sections[i].Load()
		return nil
	})
	for i, s := range sections {
		if pl.sayOnce(r, ruleSection, s.Bytes(), errs[i]); errs[i] == nil {
			pl.work.Add(workPerByte * int64(s.Size))
		}
	}
}

func (pl *plan) sayOnce(r *reporter, broken rule, section *wire.Section, err error) {
	if r.fault(broken, section, 0, err) {
		pl.said[err.Error()] = true
	}
}

func stringsEnd(section *object.Section) uint64 {
	contents, err := section.Load()
	if err != nil {
		return 0
	}
	return uint64(bytes.LastIndexByte(contents.Data, 0) + 1)
}

// addUnits plans the units of an image, and returns those whose headers are sound.
func (pl *plan) addUnits(img *program.Image) []*program.Unit {
	units, _ := img.Units()
	_ = parallel.Each(len(units), func(i int) error { // each error comes again in the unit's job
		_, _ = units[i].Root()
		_, _ = units[i].Split()
		units[i].Release()
		return nil
	})
	for _, section := range []*object.Section{img.Info, img.Types} {
		for u, err := range img.UnitsOf(section) {
			if err == nil {
				pl.addUnit(u)
				continue
			}
			pl.units++
			pl.jobs = append(pl.jobs, func(c *checker) { c.fault(ruleUnitHeader, section.Bytes(), 0, err) })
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
	ownsAbbrevs := pl.claim(u.Image.Abbrev, u.Part(unitindex.Abbrev).Offset+u.AbbrevOffset)
	root, _ := u.Root()
	lines, hasLines := root.Value(dwarf.AttrStmtList)
	ownsLines := hasLines && u.Skeleton() == nil && pl.claim(u.Image.Line, u.Part(unitindex.Line).Offset+lines.Uint)
	u.Release()
	pl.jobs = append(pl.jobs, func(c *checker) { c.checkUnit(u, ownsAbbrevs, ownsLines) })
}

func (pl *plan) claim(section *object.Section, off uint64) bool {
	first := !pl.claimed[table{section, off}]
	pl.claimed[table{section, off}] = true
	return first
}

// spend accounts for bytes that were read at off and may be read again. Past the limit it says so once.
func (c *checker) spend(n uint64, section *wire.Section, off uint64) {
	if c.work.Add(-int64(n)) < 0 && !c.exhausted.Swap(true) {
		c.report(ruleLimit, section, off, "lists, strings or tables overlap many times over; the rest of them go unchecked")
	}
}

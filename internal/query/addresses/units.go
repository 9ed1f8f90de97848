package addresses

import (
	"cmp"
	"debug/dwarf"
	"fmt"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/dwarfdump/dwarfdump/internal/decode/aranges"
	"github.com/dwarfdump/dwarfdump/internal/decode/die"
	"github.com/dwarfdump/dwarfdump/internal/decode/line"
	"github.com/dwarfdump/dwarfdump/internal/meaning/spans"
	"github.com/dwarfdump/dwarfdump/internal/object"
	"github.com/dwarfdump/dwarfdump/internal/parallel"
	"github.com/dwarfdump/dwarfdump/internal/program"
	"github.com/dwarfdump/dwarfdump/internal/work"
)

// A unit is the index of one unit, or of a line table that has none.
type unit struct {
	module *module
	main   *program.Unit // a skeleton, if it is split; nil for a bare table
	table  *line.Table   // nil unless it is bare

	functions work.Lazy[*functions]
	sequences work.Lazy[*sequences]
	warm      atomic.Bool

	mu    sync.Mutex
	paths map[uint32]string
	names map[program.Key]*Name
}

func (m *module) unit(main *program.Unit) *unit {
	u, ok := m.units.Load(main)
	if !ok {
		u, _ = m.units.LoadOrStore(main, &unit{module: m, main: main})
	}
	return u.(*unit)
}

func (u *unit) release() {
	if u.main != nil {
		u.main.Release()
	}
	if u.functions.Done() {
		if all, err := u.functions.Get(nil); err == nil && all.unit != nil {
			all.unit.Release()
		}
	}
}

// releaseIfCold is for a pass over every unit.
func (u *unit) releaseIfCold() {
	if !u.warm.Load() {
		u.release()
	}
}

// borrowsLines reports whether the unit has no code, and names another's line table only for its files.
func (u *unit) borrowsLines() (bool, error) {
	if u.main == nil {
		return false, nil
	}
	root, err := u.main.Root()
	return root.Tag() == dwarf.TagPartialUnit && !hasCode(root.Abbrev), err
}

// listedUnits is what .debug_aranges says. It is only a short cut: producers leave out
// units and ranges, so an address that it does not lead to is looked for in describedUnits.
type listedUnits struct {
	spans spans.Table
	sets  []listedUnit
}

type listedUnit struct {
	offset uint64
	unit   atomic.Pointer[unit]
}

func (m *module) readAranges() (*listedUnits, error) {
	listed := &listedUnits{}
	section, err := m.Debug.Section(".debug_aranges").Load()
	if err != nil || m.Image.IsDWO {
		return listed, nil
	}
	var all []spans.Span
	for set, err := range aranges.Sets(section) {
		if err != nil {
			continue
		}
		for r := range set.Ranges() {
			if m.live(r.Address, r.Address+r.Length) {
				all = append(all, spans.Span{Low: r.Address, High: r.Address + r.Length, Item: len(listed.sets)})
			}
		}
		listed.sets = append(listed.sets, listedUnit{offset: set.UnitOffset})
	}
	listed.spans = spans.NewTable(all)
	return listed, nil
}

// unitsBeforeAll is how many units must be hit before the rest of .debug_info is inflated unasked.
const unitsBeforeAll = 8

func (m *module) compressed() bool {
	return m.Image.Info.Size > 0 && m.Image.Info.Pieces[0].Compression != 0
}

// listedUnit returns nil if the set points at no unit.
func (m *module) listedUnit(set *listedUnit) *unit {
	u := set.unit.Load()
	if u == nil {
		m.inflate(set.offset)
		// This goroutine then inflates ahead while the others work, so that they do not all wait at each unit.
		if m.opened.Add(1) == unitsBeforeAll && m.compressed() {
			_, _ = m.Image.Info.Load() // an error comes again to whoever reads that far
		}
		main, err := m.Image.UnitAt(m.Image.Info, set.offset)
		if err != nil {
			return nil
		}
		u = m.unit(main)
		set.unit.Store(u)
	}
	return u
}

// inflate decompresses .debug_info as far as off, side by side with the other sections that
// any query needs. An error comes again to whoever reads the damaged section.
func (m *module) inflate(off uint64) {
	img := m.Image
	if !m.compressed() {
		return
	}
	_, _ = m.inflated.Get(func() (none struct{}, err error) {
		var (
			g    parallel.Group
			done atomic.Bool
		)
		g.Go(func() {
			defer done.Store(true)
			for _, section := range []*object.Section{img.Abbrev, img.Line, img.RngLists, img.Ranges, img.Str} {
				_, _ = section.Load()
			}
		})
		g.Go(func() { // it goes on past off for as long as that delays nothing
			const step = 1 << 20
			for end := uint64(0); err == nil && end < img.Info.Size && (end <= off || !done.Load()); {
				end = min(end+step, img.Info.Size)
				err = img.Info.LoadRange(0, end)
			}
		})
		g.Wait()
		return none, err
	})
}

// describedUnits is what the units themselves say.
type describedUnits struct {
	spans spans.Table
	units []*unit
	err   error // why some are missing
}

// codeUnits returns the units that may hold code, or else the module's line tables. With an
// error it still returns the sound ones.
func (m *module) codeUnits() ([]*unit, error) {
	if !m.Image.HasUnits() {
		return m.bare.Get(m.readBareTables)
	}
	if m.Image.IsDWO {
		_, err := m.Image.Units()
		return nil, cmp.Or(err, m.noSkeleton())
	}
	if m.inflate(0); m.compressed() {
		_, _ = m.Image.Info.Load() // holding no lock that other queries need; Units has any error
	}
	mains, err := m.Image.Units()
	var units []*unit
	for _, main := range mains {
		if !main.IsTypeUnit() {
			units = append(units, m.unit(main))
		}
	}
	return units, err
}

func (m *module) noSkeleton() error {
	return fmt.Errorf("%s: %w", m.File.Name, program.ErrNoSkeleton)
}

func (m *module) readBareTables() (units []*unit, err error) {
	section, err := m.Plain.Line.Load()
	for off := uint64(0); err == nil && off < section.Size(); {
		var table *line.Table
		if table, err = line.Read(section, off, 0, bareStrings{m.Plain}); err == nil {
			units, off = append(units, &unit{module: m, table: table}), table.End
		}
	}
	return units, err
}

// bareStrings leaves a name empty if its section was removed along with the entries.
type bareStrings struct{ *program.Image }

func (s bareStrings) String(v *die.Value) ([]byte, error) {
	if v.Class == die.ClassStrp && s.Str.Size == 0 || v.Class == die.ClassLineStrp && s.LineStr.Size == 0 {
		return nil, nil
	}
	return s.Image.String(v)
}

func (m *module) describeUnits() (*describedUnits, error) {
	d := &describedUnits{}
	d.units, d.err = m.codeUnits()
	covered, errs := make([][]spans.Span, len(d.units)), make([]error, len(d.units))
	_ = parallel.Each(len(d.units), func(i int) error { // a damaged unit does not hide the others
		u := d.units[i]
		covered[i], errs[i] = u.extent()
		for j := range covered[i] {
			covered[i][j].Item = i
		}
		u.releaseIfCold()
		return nil
	})
	d.spans, d.err = spans.NewTable(slices.Concat(covered...)), cmp.Or(d.err, cmp.Or(errs...))
	return d, nil
}

// extent returns the unit's code: what its root says, or else what its lines and functions cover.
func (u *unit) extent() ([]spans.Span, error) {
	var covered []spans.Span
	if u.main != nil {
		root, err := u.main.RootAlone()
		if err != nil {
			return nil, err
		}
		if hasCode(root.Abbrev) {
			ranges, err := u.module.appendRanges(nil, root)
			for _, r := range ranges {
				covered = append(covered, spans.Span{Low: r.Low, High: r.High})
			}
			return covered, err
		}
	}
	if borrows, err := u.borrowsLines(); borrows || err != nil {
		return nil, err
	}
	lines, err := u.sequences.Get(u.sharedSequences)
	if err != nil {
		return nil, err
	}
	if u.module.listBudget.Add(-int64(len(lines.spans.All()))) < 0 {
		return nil, fmt.Errorf("%s: the units share their line tables many times over", u.module.File.Name)
	}
	if covered = append(covered, lines.spans.All()...); len(covered) > 0 || u.main == nil {
		return covered, lines.err
	}
	if skeleton, err := u.main.IsSkeleton(); skeleton || err != nil {
		return nil, err
	}
	all, err := u.functions.Get(u.readFunctions)
	if err != nil {
		return nil, err
	}
	return slices.Clone(all.spans.All()), cmp.Or(lines.err, all.err)
}

// A hit is what one unit knows of an address.
type hit struct {
	unit     *unit
	entries  *program.Unit // holds function
	function *function     // nil if none covers it
	row      line.Row
	hasRow   bool
}

func (h *hit) known() bool { return h.function != nil || h.hasRow }

// find returns the first unit that has a function or a line at addr, or the zero hit. Each unit
// that compiled an inline function may claim its address, and the linker kept the copy of the first.
func (m *module) find(addr uint64) (hit, error) {
	listed, _ := m.listed.Get(m.readAranges)
	for span := range listed.spans.Covering(addr) {
		if u := m.listedUnit(&listed.sets[span.Item]); u != nil {
			if h, err := u.find(addr); h.known() || err != nil {
				return h, err
			}
		}
	}
	described, _ := m.described.Get(m.describeUnits)
	for span := range described.spans.Covering(addr) {
		if h, err := described.units[span.Item].find(addr); h.known() || err != nil {
			return h, err
		}
	}
	return hit{}, described.err
}

func (u *unit) find(addr uint64) (h hit, err error) {
	u.module.index.recent.add(u)
	all, err := u.functions.Get(u.readFunctions)
	if err != nil {
		return hit{}, err
	}
	h = hit{unit: u, entries: all.unit}
	if span, ok := all.spans.Find(addr); ok {
		h.function = &all.list[span.Item]
	} else if all.err != nil {
		return hit{}, all.err
	}
	if h.row, h.hasRow, err = u.rowAt(addr); h.hasRow && h.function != nil {
		h.function, err = u.unfold(all, addr)
	}
	return h, err
}

// unfold returns the function at addr that the line there belongs to. Where the linker has
// folded equal functions into one, each still claims the code, and so does the sequence of each.
func (u *unit) unfold(all *functions, addr uint64) (*function, error) {
	const mostTried = 1024
	var room [2]spans.Span
	folded := room[:0]
	for span := range all.spans.Covering(addr) {
		if len(folded) == mostTried || len(folded) > 0 && span.Low != folded[0].Low {
			break
		}
		folded = append(folded, span)
	}
	best := &all.list[folded[0].Item]
	if len(folded) == 1 {
		return best, nil
	}
	lines, _ := u.sequences.Get(u.sharedSequences) // rowAt has read them
	sequence, _ := lines.spans.Find(addr)
	first := lines.marks[lines.first[sequence.Item]].row
	var bestLine uint64
	for _, span := range folded {
		e, err := all.unit.EntryAt(all.list[span.Item].offset)
		if err != nil {
			return nil, err
		}
		// Without a declaration the first function stands.
		holder, _ := e.Holder(dwarf.AttrDeclLine)
		line, _ := holder.Constant(dwarf.AttrDeclLine)
		holder, _ = e.Holder(dwarf.AttrDeclFile)
		file, _ := holder.Constant(dwarf.AttrDeclFile)
		if (holder.Unit != all.unit || file == uint64(first.File)) && bestLine < line && line <= uint64(first.Line) {
			best, bestLine = &all.list[span.Item], line
		}
	}
	return best, nil
}

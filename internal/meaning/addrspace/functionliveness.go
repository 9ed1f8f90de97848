package addrspace

import (
	"cmp"
	"debug/dwarf"
	"math"
	"slices"
	"sort"

	"github.com/dwarfdump/dwarfdump/internal/base/work"
	"github.com/dwarfdump/dwarfdump/internal/meaning/spans"
	"github.com/dwarfdump/dwarfdump/internal/program"
)

// unitFunctions records which functions of a unit the linker kept. It takes a pass over the unit's entries,
// so it is computed only for a question about an address at which dropped and live code may overlap.
type unitFunctions struct {
	regions     []entryRegion // in order of offset; the first is at offset 0
	atZero      program.Range // the live range of the root that starts at 0 or 1; zero if there is none
	firstAtZero program.Entry // the lowest live function in atZero; may not be Valid
	hasDropped  bool          // a range of some function was dropped
}

// An entryRegion is the entries from an offset up to the next region. They all have the same innermost function.
type entryRegion struct {
	offset   uint64
	function *function // nil for entries outside any function that has code
}

// A function is what the linker kept of one subprogram.
type function struct {
	live       []program.Range
	hasDropped bool // some of its ranges were dropped
}

// A functionRange is one range of a function, with what is known so far of whether it is live.
type functionRange struct {
	program.Range
	entry    program.Entry
	function *function
	state    liveState
}

// functionRangeCost is what a functionRange costs the meter. It allows for the growth of the slice.
const functionRangeCost = 256

// holder returns the innermost function that is or holds the entry at off, or nil.
func (s *unitFunctions) holder(off uint64) *function {
	i := sort.Search(len(s.regions), func(i int) bool { return s.regions[i].offset > off })
	return s.regions[i-1].function
}

// readFunctions decides which of the unit's functions are live, once. It covers a damaged unit as far as
// that can be read, and leaves the damage to be reported by whoever reads those entries.
func (c *Liveness) readFunctions(m *work.Meter) (*unitFunctions, error) {
	return c.functions.Get(func() (*unitFunctions, error) {
		s := &unitFunctions{regions: []entryRegion{{}}}
		all, labels, err := c.listRanges(m, s)
		if work.IsTransient(err) {
			return nil, err
		}
		for i := range all {
			if all[i].state, err = c.checkRange(m, &all[i]); err != nil {
				return nil, err
			}
		}
		resolveUnknown(all)
		for _, p := range all {
			if p.state == kept {
				p.function.live = append(p.function.live, p.Range)
			} else {
				p.function.hasDropped, s.hasDropped = true, true
			}
		}
		return s, c.findAtZero(m, s, all, labels)
	})
}

// listRanges walks the unit, fills in s.regions, and returns the ranges of all functions. It also returns
// the labels outside functions, since an assembler may describe its code with nothing but those.
func (c *Liveness) listRanges(m *work.Meter, s *unitFunctions) (all []functionRange, labels []program.Entry, err error) {
	if c.main == nil {
		return nil, nil, nil
	}
	split, err := c.main.Split()
	if err != nil {
		return nil, nil, err
	}
	u := cmp.Or(split, c.main)
	w, err := u.Walk()
	if err != nil {
		return nil, nil, err
	}
	type level struct {
		depth    int
		function *function
	}
	open := []level{{depth: -1}}
	var ranges []program.Range
	for w.Next() {
		if w.Depth <= open[len(open)-1].depth && len(open) > 1 {
			open = open[:len(open)-1]
			s.regions = append(s.regions, entryRegion{w.Offset, open[len(open)-1].function})
		}
		e := program.Entry{Entry: w.Entry, Unit: u}
		if e.Tag() == dwarf.TagLabel && len(open) == 1 && e.Has(dwarf.AttrLowpc) {
			labels = append(labels, e)
		}
		if e.Tag() != dwarf.TagSubprogram || !e.HasRanges() {
			continue
		}
		if ranges, err = c.appendStated(m, ranges[:0], e); work.IsTransient(err) {
			return nil, nil, err
		}
		if err := m.Spend(functionRangeCost*int64(len(ranges)), "range lists"); err != nil {
			return nil, nil, err
		}
		f := &function{}
		open, s.regions = append(open, level{w.Depth, f}), append(s.regions, entryRegion{e.Offset, f})
		for _, r := range ranges {
			if r.Low != r.High || r.Low <= maxDroppedStart {
				all = append(all, functionRange{Range: r, entry: e, function: f})
			}
		}
	}
	return all, labels, w.Err()
}

// checkRange says whether one range of a function is live, as far as that can be told without the unit's
// other functions.
func (c *Liveness) checkRange(m *work.Meter, p *functionRange) (liveState, error) {
	switch {
	case !c.MayBeCode(p.Low) || p.High <= maxDroppedStart || p.Low < c.droppedEnd && p.High < p.Low:
		return dropped, nil
	case p.Low >= c.droppedEnd:
		return kept, nil
	case !c.rootHolds(p.Low, p.High) || !c.inOneSection(p.Range):
		return dropped, nil
	}
	return c.checkSymbols(m, p.entry, p.Range)
}

// resolveUnknown decides the ranges that the symbols left unknown. It relies on live functions not
// overlapping, unless the linker folded equal ones into one. It goes through the ranges by address, the
// longest first, and keeps each that overlaps none kept so far. Ranges that start at 0 or 1, most of which
// are dropped, go last. Such a range must also end below every range that resolveUnknown has kept.
func resolveUnknown(all []functionRange) {
	var certain []spans.Span
	var undecided []*functionRange
	for i := range all {
		switch p := &all[i]; p.state {
		case kept:
			certain = append(certain, spans.Span{Low: p.Low, High: p.High})
		case unknown:
			undecided = append(undecided, p)
		}
	}
	if len(undecided) == 0 {
		return
	}
	slices.SortStableFunc(undecided, func(a, b *functionRange) int {
		const wrap = maxDroppedStart + 1 // subtracting this wraps 0 and 1 around to the end
		return cmp.Or(cmp.Compare(a.Low-wrap, b.Low-wrap), cmp.Compare(b.High, a.High))
	})
	taken := spans.NewTable(certain)
	var last program.Range           // the start of the range that this loop kept last, and the highest end
	lowest := uint64(math.MaxUint64) // the lowest start that this loop kept
	for _, p := range undecided {
		free := !taken.Holds(p.Low, p.Low) && !taken.StartsWithin(p.Low, p.High-1)
		if p.Low <= maxDroppedStart {
			free = free && p.High <= lowest
		} else {
			folded := p.Range == last || taken.StartsWithin(p.Low, p.Low) && taken.Holds(p.Low, p.High)
			free = free && p.Low >= last.High || folded
		}
		if free {
			p.state, lowest = kept, min(lowest, p.Low)
			last = program.Range{Low: p.Low, High: max(p.High, last.High)}
		}
	}
}

// findAtZero sets s.atZero and s.firstAtZero. Each dropped section leaves the root a range at 0, and firmware
// may have one live range there too. To find it, take the live functions that lie in none of the root's
// higher ranges: the live range at 0 is the shortest that holds them all. A unit of assembly may have no
// functions, and then its labels decide.
func (c *Liveness) findAtZero(m *work.Meter, s *unitFunctions, all []functionRange, labels []program.Entry) error {
	atZero := func(span spans.Span) bool { return span.Low <= maxDroppedStart }
	elsewhere := spans.NewTable(slices.DeleteFunc(slices.Clone(c.rootRanges.All()), atZero))
	var start, end uint64
	for _, p := range all {
		// apart: the function cannot lie in the root's range at 0. If the root has no ranges, only its start can tell.
		apart := p.Low > maxDroppedStart
		if c.hasRanges {
			apart = elsewhere.Holds(p.Low, p.Low) || !c.rootHolds(p.Low, p.Low)
		}
		if p.state != kept || apart {
			continue
		}
		if !s.firstAtZero.Valid() || p.Low < start {
			s.firstAtZero, start = p.entry, p.Low
		}
		end = max(end, p.High)
	}
	if s.firstAtZero.Valid() {
		s.firstAtZero.Abbrev = s.firstAtZero.Abbrev.Clone() // so that the unit's abbreviation table can be freed
	} else if s.hasDropped {
		return nil
	}
	for _, span := range c.rootRanges.All() {
		if atZero(span) && span.High >= end && (s.atZero.High == 0 || span.High < s.atZero.High) {
			s.atZero = program.Range{Low: span.Low, High: span.High}
		}
	}
	if s.firstAtZero.Valid() || s.atZero.High == 0 {
		return nil
	}
	isDropped, err := c.labelsAreDropped(m, labels, s.atZero)
	if isDropped {
		s.atZero = program.Range{}
	}
	return err
}

package ownership

import (
	"slices"

	"github.com/dwarfdump/dwarfdump/internal/base/parallel"
	"github.com/dwarfdump/dwarfdump/internal/base/work"
	"github.com/dwarfdump/dwarfdump/internal/meaning/addrspace"
	"github.com/dwarfdump/dwarfdump/internal/meaning/spans"
	"github.com/dwarfdump/dwarfdump/internal/program"
)

// A Root is the ranges that RootRanges gives the root of one unit.
type Root struct {
	Spans   []spans.Span // live, and without the bit that marks Thumb or microMIPS code; their Item means nothing
	Changed bool         // Spans differ from the live ranges that the root states
}

// RootRanges returns, for each of a linked program's units, ranges with which a much simpler rule
// finds the same owners as a Finder: take the first unit whose root holds the address. That is the
// rule of Reader.SeekPC in debug/dwarf. A root gains the code that its unit owns but did not state, and
// loses code that a later unit owns. Nearly all roots keep their ranges. A damaged unit takes part as
// far as it can be read.
func RootRanges[U Unit](m *work.Meter, space *addrspace.Space, units []U) ([]Root, error) {
	all, err := readCandidates(m, space, units)
	if err != nil {
		return nil, err
	}
	if err := markContested(m, all); err != nil {
		return nil, err
	}
	owned, err := findOwners(m, all)
	if err != nil {
		return nil, err
	}
	roots := make([]Root, len(all))
	for i := range all {
		if roots[i].Spans = all[i].root; all[i].contested {
			if err := all[i].fixRoot(m, &roots[i], i, owned); err != nil {
				return nil, err
			}
		}
	}
	return roots, nil
}

// A candidate is a unit while RootRanges works on it. The Item of its spans is its index among the units.
type candidate struct {
	unit Unit
	claim
	listed    []spans.Span // its code according to .debug_aranges
	onlyRoot  bool         // it claims just its root's ranges, and is listed with exactly those or not at all
	unstated  []spans.Span // listed or claimed code that lies outside the root's ranges
	overlaps  bool         // some of its code overlaps another unit's
	contested bool         // SeekPC and a Finder may disagree on some of its code
	withRows  []spans.Span // the code for which its line table has rows; read only if it overlaps or is contested
}

func readCandidates[U Unit](m *work.Meter, space *addrspace.Space, units []U) ([]candidate, error) {
	type unitKey struct {
		sections *program.SectionSet
		offset   uint64
	}
	all, indexes := make([]candidate, len(units)), make(map[unitKey]int, len(units))
	for i, u := range units {
		all[i].unit = u
		if root, _ := u.Root(); root.Valid() && !BorrowsLines(root) { // readClaim meets any error again
			indexes[unitKey{root.Unit.Sections, root.Unit.Offset}] = i
		}
	}
	for _, mod := range space.Modules() {
		listed, err := readListing(mod)
		if err != nil {
			return nil, err
		}
		for _, s := range listed {
			if i, ok := indexes[unitKey{mod.Sections, uint64(s.Item)}]; ok {
				all[i].listed = append(all[i].listed, spans.Span{Low: s.Low, High: s.High, Item: i})
			}
		}
	}
	return all, parallel.Each(len(all), func(i int) (err error) {
		c := &all[i]
		c.claim, err = readClaim(m, space, c.unit, i)
		if c.onlyRoot = len(c.lines) == 0 && (len(c.listed) == 0 || slices.Equal(c.listed, c.root)); !c.onlyRoot {
			c.unstated = withItem(c.outsideRoot(c.listed), i)
		}
		return work.WorstError(m.Err(), work.UnlessDamage(err))
	})
}

// markContested marks the units whose roots may need to change: those with unstated code, and those
// whose code overlaps another unit's, unless isSharedFunction explains the overlap. It also sets withRows.
func markContested(m *work.Meter, all []candidate) error {
	groups := findOverlaps(all)
	err := parallel.Each(len(all), func(i int) error {
		c := &all[i]
		if c.contested = len(c.unstated) > 0; !c.contested && !c.overlaps {
			return nil
		}
		sequences, err := c.unit.LineSpans(m)
		c.withRows = spans.Union(sequences)
		return work.UnlessDamage(err)
	})
	for _, group := range groups {
		if !isSharedFunction(all, group) {
			for _, s := range group {
				all[s.Item].contested = true
			}
		}
	}
	return err
}

// findOverlaps returns each group of overlapping spans that belong to more than one unit, in the order
// of spans.Sort. It sets overlaps in those units.
func findOverlaps(all []candidate) (groups [][]spans.Span) {
	var code []spans.Span
	for i := range all {
		code = append(append(code, all[i].root...), all[i].unstated...)
	}
	spans.Sort(code)
	for len(code) > 0 {
		n, end, mixed := 1, code[0].High, false
		for ; n < len(code) && code[n].Low < end; n++ {
			end, mixed = max(end, code[n].High), mixed || code[n].Item != code[0].Item
		}
		if mixed {
			groups = append(groups, code[:n])
			for _, s := range code[:n] {
				all[s.Item].overlaps = true
			}
		}
		code = code[n:]
	}
	return groups
}

// isSharedFunction reports whether a group from findOverlaps looks like one copy of an inline function,
// of which C++ has thousands: the spans are equal, and the earliest of their units has rows for all of
// that code. That unit must also be in .debug_aranges if any of the others is. SeekPC and a Finder then
// both take the earliest unit, so the slower findOwners is not needed.
func isSharedFunction(all []candidate, group []spans.Span) bool {
	span := group[len(group)-1] // has the lowest Item, if the spans are equal
	earliest := &all[span.Item]
	for _, s := range group {
		c := &all[s.Item]
		if s.Low != span.Low || s.High != span.High || !c.onlyRoot || len(c.listed) > 0 && len(earliest.listed) == 0 {
			return false
		}
	}
	return spans.Covers(earliest.withRows, span)
}

// findOwners applies the package's rule to the contested units. It returns disjoint and sorted spans,
// each with the index of its owner.
func findOwners(m *work.Meter, all []candidate) ([]spans.Span, error) {
	var listed, claimed, withRows []spans.Span
	for i := range all {
		if c := &all[i]; c.contested {
			listed, claimed = append(listed, c.listed...), append(append(claimed, c.root...), c.lines...)
		}
	}
	for _, s := range slices.Concat(spans.ByPreference(listed), spans.ByPreference(claimed)) {
		before := len(withRows)
		withRows = spans.AppendWithin(withRows, s, all[s.Item].withRows)
		if err := m.Spend(SpanCost*int64(len(withRows)-before), "ranges"); err != nil {
			return nil, err
		}
	}
	return spans.Flatten(withRows), nil
}

// fixRoot sets *root if c must gain or lose code. index is c's index among the units, and owned is the
// result of findOwners.
func (c *candidate) fixRoot(m *work.Meter, root *Root, index int, owned []spans.Span) error {
	var kept, lost []spans.Span
	for _, s := range spans.Union(c.root, c.unstated) {
		parts := spans.Overlapping(owned, s)
		if err := m.Spend(SpanCost*int64(len(parts)), "ranges"); err != nil {
			return err
		}
		for _, part := range parts {
			switch {
			case part.Item == index:
				kept = append(kept, part)
			case part.Item > index:
				lost = append(lost, part)
			default:
				// The owner comes earlier, so SeekPC finds it first, unless the Reader has already moved
				// past it. For such a Reader, this unit keeps the code for which it has rows too.
				lost = spans.AppendOutside(lost, part, c.withRows)
			}
		}
	}
	stated, lost := spans.Union(c.root), spans.Union(lost)
	for _, s := range stated {
		kept = spans.AppendOutside(kept, s, lost)
	}
	if kept = spans.Union(kept); !slices.Equal(kept, stated) {
		*root = Root{kept, true}
	}
	return nil
}

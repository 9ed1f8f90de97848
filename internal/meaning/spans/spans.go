// Package spans finds the address ranges that hold an address, among ranges that may overlap.
//
// It imports only the standard library.
package spans

import (
	"cmp"
	"iter"
	"math"
	"slices"
)

// A Span says that the addresses [Low, High) belong to the item with that index in the caller's list.
type Span struct {
	Low, High uint64
	Item      int
}

// A Table is spans in order of their starts.
type Table struct {
	spans []Span
	reach []uint64 // the greatest High so far, which tells a backward search when to stop
}

// NewTable sorts spans and keeps them.
func NewTable(spans []Span) Table {
	slices.SortFunc(spans, func(a, b Span) int {
		if a.Low != b.Low {
			return cmp.Compare(a.Low, b.Low)
		}
		return cmp.Compare(b.Item, a.Item)
	})
	t := Table{spans, make([]uint64, len(spans))}
	var reach uint64
	for i, s := range spans {
		reach = max(reach, s.High)
		t.reach[i] = reach
	}
	return t
}

// All returns the spans, which the caller must not change.
func (t *Table) All() []Span { return t.spans }

// Covering visits the spans that hold addr: the one that starts nearest first, and of those
// that start together, the lowest Item first.
func (t *Table) Covering(addr uint64) iter.Seq[Span] { return t.CoveringUntil(addr, nil) }

// A Limit is an address up to which the searches for one address give the same results. Each
// search lowers it to where its own could change. A nil *Limit is for a caller who does not care.
type Limit uint64

// NoLimit is what a Limit starts at.
const NoLimit Limit = math.MaxUint64

// Lower makes the limit at most addr.
func (l *Limit) Lower(addr uint64) {
	if l != nil {
		*l = min(*l, Limit(addr))
	}
}

// CoveringUntil is Covering, and lowers until to where another span starts or a visited one ends.
func (t *Table) CoveringUntil(addr uint64, until *Limit) iter.Seq[Span] {
	return func(yield func(Span) bool) {
		next := t.after(addr)
		if next < len(t.spans) {
			until.Lower(t.spans[next].Low)
		}
		for i := next - 1; i >= 0 && t.reach[i] > addr; i-- {
			if t.spans[i].High <= addr {
				continue
			}
			if until.Lower(t.spans[i].High); !yield(t.spans[i]) {
				return
			}
		}
	}
}

// Find returns the first span that Covering visits.
func (t *Table) Find(addr uint64) (Span, bool) { return t.FindUntil(addr, nil) }

// FindUntil is Find, and lowers until to where its result could change.
func (t *Table) FindUntil(addr uint64, until *Limit) (Span, bool) {
	for s := range t.CoveringUntil(addr, until) {
		return s, true
	}
	return Span{}, false
}

// after returns the index of the first span that starts above addr.
func (t *Table) after(addr uint64) int {
	low, high := 0, len(t.spans)
	for low < high {
		if middle := int(uint(low+high) / 2); t.spans[middle].Low <= addr {
			low = middle + 1
		} else {
			high = middle
		}
	}
	return low
}

// StartsWithin reports whether a span starts in [first, last].
func (t *Table) StartsWithin(first, last uint64) bool {
	i := t.after(last)
	return i > 0 && t.spans[i-1].Low >= first
}

// Holds reports whether one span holds low and all up to high.
func (t *Table) Holds(low, high uint64) bool {
	i := t.after(low)
	return i > 0 && t.reach[i-1] > low && t.reach[i-1] >= high
}

// StartingAt returns the spans that start at addr, the lowest Item last.
func (t *Table) StartingAt(addr uint64) []Span {
	end := t.after(addr)
	if addr == 0 {
		return t.spans[:end]
	}
	return t.spans[t.after(addr-1):end]
}

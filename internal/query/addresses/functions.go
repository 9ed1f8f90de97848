package addresses

import (
	"cmp"
	"debug/dwarf"
	"errors"
	"slices"
	"sort"
	"sync"
	"sync/atomic"

	"github.com/dwarfdump/dwarfdump/internal/base/work"
	"github.com/dwarfdump/dwarfdump/internal/decode/die"
	"github.com/dwarfdump/dwarfdump/internal/decode/wire"
	"github.com/dwarfdump/dwarfdump/internal/meaning/addrspace"
	"github.com/dwarfdump/dwarfdump/internal/meaning/ownership"
	"github.com/dwarfdump/dwarfdump/internal/meaning/spans"
	"github.com/dwarfdump/dwarfdump/internal/program"
)

// functions lists the subprograms of one unit that have live code.
type functions struct {
	unit     *program.Unit // the unit that holds the entries: the split unit, if there is one
	liveness *addrspace.Liveness
	list     []function  // in order of offset
	spans    spans.Table // from an address to an index in list
	damage   error       // why the list ends early
}

// A function is one subprogram that has live code.
type function struct {
	offset uint64
	// The trees of its inlined calls, without and with lexical blocks, are read on first use. No address
	// lands in most functions, so these are bare pointers and not work.Lazy. Goroutines that race read equal trees.
	calls, blocks atomic.Pointer[scopeTree]
}

// entries returns the unit that holds u's entries, and opens its file if it is split.
func (u *unit) entries() (*program.Unit, error) {
	split, err := u.main.Split()
	return cmp.Or(split, u.main), err
}

// functionSkim finds each subprogram that has code, by wanting exactly one of its attributes. It looks at
// every entry, since a subprogram may lie in a namespace, a class or another function.
var functionSkim = program.NewSkim(func(a *die.Abbrev, attr dwarf.Attr) bool {
	givesCode := attr == dwarf.AttrRanges || attr == dwarf.AttrHighpc && !a.Has(dwarf.AttrRanges)
	return a.Tag == dwarf.TagSubprogram && givesCode
})

// liveFunctions reads the unit's functions on the first call. Damage among the entries is no error here: it
// ends the list, and is kept in the result.
func (u *unit) liveFunctions(m *work.Meter) (*functions, error) {
	return u.functions.Get(func() (*functions, error) { return u.readFunctions(m) })
}

// A functionDraft is the buffers in which a unit's functions are collected. They are copied out at their exact size.
type functionDraft struct {
	offsets []uint64
	covered []spans.Span
}

// abbrevCost is about the bytes that a unit keeps for each of its abbreviations.
const abbrevCost = 32

var functionDrafts = sync.Pool{New: func() any { return new(functionDraft) }}

func (u *unit) readFunctions(m *work.Meter) (all *functions, err error) {
	all = &functions{}
	if u.main == nil {
		return all, nil
	}
	if all.unit, err = u.entries(); err != nil {
		return nil, err
	}
	abbrevs, err := all.unit.Abbrevs()
	if err != nil {
		return nil, err
	}
	if all.liveness, err = u.module.index.Liveness(m, u.main); err != nil {
		return nil, err
	}
	draft := functionDrafts.Get().(*functionDraft)
	defer functionDrafts.Put(draft)
	draft.offsets, draft.covered = draft.offsets[:0], draft.covered[:0]
	var ranges []program.Range
	for pick, err := range functionSkim.Of(all.unit) {
		var e program.Entry
		if err == nil {
			e, err = all.unit.EntryAt(pick.Entry)
		}
		if err == nil {
			ranges, err = all.liveness.AppendRanges(m, ranges[:0], e)
		}
		if err == nil && len(ranges) > 0 {
			draft.covered = addrspace.AppendSpans(draft.covered, ranges, len(draft.offsets))
			draft.offsets = append(draft.offsets, e.Offset)
			err = m.Spend(ownership.SpanCost*int64(len(ranges)), "range lists")
		}
		if all.damage = err; err != nil {
			break
		}
	}
	if work.IsTransient(all.damage) {
		return nil, all.damage
	}
	if hole, ok := errors.AsType[*wire.Error](all.damage); ok && hole.Section == all.unit.Section.Name {
		// What follows a hole may decode for a while, but to nonsense.
		draft.covered = slices.DeleteFunc(draft.covered, func(s spans.Span) bool { return draft.offsets[s.Item] > hole.Offset })
	}
	all.list, all.spans = make([]function, len(draft.offsets)), spans.NewTable(slices.Clone(draft.covered))
	for i, offset := range draft.offsets {
		all.list[i].offset = offset
	}
	ownAbbrevs := int(min(uint64(len(abbrevs.Abbrevs)), all.unit.End-all.unit.First)) // many small units may share a large table
	return all, u.module.index.keep(m, scopeCost*len(draft.covered)+abbrevCost*ownAbbrevs, "range lists")
}

// at returns the live function whose entry is at off, or else the last one before it, or nil.
func (all *functions) at(off uint64) *function {
	i := sort.Search(len(all.list), func(i int) bool { return all.list[i].offset > off })
	if i == 0 {
		return nil
	}
	return &all.list[i-1]
}

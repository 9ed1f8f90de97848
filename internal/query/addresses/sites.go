package addresses

import (
	"cmp"
	"debug/dwarf"
	"slices"

	"github.com/dwarfdump/dwarfdump/internal/base/parallel"
	"github.com/dwarfdump/dwarfdump/internal/base/work"
	"github.com/dwarfdump/dwarfdump/internal/program"
)

// A Site is one inlined call, with the stack of calls that leads to it.
type Site struct {
	Ranges []program.Range // sorted, and never empty
	Frames []Frame         // the inlined function, without a position, and then its callers
}

// describeAll calls describe for each entry, on every core. It returns the results that have code, in order of
// address, and gives a copy of a function once even if several units describe it. codeOf returns a result's
// innermost frame and its sorted ranges.
func describeAll[T any](entries []program.Entry, describe func(program.Entry) (T, error),
	codeOf func(*T) (*Frame, []program.Range),
) ([]T, error) {
	found := make([]T, len(entries))
	err := parallel.Each(len(entries), func(i int) (err error) {
		found[i], err = describe(entries[i])
		return err
	})
	if err != nil {
		return nil, err
	}
	type sortKey struct { // sorting these moves far fewer bytes than sorting the results
		low   uint64
		index int
	}
	var keys []sortKey
	seen := describers{}
	for i := range found {
		if frame, ranges := codeOf(&found[i]); len(ranges) > 0 && seen.isNew(frame, ranges[0]) {
			keys = append(keys, sortKey{ranges[0].Low, i})
		}
	}
	slices.SortFunc(keys, func(a, b sortKey) int { return cmp.Or(cmp.Compare(a.low, b.low), a.index-b.index) })
	ordered := make([]T, len(keys))
	for i, key := range keys {
		ordered[i] = found[key.index]
	}
	return ordered, nil
}

// Copies describes the subprograms and inlined subroutines among entries that have live code, in order of address.
func (x *Index) Copies(m *work.Meter, entries []program.Entry) ([]Function, error) {
	return describeAll(entries,
		func(e program.Entry) (Function, error) { return x.Function(m, e) },
		func(f *Function) (*Frame, []program.Range) { return &f.Frame, f.Ranges })
}

// Sites describes the inlined subroutines among entries that have live code, in order of address.
func (x *Index) Sites(m *work.Meter, entries []program.Entry) ([]Site, error) {
	return describeAll(entries,
		func(e program.Entry) (Site, error) { return x.site(m, e) },
		func(s *Site) (*Frame, []program.Range) {
			if len(s.Ranges) == 0 {
				return nil, nil
			}
			return &s.Frames[0], s.Ranges
		})
}

// site describes one inlined call. It returns the zero Site unless call is an inlined subroutine that has code
// in a live function.
func (x *Index) site(m *work.Meter, call program.Entry) (site Site, err error) {
	if call.Tag() != dwarf.TagInlinedSubroutine {
		return site, nil
	}
	u := x.unitOf(call.Unit)
	if u.main.Sections.IsDWO {
		return site, u.module.NoSkeleton()
	}
	if !call.HasRanges() || u.main.Sections != u.module.Sections {
		return site, nil
	}
	x.recent.add(u)
	h := hit{unit: u}
	if h.functions, err = u.liveFunctions(m); err != nil {
		return site, err
	}
	calls, i, err := h.findCall(m, call)
	if calls == nil || err != nil || len(calls.rangesOf(i)) == 0 {
		return site, err
	}
	site.Ranges = rangesInOrder(call, calls.rangesOf(i))
	if site.Frames, err = h.appendStack(m, nil, calls, i, Position{}, make([]scopeFrame, 1)); err != nil {
		return site, err
	}
	return site, m.Spend(functionCost*int64(len(site.Frames)), "inlined calls")
}

// findCall returns the tree of the live function that holds an inlined call, and the call's index in that
// tree. The tree is nil if no live function holds the call. findCall overwrites h.function.
func (h *hit) findCall(m *work.Meter, call program.Entry) (*scopeTree, int, error) {
	search := func(function uint64) (*scopeTree, int, error) {
		if h.function = h.functions.at(function); h.function == nil {
			return nil, 0, h.functions.damage
		}
		calls, err := h.calls(m)
		if err != nil {
			return nil, 0, err
		}
		if i := calls.indexOf(call.Offset); i < len(calls.scopes) && calls.scopes[i].offset == call.Offset {
			return calls, i, nil
		}
		return nil, 0, h.functions.damage
	}
	// The call nearly always lies in the last live function whose entry comes before it. If it does not,
	// either the call is dropped code, or a nested function lies in between and the call's parents must be found.
	if calls, i, err := search(call.Offset); calls != nil || err != nil {
		return calls, i, err
	}
	ranges, err := h.functions.liveness.AppendInner(m, nil, call)
	if len(ranges) == 0 || err != nil {
		return nil, 0, err
	}
	holder := call
	for holder.Tag() != dwarf.TagSubprogram {
		if err := m.Spend(work.EntryCost, "inlined calls"); err != nil {
			return nil, 0, err
		}
		if holder, err = holder.Parent(); !holder.Valid() {
			return nil, 0, err
		}
	}
	return search(holder.Offset)
}

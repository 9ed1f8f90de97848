package addresses

import (
	"slices"

	"github.com/dwarfdump/dwarfdump/internal/base/work"
	"github.com/dwarfdump/dwarfdump/internal/decode/pclntab"
	"github.com/dwarfdump/dwarfdump/internal/meaning/spans"
	"github.com/dwarfdump/dwarfdump/internal/program"
)

// A walk visits addresses in ascending order, for a Sweep or for lookups that follow each other. It learns from each
// search the address at which its result could change (see spans.Limit), and searches again only there. It also
// remembers what the addresses of one function share.
type walk struct {
	addr   uint64      // the last address that was visited
	hit    hit         // what the last search found
	hitEnd spans.Limit // the first address at which hit could change, but for its row
	until  spans.Limit // the first address at which the current frames could change

	isSweep bool   // the walk visits every address
	runEnd  uint64 // of a sweep: the end of the range that run was given
	frames  []Frame
	errs    work.Errors

	calls     *scopeTree   // of the current function
	described []scopeFrame // for scopes of calls; zero until they are needed
	ahead     []spans.Span // the current function's code that is still to come; each Item is the innermost scope there
	aheadEnd  spans.Limit  // the address from which ahead is incomplete
	scratch   []spans.Span

	goReader pclntab.Reader
}

// framesPerRun bounds the frames that one run hands to its caller, who must hold them all.
const framesPerRun = 64 << 10

// run calls visit for each part of r that has frames, with a range over which they stay the same. It returns
// the address at which to go on, which is usually r.High. The address is lower if the run reached
// framesPerRun. It is higher if no frames lie in between, or if the last range passes r.High by at least the
// most that one Sweep.Step covers. run fails only with a transient error, and leaves damage in w.errs.
func (w *walk) run(m *work.Meter, x *Index, r program.Range, visit func(program.Range, []Frame)) (next uint64, err error) {
	w.calls, w.errs, w.isSweep, w.runEnd = nil, work.Errors{}, true, r.High
	addr, framesLeft := r.Low, framesPerRun
	for addr < r.High {
		var placed bool
		if err = m.Spend(work.EntryCost, "ranges"); err == nil {
			placed, err = w.find(m, x, addr)
		}
		if !placed || err != nil {
			addr = uint64(w.hitEnd)
		}
		for ; addr < min(uint64(w.hitEnd), r.High) && err == nil; addr = uint64(w.until) {
			if w.frames, err = w.appendFrames(m, x, w.frames[:0], addr); len(w.frames) > 0 && err == nil {
				if uint64(w.until)-min(uint64(w.until), r.High) < MaxWindows*windowSize {
					w.until.Lower(r.High)
				}
				visit(program.Range{Low: addr, High: uint64(w.until)}, w.frames)
				if framesLeft -= len(w.frames); framesLeft <= 0 {
					return uint64(w.until), nil
				}
			}
		}
		if w.errs.Stop(err) {
			return 0, err
		}
	}
	return addr, nil
}

// find makes the search for addr, unless that lies in no section of an object file. With any result it sets w.hitEnd.
func (w *walk) find(m *work.Meter, x *Index, addr uint64) (placed bool, err error) {
	w.addr, w.hit, w.hitEnd = addr, hit{}, spans.NoLimit
	if !x.IsPlaced(addr, &w.hitEnd) {
		return false, nil
	}
	return true, x.find(m, addr, &w.hit, &w.hitEnd)
}

// innermost returns calls.innermost(addr), and makes w.described ready for the function. calls.innermost looks
// at every range of the function, which is too slow to do at each address. So a sweep cuts the ranges into
// disjoint parts when it enters a function, steps through those, and lowers w.until to the end of the current one.
func (w *walk) innermost(m *work.Meter, calls *scopeTree, addr uint64) (scope int, err error) {
	if calls != w.calls {
		const mostForLookups = 16 // clearing more would cost a single lookup in a large function too much
		count := min(len(calls.scopes), mostForLookups)
		if w.isSweep {
			w.flatten(calls, addr)
			count = len(calls.scopes)
			err = m.Spend(scopeCost*int64(len(calls.scopes)+len(calls.ranges)), "scopes")
		}
		clear(w.described) // its entries would keep their units' tables in memory
		w.calls, w.described = calls, slices.Grow(w.described[:0], count)[:count]
	}
	if !w.isSweep {
		return calls.innermost(addr), nil
	}
	w.until.Lower(uint64(w.aheadEnd))
	for len(w.ahead) > 0 && w.ahead[0].High <= addr {
		w.ahead = w.ahead[1:]
	}
	switch {
	case len(w.ahead) == 0:
	case addr < w.ahead[0].Low:
		w.until.Lower(w.ahead[0].Low)
	default:
		w.until.Lower(w.ahead[0].High)
		scope = w.ahead[0].Item
	}
	return scope, err
}

// flatten sets w.ahead for the code of a function from addr to the end of the run. A function may reach over many runs,
// and each would otherwise sort all of its ranges.
func (w *walk) flatten(calls *scopeTree, addr uint64) {
	w.scratch, w.aheadEnd = w.scratch[:0], spans.NoLimit
	for i := range slices.Backward(calls.scopes) { // Flatten prefers the earlier span
		for _, r := range calls.rangesOf(i) {
			if r.Low >= w.runEnd {
				w.aheadEnd.Lower(r.Low)
			} else if r.High > addr {
				w.scratch = append(w.scratch, spans.Span{Low: r.Low, High: r.High, Item: i})
			}
		}
	}
	w.ahead = spans.Flatten(w.scratch)
}

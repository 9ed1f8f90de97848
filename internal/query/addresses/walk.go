package addresses

import (
	"slices"

	"github.com/dwarfdump/dwarfdump/internal/base/work"
	"github.com/dwarfdump/dwarfdump/internal/decode/pclntab"
	"github.com/dwarfdump/dwarfdump/internal/meaning/addrspace"
	"github.com/dwarfdump/dwarfdump/internal/meaning/spans"
	"github.com/dwarfdump/dwarfdump/internal/program"
)

// A walk visits addresses in ascending order, for a Sweep. It has no rules of its own: it makes the searches
// of AppendFrames, learns from each the address at which its result could change (see spans.Limit), and
// searches again only there. It also remembers what the addresses of one function share.
type walk struct {
	until  spans.Limit // the first address at which the current frames could change
	frames []Frame
	errs   work.Errors

	calls     *scopeTree   // of the current function
	described []scopeFrame // for each scope of calls; zero until it is needed
	ahead     []spans.Span // the current function's code that is still to come; each Item is the innermost scope there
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
	w.calls, w.errs = nil, work.Errors{}
	addr, framesLeft := r.Low, framesPerRun
	for addr < r.High {
		var h hit
		hitEnd := spans.NoLimit
		placed := x.IsPlaced(addr, &hitEnd)
		if err = m.Spend(work.EntryCost, "ranges"); placed && err == nil {
			err = x.find(m, addr, &h, &hitEnd)
		}
		if !placed || err != nil {
			addr = uint64(hitEnd)
		}
		for ; addr < min(uint64(hitEnd), r.High) && err == nil; addr = uint64(w.until) {
			if w.until = hitEnd; h.hasRow {
				h.row.advance(h.unit.module.Module, addr)
				w.until.Lower(h.row.end)
			}
			if w.frames, err = x.appendFound(m, w.frames[:0], addr, &h, w); len(w.frames) > 0 && err == nil {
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

// limit returns the limit for searches to lower, or nil if w is nil.
func (w *walk) limit() *spans.Limit {
	if w == nil {
		return nil
	}
	return &w.until
}

// goReaderOr returns the walk's reader of Go's table, which goes on from the previous address, or r if w is nil.
func (w *walk) goReaderOr(r *pclntab.Reader) *pclntab.Reader {
	if w == nil {
		return r
	}
	return &w.goReader
}

// innermost returns calls.innermost(addr), and lowers w.until to where that changes. calls.innermost looks
// at every range of the function, which is too slow to do at each address. So a walk cuts the ranges into
// disjoint parts when it enters a function, and then steps through those. w may be nil.
func (w *walk) innermost(m *work.Meter, calls *scopeTree, addr uint64) (scope int, err error) {
	if w == nil {
		return calls.innermost(addr), nil
	}
	if calls != w.calls {
		w.scratch = w.scratch[:0]
		for i := range slices.Backward(calls.scopes) { // Flatten prefers the earlier span
			w.scratch = addrspace.AppendSpans(w.scratch, calls.rangesOf(i), i)
		}
		w.calls, w.ahead = calls, spans.Flatten(w.scratch)
		w.described = append(w.described[:0], make([]scopeFrame, len(calls.scopes))...)
		err = m.Spend(scopeCost*int64(len(calls.scopes)+len(calls.ranges)), "scopes")
	}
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

package locations

import (
	"debug/dwarf"
	"errors"

	"github.com/dwarfdump/dwarfdump/internal/base/work"
	"github.com/dwarfdump/dwarfdump/internal/meaning/types"
	"github.com/dwarfdump/dwarfdump/internal/program"
	"github.com/dwarfdump/dwarfdump/internal/query/evaluate"
	"github.com/dwarfdump/dwarfdump/internal/query/unwind"
)

// A scratch register is one that any call may change. GCC follows most variables from register to register, and gives one location
// for a whole scope if a variable stays in its first place until the function ends. For the others, such as an unnamed
// parameter, it names the register that they had at some time. The two look alike.

// Register implements evaluate.Context. In a caller's frame, a register that the callee was free to
// change is unavailable, unless GCC has seen that the callee leaves it alone.
func (r *evaluation) Register(number uint64) ([]byte, error) {
	data, err := r.Machine.Register(number)
	caller, ok := r.Machine.(*unwind.Caller)
	if !ok || !errors.Is(err, evaluate.ErrUnavailable) || !r.types.IsGCC(r.holder.Unit) {
		return data, err
	}
	survives, callErr := r.survivesCall()
	if callErr != nil && !errors.Is(callErr, evaluate.ErrUnavailable) {
		return nil, callErr
	}
	if !survives {
		return nil, err
	}
	return caller.Untouched(number)
}

// survivesCall reports whether GCC's expression is certain to hold during the frame's call. GCC ends a location
// before the return address if the call may change the register. But if the call uses the register, it may end only
// at the return address. And it gives one location for a whole scope even if the variable gets there only later. So
// the location must still hold after the return, and GCC must have been able to see the callee. Other compilers let
// every location run to the end of the call.
func (r *evaluation) survivesCall() (bool, error) {
	if r.locatesSubject() && r.isComposite(r.subject) {
		return false, r.types.Err()
	}
	site, err := r.pendingCall()
	if err != nil {
		return false, err
	}
	callee, err := knownCallee(site)
	if !callee.Valid() {
		return false, err
	}
	if neverReturns, err := callee.OriginWith(dwarf.AttrNoreturn); neverReturns.Valid() || err != nil {
		return false, err
	}
	if r.isList() {
		return r.holds.Contains(r.Address + 1), nil
	}
	if r.locatesSubject() { // only the function's own parameters are in place from its start
		parent, err := r.subject.Parent()
		if r.subject.Tag() != dwarf.TagFormalParameter || parent.Tag() != dwarf.TagSubprogram {
			return false, err
		}
	}
	return r.query.covers(r.cachedLocator.function, r.Address+1)
}

// knownCallee returns the function that a call site calls, or the zero Entry if the compiler did not see its code.
func knownCallee(site program.Entry) (program.Entry, error) {
	callee, err := site.Ref(attrOrOlder(site, dwarf.AttrCallOrigin, dwarf.AttrAbstractOrigin))
	if !callee.Valid() || callee.Flag(dwarf.AttrDeclaration) {
		return program.Entry{}, err
	}
	return callee, err
}

// isComposite reports whether a variable is a struct, or needs more than one register. GCC may not notice that such a value is overwritten.
func (q *query) isComposite(variable program.Entry) bool {
	t := q.types.Underlying(q.types.TypeOf(variable))
	return types.HasMembers(t) || q.types.Size(t) > int64(variable.Unit.AddrSize)
}

// lastCalls has the greatest return address of a function's calls, and of those whose callee the compiler did not see. Each is 0 if there is none.
type lastCalls struct{ ofAll, ofUnseen uint64 }

func (q *query) lastCallsOf(function program.Entry) (lastCalls, error) {
	return q.lastCalls.Get(function.Key(), func() (last lastCalls, _ int, err error) {
		err = q.eachCallSite(function, func(site program.Entry) (bool, error) {
			at, _, err := q.returnAddress(site)
			callee, calleeErr := knownCallee(site)
			if last.ofAll = max(last.ofAll, at); !callee.Valid() {
				last.ofUnseen = max(last.ofUnseen, at)
			}
			return true, work.WorstError(err, calleeErr)
		})
		return last, 0, err
	})
}

// doubtScratchRegister returns why the scratch register that GCC names for the whole scope of the variable e may not have
// its value, or its address if isAddress. It returns "" if there is no reason.
func (lc *locator) doubtScratchRegister(e program.Entry, isAddress bool) (string, error) {
	const stackAlignment = 16
	const landingPad = 4 // the size of endbr64 or bti, which looks like a prologue in an optimised unit that has no location lists
	f, isParameter := lc.layout, e.Tag() == dwarf.TagFormalParameter
	isUnoptimised := !f.isOptimised && f.prologue.High-f.prologue.Low > landingPad
	if isParameter && (!isUnoptimised && f.prologue.Contains(lc.addr) || isUnoptimised && lc.addr == f.storing.High) { // it has just arrived
		return "", nil
	}
	parent, err := e.Parent()
	name, nameErr := e.OriginWith(dwarf.AttrName)
	calls, callErr := lc.lastCallsOf(lc.function)
	if err = work.WorstError(err, nameErr, callErr); err != nil {
		return "", err
	}
	last := calls.ofUnseen
	if calls.ofAll != last && !isAddress && lc.isComposite(e) {
		last = calls.ofAll
	}
	switch {
	case lc.addr < last, last != 0 && isParameter && parent.Tag() == dwarf.TagSubprogram: // that call would have ended the location
	case isUnoptimised && (isAddress || f.storing.Contains(lc.addr)), isParameter && !name.Valid() && !isGroup(parent.Tag()): // these are never followed
	case isAddress && !isParameter: // nor is the address of a local that needs more alignment than the stack has
		if alignment, err := lc.alignmentOf(e); alignment <= stackAlignment {
			return "", err
		}
	default:
		return "", nil
	}
	return registerIsReused, nil
}

package locations

import (
	"debug/dwarf"
	"errors"

	"github.com/dwarfdump/dwarfdump/internal/query/evaluate"
	"github.com/dwarfdump/dwarfdump/internal/query/unwind"
)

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
	site, err := r.pendingCall()
	if err != nil {
		return false, err
	}
	callee, err := site.Ref(attrOrOlder(site, dwarf.AttrCallOrigin, dwarf.AttrAbstractOrigin))
	if !callee.Valid() || callee.Flag(dwarf.AttrDeclaration) {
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

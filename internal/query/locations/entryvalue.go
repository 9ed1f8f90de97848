package locations

import (
	"debug/dwarf"
	"slices"

	"github.com/dwarfdump/dwarfdump/internal/base/work"
	"github.com/dwarfdump/dwarfdump/internal/decode/die"
	"github.com/dwarfdump/dwarfdump/internal/decode/expr"
	"github.com/dwarfdump/dwarfdump/internal/program"
	"github.com/dwarfdump/dwarfdump/internal/query/evaluate"
)

// attrOrOlder returns newAttr if e has it, and otherwise oldAttr, which older compilers write instead.
func attrOrOlder(e program.Entry, newAttr, oldAttr dwarf.Attr) dwarf.Attr {
	if e.Has(newAttr) {
		return newAttr
	}
	return oldAttr
}

// An argument says which argument an entry value wants. An entry value (DWARF 5, section 2.5.1.7) is
// what a register held when the function was entered. The function may have overwritten it since, but
// the call site entry in the caller (section 3.4) can say how to compute what was passed.
type argument struct {
	register  uint64      // in which the argument was passed
	parameter program.Key // set instead of register if the parameter was optimised away: its last abstract origin
	pointee   bool        // what the register pointed at is wanted, and not the register
	valueType evaluate.Type
}

// decodeArgument decodes DW_OP_entry_value or DW_OP_GNU_parameter_ref. An entry value can hold any
// expression, but compilers only ask for a register or for what it pointed at. Anything else is
// evaluate.ErrUnavailable.
func (r *evaluation) decodeArgument(op *expr.Op) (arg argument, err error) {
	arg.valueType.Size = uint64(r.holder.Unit.AddrSize)
	if op.Code == expr.OpGNUParameterRef {
		e, err := r.follow(die.ClassUnitRef, op.Args[0])
		if err == nil {
			arg.parameter, err = identityOf(e)
		}
		return arg, err
	}
	ops := r.holder.Unit.Operations(op.Block)
	ok := ops.Next()
	number, offset, isBase := ops.BaseRegister()
	switch {
	case !ok:
	case isBase && offset == 0:
		arg.register, arg.pointee = number, ops.Next()
		ok = ops.Err() == nil && (!arg.pointee || ops.Code == expr.OpDeref || ops.Code == expr.OpDerefSize)
		if ops.Code == expr.OpDerefSize {
			arg.valueType.Size = min(arg.valueType.Size, ops.Args[0])
		}
	case ops.Code == expr.OpRegvalType || ops.Code == expr.OpGNURegvalType:
		arg.register = ops.Args[0]
		arg.valueType, err = r.BaseType(ops.Args[1])
	default:
		arg.register, ok = ops.Register()
	}
	if err == nil && (!ok || ops.End != uint64(len(op.Block)) || !arg.valueType.FitsStack()) {
		err = evaluate.Unavailable("the value needs more of the function's entry than a call site records")
	}
	return arg, err
}

// valueOnEntry returns the value of DW_OP_entry_value or DW_OP_GNU_parameter_ref. It finds the argument
// among the children of the call site, and evaluates it in the caller's frame.
func (r *evaluation) valueOnEntry(op *expr.Op) (v evaluate.Value, err error) {
	arg, err := r.decodeArgument(op)
	if err != nil {
		return v, err
	}
	caller, site, err := r.callSite()
	if err != nil {
		return v, err
	}
	for parameter, err := range site.Children() {
		if err != nil {
			return v, err
		}
		matches, err := arg.matches(parameter)
		if err != nil {
			return v, err
		}
		attr := attrOrOlder(parameter, dwarf.AttrCallValue, die.AttrGNUCallSiteValue)
		if arg.pointee {
			attr = attrOrOlder(parameter, dwarf.AttrCallDataValue, die.AttrGNUCallSiteDataValue)
		}
		if matches && parameter.Has(attr) {
			v, err = caller.valueOf(parameter, attr)
			if v = v.Reinterpret(arg.valueType); arg.pointee {
				v = r.expression().Generic(v.Uint64())
			}
			return v, err
		}
	}
	return v, evaluate.Unavailable("the value is what the function was passed, and its call site does not say that")
}

// matches reports whether a child of a call site describes the argument.
func (arg *argument) matches(parameter program.Entry) (bool, error) {
	if tag := parameter.Tag(); tag != dwarf.TagCallSiteParameter && tag != die.TagGNUCallSiteParameter {
		return false, nil
	}
	if arg.parameter.Unit == nil {
		v, _ := parameter.Value(dwarf.AttrLocation)
		number, ok := loneRegister(parameter.Unit, v.Bytes)
		return ok && number == arg.register, nil
	}
	formal, err := parameter.Ref(attrOrOlder(parameter, dwarf.AttrCallParameter, dwarf.AttrAbstractOrigin))
	if !formal.Valid() {
		return false, err
	}
	identity, err := identityOf(formal)
	return identity == arg.parameter, err
}

// callSite returns the frame's caller, and the call site in it that entered the frame's function. The
// error is evaluate.ErrUnavailable unless the call site is certain to be that one. If A calls B, and B
// jumps to C in a tail call, the caller of C's frame is A, but A's call site describes B's arguments.
func (f *activation) callSite() (caller *activation, site program.Entry, err error) {
	callee, err := f.locator()
	if err != nil {
		return nil, site, err
	}
	above, err := f.Caller()
	if err != nil {
		return nil, site, err
	}
	if above == nil || above.Index == nil {
		return nil, site, evaluate.Unavailable("the value is what the function was passed, and its caller is not known")
	}
	caller = &activation{query: above.Index.query(f.meter), Frame: above, steps: f.steps}
	site, err = caller.pendingCall()
	if err != nil {
		return nil, site, err
	}
	certain, err := f.isTarget(callee, caller, site)
	if err == nil && certain {
		certain, err = f.lacksTailRecursion(callee)
	}
	if err == nil && !certain {
		err = evaluate.Unavailable("the value is what the function was passed, and a tail call may have changed that")
	}
	return caller, site, err
}

// eachCallSite calls visit for each call site of a function, until visit returns false. It includes the
// sites in blocks and inlined calls, but not those in nested functions.
func (q *query) eachCallSite(function program.Entry, visit func(site program.Entry) (more bool, err error)) error {
	return q.eachEntryIn(function, dwarf.TagCallSite, die.TagGNUCallSite, visit)
}

// eachEntryIn is eachCallSite for the entries with either of two tags.
func (q *query) eachEntryIn(function program.Entry, tag, other dwarf.Tag, visit func(program.Entry) (more bool, err error)) error {
	w, err := function.Unit.WalkFrom(function.Offset)
	if err != nil {
		return err
	}
	more := w.Next() && function.Abbrev.Children
	for more && err == nil && w.Next() && w.Depth > 0 {
		switch e := (program.Entry{Entry: w.Entry, Unit: function.Unit}); e.Tag() {
		case dwarf.TagSubprogram:
			w.SkipChildren()
		case tag, other:
			more, err = visit(e)
		}
	}
	return work.WorstError(err, w.Err(), q.spend(int(w.Pos()-function.Offset)))
}

func isTailCall(site program.Entry) bool {
	return site.Flag(dwarf.AttrCallTailCall) || site.Flag(die.AttrGNUTailCall)
}

// returnAddress returns where the call of a call site returns to, and false for a tail call.
func (q *query) returnAddress(site program.Entry) (at uint64, ok bool, err error) {
	v, ok := site.Value(attrOrOlder(site, dwarf.AttrCallReturnPC, dwarf.AttrLowpc))
	if !ok || isTailCall(site) {
		return 0, false, nil
	}
	at, err = site.Unit.Address(&v)
	return q.moduleOf(site.Unit).CodeAddress(at), true, err
}

// pendingCall returns the call site of the call that the frame is in the middle of: the one whose
// return address is f.Address+1. The error is evaluate.ErrUnavailable if there is none.
func (f *activation) pendingCall() (found program.Entry, err error) {
	here, err := f.locator()
	if err != nil {
		return found, err
	}
	err = f.eachCallSite(here.function, func(site program.Entry) (bool, error) {
		at, ok, err := f.returnAddress(site)
		if ok && at == f.Address+1 {
			found = site
		}
		return !found.Valid(), err
	})
	if err == nil && !found.Valid() {
		err = evaluate.Unavailable("the value is what the function was passed, and no call site describes the call")
	}
	return found, err
}

// isTarget reports whether site, which lies in caller, calls the function of callee. For an indirect
// call it evaluates the target in the caller's frame.
func (f *activation) isTarget(callee *locator, caller *activation, site program.Entry) (bool, error) {
	target := attrOrOlder(site, dwarf.AttrCallTarget, die.AttrGNUCallSiteTarget)
	if !site.Has(target) {
		starts, err := f.targetsOf(site)
		return slices.Contains(starts, callee.start), err
	}
	called, err := caller.valueOf(site, target)
	if err != nil {
		return false, err
	}
	var start Address
	start.Section, start.Offset = f.space.Unplace(callee.start)
	loaded, err := f.relocate(start)
	return f.moduleOf(callee.function.Unit).CodeAddress(called.Uint64()) == loaded, err
}

// targetsOf returns the addresses in this program that a direct call may go to. Comparing the names of
// entries would not do, because a function and its clones, such as f.part.0, have the same name
// in DWARF. So a target whose entry gives no address here is looked up among the symbols, where a clone's name differs.
func (q *query) targetsOf(site program.Entry) (starts []uint64, err error) {
	origin, err := site.Ref(attrOrOlder(site, dwarf.AttrCallOrigin, dwarf.AttrAbstractOrigin))
	if !origin.Valid() {
		return nil, err
	}
	if origin.Unit.Program() == q.space.Program() && origin.HasRanges() {
		start, ok, err := q.addresses.Start(q.meter, origin)
		if err != nil || ok {
			return []uint64{start}, err
		}
	}
	name, err := origin.LinkageName()
	if name == nil && err == nil {
		name, err = origin.Name()
	}
	if err != nil {
		return nil, err
	}
	for _, module := range q.space.Modules() {
		symbols, err := module.Symbols()
		if err != nil {
			return nil, err
		}
		for _, s := range symbols.Named(string(name)) {
			if !s.Data {
				starts = append(starts, s.Start)
			}
		}
	}
	return starts, nil
}

// lacksTailRecursion reports whether it is certain that no chain of tail calls leads from a function back to
// itself. After such a chain the frame would have other arguments than its caller passed.
func (q *query) lacksTailRecursion(function *locator) (certain bool, err error) {
	seen := map[uint64]bool{}
	for pending := []program.Entry{function.function}; len(pending) > 0; pending = pending[1:] {
		certain = listsTailCalls(pending[0])
		if !certain {
			return false, nil
		}
		err = q.eachCallSite(pending[0], func(site program.Entry) (bool, error) {
			if !isTailCall(site) {
				return true, nil
			}
			starts, err := q.targetsOf(site)
			certain = len(starts) > 0 && !slices.Contains(starts, function.start)
			for _, start := range starts {
				if err == nil && !seen[start] {
					var next program.Entry
					next, err = q.addresses.FunctionAt(q.meter, start)
					pending, seen[start] = append(pending, next), true
				}
			}
			return certain, err
		})
		if err != nil || !certain {
			return false, err
		}
	}
	return true, nil
}

// listsTailCalls reports whether a function promises that each of its tail calls has a call site entry.
func listsTailCalls(function program.Entry) bool {
	return slices.ContainsFunc([]dwarf.Attr{
		dwarf.AttrCallAllCalls, dwarf.AttrCallAllTailCalls, dwarf.AttrCallAllSourceCalls,
		die.AttrGNUAllCallSites, die.AttrGNUAllTailCallSites, die.AttrGNUAllSourceCallSites,
	}, function.Flag)
}

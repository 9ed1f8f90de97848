package locations

import (
	"debug/dwarf"
	"errors"
	"slices"

	"github.com/dwarfdump/dwarfdump/internal/decode/expr"
	"github.com/dwarfdump/dwarfdump/internal/program"
	"github.com/dwarfdump/dwarfdump/internal/query/evaluate"
)

// Compilers give a variable in the stack frame one location for all of its scope. That is wrong until the prologue has
// made the frame and stored the arguments, and again once an epilogue has begun. GCC's location lists allow for
// that. LLVM's do not: they too count from where the prologue leaves the stack pointer.

// A frameUse is how a location depends on the frame.
type frameUse struct {
	slot
	// isRegister says that the location needs slot.register, which has the caller's value outside the function's body.
	isRegister bool
	// isScratch says that the variable, or its address, is in a register which any call may change.
	isScratch bool
}

// frameUses calls visit for each use that l makes of the frame and that its compiler may have got wrong, until
// visit returns a reason to doubt it. inList says that l is from a location list.
func (lc *locator) frameUses(l *Location, inList bool, visit func(frameUse) (reason string, err error)) (reason string, err error) {
	if !l.mayUseFrame(inList) {
		return "", nil
	}
	if inList && lc.types.IsGCC(lc.function.Unit) {
		if base, _ := lc.function.Value(dwarf.AttrFrameBase); base.IsExpression() {
			return "", nil
		}
	}
	if lc.layout == nil {
		layout, err := lc.frameLayoutOf(lc.function)
		if err != nil {
			return "", err
		}
		lc.layout = layout
	}
	f, ops := lc.layout, l.provenance.subject.Unit.Operations(l.provenance.code.bytes)
	for reason == "" && err == nil && ops.Next() {
		s, isSlot := f.slotOf(&ops.Op)
		register, isRegister := ops.Register()
		switch {
		case ops.Code == expr.OpFbreg && f.isBaseWrong(lc.addr):
			reason = frameIsGone
		case inList && f.isGCC:
		case isSlot && (ops.Code == expr.OpFbreg || s.fromCFA || f.pointsIntoFrame(s.register)):
			reason, err = visit(frameUse{slot: s})
		case inList:
		case isRegister && f.stack.Preserves(register):
			reason, err = visit(frameUse{slot: slot{register: register}, isRegister: true})
		case isSlot && (f.stack.Preserves(s.register) || f.body.IsRealigned() && s.offset >= 0): // there GCC copies the address of the arguments
			reason, err = visit(frameUse{slot: slot{register: s.register}, isRegister: true})
		case f.isGCC && f.stack.IsKnown() && (isRegister || isSlot && l.Kind == AtRegisterOffset):
			reason, err = visit(frameUse{isScratch: true})
		}
	}
	return reason, err
}

// mayUseFrame reports whether l is worth a look at the frame. A list follows the registers that hold a value.
func (l *Location) mayUseFrame(inList bool) bool {
	return slices.Contains([]Kind{AtFrameOffset, AtRegisterOffset, AtCFAOffset, Computed, InPieces}, l.Kind) || l.Kind == InRegister && !inList
}

// pointsIntoFrame reports whether a location that counts from a register takes it to be as in the function's body.
func (f *frameLayout) pointsIntoFrame(register uint64) bool {
	return register == f.stack.Pointer || f.hasFramePointer() && (register == f.body.Register || slices.Contains(f.stack.Frame, register))
}

// doubt returns why a location of the variable e cannot be relied on at the locator's address, or "".
func (lc *locator) doubt(e program.Entry, l *Location, inList bool) (reason string, err error) {
	return lc.frameUses(l, inList, func(use frameUse) (string, error) {
		if use.isScratch {
			return lc.doubtScratchRegister(e, l.Kind == AtRegisterOffset)
		}
		reason := lc.layout.doubt(use, lc.addr)
		if reason != "" || inList || e.Tag() != dwarf.TagFormalParameter || lc.layout.isCallers(use) || use.isRegister && !lc.layout.isGCC {
			return reason, nil
		}
		storing, err := lc.storing(e)
		if storing.Contains(lc.addr) {
			reason = neverStored
		}
		return reason, err
	})
}

// storing returns the code in which a parameter may not have been stored yet. An inlined call has no prologue, so
// in optimised code only a call that it makes shows that its arguments are in place.
func (lc *locator) storing(parameter program.Entry) (program.Range, error) {
	return lc.argumentStores.Get(parameter.Key(), func() (_ program.Range, _ int, err error) {
		call, err := parameter.Parent()
		if err == nil && isGroup(call.Tag()) {
			call, err = call.Parent()
		}
		if err != nil || call.Tag() != dwarf.TagInlinedSubroutine {
			return lc.layout.storing, 0, err
		}
		code, err := lc.addresses.Outline(lc.meter, call)
		switch {
		case err != nil, lc.layout.isGCC && !lc.layout.isOptimised: // it stores them before the call's code begins
			return program.Range{}, 0, err
		case !lc.layout.isOptimised: // LLVM stores them in the first row
			return program.Range{Low: code.Start, High: code.SecondRow}, 0, nil
		}
		first, err := lc.firstCall(lc.function, code.Ranges)
		return program.Range{High: first}, 0, err
	})
}

// isCallers reports whether a slot lies in the caller's frame, where the caller has put an argument.
func (f *frameLayout) isCallers(use frameUse) bool {
	return !use.isRegister && !f.stack.HasHomes && f.isAboveCFA(use.slot)
}

func (f *frameLayout) isAboveCFA(s slot) bool {
	return s.fromCFA && s.offset >= 0 || !s.fromCFA && f.depths != nil && s.register == f.body.Register && s.offset >= f.body.Offset
}

// isBaseWrong reports whether the frame base is one of GCC's lists, and addr is outside the body of a realigned frame.
func (f *frameLayout) isBaseWrong(addr uint64) bool {
	here, _ := f.depthAt(addr)
	return f.baseIsList && f.body.IsRealigned() && !here.IsRealigned()
}

// doubt returns why a use of the frame is wrong at addr, or "".
func (f *frameLayout) doubt(use frameUse, addr uint64) string {
	here, hasRule := f.depthAt(addr)
	// The frame is whole at the first instruction of an epilogue. But if it has a frame pointer,
	// LLVM marks only the instruction after the one that resets the stack pointer.
	isReset := f.hasFramePointer() && !use.fromCFA && use.register != f.body.Register && !f.stack.IsFramePointer(use.register)
	isMarkedLate := isReset || f.hasFramePointer() && f.stack.RestoresUnmarked
	isLeaving := slices.ContainsFunc(f.epilogues, func(r program.Range) bool { return r.Contains(addr) && (addr > r.Low || isMarkedLate) })
	switch {
	case f.isCallers(use) && (use.fromCFA || here.Register == f.body.Register && here.Offset == f.body.Offset):
	case f.prologue.Contains(addr):
		return notYetSet
	case use.fromCFA && f.isAboveCFA(use.slot):
	case isLeaving, (isReset || use.isRegister) && addr > f.closing.Low && f.closing.Contains(addr):
		return frameIsGone
	case !hasRule:
	case here.Register != f.body.Register, here.Offset < f.body.Offset,
		use.fromCFA && here.Register == f.stack.Pointer && -use.offset > here.Offset+f.stack.RedZone:
		return frameIsGone
	case !use.fromCFA && !use.isRegister && use.register == here.Register && here.Offset != f.body.Offset:
		return stackIsMoved
	}
	return ""
}

// checkFrame returns evaluate.ErrUnavailable if l, which locates a variable or gives an array's bound, needs a stack frame
// that is not in order. l may have been found for another address than the frame's, or for none.
func (r *evaluation) checkFrame(l *Location) error {
	inList := r.isList()
	if !r.locatesSubject() && r.subject.Tag() != dwarf.TagSubrangeType || !l.mayUseFrame(inList) || r.Frame.Index == nil ||
		r.types.GoCompiler(r.subject).IsGo {
		return nil
	}
	if err := r.findUnusedStack(l); err != nil {
		return err
	}
	here, err := r.locator()
	if errors.Is(err, evaluate.ErrUnavailable) {
		return nil
	}
	if err != nil {
		return err
	}
	reason, err := here.doubt(r.subject, l, inList)
	if reason == "" && err == nil {
		reason, err = here.frameUses(l, inList, func(use frameUse) (string, error) { return r.doubtByRegisters(here.layout, use), nil })
	}
	if reason != "" {
		return evaluate.Unavailable("%s", reason)
	}
	return err
}

// doubtByRegisters returns why a use of the frame is wrong, or "". With a frame pointer the unwind rules do not show that an epilogue
// has reset the stack pointer and is restoring the saved registers, or that arguments have been pushed. If the Machine lacks the two pointers there is no doubt.
func (r *evaluation) doubtByRegisters(f *frameLayout, use frameUse) string {
	here, hasRule := f.depthAt(r.Address)
	if !hasRule || use.fromCFA || use.isScratch || len(f.stack.Frame) == 0 || use.register == f.stack.Frame[0] || here.Register != f.stack.Frame[0] && !here.IsRealigned() {
		return ""
	}
	sp, err := r.expression().RegisterAddress(f.stack.Pointer)
	fp, fpErr := r.expression().RegisterAddress(f.stack.Frame[0])
	top := int64(sp-fp) - here.Offset // counted as SavedTo is
	if err == nil && fpErr == nil && (top > here.SavedTo || top == here.SavedTo && use.register == f.stack.Pointer) {
		return frameIsGone
	}
	if err == nil && use.register == f.stack.Pointer && f.alignment != 0 && sp%f.alignment != 0 {
		return stackIsMoved
	}
	return ""
}

// findUnusedStack sets r.unused, if the Machine has the stack pointer and l may be on the stack.
func (r *evaluation) findUnusedStack(l *Location) error {
	const reach = 1 << 20 // further down may be other memory
	if l.Kind == InRegister || l.staticPart() != nil {
		return nil
	}
	table, err := r.unwinding.Table(r.meter, r.moduleOf(r.subject.Unit))
	if err != nil {
		return err
	}
	if stack := table.Stack(); stack.IsKnown() {
		if sp, err := r.expression().RegisterAddress(stack.Pointer); err == nil && sp > uint64(stack.RedZone) {
			end := sp - uint64(stack.RedZone)
			r.unused = program.Range{Low: end - min(end, reach), High: end}
		}
	}
	return nil
}

// ReadMemory implements evaluate.Context. It refuses the stack below the frame, which an epilogue or the end of a variable-length
// array's block has given back. Locations go on naming it, but a signal or a call overwrites it.
func (r *evaluation) ReadMemory(buf []byte, addr uint64) error {
	if r.unused.Contains(addr) {
		return evaluate.Unavailable("the value's place in the stack has been given back")
	}
	return r.Machine.ReadMemory(buf, addr)
}

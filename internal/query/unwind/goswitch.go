package unwind

import (
	"debug/elf"
	"slices"
	"strings"
)

// This file follows Go's runtime from a thread's system stack back to the goroutine's stack.

// A goSwitch is the way in which a function that writes the stack pointer keeps the old one.
type goSwitch uint8

const (
	switchAndReturn goSwitch = iota + 1 // in the goroutine's g.sched, until the function returns
	switchForGood                       // the caller's registers are in g.sched, and the function never returns
	switchToC                           // in two words on the new stack
	switchForClock                      // in the frame pointer, and only the system stack is changed
	switchToAlign                       // in the frame pointer, and the function stays on its stack
)

var goSwitches = map[string]goSwitch{
	"runtime.systemstack": switchAndReturn,
	"runtime.mcall":       switchForGood, "runtime.morestack": switchForGood,
	"runtime.asmcgocall": switchToC,
	"runtime.nanotime1":  switchForClock, "runtime.walltime": switchForClock, "time.now": switchForClock,
	"runtime.vgetrandom1": switchToAlign, "runtime.sigfwd": switchToAlign, "runtime.callCgoSigaction": switchToAlign,
	"runtime.callCgoMmap": switchToAlign, "runtime.callCgoMunmap": switchToAlign,
}

// goKeepers are the callees of mcall and morestack that leave g.sched as the switch wrote it, and give
// the thread no other goroutine except through the scheduler.
var goKeepers = []string{
	"runtime.newstack", "runtime.park_m", "runtime.gosched_m", "runtime.goschedguarded_m", "runtime.gopreempt_m",
	"runtime.goyield_m", "runtime.preemptPark", "runtime.goexit0", "runtime.exitsyscall0", "runtime.exitsyscallNoP",
}

// A goMachine has the numbers of the registers, and the offsets, that Go's assembly uses on a processor.
type goMachine struct {
	g            uint64 // has the current goroutine in compiled code
	threadBase   uint64 // points just above the thread-local word that has the current goroutine
	framePointer uint64
	cFrames      []cFrame // one for each layout that a release has had
}

// A cFrame is what asmcgocall takes from the stack before it calls C. The slots count from its lowest address.
type cFrame struct {
	size  uint64
	gSlot uint64 // has the goroutine
	// spSlot has the depth of the goroutine's stack, which a callback from C may move. If there was no
	// need to switch stacks, it may have the old stack pointer.
	spSlot uint64
}

var goMachines = map[elf.Machine]*goMachine{
	elf.EM_X86_64:  {g: 14, threadBase: 58, framePointer: 6, cFrames: []cFrame{{16, 8, 0}, {64, 48, 40}}},
	elf.EM_386:     {g: noRegister, threadBase: 94, framePointer: 5, cFrames: []cFrame{{32, 8, 4}}},
	elf.EM_AARCH64: {g: 28, threadBase: noRegister, framePointer: 29, cFrames: []cFrame{{16, 0, 8}}},
}

// callerAcrossSwitch returns the caller of a function that writes the stack pointer. It returns nil and
// no error in the scheduler, whose stack has no caller.
func (g *goFrame) callerAcrossSwitch() (*Caller, error) {
	kind, machine := goSwitches[g.name], goMachines[g.Table.machine]
	switch {
	case kind == switchForGood && g.trail.scheduling:
		return nil, nil
	case g.stopped && g.PC-g.Bias == g.start:
		return g.unswitchedCaller()
	case kind == 0, machine == nil, strings.HasPrefix(g.trail.callee, "runtime.bad"):
		return nil, g.unknown("changes the stack pointer")
	case kind == switchForClock, kind == switchToAlign:
		return g.callerByFramePointer(kind, machine)
	case kind == switchToC && !g.stopped && (g.trail.callee == "" || g.trail.callee == "runtime.asmcgocall_landingpad"):
		return g.callerOfC(machine)
	}
	thread, err := g.findThread()
	switch {
	case err != nil:
		return nil, err
	case thread.user.holds(g.sp):
		return g.unswitchedCaller()
	case !thread.hasSwitchedTo(g.sp), kind == switchToC:
		return nil, g.unknown("may be switching stacks")
	case kind == switchForGood:
		return g.callerInSched(&thread.user)
	}
	mark, err := g.Table.goFunctionAt(thread.user.pc - g.Bias)
	if err != nil {
		return nil, err
	}
	if mark.name != goSwitchMark || !thread.user.holds(thread.user.sp) {
		return nil, g.unknown("may be switching stacks")
	}
	return g.plainCaller(thread.user.sp)
}

// unswitchedCaller returns the caller of a function that is still, or again, on the stack where it was called.
func (g *goFrame) unswitchedCaller() (*Caller, error) {
	c, err := g.plainCaller(g.sp)
	if err == nil && g.Table.machine == elf.EM_AARCH64 && strings.HasPrefix(g.name, "runtime.morestack") {
		const callersLink = 3 // a prologue moves the link register here before it calls morestack
		link, err := g.expression(nil).RegisterAddress(callersLink)
		c.setLink(g.Frame, link, err)
	}
	return c, err
}

// callerInSched returns the caller of mcall or morestack, from the registers that they saved in user.
func (g *goFrame) callerInSched(user *goroutine) (*Caller, error) {
	if !slices.Contains(goKeepers, g.trail.callee) || !user.holds(user.sp) {
		return nil, g.unknown("has left its goroutine")
	}
	c := g.inherit()
	c.CFA, c.Return = user.sp, user.pc
	c.set(register{number: g.Table.abi.stackPointer, data: g.word(user.sp)})
	if g.Table.hasLinkRegister() && g.name == "runtime.morestack" {
		c.setLink(g.Frame, user.link, nil)
	}
	return c, nil
}

// callerOfC returns the caller of asmcgocall, which is in its call of C. The right layout always passes
// the checks here. So if a wrong one passes too, by chance, the caller is unknown.
func (g *goFrame) callerOfC(machine *goMachine) (*Caller, error) {
	var found []uint64
	for _, frame := range machine.cFrames {
		saved, err := g.load(g.sp + frame.spSlot)
		if err != nil {
			return nil, err
		}
		address, err := g.load(g.sp + frame.gSlot)
		if err != nil {
			return nil, err
		}
		user, err := g.probe(address)
		if err != nil {
			return nil, err
		}
		const alignment = 16
		isJustAbove := func(sp uint64) bool { return (sp-frame.size)&^(alignment-1) == g.sp }
		switch sp := user.high - saved; {
		case isJustAbove(saved):
			found = append(found, saved)
		case user.holds(sp) && (sp == user.sp || isJustAbove(sp)):
			found = append(found, sp)
		}
	}
	if found = slices.Compact(found); len(found) != 1 {
		return nil, g.unknown("has not left one clear trace of its old stack")
	}
	return g.plainCaller(found[0])
}

// callerByFramePointer returns the caller of a function that calls C or the vDSO, which preserve the
// frame pointer. In a prologue or an epilogue that register is the caller's, so outside a call it needs proof.
func (g *goFrame) callerByFramePointer(kind goSwitch, machine *goMachine) (*Caller, error) {
	if g.Table.machine == elf.EM_386 && kind != switchForClock {
		return nil, g.unknown("changes the stack pointer")
	}
	sp, err := g.expression(nil).RegisterAddress(machine.framePointer)
	if err != nil {
		return nil, err
	}
	switch g.Table.machine { // on i386 the register has the old stack pointer itself
	case elf.EM_X86_64: // it points at the frame's highest word
		sp += g.wordSize() - uint64(g.depth)
	case elf.EM_AARCH64: // it points just below the frame
		sp += g.wordSize()
	}
	switch {
	case g.depth == 0: // there is no frame yet, or none any more
		return g.plainCaller(g.sp)
	case !g.stopped, sp == g.sp:
		return g.plainCaller(sp)
	case kind == switchToAlign:
		return nil, g.unknown("may have changed the stack pointer")
	}
	thread, err := g.findThread()
	switch {
	case err != nil:
		return nil, err
	case thread.user.holds(g.sp):
		return g.plainCaller(g.sp)
	case thread.user.holds(sp) && !thread.system.holds(sp):
		return g.plainCaller(sp)
	}
	return nil, g.unknown("may have changed the stack pointer")
}

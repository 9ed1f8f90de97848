package unwind

import (
	"cmp"
	"debug/elf"
	"slices"
	"strings"

	"github.com/dwarfdump/dwarfdump/internal/decode/cfi"
	"github.com/dwarfdump/dwarfdump/internal/query/evaluate"
)

// This file finds the caller of a Go function. Go's unwind rules track only the stack pointer's offset
// from its value on entry, so in parts of the runtime they would lead to frames that do not exist.
// Those parts are known by name, since the numbers that the runtime gives them change between releases.

const (
	goSignalHandler = "runtime.sigtramp"
	// goSwitchMark is the function that a goroutine seems to be in while its thread runs on the system stack.
	goSwitchMark = "runtime.systemstack_switch"
)

// goTrampolines are the names that Go's signal trampoline for Linux has had.
var goTrampolines = []string{"runtime.sigreturn__sigaction", "runtime.sigreturn"}

// A goFunction is what Go's table, or else a symbol, says about a function.
type goFunction struct {
	name               string
	start              uint64
	writesSP, assembly bool
	top                bool  // it is the first on its stack; set only where the rows may not say so
	frameSize          int64 // of an assembly function: the first depth of its stack that is not 0
}

func (t *Table) goFunctionAt(addr uint64) (goFunction, error) {
	var fn goFunction
	if table := &t.goTable; table.Table != nil && table.HasFlags() {
		return table.functionAt(addr)
	}
	symbols, err := t.Symbols()
	if err != nil {
		return fn, err
	}
	symbol := symbols.CodeAt(addr)
	fn.name, fn.start = strings.TrimSuffix(string(symbol.Name), ".abi0"), symbol.Start
	fn.top = fn.name == "runtime.goexit" || fn.name == "runtime.mstart" || fn.name == "runtime.rt0_go"
	// Older releases switched stacks in other ways.
	if goSwitches[fn.name] != 0 || strings.HasSuffix(fn.name, "gogo") || strings.HasPrefix(fn.name, "runtime.cgocallback_") ||
		fn.name == "runtime.cgocallback" || fn.name == "runtime.walltime1" {
		err = evaluate.Unavailable("%s switches stacks, which can be followed only with a sound table of Go 1.18 or later", fn.name)
	}
	return fn, err
}

// functionAt returns the zero goFunction if no function holds addr.
func (t *goTable) functionAt(addr uint64) (fn goFunction, err error) {
	i, _ := t.Find(addr)
	if i < 0 {
		return fn, nil
	}
	f, err := t.Function(i)
	if err != nil {
		return fn, err
	}
	name, err := t.Bytes(f.Name)
	fn = goFunction{name: string(name), start: f.Start, writesSP: f.WritesSP(), assembly: f.IsAssembly()}
	for depths, more := t.Depths(&f), fn.assembly; err == nil && more && fn.frameSize == 0; {
		more, err = depths.Next()
		fn.frameSize = int64(depths.Depth)
	}
	return fn, err
}

// A goTrail is what the Go frames so far tell about those that follow.
type goTrail struct {
	callee string // the name of the last frame's function, if that is Go code
	// gs are values that the register for the current goroutine has had, latest first. None is verified yet.
	gs [4]uint64
	// scheduling says that the thread has left the goroutine which entered the scheduler, and may have taken another.
	scheduling bool
	// editsContext says that the signal handler may have changed only some of the interrupted code's registers.
	editsContext bool
}

// A goFrame is a Frame of a Go function.
type goFrame struct {
	*Frame
	goFunction
	trail   goTrail
	sp      uint64
	depth   int64 // of the stack, from the function's entry
	stopped bool  // the frame is at any instruction, not in a call
}

// goCaller is Caller for a Go function.
func (f *Frame) goCaller() (*Caller, error) {
	fn, err := f.Table.goFunctionAt(f.Low)
	if err != nil {
		return nil, err
	}
	if fn.top || f.Rule(f.FDE.CIE.ReturnAddress).Kind == cfi.RuleUndefined {
		if fn.name == goSignalHandler {
			return nil, evaluate.Unavailable("no rule says where %s has its return address", fn.name)
		}
		return nil, nil
	}
	cfa, err := f.CFA()
	if err != nil {
		return nil, err
	}
	g := goFrame{Frame: f, goFunction: fn, trail: f.callee().trail, stopped: f.callee().Interrupted}
	g.sp, g.depth = cfa-uint64(f.Row.CFA.Offset), f.Row.CFA.Offset
	if !f.Table.hasLinkRegister() {
		g.depth -= int64(g.wordSize())
	}
	if err := g.noteGoroutine(); err != nil {
		return nil, err
	}
	c, err := g.caller()
	if c == nil || err != nil {
		return nil, err
	}
	c.trail = g.trail.after(fn.name, g.stopped)
	return c, nil
}

// after returns the trail that a frame of the named function leaves.
func (t goTrail) after(name string, stopped bool) goTrail {
	t.callee = name
	switch name {
	case "runtime.schedule", "runtime.execute":
		t.scheduling = true
	case "runtime.(*sigctxt).preparePanic", "runtime.(*sigctxt).pushCall":
		t.editsContext = true
	case "runtime.doSigPreempt": // pushCall is usually inlined here
		t.editsContext = t.editsContext || stopped
	}
	return t
}

func (g *goFrame) caller() (*Caller, error) {
	switch {
	case g.depth < 0:
		return nil, g.unknown("has taken its return address off the stack")
	case !g.Table.hasLinkRegister() || g.depth == 0:
	case g.name == "crosscall2", strings.HasSuffix(g.name, "racecallbackthunk"):
		return nil, g.unknown("keeps the link register in a place of its own")
	case g.assembly && g.depth > g.frameSize:
		// The function took more stack after its prologue. The row says that the link register moved along.
		g.Row.Set(cfi.Rule{Register: g.FDE.CIE.ReturnAddress, Kind: cfi.RuleCFA, Offset: -g.frameSize, InMemory: true})
	}
	switch g.name {
	case "runtime.sigpanic", "runtime.sigpanic0", "runtime.asyncPreempt", "runtime.debugCallV2":
		return g.interruptedCaller()
	case goSignalHandler, "runtime.cgoSigtramp":
		return g.callerOrEntry(goTrampolines...)
	case "runtime.morestack_noctxt": // it only jumps to morestack
		return g.unswitchedCaller()
	case "runtime.cgocallback":
		// It has a valid frame on both stacks. That on the goroutine's leads past the C code, to the call of C.
		return g.callerOrEntry(goSwitchMark)
	}
	// A function that has called morestack is still in its prologue.
	if g.writesSP && !strings.HasPrefix(g.trail.callee, "runtime.morestack") {
		return g.callerAcrossSwitch()
	}
	return g.plainCaller(g.sp)
}

func (g *goFrame) unknown(reason string) error {
	return evaluate.Unavailable("%s %s, and nothing says where its caller is", cmp.Or(g.name, "a Go function"), reason)
}

// plainCaller applies the row's rules, taking sp for the frame's stack pointer.
func (g *goFrame) plainCaller(sp uint64) (*Caller, error) {
	c, err := g.callerAt(sp + uint64(g.Row.CFA.Offset))
	if err != nil || !g.Table.hasLinkRegister() || !g.assembly || g.depth > 0 {
		return c, err
	}
	// Assembly may make a call without a frame, and keep its own return address elsewhere meanwhile.
	caller, err := g.Table.goFunctionAt(c.Return - g.Bias)
	if err == nil && caller.start == g.start {
		err = g.unknown("has overwritten the link register")
	}
	return c, err
}

// callerOrEntry is plainCaller for a function whose return address may be the first instruction of a
// function that never called it. names are those that the latter may have.
func (g *goFrame) callerOrEntry(names ...string) (*Caller, error) {
	c, err := g.plainCaller(g.sp)
	if err != nil {
		return nil, err
	}
	caller, err := g.Table.goFunctionAt(c.Return - g.Bias)
	c.Interrupted = caller.start == c.Return-g.Bias && slices.Contains(names, caller.name)
	return c, err
}

// interruptedCaller returns the caller of a function that Go's signal handler made the interrupted
// code call. The return address is the instruction that was interrupted.
func (g *goFrame) interruptedCaller() (*Caller, error) {
	if g.Table.hasLinkRegister() && g.Table.machine != elf.EM_AARCH64 {
		return nil, evaluate.Unavailable("no rule says where %s has the link register of its caller", g.name)
	}
	c, err := g.plainCaller(g.sp)
	if err != nil {
		return nil, err
	}
	c.Interrupted = true
	if g.Table.hasLinkRegister() { // the handler pushed that register, in a slot that keeps the stack aligned
		const slot = 16
		link, err := g.load(c.CFA)
		c.setLink(g.Frame, link, err)
		c.set(register{number: g.Table.abi.stackPointer, data: g.word(c.CFA + slot)})
	}
	return c, nil
}

// setLink gives the caller its link register.
func (c *Caller) setLink(f *Frame, link uint64, err error) {
	c.hasLink = true
	c.set(register{number: f.Table.abi.returnColumn, data: f.word(link), err: err})
}

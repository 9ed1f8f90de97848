package unwind

import (
	"bytes"
	"debug/elf"
	"errors"
	"fmt"
	"slices"

	"github.com/dwarfdump/dwarfdump/internal/base/work"
	"github.com/dwarfdump/dwarfdump/internal/decode/cfi"
	"github.com/dwarfdump/dwarfdump/internal/decode/constnames"
	"github.com/dwarfdump/dwarfdump/internal/decode/expr"
	"github.com/dwarfdump/dwarfdump/internal/query/evaluate"
)

// A Frame is one frame of a stopped thread: the unwind row at its address, and its registers. It is the
// evaluate.Context for the expressions in the row's rules.
type Frame struct {
	*Cursor
	evaluate.Machine
	PC    uint64 // the run-time address of the frame's next instruction; only Caller needs it
	Bias  uint64 // the module's load bias: a run-time address minus its link-time address
	Steps *evaluate.Steps
}

func (f *Frame) expression(code []byte) evaluate.Expression {
	return evaluate.Expression{
		Context: f, Code: code, Encoding: f.FDE.CIE.Encoding(), BigEndian: f.FDE.BigEndian(),
		Processor: f.Table.machine, Steps: f.Steps,
	}
}

// Fetch implements evaluate.Context.
func (f *Frame) Fetch(op expr.Op) (evaluate.Value, error) {
	if op.Code != expr.OpAddr {
		return evaluate.Value{}, f.Errorf("%s has no meaning in call frame information", op.Code)
	}
	return f.expression(nil).Generic(op.Args[0] + f.Bias), nil
}

// BaseType implements evaluate.Context.
func (f *Frame) BaseType(uint64) (evaluate.Type, error) {
	return evaluate.Type{}, f.Errorf("call frame information has no types")
}

// Procedure implements evaluate.Context.
func (f *Frame) Procedure(expr.Op) (evaluate.Expression, error) {
	return evaluate.Expression{}, f.Errorf("call frame information has no procedures")
}

// Errorf implements evaluate.Context.
func (f *Frame) Errorf(format string, args ...any) error { return f.FDE.Errorf(format, args...) }

// CFA returns the canonical frame address.
func (f *Frame) CFA() (uint64, error) {
	rule := &f.Row.CFA
	if rule.Kind == cfi.RuleExpression {
		return f.expression(rule.Expression).Uint64()
	}
	e := f.expression(nil)
	base, err := e.RegisterAddress(rule.Base)
	// A rule holds during a call only if the callee leaves its register alone, as i386's __x86.get_pc_thunk does with ecx.
	if c, ok := f.Machine.(*Caller); ok && errors.Is(err, evaluate.ErrUnavailable) {
		var data []byte
		data, err = c.Untouched(rule.Base)
		base = evaluate.FromBytes(e.Generic(0).Type, data, e.BigEndian).Uint64()
	}
	return (base + uint64(rule.Offset)) & e.Encoding.MaxAddress(), err
}

// A Caller is an evaluate.Machine that has the registers as they were in the caller of a frame. It
// holds all the restored registers itself, and does not ask its callee's Machine for them, so reading a
// register costs the same at any depth of the stack.
type Caller struct {
	Return uint64 // the return address, still with any signature or instruction-set bit
	CFA    uint64 // of the callee's frame
	// Interrupted says that no call precedes Return. Usually a signal interrupted the caller there.
	Interrupted bool
	hasLink     bool // the caller's link register is known, so the caller need not have saved it
	trail       goTrail
	thread      evaluate.Machine // the innermost frame's Machine
	processor   processor
	registers   []register // those for which a callee, at any depth, had a rule
	// The next two fields limit which other registers may be read from thread.
	crossedSignal bool // some callee is a signal trampoline, so even Untouched reads only callee-saved registers
	crossedGo     bool // some callee is a Go function, which preserves no register
}

// A register is the result of applying one rule: the register's contents, or why they are not known.
type register struct {
	number uint64
	data   []byte
	err    error
	// maybeClobbered says that data may be stale: the rule of a deeper callee gave it, but a function
	// between that callee and this frame was free to change the register, and has no rule for it.
	maybeClobbered bool
}

// ReadMemory implements evaluate.Machine.
func (c *Caller) ReadMemory(buf []byte, addr uint64) error { return c.thread.ReadMemory(buf, addr) }

// Register implements evaluate.Machine. The error is evaluate.ErrUnavailable for a register that the
// calling convention lets a callee change, unless the callee saved it.
func (c *Caller) Register(number uint64) ([]byte, error) { return c.register(number, false) }

// Untouched is like Register, but assumes that a callee without a rule for the register left it alone.
// Use it when the DWARF of the calling function says that the register survives the call: a compiler
// that sees the callee can know more than the calling convention promises.
func (c *Caller) Untouched(number uint64) ([]byte, error) { return c.register(number, true) }

func (c *Caller) register(number uint64, untouched bool) ([]byte, error) {
	convention := c.processor.abi
	i := c.index(number)
	switch {
	case i >= 0 && (untouched || !c.registers[i].maybeClobbered):
		return bytes.Clone(c.registers[i].data), c.registers[i].err
	case i >= 0, c.crossedGo, !convention.preserves(number) && (c.crossedSignal || !untouched):
		return nil, c.processor.notSaved(number)
	}
	data, err := c.thread.Register(number)
	if convention.lowHalfPreserved.has(number) {
		data = c.processor.scalarPart(data)
	}
	return data, err
}

func (c *Caller) index(number uint64) int {
	return slices.IndexFunc(c.registers, func(r register) bool { return r.number == number })
}

func (p *processor) notSaved(number uint64) error {
	return evaluate.Unavailable("the function that was called did not save %s", constnames.RegisterLabel(number, p.Registers.ABIName(number)))
}

// Cost returns about how many bytes a stack frame that holds c takes, to spend on a work.Meter.
func (c *Caller) Cost() int64 {
	const frame, register = 256, 64
	return frame + register*int64(len(c.registers))
}

// maxRegisters bounds the registers in a Caller, which are copied for each frame. No real code saves
// even half as many.
const maxRegisters = 256

// Caller applies the row's rules, and returns the caller's registers. It returns nil and no error if
// the row says that there is no caller. It fails if the CFA or the return address cannot be found; an
// error in restoring any other register is kept until that register is read.
func (f *Frame) Caller() (*Caller, error) {
	file := f.Table.Debug
	if f.Table.abi == nil {
		return nil, fmt.Errorf("%s: unwinding the stack of %v: %w", file.Name, file.ELF.Machine, errors.ErrUnsupported)
	}
	switch {
	case f.isGo:
		return f.goCaller()
	case f.Rule(f.FDE.CIE.ReturnAddress).Kind == cfi.RuleUndefined:
		return nil, nil
	case f.FDE.CIE.IsSignal() && f.callee().trail.editsContext:
		return nil, evaluate.Unavailable("Go's signal handler is changing the registers of the code that it interrupted")
	}
	cfa, err := f.CFA()
	if err != nil {
		return nil, err
	}
	return f.callerAt(cfa)
}

// innermost stands for the Caller of the innermost frame, which has all its registers.
var innermost = &Caller{Interrupted: true, hasLink: true}

// callee returns what unwinding the frame's callee gave.
func (f *Frame) callee() *Caller {
	if c, ok := f.Machine.(*Caller); ok {
		return c
	}
	return innermost
}

// callerAt applies the row's rules for registers, given the CFA.
func (f *Frame) callerAt(cfa uint64) (*Caller, error) {
	file, convention, returnRule := f.Table.Debug, f.Table.abi, f.Rule(f.FDE.CIE.ReturnAddress)
	// Only the innermost frame, or an interrupted one, can still have its return address in the
	// register. Any other frame has made a call, which overwrote that register.
	unsaved := returnRule.Kind == cfi.RuleUnspecified || returnRule.Kind == cfi.RuleSameValue
	if unsaved && !f.callee().hasLink {
		return nil, evaluate.Unavailable("a function of %s did not save its return address", file.Name)
	}
	c := f.inherit()
	c.CFA, c.Interrupted, c.hasLink = cfa, f.FDE.CIE.IsSignal(), f.FDE.CIE.IsSignal()
	c.set(register{number: convention.stackPointer, data: f.word(cfa - convention.cfaAboveStack)})
	for i := range f.Registers {
		rule := &f.Registers[i]
		if f.isPopped(rule, cfa) {
			rule = &cfi.Rule{Register: rule.Register, Kind: cfi.RuleSameValue}
		}
		data, err := f.restore(rule, c)
		// Some compilers give the stack pointer the rule "same value", but mean that it follows from the CFA.
		if rule.Register != convention.stackPointer || rule.Kind != cfi.RuleSameValue {
			c.set(register{number: rule.Register, data: data, err: err})
		}
	}
	if len(c.registers) > maxRegisters {
		return nil, fmt.Errorf("%s: %w: its frames save more than %d registers", file.Name, work.ErrTooLarge, maxRegisters)
	}
	address, err := f.restore(&returnRule, c)
	if err != nil {
		return nil, err
	}
	c.Return = evaluate.FromBytes(f.expression(nil).Generic(0).Type, address, file.BigEndian()).Uint64()
	return c, nil
}

// inherit returns the Caller as it is before the row's rules are applied: with the registers that this
// frame's callees have restored, less those that this frame may have changed.
func (f *Frame) inherit() *Caller {
	c := &Caller{thread: f.Machine, processor: f.Table.processor}
	if callee, ok := f.Machine.(*Caller); ok {
		c.thread, c.crossedSignal, c.crossedGo = callee.thread, callee.crossedSignal, callee.crossedGo
		c.registers, c.trail = slices.Clone(callee.registers), callee.trail
		c.trail.callee = ""
	}
	for i := range c.registers {
		r := &c.registers[i]
		r.maybeClobbered = r.maybeClobbered || !f.Table.abi.preserves(r.number)
	}
	for _, rule := range f.Registers {
		others := overlapping(f.Table.machine, rule.Register)
		for number := others.first; number < others.end && rule.Kind != cfi.RuleSameValue; number++ {
			c.set(register{number: number, err: f.Table.notSaved(number)})
		}
	}
	switch {
	case f.isGo: // Go's functions preserve no register
		c.crossedGo, c.registers = true, nil
	case f.FDE.CIE.IsSignal(): // no compiler knows what a signal handler leaves alone
		c.crossedSignal, c.registers = true, slices.DeleteFunc(c.registers, func(r register) bool { return r.maybeClobbered })
	}
	return c
}

func (c *Caller) set(r register) {
	if i := c.index(r.number); i >= 0 {
		c.registers[i] = r
	} else {
		c.registers = append(c.registers, r)
	}
}

// word returns n as the bytes of an address.
func (f *Frame) word(n uint64) []byte { return f.expression(nil).Generic(n).Bytes(f.FDE.BigEndian()) }

// restore applies one rule, and returns what its register held in the caller c.
func (f *Frame) restore(rule *cfi.Rule, c *Caller) (data []byte, err error) {
	n := c.CFA + uint64(rule.Offset)
	switch rule.Kind {
	case cfi.RuleUndefined:
		return nil, f.Table.notSaved(rule.Register)
	case cfi.RuleUnspecified, cfi.RuleSameValue:
		data, err = f.Register(rule.Register)
		return bytes.Clone(data), err
	case cfi.RuleRegister:
		data, err = f.Register(rule.Base)
		if f.Table.machine == elf.EM_S390 { // a leaf function saves general registers in floating-point ones
			data = f.Table.scalarPart(data)
		}
		return bytes.Clone(data), err
	case cfi.RuleConstant:
		n = uint64(rule.Offset)
	case cfi.RuleExpression:
		n, err = f.expression(rule.Expression).Uint64(c.CFA)
	}
	switch {
	case err != nil:
		return nil, err
	case !rule.InMemory:
		return f.word(n), nil
	}
	data = make([]byte, f.slotSize(c.thread, rule.Register))
	return data, f.ReadMemory(data, n&f.FDE.CIE.Encoding().MaxAddress())
}

// slotSize returns how many bytes a saved register takes in memory. No rule says that, so it is taken
// from the size of the thread's register.
func (f *Frame) slotSize(thread evaluate.Machine, number uint64) int {
	size := int(f.FDE.CIE.AddrSize)
	// If the thread lacks the register, assume the size of an address.
	if data, err := thread.Register(number); err == nil && len(data) > 0 {
		size = len(data)
	}
	if f.Table.abi.lowHalfPreserved.has(number) {
		return min(size, doubleSize)
	}
	return size
}

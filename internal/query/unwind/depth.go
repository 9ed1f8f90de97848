package unwind

import (
	"github.com/dwarfdump/dwarfdump/internal/base/work"
	"github.com/dwarfdump/dwarfdump/internal/decode/cfi"
	"github.com/dwarfdump/dwarfdump/internal/decode/expr"
	"github.com/dwarfdump/dwarfdump/internal/program"
)

// A Depth is the rule for the CFA in a range of code: a register plus an offset. It says how much of the
// function's frame exists there.
type Depth struct {
	program.Range
	Register uint64 // noRegister if the rule is an expression
	Offset   int64
	Saved    int   // how many registers have a rule
	SavedTo  int64 // the offset of the lowest saved register: from the CFA, or if IsRealigned from the frame pointer
}

// IsRealigned reports whether the CFA is given by an expression, as in a frame that GCC has aligned anew.
func (d *Depth) IsRealigned() bool { return d.Register == noRegister }

// baseRegister returns the register and the offset with which the expression of a rule begins.
func (c *Cursor) baseRegister(rule *cfi.Rule) (register uint64, offset int64, ok bool) {
	ops := expr.NewReader(rule.Expression, c.FDE.CIE.Encoding(), c.FDE.BigEndian())
	ops.Next()
	return ops.BaseRegister()
}

// Depths returns the Depth of each row in code, whose ranges must be sorted.
func (t *Table) Depths(m *work.Meter, c *Cursor, code []program.Range) (all []Depth, err error) {
	for _, r := range code {
		found, err := t.Find(c, r.Low)
		for ; found && c.Low < r.High; found, err = c.next() {
			d := Depth{c.Range, c.CFA.Base, c.CFA.Offset, len(c.Registers), 0}
			for _, rule := range c.Registers {
				if rule.Kind == cfi.RuleExpression {
					_, rule.Offset, _ = c.baseRegister(&rule)
				}
				if rule.InMemory {
					d.SavedTo = min(d.SavedTo, rule.Offset)
				}
			}
			if c.CFA.Kind != cfi.RuleRegister {
				d.Register, d.Offset = noRegister, 0
			}
			if err := m.Spend(work.EntryCost, "unwind rules"); err != nil {
				return nil, err
			}
			all = append(all, d)
		}
		if err != nil {
			return nil, err
		}
	}
	return all, nil
}

// A Stack is what a calling convention says about the stack.
type Stack struct {
	Pointer uint64 // the number of the stack pointer
	// Frame is the numbers of the registers that compilers use to point into a frame, besides Pointer: the frame pointer,
	// and the base pointer of a frame that is both realigned and of variable size.
	Frame []uint64
	// RedZone is how many bytes below the stack pointer a signal handler leaves alone.
	RedZone int64
	// Pushes says that a function moves the stack pointer to pass arguments.
	Pushes bool
	// HasHomes says that a function may store the arguments from its registers in its caller's frame.
	HasHomes bool
	// RestoresUnmarked says that LLVM marks an epilogue only after it has restored the registers, and gives it no unwind rules.
	RestoresUnmarked bool
	abi              *abi
}

// Stack returns the Stack of the table's machine. If its calling convention is not known, no register is its Pointer.
func (t *Table) Stack() Stack {
	if t.abi == nil {
		return Stack{Pointer: noRegister, HasHomes: true}
	}
	s := stacks[t.machine]
	s.Pointer, s.abi = t.abi.stackPointer, t.abi
	return s
}

// IsKnown reports whether the calling convention is known.
func (s *Stack) IsKnown() bool { return s.abi != nil }

// Preserves reports whether a function must restore a register before it returns.
func (s *Stack) Preserves(register uint64) bool { return s.IsKnown() && s.abi.preserves(register) }

// IsFramePointer reports whether a CFA that counts from a register shows that the function has set up a frame pointer.
// On some machines compilers choose among the registers that a call preserves.
func (s *Stack) IsFramePointer(register uint64) bool {
	if len(s.Frame) > 0 {
		return register == s.Frame[0]
	}
	return s.Preserves(register)
}

// isPopped reports whether an epilogue has already restored the register of a rule. On x86 compilers leave the rule in force,
// although a signal may overwrite its slot now, or the frame pointer that it counts from is the caller's again.
func (f *Frame) isPopped(rule *cfi.Rule, cfa uint64) bool {
	stack := stacks[f.Table.machine]
	if f.Table.hasLinkRegister() || !rule.InMemory || !f.callee().Interrupted || f.Row.CFA.Kind != cfi.RuleRegister || f.FDE.CIE.IsSignal() {
		return false
	}
	pointer, base := f.Table.abi.stackPointer, f.Row.CFA.Base
	if rule.Kind != cfi.RuleExpression {
		if base == pointer {
			return -rule.Offset > f.Row.CFA.Offset+stack.RedZone
		}
		sp, err := f.expression(nil).RegisterAddress(pointer)
		return err == nil && base == stack.Frame[0] && int64(sp-cfa)-rule.Offset > stack.RedZone && sp < cfa
	}
	if from, _, ok := f.baseRegister(rule); !ok || from != stack.Frame[0] || from == base {
		return false
	}
	sp, err := f.expression(nil).RegisterAddress(pointer)
	fp, fpErr := f.expression(nil).RegisterAddress(stack.Frame[0])
	return err == nil && fpErr == nil && (fp < sp || fp >= cfa)
}

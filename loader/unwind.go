package loader

import (
	"cmp"
	"fmt"
	"iter"
	"slices"

	"github.com/dwarfdump/dwarfdump/internal/base/work"
	"github.com/dwarfdump/dwarfdump/internal/decode/cfi"
	"github.com/dwarfdump/dwarfdump/internal/decode/constnames"
	"github.com/dwarfdump/dwarfdump/internal/decode/exprtext"
	"github.com/dwarfdump/dwarfdump/internal/engine"
	"github.com/dwarfdump/dwarfdump/internal/meaning/addrspace"
	"github.com/dwarfdump/dwarfdump/internal/query/unwind"
)

// An UnwindRow says, for one range of code, how to find the caller of the running function and what the
// caller's registers held. It is a row of the table of call frame information (DWARF 5, section 6.4).
// Most rules count from the canonical frame address (CFA), which on most processors is the value that
// the stack pointer had before the call.
//
// An UnwindRow also holds the memory in which rows are computed. The zero value is ready for
// [File.Unwind], each call overwrites the row, and each goroutine needs its own. To keep a row, use
// [UnwindRow.Clone].
type UnwindRow struct {
	// Start and End bound the code, [Start, End), for which the row holds.
	Start, End Address
	// CFA is the rule for the canonical frame address. Its Kind is AtRegisterOffset or Computed.
	CFA UnwindRule
	// Registers has the rules that the file gives, by ascending register number. For any other
	// register, usually including the stack pointer, the calling convention decides.
	Registers []UnwindRule
	// ReturnRegister is the number of the register whose rule gives the return address. If that rule is
	// OptimizedOut, the function has no caller. If Registers has no such rule, the return address is
	// still in the register.
	ReturnRegister uint64
	// ReturnRegisterName is the ABI's name for ReturnRegister, or empty if the name is not known.
	ReturnRegisterName string
	// Signal says that the code is a signal trampoline, to which a signal handler returns. Its caller
	// made no call but was interrupted, so do not subtract one from the return address.
	Signal bool
	// Signed says that the high bits of the return address hold a signature of AArch64's pointer
	// authentication, which must be removed before the address is used.
	Signed bool

	scratch *unwindScratch
}

// An unwindScratch is the memory that an UnwindRow reuses, so that filling it allocates nothing.
type unwindScratch struct {
	cursor unwind.Cursor
	code   []byte // the expressions of the row
	text   exprtext.Printer
}

// An UnwindRule says how to find one value: what a register held in the caller, or the canonical frame
// address (CFA).
type UnwindRule struct {
	// Register is the DWARF number of the register that the rule is for. It is 0 in the rule for the
	// CFA.
	Register uint64
	// RegisterName is the ABI's name for Register. It is empty for the CFA, or if the name is not
	// known.
	RegisterName string

	// Kind says where the value is:
	//   - OptimizedOut: the value is lost.
	//   - InRegister: in the register Base. Base equals Register if the function has not changed it.
	//   - AtCFAOffset: in memory, at the CFA plus Offset.
	//   - AtRegisterOffset: in memory, at the address in the register Base plus Offset.
	//   - Constant: the value is Offset.
	//   - Computed: in memory, at the address that Expression computes.
	Kind LocationKind
	// IsValue says that the address which Kind describes is the value itself, so no memory is read. It
	// is always set for the CFA.
	IsValue bool
	// Base is a DWARF register number, for InRegister and AtRegisterOffset.
	Base uint64
	// BaseName is the ABI's name for Base, or empty if the name is not known.
	BaseName string
	// Offset is the number of bytes to add, or the value of a Constant.
	Offset int64
	// Expression is the DWARF expression of a Computed rule. In the rule for a register, it runs with
	// the CFA already on its stack.
	Expression []byte

	text *exprtext.Printer // prints Expression
}

// String returns the rule as a formula, such as "rsp+16", "[CFA-8]", "same" or "undefined". Brackets
// mean the contents of memory at the address inside them.
func (r UnwindRule) String() string {
	var formula string
	switch r.Kind {
	case OptimizedOut:
		return "undefined"
	case Constant:
		return fmt.Sprint(r.Offset)
	case InRegister:
		if r.Base == r.Register {
			return "same"
		}
		return constnames.RegisterLabel(r.Base, r.BaseName)
	case AtCFAOffset:
		formula = fmt.Sprintf("CFA%+d", r.Offset)
	case AtRegisterOffset:
		formula = fmt.Sprintf("%s%+d", constnames.RegisterLabel(r.Base, r.BaseName), r.Offset)
	default:
		text, _ := cmp.Or(r.text, new(exprtext.Printer)).Append(nil, r.Expression) // the text itself shows any damage
		formula = string(text)
	}
	if r.IsValue {
		return formula
	}
	return "[" + formula + "]"
}

// Clone returns a copy that shares no memory with r.
func (r *UnwindRow) Clone() *UnwindRow {
	clone := *r
	clone.scratch, clone.Registers = nil, slices.Clone(r.Registers)
	clone.CFA.detach()
	for i := range clone.Registers {
		clone.Registers[i].detach()
	}
	return &clone
}

// detach gives the rule its own copy of what it shares with an unwindScratch.
func (r *UnwindRule) detach() {
	if r.text != nil {
		r.Expression, r.text = slices.Clone(r.Expression), new(*r.text)
	}
}

// Unwind sets row to the unwind rules at a link-time address. The rules come from .eh_frame,
// .debug_frame or the Go runtime's own table, and need no other debug information. For a return address
// taken from a stack, pass the address minus one. To apply the rules to a thread, use [Backtrace].
//
// The first call indexes those tables. After that, a call that reuses a row takes no lock and
// allocates nothing.
//
// The error is [ErrNotFound] if no rule covers the address. In an object file, the address is read
// as [File.FramesAt] reads it.
func (f *File) Unwind(at Address, row *UnwindRow) error {
	if row.scratch == nil {
		row.scratch = new(unwindScratch)
	}
	defer row.scratch.cursor.Release()
	o, err := f.findRow(at, &row.scratch.cursor)
	if err != nil {
		return err
	}
	o.fillRow(row, &row.scratch.cursor)
	return nil
}

// findRow moves cursor to the unwind row at an address. Stripping leaves .eh_frame in the file, so it downloads
// the debug file, which may have .debug_frame, only if it finds no row without that.
func (f *File) findRow(at Address, cursor *unwind.Cursor) (*opened, error) {
	o, err := f.ready()
	if err != nil {
		return nil, err
	}
	if err = f.findRowIn(o, at, cursor); err == nil || work.IsTransient(err) || !o.Stored.CanFetch() {
		return o, err
	}
	if o, err = f.complete(); err != nil {
		return nil, err
	}
	return o, f.findRowIn(o, at, cursor)
}

// findRowIn is findRow without a download. A lookup must not allocate, so findRowIn goes through [call], which
// does, only to read a file's unwind table for the first time.
func (f *File) findRowIn(o *opened, at Address, cursor *unwind.Cursor) error {
	module, addr, err := o.moduleAt(at)
	if err != nil {
		return public(err)
	}
	table := o.Unwinding().Peek(module)
	if table == nil {
		table, err = f.tiedTo(o).unwindTable(module)
	}
	if err != nil {
		return err
	}
	found, err := table.Find(cursor, addr)
	switch {
	case found || err != nil:
		return public(err)
	case table.Empty():
		return o.noUnwindRules()
	}
	return fmt.Errorf("%s: unwind rule at address %v: %w", f.shared().Name, at, ErrNotFound)
}

func (o *opened) noUnwindRules() error {
	return fmt.Errorf("%s: unwind rules: %w; it has none in .eh_frame or .debug_frame "+
		"(a separate debug file lacks its binary's .eh_frame)", o.Placed.Name, ErrNotFound)
}

func (f *File) unwindTable(module *addrspace.Module) (*unwind.Table, error) {
	return call(f, func(o *opened, m *work.Meter) (*unwind.Table, error) { return o.Unwinding().Table(m, module) })
}

// UnwindRows visits every row that [File.Unwind] can give, by ascending address and without overlaps.
// It is for profilers that build an unwind table of their own. Each row overwrites the one before; see
// [UnwindRow.Clone].
//
// If there is an error, it is the last thing visited. Damage loses only the rows of the damaged
// function. If the damage hides where that function's record ends, the rest of the section is lost too.
// The error is [ErrNotFound] if the file has no rules.
func (f *File) UnwindRows() iter.Seq2[*UnwindRow, error] {
	return func(yield func(*UnwindRow, error) bool) {
		o, err := f.complete()
		if err != nil {
			yield(nil, cmp.Or(f.context().Err(), err))
			return
		}
		f := f.tiedTo(o)
		held, release := engine.Hold(f.shared(), &unwindRowPass{opened: o, modules: o.Space().Modules()})
		defer release()
		for row := (&UnwindRow{scratch: new(unwindScratch)}); ; {
			found, err := held.Value().next(f, row)
			if err != nil {
				yield(nil, err)
			}
			if !found || !yield(row, nil) {
				return
			}
		}
	}
}

// An unwindRowPass is the state of [File.UnwindRows].
type unwindRowPass struct {
	*opened
	modules  []*addrspace.Module // the modules whose rows are yet to be visited
	walk     unwind.Walk
	hasRules bool
}

// next sets row to the next row. At the end it returns false, with the first damage if there was any.
// p is nil only if f has been closed.
func (p *unwindRowPass) next(f *File, row *UnwindRow) (found bool, err error) {
	if _, err := f.ready(); err != nil {
		return false, err
	}
	for !p.walk.Next() {
		if len(p.modules) == 0 {
			if p.walk.Err() == nil && !p.hasRules {
				return false, p.noUnwindRules()
			}
			return false, public(p.walk.Err())
		}
		table, err := f.unwindTable(p.modules[0])
		if err != nil {
			return false, err
		}
		p.walk.Begin(table)
		p.modules, p.hasRules = p.modules[1:], p.hasRules || !table.Empty()
	}
	p.fillRow(row, &p.walk.Cursor)
	return true, nil
}

// fillRow sets row to the public form of the cursor's row.
func (o *opened) fillRow(row *UnwindRow, c *unwind.Cursor) {
	s := row.scratch
	cie := c.FDE.CIE
	covered := o.unplaceRange(c.Range)
	row.Start, row.End = covered.Start, covered.End
	row.ReturnRegister, row.Signal, row.Signed = cie.ReturnAddress, cie.IsSignal(), c.Signed()
	row.ReturnRegisterName = c.Table.Registers.ABIName(cie.ReturnAddress)
	s.code = s.code[:0]
	s.convert(&row.CFA, c, &c.CFA)
	if row.CFA.Kind == InRegister { // for the CFA, that rule means the register plus an offset
		row.CFA.Kind, row.CFA.IsValue = AtRegisterOffset, true
	}
	row.Registers = slices.Grow(row.Registers[:0], len(c.Registers))[:len(c.Registers)]
	for i := range c.Registers {
		from, to := &c.Registers[i], &row.Registers[i]
		s.convert(to, c, from)
		to.Register, to.RegisterName = from.Register, c.Table.Registers.ABIName(from.Register)
	}
}

func (s *unwindScratch) convert(to *UnwindRule, c *unwind.Cursor, from *cfi.Rule) {
	*to = UnwindRule{}
	switch from.Kind {
	case cfi.RuleSameValue:
		to.Kind, to.Base, to.BaseName = InRegister, from.Register, c.Table.Registers.ABIName(from.Register)
	case cfi.RuleRegister:
		to.Kind, to.Base, to.BaseName = InRegister, from.Base, c.Table.Registers.ABIName(from.Base)
		to.Offset = from.Offset
	case cfi.RuleCFA:
		to.Kind, to.Offset, to.IsValue = AtCFAOffset, from.Offset, !from.InMemory
	case cfi.RuleConstant:
		to.Kind, to.Offset, to.IsValue = Constant, from.Offset, true
	case cfi.RuleExpression:
		start := len(s.code)
		s.code = append(s.code, from.Expression...)
		s.text = exprtext.Printer{Encoding: c.FDE.CIE.Encoding(), BigEndian: c.FDE.BigEndian()}
		s.text.Registers = c.Table.Registers
		to.Kind, to.IsValue, to.Expression, to.text = Computed, !from.InMemory, slices.Clip(s.code[start:]), &s.text
	default:
		to.Kind = OptimizedOut
	}
}

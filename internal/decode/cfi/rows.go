package cfi

import (
	"cmp"
	"debug/elf"
	"slices"
)

// These limits are far above what compilers need. They bound the work that one byte can cause.
const (
	maxRules      = 512
	maxRemembered = 64
)

// A RuleKind says how a rule finds its value (DWARF 5, section 6.4.1).
type RuleKind uint8

// The kinds of rule.
const (
	RuleUnspecified RuleKind = iota
	RuleUndefined
	RuleSameValue
	RuleCFA        // the canonical frame address plus Offset
	RuleRegister   // Base plus Offset
	RuleExpression // the value of Expression
	RuleConstant   // Offset
)

// A Rule finds the canonical frame address, or a register's value in the caller.
type Rule struct {
	Register        uint64 // whose rule this is
	Kind            RuleKind
	InMemory        bool // the rule gives the address of the value
	HasAddressSpace bool
	AddressSpace    uint64
	Base            uint64 // a register
	Offset          int64
	Expression      []byte
}

// A Row holds the rules that apply from an address on.
type Row struct {
	Location  uint64
	CFA       Rule
	Registers []Rule // by ascending Register
}

func (row *Row) copyRules(from *Row) {
	row.CFA, row.Registers = from.CFA, append(row.Registers[:0], from.Registers...)
}

func (row *Row) find(register uint64) (int, bool) {
	return slices.BinarySearchFunc(row.Registers, register, func(r Rule, n uint64) int { return cmp.Compare(r.Register, n) })
}

func (row *Row) set(rule Rule) {
	if i, found := row.find(rule.Register); found {
		row.Registers[i] = rule
	} else {
		row.Registers = slices.Insert(row.Registers, i, rule)
	}
}

func (row *Row) restore(register uint64, initial *Row) {
	if i, found := initial.find(register); found {
		row.set(initial.Registers[i])
	} else if i, found := row.find(register); found {
		row.Registers = slices.Delete(row.Registers, i, i+1)
	}
}

// Rows runs the initial instructions, and passes each row to yield until that returns false.
// A row is valid only during the call.
func (cie *CIE) Rows(yield func(*Row) bool) error {
	return cie.table.run(cie.Instructions(), nil, yield)
}

// Rows is the same for the instructions of an FDE, which start from its CIE's last row.
func (fde *FDE) Rows(yield func(*Row) bool) error {
	cie := fde.CIE
	if cie.initial == nil {
		cie.initial, cie.initialErr = new(Row), cie.Rows(func(*Row) bool { return true })
		cie.initial.copyRules(&cie.table.row)
	}
	if cie.initialErr != nil {
		return cie.initialErr
	}
	return cie.table.run(fde.Instructions(), cie.initial, yield)
}

// run executes instructions. For those of a CIE, initial is nil.
func (t *Table) run(r Reader, initial *Row, yield func(*Row) bool) error {
	row := &t.row
	row.Location, t.remembered = r.Location, t.remembered[:0]
	row.copyRules(cmp.Or(initial, &Row{}))
	for r.Next() {
		if kind := r.Operands[0]; kind != Delta && kind != Location {
			t.execute(&r, initial)
		} else if kind == Location && r.Location < row.Location {
			r.fail("moves backwards")
		} else if yield(row) {
			row.Location = r.Location
		} else {
			return nil
		}
		if len(row.Registers) > maxRules {
			r.fail("makes rules for too many registers")
		}
	}
	if r.Err() == nil && (row.CFA.Kind != RuleUnspecified || len(row.Registers) > 0) {
		yield(row)
	}
	return r.Err()
}

func (t *Table) execute(r *Reader, initial *Row) {
	row, register, offset := &t.row, r.Args[0], int64(r.Args[1])
	switch r.code {
	case opUndefined:
		row.set(Rule{Register: register, Kind: RuleUndefined})
	case opSameValue:
		row.set(Rule{Register: register, Kind: RuleSameValue})
	case opOffset, opOffsetExtended, opOffsetExtendedSF, opGNUNegativeOffsetExtended:
		row.set(Rule{Register: register, Kind: RuleCFA, Offset: offset, InMemory: true})
	case opValOffset, opValOffsetSF:
		row.set(Rule{Register: register, Kind: RuleCFA, Offset: offset})
	case opRegister:
		row.set(Rule{Register: register, Kind: RuleRegister, Base: r.Args[1]})
	case opExpression, opValExpression:
		row.set(Rule{Register: register, Kind: RuleExpression, Expression: r.Block, InMemory: r.code == opExpression})
	case opRestore, opRestoreExtended:
		if initial == nil {
			r.fail("is not allowed in a CIE")
			return
		}
		row.restore(register, initial)

	case opDefCFA, opDefCFASF:
		row.CFA = Rule{Kind: RuleRegister, Base: register, Offset: offset}
	case opLLVMDefAspaceCFA, opLLVMDefAspaceCFASF:
		row.CFA = Rule{Kind: RuleRegister, Base: register, Offset: offset, HasAddressSpace: true, AddressSpace: r.Args[2]}
	case opDefCFARegister:
		// The standard wants a register rule before this, but MIPS toolchains start every CIE with it.
		row.CFA.Kind, row.CFA.Base, row.CFA.Expression = RuleRegister, register, nil
	case opDefCFAOffset, opDefCFAOffsetSF:
		if row.CFA.Kind != RuleRegister {
			r.fail("needs a frame address that is based on a register")
		}
		row.CFA.Offset = int64(r.Args[0])
	case opDefCFAExpression:
		row.CFA = Rule{Kind: RuleExpression, Expression: r.Block}

	case opRememberState:
		n := len(t.remembered)
		if n == maxRemembered {
			r.fail("is nested too deeply")
			return
		}
		t.remembered = slices.Grow(t.remembered, 1)[:n+1]
		t.remembered[n].copyRules(row)
	case opRestoreState:
		n := len(t.remembered) - 1
		if n < 0 {
			r.fail("has no state to restore")
			return
		}
		row.copyRules(&t.remembered[n])
		t.remembered = t.remembered[:n]

	case opGNUWindowSave, opNegateRAStateWithPC:
		t.executeForMachine(r)
	}
}

const (
	// AArch64's RA_SIGN_STATE register, and its bits.
	raSignState  = 34
	raSigned     = 1
	raSignedByPC = 2

	// SPARC's local and in registers, which a window saves on the stack.
	firstWindowRegister = 16
	windowRegisters     = 16
	// llvm-dwarfdump's rows have slots of this size on 32-bit SPARC too, where an unwinder needs 4.
	windowSlot = 8
)

func (t *Table) executeForMachine(r *Reader) {
	row := &t.row
	switch sparc := t.machine == elf.EM_SPARC || t.machine == elf.EM_SPARC32PLUS || t.machine == elf.EM_SPARCV9; {
	case t.machine == elf.EM_AARCH64:
		state := Rule{Register: raSignState, Kind: RuleConstant}
		if i, found := row.find(raSignState); found {
			state = row.Registers[i]
		}
		if state.Kind != RuleConstant {
			r.fail("follows another rule for its register")
		}
		if state.Offset ^= raSigned; r.code == opNegateRAStateWithPC {
			state.Offset ^= raSignedByPC
		}
		row.set(state)
	case sparc && r.code == opGNUWindowSave:
		for n := range uint64(windowRegisters) {
			row.set(Rule{Register: firstWindowRegister + n, Kind: RuleCFA, Offset: int64(n) * windowSlot, InMemory: true})
		}
	default:
		r.fail("has no meaning on this machine")
	}
}

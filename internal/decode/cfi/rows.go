package cfi

import (
	"cmp"
	"debug/elf"
	"slices"
	"sync"
)

// These limits are far above what compilers need. They bound the work that one byte can cause.
const (
	maxRules      = 512 // in one row
	maxRemembered = 64  // the depth of DW_CFA_remember_state
)

// A RuleKind says how a rule finds its value (DWARF 5, section 6.4.1).
type RuleKind uint8

// The kinds of rule.
const (
	RuleUnspecified RuleKind = iota // no instruction has given a rule
	RuleUndefined                   // the value cannot be recovered
	RuleSameValue                   // the register still has the caller's value
	RuleCFA                         // the canonical frame address plus Offset
	RuleRegister                    // the value of the register Base, plus Offset
	RuleExpression                  // the value of Expression
	RuleConstant                    // the number in Offset
)

// A Rule finds the canonical frame address, or a register's value in the caller.
type Rule struct {
	Register        uint64 // the register that the rule recovers; unused in the CFA's rule
	Kind            RuleKind
	InMemory        bool // Kind gives the address at which the value is stored, not the value
	HasAddressSpace bool
	AddressSpace    uint64 // of the CFA, on a GPU
	Base            uint64 // a register's number, for RuleRegister
	Offset          int64
	Expression      []byte
}

// A Row holds the rules that apply to the code in [Location, End).
type Row struct {
	Location  uint64
	End       uint64
	CFA       Rule
	Registers []Rule // by ascending Register
}

func (row *Row) copyRules(from *Row) {
	row.CFA, row.Registers = from.CFA, append(row.Registers[:0], from.Registers...)
}

// find returns the index at which a register's rule is or would be inserted, and whether it is there.
func (row *Row) find(register uint64) (int, bool) {
	i := 0
	for i < len(row.Registers) && row.Registers[i].Register < register {
		i++
	}
	return i, i < len(row.Registers) && row.Registers[i].Register == register
}

// Rule returns the rule of a register, which is RuleUnspecified if there is none.
func (row *Row) Rule(register uint64) Rule {
	if i, found := row.find(register); found {
		return row.Registers[i]
	}
	return Rule{Register: register}
}

// Signed reports whether the return address carries a signature of AArch64's pointer authentication.
func (row *Row) Signed() bool {
	state := row.Rule(raSignState)
	return state.Kind == RuleConstant && state.Offset&raSigned != 0
}

// Set gives a register its rule.
func (row *Row) Set(rule Rule) {
	if i, found := row.find(rule.Register); found {
		row.Registers[i] = rule
	} else {
		row.Registers = slices.Insert(row.Registers, i, rule)
	}
}

func (row *Row) restore(register uint64, initial *Row) {
	if i, found := initial.find(register); found {
		row.Set(initial.Registers[i])
	} else if i, found := row.find(register); found {
		row.Registers = slices.Delete(row.Registers, i, i+1)
	}
}

// A State runs the instructions of an FDE and makes its rows: call Start, and then Next until it
// returns nil. The zero value is ready to use. A State reuses its memory for the next FDE, so one
// goroutine can run any number of them without allocating.
type State struct {
	row        Row
	remembered []Row // the stack of DW_CFA_remember_state

	reader  Reader
	initial *Row   // the rules that DW_CFA_restore returns to; nil while a CIE's instructions run
	end     uint64 // the address at which the last row ends
	done    bool

	// asLLVM makes the rows that llvm-dwarfdump prints, even in the few cases where those would
	// mislead an unwinder. The dump sets it, and queries do not.
	asLLVM bool
}

// Release drops every pointer into a section, such as the expressions of earlier rows, so that a
// State kept for reuse does not keep a closed file's memory alive.
func (s *State) Release() {
	s.reader, s.initial, s.done = Reader{}, nil, true
	s.row.dropExpressions()
	rows := s.remembered[:cap(s.remembered)]
	for i := range rows {
		rows[i].dropExpressions()
	}
}

func (row *Row) dropExpressions() {
	row.CFA.Expression = nil
	rules := row.Registers[:cap(row.Registers)]
	for i := range rules {
		rules[i].Expression = nil
	}
}

var dumpStates = sync.Pool{New: func() any { return &State{asLLVM: true} }}

// Rows runs the initial instructions as llvm-dwarfdump does (see State.asLLVM),
// and passes each row to yield until that returns false. A row is valid only during the call.
func (cie *CIE) Rows(yield func(*Row) bool) error {
	s := dumpStates.Get().(*State)
	defer dumpStates.Put(s)
	s.start(cie.Instructions(), nil, 0)
	return s.each(yield)
}

// Rows runs the FDE's instructions as CIE.Rows does, starting from the rules that its CIE sets up.
func (fde *FDE) Rows(yield func(*Row) bool) error {
	s := dumpStates.Get().(*State)
	defer dumpStates.Put(s)
	if err := s.Start(fde); err != nil {
		return err
	}
	return s.each(yield)
}

// Start prepares to make the rows of an FDE. It fails if the CIE's instructions are damaged.
func (s *State) Start(fde *FDE) error {
	s.start(fde.Instructions(), &fde.CIE.initial, fde.End)
	return fde.CIE.initialErr
}

// start prepares to run the instructions of r, whose last row ends at end. initial is nil if they
// are a CIE's.
func (s *State) start(r Reader, initial *Row, end uint64) {
	s.reader, s.initial, s.end, s.done = r, initial, end, false
	s.remembered = s.remembered[:0]
	s.row.copyRules(cmp.Or(initial, &Row{}))
}

// Next returns the next row, which is valid until the next call of Next or Start. After the last
// row it returns nil, with an error if damage ended the instructions.
func (s *State) Next() (*Row, error) {
	if s.done {
		return nil, nil
	}
	r, row := &s.reader, &s.row
	row.Location = r.Location
	for {
		if len(row.Registers) > maxRules {
			r.failTooLarge("makes rules for too many registers")
		}
		if !r.Next() {
			break
		}
		switch kind := r.Operands[0]; {
		case kind != Delta && kind != Location:
			s.execute(r)
		case kind == Location && r.Location < row.Location:
			r.fail("moves backwards")
		default:
			row.End = r.Location
			return row, nil
		}
	}
	row.End, s.done = s.end, true
	if r.Err() == nil && (row.CFA.Kind != RuleUnspecified || len(row.Registers) > 0) {
		return row, nil
	}
	return nil, r.Err()
}

// each passes the rows that are left to yield, until that returns false.
func (s *State) each(yield func(*Row) bool) error {
	for {
		if row, err := s.Next(); row == nil || !yield(row) {
			return err
		}
	}
}

// execute applies an instruction that changes the rules of the current row.
func (s *State) execute(r *Reader) {
	row, register, offset := &s.row, r.Args[0], int64(r.Args[1])
	switch r.code {
	case opUndefined:
		row.Set(Rule{Register: register, Kind: RuleUndefined})
	case opSameValue:
		row.Set(Rule{Register: register, Kind: RuleSameValue})
	case opOffset, opOffsetExtended, opOffsetExtendedSF, opGNUNegativeOffsetExtended:
		row.Set(Rule{Register: register, Kind: RuleCFA, Offset: offset, InMemory: true})
	case opValOffset, opValOffsetSF:
		row.Set(Rule{Register: register, Kind: RuleCFA, Offset: offset})
	case opRegister:
		row.Set(Rule{Register: register, Kind: RuleRegister, Base: r.Args[1]})
	case opExpression, opValExpression:
		row.Set(Rule{Register: register, Kind: RuleExpression, Expression: r.Block, InMemory: r.code == opExpression})
	case opRestore, opRestoreExtended:
		if s.initial == nil {
			r.fail("is not allowed in a CIE")
			return
		}
		row.restore(register, s.initial)

	case opDefCFA, opDefCFASF:
		row.CFA = Rule{Kind: RuleRegister, Base: register, Offset: offset}
	case opLLVMDefAspaceCFA, opLLVMDefAspaceCFASF:
		row.CFA = Rule{Kind: RuleRegister, Base: register, Offset: offset, HasAddressSpace: true, AddressSpace: r.Args[2]}
	case opDefCFARegister:
		// The standard allows this only if the CFA is already based on a register, but MIPS
		// toolchains start every CIE with it.
		row.CFA.Kind, row.CFA.Base, row.CFA.Expression = RuleRegister, register, nil
	case opDefCFAOffset, opDefCFAOffsetSF:
		if row.CFA.Kind != RuleRegister && (s.asLLVM || row.CFA.Kind != RuleExpression) {
			r.fail("needs a frame address that is based on a register")
		}
		row.CFA.Offset = int64(r.Args[0])
	case opDefCFAExpression:
		// Keep the offset, as libgcc does. Hand-written assembly relies on that, when it goes back
		// from an expression to a register with DW_CFA_def_cfa_register alone.
		row.CFA = Rule{Kind: RuleExpression, Expression: r.Block, Offset: row.CFA.Offset}
		if s.asLLVM {
			row.CFA.Offset = 0
		}

	case opRememberState:
		n := len(s.remembered)
		if n == maxRemembered {
			r.failTooLarge("is nested too deeply")
			return
		}
		s.remembered = slices.Grow(s.remembered, 1)[:n+1]
		s.remembered[n].copyRules(row)
	case opRestoreState:
		n := len(s.remembered) - 1
		if n < 0 {
			r.fail("has no state to restore")
			return
		}
		row.copyRules(&s.remembered[n])
		s.remembered = s.remembered[:n]

	case opGNUWindowSave, opNegateRAStateWithPC:
		s.executeForMachine(r)
	}
}

const (
	// AArch64's RA_SIGN_STATE register, and its bits.
	raSignState  = 34
	raSigned     = 1
	raSignedByPC = 2

	// SPARC's registers %l0 to %l7 and %i0 to %i7, which DW_CFA_GNU_window_save puts on the stack.
	firstWindowRegister = 16
	windowRegisters     = 16
	// llvm-dwarfdump gives each of these registers this many bytes, even on 32-bit SPARC.
	llvmWindowSlot = 8
)

// executeForMachine applies an instruction whose meaning depends on the machine. On AArch64 it
// toggles whether the return address is signed, and on SPARC it saves a register window.
func (s *State) executeForMachine(r *Reader) {
	row := &s.row
	machine := r.cie.table.machine
	sparc := machine == elf.EM_SPARC || machine == elf.EM_SPARC32PLUS || machine == elf.EM_SPARCV9
	switch {
	case machine == elf.EM_AARCH64:
		state := row.Rule(raSignState) // with no rule yet, the state is the constant 0
		if state.Kind = cmp.Or(state.Kind, RuleConstant); state.Kind != RuleConstant {
			r.fail("follows another rule for its register")
		}
		if state.Offset ^= raSigned; r.code == opNegateRAStateWithPC {
			state.Offset ^= raSignedByPC
		}
		row.Set(state)
	case sparc && r.code == opGNUWindowSave:
		slot := int64(r.cie.AddrSize)
		if s.asLLVM {
			slot = llvmWindowSlot
		}
		for n := range uint64(windowRegisters) {
			row.Set(Rule{Register: firstWindowRegister + n, Kind: RuleCFA, Offset: int64(n) * slot, InMemory: true})
		}
	default:
		r.fail("has no meaning on this machine")
	}
}

package cfi

import (
	"debug/elf"

	"github.com/dwarfdump/dwarfdump/internal/decode/wire"
)

type opcode uint8

// The instructions of DWARF 5, section 6.4.2, and of the GNU, MIPS, AArch64 and LLVM extensions.
const (
	opNop                       opcode = 0x00
	opSetLoc                    opcode = 0x01
	opAdvanceLoc1               opcode = 0x02
	opAdvanceLoc2               opcode = 0x03
	opAdvanceLoc4               opcode = 0x04
	opOffsetExtended            opcode = 0x05
	opRestoreExtended           opcode = 0x06
	opUndefined                 opcode = 0x07
	opSameValue                 opcode = 0x08
	opRegister                  opcode = 0x09
	opRememberState             opcode = 0x0a
	opRestoreState              opcode = 0x0b
	opDefCFA                    opcode = 0x0c
	opDefCFARegister            opcode = 0x0d
	opDefCFAOffset              opcode = 0x0e
	opDefCFAExpression          opcode = 0x0f
	opExpression                opcode = 0x10
	opOffsetExtendedSF          opcode = 0x11
	opDefCFASF                  opcode = 0x12
	opDefCFAOffsetSF            opcode = 0x13
	opValOffset                 opcode = 0x14
	opValOffsetSF               opcode = 0x15
	opValExpression             opcode = 0x16
	opMIPSAdvanceLoc8           opcode = 0x1d
	opNegateRAStateWithPC       opcode = 0x2c
	opGNUWindowSave             opcode = 0x2d // on AArch64, DW_CFA_AARCH64_negate_ra_state
	opGNUArgsSize               opcode = 0x2e
	opGNUNegativeOffsetExtended opcode = 0x2f
	opLLVMDefAspaceCFA          opcode = 0x30
	opLLVMDefAspaceCFASF        opcode = 0x31

	// These three hold their first operand in the opcode's low six bits, which inlineMask selects.
	opAdvanceLoc opcode = 0x40
	opOffset     opcode = 0x80
	opRestore    opcode = 0xc0

	inlineMask = 0x3f
)

// An Operand says what a value after an opcode means.
type Operand uint8

// The kinds of operand. In Instruction.Args, a Delta is already multiplied by CIE.CodeAlignment,
// and a FactoredOffset by CIE.DataAlignment.
const (
	None           Operand = iota
	Register               // a register's number
	Location               // an address
	Delta                  // a distance in the code
	Offset                 // an int64, which the section stores as a number of bytes
	FactoredOffset         // an int64, which the section stores divided by CIE.DataAlignment
	AddressSpace           // a number
	Expression             // a length; the bytes are in Instruction.Block
)

// A format says how one instruction is encoded.
type format struct {
	name     string
	operands [3]Operand
	signed   bool  // the FactoredOffset is a signed LEB128
	width    uint8 // of the Delta
}

var formats = [opRestore + 1]format{
	opNop:                       {name: "DW_CFA_nop"},
	opSetLoc:                    {name: "DW_CFA_set_loc", operands: [3]Operand{Location}},
	opAdvanceLoc1:               {name: "DW_CFA_advance_loc1", operands: [3]Operand{Delta}, width: 1},
	opAdvanceLoc2:               {name: "DW_CFA_advance_loc2", operands: [3]Operand{Delta}, width: 2},
	opAdvanceLoc4:               {name: "DW_CFA_advance_loc4", operands: [3]Operand{Delta}, width: 4},
	opOffsetExtended:            {name: "DW_CFA_offset_extended", operands: [3]Operand{Register, FactoredOffset}},
	opRestoreExtended:           {name: "DW_CFA_restore_extended", operands: [3]Operand{Register}},
	opUndefined:                 {name: "DW_CFA_undefined", operands: [3]Operand{Register}},
	opSameValue:                 {name: "DW_CFA_same_value", operands: [3]Operand{Register}},
	opRegister:                  {name: "DW_CFA_register", operands: [3]Operand{Register, Register}},
	opRememberState:             {name: "DW_CFA_remember_state"},
	opRestoreState:              {name: "DW_CFA_restore_state"},
	opDefCFA:                    {name: "DW_CFA_def_cfa", operands: [3]Operand{Register, Offset}},
	opDefCFARegister:            {name: "DW_CFA_def_cfa_register", operands: [3]Operand{Register}},
	opDefCFAOffset:              {name: "DW_CFA_def_cfa_offset", operands: [3]Operand{Offset}},
	opDefCFAExpression:          {name: "DW_CFA_def_cfa_expression", operands: [3]Operand{Expression}},
	opExpression:                {name: "DW_CFA_expression", operands: [3]Operand{Register, Expression}},
	opOffsetExtendedSF:          {name: "DW_CFA_offset_extended_sf", operands: [3]Operand{Register, FactoredOffset}, signed: true},
	opDefCFASF:                  {name: "DW_CFA_def_cfa_sf", operands: [3]Operand{Register, FactoredOffset}, signed: true},
	opDefCFAOffsetSF:            {name: "DW_CFA_def_cfa_offset_sf", operands: [3]Operand{FactoredOffset}, signed: true},
	opValOffset:                 {name: "DW_CFA_val_offset", operands: [3]Operand{Register, FactoredOffset}},
	opValOffsetSF:               {name: "DW_CFA_val_offset_sf", operands: [3]Operand{Register, FactoredOffset}, signed: true},
	opValExpression:             {name: "DW_CFA_val_expression", operands: [3]Operand{Register, Expression}},
	opMIPSAdvanceLoc8:           {name: "DW_CFA_MIPS_advance_loc8", operands: [3]Operand{Delta}, width: 8},
	opNegateRAStateWithPC:       {name: "DW_CFA_AARCH64_negate_ra_state_with_pc"},
	opGNUWindowSave:             {name: "DW_CFA_GNU_window_save"},
	opGNUArgsSize:               {name: "DW_CFA_GNU_args_size", operands: [3]Operand{Offset}},
	opGNUNegativeOffsetExtended: {name: "DW_CFA_GNU_negative_offset_extended", operands: [3]Operand{Register, FactoredOffset}},
	opLLVMDefAspaceCFA:          {name: "DW_CFA_LLVM_def_aspace_cfa", operands: [3]Operand{Register, Offset, AddressSpace}},
	opLLVMDefAspaceCFASF:        {name: "DW_CFA_LLVM_def_aspace_cfa_sf", operands: [3]Operand{Register, FactoredOffset, AddressSpace}, signed: true},
	opAdvanceLoc:                {name: "DW_CFA_advance_loc", operands: [3]Operand{Delta}},
	opOffset:                    {name: "DW_CFA_offset", operands: [3]Operand{Register, FactoredOffset}},
	opRestore:                   {name: "DW_CFA_restore", operands: [3]Operand{Register}},
}

// An Instruction is one call frame instruction.
type Instruction struct {
	Name     string
	Offset   uint64     // in the section
	Operands [3]Operand // the kind of each of Args
	Args     [3]uint64
	Block    []byte // aliases the section

	code opcode
}

// A Reader steps through the instructions of a CIE or an FDE. It makes no rows: see State.
type Reader struct {
	Instruction
	Location uint64 // the address in the code, once the instruction has run

	cie    *CIE
	cursor wire.Cursor
}

// Instructions returns a Reader before the first of the initial instructions.
func (cie *CIE) Instructions() Reader { return Reader{cie: cie, cursor: cie.body} }

// Instructions returns a Reader before the first instruction.
func (fde *FDE) Instructions() Reader {
	return Reader{Location: fde.Start, cie: fde.CIE, cursor: fde.body}
}

// Err returns the damage that stopped Next, if any.
func (r *Reader) Err() error { return r.cursor.Err() }

func (r *Reader) fail(reason string) { r.cursor.Failf(r.Offset, "%s %s", r.Name, reason) }

// failTooLarge is like fail, for an instruction that exceeds a limit. The error matches
// work.ErrTooLarge.
func (r *Reader) failTooLarge(reason string) {
	r.cursor.Fail(r.cursor.Section().TooLargef(r.Offset, "%s %s", r.Name, reason))
}

// Next decodes the next instruction. It returns false at the end and on an error.
func (r *Reader) Next() bool {
	c := &r.cursor
	if !c.More() {
		return false
	}
	r.Offset = c.Pos()
	if c.Rest()[0] == byte(opNop) {
		r.cie.checkNop(c)
	}
	first := c.U8()
	if r.code = opcode(first); r.code > inlineMask {
		r.code &^= inlineMask
	}
	f := &formats[r.code]
	if r.Name, r.Operands = f.name, f.operands; f.name == "" {
		c.Failf(r.Offset, "unknown call frame instruction %#x", first)
	} else if r.code == opGNUWindowSave && r.cie.table.machine == elf.EM_AARCH64 {
		r.Name = "DW_CFA_AARCH64_negate_ra_state"
	}
	for i := 0; i < len(f.operands) && f.operands[i] != None; i++ {
		var v uint64
		switch kind := f.operands[i]; {
		case i == 0 && r.code > inlineMask:
			v = uint64(first & inlineMask)
		case kind == Location:
			v = r.cie.readLocation(c)
		case kind == Delta:
			v = c.Uint(f.width)
		case kind == FactoredOffset && f.signed:
			v = uint64(c.SLEB())
		default:
			v = c.ULEB()
		}
		r.Args[i] = r.interpret(f.operands[i], v)
	}
	return c.Err() == nil
}

// interpret returns the value of an operand that was stored as v. It also moves Location, or for
// an Expression reads v bytes into Block.
func (r *Reader) interpret(kind Operand, v uint64) uint64 {
	switch kind {
	case Location:
		r.Location = v
	case Delta:
		v *= r.cie.CodeAlignment
		r.Location += v
	case FactoredOffset:
		if v *= uint64(r.cie.DataAlignment); r.code == opGNUNegativeOffsetExtended {
			v = -v
		}
	case Expression:
		if r.Block = r.cursor.Bytes(v); wire.HasZeros(r.Block) {
			r.checkExpression()
		}
	}
	return v
}

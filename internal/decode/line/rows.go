package line

import (
	"math"

	"github.com/dwarfdump/dwarfdump/internal/decode/die"
	"github.com/dwarfdump/dwarfdump/internal/decode/wire"
)

// The standard opcodes (DW_LNS). Any opcode from a table's OpcodeBase on is a special opcode
// instead, which advances both the address and the line, and appends a row.
const (
	OpExtended = iota
	OpCopy
	OpAdvancePC
	OpAdvanceLine
	OpSetFile
	OpSetColumn
	OpNegateStmt
	OpSetBasicBlock
	OpConstAddPC
	OpFixedAdvancePC
	OpSetPrologueEnd
	OpSetEpilogueBegin
	OpSetISA
)

// The extended opcodes (DW_LNE).
const (
	ExtEndSequence = 1 + iota
	ExtSetAddress
	ExtDefineFile
	ExtSetDiscriminator
)

// A Row holds the registers of the state machine that runs a program (section 6.2.2). A file,
// column, discriminator or ISA that does not fit 32 bits becomes the largest value that does.
type Row struct {
	Address       uint64
	File          uint32
	Line          uint32
	Column        uint32
	Discriminator uint32
	ISA           uint32
	OpIndex       uint8
	IsStmt        bool
	BasicBlock    bool
	EndSequence   bool
	PrologueEnd   bool
	EpilogueBegin bool
	Tombstoned    bool // the linker dropped this code: DW_LNE_set_address gave the tombstone, an address of all ones
	Added         bool // the program does not make this row: Table.FirstRow gave it
}

// An Instruction is one opcode of a program, with its operands.
type Instruction struct {
	Offset   uint64
	Opcode   uint8
	Extended uint8  // the second opcode, after OpExtended
	Length   uint64 // the length field of an extended instruction; 0 for padding, which has no second opcode
	Operand  uint64 // the value, if the opcode is known and has exactly one operand; an int64 for OpAdvanceLine
	Operands uint64 // the offset of the operands, which run to End
	End      uint64 // the offset after the instruction
	File     File   // for ExtDefineFile
	Before   Row    // the registers before the instruction ran
	Emitted  bool   // whether the instruction appended a row
}

// A Rows is the state machine that runs a line number program. Its Row holds the current registers.
type Rows struct {
	Row

	cursor  wire.Cursor
	table   *Table
	emitted bool // the last instruction appended a row
	// sequence is the offset of the first opcode of the last sequence whose start the machine has passed.
	sequence uint64
	// These two note what the instructions so far have used. The fields of the same names in Outline explain them.
	addressSizes uint16
	irregular    bool
	// reciprocal turns the division by LineRange of each special opcode into a multiplication.
	reciprocal uint32
}

// Rows returns the state machine at the start of the program.
func (t *Table) Rows() Rows {
	r := Rows{Row: t.InitialRow(), cursor: t.Section.Range(t.Program, t.End), table: t, sequence: t.Program}
	if t.LineRange != 0 {
		r.reciprocal = 1<<16/uint32(t.LineRange) + 1
	}
	return r
}

// RowsAfter returns the state machine as it was at the mark m, ready to make the next row.
func (t *Table) RowsAfter(m *Mark) Rows {
	r := t.Rows()
	r.Row, r.cursor, r.emitted = m.Row, t.Section.Range(m.Pos, t.End), true
	return r
}

// InitialRow returns the registers as they are at the start of each sequence.
func (t *Table) InitialRow() Row { return Row{File: 1, Line: 1, IsStmt: t.DefaultIsStmt != 0} }

// Pos returns the offset of the next opcode. After a row with EndSequence, the next sequence starts there.
func (r *Rows) Pos() uint64 { return r.cursor.Pos() }

// Err returns the error that ended the program, if any.
func (r *Rows) Err() error { return r.cursor.Err() }

// Next moves to the next row. It returns false at the end of the program and on an error.
func (r *Rows) Next() bool { return r.run(nil) }

// Step runs one instruction and describes it. It returns false as Next does.
func (r *Rows) Step(in *Instruction) bool { return r.run(in) }

// run runs instructions up to the next row, or, given an Instruction to fill in, just one.
func (r *Rows) run(in *Instruction) bool {
	c, t := &r.cursor, r.table
	if r.EndSequence {
		r.Row, r.sequence = t.InitialRow(), c.Pos()
	} else if r.Added {
		initial := t.InitialRow()
		r.File, r.Line, r.Added = initial.File, initial.Line, false
	} else if r.emitted {
		r.Discriminator, r.BasicBlock, r.PrologueEnd, r.EpilogueBegin = 0, false, false, false
	}
	r.emitted = false
	for c.More() {
		op := c.U8()
		if in != nil {
			*in = Instruction{Offset: c.Pos() - 1, Opcode: op, Operands: c.Pos(), Before: r.Row}
		}
		var operand uint64
		if op >= t.OpcodeBase && op != OpExtended {
			operations, lines := r.decodeSpecial(op)
			r.advance(operations)
			r.Line += lines
			r.emitted = true
		} else {
			switch op {
			case OpExtended:
				operand = r.runExtended(in)
			case OpCopy:
				r.emitted = true
			case OpAdvancePC:
				operand = c.ULEB()
				r.advance(operand)
			case OpAdvanceLine:
				operand = uint64(c.SLEB())
				r.Line += uint32(operand)
			case OpSetFile:
				operand = c.ULEB()
				r.File = saturate(operand)
			case OpSetColumn:
				operand = c.ULEB()
				r.Column = saturate(operand)
			case OpNegateStmt:
				r.IsStmt = !r.IsStmt
			case OpSetBasicBlock:
				r.BasicBlock = true
			case OpConstAddPC:
				operations, _ := r.decodeSpecial(math.MaxUint8)
				r.advance(operations)
			case OpFixedAdvancePC:
				operand = c.Uint(2)
				r.Address, r.OpIndex = r.Address+operand, 0
			case OpSetPrologueEnd:
				r.PrologueEnd = true
			case OpSetEpilogueBegin:
				r.EpilogueBegin = true
			case OpSetISA:
				operand = c.ULEB()
				r.ISA = saturate(operand)
			default:
				for range t.OpcodeLengths[op-1] {
					c.ULEB()
				}
			}
		}
		if in != nil {
			in.Operand, in.End, in.Emitted = operand, c.Pos(), r.emitted
			return c.Err() == nil
		}
		if r.emitted {
			return c.Err() == nil
		}
	}
	return false
}

func saturate(v uint64) uint32 { return uint32(min(v, math.MaxUint32)) }

// decodeSpecial returns by how many operations and lines a special opcode advances (section
// 6.2.5.1).
func (r *Rows) decodeSpecial(op uint8) (operations uint64, lines uint32) {
	t := r.table
	if t.LineRange == 0 {
		r.failZeroLineRange()
	}
	adjusted := uint32(op - t.OpcodeBase)
	quotient := adjusted * r.reciprocal >> 16
	return uint64(quotient), adjusted - quotient*uint32(t.LineRange) + uint32(t.LineBase)
}

func (r *Rows) failZeroLineRange() {
	r.cursor.Failf(r.cursor.Pos()-1, "special opcode in a line table whose line_range is 0")
}

// advance moves the address on by a number of operations. An operation is an instruction, except on
// VLIW machines, where an instruction holds several and OpIndex counts within it.
func (r *Rows) advance(operations uint64) {
	if perInst := uint64(r.table.MaxOpsPerInst); perInst > 1 {
		operations += uint64(r.OpIndex)
		operations, r.OpIndex = operations/perInst, uint8(operations%perInst)
	}
	r.Address += operations * uint64(r.table.MinInstLength)
}

// addFirstRow asks Table.FirstRow for a row at the address that starts the sequence, unless the program makes one there.
func (r *Rows) addFirstRow() {
	if ahead := *r; r.Address != 0 && !r.Tombstoned && ahead.Next() && ahead.Address > r.Address {
		if file, line := r.table.FirstRow(r.Address, ahead.Row); line != 0 {
			r.File, r.Line, r.Added, r.emitted = file, line, true, true
		}
	}
}

// mostPadding bounds the zeros that may end a program. No sequence with code in it is shorter, so they cannot hide one.
const mostPadding = 14

// runExtended runs an extended instruction, whose first byte has been read. It describes the
// instruction in *in, unless that is nil.
func (r *Rows) runExtended(in *Instruction) (operand uint64) {
	start := r.cursor.Pos() - 1
	length := r.cursor.ULEB()
	if length == 0 {
		// No instruction has this length, but assemblers pad a program with a few zeros between its sequences.
		endsProgram := r.cursor.Len() < mostPadding && r.cursor.AtZeros(int(r.cursor.Len()))
		if r.irregular = true; r.Row != r.table.InitialRow() || !endsProgram && r.cursor.InZeros(start) {
			r.cursor.FailZeros(start, "the rest of a line number program")
		}
		return 0
	}
	c := r.cursor.Sub(length)
	op := c.U8()
	if in != nil {
		in.Extended, in.Length, in.Operands = op, length, c.Pos()
	}
	// Zeros that end just after a DW_LNE_set_address make an extended instruction of the next one. Only these may truly follow
	// an address of 0, and Zig pads with the opcode 0 and more zeros.
	mayFollow := op == 0 && c.AtZeros(int(min(c.Len(), wire.MinHoleSize))) || op == ExtSetAddress || op == ExtSetDiscriminator && length <= 3 || op == ExtEndSequence && length == 1
	if !mayFollow && r.cursor.InZeros(start) || r.cursor.InZeros(start+1) { // a relocation may have put a length among zeros
		c.FailZeros(start, "an instruction of a line number program")
	}
	switch op {
	case ExtEndSequence:
		r.EndSequence, r.emitted = true, true
	case ExtSetAddress:
		size := c.Len()
		if size == 0 || size > 8 {
			c.Failf(start, "unsupported address size %d", size)
		}
		operand = c.Uint(uint8(size))
		r.addressSizes |= 1 << (size & 15)
		r.Address, r.OpIndex, r.Tombstoned = operand, 0, operand == 1<<(8*size)-1
		if start == r.sequence && r.table.FirstRow != nil {
			r.addFirstRow()
		}
	case ExtDefineFile:
		r.irregular = true
		if in != nil {
			in.File = readFixedFile(&c, r.table.ReadForm(&c, die.FormString))
		}
	case ExtSetDiscriminator:
		operand = c.ULEB()
		r.Discriminator = saturate(operand)
	}
	r.cursor.Fail(c.Err())
	return operand
}

package line

import "math"

// An opcodeEffects says what each common opcode does to the registers, in a form that can be applied without a branch.
type opcodeEffects [256]opcodeEffect

type opcodeEffect struct {
	advance  uint16 // what the opcode adds to the address
	lines    int16  // what it adds to the line
	scale    uint8  // what each unit of its operand adds to the address
	addsLine int8   // all ones if its operand is added to the line
	replaces uint8  // the register that its operand replaces
	size     uint8  // of the instruction, if its operand takes one byte; 0 if only Rows.Next can run it
	rows     uint8  // 1 if it appends a row
	moreBit  uint8  // 0x80, the bit that marks a LEB128 as longer than a byte, if it has such an operand
	// The flags become flags&keeps ^ flips.
	keeps, flips uint8
	_            [4]byte // pads an element to 16 bytes, so that indexing is a shift
}

// The values of opcodeEffect.replaces.
const (
	noRegister = iota
	fileRegister
	columnRegister
)

// The flags that fastForward tracks.
const (
	stmtFlag = 1 << iota
	prologueFlag
	epilogueFlag
	discriminatorFlag // the discriminator belongs to the next row
)

func (effects *opcodeEffects) fill(t *Table) {
	step, rows := uint16(t.MinInstLength), t.Rows()
	for op := OpCopy; op < len(effects); op++ {
		p := &effects[op]
		p.keeps = math.MaxUint8
		switch {
		case op >= int(t.OpcodeBase):
			operations, lines := rows.decodeSpecial(uint8(op))
			p.size, p.rows, p.keeps, p.advance, p.lines = 1, 1, stmtFlag, step*uint16(operations), int16(lines)
		case op == OpCopy:
			p.size, p.rows, p.keeps = 1, 1, stmtFlag
		case op == OpConstAddPC:
			operations, _ := rows.decodeSpecial(math.MaxUint8)
			p.size, p.advance = 1, step*uint16(operations)
		case op == OpAdvancePC:
			p.size, p.moreBit, p.scale = 2, 0x80, t.MinInstLength
		case op == OpAdvanceLine:
			p.size, p.moreBit, p.addsLine = 2, 0x80, -1
		case op == OpSetFile:
			p.size, p.moreBit, p.replaces = 2, 0x80, fileRegister
		case op == OpSetColumn:
			p.size, p.moreBit, p.replaces = 2, 0x80, columnRegister
		case op == OpNegateStmt:
			p.size, p.flips = 1, stmtFlag
		case op == OpSetPrologueEnd:
			p.size, p.keeps, p.flips = 1, ^uint8(prologueFlag), prologueFlag
		case op == OpSetEpilogueBegin:
			p.size, p.keeps, p.flips = 1, ^uint8(epilogueFlag), epilogueFlag
		}
	}
}

// fastForward runs common opcodes, from a row on, until they have made the given number of rows. It returns how many they
// made, the address of the last row, and the union of the bits of their addresses. Which opcode comes next is hard
// for the processor to predict, so one table-driven path serves nearly all of them.
func (r *Rows) fastForward(effects *opcodeEffects, most int) (rows int, last, bits uint64) {
	const longest, lastSafe = 4, math.MaxUint64 - 1<<24 // from lastSafe on, an opcode could make the address wrap around
	data, pos, address, line := r.table.Section.Data[:r.table.End], int(r.cursor.Pos()), r.Address, r.Line
	registers := [4]uint32{fileRegister: r.File, columnRegister: r.Column}
	var flags, discriminator uint8
	if r.IsStmt {
		flags = stmtFlag
	}
	for last = address; pos < len(data)-longest && rows < most && address < lastSafe; {
		in := data[pos : pos+longest]
		p := &effects[in[0]]
		more := uint32(in[1] & p.moreBit >> 7) // 1 if the operand has a second byte
		second := uint32(in[2]) & -more
		if p.size == 0 || second >= 0x80 {
			if in[0] != OpExtended || in[1] != 2 || in[2] != ExtSetDiscriminator || in[3] >= 0x80 {
				break
			}
			pos, flags, discriminator = pos+longest, flags|discriminatorFlag, in[3]
			continue
		}
		operand, unused := uint32(in[1]&0x7f)|second<<7, (25-7*more)&31
		pos, rows, flags = pos+int(p.size)+int(more), rows+int(p.rows), flags&p.keeps^p.flips
		address += uint64(p.advance) + uint64(p.scale)*uint64(operand)
		line += uint32(int32(p.lines) + int32(operand<<unused)>>unused&int32(p.addsLine))
		registers[p.replaces&3] = operand
		last += (address - last) & -uint64(p.rows)
		bits |= last
	}
	if flags&discriminatorFlag == 0 {
		discriminator = 0
	}
	r.Address, r.Line, r.File, r.Column, r.Discriminator = address, line, registers[fileRegister], registers[columnRegister], uint32(discriminator)
	r.IsStmt, r.PrologueEnd, r.EpilogueBegin = flags&stmtFlag != 0, flags&prologueFlag != 0, flags&epilogueFlag != 0
	r.BasicBlock, r.emitted = false, false
	r.cursor.Seek(uint64(pos))
	return rows, last, bits
}

package line

import (
	"math"
	"slices"
)

// A Run is rows whose addresses do not fall: a sequence, or the part of one that stands alone.
type Run struct {
	First       Row    // its Address is where the run starts
	High        uint64 // the address of its last row
	Index, Rows int    // the number of rows before it, and in it
	// Start and End bound the opcodes of a run that is a whole sequence. Otherwise End is 0.
	Start, End uint64
}

// An Outline says where the rows of a program lie.
type Outline struct {
	Runs         []Run
	AddressSizes uint16 // a bit for each size that the operand of DW_LNE_set_address has
	// Irregular says that the program defines files or has padding, or that a row had a bit cleared.
	Irregular bool
}

// Outline runs the program, with the bits of mode cleared in each address. With an error it
// still returns the runs up to there.
func (t *Table) Outline(mode uint64) (Outline, error) {
	const worthPlanning = 256
	if t.End-t.Program >= worthPlanning && t.MaxOpsPerInst <= 1 && t.LineRange != 0 {
		var plan sprintPlan
		plan.make(t)
		o, err := t.outline(mode, &plan)
		// A sprint loses the line and the file, which matter only where a run starts inside a sequence.
		if err == nil && !slices.ContainsFunc(o.Runs, func(r Run) bool { return r.End == 0 }) {
			return o, nil
		}
	}
	return t.outline(mode, nil)
}

func (t *Table) outline(mode uint64, plan *sprintPlan) (Outline, error) {
	var (
		o     Outline
		run   Run
		bits  uint64
		count int
		whole = true // the open run began with its sequence
	)
	rows := t.Rows()
	for start := t.Program; rows.Next(); count++ {
		address := rows.Address &^ mode
		bits |= rows.Address
		if run.Rows > 0 && (address < run.High || rows.Dead != run.First.Dead) {
			o.Runs, run, whole = append(o.Runs, run), Run{}, false
		}
		if run.Rows == 0 {
			run.First, run.Index = rows.Row, count
			run.First.Address = address
		}
		run.High = address
		run.Rows++
		if rows.EndSequence {
			if whole {
				run.Start, run.End = start, rows.Pos()
			}
			o.Runs, run, whole, start = append(o.Runs, run), Run{}, true, rows.Pos()
		} else if plan != nil {
			passed, passedBits := rows.sprint(plan)
			whole = whole && rows.Address >= address // it may have wrapped around
			count, run.Rows, run.High, bits = count+passed, run.Rows+passed, rows.Address&^mode, bits|passedBits
		}
	}
	if run.Rows > 0 {
		o.Runs = append(o.Runs, run)
	}
	o.AddressSizes, o.Irregular = rows.addressSizes, rows.irregular || bits&mode != 0
	return o, rows.Err()
}

// A sprintPlan says what each opcode does to the address, if its operand takes one byte.
type sprintPlan [256]struct {
	advance uint16
	scale   uint8 // of the operand
	size    uint8 // 0 if the opcode must be run in full
	rows    uint8
	long    uint8 // the bit of the next byte that makes it longer
	_       [2]byte
}

func (plan *sprintPlan) make(t *Table) {
	step := uint16(t.MinInstLength)
	for op := OpCopy; op < len(plan); op++ {
		p := &plan[op]
		switch {
		case op >= int(t.OpcodeBase):
			p.size, p.rows, p.advance = 1, 1, step*uint16((uint8(op)-t.OpcodeBase)/t.LineRange)
		case op == OpCopy:
			p.size, p.rows = 1, 1
		case op == OpConstAddPC:
			p.size, p.advance = 1, step*uint16((math.MaxUint8-t.OpcodeBase)/t.LineRange)
		case op == OpAdvancePC:
			p.size, p.long, p.scale = 2, 0x80, t.MinInstLength
		case op == OpAdvanceLine, op == OpSetFile, op == OpSetColumn:
			p.size, p.long = 2, 0x80
		case op == OpNegateStmt, op == OpSetPrologueEnd, op == OpSetEpilogueBegin:
			p.size = 1
		}
	}
}

// sprint passes over common opcodes, keeping only the address. It returns how many rows they
// make, and the bits that their addresses have. Which opcode comes next is hard to predict, so it
// takes no branch on that.
func (r *Rows) sprint(plan *sprintPlan) (rows int, bits uint64) {
	const longest = 4
	data, pos, address := r.table.Section.Data[:r.table.End], int(r.cursor.Pos()), r.Address
	for pos < len(data)-longest {
		in := data[pos : pos+longest]
		p := &plan[in[0]]
		if p.size != 0 && in[1]&p.long == 0 {
			address += uint64(p.advance) + uint64(p.scale)*uint64(in[1])
			pos, rows, bits = pos+int(p.size), rows+int(p.rows), bits|address
		} else if p.long != 0 && p.scale == 0 && in[2] < 0x80 {
			pos += 3
		} else if in[0] == OpExtended && in[1] == 2 && in[2] == ExtSetDiscriminator && in[3] < 0x80 {
			pos += 4
		} else {
			break
		}
	}
	r.Address = address
	r.cursor.Seek(uint64(pos))
	return rows, bits
}

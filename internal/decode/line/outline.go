package line

import (
	"math"
	"slices"
)

// A Run is a series of rows whose addresses never decrease. In a valid table that is a whole
// sequence. A sequence is cut into several runs where its address goes back, or where
// Row.Tombstoned changes.
type Run struct {
	First       Row    // the first row; its Address, like High, has no instruction-set bit
	High        uint64 // the address of the last row
	Index, Rows int    // how many rows of the table come before the run, and how many are in it
	// Start and End are the offsets that bound the run's opcodes, if the run is a whole sequence.
	// Otherwise both are 0.
	Start, End uint64
}

// An Outline summarizes a line number program: which addresses its rows cover, without the rows
// themselves.
type Outline struct {
	Runs         []Run
	AddressSizes uint16 // bit n is set if some DW_LNE_set_address has an operand of n bytes
	// Irregular says that the program cannot be rebuilt by copying the opcodes of its sequences: it
	// uses DW_LNE_define_file, has padding, or has an address with the instruction-set bit set.
	Irregular bool
}

// Outline runs the program and returns its summary. isaBit is the instruction-set bit, which is
// cleared in each address: 1 on Arm and MIPS, where odd addresses select Thumb or microMIPS code,
// and otherwise 0. With an error Outline still returns the runs before the damage.
func (t *Table) Outline(isaBit uint64) (Outline, error) {
	const worthFastForward = 256 // for fewer bytes of opcodes, filling an opcodeEffects costs more than it saves
	if t.End-t.Program >= worthFastForward && t.MaxOpsPerInst <= 1 && t.LineRange != 0 {
		var effects opcodeEffects
		effects.fill(t)
		o, err := t.outline(isaBit, &effects, nil, nil)
		// fastForward does not track the line or the file, so Run.First is right only for a run
		// that starts a sequence. If any run is not a whole sequence, start again without fastForward.
		if err == nil && !slices.ContainsFunc(o.Runs, func(r Run) bool { return r.End == 0 }) {
			return o, nil
		}
	}
	return t.outline(isaBit, nil, nil, nil)
}

// RowsPerMark is the number of rows from one Mark of a run to the next. More would save memory,
// and make a search from a mark decode more rows.
const RowsPerMark = 16

// A Mark is a point from which a program can be resumed: its state just after it has made a row.
type Mark struct {
	Row        // as the program made it, with any instruction-set bit
	Pos uint64 // the offset of the next opcode
}

// A Draft is the memory in which OutlineWithMarks works, which the next call can use again.
type Draft struct {
	// Marks has, for each run in turn, a Mark at its first row and one at every RowsPerMark-th row after that.
	Marks []Mark
	runs  []Run
}

// OutlineWithMarks is like Outline, and also sets draft.Marks. The result's Runs lie in draft too. It
// decodes every row in full, and so is slower.
func (t *Table) OutlineWithMarks(isaBit uint64, draft *Draft) (Outline, error) {
	draft.Marks = draft.Marks[:0]
	o, err := t.outline(isaBit, nil, &draft.Marks, draft.runs[:0])
	draft.runs = o.Runs
	return o, err
}

// outline does the work of Outline. It uses fastForward between rows if effects is not nil, and
// collects marks if marks is not nil. It cannot do both. It appends the runs to runs.
func (t *Table) outline(isaBit uint64, effects *opcodeEffects, marks *[]Mark, runs []Run) (Outline, error) {
	var (
		o         = Outline{Runs: runs}
		run       Run
		bits      uint64 // the union of the bits of all addresses
		count     int
		fromStart = true // the current run began at the start of its sequence, and has not wrapped around
	)
	rows := t.Rows()
	for start := t.Program; rows.Next(); count++ {
		address := rows.Address &^ isaBit
		bits |= rows.Address
		if run.Rows > 0 && (address < run.High || rows.Tombstoned != run.First.Tombstoned) {
			o.Runs, run, fromStart = append(o.Runs, run), Run{}, false
		}
		if run.Rows == 0 {
			run.First, run.Index = rows.Row, count
			run.First.Address = address
		}
		if marks != nil && run.Rows%RowsPerMark == 0 {
			*marks = append(*marks, Mark{rows.Row, rows.Pos()})
		}
		run.High = address
		run.Rows++
		if rows.EndSequence {
			if fromStart {
				run.Start, run.End = start, rows.Pos()
			}
			o.Runs, run, fromStart, start = append(o.Runs, run), Run{}, true, rows.Pos()
		} else if effects != nil {
			passed, passedBits := rows.fastForward(effects)
			fromStart = fromStart && rows.Address >= address // the address may have wrapped around
			count, run.Rows, run.High, bits = count+passed, run.Rows+passed, rows.Address&^isaBit, bits|passedBits
		}
	}
	if run.Rows > 0 {
		o.Runs = append(o.Runs, run)
	}
	o.AddressSizes, o.Irregular = rows.addressSizes, rows.irregular || bits&isaBit != 0
	return o, rows.Err()
}

// An opcodeEffects says what each opcode does to the address, provided that its operand takes one
// byte.
type opcodeEffects [256]struct {
	advance uint16  // what the opcode adds to the address
	scale   uint8   // what each unit of the operand adds to the address
	size    uint8   // of the instruction; 0 if only Rows.Next can run it
	rows    uint8   // 1 if the opcode appends a row
	moreBit uint8   // 0x80, the bit that marks a LEB128 as longer than a byte, if the opcode has such an operand
	_       [2]byte // pads an element to eight bytes, so that indexing is a shift
}

func (effects *opcodeEffects) fill(t *Table) {
	step := uint16(t.MinInstLength)
	for op := OpCopy; op < len(effects); op++ {
		p := &effects[op]
		switch {
		case op >= int(t.OpcodeBase):
			p.size, p.rows, p.advance = 1, 1, step*uint16((uint8(op)-t.OpcodeBase)/t.LineRange)
		case op == OpCopy:
			p.size, p.rows = 1, 1
		case op == OpConstAddPC:
			p.size, p.advance = 1, step*uint16((math.MaxUint8-t.OpcodeBase)/t.LineRange)
		case op == OpAdvancePC:
			p.size, p.moreBit, p.scale = 2, 0x80, t.MinInstLength
		case op == OpAdvanceLine, op == OpSetFile, op == OpSetColumn:
			p.size, p.moreBit = 2, 0x80
		case op == OpNegateStmt, op == OpSetPrologueEnd, op == OpSetEpilogueBegin:
			p.size = 1
		}
	}
}

// fastForward passes over common opcodes, and tracks only the address. It returns how many rows
// they make, and the union of the bits of the addresses passed. Which opcode comes next is hard
// for the processor to predict, so one table-driven path serves nearly all of them.
func (r *Rows) fastForward(effects *opcodeEffects) (rows int, bits uint64) {
	const longest = 4
	data, pos, address := r.table.Section.Data[:r.table.End], int(r.cursor.Pos()), r.Address
	for pos < len(data)-longest {
		in := data[pos : pos+longest]
		p := &effects[in[0]]
		if p.size != 0 && in[1]&p.moreBit == 0 {
			address += uint64(p.advance) + uint64(p.scale)*uint64(in[1])
			pos, rows, bits = pos+int(p.size), rows+int(p.rows), bits|address
		} else if p.moreBit != 0 && p.scale == 0 && in[2] < 0x80 {
			pos += 3 // a line, file or column of two bytes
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

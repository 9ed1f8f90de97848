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
	return t.outline(isaBit, nil, nil)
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

// OutlineWithMarks is like Outline, and also sets draft.Marks. The result's Runs lie in draft too.
func (t *Table) OutlineWithMarks(isaBit uint64, draft *Draft) (Outline, error) {
	const usualBytesPerMark, usualBytesPerRun = 32, 128 // growing step by step would allocate five times the final size
	size := int(t.End - t.Program)
	draft.Marks = slices.Grow(draft.Marks[:0], size/usualBytesPerMark)
	o, err := t.outline(isaBit, &draft.Marks, slices.Grow(draft.runs[:0], size/usualBytesPerRun))
	draft.runs = o.Runs
	return o, err
}

// outline does the work of Outline. It collects marks if marks is not nil, and appends the runs to runs.
func (t *Table) outline(isaBit uint64, marks *[]Mark, runs []Run) (Outline, error) {
	var (
		o         = Outline{Runs: runs}
		run       Run
		bits      uint64 // the union of the bits of all addresses
		count     int
		fromStart = true // the current run began at the start of its sequence
	)
	const worthFastForward = 256 // for fewer bytes of opcodes, filling an opcodeEffects costs more than it saves
	var effects *opcodeEffects
	if t.End-t.Program >= worthFastForward && t.MaxOpsPerInst <= 1 && t.LineRange != 0 {
		effects = new(opcodeEffects)
		effects.fill(t)
	}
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
		} else if effects != nil && !rows.Added {
			most := math.MaxInt
			if marks != nil { // leave the next mark's row to the loop
				most = RowsPerMark - 1 - (run.Rows-1)%RowsPerMark
			}
			passed, last, passedBits := rows.fastForward(effects, most)
			count, run.Rows, run.High, bits = count+passed, run.Rows+passed, last&^isaBit, bits|passedBits
		}
	}
	if run.Rows > 0 {
		o.Runs = append(o.Runs, run)
	}
	o.AddressSizes, o.Irregular = rows.addressSizes, rows.irregular || bits&isaBit != 0
	return o, rows.Err()
}

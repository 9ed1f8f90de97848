package line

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
		}
	}
	if run.Rows > 0 {
		o.Runs = append(o.Runs, run)
	}
	o.AddressSizes, o.Irregular = rows.addressSizes, rows.irregular || bits&mode != 0
	return o, rows.Err()
}

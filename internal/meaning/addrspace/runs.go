package addrspace

import (
	"debug/dwarf"
	"math"
	"slices"

	"github.com/dwarfdump/dwarfdump/internal/base/work"
	"github.com/dwarfdump/dwarfdump/internal/decode/line"
	"github.com/dwarfdump/dwarfdump/internal/meaning/spans"
	"github.com/dwarfdump/dwarfdump/internal/program"
)

// LiveRuns returns the runs of the unit's line table that describe live code, in a new slice. A run is a
// sequence of rows, or a part of one in which the addresses never decrease (see line.Table.Outline).
// LiveRuns needs all the runs at once, since at most one of those that start at 0 is live.
func (c *Liveness) LiveRuns(m *work.Meter, runs []line.Run) ([]line.Run, error) {
	var live, atZero []int // indexes in runs
	for i := range runs {
		run, isLive := &runs[i], false
		switch r := c.runRange(run); {
		case run.First.Tombstoned: // its later addresses wrap around to low ones
		case run.First.Address == run.High: // a function without instructions
			isLive = c.AddressDecides() && c.MayBeCode(run.High)
		case r.Low >= r.High || !c.MayBeCode(r.Low):
		case r.Low >= c.droppedEnd:
			isLive = true
		case r.Low <= maxDroppedStart:
			atZero = append(atZero, i)
		default:
			fits, err := c.couldBeCode(r)
			if err != nil {
				return nil, err
			}
			isLive = fits && c.rootHolds(r.Low, r.Low) // check only the start: the end may lie past the unit's last function
		}
		if isLive {
			live = append(live, i)
		}
	}
	if len(atZero) > 0 {
		i, err := c.chooseAtZero(m, runs, atZero)
		if err != nil {
			return nil, err
		}
		if i >= 0 {
			live = append(live, i)
			slices.Sort(live)
		}
	}
	result := make([]line.Run, len(live)) // no larger than needed: callers keep it, and most runs of C++ are dropped
	for n, i := range live {
		result[n] = runs[i]
	}
	return result, nil
}

func (m *Module) runRange(run *line.Run) program.Range {
	return m.CodeRange(program.Range{Low: run.First.Address, High: run.High})
}

// chooseAtZero is given the indexes of the runs that start at 0. It returns the index of the live one, or -1
// if the unit has no live code there. It picks the run that ends where the root's live range at 0 does, or
// soonest after. Dropped functions may have the same size, so a tie goes to the run that starts in the file
// of the first live function, at or soonest after the line of its declaration.
func (c *Liveness) chooseAtZero(m *work.Meter, runs []line.Run, candidates []int) (int, error) {
	s, err := c.readFunctions(m)
	if err != nil || c.hasRanges && s.atZero.High == 0 || !c.hasRanges && s.hasDropped && !s.firstAtZero.Valid() {
		return -1, err
	}
	declFile, declLine, err := Declaration(s.firstAtZero)
	if work.IsTransient(err) {
		return -1, err
	}
	best := -1
	var least [3]uint64
	for _, i := range candidates {
		r, first := c.runRange(&runs[i]), &runs[i].First
		fits, err := c.couldBeCode(r)
		if err != nil {
			return -1, err
		}
		score := [3]uint64{r.High - s.atZero.High, 0, uint64(first.Line) - declLine} // a negative difference wraps around, and so loses
		if declFile != uint64(first.File) {
			score[1] = 1
		}
		if (fits || c.hasRanges) && (best < 0 || slices.Compare(score[:], least[:]) < 0) {
			best, least = i, score
		}
	}
	return best, nil
}

// OtherFile is the file number that Declaration gives if the entry's own unit does not state the file. A
// number from another unit would mean nothing in this unit's line table.
const OtherFile = math.MaxUint64

// Declaration returns DW_AT_decl_file and DW_AT_decl_line of e or its origins, for comparing with the rows
// of e's line table. A missing line is 0.
func Declaration(e program.Entry) (file, line uint64, err error) {
	holder, err := e.OriginWith(dwarf.AttrDeclLine)
	if err != nil {
		return 0, 0, err
	}
	line, _ = holder.Constant(dwarf.AttrDeclLine)
	holder, err = e.OriginWith(dwarf.AttrDeclFile)
	if holder.Unit != e.Unit {
		return OtherFile, line, err
	}
	file, _ = holder.Constant(dwarf.AttrDeclFile)
	return file, line, err
}

// AppendSpans appends a span with that Item for each range.
func AppendSpans(dst []spans.Span, ranges []program.Range, item int) []spans.Span {
	for _, r := range ranges {
		dst = append(dst, spans.Span{Low: r.Low, High: r.High, Item: item})
	}
	return dst
}

// RunSpans returns the code of each run that has any, with the run's index as the Item.
func RunSpans(runs []line.Run) []spans.Span {
	list := make([]spans.Span, 0, len(runs))
	for i := range runs {
		if low, high := runs[i].First.Address, runs[i].High; low < high {
			list = append(list, spans.Span{Low: low, High: high, Item: i})
		}
	}
	return list
}

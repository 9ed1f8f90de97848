package addresses

import (
	"cmp"

	"github.com/dwarfdump/dwarfdump/internal/base/work"
	"github.com/dwarfdump/dwarfdump/internal/decode/line"
	"github.com/dwarfdump/dwarfdump/internal/program"
)

// An Outline is what the line table says about the code with which a function makes and leaves its frame.
type Outline struct {
	Function
	// Opening is the code that has the position of the function's opening brace. That is where GCC
	// stores the arguments, and an optimiser mixes it with the first statements.
	Opening []program.Range
	// AfterOpening is the address of the first row whose position follows the opening brace, or 0.
	AfterOpening uint64
	// SecondRow is the address of the first row after Start that has a line, or else the end of the code.
	// It is 0 if the line table has no row there.
	SecondRow uint64
	// LastRow is the code of the last row, which in unoptimised code is the epilogue.
	LastRow program.Range
	// Epilogues is the code of the rows that are marked epilogue_begin.
	Epilogues []program.Range
}

// Outline returns the Outline of a subprogram or an inlined subroutine. It is zero if e has no live code.
func (x *Index) Outline(m *work.Meter, e program.Entry) (o Outline, err error) {
	if o.Function, err = x.Function(m, e); err != nil || len(o.Ranges) == 0 {
		return o, err
	}
	var opening line.Row
	for _, code := range o.Ranges {
		err := x.unitOf(e.Unit).eachRowIn(m, code, func(row *line.Row, covers program.Range) {
			// The start can have several rows: the end of the function before it, the brace, and the first statement.
			if row.Address == o.Start && int(row.Line) >= o.Declared.Line && (opening.Line == 0 || row.File == opening.File && row.Line < opening.Line) {
				opening = *row
			}
			o.SecondRow = cmp.Or(o.SecondRow, o.Ranges[len(o.Ranges)-1].High)
			if row.Address > o.Start && row.Line != 0 {
				o.SecondRow = min(o.SecondRow, row.Address)
			}
			if covers.Low == covers.High {
				return
			}
			o.LastRow = covers
			if o.AfterOpening == 0 && cmp.Or(cmp.Compare(row.Line, opening.Line), cmp.Compare(row.Column, opening.Column)) > 0 {
				o.AfterOpening = row.Address
			}
			switch {
			case row.EpilogueBegin:
				o.Epilogues = append(o.Epilogues, covers)
			case opening.Line != 0 && row.File == opening.File && row.Line == opening.Line && row.Column == opening.Column:
				o.Opening = appendJoined(o.Opening, covers)
			}
		})
		if err != nil {
			return o, err
		}
	}
	return o, nil
}

// CodeAt returns the code of a subprogram whose rows have a line and a column, in any file, in order of address.
// The column 0 matches all.
func (x *Index) CodeAt(m *work.Meter, e program.Entry, number, column int) (found []program.Range, err error) {
	ranges, err := x.AppendRanges(m, nil, e)
	for _, code := range sorted(ranges) {
		err = work.WorstError(err, x.unitOf(e.Unit).eachRowIn(m, code, func(row *line.Row, covers program.Range) {
			if int(row.Line) == number && (column == 0 || int(row.Column) == column) && covers.Low < covers.High {
				found = appendJoined(found, covers)
			}
		}))
	}
	return found, err
}

// eachRowIn calls visit for each row in a range of one function, with the code up to the next row.
func (u *unit) eachRowIn(m *work.Meter, code program.Range, visit func(row *line.Row, covers program.Range)) error {
	lines, err := u.liveSequences(m)
	if err != nil {
		return err
	}
	span, ok := lines.spans.Find(code.Low)
	if !ok {
		return lines.damage
	}
	code.High = min(code.High, span.High)
	var last line.Row
	var rows int64
	for row := range u.rowsIn(lines.table, lines.marks[span.Item], code) {
		if rows++; rows > 1 {
			visit(&last, program.Range{Low: last.Address, High: row.Address})
		}
		last = *row
	}
	if rows > 0 {
		visit(&last, program.Range{Low: last.Address, High: code.High})
	}
	return m.Spend(rows, "line tables")
}

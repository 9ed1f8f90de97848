package addresses

import (
	"slices"
	"strings"

	"github.com/dwarfdump/dwarfdump/internal/base/work"
	"github.com/dwarfdump/dwarfdump/internal/decode/pclntab"
	"github.com/dwarfdump/dwarfdump/internal/meaning/naming"
	"github.com/dwarfdump/dwarfdump/internal/meaning/origin"
	"github.com/dwarfdump/dwarfdump/internal/program"
)

// This file lists the copies of functions that only Go's own table describes.

// A GoCopy names a copy of a function in Go's own table: a function, and one of its inlined calls or pclntab.NoCall.
type GoCopy struct{ function, call int32 }

// goCopies is one function of the table with the calls that were inlined into it.
type goCopies struct {
	function pclntab.Function
	calls    []pclntab.Call
	copies   []Function // the function, and then each call; one without code has no Ranges
}

// describe reads function i, and also its calls if withCalls is set.
func (g *goTable) describe(m *work.Meter, i int, withCalls bool) (d goCopies, err error) {
	if d.function, err = g.Function(i); err == nil && withCalls {
		d.calls, err = g.callsOf(m, i)
	}
	if err = work.WorstError(err, m.Spend(functionCost*int64(1+len(d.calls)), goWork)); err != nil {
		return goCopies{}, err
	}
	d.copies = make([]Function, 1+len(d.calls))
	votes := make([]fileVotes, len(d.copies))
	votes[0].line = d.function.StartLine
	for n, c := range d.calls {
		votes[1+n].line = c.StartLine
		votes[1+c.Parent].add(uint32(c.File), c.Line)
	}
	var first pclntab.String // the file of the function's first instruction
	for r, err := range g.Rows(i) {
		if err != nil {
			return goCopies{}, err
		}
		steps, call := int64(r.Work), r.Call
		if r.Address == d.function.Start && call == pclntab.NoCall {
			first = r.File
		}
		if int(call) < len(d.calls) {
			votes[1+call].add(uint32(r.File), r.Line)
		} else {
			call = pclntab.NoCall
		}
		for ; ; call, steps = d.calls[call].Parent, steps+1 {
			f := &d.copies[1+call]
			if f.Ranges = appendJoined(f.Ranges, program.Range{Low: r.Address, High: r.End}); call == pclntab.NoCall {
				break
			}
		}
		if err := m.Spend(steps, goWork); err != nil {
			return goCopies{}, err
		}
	}
	prologueEnd, err := g.PrologueEnd(&d.function)
	if err != nil {
		return goCopies{}, err
	}
	if prologueEnd != d.function.Start && first != 0 { // a prologue is in the file of the declaration
		votes[0] = fileVotes{best: uint32(first), hasBest: true, isExact: true}
	}
	for n := range d.copies {
		if err := g.fill(m, &d, GoCopy{int32(i), int32(n - 1)}, &votes[n]); err != nil {
			return goCopies{}, err
		}
	}
	d.copies[0].PrologueEnd = prologueEnd
	return d, nil
}

// fill sets all but the Ranges of one of d.copies.
func (g *goTable) fill(m *work.Meter, d *goCopies, which GoCopy, votes *fileVotes) (err error) {
	f := &d.copies[1+which.call]
	if f.Frame, err = g.frame(m, &d.function, d.calls, which.call); err != nil {
		return err
	}
	f.InTable, f.PrologueEnd, f.Declared.Line = which, f.Start, int(f.StartLine)
	f.Declared.File, err = votes.file(func(file uint32) (string, error) {
		at, err := g.position(m, pclntab.String(file), 0)
		return at.File, err
	})
	if f.StartLine <= 1 && strings.HasSuffix(f.Name, ".init") && naming.IsPlainGoFunction(f.Name) { // a package's initializer has code from all its files
		f.Declared.File = origin.GoGenerated
	}
	return err
}

// readTable returns the next batch from c.table, which it clears at the end.
func (c *Cursor) readTable(m *work.Meter) (batch []Function, err error) {
	var errs work.Errors
	for ; c.next < c.table.Len && len(batch) < functionsPerBatch; c.next++ {
		d, err := c.table.describe(m, c.next, false)
		if errs.Stop(err) {
			return nil, err
		}
		if err == nil && len(d.copies[0].Ranges) > 0 {
			batch = append(batch, d.copies[0])
		}
	}
	if c.next == c.table.Len {
		c.table = nil
	}
	return batch, errs.Err()
}

// GoCalls is Calls for a copy that Go's own table describes. It fails for a table whose inlined calls cannot be read.
func (x *Index) GoCalls(m *work.Meter, of GoCopy) (calls []Function, err error) {
	g, err := x.undescribedGo()
	if g == nil {
		return nil, err
	}
	d, err := g.describe(m, int(of.function), true)
	if err = work.WorstError(err, g.CheckCalls()); err != nil {
		return nil, err
	}
	children := make([][]int32, len(d.copies))
	for n, c := range slices.Backward(d.calls) {
		children[1+c.Parent] = append(children[1+c.Parent], int32(n))
	}
	for pending := children[1+of.call]; len(pending) > 0; { // depth first, as entries are ordered
		call := pending[len(pending)-1]
		pending = append(pending[:len(pending)-1], children[1+call]...)
		if f := d.copies[1+call]; len(f.Ranges) > 0 {
			calls = append(calls, f)
		}
	}
	return calls, nil
}

package addresses

import (
	"cmp"
	"slices"
	"strings"

	"github.com/dwarfdump/dwarfdump/internal/base/parallel"
	"github.com/dwarfdump/dwarfdump/internal/base/work"
	"github.com/dwarfdump/dwarfdump/internal/decode/pclntab"
	"github.com/dwarfdump/dwarfdump/internal/meaning/language"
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

// eachName visits the name of function i, and those of the functions that were inlined into it.
func (g *goTable) eachName(m *work.Meter, i int, visit func(pclntab.String) error) error {
	f, err := g.Function(i)
	if err != nil || !f.HasLines() {
		return err
	}
	calls, err := g.callsOf(m, i)
	err = work.WorstError(err, visit(f.Name))
	for n := 0; n < len(calls) && err == nil; n++ {
		err = visit(calls[n].Name)
	}
	return err
}

// A goHolder is a name in the table, with the functions that hold a copy of the function so named.
type goHolder struct {
	name      []byte // aliases the table
	functions []int32
}

// holders lists the names of the table's functions, inlined ones too, by their naming.IndexKey.
func (g *goTable) holders(m *work.Meter) (map[string][]*goHolder, error) {
	return g.byKey.Get(func() (map[string][]*goHolder, error) {
		err := parallel.Each(g.Len, func(i int) error { // decode the calls on every core
			_, err := g.callsOf(m, i)
			return err
		})
		byKey, byRef := map[string][]*goHolder{}, map[pclntab.String]*goHolder{}
		for i := 0; err == nil && i < g.Len; i++ {
			err = g.eachName(m, i, func(ref pclntab.String) error {
				h := byRef[ref]
				if h == nil {
					name, err := g.Bytes(ref)
					if err = work.WorstError(err, g.module.index.keep(m, work.EntryCost+len(name), goWork)); err != nil {
						return err
					}
					key := string(naming.IndexKey(name, language.Go))
					h = &goHolder{name: name}
					byRef[ref], byKey[key] = h, append(byKey[key], h)
				}
				if len(h.functions) == 0 || h.functions[len(h.functions)-1] != int32(i) {
					h.functions = append(h.functions, int32(i))
				}
				return nil
			})
		}
		return byKey, err
	})
}

// A GoMatch is what Go's own table has for a name.
type GoMatch struct {
	Searched bool       // the program has Go code that only that table describes
	Copies   []Function // of the functions that the name fits
	Sites    []Site     // the inlined calls among Copies
	NoSites  error      // why the lack of Sites proves nothing, or nil
}

// WithCopies returns found.Copies and those of others, in order of address.
func (found *GoMatch) WithCopies(others []Function) []Function {
	return inOrderOfAddress(others, found.Copies, func(f *Function) uint64 { return f.Ranges[0].Low })
}

// WithSites returns found.Sites and those of others, in order of address.
func (found *GoMatch) WithSites(others []Site) []Site {
	return inOrderOfAddress(others, found.Sites, func(s *Site) uint64 { return s.Ranges[0].Low })
}

func inOrderOfAddress[T any](sorted, more []T, address func(*T) uint64) []T {
	if len(more) > 0 {
		sorted = append(sorted, more...)
		slices.SortStableFunc(sorted, func(a, b T) int { return cmp.Compare(address(&a), address(&b)) })
	}
	return sorted
}

// GoNamed searches Go's own table for a name as a person types it, unless entries describe the Go code.
func (x *Index) GoNamed(m *work.Meter, name string) (found GoMatch, err error) {
	g, err := x.undescribedGo()
	if g == nil {
		return found, err
	}
	found.Searched, found.NoSites = true, g.CheckCalls()
	byKey, err := g.holders(m)
	if err != nil {
		return found, err
	}
	query, best := naming.NewQuery(name, false), 0
	var functions []int32
	wanted := map[string]bool{}
	for _, key := range query.Keys(language.Go) {
		for _, h := range byKey[key] {
			closeness := query.Closeness(query.MatchGo(h.name), h.name)
			if closeness > best {
				best, functions, wanted = closeness, nil, map[string]bool{}
			}
			if closeness == best && best > 0 {
				functions, wanted[string(h.name)] = append(functions, h.functions...), true
			}
		}
	}
	slices.Sort(functions)
	for _, i := range slices.Compact(functions) {
		d, err := g.describe(m, int(i), true)
		for n := 0; n < len(d.copies) && err == nil; n++ {
			f := &d.copies[n]
			if len(f.Ranges) == 0 || !wanted[f.Name] {
				continue
			}
			if found.Copies = append(found.Copies, *f); f.Inlined {
				site := Site{Ranges: f.Ranges}
				site.Frames, err = g.appendStack(m, nil, &d.function, d.calls, f.InTable.call, Position{})
				found.Sites = append(found.Sites, site)
			}
		}
		if err != nil {
			return found, err
		}
	}
	return found, nil
}

// GoNames visits the names that GoNamed searches, and reports whether it searches any table.
func (x *Index) GoNames(m *work.Meter, visit func(name []byte)) (searched bool, err error) {
	g, err := x.undescribedGo()
	if g == nil {
		return false, err
	}
	byKey, err := g.holders(m)
	for _, holders := range byKey {
		for _, h := range holders {
			visit(h.name)
		}
	}
	return true, err
}

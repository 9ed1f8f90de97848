package report

import (
	"cmp"
	"debug/dwarf"
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/dwarfdump/dwarfdump/internal/base/parallel"
	"github.com/dwarfdump/dwarfdump/internal/base/text"
	"github.com/dwarfdump/dwarfdump/internal/base/work"
	"github.com/dwarfdump/dwarfdump/internal/meaning/naming"
	"github.com/dwarfdump/dwarfdump/loader"
)

// A functionTotal sums the copies of one function of the source.
type functionTotal struct {
	name, linkageName, file          string
	line                             int
	ranges                           []loader.Range // of the out-of-line copies
	size, inlinedCopies, inlinedSize uint64
}

// A functionCensus has a total for each function of the source.
type functionCensus map[loader.Origin]*functionTotal

// A functionCopy is a function's body or an inlined call, with the function of the source that it belongs to.
type functionCopy struct {
	*loader.Function
	origin   loader.Origin
	declared loader.Position
}

// copiesIn returns fn and the calls that were inlined into it, up to the first error.
func copiesIn(fn *loader.Function) (copies []functionCopy, _ error) {
	add := func(fn *loader.Function) (err error) {
		c := functionCopy{Function: fn}
		if c.origin, err = fn.Origin(); err != nil {
			return err
		}
		if c.declared, err = declaredAt(fn); err == nil {
			copies = append(copies, c)
		}
		return err
	}
	if err := add(fn); err != nil {
		return nil, err
	}
	calls, err := fn.InlinedCalls()
	for i := 0; i < len(calls) && err == nil; i++ {
		err = add(&calls[i])
	}
	return copies, err
}

// addWithCalls adds the functions and their inlined calls, which it reads on every core. It gives each error to warn.
func (c functionCensus) addWithCalls(functions []loader.Function, warn func(error)) {
	copies, errs := make([][]functionCopy, len(functions)), make([]error, len(functions))
	_ = parallel.Each(len(functions), func(i int) error {
		copies[i], errs[i] = copiesIn(&functions[i])
		return nil
	})
	for i := range functions {
		for _, fn := range copies[i] {
			c.add(fn)
		}
		warn(errs[i])
	}
}

func (c functionCensus) add(fn functionCopy) {
	t := c[fn.origin]
	if t == nil {
		t = new(functionTotal)
		c[fn.origin] = t
	}
	// The copies may disagree on the path and the names. Each is picked by its text, so that the order of the
	// link does not matter.
	t.line = max(t.line, fn.declared.Line)
	t.file = bestPath(t.file, fn.declared.File)
	// An out-of-line copy has a symbol, and so may have fuller names than any inlined one.
	name, suffix := naming.CutPrintedClone(fn.Name)
	linkageName := strings.TrimSuffix(fn.LinkageName, suffix)
	isBetter := t.name == "" || cmp.Or(cmp.Compare(linkageName, t.linkageName), cmp.Compare(name, t.name)) < 0
	if fn.Inlined && t.ranges == nil && isBetter || !fn.Inlined && (t.ranges == nil || isBetter) {
		t.name, t.linkageName = name, linkageName
	}
	var size uint64
	for _, r := range fn.Ranges {
		size += r.End.Offset - r.Start.Offset
	}
	if fn.Inlined {
		t.inlinedCopies++
		t.inlinedSize += size
		return
	}
	t.ranges = append(t.ranges, fn.Ranges...)
	t.size += size
}

// bestPath chooses between two paths that units record for one file: an absolute one, then the shorter, then the
// first in the alphabet. An empty path comes last.
func bestPath(a, b string) string {
	takeB := cmp.Or(len(b)-len(a), cmp.Compare(b, a)) < 0
	if path.IsAbs(a) != path.IsAbs(b) {
		takeB = path.IsAbs(b)
	}
	if a == "" || b != "" && takeB {
		return b
	}
	return a
}

// declaredAt returns the position of a function. If the function has no line, the result is the position of
// the class that declares it: GCC records a lambda's position only on the lambda's class.
func declaredAt(fn *loader.Function) (loader.Position, error) {
	e, own := fn.Entry, loader.Position{File: fn.File, Line: fn.Line}
	if own.Line != 0 || e == (loader.Entry{}) {
		return own, nil
	}
	const mostLinks = 8 // ends a cycle
	for _, attr := range []dwarf.Attr{dwarf.AttrAbstractOrigin, dwarf.AttrSpecification} {
		for range mostLinks {
			link, err := work.Optional(e.Attr(attr))
			if err != nil {
				return own, err
			}
			if link.Entry == (loader.Entry{}) {
				break
			}
			e = link.Entry
		}
	}
	class, err := e.Parent()
	if err != nil || class.Tag() != dwarf.TagStructType && class.Tag() != dwarf.TagClassType {
		return own, err
	}
	position, err := class.Position()
	position.File = cmp.Or(position.File, own.File)
	return position, err
}

// Functions answers --functions: it prints each function of the source that has code, out of line
// or inlined, in order of name. An error calls f by the given fileName.
func Functions(w *text.Writer, f *loader.File, fileName string, format Format) error {
	census := functionCensus{}
	damaged := false
	warn := func(err error) {
		damaged = damaged || err != nil
		w.Warn(err)
	}
	const batchSize = 128
	var batch []loader.Function
	for fn, err := range f.Functions() {
		if err == nil {
			batch = append(batch, fn)
		}
		if err != nil || len(batch) == batchSize {
			census.addWithCalls(batch, warn)
			batch = batch[:0]
		}
		warn(err)
	}
	census.addWithCalls(batch, warn)
	if len(census) == 0 && !damaged {
		return fmt.Errorf("%s: functions with code: %w", fileName, loader.ErrNotFound)
	}
	totals := slices.SortedFunc(maps.Values(census), (*functionTotal).compare)
	if !format.JSON && len(totals) > 0 {
		w.Printf("%-18s %8s %7s %8s  %s\n", "address", "size", "inlined", "size", "function")
	}
	for i := 0; i < len(totals) && w.Spill(); i++ {
		if format.JSON {
			totals[i].record(w, format)
		} else {
			totals[i].print(w, format)
		}
	}
	return nil
}

// compare orders totals by name, and then by all else that is printed. Addresses come last, since only they
// depend on the order of the link.
func (t *functionTotal) compare(u *functionTotal) int {
	if t.name != u.name { // spares the rest
		return cmp.Compare(t.name, u.name)
	}
	return cmp.Or(cmp.Compare(t.file, u.file), t.line-u.line, cmp.Compare(t.linkageName, u.linkageName),
		slices.Compare([]uint64{t.size, t.inlinedCopies, t.inlinedSize}, []uint64{u.size, u.inlinedCopies, u.inlinedSize}),
		slices.CompareFunc(t.ranges, u.ranges, func(a, b loader.Range) int { return cmp.Compare(a.Start.String(), b.Start.String()) }))
}

func (t *functionTotal) print(w *text.Writer, format Format) {
	address := "-"
	if len(t.ranges) > 0 {
		address = text.Safe(t.ranges[0].Start.String())
	}
	styled(w, text.Address, fmt.Sprintf("%-18s", address))
	w.Printf(" %8d %7d %8d  ", t.size, t.inlinedCopies, t.inlinedSize)
	styled(w, text.String, text.Safe(cmp.Or(format.functionName(t.name, t.linkageName), unknownName)))
	if position := spellPosition(t.file, t.line); position != "" {
		w.String("  " + position)
	}
	w.Byte('\n')
}

func (t *functionTotal) record(w *text.Writer, format Format) {
	r := format.record(w)
	recordNames(&r, t.name, t.linkageName, format)
	recordPosition(&r, loader.Position{File: t.file, Line: t.line})
	recordRanges(w, &r, t.ranges)
	r.Uint("size", t.size)
	r.Uint("inlined_copies", t.inlinedCopies)
	r.Uint("inlined_size", t.inlinedSize)
	r.End()
}

package answer

import (
	"cmp"
	"fmt"
	"path"
	"slices"

	"github.com/dwarfdump/dwarfdump/internal/text"
	"github.com/dwarfdump/dwarfdump/loader"
)

// A functionTotal sums the copies of one function of the source.
type functionTotal struct {
	functionName
	ranges                           []loader.Range // of its own copies
	size, inlinedCopies, inlinedSize uint64
}

type functionName struct {
	name, linkageName, file string
	line                    int
}

// A functionCensus merges copies by their declarations. Names would not do: the compiler
// records a linkage name for some copies of a function, and none for others.
type functionCensus struct {
	totals        []*functionTotal
	byName        map[functionName]*functionTotal
	byDeclaration map[declarationKey]*functionTotal
}

// Functions prints each function that has code, of its own or inlined, in order of name.
func Functions(w *text.Writer, f *loader.File, file string, format Format) error {
	census := functionCensus{byName: map[functionName]*functionTotal{}, byDeclaration: map[declarationKey]*functionTotal{}}
	damaged := false
	for fn, err := range f.Functions() {
		if err == nil {
			err = census.addWithCalls(&fn)
		}
		damaged = damaged || err != nil
		w.Warn(err)
	}
	if len(census.totals) == 0 && !damaged {
		return fmt.Errorf("%s: functions with code: %w", file, loader.ErrNotFound)
	}
	slices.SortStableFunc(census.totals, func(a, b *functionTotal) int { return cmp.Compare(a.name, b.name) })
	if !format.JSON && len(census.totals) > 0 {
		w.Printf("%-18s %8s %7s %8s  %s\n", "address", "size", "inlined", "size", "function")
	}
	for i := 0; i < len(census.totals) && w.Spill(); i++ {
		if format.JSON {
			census.totals[i].record(w, format)
		} else {
			census.totals[i].print(w, format)
		}
	}
	return nil
}

func (c *functionCensus) addWithCalls(fn *loader.Function) error {
	if err := c.add(fn); err != nil {
		return err
	}
	calls, err := fn.InlinedCalls()
	for i := 0; i < len(calls) && err == nil; i++ {
		err = c.add(&calls[i])
	}
	return err
}

func (c *functionCensus) add(fn *loader.Function) error {
	name := functionName{fn.Name, fn.LinkageName, fn.File, fn.Line}
	total := c.byName[name]
	if total == nil {
		declaration, err := fn.Entry.Declaration()
		if err != nil {
			return err
		}
		key := declarationKey{text: declaration, file: path.Clean(fn.File), line: fn.Line}
		if total = c.byDeclaration[key]; total == nil {
			total = &functionTotal{functionName: name}
			c.byDeclaration[key], c.totals = total, append(c.totals, total)
		}
		c.byName[name] = total
	}
	var size uint64
	for _, r := range fn.Ranges {
		size += r.End.Offset - r.Start.Offset
	}
	if fn.Inlined {
		total.inlinedCopies++
		total.inlinedSize += size
		return nil
	}
	if total.ranges == nil {
		total.functionName = name
	}
	total.ranges = append(total.ranges, fn.Ranges...)
	total.size += size
	return nil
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
	r := w.Record()
	recordNames(&r, t.name, t.linkageName, format)
	r.String("file", t.file)
	r.Int("line", int64(t.line))
	recordRanges(w, &r, t.ranges)
	r.Uint("size", t.size)
	r.Uint("inlined_copies", t.inlinedCopies)
	r.Uint("inlined_size", t.inlinedSize)
	r.End()
}

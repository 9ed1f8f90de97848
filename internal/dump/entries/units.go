// Package entries prints units and their entries, as llvm-dwarfdump's text or as JSON Lines.
// Units are cut into runs of entries, which are formatted on every core and written in order.
//
// It imports the decoders, object, program, spell, text, typename, exprtext and listtext.
package entries

import (
	"debug/dwarf"
	"iter"
	"math"
	"sync/atomic"

	"github.com/dwarfdump/dwarfdump/internal/object"
	"github.com/dwarfdump/dwarfdump/internal/program"
	"github.com/dwarfdump/dwarfdump/internal/text"
)

// Unlimited is the depth that stops nothing.
const Unlimited = math.MaxInt32

// Options say how entries are printed.
type Options struct {
	JSON           bool
	Verbose        bool
	ShowForm       bool
	Diff           bool // leave out offsets and addresses
	SummarizeTypes bool // one line for each type unit, and nothing for the others
	SplitUnits     bool // follow each skeleton with its split unit

	Children    bool // of an entry that is singled out
	Parents     bool
	ChildDepth  int
	ParentDepth int
	// ChildTags, if any, leaves out each child that has another tag, with all that is below it.
	ChildTags []dwarf.Tag
}

const (
	// A unit up to wholeSize is one job, so that one worker's caches serve all of it.
	wholeSize = 160 << 10
	// runSize is how many bytes of a larger one make a job. Their text is twenty to a hundred times that.
	runSize = 32 << 10
)

// A run is one job: the entries of a unit in [from, to).
type run struct {
	unit     *program.Unit
	from, to uint64
	heading  bool          // print the unit's header first
	left     *atomic.Int32 // counts the unit's runs down; nil if this is its only one
	err      error         // in place of a unit
}

// Section prints the units of img.Info or img.Types.
func Section(w *text.Writer, img *program.Image, section *object.Section, o Options) {
	printUnits(w, img.UnitsOf(section), o)
}

// Unit prints one unit.
func Unit(w *text.Writer, u *program.Unit, o Options) {
	printUnits(w, func(yield func(*program.Unit, error) bool) { yield(u, nil) }, o)
}

func printUnits(w *text.Writer, units iter.Seq2[*program.Unit, error], o Options) {
	runs := func(yield func(run) bool) {
		for u, err := range units {
			if err != nil && !yield(run{err: err}) || err == nil && !o.runsOfPair(u, yield) {
				return
			}
		}
	}
	text.InOrder(w, runs, func(w *text.Writer) func(run) { return newPrinter(w, o).printRun })
}

func (o *Options) runsOfPair(u *program.Unit, yield func(run) bool) bool {
	if !o.runsOf(u, true, yield) {
		return false
	}
	if !o.SplitUnits || o.SummarizeTypes {
		return true
	}
	split, err := u.Split()
	if split != nil {
		return o.runsOf(split, false, yield)
	}
	return err == nil || yield(run{err: err})
}

// runsOf cuts a unit at entries that have children, since the depth is known there.
func (o *Options) runsOf(u *program.Unit, heading bool, yield func(run) bool) bool {
	next := run{unit: u, from: u.First, to: u.End, heading: heading}
	if u.End-u.First < wholeSize || o.SummarizeTypes || o.ChildTags != nil {
		return yield(next)
	}
	scopes, err := u.Scopes()
	if err != nil {
		return yield(next) // which meets the same error
	}
	next.left = new(atomic.Int32)
	next.left.Add(1)
	for _, scope := range scopes.List {
		if scope.Offset > u.First && scope.Parent < 0 {
			break // past the root's end
		}
		if scope.Offset-next.from >= runSize {
			next.to = scope.Offset
			if next.left.Add(1); !yield(next) {
				return false
			}
			next.from, next.to, next.heading = scope.Offset, u.End, false
		}
	}
	return yield(next)
}

func (p *printer) printRun(r run) {
	if r.err != nil {
		p.w.Warn(r.err)
		return
	}
	p.enter(r.unit)
	p.numberedFiles = !p.JSON && r.unit.Skeleton() != nil
	if r.heading && !p.JSON {
		p.printHeader()
	}
	if !p.SummarizeTypes {
		p.w.Warn(p.printRunEntries(r))
	}
	if r.left == nil || r.left.Add(-1) == 0 {
		r.unit.Release()
	}
}

func (p *printer) printRunEntries(r run) error {
	walker, err := r.unit.WalkFrom(r.from)
	if err != nil {
		return err
	}
	p.parents, p.introduce = p.parents[:0], r.from == r.unit.First
	if r.from != r.unit.First {
		if err := p.findParents(r.from); err != nil {
			return err
		}
	}
	walker.SetDepth(len(p.parents))
	return p.printEntries(&walker, r.to, span{floor: 0, ceiling: p.ChildDepth})
}

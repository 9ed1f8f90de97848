// Package entries prints units and their entries, as llvm-dwarfdump's text or as JSON Lines.
//
// A large unit is cut into runs, which are sequences of consecutive entries. Runs are formatted on every
// core and written in order, so the memory in use does not grow with the size of a unit or of the output.
package entries

import (
	"debug/dwarf"
	"iter"
	"math"

	"github.com/dwarfdump/dwarfdump/internal/base/text"
	"github.com/dwarfdump/dwarfdump/internal/base/work"
	"github.com/dwarfdump/dwarfdump/internal/file/object"
	"github.com/dwarfdump/dwarfdump/internal/meaning/types"
	"github.com/dwarfdump/dwarfdump/internal/program"
)

// Unlimited, as a ChildDepth or a ParentDepth, shows every level.
const Unlimited = math.MaxInt32

// Options say how entries are printed.
type Options struct {
	JSON           bool
	Verbose        bool // show forms, abbreviation codes, parents, and how each value is encoded
	ShowForm       bool // show each attribute's form
	Diff           bool // leave out offsets and addresses
	SummarizeTypes bool // one line for each type unit, and nothing for the others
	SplitUnits     bool // follow each skeleton with its split unit

	// Children and Parents add the relatives of an entry that is singled out by a name, an offset or
	// an address. The depths say how many levels; ChildDepth bounds the dump of a whole unit too.
	Children, Parents       bool
	ChildDepth, ParentDepth int
	// ChildTags, if not nil, lists the tags to show. A child with another tag is left out, with its own children.
	ChildTags []dwarf.Tag
}

// An Output prints the entries of one program.
type Output struct {
	Options
	W     *text.Writer
	Meter *work.Meter
	Types *types.Model
}

const (
	// A unit of fewer bytes than maxUncutSize is one run, so that one printer's caches serve all of it.
	maxUncutSize = 160 << 10
	// runSize is the size of the runs of a larger unit. A run's text is twenty to a hundred times as large.
	runSize = 32 << 10
)

// A run is the entries of a unit whose offsets are in [from, to).
type run struct {
	unit       *program.Unit
	from, to   uint64
	withHeader bool   // print the unit's header first
	done       func() // called when the run is printed; the last call for a unit frees the unit's tables
	err        error  // if set, the run only reports this error, at its turn in the output
}

// Section prints the units of section, which is set.Info or set.Types.
func (o Output) Section(set *program.SectionSet, section *object.Section) {
	o.printUnits(set.UnitsOf(section))
}

// Unit prints one unit.
func (o Output) Unit(u *program.Unit) {
	o.printUnits(func(yield func(*program.Unit, error) bool) { yield(u, nil) })
}

func (o Output) printUnits(units iter.Seq2[*program.Unit, error]) {
	runs := func(yield func(run) bool) {
		for u, err := range units {
			if o.Meter.Err() != nil {
				yield(run{err: o.Meter.Err()})
				return
			}
			if err != nil && !yield(run{err: err}) || err == nil && !o.runsWithSplit(u, yield) {
				return
			}
		}
	}
	text.InOrder(o.W, runs, func(w *text.Writer) func(run) { return o.newPrinter(w).printRun })
}

// runsWithSplit yields the runs of u, and then those of its split unit if the options ask for that. It
// returns false as soon as yield returns false.
func (o *Options) runsWithSplit(u *program.Unit, yield func(run) bool) bool {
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

func (o *Options) runsOf(u *program.Unit, withHeader bool, yield func(run) bool) bool {
	cuts := append(o.runStarts(u), u.End)
	done := u.ReleaseAfter(len(cuts) - 1)
	for i, to := range cuts[1:] {
		if !yield(run{unit: u, from: cuts[i], to: to, withHeader: withHeader && i == 0, done: done}) {
			return false
		}
	}
	return true
}

// runStarts returns the offsets at which the runs of u start. It cuts only at entries that have children,
// because Unit.Scopes lists those, so their offsets are known without a walk.
func (o *Options) runStarts(u *program.Unit) []uint64 {
	starts := []uint64{u.First}
	if u.End-u.First < maxUncutSize || o.SummarizeTypes || o.ChildTags != nil {
		return starts
	}
	scopes, err := u.Scopes()
	if err != nil {
		return starts // printing the unit as one run reports the error
	}
	for _, scope := range scopes.List {
		if scope.Offset > u.First && scope.Parent < 0 {
			break // past the root's end
		}
		if scope.Offset-starts[len(starts)-1] >= runSize {
			starts = append(starts, scope.Offset)
		}
	}
	return starts
}

func (p *printer) printRun(r run) {
	if r.err != nil {
		p.w.Warn(r.err)
		return
	}
	defer r.done()
	p.startJob()
	p.enter(r.unit)
	p.numberedFiles = !p.JSON && r.unit.Skeleton() != nil
	if r.withHeader {
		p.printHeader()
	}
	if !p.SummarizeTypes {
		p.w.Warn(p.printRunEntries(r))
	}
}

func (p *printer) printRunEntries(r run) error {
	p.parents, p.showSource = p.parents[:0], r.from == r.unit.First
	if r.from != r.unit.First {
		if err := p.findParents(r.from); err != nil {
			return err
		}
	}
	return p.printEntries(r.from, r.to, depthBounds{deepest: p.ChildDepth})
}

package addrspace

import (
	"cmp"
	"debug/dwarf"
	"math"
	"slices"

	"github.com/dwarfdump/dwarfdump/internal/base/work"
	"github.com/dwarfdump/dwarfdump/internal/meaning/spans"
	"github.com/dwarfdump/dwarfdump/internal/program"
)

// A Liveness says which of one unit's code the linker kept.
//
// A linker that drops a section leaves its DWARF behind, and resolves the section's address to 0, to 1, or
// to a tombstone near the top of the address space. Lengths and offsets stay as they were. So a dropped
// section of 0x3000 bytes seems to have code all over [0, 0x3000), where live code may lie too.
//
// The ranges of the unit's root tell where such dropped code ends. From there on, code is live if it passes
// Module.MayBeCode, which is all that ordinary files need. Below that end, a function is live if a live range
// of the root holds it and the symbols agree. The scopes, lines and location lists inside a function
// are live if the function is.
type Liveness struct {
	*Module
	main *program.Unit // the unit, or its skeleton if it is split; nil for a line table that has no unit

	// droppedEnd is where the unit's dropped code seems to end: each dropped range of the root, of a function or
	// of the line table lies below it, or fails Module.MayBeCode.
	droppedEnd uint64
	// innerDroppedEnd is the same for entries inside functions. Such an entry of a dropped function can
	// lie anywhere up to the function's length. So if the root does not give the length of every dropped
	// range, innerDroppedEnd is the highest address.
	innerDroppedEnd uint64
	hasRanges       bool                // the root has ranges, and they can be read
	rootRanges      spans.Table         // those that may be live; set only if dropped code can overlap live code, or the linker was gold
	rootHasDropped  bool                // one of those ranges fails Module.MayBeCode
	keptAllLines    work.Lazy[bool]     // see CheckDropped
	rootCompared    work.Lazy[struct{}] // see CheckRoot
	functions       work.Lazy[*unitFunctions]
}

// Liveness returns the Liveness of a unit, which a split unit shares with its skeleton. It reads the root's
// ranges, and fails only with a transient error.
func (x *Space) Liveness(m *work.Meter, u *program.Unit) (*Liveness, error) {
	main := cmp.Or(u.Skeleton(), u)
	return x.liveness.Get(main, func() (*Liveness, error) {
		c := &Liveness{Module: x.byModule[main.Sections.Module], main: main}
		return c, c.findDroppedEnd(m)
	})
}

// AppendRanges is Liveness.AppendRanges for a caller who does not hold the Liveness of e's unit. For a root
// it also calls Liveness.CheckRoot.
func (x *Space) AppendRanges(m *work.Meter, dst []program.Range, e program.Entry) ([]program.Range, error) {
	if !e.HasRanges() {
		return dst, nil
	}
	c, err := x.Liveness(m, e.Unit)
	if err != nil {
		return dst, err
	}
	if dst, err = c.AppendRanges(m, dst, e); err == nil && isRoot(e) {
		err = c.CheckRoot(m)
	}
	return dst, err
}

// findDroppedEnd fills in c from the ranges of the root. It treats a damaged root as having no ranges, and
// leaves that damage to be reported by whoever reads the root.
func (c *Liveness) findDroppedEnd(m *work.Meter) error {
	if c.unplaced {
		return nil
	}
	var ranges []program.Range
	root, err := c.main.Root()
	if err == nil {
		ranges, err = c.appendStated(m, nil, root)
	}
	if work.IsTransient(err) {
		return err
	}
	c.hasRanges = err == nil && root.HasRanges()
	lostLength := !c.hasRanges
	if c.firstCode <= maxDroppedStart {
		c.droppedEnd = maxDroppedStart + 1
	}
	for _, r := range ranges {
		c.rootHasDropped = c.rootHasDropped || !c.MayBeCode(r.Low)
		if r.Low <= maxDroppedStart || r.Low < c.firstCode {
			c.droppedEnd = max(c.droppedEnd, r.High)
			lostLength = lostLength || r.High <= r.Low
		}
	}
	if c.droppedEnd > c.firstCode || c.gold {
		if err := c.checkRootRanges(ranges); err != nil {
			return err
		}
	}
	c.innerDroppedEnd = c.droppedEnd
	if lostLength {
		c.innerDroppedEnd = math.MaxUint64
	}
	return nil
}

// checkRootRanges keeps in c.rootRanges those of the root's ranges that the sections and symbols allow, and
// raises c.droppedEnd past the others. After the gold linker it checks every range, not only the low ones.
// gold gives dropped code its offset in the dropped section, and that may be large: code from ld -r, or code
// without DWARF, may come first in the section.
func (c *Liveness) checkRootRanges(ranges []program.Range) error {
	var rootRanges []spans.Span
	for _, r := range ranges {
		if r.Low >= r.High || !c.MayBeCode(r.Low) {
			continue
		}
		if r.Low < c.droppedEnd || c.gold {
			fits, err := c.couldBeCode(r)
			if err != nil {
				return err
			}
			if !fits {
				c.droppedEnd = max(c.droppedEnd, r.High)
				continue
			}
		}
		rootRanges = append(rootRanges, spans.Span{Low: r.Low, High: r.High})
	}
	c.rootRanges = spans.NewTable(rootRanges)
	return nil
}

// appendStated appends the ranges that e states, live or not, without the bit that marks Thumb or microMIPS code.
func (m *Module) appendStated(meter *work.Meter, dst []program.Range, e program.Entry) ([]program.Range, error) {
	start := len(dst)
	dst, size, err := e.MeasureRanges(dst)
	if err == nil && size > 0 {
		err = meter.Spend(int64(size), "range lists")
	}
	for i := start; i < len(dst); i++ {
		dst[i] = m.CodeRange(dst[i])
	}
	return dst, err
}

// AddressDecides reports whether MayBeCode alone tells which of the unit's root ranges, functions and line sequences
// are live. It is false only if dropped code reaches up to the first section of code.
func (c *Liveness) AddressDecides() bool { return c.droppedEnd <= c.firstCode }

// AddressDecidesInside reports the same as AddressDecides for the scopes and location lists inside functions.
func (c *Liveness) AddressDecidesInside() bool { return c.innerDroppedEnd <= c.firstCode }

// AppendRanges appends the ranges of e that are live and not empty, without the instruction-set bit. e is
// any entry of the unit. With damage in a range list it still appends the ranges before the damage.
func (c *Liveness) AppendRanges(m *work.Meter, dst []program.Range, e program.Entry) ([]program.Range, error) {
	return c.appendLive(m, dst, e, c.droppedEndFor(e))
}

// AppendInner is like AppendRanges, for an entry inside a function that the caller knows to be live. So it can
// usually do without readFunctions, which walks the whole unit.
func (c *Liveness) AppendInner(m *work.Meter, dst []program.Range, e program.Entry) ([]program.Range, error) {
	return c.appendLive(m, dst, e, c.droppedEnd)
}

func (c *Liveness) appendLive(m *work.Meter, dst []program.Range, e program.Entry, droppedEnd uint64) ([]program.Range, error) {
	start := len(dst)
	dst, damage := c.appendStated(m, dst, e)
	live := dst[:start]
	for _, r := range dst[start:] {
		keep := r.Low < r.High && c.MayBeCode(r.Low)
		if keep && r.Low < droppedEnd {
			var err error
			if keep, err = c.keepsAmongDropped(m, e, r); err != nil {
				return live, err
			}
		}
		if keep {
			live = append(live, r)
		} else if damage == nil {
			damage = c.CheckDropped(m, e, r)
		}
	}
	return live, damage
}

// Keeps reports whether the linker kept the code of r, which is a range of e or of one of e's location
// lists. r may be empty or reversed, and may have the instruction-set bit.
func (c *Liveness) Keeps(m *work.Meter, e program.Entry, r program.Range) (bool, error) {
	r = c.CodeRange(r)
	keep, err := c.MayBeCode(r.Low), error(nil)
	if keep && r.Low < c.droppedEndFor(e) {
		keep, err = c.keepsAmongDropped(m, e, r)
	}
	if !keep && err == nil {
		err = c.CheckDropped(m, e, r)
	}
	return keep, err
}

func isRoot(e program.Entry) bool { return e.Offset == e.Unit.First }

func (c *Liveness) droppedEndFor(e program.Entry) uint64 {
	if isRoot(e) || e.Tag() == dwarf.TagSubprogram {
		return c.droppedEnd
	}
	return c.innerDroppedEnd
}

// keepsAmongDropped reports whether r, a range of e, is live, given that it starts where dropped code may lie.
func (c *Liveness) keepsAmongDropped(m *work.Meter, e program.Entry, r program.Range) (bool, error) {
	if isRoot(e) && r.Low > maxDroppedStart {
		return c.rootHolds(r.Low, r.High), nil
	}
	s, err := c.readFunctions(m)
	if err != nil {
		return false, err
	}
	if isRoot(e) {
		return r == s.atZero, nil
	}
	f := s.holder(e.Offset)
	switch {
	case f == nil:
		return c.AddressDecides() || c.rootHolds(r.Low, r.Low), nil
	case len(f.live) > 0 && !f.hasDropped: // do not check r: compilers let a scope stray outside its function
		return true, nil
	}
	holds := func(live program.Range) bool { return live.Contains(r.Low) }
	return slices.ContainsFunc(f.live, holds), m.Spend(int64(len(f.live)), "range lists")
}

// rootHolds reports whether one range of the root that may be live holds [low, high). It is true if the root
// has no ranges.
func (c *Liveness) rootHolds(low, high uint64) bool {
	return !c.hasRanges || c.rootRanges.Holds(low, high)
}

// BareLiveness returns the Liveness for a line table that no unit names, as when a tool has removed .debug_info.
func (m *Module) BareLiveness() *Liveness {
	c := &Liveness{Module: m}
	if !m.unplaced {
		c.droppedEnd = maxDroppedStart + 1
	}
	return c
}

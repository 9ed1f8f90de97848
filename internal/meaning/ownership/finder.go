package ownership

import (
	"slices"

	"github.com/dwarfdump/dwarfdump/internal/base/work"
	"github.com/dwarfdump/dwarfdump/internal/meaning/addrspace"
	"github.com/dwarfdump/dwarfdump/internal/meaning/spans"
)

// A FinderUnit is a Unit that can also say where its functions lie.
type FinderUnit interface {
	comparable
	Unit
	// FunctionSpans returns the code of the unit's live functions. A Finder asks for it only if
	// the root and the line table may not say where all the unit's code lies.
	FunctionSpans(*work.Meter) ([]spans.Span, error)
}

// A Finder finds the owners of single addresses in one module. It reads the roots of all units only
// once .debug_aranges fails to lead to an owner. It is safe for concurrent use.
type Finder[U FinderUnit] struct {
	Space  *addrspace.Space
	Module *addrspace.Module
	// UnitAt returns the unit at an offset in .debug_info, or the zero U if none starts there.
	// It fails only with a transient error.
	UnitAt func(offset uint64) (U, error)
	// Units returns all the units that may have code, in order. With damage it returns the sound ones.
	Units func() ([]U, error)
	// Scan calls visit with each index of units, on every core. Like program.Scan it goes on past damage.
	Scan func(m *work.Meter, units []U, visit func(i int) error) error

	groups [2]work.Lazy[*group[U]] // the results of readListed and readClaimed
}

// A group holds the candidates of the package's rule, by address: either the units that .debug_aranges
// lists, or all units with the code that each claims.
type group[U FinderUnit] struct {
	spans  spans.Table
	unit   func(item int) (U, error) // returns the unit for the Item of a span, or the zero U
	damage error                     // why some units may be missing
}

// Find returns the owner of addr, or else the first candidate that has a function there, or else the zero U.
// It calls probe for each candidate, in the order of the package's rule, to learn what the candidate has at
// addr. An error from probe ends the search. If Find finds no unit, its error is any damage that kept a unit
// from being a candidate. It lowers limit to the address at which the candidates could change.
func (f *Finder[U]) Find(m *work.Meter, addr uint64, limit *spans.Limit, probe func(U) (hasRow, hasFunction bool, err error)) (U, error) {
	var none, withFunction U
	var g *group[U]
	for i, read := range [...]func(*work.Meter) (*group[U], error){f.readListed, f.readClaimed} {
		var err error
		if g, err = f.groups[i].Get(func() (*group[U], error) { return read(m) }); err != nil {
			return none, err
		}
		for span := range g.spans.CoveringUntil(addr, limit) {
			var hasRow, hasFunction bool
			u, err := g.unit(span.Item)
			if u != none {
				hasRow, hasFunction, err = probe(u)
			}
			switch {
			case hasRow:
				return u, err
			case err != nil && withFunction != none: // damage in another unit does not hide the function
				return withFunction, work.UnlessDamage(err)
			case err != nil:
				return none, err
			case hasFunction && withFunction == none:
				withFunction = u
			}
		}
		if withFunction != none {
			return withFunction, nil
		}
	}
	return none, g.damage
}

// readListed returns the units that .debug_aranges lists. It calls UnitAt for a unit only once that is a candidate.
func (f *Finder[U]) readListed(*work.Meter) (*group[U], error) {
	listed, err := readListing(f.Module)
	units := map[int]*work.Lazy[U]{}
	for _, s := range listed {
		if units[s.Item] == nil {
			units[s.Item] = new(work.Lazy[U])
		}
	}
	return &group[U]{spans: spans.NewTable(listed), unit: func(offset int) (U, error) {
		return units[offset].Get(func() (U, error) { return f.UnitAt(uint64(offset)) })
	}}, err
}

// readClaimed returns all units with their claims, for which it reads the root of each.
func (f *Finder[U]) readClaimed(m *work.Meter) (*group[U], error) {
	var errs work.Errors
	units, err := f.Units()
	if errs.Stop(err) {
		return nil, err
	}
	claims := make([][]spans.Span, len(units))
	err = f.Scan(m, units, func(i int) (err error) {
		claims[i], err = f.claimedBy(m, units[i], i)
		return err
	})
	if errs.Stop(err) {
		return nil, err
	}
	unit := func(i int) (U, error) { return units[i], nil }
	return &group[U]{spans.NewTable(slices.Concat(claims...)), unit, errs.Err()}, nil
}

// claimedBy returns the code that u claims, with item as the Item of each span. A function may have code
// that has no row, so claimedBy adds the unit's functions in two cases: if the unit has neither ranges nor
// rows, and if it has rows outside its ranges.
func (f *Finder[U]) claimedBy(m *work.Meter, u U, item int) ([]spans.Span, error) {
	c, err := readClaim(m, f.Space, u, item)
	err = work.WorstError(err, m.Spend(SpanCost*int64(len(c.root)), "range lists"))
	root, damage := u.Root()
	if damage != nil || BorrowsLines(root) || work.IsTransient(err) {
		return nil, err
	}
	var functions []spans.Span
	if hasLines := len(c.lines) > 0; !root.HasRanges() && !hasLines || root.HasRanges() && hasLines && c.outsideRoot(nil) != nil {
		functions, damage = u.FunctionSpans(m)
	}
	return slices.Concat(c.root, c.lines, withItem(functions, item)), work.WorstError(err, damage)
}

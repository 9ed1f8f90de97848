package locations

import (
	"debug/dwarf"
	"slices"

	"github.com/dwarfdump/dwarfdump/internal/base/work"
	"github.com/dwarfdump/dwarfdump/internal/meaning/naming"
	"github.com/dwarfdump/dwarfdump/internal/program"
)

// allLocals returns the variables of a subprogram or an inlined subroutine, and of all its blocks.
func (q *query) allLocals(function program.Entry) ([]local, error) {
	c := &localFinder{query: q, scopes: []program.Entry{function}}
	list, err := c.appendLocals(nil, 0)
	if err != nil {
		return nil, err
	}
	err = q.walk(function, func(e, _ program.Entry) (enter bool, err error) {
		if naming.IsBlock(e.Tag()) && hasCode(e) {
			c.scopes = append(c.scopes[:1], e)
			list, err = c.appendLocals(list, 1)
		}
		return true, err
	})
	return list, err
}

// FunctionVariables returns the variables of a subprogram or an inlined subroutine, each with Locations
// set.
func (x *Index) FunctionVariables(m *work.Meter, function program.Entry) ([]Variable, error) {
	q := x.query(m)
	list, err := q.allLocals(function)
	all := make([]Variable, len(list))
	for i := 0; i < len(list) && err == nil; i++ {
		all[i].Declaration = &list[i].Declaration
		all[i].Locations, _, err = q.allLocations(list[i].Entry, dwarf.AttrLocation)
	}
	if err != nil {
		return nil, err
	}
	return all, nil
}

// FunctionVariablesAt returns the same variables as FunctionVariables, each with its Location at addr.
// It returns false if addr lies outside function or, for an inlined subroutine, outside the subprogram
// around it. If only the unwind rule is damaged, the variables are returned with that error.
func (x *Index) FunctionVariablesAt(m *work.Meter, function program.Entry, addr uint64) ([]Variable, bool, error) {
	q := x.query(m)
	here, err := q.locatorAround(function, addr)
	if here == nil || err != nil {
		return nil, false, err
	}
	start, hasStart, err := q.addresses.Start(m, function)
	entered := start == addr
	if !hasStart && err == nil { // an inlined call that has no code left may still say where it was entered
		entered, err = q.hasEntryPC(function, addr)
	}
	if err != nil {
		return nil, true, err
	}
	list, err := q.allLocals(function)
	all := make([]Variable, len(list))
	for i := 0; i < len(list) && err == nil; i++ {
		v := &list[i]
		all[i].Declaration = &v.Declaration
		all[i].Location, err = here.locateInBlock(v, entered)
	}
	if err != nil {
		return nil, true, err
	}
	return all, true, here.damage
}

// locatorAround returns a locator for the subprogram that is, or encloses, function. It returns nil if
// addr lies outside that subprogram.
func (q *query) locatorAround(function program.Entry, addr uint64) (_ *locator, err error) {
	for function.Valid() && function.Tag() != dwarf.TagSubprogram {
		function, err = function.Parent()
	}
	if err != nil {
		return nil, err
	}
	inside, err := q.covers(function, addr)
	if !inside || err != nil {
		return nil, err
	}
	return q.newLocator(function, addr)
}

func (q *query) covers(e program.Entry, addr uint64) (bool, error) {
	ranges, err := q.space.AppendRanges(q.meter, nil, e)
	return slices.ContainsFunc(ranges, func(r program.Range) bool { return r.Contains(addr) }), err
}

// hasEntryPC reports whether e's DW_AT_entry_pc, or else its DW_AT_low_pc, is addr.
func (q *query) hasEntryPC(e program.Entry, addr uint64) (bool, error) {
	v, ok := e.Value(attrOrOlder(e, dwarf.AttrEntrypc, dwarf.AttrLowpc))
	if !ok || !v.Class.IsAddress() {
		return false, nil
	}
	start, err := e.Unit.Address(&v)
	return q.moduleOf(e.Unit).CodeAddress(start) == addr, err
}

// locateInBlock returns where v is at the locator's address, with Base set. If v's block does not cover
// the address, v is OptimizedOut unless it is static. entered says that v's function, which may be an
// inlined call, is entered at the address.
func (lc *locator) locateInBlock(v *local, entered bool) (Location, error) {
	here := lc.point
	if entered && v.Parameter {
		here.isStart, here.asPassed = true, true
	}
	l, err := lc.locationAt(v.Entry, dwarf.AttrLocation, here)
	if err == nil {
		err = lc.correct(v.Entry, &l)
	}
	if err != nil {
		return l, err
	}
	inScope := true
	if v.depth > 0 && l.staticPart() == nil {
		inScope, err = lc.covers(v.scope, lc.addr)
	}
	if !inScope || err != nil {
		return Location{Kind: OptimizedOut}, err
	}
	err = lc.setBases(&l, 0)
	return l, err
}

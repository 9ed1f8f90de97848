package addrspace

import (
	"cmp"
	"debug/dwarf"
	"slices"

	"github.com/dwarfdump/dwarfdump/internal/base/work"
	"github.com/dwarfdump/dwarfdump/internal/decode/die"
	"github.com/dwarfdump/dwarfdump/internal/decode/line"
	"github.com/dwarfdump/dwarfdump/internal/decode/lists"
	"github.com/dwarfdump/dwarfdump/internal/meaning/spans"
	"github.com/dwarfdump/dwarfdump/internal/program"
)

// An address that zeros have overwritten is lost, and looks like one of code that the linker dropped. But a unit states
// its addresses twice, in its entries and in its line table, and a linker drops code from both. This file reports an
// address as lost where the two disagree.

func lostError(e program.Entry) error {
	return e.Errorf("the address of code that the linker kept reads as that of dropped code: zeros may have overwritten it")
}

// CheckDropped returns an error if r, a range of e that seems to be of dropped code, must have lost its address instead.
// That is so if neither the root nor the line table has any dropped code, or if the root has lost an address too.
func (c *Liveness) CheckDropped(m *work.Meter, e program.Entry, r program.Range) error {
	switch {
	case r.Low >= r.High || !c.hasRanges || c.rewritten || isRoot(e):
		return nil
	case c.rootHasDropped:
		return c.CheckRoot(m)
	case r.Low >= c.firstCode:
		return nil
	}
	keptAll, err := c.keptAllLines.Get(func() (bool, error) {
		table, err := c.lineTable(m)
		if table == nil || err != nil {
			return false, work.UnlessDamage(err)
		}
		_, keptAll := c.runLines(table)
		return keptAll, nil
	})
	if keptAll {
		return lostError(e)
	}
	return err
}

// CheckRoot returns an error if the unit's root has lost an address. Zeros in .debug_addr can do that to the root and to
// its functions at once. If the root has dropped code, CheckRoot reads the unit's line table, once.
func (c *Liveness) CheckRoot(m *work.Meter) error {
	if !c.rootHasDropped || c.main.Sections.Addr.Size == 0 || c.rewritten {
		return nil
	}
	_, err := c.rootCompared.Get(func() (none struct{}, _ error) { return none, c.compareRoot(m) })
	return err
}

// addressSkim picks each index into .debug_addr, each range list, and the location of each variable that may be global.
var addressSkim = program.NewSkim(func(a *die.Abbrev, attr dwarf.Attr) bool {
	return mayLocateGlobal(a, attr) || attr == dwarf.AttrRanges ||
		slices.ContainsFunc(a.Specs, func(s die.Spec) bool { return s.Attr == attr && s.Class == die.ClassAddressIndex })
})

// CheckEntries returns an error if an entry of u, which is the unit or its split unit, has lost an address in .debug_addr or
// that of a global variable. It is for a caller who will not ask about each entry. It fails with no other damage.
func (c *Liveness) CheckEntries(m *work.Meter, u *program.Unit) error {
	if err := c.CheckRoot(m); err != nil {
		return err
	}
	for pick, err := range addressSkim.Of(u) {
		if err == nil && c.rootHasDropped && pick.Attr != dwarf.AttrLocation { // CheckRoot has judged the unit's code
			continue
		}
		var e program.Entry
		isZero := false
		if err == nil {
			e, isZero, err = pointsAtZero(m, u, pick)
		}
		switch {
		case err != nil:
			return work.UnlessDamage(err)
		case isZero && pick.Attr == dwarf.AttrLocation:
			_, err = c.KeepsVariable(e, 0)
		case isZero:
			err = c.checkInFunction(m, e)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// checkInFunction is CheckDropped for an entry with an address of 0. A tool that removes dropped code from the entries may
// leave such an address in a function that it has left no code.
func (c *Liveness) checkInFunction(m *work.Meter, e program.Entry) error {
	lost := c.CheckDropped(m, e, program.Range{High: 1})
	if lost == nil {
		return nil
	}
	functions, err := c.readFunctions(m)
	if err != nil || functions.holder(e.Offset) == nil {
		return err
	}
	return lost
}

// pointsAtZero reports whether a pick of addressSkim gives the address 0. If so, it also returns the pick's entry.
func pointsAtZero(m *work.Meter, u *program.Unit, pick *die.Pick) (e program.Entry, isZero bool, err error) {
	v := u.Value(pick)
	if v.Attr == dwarf.AttrRanges {
		if u.Version < 5 { // its entries have no indexes
			return e, false, nil
		}
		list, err := u.List(&v)
		for err == nil && !isZero && list.Next() {
			isZero = lists.BaseAddressx <= list.Kind && list.Kind <= lists.StartxLength && list.Resolved && list.Low == 0
			err = m.Spend(int64(list.Pos()-list.Offset), "range lists")
		}
		if !isZero {
			return e, false, cmp.Or(err, list.Err())
		}
		v = die.Value{Class: die.ClassAddress}
	} else if v.Attr == dwarf.AttrLocation {
		var isStatic bool
		if v, isStatic = staticAddress(u, &v); !isStatic {
			return e, false, nil
		}
	}
	if address, err := u.Address(&v); address != 0 || err != nil {
		return e, false, err
	}
	e, err = u.EntryAt(pick.Entry)
	return e, true, err
}

// lineTable returns the parameters of the unit's line table, or nil if it has none. It charges m for the program.
func (c *Liveness) lineTable(m *work.Meter) (*line.Table, error) {
	off, ok := c.main.LinesOffset()
	section, err := c.main.Sections.Line.Load()
	if !ok || err != nil {
		return nil, err
	}
	table, err := line.ReadParameters(section, off)
	if err != nil {
		return nil, err
	}
	return table, m.Spend(int64(table.End-table.Program), "line tables")
}

// runLines returns the runs of table that may be live, and whether it has runs and all are. A damaged table has none.
func (c *Liveness) runLines(table *line.Table) (live []line.Run, keptAll bool) {
	outline, err := table.Outline(c.isaBit)
	if err != nil {
		return nil, false
	}
	live = slices.DeleteFunc(outline.Runs, func(run line.Run) bool { return run.First.Tombstoned || !c.MayBeCode(run.First.Address) })
	return live, len(live) > 0 && len(live) == len(outline.Runs)
}

// compareRoot returns an error if the root lacks a live run of the line table, and has a range below all code in its place.
// Unless the linker kept all of the unit's code, that range must have the run's length. Other damage is no evidence.
func (c *Liveness) compareRoot(m *work.Meter) error {
	table, err := c.lineTable(m)
	if table == nil || err != nil {
		return work.UnlessDamage(err)
	}
	root, err := c.main.Root()
	var ranges []program.Range
	if err == nil {
		ranges, err = c.appendStated(m, nil, root)
	}
	if err != nil {
		return work.UnlessDamage(err)
	}
	stated := c.codeSpans(slices.Clone(ranges))
	if lacks, err := c.mayLackCode(m, table, stated); !lacks || err != nil {
		return err
	}
	lengths := map[uint64]bool{}
	for _, r := range ranges {
		if r.Low < c.firstCode && r.Low < r.High {
			lengths[r.High-r.Low] = true
		}
	}
	live, keptAll := c.runLines(table)
	for _, run := range RunSpans(live) {
		if !lengths[run.High-run.Low] && (!keptAll || len(lengths) == 0) || len(spans.Overlapping(stated, run)) > 0 {
			continue
		}
		if own, err := c.isOwnCode(m, run); own || err != nil {
			return cmp.Or(err, lostError(root))
		}
	}
	return nil
}

// mayLackCode reports whether a sequence of table may start in code of the unit that stated lacks. It saves running nearly
// every table.
func (c *Liveness) mayLackCode(m *work.Meter, table *line.Table, stated []spans.Span) (bool, error) {
	for addr := range table.SetAddresses(c.main.AddrSize) {
		addr &^= c.isaBit
		if start := (spans.Span{Low: addr, High: addr + 1}); c.MayBeCode(addr) && !spans.Covers(stated, start) {
			if unclaimed, err := c.isUnclaimed(m, start); unclaimed || err != nil {
				return unclaimed, err
			}
		}
	}
	return false, nil
}

// isUnclaimed reports whether no root states any of code, and exactly one function symbol starts where it does.
func (m *Module) isUnclaimed(meter *work.Meter, code spans.Span) (bool, error) {
	stated, err := m.statedByRoots.Get(func() ([]spans.Span, error) { return m.readRoots(meter) })
	if err != nil || len(spans.Overlapping(stated, code)) > 0 {
		return false, err
	}
	symbols, err := m.Symbols()
	return err == nil && len(symbols.code().sized.StartingAt(code.Low)) == 1, err
}

// isOwnCode reports whether the code of a run must be the unit's own. It need not be if the linker has folded equal functions
// into one: that drops a function from the entries, but points its rows at the copy that is kept. The copy then has
// another unit, a second symbol, or a symbol of another name.
func (c *Liveness) isOwnCode(m *work.Meter, run spans.Span) (bool, error) {
	if unclaimed, err := c.isUnclaimed(m, run); !unclaimed {
		return false, err
	}
	symbols, err := c.Symbols()
	if err != nil {
		return false, err
	}
	functions, _, err := c.listRanges(m, new(unitFunctions))
	for _, f := range functions {
		if err != nil {
			break
		}
		var want expectedSymbol
		if want, err = expectSymbol(f.entry); err == nil && want.matches(symbols.CodeAt(run.Low)) == kept {
			return true, nil
		}
	}
	return false, err
}

// readRoots returns the code that the roots of the module's units state. It leaves out damaged units.
func (m *Module) readRoots(meter *work.Meter) ([]spans.Span, error) {
	units, err := m.Sections.Units()
	var all []program.Range
	for _, u := range units {
		if work.IsTransient(err) {
			break
		}
		var root program.Entry
		if root, err = u.Root(); err == nil {
			all, err = m.appendStated(meter, all, root)
		}
	}
	return m.codeSpans(all), work.UnlessDamage(err)
}

// codeSpans returns the union of those ranges that may be of live code. It overwrites ranges.
func (m *Module) codeSpans(ranges []program.Range) []spans.Span {
	ranges = slices.DeleteFunc(ranges, func(r program.Range) bool { return !m.MayBeCode(r.Low) })
	return spans.Union(AppendSpans(nil, ranges, 0))
}

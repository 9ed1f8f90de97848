package locations

import (
	"debug/dwarf"
	"sync"

	"github.com/dwarfdump/dwarfdump/internal/base/work"
	"github.com/dwarfdump/dwarfdump/internal/decode/cfi"
	"github.com/dwarfdump/dwarfdump/internal/meaning/addrspace"
	"github.com/dwarfdump/dwarfdump/internal/program"
	"github.com/dwarfdump/dwarfdump/internal/query/addresses"
	"github.com/dwarfdump/dwarfdump/internal/query/unwind"
)

// A locator finds where the variables of one function are at one address. It also sets their Base. For
// that it works out the frame base and the canonical frame address (CFA), each when it is first needed.
type locator struct {
	*query
	function program.Entry // a subprogram, never an inlined subroutine
	start    uint64        // where function is entered, if it has live code
	point
	frames    []addresses.Frame // the inlined calls at the address; read on first use
	base, cfa *Location
	triedCFA  bool         // findCFA has been called
	damage    error        // in the unwind rules or the line table, which cost a location only its Base or its check
	layout    *frameLayout // read on first use
}

func (q *query) newLocator(function program.Entry, addr uint64) (*locator, error) {
	start, ok, err := q.addresses.Start(q.meter, function)
	here := point{addr: addr, isStart: ok && start == addr}
	return &locator{query: q, function: function, start: start, point: here}, err
}

// maxPointerDepth bounds a chain of implicit pointers to implicit pointers, which can form a cycle.
const maxPointerDepth = 4

// locate returns where e is, with Base set. depth counts the implicit pointers that led to e.
func (lc *locator) locate(e program.Entry, depth int) (Location, error) {
	l, err := lc.locationAt(e, dwarf.AttrLocation, lc.point)
	if err == nil {
		err = lc.correct(e, &l)
	}
	if err == nil {
		err = lc.setBases(&l, depth)
	}
	return l, err
}

// setBases sets the Base of l and of its pieces.
func (lc *locator) setBases(l *Location, depth int) (err error) {
	for i := 0; i < len(l.Pieces) && err == nil; i++ {
		err = lc.setBases(&l.Pieces[i].Location, depth)
	}
	switch l.Kind {
	case ImplicitPointer:
		if l.Target.Valid() && depth < maxPointerDepth {
			l.Base = new(Location)
			*l.Base, err = lc.locate(l.Target, depth+1)
		}
	case AtFrameOffset:
		if lc.base == nil {
			err = lc.findBase()
		}
		if l.Base = lc.base; err == nil {
			err = lc.spend(locationCost * (1 + len(lc.base.Pieces))) // package loader copies the base for each variable
		}
	case AtCFAOffset:
		if !lc.triedCFA {
			lc.cfa, err = lc.findCFA()
			lc.triedCFA = true
		}
		l.Base = lc.cfa
	}
	return err
}

// findCFA returns the CFA as a register plus an offset, or nil if it is anything else. Damage also
// gives nil, and is only noted in lc.damage, because a location is still right without its Base.
func (lc *locator) findCFA() (cfa *Location, err error) {
	err = lc.withUnwindRow(lc.moduleOf(lc.function.Unit), lc.addr, func(row *unwind.Cursor) {
		if rule := &row.CFA; rule.Kind == cfi.RuleRegister {
			name := row.Table.Registers.ABIName(rule.Base)
			cfa = &Location{Kind: AtRegisterOffset, Register: rule.Base, RegisterName: name, Offset: rule.Offset}
		}
	})
	lc.damage = work.WorstError(lc.damage, err)
	return cfa, work.UnlessDamage(err)
}

var cursors = sync.Pool{New: func() any { return new(unwind.Cursor) }}

// withUnwindRow passes the unwind row at addr, if there is one, to visit, which must not keep the row.
func (q *query) withUnwindRow(module *addrspace.Module, addr uint64, visit func(*unwind.Cursor)) error {
	table, err := q.unwinding.Table(q.meter, module)
	if err != nil {
		return err
	}
	row := cursors.Get().(*unwind.Cursor)
	defer cursors.Put(row)
	defer row.Release()
	found, err := table.Find(row, addr)
	if found {
		visit(row)
	}
	return err
}

// findBase sets lc.base from the function's DW_AT_frame_base.
func (lc *locator) findBase() error {
	base, err := lc.locationAt(lc.function, dwarf.AttrFrameBase, lc.point)
	lc.base, base.IsValue = &base, false
	switch base.Kind {
	case InRegister: // the frame base is what the register holds
		base.Kind = AtRegisterOffset
	case AtCFAOffset:
		return lc.setBases(&base, 0)
	}
	return err
}

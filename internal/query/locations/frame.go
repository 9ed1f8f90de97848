package locations

import (
	"debug/dwarf"
	"sync"

	"github.com/dwarfdump/dwarfdump/internal/decode/cfi"
	"github.com/dwarfdump/dwarfdump/internal/program"
	"github.com/dwarfdump/dwarfdump/internal/query/addresses"
	"github.com/dwarfdump/dwarfdump/internal/query/unwind"
)

// findCFA returns the canonical frame address, or nil unless that is a register plus an
// offset. Damage gives nil too, and is kept for the end: a location is right without its base.
func (f *stackFrame) findCFA() (*Location, error) {
	table, err := f.unwinding.Table(f.meter, f.moduleOf(f.function.Unit))
	if err != nil {
		return nil, err
	}
	row := cursors.Get().(*unwind.Cursor)
	defer cursors.Put(row)
	defer row.Release()
	var found bool
	found, f.damage = table.Find(row, f.addr)
	if !found || row.CFA.Kind != cfi.RuleRegister {
		return nil, nil
	}
	base, name := row.CFA.Base, table.Registers.ABIName(row.CFA.Base)
	return &Location{Kind: RegisterOffset, Register: base, RegisterName: name, Offset: row.CFA.Offset}, nil
}

var cursors = sync.Pool{New: func() any { return new(unwind.Cursor) }}

// A stackFrame finds the bases of one function at one point, when a location first needs them.
type stackFrame struct {
	*query
	function program.Entry
	start    uint64 // of the function, if it has live code
	point
	frames    []addresses.Frame // once a position is needed
	base, cfa *Location
	hasCFA    bool  // cfa has been looked for
	damage    error // that hides cfa
}

func (q *query) newStackFrame(function program.Entry, addr uint64) (*stackFrame, error) {
	start, ok, err := q.addresses.Start(q.meter, function)
	here := point{addr: addr, isEntry: ok && start == addr}
	return &stackFrame{query: q, function: function, start: start, point: here}, err
}

// maxPointerDepth bounds implicit pointers to implicit pointers, which can form a cycle.
const maxPointerDepth = 4

// locate returns where a variable is, with its bases. depth counts the implicit pointers that led to it.
func (f *stackFrame) locate(e program.Entry, depth int) (Location, error) {
	l, err := f.at(e, dwarf.AttrLocation, f.point)
	if err == nil {
		err = f.resolve(&l, depth)
	}
	return l, err
}

// resolve sets the Base of l and of its pieces.
func (f *stackFrame) resolve(l *Location, depth int) (err error) {
	for i := 0; i < len(l.Pieces) && err == nil; i++ {
		err = f.resolve(&l.Pieces[i].Location, depth)
	}
	switch l.Kind {
	case ImplicitPointer:
		if l.Target.Valid() && depth < maxPointerDepth {
			l.Base = new(Location)
			*l.Base, err = f.locate(l.Target, depth+1)
		}
	case FrameOffset:
		if f.base == nil {
			err = f.findBase()
		}
		if l.Base = f.base; err == nil {
			err = f.spend(locationCost * (1 + len(f.base.Pieces))) // the caller copies it
		}
	case CFAOffset:
		if !f.hasCFA {
			f.cfa, err = f.findCFA()
			f.hasCFA = true
		}
		l.Base = f.cfa
	}
	return err
}

func (f *stackFrame) findBase() error {
	base, err := f.at(f.function, dwarf.AttrFrameBase, f.point)
	f.base, base.IsValue = &base, false
	switch base.Kind {
	case Register: // the frame base is what the register holds
		base.Kind = RegisterOffset
	case CFAOffset:
		return f.resolve(&base, 0)
	}
	return err
}

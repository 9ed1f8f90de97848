package locations

import (
	"cmp"
	"debug/dwarf"
	"sync"

	"github.com/dwarfdump/dwarfdump/internal/decode/cfi"
	"github.com/dwarfdump/dwarfdump/internal/meaning/space"
	"github.com/dwarfdump/dwarfdump/internal/program"
	"github.com/dwarfdump/dwarfdump/internal/query/unwind"
)

// findCFA returns the canonical frame address at addr, or nil unless that is a register plus an
// offset. Damage gives nil too: a location is right without its base.
func (q *query) findCFA(module *space.Module, addr uint64) (*Location, error) {
	table, err := q.unwinding.Table(q.meter, module)
	if err != nil {
		return nil, err
	}
	row := cursors.Get().(*unwind.Cursor)
	defer cursors.Put(row)
	found, _ := table.Find(row, addr) // it reads nothing, so its error is damage
	if !found || row.CFA.Kind != cfi.RuleRegister {
		return nil, nil
	}
	base := row.CFA.Base
	return &Location{Kind: RegisterOffset, Register: base, RegisterName: table.Registers.ABIName(base), Offset: row.CFA.Offset}, nil
}

var cursors = sync.Pool{New: func() any { return new(unwind.Cursor) }}

// A stackFrame finds the bases of one function at one point, when a location first needs them.
type stackFrame struct {
	*query
	function program.Entry
	point
	base, cfa *Location
	hasCFA    bool // cfa has been looked for
}

func (q *query) newStackFrame(function program.Entry, addr uint64) (*stackFrame, error) {
	ranges, err := q.space.AppendRanges(q.meter, nil, function)
	return &stackFrame{query: q, function: function, point: point{addr, len(ranges) > 0 && ranges[0].Low == addr}}, err
}

// resolve sets the Base of l and of its pieces.
func (f *stackFrame) resolve(l *Location) (err error) {
	for i := range l.Pieces {
		err = cmp.Or(err, f.resolve(&l.Pieces[i].Location))
	}
	switch l.Kind {
	case FrameOffset:
		if f.base == nil {
			err = f.findBase()
		}
		if l.Base = f.base; err == nil {
			err = f.spend(locationCost * (1 + len(f.base.Pieces))) // the caller copies it
		}
	case CFAOffset:
		if !f.hasCFA {
			f.cfa, err = f.findCFA(f.moduleOf(f.function.Unit), f.addr)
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
		return f.resolve(&base)
	}
	return err
}

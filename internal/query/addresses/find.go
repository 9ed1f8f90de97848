package addresses

import (
	"github.com/dwarfdump/dwarfdump/internal/base/work"
	"github.com/dwarfdump/dwarfdump/internal/meaning/addrspace"
	"github.com/dwarfdump/dwarfdump/internal/meaning/spans"
	"github.com/dwarfdump/dwarfdump/internal/program"
)

// A hit is the function and the row that one unit has at an address. The zero hit means that no unit has either.
type hit struct {
	unit      *unit
	functions *functions
	function  *function // nil if no function covers the address
	row       rowCursor // valid if hasRow
	hasRow    bool
	pathOf    uint32 // the file number of row.at.File
}

// find sets *h, which must be zero, from the unit that owns addr. Package ownership ranks the units that claim
// addr, and the first of those that has a row there owns it. If none has, find takes the first that has a function
// there. It lowers limit, which may be nil, to the address at which the unit, the function, the line sequence or
// the error could change.
func (x *Index) find(m *work.Meter, addr uint64, h *hit, limit *spans.Limit) error {
	mod := x.ModuleAt(addr)
	if err := x.check(); err != nil || mod == nil {
		return err
	}
	u, err := x.module(mod.Module).owners.Find(m, addr, limit, func(u *unit) (bool, bool, error) {
		*h = hit{}
		err := u.find(m, addr, h, limit)
		return h.hasRow, h.function != nil, err
	})
	if h.hasRow {
		return err
	}
	if *h = (hit{}); u == nil && err == nil {
		return x.module(mod.Module).checkRoots(m, addr, limit)
	} else if err != nil {
		return err
	}
	return u.find(m, addr, h, limit)
}

// find sets *h to the function and the row that this unit has at addr.
func (u *unit) find(m *work.Meter, addr uint64, h *hit, limit *spans.Limit) error {
	u.module.index.recent.add(u)
	all, err := u.liveFunctions(m)
	if err != nil {
		return err
	}
	*h = hit{unit: u, functions: all}
	if span, ok := all.spans.FindUntil(addr, limit); ok {
		h.function = &all.list[span.Item]
	} else if all.damage != nil {
		return all.damage
	}
	h.hasRow, err = u.seekRow(m, addr, &h.row, limit)
	if h.hasRow && h.function != nil {
		return h.pickFolded(m, addr, limit)
	}
	return err
}

// pickFolded chooses among several functions that start at one address, so that the function's name fits the
// row. When a linker folds equal functions into one, the entry and the line sequence of each still point at the
// code. pickFolded takes the function whose declaration is on, or nearest before, the first line of the row's
// sequence.
func (h *hit) pickFolded(m *work.Meter, addr uint64, limit *spans.Limit) error {
	const mostTried = 1024
	folded := make([]spans.Span, 0, 2)
	for span := range h.functions.spans.CoveringUntil(addr, limit) {
		if len(folded) == mostTried || len(folded) > 0 && span.Low != folded[0].Low {
			break
		}
		folded = append(folded, span)
	}
	if len(folded) == 1 {
		return nil
	}
	lines, err := h.unit.liveSequences(m)
	if err != nil {
		return err
	}
	sequence, _ := lines.spans.Find(addr)
	first := &lines.runs[sequence.Item].First
	var bestLine uint64 // if no declaration fits, h keeps the first function
	for _, span := range folded {
		candidate := &h.functions.list[span.Item]
		e, err := h.functions.unit.EntryAt(candidate.offset)
		if err != nil {
			return err
		}
		file, line, err := addrspace.Declaration(e)
		if err != nil && !e.Unit.Program().Tolerates(err) {
			return err
		}
		if (file == addrspace.OtherFile || file == uint64(first.File)) && bestLine < line && line <= uint64(first.Line) {
			h.function, bestLine = candidate, line
		}
	}
	return nil
}

// FunctionAt returns the subprogram whose code holds addr, or the zero Entry.
func (x *Index) FunctionAt(m *work.Meter, addr uint64) (program.Entry, error) {
	var h hit
	if err := x.find(m, addr, &h, nil); err != nil || h.function == nil {
		return program.Entry{}, err
	}
	return h.functions.unit.EntryAt(h.function.offset)
}

// A Line is what the line table says of an address.
type Line struct {
	Unit *program.Unit // the skeleton, if the unit is split; nil if the file has no units, or the address is unknown
	Position
	HasRow bool
}

// LineAt returns the unit that has a row or a function at addr, and the position of any row.
func (x *Index) LineAt(m *work.Meter, addr uint64) (Line, error) {
	var h hit
	if err := x.find(m, addr, &h, nil); err != nil || h.unit == nil {
		return Line{}, err
	}
	at, err := h.position(m)
	return Line{h.unit.main, at, h.hasRow}, err
}

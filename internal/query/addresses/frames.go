package addresses

import (
	"debug/dwarf"
	"math"

	"github.com/dwarfdump/dwarfdump/internal/decode/die"
	"github.com/dwarfdump/dwarfdump/internal/program"
)

// A Position is a place in the source. What is unknown is zero.
type Position struct {
	File                        string
	Line, Column, Discriminator uint32
}

// A Frame is a function and the position in it.
type Frame struct {
	Name
	Position
	Entry program.Entry // not Valid if only a symbol or a line table knew
}

// AppendFrames appends the frames at addr, innermost first. There are none if nothing is known.
func (x *Index) AppendFrames(dst []Frame, addr uint64) ([]Frame, error) {
	h, err := x.find(addr)
	if err != nil {
		return dst, err
	}
	at, err := h.position()
	if err != nil {
		return dst, err
	}
	if h.function != nil {
		calls, err := h.calls()
		if err != nil {
			return dst, err
		}
		innermost := calls.innermost(addr)
		if !h.hasRow && innermost == 0 {
			symbol, _ := h.unit.module.symbolAt(addr) // the function is known without it
			at.File = string(symbol.File)
		}
		return h.appendStack(dst, calls, innermost, at, addr)
	}
	m := x.moduleAt(addr)
	if m == nil {
		return dst, nil
	}
	if err := x.checkText(); err != nil {
		return dst, err
	}
	symbol, err := m.symbolAt(addr)
	if err != nil || symbol.Name == nil && !h.hasRow {
		return dst, err
	}
	if !h.hasRow {
		at.File = string(symbol.File)
	}
	return append(dst, Frame{Name: *x.linkageName(symbol.Name), Position: at}), nil
}

func (h *hit) position() (Position, error) {
	if !h.hasRow {
		return Position{}, nil
	}
	path, err := h.unit.path(h.row.File)
	return Position{path, h.row.Line, h.row.Column, h.row.Discriminator}, err
}

// appendStack appends a frame for scope i, which is at that position, and one for each of its
// callers. addr is any address of the function.
func (h *hit) appendStack(dst []Frame, calls *scopeTree, i int, at Position, addr uint64) ([]Frame, error) {
	for ; i >= 0; i = int(calls.scopes[i].parent) {
		e, err := h.entries.EntryAt(calls.scopes[i].offset)
		if err != nil {
			return dst, err
		}
		name, err := h.unit.name(e, addr)
		if err != nil {
			return dst, err
		}
		dst = append(dst, Frame{*name, at, e})
		if at, err = h.unit.callPosition(e); err != nil {
			return dst, err
		}
	}
	return dst, nil
}

// callPosition returns where an inlined subroutine was called.
func (u *unit) callPosition(e program.Entry) (at Position, err error) {
	for v := range e.All() {
		switch n := uint32(min(v.Uint, math.MaxUint32)); v.Attr {
		case dwarf.AttrCallFile:
			at.File, err = u.path(n)
		case dwarf.AttrCallLine:
			at.Line = n
		case dwarf.AttrCallColumn:
			at.Column = n
		case die.AttrGNUDiscriminator:
			at.Discriminator = n
		}
	}
	return at, err
}

// A Line is what the line table says of an address.
type Line struct {
	Unit *program.Unit // a skeleton, if the unit is split; nil if there is none
	Position
	HasRow bool
}

// LineAt returns the unit that has a function or a line at addr, and the row there.
func (x *Index) LineAt(addr uint64) (Line, error) {
	h, err := x.find(addr)
	if err != nil || h.unit == nil {
		return Line{}, err
	}
	at, err := h.position()
	return Line{h.unit.main, at, h.hasRow}, err
}

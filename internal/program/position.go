package program

import (
	"debug/dwarf"
	"math"
)

// A Position is a place in the source. What is not recorded is zero.
type Position struct {
	File         string
	Line, Column int
}

// Position returns where e is declared. A definition leaves out each part that it shares with
// its origin, whose file number counts in the origin's unit.
func (e Entry) Position() (p Position, err error) {
	if p.Line, err = e.coordinate(dwarf.AttrDeclLine); err != nil {
		return Position{}, err
	}
	if p.Column, err = e.coordinate(dwarf.AttrDeclColumn); err != nil {
		return Position{}, err
	}
	holder, err := e.Holder(dwarf.AttrDeclFile)
	number, ok := holder.Constant(dwarf.AttrDeclFile)
	if !ok {
		return p, err
	}
	table, err := holder.Unit.Lines()
	if table == nil {
		return p, err
	}
	dir, err := holder.Unit.CompDir()
	if path, ok := table.Path(number, dir); ok {
		p.File = path
	}
	return p, err
}

func (e Entry) coordinate(attr dwarf.Attr) (int, error) {
	holder, err := e.Holder(attr)
	n, _ := holder.Constant(attr)
	return int(min(n, math.MaxInt32)), err
}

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
	if p.Line, err = e.DeclLine(); err != nil {
		return Position{}, err
	}
	if p.Column, err = e.coordinate(dwarf.AttrDeclColumn); err != nil {
		return Position{}, err
	}
	holder, err := e.Holder(dwarf.AttrDeclFile)
	if err == nil && !holder.Valid() && p.Line > 0 {
		holder, err = e.zigFile()
	}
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

// zigFile returns the scope around e that names a file, if e is in Zig, which names it only there.
func (e Entry) zigFile() (Entry, error) {
	const langZig, attrZigParent, mostScopes = 0x27, 0x2ccd, 256
	root, err := e.Unit.Root()
	if code, _ := root.Constant(dwarf.AttrLanguage); code != langZig {
		return Entry{}, err
	}
	for n := 0; n < mostScopes && err == nil && e.Valid() && !e.Has(dwarf.AttrDeclFile); n++ {
		if e.Has(attrZigParent) {
			e, err = e.Ref(attrZigParent)
		} else {
			e, err = e.Parent()
		}
	}
	return e, err
}

// DeclLine returns the line of Position, which takes no line table to find.
func (e Entry) DeclLine() (int, error) { return e.coordinate(dwarf.AttrDeclLine) }

func (e Entry) coordinate(attr dwarf.Attr) (int, error) {
	holder, err := e.Holder(attr)
	n, _ := holder.Constant(attr)
	return int(min(n, math.MaxInt32)), err
}

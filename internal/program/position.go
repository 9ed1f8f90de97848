package program

import (
	"debug/dwarf"
	"math"
	"strings"

	"github.com/dwarfdump/dwarfdump/internal/base/work"
)

// A Position is a file, line and column of the source. A part that is not recorded is zero.
type Position struct {
	File         string
	Line, Column int
}

// Position returns where e is declared. Each part comes from the nearest of Origins that has it, since
// a definition leaves out what it shares with its declaration. The file number is looked up in the
// line table of the unit whose entry has that number.
func (e Entry) Position() (p Position, err error) {
	if p.Line, err = e.DeclLine(); err != nil {
		return Position{}, err
	}
	if p.Column, err = e.coordinate(dwarf.AttrDeclColumn); err != nil {
		return Position{}, err
	}
	holder, err := e.OriginWith(dwarf.AttrDeclFile)
	if err == nil && !holder.Valid() && p.Line > 0 {
		holder, err = e.zigFileScope()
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
		p.File = holder.Unit.SourcePath(path)
	}
	return p, err
}

// EmbeddedSource returns the text that u's line table holds for the file at path, or nil.
func (u *Unit) EmbeddedSource(m *work.Meter, path string) ([]byte, error) {
	table, err := u.Lines()
	if table == nil || !table.HasSource {
		return nil, err
	}
	dir, err := u.CompDir()
	for i := 0; i < len(table.Files) && err == nil; i++ {
		listed, _ := table.Path(uint64(i), dir)
		if source := table.Files[i].Extra.Source; len(source) > 0 && u.SourcePath(listed) == path {
			return source, m.Spend(int64(len(source)), "embedded source")
		}
		err = m.Spend(int64(len(listed)), "paths")
	}
	return nil, err
}

// SourcePath returns a path from u's line table as answers give it. Go's linker does not know where a relative
// path starts, as after -trimpath, and names the directory "." in its place. That is left out, as Go's own table does.
func (u *Unit) SourcePath(path string) string {
	if rest, isRelative := strings.CutPrefix(path, "./"); isRelative && u.Language() == langGo {
		return rest
	}
	return path
}

// The values of DW_AT_language that this package needs. Package language has the rest, but builds on this one.
const langGo, langZig = 0x16, 0x27

// zigFileScope returns the nearest entry around e that has DW_AT_decl_file if e's unit is written in
// Zig, and otherwise the zero Entry. Zig names the file only on an enclosing scope.
func (e Entry) zigFileScope() (Entry, error) {
	const attrZigParent, mostScopes = 0x2ccd, 256
	_, err := e.Unit.Root()
	if e.Unit.Language() != langZig {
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

// DeclLine returns only the Line of Position, and so needs no line table.
func (e Entry) DeclLine() (int, error) { return e.coordinate(dwarf.AttrDeclLine) }

// coordinate returns a line or column number from the nearest of Origins that has attr, or 0.
func (e Entry) coordinate(attr dwarf.Attr) (int, error) {
	holder, err := e.OriginWith(attr)
	n, _ := holder.Constant(attr)
	return int(min(n, math.MaxInt32)), err
}

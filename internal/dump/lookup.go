package dump

import (
	"cmp"
	"debug/dwarf"
	"errors"

	"github.com/dwarfdump/dwarfdump/internal/base/text"
	"github.com/dwarfdump/dwarfdump/internal/base/work"
	"github.com/dwarfdump/dwarfdump/internal/decode/die"
	"github.com/dwarfdump/dwarfdump/internal/decode/line"
	"github.com/dwarfdump/dwarfdump/internal/meaning/addrspace"
	"github.com/dwarfdump/dwarfdump/internal/meaning/naming"
	"github.com/dwarfdump/dwarfdump/internal/program"
	"github.com/dwarfdump/dwarfdump/internal/query/addresses"
)

// Lookup prints what llvm-dwarfdump --lookup does for an address: the unit, the innermost function and the
// outermost block of that function that hold the address, and then the address's source position. In a linked
// file the parameter offset is the address. In an object file it counts from the start of the named section.
// The result found says whether a unit covers the address.
func (d *Dumper) Lookup(p *program.Program, section string, offset uint64) (found bool, err error) {
	if !d.beginSearch(p) {
		return false, nil
	}
	index := addresses.New(addrspace.New(p.Placed()), &naming.FunctionNamer{})
	addr, ok, err := index.Place(section, offset)
	if errors.Is(err, addrspace.ErrNoSection) && p.Name != d.Input {
		return false, nil // another member of the archive may have it
	}
	if !ok || err != nil {
		return false, err
	}
	source, err := index.LineAt(d.Meter, addr)
	if source.Unit == nil || err != nil {
		return false, err
	}
	scopes, err := index.Scopes(d.Meter, addr)
	if err != nil {
		return false, err
	}
	var enclosing []program.Entry // the innermost function, inlined or not, and its outermost block
	for _, scope := range scopes {
		if scope.Tag() != dwarf.TagLexDwarfBlock {
			enclosing = []program.Entry{scope}
		} else if len(enclosing) == 1 {
			enclosing = append(enclosing, scope)
		}
	}

	// The index reads p.Placed(), where each section of an object file has been moved to addresses of its own.
	// The dump shows the addresses that the file stores, so find the same entries in p.
	unit, err := p.UnitLike(source.Unit)
	if err != nil {
		return false, err
	}
	top := unit
	if d.Entries.SplitUnits {
		split, err := unit.Split()
		d.W.Warn(err)
		top = cmp.Or(split, unit)
	}
	for i, e := range enclosing {
		u, err := p.UnitLike(e.Unit)
		if err == nil {
			enclosing[i], err = u.EntryAt(e.Offset)
		}
		if err != nil {
			return false, err
		}
	}
	output := d.output(p)
	output.Children = false
	output.Nested(top, enclosing)
	if !source.HasRow {
		return true, nil
	}
	var function program.Entry
	if len(enclosing) > 0 {
		function = enclosing[0]
	}
	return true, d.printLineInfo(unit, source.Position, function)
}

func (d *Dumper) printLineInfo(u *program.Unit, at addresses.Position, function program.Entry) error {
	w := d.W
	if d.Entries.JSON {
		r := w.Record()
		r.String("file", at.File)
		r.Uint("line", uint64(at.Line))
		r.Uint("column", uint64(at.Column))
		r.End()
		return nil
	}
	file, err := nameInLineTable(u, at.File)
	if err != nil {
		return err
	}
	w.Printf("Line info: file '%s', line %d, column %d, ", text.Safe(file), at.Line, at.Column)
	holder, err := function.OriginWith(dwarf.AttrDeclFile)
	// llvm-dwarfdump leaves out a file whose number is a DW_FORM_implicit_const.
	if v, ok := holder.Value(dwarf.AttrDeclFile); ok && v.IsConstant() && v.Form != die.FormImplicitConst {
		var table *line.Table
		table, err = holder.Unit.Lines()
		if table != nil && table.File(v.Uint) != nil {
			w.Printf("start file '%s', ", text.AppendSafe(nil, table.File(v.Uint).Name))
		}
	}
	holder, lineErr := function.OriginWith(dwarf.AttrDeclLine)
	startLine, _ := holder.Constant(dwarf.AttrDeclLine)
	w.Printf("start line %d\n", startLine)
	return work.WorstError(err, lineErr)
}

// nameInLineTable turns a file's full path back into the name that u's line table has for the file. It returns
// path if the table lacks the file.
func nameInLineTable(u *program.Unit, path string) (string, error) {
	table, err := u.Lines()
	if table == nil {
		return path, err
	}
	dir, err := u.CompDir()
	for i, file := range table.Files {
		if full, _ := table.Path(table.FirstIndex()+uint64(i), dir); full == path {
			return string(file.Name), err
		}
	}
	return path, err
}

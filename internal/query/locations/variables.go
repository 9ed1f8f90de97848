package locations

import (
	"context"
	"debug/dwarf"
	"math"
	"strings"

	"github.com/dwarfdump/dwarfdump/internal/meaning/naming"
	"github.com/dwarfdump/dwarfdump/internal/program"
	"github.com/dwarfdump/dwarfdump/internal/work"
)

// A Variable is a parameter or a local at one address.
type Variable struct {
	Name, TypeName, File string
	Line                 int
	Frame                int
	Parameter, Shadowed  bool
	Entry, Type          program.Entry
	Location             Location
}

// Variables returns the variables in scope at a placed address, innermost first. It returns
// false if no entry describes a function there.
func (x *Index) Variables(m *work.Meter, addr uint64) (all []Variable, ok bool, err error) {
	scopes, err := x.addresses.Scopes(x.addresses.Program().Meter(context.Background()), addr)
	if len(scopes) == 0 {
		return nil, false, err
	}
	q := x.query(m)
	stack, err := q.newStackFrame(scopes[0], addr)
	for frame, end := 0, len(scopes); end > 0 && err == nil; frame++ {
		start := end - 1
		for start > 0 && naming.IsBlock(scopes[start].Tag()) {
			start--
		}
		first := len(all)
		all, err = stack.appendCall(all, &call{query: q, scopes: scopes[start:end]})
		for i := first; i < len(all); i++ {
			all[i].Frame = frame
		}
		end = start
	}
	if err != nil {
		return nil, true, err
	}
	return all, true, nil
}

func (f *stackFrame) appendCall(all []Variable, c *call) ([]Variable, error) {
	innermost := map[string]int{} // the scope in which each name is visible
	listed := map[signature]bool{}
	var strays []int
	for i := len(c.scopes) - 1; i >= 0; i-- {
		found, err := c.variablesOf(i)
		if err != nil {
			return nil, err
		}
		for _, d := range found {
			v, ok, err := f.describe(d)
			if err != nil {
				return nil, err
			}
			id := signature{v.Name, uint64(v.Line)}
			switch scope, seen := innermost[sourceName(&v)]; {
			case !ok:
				continue
			case d.stray && listed[id] && v.Location.Kind == OptimizedOut:
				continue // a macro can leave dozens of these
			case d.stray:
				strays = append(strays, len(all))
			case seen:
				v.Shadowed = scope != i // the parameters of a pack share one name
			case v.Name != "":
				innermost[sourceName(&v)] = i
			}
			all, listed[id] = append(all, v), true
		}
	}
	// A variable that may not be in scope must not hide one that is.
	for _, i := range strays {
		_, all[i].Shadowed = innermost[sourceName(&all[i])]
	}
	return all, nil
}

// sourceName undoes Go's way of naming a variable that has moved to the heap.
func sourceName(v *Variable) string { return strings.TrimPrefix(v.Name, "&") }

// describe returns false for what is no variable of the source: a local without a name, or
// the declaration of a variable that lives elsewhere.
func (f *stackFrame) describe(d declared) (v Variable, ok bool, err error) {
	e := d.entry
	v = Variable{Entry: e, Parameter: e.Tag() == dwarf.TagFormalParameter}
	if v.Name, err = nameOf(d); err != nil || v.Name == "" && !v.Parameter {
		return v, false, err
	}
	holder, err := e.Holder(dwarf.AttrLocation, dwarf.AttrConstValue, dwarf.AttrDeclaration)
	if err != nil || holder.Flag(dwarf.AttrDeclaration) && !holder.Has(dwarf.AttrLocation) && !holder.Has(dwarf.AttrConstValue) {
		return v, false, err
	}
	if !holder.Valid() && !v.Parameter {
		located, err := f.staticInstance(f.function.Unit, d.identity)
		if err != nil {
			return v, false, err
		}
		if located.Valid() {
			v.Entry = located
		}
	}
	v.Type = f.types.TypeOf(e)
	v.TypeName = f.types.Spell(v.Type)
	if err := f.types.Err(); err != nil {
		return v, false, err
	}
	if v.File, v.Line, err = declaredAt(e); err == nil && v.Line == 0 && d.pack.Valid() {
		v.File, v.Line, err = declaredAt(d.pack)
	}
	if err != nil {
		return v, false, err
	}
	if v.Location, err = f.at(v.Entry, dwarf.AttrLocation, f.point); err != nil {
		return v, false, err
	}
	if err = f.resolve(&v.Location); err != nil {
		return v, false, err
	}
	return v, true, f.spend(len(v.Name) + len(v.TypeName) + len(v.File))
}

func nameOf(d declared) (string, error) {
	name, err := d.entry.Name()
	if name == nil && err == nil {
		name, err = d.pack.Name()
	}
	return string(name), err
}

// declaredAt returns where e is declared. An origin's file number counts in that origin's unit.
func declaredAt(e program.Entry) (file string, line int, err error) {
	holder, err := e.Holder(dwarf.AttrDeclLine)
	if err != nil {
		return "", 0, err
	}
	number, _ := holder.Constant(dwarf.AttrDeclLine)
	line = int(min(number, math.MaxInt32))
	if holder, err = e.Holder(dwarf.AttrDeclFile); !holder.Valid() {
		return "", line, err
	}
	table, err := holder.Unit.Lines()
	if table == nil {
		return "", line, err
	}
	dir, err := holder.Unit.CompDir()
	if number, ok := holder.Constant(dwarf.AttrDeclFile); ok {
		if path, ok := table.Path(number, dir); ok {
			file = path
		}
	}
	return file, line, err
}

package locations

import (
	"debug/dwarf"

	"github.com/dwarfdump/dwarfdump/internal/base/work"
	"github.com/dwarfdump/dwarfdump/internal/meaning/naming"
	"github.com/dwarfdump/dwarfdump/internal/program"
)

// A Declaration is the facts about a variable that do not depend on an address. loader.Variable
// documents its fields. It may be shared between results, and must not be modified.
type Declaration struct {
	Name, TypeName, File string
	Line                 int
	Parameter, Result    bool
	Entry, Type          program.Entry
}

// A Variable is a Declaration together with where the value is. loader.Variable documents its fields.
type Variable struct {
	*Declaration
	Frame     int
	Shadowed  bool
	Size      int64 // only of a global
	Location  Location
	Locations []Location // only from FunctionVariables
	// MayBeReplaced says that a global has another size than its symbol. That is so for a weak variable, which
	// lies at the address of the one that replaced it.
	MayBeReplaced bool
}

// Variables returns the variables in scope at addr, innermost first, each with its Location there. It
// returns false if no entry describes a function at addr. If only the unwind rule is damaged, the
// variables are returned with that error.
func (x *Index) Variables(m *work.Meter, addr uint64) (all []Variable, ok bool, err error) {
	scopes, err := x.addresses.Scopes(m, addr)
	if len(scopes) == 0 {
		return nil, false, err
	}
	q := x.query(m)
	calls, count, err := q.localsByFrame(scopes)
	if err != nil {
		return nil, true, err
	}
	here, err := q.newLocator(scopes[0], addr)
	all = make([]Variable, 0, count)
	for frame := 0; frame < len(calls) && err == nil; frame++ {
		all, err = here.appendVisible(all, calls[frame], frame)
	}
	if err != nil {
		return nil, true, err
	}
	return all, true, here.damage
}

// localsByFrame takes the scopes around an address, outermost first, and splits them at each inlined
// subroutine. It returns the locals of each function, innermost first, and the total number of locals.
func (q *query) localsByFrame(scopes []program.Entry) (calls []*locals, count int, err error) {
	for end := len(scopes); end > 0; {
		start := end - 1
		for start > 0 && naming.IsBlock(scopes[start].Tag()) {
			start--
		}
		found, err := q.localsOf(scopes[start:end])
		if err != nil {
			return nil, 0, err
		}
		calls, count, end = append(calls, found), count+len(found.list), start
	}
	return calls, count, nil
}

// localsOf returns the variables of scopes, which are one function and then blocks nested in it.
func (q *query) localsOf(scopes []program.Entry) (*locals, error) {
	return q.localsByScope.Get(scopes[len(scopes)-1].Key(), func() (_ *locals, size int, err error) {
		c, found := &localFinder{query: q, scopes: scopes}, &locals{language: q.types.Language(scopes[0])}
		for i := len(scopes) - 1; i >= 0 && err == nil; i-- {
			found.list, err = c.appendLocals(found.list, i)
		}
		if err := work.WorstError(err, q.types.Err()); err != nil {
			return nil, 0, err
		}
		found.findNamesakes()
		for i := range found.list {
			size += found.list[i].size()
		}
		return found, size, nil
	})
}

// appendLocals appends the variables of c.scopes[i] to list.
func (c *localFinder) appendLocals(list []local, i int) ([]local, error) {
	found, err := c.variablesOf(i)
	if err != nil {
		return nil, err
	}
	for _, d := range found {
		v, ok, err := c.describeLocal(d)
		if err != nil {
			return nil, err
		}
		if ok {
			list = append(list, local{Declaration: v, scope: c.scopes[i], depth: i, inCodelessBlock: d.inCodelessBlock})
		}
	}
	return list, nil
}

// describeLocal returns the Declaration of a variable. It returns false for an entry that is not to be
// listed: an unnamed local, which the compiler made up, or an extern declaration.
func (c *localFinder) describeLocal(d scopeVariable) (v Declaration, ok bool, err error) {
	e := d.entry
	v = Declaration{Entry: e, Parameter: e.Tag() == dwarf.TagFormalParameter}
	name, err := e.Name()
	if name == nil && err == nil {
		name, err = d.pack.Name()
	}
	if err != nil || len(name) == 0 && !v.Parameter {
		return v, false, err
	}
	holder, err := e.OriginWith(dwarf.AttrLocation, dwarf.AttrConstValue, dwarf.AttrDeclaration)
	isExtern := holder.Flag(dwarf.AttrDeclaration) && !holder.Has(dwarf.AttrLocation) && !holder.Has(dwarf.AttrConstValue)
	if err != nil || isExtern {
		return v, false, err
	}
	v.Name, v.Result = string(name), v.Parameter && c.types.IsResult(e)
	if err := c.describe(&v, d.pack); err != nil {
		return v, false, err
	}
	if holder.Valid() || v.Parameter {
		return v, true, nil
	}
	located, err := c.locatedStatic(c.scopes[0].Unit, d.identity)
	if located.Valid() {
		v.Entry = located
	}
	return v, true, err
}

// describe fills in v's type and position from v.Entry. A parameter that has no position gets the
// position of its parameter pack, if pack is valid.
func (q *query) describe(v *Declaration, pack program.Entry) error {
	v.Type = q.types.TypeOf(v.Entry)
	v.TypeName = q.types.Spell(v.Type)
	if err := q.types.Err(); err != nil {
		return err
	}
	at, err := v.Entry.Position()
	if err == nil && at.Line == 0 && pack.Valid() {
		at, err = pack.Position()
	}
	if err != nil {
		return err
	}
	v.File, v.Line = at.File, at.Line
	return q.spend(v.size())
}

// size returns about how many bytes of memory v takes.
func (v *Declaration) size() int {
	const fields = 256
	return fields + len(v.Name) + len(v.TypeName) + len(v.File)
}

package locations

import (
	"debug/dwarf"

	"github.com/dwarfdump/dwarfdump/internal/base/work"
	"github.com/dwarfdump/dwarfdump/internal/program"
)

// isFromLTO reports whether GCC's link-time optimiser wrote the unit, which it names "<artificial>".
func isFromLTO(u *program.Unit) (bool, error) {
	root, err := u.Root()
	if err != nil {
		return false, err
	}
	name, err := root.String(dwarf.AttrName)
	return string(name) == "<artificial>", err
}

// locatedStatic returns the entry that gives the address of a static local, or the zero Entry. identity
// is the variable's last abstract origin, and u is the unit of a copy of its function. After GCC's
// link-time optimisation only one copy of the function has that entry. The entry can be in any unit, and
// nothing refers to it from the other copies, so the first call scans the module for all such entries.
func (q *query) locatedStatic(u *program.Unit, identity program.Key) (program.Entry, error) {
	isLTO, err := isFromLTO(u)
	if !isLTO {
		return program.Entry{}, err
	}
	module := u.Sections.Module
	statics, err := q.ltoStatics.Get(module, func() (map[program.Key]program.Key, error) { return q.findStatics(module) })
	key, ok := statics[identity]
	if !ok {
		return program.Entry{}, err
	}
	return key.Entry()
}

// findStatics maps the identity of each static variable in a module's LTO units to the entry that
// has its address. It ignores damage: every local without a location is looked up in the result, so
// one damaged unit would otherwise make all those lookups fail.
func (q *query) findStatics(module *program.Module) (map[program.Key]program.Key, error) {
	var errs work.Errors
	units, err := module.Sections.Units()
	if errs.Stop(err) {
		return nil, err
	}
	statics := map[program.Key]program.Key{}
	for u, err := range program.ScanInOrder(q.meter, units) {
		if errs.Stop(err) || errs.Stop(addStatics(statics, u)) {
			return nil, errs.Err()
		}
	}
	return statics, nil
}

func addStatics(statics map[program.Key]program.Key, u *program.Unit) error {
	isLTO, err := isFromLTO(u)
	if !isLTO {
		return err
	}
	w, err := u.Walk()
	if err != nil {
		return err
	}
	for w.Next() {
		e := program.Entry{Entry: w.Entry, Unit: u}
		if e.Tag() != dwarf.TagVariable || !e.Has(dwarf.AttrAbstractOrigin) || !hasStaticLocation(e) {
			continue
		}
		identity, err := identityOf(e)
		if err != nil {
			return err
		}
		statics[identity] = e.Key()
	}
	return w.Err()
}

// hasStaticLocation reports whether e's location is an expression that ends in a static or thread-local
// address.
func hasStaticLocation(e program.Entry) bool {
	v, _ := e.Value(dwarf.AttrLocation)
	r := e.Unit.Operations(v.Bytes)
	for r.Next() {
	}
	return r.Code.IsStorage() // the last operation
}

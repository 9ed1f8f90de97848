package addresses

import (
	"debug/dwarf"

	"github.com/dwarfdump/dwarfdump/internal/program"
	"github.com/dwarfdump/dwarfdump/internal/query/symbols"
)

// A Name is what a function is called.
type Name struct {
	Function string // for people
	Linkage  string // empty if none is recorded
}

// linkageName demangles each name once, however many units repeat it.
func (x *Index) linkageName(linkage []byte) *Name {
	key := string(linkage)
	name, ok := x.plain.Load(key)
	if !ok {
		function, _ := symbols.Demangle(key)
		name, _ = x.plain.LoadOrStore(key, &Name{function, key})
	}
	return name.(*Name)
}

// name returns the name of a subprogram that covers addr, or of an inlined subroutine.
func (u *unit) name(e program.Entry, addr uint64) (*Name, error) {
	key := e.Key()
	if origin, ok := e.Value(dwarf.AttrAbstractOrigin); ok && e.Tag() == dwarf.TagInlinedSubroutine {
		if to, off, err := e.Unit.Target(&origin); err == nil { // all calls of a function share its name
			key = program.Key{Unit: to, Offset: off}
		}
	}
	u.mu.Lock()
	name := u.names[key]
	u.mu.Unlock()
	if name != nil {
		return name, nil
	}
	name, err := u.module.readName(e, addr)
	if err != nil {
		return nil, err
	}
	u.mu.Lock()
	defer u.mu.Unlock()
	if u.names == nil {
		u.names = map[program.Key]*Name{}
	}
	u.names[key] = name
	return name, nil
}

func (m *module) readName(e program.Entry, addr uint64) (*Name, error) {
	linkage, err := e.LinkageName()
	if linkage != nil || err != nil {
		return m.index.linkageName(linkage), err
	}
	plain, err := e.Name()
	return &Name{Function: string(plain)}, err
}

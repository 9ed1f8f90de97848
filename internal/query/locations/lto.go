package locations

import (
	"debug/dwarf"

	"github.com/dwarfdump/dwarfdump/internal/decode/expr"
	"github.com/dwarfdump/dwarfdump/internal/program"
)

// isLinkTime reports whether GCC's link-time optimiser wrote the unit.
func isLinkTime(u *program.Unit) bool {
	root, _ := u.Root()
	name, _ := root.String(dwarf.AttrName)
	return string(name) == "<artificial>"
}

// staticInstance returns the entry that gives the address of a static local, or the zero Entry.
// After link-time optimisation only one instance of its function has that entry, in any unit,
// and nothing leads there from the others.
func (m *module) staticInstance(identity program.Key) (program.Entry, error) {
	statics, err := m.statics.Get(m.findStatics)
	key, ok := statics[identity]
	if !ok {
		return program.Entry{}, err
	}
	return key.Unit.EntryAt(key.Offset)
}

func (m *module) findStatics() (map[program.Key]program.Key, error) {
	statics := map[program.Key]program.Key{}
	units, _ := m.placed.Image.Units() // a damaged unit does not hide the others
	for _, u := range units {
		if isLinkTime(u) {
			if err := addStatics(statics, u); err != nil {
				return nil, err
			}
		}
		u.Release()
	}
	return statics, nil
}

func addStatics(statics map[program.Key]program.Key, u *program.Unit) error {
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

// hasStaticLocation reports whether e's location is just an address, or one in thread-local storage.
func hasStaticLocation(e program.Entry) bool {
	v, _ := e.Value(dwarf.AttrLocation)
	r := expr.NewReader(v.Bytes, e.Unit.Encoding, e.Unit.Section.BigEndian)
	for r.Next() {
	}
	switch r.Code { // the last operation
	case expr.OpAddr, expr.OpAddrx, expr.OpGNUAddrIndex, expr.OpFormTLSAddress, expr.OpGNUPushTLSAddress:
		return true
	}
	return false
}

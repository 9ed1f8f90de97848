package link

import (
	"debug/dwarf"
	"hash/maphash"
	"maps"
	"slices"

	"github.com/dwarfdump/dwarfdump/internal/decode/die"
	"github.com/dwarfdump/dwarfdump/internal/meaning/naming"
	"github.com/dwarfdump/dwarfdump/internal/meaning/types"
	"github.com/dwarfdump/dwarfdump/internal/parallel"
	"github.com/dwarfdump/dwarfdump/internal/program"
	"github.com/dwarfdump/dwarfdump/internal/work"
)

// A C++ compiler defines a class with a virtual function or a constructor in few units, and
// declares it in the others. A field of that class then has no size, so its type is aimed at the
// definition. What only points at a class is left alone.

// A definition is a struct, class or union of a unit.
type definition struct {
	name   uint64 // a hash
	offset uint64
}

var nameSeed = maphash.MakeSeed()

// A completion is an entry whose DW_AT_type is a declaration that a field holds by value.
type completion struct {
	holder, declaration, definition program.Key
	narrow                          bool // the reference may be too short to reach the definition
	size                            int64
}

func (f *typeFinder) noteDefinition(e program.Entry) {
	name, err := naming.Own(e)
	f.types.Fail(err)
	f.types.Spend(int64(len(name)))
	if len(name) > 0 {
		f.definitions = append(f.definitions, definition{maphash.Bytes(nameSeed, name), e.Offset})
	}
}

// noteField follows a field's type as far as it is held by value.
func (f *typeFinder) noteField(holder program.Entry) {
	const longest = 16 // typedefs of typedefs; a cycle must end too
	for range longest {
		t := f.typeOf(holder)
		if t.Has(dwarf.AttrDeclaration) && types.HasMembers(t) && !t.Has(dwarf.AttrSignature) {
			c := completion{holder: holder.Key(), declaration: t.Key(), narrow: hasNarrowType(*holder.Abbrev)}
			f.completions = append(f.completions, c)
		}
		if !types.IsAlias(t) && t.Tag() != dwarf.TagArrayType {
			return
		}
		holder = t
	}
}

// findDefinitions looks for the definition of each completion.
func (l *linker) findDefinitions() error {
	if !slices.ContainsFunc(l.units, func(ul unitLinker) bool { return len(ul.completions) > 0 }) {
		return nil
	}
	byName := map[uint64][]program.Key{}
	for i := range l.units {
		for _, d := range l.units[i].definitions {
			byName[d.name] = append(byName[d.name], program.Key{Unit: l.units[i].unit, Offset: d.offset})
		}
		l.units[i].definitions = nil
	}
	model := types.NewModel(l.program, func(m *work.Meter, name string) (found []program.Entry, err error) {
		for _, key := range byName[maphash.String(nameSeed, name)] {
			e, err := key.Unit.EntryAt(key.Offset)
			if err != nil {
				return nil, err
			}
			found = append(found, e)
		}
		return found, m.Spend(work.EntryCost*int64(len(found)), "types")
	})
	readers := make([]*types.Reader, parallel.Workers())
	for i := range readers {
		readers[i] = model.Reader(l.meter)
	}
	return program.ScanWith(l.meter, readers, l.offsets.units, func(own **types.Reader, i int, _ *program.Unit) error {
		r := *own
		for j := range l.units[i].completions {
			c := &l.units[i].completions[j]
			r.Reset()
			declaration := r.Check(c.declaration.Unit.EntryAt(c.declaration.Offset))
			name, err := naming.Own(declaration)
			r.Fail(err)
			if byName[maphash.Bytes(nameSeed, name)] != nil { // most are in a library, and naming them is slow
				c.definition, c.size = r.Definition(declaration).Key(), r.Size(declaration)
			}
			if err := transient(r.Err()); err != nil {
				return err
			}
		}
		return nil
	})
}

// completeTypes gives an edit to the holder of each declaration that has a definition.
func (l *linker) completeTypes() error {
	if err := l.findDefinitions(); err != nil {
		return err
	}
	edits := map[*program.Unit]map[uint64]edit{} // by the entry's offset, and still without the entry
	var units []*program.Unit
	add := func(at program.Key, e edit) {
		if edits[at.Unit] == nil {
			edits[at.Unit], units = map[uint64]edit{}, append(units, at.Unit)
		}
		edits[at.Unit][at.Offset] = e
	}
	for i := range l.units {
		for _, c := range l.units[i].completions {
			if c.definition.Unit == nil {
				continue
			}
			add(c.holder, edit{target: c.definition})
			if c.narrow && c.size != types.Unknown { // then the field has at least its size
				add(c.declaration, edit{numbers: []number{{dwarf.AttrByteSize, c.size}}})
			}
		}
	}
	return program.Scan(l.meter, units, func(_ int, u *program.Unit) error {
		i, ok := l.offsets.index[u]
		if !ok {
			return nil
		}
		return transient(l.units[i].mergeEdits(edits[u]))
	})
}

// mergeEdits adds to the unit's edits. Only a holder can have one already.
func (ul *unitLinker) mergeEdits(more map[uint64]edit) error {
	for i := range ul.edits {
		e := &ul.edits[i]
		e.target = more[e.entry.Offset].target
		delete(more, e.entry.Offset)
	}
	for _, offset := range slices.Sorted(maps.Keys(more)) {
		entry, err := ul.unit.EntryAt(offset)
		if err != nil {
			return err
		}
		e := ul.newEdit(entry)
		e.target, e.numbers = more[offset].target, more[offset].numbers
		ul.edits = append(ul.edits, e)
	}
	return nil
}

// aimInPlace carries out an edit that has only a target, if the reference is wide enough as it is.
func (w *entryWriter) aimInPlace(e *edit, target uint64) bool {
	v, _ := e.entry.Value(dwarf.AttrType)
	if len(e.numbers) > 0 || e.tag != w.newEdit(e.entry).tag || w.form(v.Attr, v.Form) != die.FormRef4 {
		return false
	}
	w.patches = append(w.patches, patch{w.start + v.Offset - w.unit.Offset, w.append(nil, target-w.start, 4)})
	return true
}

package stddata

import (
	"debug/dwarf"
	"hash/maphash"
	"slices"
	"sync"

	"github.com/dwarfdump/dwarfdump/internal/base/parallel"
	"github.com/dwarfdump/dwarfdump/internal/base/work"
	"github.com/dwarfdump/dwarfdump/internal/meaning/naming"
	"github.com/dwarfdump/dwarfdump/internal/meaning/types"
	"github.com/dwarfdump/dwarfdump/internal/program"
)

// If a class has a virtual function or a constructor, a C++ compiler may define it in only a few units, and
// just declare it in the others. There debug/dwarf finds no size or members for a field whose type is
// that class. This file completes such a field: in the Data, its DW_AT_type refers to the definition
// that types.Reader.Definition gives. A pointer to a declared class is left alone.

// A nameHash is the hash of the name of a class, without its scopes.
type nameHash uint64

var nameSeed = maphash.MakeSeed()

// A definition is the name and offset of a struct, class or union that a unit defines.
type definition struct {
	name   nameHash
	offset uint64
}

// A completion is a DW_AT_type that refers to a declaration and should refer to its definition. The holder
// of that attribute is a field, or a typedef, qualifier or array between the field and the class.
type completion struct {
	holder, declaration, definition program.Key
	name                            nameHash // 0 if the declaration names its definition by DW_AT_signature
	narrow                          bool     // the attribute's form may be too small for the definition's offset
	size                            int64    // of the class, or types.Unknown
}

// hashName returns the hash of e's name, or 0 if e has none.
func (f *typeFinder) hashName(e program.Entry) nameHash {
	if !e.Has(dwarf.AttrName) { // naming.OwnName would follow this too, but would decode the unit's abbreviations again
		e = f.types.Check(f.types.Ref(e, dwarf.AttrSpecification))
	}
	name, err := naming.OwnName(e)
	f.types.Fail(err)
	f.types.Spend(int64(len(name)))
	if len(name) == 0 {
		return 0
	}
	return nameHash(maphash.Bytes(nameSeed, name))
}

func (f *typeFinder) noteDefinition(e program.Entry) {
	if name := f.hashName(e); name != 0 {
		f.definitions = append(f.definitions, definition{name, e.Offset})
	}
}

// noteField records a completion if the field holds a class by value that its unit only declares.
func (f *typeFinder) noteField(holder program.Entry) {
	t := f.typeOf(holder)
	for n := 0; takesSizeFromType(t.Tag()) && n < types.MaxDepth; n++ {
		holder, t = t, f.typeOf(t)
	}
	if !types.HasLayout(t) || !t.Has(dwarf.AttrDeclaration) && !t.Has(dwarf.AttrSignature) {
		return
	}
	c := completion{holder: holder.Key(), declaration: t.Key(), narrow: hasNarrowType(*holder.Abbrev)}
	if !t.Has(dwarf.AttrSignature) {
		c.name = f.hashName(t)
	}
	if c.name != 0 || t.Has(dwarf.AttrSignature) && c.narrow && !f.edits.rules.mayAlias(t.Abbrev) {
		f.completions = append(f.completions, c)
	}
}

// modelOfDefinitions returns a model that finds definitions among those that the pass over the units
// noted, so that no index of names is needed. It also returns the definitions of each name that a
// completion has.
func (bd *builder) modelOfDefinitions() (*types.Model, map[nameHash][]program.Key) {
	wanted := map[nameHash]bool{}
	for i := range bd.units {
		for _, c := range bd.units[i].completions {
			wanted[c.name] = true
		}
	}
	byName := bd.definitionsByName(wanted)
	// The model rarely asks for another name, such as that of a virtual base. Only then are all names indexed.
	allByName := sync.OnceValue(func() map[nameHash][]program.Key { return bd.definitionsByName(nil) })
	return types.NewModel(bd.program, func(m *work.Meter, name string) (found []program.Entry, err error) {
		hash := nameHash(maphash.String(nameSeed, name))
		keys := byName[hash]
		if !wanted[hash] {
			keys = allByName()[hash]
		}
		for _, key := range keys {
			e, err := key.Entry()
			if err != nil {
				return nil, err
			}
			found = append(found, e)
		}
		return found, m.Spend(work.EntryCost*int64(len(found)), "types")
	}), byName
}

// definitionsByName returns the definitions of the wanted names, or of all names if wanted is nil.
func (bd *builder) definitionsByName(wanted map[nameHash]bool) map[nameHash][]program.Key {
	byName := map[nameHash][]program.Key{}
	for i := range bd.units {
		ub := &bd.units[i]
		for _, d := range ub.definitions {
			if wanted == nil || wanted[d.name] {
				byName[d.name] = append(byName[d.name], program.Key{Unit: ub.unit, Offset: d.offset})
			}
		}
	}
	return byName
}

// completeTypes makes the edits that need other units. It points each completion at its definition, and
// then states the size of each type, such as an _Atomic one, whose DW_AT_type Data.Type does not follow.
func (bd *builder) completeTypes() error {
	defer func() {
		for i := range bd.units {
			bd.units[i].unit.SetParents(nil)
			bd.units[i].definitions = nil
		}
	}()
	model, byName := bd.modelOfDefinitions()
	readers := make([]*types.Reader, parallel.Workers())
	for i := range readers {
		readers[i] = model.Reader(bd.meter)
	}
	scan := func(visit func(*unitBuilder, *types.Reader) error) error {
		return program.ScanWith(bd.meter, readers, bd.offsets.units, func(r **types.Reader, i int, _ *program.Unit) error {
			return visit(&bd.units[i], *r)
		})
	}
	err := scan(func(ub *unitBuilder, r *types.Reader) error {
		// Most declared classes are defined in another library. Skip those, since working out a qualified name is slow.
		ub.completions = slices.DeleteFunc(ub.completions, func(c completion) bool { return c.name != 0 && byName[c.name] == nil })
		return ub.findDefinitions(r)
	})
	if err != nil {
		return err
	}
	bd.handOutCompletions()
	return scan((*unitBuilder).editCompleted)
}

// findDefinitions sets the definition and size of each of the unit's completions. Damage leaves them
// unknown.
func (ub *unitBuilder) findDefinitions(r *types.Reader) error {
	for i := range ub.completions {
		c := &ub.completions[i]
		r.Reset()
		declaration := r.Check(c.declaration.Unit.EntryAt(c.declaration.Offset))
		c.definition, c.size = r.Definition(r.Check(declaration.PastStub())).Key(), r.Size(declaration)
		if err := r.Err(); err != nil {
			if c.definition, c.size = (program.Key{}), types.Unknown; work.IsTransient(err) {
				return err
			}
		}
	}
	return nil
}

// handOutCompletions gives each completion to the units of its holder and its declaration. After
// dwz, those need not be the unit of the field.
func (bd *builder) handOutCompletions() {
	var all []completion
	for i := range bd.units {
		all, bd.units[i].completions = append(all, bd.units[i].completions...), nil
	}
	for _, c := range all {
		for _, u := range slices.Compact([]*program.Unit{c.holder.Unit, c.declaration.Unit}) {
			if i, ok := bd.offsets.index[u]; ok {
				bd.units[i].completions = append(bd.units[i].completions, c)
			}
		}
	}
}

// editCompleted makes the edits of completeTypes in one unit.
func (ub *unitBuilder) editCompleted(r *types.Reader) error {
	edit := func(offset uint64, change func(program.Entry)) error {
		r.Reset()
		if e := r.Check(ub.unit.EntryAt(offset)); e.Valid() {
			change(e)
		}
		return work.UnlessDamage(r.Err())
	}
	for _, c := range ub.completions {
		var err error
		if c.holder.Unit == ub.unit && c.definition.Unit != nil {
			err = edit(c.holder.Offset, func(e program.Entry) { ub.edits.of(r, e).target = c.definition })
		}
		// If there is no one definition, or the holder's reference may be too short to reach it, give the declaration its size.
		if err == nil && c.declaration.Unit == ub.unit && c.size != types.Unknown && (c.narrow || c.definition.Unit == nil) {
			err = edit(c.declaration.Offset, func(e program.Entry) {
				sized := ub.edits.of(r, e)
				sized.set(constantAttr{dwarf.AttrByteSize, c.size})
				sized.optional = true
			})
		}
		if err != nil {
			return err
		}
	}
	for _, offset := range ub.unsizedAliases {
		if err := edit(offset, func(e program.Entry) { ub.edits.repairSize(r, e) }); err != nil {
			return err
		}
	}
	ub.completions, ub.unsizedAliases = nil, nil
	return nil
}

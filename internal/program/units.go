package program

import (
	"debug/dwarf"
	"slices"

	"github.com/dwarfdump/dwarfdump/internal/decode/die"
	"github.com/dwarfdump/dwarfdump/internal/parallel"
)

// A unitSet is every unit of a program.
type unitSet struct {
	units       []*Unit
	images      []*Image
	bySignature map[uint64]*Unit
}

// MainUnits returns the units in the modules' own files, so skeletons and not their split
// units. It opens no other file.
func (p *Program) MainUnits() ([]*Unit, error) {
	if err := p.Err(); err != nil {
		return nil, err
	}
	var all []*Unit
	for _, m := range p.Modules {
		units, err := m.Image.Units()
		if err != nil {
			return nil, err
		}
		all = append(all, units...)
	}
	return all, nil
}

// Units returns every unit, and opens every split file for that. For each module come its own
// units, then its split units, then those of its supplementary file. Of the type units with one
// signature only the first is there, except that the first .debug_info keeps all it has, so
// that its offsets can stand.
func (p *Program) Units() ([]*Unit, error) {
	set, err := p.units.Get(p.gather)
	if err != nil {
		return nil, err
	}
	return set.units, nil
}

// Images returns the images that hold Units, in their order, and any supplementary one.
func (p *Program) Images() ([]*Image, error) {
	set, err := p.units.Get(p.gather)
	if err != nil {
		return nil, err
	}
	return set.images, nil
}

// TypeUnit returns the first type unit with that signature, or nil.
func (p *Program) TypeUnit(signature uint64) (*Unit, error) {
	set, err := p.units.Get(p.gather)
	if err != nil {
		return nil, err
	}
	return set.bySignature[signature], nil
}

func (p *Program) gather() (*unitSet, error) {
	main, err := p.MainUnits()
	if err != nil {
		return nil, err
	}
	err = parallel.Each(len(main), func(i int) error {
		_, err := main[i].Split()
		main[i].Release()
		return err
	})
	if err != nil {
		return nil, err
	}

	set := &unitSet{bySignature: map[uint64]*Unit{}}
	added := map[*Image]bool{}
	// add adds an image's units, but for split units that no skeleton of ours asks for.
	add := func(img *Image, typesOnly bool) error {
		if img == nil || added[img] {
			return nil
		}
		added[img], set.images = true, append(set.images, img)
		units, err := img.Units()
		for _, u := range units {
			repeated := u.IsTypeUnit() && set.bySignature[u.ID] != nil
			if u.IsTypeUnit() && !repeated {
				set.bySignature[u.ID] = u
			}
			if u.Source == set.images[0].Info || !repeated && (u.IsTypeUnit() || !typesOnly) {
				set.units = append(set.units, u)
			}
		}
		return err
	}
	for _, m := range p.Modules {
		if !m.Image.HasUnits() {
			continue
		}
		if err := add(m.Image, false); err != nil {
			return nil, err
		}
		units, _ := m.Image.Units()
		for _, u := range units {
			if split, _ := u.Split(); split != nil {
				if err := add(split.Image, true); err != nil {
					return nil, err
				}
				set.units = append(set.units, split)
			}
		}
		if m.Sup != nil && p.Archive { // each member that names the file gets a copy of its units
			if err := m.Image.reserve("supplementary units", m.Sup.Info.Size, 1); err != nil {
				return nil, err
			}
		}
		if err := add(m.Sup, false); err != nil {
			return nil, err
		}
	}
	return set, nil
}

// LiveUnits returns the units that a query covers: Units, less repeated type units, skeletons
// whose split units are there, and the parts of a supplementary file that other programs use.
func (p *Program) LiveUnits() ([]*Unit, error) {
	return p.liveUnits.Get(func() ([]*Unit, error) {
		set, err := p.units.Get(p.gather)
		if err != nil {
			return nil, err
		}
		imported, err := importedUnits(set.units)
		if err != nil {
			return nil, err
		}
		return slices.DeleteFunc(slices.Clone(set.units), func(u *Unit) bool {
			split, _ := u.Split()
			return split != nil || u.IsTypeUnit() && set.bySignature[u.ID] != u || u.Image == u.Image.Module.Sup && !imported[u]
		}), nil
	})
}

// importedUnits returns the units of supplementary files that the others reach.
func importedUnits(units []*Unit) (map[*Unit]bool, error) {
	reached := map[*Unit]bool{}
	frontier := slices.DeleteFunc(slices.Clone(units), func(u *Unit) bool {
		return u.Image.Module.Sup == nil || u.Image == u.Image.Module.Sup
	})
	for len(frontier) > 0 {
		found := make([][]*Unit, len(frontier))
		err := parallel.Each(len(frontier), func(i int) (err error) {
			found[i], err = frontier[i].supplementaryTargets()
			return err
		})
		if err != nil {
			return nil, err
		}
		frontier = nil
		for _, u := range slices.Concat(found...) {
			if !reached[u] {
				reached[u], frontier = true, append(frontier, u)
			}
		}
	}
	return reached, nil
}

// supplementaryTargets returns the units of the supplementary file that u imports or refers
// to. dwz leaves out the import of a unit that has only been referred to.
func (u *Unit) supplementaryTargets() (targets []*Unit, err error) {
	defer u.Release()
	table, err := u.Abbrevs()
	if err != nil {
		return nil, err
	}
	class := die.ClassSupRef
	if u.Image == u.Image.Module.Sup {
		class = die.ClassInfoRef
	}
	refers := make([]bool, len(table.Abbrevs))
	for i, a := range table.Abbrevs {
		refers[i] = a.Tag == dwarf.TagImportedUnit || slices.ContainsFunc(a.Specs, func(s die.Spec) bool { return s.Class == class })
	}
	w := u.NewWalker(table, u.First)
	seen := map[*Unit]bool{}
	for w.Next() {
		if w.Abbrev == nil || !refers[w.Abbrev.Index] {
			continue
		}
		for v := range (Entry{w.Entry, u}).All() {
			if v.Class != class {
				continue
			}
			to, _, err := u.Target(v)
			if err != nil {
				return nil, err
			}
			if !seen[to] {
				seen[to], targets = true, append(targets, to)
			}
		}
	}
	return targets, w.Err()
}

// Canonical returns e as it is in Units: the same entry, or its like in the first type unit with its signature.
func (e Entry) Canonical() (Entry, error) {
	if !e.Unit.IsTypeUnit() {
		return e, nil
	}
	first, err := e.Unit.Program().TypeUnit(e.Unit.ID)
	if err != nil || first == nil || first == e.Unit {
		return e, err
	}
	if e.Offset == e.Unit.Offset+e.Unit.TypeOffset {
		return first.TypeEntry()
	}
	// The copies may encode their values in other widths, so they are matched entry by entry.
	ours, err := e.Unit.Walk()
	if err != nil {
		return Entry{}, err
	}
	theirs, err := first.Walk()
	if err != nil {
		return Entry{}, err
	}
	for ours.Next() && theirs.Next() && (Entry{Entry: ours.Entry}).Tag() == (Entry{Entry: theirs.Entry}).Tag() {
		if ours.Offset == e.Offset {
			return Entry{theirs.Entry, first}, nil
		}
	}
	return Entry{}, e.Errorf("the type unit differs from the first one with its signature, in %s", first.Image.File.Name)
}

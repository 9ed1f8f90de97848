package types

import (
	"debug/dwarf"
	"slices"

	"github.com/dwarfdump/dwarfdump/internal/base/parallel"
	"github.com/dwarfdump/dwarfdump/internal/base/work"
	"github.com/dwarfdump/dwarfdump/internal/decode/die"
	"github.com/dwarfdump/dwarfdump/internal/meaning/language"
	"github.com/dwarfdump/dwarfdump/internal/meaning/naming"
	"github.com/dwarfdump/dwarfdump/internal/program"
)

// manyCopies is the length from which a list of types pays for a pass of DropRepeats.
const manyCopies = 32

// Copies is a list of types, and the relation by which they are to be told apart, which is not SameOwnMembers.
type Copies struct {
	Relation Relation
	Types    []program.Entry
}

// DropRepeats removes from each list the types that are recorded exactly as an earlier one in that list is, and
// so are the same under its relation. It is the repeatFilter for a few chosen types: it reads only the entries that
// those lead to, and each unit once for all the lists. It fails only with a transient error, and leaves damage to the digests.
func DropRepeats(m *work.Meter, lists []Copies) error {
	type place struct{ list, index int }
	var units []*program.Unit
	places, sums := map[*program.Unit][]place{}, make([][]Digest, len(lists))
	for i := range lists {
		list := lists[i].Types
		sums[i] = make([]Digest, len(list))
		for j := 0; j < len(list) && len(list) >= manyCopies; j++ {
			u := list[j].Unit
			if places[u] == nil {
				units = append(units, u)
			}
			places[u] = append(places[u], place{i, j})
		}
	}
	err := program.ScanWith(m, make([]rawHasher, parallel.Workers()), units, func(h *rawHasher, _ int, u *program.Unit) error {
		return u.WithAbbrevs(func(table *die.Table) error {
			if language.Of(u).HasScopes() { // the same entries may lie in different scopes
				return nil
			}
			h.unit, h.table = u, table
			for _, p := range places[u] {
				h.isDeep = lists[p.list].Relation != SameLayout
				sums[p.list][p.index] = h.hashOf(lists[p.list].Types[p.index].Offset)
			}
			return nil
		})
	})
	if work.IsTransient(err) {
		return err
	}
	type identity struct {
		sum      Digest
		sections *program.SectionSet // one offset is another string in another file
		code     language.Code
		addrSize uint8
	}
	for i := range lists {
		seen, j := map[identity]bool{}, -1
		lists[i].Types = slices.DeleteFunc(lists[i].Types, func(t program.Entry) bool {
			j++
			id := identity{sums[i][j], t.Unit.Sections, language.Of(t.Unit), t.Unit.AddrSize}
			repeated := seen[id]
			seen[id] = id.sum != 0
			return repeated
		})
	}
	return nil
}

// A rawHasher hashes types by their raw attributes, for one goroutine.
type rawHasher struct {
	unit   *program.Unit
	table  *die.Table
	isDeep bool // a record is hashed with all that it holds by value

	budget int // how many more entries may be read for the current type; negative once it has to be given up
	known  [1 << 11]struct {
		key    program.Key
		aspect aspect
		isDeep bool
		sum    Digest
	}
}

// hashOf returns the hash of the type at an offset, or 0 if it cannot be followed.
func (h *rawHasher) hashOf(offset uint64) Digest {
	const mostEntries = 1 << 16
	h.budget = mostEntries
	if sum := h.hashAt(offset, byValue, 0); h.budget >= 0 {
		return sum
	}
	return 0
}

func (h *rawHasher) hashAt(offset uint64, a aspect, depth int) (sum Digest) {
	key, slot := program.Key{Unit: h.unit, Offset: offset}, &h.known[(offset+uint64(a))%uint64(len(h.known))]
	if slot.key == key && slot.aspect == a && slot.isDeep == h.isDeep {
		return slot.sum
	}
	e, err := h.unit.ReadEntry(h.table, offset)
	if h.budget--; err != nil || e.Abbrev == nil || depth > maxFilterDepth {
		h.budget = -1
	}
	if h.budget < 0 {
		return 0
	}
	named, tag := e.Abbrev.Has(dwarf.AttrName), e.Abbrev.Tag
	var name die.Value
	if a == byName && naming.IsType(tag) && h.unit.ValueOf(&e, dwarf.AttrName, &name) && sum.addRaw(h.unit, &name) {
		sum.add(uint64(tag)) // and nothing else, so that a declaration equals its definition
	} else {
		sum = h.withTarget(&e, a, depth)
		if e.Abbrev.Children && (a == byValue || !named || !naming.IsType(tag) || tag == dwarf.TagArrayType) {
			h.addChildren(&sum, &e, a, depth)
		}
	}
	if h.budget >= 0 {
		slot.key, slot.aspect, slot.isDeep, slot.sum = key, a, h.isDeep, sum
	}
	return sum
}

// withTarget returns the hash of e's attributes, and of the type that it refers to.
func (h *rawHasher) withTarget(e *die.Entry, a aspect, depth int) Digest {
	sum, target, ok := hashAttributes(h.unit, e)
	if !ok {
		h.budget = -1
	}
	switch e.Abbrev.Tag {
	case dwarf.TagPointerType, dwarf.TagSubroutineType:
		a = byName
	case dwarf.TagMember, dwarf.TagInheritance:
		if a = byValue; !h.isDeep && e.Abbrev.Tag == dwarf.TagMember && e.Abbrev.Has(dwarf.AttrName) {
			a = bySize
		}
	}
	if target != 0 {
		sum.add(uint64(h.hashAt(h.unit.Offset+target, a, depth+1)))
	}
	return sum
}

// addChildren adds all the entries under parent. Clang declares the type of an anonymous member there.
func (h *rawHasher) addChildren(sum *Digest, parent *die.Entry, a aspect, depth int) {
	if parent.Abbrev.Tag == dwarf.TagSubroutineType {
		a = byName
	}
	w := h.unit.NewWalker(h.table, parent.End)
	for open := 1; open > 0 && h.budget >= 0; h.budget-- {
		switch {
		case !w.Next():
			h.budget = -1
		case w.Abbrev == nil:
			sum.add(0)
			open--
		default:
			sum.add(uint64(h.withTarget(&w.Entry, a, depth)))
			if w.Abbrev.Children {
				sum.add(1)
				open++
			}
		}
	}
}

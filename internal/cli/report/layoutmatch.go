package report

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/dwarfdump/dwarfdump/loader"
)

// This file decides which shapes of two builds are equal, and which of the others belong together. A name may have
// thousands of shapes, as when a macro defines a local struct, so no shape is held against all the others.

// agree reports whether two numbers are equal, or either is unknown. A build does not know the size of a
// member whose class it only declares.
func agree(a, b int64) bool { return a == b || a == loader.Unknown || b == loader.Unknown }

func (p *part) matches(q *part) bool {
	sameType := p.resolved == q.resolved || p.outline() == q.outline() && (p.lacksContents() || q.lacksContents())
	return sameType && p.value == q.value && p.order == q.order && agree(p.bitOffset, q.bitOffset) && agree(p.bitSize, q.bitSize)
}

func (p *part) lacksContents() bool { return strings.Contains(p.resolved, unknownContents) }

// outline returns the words for the part's type, up to the contents of any type without a name.
func (p *part) outline() string {
	before, _, _ := strings.Cut(p.resolved, "{")
	return before
}

func (s *shape) matches(t *shape) bool {
	return agree(s.size, t.size) && agree(s.align, t.align) && classAsStruct(s.kind) == classAsStruct(t.kind) &&
		len(s.parts) == len(t.parts) && len(diffParts(s, t)) == 0
}

// diffParts pairs the parts of two shapes by their keys, and returns those that differ or have no partner.
// It returns none if a shape is nil.
func diffParts(old, new *shape) (changes []change[part]) {
	if old == nil || new == nil {
		return nil
	}
	unmatched := make(map[string]*part, len(old.parts))
	for i := range old.parts {
		unmatched[old.parts[i].key] = &old.parts[i]
	}
	for i := range new.parts {
		p := &new.parts[i]
		if before := unmatched[p.key]; before == nil || !before.matches(p) {
			changes = append(changes, change[part]{before, p})
		}
		delete(unmatched, p.key)
	}
	for i := range old.parts {
		if p := unmatched[old.parts[i].key]; p != nil {
			changes = append(changes, change[part]{p, nil})
		}
	}
	return changes
}

// words returns what a part must have in common with any that it matches.
func (p *part) words() string {
	return fmt.Sprintf("%q %q %q %d", p.key, p.outline(), p.value, p.order)
}

// An indexedShape is a shape with two texts to look it up by. Neither depends on the order of its parts.
type indexedShape struct {
	*shape
	words   string // equal for all shapes that match
	details string // with words, all that is compared
	vague   bool   // some detail is unknown, so it may match a shape with other details
}

func indexed(s *shape) indexedShape {
	parts := slices.SortedFunc(slices.Values(s.parts), func(a, b part) int { return cmp.Compare(a.key, b.key) })
	words, numbers := []byte(classAsStruct(s.kind)), []int64{s.size, s.align}
	var types []string
	lacksContents := false
	for _, p := range parts {
		types, lacksContents = append(types, p.resolved), lacksContents || p.lacksContents()
		if words, numbers = append(words, p.words()...), append(numbers, p.bitSize); p.order == 0 {
			numbers = append(numbers, p.bitOffset) // that of a virtual base is never known
		}
	}
	return indexedShape{s, string(words), fmt.Sprintf("%d %q", numbers, types), lacksContents || slices.Contains(numbers, loader.Unknown)}
}

// A shapeSet holds the distinct shapes that one name has in one build.
type shapeSet struct {
	list       []indexedShape
	exact      map[[2]string]bool
	all, vague map[string][]*shape // by their words
}

// newShapeSet drops each shape that matches another. Which of the two stays, and which is later paired with a
// shape of the other build, depends on their order. So it first sorts them by their text, which the order of the
// link does not change. The order is descending, so that a shape with a known number outranks one with -1.
func newShapeSet(shapes []*shape) *shapeSet {
	set := &shapeSet{exact: map[[2]string]bool{}, all: map[string][]*shape{}, vague: map[string][]*shape{}}
	var sorted []indexedShape
	for _, s := range shapes {
		sorted = append(sorted, indexed(s))
	}
	slices.SortFunc(sorted, func(a, b indexedShape) int {
		if order := cmp.Or(cmp.Compare(b.details, a.details), cmp.Compare(b.words, a.words)); order != 0 {
			return order
		}
		return cmp.Compare(fmt.Sprint(*b.shape), fmt.Sprint(*a.shape))
	})
	for _, s := range sorted {
		if set.has(s) {
			continue
		}
		set.list, set.exact[[2]string{s.words, s.details}] = append(set.list, s), true
		if set.all[s.words] = append(set.all[s.words], s.shape); s.vague {
			set.vague[s.words] = append(set.vague[s.words], s.shape)
		}
	}
	return set
}

// has reports whether s matches a shape of the set.
func (set *shapeSet) has(s indexedShape) bool {
	candidates := set.vague[s.words]
	if s.vague {
		candidates = set.all[s.words]
	}
	return set.exact[[2]string{s.words, s.details}] || slices.ContainsFunc(candidates, s.matches)
}

// without returns the shapes of the set that match none of the other.
func (set *shapeSet) without(other *shapeSet) (rest []*shape) {
	for _, s := range set.list {
		if !other.has(s) {
			rest = append(rest, s.shape)
		}
	}
	return rest
}

// diffShapes compares the definitions that one name has in two builds. A build may have several, as when
// two C files each define a "struct state". Of those that have no equal in the other build, each new one
// is paired with the old one from which it differs least.
func diffShapes(old, new []*shape) (changes []change[shape]) {
	if len(old) == 1 && len(new) == 1 && old[0].matches(new[0]) { // nearly every name
		return nil
	}
	oldSet, newSet := newShapeSet(old), newShapeSet(new)
	gone := newPartners(oldSet.without(newSet))
	for _, s := range newSet.without(oldSet) {
		changes = append(changes, change[shape]{gone.take(s), s})
	}
	for _, s := range gone.first(anyPart, len(old)) {
		changes = append(changes, change[shape]{s, nil})
	}
	return changes
}

// partners holds the old shapes that are still to be paired with a new one.
type partners struct {
	having map[string][]*shape // by the words of each of their parts, and by its key; it may still list taken ones
	taken  map[*shape]bool
}

// anyPart is the key under which partners.having lists all shapes.
const anyPart = ""

func newPartners(shapes []*shape) partners {
	ps := partners{having: map[string][]*shape{anyPart: shapes}, taken: map[*shape]bool{}}
	for _, s := range shapes {
		for _, trait := range s.traits() {
			ps.having[trait] = append(ps.having[trait], s)
		}
	}
	return ps
}

// traits returns the keys of partners.having for a shape.
func (s *shape) traits() (list []string) {
	for i := range s.parts {
		list = append(list, s.parts[i].words(), "key "+s.parts[i].key)
	}
	return list
}

// first returns up to count of the shapes that have a trait and are not taken. It drops the taken ones that it passes.
func (ps partners) first(trait string, count int) (found []*shape) {
	list := ps.having[trait]
	end := 0
	for ; end < len(list) && len(found) < count; end++ {
		if !ps.taken[list[end]] {
			found = append(found, list[end])
		}
	}
	start := end - len(found)
	copy(list[start:], found)
	ps.having[trait] = list[start:]
	return found
}

// take removes and returns the shape that differs least from s, or nil if none is left. If there are many, it
// tries only some of those that share the rarest trait of s.
func (ps partners) take(s *shape) *shape {
	const mostTried = 32
	rarest := anyPart
	for _, trait := range s.traits() {
		if len(ps.having[rarest]) > mostTried && len(ps.first(trait, 1)) > 0 && len(ps.having[trait]) < len(ps.having[rarest]) {
			rarest = trait
		}
	}
	var nearest *shape
	fewest := 0
	for _, old := range ps.first(rarest, mostTried) {
		if count := len(diffParts(old, s)); nearest == nil || count < fewest {
			nearest, fewest = old, count
		}
	}
	ps.taken[nearest] = true
	return nearest
}

// ignoreAtomic takes _Atomic out of all types, for a comparison with a build that does not record it.
func (shapes Shapes) ignoreAtomic() {
	for list := range maps.Values(shapes.byName) {
		for _, s := range list {
			for i := range s.parts {
				s.parts[i].resolved = strings.ReplaceAll(s.parts[i].resolved, atomicQualifier, "")
			}
		}
	}
}

package report

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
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
	if old.sign != new.sign && old.sign != "" && new.sign != "" {
		const name = "<encoding>"
		changes = append(changes, change[part]{&part{name: name, value: old.sign}, &part{name: name, value: new.sign}})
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

// An indexedShape is a shape in a form to look it up by, which does not depend on the order of its parts. Two
// shapes match if they have the same words, and agree in each detail that both know.
type indexedShape struct {
	*shape
	words   string
	details []string // "" where unknown
	unknown string   // a '?' for each such detail, and a '.' for each other
}

func indexed(s *shape) indexedShape {
	var details []string
	var unknown []byte
	add := func(detail string, isUnknown bool) {
		mark := byte('.')
		if isUnknown {
			detail, mark = "", '?'
		}
		details, unknown = append(details, detail), append(unknown, mark)
	}
	addNumbers := func(numbers ...int64) {
		for _, n := range numbers {
			add(strconv.FormatInt(n, 10), n == loader.Unknown)
		}
	}
	words := []byte(classAsStruct(s.kind))
	addNumbers(s.size, s.align)
	add(s.sign, s.sign == "")
	for _, p := range slices.SortedFunc(slices.Values(s.parts), func(a, b part) int { return cmp.Compare(a.key, b.key) }) {
		words = append(words, p.words()...)
		add(p.resolved, p.lacksContents())
		addNumbers(p.bitOffset, p.bitSize)
	}
	return indexedShape{s, string(words), details, string(unknown)}
}

// detailsWithout returns the details as one text, but for those that unknown marks.
func (s indexedShape) detailsWithout(unknown string) string {
	var text []byte
	for i, detail := range s.details {
		if unknown[i] != '?' {
			text = append(text, detail...)
		}
		text = append(text, 0)
	}
	return string(text)
}

// A shapeGroup holds shapes that have the same words, and lack the same details.
type shapeGroup struct {
	shapes  []indexedShape
	indexes map[string]map[string]bool // by indexedShape.unknown of a shape that was sought: the other details of each shape
}

// has reports whether s, which has the group's words, matches one of its shapes.
func (g *shapeGroup) has(s indexedShape) bool {
	if g.indexes[s.unknown] == nil {
		g.indexes[s.unknown] = map[string]bool{}
		for _, member := range g.shapes {
			g.indexes[s.unknown][member.detailsWithout(s.unknown)] = true
		}
	}
	return g.indexes[s.unknown][s.detailsWithout(g.shapes[0].unknown)]
}

// A shapeSet holds the distinct shapes that one name has in one build.
type shapeSet struct {
	list   []indexedShape
	groups map[string][]*shapeGroup // by their words
}

// newShapeSet drops each shape that matches another. Which of the two stays, and which is later paired with a
// shape of the other build, depends on their order. So it first sorts them by their text, which the order of the
// link does not change. The order is descending, so that a shape with a known detail outranks one without.
func newShapeSet(shapes []*shape) *shapeSet {
	set := &shapeSet{groups: map[string][]*shapeGroup{}}
	var sorted []indexedShape
	for _, s := range shapes {
		sorted = append(sorted, indexed(s))
	}
	slices.SortFunc(sorted, func(a, b indexedShape) int {
		if order := cmp.Or(slices.Compare(b.details, a.details), cmp.Compare(b.words, a.words)); order != 0 {
			return order
		}
		return cmp.Compare(fmt.Sprint(*b.shape), fmt.Sprint(*a.shape))
	})
	for _, s := range sorted {
		if !set.has(s) {
			set.add(s)
		}
	}
	return set
}

func (set *shapeSet) add(s indexedShape) {
	groups := set.groups[s.words]
	i := slices.IndexFunc(groups, func(g *shapeGroup) bool { return g.shapes[0].unknown == s.unknown })
	if i < 0 {
		i, groups = len(groups), append(groups, &shapeGroup{indexes: map[string]map[string]bool{}})
	}
	set.list, set.groups[s.words], groups[i].shapes = append(set.list, s), groups, append(groups[i].shapes, s)
	for unknown, index := range groups[i].indexes {
		index[s.detailsWithout(unknown)] = true
	}
}

// has reports whether s matches a shape of the set.
func (set *shapeSet) has(s indexedShape) bool {
	return slices.ContainsFunc(set.groups[s.words], func(g *shapeGroup) bool { return g.has(s) })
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

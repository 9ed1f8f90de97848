package report

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	"github.com/dwarfdump/dwarfdump/internal/base/text"
	"github.com/dwarfdump/dwarfdump/loader"
)

// A change is a type or a part of one that differs between two builds. old is nil if it was added, and new
// is nil if it was removed.
type change[T any] struct{ old, new *T }

func (c change[T]) either() *T { return cmp.Or(c.new, c.old) }

// words returns what the change is called, and its mark and colour in text.
func (c change[T]) words() (name, mark string, style text.Style) {
	switch {
	case c.old == nil:
		return "added", "+", text.String
	case c.new == nil:
		return "removed", "-", text.Macro
	}
	return "changed", "~", text.Address
}

// LayoutDiff answers --layout-diff: it prints the types that were added, removed or changed, and reports
// whether there are any.
func LayoutDiff(w *text.Writer, old, new Shapes, format Format) (differs bool) {
	keys := slices.AppendSeq(slices.Collect(maps.Keys(old)), maps.Keys(new))
	slices.Sort(keys)
	for _, key := range slices.Compact(keys) {
		for _, c := range diffShapes(old[key], new[key]) {
			differs = true
			if format.JSON {
				recordChange(w, c)
			} else {
				printChange(w, c)
			}
			if !w.Spill() {
				return true
			}
		}
	}
	return differs
}

// diffShapes compares the definitions that one name has in two builds. A build may have several, as when
// two C files each define a "struct state". Of those that have no equal in the other build, each new one
// is paired with the old one from which it differs least.
func diffShapes(old, new []*shape) (changes []change[shape]) {
	gone := slices.DeleteFunc(slices.Clone(old), func(s *shape) bool { return slices.ContainsFunc(new, s.matches) })
	added := slices.DeleteFunc(slices.Clone(new), func(s *shape) bool { return slices.ContainsFunc(old, s.matches) })
	for _, s := range added {
		if len(gone) == 0 {
			changes = append(changes, change[shape]{nil, s})
			continue
		}
		nearest := slices.MinFunc(gone, func(a, b *shape) int { return len(diffParts(a, s)) - len(diffParts(b, s)) })
		gone = slices.DeleteFunc(gone, func(other *shape) bool { return other == nearest })
		changes = append(changes, change[shape]{nearest, s})
	}
	for _, s := range gone {
		changes = append(changes, change[shape]{s, nil})
	}
	return changes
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

func printChange(w *text.Writer, c change[shape]) {
	_, mark, style := c.words()
	s := c.either()
	sizes := describeSides(c, func(s *shape) string { return "size " + known(s.size) })
	kinds := describeSides(c, func(s *shape) string { return s.kind })
	styled(w, style, fmt.Sprintf("%s %s %s: %s", mark, kinds, text.Safe(s.name), sizes))
	w.Byte('\n')
	for _, p := range diffParts(c.old, c.new) {
		_, mark, style := p.words()
		styled(w, style, "    "+mark+" "+text.Safe(p.either().name+": "+describeSides(p, (*part).describe)))
		w.Byte('\n')
		w.Spill()
	}
}

// describeSides returns "OLD -> NEW", or one description alone if a side is missing or both read the same.
func describeSides[T any](c change[T], describe func(*T) string) string {
	if c.old == nil || c.new == nil || describe(c.old) == describe(c.new) {
		return describe(c.either())
	}
	return describe(c.old) + " -> " + describe(c.new)
}

func (p *part) describe() string {
	typeName := p.typeName
	if p.underlying() != "" {
		typeName += " (" + p.underlying() + ")"
	}
	switch {
	case p.value != "":
		return p.value
	case p.bitField:
		return fmt.Sprintf("%s at bit %s, %s", typeName, known(p.bitOffset), counted(p.bitSize, "bit"))
	}
	return fmt.Sprintf("%s at %s, size %s", typeName, known(inBytes(p.bitOffset)), known(inBytes(p.bitSize)))
}

func inBytes(bits int64) int64 {
	if bits == loader.Unknown {
		return loader.Unknown
	}
	return bits / 8
}

func recordChange(w *text.Writer, c change[shape]) {
	r := w.Record()
	r.String("name", c.either().name)
	recordSides(&r, c, func(s *shape) {
		r.Word("kind", s.kind)
		recordKnown(&r, "size", s.size)
	})
	recordObjects(w, &r, "members", diffParts(c.old, c.new), func(p *change[part]) {
		r.String("name", p.either().name)
		recordSides(&r, *p, func(p *part) {
			if p.value != "" {
				r.Word("value", p.value)
				return
			}
			r.String("type", p.typeName)
			if p.underlying() != "" {
				r.String("underlying", p.underlying())
			}
			recordKnown(&r, "offset", inBytes(p.bitOffset))
			recordKnown(&r, "bit_offset", p.bitOffset)
			recordKnown(&r, "bit_size", p.bitSize)
		})
	})
	r.End()
}

// recordSides writes the keys "change", "old" and "new". fields writes the keys of one side.
func recordSides[T any](r *text.Record, c change[T], fields func(*T)) {
	name, _, _ := c.words()
	r.Word("change", name)
	recordOptional(r, "old", c.old, fields)
	recordOptional(r, "new", c.new, fields)
}

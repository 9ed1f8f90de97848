package report

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/dwarfdump/dwarfdump/internal/base/text"
	"github.com/dwarfdump/dwarfdump/internal/meaning/naming"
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
// whether there are any. A type that passes a limit in either build gets a warning instead.
func LayoutDiff(w *text.Writer, old, new Shapes, format Format) (differs bool) {
	old.adaptTo(new)
	new.adaptTo(old)
	var keys []string
	for _, side := range []Shapes{old, new} {
		keys = slices.AppendSeq(slices.AppendSeq(keys, maps.Keys(side.byName)), maps.Keys(side.unread))
	}
	slices.Sort(keys)
	for _, key := range slices.Compact(keys) {
		if err := cmp.Or(old.unread[key], new.unread[key]); err != nil {
			w.Warn(err)
			continue
		}
		for _, c := range diffShapes(old.byName[key], new.byName[key]) {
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

func printChange(w *text.Writer, c change[shape]) {
	_, mark, style := c.words()
	s := c.either()
	sizes := describeSides(c, func(s *shape) string {
		if realigned(c) && s.align != 0 {
			return fmt.Sprintf("size %s, aligned to %d", known(s.size), s.align)
		}
		return "size " + known(s.size)
	})
	kinds := describeSides(c, func(s *shape) string { return s.kind })
	styled(w, style, fmt.Sprintf("%s %s %s: %s", mark, kinds, text.Safe(s.name), sizes))
	w.Byte('\n')
	for _, p := range diffParts(c.old, c.new) {
		_, mark, style := p.words()
		styled(w, style, "    "+mark+" "+text.Safe(p.either().name+": "+describeSides(p, func(side *part) string {
			return side.describe(underlying(p, side))
		})))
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

// realigned reports whether a type's own alignment has changed.
func realigned(c change[shape]) bool {
	return c.old != nil && c.new != nil && !agree(c.old.align, c.new.align)
}

// underlying returns what the type of p, one side of c, stands for: if it is a typedef of a built-in type, or
// if the type has changed and its name has not. Otherwise it returns "".
func underlying(c change[part], p *part) string {
	hidden := c.old != nil && c.new != nil && c.old.resolved != c.new.resolved && naming.Normal(c.old.typeName) == naming.Normal(c.new.typeName)
	if (hidden || p.scalar && !strings.Contains(p.resolved, " of ")) && naming.Normal(p.resolved) != naming.Normal(p.typeName) {
		return strings.TrimPrefix(p.resolved, naming.Normal(p.typeName)+standsFor)
	}
	return ""
}

func (p *part) describe(underlying string) string {
	typeName := p.typeName
	if underlying != "" {
		typeName += " (" + underlying + ")"
	}
	switch {
	case p.value != "":
		return p.value
	case p.order != 0:
		return fmt.Sprintf("%s as virtual base %d, size %s", typeName, p.order, known(inBytes(p.bitSize)))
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
		if realigned(c) && s.align != 0 {
			r.Int("alignment", s.align)
		}
	})
	recordObjects(w, &r, "members", diffParts(c.old, c.new), func(c *change[part]) {
		r.String("name", c.either().name)
		recordSides(&r, *c, func(p *part) {
			if p.value != "" {
				r.Word("value", p.value)
				return
			}
			r.String("type", p.typeName)
			if words := underlying(*c, p); words != "" {
				r.String("underlying", words)
			}
			if p.order != 0 {
				r.Int("order", int64(p.order))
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

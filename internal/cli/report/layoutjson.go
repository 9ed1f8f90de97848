package report

import (
	"github.com/dwarfdump/dwarfdump/internal/base/text"
	"github.com/dwarfdump/dwarfdump/loader"
)

// recordKnown writes null for a number that is not known.
func recordKnown(r *text.Record, key string, n int64) {
	if n == loader.Unknown {
		r.Null(key)
	} else {
		r.Int(key, n)
	}
}

// recordObjects writes a list under key, with an object for each item. fields writes the keys of one
// object.
func recordObjects[T any](w *text.Writer, r *text.Record, key string, items []T, fields func(*T)) {
	r.List(key)
	for i := 0; i < len(items) && w.Spill(); i++ {
		r.Object(text.Element)
		fields(&items[i])
		r.EndObject()
	}
	r.EndList()
}

// recordOptional writes an object under key, or null if item is nil. fields writes the keys of the object.
func recordOptional[T any](r *text.Record, key string, item *T, fields func(*T)) {
	if item == nil {
		r.Null(key)
		return
	}
	r.Object(key)
	fields(item)
	r.EndObject()
}

func recordLayout(w *text.Writer, r text.Record, l *loader.Layout, opaque bool, position loader.Position) {
	r.String("name", l.Name)
	r.Word("kind", l.Kind)
	recordPosition(&r, position)
	recordKnown(&r, "size", l.Size)
	recordKnown(&r, "holes", l.Holes)
	recordKnown(&r, "padding", l.Padding)
	if opaque {
		r.Null("enumerators")
	} else if l.Kind == "enum" {
		recordObjects(w, &r, "enumerators", l.Enumerators, func(e *loader.Enumerator) {
			r.String("name", e.Name)
			r.Word("value", e.Value.String())
		})
	} else {
		recordBody(w, &r, l.Members, l.Variants)
	}
	r.End()
}

func recordBody(w *text.Writer, r *text.Record, members []loader.Member, variants []loader.Variant) {
	if len(members) > 0 || len(variants) == 0 {
		recordObjects(w, r, "members", members, func(m *loader.Member) { recordMember(w, r, m) })
	}
	if len(variants) > 0 {
		recordObjects(w, r, "variants", variants, func(v *loader.Variant) { recordVariant(w, r, v) })
	}
}

func recordMember(w *text.Writer, r *text.Record, m *loader.Member) {
	r.String("name", m.Name)
	if m.Path != "" {
		r.String("path", m.Path)
	}
	r.Word("kind", string(m.Kind))
	r.String("type", m.TypeName)
	recordKnown(r, "offset", m.Offset)
	recordKnown(r, "size", m.Size)
	recordKnown(r, "bit_offset", m.BitOffset)
	recordKnown(r, "bit_size", m.BitSize)
	if m.BitField {
		r.Bool("bit_field", true)
	}
	if len(m.Dimensions) > 0 {
		recordObjects(w, r, "dimensions", m.Dimensions, func(d *loader.Dimension) {
			r.Int("lower", d.Lower)
			recordKnown(r, "count", d.Count)
		})
	}
	if m.Definition != (loader.Entry{}) {
		recordBody(w, r, m.Members, m.Variants)
	} else if m.Kind != loader.DataMember {
		r.Null("members")
	}
}

func recordVariant(w *text.Writer, r *text.Record, v *loader.Variant) {
	r.String("name", v.Name)
	recordOptional(r, "discriminant", v.Discriminant, func(m *loader.Member) { recordMember(w, r, m) })
	switch {
	case len(v.Values) == 0:
		r.Null("value")
	case len(v.Values) == 1 && v.Values[0].Low.Cmp(v.Values[0].High) == 0:
		r.Word("value", v.Values[0].Low.String())
	default:
		recordObjects(w, r, "ranges", v.Values, func(values *loader.ValueRange) {
			r.Word("low", values.Low.String())
			r.Word("high", values.High.String())
		})
	}
	recordBody(w, r, v.Members, v.Variants)
}

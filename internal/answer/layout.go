package answer

import (
	"cmp"
	"errors"
	"strings"

	"github.com/dwarfdump/dwarfdump/internal/text"
	"github.com/dwarfdump/dwarfdump/loader"
)

// Layout prints each distinct definition of the type with that name, or else the member that
// it is the path to.
func Layout(w *text.Writer, f *loader.File, name string, format Format) error {
	layouts, err := f.Layouts(name)
	for i, l := range layouts {
		if format.JSON {
			layoutJSON{w}.layout(l)
		} else {
			if i > 0 {
				w.Byte('\n')
			}
			(&layoutText{w: w}).layout(l)
		}
	}
	if errors.Is(err, loader.ErrNotFound) && strings.Contains(name, ".") {
		var members []loader.Member
		members, err = f.MembersAt(name)
		for i := range members {
			if format.JSON {
				layoutJSON{w}.member(&members[i])
				w.Byte('\n')
			} else {
				(&layoutText{w: w}).member(&members[i], 0)
			}
		}
	}
	return cmp.Or(err, w.Err())
}

// layoutJSON prints layouts as JSON.
type layoutJSON struct{ w *text.Writer }

// key starts any field but an object's first.
func (j layoutJSON) key(key string) {
	j.w.String(`,"`)
	j.w.String(key)
	j.w.String(`":`)
}

func (j layoutJSON) start(name string) {
	j.w.String(`{"name":`)
	j.w.JSON([]byte(name))
}

func (j layoutJSON) text(key, s string) {
	j.key(key)
	j.w.JSON([]byte(s))
}

func (j layoutJSON) number(key string, n int64) {
	if j.key(key); n == loader.Unknown {
		j.w.String("null")
	} else {
		j.w.Int(n)
	}
}

func (j layoutJSON) list(key string, n int, item func(i int)) {
	j.key(key)
	j.w.Byte('[')
	for i := 0; i < n && j.w.Spill(); i++ {
		if i > 0 {
			j.w.Byte(',')
		}
		item(i)
	}
	j.w.Byte(']')
}

func (j layoutJSON) layout(l *loader.Layout) {
	j.start(l.Name)
	j.text("kind", l.Kind)
	j.number("size", l.Size)
	if l.Kind == "enum" {
		j.list("enumerators", len(l.Enumerators), func(i int) {
			j.start(l.Enumerators[i].Name)
			j.text("value", l.Enumerators[i].Value.String())
			j.w.Byte('}')
		})
	} else {
		j.body(l.Members, l.Variants)
	}
	j.w.String("}\n")
}

func (j layoutJSON) body(members []loader.Member, variants []loader.Variant) {
	if len(members) > 0 || len(variants) == 0 {
		j.list("members", len(members), func(i int) { j.member(&members[i]) })
	}
	if len(variants) > 0 {
		j.list("variants", len(variants), func(i int) { j.variant(&variants[i]) })
	}
}

func (j layoutJSON) member(m *loader.Member) {
	j.start(m.Name)
	j.text("kind", string(m.Kind))
	j.text("type", m.TypeName)
	j.number("offset", m.Offset)
	j.number("size", m.Size)
	j.number("bit_offset", m.BitOffset)
	j.number("bit_size", m.BitSize)
	if m.BitField {
		j.w.String(`,"bit_field":true`)
	}
	if len(m.Dimensions) > 0 {
		j.list("dimensions", len(m.Dimensions), func(i int) {
			j.w.String(`{"lower":`)
			j.w.Int(m.Dimensions[i].Lower)
			j.number("count", m.Dimensions[i].Count)
			j.w.Byte('}')
		})
	}
	if m.Definition != (loader.Entry{}) {
		j.body(m.Members, m.Variants)
	} else if m.Kind != loader.DataMember {
		j.w.String(`,"members":null`)
	}
	j.w.Byte('}')
}

func (j layoutJSON) variant(v *loader.Variant) {
	j.start(v.Name)
	if j.key("discriminant"); v.Discriminant == nil {
		j.w.String("null")
	} else {
		j.member(v.Discriminant)
	}
	switch {
	case len(v.Values) == 0:
		j.w.String(`,"value":null`)
	case len(v.Values) == 1 && v.Values[0].Low.Cmp(v.Values[0].High) == 0:
		j.text("value", v.Values[0].Low.String())
	default:
		j.list("ranges", len(v.Values), func(i int) { j.w.Printf(`{"low":"%v","high":"%v"}`, v.Values[i].Low, v.Values[i].High) })
	}
	j.body(v.Members, v.Variants)
	j.w.Byte('}')
}

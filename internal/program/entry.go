package program

import (
	"debug/dwarf"
	"iter"

	"github.com/dwarfdump/dwarfdump/internal/decode/die"
)

// An Entry is a debugging information entry (DIE) with its unit. The zero Entry stands for no entry:
// it has no attributes and no children. To compare entries, compare their Keys.
type Entry struct {
	die.Entry
	Unit *Unit
}

// A Key identifies an entry within one Program, however the entry was reached.
type Key struct {
	Unit   *Unit
	Offset uint64
}

// Key returns the entry's identity.
func (e Entry) Key() Key { return Key{e.Unit, e.Offset} }

// Entry decodes the entry that k identifies.
func (k Key) Entry() (Entry, error) { return k.Unit.EntryAt(k.Offset) }

// Valid reports whether e is an entry, rather than the zero Entry or the null entry that ends a list
// of children.
func (e Entry) Valid() bool { return e.Abbrev != nil }

// Tag returns the entry's tag, or 0 if e is not Valid.
func (e Entry) Tag() dwarf.Tag {
	if e.Abbrev == nil {
		return 0
	}
	return e.Abbrev.Tag
}

// Errorf returns an error that names the entry's file, section and offset.
func (e Entry) Errorf(format string, args ...any) error {
	return e.Unit.Section.Errorf(e.Offset, format, args...)
}

// Has reports whether the entry has the attribute. Like the other methods of this file, it does not
// look at the entry's origins; OriginWith does.
func (e Entry) Has(attr dwarf.Attr) bool { return e.Abbrev != nil && e.Abbrev.Has(attr) }

// Value returns the value of an attribute as it is stored, and whether the entry has the attribute.
func (e Entry) Value(attr dwarf.Attr) (v die.Value, ok bool) {
	ok = e.Abbrev != nil && e.Unit.ValueOf(&e.Entry, attr, &v)
	return v, ok
}

// All yields the entry's attributes in order. Each Value is overwritten by the next.
func (e Entry) All() iter.Seq[*die.Value] {
	return func(yield func(*die.Value) bool) {
		if e.Abbrev == nil {
			return
		}
		c := e.Unit.Section.Range(e.Unit.FirstValue(e.Entry), e.Unit.End)
		var v die.Value
		for i := range e.Abbrev.Specs {
			if e.Unit.Read(&c, &e.Abbrev.Specs[i], &v); !yield(&v) {
				return
			}
		}
	}
}

// Constant returns the value of an attribute. It returns false if the attribute is absent, or is not a
// constant of at most 64 bits.
func (e Entry) Constant(attr dwarf.Attr) (uint64, bool) {
	if v, ok := e.Value(attr); ok && v.IsConstant() {
		return v.Uint, true
	}
	return 0, false
}

// Flag reports whether the entry has the attribute with a value other than 0.
func (e Entry) Flag(attr dwarf.Attr) bool {
	v, _ := e.Value(attr)
	return v.Uint != 0
}

// String returns a string attribute, or nil if the entry lacks it.
func (e Entry) String(attr dwarf.Attr) ([]byte, error) {
	v, ok := e.Value(attr)
	if !ok {
		return nil, nil
	}
	return e.Unit.String(&v)
}

// Ref returns the entry that an attribute refers to, or the zero Entry if e lacks the attribute.
func (e Entry) Ref(attr dwarf.Attr) (Entry, error) {
	v, ok := e.Value(attr)
	if !ok {
		return Entry{}, nil
	}
	return e.Unit.Follow(&v)
}

// Children yields the entry's direct children in order. An error ends the sequence.
func (e Entry) Children() iter.Seq2[Entry, error] {
	return func(yield func(Entry, error) bool) {
		if e.Abbrev == nil || !e.Abbrev.Children {
			return
		}
		w, err := e.Unit.WalkFrom(e.End)
		for err == nil && w.Next() && w.Abbrev != nil {
			if !yield(Entry{w.Entry, e.Unit}, nil) {
				return
			}
			w.SkipChildren()
		}
		if err == nil {
			err = w.Err()
		}
		if err != nil {
			yield(Entry{}, err)
		}
	}
}

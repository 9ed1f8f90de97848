package die

import (
	"debug/dwarf"
	"slices"
)

// A Field is the place of one attribute in the entries of an abbreviation. A scan works it
// out once, and then reads the value without passing over those before it.
type Field struct {
	spec   *Spec
	offset int // from the first value, or -1 if it varies
}

// Field returns the place of an attribute, and whether the entries have it.
func (a *Abbrev) Field(attr dwarf.Attr) (Field, bool) {
	offset := 0
	for i := range a.Specs {
		switch spec := &a.Specs[i]; {
		case spec.Attr == attr:
			return Field{spec, offset}, true
		case spec.width < 0 || offset < 0:
			offset = -1
		default:
			offset += int(spec.width)
		}
	}
	return Field{}, false
}

// Read reads a field of the current entry's abbreviation into v.
func (w *Walker) Read(f Field, v *Value) {
	if f.offset < 0 {
		w.unit.ValueOf(&w.Entry, f.spec.Attr, v)
		return
	}
	w.cursor.Seek(w.Values + uint64(f.offset))
	w.unit.Read(&w.cursor, f.spec, v)
	w.cursor.Seek(w.End)
}

// Clone returns a copy that does not keep the whole table alive.
func (a *Abbrev) Clone() *Abbrev {
	own := *a
	own.Specs = slices.Clone(a.Specs)
	return &own
}

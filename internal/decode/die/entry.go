package die

import (
	"debug/dwarf"
	"encoding/binary"
	"fmt"
	"sync/atomic"

	"github.com/dwarfdump/dwarfdump/internal/decode/wire"
)

// A Unit is a unit's header together with the section that holds its entries. The methods that read
// entries take the unit's abbreviation table too.
type Unit struct {
	Header
	Section *wire.Section
	Nesting *Nesting // nil means no limit
	// IsPadding says whether that many null entries after the end of the root are padding. If it is nil, any number is.
	// Its error must be transient.
	IsPadding func(root Entry, nulls uint64) (bool, error)

	tree    atomic.Pointer[treeCheck] // nil until it is known
	trusted bool                      // its readers do not look for holes
}

// Nesting limits how deeply entries may nest, which protects callers that recurse over them.
type Nesting struct {
	MaxDepth int
	Err      error // wrapped by the error for an entry whose children would lie deeper
}

// An Entry says where an entry lies. ReadEntry and Walker.Next give one only after checking that
// all its values lie inside the unit and can be decoded, so reading them cannot fail.
//
// It must not grow. With its unit it takes four words, the most that the compiler keeps in registers.
type Entry struct {
	Abbrev *Abbrev // nil for a null entry
	Offset uint64
	End    uint64 // the offset of the next entry, which is the first child if this one has children
}

// FirstValue returns the offset of the first value of e, which follows its abbreviation code.
func (u *Unit) FirstValue(e Entry) uint64 {
	last := e.Offset
	for u.Section.Data[last] >= 0x80 {
		last++
	}
	return last + 1
}

// ReadEntry decodes the entry at off. It fails if off is outside the unit, or the entry is damaged.
func (u *Unit) ReadEntry(t *Table, off uint64) (Entry, error) {
	if !u.Contains(off) {
		return Entry{}, u.Section.Errorf(off, "no entry of the unit at %#x lies here", u.Offset)
	}
	// Most entries have a code of one byte and a fixed size.
	if code := u.Section.Data[off]; code < 0x80 {
		if a := t.Lookup(uint64(code)); a != nil && a.isFixed() {
			if end := off + 1 + uint64(a.fixedSize); end <= u.End && !(mayEndInHole(u.stored(), end) && u.endsInZeros(end)) {
				return Entry{a, off, end}, nil
			}
		}
	}
	w := u.NewWalker(t, off)
	w.Next()
	return w.Entry, w.Err()
}

// AbbrevAt returns the abbreviation of the entry at off. It returns nil for a null entry, an
// unknown code or an offset outside the unit. It is quicker than ReadEntry, since it does not check
// that the values can be read.
func (u *Unit) AbbrevAt(t *Table, off uint64) *Abbrev {
	if !u.Contains(off) {
		return nil
	}
	if code := u.Section.Data[off]; code < 0x80 {
		return t.Lookup(uint64(code))
	}
	c := u.Section.Range(off, u.End)
	return t.Lookup(c.ULEB())
}

// ValueOf reads an attribute of e into v, and reports whether e has that attribute.
func (u *Unit) ValueOf(e *Entry, attr dwarf.Attr, v *Value) bool {
	if e.Abbrev == nil || attr < 128 && !e.Abbrev.Has(attr) {
		return false
	}
	specs, pos := e.Abbrev.Specs, u.FirstValue(*e)
	for len(specs) > 0 && specs[0].Attr != attr && specs[0].width >= 0 {
		specs, pos = specs[1:], pos+uint64(specs[0].width)
	}
	if len(specs) == 0 {
		return false
	}
	// Most values are integers of 1 to 8 bytes that follow only values of fixed width, and need no cursor.
	if spec := &specs[0]; uint8(spec.width-1) < 8 && pos+8 <= u.End && !u.Section.BigEndian {
		unused := (64 - 8*uint8(spec.width)) & 63
		v.Attr, v.Form, v.Class, v.Offset, v.Bytes = attr, spec.Form, spec.Class, pos, nil
		v.Uint = binary.LittleEndian.Uint64(u.Section.Data[pos:]) << unused >> unused
		return true
	}
	c := u.Section.Range(pos, u.End)
	for i := range specs {
		switch spec := &specs[i]; {
		case spec.Attr == attr:
			u.Read(&c, spec, v)
			return true
		case spec.width >= 0:
			c.Skip(uint64(spec.width))
		default:
			u.skip(&c, spec)
		}
	}
	return false
}

// skip passes over a value whose width varies.
func (e Encoding) skip(c *wire.Cursor, spec *Spec) {
	switch {
	case spec.Form == FormExprloc:
		c.Skip(c.ULEB())
	case spec.Form == FormString:
		c.String()
	case spec.width == widthULEB:
		c.ULEB()
	default:
		var v Value
		e.Read(c, spec, &v)
	}
}

// A Walker visits the entries of a unit in order, null entries included. It skips
// values by their precomputed widths and decodes none.
type Walker struct {
	Entry
	Values uint64 // the offset of the entry's first value
	// Depth is 0 at the entry where the walk began, unless SetDepth said otherwise.
	// A null entry has the depth of the siblings that it ends.
	Depth int

	nextDepth int
	zerosAt   uint64 // where the latest entry or value ends that ends among many zeros
	cursor    wire.Cursor
	stored    []byte // see Unit.stored
	table     *Table
	unit      *Unit
}

// NewWalker returns a walker whose first entry is the one at off.
func (u *Unit) NewWalker(t *Table, off uint64) Walker {
	return Walker{cursor: u.Section.Range(off, u.End), stored: u.stored(), table: t, unit: u}
}

// Next moves to the next entry. It returns false at the end of the unit and on an error.
func (w *Walker) Next() bool {
	c := &w.cursor
	if !c.More() {
		return false
	}
	w.Offset, w.Depth = c.Pos(), w.nextDepth
	code := uint64(w.unit.Section.Data[w.Offset])
	if code < 0x80 { // spares a call for nearly every entry
		c.Skip(1)
	} else {
		code = c.ULEB()
	}
	w.Values = c.Pos()
	if code == 0 {
		w.Abbrev, w.End = nil, w.Values
		w.nextDepth--
		if mayEndInHole(w.stored, w.End) {
			if w.noteZeros(w.End); w.zerosAt > w.Offset {
				w.checkZeros()
			}
		}
		return c.Err() == nil
	}
	a := w.table.Lookup(code)
	if a == nil {
		c.Failf(w.Offset, "unknown abbreviation code %d", code)
		return false
	}
	c.Skip(uint64(a.fixedSize))
	for i := int(a.fixedSpecs); i < len(a.Specs); i++ {
		if spec := &a.Specs[i]; spec.width >= 0 {
			c.Skip(uint64(spec.width))
		} else if w.unit.skip(c, spec); mayEndInHole(w.stored, c.Pos()) { // zeros may have cut the value short
			w.noteZeros(c.Pos())
		} else if end := c.Pos(); spec.Form == FormExprloc && w.stored[end-1] == 0 { // or have ended at its length
			w.noteEmptyExpression(end)
		}
	}
	if a.Children {
		w.nextDepth++
		if n := w.unit.Nesting; n != nil && w.nextDepth > n.MaxDepth {
			w.tooDeep()
		}
	}
	if w.Abbrev, w.End = a, c.Pos(); mayEndInHole(w.stored, w.End) {
		w.noteZeros(w.End)
	}
	if w.zerosAt > w.Offset {
		w.checkZeros()
	}
	return c.Err() == nil
}

// tooDeep is a function of its own to keep a rare case out of Next.
func (w *Walker) tooDeep() {
	w.cursor.Fail(fmt.Errorf("%v: %w", w.unit.Section.Errorf(w.Offset, "entries nest too deeply"), w.unit.Nesting.Err))
}

// SetDepth says how deep the next entry lies, for a walk that resumes inside a unit.
func (w *Walker) SetDepth(depth int) { w.nextDepth = depth }

// SkipChildren passes over the current entry's descendants, so that Next moves to its sibling. It
// jumps by DW_AT_sibling if that points just after a zero byte, as a valid one must, since a null
// entry ends the children. Otherwise it walks. It may overwrite the Walker's Entry and Depth.
func (w *Walker) SkipChildren() {
	depth := w.Depth
	for w.nextDepth > depth {
		var v Value
		if w.Abbrev != nil && w.Abbrev.Children && w.unit.ValueOf(&w.Entry, dwarf.AttrSibling, &v) {
			to := w.unit.Offset + v.Uint
			if v.Class == ClassUnitRef && w.End < to && to < w.unit.End && w.unit.Section.Data[to-1] == 0 {
				w.cursor.Seek(to)
				w.Abbrev, w.nextDepth = nil, w.Depth
				continue
			}
		}
		if !w.Next() {
			return
		}
	}
}

// Pos returns the offset at which Next will read.
func (w *Walker) Pos() uint64 { return w.cursor.Pos() }

// Err returns the error that ended the walk, if any.
func (w *Walker) Err() error { return w.cursor.Err() }

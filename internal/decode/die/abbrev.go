package die

import (
	"bytes"
	"debug/dwarf"
	"slices"

	"github.com/dwarfdump/dwarfdump/internal/decode/wire"
)

// maxSpecs bounds the attributes of one abbreviation. Some forms take no bytes in an entry, so
// without a bound the number of values could grow with the square of a file's size. Compilers stay
// below 40.
const maxSpecs = 255

// zerosAfterCut is the fewest zeros that follow a table which a hole has cut short. Of the hole's zeros, one may be read as a
// constant, two as the end of an abbreviation, and one as the end of the table.
const zerosAfterCut = wire.MinHoleSize - 4

// A Spec describes one attribute of an abbreviation.
type Spec struct {
	Attr  dwarf.Attr
	Form  Form
	Class Class
	width int8  // of the value in bytes, or negative if that differs from entry to entry
	Const int64 // the value, for DW_FORM_implicit_const
}

// An Abbrev is an abbreviation. It describes the entries that start with its code.
type Abbrev struct {
	*shape
	Code  uint64
	Index uint32 // in Table.Abbrevs; callers use it to keep data of their own for each abbreviation
}

// NoAbbrev has the tag 0 and no attributes. Unlike the zero Abbrev, it can be asked for them.
var NoAbbrev = &Abbrev{shape: &shape{}}

// A shape is an abbreviation without its code. Tables share it, so it must not be changed.
type shape struct {
	Specs    []Spec
	Tag      dwarf.Tag
	Children bool

	// The first fixedSpecs attributes have fixed widths, which sum to fixedSize, and so can be
	// skipped in one step.
	fixedSpecs uint8
	fixedSize  uint16
	present    [2]uint64 // a bit for each attribute below 128
	classes    uint32    // a bit for each Class that is used
	nonlocal   bool      // see Table.Nonlocal
}

// Has reports whether the entries with this abbreviation have the attribute.
func (a *Abbrev) Has(attr dwarf.Attr) bool {
	if attr < 128 {
		return a.present[attr>>6]>>(attr&63)&1 != 0
	}
	return a.indexOf(attr) >= 0
}

// isFixed reports whether all entries with this abbreviation have the same size.
func (a *Abbrev) isFixed() bool { return int(a.fixedSpecs) == len(a.Specs) }

// Clone returns a copy that does not keep the whole table alive.
func (a *Abbrev) Clone() *Abbrev { return new(*a) }

func (a *Abbrev) indexOf(attr dwarf.Attr) int {
	for i := range a.Specs {
		if a.Specs[i].Attr == attr {
			return i
		}
	}
	return -1
}

// A Table is the abbreviations of a unit, with the width of each form worked out for one Encoding.
type Table struct {
	Abbrevs []Abbrev // in the order of the section
	End     uint64   // the offset after the table, in .debug_abbrev
	Size    uint64   // the bytes that the abbreviations take, without the code 0 that ends them

	// Nonlocal reports whether the table uses a form that cannot be resolved from the standard
	// sections of its own file: a type signature, an offset into a supplementary file, or a
	// vendor's form. DW_FORM_indirect counts too, since it may stand for any of those.
	Nonlocal bool

	classes      uint32            // a bit for each Class that is used
	sparse       map[uint64]uint32 // the index of each code; nil if the codes are 1, 2, 3 and so on
	repeatedCode uint64            // a code that occurs twice, or 0
	highestCode  uint64            // 0 if sparse is nil
	isPartial    bool              // the table comes from TableOf
	zerosFollow  bool              // see Unit.CheckAbbrevs
	restFollows  bool              // after those zeros comes no start of a table
}

// AmbiguousCode returns a code that a reader might confuse with another, if the table has one: a code
// that occurs twice, or one above maxCode, the highest that the reader can hold. It assumes that
// maxCode is at least the number of abbreviations.
func (t *Table) AmbiguousCode(maxCode uint64) (code uint64, ok bool) {
	if t.highestCode > maxCode {
		return t.highestCode, true
	}
	return t.repeatedCode, t.repeatedCode != 0
}

// Uses reports whether any abbreviation has a form of that class.
func (t *Table) Uses(class Class) bool { return t.classes>>class&1 != 0 }

// Lookup returns the first abbreviation with that code, or nil.
func (t *Table) Lookup(code uint64) *Abbrev {
	if t.sparse == nil {
		if code-1 < uint64(len(t.Abbrevs)) {
			return &t.Abbrevs[code-1]
		}
	} else if i, ok := t.sparse[code]; ok {
		return &t.Abbrevs[i]
	}
	return nil
}

// ReadTable decodes the table at off. An unknown form is no error until an entry uses it.
func ReadTable(section *wire.Section, off uint64, enc Encoding) (*Table, error) {
	t, giveBack, err := BorrowTable(section, off, enc)
	if err != nil {
		return nil, err
	}
	defer giveBack()
	t.Abbrevs = slices.Clone(t.Abbrevs)
	return t, nil
}

// BorrowTable is like ReadTable, for a table needed only briefly. It saves the copy, by lending
// memory that will be reused: the table is valid only until giveBack is called.
func BorrowTable(section *wire.Section, off uint64, enc Encoding) (_ *Table, giveBack func(), _ error) {
	r := borrowShapeReader(enc)
	t, c, dense := &Table{}, section.At(off), true
	for r.draft = r.draft[:0]; c.More(); {
		code := c.ULEB()
		if code == 0 {
			break
		}
		s := r.read(&c, code)
		r.draft = append(r.draft, Abbrev{s, code, uint32(len(r.draft))})
		dense = dense && code == uint64(len(r.draft))
		t.Size, t.Nonlocal, t.classes = c.Pos()-off, t.Nonlocal || s.nonlocal, t.classes|s.classes
	}
	if c.Err() != nil {
		return nil, nil, c.Err()
	}
	t.Abbrevs, t.End, t.zerosFollow = r.draft, c.Pos(), c.AtZeros(zerosAfterCut)
	if t.zerosFollow && len(t.Abbrevs) > 0 {
		const mostSearched = 8 << 10
		rest := bytes.TrimLeft(c.Rest()[:min(c.Len(), mostSearched)], "\x00")
		t.restFollows = len(rest) > 0 && rest[0] != 1
	}
	if !dense {
		t.sparse = make(map[uint64]uint32, len(t.Abbrevs))
		for _, a := range slices.Backward(t.Abbrevs) {
			if _, ok := t.sparse[a.Code]; ok {
				t.repeatedCode = a.Code
			}
			t.sparse[a.Code], t.highestCode = a.Index, max(t.highestCode, a.Code)
		}
	}
	return t, func() { shapeReaders.Put(r) }, nil
}

// FindAbbrev decodes only the first abbreviation with that code in the table at off, which is
// cheaper than ReadTable if just one entry is wanted. It returns nil if the table lacks the code,
// or may be damaged before the abbreviation's end. end is the offset at which it stopped reading.
func FindAbbrev(section *wire.Section, off uint64, enc Encoding, code uint64) (a *Abbrev, end uint64) {
	c := section.At(off)
	for {
		switch c.ULEB() {
		case 0:
			return nil, max(off, c.Pos())
		case code:
			r := borrowShapeReader(enc)
			defer shapeReaders.Put(r)
			s := r.read(&c, code)
			if c.Err() != nil || c.AtZeros(1+zerosAfterCut) {
				return nil, c.Pos()
			}
			return &Abbrev{shape: s, Code: code}, c.Pos()
		}
		c.ULEB() // the tag
		c.U8()   // whether it has children
		skipSpecs(&c)
	}
}

func skipSpecs(c *wire.Cursor) {
	for {
		attr, form := c.ULEBPair()
		if attr|form == 0 {
			return
		}
		if form == uint64(FormImplicitConst) {
			c.SLEB()
		}
	}
}

// TableOf returns a table that holds only one abbreviation, for reading one entry after FindAbbrev.
// Reading fails if many zeros follow the entry, since judging them takes the whole table.
func TableOf(a *Abbrev) *Table {
	return &Table{Abbrevs: []Abbrev{*a}, sparse: map[uint64]uint32{a.Code: 0}, isPartial: true}
}

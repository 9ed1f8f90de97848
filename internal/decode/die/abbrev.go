package die

import (
	"bytes"
	"debug/dwarf"
	"math"
	"slices"
	"sync"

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
	Specs    []Spec
	Code     uint64
	Tag      dwarf.Tag
	Index    uint32 // in Table.Abbrevs; callers use it to keep data of their own for each abbreviation
	Children bool

	// The first fixedSpecs attributes have fixed widths, which sum to fixedSize, and so can be
	// skipped in one step.
	fixedSpecs uint8
	fixedSize  uint16
	present    [2]uint64 // a bit for each attribute below 128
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
func (a *Abbrev) Clone() *Abbrev {
	clone := *a
	clone.Specs = slices.Clone(a.Specs)
	return &clone
}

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

	specCount    int               // of all abbreviations together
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

// A tableBuilder holds a table while it is decoded and its size is still unknown. Builders are
// reused, so that the abbreviations and the specs of a table each cost one allocation of exact
// size.
type tableBuilder struct {
	abbrevs []Abbrev
	counts  []uint8 // how many of specs belong to each of abbrevs
	specs   []Spec
	forms   uint64 // a bit for each standard form that is used, and bit 0 for all others
	classes uint32 // a bit for the Class of each form that is not standard

	encoding Encoding
	standard [len(standardForms)]Spec // the Spec of each standard form in that encoding, ready to be copied
}

func newTableBuilder(enc Encoding) *tableBuilder {
	b := tableBuilders.Get().(*tableBuilder)
	b.abbrevs, b.counts, b.specs, b.forms, b.classes = b.abbrevs[:0], b.counts[:0], b.specs[:0], 0, 0
	if b.encoding != enc || b.standard[0].width == 0 {
		b.encoding = enc
		for form := range b.standard {
			b.standard[form] = enc.Spec(0, Form(form))
		}
	}
	return b
}

// nonlocalForms are the bits of tableBuilder.forms that make a table Nonlocal.
const nonlocalForms = 1 | 1<<FormRefSig8 | 1<<FormRefSup4 | 1<<FormRefSup8 | 1<<FormStrpSup | 1<<FormIndirect

var tableBuilders = sync.Pool{New: func() any { return new(tableBuilder) }}

// ReadTable decodes the table at off. An unknown form is no error until an entry uses it.
func ReadTable(section *wire.Section, off uint64, enc Encoding) (*Table, error) {
	t, giveBack, err := BorrowTable(section, off, enc)
	if err != nil {
		return nil, err
	}
	defer giveBack()
	specs := make([]Spec, 0, t.specCount)
	t.Abbrevs = slices.Clone(t.Abbrevs)
	for i := range t.Abbrevs {
		a, start := &t.Abbrevs[i], len(specs)
		specs = append(specs, a.Specs...)
		a.Specs = slices.Clip(specs[start:])
	}
	return t, nil
}

// BorrowTable is like ReadTable, for a table needed only briefly. It saves the copy, by lending
// memory that will be reused: the table is valid only until giveBack is called.
func BorrowTable(section *wire.Section, off uint64, enc Encoding) (_ *Table, giveBack func(), _ error) {
	b := newTableBuilder(enc)
	c, dense := section.At(off), true
	var size uint64
	for c.More() {
		code := c.ULEB()
		if code == 0 {
			break
		}
		b.read(&c, code)
		dense = dense && code == uint64(len(b.abbrevs))
		size = c.Pos() - off
	}
	if c.Err() != nil {
		return nil, nil, c.Err()
	}

	for form, spec := range b.standard[1:] {
		b.classes |= uint32(b.forms>>(form+1)&1) << spec.Class
	}
	t := &Table{Abbrevs: b.abbrevs, specCount: len(b.specs), End: c.Pos(), Size: size,
		Nonlocal: b.forms&nonlocalForms != 0, classes: b.classes, zerosFollow: c.AtZeros(zerosAfterCut)}
	if t.zerosFollow && len(t.Abbrevs) > 0 {
		const mostSearched = 8 << 10
		rest := bytes.TrimLeft(c.Rest()[:min(c.Len(), mostSearched)], "\x00")
		t.restFollows = len(rest) > 0 && rest[0] != 1
	}
	specs := b.specs
	for i, n := range b.counts {
		t.Abbrevs[i].Specs, specs = specs[:n:n], specs[n:]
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
	return t, func() { tableBuilders.Put(b) }, nil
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
			b := newTableBuilder(enc)
			defer tableBuilders.Put(b)
			b.read(&c, code)
			if c.Err() != nil || c.AtZeros(1+zerosAfterCut) {
				return nil, c.Pos()
			}
			b.abbrevs[0].Specs = b.specs
			return b.abbrevs[0].Clone(), c.Pos()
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

// read decodes the abbreviation whose code has just been read, and appends it to the builder.
func (b *tableBuilder) read(c *wire.Cursor, code uint64) {
	start := c.Pos()
	tag := c.ULEB()
	b.abbrevs = append(b.abbrevs, Abbrev{})
	a := &b.abbrevs[len(b.abbrevs)-1]
	a.Code, a.Tag, a.Index, a.Children = code, dwarf.Tag(tag), uint32(len(b.abbrevs)-1), c.U8() != 0
	if tag == 0 || tag > math.MaxUint16 {
		c.Failf(start, "abbreviation %d has the invalid tag %#x", code, tag)
	}
	if cap(b.specs)-len(b.specs) < maxSpecs {
		b.specs = slices.Grow(b.specs, maxSpecs)
	}
	specs, count := (*[maxSpecs]Spec)(b.specs[len(b.specs):][:maxSpecs]), 0
	for {
		count = b.readCommonSpecs(c, a, specs, count)
		attr, form := c.ULEBPair()
		if attr|form == 0 {
			break
		}
		if attr == 0 || form == 0 || attr|form > math.MaxUint16 {
			c.Failf(start, "abbreviation %d has the invalid attribute %#x of form %#x", code, attr, form)
			break
		}
		if count == maxSpecs {
			c.Fail(c.Section().TooLargef(start, "abbreviation %d has more than %d attributes", code, maxSpecs))
			break
		}
		specs[count] = b.readOtherSpec(c, a, dwarf.Attr(attr), Form(form))
		count++
	}
	for i := range specs[:count] {
		if specs[i].width < 0 {
			break
		}
		a.fixedSpecs, a.fixedSize = a.fixedSpecs+1, a.fixedSize+uint16(specs[i].width)
	}
	b.specs, b.counts = b.specs[:len(b.specs)+count], append(b.counts, uint8(count))
}

// readCommonSpecs is the fast path of read. It decodes into specs[count:] for as long as the form
// is standard and each number takes one byte, and returns the new count. Nearly all specs are of
// that kind. A Linux kernel has two million, and a search by name reads them all.
func (b *tableBuilder) readCommonSpecs(c *wire.Cursor, a *Abbrev, specs *[maxSpecs]Spec, count int) int {
	data, pos := c.Section().Data[:c.End()], int(c.Pos())
	var forms uint64
	for ; pos+2 < len(data) && uint(count) < maxSpecs; count++ {
		attr, form, next := data[pos], data[pos+1], data[pos+2]
		if attr-1 >= 0x7f || form == 0 || int(form) >= len(b.standard) {
			break
		}
		spec := &specs[count]
		*spec = b.standard[form]
		spec.Attr = dwarf.Attr(attr)
		if Form(form) == FormImplicitConst {
			if next >= 0x40 { // the constant is negative, or takes more than one byte
				break
			}
			spec.Const = int64(next)
			pos++
		}
		a.present[attr>>6&1] |= 1 << (attr & 63)
		forms, pos = forms|1<<(form&63), pos+2
	}
	b.forms |= forms
	c.Skip(uint64(pos) - c.Pos())
	return count
}

// readOtherSpec makes a spec that readCommonSpecs could not, given its attribute and form.
func (b *tableBuilder) readOtherSpec(c *wire.Cursor, a *Abbrev, attr dwarf.Attr, form Form) Spec {
	spec := b.encoding.Spec(attr, form)
	if form == FormImplicitConst {
		spec.Const = c.SLEB()
	}
	if int(form) < len(standardForms) {
		b.forms |= 1 << form
	} else {
		b.forms, b.classes = b.forms|1, b.classes|1<<spec.Class
	}
	if attr < 128 {
		a.present[attr>>6] |= 1 << (attr & 63)
	}
	return spec
}

// TableOf returns a table that holds only one abbreviation, for reading one entry after FindAbbrev.
// Reading fails if many zeros follow the entry, since judging them takes the whole table.
func TableOf(a *Abbrev) *Table {
	return &Table{Abbrevs: []Abbrev{*a}, sparse: map[uint64]uint32{a.Code: 0}, isPartial: true}
}

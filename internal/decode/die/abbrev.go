package die

import (
	"debug/dwarf"
	"math"
	"slices"
	"sync"

	"github.com/dwarfdump/dwarfdump/internal/decode/wire"
)

// maxSpecs bounds an abbreviation. Some forms take no bytes, so without a bound a small
// file could hold a quadratic number of values. Compilers stay below 40.
const maxSpecs = 255

// A Spec describes one attribute of an abbreviation.
type Spec struct {
	Attr  dwarf.Attr
	Form  Form
	Class Class
	width int8  // in bytes, or negative if it varies
	Const int64 // the value, for DW_FORM_implicit_const
}

// Number reads a value that is an integer of a fixed width, or takes no bytes at all.
func (s *Spec) Number(c *wire.Cursor) uint64 {
	if s.width == 0 {
		return uint64(s.Const)
	}
	return c.Uint(uint8(s.width))
}

// An Abbrev describes the entries that start with its code.
type Abbrev struct {
	Specs    []Spec
	Code     uint64
	Tag      dwarf.Tag
	Index    uint32 // its place in Table.Abbrevs, for plans that callers keep beside the table
	Children bool

	// The first fixedSpecs attributes have fixed widths, which sum to fixedSize.
	fixedSpecs uint8
	fixedSize  uint16
	present    [2]uint64 // a bit for each attribute below 128
}

// Has reports whether the entries have the attribute.
func (a *Abbrev) Has(attr dwarf.Attr) bool {
	if attr < 128 {
		return a.present[attr>>6]>>(attr&63)&1 != 0
	}
	return a.index(attr) >= 0
}

func (a *Abbrev) isFixed() bool { return int(a.fixedSpecs) == len(a.Specs) }

// Clone returns a copy that does not keep the whole table alive.
func (a *Abbrev) Clone() *Abbrev {
	own := *a
	own.Specs = slices.Clone(a.Specs)
	return &own
}

func (a *Abbrev) index(attr dwarf.Attr) int {
	for i := range a.Specs {
		if a.Specs[i].Attr == attr {
			return i
		}
	}
	return -1
}

// A Table is the abbreviations of a unit, with widths worked out for one Encoding.
type Table struct {
	Abbrevs []Abbrev // in the order of the section
	End     uint64   // the offset after the table
	Size    uint64   // of its abbreviations, without the code 0 that ends them

	// Nonlocal reports whether any form needs more than its own file's standard sections:
	// a signature, a supplementary file, a vendor's index, or an indirect form, which may be any.
	Nonlocal bool

	specCount         int
	sparse            map[uint64]uint32 // nil if the codes count up from 1
	repeated, highest uint64            // among the codes of a sparse table
	classes           uint32            // a bit for each Class that is used
}

// Ambiguous returns a code that is repeated, or greater than limit, if there is one.
func (t *Table) Ambiguous(limit uint64) (code uint64, ok bool) {
	if t.highest > limit {
		return t.highest, true
	}
	return t.repeated, t.repeated != 0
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

// A draft is a table while its size is unknown. Drafts are reused, so that each table
// costs two allocations of exact size.
type draft struct {
	abbrevs []Abbrev
	counts  []uint8
	specs   []Spec
	forms   uint64 // a bit for each standard form that is used, and bit 0 for all others
	classes uint32 // of those others

	encoding Encoding
	standard [len(standardForms)]Spec // in that encoding
}

func newDraft(enc Encoding) *draft {
	d := drafts.Get().(*draft)
	d.abbrevs, d.counts, d.specs, d.forms, d.classes = d.abbrevs[:0], d.counts[:0], d.specs[:0], 0, 0
	if d.encoding != enc || d.standard[0].width == 0 {
		d.encoding = enc
		for form := range d.standard {
			d.standard[form] = enc.Spec(0, Form(form))
		}
	}
	return d
}

const nonlocalForms = 1 | 1<<FormRefSig8 | 1<<FormRefSup4 | 1<<FormRefSup8 | 1<<FormStrpSup | 1<<FormIndirect

var drafts = sync.Pool{New: func() any { return new(draft) }}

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

// BorrowTable is ReadTable into reused memory. The table is valid until giveBack is called.
func BorrowTable(section *wire.Section, off uint64, enc Encoding) (_ *Table, giveBack func(), _ error) {
	d := newDraft(enc)
	c, dense := section.At(off), true
	var size uint64
	for c.More() {
		code := c.ULEB()
		if code == 0 {
			break
		}
		d.read(&c, code)
		dense = dense && code == uint64(len(d.abbrevs))
		size = c.Pos() - off
	}
	if c.Err() != nil {
		return nil, nil, c.Err()
	}

	for form, spec := range d.standard[1:] {
		d.classes |= uint32(d.forms>>(form+1)&1) << spec.Class
	}
	t := &Table{Abbrevs: d.abbrevs, specCount: len(d.specs), End: c.Pos(), Size: size,
		Nonlocal: d.forms&nonlocalForms != 0, classes: d.classes}
	specs := d.specs
	for i, n := range d.counts {
		t.Abbrevs[i].Specs, specs = specs[:n:n], specs[n:]
	}
	if !dense {
		t.sparse = make(map[uint64]uint32, len(t.Abbrevs))
		for _, a := range slices.Backward(t.Abbrevs) {
			if _, ok := t.sparse[a.Code]; ok {
				t.repeated = a.Code
			}
			t.sparse[a.Code], t.highest = a.Index, max(t.highest, a.Code)
		}
	}
	return t, func() { drafts.Put(d) }, nil
}

// FindAbbrev decodes only the first abbreviation with that code in the table at off, and returns
// where it stopped reading. It gives nil for a table that lacks the code or is damaged before it.
func FindAbbrev(section *wire.Section, off uint64, enc Encoding, code uint64) (a *Abbrev, end uint64) {
	c := section.At(off)
	for {
		switch c.ULEB() {
		case 0:
			return nil, max(off, c.Pos())
		case code:
			d := newDraft(enc)
			defer drafts.Put(d)
			d.read(&c, code)
			if c.Err() != nil {
				return nil, c.Pos()
			}
			d.abbrevs[0].Specs = d.specs
			return d.abbrevs[0].Clone(), c.Pos()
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

// read decodes one abbreviation.
func (d *draft) read(c *wire.Cursor, code uint64) {
	start := c.Pos()
	tag := c.ULEB()
	d.abbrevs = append(d.abbrevs, Abbrev{})
	a := &d.abbrevs[len(d.abbrevs)-1]
	a.Code, a.Tag, a.Index, a.Children = code, dwarf.Tag(tag), uint32(len(d.abbrevs)-1), c.U8() != 0
	if tag == 0 || tag > math.MaxUint16 {
		c.Failf(start, "abbreviation %d has the invalid tag %#x", code, tag)
	}
	if cap(d.specs)-len(d.specs) < maxSpecs {
		d.specs = slices.Grow(d.specs, maxSpecs)
	}
	specs, count := (*[maxSpecs]Spec)(d.specs[len(d.specs):][:maxSpecs]), 0
	for {
		count = d.readCommonSpecs(c, a, specs, count)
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
		specs[count] = d.readOtherSpec(c, a, dwarf.Attr(attr), Form(form))
		count++
	}
	for i := range specs[:count] {
		if specs[i].width < 0 {
			break
		}
		a.fixedSpecs, a.fixedSize = a.fixedSpecs+1, a.fixedSize+uint16(specs[i].width)
	}
	d.specs, d.counts = d.specs[:len(d.specs)+count], append(d.counts, uint8(count))
}

// readCommonSpecs decodes specs for as long as each of their numbers takes one byte, as nearly all
// do, and returns the new count. A kernel has two million of them, and a search reads them all.
func (d *draft) readCommonSpecs(c *wire.Cursor, a *Abbrev, specs *[maxSpecs]Spec, count int) int {
	data, pos := c.Section().Data[:c.End()], int(c.Pos())
	var forms uint64
	for ; pos+2 < len(data) && uint(count) < maxSpecs; count++ {
		attr, form, next := data[pos], data[pos+1], data[pos+2]
		if attr-1 >= 0x7f || form == 0 || int(form) >= len(d.standard) {
			break
		}
		spec := &specs[count]
		*spec = d.standard[form]
		spec.Attr = dwarf.Attr(attr)
		if Form(form) == FormImplicitConst {
			if next >= 0x40 { // negative, or longer
				break
			}
			spec.Const = int64(next)
			pos++
		}
		a.present[attr>>6&1] |= 1 << (attr & 63)
		forms, pos = forms|1<<(form&63), pos+2
	}
	d.forms |= forms
	c.Skip(uint64(pos) - c.Pos())
	return count
}

func (d *draft) readOtherSpec(c *wire.Cursor, a *Abbrev, attr dwarf.Attr, form Form) Spec {
	spec := d.encoding.Spec(attr, form)
	if form == FormImplicitConst {
		spec.Const = c.SLEB()
	}
	if int(form) < len(standardForms) {
		d.forms |= 1 << form
	} else {
		d.forms, d.classes = d.forms|1, d.classes|1<<spec.Class
	}
	if attr < 128 {
		a.present[attr>>6] |= 1 << (attr & 63)
	}
	return spec
}

// TableOf returns a table that holds only a.
func TableOf(a *Abbrev) *Table {
	return &Table{Abbrevs: []Abbrev{*a}, sparse: map[uint64]uint32{a.Code: 0}}
}

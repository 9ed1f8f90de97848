package link

import (
	"bytes"
	"debug/dwarf"
	"encoding/binary"
	"hash/maphash"
	"math"
	"slices"
	"sync"

	"github.com/dwarfdump/dwarfdump/internal/decode/die"
	"github.com/dwarfdump/dwarfdump/internal/decode/unitindex"
	"github.com/dwarfdump/dwarfdump/internal/program"
)

// A dialect is what decides the linked form of a value, apart from its own form.
type dialect struct {
	encoding      die.Encoding
	split         bool
	noAddresses   bool // a split unit without a skeleton
	hasSupplement bool
}

func dialectOf(u *program.Unit) dialect {
	alone := u.Image.IsDWO && u.Skeleton() == nil && !u.IsTypeUnit()
	return dialect{u.Encoding, u.Image.IsDWO, alone, u.Image.Module.Sup != nil}
}

// form returns the linked form, which has the same width.
//
// References that leave their unit become ref4 or ref8: debug/dwarf adds those to the unit's
// offset modulo 2^32 and checks nothing, so they reach any entry, in every version and format.
func (d dialect) form(attr dwarf.Attr, form die.Form) die.Form {
	if d.noAddresses {
		if constant, ok := d.asConstant(attr, form); ok {
			return constant
		}
	}
	if d.split && d.encoding.Version < 4 {
		form = d.relabelled(attr, form)
	}
	switch form {
	case die.FormRefSig8:
		return die.FormRef8
	case die.FormLLVMAddrxOffset:
		return die.FormAddrx
	}
	switch {
	case d.split && form == die.FormGNUAddrIndex:
		return die.FormAddrx
	case d.split && form == die.FormGNUStrIndex:
		return die.FormStrx
	case !d.hasSupplement:
		return form
	case form.Class() == die.ClassSupStrp:
		return die.FormStrp
	case form == die.FormRefSup8, form == die.FormGNURefAlt && d.encoding.OffsetSize == 8:
		return die.FormRef8
	case form.Class() == die.ClassSupRef:
		return die.FormRef4
	}
	return form
}

// relabelled returns the form that means in version 5 what this one does in version 2 or 3.
func (d dialect) relabelled(attr dwarf.Attr, form die.Form) die.Form {
	v := die.Value{Attr: attr, Form: form}
	switch wide := form == die.FormData8; {
	case form == die.FormRefAddr && d.relativeRefAddr():
		if d.encoding.AddrSize == 8 {
			return die.FormRef8
		}
		return die.FormRef4
	case wide != (d.encoding.OffsetSize == 8) || !d.encoding.IsOffset(&v), attr == dwarf.AttrRanges && d.noAddresses:
		return form
	case d.encoding.IsRangeList(&v), d.encoding.IsLocationList(&v), attr == dwarf.AttrStmtList, attr == dwarf.AttrMacroInfo:
		return die.FormSecOffset
	}
	return form
}

// relativeRefAddr reports whether DW_FORM_ref_addr would change its width with the unit's version.
func (d dialect) relativeRefAddr() bool {
	return d.split && d.encoding.RefAddrSize() != d.encoding.OffsetSize
}

// asConstant presents the index of an address or the place of a range list as a plain number,
// so that no caller takes it for an address.
func (d dialect) asConstant(attr dwarf.Attr, form die.Form) (die.Form, bool) {
	ranges := form == die.FormSecOffset && attr == dwarf.AttrRanges
	switch {
	case form == die.FormAddrx1:
		return die.FormData1, true
	case form == die.FormAddrx2:
		return die.FormData2, true
	case form == die.FormAddrx4, ranges && d.encoding.OffsetSize == 4:
		return die.FormData4, true
	case ranges:
		return die.FormData8, true
	}
	return die.FormUdata, form.Class() == die.ClassAddressIndex || form == die.FormRnglistx
}

// A linkedTable is an abbreviation table as debug/dwarf gets it, shared by the units that shared the original.
type linkedTable struct {
	encoded, masked sync.Once

	bytes    []byte // without the terminator; nil if the original serves
	used     map[uint64]bool
	count    uint64 // with no gaps in the codes, used is nil and this is the last one
	hasStubs bool
	patched  []specMask // by Abbrev.Index

	added  map[string]uint64 // the codes of new abbreviations
	offset uint64
	placed bool
}

type tableKey struct {
	image  *program.Image
	offset uint64
	dialect
}

func tableKeyOf(u *program.Unit) tableKey {
	return tableKey{u.Image, u.Part(unitindex.Abbrev).Offset + u.AbbrevOffset, dialectOf(u)}
}

// encode writes the table, unless another of its units has.
func (t *linkedTable) encode(table *die.Table, ul *unitLinker) {
	t.encoded.Do(func() { t.write(table, ul) })
}

func (t *linkedTable) write(table *die.Table, ul *unitLinker) {
	// A reference narrower than four bytes, as dwz makes them, cannot be aimed past a stub.
	// The stub then becomes a typedef of its type, which debug/dwarf does follow.
	t.hasStubs = slices.ContainsFunc(table.Abbrevs, func(a die.Abbrev) bool { return a.Has(dwarf.AttrSignature) })
	aliasStubs := t.hasStubs && slices.ContainsFunc(table.Abbrevs, hasNarrowType)
	keepsForms := !table.Nonlocal && !ul.split
	const spare = 128 // for abbreviations that are added
	t.bytes = make([]byte, 0, table.End-tableKeyOf(ul.unit).offset+spare)
	for i := range table.Abbrevs {
		a := &table.Abbrevs[i]
		tag, gained := a.Tag, number{}
		if ul.RepairTypes {
			tag, gained = ul.retyped(a)
		}
		// A typedef with children serves Data.Type, but is no scope to whoever reads them.
		alias := aliasStubs && a.Has(dwarf.AttrSignature) && !a.Has(dwarf.AttrType) && (!a.Children || ul.RepairTypes)
		if alias {
			tag = dwarf.TagTypedef
		}
		t.bytes = appendAbbrevHead(binary.AppendUvarint(t.bytes, a.Code), tag, a.Children)
		for j := range a.Specs {
			attr, form := a.Specs[j].Attr, a.Specs[j].Form
			if !keepsForms {
				form = ul.form(attr, form)
			}
			if alias && attr == dwarf.AttrSignature {
				attr = dwarf.AttrType
			}
			if attr != gained.attr { // only an implicit one is replaced
				t.bytes = appendSpec(t.bytes, attr, form, a.Specs[j].Const)
			}
		}
		if gained.attr != 0 {
			t.bytes = appendSpec(t.bytes, gained.attr, die.FormImplicitConst, gained.value)
		}
		t.bytes = append(t.bytes, 0, 0)
		if t.used == nil && a.Code == t.count+1 {
			t.count++
		} else if t.used == nil {
			t.used = map[uint64]bool{a.Code: true}
		} else {
			t.used[a.Code] = true
		}
	}
}

func hasNarrowType(a die.Abbrev) bool {
	return slices.ContainsFunc(a.Specs, func(s die.Spec) bool {
		return s.Attr == dwarf.AttrType && s.Class == die.ClassUnitRef && !reachesAnywhere(s.Form)
	})
}

func reachesAnywhere(form die.Form) bool { return form == die.FormRef4 || form == die.FormRef8 }

func appendAbbrevHead(b []byte, tag dwarf.Tag, children bool) []byte {
	if b = binary.AppendUvarint(b, uint64(tag)); children {
		return append(b, 1)
	}
	return append(b, 0)
}

func appendSpec(b []byte, attr dwarf.Attr, form die.Form, constant int64) []byte {
	b = binary.AppendUvarint(binary.AppendUvarint(b, uint64(attr)), uint64(form))
	if form == die.FormImplicitConst {
		b = appendSLEB(b, constant)
	}
	return b
}

// nextCode returns the lowest code that is free.
func (t *linkedTable) nextCode() uint64 {
	for t.used[t.count+1] {
		t.count++
	}
	return t.count + 1
}

// add returns the code of an abbreviation, given without its code, and adds it if it is new.
func (t *linkedTable) add(abbrev []byte) uint64 {
	code, ok := t.added[string(abbrev)]
	if !ok {
		if t.added == nil {
			t.added = map[string]uint64{}
		}
		code = t.nextCode()
		t.added[string(abbrev)], t.count = code, code
		t.bytes = append(binary.AppendUvarint(t.bytes, code), abbrev...)
	}
	return code
}

// writeAbbrevs joins the tables, and writes the headers that name them. Equal tables are written
// once, since debug/dwarf decodes each that it is given.
func (l *linker) writeAbbrevs() ([]byte, error) {
	var parts [][]byte // each is followed by a terminator
	var size uint64
	add := func(part []byte) (offset uint64) {
		offset, parts = size, append(parts, part)
		size += uint64(len(part)) + 1
		return offset
	}
	// The last table of the original may lack its terminator too, and Go 1.27 requires that.
	if slices.ContainsFunc(l.units, func(ul unitLinker) bool { return ul.table.bytes == nil }) {
		original, err := l.units[0].unit.Image.Abbrev.Load()
		if err != nil {
			return nil, err
		}
		add(original.Data)
	}
	type key struct {
		hash    uint64
		version uint16 // debug/dwarf keeps one set of classes for each offset, and they depend on this
	}
	seed, firsts := maphash.MakeSeed(), map[key]*linkedTable{}
	for i := range l.units {
		ul := &l.units[i]
		t := ul.table
		if t.bytes == nil {
			continue
		}
		if !t.placed {
			k := key{maphash.Bytes(seed, t.bytes), ul.encoding.Version}
			if first := firsts[k]; first != nil && bytes.Equal(first.bytes, t.bytes) {
				t.offset = first.offset
			} else {
				t.offset, firsts[k] = add(t.bytes), t
			}
		}
		t.placed, l.changed = true, true
		ul.writeHeader()
	}
	if size > math.MaxUint32 {
		return nil, errTooLarge(l.program, ".debug_abbrev", size)
	}
	return bytes.Join(append(parts, nil), []byte{0}), nil
}

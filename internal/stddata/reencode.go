package stddata

import (
	"debug/dwarf"
	"encoding/binary"
	"math/bits"
	"slices"

	"github.com/dwarfdump/dwarfdump/internal/decode/die"
	"github.com/dwarfdump/dwarfdump/internal/program"
)

// An entryWriter encodes an entry again, with a new abbreviation, in exactly the bytes that the
// entry has. Call begin, then keep and add for its attributes, and then write.
//
// To make room for what the entry gains, its constants can move into the abbreviation as
// DW_FORM_implicit_const. Bytes that are left over pad the abbreviation code, which is a LEB128 and
// can have any length. Zeros would not do as padding, since they would be null entries.
type entryWriter struct {
	*unitBuilder
	attrs  []newAttr // of the entry that is being written
	values []byte    // the encoded values of attrs
	abbrev []byte    // scratch for the entry's abbreviation

	// These cover the current unit: the added abbreviations that it uses, and the entries that have
	// been encoded again, by their offset within the unit.
	added     []codedAbbrev
	rewritten map[uint64]bool
	toFree    int // how many short codes freeShortCodes frees next; 0 if it can free no more
}

func (w *entryWriter) startUnit(ub *unitBuilder) {
	w.unitBuilder, w.added, w.rewritten, w.toFree = ub, w.added[:0], map[uint64]bool{}, 1
}

// A newAttr is one attribute of the entry that is being written.
type newAttr struct {
	attr       dwarf.Attr
	form       die.Form
	start, end int   // its value is entryWriter.values[start:end]
	number     int64 // its value, for DW_FORM_implicit_const
	foldable   bool  // it can become an implicit constant, with the value in number
	optional   bool  // it may be left out, if nothing else makes room
}

// begin starts an entry.
func (w *entryWriter) begin() { w.attrs, w.values = w.attrs[:0], w.values[:0] }

// keep adds the attributes of e with their rebased values, but leaves out those that except lists.
func (w *entryWriter) keep(e program.Entry, except ...dwarf.Attr) {
	u := w.unit
	c := u.Section.Range(u.FirstValue(e.Entry), e.End)
	var v die.Value
	for i := range e.Abbrev.Specs {
		u.Read(&c, &e.Abbrev.Specs[i], &v)
		if slices.Contains(except, v.Attr) {
			continue
		}
		rebased := isAlwaysOffset(v.Attr) || u.IsOffset(&v) && v.Attr != die.AttrGNUDwoID
		a := newAttr{attr: v.Attr, form: w.form(v.Attr, v.Form), number: int64(v.Uint)}
		a.foldable = v.IsConstant() && !rebased
		w.add(a, append(w.values, w.bytesAt(v.Offset, c.Pos())...))
	}
}

// add adds an attribute. values is w.values with the attribute's encoded value appended.
func (w *entryWriter) add(a newAttr, values []byte) {
	a.start, a.end, w.values = len(w.values), len(values), values
	w.attrs = append(w.attrs, a)
}

// addOffset adds an offset into another section. It may become an implicit constant, so use it only
// for an attribute in which debug/dwarf accepts a constant.
func (w *entryWriter) addOffset(attr dwarf.Attr, off uint64) {
	a := newAttr{attr: attr, form: w.offsetForm(), number: int64(off), foldable: true}
	w.add(a, w.append(w.values, off, w.unit.OffsetSize))
}

// offsetForm returns the form of an offset into another section, in the unit's version.
func (w *entryWriter) offsetForm() die.Form {
	switch {
	case versionInData(w.unit) >= 4:
		return die.FormSecOffset
	case w.unit.OffsetSize == 8:
		return die.FormData8
	}
	return die.FormData4
}

// addIndex adds an index in the narrowest form of fixed width that holds it, which is never longer than a
// LEB128. oneByte is DW_FORM_strx1 or DW_FORM_addrx1. The wider forms have the next three numbers.
func (w *entryWriter) addIndex(a newAttr, oneByte die.Form, index uint64) {
	size := max((bits.Len64(index)+7)/8, 1) // a section of 4 GiB has no index past four bytes
	a.form = oneByte + die.Form(size-1)
	w.add(a, w.append(w.values, index, uint8(size)))
}

// fit shrinks the attributes until they and a code fit in room bytes. In turn, it makes constants
// implicit, shortens references, leaves out optional attributes, and names the ranges by an index.
// It returns the bytes that are left for the code, which may still be too few.
func (w *entryWriter) fit(room int) int {
	need := ulebSize(w.table.nextCode(longCode))
	for _, a := range w.attrs {
		room -= a.end - a.start
	}
	for i := 0; i < len(w.attrs) && room < need; i++ {
		if a := &w.attrs[i]; a.foldable {
			room, a.form, a.end = room+a.end-a.start, die.FormImplicitConst, a.start
		}
	}
	for i := 0; i < len(w.attrs) && room < need; i++ {
		room += w.shortenReference(&w.attrs[i])
	}
	need = ulebSize(w.table.nextCode(shortCode)) // use up a short code before losing an attribute
	w.attrs = slices.DeleteFunc(w.attrs, func(a newAttr) bool {
		drop := a.optional && room < need
		if drop {
			room += a.end - a.start
		}
		return drop
	})
	if room < need {
		room += w.indexRanges()
	}
	return room
}

// shortenReference turns a reference into DW_FORM_ref_udata if that is shorter, and returns the
// bytes saved.
func (w *entryWriter) shortenReference(a *newAttr) int {
	if !reachesAnywhere(a.form) {
		return 0
	}
	old := w.values[a.start:a.end]
	values := binary.AppendUvarint(w.values, uint64(uint32(w.get(old))))
	saved := len(old) - (len(values) - len(w.values))
	if saved <= 0 {
		return 0
	}
	a.form, a.start, a.end, w.values = die.FormRefUdata, len(w.values), len(values), values
	return saved
}

// write finishes the entry, whose bytes are [start, end) of its unit, and adds a patch for it. It
// returns false, and patches nothing, if the entry does not fit.
func (w *entryWriter) write(tag dwarf.Tag, hasChildren bool, start, end uint64) bool {
	dst := make([]byte, end-start)
	codeSize := w.fit(len(dst))
	w.abbrev = appendAbbrevHead(w.abbrev[:0], tag, hasChildren)
	for _, a := range w.attrs {
		w.abbrev = appendSpec(w.abbrev, a.attr, a.form, a.number)
	}
	w.abbrev = append(w.abbrev, 0, 0)
	code, ok := w.codeFor(w.abbrev, codeSize)
	if !ok {
		return false
	}
	putULEB(dst[:codeSize], code)
	w.rewritten[start] = true
	rest := dst[codeSize:]
	for _, a := range w.attrs {
		rest = rest[copy(rest, w.values[a.start:a.end]):]
	}
	w.patches = append(w.patches, patch{w.start + start, dst})
	return true
}

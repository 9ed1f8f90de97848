package entries

import (
	"encoding/binary"

	"github.com/dwarfdump/dwarfdump/internal/base/text"
	"github.com/dwarfdump/dwarfdump/internal/decode/die"
)

// lineRoom is the spare capacity that printAttributes needs in the output buffer: 256 bytes for the indentation
// and the label, and 8 for the ending.
const lineRoom = 256 + 8

// printAttributes prints each attribute of e, with margin as the number of spaces before it. It is the dump's
// inner loop, and is tuned for the usual unit: little-endian, with 32-bit offsets.
//
// A line is a label, such as "DW_AT_decl_line\t(", and an ending, such as "42)\n". The common forms have a shortcut:
// their value is read with one load and a mask. For a small number, the ending comes from a prepared table, and the
// line is put together by copies of constant size, which compile to a few moves. A path, a string or a reference goes
// to printResolved. Everything else goes to printAttribute, which gives the same text more slowly.
func (p *printer) printAttributes(e *die.Entry, margin int) {
	w, u, specs, pos := p.w, p.unit, e.Abbrev.Specs, p.unit.FirstValue(*e)
	if u.Section.BigEndian || u.OffsetSize != 4 || margin > maxMargin || e.End+4 > u.End {
		for i := range specs {
			pos = p.printAttribute(e, &specs[i], pos, margin)
		}
		return
	}
	data := u.Section.Data
	for i := range specs {
		spec := &specs[i]
		key := labelKey(spec.Attr, spec.Form)
		l := p.labelSlot(key)
		start := len(w.Buf)
		if l.key != key || l.shortcut == noShortcut || cap(w.Buf)-start < lineRoom {
			pos = p.printAttribute(e, spec, pos, margin)
			continue
		}
		// Every shortcut's value fits in four bytes. For DW_FORM_implicit_const the mask is 0, and Const is the
		// value. For any other form Const is 0.
		n := uint64(binary.LittleEndian.Uint32(data[pos:pos+4])&l.mask) | uint64(spec.Const)

		// Copy 64 bytes of margin and label at once, and cut the buffer back to the true end below.
		// The "&" in the next line and the conversions to uint8 change no value; they spare bounds checks.
		line, from := (*[lineRoom]byte)(w.Buf[start:start+lineRoom]), (maxMargin-margin)&(2*maxMargin-1)
		head := [64]byte(l.padded[from:])
		*(*[64]byte)(line[:]) = head
		end := int(uint8(margin) + l.size)
		if end > 64 {
			copy(line[64:end], l.padded[from+64:])
		}
		if n < uint64(len(l.endings)) {
			rest := l.endings[n]
			*(*ending)(line[uint8(end):]) = rest
			w.Buf = w.Buf[:start+end+int(rest[endingLengthAt])]
		} else if w.Buf = w.Buf[:start+end]; l.endings == nil && p.printResolved(l, n) {
			w.Buf = append(w.Buf, p.closing[0], p.closing[1])
		} else {
			w.Buf = w.Buf[:start]
			p.printAttribute(e, spec, pos, margin)
		}
		pos += uint64(l.width)
	}
}

// printResolved prints the path, string or reference that n stands for; l.shortcut says which of the three. If
// the lookup fails it reports false, and the caller starts the attribute again with printAttribute.
func (p *printer) printResolved(l *label, n uint64) bool {
	w, u := p.w, p.unit
	switch l.shortcut {
	case shortFile:
		name := p.fileName(n)
		w.Buf = append(w.Buf, name...)
		return name != nil
	case shortString:
		s, err := u.Sections.StringAt(n)
		if p.JSON {
			w.JSON(s)
		} else {
			w.Quoted(s)
		}
		return err == nil
	}
	off := u.Offset + n
	if !u.Contains(off) {
		return false
	}
	if p.JSON {
		out := w.ResumeRecord()
		out.Hex(text.Element, off-u.PieceBase, 8)
	} else {
		w.Offset(off - u.PieceBase)
	}
	if l.role == roleType || l.role == roleOrigin {
		w.Buf = append(w.Buf, p.nameOf(u, off, l.role)...)
	}
	return true
}

// printAttribute prints the value at pos, of any form, and returns where it ends.
func (p *printer) printAttribute(e *die.Entry, spec *die.Spec, pos uint64, margin int) uint64 {
	w, u := p.w, p.unit
	var v die.Value
	c := u.Section.Range(pos, u.End)
	u.Read(&c, spec, &v)
	l := p.labelOf(v.Attr, v.Form)
	if margin > maxMargin {
		w.Spaces(margin - maxMargin)
	}
	w.Buf = append(w.Buf, l.padded[max(maxMargin-margin, 0):maxMargin+int(l.size)]...)
	if p.JSON {
		p.printJSONValue(e, &v, l.role)
	} else {
		p.printValue(e, &v, l.role, margin+listIndent)
	}
	w.Buf = append(w.Buf, p.closing[0], p.closing[1])
	return c.Pos()
}

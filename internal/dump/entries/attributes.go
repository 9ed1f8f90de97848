package entries

import (
	"slices"

	"github.com/dwarfdump/dwarfdump/internal/decode/die"
	"github.com/dwarfdump/dwarfdump/internal/text"
)

// blanks is copied whole, as a label is: a copy of constant size needs no call.
var blanks = [48]byte(text.AppendSpaces(nil, 48))

// printAttributes prints each attribute of e after margin spaces. It is the dump's inner loop.
func (p *printer) printAttributes(e *die.Entry, margin int) {
	u := p.unit
	closing := [2]byte{')', '\n'}
	if p.JSON {
		closing = [2]byte{'}', ','}
	}
	c := u.Section.Range(e.Values, u.End)
	b := p.w.Buf
	for i := range e.Abbrev.Specs {
		spec := &e.Abbrev.Specs[i]
		var v die.Value
		l := p.labelOf(spec.Attr, spec.Form)
		shortcut := l.shortcut
		if shortcut == noShortcut {
			if u.Read(&c, spec, &v); v.Form != spec.Form {
				l = p.labelOf(v.Attr, v.Form)
			}
		}
		b = appendLabel(b, l, margin)

		at, done := c.Pos(), false
		if shortcut != noShortcut {
			n := spec.Number(&c)
			if b, done = p.appendShort(b, l, n); !done {
				v = die.Value{Attr: spec.Attr, Form: spec.Form, Class: spec.Class, Offset: at, Uint: n}
			}
		}
		if !done {
			if p.w.Buf = b; p.JSON {
				p.printJSONValue(e, &v, l)
			} else {
				p.printValue(e, &v, l, margin+listIndent)
			}
			b = p.w.Buf
		}
		b = append(b, closing[0], closing[1])
	}
	p.w.Buf = b
}

func appendLabel(b []byte, l *label, margin int) []byte {
	if margin > len(blanks) {
		b, margin = text.AppendSpaces(b, margin), 0
	}
	if cap(b)-len(b) < len(blanks)+labelSize {
		b = slices.Grow(b, len(blanks)+labelSize)
	}
	room := b[len(b) : len(b)+len(blanks)+labelSize]
	*(*[len(blanks)]byte)(room) = blanks
	if *(*[32]byte)(room[margin:]) = [32]byte(l.text[:]); l.size > 32 {
		*(*[labelSize]byte)(room[margin:]) = l.text
	}
	return b[:len(b)+margin+int(l.size)]
}

// appendShort appends a value by its shortcut. It reports false, and appends nothing, if the
// value does not resolve.
func (p *printer) appendShort(b []byte, l *label, n uint64) ([]byte, bool) {
	switch u := p.unit; l.shortcut {
	case shortDecimal:
		b = text.AppendUint(b, n)
	case shortByte:
		const digits = "0123456789abcdef"
		b = append(b, '0', 'x', digits[n>>4&15], digits[n&15])
	case shortFile:
		name := p.fileName(n)
		return append(b, name...), name != nil
	case shortString:
		s, err := u.Image.StringAt(n)
		if err != nil {
			return b, false
		}
		if p.JSON {
			return text.AppendJSON(b, s), true
		}
		b = append(text.AppendEscaped(append(b, '"'), s), '"')
	case shortReference:
		off := u.Offset + n
		if !u.Contains(off) {
			return b, false
		}
		if p.JSON {
			b = append(text.AppendHex(append(b, '"'), off-u.PieceBase, 8), '"')
		} else {
			b = text.AppendHex(b, off-u.PieceBase, 8)
		}
		if l.role == roleType || l.role == roleOrigin {
			b = append(b, p.nameOf(u, off, l.role)...)
		}
	}
	return b, true
}

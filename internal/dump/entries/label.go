package entries

import (
	"debug/dwarf"

	"github.com/dwarfdump/dwarfdump/internal/base/text"
	"github.com/dwarfdump/dwarfdump/internal/decode/constnames"
	"github.com/dwarfdump/dwarfdump/internal/decode/die"
)

// A role is what an attribute means, as far as that changes how its value is shown.
type role uint8

const (
	roleOther         role = iota
	roleFile               // a file number, shown as the path
	roleDecimal            // a line or a column
	roleNamedConstant      // such as DW_LANG_C11
	roleLowPC
	roleHighPC
	roleList   // may point at a range list or a location list
	roleType   // a reference, shown with the type's name
	roleOrigin // a reference, shown with the entry's name
)

func roleOf(attr dwarf.Attr, class die.Class) role {
	if class == die.ClassListIndex || attr == dwarf.AttrRanges || attr == dwarf.AttrStartScope || die.HoldsLocationList(attr) {
		return roleList
	}
	switch attr {
	case dwarf.AttrDeclFile, dwarf.AttrCallFile:
		return roleFile
	case dwarf.AttrDeclLine, dwarf.AttrDeclColumn, dwarf.AttrCallLine, dwarf.AttrCallColumn, constnames.AttrLanguageVersion:
		return roleDecimal
	case dwarf.AttrLowpc:
		return roleLowPC
	case dwarf.AttrHighpc:
		return roleHighPC
	case dwarf.AttrType, dwarf.AttrContainingType, dwarf.AttrSignature:
		return roleType
	case dwarf.AttrAbstractOrigin, dwarf.AttrSpecification, dwarf.AttrCallOrigin:
		return roleOrigin
	}
	if constnames.HasConstants(attr) {
		return roleNamedConstant
	}
	return roleOther
}

// A shortcut is a fast way to print a value that is stored as a number of at most four bytes; see
// printAttributes. Nine values in ten have one.
type shortcut uint8

const (
	noShortcut     shortcut = iota
	shortTrue               // DW_FORM_flag_present
	shortDecimal            // a small number in decimal
	shortByte               // DW_FORM_data1 in hexadecimal
	shortFile               // a file number
	shortString             // DW_FORM_strp
	shortReference          // DW_FORM_ref4
	shortcutCount
)

// maxMargin is how many spaces precede the text in label.padded. An attribute that is indented further is
// printed without its shortcut.
const maxMargin = 64

// A label is the prepared text before the value, such as "DW_AT_name\t(", for one pair of attribute and
// form. It also says how to print values of that pair.
type label struct {
	key      uint32 // see labelKey
	role     role
	shortcut shortcut
	size     uint8                  // the length of the label's text
	width    uint8                  // the bytes that a value takes in the entry, if it has a shortcut
	mask     uint32                 // selects that many low bytes of a uint32
	endings  []ending               // indexed by value; nil for a file number, a string or a reference
	padded   [2*maxMargin + 64]byte // maxMargin spaces, and then the text
}

// labelBits is the logarithm of the number of slots in a printer's table of labels. A program uses a few
// hundred pairs of attribute and form, so two rarely compete for one slot.
const labelBits = 10

func labelKey(attr dwarf.Attr, form die.Form) uint32 { return uint32(attr)<<16 | uint32(form) }

// labelSlot returns the one slot in which the label with that key can be. The slot may hold another label. The
// key is hashed by multiplying it with 2^32 divided by the golden ratio.
func (p *printer) labelSlot(key uint32) *label { return &p.labels[key*0x9e3779b1>>(32-labelBits)] }

func (p *printer) labelOf(attr dwarf.Attr, form die.Form) *label {
	key := labelKey(attr, form)
	l := p.labelSlot(key)
	if l.key != key {
		p.makeLabel(l, key)
	}
	return l
}

var shortWidths = map[die.Form]uint8{die.FormData1: 1, die.FormData2: 2, die.FormStrp: 4, die.FormRef4: 4}

func (p *printer) makeLabel(l *label, key uint32) {
	attr, form := dwarf.Attr(key>>16), die.Form(key)
	l.key, l.role = key, roleOf(attr, form.Class())
	l.shortcut, l.width = p.shortcutOf(attr, form, l.role), shortWidths[form]
	l.mask, l.endings = 1<<(8*l.width)-1, p.endingsOf(l.shortcut)
	s := constnames.Attr(attr)
	if p.JSON {
		s = `{"name":"` + s + `","form":"` + constnames.Form(form) + `","value":`
	} else {
		if p.w.Color {
			s = string(text.Attribute) + s + string(text.Plain)
		}
		if p.Verbose || p.ShowForm {
			s += " [" + constnames.Form(form) + "]"
		}
		s += "\t("
	}
	text.AppendSpaces(l.padded[:0], maxMargin)
	l.size = uint8(copy(l.padded[maxMargin:], s))
}

// An ending is the prepared text of a small value and of what closes its attribute, such as "42)\n".
type ending [8]byte

// endingLengthAt is the index of the byte of an ending that holds the length of its text.
const endingLengthAt = 7

// endingsOf returns the endings of a shortcut, indexed by value. It returns nil for files, strings and
// references.
func (p *printer) endingsOf(s shortcut) []ending {
	var count uint64
	var write func(b []byte, n uint64) []byte
	switch s {
	case shortTrue:
		count, write = 1, func(b []byte, _ uint64) []byte { return append(b, "true"...) }
	case shortByte:
		count, write = 256, func(b []byte, n uint64) []byte { return text.AppendHex(b, n, 2) }
	case shortDecimal:
		count, write = 4096, text.AppendUint
	}
	for n := uint64(len(p.endings[s])); n < count; n++ {
		var e ending
		e[endingLengthAt] = uint8(copy(e[:], append(write(p.scratch[:0], n), p.closing[:]...)))
		p.endings[s] = append(p.endings[s], e)
	}
	return p.endings[s]
}

func (p *printer) shortcutOf(attr dwarf.Attr, form die.Form, r role) shortcut {
	small := form == die.FormData1 || form == die.FormData2
	switch {
	case !p.JSON && (p.Verbose || p.Diff || p.w.Color):
		return noShortcut
	case form == die.FormFlagPresent && r == roleOther:
		return shortTrue
	case form == die.FormStrp:
		return shortString
	case form == die.FormRef4:
		return shortReference
	case r == roleFile && (small || form == die.FormImplicitConst):
		return shortFile
	case r == roleDecimal && (small || form == die.FormImplicitConst && !p.JSON):
		return shortDecimal
	case r != roleOther && r != roleList || !small:
		return noShortcut
	case p.JSON && !hasQuotedNumbers(attr):
		return shortDecimal
	case !p.JSON && form == die.FormData1:
		return shortByte
	}
	return noShortcut
}

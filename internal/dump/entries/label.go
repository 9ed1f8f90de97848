package entries

import (
	"debug/dwarf"

	"github.com/dwarfdump/dwarfdump/internal/decode/die"
	"github.com/dwarfdump/dwarfdump/internal/spell"
	"github.com/dwarfdump/dwarfdump/internal/text"
)

// A role is what an attribute means, as far as that changes how its value is shown.
type role uint8

const (
	roleOther role = iota
	roleFile
	roleDecimal
	roleNamedConstant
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
	case dwarf.AttrDeclLine, dwarf.AttrDeclColumn, dwarf.AttrCallLine, dwarf.AttrCallColumn:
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
	if spell.HasConstants(attr) {
		return roleNamedConstant
	}
	return roleOther
}

// A shortcut names a way to print a value that needs no more than its number. Nine values in ten
// have one, which spares them the general decoding and its branches.
type shortcut uint8

const (
	noShortcut   shortcut = iota
	shortNothing          // the label says it all
	shortDecimal
	shortByte
	shortFile
	shortString
	shortReference
)

// labelSize holds any attribute with any form, in colour or as JSON.
const labelSize = 112

// A label is the text before the value of an attribute in some form.
type label struct {
	key      uint32
	role     role
	shortcut shortcut
	size     uint8
	text     [labelSize]byte
}

// labelSlots sizes the cache of labels. A program uses a few hundred pairs of attribute and
// form, so one label to a slot rarely misses.
const labelSlots = 1024

func (p *printer) labelOf(attr dwarf.Attr, form die.Form) *label {
	key := uint32(attr)<<16 | uint32(form)
	l := &p.labels[key*0x9e3779b1>>22%labelSlots]
	if l.key != key {
		p.makeLabel(l, key)
	}
	return l
}

func (p *printer) makeLabel(l *label, key uint32) {
	attr, form := dwarf.Attr(key>>16), die.Form(key)
	l.key, l.role = key, roleOf(attr, form.Class())
	l.shortcut = p.shortcutOf(attr, form, l.role)
	s := spell.Attr(attr)
	if p.JSON {
		s = `{"name":"` + s + `","form":"` + spell.Form(form) + `","value":`
	} else {
		if p.w.Color {
			s = string(text.Attribute) + s + string(text.Plain)
		}
		if p.Verbose || p.ShowForm {
			s += " [" + spell.Form(form) + "]"
		}
		s += "\t("
	}
	if l.shortcut == shortNothing {
		s += "true"
	}
	l.size = uint8(copy(l.text[:], s))
}

func (p *printer) shortcutOf(attr dwarf.Attr, form die.Form, r role) shortcut {
	small := form == die.FormData1 || form == die.FormData2
	switch {
	case !p.JSON && (p.Verbose || p.Diff || p.w.Color):
		return noShortcut
	case form == die.FormFlagPresent && r == roleOther:
		return shortNothing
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
	case p.JSON && !isQuoted(attr):
		return shortDecimal
	case !p.JSON && form == die.FormData1:
		return shortByte
	}
	return noShortcut
}

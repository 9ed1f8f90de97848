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

// labelIndent is the indentation that a label holds ready, so that a line's start is one copy.
const labelIndent = 64

// A label is the text before the value of an attribute in some form.
type label struct {
	attr dwarf.Attr
	form die.Form
	role role
	text string
}

// labelSlots sizes the cache of labels. A program uses a few hundred pairs of attribute and
// form, so one label to a slot rarely misses.
const labelSlots = 2048

func (p *printer) labelOf(v *die.Value) *label {
	l := &p.labels[(uint32(v.Attr)*29+uint32(v.Form)*521)%labelSlots]
	if l.attr != v.Attr || l.form != v.Form {
		p.makeLabel(l, v)
	}
	return l
}

func (p *printer) makeLabel(l *label, v *die.Value) {
	*l = label{attr: v.Attr, form: v.Form, role: roleOf(v.Attr, v.Class)}
	name, form := spell.Attr(v.Attr), spell.Form(v.Form)
	if p.JSON {
		l.text = `{"name":"` + name + `","form":"` + form + `","value":`
		return
	}
	if p.w.Color {
		name = string(text.Attribute) + name + string(text.Plain)
	}
	if p.Verbose || p.ShowForm {
		name += " [" + form + "]"
	}
	l.text = string(text.AppendSpaces(nil, labelIndent)) + name + "\t("
}

package typename

import (
	"debug/dwarf"
	"fmt"
	"strings"

	"github.com/dwarfdump/dwarfdump/internal/decode/die"
	"github.com/dwarfdump/dwarfdump/internal/language"
	"github.com/dwarfdump/dwarfdump/internal/program"
	"github.com/dwarfdump/dwarfdump/internal/text"
)

// templateArguments rebuilds the arguments that a name leaves out from the entry's children.
func (p *Printer) templateArguments(e program.Entry) {
	if !e.Abbrev.Children || language.Of(e.Unit).IsC() {
		return
	}
	count := 0
	if !p.arguments(e, &count) {
		return
	}
	if count == 0 {
		p.write("<")
	} else if p.afterTemplate {
		p.write(" ")
	}
	p.write(">")
	p.afterWord, p.afterTemplate = true, true
}

// arguments writes those among e's children, and reports whether e has any, or an empty pack.
func (p *Printer) arguments(e program.Entry, count *int) (isTemplate bool) {
	p.depth++
	defer func() { p.depth-- }()
	for child := range p.children(e) {
		switch tag := child.Tag(); tag {
		case die.TagGNUTemplateParameterPack:
			p.arguments(p.check(child, nil), count)
		case dwarf.TagTemplateTypeParameter, dwarf.TagTemplateValueParameter, die.TagGNUTemplateTemplateParam:
			if *count++; *count == 1 {
				p.write("<")
			} else {
				p.write(", ")
			}
			p.afterTemplate = false
			p.argument(child)
		default:
			continue
		}
		if isTemplate = true; p.err != nil {
			break
		}
	}
	return isTemplate
}

func (p *Printer) argument(parameter program.Entry) {
	switch t := p.inner(parameter); parameter.Tag() {
	case dwarf.TagTemplateTypeParameter:
		p.whole(t)
	case die.TagGNUTemplateTemplateParam:
		p.buf = append(p.buf, p.text(parameter, die.AttrGNUTemplateName)...)
	default:
		if v, ok := parameter.Value(dwarf.AttrConstValue); ok && v.IsConstant() {
			p.literal(t, &v)
		}
	}
}

var integerSuffixes = map[string]string{
	"int": "", "long": "L", "long long": "LL", "unsigned int": "U", "unsigned long": "UL", "unsigned long long": "ULL",
}

// literal writes a constant as clang does in the names of templates.
func (p *Printer) literal(t program.Entry, v *die.Value) {
	signed := int64(v.Uint)
	switch v.Form {
	case die.FormData1:
		signed = int64(int8(signed))
	case die.FormData2:
		signed = int64(int16(signed))
	case die.FormData4:
		signed = int64(int32(signed))
	}
	name := string(p.text(t, dwarf.AttrName))
	suffix, isInteger := integerSuffixes[name]
	switch {
	case name == "bool":
		p.buf = fmt.Append(p.buf, v.Uint != 0)
		return
	case !isInteger && name != "char":
		p.write("(")
		p.whole(t)
		p.write(")")
		p.afterTemplate = false
	}
	switch {
	case name == "char" || name == "signed char" || name == "unsigned char":
		p.character(byte(v.Uint))
	case strings.Contains(name, "unsigned"):
		p.buf = text.AppendUint(p.buf, v.Uint)
	default:
		p.buf = text.AppendInt(p.buf, signed)
	}
	p.write(suffix)
}

func (p *Printer) character(c byte) {
	if c < 0x7f {
		p.buf = fmt.Appendf(p.buf, "%q", rune(c))
	} else {
		p.buf = fmt.Appendf(p.buf, `'\x%02x'`, c)
	}
}

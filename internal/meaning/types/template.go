package types

import (
	"debug/dwarf"
	"fmt"
	"iter"
	"strings"

	"github.com/dwarfdump/dwarfdump/internal/base/text"
	"github.com/dwarfdump/dwarfdump/internal/base/work"
	"github.com/dwarfdump/dwarfdump/internal/decode/die"
	"github.com/dwarfdump/dwarfdump/internal/meaning/language"
	"github.com/dwarfdump/dwarfdump/internal/program"
)

// AppendArguments appends what Printer.TemplateArguments writes for e. The function has the type
// [naming.Arguments].
func AppendArguments(m *work.Meter, b []byte, e program.Entry) ([]byte, error) {
	if !e.Valid() || !e.Abbrev.Children {
		return b, nil
	}
	r := &Reader{meter: m}
	p := r.printer()
	p.begin(b)
	p.TemplateArguments(e)
	b = p.end()
	return b, work.WorstError(r.err, m.Spend(r.unbilled, "types"))
}

// TemplateArguments writes the arguments of a template's instance, such as "<int, 3>", from the children
// of e. Under Clang's -gsimple-template-names the DW_AT_name leaves them out. It writes nothing if e is
// no instance.
func (p *Printer) TemplateArguments(e program.Entry) {
	if !e.Valid() || !e.Abbrev.Children || language.Of(e.Unit) == language.C {
		return
	}
	count := 0
	if p.isSharedVariant(e) || !p.arguments(e, &count) {
		return
	}
	if count == 0 {
		p.Write("<")
	} else if p.AfterTemplate {
		p.Write(" ")
	}
	p.Write(">")
	p.AfterWord, p.AfterTemplate = true, true
}

// isSharedVariant reports whether e is the struct of a variant of a Rust enum, in one of dwz's partial units. It has
// the template parameters of its enum, and such a unit names no language that would tell it from a template.
func (p *Printer) isSharedVariant(e program.Entry) bool {
	if !HasMembers(e) || language.Of(e.Unit) != 0 {
		return false
	}
	for first := range p.Children(p.Check(e.Parent())) {
		return first.Tag() == dwarf.TagVariantPart
	}
	return false
}

// arguments writes the template arguments among e's children, and adds their number to count. It reports
// whether e has any argument or an empty pack.
func (p *Printer) arguments(e program.Entry, count *int) (isTemplate bool) {
	defer p.Ascend()
	if !p.Enter(e) {
		return false
	}
	for parameter := range p.TemplateParameters(e) {
		isTemplate = true
		if parameter.Tag() == die.TagGNUTemplateParameterPack {
			p.arguments(p.Check(parameter, nil), count)
			continue
		}
		if *count++; *count == 1 {
			p.Write("<")
		} else {
			p.Write(", ")
		}
		p.AfterTemplate = false
		p.argument(parameter)
	}
	return isTemplate
}

// TemplateParameters visits the children of e that are template parameters or packs of them.
func (r *Reader) TemplateParameters(e program.Entry) iter.Seq[program.Entry] {
	return func(yield func(program.Entry) bool) {
		if !e.Valid() {
			return
		}
		left := e.TemplateParameterCount()
		if left == 0 {
			return
		}
		for child := range r.Children(e) {
			if program.IsTemplateParameter(child.Tag()) {
				if left--; !yield(child) || left == 0 {
					return
				}
			}
		}
	}
}

func (p *Printer) argument(parameter program.Entry) {
	switch t := p.inner(parameter); parameter.Tag() {
	case dwarf.TagTemplateTypeParameter:
		p.Whole(t)
	case die.TagGNUTemplateTemplateParam:
		p.writeBytes(p.Text(parameter, die.AttrGNUTemplateName))
	default:
		if v, ok := parameter.Value(dwarf.AttrConstValue); ok && v.IsConstant() {
			p.literal(t, &v)
		}
	}
}

var integerSuffixes = map[string]string{
	"int": "", "long": "L", "long long": "LL", "unsigned int": "U", "unsigned long": "UL", "unsigned long long": "ULL",
}

// literal writes a template's constant argument as Clang does in names: 3, 3UL, true or (short)3.
func (p *Printer) literal(t program.Entry, v *die.Value) {
	signed := int64(v.Uint)
	if width, ok := dataWidths[v.Form]; ok { // extend the sign
		signed = signed << (64 - 8*width) >> (64 - 8*width)
	}
	name := string(p.Text(t, dwarf.AttrName))
	suffix, isInteger := integerSuffixes[name]
	switch {
	case name == "bool":
		p.Out = fmt.Append(p.Out, v.Uint != 0)
		return
	case !isInteger && name != "char":
		p.Write("(")
		p.Whole(t)
		p.Write(")")
		p.AfterTemplate = false
	}
	switch {
	case name == "char" || name == "signed char" || name == "unsigned char":
		p.character(byte(v.Uint))
	case strings.Contains(name, "unsigned"):
		p.Out = text.AppendUint(p.Out, v.Uint)
	default:
		p.number(signed)
	}
	p.Write(suffix)
}

func (p *Printer) character(c byte) {
	format := "%q"
	if c >= 0x7f {
		format = `'\x%02x'`
	}
	p.Out = fmt.Appendf(p.Out, format, c)
}

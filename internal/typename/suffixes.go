package typename

import (
	"debug/dwarf"

	"github.com/dwarfdump/dwarfdump/internal/decode/die"
	"github.com/dwarfdump/dwarfdump/internal/language"
	"github.com/dwarfdump/dwarfdump/internal/program"
	"github.com/dwarfdump/dwarfdump/internal/text"
)

// conventions spells the DW_CC_LLVM and Borland calling conventions as attributes.
var conventions = map[uint64]string{
	0xb1: "stdcall", 0xb2: "pascal", 0xb3: "fastcall", 0xb5: "thiscall", 0xc0: "vectorcall", 0xc1: "ms_abi",
	0xc2: "sysv_abi", 0xc3: `pcs("aapcs")`, 0xc4: `pcs("aapcs-vfp")`, 0xc5: "intel_ocl_bicc", 0xc8: "swiftcall",
	0xc9: "preserve_most", 0xca: "preserve_all", 0xcb: "regcall", 0xcc: "m68k_rtd", 0xcd: "preserve_none",
}

// signature writes a function's parameters and qualifiers. A member function takes its
// qualifiers from its hidden first parameter.
func (p *Printer) signature(f program.Entry, member bool, q qualifiers) {
	p.write("(")
	p.afterTemplate = false
	separator := ""
	for child := range p.children(f) {
		switch child = p.check(child, nil); {
		case p.err != nil:
			return
		case child.Tag() == dwarf.TagUnspecifiedParameters:
			if p.Source && separator == "" && !f.Flag(dwarf.AttrPrototyped) && language.Of(f.Unit).IsC() {
				continue // it has no prototype
			}
			p.write(separator)
			p.write("...")
		case child.Tag() != dwarf.TagFormalParameter && p.Source:
			continue
		case child.Tag() != dwarf.TagFormalParameter:
			return // llvm-dwarfdump stops at a type that GCC has put among the parameters
		case member && separator == "" && child.Has(dwarf.AttrArtificial):
			if this, _ := p.unqualify(p.inner(child)); this.Tag() == dwarf.TagPointerType {
				_, ofObject := p.unqualify(p.inner(this))
				q |= ofObject
			}
			member = false
			continue
		default:
			p.write(separator)
			p.after(p.beforeInner(child), false)
		}
		separator = ", "
	}
	if p.Source && separator == "" && f.Flag(dwarf.AttrPrototyped) && language.Of(f.Unit).IsC() {
		p.write("void")
	}
	p.write(")")
	p.afterTemplate = false

	if code, ok := f.Constant(dwarf.AttrCalling); ok && conventions[code] != "" {
		p.write(" __attribute__((" + conventions[code] + "))")
	}
	p.words(q, " ", "")
	if f.Has(dwarf.AttrReference) {
		p.write(" &")
	}
	if f.Has(dwarf.AttrRvalueReference) {
		p.write(" &&")
	}
	p.after(p.inner(f), false)
}

// A bound is a constant attribute of a subrange, if it is known.
type bound struct {
	value uint64
	known bool
}

func (p *Printer) boundOf(subrange program.Entry, attr dwarf.Attr) bound {
	v, ok := subrange.Value(attr)
	return bound{v.Uint, ok && v.IsConstant() && (p.Source || v.Form != die.FormSdata)}
}

func (p *Printer) number(v uint64) {
	if p.Source {
		p.buf = text.AppendInt(p.buf, int64(v))
	} else {
		p.buf = text.AppendUint(p.buf, v)
	}
}

// bounds writes an array's dimensions: a count where it starts at its language's usual
// index, and otherwise a half-open interval.
func (p *Printer) bounds(array program.Entry) {
	lower, known := language.Of(array.Unit).LowerBound()
	usual := bound{uint64(lower), known}
	if p.Source {
		usual.known = true
	}
	for child := range p.children(array) {
		if child = p.check(child, nil); p.err != nil {
			return
		}
		if child.Tag() != dwarf.TagSubrangeType {
			continue
		}
		lower, upper, count := p.boundOf(child, dwarf.AttrLowerBound), p.boundOf(child, dwarf.AttrUpperBound), p.boundOf(child, dwarf.AttrCount)
		if lower == usual {
			lower.known = false
		}
		p.write("[")
		switch {
		case lower.known || !usual.known && (count.known || upper.known):
			p.interval(lower, upper, count)
		case count.known:
			p.number(count.value)
		case upper.known:
			p.number(upper.value - usual.value + 1)
		}
		p.write("]")
	}
	p.afterTemplate = false
}

func (p *Printer) interval(lower, upper, count bound) {
	p.write("[")
	if lower.known {
		p.number(lower.value)
	} else {
		p.write("?")
	}
	p.write(", ")
	switch {
	case count.known && lower.known:
		p.number(lower.value + count.value)
	case count.known:
		p.write("? + ")
		p.number(count.value)
	case upper.known:
		p.number(upper.value + 1)
	default:
		p.write("?")
	}
	p.write(")")
}

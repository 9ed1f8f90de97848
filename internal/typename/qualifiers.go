package typename

import (
	"debug/dwarf"

	"github.com/dwarfdump/dwarfdump/internal/program"
)

// qualifiers is a set. Bit i stands for qualifierWords[i].
type qualifiers uint8

var qualifierWords = [...]string{"const", "volatile", "restrict", "_Atomic"}

func (p *Printer) qualifierOf(t program.Entry) qualifiers {
	switch tag := t.Tag(); {
	case tag == dwarf.TagConstType:
		return 1
	case tag == dwarf.TagVolatileType:
		return 2
	case tag == dwarf.TagRestrictType && p.Source:
		return 4
	case tag == dwarf.TagAtomicType && p.Source:
		return 8
	}
	return 0
}

func (p *Printer) isQualifier(t program.Entry) bool { return p.qualifierOf(t) != 0 }

// unqualify strips the qualifiers from t.
func (p *Printer) unqualify(t program.Entry) (program.Entry, qualifiers) {
	var all qualifiers
	for q := p.qualifierOf(t); q != 0; q = p.qualifierOf(t) {
		all, t = all|q, p.inner(t)
	}
	return t, all
}

// words writes each qualifier between prefix and suffix.
func (p *Printer) words(q qualifiers, prefix, suffix string) {
	for i, word := range qualifierWords {
		if q>>i&1 != 0 {
			p.write(prefix)
			p.write(word)
			p.write(suffix)
		}
	}
}

func (p *Printer) qualifiedBefore(t program.Entry) {
	bare, q := p.unqualify(t)
	element := bare
	for element.Tag() == dwarf.TagArrayType {
		element = p.inner(element)
	}
	switch {
	case bare.Tag() == dwarf.TagSubroutineType: // they follow the parameters
		p.before(bare)
	case element.Tag() == dwarf.TagPointerType || element.Tag() == dwarf.TagPtrToMemberType:
		p.before(bare)
		p.words(q, "", " ")
		p.buf, p.afterWord = p.buf[:len(p.buf)-1], true
	default:
		if p.Source { // GCC qualifies both an array and its element
			_, repeated := p.unqualify(element)
			q &^= repeated
		}
		p.words(q, "", " ")
		p.before(bare)
	}
}

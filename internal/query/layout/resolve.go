package layout

import (
	"bytes"
	"debug/dwarf"
	"encoding/binary"
	"slices"
	"strings"

	"github.com/dwarfdump/dwarfdump/internal/program"
)

// A resolution is what the program knows of a type that one unit only declares.
type resolution struct {
	definitions []program.Entry
	size        int64 // Unknown unless they agree on it
	alike       bool  // whether they agree on their members too
}

type declarationKey struct {
	name, keyword string
	unit          *program.Unit // for a type that other units cannot define
}

func (b *builder) resolve(declaration program.Entry) *resolution {
	name := b.qualifiedName(declaration)
	key := declarationKey{name: name, keyword: Keyword(declaration.Tag())}
	if strings.Contains(name, "(anonymous namespace)") {
		key.unit = declaration.Unit
	}
	b.mu.Lock()
	r := b.resolutions[key]
	b.mu.Unlock()
	if r != nil {
		return r
	}

	r = &resolution{size: Unknown}
	if name == "" || b.err != nil {
		return r
	}
	r.definitions = b.definitionsOf(b.text(declaration.Name()), key)
	var first []byte
	for i, definition := range r.definitions {
		size, outline := b.sizeOf(definition), b.outline(definition)
		if i == 0 {
			r.size, r.alike, first = size, true, outline
		} else if size != r.size {
			r.size, r.alike = Unknown, false
			break
		}
		r.alike = r.alike && bytes.Equal(outline, first)
	}
	if b.err == nil {
		b.mu.Lock()
		b.resolutions[key] = r
		b.mu.Unlock()
	}
	return r
}

func (b *builder) definitionsOf(plain string, key declarationKey) []program.Entry {
	found, err := b.names.Types(plain)
	b.fail(err)
	return slices.DeleteFunc(found, func(e program.Entry) bool {
		if !b.check(e, nil).Valid() || !isDefinition(e) || !sameKeyword(Keyword(e.Tag()), key.keyword) || key.unit != nil && key.unit != e.Unit {
			return true
		}
		name := b.qualifiedName(e)
		if len(found) > keptUnits {
			e.Unit.Release()
		}
		return name != key.name
	})
}

func isDefinition(e program.Entry) bool {
	return hasLayout(e.Tag()) && !e.Flag(dwarf.AttrDeclaration) && !e.Has(dwarf.AttrSignature)
}

// outline tells definitions apart by their own members. It follows no type, so it cannot recur.
func (b *builder) outline(definition program.Entry) (outline []byte) {
	for child := range b.children(definition) {
		if tag := child.Tag(); tag == dwarf.TagInheritance || tag == dwarf.TagMember && !child.Flag(dwarf.AttrDeclaration) {
			outline = append(outline, b.text(child.String(dwarf.AttrName))...)
			if bits, ok := b.extent(child, dwarf.AttrBitSize); ok {
				outline = binary.AppendVarint(append(outline, 0), bits)
			} else {
				outline = binary.AppendVarint(append(outline, 0), b.location(child))
			}
		}
	}
	return outline
}

// soleDefinition returns the definition of t. That is the zero Entry if the program has none, or several that differ.
func (b *builder) soleDefinition(t program.Entry) program.Entry {
	if !t.Flag(dwarf.AttrDeclaration) {
		return t
	}
	if r := b.resolve(t); r.alike {
		return r.definitions[0]
	}
	return program.Entry{}
}

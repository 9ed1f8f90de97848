package layout

import (
	"debug/dwarf"
	"slices"

	"github.com/dwarfdump/dwarfdump/internal/decode/die"
	"github.com/dwarfdump/dwarfdump/internal/meaning/types"
	"github.com/dwarfdump/dwarfdump/internal/program"
)

// memberCost is about how many bytes a Member takes.
const memberCost = 512

// A builder lays out types for one goroutine. Its types.Reader keeps the first error.
type builder struct {
	*types.Reader
	shallow  bool            // it expands no base class
	virtuals map[string]bool // the virtual bases of the current object that have been expanded, by Member.virtual
}

func (b builder) layout(definition program.Entry, name string) *Layout {
	l := &Layout{Entry: definition, Name: name, Size: b.Size(definition)}
	if types.HasMembers(definition) {
		l.Body = b.body(definition, 0)
		l.Holes, l.Padding = b.markGaps(&l.Body, 0, l.Size)
	} else {
		l.Enumerators = b.enumerators(definition)
	}
	l.bytes = memberCost * (1 + b.CountedMembers() + len(l.Enumerators)/4)
	return l
}

// body returns the members and variants of a type or a variant. start is the bit offset of parent in the
// outermost type.
func (b builder) body(parent program.Entry, start int64) (body Body) {
	defer b.Ascend()
	if !b.Descend(parent) {
		return body
	}
	for child := range b.Children(parent) {
		if child.Tag() == dwarf.TagInheritance && b.virtuals == nil {
			b.virtuals = map[string]bool{}
		}
		if types.IsField(child) {
			m := b.member(child, start)
			body.Members, body.count = append(body.Members, m), body.count+1+m.count
			body.hasVirtualBase = body.hasVirtualBase || m.Kind == types.VirtualBase || m.Kind == types.BaseClass && m.hasVirtualBase
		} else if child.Tag() == dwarf.TagVariantPart {
			body.Variants = append(body.Variants, b.variants(child, start)...)
		}
	}
	return body
}

func (b builder) member(e program.Entry, start int64) Member {
	m := Member{Entry: e, Name: string(b.Text(e, dwarf.AttrName)), Kind: types.FieldKindOf(e), Type: b.Elem(e)}
	m.Span = b.SpanOf(e, b.Size(m.Type))
	m.BitOffset = b.Sum(e, start, m.BitOffset)
	b.describe(&m)
	return m
}

// describe fills in the rest of a member whose Type and Span are set. It expands the member if a layout does.
func (b builder) describe(m *Member) {
	b.CountMember(m.Type)
	m.TypeName = b.SpellMember(m.Type, nil, m.indexed)
	m.Declaration = m.TypeName
	if m.Name != "" && !types.IsEmbedded(m.Entry) {
		m.Declaration = b.SpellMember(m.Type, []byte(m.Name), m.indexed)
	}
	m.Dimensions = b.AllDimensions(m.Type)
	m.Dimensions = m.Dimensions[min(m.indexed, len(m.Dimensions)):]
	b.Spend(memberCost)
	if m.Kind != types.DataMember {
		b.expandBase(m)
		return
	}
	b.virtuals = nil // the member is an object of its own
	if unnamed := b.UnnamedRecord(m.Type); unnamed.Valid() {
		b.expandAs(m, unnamed)
	} else if m.Name == "" {
		b.expand(m)
	}
}

func (b builder) expandBase(m *Member) {
	if m.Kind == types.VirtualBase {
		m.virtual = types.NormalSpelling(b.Spell(b.Underlying(m.Type)))
		if m.repeated = b.virtuals[m.virtual]; m.repeated {
			return
		}
		b.virtuals[m.virtual] = true
	}
	if !b.shallow {
		b.expand(m)
	}
}

// expand fills in the Inner and Body of a member whose type is a struct, class or union.
func (b builder) expand(m *Member) {
	if inner := b.Underlying(m.Type); types.HasMembers(inner) && !m.Inner.Valid() {
		b.expandAs(m, inner)
	}
}

// expandAs lays out the type t at the member's offset. It leaves Inner zero if t is a declaration that
// has no definition, or several that differ.
func (b builder) expandAs(m *Member, t program.Entry) {
	m.Inner = b.Definition(t)
	m.Body = b.body(m.Inner, m.BitOffset)
	b.markGaps(&m.Body, m.BitOffset, m.Size)
	if m.usedEnd = m.BitOffset; m.Kind != types.DataMember {
		for _, part := range m.parts(nil) {
			if part.BitOffset != types.Unknown {
				m.usedEnd = max(m.usedEnd, part.lastUsed())
			}
		}
	}
}

func (b builder) enumerators(enum program.Entry) (list []Enumerator) {
	for child := range b.Children(enum) {
		if child.Tag() == dwarf.TagEnumerator {
			v := b.EnumeratorValue(child)
			list = append(list, Enumerator{child, string(b.Text(child, dwarf.AttrName)), b.Integer(child, &v, enum)})
			b.Spend(memberCost / 4)
		}
	}
	return list
}

// variants returns the variants of a DW_TAG_variant_part (DWARF 5, section 5.7.10). Where Rust wraps a
// variant's fields in a struct, the variant takes the name and the fields of that struct.
func (b builder) variants(part program.Entry, start int64) (list []Variant) {
	var discriminant *Member
	tagType := b.Elem(part)
	if e := b.Follow(part, dwarf.AttrDiscr); e.Valid() {
		discriminant = new(b.member(e, start))
		tagType, discriminant.isField = discriminant.Type, e.Offset < part.Offset // otherwise it is a child of part
		if discriminant.Inner.Valid() {
			b.Fail(e.Errorf("the discriminant is not a number"))
		}
	}
	for child := range b.Children(part) {
		if child.Tag() != dwarf.TagVariant {
			continue
		}
		b.CountMember(child)
		b.Spend(memberCost)
		if discriminant != nil { // the public API gives each variant its own copy
			b.Spend(int64(len(discriminant.Declaration) + memberCost*len(discriminant.Dimensions)))
		}
		v := Variant{Entry: child, Name: string(b.Text(child, dwarf.AttrName)), Discriminant: discriminant}
		v.Values, v.Body = b.discriminantValues(child, tagType), b.body(child, start)
		if len(v.Members) == 1 && v.Name == "" && v.Variants == nil && b.WrapsVariant(v.Members[0].Entry) {
			v.wrapper = &v.Members[0]
			v.Name, v.Body = v.wrapper.Name, b.body(v.wrapper.Type, v.wrapper.BitOffset)
		}
		list = append(list, v)
	}
	return slices.Clip(list)
}

// The DW_DSC constants, which say whether an item of DW_AT_discr_list is one value or a range.
const (
	discriminantLabel = 0
	discriminantRange = 1
)

// discriminantValues returns the values that select a variant, read as the type tagType. The default
// variant has none.
func (b builder) discriminantValues(variant, tagType program.Entry) (values []Range) {
	if v, ok := variant.Value(dwarf.AttrDiscrValue); ok {
		value := b.Integer(variant, &v, tagType)
		return []Range{{value, value}}
	}
	list, _ := variant.Value(dwarf.AttrDiscrList)
	form := die.FormUdata
	if b.Encoding(tagType).IsSigned() {
		form = die.FormSdata
	}
	section := *variant.Unit.Section
	section.Data = list.Bytes
	for c := section.At(0); c.More() && b.Err() == nil; {
		b.Spend(memberCost)
		descriptor := c.U8()
		low := variant.Unit.ReadForm(&c, form)
		high := low
		if descriptor == discriminantRange {
			high = variant.Unit.ReadForm(&c, form)
		}
		if c.Err() != nil || descriptor != discriminantLabel && descriptor != discriminantRange {
			b.Fail(variant.Errorf("the list of discriminant values is damaged"))
		}
		values = append(values, Range{b.Integer(variant, &low, tagType), b.Integer(variant, &high, tagType)})
	}
	return values
}

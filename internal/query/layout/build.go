package layout

import (
	"debug/dwarf"
	"slices"

	"github.com/dwarfdump/dwarfdump/internal/decode/die"
	"github.com/dwarfdump/dwarfdump/internal/meaning/types"
	"github.com/dwarfdump/dwarfdump/internal/program"
)

// maxMembers bounds one layout. A few dozen types that each hold the next twice have more
// members than any memory.
const maxMembers = 1 << 18

// memberCost is about the memory of a Member, without its text.
const memberCost = 512

// A builder lays out types for one goroutine. Its first error sticks, as that of its Reader.
type builder struct {
	*types.Reader
	members int
}

// begin readies the builder for another type.
func (b *builder) begin() {
	b.Reset()
	b.members = 0
}

func (b *builder) count(e program.Entry) {
	b.members++
	if b.members > maxMembers && e.Valid() {
		b.TooLarge(e, "the type has more than %d members, with those that are laid out in it", maxMembers)
	}
}

func (b *builder) layout(definition program.Entry, name string) *Layout {
	l := &Layout{Entry: definition, Name: name, Size: b.Size(definition)}
	if types.HasMembers(definition) {
		l.Body = b.body(definition, 0)
		l.Holes, l.Padding = l.markGaps(0, l.Size)
	} else {
		l.Enumerators = b.enumerators(definition)
	}
	return l
}

// body returns the parts of a type or variant that starts at that bit of the outermost type.
func (b *builder) body(parent program.Entry, start int64) (body Body) {
	defer b.Ascend()
	if !b.Descend(parent) {
		return body
	}
	for child := range b.Children(parent) {
		if types.IsField(child) {
			body.Members = append(body.Members, b.member(child, start))
		} else if child.Tag() == dwarf.TagVariantPart {
			body.Variants = append(body.Variants, b.variants(child, start)...)
		}
	}
	return body
}

func kindOf(field program.Entry) Kind {
	switch {
	case types.IsVirtualBase(field):
		return VirtualBase
	case field.Tag() == dwarf.TagInheritance:
		return Base
	}
	return Data
}

func (b *builder) member(e program.Entry, start int64) Member {
	m := Member{Entry: e, Name: string(b.Text(e, dwarf.AttrName)), Kind: kindOf(e), Type: b.Elem(e)}
	m.Place = b.Place(e, b.Size(m.Type))
	m.BitOffset = b.Sum(e, start, m.BitOffset)
	b.describe(&m)
	return m
}

// describe adds what a placed member takes from its type.
func (b *builder) describe(m *Member) {
	b.count(m.Type)
	m.TypeName = b.SpellMember(m.Type, nil, m.indexed)
	m.Declaration = m.TypeName
	if m.Name != "" && !types.IsEmbedded(m.Entry) {
		m.Declaration = b.SpellMember(m.Type, []byte(m.Name), m.indexed)
	}
	m.Dimensions = b.AllDimensions(m.Type)
	m.Dimensions = m.Dimensions[min(m.indexed, len(m.Dimensions)):]
	b.Spend(memberCost)
	if m.Kind != Data || m.Name == "" || b.isUnnamed(m.Type) {
		b.open(m)
	}
}

// isUnnamed reports whether t is a struct, class or union with no name, nor a typedef's.
func (b *builder) isUnnamed(t program.Entry) bool {
	bare := b.Unqualified(t)
	return types.HasMembers(bare) && !b.hasName(bare)
}

func (b *builder) hasName(e program.Entry) bool { return b.Check(e.Holder(dwarf.AttrName)).Valid() }

// open lays out a member's type in place, if that has members and a definition.
func (b *builder) open(m *Member) {
	if inner := b.Underlying(m.Type); types.HasMembers(inner) && !m.Inner.Valid() {
		m.Inner = b.Definition(inner)
		m.Body = b.body(m.Inner, m.BitOffset)
		m.markGaps(m.BitOffset, m.Size)
	}
}

func (b *builder) enumerators(enum program.Entry) (list []Enumerator) {
	for child := range b.Children(enum) {
		if child.Tag() == dwarf.TagEnumerator {
			v := b.valueOf(child)
			list = append(list, Enumerator{child, string(b.Text(child, dwarf.AttrName)), b.Integer(child, &v, enum)})
			b.Spend(memberCost / 4)
		}
	}
	return list
}

func (b *builder) valueOf(enumerator program.Entry) die.Value {
	v, ok := enumerator.Value(dwarf.AttrConstValue)
	if !ok {
		b.Fail(enumerator.Errorf("the enumerator has no value"))
	}
	return v
}

// variants reads a DW_TAG_variant_part (DWARF 5, section 5.7.10).
func (b *builder) variants(part program.Entry, start int64) (list []Variant) {
	var discriminant *Member
	tagType := b.Elem(part)
	if e := b.Follow(part, dwarf.AttrDiscr); e.Valid() {
		discriminant = new(b.member(e, start))
		tagType = discriminant.Type
		if discriminant.Inner.Valid() {
			b.Fail(e.Errorf("the discriminant is not a number"))
		}
	}
	for child := range b.Children(part) {
		if child.Tag() != dwarf.TagVariant {
			continue
		}
		b.count(child)
		b.Spend(memberCost)
		if discriminant != nil { // each variant repeats it
			b.Spend(int64(len(discriminant.Declaration) + memberCost*len(discriminant.Dimensions)))
		}
		v := Variant{Entry: child, Name: string(b.Text(child, dwarf.AttrName)), Discriminant: discriminant}
		v.Values, v.Body = b.discriminantValues(child, tagType), b.body(child, start)
		if b.isWrapped(&v) {
			v.wrapper = &v.Members[0]
			v.Name, v.Body = v.wrapper.Name, b.body(v.wrapper.Type, v.wrapper.BitOffset)
		}
		list = append(list, v)
	}
	return slices.Clip(list)
}

// isWrapped reports whether the fields of a variant lie in one member that has the name of its
// type, as in Rust.
func (b *builder) isWrapped(v *Variant) bool {
	if len(v.Members) != 1 || v.Name != "" || v.Variants != nil {
		return false
	}
	m := &v.Members[0]
	return types.HasMembers(m.Type) && types.IsDefinition(m.Type) && m.Name != "" &&
		m.Name == string(b.Text(m.Type, dwarf.AttrName))
}

// The DW_DSC constants.
const (
	discriminantLabel = 0
	discriminantRange = 1
)

func (b *builder) discriminantValues(variant, tagType program.Entry) (values []Range) {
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

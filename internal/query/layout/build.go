package layout

import (
	"debug/dwarf"
	"iter"
	"slices"
	"strings"

	"github.com/dwarfdump/dwarfdump/internal/decode/die"
	"github.com/dwarfdump/dwarfdump/internal/language"
	"github.com/dwarfdump/dwarfdump/internal/program"
	"github.com/dwarfdump/dwarfdump/internal/query/names"
	"github.com/dwarfdump/dwarfdump/internal/typename"
)

// Types may hold themselves, and a few dozen that each hold the next twice have more members
// than any memory. Work is counted in steps of about the cost of reading one entry.
const (
	maxDepth       = 1024
	baseSteps      = 4 << 20 // for a question, besides one for each byte of the units that it starts from
	stepsPerMember = 16
	bytesPerStep   = 16
	maxMembers     = 1 << 18 // in one layout
)

// A builder lays out types for one goroutine. Its first error sticks: after that every
// entry that it is given is the zero Entry, which ends each loop and recursion.
type builder struct {
	*question
	top   program.Entry
	brief bool // leave out what plays no part in comparing layouts
	err   error

	steps, depth, members int
	printer               typename.Printer
	scratch               []byte
	types                 map[program.Key]typeFacts
}

// typeFacts is what a member takes from its type.
type typeFacts struct {
	name       string
	size       int64
	dimensions []Dimension
	unnamed    bool // a struct, class or union with no name, nor a typedef's
}

// begin readies the builder for a type. Errors about its size are reported there.
func (b *builder) begin(top program.Entry, brief bool) {
	b.top, b.brief, b.err, b.depth, b.members = top, brief, nil, 0, 0
	if b.budget.Load() < 0 {
		b.tooLarge()
	}
	if b.types == nil || len(b.types) > 1024 {
		b.types = map[program.Key]typeFacts{}
	}
	clear(b.types)
}

func (b *builder) fail(err error) {
	if b.err == nil {
		b.err = err
	}
}

func (b *builder) tooLarge() {
	if b.err == nil {
		b.err = b.top.Errorf("the type contains itself, or has too many parts to lay out")
	}
}

func (b *builder) spend(steps int) {
	const batch = 1024 // the budget is shared between goroutines
	if b.steps += steps; b.steps >= batch {
		if b.budget.Add(-int64(b.steps)) < 0 {
			b.tooLarge()
		}
		b.steps = 0
	}
}

func (b *builder) check(e program.Entry, err error) program.Entry {
	b.fail(err)
	if b.spend(1); b.err != nil {
		return program.Entry{}
	}
	return e
}

// descend counts a level of recursion, and reports whether to go on. The caller defers ascend.
func (b *builder) descend() bool {
	if b.depth++; b.depth > maxDepth {
		b.tooLarge()
	}
	return b.err == nil
}

func (b *builder) ascend() { b.depth-- }

func (b *builder) children(e program.Entry) iter.Seq[program.Entry] {
	return func(yield func(program.Entry) bool) {
		at := e.Offset
		for child, err := range e.Children() {
			if child = b.check(child, err); !child.Valid() || !yield(child) {
				return
			}
			b.spend(int(min((child.Offset-at)/bytesPerStep, baseSteps)))
			at = child.Offset
		}
	}
}

func (b *builder) text(s []byte, err error) string {
	b.fail(err)
	b.spend(len(s) / bytesPerStep)
	return string(s)
}

func (b *builder) typeOf(e program.Entry) program.Entry {
	return b.check(b.check(e.Ref(dwarf.AttrType)).PastStub())
}

// qualifiedName adds the template arguments that clang's -gsimple-template-names leaves out.
func (b *builder) qualifiedName(t program.Entry) string {
	if b.err != nil {
		return ""
	}
	name, steps, err := names.MeasureQualified(t)
	b.fail(err)
	if b.spend(steps + len(name)/bytesPerStep); name != "" && language.Of(t.Unit) != language.Rust {
		if spelled := b.spell(t, ""); strings.Count(spelled, "<") > strings.Count(name, "<") {
			return spelled
		}
	}
	return name
}

// displayName spares the scan for scopes in C, where only a function can be one.
func (b *builder) displayName(t program.Entry) string {
	if t.Valid() && language.Of(t.Unit).IsC() {
		return b.text(t.Name())
	}
	return b.qualifiedName(t)
}

func (b *builder) layout(definition program.Entry) *Layout {
	l := &Layout{Entry: definition, Size: b.factsOf(definition).size}
	if definition.Tag() == dwarf.TagEnumerationType {
		l.Enumerators = b.enumerators(definition)
	} else {
		l.Body = b.body(definition, 0)
	}
	return l
}

// body returns the parts of a type or variant that starts at that bit of the outermost type.
func (b *builder) body(parent program.Entry, start int64) (body Body) {
	defer b.ascend()
	if !b.descend() {
		return body
	}
	for child := range b.children(parent) {
		switch child.Tag() {
		case dwarf.TagMember, dwarf.TagInheritance:
			// Before version 5 a static member has this tag too.
			if !child.Flag(dwarf.AttrDeclaration) && !child.Flag(dwarf.AttrExternal) {
				body.Members = append(body.Members, b.member(child, start))
			}
		case dwarf.TagVariantPart:
			body.Variants = append(body.Variants, b.variants(child, start)...)
		}
	}
	return body
}

func (b *builder) countMember() {
	b.spend(stepsPerMember)
	if b.members++; b.members > maxMembers {
		b.tooLarge()
	}
}

func (b *builder) member(e program.Entry, start int64) Member {
	b.countMember()
	m := Member{Entry: e, Name: b.text(e.String(dwarf.AttrName)), Type: b.typeOf(e)}
	if e.Tag() == dwarf.TagInheritance {
		if m.Kind = Base; e.Flag(dwarf.AttrVirtuality) {
			m.Kind = VirtualBase
		}
	}
	facts := b.factsOf(m.Type)
	m.TypeName, m.Size, m.Dimensions = facts.name, facts.size, facts.dimensions
	b.spend(len(m.TypeName)/bytesPerStep + len(m.Dimensions))
	if !b.brief {
		m.Declaration = b.spell(m.Type, m.Name)
	}

	if bits, ok := b.extent(e, dwarf.AttrBitSize); ok {
		m.BitSize, m.BitField = bits, true
	} else {
		if size, ok := b.extent(e, dwarf.AttrByteSize); ok {
			m.Size = size
		}
		m.BitSize = b.product(m.Size, 8)
	}
	if m.BitOffset = Unknown; m.Kind != VirtualBase {
		m.BitOffset = b.sum(start, b.bitOffset(&m))
	}

	if m.Kind != Data || m.Name == "" || facts.unnamed {
		if inner := b.underlying(m.Type); hasMembers(inner.Tag()) {
			m.Inner = b.soleDefinition(inner)
			m.Body = b.body(m.Inner, m.BitOffset)
		}
	}
	return m
}

// bitOffset returns where a member starts in the type that holds it.
func (b *builder) bitOffset(m *Member) int64 {
	e := m.Entry
	if bits, ok := b.extent(e, dwarf.AttrDataBitOffset); ok {
		return bits
	}
	start := b.product(b.location(e), 8)
	v, ok := e.Value(dwarf.AttrBitOffset)
	if !ok {
		return start
	}
	// The older convention counts from the most significant bit of a storage unit. The count is
	// negative where a packed field runs past the unit.
	unit, ok := b.extent(e, dwarf.AttrByteSize)
	if !ok {
		unit = m.Size
	}
	unit = b.product(unit, 8)
	offset := int64(v.Uint)
	if !v.IsConstant() || start == Unknown {
		return Unknown
	}
	if !e.Unit.Section.BigEndian {
		if unit == Unknown || m.BitSize == Unknown {
			return Unknown
		}
		offset = unit - offset - m.BitSize
	}
	if offset < -start || offset > maxBits {
		b.fail(e.Errorf("the bit-field lies outside its type"))
		return Unknown
	}
	return start + offset
}

func (b *builder) factsOf(t program.Entry) typeFacts {
	facts, ok := b.types[t.Key()]
	if ok || b.err != nil {
		return facts
	}
	facts = typeFacts{name: b.spell(t, ""), size: b.sizeOf(t)}
	if array := b.underlying(t); array.Tag() == dwarf.TagArrayType {
		facts.dimensions = b.allDimensions(array)
	}
	bare := t
	for isQualifier(bare.Tag()) {
		bare = b.typeOf(bare)
	}
	facts.unnamed = hasMembers(bare.Tag()) && b.text(bare.Name()) == ""
	b.types[t.Key()] = facts
	return facts
}

func (b *builder) spell(t program.Entry, name string) string {
	if b.err != nil {
		return ""
	}
	var err error
	b.printer.Source = true
	b.scratch, err = b.printer.AppendDeclaration(b.scratch[:0], t, []byte(name))
	b.spend(b.printer.Visits())
	return b.text(b.scratch, err)
}

func (b *builder) enumerators(enum program.Entry) (list []Enumerator) {
	format := b.integerFormat(enum)
	for child := range b.children(enum) {
		if child.Tag() != dwarf.TagEnumerator {
			continue
		}
		b.spend(stepsPerMember / 4)
		v, ok := child.Value(dwarf.AttrConstValue)
		if !ok {
			b.fail(child.Errorf("the enumerator has no value"))
		}
		list = append(list, Enumerator{child, b.text(child.String(dwarf.AttrName)), b.integer(child, &v, format)})
	}
	return list
}

// variants reads a DW_TAG_variant_part (DWARF 5, section 5.7.10).
func (b *builder) variants(part program.Entry, start int64) (list []Variant) {
	var discriminant *Member
	tagType := b.typeOf(part)
	if e := b.check(part.Ref(dwarf.AttrDiscr)); e.Valid() {
		m := b.member(e, start)
		discriminant, tagType = &m, m.Type
		if m.Inner.Valid() {
			b.fail(e.Errorf("the discriminant is not a number"))
		}
	}
	format := b.integerFormat(tagType)
	for child := range b.children(part) {
		if child.Tag() != dwarf.TagVariant {
			continue
		}
		b.countMember()
		if discriminant != nil { // each variant repeats it
			b.spend((len(discriminant.Name)+len(discriminant.TypeName))/bytesPerStep + len(discriminant.Dimensions))
		}
		v := Variant{Entry: child, Name: b.text(child.String(dwarf.AttrName)), Discriminant: discriminant}
		v.Values, v.Body = b.discriminantValues(child, format), b.body(child, start)
		// Rust wraps the fields of a variant in one member, which has the name of its type.
		if len(v.Members) == 1 && v.Name == "" && v.Variants == nil {
			if m := v.Members[0]; hasMembers(m.Type.Tag()) && m.Name != "" && m.Name == b.text(m.Type.Name()) && !m.Type.Flag(dwarf.AttrDeclaration) {
				v.Name, v.Body, v.wrapper = m.Name, b.body(m.Type, m.BitOffset), &m
			}
		}
		list = append(list, v)
	}
	return slices.Clip(list)
}

// The DW_DSC constants.
const (
	discriminantLabel = 0
	discriminantRange = 1
)

func (b *builder) discriminantValues(variant program.Entry, format integerFormat) (values []Range) {
	if v, ok := variant.Value(dwarf.AttrDiscrValue); ok {
		value := b.integer(variant, &v, format)
		return []Range{{value, value}}
	}
	list, _ := variant.Value(dwarf.AttrDiscrList)
	form := die.FormUdata
	if format.sign == signed {
		form = die.FormSdata
	}
	section := *variant.Unit.Section
	section.Data = list.Bytes
	for c := section.At(0); c.More() && b.err == nil; {
		b.spend(stepsPerMember)
		descriptor, low := c.U8(), variant.Unit.ReadForm(&c, form)
		high := low
		if descriptor == discriminantRange {
			high = variant.Unit.ReadForm(&c, form)
		}
		if c.Err() != nil || descriptor != discriminantLabel && descriptor != discriminantRange {
			b.fail(variant.Errorf("the list of discriminant values is damaged"))
		}
		values = append(values, Range{b.integer(variant, &low, format), b.integer(variant, &high, format)})
	}
	return values
}

package types

import (
	"bytes"
	"debug/dwarf"
	"hash/maphash"
	"math/bits"
	"math/rand/v2"
	"strings"

	"github.com/dwarfdump/dwarfdump/internal/base/work"
	"github.com/dwarfdump/dwarfdump/internal/decode/die"
	"github.com/dwarfdump/dwarfdump/internal/meaning/naming"
	"github.com/dwarfdump/dwarfdump/internal/program"
)

// A Relation says when two entries with the same qualified name are copies of one type. Each unit
// describes the types that it uses, so a large program repeats a type in a thousand units.
//
// Take "struct outer { struct inner in; }" in two units, where inner is "{ int x; }" in the first
// and "{ float x; }" in the second. The two outers have the same layout, but not the same contents.
//
// Every relation ignores how a compiler spells a name: "long unsigned int" is "unsigned long".
// The constants are negative, since any other value is the offset of a result of SameAt.
type Relation int64

const (
	// SameLayout is the shallow relation. It compares what a layout shows: the size, and each field's
	// name, offset, size and type name. It looks inside a field only where a layout does: in a base
	// class, an anonymous member, and a member whose type is a record without a name, or an array of one.
	SameLayout Relation = -1 - iota
	// SameContents is the deep relation. It also compares whatever the type holds by value, at any
	// depth. A named type behind a pointer is still compared by its name alone. So is a named record or
	// enum when two typedefs of it are compared, since many units only declare it.
	SameContents
	// SameOwnMembers is the relation for comparing two builds. Unlike SameLayout it does not look inside base
	// classes. But it also compares what typedefs stand for, stated alignments, and the sign of an enum.
	SameOwnMembers
)

// SameAt returns the relation between two types that have the same member at a byte offset, at any depth.
// It is SameLayout, except that each field that may hold that byte is compared as under SameContents. For a
// large struct that costs a third of SameContents.
func SameAt(offset int64) Relation { return Relation(max(offset, 0)) }

// looksInside reports whether the relation compares the contents of a field. A base class or an anonymous member
// may end in a flexible array, which goes on past its size.
func (r Relation) looksInside(span Span, named bool) bool {
	if r < 0 {
		return r == SameContents
	}
	offset := int64(r)
	endsBefore := named && span.BitOffset >= 0 && span.BitSize > 0 && (span.BitOffset+span.BitSize-1)/8 < offset
	return span.BitOffset/8 <= offset && !endsBefore
}

// A Digest is a hash of a type. Two types have equal digests if a Relation holds between them.
// The seed is random, so no input can aim at a collision. Among a million types the odds of any
// are below one in ten million.
type Digest uint64

var (
	seed = maphash.MakeSeed()
	// The method add multiplies, so a digest equal to stateKey, or a number equal to inputKey, would give
	// zero. The keys are random and independent of the seed, so that no input can bring that about.
	stateKey, inputKey = rand.Uint64(), rand.Uint64()
)

func (d *Digest) add(n uint64) {
	high, low := bits.Mul64(uint64(*d)^stateKey, n^inputKey)
	*d = Digest(high ^ low)
}

func (d *Digest) number(n int64) { d.add(uint64(n)) }
func (d *Digest) text(s []byte)  { d.add(maphash.Bytes(seed, s)) }

// NormalSpelling returns the form of a type's spelling on which C and C++, and GCC and Clang, agree.
func NormalSpelling(name string) string {
	return naming.Normal(strings.ReplaceAll(name, "(void)", "()"))
}

// nameDigest returns the digest of NormalSpelling(name). That form is slow to make, so r remembers it.
func (r *Reader) nameDigest(name []byte) Digest {
	raw := maphash.Bytes(seed, name)
	normal, ok := r.normalNames[raw]
	if !ok {
		if r.normalNames == nil {
			r.normalNames = map[uint64]Digest{}
		}
		normal = Digest(maphash.String(seed, NormalSpelling(string(name))))
		r.normalNames[raw] = normal
	}
	return normal
}

// LayoutDigest returns the digest of a struct, class, union or enum under SameLayout. The type's own name
// is not part of it.
func (r *Reader) LayoutDigest(definition program.Entry) Digest {
	return newHasher(r, SameLayout).definition(definition)
}

// A hasher computes digests for one goroutine, with next to no garbage.
type hasher struct {
	*Reader
	relation Relation

	fieldTypes []fieldType            // a cache, indexed by the low bits of a type's offset
	held       map[program.Key]Digest // a cache of hasher.contents
	bases      map[baseKey]baseDigest // a cache of hasher.addBase
	targets    map[program.Key]Digest // a cache of hasher.pastTypedefs
	scratch    []byte
}

type baseKey struct {
	program.Key
	relation Relation
}

type baseDigest struct {
	sum     Digest
	members int // how many it counts for; see CountMember
}

// A fieldType is what the digest of a field needs from the field's type.
type fieldType struct {
	key     program.Key
	name    Digest // of the spelling, and of any array dimensions, since a typedef's name hides those
	size    int64
	unnamed bool   // it is a record without a name, or an array of one
	target  Digest // only under SameOwnMembers: the result of pastTypedefs
}

func newHasher(r *Reader, relation Relation) *hasher {
	slots := 1 << 5 // a power of two
	if r.bulk {
		slots = 1 << 10 // fields that are hashed one after another mostly use types that lie close together
	}
	return &hasher{Reader: r, relation: relation, fieldTypes: make([]fieldType, slots)}
}

// identity returns the digest of t together with the given qualified name.
func (h *hasher) identity(t program.Entry, name []byte) Digest {
	sum := h.nameDigest(name)
	if HasLayout(t) {
		sum.add(uint64(h.definition(t)))
		return sum
	}
	// t is a typedef or a base type.
	sum.add(uint64(t.Tag()))
	sum.add(uint64(h.spelled(h.Elem(t))))
	if target := h.Underlying(t); HasLayout(target) && h.hasName(target) { // many units only declare the target
		sum.add(uint64(h.spelled(target)))
	} else {
		sum.add(uint64(h.contents(t)))
	}
	return sum
}

func (h *hasher) spelled(t program.Entry) Digest {
	h.scratch = h.AppendSpelling(h.scratch[:0], t)
	return h.nameDigest(h.scratch)
}

// definition returns the digest of a struct, class, union or enum, without its name.
func (h *hasher) definition(t program.Entry) (sum Digest) {
	size := h.Size(t)
	sum.add(maphash.String(seed, string(Keyword(t))))
	sum.number(size)
	if h.relation == SameOwnMembers {
		h.addAlignment(&sum, t)
		sum.add(uint64(h.Encoding(t)))
	}
	if HasMembers(t) {
		h.addBody(&sum, t)
		return sum
	}
	for child := range h.Children(t) {
		if child.Tag() != dwarf.TagEnumerator {
			continue
		}
		sum.text(h.Text(child, dwarf.AttrName))
		v := h.EnumeratorValue(child)
		if v.IsConstant() && 0 < size && size <= 8 && v.Uint>>(8*size-1) == 0 { // the sign bit is clear, so the sign of the type does not matter
			sum.add(v.Uint)
		} else {
			h.addInteger(&sum, child, &v, t)
		}
	}
	return sum
}

func (h *hasher) addInteger(sum *Digest, holder program.Entry, v *die.Value, t program.Entry) {
	h.scratch = h.Integer(holder, v, t).Append(h.scratch[:0], 16)
	sum.text(h.scratch)
}

// addBody adds the fields and variants of a type or of a variant.
func (h *hasher) addBody(sum *Digest, parent program.Entry) {
	defer h.Ascend()
	if !h.Descend(parent) {
		return
	}
	for child := range h.Children(parent) {
		if IsField(child) {
			h.addField(sum, child, parent.Tag() == dwarf.TagVariant && h.WrapsVariant(child))
		} else if child.Tag() == dwarf.TagVariantPart {
			h.addVariants(sum, child)
		}
	}
	sum.add(0) // tells the end of an inner type from the next field of the outer one
}

// addField adds a field. If alwaysExpand is set, even SameLayout looks inside the field's type.
func (h *hasher) addField(sum *Digest, field program.Entry, alwaysExpand bool) {
	h.CountMember(field)
	h.Spend(work.EntryCost)
	name, t, kind := h.Text(field, dwarf.AttrName), h.typeOfField(field), FieldKindOf(field)
	span := h.SpanOf(field, t.size)
	sum.add(uint64(kind))
	sum.number(span.BitOffset)
	sum.number(span.BitSize)
	if bytes.HasPrefix(name, []byte("_vptr")) { // each compiler has its own name and type for the pointer to the virtual table
		return
	}
	sum.text(name)
	sum.add(uint64(t.name))
	if span.BitField {
		sum.number(span.Size)
	}
	if h.relation == SameOwnMembers {
		h.addAlignment(sum, field)
		sum.add(uint64(t.target))
	}
	switch {
	case h.relation.looksInside(span, len(name) > 0):
		sum.add(uint64(h.contents(h.Elem(field))))
	case t.unnamed && t.target != 0: // that digest has the record's fields
	case t.unnamed:
		h.addBody(sum, h.UnnamedRecord(h.Elem(field)))
	case kind != DataMember:
		if h.relation != SameOwnMembers {
			h.addBase(sum, h.Definition(h.Underlying(h.Elem(field))), kind)
		}
	case alwaysExpand || len(name) == 0:
		if inner := h.Underlying(h.Elem(field)); HasMembers(inner) {
			h.addBody(sum, h.Definition(inner))
		}
	}
}

// addBase adds the fields of a base class. It hashes them once, since many paths may lead to one base.
func (h *hasher) addBase(sum *Digest, base program.Entry, kind FieldKind) {
	key, before := baseKey{base.Key(), h.relation}, h.members
	known, ok := h.bases[key]
	if !ok {
		h.addBody(&known.sum, base)
		known.members = h.members - before
		remember(h, &h.bases, key, known)
	}
	sum.add(uint64(known.sum))
	if h.members = before; kind == BaseClass { // a layout shows a virtual base only once
		h.countMembers(base, known.members)
	}
}

// typeOfField describes the type of a field. If the type is cached, and lies in the field's own unit, its
// entry is not even decoded.
func (h *hasher) typeOfField(field program.Entry) fieldType {
	v, _ := field.Value(dwarf.AttrType)
	key := program.Key{Unit: field.Unit, Offset: field.Unit.Offset + v.Uint}
	var t program.Entry
	if v.Class != die.ClassUnitRef {
		t = h.Elem(field)
		key = t.Key()
	}
	slot := &h.fieldTypes[key.Offset/4&uint64(len(h.fieldTypes)-1)]
	if slot.key == key && key.Unit != nil {
		return *slot
	}
	if !t.Valid() {
		t = h.Elem(field)
	}
	found := fieldType{key: key, name: h.spelled(t), size: h.Size(t), unnamed: h.UnnamedRecord(t).Valid()}
	if h.relation == SameOwnMembers && h.Language(field).IsCFamily() { // only there may each unit give a typedef its own meaning
		found.target = h.pastTypedefs(t)
	}
	for _, d := range h.AllDimensions(t) {
		found.name.number(d.Count)
	}
	if h.err == nil {
		*slot = found
	}
	return found
}

// pastTypedefs returns the digest of what t is made of, down to base types and to the names of records and enums.
func (h *hasher) pastTypedefs(t program.Entry) (sum Digest) {
	if known, ok := h.targets[t.Key()]; !t.Valid() || ok {
		return known
	}
	switch {
	case HasLayout(t) && !h.hasName(t):
		sum = h.definition(t)
	case HasLayout(t), t.Tag() == dwarf.TagBaseType:
		sum = h.spelled(t)
		sum.add(uint64(h.Encoding(t)))
	default:
		defer h.Ascend()
		if !h.Descend(t) {
			return 0
		}
		sum.add(uint64(t.Tag()))
		h.addAlignment(&sum, t)
		sum.add(uint64(h.pastTypedefs(h.Elem(t))))
		sum.add(uint64(h.pastTypedefs(h.Follow(t, dwarf.AttrContainingType))))
		for child := range h.Children(t) { // the dimensions of an array, or the parameters of a function
			sum.add(uint64(child.Tag()))
			if child.Tag() == dwarf.TagSubrangeType {
				sum.number(h.Subrange(child).Count)
			} else {
				sum.add(uint64(h.pastTypedefs(h.Elem(child))))
			}
		}
	}
	remember(h, &h.targets, t.Key(), sum)
	return sum
}

func (h *hasher) addAlignment(sum *Digest, e program.Entry) {
	align, _ := h.statedAlign(e)
	sum.number(align)
}

// addVariants adds a DW_TAG_variant_part: its discriminant, and each variant with the values that select it.
func (h *hasher) addVariants(sum *Digest, part program.Entry) {
	tagType := h.Elem(part)
	if discriminant := h.Follow(part, dwarf.AttrDiscr); discriminant.Valid() {
		tagType = h.Elem(discriminant)
		h.addField(sum, discriminant, false)
	}
	for variant := range h.Children(part) {
		if variant.Tag() != dwarf.TagVariant {
			continue
		}
		h.CountMember(variant)
		sum.text(h.Text(variant, dwarf.AttrName))
		if v, ok := variant.Value(dwarf.AttrDiscrValue); ok {
			h.addInteger(sum, variant, &v, tagType)
		}
		list, _ := variant.Value(dwarf.AttrDiscrList)
		sum.text(list.Bytes)
		h.addBody(sum, variant)
	}
}

// remember adds a result to one of the caches of h, unless h has failed. A cache that is full starts again.
func remember[K, V comparable](h *hasher, cache *map[K]V, key K, value V) {
	const most = 1 << 14
	if *cache == nil || len(*cache) == most {
		*cache = map[K]V{}
	}
	if h.err == nil {
		(*cache)[key] = value
	}
}

// contents returns the digest of what an object of the type t holds, whatever t is called. It is 0 for
// void, and for a declaration that has no definition, or several that differ.
func (h *hasher) contents(t program.Entry) (sum Digest) {
	t = h.Definition(h.Underlying(t))
	if known, ok := h.held[t.Key()]; !t.Valid() || ok {
		return known
	}
	members, relation := h.members, h.relation
	h.members, h.relation = 0, SameContents // t is hashed once however often it is held, so CountMember starts anew for it
	switch {
	case HasLayout(t):
		sum = h.definition(t)
	case t.Tag() == dwarf.TagArrayType:
		if h.Descend(t) { // addBody counts the levels of records
			sum = h.contents(h.Elem(t))
		}
		h.Ascend()
		for _, d := range h.Dimensions(t) {
			sum.number(d.Count)
		}
	case t.Tag() == dwarf.TagBaseType:
		sum.number(h.Size(t))
		encoding := h.Encoding(t)
		if encoding.IsInteger() && !encoding.IsSigned() { // char16_t is UTF in C++, but a typedef of an unsigned in C
			encoding = Unsigned
		}
		sum.add(uint64(encoding))
	default:
		sum = h.spelled(t)
		if target := h.UnnamedRecord(h.Elem(t)); t.Tag() == dwarf.TagPointerType && target.Valid() {
			// The target has no name to compare. Its layout stands in, since its contents may lead back to t.
			h.relation = SameLayout
			sum.add(uint64(h.definition(target)))
		}
	}
	h.members, h.relation = members, relation
	remember(h, &h.held, t.Key(), sum)
	return sum
}

package layout

import (
	"debug/dwarf"
	"hash/maphash"
	"math/bits"
	"strings"

	"github.com/dwarfdump/dwarfdump/internal/decode/die"
	"github.com/dwarfdump/dwarfdump/internal/meaning/naming"
	"github.com/dwarfdump/dwarfdump/internal/meaning/types"
	"github.com/dwarfdump/dwarfdump/internal/program"
	"github.com/dwarfdump/dwarfdump/internal/work"
)

// A digest is a hash of all that a layout shows. A large program repeats each type in a thousand
// units, and only the first with each digest is laid out. The seed is random, so no input can
// aim at a collision; among a million types the odds of one are below one in ten million.
type digest uint64

var (
	seed      = maphash.MakeSeed()
	mixingKey = maphash.String(seed, "") | 1
)

func (d *digest) add(n uint64) {
	high, low := bits.Mul64(uint64(*d)^mixingKey, n^bits.RotateLeft64(mixingKey, 31))
	*d = digest(high ^ low)
}

func (d *digest) number(n int64) { d.add(uint64(n)) }
func (d *digest) text(s []byte)  { d.add(maphash.Bytes(seed, s)) }

// typeFacts is what a member takes from its type.
type typeFacts struct {
	key     program.Key
	name    digest
	size    int64
	unnamed bool
}

// factSlots is enough for the types that lie near each other, which are used together.
const factSlots = 1 << 10

// A digester works out digests for one goroutine, with next to no garbage.
type digester struct {
	builder
	facts   [factSlots]typeFacts
	normal  map[uint64]digest // by the hash of a spelling
	scratch []byte
}

// spelling returns the same digest for a name as C and C++, or GCC and Clang, spell it.
func (d *digester) spelling(name []byte) digest {
	raw := maphash.Bytes(seed, name)
	normal, ok := d.normal[raw]
	if !ok {
		normal = digest(maphash.String(seed, normalType(string(name))))
		d.normal[raw] = normal
	}
	return normal
}

func normalType(name string) string { return naming.Normal(strings.ReplaceAll(name, "(void)", "()")) }

func (d *digester) spelled(t program.Entry) digest {
	d.scratch = d.AppendSpelling(d.scratch[:0], t)
	return d.spelling(d.scratch)
}

// factsOf returns those of the type of a field.
func (d *digester) factsOf(field program.Entry) typeFacts {
	v, _ := field.Value(dwarf.AttrType)
	key := program.Key{Unit: field.Unit, Offset: field.Unit.Offset + v.Uint}
	var t program.Entry
	if v.Class != die.ClassUnitRef {
		t = d.Elem(field)
		key = t.Key()
	}
	slot := &d.facts[key.Offset/4%factSlots]
	if slot.key == key && key.Unit != nil {
		return *slot
	}
	if !t.Valid() {
		t = d.Elem(field)
	}
	facts := typeFacts{key, d.spelled(t), d.Size(t), d.isUnnamed(t)}
	if d.Err() == nil {
		*slot = facts
	}
	return facts
}

// definition returns the digest of a type with a layout, but for its name.
func (d *digester) definition(t program.Entry) (sum digest) {
	size := d.Size(t)
	sum.add(maphash.String(seed, string(types.Keyword(t))))
	sum.number(size)
	if types.HasMembers(t) {
		d.parts(&sum, t)
		return sum
	}
	for child := range d.Children(t) {
		if child.Tag() != dwarf.TagEnumerator {
			continue
		}
		sum.text(d.Text(child, dwarf.AttrName))
		v := d.valueOf(child)
		if v.IsConstant() && 0 < size && size <= 8 {
			sum.add(v.Uint << (64 - 8*size)) // the bits that every form agrees on
		} else {
			d.scratch = d.Integer(child, &v, t).Append(d.scratch[:0], 16)
			sum.text(d.scratch)
		}
	}
	return sum
}

func (d *digester) parts(sum *digest, parent program.Entry) {
	defer d.Ascend()
	if !d.Descend(parent) {
		return
	}
	for child := range d.Children(parent) {
		if types.IsField(child) {
			d.field(sum, child)
		} else if child.Tag() == dwarf.TagVariantPart {
			d.variantPart(sum, child)
		}
	}
	sum.add(0) // tells the end of an inner type from its next member
}

func (d *digester) field(sum *digest, e program.Entry) {
	d.count(e)
	d.Spend(work.EntryCost)
	name, facts, kind := d.Text(e, dwarf.AttrName), d.factsOf(e), kindOf(e)
	if !types.IsVirtualTablePointer(name) { // each compiler has its own name and type for that
		sum.text(name)
		sum.add(uint64(facts.name))
	}
	place := d.Place(e, facts.size)
	sum.add(uint64(kind))
	sum.number(place.BitOffset)
	sum.number(place.BitSize)
	if kind == Data && len(name) > 0 && !facts.unnamed {
		return
	}
	if inner := d.Underlying(d.Elem(e)); types.HasMembers(inner) {
		d.parts(sum, d.Definition(inner))
	}
}

// variantPart lays the variants out, since few types have any.
func (d *digester) variantPart(sum *digest, part program.Entry) {
	d.built(sum, &Body{Variants: d.variants(part, 0)})
}

func (d *digester) built(sum *digest, body *Body) {
	for _, v := range body.Variants {
		sum.text([]byte(v.Name))
		for _, r := range v.Values {
			sum.text(r.High.Append(append(r.Low.Append(nil, 16), ' '), 16))
		}
	}
	for _, m := range body.parts(nil) {
		sum.text([]byte(m.Name))
		sum.add(uint64(d.spelling([]byte(m.TypeName))))
		sum.number(m.BitOffset)
		sum.number(m.BitSize)
		d.built(sum, &m.Body)
	}
	sum.add(0)
}

// otherType returns the digest of a typedef or a base type, but for its name.
func (d *digester) otherType(t program.Entry) (sum digest) {
	sum.add(uint64(t.Tag()))
	if t.Tag() == dwarf.TagBaseType {
		sum.number(d.Size(t))
		sum.add(uint64(d.Encoding(t)))
		return sum
	}
	target := d.Elem(t)
	sum.add(uint64(d.spelled(target)))
	if bare := d.Unqualified(target); types.IsDefinition(bare) && !d.hasName(bare) {
		sum.add(uint64(d.definition(bare)))
	}
	return sum
}

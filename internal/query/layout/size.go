package layout

import (
	"debug/dwarf"
	"math/big"
	"math/bits"

	"github.com/dwarfdump/dwarfdump/internal/decode/die"
	"github.com/dwarfdump/dwarfdump/internal/decode/expr"
	"github.com/dwarfdump/dwarfdump/internal/program"
)

// maxBits bounds every offset and size, so that the sum of two cannot overflow.
const maxBits = 1<<62 - 1

func (b *builder) bounded(n uint64, overflow bool) int64 {
	if overflow || n > maxBits {
		if b.err == nil {
			b.err = b.top.Errorf("the type has an offset or a size that is negative or too large")
		}
		return Unknown
	}
	return int64(n)
}

func (b *builder) sum(x, y int64) int64 {
	if x == Unknown || y == Unknown {
		return Unknown
	}
	return b.bounded(uint64(x)+uint64(y), false)
}

func (b *builder) product(x, y int64) int64 {
	switch {
	case x == 0 || y == 0:
		return 0
	case x == Unknown || y == Unknown:
		return Unknown
	}
	high, low := bits.Mul64(uint64(x), uint64(y))
	return b.bounded(low, high != 0)
}

// extent returns an attribute that is a size or an offset, and whether e has it. One that is
// computed at run time is Unknown.
func (b *builder) extent(e program.Entry, attr dwarf.Attr) (int64, bool) {
	v, ok := e.Value(attr)
	if !ok || !v.IsConstant() {
		return Unknown, ok
	}
	return b.bounded(v.Uint, false), true
}

// location returns a member's offset in bytes. Without the attribute that is 0.
func (b *builder) location(member program.Entry) int64 {
	v, ok := member.Value(dwarf.AttrDataMemberLoc)
	switch {
	case !ok || v.IsConstant():
		return b.bounded(v.Uint, false)
	case v.Class != die.ClassBlock:
		return Unknown
	}
	// The expression starts from the address of the containing object. Any that does more than
	// add constants depends on the object.
	b.spend(len(v.Bytes))
	stack := []uint64{0}
	r := expr.NewReader(v.Bytes, member.Unit.Encoding, member.Unit.Section.BigEndian)
	for r.Next() {
		switch top := len(stack) - 1; {
		case r.Code == expr.OpPlusUconst:
			stack[top] += r.Args[0]
		case expr.OpConst1u <= r.Code && r.Code <= expr.OpConsts:
			stack = append(stack, r.Args[0])
		case expr.OpLit0 <= r.Code && r.Code <= expr.OpLit31:
			stack = append(stack, uint64(r.Code-expr.OpLit0))
		case r.Code == expr.OpPlus && top > 0:
			stack = append(stack[:top-1], stack[top-1]+stack[top])
		case r.Code == expr.OpMinus && top > 0:
			stack = append(stack[:top-1], stack[top-1]-stack[top])
		default:
			return Unknown
		}
	}
	if err := r.Err(); err != nil {
		b.fail(member.Errorf("%v", err))
	}
	return b.bounded(stack[len(stack)-1], false)
}

func isQualifier(tag dwarf.Tag) bool {
	switch tag {
	case dwarf.TagConstType, dwarf.TagVolatileType, dwarf.TagRestrictType, dwarf.TagAtomicType,
		dwarf.TagImmutableType, dwarf.TagPackedType, dwarf.TagSharedType:
		return true
	}
	return false
}

func isAlias(tag dwarf.Tag) bool {
	return tag == dwarf.TagTypedef || tag == dwarf.TagTemplateAlias || isQualifier(tag)
}

// underlying strips typedefs and qualifiers.
func (b *builder) underlying(t program.Entry) program.Entry {
	for n := 0; isAlias(t.Tag()); n++ {
		if n == maxDepth {
			b.tooLarge()
		}
		t = b.typeOf(t)
	}
	return t
}

// sizeOf returns the size of a type in bytes.
func (b *builder) sizeOf(t program.Entry) int64 {
	defer b.ascend()
	if !b.descend() || !t.Valid() {
		return Unknown
	}
	if size, ok := b.extent(t, dwarf.AttrByteSize); ok {
		return size
	}
	if size, ok := b.extent(t, dwarf.AttrBitSize); ok {
		return wholeBytes(size)
	}
	pointer := int64(t.Unit.AddrSize)
	switch tag := t.Tag(); {
	case tag == dwarf.TagAtomicType:
		// Clang may pad a small atomic to a power of two, by target, and does not say so.
		const widestAtomic = 16
		size := b.sizeOf(b.typeOf(t))
		if size < widestAtomic && size&(size-1) != 0 && compilerOf(t.Unit) == otherCompiler {
			return Unknown
		}
		return size
	case isAlias(tag), tag == dwarf.TagSubrangeType, tag == dwarf.TagEnumerationType && t.Has(dwarf.AttrType):
		return b.sizeOf(b.typeOf(t))
	case tag == dwarf.TagPointerType, tag == dwarf.TagReferenceType, tag == dwarf.TagRvalueReferenceType:
		return pointer
	case tag == dwarf.TagPtrToMemberType:
		// In the Itanium C++ ABI a pointer to a member function carries an adjustment for this.
		if b.underlying(b.typeOf(t)).Tag() == dwarf.TagSubroutineType {
			return 2 * pointer
		}
		return pointer
	case tag == dwarf.TagUnspecifiedType && b.text(t.Name()) == "decltype(nullptr)":
		return pointer
	case tag == dwarf.TagArrayType:
		return b.arraySize(t)
	case hasLayout(tag) && t.Flag(dwarf.AttrDeclaration):
		return b.resolve(t).size
	}
	return Unknown
}

func wholeBytes(bits int64) int64 {
	if bits == Unknown {
		return Unknown
	}
	return (bits + 7) / 8
}

func (b *builder) arraySize(array program.Entry) int64 {
	if array.Has(dwarf.AttrDataLocation) { // what the member holds is a descriptor
		return Unknown
	}
	dimensions, flexible, strided := b.dimensions(array)
	switch {
	case flexible:
		return 0
	case len(dimensions) == 0 || strided:
		return Unknown
	}
	size, ok := b.extent(array, dwarf.AttrStrideSize)
	if !ok {
		if size, ok = b.extent(array, dwarf.AttrStride); !ok {
			size = b.sizeOf(b.typeOf(array))
		}
		size = b.product(size, 8)
	}
	for _, d := range dimensions {
		size = b.product(size, d.Count)
	}
	return wholeBytes(size)
}

// allDimensions goes on through arrays of arrays, which is how some compilers write one with several.
func (b *builder) allDimensions(array program.Entry) (all []Dimension) {
	for n := 0; array.Tag() == dwarf.TagArrayType; n++ {
		if n == maxDepth {
			b.tooLarge()
		}
		dimensions, _, _ := b.dimensions(array)
		all, array = append(all, dimensions...), b.underlying(b.typeOf(array))
	}
	return all
}

// dimensions also reports whether the first has no bound at all, and whether any has a stride of its own.
func (b *builder) dimensions(array program.Entry) (list []Dimension, flexible, strided bool) {
	for child := range b.children(array) {
		switch child.Tag() {
		case dwarf.TagSubrangeType:
			d, open := b.subrange(child)
			flexible = flexible || open && len(list) == 0
			strided = strided || child.Has(dwarf.AttrStride) || child.Has(dwarf.AttrStrideSize)
			list = append(list, d)
		case dwarf.TagEnumerationType, dwarf.TagGenericSubrange:
			list = append(list, Dimension{0, Unknown})
		}
	}
	return list, flexible, strided
}

func (b *builder) subrange(e program.Entry) (d Dimension, open bool) {
	// bound returns nil for one that is computed at run time.
	bound := func(v die.Value) *big.Int {
		switch {
		case v.Class != die.ClassConstant:
			return nil
		case v.Signed():
			return big.NewInt(int64(v.Uint))
		case v.Uint == e.Unit.MaxAddress() && v.Form != die.FormUdata: // GCC's -1 for an array of no elements
			return big.NewInt(-1)
		}
		return b.integer(e, &v, b.integerFormat(b.typeOf(e)))
	}
	d.Count = Unknown
	var lower *big.Int
	if v, ok := e.Value(dwarf.AttrLowerBound); ok {
		lower = bound(v)
	} else {
		lower = big.NewInt(b.defaultLowerBound(e.Unit))
	}
	if lower != nil && lower.IsInt64() {
		d.Lower = lower.Int64()
	}

	var count *big.Int
	if v, ok := e.Value(dwarf.AttrCount); ok {
		if count = bound(v); count != nil && count.Sign() < 0 { // how clang once wrote a flexible array
			return d, true
		}
	} else if v, ok := e.Value(dwarf.AttrUpperBound); !ok {
		return d, true
	} else if upper := bound(v); upper != nil && lower != nil {
		count = upper.Add(upper.Sub(upper, lower), big.NewInt(1))
	}
	if count != nil && count.IsInt64() {
		d.Count = max(count.Int64(), 0)
	}
	return d, false
}

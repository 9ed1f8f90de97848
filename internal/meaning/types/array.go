package types

import (
	"bytes"
	"debug/dwarf"
	"math"
	"slices"

	"github.com/dwarfdump/dwarfdump/internal/base/work"
	"github.com/dwarfdump/dwarfdump/internal/decode/die"
	"github.com/dwarfdump/dwarfdump/internal/decode/expr"
	"github.com/dwarfdump/dwarfdump/internal/meaning/language"
	"github.com/dwarfdump/dwarfdump/internal/program"
)

// A Dimension is the extent of an array in one direction.
type Dimension struct {
	Lower, Count int64 // what varies at run time is 0 in Lower, and Unknown in Count
	Open         bool  // there is no upper bound at all, as in a flexible array
	// Stride is the number of bits from one element to the next, or Unknown. Few subranges state it;
	// Reader.DimensionsWithStrides works it out for the others.
	Stride  int64
	strided bool // whether the subrange has a stride of its own
}

// Subrange returns the dimension that a DW_TAG_subrange_type describes.
func (r *Reader) Subrange(e program.Entry) Dimension {
	d := Dimension{Count: Unknown}
	d.Stride, d.strided = r.strideOf(e)
	code := r.Language(e)
	lower, _ := code.LowerBound()
	lowerKnown := true
	if v, ok := e.Value(dwarf.AttrLowerBound); ok {
		lower, lowerKnown = r.boundValue(e, &v)
	}
	d.Lower = lower

	if v, ok := e.Value(dwarf.AttrCount); ok {
		count, known := r.boundValue(e, &v)
		d.Open = count < 0 // how Clang once wrote a flexible array
		if known && !d.Open {
			d.Count = count
		}
		return d
	}
	v, ok := e.Value(dwarf.AttrUpperBound)
	d.Open = !ok
	upper, upperKnown := r.boundValue(e, &v)
	switch {
	case !upperKnown || !lowerKnown:
	case upper < lower:
		d.Count = 0
	case code == language.Ada && r.indexEnum(e).Valid():
		d.Lower, d.Count = r.positions(r.indexEnum(e), lower, upper)
	case uint64(upper-lower) < math.MaxInt64:
		d.Count = upper - lower + 1
	}
	return d
}

// indexEnum returns the enum that a subrange is a part of, or the zero Entry.
func (r *Reader) indexEnum(subrange program.Entry) program.Entry {
	t := r.peel(subrange, func(t program.Entry) bool { return IsAlias(t) || t.Tag() == dwarf.TagSubrangeType })
	if t.Tag() != dwarf.TagEnumerationType {
		return program.Entry{}
	}
	return t
}

// positions returns how many enumerators have a value below lower, and how many one from lower to upper. An
// array of Ada has an element for each enumerator of its index, however far apart their values lie.
func (r *Reader) positions(enum program.Entry, lower, upper int64) (before, within int64) {
	for enumerator := range r.Children(enum) {
		v := r.EnumeratorValue(enumerator)
		if value := r.Integer(enumerator, &v, enum).Int64(); value < lower {
			before++
		} else if value <= upper {
			within++
		}
	}
	return before, within
}

// boundValue reads v, a bound or the count of the subrange. It returns false if v is computed at run time,
// or does not fit in an int64.
func (r *Reader) boundValue(subrange program.Entry, v *die.Value) (int64, bool) {
	if !v.IsConstant() {
		return 0, false
	}
	const readsAlike = 0x7f // up to here, signed and unsigned agree in every form
	if v.Signed() && int64(v.Uint) < 0 || v.Uint <= readsAlike {
		return int64(v.Uint), true
	}
	index := r.scalarOf(r.Elem(subrange))
	if index.size <= 0 {
		index.size = PointerSize(subrange)
	}
	// An array of no elements has the upper bound -1. In an unsigned index type that is the largest value,
	// with all bits set, so that value is read as -1. That holds only for an array that starts at 0. Outside C
	// and C++ the index type must also be as wide as a pointer: Ada may index an array by a byte, from 0 to 255.
	lower, _ := subrange.Constant(dwarf.AttrLowerBound)
	wraps := lower == 0 && (index.size >= PointerSize(subrange) || r.Language(subrange).IsCFamily())
	allOnes := index.size <= 8 && v.Uint == math.MaxUint64>>(64-8*index.size) || v.Uint == subrange.Unit.MaxAddress()
	if wraps && allOnes {
		return -1, true
	}
	n := r.integer(subrange, v, index)
	if !n.IsInt64() {
		return 0, false
	}
	return n.Int64(), true
}

// strideOf returns the stride in bits that an array or a subrange states, and whether it states one. A
// stride that is negative or computed at run time is Unknown.
func (r *Reader) strideOf(e program.Entry) (int64, bool) {
	attr, unit := dwarf.AttrStride, int64(8)
	if !e.Has(attr) {
		attr, unit = dwarf.AttrStrideSize, 1
	}
	v, ok := e.Value(attr)
	if !v.IsConstant() || int64(v.Uint) < 0 {
		return Unknown, ok
	}
	return r.Product(e, int64(v.Uint), unit), true
}

// IsColumnMajor reports whether the first index of an array varies fastest, as in Fortran.
func (r *Reader) IsColumnMajor(array program.Entry) bool {
	const columnMajor = 1 // DW_ORD_col_major
	if order, ok := array.Constant(dwarf.AttrOrdering); ok {
		return order == columnMajor
	}
	return r.Language(array).ColumnMajor()
}

// sourceDimensions returns the dimensions of the array entry itself, in the order in which the source writes them.
func (r *Reader) sourceDimensions(array program.Entry) (list []Dimension) {
	for child := range r.Children(array) {
		switch child.Tag() {
		case dwarf.TagSubrangeType:
			list = append(list, r.Subrange(child))
		case dwarf.TagEnumerationType, dwarf.TagGenericSubrange:
			list = append(list, Dimension{Count: Unknown})
		default:
			continue
		}
		r.Spend(work.EntryCost)
	}
	return list
}

// Dimensions returns the dimensions of the array entry itself, outermost first: the last index varies
// fastest. The element may be an array again; see AllDimensions.
func (r *Reader) Dimensions(array program.Entry) []Dimension {
	list := r.sourceDimensions(array)
	if len(list) > 1 && r.IsColumnMajor(array) {
		slices.Reverse(list)
	}
	return list
}

// AllDimensions is like Dimensions, but strips typedefs and qualifiers, and goes on into elements that are
// arrays again: some compilers write int[2][3] that way. It is nil if t is no array.
func (r *Reader) AllDimensions(t program.Entry) (all []Dimension) {
	t = r.Underlying(t)
	for n := 0; t.Tag() == dwarf.TagArrayType && r.within(n, t); n++ {
		all = append(all, r.Dimensions(t)...)
		t = r.Underlying(r.Elem(t))
	}
	return all
}

// DimensionsWithStrides is like Dimensions, but also works out each Stride that the entries do not state.
func (r *Reader) DimensionsWithStrides(array program.Entry) []Dimension {
	list := r.Dimensions(array)
	stride, ok := r.strideOf(array)
	if !ok {
		stride = r.Product(array, r.Size(r.Elem(array)), 8)
	}
	if !ok && array.Flag(die.AttrGNUVector) && r.Encoding(r.Elem(array)) == Boolean { // Zig may pack a vector of bools into bits
		stride = Unknown
	}
	for i := len(list) - 1; i >= 0; i-- {
		if !list[i].strided {
			list[i].Stride = stride
		}
		stride = r.Product(array, list[i].Stride, list[i].Count)
	}
	return list
}

// IsDescriptor reports whether an object of the array's type is a descriptor: it holds the address and
// bounds of the elements, which lie elsewhere. Fortran's allocatable arrays are descriptors.
func IsDescriptor(array program.Entry) bool { return array.Has(dwarf.AttrDataLocation) }

func (r *Reader) arraySize(array program.Entry) int64 {
	if IsDescriptor(array) {
		return Unknown
	}
	list := r.DimensionsWithStrides(array)
	switch {
	case len(list) == 0:
		return Unknown
	case list[0].Open && r.is(array, language.Fortran): // an assumed-size array, as large as the caller's
		return Unknown
	case list[0].Open:
		return 0
	}
	count := list[0].Count
	if array.Has(attrZigSentinel) {
		count = r.Sum(array, count, 1)
	}
	size := WholeBytes(r.Product(array, list[0].Stride, count))
	if array.Flag(die.AttrGNUVector) && size&(size-1) != 0 { // a vector whose size is no power of two is padded, and Zig does not say how far
		return Unknown
	}
	return size
}

// attrZigSentinel marks an array with one more element after its last, as [3:0]u8 has.
const attrZigSentinel dwarf.Attr = 0x2ce2

// descriptorSize returns the size of one of gfortran's array descriptors, which DWARF does not state. The
// last field of a descriptor is the upper bound of its last dimension, and is as large as a pointer. The
// expression for that bound, "push_object_address; plus_uconst OFFSET; deref", gives the field's offset.
// The size is Unknown for any other expression or compiler, and under -fcoarray, which may add fields.
func (r *Reader) descriptorSize(array program.Entry) int64 {
	if !r.IsGCC(array.Unit) || bytes.Contains(r.producer(array.Unit), []byte("-fcoarray")) {
		return Unknown
	}
	var last die.Value
	for subrange := range r.Children(array) {
		last, _ = subrange.Value(dwarf.AttrUpperBound)
	}
	var offset uint64
	ops := array.Unit.Operations(last.Bytes)
	for i := 0; ops.Next() && i < 2; i++ {
		if i == 0 && ops.Code != expr.OpPushObjectAddress {
			break
		}
		if ops.Code == expr.OpPlusUconst {
			offset = ops.Args[0]
		}
	}
	if offset == 0 || ops.Code != expr.OpDeref || ops.Next() {
		return Unknown
	}
	return r.Sum(array, r.checkedExtent(array, offset, false), PointerSize(array))
}

package types

import (
	"debug/dwarf"
	"debug/elf"
	"math/bits"

	"github.com/dwarfdump/dwarfdump/internal/meaning/language"
	"github.com/dwarfdump/dwarfdump/internal/program"
)

// maxExtent bounds every offset and size, so that the sum of two cannot overflow.
const maxExtent = 1<<62 - 1

// checkedExtent returns n as an offset or a size. If n passes maxExtent, or overflow is set, it records an
// error about e and returns Unknown.
func (r *Reader) checkedExtent(e program.Entry, n uint64, overflow bool) int64 {
	if !overflow && n <= maxExtent {
		return int64(n)
	}
	if e.Valid() { // otherwise there is an error already
		r.TooLarge(e, "the type has an offset or a size that is negative or too large")
	}
	return Unknown
}

// Sum adds two offsets or sizes, and is Unknown if either is. An overflow records an error about e.
func (r *Reader) Sum(e program.Entry, x, y int64) int64 {
	if x == Unknown || y == Unknown {
		return Unknown
	}
	return r.checkedExtent(e, uint64(x)+uint64(y), false)
}

// Product multiplies two numbers. It is 0 if either is, and otherwise Unknown if either is. An overflow
// records an error about e.
func (r *Reader) Product(e program.Entry, x, y int64) int64 {
	switch {
	case x == 0 || y == 0:
		return 0
	case x == Unknown || y == Unknown:
		return Unknown
	}
	high, low := bits.Mul64(uint64(x), uint64(y))
	return r.checkedExtent(e, low, high != 0)
}

// WholeBytes converts bits to bytes, rounding up. Unknown stays Unknown.
func WholeBytes(bits int64) int64 {
	if bits == Unknown {
		return Unknown
	}
	return (bits + 7) / 8
}

// extent returns the value of an attribute that is a size or an offset, and whether e has the attribute. A
// value that is computed at run time is Unknown.
func (r *Reader) extent(e program.Entry, attr dwarf.Attr) (int64, bool) {
	v, ok := e.Value(attr)
	if !ok || !v.IsConstant() {
		return Unknown, ok
	}
	return r.checkedExtent(e, v.Uint, false), true
}

// ownSize returns the size that t itself states, and whether it does.
func (r *Reader) ownSize(t program.Entry) (int64, bool) {
	if size, ok := r.extent(t, dwarf.AttrByteSize); ok {
		return size, true
	}
	size, ok := r.extent(t, dwarf.AttrBitSize)
	return WholeBytes(size), ok
}

// Size returns the size of a type in bytes, or Unknown. It is 0 for a flexible array. For a declaration it
// is the size on which all the definitions agree.
func (r *Reader) Size(t program.Entry) int64 {
	defer r.Ascend()
	// A string with DW_AT_string_length varies in length, and its DW_AT_byte_size is the size of the length itself.
	if !r.Descend(t) || !t.Valid() || t.Has(dwarf.AttrStringLength) {
		return Unknown
	}
	if size, ok := r.ownSize(t); ok {
		return size
	}
	switch tag := t.Tag(); {
	case tag == dwarf.TagAtomicType:
		// For some targets Clang pads a small atomic to a power of two, and does not record the size.
		size := r.Size(r.Elem(t))
		if size < widestAtomic && size&(size-1) != 0 && r.producer(t.Unit) != nil && !r.IsGCC(t.Unit) {
			return Unknown
		}
		return size
	case IsAlias(t), hasBackingType(t):
		return r.Size(r.Elem(t))
	case isPointer(t), r.isNullPointer(t):
		return PointerSize(t)
	case tag == dwarf.TagPtrToMemberType:
		// In the Itanium C++ ABI a pointer to a member function carries an adjustment for `this`.
		if r.Underlying(r.Elem(t)).Tag() == dwarf.TagSubroutineType {
			return 2 * PointerSize(t)
		}
		return PointerSize(t)
	case tag == dwarf.TagArrayType:
		return r.arraySize(t)
	case t.Has(dwarf.AttrSignature):
		return r.Size(r.Follow(t, dwarf.AttrSignature))
	case isDeclaration(t):
		found := r.definitionsOf(t)
		if sizes := distinctValues(r, found.keys, &found.sizes, (*hasher).Size); len(sizes) == 1 {
			return sizes[0]
		}
	}
	return Unknown
}

// widestAtomic is the most bytes that any machine can exchange in one atomic instruction.
const widestAtomic = 16

// hasBackingType reports whether t is stored as the type that its DW_AT_type names, as an enum, a subrange or
// Zig's packed struct is.
func hasBackingType(t program.Entry) bool {
	return t.Has(dwarf.AttrType) && (HasLayout(t) || t.Tag() == dwarf.TagSubrangeType)
}

const nullPointerName = "decltype(nullptr)"

func (r *Reader) isNullPointer(t program.Entry) bool {
	return t.Tag() == dwarf.TagUnspecifiedType && string(r.Text(t, dwarf.AttrName)) == nullPointerName
}

func machineOf(e program.Entry) elf.Machine { return e.Unit.Sections.File.ELF.Machine }

// PointerSize returns the size of a pointer in the unit of t. LLVM does not state that size in a pointer
// type's entry. It is usually the unit's address size, but on a few machines data pointers are
// narrower.
func PointerSize(t program.Entry) int64 {
	const amdgpuPrivate, amdgpuLocal = 1, 2
	switch machineOf(t) {
	case elf.EM_MSP430, elf.EM_AVR:
		return 2
	case elf.EM_AMDGPU:
		class, _ := t.Constant(dwarf.AttrAddrClass)
		if class == amdgpuPrivate || class == amdgpuLocal {
			return 4
		}
	}
	return int64(t.Unit.AddrSize)
}

// valueBits returns how many of a type's bits hold its value: 3 for Zig's u3.
func (r *Reader) valueBits(t program.Entry) int64 {
	stored := r.peel(t, func(t program.Entry) bool {
		return !t.Has(dwarf.AttrBitSize) && (IsAlias(t) || hasBackingType(t))
	})
	if bits, ok := r.extent(stored, dwarf.AttrBitSize); ok {
		return bits
	}
	if r.Encoding(stored) == Boolean && r.is(stored, language.Zig) {
		return 1
	}
	return r.Product(t, r.Size(t), 8)
}

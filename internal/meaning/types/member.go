package types

import (
	"bytes"
	"debug/dwarf"

	"github.com/dwarfdump/dwarfdump/internal/decode/die"
	"github.com/dwarfdump/dwarfdump/internal/decode/expr"
	"github.com/dwarfdump/dwarfdump/internal/meaning/language"
	"github.com/dwarfdump/dwarfdump/internal/program"
)

// IsField reports whether e is a member or a base class that takes room in its type. A static member takes
// none, though before DWARF 5 it has DW_TAG_member too.
func IsField(e program.Entry) bool {
	tag := e.Tag()
	return (tag == dwarf.TagMember || tag == dwarf.TagInheritance) &&
		!e.Flag(dwarf.AttrDeclaration) && !e.Flag(dwarf.AttrExternal)
}

// IsVirtualBase reports whether a field is a virtual base class. The offset of such a base depends on the
// most derived class, so it is known only at run time.
func IsVirtualBase(field program.Entry) bool {
	return field.Tag() == dwarf.TagInheritance && field.Flag(dwarf.AttrVirtuality)
}

// A FieldKind says what a field is.
type FieldKind uint8

// The kinds of field.
const (
	DataMember FieldKind = iota
	BaseClass
	VirtualBase
)

// FieldKindOf returns the kind of an entry for which IsField holds.
func FieldKindOf(field program.Entry) FieldKind {
	switch {
	case IsVirtualBase(field):
		return VirtualBase
	case field.Tag() == dwarf.TagInheritance:
		return BaseClass
	}
	return DataMember
}

// maxMembers bounds the members of one type, with those of the types that are expanded inside it.
// Without it, a few dozen classes that each inherit twice from the next would fill any memory.
const maxMembers = 1 << 18

// CountMember counts e as one more member of the type that is being expanded, and fails if those are
// too many. Reset starts the count again.
func (r *Reader) CountMember(e program.Entry) { r.countMembers(e, 1) }

func (r *Reader) countMembers(e program.Entry, n int) {
	r.members += n
	if r.members > maxMembers && e.Valid() {
		r.TooLarge(e, "the type has more than %d members, with those that are laid out in it", maxMembers)
	}
}

// CountedMembers returns how often CountMember was called since the last Reset.
func (r *Reader) CountedMembers() int { return r.members }

// UnnamedRecord returns the struct, class or union without a name that t is, or is an array of,
// as in "struct { int x; } rows[3]". For any other t it returns the zero Entry, also for a typedef.
// Nobody can ask for such a type by name, so a layout shows its members inside the type that holds it.
func (r *Reader) UnnamedRecord(t program.Entry) program.Entry {
	t = r.peel(t, func(t program.Entry) bool {
		return isQualifier(t) || t.Tag() == dwarf.TagArrayType && !t.Has(dwarf.AttrName) && !IsDescriptor(t)
	})
	if !HasMembers(t) || r.hasName(t) {
		return program.Entry{}
	}
	return t
}

func (r *Reader) hasName(e program.Entry) bool { return r.Check(e.OriginWith(dwarf.AttrName)).Valid() }

// WrapsVariant reports whether a field of a DW_TAG_variant is a struct with the field's own name.
// Rust keeps the fields of each variant in such a struct.
func (r *Reader) WrapsVariant(field program.Entry) bool {
	name, t := r.Text(field, dwarf.AttrName), r.Elem(field)
	return len(name) > 0 && HasMembers(t) && IsDefinition(t) && bytes.Equal(name, r.Text(t, dwarf.AttrName))
}

// EnumeratorValue returns the DW_AT_const_value of an enumerator, and fails if there is none.
func (r *Reader) EnumeratorValue(enumerator program.Entry) die.Value {
	v, ok := enumerator.Value(dwarf.AttrConstValue)
	if !ok {
		r.Fail(enumerator.Errorf("the enumerator has no value"))
	}
	return v
}

// IsEmbedded reports whether a field of a Go struct is embedded, as in "struct { sync.Mutex }".
func IsEmbedded(field program.Entry) bool { return field.Flag(language.AttrGoEmbeddedField) }

// A Span says which bits of a record a field takes. Any number may be Unknown.
type Span struct {
	Size      int64 // of the field's type, in bytes
	BitOffset int64 // the bits before the field, as in DW_AT_data_bit_offset, whichever attribute gave it
	BitSize   int64
	BitField  bool
}

// SpanOf returns the span of a field, given the size of the field's type. The offset counts from the start
// of the record that holds the field.
func (r *Reader) SpanOf(field program.Entry, typeSize int64) Span {
	p := Span{Size: typeSize, BitOffset: Unknown}
	p.BitSize, p.BitField = r.extent(field, dwarf.AttrBitSize)
	switch {
	case p.BitField:
	case field.Has(dwarf.AttrDataBitOffset) || field.Has(dwarf.AttrBitOffset):
		p.BitSize, p.BitField = r.valueBits(r.Elem(field)), true
	default:
		if size, ok := r.extent(field, dwarf.AttrByteSize); ok {
			p.Size = size
		} else if typeSize == Unknown && r.is(field, language.Fortran) && IsDescriptor(r.Elem(field)) {
			p.Size = r.descriptorSize(r.Elem(field))
		}
		p.BitSize = r.Product(field, p.Size, 8)
	}
	if !IsVirtualBase(field) {
		p.BitOffset = r.bitOffset(field, p)
	}
	return p
}

// bitOffset returns the bit at which a field starts. p holds the field's sizes.
func (r *Reader) bitOffset(field program.Entry, p Span) int64 {
	if bits, ok := r.extent(field, dwarf.AttrDataBitOffset); ok {
		return bits
	}
	start := r.Product(field, r.location(field), 8)
	v, ok := field.Value(dwarf.AttrBitOffset)
	if !ok {
		return start
	}
	// DW_AT_bit_offset counts from the most significant bit of a storage unit, which starts at the
	// field's byte offset. It is negative where a packed field runs past that storage unit.
	unit, ok := r.extent(field, dwarf.AttrByteSize)
	if !ok {
		unit = p.Size
	}
	unit = r.Product(field, unit, 8)
	offset := int64(v.Uint)
	if !v.IsConstant() || start == Unknown {
		return Unknown
	}
	if !field.Unit.Section.BigEndian {
		if unit == Unknown || p.BitSize == Unknown {
			return Unknown
		}
		offset = unit - offset - p.BitSize
	}
	if offset < -start || offset > maxExtent {
		r.Fail(field.Errorf("the bit-field lies outside its type"))
		return Unknown
	}
	return r.checkedExtent(field, uint64(start+offset), false)
}

// location returns a field's DW_AT_data_member_location as an offset in bytes. It is 0 if the field lacks
// the attribute, and Unknown if the offset depends on the object.
func (r *Reader) location(field program.Entry) int64 {
	v, ok := field.Value(dwarf.AttrDataMemberLoc)
	switch {
	case !ok || v.IsConstant():
		return r.checkedExtent(field, v.Uint, false)
	case v.Class != die.ClassBlock:
		return Unknown
	}
	// The expression starts with the address of the object on the stack; here that address is 0.
	// An expression that does more than add and subtract constants depends on the object.
	r.Spend(int64(len(v.Bytes)))
	stack := []uint64{0}
	ops := field.Unit.Operations(v.Bytes)
	for ops.Next() {
		switch top := len(stack) - 1; {
		case ops.Code == expr.OpPlusUconst:
			stack[top] += ops.Args[0]
		case expr.OpConst1u <= ops.Code && ops.Code <= expr.OpConsts:
			stack = append(stack, ops.Args[0])
		case expr.OpLit0 <= ops.Code && ops.Code <= expr.OpLit31:
			stack = append(stack, uint64(ops.Code-expr.OpLit0))
		case ops.Code == expr.OpPlus && top > 0:
			stack = append(stack[:top-1], stack[top-1]+stack[top])
		case ops.Code == expr.OpMinus && top > 0:
			stack = append(stack[:top-1], stack[top-1]-stack[top])
		default:
			return Unknown
		}
	}
	if err := ops.Err(); err != nil {
		r.Fail(field.Errorf("%v", err))
	}
	return r.checkedExtent(field, stack[len(stack)-1], false)
}

// Parameters returns the entries of the parameters of a function or a function type; Go's need Signature. If the
// function is variadic, its DW_TAG_unspecified_parameters comes last. If f has an abstract origin, as an
// inlined call does, they are the parameters of that origin, since f itself may lack some.
func (r *Reader) Parameters(f program.Entry) (list []program.Entry) {
	for origin, err := range f.AbstractOrigins() {
		f = r.Check(origin, err)
	}
	var rest program.Entry // the "...", which GCC may write twice
	for child := range r.Children(f) {
		switch child.Tag() {
		case dwarf.TagFormalParameter:
			list = append(list, r.Check(child, nil))
		case die.TagGNUFormalParameterPack:
			for packed := range r.Children(child) {
				list = append(list, r.Check(packed, nil))
			}
		case dwarf.TagUnspecifiedParameters:
			rest = child
		}
	}
	// In C, DW_TAG_unspecified_parameters also marks a function type that has no prototype.
	if rest.Valid() && (len(list) > 0 || r.is(f, language.CPlusPlus) || r.flag(f, dwarf.AttrPrototyped)) {
		list = append(list, rest)
	}
	return list
}

// IsResult reports whether a parameter is a result of a Go function.
func (r *Reader) IsResult(parameter program.Entry) bool {
	return r.is(parameter, language.Go) && r.flag(parameter, dwarf.AttrVarParam)
}

// IsArtificial reports whether the compiler added e, such as the parameter `this` of C++.
func (r *Reader) IsArtificial(e program.Entry) bool { return r.flag(e, dwarf.AttrArtificial) }

// flag reports whether a flag attribute is set on e, or on its origin if e lacks the attribute.
func (r *Reader) flag(e program.Entry, attr dwarf.Attr) bool {
	return r.Check(e.OriginWith(attr)).Flag(attr)
}

package loader

import (
	"cmp"
	"debug/dwarf"
	"fmt"
	"iter"
	"strings"

	"github.com/dwarfdump/dwarfdump/internal/base/work"
	"github.com/dwarfdump/dwarfdump/internal/decode/constnames"
	"github.com/dwarfdump/dwarfdump/internal/meaning/types"
	"github.com/dwarfdump/dwarfdump/internal/program"
)

// A Type is the entry of a type. The entry of a function is a Type too, and stands for the function's own
// signature. The zero Type is void.
//
// Each unit has its own entries for the types that it uses, so two copies of one type are not equal as Go
// values; [Type.Canonical] leads both to the same one.
//
// In a damaged file a type may contain itself. Methods then give a [*FormatError] that also matches
// [ErrTooLarge].
type Type struct{ Entry }

// A TypeKind says how a type is made. It describes the type's memory and not its syntax, so Go's slices
// and strings, and Rust's tuples and enums with fields, are all structs.
type TypeKind string

// The kinds of type.
const (
	VoidType            = TypeKind(types.Void)
	BaseType            = TypeKind(types.Base)
	PointerType         = TypeKind(types.Pointer)
	ReferenceType       = TypeKind(types.Reference)
	RvalueReferenceType = TypeKind(types.RvalueReference)
	MemberPointerType   = TypeKind(types.MemberPointer) // its class is DW_AT_containing_type
	ArrayType           = TypeKind(types.Array)
	StringType          = TypeKind(types.String) // Fortran's character
	StructType          = TypeKind(types.Struct)
	ClassType           = TypeKind(types.Class)
	UnionType           = TypeKind(types.Union)
	EnumType            = TypeKind(types.Enum)
	FunctionType        = TypeKind(types.Function)
	TypedefType         = TypeKind(types.Typedef)
	ConstType           = TypeKind(types.Const)
	VolatileType        = TypeKind(types.Volatile)
	RestrictType        = TypeKind(types.Restrict)
	AtomicType          = TypeKind(types.Atomic)
	OtherType           = TypeKind(types.Other) // such as nullptr_t, or a subrange
)

// An Encoding says how the bits of a scalar are read: as signed, unsigned, floating and so on. It is a
// DW_ATE constant, or 0 for none.
type Encoding uint8

// The common encodings.
const (
	AddressEncoding      = Encoding(types.Address)
	BooleanEncoding      = Encoding(types.Boolean)
	ComplexEncoding      = Encoding(types.Complex)
	FloatEncoding        = Encoding(types.Float)
	SignedEncoding       = Encoding(types.Signed)
	SignedCharEncoding   = Encoding(types.SignedChar)
	UnsignedEncoding     = Encoding(types.Unsigned)
	UnsignedCharEncoding = Encoding(types.UnsignedChar)
	UTFEncoding          = Encoding(types.UTF)
)

// String returns the name of the constant without its prefix, such as "signed_char", or "" for 0.
func (e Encoding) String() string {
	if e == 0 {
		return ""
	}
	name := constnames.Constant(dwarf.AttrEncoding, uint64(e))
	return cmp.Or(strings.TrimPrefix(name, "DW_ATE_"), fmt.Sprintf("%#x", uint8(e)))
}

// askTypes decodes e, and calls ask with it and a new types.Reader. If the Reader then has an error, that
// is returned in place of the answer.
func askTypes[T any](e Entry, ask func(*types.Reader, program.Entry) T) (T, error) {
	return callOn(e, func(o *opened, m *work.Meter, entry program.Entry) (none T, _ error) {
		r := o.Types().Reader(m)
		answer := ask(r, entry)
		if r.Err() != nil {
			return none, r.Err()
		}
		return answer, nil
	})
}

// askType is askTypes for a Type, which it follows into its type unit if it has one. If t is void, it
// returns ifVoid without asking.
func askType[T any](t Type, ifVoid T, ask func(*types.Reader, program.Entry) T) (T, error) {
	if t.file == nil {
		return ifVoid, nil
	}
	return askTypes(t.Entry, func(r *types.Reader, entry program.Entry) T { return ask(r, r.Check(entry.PastStub())) })
}

// Type returns the type of a variable, parameter, member or enumerator. If e has no DW_AT_type, that of
// its origin counts. For a type or a function it returns the entry itself. The error is [ErrNotFound] if
// no type is recorded, as for a variable that was compiled with -g1.
func (e Entry) Type() (Type, error) {
	return askTypes(e, func(r *types.Reader, entry program.Entry) Type {
		t := entry
		switch {
		case entry.Tag() == dwarf.TagEnumerator:
			t = r.Check(entry.Parent())
		case types.KindOf(entry.Tag()) == types.NoType:
			t = r.TypeOf(entry)
		}
		if !t.Valid() && entry.Tag() != dwarf.TagTemplateTypeParameter { // a template parameter without a type is void
			r.Fail(&missingAttr{entry.Unit.Section.File, entry.Offset, dwarf.AttrType})
		}
		return Type{e.file.entry(r.Check(t.PastStub()))}
	})
}

// Kind returns the kind of t itself, so a typedef of a struct is a [TypedefType]; see [Type.Underlying].
// It is "" if the entry is no type.
func (t Type) Kind() TypeKind { return TypeKind(types.KindOf(t.tag)) }

// Spelling returns the type as the language of its unit writes it: "const char *[4]", "[]main.T".
func (t Type) Spelling() (string, error) { return askType(t, "void", (*types.Reader).Spell) }

// Size returns the size in bytes. It is 0 for a flexible array. It is [Unknown] for void, a function, a
// type whose size varies at run time, and a declaration that no unit defines or whose definitions disagree
// on the size.
func (t Type) Size() (int64, error) { return askType(t, Unknown, (*types.Reader).Size) }

// Alignment returns the alignment in bytes, or [Unknown]. For a declaration it is Unknown unless all the
// definitions agree on it.
//
// Compilers rarely record an alignment, so it mostly follows from the machine's ABI. They never record
// packing. If the size or the offsets show it, the alignment is Unknown unless they leave only one choice.
// Packing that moves nothing cannot be seen, so such a struct gets the alignment of its members.
// docs/types.md lists the other cases that leave no trace.
func (t Type) Alignment() (int64, error) { return askType(t, Unknown, (*types.Reader).Align) }

// Encoding returns how the bits of a base type or an enum are read, through typedefs and qualifiers. It is
// [AddressEncoding] for a pointer or a reference, and 0 for any other type.
func (t Type) Encoding() (Encoding, error) {
	return askType(t, 0, func(r *types.Reader, entry program.Entry) Encoding { return Encoding(r.Encoding(entry)) })
}

// Elem returns the type that t is made from: what a pointer or reference points at, the element of
// an array, the result of a function, or what lies under a typedef, a qualifier or an enum.
// For other types it is void.
func (t Type) Elem() (Type, error) {
	return askType(t, t, func(r *types.Reader, entry program.Entry) Type { return Type{t.file.entry(r.TypeOf(entry))} })
}

// Underlying returns t without its typedefs and qualifiers: int for "const int32_t".
func (t Type) Underlying() (Type, error) {
	return askType(t, t, func(r *types.Reader, entry program.Entry) Type { return Type{t.file.entry(r.Underlying(entry))} })
}

// Definition is like [Type.Underlying], but also leads from a struct, class, union or enum that its unit
// only declares to the definition in another unit. The error is [ErrNotFound] if no unit defines the type.
// It is another error if there are definitions that differ, by the rule of [File.Types]. An opaque enum, such
// as "enum class Level : short;", is complete as it is declared, so without a definition it is its own.
func (t Type) Definition() (Type, error) {
	if t.file == nil {
		return t, nil
	}
	return callOn(t.Entry, func(o *opened, m *work.Meter, entry program.Entry) (Type, error) {
		definition, err := o.Layouts().Definition(m, entry)
		return Type{o.entry(definition)}, o.layoutError(err)
	})
}

// Canonical returns the copy of t that [File.Types] gives. Each unit has its own entry for a type
// that it uses, so compare canonical types, or use them as map keys, to learn whether two are the same.
//
// Canonical strips no typedef or qualifier, except for the typedef that Go puts over a type of the
// same name. A type of a kind that Types does not list is returned as it is: void, a pointer, an
// array, a qualified type, a function, or a struct or union without a name. Go on from those with
// [Type.Elem] or [Entry.Layout]. A declaration leads to its definition, and fails as
// [Type.Definition] does: with [ErrNotFound] if no unit defines the type, and with another error if
// its definitions differ.
//
// Types takes two typedefs for one if their names and those of their structs are equal, and ignores
// alignas. If the copy that it gives therefore has another size or alignment than t, Canonical returns t.
//
// The first call for a type that Types lists takes as long as a loop over Types, and the File keeps the
// list. Later calls read only t and the types that it holds.
func (t Type) Canonical() (Type, error) {
	if t.file == nil {
		return t, nil
	}
	return callOn(t.Entry, func(o *opened, m *work.Meter, entry program.Entry) (_ Type, err error) {
		r := o.Types().Reader(m)
		if entry = r.Check(entry.PastStub()); types.HasLayout(entry) {
			entry, err = o.Layouts().Definition(m, entry)
			r.Fail(o.layoutError(err))
		}
		return Type{o.entry(r.Check(r.Canonical(entry), nil))}, r.Err()
	})
}

// Dimensions returns the dimensions of an array, through typedefs and qualifiers, or nil for another type.
// The outermost comes first, so Fortran's m(2,5) has 5 and then 2. The element may be an array again.
func (t Type) Dimensions() ([]Dimension, error) {
	return askType(t, nil, func(r *types.Reader, entry program.Entry) []Dimension {
		array := r.Underlying(entry)
		if array.Tag() != dwarf.TagArrayType {
			return nil
		}
		return dimensions(r.Dimensions(array))
	})
}

// A Signature is what a function takes and returns.
type Signature struct {
	Parameters []Parameter
	Results    []Parameter // none for void; only Go has several, or names them
	// Variadic is as with C's "...". In Go the last parameter is then a slice. Go records this only for a
	// function type, so for a Go function it is always false.
	Variadic bool
	// Incomplete says that there may be parameters and results that the file does not record. Go records none
	// for a function in assembly, and only those with names for one that it has only inlined; docs/types.md
	// has the other cases. Under -g1 no function has any.
	Incomplete bool
}

// A Parameter is a parameter or a result of a function.
type Parameter struct {
	Entry      Entry  // zero for a result, except in Go
	Name       string // empty if it has none, or is Go's "_"
	Type       Type
	Artificial bool // the compiler added the parameter, such as C++'s `this`
}

// Signature returns the parameters and results of a function or a function type, through typedefs and
// qualifiers. If t has an abstract origin, as an inlined call does, the entries are those of the origin,
// since t itself may lack some. In Go they are those of the function's body, since the origin lacks some, and the
// first call may read every Go unit. The error is [ErrNotFound] for a type of another kind.
func (t Type) Signature() (Signature, error) {
	if t.file == nil {
		return Signature{}, fmt.Errorf("signature of void: %w", ErrNotFound)
	}
	return askType(t, Signature{}, func(r *types.Reader, entry program.Entry) (s Signature) {
		function := r.Underlying(entry)
		if types.KindOf(function.Tag()) != types.Function {
			r.Fail(fmt.Errorf("%s: signature of %q: %w: it is no function", t.file.shared().Name, r.Spell(entry), ErrNotFound))
			return s
		}
		parameter := func(p *types.Parameter) Parameter {
			return Parameter{t.file.entry(p.Entry), string(p.Name), Type{t.file.entry(p.Type)}, p.Artificial}
		}
		found := r.Signature(function)
		return Signature{convert(found.Parameters, parameter), convert(found.Results, parameter), found.Variadic, found.Incomplete}
	})
}

// Types visits the distinct types of the program, in the order of the units: each struct, class, union,
// typedef and base type that has a name, and each enum. Declarations are left out.
//
// The copies of a type in many units count once, even if two compilers spell it differently. Two types of
// one name are distinct if anything that they hold by value differs, at any depth. A named type behind a
// pointer is compared by its name alone. Likewise two typedefs of a named struct, class, union or enum are
// the same if the names are. [Type.Canonical] leads from any copy to the one that Types gives.
//
// Damage yields an error, and the visit goes on. An error of the system or the context ends it.
func (f *File) Types() iter.Seq2[Type, error] {
	return listTypes(f, func(o *opened, l *types.Listing) ([]Type, error) {
		found, err := l.NextTypes()
		list := make([]Type, len(found))
		for i, t := range found {
			list[i] = Type{Entry{o.base(), t.Key.Weak(), t.Tag}}
		}
		return list, err
	})
}

// listTypes starts a listing of all types, and yields the results of calling next until the listing is done.
// One limit on work covers the whole listing, not each batch.
func listTypes[T any](f *File, next func(*opened, *types.Listing) ([]T, error)) iter.Seq2[T, error] {
	return stream(f, func(o *opened, m *work.Meter) (*pass[T], error) {
		l, err := o.Types().Listing(m)
		return &pass[T]{wait: l.Wait, next: func(*work.Meter) (batch[T], error) {
			items, err := next(o, l)
			return batch[T]{items: items, last: !l.More()}, err
		}}, err
	})
}

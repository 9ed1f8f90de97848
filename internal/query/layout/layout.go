// Package layout works out where the members of a type lie, and what its enumerators are.
//
// It imports program, language, integer, names, typename, parallel and the decoders.
package layout

import (
	"debug/dwarf"
	"math/big"

	"github.com/dwarfdump/dwarfdump/internal/program"
)

// Unknown is an offset, size or count that varies, or that the entries do not give.
const Unknown = -1

// A Layout describes one definition of a struct, class, union or enum. It is shared: do not change it.
type Layout struct {
	Entry program.Entry
	Name  string
	Size  int64 // in bytes
	Body
	Enumerators []Enumerator
}

// A Body is the parts of a type. Their offsets count from the start of the outermost one.
type Body struct {
	Members  []Member
	Variants []Variant
}

// A Kind says what a member is.
type Kind uint8

// The kinds of member.
const (
	Data Kind = iota
	Base
	VirtualBase
)

// A Member is a part of a type that takes room in it.
type Member struct {
	Entry       program.Entry
	Name        string
	Kind        Kind
	Type        program.Entry
	TypeName    string
	Declaration string
	Size        int64 // of the type, in bytes
	BitOffset   int64
	BitSize     int64
	BitField    bool
	Dimensions  []Dimension
	// Inner is the type's definition, and Body its parts, for a base, an anonymous member, and a
	// member whose type has no name.
	Inner program.Entry
	Body
}

// A Dimension is the extent of an array in one direction.
type Dimension struct{ Lower, Count int64 }

// A Variant is one of several sets of members, of which the discriminant picks one.
type Variant struct {
	Entry        program.Entry
	Name         string
	Discriminant *Member // nil if there is none
	Values       []Range // empty for the default
	Body

	wrapper *Member // the member in which Rust keeps the Body
}

// A Range is the values from Low to High, both included.
type Range struct{ Low, High *big.Int }

// An Enumerator is a named value.
type Enumerator struct {
	Entry program.Entry
	Name  string
	Value *big.Int
}

// Keyword returns the word that declares a type with that tag, or "" if it has no layout.
func Keyword(tag dwarf.Tag) string {
	switch tag {
	case dwarf.TagStructType:
		return "struct"
	case dwarf.TagClassType, dwarf.TagInterfaceType:
		return "class"
	case dwarf.TagUnionType:
		return "union"
	case dwarf.TagEnumerationType:
		return "enum"
	}
	return ""
}

func hasLayout(tag dwarf.Tag) bool  { return Keyword(tag) != "" }
func hasMembers(tag dwarf.Tag) bool { return hasLayout(tag) && tag != dwarf.TagEnumerationType }

// sameKeyword allows for C++, where a struct may be declared as a class.
func sameKeyword(a, b string) bool {
	return a == b || a == "struct" && b == "class" || a == "class" && b == "struct"
}

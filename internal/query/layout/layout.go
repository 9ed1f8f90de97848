// Package layout describes a struct, class, union or enum as a whole: where its members lie, which bytes
// are unused, and what its enumerators are. It also finds a member by a path such as "at[2].y", or by an
// offset. Which types are the same, and which defines a declaration, is decided in package types.
//
// A member is expanded if the members of its type are listed inside it. A layout expands base classes,
// anonymous members, and members whose type has no name or is an array of such a type. A path or an offset
// expands other members as it passes through them. An object holds a virtual base once, however many of its
// bases inherit it, so only the first mention of one is expanded.
package layout

import (
	"fmt"
	"math/big"

	"github.com/dwarfdump/dwarfdump/internal/meaning/types"
	"github.com/dwarfdump/dwarfdump/internal/program"
)

// A Layout describes one definition of a struct, class, union or enum. A Reader gives the same Layout to
// many callers, so they must not change it.
type Layout struct {
	Entry                program.Entry
	Name                 string
	Size, Holes, Padding int64 // in bytes; the last two are unused, between members and after the last
	Body
	Enumerators []Enumerator
	// Err is set only by NextShallowBatch, for a type that passes a limit. Only Entry and Name then mean anything.
	Err error

	bytes int // about how much memory the Layout takes
}

// A Body holds the members and variants of a type. Their offsets count from the start of the outermost
// type.
type Body struct {
	Members  []Member
	Variants []Variant

	count          int  // of the members, with those that are expanded inside them
	hasVirtualBase bool // at any depth of inheritance
}

// A Member is a data member, a base class, or an element of an array member.
type Member struct {
	Entry       program.Entry
	Name        string
	Path        string // only in the answer to a path or an offset
	Kind        types.FieldKind
	Type        program.Entry
	TypeName    string // "char[4]"
	Declaration string // "char tag[4]"
	types.Span
	Gap        int64 // the unused bits just before it
	Dimensions []types.Dimension
	// For an expanded member, Inner is the definition of its type and Body holds that type's members. For an
	// array they describe the first element.
	Inner program.Entry
	Body

	indexed  int    // for a row of an array: how many dimensions of Type already have an index
	usedEnd  int64  // for an expanded base: the bit after its last member, so without its padding and its virtual bases
	virtual  string // for a virtual base: what it has in common with the other mentions of that base
	repeated bool   // it is a virtual base that an earlier mention has expanded
	isField  bool   // for a discriminant: it is an ordinary member of the record too, as in Ada
}

// A Variant is one case of a Rust enum or an Ada record. The value of the discriminant says which variant
// an object holds.
type Variant struct {
	Entry        program.Entry
	Name         string
	Discriminant *Member // nil if there is none
	Values       []Range // empty for the default
	Body

	wrapper *Member // Rust records the fields in a struct, which is the only member of the variant
}

// A Range is the values from Low to High, both included.
type Range struct{ Low, High *big.Int }

// An Enumerator is a named value.
type Enumerator struct {
	Entry program.Entry
	Name  string
	Value *big.Int
}

// A Miss is the error for a question that has no answer, though the program is not damaged.
type Miss struct {
	What, Name string   // the kind of thing that was sought, and its name
	Reason     string   // why it was not found; empty if nothing has the name
	Near       []string // the members whose names are most like a missing one
}

func (m *Miss) Error() string { return fmt.Sprintf("%s %q was not found", m.What, m.Name) }

// A Hole is the error for an offset that no member holds.
type Hole struct {
	Type          string
	Offset        int64
	Before, After string // the paths of the members on either side, or empty
}

func (h *Hole) Error() string {
	return fmt.Sprintf("no member of %q holds offset %d", h.Type, h.Offset)
}

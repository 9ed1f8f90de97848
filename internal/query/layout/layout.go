// Package layout works out where the members of a type lie, and what its enumerators are. It
// finds members by path and by offset, and tells the distinct types of a program from their copies.
package layout

import (
	"fmt"
	"math/big"

	"github.com/dwarfdump/dwarfdump/internal/meaning/types"
	"github.com/dwarfdump/dwarfdump/internal/program"
)

// A Layout describes one definition of a struct, class, union or enum. It is shared: do not change it.
type Layout struct {
	Entry                program.Entry
	Name                 string
	Size, Holes, Padding int64 // in bytes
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

// A Member is a part of a type that takes room in it, or an element of one.
type Member struct {
	Entry       program.Entry
	Name        string
	Path        string // only in the answer to a path or an offset
	Kind        Kind
	Type        program.Entry
	TypeName    string
	Declaration string
	types.Place
	Gap        int64 // the unused bits just before it
	Dimensions []types.Dimension
	// Inner is the type's definition, and Body its parts, for a base, an anonymous member, and a
	// member whose type has no name.
	Inner program.Entry
	Body

	indexed int // how many of the dimensions of Type, an array, have been picked from
}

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

// A Miss is the error for a question that has no answer in a sound program.
type Miss struct {
	What, Name string
	Reason     string   // empty if nothing has the name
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

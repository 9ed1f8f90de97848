package loader

import (
	"errors"
	"fmt"
	"math/big"

	"github.com/dwarfdump/dwarfdump/internal/meaning/types"
	"github.com/dwarfdump/dwarfdump/internal/program"
	"github.com/dwarfdump/dwarfdump/internal/query/layout"
	"github.com/dwarfdump/dwarfdump/internal/work"
)

// Unknown stands for an offset, size or count that varies at run time, or that the debug
// information does not give.
const Unknown = -1

// A Layout describes one definition of a struct, class, union or enum.
type Layout struct {
	Entry       Entry
	Name        string // qualified; for a type with no name, that of the typedef that led to it
	Kind        string // "struct", "class", "union" or "enum"
	Size        int64  // in bytes, or Unknown
	Members     []Member
	Variants    []Variant
	Enumerators []Enumerator
}

// A MemberKind says what a [Member] is.
type MemberKind string

// The kinds of member.
const (
	DataMember       MemberKind = "member"
	BaseClass        MemberKind = "base"
	VirtualBaseClass MemberKind = "virtual_base"
)

// A Member is a data member or a base class. A static member takes no room, and is none.
//
// Offsets count from the start of the outermost type, as DW_AT_data_bit_offset does, in every
// version and byte order. Any number may be [Unknown], as the offsets in a virtual base are.
type Member struct {
	Entry       Entry
	Name        string // empty for a base and an anonymous member
	Kind        MemberKind
	Type        Entry
	TypeName    string // "char[4]"
	Declaration string // "char tag[4]"

	Offset    int64 // of the byte that holds the first bit
	Size      int64 // of the type, in bytes; 0 for a flexible array
	BitOffset int64
	BitSize   int64 // a bit-field's width, and otherwise 8 times Size
	BitField  bool

	Dimensions []Dimension // of an array, outermost first

	// A base, an anonymous member and a member whose type has no name are laid out in place.
	// Definition is then that of their type. It is zero for a base that no unit defines.
	Definition Entry
	Members    []Member
	Variants   []Variant
}

// A Dimension is the extent of an array in one direction. Count is [Unknown] for a flexible array,
// and if a bound is computed at run time. Such a lower bound is given as 0.
type Dimension struct{ Lower, Count int64 }

// A Variant is one case of a Rust enum or an Ada record. Its members are there only while the
// discriminant has one of Values. The variant with no Values takes those that the others leave.
type Variant struct {
	Entry        Entry
	Name         string
	Discriminant *Member // nil if there is nothing to tell apart
	Values       []ValueRange
	Members      []Member
	Variants     []Variant
}

// A ValueRange is the numbers from Low to High, both included.
type ValueRange struct{ Low, High *big.Int }

// An Enumerator is a named value of an enum.
type Enumerator struct {
	Entry Entry
	Name  string
	Value *big.Int
}

type typeState struct {
	model   work.Lazy[*types.Model]
	layouts work.Lazy[*layout.Reader]
}

func (f *File) typeModel() *types.Model {
	model, _ := f.model.Get(func() (*types.Model, error) { return types.NewModel(f.placed, f.typesNamed), nil })
	return model
}

func (f *File) typesNamed(_ *work.Meter, name string) ([]program.Entry, error) {
	return f.nameIndex().Types(name)
}

func (f *File) layoutReader() *layout.Reader {
	r, _ := f.layouts.Get(func() (*layout.Reader, error) { return layout.NewReader(f.placed, f.nameIndex()), nil })
	return r
}

// Layout returns the layout of a struct, class, union or enum, of a typedef or qualified form
// of one, or of the type of a variable, parameter or member. A declaration leads to its
// definition in any unit; it is an error if there are several that differ. The error is
// [ErrNotFound] if there is none, or if the type is of another kind.
func (e Entry) Layout() (*Layout, error) {
	entry, err := e.read()
	if err != nil {
		return nil, public(err)
	}
	l, err := e.file.layoutReader().Of(entry)
	if err != nil {
		return nil, e.file.layoutError(err)
	}
	return e.file.layout(l), nil
}

// Layouts returns each distinct definition of the types with a name; the copies that many units
// hold count once. The name is as for [File.Lookup], and may follow a keyword: "struct stat".
// The error is [ErrNotFound] if there is none. If a unit is damaged, the layouts in the others
// are returned with the error.
func (f *File) Layouts(name string) ([]*Layout, error) {
	found, err := f.layoutReader().Named(name)
	var layouts []*Layout
	for _, l := range found {
		layouts = append(layouts, f.layout(l))
	}
	return layouts, f.layoutError(err)
}

// MembersAt returns the member at a path such as "Packet.at.y", which starts with a name for
// [File.Layouts]. The path leads through anonymous members and base classes unasked, and may name
// a base or a variant; it follows no pointer. There is one result, unless definitions of the
// type disagree on the member. The error is [ErrNotFound] if none has it.
func (f *File) MembersAt(path string) ([]Member, error) {
	found, err := f.layoutReader().Members(path)
	return f.members(found), f.layoutError(err)
}

func (f *File) layoutError(err error) error {
	miss, ok := errors.AsType[*layout.Miss](err)
	if !ok {
		return public(err)
	}
	hint := didYouMean(miss.Near)
	if miss.Reason != "" {
		hint = ": " + miss.Reason
	}
	return fmt.Errorf("%s: %s %q: %w%s", f.placed.Name, miss.What, miss.Name, ErrNotFound, hint)
}

func (f *File) layout(l *layout.Layout) *Layout {
	out := &Layout{
		Entry: f.entry(l.Entry), Name: l.Name, Kind: layout.Keyword(l.Entry.Tag()), Size: l.Size,
		Members: f.members(l.Members), Variants: f.variants(l.Variants),
	}
	for _, e := range l.Enumerators {
		out.Enumerators = append(out.Enumerators, Enumerator{f.entry(e.Entry), e.Name, new(big.Int).Set(e.Value)})
	}
	return out
}

var memberKinds = [...]MemberKind{layout.Data: DataMember, layout.Base: BaseClass, layout.VirtualBase: VirtualBaseClass}

func (f *File) members(members []layout.Member) []Member {
	if len(members) == 0 {
		return nil
	}
	out := make([]Member, len(members))
	for i := range members {
		out[i] = f.member(&members[i])
	}
	return out
}

func (f *File) member(m *layout.Member) Member {
	out := Member{
		Entry: f.entry(m.Entry), Name: m.Name, Kind: memberKinds[m.Kind],
		Type: f.entry(m.Type), TypeName: m.TypeName, Declaration: m.Declaration,
		Offset: Unknown, Size: m.Size, BitOffset: m.BitOffset, BitSize: m.BitSize, BitField: m.BitField,
		Definition: f.entry(m.Inner), Members: f.members(m.Members), Variants: f.variants(m.Variants),
	}
	if m.BitOffset != layout.Unknown {
		out.Offset = m.BitOffset / 8
	}
	for _, d := range m.Dimensions {
		out.Dimensions = append(out.Dimensions, Dimension(d))
	}
	return out
}

func (f *File) variants(variants []layout.Variant) (out []Variant) {
	for _, v := range variants {
		variant := Variant{Entry: f.entry(v.Entry), Name: v.Name, Members: f.members(v.Members), Variants: f.variants(v.Variants)}
		if v.Discriminant != nil {
			variant.Discriminant = new(f.member(v.Discriminant))
		}
		for _, r := range v.Values {
			variant.Values = append(variant.Values, ValueRange{new(big.Int).Set(r.Low), new(big.Int).Set(r.High)})
		}
		out = append(out, variant)
	}
	return out
}

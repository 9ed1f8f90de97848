package loader

import (
	"cmp"
	"errors"
	"fmt"
	"iter"
	"math/big"

	"github.com/dwarfdump/dwarfdump/internal/base/text"
	"github.com/dwarfdump/dwarfdump/internal/base/work"
	"github.com/dwarfdump/dwarfdump/internal/meaning/types"
	"github.com/dwarfdump/dwarfdump/internal/program"
	"github.com/dwarfdump/dwarfdump/internal/query/layout"
)

// Unknown stands for an offset, size or count that varies at run time, or that the debug
// information does not give.
const Unknown = -1

// A Layout describes one definition of a struct, class, union or enum.
type Layout struct {
	Entry Entry
	Name  string // qualified; for a type with no name, that of the typedef that led to it
	Kind  string // "struct", "class", "union" or "enum"
	Size  int64  // in bytes, or Unknown
	// Holes and Padding count the bytes that no member touches: between members, and after the last. Unused
	// bytes inside a member do not count. They are Unknown if the offset or size of a member is.
	Holes, Padding int64
	Members        []Member
	Variants       []Variant
	Enumerators    []Enumerator // none for an opaque enum, such as "enum class Level : short;", that no unit defines
}

// A MemberKind says what a [Member] is.
type MemberKind string

// The kinds of member.
const (
	DataMember       MemberKind = "member"
	BaseClass        MemberKind = "base"
	VirtualBaseClass MemberKind = "virtual_base"
)

// A Member is a data member or a base class. Static members are left out, since they take no room in the
// type.
//
// Offsets count from the start of the outermost type. BitOffset counts as DW_AT_data_bit_offset does, in
// every version of DWARF and in both byte orders. Any number may be [Unknown], as the offsets in a virtual
// base are.
//
// A path or an offset may lead to an element of an array. That Member has the Entry and Name of the array,
// and the element's type, offset and size. One row of a matrix has no type entry of its own, so its Type
// is that of the whole array.
type Member struct {
	Entry       Entry
	Name        string // empty for a base and an anonymous member
	Path        string // "ch[2].gain", in the answer to a path or an offset; otherwise empty
	Kind        MemberKind
	Type        Entry
	TypeName    string // "char[4]"
	Declaration string // "char tag[4]"

	Offset    int64 // of the byte that holds the first bit
	Size      int64 // of the type, in bytes; 0 for a flexible array
	BitOffset int64
	BitSize   int64 // a bit-field's width, and otherwise 8 times Size
	BitField  bool
	Gap       int64 // the bits just before it that no member touches

	Dimensions []Dimension // of an array, outermost first

	// Members and Variants hold the contents of a base class, of an anonymous member, and of a member whose
	// type is a struct or union without a name. For an array of such a type they describe the first element.
	// Definition is the entry that they come from. It is zero for any other member, and for a base class that
	// no unit defines, or whose definitions differ. An object holds a virtual base only once, so it is also zero
	// for each mention of such a base after the first.
	Definition Entry
	Members    []Member
	Variants   []Variant
}

// A Dimension is the extent of an array in one direction: its first index and its number of elements.
// Count is [Unknown] for a flexible array, and if a bound is computed at run time. A lower bound that is
// computed at run time is given as 0.
type Dimension struct{ Lower, Count int64 }

// A Variant is one case of a Rust enum or an Ada record. An object holds the variant's members only while
// the discriminant has one of Values. The variant with no Values is the default.
type Variant struct {
	Entry        Entry
	Name         string
	Discriminant *Member // nil if the type has none, as an enum with one case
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

// A HoleError says that no member of a type holds a byte. It matches [ErrNotFound].
type HoleError struct {
	Type   string // as [Type.Spelling] gives it
	Offset int64
	// Before and After are the paths of the members on either side of the byte. After is empty in the padding
	// at the end of the type, and Before is empty ahead of the first member.
	Before, After string
}

func (e *HoleError) Error() string {
	where := fmt.Sprintf("a hole between %q and %q", e.Before, e.After)
	switch {
	case e.Before == "" && e.After == "":
		where = "no member"
	case e.After == "":
		where = fmt.Sprintf("the padding after %q", e.Before)
	case e.Before == "":
		where = fmt.Sprintf("a hole before %q", e.After)
	}
	return fmt.Sprintf("offset %d of %q lies in %s", e.Offset, e.Type, where)
}

// Is reports whether target is [ErrNotFound].
func (e *HoleError) Is(target error) bool { return target == ErrNotFound }

// Layout returns the layout of a struct, class, union or enum. e may also be a typedef or a qualified form
// of one, or a variable, parameter or member of such a type. A declaration leads to its definition, and
// fails as [Type.Definition] does. The error is [ErrNotFound] for a type of another kind.
func (e Entry) Layout() (*Layout, error) {
	return callOn(e, func(o *opened, m *work.Meter, entry program.Entry) (*Layout, error) {
		l, err := o.Layouts().Of(m, entry)
		if err != nil {
			return nil, o.layoutError(err)
		}
		return o.layout(l), nil
	})
}

// Layouts returns the layout of each struct, class, union or enum that has the given name, or that a typedef
// of that name leads to. The name is as for [File.Lookup], and may follow a keyword: "struct stat".
//
// Definitions with the same layout count once, as the copies of a type in many units do. A member's type
// is compared by its name and size, so they may still differ inside a member; [File.Types] tells those
// apart.
//
// The error is [ErrNotFound] if there is no layout. If a unit is damaged, the layouts from the other units are
// returned with the error.
func (f *File) Layouts(name string) ([]*Layout, error) {
	return call(f, func(o *opened, m *work.Meter) ([]*Layout, error) {
		found, err := o.Layouts().Named(m, name)
		return o.layoutList(found), o.layoutError(err)
	})
}

// PrepareLayouts speeds up the calls of [File.Layouts] and [File.MembersAt] for several names or paths. It seeks
// them all in one pass over the program, and remembers what it finds. It changes no answer, and leaves misses,
// damage and [ErrTooLarge] for those calls to report.
func (f *File) PrepareLayouts(names ...string) error {
	_, err := call(f, func(o *opened, m *work.Meter) (struct{}, error) { return struct{}{}, o.Layouts().Prepare(m, names) })
	if errors.Is(err, ErrTooLarge) { // the limit on work is for one call, so each name alone may stay within it
		return nil
	}
	return err
}

// LayoutsMatching visits, in the order of the units, each layout for whose qualified name the function match
// returns true. A nil match accepts all. Copies count once, as for [File.Layouts]. A definition without a
// name goes by the name of its typedef, and is left out if it has none. Errors are as for [File.Types].
//
// match is called from other goroutines, but by one at a time.
func (f *File) LayoutsMatching(match func(name string) bool) iter.Seq2[*Layout, error] {
	return listTypes(f, func(o *opened, l *types.Listing) ([]*Layout, error) {
		found, err := layout.NextBatch(l, match)
		return o.layoutList(found), err
	})
}

// ShallowLayouts is like [File.LayoutsMatching] with a nil match, but leaves out the members of base classes,
// which have layouts of their own. So its work does not grow with the depth of inheritance. Holes and
// Padding are [Unknown] for a type that has a base, and its members have no Gap. It is meant for comparing builds,
// so it also tells apart definitions that differ only in what a typedef stands for, in a stated alignment,
// or in the sign of an enum.
//
// A type that passes one of the fixed limits comes with an error that matches [ErrTooLarge], and as a Layout
// that has only Entry, Name and Kind. With any other error the Layout is nil.
func (f *File) ShallowLayouts() iter.Seq2[*Layout, error] {
	type result struct {
		layout *Layout
		limit  error
	}
	results := listTypes(f, func(o *opened, l *types.Listing) ([]result, error) {
		found, err := layout.NextShallowBatch(l)
		return convert(found, func(l **layout.Layout) result { return result{o.layout(*l), (*l).Err} }), err
	})
	return func(yield func(*Layout, error) bool) {
		for r, err := range results {
			if !yield(r.layout, cmp.Or(err, r.limit)) {
				return
			}
		}
	}
}

// MembersAt returns the member at a path such as "Packet.at[2].y", which starts with a name for
// [File.Layouts] and goes on as for [Type.Member]. There is one result, unless definitions of the
// type disagree on the member. The error is [ErrNotFound] if none has it.
//
// For "Packet+17" or "Packet+0x11" it returns what [Type.MembersAtOffset] gives in each definition, without
// repeats. If some definitions have no member there, the members of the others come with an error that
// joins the different reasons, as [errors.Join] does.
func (f *File) MembersAt(path string) ([]Member, error) {
	return call(f, func(o *opened, m *work.Meter) ([]Member, error) {
		found, err := o.Layouts().Members(m, path)
		return convert(found, o.member), o.layoutError(err)
	})
}

// Member returns the member at a path such as "at[2].y", or "[2].y" if t is an array. A path need not name
// the anonymous members, base classes or embedded Go fields on its way, but may name a base class or a
// variant. It never follows a pointer. In Fortran a path ignores case and may read "grid%m(2,3)"; in Rust
// it may read "pair.0".
//
// The error is [ErrNotFound] if there is no such member, or an index lies outside its array.
func (t Type) Member(path string) (Member, error) {
	return callOn(t.Entry, func(o *opened, m *work.Meter, entry program.Entry) (Member, error) {
		found, err := o.Layouts().MemberIn(m, entry, path)
		if err != nil {
			return Member{}, o.layoutError(err)
		}
		return o.member(&found), nil
	})
}

// MembersAtOffset returns each innermost member or array element that holds the byte at the offset. There are
// several in a union, among variants, or where bit-fields share the byte. [Type.Member] accepts their
// paths, in which the tag of a Rust enum is "<discriminant>". A type without members or elements gives
// itself, with an empty path. An offset past the type's size may lie in a flexible array.
//
// The error is [ErrNotFound] if the offset lies outside the type, or if only a running program knows what
// is there. In a hole or in padding it is a [*HoleError].
func (t Type) MembersAtOffset(offset int64) ([]Member, error) {
	return callOn(t.Entry, func(o *opened, m *work.Meter, entry program.Entry) ([]Member, error) {
		found, err := o.Layouts().AtOffset(m, entry, offset)
		return convert(found, o.member), o.layoutError(err)
	})
}

// InnermostMembers returns every innermost member and array element of t, each with a path that [Type.Member]
// accepts. All the members of a union and of every variant are included. An array of more than 16 elements, or of
// unknown length, is one result. A type without members or elements gives itself, with an empty path.
func (t Type) InnermostMembers() ([]Member, error) {
	return callOn(t.Entry, func(o *opened, m *work.Meter, entry program.Entry) ([]Member, error) {
		found, err := o.Layouts().Innermost(m, entry)
		return convert(found, o.member), o.layoutError(err)
	})
}

// layoutError turns an error of package layout into the public one. It returns any other error as it is.
func (o *opened) layoutError(err error) error {
	if misses, ok := errors.AsType[layout.Misses](err); ok {
		return errors.Join(convert(misses, func(miss *error) error { return o.layoutError(*miss) })...)
	}
	if hole, ok := errors.AsType[*layout.Hole](err); ok {
		return fmt.Errorf("%s: %w", o.Placed.Name, (*HoleError)(hole))
	}
	miss, ok := errors.AsType[*layout.Miss](err)
	if !ok {
		return err
	}
	why := text.DidYouMean(miss.Near)
	if miss.Reason != "" {
		why = ": " + miss.Reason
	}
	if why == "" {
		return o.unknownName(miss.What, miss.Name)
	}
	return fmt.Errorf("%s: %s %q: %w%s", o.Name, miss.What, miss.Name, ErrNotFound, why)
}

func (o *opened) layoutList(found []*layout.Layout) []*Layout {
	return convert(found, func(l **layout.Layout) *Layout { return o.layout(*l) })
}

func (o *opened) layout(l *layout.Layout) *Layout {
	return &Layout{
		Entry: o.entry(l.Entry), Name: l.Name, Kind: string(types.KindOf(l.Entry.Tag())),
		Size: l.Size, Holes: l.Holes, Padding: l.Padding,
		Members: convert(l.Members, o.member), Variants: convert(l.Variants, o.variant),
		Enumerators: convert(l.Enumerators, o.enumerator),
	}
}

func (o *opened) enumerator(e *layout.Enumerator) Enumerator {
	return Enumerator{o.entry(e.Entry), e.Name, new(big.Int).Set(e.Value)}
}

var memberKinds = [...]MemberKind{types.DataMember: DataMember, types.BaseClass: BaseClass, types.VirtualBase: VirtualBaseClass}

func (o *opened) member(m *layout.Member) Member {
	out := Member{
		Entry: o.entry(m.Entry), Name: m.Name, Path: m.Path, Kind: memberKinds[m.Kind],
		Type: o.entry(m.Type), TypeName: m.TypeName, Declaration: m.Declaration,
		Offset: Unknown, Size: m.Size, BitOffset: m.BitOffset, BitSize: m.BitSize, BitField: m.BitField, Gap: m.Gap,
		Dimensions: dimensions(m.Dimensions),
		Definition: o.entry(m.Inner), Members: convert(m.Members, o.member), Variants: convert(m.Variants, o.variant),
	}
	if m.BitOffset != Unknown {
		out.Offset = m.BitOffset / 8
	}
	return out
}

func dimensions(list []types.Dimension) []Dimension {
	return convert(list, func(d *types.Dimension) Dimension { return Dimension{d.Lower, d.Count} })
}

func (o *opened) variant(v *layout.Variant) Variant {
	out := Variant{
		Entry: o.entry(v.Entry), Name: v.Name, Members: convert(v.Members, o.member), Variants: convert(v.Variants, o.variant),
	}
	if v.Discriminant != nil {
		out.Discriminant = new(o.member(v.Discriminant))
	}
	for _, r := range v.Values { // the caller may change the numbers, and v is cached
		out.Values = append(out.Values, ValueRange{new(big.Int).Set(r.Low), new(big.Int).Set(r.High)})
	}
	return out
}

package program

import (
	"debug/dwarf"
	"errors"

	"github.com/dwarfdump/dwarfdump/internal/decode/die"
	"github.com/dwarfdump/dwarfdump/internal/decode/lists"
	"github.com/dwarfdump/dwarfdump/internal/decode/unitindex"
	"github.com/dwarfdump/dwarfdump/internal/file/object"
)

// BaseAddress returns the address from which the unit's range and location lists count. It returns
// false if the root has neither DW_AT_low_pc nor DW_AT_entry_pc, and for a split unit that has no
// skeleton.
func (u *Unit) BaseAddress() (addr uint64, ok bool, err error) {
	if base := u.base.Load(); base != nil {
		return *base, true, nil
	}
	root, v, err := u.baseValue()
	if !root.Valid() {
		return 0, false, err
	}
	if addr, err = root.Unit.Address(&v); errors.Is(err, ErrNoSkeleton) {
		return 0, false, nil
	}
	if err == nil {
		u.base.Store(new(addr))
	}
	return addr, err == nil, err
}

// baseValue returns the attribute value that gives BaseAddress, and the root that has it: the unit's own or
// its skeleton's. If there is no such value, the Entry is zero. Old GCC and some assemblers write
// DW_AT_entry_pc for a unit whose code is not contiguous.
func (u *Unit) baseValue() (Entry, die.Value, error) {
	for _, attr := range [...]dwarf.Attr{dwarf.AttrLowpc, dwarf.AttrEntrypc} {
		root, err := u.RootWith(attr)
		v, ok := root.Value(attr)
		if err != nil || ok && (attr == dwarf.AttrLowpc || !v.IsConstant()) {
			return root, v, err
		}
	}
	return Entry{}, die.Value{}, nil
}

// A ListStart says where a range list or location list starts, and how it is encoded.
type ListStart struct {
	Section *object.Section // nil if the list lies in the skeleton's file, but the split unit has no skeleton
	Offset  uint64
	Format  lists.Format
}

// ListStart returns where the list that v points at starts. v must satisfy IsRangeList or
// IsLocationList. The section depends on the unit's version, and on whether the unit is split.
func (u *Unit) ListStart(v *die.Value) (ListStart, error) {
	r, err := u.root.Get(u.readRoot)
	if err != nil {
		return ListStart{}, err
	}
	set, skeleton, ranges := u.Sections, u.Skeleton(), u.IsRangeList(v)
	switch {
	case u.Version >= 5 && !ranges:
		return u.version5List(v, set.LocLists, lists.LocLists, unitindex.LocLists, r.locLists)
	case u.Version >= 5 && set.IsDWO && set.RngLists.Size == 0: // GCC before 11 left range lists with the skeleton
		if skeleton == nil {
			return ListStart{nil, v.Uint, lists.RngLists}, nil
		}
		return skeleton.ListStart(v)
	case u.Version >= 5:
		return u.version5List(v, set.RngLists, lists.RngLists, unitindex.RngLists, r.rngLists)
	case v.Class == die.ClassListIndex:
		return ListStart{}, u.Section.Errorf(v.Offset, "a list has an index in a unit of version %d", u.Version)
	case !ranges && set.IsDWO:
		return ListStart{set.Loc, u.Part(unitindex.Loc).Offset + v.Uint, lists.LocGNU}, nil
	case !ranges:
		return ListStart{set.Loc, v.Uint, lists.Loc}, nil
	case !set.IsDWO:
		return ListStart{set.Ranges, v.Uint, lists.Ranges}, nil
	case skeleton == nil:
		return ListStart{nil, v.Uint, lists.Ranges}, nil
	}
	if r, err = skeleton.root.Get(skeleton.readRoot); err != nil {
		return ListStart{}, err
	}
	return ListStart{skeleton.Sections.Ranges, r.ranges.value + v.Uint, lists.Ranges}, nil
}

// version5List is ListStart for .debug_rnglists and .debug_loclists, where v is an offset, or an index
// into the array of offsets at base (DWARF 5, sections 7.28 and 7.29).
func (u *Unit) version5List(v *die.Value, section *object.Section, format lists.Format, kind unitindex.Kind, base optional) (ListStart, error) {
	start := u.Part(kind).Offset
	if v.Class != die.ClassListIndex {
		return ListStart{section, start + v.Uint, format}, nil
	}
	if u.Sections.IsDWO {
		base = optional{start + lists.HeaderSize(u.OffsetSize), true}
	}
	if !base.ok {
		return ListStart{}, u.Section.Errorf(v.Offset, "a list has an index, but its unit has no base for %s", section.Name)
	}
	contents, err := section.Load()
	if err != nil {
		return ListStart{}, err
	}
	off, err := arrayElement(section, base.value, v.Uint, u.OffsetSize)
	if err != nil {
		return ListStart{}, err
	}
	// offset_entry_count is the header's last field, so it lies just before the offsets.
	c := contents.At(base.value - 4)
	count := c.Uint(4)
	if v.Uint >= count {
		return ListStart{}, u.Section.Errorf(v.Offset, "list index %d lies past the unit's offsets in %s", v.Uint, section.Name)
	}
	width := uint64(u.OffsetSize)
	if off < count*width {
		return ListStart{}, contents.Errorf(base.value+v.Uint*width, "the offset of list %d points among the offsets", v.Uint)
	}
	// A hole that covers part of this offset covers all of a neighbour.
	for i := max(v.Uint, 1) - 1; i < min(v.Uint+2, count); i++ {
		if c := contents.At(base.value + i*width); c.AtZeros(int(width)) && c.InZeros(c.Pos()) {
			return ListStart{}, contents.ZerosError(c.Pos(), "the offsets of lists")
		}
	}
	return ListStart{section, base.value + off, format}, nil
}

// List returns a reader of the list that v points at, with the unit's base address set.
func (u *Unit) List(v *die.Value) (lists.Reader, error) {
	start, err := u.ListStart(v)
	if err != nil {
		return lists.Reader{}, err
	}
	return u.ListAt(start)
}

// ListAt is List for a caller that has the ListStart. It fails with ErrNoSkeleton if start.Section is nil.
func (u *Unit) ListAt(start ListStart) (r lists.Reader, err error) {
	if start.Section == nil {
		return r, u.noSkeleton()
	}
	contents, err := start.Section.Load()
	if err != nil {
		return r, err
	}
	r = lists.NewReader(contents.At(start.Offset), start.Format, u.Encoding, u)
	r.Owner = u
	r.Base, r.HasBase, err = u.BaseAddress()
	// A unit without DW_AT_low_pc counts from 0, but the base of a split unit without a skeleton is unknown.
	r.HasBase = r.HasBase || !u.Sections.IsDWO || u.Skeleton() != nil
	return r, err
}

package program

import (
	"cmp"
	"debug/dwarf"
	"errors"
	"slices"

	"github.com/dwarfdump/dwarfdump/internal/base/work"
	"github.com/dwarfdump/dwarfdump/internal/decode/die"
	"github.com/dwarfdump/dwarfdump/internal/decode/lists"
	"github.com/dwarfdump/dwarfdump/internal/decode/unitindex"
	"github.com/dwarfdump/dwarfdump/internal/decode/wire"
)

// Zeros inside a range list or a location list read as its end. Lists lie back to back, so what shows a false end is
// that no list starts after it. Only the entries say where lists start, and this file asks them. That takes a pass over
// the unit, so a lists.Reader asks only about an end that lies among many zeros.

// listStarts is where the lists of one unit start in one section.
type listStarts struct {
	lists []uint64 // sorted, as the others are
	views []uint64 // GCC's view numbers, which lie just before a location list
	// zeroPairs are the lists from before version 5 in which a sound range may be a pair of zeros. That is an empty range at
	// the unit's base address, or any range of code that the linker dropped.
	zeroPairs  []uint64
	scattered  []uint64 // those of the root, and of and in each function that has a range list
	hasDropped bool     // some function starts at 0
}

func (s *listStarts) has(off uint64) bool { return isIn(s.lists, off) || isIn(s.views, off) }

func isIn(sorted []uint64, off uint64) bool {
	_, found := slices.BinarySearch(sorted, off)
	return found
}

var listSkim = NewSkim(func(a *die.Abbrev, attr dwarf.Attr) bool {
	return attr == dwarf.AttrRanges || attr == dwarf.AttrStartScope || attr == die.AttrGNULocviews ||
		attr == dwarf.AttrLowpc && a.Tag == dwarf.TagSubprogram ||
		die.HoldsLocationList(attr) && slices.ContainsFunc(a.Specs, func(s die.Spec) bool { return s.Attr == attr && mayPointAtList(s) })
})

func mayPointAtList(s die.Spec) bool {
	return s.Class == die.ClassOffset || s.Class == die.ClassListIndex || s.Form == die.FormData4 || s.Form == die.FormData8
}

// listStartsIn returns the starts of the lists that the unit, with its skeleton or its split unit, has in a section.
func (u *Unit) listStartsIn(section *wire.Section) (listStarts, error) {
	return u.listStarts.Get(section, func() (all listStarts, err error) {
		other := u.Skeleton()
		if other == nil {
			if other, err = u.Split(); err != nil {
				return all, err
			}
		}
		if err = all.add(u, section); other != nil && err == nil {
			err = all.add(other, section)
		}
		slices.Sort(all.lists)
		if slices.Sort(all.views); u.Sections.IsDWO && u.Version >= 5 {
			all.rebaseViews(section.At(u.Part(unitindex.LocLists).Offset))
		}
		if all.hasDropped || section.Name == ".debug_loc" {
			all.zeroPairs = append(all.zeroPairs, all.scattered...)
		}
		slices.Sort(all.zeroPairs)
		return all, err
	})
}

// rebaseViews is for a split unit whose lists start at c. There GCC counts from the end of the header, and the standard would
// not. The first view numbers show which it is, since they follow the header's offsets.
func (s *listStarts) rebaseViews(c wire.Cursor) {
	if h, err := lists.ReadHeader(&c); err == nil && len(s.views) > 0 && s.views[0] < h.First {
		for i := range s.views {
			s.views[i] += h.Base - h.Offset
		}
	}
}

func (s *listStarts) add(u *Unit, section *wire.Section) error {
	base, _, err := u.BaseAddress()
	if err != nil {
		return err
	}
	table, err := u.Abbrevs()
	if err != nil {
		return err
	}
	group := &s.scattered // where the lists of the latest function go, if anywhere
	for pick, err := range listSkim.Of(u) {
		if err != nil {
			return err
		}
		v := u.Value(pick)
		switch {
		case u.Version >= 5:
			group = nil
		case v.Attr == dwarf.AttrLowpc:
			low, err := u.Address(&v)
			if err != nil {
				return err
			}
			if group, s.hasDropped = nil, s.hasDropped || low == 0; low == base || low == 0 {
				group = &s.zeroPairs
			}
		case v.Attr == dwarf.AttrRanges && u.AbbrevAt(table, pick.Entry).Tag == dwarf.TagSubprogram:
			group = &s.scattered
		}
		if err := s.addValue(u, &v, section, group); err != nil {
			return err
		}
	}
	return nil
}

// addValue adds the list or the view numbers that v points at, if they lie in section. It also adds a list to group,
// unless that is nil.
func (s *listStarts) addValue(u *Unit, v *die.Value, section *wire.Section, group *[]uint64) error {
	if !u.IsRangeList(v) && !u.IsLocationList(v) && v.Attr != die.AttrGNULocviews {
		return nil
	}
	start, err := u.ListStart(v)
	switch {
	case err != nil || start.Section == nil || start.Section.Bytes() != section:
	case v.Attr != die.AttrGNULocviews:
		if s.lists = append(s.lists, start.Offset); group != nil {
			*group = append(*group, start.Offset)
		}
	default:
		s.views = append(s.views, start.Offset)
	}
	return err
}

// EndsAt implements lists.Owner.
func (u *Unit) EndsAt(section *wire.Section, start, end uint64) (bool, error) {
	if u.Version < 5 {
		// In an object file a pair of zeros may be an entry whose addresses are yet to be relocated.
		file := cmp.Or(u.Skeleton(), u).Sections.File
		if target, err := file.Section(section.Name).SectionOfAddress(end - uint64(u.AddrSize)); target != 0 || err != nil {
			return true, err
		}
	}
	own, err := u.listStartsIn(section)
	next := section.At(end)
	isEntry := isIn(own.zeroPairs, start)
	if section.Name == ".debug_loc" { // there such a range comes first, and the length of its expression follows
		isEntry = isEntry && end-start == 2*uint64(u.AddrSize) && !next.AtZeros(2)
	}
	if err != nil || own.has(end) || isEntry || u.Sections.File.IsIncremental() {
		return true, err
	}
	root, err := u.Root()
	if err != nil {
		return false, err
	}
	switch producer, err := root.producer(); {
	case isZig(producer) || err != nil:
		return true, err
	case len(own.lists) > 0 && end < own.lists[len(own.lists)-1]:
		return false, nil
	case section == u.Sections.Loc.Bytes() && u.Sections.IsDWO: // in a package, another unit's part may follow
		part := u.Part(unitindex.Loc)
		return end == part.Offset+part.Size, nil
	}
	return u.nextListsStartAt(section, end)
}

// NextList implements lists.Owner.
func (u *Unit) NextList(section *wire.Section, off uint64) (start uint64, ok bool) {
	own, _ := u.listStartsIn(section) // EndsAt returns any error
	if i, _ := slices.BinarySearch(own.lists, off); i < len(own.lists) {
		return own.lists[i], true
	}
	return 0, false
}

// nextListsStartAt reports whether off is where the first list starts of the next unit that has any in the section.
func (u *Unit) nextListsStartAt(section *wire.Section, off uint64) (bool, error) {
	const mostTried = 64 // of the units that follow; if none has a list, nothing speaks against off
	next := cmp.Or(u.Skeleton(), u)
	for range mostTried {
		if next.End == next.Source.Size {
			return false, nil
		}
		var err error
		if next, err = next.Sections.UnitAt(next.Source, next.End); err != nil {
			return true, work.UnlessDamage(err)
		}
		starts, err := next.listStartsIn(section)
		if len(starts.lists) > 0 || err != nil {
			// From version 5 on a header should have come first, so a damaged unit is no excuse.
			return starts.has(off) || err != nil && u.Version < 5, work.UnlessDamage(err)
		}
	}
	return true, nil
}

var rangeSkim = NewSkim(func(_ *die.Abbrev, attr dwarf.Attr) bool {
	return attr == dwarf.AttrRanges || attr == dwarf.AttrStartScope
})

// CheckRangeLists returns an error if zeros have overwritten part of a range list that the unit's entries point at.
func (u *Unit) CheckRangeLists(m *work.Meter) error {
	for pick, err := range rangeSkim.Of(u) {
		if err != nil {
			return err
		}
		if v := u.Value(pick); u.IsRangeList(&v) {
			list, err := u.List(&v)
			if errors.Is(err, ErrNoSkeleton) {
				continue
			} else if err != nil {
				return err
			}
			start := list.Pos()
			for list.Next() {
			}
			if err := work.WorstError(m.Spend(int64(list.Offset-start), "range lists"), list.Err()); err != nil {
				return err
			}
		}
	}
	return nil
}

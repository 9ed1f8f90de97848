package program

import (
	"debug/dwarf"

	"github.com/dwarfdump/dwarfdump/internal/decode/die"
	"github.com/dwarfdump/dwarfdump/internal/decode/wire"
)

// A rootInfo is a unit's root, with the attributes on which other values of the unit depend: where its
// tables start in other sections (DW_AT_str_offsets_base and its like), the dwo ID of version 4, and the language.
type rootInfo struct {
	entry                                               die.Entry
	strOffsets, addr, rngLists, locLists, ranges, dwoID optional
	language                                            uint64
}

// An optional is the value of an attribute that may be absent.
type optional struct {
	value uint64
	ok    bool
}

// Root returns the unit's first entry, or an Entry that is not Valid if the unit has none. It is
// cheap: it seldom has to decode the whole abbreviation table.
func (u *Unit) Root() (Entry, error) {
	r, err := u.root.Get(u.readRoot)
	if err != nil {
		return Entry{}, err
	}
	return Entry{r.entry, u}, nil
}

// readRoot decodes the root. Many passes want no more of a unit, so it searches the abbreviation table
// for the root's abbreviation alone. It decodes the whole table instead if that search fails, or was made
// before for another unit: many searches of one table would cost more than decoding it. If the table is
// decoded already, readRoot uses it.
func (u *Unit) readRoot() (*rootInfo, error) {
	section, err := u.load()
	if err != nil {
		return nil, err
	}
	s := u.abbrevs
	if _, decoded := s.table.Peek(); !decoded && !s.owner.overlapTooMuch(section) && !s.searched.Swap(true) {
		c := u.Section.Range(u.First, u.End)
		abbrev, end := die.FindAbbrev(section, s.offset, u.Encoding, c.ULEB())
		s.owner.bytesDecoded.Add(end - s.offset)
		if abbrev != nil {
			if r, err := u.decodeRoot(die.TableOf(abbrev)); err == nil {
				return r, nil
			}
		}
	}
	t, err := u.Abbrevs()
	if err != nil {
		return nil, err
	}
	return u.decodeRoot(t)
}

func (u *Unit) decodeRoot(t *die.Table) (*rootInfo, error) {
	w, r := u.NewWalker(t, u.First), &rootInfo{}
	if !w.Next() {
		return r, w.Err()
	}
	if w.Abbrev == nil { // an empty unit has only null entries
		if wire.InZeros(u.Section.Data[u.Offset:u.End], u.First-u.Offset) && !wire.AllZeros(u.Section.Data[u.First:u.End]) {
			return r, u.Section.ZerosError(u.First, "the unit's root")
		}
		return r, nil
	}
	r.entry, r.entry.Abbrev = w.Entry, w.Abbrev.Clone()
	for v := range (Entry{r.entry, u}).All() {
		switch found := (optional{v.Uint, true}); v.Attr {
		case dwarf.AttrStrOffsetsBase:
			r.strOffsets = found
		case dwarf.AttrAddrBase, die.AttrGNUAddrBase:
			r.addr = found
		case dwarf.AttrRnglistsBase:
			r.rngLists = found
		case dwarf.AttrLoclistsBase:
			r.locLists = found
		case die.AttrGNURangesBase:
			r.ranges = found
		case die.AttrGNUDwoID:
			r.dwoID = found
		case dwarf.AttrLanguage:
			if v.IsConstant() {
				r.language = v.Uint
			}
		}
	}
	return r, nil
}

// Language returns the root's DW_AT_language, or 0 if it has none or is damaged.
func (u *Unit) Language() uint64 {
	if r, err := u.root.Get(u.readRoot); err == nil {
		return r.language
	}
	return 0
}

// RootWith returns the unit's root if that has attr, or else its skeleton's root if that does, or else
// the zero Entry. A split unit leaves attributes such as DW_AT_comp_dir to its skeleton.
func (u *Unit) RootWith(attr dwarf.Attr) (Entry, error) {
	root, err := u.Root()
	if err != nil || root.Has(attr) {
		return root, err
	}
	if skeleton := u.Skeleton(); skeleton != nil {
		return skeleton.RootWith(attr)
	}
	return Entry{}, nil
}

// CompDir returns the directory in which the unit was compiled, or nil if it is not recorded.
func (u *Unit) CompDir() ([]byte, error) {
	root, err := u.RootWith(dwarf.AttrCompDir)
	if err != nil {
		return nil, err
	}
	return root.String(dwarf.AttrCompDir)
}

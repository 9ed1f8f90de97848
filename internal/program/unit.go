package program

import (
	"debug/dwarf"
	"sync"
	"sync/atomic"
	"weak"

	"github.com/dwarfdump/dwarfdump/internal/base/work"
	"github.com/dwarfdump/dwarfdump/internal/decode/die"
	"github.com/dwarfdump/dwarfdump/internal/decode/line"
	"github.com/dwarfdump/dwarfdump/internal/decode/unitindex"
	"github.com/dwarfdump/dwarfdump/internal/decode/wire"
	"github.com/dwarfdump/dwarfdump/internal/file/object"
)

// A Unit is a DWARF unit with all that is needed to resolve its values. Only its header is read at
// first; its methods load and decode the rest as they need it.
type Unit struct {
	die.Unit
	Sections *SectionSet     // the debug sections of the unit's file
	Source   *object.Section // the section that holds the unit: Sections.Info or Sections.Types
	// PieceBase is where the unit's own ELF section starts in Source, which joins all ELF sections
	// of one name. Other tools count the unit's offsets from there.
	PieceBase uint64

	row      *unitindex.Row // the unit's row in the index of a .dwp file; nil elsewhere
	loaded   work.Lazy[*wire.Section]
	abbrevs  *tableSlot[die.Table]
	lines    atomic.Pointer[tableSlot[line.Table]] // nil until Lines is called
	root     work.Lazy[*rootInfo]
	base     atomic.Pointer[uint64] // BaseAddress once it is known, since every list needs it
	scopes   work.Droppable[*Scopes]
	explored work.Droppable[*partialTree]
	parents  atomic.Pointer[[]KnownParent] // see SetParents
	paired   work.Lazy[pairing]            // of a skeleton: its split unit
	skeleton atomic.Pointer[Unit]          // of a split unit
	self     work.Lazy[weak.Pointer[Unit]] // for Key.Weak; kept, because weak.Make takes a lock

	parentSearches atomic.Int32 // how often explored was begun
	listStarts     work.Keyed[*wire.Section, listStarts]
	scans          atomic.Int32 // how many running Scans have the unit in their list
	searchReported sync.Once    // see reportSplitSearch
}

// AbbrevTableOffset returns where the unit's abbreviations start in their section. In a .dwp file, the
// AbbrevOffset of the unit's header counts only from the unit's part of that section.
func (u *Unit) AbbrevTableOffset() uint64 { return u.Part(unitindex.Abbrev).Offset + u.AbbrevOffset }

// Program returns the program that holds the unit.
func (u *Unit) Program() *Program { return u.Sections.Module.Program }

// Part returns the unit's share of one section of a .dwp file. In any other file the result is
// zero, so its Offset can always be added to the unit's offsets into that section.
func (u *Unit) Part(kind unitindex.Kind) unitindex.Contribution {
	if u.row == nil {
		return unitindex.Contribution{}
	}
	return u.row.Parts[kind]
}

// Abbrevs returns the unit's abbreviation table, which it keeps until Release. It also loads the
// unit's bytes, so that entries can then be decoded.
func (u *Unit) Abbrevs() (*die.Table, error) {
	t, ok := u.abbrevs.table.Peek()
	if !ok || !u.loaded.Done() {
		section, err := u.load()
		if err != nil {
			return nil, err
		}
		t, err = u.abbrevs.get(section, func() (*die.Table, error) { return die.ReadTable(section, u.abbrevs.offset, u.Encoding) })
		if err != nil {
			return nil, err
		}
	}
	return t, u.CheckAbbrevs(t, u.Sections.Abbrev.Bytes())
}

// load loads the unit's bytes, and returns the contents of .debug_abbrev.
func (u *Unit) load() (*wire.Section, error) {
	return u.loaded.Get(func() (*wire.Section, error) {
		if err := u.Source.LoadRange(u.Offset, u.End); err != nil {
			return nil, err
		}
		return u.Sections.loadTables(u.Sections.Abbrev)
	})
}

// WithAbbrevs calls visit with the unit's abbreviation table, for a pass that may never need the unit
// again. The table may be decoded into reused memory, so it is valid only until visit returns.
// WithAbbrevs also decodes the root while the table is at hand.
func (u *Unit) WithAbbrevs(visit func(*die.Table) error) error {
	t, giveBack, err := u.borrowAbbrevs()
	if err != nil {
		return err
	}
	defer giveBack()
	if err := u.CheckAbbrevs(t, u.Sections.Abbrev.Bytes()); err != nil {
		return err
	}
	if _, err := u.root.Get(func() (*rootInfo, error) { return u.decodeRoot(t) }); err != nil {
		return err
	}
	return visit(t)
}

func (u *Unit) borrowAbbrevs() (t *die.Table, giveBack func(), err error) {
	if _, kept := u.abbrevs.table.Peek(); kept || u.abbrevs.decodes.Load() > 0 && u.abbrevs.users.Load() > 1 {
		t, err = u.Abbrevs()
		return t, func() {}, err
	}
	section, err := u.load()
	if err != nil {
		return nil, nil, err
	}
	t, err = u.abbrevs.decode(section, func() (t *die.Table, err error) {
		t, giveBack, err = die.BorrowTable(section, u.abbrevs.offset, u.Encoding)
		return t, err
	})
	return t, giveBack, err
}

// Release drops what was decoded for the unit: its abbreviations, scopes and line table header. Over
// all units those can take more memory than the sections do. Entries stay valid, and a later use
// decodes again. What had to be decoded maxDecodes times is kept.
func (u *Unit) Release() {
	if u.parentSearches.Load() < maxDecodes {
		u.ReleaseLarge()
	}
	u.abbrevs.release()
	if skeleton := u.Skeleton(); skeleton != nil {
		skeleton.abbrevs.release()
	}
}

// ReleaseLarge is Release, but keeps the abbreviations. Those take little room, since units share most of them.
func (u *Unit) ReleaseLarge() {
	u.scopes.Drop()
	u.explored.Drop()
	if lines := u.lines.Load(); lines != nil {
		lines.release()
	}
	if skeleton := u.Skeleton(); skeleton != nil { // a split unit uses its skeleton's line table
		skeleton.ReleaseLarge()
	}
}

// Walk returns a walker over the unit's entries, from the root.
func (u *Unit) Walk() (die.Walker, error) { return u.WalkFrom(u.First) }

// WalkFrom returns a walker whose first entry is the one at off.
func (u *Unit) WalkFrom(off uint64) (die.Walker, error) {
	t, err := u.Abbrevs()
	if err != nil {
		return die.Walker{}, err
	}
	return u.NewWalker(t, off), nil
}

// EntryAt returns the entry at that offset in Source. It trusts that an entry starts there; FindEntry
// does not. A null entry, which ends a list of children, is an error.
func (u *Unit) EntryAt(off uint64) (Entry, error) {
	t, err := u.Abbrevs()
	if err != nil {
		return Entry{}, err
	}
	return u.EntryIn(t, off)
}

// EntryIn is EntryAt for a caller that already has the unit's abbreviation table.
func (u *Unit) EntryIn(t *die.Table, off uint64) (Entry, error) {
	e, err := u.ReadEntry(t, off)
	if err != nil {
		return Entry{}, err
	}
	if e.Abbrev == nil {
		return Entry{}, u.Section.Errorf(off, "a null entry lies where an entry should")
	}
	return Entry{e, u}, nil
}

// TypeEntry returns the type that a type unit defines.
func (u *Unit) TypeEntry() (Entry, error) { return u.EntryAt(u.Offset + u.TypeOffset) }

// LinesOffset returns the offset in Sections.Line that the unit's own DW_AT_stmt_list gives. It
// returns false if the root has no such offset, or cannot be read; call Root first to tell which.
func (u *Unit) LinesOffset() (off uint64, ok bool) {
	root, _ := u.Root()
	v, ok := root.Value(dwarf.AttrStmtList)
	return u.Part(unitindex.Line).Offset + v.Uint, ok && (v.Class == die.ClassOffset || v.IsConstant())
}

// Lines returns the header of the line table to which the unit's file numbers refer, or nil if the
// unit has none. A split unit uses its skeleton's table.
func (u *Unit) Lines() (*line.Table, error) {
	if skeleton := u.Skeleton(); skeleton != nil {
		return skeleton.Lines()
	}
	s := u.lines.Load()
	if s == nil {
		if _, err := u.Root(); err != nil {
			return nil, err
		}
		off, ok := u.LinesOffset()
		if !ok {
			return nil, nil
		}
		s = u.Sections.lines.slot(tableKey{off, die.Encoding{AddrSize: u.AddrSize}})
		u.lines.Store(s)
	}
	if t, ok := s.table.Peek(); ok {
		return t, nil
	}
	section, err := u.Sections.Line.Load()
	if err != nil {
		return nil, err
	}
	return s.get(section, func() (*line.Table, error) {
		if s.decodes.Load() == 0 {
			// A record of the file table takes over a hundred bytes once decoded. A hostile file can store
			// a record in one byte, so the header counts against the limit on memory. The factor suits real
			// records, which are stored in at least five bytes.
			if err := u.Sections.reserve("line table headers", line.HeaderLength(section, s.offset), line.HeaderExpansion); err != nil {
				return nil, err
			}
		}
		return line.Read(section, s.offset, u.AddrSize, u)
	})
}

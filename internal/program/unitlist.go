package program

import (
	"cmp"
	"iter"
	"slices"
	"sort"
	"sync"
	"sync/atomic"

	"github.com/dwarfdump/dwarfdump/internal/base/work"
	"github.com/dwarfdump/dwarfdump/internal/decode/die"
	"github.com/dwarfdump/dwarfdump/internal/decode/wire"
	"github.com/dwarfdump/dwarfdump/internal/file/object"
)

// peekSize is how many bytes a unitList reads at once, so that one read covers many small units.
const peekSize = 1024

// unitCost is about how many bytes of memory even the smallest unit takes, here and in the Data.
const unitCost = 1024

// A unitList lists the units of one section, but only as far as they are asked for, so that a dump can
// begin while the section is still being decompressed.
type unitList struct {
	set     *SectionSet
	section *object.Section

	complete atomic.Bool // once set, items no longer changes
	mu       sync.Mutex
	items    []listItem
	next     uint64 // the offset up to which the section is listed
	window   []byte // the bytes that were last read, which lie at windowAt
	windowAt uint64
}

// A listItem covers the section's bytes up to end. It has the unit that lies there, or else the error
// that says why none does.
type listItem struct {
	end  uint64
	unit *Unit
	err  error
}

// UnitsOf yields the units of set.Info or set.Types, as they are read. For a damaged
// unit it yields an error, and goes on if it can tell where the next unit starts. A transient error
// ends the sequence.
func (set *SectionSet) UnitsOf(section *object.Section) iter.Seq2[*Unit, error] {
	list := set.listOf(section)
	return func(yield func(*Unit, error) bool) {
		for i := 0; ; i++ {
			items, err := list.extend(func() bool { return i < len(list.items) })
			if err != nil {
				yield(nil, err)
				return
			}
			if i == len(items) || !yield(items[i].unit, items[i].err) {
				return
			}
		}
	}
}

// allUnits is UnitsOf for Info, and then for Types.
func (set *SectionSet) allUnits() iter.Seq2[*Unit, error] {
	return func(yield func(*Unit, error) bool) {
		for _, section := range []*object.Section{set.Info, set.Types} {
			for u, err := range set.UnitsOf(section) {
				if !yield(u, err) {
					return
				}
			}
		}
	}
}

// UnitAt returns the unit whose header or entries hold the byte at off. The section must be set.Info
// or set.Types. It fails if the unit there is damaged, or if there is none.
func (set *SectionSet) UnitAt(section *object.Section, off uint64) (*Unit, error) {
	list := set.listOf(section)
	items, err := list.extend(func() bool { return off < list.next })
	if err != nil {
		return nil, err
	}
	i := sort.Search(len(items), func(i int) bool { return off < items[i].end })
	if i == len(items) || items[i].unit != nil && off < items[i].unit.Offset {
		return nil, noUnitError{section.Bytes().Errorf(off, "no unit lies here")}
	}
	return items[i].unit, items[i].err
}

func (set *SectionSet) listOf(section *object.Section) *unitList {
	if section == set.Types {
		return &set.types
	}
	return &set.info
}

// extend lists more units until enough() is true or the section ends, and returns all items so far.
// Damage is recorded in the items, so any error is transient.
func (l *unitList) extend(enough func() bool) ([]listItem, error) {
	if l.complete.Load() {
		return l.items, nil
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	for l.next < l.section.Size && !enough() {
		item := l.readNext()
		if work.IsTransient(item.err) {
			return nil, item.err
		}
		if item.unit != nil {
			l.items = append(l.items, listItem{end: item.end, unit: item.unit})
		}
		if item.err != nil {
			l.items = append(l.items, listItem{end: item.end, err: item.err})
		}
		l.next = item.end
	}
	if l.next == l.section.Size {
		l.window = nil
		l.complete.Store(true)
	}
	return l.items, nil
}

// readNext reads what lies at l.next. For padding the item has neither a unit nor an error. It has both if zeros
// have overwritten the last entries of the unit.
func (l *unitList) readNext() listItem {
	piece := l.section.PieceAt(l.next)
	item := l.readInPiece(piece)
	if item.unit == nil && item.err == nil || work.IsTransient(item.err) {
		return item
	}
	if err := l.set.reserve("units", 1, unitCost); err != nil {
		return l.failRest(err)
	}
	if item.err != nil && piece.Compression != 0 {
		// A damaged compressed stream first shows as a bad header. Loading the rest checks the
		// checksum, whose error names the real cause.
		if _, err := l.section.Load(); err != nil {
			return l.failRest(err)
		}
	}
	return item
}

// readInPiece decodes what lies at l.next. piece is the ELF section that holds that offset: l.section joins
// all ELF sections of one name, but no unit spans two.
func (l *unitList) readInPiece(piece *object.Piece) listItem {
	head, err := l.peek(l.next, die.MaxHeaderSize, piece.End())
	if err != nil {
		return l.failRest(err)
	}
	if length := head[:min(len(head), lengthSize)]; wire.AllZeros(length) {
		return l.readZeros(piece)
	}
	header, err := l.decodeHeader(head, l.next, piece)
	if err != nil || header.Length == 0 {
		return listItem{end: cmp.Or(header.End, piece.End()), err: err}
	}
	u, err := l.set.newUnit(header, l.section, piece.Base)
	if err == nil {
		err = u.checkRelocations()
	}
	if err != nil {
		return listItem{end: header.End, err: err}
	}
	return listItem{end: header.End, unit: u, err: l.tailError(u, piece)}
}

// failRest returns an item that covers the rest of the section with err, so that no more units are listed.
func (l *unitList) failRest(err error) listItem { return listItem{end: l.section.Size, err: err} }

func (l *unitList) decodeHeader(head []byte, off uint64, piece *object.Piece) (die.Header, error) {
	file := l.set.File
	section := &wire.Section{File: file.Name, Name: l.section.Name, BigEndian: file.BigEndian(), Data: head}
	return die.ReadHeader(section, off, piece.End(), l.section == l.set.Types)
}

// peek returns bytes of the section that start at off and do not pass the offset limit. It returns at
// least minSize bytes, unless limit comes sooner. The next peek overwrites them.
func (l *unitList) peek(off, minSize, limit uint64) ([]byte, error) {
	if off < l.windowAt || min(off+minSize, limit) > l.windowAt+uint64(len(l.window)) {
		size := min(peekSize, l.section.Size-off)
		l.window, l.windowAt = slices.Grow(l.window[:0], int(size))[:size], off
		if err := l.section.Peek(l.window, off); err != nil {
			l.window = l.window[:0]
			return nil, err
		}
	}
	return l.window[off-l.windowAt : min(uint64(len(l.window)), limit-l.windowAt)], nil
}

func (set *SectionSet) newUnit(header die.Header, section *object.Section, pieceBase uint64) (u *Unit, err error) {
	u = &Unit{Sections: set, Source: section, PieceBase: pieceBase}
	u.Unit = die.Unit{Header: header, Section: section.Bytes(), Nesting: &set.Module.Program.nesting, IsPadding: u.isPadding}
	if set.IsPackage() {
		if u.row, err = set.rowOf(u); err != nil {
			return nil, err
		}
	}
	u.abbrevs = set.abbrevs.slot(tableKey{u.AbbrevTableOffset(), u.Encoding})
	return u, nil
}

package program

import (
	"bytes"
	"cmp"
	"iter"
	"slices"
	"sort"
	"sync"
	"sync/atomic"

	"github.com/dwarfdump/dwarfdump/internal/decode/die"
	"github.com/dwarfdump/dwarfdump/internal/decode/unitindex"
	"github.com/dwarfdump/dwarfdump/internal/decode/wire"
	"github.com/dwarfdump/dwarfdump/internal/object"
	"github.com/dwarfdump/dwarfdump/internal/work"
)

// peekSize covers the headers of many small units with one read.
const peekSize = 1024

// unitCost is about the memory that a unit takes here and in a Data, however small it is.
const unitCost = 1024

// A unitList lists the units of a section as far as they are asked for, so that a dump can
// begin while the section is still being decompressed.
type unitList struct {
	image   *Image
	section *object.Section

	complete   atomic.Bool // once set, items no longer changes
	mu         sync.Mutex
	items      []listed
	next       uint64
	window     []byte // the bytes at windowAt
	windowAt   uint64
	unreadable error // why the last peek failed
}

// listed is a unit, or the reason why the bytes up to end are none.
type listed struct {
	end  uint64
	unit *Unit
	err  error
}

// UnitsOf visits the units of Info or Types as they are read. It yields an error in place of
// a damaged unit, and goes on if it can. A transient error comes last.
func (img *Image) UnitsOf(section *object.Section) iter.Seq2[*Unit, error] {
	list := img.listOf(section)
	return func(yield func(*Unit, error) bool) {
		for i := 0; ; i++ {
			items, err := list.upTo(func() bool { return i < len(list.items) })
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
func (img *Image) allUnits() iter.Seq2[*Unit, error] {
	return func(yield func(*Unit, error) bool) {
		for _, section := range []*object.Section{img.Info, img.Types} {
			for u, err := range img.UnitsOf(section) {
				if !yield(u, err) {
					return
				}
			}
		}
	}
}

// UnitAt returns the unit of Info or Types that holds off, in its header or its entries.
func (img *Image) UnitAt(section *object.Section, off uint64) (*Unit, error) {
	list := img.listOf(section)
	items, err := list.upTo(func() bool { return off < list.next })
	if err != nil {
		return nil, err
	}
	i := sort.Search(len(items), func(i int) bool { return off < items[i].end })
	if i == len(items) || items[i].unit != nil && off < items[i].unit.Offset {
		return nil, noUnitError{section.Bytes().Errorf(off, "no unit lies here")}
	}
	return items[i].unit, items[i].err
}

func (img *Image) listOf(section *object.Section) *unitList {
	if section == img.Types {
		return &img.types
	}
	return &img.info
}

// upTo extends the list until enough says so, and returns it. Its only errors are transient.
func (l *unitList) upTo(enough func() bool) ([]listed, error) {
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
		if item.unit != nil || item.err != nil {
			l.items = append(l.items, item)
		}
		l.next = item.end
	}
	if l.next == l.section.Size {
		l.window = nil
		l.complete.Store(true)
	}
	return l.items, nil
}

// readNext reads what lies at l.next. Padding is neither a unit nor an error.
func (l *unitList) readNext() listed {
	piece := l.section.PieceAt(l.next)
	item := l.readIn(piece)
	if item.unit == nil && item.err == nil || work.IsTransient(item.err) {
		return item
	}
	if err := l.image.reserve("units", 1, unitCost); err != nil {
		return listed{end: l.section.Size, err: err}
	}
	if item.err != nil && piece.Compression != 0 {
		// Damage in a compressed stream shows first as nonsense. Its checksum names the real cause.
		if _, err := l.section.Load(); err != nil {
			return listed{end: l.section.Size, err: err}
		}
	}
	return item
}

func (l *unitList) readIn(piece *object.Piece) listed {
	header, err := l.headerAt(l.next, piece)
	if l.unreadable != nil {
		return listed{end: l.section.Size, err: l.unreadable}
	}
	if header.Length == 0 && (err == nil || piece.End()-l.next < lengthSize) {
		return l.readZeros(piece, err)
	}
	if err != nil {
		return listed{end: cmp.Or(header.End, piece.End()), err: err}
	}
	u, err := l.image.newUnit(header, l.section, piece.Base)
	return listed{header.End, u, err}
}

// lengthSize is the size of a unit's shortest length field.
const lengthSize = 4

// A run of zeros is taken for alignment if it is shorter than the section's own alignment, held
// between these bounds. No unit that describes anything is as short as the lower one.
const (
	leastAlignment = 16
	mostAlignment  = 64
)

// readZeros passes over zeros, and reports them unless they may be alignment. A copy that was
// allocated and never finished has them where its units should be.
func (l *unitList) readZeros(piece *object.Piece, cutShort error) listed {
	end := l.next
	for end < piece.End() {
		window := l.peek(end, piece.End())
		if l.unreadable != nil {
			return listed{end: l.section.Size, err: l.unreadable}
		}
		rest := bytes.TrimLeft(window, "\x00")
		end += uint64(len(window) - len(rest))
		if len(rest) > 0 {
			break
		}
	}
	if end < piece.End() && cutShort != nil {
		return listed{end: piece.End(), err: cutShort}
	}
	if end < piece.End() {
		end = l.startBefore(end, piece)
	}
	if l.unreadable != nil {
		return listed{end: l.section.Size, err: l.unreadable}
	}
	if end-l.next < min(max(piece.Header.Addralign, leastAlignment), mostAlignment) {
		return listed{end: end}
	}
	return listed{end: end, err: l.section.Bytes().Errorf(l.next, "%d bytes of zeros lie where units should be", end-l.next)}
}

// startBefore returns where the unit starts whose first byte that is not zero is at off.
// Its length field may begin with zeros.
func (l *unitList) startBefore(off uint64, piece *object.Piece) uint64 {
	whole := max(off-(off-l.next)%lengthSize, l.next+lengthSize)
	for _, start := range []uint64{whole, off, off - 1, off - 2, off - 3} {
		_, err := l.headerAt(start, piece)
		if l.unreadable != nil || err == nil && start > l.next {
			return start
		}
	}
	return whole
}

func (l *unitList) headerAt(off uint64, piece *object.Piece) (die.Header, error) {
	file := l.image.File
	head := &wire.Section{File: file.Name, Name: l.section.Name, BigEndian: file.BigEndian(), Data: l.peek(off, piece.End())}
	return die.ReadHeader(head, off, piece.End(), l.section == l.image.Types)
}

// peek returns bytes from off on, up to limit: a header's worth at least. It sets l.unreadable.
func (l *unitList) peek(off, limit uint64) []byte {
	l.unreadable = nil
	if off < l.windowAt || min(off+die.MaxHeaderSize, limit) > l.windowAt+uint64(len(l.window)) {
		size := min(peekSize, l.section.Size-off)
		l.window, l.windowAt = slices.Grow(l.window[:0], int(size))[:size], off
		l.unreadable = l.section.Peek(l.window, off)
	}
	if l.unreadable != nil {
		l.window = l.window[:0]
		return nil
	}
	return l.window[off-l.windowAt : min(uint64(len(l.window)), limit-l.windowAt)]
}

func (img *Image) newUnit(header die.Header, section *object.Section, pieceBase uint64) (u *Unit, err error) {
	u = &Unit{Image: img, Source: section, PieceBase: pieceBase}
	u.Unit = die.Unit{Header: header, Section: section.Bytes(), Nesting: &img.Module.Program.nesting}
	if img.IsPackage() {
		if u.row, err = img.rowOf(u); err != nil {
			return nil, err
		}
	}
	u.abbrevs = img.abbrevs.slot(tableKey{u.Part(unitindex.Abbrev).Offset + u.AbbrevOffset, u.Encoding})
	return u, nil
}

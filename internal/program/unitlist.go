package program

import (
	"bytes"
	"iter"
	"sort"
	"sync"
	"sync/atomic"

	"github.com/dwarfdump/dwarfdump/internal/decode/die"
	"github.com/dwarfdump/dwarfdump/internal/decode/unitindex"
	"github.com/dwarfdump/dwarfdump/internal/decode/wire"
	"github.com/dwarfdump/dwarfdump/internal/object"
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

	complete atomic.Bool // once set, items no longer changes
	mu       sync.Mutex
	items    []listed
	next     uint64
	window   []byte // the bytes at windowAt
	windowAt uint64
}

// listed is a unit, or the reason why the bytes up to end are none.
type listed struct {
	end  uint64
	unit *Unit
	err  error
}

// UnitsOf visits the units of Info or Types as they are read. It yields an error in place of
// a damaged unit, and goes on if it can.
func (img *Image) UnitsOf(section *object.Section) iter.Seq2[*Unit, error] {
	list := img.listOf(section)
	return func(yield func(*Unit, error) bool) {
		for i := 0; ; i++ {
			items := list.upTo(func() bool { return i < len(list.items) })
			if i == len(items) || !yield(items[i].unit, items[i].err) {
				return
			}
		}
	}
}

// UnitAt returns the unit of Info or Types that holds off, in its header or its entries.
func (img *Image) UnitAt(section *object.Section, off uint64) (*Unit, error) {
	list := img.listOf(section)
	items := list.upTo(func() bool { return off < list.next })
	i := sort.Search(len(items), func(i int) bool { return off < items[i].end })
	if i == len(items) || items[i].unit != nil && off < items[i].unit.Offset {
		return nil, section.Bytes().Errorf(off, "no unit lies here")
	}
	return items[i].unit, items[i].err
}

func (img *Image) listOf(section *object.Section) *unitList {
	if section == img.Types {
		return &img.types
	}
	return &img.info
}

// upTo extends the list until enough says so, and returns it.
func (l *unitList) upTo(enough func() bool) []listed {
	if l.complete.Load() {
		return l.items
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	for l.next < l.section.Size && !enough() {
		l.extend()
	}
	if l.next == l.section.Size {
		l.window = nil
		l.complete.Store(true)
	}
	return l.items
}

func (l *unitList) extend() {
	piece := l.section.PieceAt(l.next)
	head, err := l.peek(piece.End())
	if err != nil {
		l.next = l.section.Size
		l.items = append(l.items, listed{end: l.next, err: err})
		return
	}
	inTypes := l.section == l.image.Types
	header, err := die.ReadHeader(head, l.next, piece.End(), inTypes)
	if l.next = header.End; header.End == 0 {
		l.next = piece.End()
	}
	if err == nil && header.Length == 0 {
		l.skipPadding(piece.End())
		return
	}
	if err := l.image.reserve("units", 1, unitCost); err != nil {
		l.next = l.section.Size
		l.items = append(l.items, listed{end: l.next, err: err})
		return
	}
	var u *Unit
	if err == nil {
		u, err = l.image.newUnit(header, l.section, piece.Base)
	}
	if err != nil && !l.image.File.Relocatable() && l.section.Pieces[0].Compression != 0 {
		// Damage in a compressed stream shows first as nonsense. Its checksum names the real cause.
		if _, loadErr := l.section.Load(); loadErr != nil {
			err, l.next = loadErr, l.section.Size
		}
	}
	l.items = append(l.items, listed{l.next, u, err})
}

// skipPadding passes over the zero lengths that follow in the window.
func (l *unitList) skipPadding(limit uint64) {
	const lengthSize = 4
	rest := l.window[l.next-l.windowAt : min(uint64(len(l.window)), limit-l.windowAt)]
	l.next += uint64(len(rest)-len(bytes.TrimLeft(rest, "\x00"))) / lengthSize * lengthSize
}

func (l *unitList) peek(limit uint64) (*wire.Section, error) {
	end := min(l.next+die.MaxHeaderSize, limit)
	if end > l.windowAt+uint64(len(l.window)) {
		size := min(peekSize, l.section.Size-l.next)
		if l.window == nil {
			l.window = make([]byte, size)
		}
		l.window, l.windowAt = l.window[:size], l.next
		if err := l.section.Peek(l.window, l.next); err != nil {
			return nil, err
		}
	}
	file := l.image.File
	return &wire.Section{File: file.Name, Name: l.section.Name, BigEndian: file.BigEndian(), Data: l.window[l.next-l.windowAt : end-l.windowAt]}, nil
}

func (img *Image) newUnit(header die.Header, section *object.Section, pieceBase uint64) (u *Unit, err error) {
	u = &Unit{Image: img, Source: section, PieceBase: pieceBase}
	u.Unit = die.Unit{Header: header, Section: section.Bytes(), Nesting: &img.Module.Program.nesting}
	if img.IsPackage() {
		if u.row, err = img.rowOf(u); err != nil {
			return nil, err
		}
	}
	u.abbrevs = img.abbrevs.slot(&img.mu, tableKey{u.Part(unitindex.Abbrev).Offset + u.AbbrevOffset, u.Encoding})
	return u, nil
}

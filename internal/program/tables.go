package program

import (
	"errors"
	"sync/atomic"

	"github.com/dwarfdump/dwarfdump/internal/base/work"
	"github.com/dwarfdump/dwarfdump/internal/decode/die"
	"github.com/dwarfdump/dwarfdump/internal/decode/wire"
)

// sharedTables holds the abbreviation tables or the line table headers of a SectionSet, so that units
// that name the same offset share one decoded table. It has at most one slot for each unit, so the
// input bounds its size.
type sharedTables[T any] struct {
	slots        work.Keyed[tableKey, *tableSlot[T]]
	end          func(*T) uint64 // where the decoded part of a table ends in its section
	bytesDecoded atomic.Uint64   // how many bytes of the section were decoded; a table that is decoded again counts once
}

// A tableKey identifies a decoded table. The same bytes decode differently under another encoding.
type tableKey struct {
	offset   uint64
	encoding die.Encoding
}

func (t *sharedTables[T]) slot(key tableKey) *tableSlot[T] {
	s := t.slots.Make(key, func() *tableSlot[T] { return &tableSlot[T]{owner: t, offset: key.offset} })
	s.users.Add(1)
	return s
}

// overlapTooMuch reports whether the tables decoded so far add up to many times the size of their section. No
// new table is decoded after that. Otherwise a hostile file, whose units start their tables at every
// offset of one long table, would cost quadratic time and memory.
func (t *sharedTables[T]) overlapTooMuch(section *wire.Section) bool {
	const maxOverlap, slack = 8, 64 << 10
	return t.bytesDecoded.Load() > maxOverlap*section.Size()+slack
}

// maxDecodes is how often a table is decoded before release stops dropping it. A scan releases each
// table to save memory, but a table that many units share must not be decoded again for each.
const maxDecodes = 4

// A tableSlot holds one table from its decoding until its release.
type tableSlot[T any] struct {
	owner    *sharedTables[T]
	offset   uint64
	table    work.Droppable[*T]
	decodes  atomic.Int32 // how often the table has been decoded
	users    atomic.Int32 // how many units have asked for the slot
	searched atomic.Bool  // Unit.readRoot has searched the table for one abbreviation
}

// get returns the table. It calls read to decode the table if need be, and keeps the result until release.
func (s *tableSlot[T]) get(section *wire.Section, read func() (*T, error)) (*T, error) {
	return s.table.Get(func() (*T, error) { return s.decode(section, read) })
}

// decode calls read and counts the bytes that it decoded, but does not keep the table. It refuses a
// new table with ErrTooLarge once the tables overlap too much.
func (s *tableSlot[T]) decode(section *wire.Section, read func() (*T, error)) (*T, error) {
	if s.decodes.Load() == 0 && s.owner.overlapTooMuch(section) {
		return nil, section.TooLargef(s.offset, "the tables of the units overlap many times over")
	}
	table, err := read()
	if work.IsTransient(err) {
		return nil, err
	}
	end := s.offset
	if err == nil {
		end = s.owner.end(table)
	} else if e, ok := errors.AsType[*wire.Error](err); ok && e.Section == section.Name {
		end = max(end, min(e.Offset, section.Size())) // a damaged table was read as far as the damage
	}
	if s.decodes.Add(1) == 1 {
		s.owner.bytesDecoded.Add(end - s.offset)
	}
	return table, err
}

// release drops the table, unless it has been decoded maxDecodes times. An error is kept, since it takes
// no room.
func (s *tableSlot[T]) release() {
	if _, ok := s.table.Peek(); ok && s.decodes.Load() < maxDecodes {
		s.table.Drop()
	}
}

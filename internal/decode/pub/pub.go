// Package pub decodes .debug_pubnames and .debug_pubtypes (DWARF 4, section 6.1.1)
// and their GNU variants.
//
// It imports only wire.
package pub

import (
	"iter"

	"github.com/dwarfdump/dwarfdump/internal/decode/wire"
)

// A Set is the names of one unit. It visits them with Next.
type Set struct {
	Length     uint64 // the unit_length field
	OffsetSize uint8
	Version    uint16
	UnitOffset uint64
	UnitSize   uint64
	Entry

	cursor wire.Cursor
	gnu    bool
}

// An Entry is one name.
type Entry struct {
	Offset uint64 // counts from the unit's header
	Name   []byte

	// Only the GNU variants have these.
	Static bool
	Kind   uint8 // a symbol kind of .gdb_index, below 8
}

// Sets yields each set of the section. After a faulty set it goes on if the set's length is sound.
func Sets(section *wire.Section, gnu bool) iter.Seq2[*Set, error] {
	return func(yield func(*Set, error) bool) {
		for c := section.At(0); c.More(); {
			body, size := c.Contribution()
			s := &Set{Length: body.Len(), OffsetSize: size, gnu: gnu}
			s.Version, s.UnitOffset, s.UnitSize = body.U16(), body.Uint(size), body.Uint(size)
			if s.cursor = body; !yield(s, body.Err()) {
				return
			}
		}
	}
}

// Next moves to the next name. It returns false at the end of the set and on an error.
func (s *Set) Next() bool {
	c := &s.cursor
	if !c.More() {
		return false
	}
	// GCC writes an offset of 0 for a name in a type unit, so only the end of the set tells
	// the terminator from a name. Zeros up to there are padding.
	if s.Offset = c.Uint(s.OffsetSize); s.Offset == 0 && !s.nameFollows() {
		c.Seek(c.End())
		return false
	}
	if s.gnu {
		flags := c.U8()
		s.Static, s.Kind = flags>>7 != 0, flags>>4&7
	}
	s.Name = c.String()
	return c.Err() == nil
}

func (s *Set) nameFollows() bool {
	peek := s.cursor
	return peek.U16() != 0
}

// Err returns the error that ended the set, if any.
func (s *Set) Err() error { return s.cursor.Err() }

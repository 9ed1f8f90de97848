// Package pub decodes .debug_pubnames and .debug_pubtypes (DWARF 4, section 6.1.1), which list the
// global names of each unit, and their variants .debug_gnu_pubnames and .debug_gnu_pubtypes.
package pub

import (
	"iter"

	"github.com/dwarfdump/dwarfdump/internal/decode/wire"
)

// A Set is the names of one unit. Each call of Next puts the next name in its Entry.
type Set struct {
	Length     uint64 // the unit_length field
	OffsetSize uint8
	Version    uint16
	UnitOffset uint64 // in .debug_info
	UnitSize   uint64
	Entry

	cursor wire.Cursor
	gnu    bool
}

// An Entry is one name.
type Entry struct {
	Offset uint64 // of the named DIE, counted from the unit's header
	Name   []byte

	// Only the GNU variants have these.
	Static bool
	Kind   uint8 // as in .gdb_index: 1 for a type, 2 a variable, 3 a function; always below 8
}

// Sets yields each set of the section, which is of a GNU variant if gnu is true. After a damaged
// set it goes on, unless the set's length is what is damaged.
func Sets(section *wire.Section, gnu bool) iter.Seq2[*Set, error] {
	return wire.Contributions(section, func(c *wire.Cursor) (*Set, error) {
		body, size := c.Contribution()
		s := &Set{Length: body.Len(), OffsetSize: size, gnu: gnu}
		s.Version, s.UnitOffset, s.UnitSize = body.U16(), body.Uint(size), body.Uint(size)
		if s.Version == 0 {
			body.FailZeros(body.End()-s.Length, "the header of a set of names")
		}
		s.cursor = body
		return s, body.Err()
	})
}

// Next moves to the next name. It returns false at the end of the set and on an error.
func (s *Set) Next() bool {
	c := &s.cursor
	if !c.More() {
		return false
	}
	// An offset of 0 should end the set, but GCC also writes 0 for a name in a type unit. So 0 ends
	// the set only if the next two bytes are zero or missing.
	start := c.Pos()
	if s.Offset = c.Uint(s.OffsetSize); s.Offset == 0 && !s.nameFollows() {
		if c.Len() >= 4 && c.InZeros(start) { // fewer bytes may be padding
			c.FailZeros(start, "names")
		}
		c.Seek(c.End())
		return false
	}
	if s.gnu {
		flags := c.U8()
		s.Static, s.Kind = flags>>7 != 0, flags>>4&7
	}
	if s.Name = c.String(); len(s.Name) == 0 && c.InZeros(c.Pos()-1) && c.Len() > uint64(s.OffsetSize) {
		c.FailZeros(start, "names")
	}
	return c.Err() == nil
}

func (s *Set) nameFollows() bool {
	peek := s.cursor
	return peek.U16() != 0
}

// Err returns the error that ended the set, if any.
func (s *Set) Err() error { return s.cursor.Err() }

// Package indexed decodes the tables of .debug_addr and .debug_str_offsets (DWARF 5, sections 7.27
// and 7.26): the arrays from which DW_FORM_addrx and DW_FORM_strx select an address or a string.
package indexed

import (
	"github.com/dwarfdump/dwarfdump/internal/decode/die"
	"github.com/dwarfdump/dwarfdump/internal/decode/wire"
)

// A Table is one such array, with its header.
type Table struct {
	die.Encoding
	Length uint64      // the unit_length field
	Items  wire.Cursor // a whole number of addresses or offsets
}

// HeaderSize returns the size of a table's header in either section, given the size of an offset: 4
// or 8.
func HeaderSize(offsetSize uint8) uint64 { return 2 * uint64(offsetSize) }

// ReadAddresses decodes the header of the .debug_addr table at c, and moves c to the next table.
func ReadAddresses(c *wire.Cursor) (Table, error) {
	start := c.Pos()
	t := readCommon(c)
	t.AddrSize = t.Items.U8()
	if t.Items.U8() != 0 {
		t.Items.Failf(start, "segmented addresses are not supported")
	}
	return t, t.check(start, t.AddrSize)
}

// ReadStringOffsets decodes the header of the .debug_str_offsets table at c, and moves c to the
// next table.
func ReadStringOffsets(c *wire.Cursor) (Table, error) {
	start := c.Pos()
	t := readCommon(c)
	t.Items.Skip(2) // padding
	return t, t.check(start, t.OffsetSize)
}

// CheckStringOffsets returns an error if zeros have overwritten some of the offsets at items, each of width bytes. A table
// lists each string once, and only one string lies at offset 0.
func CheckStringOffsets(items wire.Cursor, width uint8) error {
	for seen := false; items.Len() >= uint64(width); {
		if at := items.Pos(); items.Uint(width) == 0 {
			if seen && items.InZeros(at) {
				return items.Section().ZerosError(at, "the offsets of strings")
			}
			seen = true
		}
	}
	return nil
}

func readCommon(c *wire.Cursor) (t Table) {
	t.Items, t.OffsetSize = c.Contribution()
	t.Length = t.Items.Len()
	t.Version = t.Items.U16()
	return t
}

func (t *Table) check(start uint64, itemSize uint8) error {
	switch {
	case t.Version != 5:
		t.Items.Failf(start, "unsupported table version %d", t.Version)
	case itemSize == 0 || itemSize > 8:
		t.Items.Failf(start, "unsupported address size %d", itemSize)
	case t.Items.Len()%uint64(itemSize) != 0:
		t.Items.Failf(start, "length %#x is not a whole number of %d-byte items", t.Length, itemSize)
	}
	return t.Items.Err()
}

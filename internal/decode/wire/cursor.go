package wire

import (
	"bytes"
	"encoding/binary"
	"math/big"
	"slices"
)

// Values of a unit_length field that are not lengths (DWARF 5, section 7.2.2).
const (
	firstReservedLength = 0xfffffff0
	// Length64 announces the 64-bit format: the length follows in eight bytes.
	Length64 = 0xffffffff
)

// A Cursor reads values from a range of a section. Its first error sticks: the cursor moves to its
// end and every later read gives zero, so a decoder runs straight through and checks Err once. All
// offsets count from the start of the section. A copy of a Cursor reads on independently.
type Cursor struct {
	data    []byte // the section, cut at the cursor's end
	pos     int
	big     bool
	section *Section
	err     error
}

// Section returns the section that the cursor reads.
func (c *Cursor) Section() *Section { return c.section }

// Pos returns the offset of the next byte.
func (c *Cursor) Pos() uint64 { return uint64(c.pos) }

// End returns the offset at which the cursor's range ends.
func (c *Cursor) End() uint64 { return uint64(len(c.data)) }

// Len returns the number of bytes left.
func (c *Cursor) Len() uint64 { return uint64(len(c.data) - c.pos) }

// More reports whether any byte is left. It is false after an error.
func (c *Cursor) More() bool { return c.pos < len(c.data) }

// Err returns the first error.
func (c *Cursor) Err() error { return c.err }

// Fail makes err the cursor's error, unless err is nil or the cursor has one already.
func (c *Cursor) Fail(err error) {
	if c.err == nil && err != nil {
		c.err, c.pos = err, len(c.data)
	}
}

// Failf is like Fail, with an *Error that it makes for the offset off.
func (c *Cursor) Failf(off uint64, format string, args ...any) {
	if c.err == nil {
		c.Fail(c.section.Errorf(off, format, args...))
	}
}

// truncated is kept out of line so that its callers stay small enough to be inlined.
//
//go:noinline
func (c *Cursor) truncated() { c.Failf(c.Pos(), "unexpected end of data") }

// Seek moves to off, forwards or backwards. It fails if off lies past the cursor's end.
func (c *Cursor) Seek(off uint64) {
	if off > c.End() {
		c.Failf(off, "out of bounds (the data ends at %#x)", c.End())
	} else if c.err == nil {
		c.pos = int(off)
	}
}

// Skip passes over n bytes.
func (c *Cursor) Skip(n uint64) {
	if n > uint64(len(c.data)-c.pos) {
		c.truncated()
		return
	}
	c.pos += int(n)
}

// Bytes returns the next n bytes, which alias the section.
func (c *Cursor) Bytes(n uint64) []byte {
	if n > c.Len() {
		c.truncated()
		return nil
	}
	start := c.pos
	c.pos += int(n)
	return c.data[start:c.pos:c.pos]
}

// Rest returns the bytes that are left, which alias the section. It does not move the cursor.
func (c *Cursor) Rest() []byte { return c.data[c.pos:] }

// Sub returns a cursor over the next n bytes, and moves c past them. If fewer are left, both
// cursors fail. Later errors of one cursor do not affect the other.
func (c *Cursor) Sub(n uint64) Cursor {
	sub := *c
	if c.Skip(n); c.err != nil {
		return *c
	}
	sub.data = c.data[:c.pos]
	return sub
}

// String reads a NUL-terminated string and returns it without the terminator.
func (c *Cursor) String() []byte {
	n := bytes.IndexByte(c.data[c.pos:], 0)
	if n < 0 {
		c.Failf(c.Pos(), "string has no terminator")
		return nil
	}
	c.pos += n + 1
	return c.data[c.pos-n-1 : c.pos-1 : c.pos-1]
}

// U8 reads one byte.
func (c *Cursor) U8() uint8 {
	if c.pos >= len(c.data) {
		c.truncated()
		return 0
	}
	c.pos++
	return c.data[c.pos-1]
}

// U16 reads two bytes.
func (c *Cursor) U16() uint16 { return uint16(c.Uint(2)) }

// U32 reads four bytes.
func (c *Cursor) U32() uint32 { return uint32(c.Uint(4)) }

// U64 reads eight bytes.
func (c *Cursor) U64() uint64 { return c.Uint(8) }

// Uint reads an unsigned integer in the section's byte order. size is its width in bytes, and one
// above 8 fails.
func (c *Cursor) Uint(size uint8) uint64 {
	// One wide load and a shift serve every size, with no branch on it.
	if rest := c.data[c.pos:]; len(rest) >= 8 && size-1 < 8 {
		c.pos += int(size)
		unused := (64 - 8*size) & 63
		if c.big {
			return binary.BigEndian.Uint64(rest) >> unused
		}
		return binary.LittleEndian.Uint64(rest) << unused >> unused
	}
	return c.uintNearEnd(size)
}

func (c *Cursor) uintNearEnd(size uint8) (v uint64) {
	if size > 8 {
		c.Failf(c.Pos(), "an integer of %d bytes is not supported", size)
	}
	for i, b := range c.Bytes(uint64(size)) {
		if c.big {
			v = v<<8 | uint64(b)
		} else {
			v |= uint64(b) << (8 * i)
		}
	}
	return v
}

// Int is like Uint, for a two's complement integer.
func (c *Cursor) Int(size uint8) int64 {
	unused := (64 - 8*size) & 63
	return int64(c.Uint(size)<<unused) >> unused
}

// ULEB reads an unsigned LEB128 number (DWARF 5, section 7.6): seven bits a byte, lowest first,
// with the top bit set in all bytes but the last. Padding is allowed, but the value must fit 64
// bits.
func (c *Cursor) ULEB() uint64 {
	if c.pos < len(c.data) && c.data[c.pos] < 0x80 {
		c.pos++
		return uint64(c.data[c.pos-1])
	}
	return c.longULEB()
}

// ULEBPair reads two unsigned LEB128 numbers. It is quick if each takes one byte, as the attribute
// and the form in an abbreviation nearly always do.
func (c *Cursor) ULEBPair() (first, second uint64) {
	if rest := c.data[c.pos:]; len(rest) >= 2 && rest[0]|rest[1] < 0x80 {
		c.pos += 2
		return uint64(rest[0]), uint64(rest[1])
	}
	return c.ULEB(), c.ULEB()
}

func (c *Cursor) longULEB() (v uint64) {
	shift := uint(0)
	for i, b := range c.data[c.pos:] {
		if shift < 56 { // cannot overflow yet
			if v |= uint64(b&0x7f) << shift; b < 0x80 {
				c.pos += i + 1
				return v
			}
			shift += 7
			continue
		}
		bits := uint64(b & 0x7f)
		if bits<<shift>>shift != bits {
			c.Failf(c.Pos(), "LEB128 value overflows 64 bits")
			return 0
		}
		v |= bits << shift
		if b < 0x80 {
			c.pos += i + 1
			return v
		}
		shift = min(shift+7, 64)
	}
	c.truncated()
	return 0
}

// SLEB reads a signed LEB128 number. Compilers also write unsigned 64-bit constants this way, so
// values up to 2^64-1 are accepted, and come back as the int64 with the same bits.
func (c *Cursor) SLEB() (v int64) {
	shift := uint(0)
	for i, b := range c.data[c.pos:] {
		if bits := b & 0x7f; shift >= 63 && bits != 0 && bits != 0x7f && (shift > 63 || bits != 1) {
			c.Failf(c.Pos(), "LEB128 value overflows 64 bits")
			return 0
		}
		v |= int64(b&0x7f) << shift
		shift = min(shift+7, 64)
		if b < 0x80 {
			if b&0x40 != 0 {
				v |= -1 << shift
			}
			c.pos += i + 1
			return v
		}
	}
	c.truncated()
	return 0
}

// InitialLength reads a unit_length field (DWARF 5, section 7.4). The field also tells the 32-bit
// format from the 64-bit one, and so gives the size of the offsets that follow: 4 or 8.
func (c *Cursor) InitialLength() (length uint64, offsetSize uint8) {
	start := c.Pos()
	switch length = c.Uint(4); {
	case length == Length64:
		return c.U64(), 8
	case length >= firstReservedLength:
		c.Failf(start, "reserved unit length %#x", length)
		return 0, 4
	}
	return length, 4
}

// Contribution reads a unit_length field, returns a cursor over the bytes that it covers, and moves
// c past them. If the length is damaged, both cursors fail.
func (c *Cursor) Contribution() (body Cursor, offsetSize uint8) {
	start := c.Pos()
	length, offsetSize := c.InitialLength()
	if length > c.Len() {
		c.Failf(start, "length %#x runs past the end of the section", length)
	}
	return c.Sub(length), offsetSize
}

// BigUint decodes an unsigned number of any width.
func BigUint(data []byte, bigEndian bool) *big.Int {
	if !bigEndian {
		data = slices.Clone(data)
		slices.Reverse(data)
	}
	return new(big.Int).SetBytes(data)
}

// AppendSLEB appends v as a signed LEB128 number. An unsigned one is what binary.AppendUvarint appends.
func AppendSLEB(b []byte, v int64) []byte {
	for ; v < -0x40 || v >= 0x40; v >>= 7 {
		b = append(b, byte(v)|0x80)
	}
	return append(b, byte(v)&0x7f)
}

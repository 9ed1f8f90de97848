// Package lists decodes range lists and location lists of every version
// (DWARF 5, sections 2.6.2, 2.17.3, 7.28 and 7.29).
//
// It imports only wire and die.
package lists

import (
	"github.com/dwarfdump/dwarfdump/internal/decode/die"
	"github.com/dwarfdump/dwarfdump/internal/decode/wire"
)

// A Format is the encoding of a list, which follows from its section and its unit's version.
type Format uint8

// The formats.
const (
	Ranges   Format = iota // .debug_ranges
	RngLists               // .debug_rnglists
	Loc                    // .debug_loc
	LocGNU                 // .debug_loc.dwo
	LocLists               // .debug_loclists
)

// A Kind is the kind of a list entry, numbered as DW_LLE. Entries of the older formats
// get the kind that means the same.
type Kind uint8

// The kinds.
const (
	EndOfList Kind = iota
	BaseAddressx
	StartxEndx
	StartxLength
	OffsetPair
	DefaultLocation
	BaseAddress
	StartEnd
	StartLength
	ViewPair // GCC's -gvariable-location-views=incompat5
)

// IsRange reports whether entries of the kind cover addresses.
func (k Kind) IsRange() bool {
	return StartxEndx <= k && k <= OffsetPair || k == StartEnd || k == StartLength
}

// An Entry is one entry of a list.
type Entry struct {
	Offset uint64 // in the section
	Kind   Kind
	A, B   uint64 // the operands as encoded

	// Low and High bound a range; for a base entry Low is the new base. They are valid
	// if Resolved, which is false where they need an address that is not at hand.
	Low, High uint64
	Resolved  bool
	Dead      bool // the range starts at, or counts from, the tombstone of discarded code

	Expr       []byte // of a location list entry; aliases the section
	ExprOffset uint64
}

// Addresses resolves indexes into .debug_addr.
type Addresses interface {
	// LookupAddress returns false and no error if the table is not at hand, as in a
	// split unit without its skeleton.
	LookupAddress(index uint64) (addr uint64, ok bool, err error)
}

// A Reader visits the entries of one list, its terminator included.
type Reader struct {
	Entry
	Base    uint64 // the base address in force; set it before the first Next
	HasBase bool

	cursor    wire.Cursor
	format    Format
	enc       die.Encoding
	addresses Addresses
	done      bool
}

// NewReader returns a reader of the list at c. addresses may be nil.
func NewReader(c wire.Cursor, format Format, enc die.Encoding, addresses Addresses) Reader {
	return Reader{cursor: c, format: format, enc: enc, addresses: addresses}
}

// Format returns the list's format.
func (r *Reader) Format() Format { return r.format }

// Section returns the section that holds the list.
func (r *Reader) Section() *wire.Section { return r.cursor.Section() }

// Pos returns the offset of the next entry.
func (r *Reader) Pos() uint64 { return r.cursor.Pos() }

// Err returns the error that ended the list, if any.
func (r *Reader) Err() error { return r.cursor.Err() }

// Next moves to the next entry. It returns false after the terminator and on an error.
func (r *Reader) Next() bool {
	if r.done {
		return false
	}
	c := &r.cursor
	r.Entry = Entry{Offset: c.Pos()}
	if r.format == Ranges || r.format == Loc {
		r.readPair()
	} else {
		r.readCoded()
	}
	if r.format >= Loc && (r.Kind.IsRange() || r.Kind == DefaultLocation) {
		var size uint64
		if r.format == LocLists {
			size = c.ULEB()
		} else {
			size = c.Uint(2)
		}
		r.ExprOffset = c.Pos()
		r.Expr = c.Bytes(size)
	}
	r.resolve()
	r.done = r.Kind == EndOfList || c.Err() != nil
	return c.Err() == nil
}

func (r *Reader) readPair() {
	r.A, r.B = r.cursor.Uint(r.enc.AddrSize), r.cursor.Uint(r.enc.AddrSize)
	switch {
	case r.A|r.B == 0:
		r.Kind = EndOfList
	case r.A == r.enc.MaxAddress():
		r.Kind, r.A, r.B = BaseAddress, r.B, 0
	default:
		r.Kind = OffsetPair
	}
}

func (r *Reader) readCoded() {
	c := &r.cursor
	code := c.U8()
	r.Kind = Kind(code)
	last := ViewPair
	if r.format == RngLists {
		last = StartLength - 1
		if r.Kind >= DefaultLocation { // DW_RLE has no default entry, so its later codes are one lower
			r.Kind++
		}
	}
	if code > uint8(last) {
		c.Failf(r.Offset, "unknown list entry kind %#x", code)
		return
	}
	switch r.Kind {
	case BaseAddressx:
		r.A = c.ULEB()
	case StartxLength:
		if r.A = c.ULEB(); r.format == LocGNU {
			r.B = c.Uint(4)
		} else {
			r.B = c.ULEB()
		}
	case StartxEndx, OffsetPair, ViewPair:
		r.A, r.B = c.ULEB(), c.ULEB()
	case BaseAddress:
		r.A = c.Uint(r.enc.AddrSize)
	case StartEnd:
		r.A, r.B = c.Uint(r.enc.AddrSize), c.Uint(r.enc.AddrSize)
	case StartLength:
		r.A, r.B = c.Uint(r.enc.AddrSize), c.ULEB()
	}
}

func (r *Reader) resolve() {
	tombstone := r.enc.MaxAddress()
	switch r.Kind {
	case OffsetPair:
		r.Low, r.High, r.Resolved = r.Base+r.A, r.Base+r.B, r.HasBase
		r.Dead = r.Base == tombstone || r.A == tombstone-1 && r.format != RngLists && r.format != LocLists
		return
	case BaseAddress, StartEnd, StartLength:
		r.Low, r.Resolved = r.A, true
	case BaseAddressx, StartxEndx, StartxLength:
		r.Low, r.Resolved = r.address(r.A)
	}
	switch r.Kind {
	case BaseAddress, BaseAddressx:
		r.Base, r.HasBase = r.Low, r.Resolved
	case StartEnd:
		r.High = r.B
	case StartLength, StartxLength:
		r.High = r.Low + r.B
	case StartxEndx:
		r.High, r.Resolved = r.address(r.B)
	}
	r.Dead = r.Low == tombstone
}

func (r *Reader) address(index uint64) (uint64, bool) {
	if r.addresses == nil {
		return 0, false
	}
	addr, ok, err := r.addresses.LookupAddress(index)
	r.cursor.Fail(err)
	return addr, ok
}

// A Header starts a contribution to .debug_rnglists or .debug_loclists.
type Header struct {
	die.Encoding
	Offset      uint64
	Length      uint64
	SegmentSize uint8
	OffsetCount uint32
	Base        uint64 // where the array of offsets starts; they count from here too
	First       uint64 // the first list
	End         uint64
}

// HeaderSize returns the size of a Header in that format.
func HeaderSize(offsetSize uint8) uint64 { return 2*uint64(offsetSize) + 4 }

// ReadHeader decodes the header at c, and moves c to the next one.
func ReadHeader(c *wire.Cursor) (Header, error) {
	h := Header{Offset: c.Pos()}
	body, offsetSize := c.Contribution()
	h.Length, h.End, h.OffsetSize = body.Len(), body.End(), offsetSize
	h.Version, h.AddrSize, h.SegmentSize, h.OffsetCount = body.U16(), body.U8(), body.U8(), body.U32()
	h.Base = body.Pos()
	body.Skip(uint64(h.OffsetCount) * uint64(offsetSize))
	h.First = body.Pos()
	if h.Version != 5 {
		body.Failf(h.Offset, "unsupported list table version %d", h.Version)
	}
	if h.AddrSize == 0 || h.AddrSize > 8 {
		body.Failf(h.Offset, "unsupported address size %d", h.AddrSize)
	}
	return h, body.Err()
}

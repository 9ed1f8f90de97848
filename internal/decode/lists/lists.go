// Package lists decodes range lists and location lists of every version (DWARF 5, sections 2.6.2,
// 2.17.3, 7.28 and 7.29).
//
// A range list gives the addresses of code that is not in one piece. A location list gives, for
// each of several ranges, an expression that says where a variable lives. In this package an entry
// is one item of such a list, not a DIE.
package lists

import (
	"github.com/dwarfdump/dwarfdump/internal/decode/die"
	"github.com/dwarfdump/dwarfdump/internal/decode/wire"
)

// A Format is the encoding of a list, which follows from its section and its unit's version.
type Format uint8

// The formats. Those from Loc on are location lists.
const (
	Ranges   Format = iota // .debug_ranges, before version 5
	RngLists               // .debug_rnglists
	Loc                    // .debug_loc, before version 5
	LocGNU                 // .debug_loc.dwo, of GNU's split DWARF for version 4
	LocLists               // .debug_loclists
)

// A Kind is the kind of a list entry, numbered as the DW_LLE constants are. An entry of another
// format gets the kind that means the same.
type Kind uint8

// The kinds, with the operands A and B of each. An index selects an address from .debug_addr.
const (
	EndOfList       Kind = iota
	BaseAddressx         // the index of the base address for the entries that follow
	StartxEndx           // the indexes of the start and of the end
	StartxLength         // the index of the start, and the length
	OffsetPair           // the start and the end, counted from the base address
	DefaultLocation      // no operands: the location wherever no other entry applies
	BaseAddress          // the base address for the entries that follow
	StartEnd             // the start and the end
	StartLength          // the start and the length
	ViewPair             // two of GCC's view numbers, which tell the states at one address apart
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

	// Low and High are the range [Low, High). For an entry that sets the base address, Low is the
	// new base. They are valid only if Resolved, which is false if they need a base address or a
	// .debug_addr that the Reader was not given.
	Low, High uint64
	Resolved  bool
	// Tombstoned says that the entry describes code that the linker dropped: its start or its base is a
	// tombstone, which a linker writes in place of the real address. A tombstone is the highest
	// address, or, for a start before version 5, the one below it.
	Tombstoned bool

	Expr       []byte // the expression of a location list entry; aliases the section
	ExprOffset uint64 // of Expr, in the section
}

// Addresses resolves indexes into .debug_addr.
type Addresses interface {
	// LookupAddress returns the address with that index. It returns false and no error if there is
	// no table to look in, as for a split unit without its skeleton.
	LookupAddress(index uint64) (addr uint64, ok bool, err error)
}

// A Reader visits the entries of one list, its terminator included.
type Reader struct {
	Entry
	Base    uint64 // the current base address; before the first Next, set it to the unit's DW_AT_low_pc
	HasBase bool   // whether Base is known
	Owner   Owner  // if it is set before the first Next, zeros that overwrote part of the list are an error

	start       uint64
	cursor      wire.Cursor
	format      Format
	enc         die.Encoding
	addresses   Addresses
	done        bool
	restChecked bool // see checkRest
}

// NewReader returns a reader of the list that starts at c. If addresses is nil, entries that hold
// an index are not Resolved.
func NewReader(c wire.Cursor, format Format, enc die.Encoding, addresses Addresses) Reader {
	return Reader{start: c.Pos(), cursor: c, format: format, enc: enc, addresses: addresses}
}

// Format returns the list's format.
func (r *Reader) Format() Format { return r.format }

// Section returns the section that holds the list.
func (r *Reader) Section() *wire.Section { return r.cursor.Section() }

// Pos returns the offset of the next entry.
func (r *Reader) Pos() uint64 { return r.cursor.Pos() }

// Err returns the error that ended the list, if any.
func (r *Reader) Err() error { return r.cursor.Err() }

// Next moves to the next entry. It returns false on an error, and once it has given the terminator.
func (r *Reader) Next() bool {
	if r.done {
		return false
	}
	c := &r.cursor
	if r.Entry = (Entry{Offset: c.Pos()}); r.Offset == r.start && r.Owner != nil {
		r.checkEnd()
	}
	if r.format.IsPairs() {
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
	if r.resolve(); r.Kind != EndOfList && r.Owner != nil && c.More() {
		if r.ExprOffset == c.Pos() && !r.restChecked && c.InZeros(r.ExprOffset-1) {
			r.checkRest()
		}
		if c.More() && c.Rest()[0] == 0 {
			r.checkEnd()
		}
	}
	r.done = r.Kind == EndOfList || c.Err() != nil
	return c.Err() == nil
}

// readPair decodes an entry from before version 5: two addresses, whose values imply the kind.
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

// readCoded decodes an entry that starts with a byte for its kind.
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

// resolve works out the entry's addresses from its operands, and updates the base address.
func (r *Reader) resolve() {
	tombstone := r.enc.MaxAddress()
	switch r.Kind {
	case OffsetPair:
		r.Low, r.High, r.Resolved = r.Base+r.A, r.Base+r.B, r.HasBase
		// Before version 5 a start of all ones would make a base address entry, so the tombstone is one less.
		r.Tombstoned = r.Base == tombstone || r.A == tombstone-1 && r.format != RngLists && r.format != LocLists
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
	r.Tombstoned = r.Low == tombstone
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
	Offset      uint64 // of the header, in the section
	Length      uint64 // the unit_length field
	SegmentSize uint8
	OffsetCount uint32 // the size of the array that DW_FORM_rnglistx or DW_FORM_loclistx indexes
	Base        uint64 // where that array starts; the offsets in it count from here too
	First       uint64 // where the first list starts
	End         uint64 // where the contribution ends
}

// HeaderSize returns the size of an encoded Header, given the size of an offset: 4 or 8.
func HeaderSize(offsetSize uint8) uint64 { return 2*uint64(offsetSize) + 4 }

// ReadHeader decodes the header at c, and moves c to the next contribution.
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

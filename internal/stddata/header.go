package stddata

import (
	"github.com/dwarfdump/dwarfdump/internal/decode/die"
	"github.com/dwarfdump/dwarfdump/internal/decode/wire"
	"github.com/dwarfdump/dwarfdump/internal/program"
)

// getsPlainHeader reports whether the unit gets the header of a plain compile unit in place of its own.
// That is true of the units of split files, and of type units before version 5. The bytes that a
// dwo ID or a signature took become room for the root to grow.
func getsPlainHeader(u *program.Unit) bool {
	return u.Sections.IsDWO || u.IsTypeUnit() && u.Version < 5
}

// versionInData returns the version that the unit has in the Data. Every unit of a split file
// becomes version 5, since debug/dwarf reads DW_AT_addr_base and the other bases only there.
func versionInData(u *program.Unit) uint16 {
	if u.Sections.IsDWO {
		return 5
	}
	return u.Version
}

// headerSize returns the size of the unit's header in the Data.
func headerSize(u *program.Unit) uint64 {
	if !getsPlainHeader(u) {
		return u.First - u.Offset
	}
	const versionAndAddrSize = 2 + 1
	size := initialLengthSize(u.OffsetSize) + versionAndAddrSize + uint64(u.OffsetSize)
	if versionInData(u) >= 5 {
		size++ // the unit type
	}
	return size
}

// initialLengthSize returns the size of a unit_length field: 4, or 12 in the 64-bit format.
func initialLengthSize(offsetSize uint8) uint64 { return 2*uint64(offsetSize) - 4 }

// writeHeader writes the unit's new header, as far as the offset of its abbreviations and the address size.
// The original may go on with a dwo ID or a signature. Those bytes stay, unless getsPlainHeader gives them
// to the root.
func (ub *unitBuilder) writeHeader() {
	u, b := ub.unit, ub.info[ub.start:ub.start] // appending to b writes into ub.info
	if u.OffsetSize == 8 {
		b = ub.append(b, wire.Length64, 4)
	}
	b = ub.append(b, uint64(len(ub.out))-initialLengthSize(u.OffsetSize), u.OffsetSize)
	b = ub.append(b, uint64(versionInData(u)), 2)
	switch {
	case versionInData(u) < 5:
		_ = append(ub.append(b, ub.table.offset, u.OffsetSize), u.AddrSize)
	case getsPlainHeader(u):
		ub.append(append(b, byte(die.UnitCompile), u.AddrSize), ub.table.offset, u.OffsetSize)
	default:
		ub.append(append(b, byte(u.Type), u.AddrSize), ub.table.offset, u.OffsetSize)
	}
}

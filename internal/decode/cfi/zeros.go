package cfi

import (
	"github.com/dwarfdump/dwarfdump/internal/decode/expr"
	"github.com/dwarfdump/dwarfdump/internal/decode/wire"
)

// mostPadding is the most DW_CFA_nop instructions that align a record: an assembler may add seven, and gold four more.
const mostPadding = 11

// On a machine with a link register, Go's linker gives its CIE a fixed length, and pads it with more.
const goCIELength, goCIEPadding = 32, 15

func (r *Record) mayBeGosCIE() bool { return r.Kind == KindCIE && r.Length == goCIELength && r.ID != 0 }

// endsInZeros reports whether a record ends in more zeros than alignment explains.
func (r *Record) endsInZeros() bool {
	rest := r.body.Rest()
	return len(rest) > mostPadding && [mostPadding + 1]byte(rest[len(rest)-mostPadding-1:]) == [mostPadding + 1]byte{} && !r.mayBeGosCIE()
}

// checkNop fails if c, a cursor over the instructions of cie or of one of its FDEs, is at a hole. DW_CFA_nop, which is 0, only
// pads the end of a record. Zig pads each generously so that it can grow, but one hole can end only one record.
func (cie *CIE) checkNop(c *wire.Cursor) {
	if cie.table.padded > 1 || !c.InZeros(c.Pos()) {
		return
	}
	padding := uint64(mostPadding)
	if c.End() == cie.body.End() && cie.mayBeGosCIE() {
		padding = goCIEPadding
	}
	if c.Len() > padding || !c.AtZeros(int(c.Len())) {
		c.FailZeros(c.Pos(), "call frame instructions")
	}
}

// atHole reports whether a length of 0 at off is part of zeros that overwrote records. Such a length also ends .eh_frame,
// and pads .debug_frame, but then only padding follows, or the first CIE of another input of the linker.
func (t *Table) atHole(off uint64) bool {
	const lengthSize, mostPadding = 4, 16
	c := t.section.At(off)
	if !c.InZeros(off) || !c.AtZeros(lengthSize) || t.isAlignedByScript(off+lengthSize) {
		return false
	}
	for c.AtZeros(lengthSize) && c.Pos()-off < mostPadding {
		c.Skip(lengthSize)
	}
	if c.Len() < lengthSize {
		return false
	}
	next := Record{Offset: c.Pos()}
	next.body, next.OffsetSize = c.Contribution()
	t.readID(&next)
	return next.Kind != KindCIE || next.body.Err() != nil || t.readCIE(next).err != nil
}

// isAlignedByScript reports whether only zeros lie from off to the section's end, and may come from an ALIGN in a linker script.
// A smaller alignment than leastAlignment is too often met by chance.
func (t *Table) isAlignedByScript(off uint64) bool {
	const leastAlignment = 64
	rest, end := t.section.Data[off:], t.address+t.section.Size()
	alignment := end & -end
	return t.address != 0 && alignment >= leastAlignment && uint64(len(rest)) < alignment && wire.AllZeros(rest)
}

// checkExpression fails if the expression in r.Block has the operation 0, which does not exist.
func (r *Reader) checkExpression() {
	ops := expr.NewReader(r.Block, r.cie.Encoding(), r.cie.BigEndian())
	for ops.Next() {
	}
	if ops.Code == 0 {
		r.cursor.FailZeros(r.Offset, "an expression")
	}
}

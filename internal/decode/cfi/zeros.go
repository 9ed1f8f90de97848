package cfi

import (
	"bytes"

	"github.com/dwarfdump/dwarfdump/internal/decode/expr"
	"github.com/dwarfdump/dwarfdump/internal/decode/wire"
)

// mostPadding is the most DW_CFA_nop instructions that align a record: an assembler may add seven, and gold four more.
const mostPadding = 11

// endsInZeros reports whether a record ends in more zeros than alignment explains.
func (r *Record) endsInZeros() bool {
	rest := r.body.Rest()
	return len(rest) > mostPadding && [mostPadding + 1]byte(rest[len(rest)-mostPadding-1:]) == [mostPadding + 1]byte{}
}

// checkNop fails if c, a cursor over the instructions of a record, is at a hole. DW_CFA_nop, which is 0, only pads the end of
// a record. Zig pads each generously so that it can grow, but one hole can end only one record.
func (t *Table) checkNop(c *wire.Cursor) {
	if t.padded <= 1 && c.InZeros(c.Pos()) && (c.Len() > mostPadding || len(bytes.TrimLeft(c.Rest(), "\x00")) > 0) {
		c.FailZeros(c.Pos(), "call frame instructions")
	}
}

// atHole reports whether a length of 0 at off is part of zeros that overwrote records. Such a length also ends .eh_frame,
// and pads .debug_frame, but then only a little more padding follows, or the first CIE of another input of the linker.
func (t *Table) atHole(off uint64) bool {
	const lengthSize, mostPadding = 4, 16
	c := t.section.At(off)
	if !c.InZeros(off) || !c.AtZeros(lengthSize) {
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

// checkExpression fails if the expression in r.Block has the operation 0, which does not exist.
func (r *Reader) checkExpression() {
	ops := expr.NewReader(r.Block, r.cie.Encoding(), r.cie.BigEndian())
	for ops.Next() {
	}
	if ops.Code == 0 {
		r.cursor.FailZeros(r.Offset, "an expression")
	}
}

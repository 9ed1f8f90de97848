package gsymfile

import (
	"math"

	"github.com/dwarfdump/dwarfdump/internal/decode/wire"
)

// A rowReader runs a line table, one row ahead of the row in force.
type rowReader struct {
	c          wire.Cursor
	minStep    uint32 // the fewest lines by which a special opcode advances
	steps      uint8  // how many different steps of line the special opcodes have
	file, line uint32 // of the row in force, or 0 before the first

	nextOffset         uint64
	nextFile, nextLine uint32
	hasNext            bool // those describe a row
}

// start reads the head of a line table, which may be empty.
func (r *rowReader) start(table wire.Cursor) {
	*r = rowReader{c: table, nextFile: firstFile}
	if !table.More() {
		return
	}
	minStep, maxStep := r.c.SLEB(), r.c.SLEB()
	r.minStep, r.steps, r.nextLine = uint32(minStep), uint8(min(maxStep-minStep+1, math.MaxUint8)), uint32(r.c.ULEB())
	if maxStep < minStep || maxStep > math.MaxUint32 || minStep < -math.MaxUint32 {
		r.c.Failf(table.Pos(), "a line table has steps from %d to %d lines", minStep, maxStep)
	}
}

// advance moves on to the last row that starts at or before an offset in the function.
func (r *rowReader) advance(offset uint64) {
	for c := &r.c; !r.hasNext || r.nextOffset <= offset; {
		if r.hasNext {
			r.file, r.line, r.hasNext = r.nextFile, r.nextLine, false
		}
		if !c.More() {
			return
		}
		switch op := c.U8(); op {
		case opEnd:
			if c.More() {
				c.Failf(c.Pos(), "a line table ends early")
			}
		case opSetFile:
			r.nextFile = uint32(c.ULEB())
		case opAdvanceLine:
			r.nextLine += uint32(c.SLEB())
		case opAdvancePC:
			r.nextOffset, r.hasNext = r.nextOffset+c.ULEB(), true
		default:
			r.nextOffset, r.hasNext = r.nextOffset+uint64((op-opFirstSpecial)/r.steps), true
			r.nextLine += r.minStep + uint32((op-opFirstSpecial)%r.steps)
		}
	}
}

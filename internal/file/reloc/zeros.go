package reloc

import (
	"math"

	"github.com/dwarfdump/dwarfdump/internal/decode/wire"
)

// isOverwritten reports whether zeros have replaced the offset of the current relocation, or part of it. That offset is 0,
// or lower than previous, which is the one before it.
//
// ld -r turns a relocation against dropped code into one of no type. But it keeps the offset, or gives that of the
// relocation before, so a sound one has the offset 0 only at the start of its table.
func (p *patcher) isOverwritten(previous uint64) bool {
	switch {
	case p.entrySize == 0:
		return false
	case p.Offset == 0 && previous == 0:
		return p.Type == 0 && p.startsWithHeader()
	case p.Offset == 0 && p.Type == 0:
		return true
	}
	// Assemblers write some relocations after the rest, but not one alone in the midst of them.
	next, lowest := p.cursor, uint64(len(p.table)-len(p.data)-p.entrySize)
	if p.big {
		lowest += uint64(p.wordSize) - 1
	}
	return wire.InZeros(p.table, lowest) && (!next.next() && p.Offset == 0 || next.Offset > previous)
}

// startsWithHeader reports whether dst starts with a length and a version, or with a CIE of .debug_frame. No linker drops those.
func (p *patcher) startsWithHeader() bool {
	c := (&wire.Section{Data: p.dst, BigEndian: p.big}).At(0)
	length, version := c.Uint(4), c.U16()
	return 1 < length && length <= uint64(len(p.dst)) && (2 <= version && version <= 5 || version == math.MaxUint16)
}

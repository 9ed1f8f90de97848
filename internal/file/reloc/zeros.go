package reloc

import (
	"math"

	"github.com/dwarfdump/dwarfdump/internal/decode/wire"
)

// isOverwritten reports whether zeros have replaced the offset of the current relocation, or part of it. That offset is 0,
// or not above previous, which is the one before it.
//
// ld -r turns a relocation against dropped code into one of no type. But it keeps the offset, or gives that of the
// relocation before, so a sound one has the offset 0 only at the start of its table.
func (p *patcher) isOverwritten(previous uint64) bool {
	switch {
	case p.entrySize == 0:
		return false
	case p.Offset == 0 && previous == 0:
		isFirst := len(p.table)-len(p.data) == p.entrySize
		hasHeader, isEHFrame := p.describeStart()
		if isEHFrame {
			return p.Type == 0 && p.skipsFirstFDE()
		}
		return p.Type == 0 && (hasHeader || !isFirst && !p.composes)
	case p.Offset == 0 && p.Type == 0:
		return true
	case p.Offset == previous: // the zeros may reach the next offset, which then joins this run with a type of its own
		next := p.cursor
		return !p.composes && p.pending.active && next.next() && next.Offset == previous && next.Type != 0
	}
	// Assemblers write some relocations after the rest, but not one alone in the midst of them.
	next, start := p.cursor, uint64(len(p.table)-len(p.data)-p.entrySize)
	if !wire.InZeros(p.table, start) && !wire.InZeros(p.table, start+uint64(p.wordSize)-1) {
		return false
	}
	if !next.next() {
		return p.Offset == 0 || p.Type == 0
	}
	return next.Offset > previous || p.Type == 0 && next.Offset == previous&^math.MaxUint8 // the zeros may reach its lowest byte
}

// skipsFirstFDE reports whether the next relocation lies past the address in the first FDE of dst, which is .eh_frame.
func (p *patcher) skipsFirstFDE() bool {
	const lengthSize, addressOffset = 4, 8
	next := p.cursor
	more := next.next()
	if more && next.Offset == 0 { // the caller will ask again
		return false
	}
	for off := uint64(0); off+addressOffset < uint64(len(p.dst)); off += lengthSize + uint64(p.uint32(p.dst[off:])) {
		if isFDE := p.uint32(p.dst[off+lengthSize:]) != 0; isFDE {
			return !more || next.Offset > off+addressOffset
		}
	}
	return false
}

// describeStart reports whether dst starts with a length and then a version or a CIE of .debug_frame, which no linker drops.
// It also reports whether it starts with a CIE of .eh_frame, from which ld -r may remove any number of FDEs.
func (p *patcher) describeStart() (hasHeader, isEHFrame bool) {
	const cieVersion = 8 // its offset, after the length and an ID of 0
	if len(p.dst) <= cieVersion {
		return false, false
	}
	length, second := p.uint32(p.dst), p.uint32(p.dst[4:])
	if length <= 1 || uint64(length) > uint64(len(p.dst)) {
		return false, false
	}
	version := uint16(second)
	if p.big {
		version = uint16(second >> 16)
	}
	return 2 <= version && version <= 5 || version == math.MaxUint16, second == 0 && p.dst[cieVersion] != 0
}

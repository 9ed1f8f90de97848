package program

import (
	"bytes"
	"debug/dwarf"

	"github.com/dwarfdump/dwarfdump/internal/base/work"
	"github.com/dwarfdump/dwarfdump/internal/decode/die"
	"github.com/dwarfdump/dwarfdump/internal/file/object"
)

// This file detects units that were lost to zeros, as when the copying of a file was cut off after
// its space had been allocated. Those zeros decode as empty units and null entries, and so does
// padding. Only the length of a run of zeros tells the two apart.

// lengthSize is the size of a unit's shortest length field.
const lengthSize = 4

// A run of zeros counts as padding if it is shorter than the section's alignment, which is clamped to
// these bounds. No unit that describes anything is as short as the lower bound.
const (
	leastAlignment = 16
	mostAlignment  = 64
)

// paddingLimit returns the length from which a run of zeros is damage rather than padding. piece is the
// ELF section that holds the run.
func paddingLimit(piece *object.Piece) uint64 {
	return min(max(piece.Header.Addralign, leastAlignment), mostAlignment)
}

// readZeros returns the item for the run of zeros at l.next. It has an error unless the run is short
// enough to be padding.
func (l *unitList) readZeros(piece *object.Piece) listItem {
	end, err := l.endOfZeros(piece)
	if err != nil {
		return l.failRest(err)
	}
	size := end - l.next
	if size < paddingLimit(piece) {
		return listItem{end: end}
	}
	return listItem{end: end, err: l.section.Bytes().Errorf(l.next, "%d bytes of zeros lie where units should be", size)}
}

// endOfZeros returns where the unit after the zeros at l.next starts, or else the end of piece.
func (l *unitList) endOfZeros(piece *object.Piece) (uint64, error) {
	for end := l.next; end < piece.End(); {
		window, err := l.peek(end, 1, piece.End())
		if err != nil {
			return 0, err
		}
		rest := bytes.TrimLeft(window, "\x00")
		end += uint64(len(window) - len(rest))
		if len(rest) > 0 {
			return l.unitStartNear(end, piece)
		}
	}
	return piece.End(), nil
}

// unitStartNear returns where a unit starts, given the offset of its first byte that is not zero. The
// length field may begin with up to three zeros, so unitStartNear tries each start until a header decodes.
// It prefers the start at a multiple of four bytes from l.next, and returns that one if none decodes.
func (l *unitList) unitStartNear(off uint64, piece *object.Piece) (uint64, error) {
	aligned := off - (off-l.next)%lengthSize
	for _, start := range []uint64{aligned, off, off - 1, off - 2, off - 3} {
		head, err := l.peek(start, die.MaxHeaderSize, piece.End())
		if err != nil {
			return 0, err
		}
		if _, err := l.decodeHeader(head, start, piece); err == nil {
			return start, nil
		}
	}
	return aligned, nil
}

// checkTail sets u.ZerosFrom if the unit ends in more null entries than closing its open entries and
// padding can explain. It fails only if the bytes cannot be read.
func (l *unitList) checkTail(u *Unit, piece *object.Piece) error {
	limit := paddingLimit(piece)
	if u.End-u.First <= limit {
		return nil
	}
	tail, err := l.peek(u.End-limit, limit, piece.End())
	if err != nil || len(bytes.TrimLeft(tail[:limit], "\x00")) > 0 {
		return err
	}
	defer u.Release()
	lost, err := u.hasSurplusNulls(int(limit))
	if lost {
		u.ZerosFrom = uint64(len(bytes.TrimRight(u.Section.Data[u.First:u.End], "\x00"))) + u.First
	}
	return work.UnlessDamage(err) // whoever reads the unit's entries reports the damage
}

// hasSurplusNulls reports whether n or more null entries follow the one that ends the root's
// children. It returns false for the units that some tools pad on purpose.
func (u *Unit) hasSurplusNulls(n int) (bool, error) {
	root, err := u.Root()
	if !root.Valid() { // gold fills the gaps of an incremental link with units of null entries
		return false, err
	}
	producer, err := root.String(dwarf.AttrProducer)
	if work.IsTransient(err) || bytes.HasPrefix(producer, []byte("zig ")) { // Zig pads its units so that they can grow
		return false, err
	}
	w, err := u.Walk()
	if err != nil {
		return false, err
	}
	for w.Next() {
		if w.Depth <= 1-n {
			return true, nil
		}
	}
	return false, nil
}

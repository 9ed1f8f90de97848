package program

import (
	"bytes"
	"debug/dwarf"
	"slices"

	"github.com/dwarfdump/dwarfdump/internal/base/work"
	"github.com/dwarfdump/dwarfdump/internal/decode/die"
	"github.com/dwarfdump/dwarfdump/internal/decode/wire"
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

// tailError returns an error if zeros have overwritten the last entries of u, which lies in piece. Listing the units must
// be quick, so it looks only at a unit that ends in more zeros than padding between units could have.
func (l *unitList) tailError(u *Unit, piece *object.Piece) error {
	limit := paddingLimit(piece)
	if u.End-u.First <= limit {
		return nil
	}
	tail, err := l.peek(u.End-limit, limit, piece.End())
	if err != nil || !wire.AllZeros(tail[:limit]) {
		return err
	}
	defer u.Release()
	table, err := u.Abbrevs()
	if err != nil {
		return work.UnlessDamage(err) // whoever reads the unit's entries reports the damage
	}
	return u.HoleError(table)
}

var offsetSkim = NewSkim(func(a *die.Abbrev, attr dwarf.Attr) bool {
	return slices.ContainsFunc(a.Specs, func(s die.Spec) bool {
		return s.Attr == attr && (s.Class == die.ClassStrp || s.Class == die.ClassLineStrp || mayPointAtList(s))
	})
})

// checkRelocations returns an error if zeros have overwritten the relocation of one of the unit's offsets, which would then
// read as 0. It leaves other damage to whoever reads the entries.
func (u *Unit) checkRelocations() error {
	if u.Section.CheckOffsets(u.Offset, u.End) == nil {
		return nil
	}
	if err := u.Section.CheckOffsets(u.Offset, u.First); err != nil {
		return err
	}
	defer u.Release()
	for pick, err := range offsetSkim.Of(u) {
		if err != nil {
			return work.UnlessDamage(err)
		}
		if err := u.Section.CheckOffsets(pick.Offset, pick.Offset+1); err != nil && u.pointsIntoFile(new(u.Value(pick))) {
			return err
		}
	}
	return nil
}

// pointsIntoFile reports whether v is the offset of a string, a line table or a list, in a section that the file has. A linker
// script may have discarded that section.
func (u *Unit) pointsIntoFile(v *die.Value) bool {
	if u.IsRangeList(v) || u.IsLocationList(v) {
		start, _ := u.ListStart(v)
		return start.Section != nil && start.Section.Size > 0
	}
	set := u.Sections
	return v.Class == die.ClassStrp && set.Str.Size > 0 || v.Class == die.ClassLineStrp && set.LineStr.Size > 0 ||
		v.Attr == dwarf.AttrStmtList && set.Line.Size > 0
}

// isPadding reports whether that many null entries after the end of the root can be padding. Compilers align a unit to
// four bytes at most, unless the section's header asks for more. Some tools pad units on purpose.
func (u *Unit) isPadding(root die.Entry, nulls uint64) (bool, error) {
	if dir, _ := (Entry{root, u}).Value(dwarf.AttrCompDir); dir.Class == die.ClassString && len(dir.Bytes) == 0 && !root.Abbrev.Children {
		return false, nil // zeros have cut the string short, and the root with it
	}
	if nulls < min(max(u.Source.PieceAt(u.Offset).Header.Addralign, lengthSize), mostAlignment) {
		return true, nil
	}
	if root.Abbrev == nil { // gold fills the gaps of an incremental link with units of null entries
		return u.Sections.File.IsIncremental() || nulls < leastAlignment, nil
	}
	producer, err := Entry{root, u}.producer()
	isFromNASM := nulls == 4 && bytes.HasPrefix(producer, []byte("NASM")) // it writes eight bytes for the four of its last attribute
	return isFromNASM || isZig(producer), err
}

// isZig reports whether a producer is Zig's own backend, which pads units and lists with zeros so that they can grow.
func isZig(producer []byte) bool { return bytes.HasPrefix(producer, []byte("zig ")) }

// producer returns the DW_AT_producer of a root. It fails only with a transient error.
func (e Entry) producer() ([]byte, error) {
	v, _ := e.Value(dwarf.AttrProducer)
	text, err := e.Unit.Sections.String(&v) // not Unit.String, which may wait for the root that is being read
	return text, work.UnlessDamage(err)
}

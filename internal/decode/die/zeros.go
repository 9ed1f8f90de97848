package die

import (
	"bytes"
	"encoding/binary"

	"github.com/dwarfdump/dwarfdump/internal/decode/wire"
)

// A download or a copy that never finished leaves zeros where entries should be. Zeros decode as
// null entries, so a reader would take the first for the end of a list of siblings, and miss the
// rest without an error. This file tells such zeros from true null entries.

// A hole is a run of at least wire.MinHoleSize zeros that ends the children of the unit's root,
// although bytes other than zero follow it in the unit. The zero value means that there is no hole.
type hole struct{ start, end uint64 }

// ZerosError returns the error that describes a unit whose ZerosFrom is set.
func (u *Unit) ZerosError() error { return u.holeError(hole{u.ZerosFrom, u.End}) }

func (u *Unit) holeError(h hole) error {
	return u.Section.Errorf(h.start, "%d bytes of zeros lie where entries should be", h.end-h.start)
}

// pastRootError returns the error for an entry at off that follows the end of the root's children.
func (u *Unit) pastRootError(t *Table, off uint64) error {
	if err := u.checkHole(t, off); err != nil {
		return err
	}
	return u.Section.Errorf(off, "an entry lies behind the end of its unit's root: zeros may have replaced some before it")
}

// manyZerosAt reports whether the null entry at off needs checkZeros. It looks at only eight bytes,
// and says no to nearly every null entry of a unit without ZerosFrom.
func (u *Unit) manyZerosAt(off uint64) bool {
	return u.ZerosFrom != 0 || u.End-off >= wire.MinHoleSize && binary.LittleEndian.Uint64(u.Section.Data[off:]) == 0
}

// checkZeros returns an error if the null entry at off is part of zeros that overwrote entries.
func (u *Unit) checkZeros(t *Table, off uint64) error {
	if u.ZerosFrom != 0 && off >= u.ZerosFrom {
		return u.ZerosError()
	}
	if c := u.Section.Range(off, u.End); !c.AtHole() {
		return nil
	}
	return u.checkHole(t, off)
}

// checkHole returns an error if the unit's first hole starts at or before off.
func (u *Unit) checkHole(t *Table, off uint64) error {
	h := u.hole.Load()
	if h == nil {
		h = new(u.findHole(t))
		u.hole.Store(h)
	}
	if h.end == 0 || off < h.start {
		return nil
	}
	return u.holeError(*h)
}

// findHole returns the unit's first hole. It has to walk from the root, since a deep nest of
// entries also ends in many zeros. Only zeros that take the depth back to 0 can be a hole.
func (u *Unit) findHole(t *Table) hole {
	// Walk a copy of the unit that is marked as having no hole, or the walk would call findHole
	// again.
	unchecked := &Unit{Header: u.Header, Section: u.Section}
	unchecked.hole.Store(new(hole))
	start := u.First // where the last entry that is not null ends
	for w := unchecked.NewWalker(t, u.First); w.Next(); {
		if u.Section.Data[w.Offset] != 0 {
			start = w.End
			continue
		}
		if w.Depth > 0 {
			continue
		}
		end := u.End - uint64(len(bytes.TrimLeft(u.Section.Data[start:u.End], "\x00")))
		if end < u.End && end-start >= wire.MinHoleSize {
			return hole{start, end}
		}
		w.cursor.Seek(end)
	}
	return hole{}
}

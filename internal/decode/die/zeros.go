package die

import (
	"bytes"
	"encoding/binary"

	"github.com/dwarfdump/dwarfdump/internal/decode/wire"
)

// Zeros that took the place of entries decode as null entries. A reader of siblings would take
// the first for their end, and miss the rest without an error.

// A hole is a run of zeros that closes the unit's root, and yet has bytes behind it. It is zero if there is none.
type hole struct{ start, end uint64 }

// ZerosError returns the error for a unit that has Zeros.
func (u *Unit) ZerosError() error { return u.holeError(hole{u.Zeros, u.End}) }

func (u *Unit) holeError(h hole) error {
	return u.Section.Errorf(h.start, "%d bytes of zeros lie where entries should be", h.end-h.start)
}

// pastRootError returns the error for an entry at off that null entries have cut off from the root.
func (u *Unit) pastRootError(t *Table, off uint64) error {
	if err := u.checkHole(t, off); err != nil {
		return err
	}
	return u.Section.Errorf(off, "an entry lies behind the end of its unit's root: zeros may have replaced some before it")
}

// manyZerosAt is the quick test that spares nearly every null entry a call of checkZeros.
func (u *Unit) manyZerosAt(off uint64) bool {
	return u.Zeros != 0 || u.End-off >= wire.LeastHole && binary.LittleEndian.Uint64(u.Section.Data[off:]) == 0
}

// checkZeros returns an error if the null entry at off stands for lost entries.
func (u *Unit) checkZeros(t *Table, off uint64) error {
	if u.Zeros != 0 && off >= u.Zeros {
		return u.ZerosError()
	}
	if c := u.Section.Range(off, u.End); !c.AtHole() {
		return nil
	}
	return u.checkHole(t, off)
}

// checkHole returns an error if the unit has a hole that starts at or before off.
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

// findHole has to walk from the root, since only the depth tells a hole from the end of a deep nest.
func (u *Unit) findHole(t *Table) hole {
	trusting := &Unit{Header: u.Header, Section: u.Section}
	trusting.hole.Store(new(hole))
	start := u.First
	for w := trusting.NewWalker(t, u.First); w.Next(); {
		if u.Section.Data[w.Offset] != 0 {
			start = w.End
			continue
		}
		if w.Depth > 0 {
			continue
		}
		end := u.End - uint64(len(bytes.TrimLeft(u.Section.Data[start:u.End], "\x00")))
		if end < u.End && end-start >= wire.LeastHole {
			return hole{start, end}
		}
		w.cursor.Seek(end)
	}
	return hole{}
}

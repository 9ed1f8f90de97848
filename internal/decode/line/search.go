package line

import (
	"bytes"
	"iter"

	"github.com/dwarfdump/dwarfdump/internal/decode/wire"
)

// This file searches the bytes of a program for DW_LNE_set_address, which is many times faster than running the program.

// setAddress returns the bytes that come before the operand of a DW_LNE_set_address.
func setAddress(addrSize uint8) [3]byte { return [...]byte{0, 1 + addrSize, ExtSetAddress} }

// SetAddresses yields the operand of each DW_LNE_set_address that has addrSize bytes. It also yields a number wherever other
// bytes happen to look like that instruction.
func (t *Table) SetAddresses(addrSize uint8) iter.Seq[uint64] {
	return func(yield func(uint64) bool) {
		head := setAddress(addrSize)
		for off := t.Program + 1; off < t.End; {
			i := bytes.Index(t.Section.Data[off:t.End], head[1:]) // zeros are too common to search for
			if i < 0 {
				return
			}
			off += uint64(i + len(head[1:]))
			if c := t.Section.Range(off, t.End); t.Section.Data[off-uint64(len(head))] == 0 && !yield(c.Uint(addrSize)) {
				return
			}
		}
	}
}

// MayHaveHole reports whether the program has as many zeros in a row as a hole, other than an address of 0.
func (t *Table) MayHaveHole() bool {
	const addrSize = wire.MinHoleSize // a smaller address is too short
	head := setAddress(addrSize)
	for rest := t.Section.Stored()[t.Program:t.End]; ; {
		start, found := wire.FindZeros(rest)
		if !found {
			return false
		}
		isAddress := bytes.HasSuffix(rest[:start], head[:])
		if rest = rest[start+addrSize:]; !isAddress || len(rest) == 0 || rest[0] == 0 {
			return true
		}
	}
}

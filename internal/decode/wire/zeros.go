package wire

import (
	"bytes"
	"encoding/binary"
	"errors"
	"math/bits"
	"slices"
)

// MinHoleSize is the length from which a run of zeros may be a hole: bytes that were lost, as in a download or a copy
// that never finished. Zeros end most of DWARF's lists, so a decoder that did not look for holes would take one for an
// early end, and leave out the rest without an error. Each decoder knows where its format can have so many zeros.
const MinHoleSize = 8

// InZeros reports whether data[i] is one of at least MinHoleSize zeros in a row. It is false if i is out of range.
func InZeros(data []byte, i uint64) bool {
	const word = MinHoleSize
	size := uint64(len(data))
	if i >= size || data[i] != 0 {
		return false
	}
	if i >= word && i+word <= size {
		before, after := binary.LittleEndian.Uint64(data[i-word:]), binary.LittleEndian.Uint64(data[i:])
		return bits.LeadingZeros64(before)/8+bits.TrailingZeros64(after)/8 >= MinHoleSize
	}
	start, end := i, i
	for start > 0 && i-start < word && data[start-1] == 0 {
		start--
	}
	for end < size && end-i < word && data[end] == 0 {
		end++
	}
	return end-start >= MinHoleSize
}

// FindZeros returns where the first run of at least MinHoleSize zeros in data starts, and whether there is one.
func FindZeros(data []byte) (start uint64, found bool) {
	for i := 0; i < len(data); i += MinHoleSize { // no such run fits between two of these bytes
		if data[i] == 0 && InZeros(data, uint64(i)) {
			for i > 0 && data[i-1] == 0 {
				i--
			}
			return uint64(i), true
		}
	}
	return 0, false
}

// HasZeros reports whether FindZeros finds any.
func HasZeros(data []byte) bool {
	_, found := FindZeros(data)
	return found
}

// AllZeros reports whether data has no byte but 0.
func AllZeros(data []byte) bool { return len(bytes.TrimLeft(data, "\x00")) == 0 }

// Stored returns the section's bytes as its file has them. Those show a hole whole, where relocations cut it up in Data.
func (s *Section) Stored() []byte {
	if s.Unrelocated != nil {
		return s.Unrelocated
	}
	return s.Data
}

// CheckOffsets is for the bytes [start, end), whose relocations all give offsets into debug sections. It returns an error if
// one is cleared. ld -r clears the relocations that give an address of dropped code, but no others.
func (s *Section) CheckOffsets(start, end uint64) error {
	if i, _ := slices.BinarySearch(s.Cleared, start); i < len(s.Cleared) && s.Cleared[i] < end {
		return zerosError{s.Errorf(s.Cleared[i], "zeros lie where the relocation of an offset should be")}
	}
	return nil
}

// InZeros reports whether the stored byte at off is one of at least MinHoleSize zeros in a row, before the cursor's end.
func (c *Cursor) InZeros(off uint64) bool { return InZeros(c.section.Stored()[:len(c.data)], off) }

// AtZeros reports whether the next n bytes are there, and are all zeros. n is at most 32.
func (c *Cursor) AtZeros(n int) bool {
	var zeros [32]byte
	return len(c.data)-c.pos >= n && string(c.data[c.pos:c.pos+n]) == string(zeros[:n])
}

// ZerosError returns the error for a hole at off. lost says what it overwrote, as in "a string".
func (s *Section) ZerosError(off uint64, lost string) error {
	return zerosError{s.Errorf(off, "zeros lie where %s should be", lost)}
}

type zerosError struct{ error }

func (e zerosError) Unwrap() error { return e.error }

// IsZerosError reports whether err comes from ZerosError.
func IsZerosError(err error) bool { return errors.As(err, new(zerosError)) }

// FailZeros is like Fail, with the Section's ZerosError.
func (c *Cursor) FailZeros(off uint64, lost string) { c.Fail(c.section.ZerosError(off, lost)) }

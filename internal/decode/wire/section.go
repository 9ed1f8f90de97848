// Package wire reads the primitive encodings of DWARF from bytes in memory: integers, LEB128
// numbers, strings and lengths. Every read is bounds-checked, and every error names the file, the
// section and the offset.
//
// Most sections are a series of contributions: blocks that start with their own length, one from
// each compilation. Cursor.Contribution reads one, and Contributions visits them all.
package wire

import (
	"bytes"
	"debug/elf"
	"fmt"
	"iter"

	"github.com/dwarfdump/dwarfdump/internal/base/work"
)

// A Section is the contents of a section, with the names that its errors report.
type Section struct {
	File      string
	Name      string
	Data      []byte
	BigEndian bool
	// Unrelocated is what Data was before relocations were applied to it, or nil if it has none. See Stored.
	Unrelocated []byte
	// Cleared lists, in order, the offsets whose relocations have no symbol or no type. See CheckOffsets.
	Cleared []uint64
}

// An Error describes damage in the input, and where it lies. Section is empty, and Offset means
// nothing, if the damage lies outside every section.
type Error struct {
	File    string
	Section string
	Offset  uint64
	Reason  string
}

func (e *Error) Error() string {
	if e.Section == "" {
		return e.File + ": " + e.Reason
	}
	return fmt.Sprintf("%s: %s at offset %#x: %s", e.File, e.Section, e.Offset, e.Reason)
}

// Size returns the number of bytes in the section.
func (s *Section) Size() uint64 { return uint64(len(s.Data)) }

// Errorf returns an *Error at that offset.
func (s *Section) Errorf(off uint64, format string, args ...any) error {
	return &Error{File: s.File, Section: s.Name, Offset: off, Reason: fmt.Sprintf(format, args...)}
}

// TooLargef is like Errorf, for an input that exceeds a fixed limit. The error also matches
// work.ErrTooLarge.
func (s *Section) TooLargef(off uint64, format string, args ...any) error {
	return limitError{s.Errorf(off, format, args...)}
}

type limitError struct{ error }

func (e limitError) Unwrap() error      { return e.error }
func (limitError) Is(target error) bool { return target == work.ErrTooLarge }

// At returns a cursor from off to the end of the section.
func (s *Section) At(off uint64) Cursor { return s.Range(off, s.Size()) }

// Range returns a cursor over [off, end). If that is not inside the section, the cursor starts out
// with an error.
func (s *Section) Range(off, end uint64) Cursor {
	if off > end || end > s.Size() {
		return Cursor{section: s, err: s.outOfBounds(off)}
	}
	return Cursor{data: s.Data[:end], pos: int(off), big: s.BigEndian, section: s}
}

// Contributions calls decode until the section is used up, and yields each result. Each call must
// pass over one contribution with Cursor.Contribution. Damage inside a contribution then spoils only
// its own result, while a damaged length ends the iteration, since the next one cannot be found.
func Contributions[T any](s *Section, decode func(*Cursor) (T, error)) iter.Seq2[T, error] {
	return func(yield func(T, error) bool) {
		for c := s.At(0); c.More(); {
			if !yield(decode(&c)) {
				return
			}
		}
	}
}

func (s *Section) outOfBounds(off uint64) error {
	if len(s.Data) == 0 {
		return s.Errorf(off, "the section is missing or empty")
	}
	return s.Errorf(off, "out of bounds (the section has %#x bytes)", len(s.Data))
}

// StringAt returns the NUL-terminated string at off, without its terminator. The result aliases the
// section.
func (s *Section) StringAt(off uint64) ([]byte, error) {
	if off >= s.Size() {
		return nil, s.outOfBounds(off)
	}
	rest := s.Data[off:]
	n := bytes.IndexByte(rest, 0)
	if n < 0 {
		return nil, s.Errorf(off, "string has no terminator")
	}
	return rest[:n:n], nil
}

// WordSize returns the bytes of an address in an ELF file of that class: 8 for ELFCLASS64, and otherwise 4.
func WordSize(class elf.Class) uint8 {
	if class == elf.ELFCLASS64 {
		return 8
	}
	return 4
}

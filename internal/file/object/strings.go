package object

import (
	"bytes"

	"github.com/dwarfdump/dwarfdump/internal/decode/wire"
)

// mostPadding bounds the alignment that can explain zeros among strings.
const mostPadding = 64

// StringAt returns the NUL-terminated string at off. It fails if the terminator is one of many zeros, which have then
// overwritten the string or its end: a table has at most one empty string for each unit.
func (s *Section) StringAt(off uint64) ([]byte, error) {
	if s.ready.Load() != s.Size {
		if err := s.loadString(off); err != nil {
			return nil, err
		}
	}
	text, err := s.contents.StringAt(off)
	if end := off + uint64(len(text)); err == nil && (len(text) == 0 || end+1 < s.Size && s.contents.Data[end+1] == 0) &&
		wire.InZeros(s.contents.Data, end) && (len(text) == 0 || !s.isPadding(end+1)) {
		return nil, s.contents.ZerosError(end, "strings")
	}
	return text, err
}

// isPadding reports whether the zeros at off only lead up to a multiple of the section's alignment, or may be room
// for an incremental link.
func (s *Section) isPadding(off uint64) bool {
	if s.File.IsIncremental() {
		return true
	}
	piece := s.PieceAt(off)
	alignment := min(max(piece.Header.Addralign, 1), mostPadding)
	end := min(off+(alignment-(off-piece.Base)%alignment)%alignment, s.Size)
	return wire.AllZeros(s.contents.Data[off:end]) && (end == s.Size || s.contents.Data[end] != 0)
}

// loadString loads the string at off, and the few bytes around it. If the section is one uncompressed piece, that is
// only the chunks that hold them.
func (s *Section) loadString(off uint64) error {
	for from := off; from < s.Size && s.isPlain(); {
		to := min(from-from%chunkSize+chunkSize, s.Size)
		if err := s.LoadRange(from, to); err != nil {
			return err
		}
		if n := bytes.IndexByte(s.contents.Data[from:to], 0); n >= 0 {
			end := from + uint64(n)
			return s.LoadRange(end-min(end, wire.MinHoleSize), min(end+mostPadding+1, s.Size))
		}
		from = to
	}
	_, err := s.Load()
	return err
}

// CheckStrings loads a section of strings, and returns an error if StringAt would find zeros in place of any.
func (s *Section) CheckStrings() error {
	_, err := s.stringsChecked.Get(func() (none struct{}, err error) {
		contents, err := s.Load()
		if err != nil {
			return none, err
		}
		for off := uint64(0); ; {
			start, found := wire.FindZeros(contents.Data[off:])
			if off += start; !found {
				return none, nil
			}
			if !s.isPadding(off + 1) {
				return none, contents.ZerosError(off, "strings")
			}
			off = s.Size - uint64(len(bytes.TrimLeft(contents.Data[off:], "\x00")))
		}
	})
	return err
}

package object

import (
	"fmt"
	"slices"
	"sort"
	"sync/atomic"

	"github.com/dwarfdump/dwarfdump/internal/base/parallel"
	"github.com/dwarfdump/dwarfdump/internal/base/work"
	"github.com/dwarfdump/dwarfdump/internal/decode/wire"
)

// chunkSize is how much of an uncompressed section is read at a time.
const chunkSize = 256 << 10

// A Section is all the ELF sections of a file that have one name, joined without gaps, decompressed
// and relocated. Its buffer is allocated once, at its exact size. Each ELF section is a piece, and how the
// buffer is filled depends on the pieces:
//   - one uncompressed piece: chunk by chunk, as ranges are asked for. If the file is mapped or in
//     memory, its own bytes serve.
//   - one compressed piece: from the start, by a stream.
//   - several pieces, or any with relocations: all at once.
//
// A Section is safe for concurrent use.
type Section struct {
	Name   string
	File   *File
	Pieces []Piece
	Size   uint64 // decompressed

	relocated bool // some piece has relocations
	contents  wire.Section
	budgeted  work.Lazy[struct{}]   // see spendBudget; not a part of prepare, which runs again after a failed read
	prepared  work.Lazy[struct{}]   // see prepare
	ready     atomic.Uint64         // Size once all of the contents are valid, and 0 until then
	chunks    []work.Lazy[struct{}] // only for one uncompressed piece
	stream    *stream               // only for one compressed piece
	targets   work.Lazy[[]target]   // see SectionOfAddress

	stringsChecked work.Lazy[struct{}]
}

// PieceAt returns the piece that holds off, which must be less than Size.
func (s *Section) PieceAt(off uint64) *Piece {
	return &s.Pieces[sort.Search(len(s.Pieces)-1, func(i int) bool { return s.Pieces[i].End() > off })]
}

// Compressed reports whether any piece is compressed.
func (s *Section) Compressed() bool {
	return slices.ContainsFunc(s.Pieces, func(p Piece) bool { return p.Compression != 0 })
}

// Bytes returns the section's buffer, and reads nothing. Only ranges that Load or LoadRange has filled may be used.
func (s *Section) Bytes() *wire.Section { return &s.contents }

// Load returns the whole contents, which the caller must not change. With an error it returns nil.
func (s *Section) Load() (*wire.Section, error) {
	if s.ready.Load() == s.Size {
		return &s.contents, nil
	}
	if err := s.LoadRange(0, s.Size); err != nil {
		return nil, err
	}
	s.ready.Store(s.Size)
	return &s.contents, nil
}

// LoadRange makes the bytes [off, end) of Bytes valid. Unless Access is Map, it decompresses all of a
// compressed section, because the checksum at the end must be verified before any byte is used.
func (s *Section) LoadRange(off, end uint64) error {
	if end <= s.ready.Load() {
		return nil
	}
	if _, err := s.prepared.Get(s.prepare); err != nil {
		return err
	}
	switch {
	case s.chunks != nil:
		first, last := int(off/chunkSize), int((end-1)/chunkSize)
		if first == last {
			return s.readChunk(first)
		}
		return parallel.Each(last+1-first, func(i int) error { return s.readChunk(first + i) })
	case s.stream != nil:
		return s.inflateTo(end)
	}
	return nil
}

// inflateTo is LoadRange for one compressed piece.
func (s *Section) inflateTo(end uint64) error {
	if s.File.options.Access != Map {
		end = s.Size
	}
	z := s.stream
	if err := z.fillTo(end, s.inflate); err != nil {
		return err
	}
	if z.published.Load() == s.Size {
		s.ready.Store(s.Size)
	} else {
		z.inLedger.Do(s.finishLater)
	}
	return nil
}

// finishLater leaves the rest of a stream to the Ledger, which needs its checksum. For a mapped file another core starts
// on that rest now. Its errors and faults are dropped, since Ledger.Verify reads the same stream and meets them again.
func (s *Section) finishLater() {
	s.File.options.Ledger.addStream(s)
	if payload := s.Pieces[0].payload; payload.mapping != nil {
		new(parallel.Group).Go(func() {
			payload.handle.reading.RLock() // so that Close cannot unmap the file meanwhile
			defer payload.handle.reading.RUnlock()
			_, _ = s.Load()
		})
	}
}

// Peek copies the bytes at off into buf. Where it can, it reads them from the file without loading the
// section or touching its mapping, so that listing the units of a large file takes no memory.
func (s *Section) Peek(buf []byte, off uint64) error {
	if s.isPlain() {
		return s.readError(s.Pieces[0].payload.readAt(buf, int64(off)))
	}
	if err := s.LoadRange(off, off+uint64(len(buf))); err != nil {
		return err
	}
	copy(buf, s.contents.Data[off:])
	return nil
}

// isOnePiece reports whether the section is one piece without relocations, and so can be loaded in
// parts.
func (s *Section) isOnePiece() bool { return len(s.Pieces) == 1 && !s.relocated }

// isPlain reports whether the section's contents are exactly the bytes that lie in the file.
func (s *Section) isPlain() bool { return s.isOnePiece() && s.Pieces[0].Compression == 0 }

// readError puts the names of the file and the section before err. It returns nil for nil.
func (s *Section) readError(err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("%s: %s: %w", s.File.Name, s.Name, err)
}

// spendBudget checks the header of each compressed piece, and counts its decompressed size against the Budget.
func (s *Section) spendBudget() (none struct{}, err error) {
	for i := range s.Pieces {
		if p := &s.Pieces[i]; p.Compression != 0 {
			if err := p.checkCompression(); err != nil {
				return none, s.contents.Errorf(p.Base, "%v", err)
			}
			if err := s.File.options.Budget.Spend(p.Size); err != nil {
				return none, s.readError(err)
			}
		}
	}
	return none, nil
}

// prepare allocates the buffer. It also fills it, unless chunks or a stream will.
func (s *Section) prepare() (none struct{}, err error) {
	if _, err := s.budgeted.Get(s.spendBudget); err != nil {
		return none, err
	}
	first := &s.Pieces[0]
	if s.isPlain() && first.payload.memory != nil {
		s.contents.Data = first.payload.memory
		s.ready.Store(s.Size)
		return none, nil
	}
	if s.Size > maxBuffer {
		return none, s.readError(errAddressSpace)
	}
	s.contents.Data = NewBuffer(s.Size)
	switch {
	case !s.isOnePiece():
		if err := s.fillPieces(); err != nil {
			return none, err
		}
		s.ready.Store(s.Size)
	case first.Compression == 0:
		s.chunks = make([]work.Lazy[struct{}], (s.Size+chunkSize-1)/chunkSize)
	default:
		s.stream = newStream(s.newInflater(first, s.contents.Data))
	}
	return none, nil
}

func (s *Section) readChunk(i int) error {
	_, err := s.chunks[i].Get(func() (struct{}, error) {
		off := i * chunkSize
		chunk := s.contents.Data[off:min(off+chunkSize, len(s.contents.Data))]
		return struct{}{}, s.readError(s.Pieces[0].payload.readAt(chunk, int64(off)))
	})
	return err
}

// inflate takes one step of z. It adds the section's name to any error, and for damage also the offset.
func (s *Section) inflate(z *inflater) error {
	err := z.step()
	if err == nil || work.IsFatal(err) {
		return s.readError(err)
	}
	return s.contents.Errorf(z.piece.Base+uint64(z.filled), "cannot decompress: %v", err)
}

// fillPieces reads, decompresses and relocates every piece into the buffer.
func (s *Section) fillPieces() error {
	if s.relocated {
		s.contents.Unrelocated = NewBuffer(s.Size)
	}
	cleared := make([][]uint64, len(s.Pieces))
	err := parallel.Each(len(s.Pieces), func(i int) (err error) {
		p := &s.Pieces[i]
		dst := s.contents.Data[p.Base:p.End()]
		if err = s.readPiece(p, dst); err == nil && s.relocated {
			copy(s.contents.Unrelocated[p.Base:], dst)
			cleared[i], err = s.relocate(p, dst)
		}
		return err
	})
	s.contents.Cleared = slices.Concat(cleared...)
	if slices.Sort(s.contents.Cleared); err == nil && s.Name == ".debug_str_offsets" {
		return s.contents.CheckOffsets(0, s.Size)
	}
	return err
}

func (s *Section) readPiece(p *Piece, dst []byte) error {
	if p.Compression == 0 {
		return s.readError(p.payload.readAt(dst, 0))
	}
	for z := s.newInflater(p, dst); z.filled < len(dst); {
		if err := s.inflate(&z); err != nil {
			return err
		}
	}
	return nil
}

// LoadAll loads sections in parallel. They start in the order given, so put the largest first.
func LoadAll(sections ...*Section) error {
	return parallel.Each(len(sections), func(i int) error {
		_, err := sections[i].Load()
		return err
	})
}

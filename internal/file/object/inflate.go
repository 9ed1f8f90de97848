package object

import (
	"bufio"
	"bytes"
	"context"
	"debug/elf"
	"errors"
	"io"
	"sync/atomic"

	"github.com/klauspost/compress/zlib"
	"github.com/klauspost/compress/zstd"

	"github.com/dwarfdump/dwarfdump/internal/file/container"
)

// An inflater decompresses one ELF section, a Piece, into dst, a step at a time.
type inflater struct {
	piece  *Piece
	dst    []byte
	filled int       // how many bytes of dst are done
	zlib   io.Reader // nil before the first step, after an error and at the end
	atOnce bool      // libdeflate is to be tried in the first step

	memory  *bytes.Reader  // what zlib reads, if the piece is mapped or in memory
	evicted int64          // the offset in the stored bytes up to which the method evict has freed pages
	file    *contextReader // what zlib reads otherwise
}

// inflateStep is how many bytes one step makes: few enough that the first units are ready at once, and
// enough that stepping costs nothing.
const inflateStep = 256 << 10

// touchStep is how many bytes of dst another core prepares at a time; see touchPages.
const touchStep = 16 * inflateStep

var errWrongSize = errors.New("the data does not have the size that its header claims")

func (s *Section) newInflater(p *Piece, dst []byte) inflater {
	ledger := s.File.options.Ledger
	return inflater{piece: p, dst: dst, atOnce: hasLibdeflate && (ledger == nil || !ledger.Streaming)}
}

// step decompresses the next bytes. The step that fills dst also verifies the checksum. After a
// transient error or a memory fault, step can be called again.
func (z *inflater) step() (err error) {
	if err := z.piece.payload.handle.err(); err != nil {
		return err
	}
	if z.piece.Compression == elf.COMPRESS_ZSTD {
		payload := z.piece.payload
		if payload.mapping == nil {
			return payload.withUnmapped(z.allZstd)
		}
		defer payload.evict(0, payload.size)
		return z.allZstd(payload.memory)
	}
	if z.atOnce {
		if err := z.allZlib(); err != nil || z.filled > 0 {
			return err
		}
		z.atOnce = false // libdeflate does not say what is wrong with a stream, or where. Go's decoder does
	}
	before := z.filled
	defer func() {
		if faulted := z.filled == before; err != nil || faulted || z.filled == len(z.dst) {
			z.zlib, z.memory, z.file = nil, nil, nil
		}
	}()
	err = z.stepZlib()
	if z.file != nil && z.file.readErr != nil {
		return z.file.readErr
	}
	return err
}

// allZlib tries to decompress a whole zlib piece with libdeflate. It leaves z.filled at 0 if libdeflate refuses it.
func (z *inflater) allZlib() error {
	// No compressor doubles the size of its input, so any further bytes lie after the stream and need no memory.
	const overhead = 64
	payload := z.piece.payload
	return payload.slice(0, min(payload.size, 2*int64(len(z.dst))+overhead)).withUnmapped(func(stored []byte) error {
		defer z.touchAll()()
		if libdeflate(z.dst, stored) {
			z.filled = len(z.dst)
		}
		return nil
	})
}

// touchAll lets another core take the page faults of dst, ahead of a decoder that fills it in one step. Calling
// stop spares the remaining pages, which a stream that lied about its size never needs.
func (z *inflater) touchAll() (stop func()) {
	var stopped atomic.Bool
	if dst := z.dst; len(dst) > touchStep {
		go func() {
			for off := touchStep / 2; off < len(dst) && !stopped.Load(); off += touchStep {
				touchPages(dst[off:min(off+touchStep, len(dst))])
			}
		}()
	}
	return func() { stopped.Store(true) }
}

// openZlib starts a decoder at the start of the piece. If a failed read ended an earlier decoder, the
// new one skips the bytes that are in dst already.
func (z *inflater) openZlib() (err error) {
	if payload := z.piece.payload; payload.memory != nil {
		z.memory = bytes.NewReader(payload.memory)
		z.zlib, err = zlib.NewReader(z.memory)
	} else {
		z.file = payload.newReader(context.Background())
		z.zlib, err = zlib.NewReader(bufio.NewReaderSize(z.file, int(min(payload.size, chunkSize))))
	}
	if err == nil {
		_, err = io.CopyN(io.Discard, z.zlib, int64(z.filled))
	}
	return err
}

func (z *inflater) stepZlib() error {
	if z.zlib == nil {
		if err := z.openZlib(); err != nil {
			return err
		}
	}
	// Let another core take the page faults of the next part of dst, while this part is filled.
	if ahead := z.filled + touchStep; z.filled%touchStep == 0 && ahead < len(z.dst) {
		go touchPages(z.dst[ahead:min(ahead+touchStep, len(z.dst))])
	}
	end := min(z.filled+inflateStep, len(z.dst))
	if _, err := io.ReadFull(z.zlib, z.dst[z.filled:end]); err != nil {
		return err
	}
	z.evict()
	if end == len(z.dst) { // reading on to the end of the stream verifies the checksum
		n, err := io.CopyN(io.Discard, z.zlib, 1)
		if n > 0 {
			return errWrongSize
		}
		if err != io.EOF {
			return err
		}
	}
	z.filled = end
	return nil
}

// evict frees the pages of a mapped file that the decoder has finished reading.
func (z *inflater) evict() {
	const evictStep = 4 << 20
	if z.memory == nil {
		return
	}
	if used := z.memory.Size() - int64(z.memory.Len()); used-z.evicted >= evictStep {
		z.piece.payload.evict(z.evicted, used)
		z.evicted = used
	}
}

// allZstd decompresses a whole zstd piece in one step. Decoding straight into dst needs no separate
// window, whose size a hostile frame could choose.
func (z *inflater) allZstd(stored []byte) error {
	defer z.touchAll()()
	decoder, err := zstd.NewReader(nil, zstd.WithDecoderConcurrency(1), zstd.WithDecodeAllCapLimit(true), container.AnyZstdWindow)
	if err != nil {
		return err
	}
	defer decoder.Close()
	out, err := decoder.DecodeAll(stored, z.dst[:0:len(z.dst)])
	if err != nil {
		return err
	}
	if len(out) != len(z.dst) {
		return errWrongSize
	}
	z.filled = copy(z.dst, out)
	return nil
}

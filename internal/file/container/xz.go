package container

import (
	"bytes"
	"context"
	"crypto/sha256"
	"encoding/binary"
	"errors"
	"fmt"
	"hash/crc32"
	"hash/crc64"
	"io"

	"github.com/ulikunitz/xz/lzma"
)

// The xz package's reader allocates whatever dictionary a block asks for, up to
// 4 GiB, so the framing (the headers, index and footer) is read here, and only
// the decoding of LZMA2 is left to the library. The framing also gives
// the exact size of the contents before any is decoded.

// The layout of a stream, from The .xz File Format, sections 2 to 5.
const (
	xzAlign          = 4
	xzFooterMagic    = "YZ"
	xzIndexIndicator = 0

	xzCheckNone   = 0
	xzCheckCRC32  = 1
	xzCheckCRC64  = 4
	xzCheckSHA256 = 10

	xzHasPackedSize   = 0x40
	xzHasUnpackedSize = 0x80

	xzFilterDelta    = 0x03
	xzFilterFirstBCJ = 0x04
	xzFilterLastBCJ  = 0x0b
	xzFilterLZMA2    = 0x21
)

// The control byte that starts an LZMA2 chunk.
const (
	chunkEnd        = 0x00
	chunkLastStored = 0x02
	chunkFirstLZMA  = 0x80
	chunkFirstProps = 0xc0 // a chunk with this control byte or a higher one has a byte of LZMA properties
	chunkSizeMask   = 0x1f // bits 16 to 20 of the unpacked size

	maxLiteralBits = 4 // the most for the properties lc + lp
	// LZMA cannot compress by more than about 7,100 to 1, so a chunk that claims more is corrupt.
	maxLZMARatio = 8192
)

var xzCheckSizes = map[byte]int{xzCheckNone: 0, xzCheckCRC32: crc32.Size, xzCheckCRC64: crc64.Size, xzCheckSHA256: sha256.Size}

// An xzBlock is a block that has been scanned, but not yet decoded.
type xzBlock struct {
	offset     int    // in the file
	size       int64  // unpacked
	dictionary int64  // the size that the block asks for
	chunks     []byte // its LZMA2 data
	checkType  byte
	check      []byte // the checksum of its contents
}

// decodeXZ scans all streams of an xz file, and then decodes their blocks into one buffer.
func decodeXZ(ctx context.Context, r io.Reader, limit int64) ([]byte, error) {
	in, err := readCompressed(ctx, r, limit)
	if err != nil {
		return nil, err
	}
	s := xzScanner{in: in}
	end := paddingStart(in)
	for s.stream(); s.err == nil && s.off < end; {
		if bytes.HasPrefix(in[s.off:], make([]byte, xzAlign)) { // padding between streams
			s.off += xzAlign
		} else {
			s.stream()
		}
	}
	if s.total > limit {
		return nil, ErrLimit
	}
	if s.err != nil {
		return nil, s.err
	}
	out := make([]byte, s.total)
	rest := out
	for _, b := range s.blocks {
		if err := b.decode(ctx, rest[:b.size]); err != nil {
			return nil, fmt.Errorf("the block at offset %#x is corrupt: %v", b.offset, err)
		}
		rest = rest[b.size:]
	}
	return out, nil
}

// decode fills out with the block's contents.
func (b xzBlock) decode(ctx context.Context, out []byte) error {
	// The decoder gets one chunk at a time, so that damage cannot lead it to a chunk header
	// that the scan has not checked.
	var source bytes.Reader
	var z *lzma.Reader2
	s := xzScanner{in: b.chunks}
	for rest := out; len(rest) > 0; {
		if err := ctx.Err(); err != nil {
			return err
		}
		chunk, size := s.chunk()
		source.Reset(chunk)
		if z == nil {
			var err error
			config := lzma.Reader2Config{DictCap: int(max(min(b.dictionary, b.size), lzma.MinDictCap))}
			if z, err = config.NewReader2(&source); err != nil {
				return err
			}
		}
		if _, err := io.ReadFull(z, rest[:size]); err != nil {
			return err
		}
		if source.Len() != 0 {
			return errors.New("a chunk is longer than its contents")
		}
		rest = rest[size:]
	}
	if !bytes.Equal(b.check, xzCheck(b.checkType, out)) {
		return errors.New("its checksum is wrong")
	}
	return nil
}

func xzCheck(checkType byte, data []byte) []byte {
	switch checkType {
	case xzCheckCRC32:
		return binary.LittleEndian.AppendUint32(nil, crc32.ChecksumIEEE(data))
	case xzCheckCRC64:
		return binary.LittleEndian.AppendUint64(nil, crc64.Checksum(data, crc64.MakeTable(crc64.ECMA)))
	case xzCheckSHA256:
		sum := sha256.Sum256(data)
		return sum[:]
	}
	return nil
}

// An xzScanner checks the framing of an xz file, and lists its blocks. It keeps its first error and
// reads zeros from then on, so that its methods need not check after each read.
type xzScanner struct {
	in     []byte
	off    int
	err    error
	blocks []xzBlock
	total  int64 // unpacked
}

func (s *xzScanner) failf(off int, format string, args ...any) {
	if s.err == nil {
		s.err = fmt.Errorf("offset %#x: %w", off, fmt.Errorf(format, args...))
	}
}

func (s *xzScanner) take(n int) []byte {
	if n > len(s.in)-s.off {
		s.failf(s.off, "%w", io.ErrUnexpectedEOF)
	}
	if s.err != nil {
		return make([]byte, n)
	}
	s.off += n
	return s.in[s.off-n : s.off]
}

// expect consumes the expected bytes, and fails if others are there. part names them in the error: "index".
func (s *xzScanner) expect(expected []byte, part string) {
	if off := s.off; !bytes.Equal(s.take(len(expected)), expected) {
		s.failf(off, "the %s is corrupt", part)
	}
}

func padding(n int) []byte { return make([]byte, -n&(xzAlign-1)) }

// stream scans one stream: its header, blocks, index and footer.
func (s *xzScanner) stream() {
	s.expect([]byte(xzMagic), "stream header")
	flags := s.take(2)
	s.expect(xzCheck(xzCheckCRC32, flags), "stream header")
	checkType := flags[1]
	if _, known := xzCheckSizes[checkType]; !known || flags[0] != 0 {
		s.failf(s.off, "the stream flags %x are not supported", flags)
	}
	var records []byte
	var count uint64
	for ; s.err == nil && s.off < len(s.in) && s.in[s.off] != xzIndexIndicator; count++ {
		records = s.block(checkType, records)
	}
	// The blocks determine every byte of the index and the footer, so build those and compare.
	index := append(binary.AppendUvarint([]byte{xzIndexIndicator}, count), records...)
	index = append(index, padding(len(index))...)
	s.expect(index, "index")
	s.expect(xzCheck(xzCheckCRC32, index), "index")
	footer := append(binary.LittleEndian.AppendUint32(nil, uint32(len(index)/xzAlign)), flags...)
	s.expect(xzCheck(xzCheckCRC32, footer), "stream footer")
	s.expect(append(footer, xzFooterMagic...), "stream footer")
}

// block scans a block and appends its index record to records.
func (s *xzScanner) block(checkType byte, records []byte) []byte {
	b := xzBlock{offset: s.off, checkType: checkType}
	header := s.take(int(s.in[s.off]) * xzAlign)
	s.expect(xzCheck(xzCheckCRC32, header), "block header")
	var err error
	if b.dictionary, err = xzDictionary(header); err != nil {
		s.failf(b.offset, "%w", err)
	}
	start := s.off
	for _, size := s.chunk(); size > 0; _, size = s.chunk() {
		b.size += int64(size)
	}
	b.chunks = s.in[start:s.off]
	length := s.off - b.offset
	s.expect(padding(length), "block padding")
	b.check = s.take(xzCheckSizes[checkType])
	s.blocks, s.total = append(s.blocks, b), s.total+b.size
	return binary.AppendUvarint(binary.AppendUvarint(records, uint64(length+len(b.check))), uint64(b.size))
}

// xzDictionary returns the dictionary size in a block's header. It fails unless LZMA2 is the only filter.
func xzDictionary(header []byte) (int64, error) {
	corrupt := errors.New("the block header is corrupt")
	flags, rest := header[1], header[2:]
	for _, optional := range []byte{xzHasPackedSize, xzHasUnpackedSize} {
		if flags&optional != 0 { // the index repeats these sizes, and is checked
			_, n := binary.Uvarint(rest)
			if n <= 0 {
				return 0, corrupt
			}
			rest, flags = rest[n:], flags&^optional
		}
	}
	const advice = "which is not supported; decompress the file with xz -d first"
	filter, n := binary.Uvarint(rest)
	switch {
	case n <= 0:
		return 0, corrupt
	case filter >= xzFilterFirstBCJ && filter <= xzFilterLastBCJ:
		return 0, errors.New("the block uses a BCJ filter, " + advice)
	case filter == xzFilterDelta:
		return 0, errors.New("the block uses the delta filter, " + advice)
	case filter != xzFilterLZMA2:
		return 0, fmt.Errorf("the block uses filter %#x, "+advice, filter)
	case flags != 0 || len(rest) < n+2 || rest[n] != 1: // one filter, with one byte of properties
		return 0, corrupt
	}
	return lzma.DecodeDictCap(rest[n+1])
}

// chunk scans an LZMA2 chunk and returns its bytes and its unpacked size,
// which is 0 at the end of the block and after an error.
func (s *xzScanner) chunk() (chunk []byte, size int) {
	start := s.off
	control := s.take(1)[0]
	if control == chunkEnd {
		return nil, 0
	}
	size = int(binary.BigEndian.Uint16(s.take(2))) + 1
	packed := size
	valid := control <= chunkLastStored
	if control >= chunkFirstLZMA {
		size += int(control&chunkSizeMask) << 16
		packed = int(binary.BigEndian.Uint16(s.take(2))) + 1
		valid = size <= packed*maxLZMARatio
	}
	if control >= chunkFirstProps {
		p, err := lzma.PropertiesForCode(s.take(1)[0])
		valid = valid && err == nil && p.LC+p.LP <= maxLiteralBits
	}
	if !valid {
		s.failf(start, "the chunk header is corrupt")
	}
	if s.take(packed); s.err != nil {
		return nil, 0
	}
	return s.in[start:s.off], size
}

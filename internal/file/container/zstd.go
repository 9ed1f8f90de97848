package container

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"math/bits"

	"github.com/klauspost/compress/zstd"
)

// The layout of a frame, from RFC 8878, section 3.1.1.
const (
	zstdWindowByte      = 5 // the offset of the window descriptor, if there is one
	zstdMinWindowLog    = 10
	zstdExponentShift   = 3
	zstdBlockHeaderSize = 3
	zstdMaxBlockSize    = 128 << 10
	zstdChecksumSize    = 4

	zstdBlockRLE        = 1
	zstdBlockCompressed = 2
)

// AnyZstdWindow lifts the decoder's own limit of 512 MiB on a window, which zstd --long passes. It is for a caller
// that has bounded the window, or that decodes into one buffer and so needs none.
var AnyZstdWindow = zstd.WithDecoderMaxWindow(1 << 41)

// decodeZstd checks every frame of a zstd stream before it decodes any.
func decodeZstd(ctx context.Context, r io.Reader, limit int64) ([]byte, error) {
	data, err := readCompressed(ctx, r, limit)
	if err != nil {
		return nil, err
	}
	if len(data) == 0 {
		return nil, io.ErrUnexpectedEOF
	}
	var declared int64
	off := 0
	for end := paddingStart(data); off == 0 || off < end; {
		length, size, err := checkFrame(data[off:], limit-declared)
		if err != nil {
			return nil, fmt.Errorf("frame at offset %#x: %w", off, err)
		}
		off, declared = off+length, declared+size
	}
	z, err := zstd.NewReader(bytes.NewReader(data[:off]), zstd.WithDecoderConcurrency(1), AnyZstdWindow)
	if err != nil {
		return nil, err
	}
	defer z.Close()
	return readAll(ctx, z, limit, declared)
}

// checkFrame checks the frame at the start of data. It returns the frame's stored length, and the size
// that it declares for its contents, which is 0 if it declares none.
//
// The decoder allocates whatever window a frame asks for. So checkFrame also rewrites the frame's
// header in place, to ask for no more than its blocks can fill.
func checkFrame(data []byte, limit int64) (length int, size int64, err error) {
	var h zstd.Header
	if err := h.Decode(data); err != nil {
		return 0, 0, err
	}
	end := int64(h.HeaderSize) + int64(h.SkippableSize)
	var most int64 // bytes that the blocks can decompress to
	for last := h.Skippable; !last; {
		if end+zstdBlockHeaderSize > int64(len(data)) {
			return 0, 0, io.ErrUnexpectedEOF
		}
		// From its lowest bit, a block's header has a flag for the last block, two bits of type, and a size.
		header := int64(data[end]) | int64(data[end+1])<<8 | int64(data[end+2])<<16
		stored, unpacked := header>>3, header>>3
		switch header >> 1 & 3 {
		case zstdBlockRLE:
			stored = 1
		case zstdBlockCompressed:
			unpacked = zstdMaxBlockSize
		}
		last = header&1 != 0
		end += zstdBlockHeaderSize + stored
		most += min(unpacked, zstdMaxBlockSize)
	}
	if h.HasCheckSum {
		end += zstdChecksumSize
	}
	switch {
	case end > int64(len(data)):
		return 0, 0, io.ErrUnexpectedEOF
	case h.FrameContentSize > uint64(most):
		return 0, 0, fmt.Errorf("it declares %d bytes but holds at most %d", h.FrameContentSize, most)
	case h.FrameContentSize > uint64(limit):
		return 0, 0, ErrLimit
	}
	// A window smaller than a block would also lower the largest block allowed.
	usable := max(min(most, limit), zstdMaxBlockSize)
	if log := bits.Len64(uint64(usable - 1)); h.WindowSize > 1<<log && !h.SingleSegment {
		data[zstdWindowByte] = byte(log-zstdMinWindowLog) << zstdExponentShift
	}
	return int(end), int64(h.FrameContentSize), nil
}

package container

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"math"
	"slices"
)

// ErrLimit says that a stream decompresses to more bytes than the caller allowed.
var ErrLimit = errors.New("the decompressed size passes the limit")

// Decompress reads r to its end and returns the decompressed bytes. k is XZ, Zstd or Gzip. If the result
// would be longer than limit bytes, the error wraps ErrLimit. Decompress gives up when ctx ends.
// Zeros may follow the stream, as when it was written to a tape or a partition.
func Decompress(ctx context.Context, k Kind, r io.Reader, limit int64) ([]byte, error) {
	// The cap keeps later sums with limit from overflowing.
	limit = min(max(limit, 0), math.MaxInt/2)
	var (
		name   string
		decode func(context.Context, io.Reader, int64) ([]byte, error)
	)
	switch k {
	case XZ:
		name, decode = "xz", decodeXZ
	case Zstd:
		name, decode = "zstd", decodeZstd
	case Gzip:
		name, decode = "gzip", decodeGzip
	default:
		return nil, errors.New("the file is not compressed")
	}
	data, err := decode(ctx, r, limit)
	switch {
	case err == nil || errors.Is(err, ErrLimit):
		return data, err
	case errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF):
		return nil, fmt.Errorf("the %s stream is truncated: %w", name, io.ErrUnexpectedEOF)
	}
	return nil, fmt.Errorf("cannot decompress the %s stream: %w", name, err)
}

// paddingStart returns where the zeros at the end of data begin. A stream may end in zeros of its own,
// so only what follows a complete stream there is padding.
func paddingStart(data []byte) int { return len(bytes.TrimRight(data, "\x00")) }

// readCompressed reads all the stored bytes of a stream whose contents may be up to limit bytes. It
// allows a little more than limit, since compression can make data longer.
func readCompressed(ctx context.Context, r io.Reader, limit int64) ([]byte, error) {
	const framing = 64 << 10
	return readAll(ctx, r, limit+limit/64+framing, 0)
}

// readAll reads r to its end, and fails with ErrLimit past limit bytes. hint is the expected size, or 0.
// It reads into separate buffers and joins them last, so that a stream that is refused has taken no more
// memory than limit.
func readAll(ctx context.Context, r io.Reader, limit, hint int64) ([]byte, error) {
	const minPiece, maxPiece = 32 << 10, 8 << 20
	var pieces [][]byte
	var total int64
	for size := max(hint+1, minPiece); ; size = min(total, maxPiece) {
		piece := make([]byte, min(size, limit-total+1))
		// io.ReadFull would make a short last piece look like a truncated stream.
		var n int
		var err error
		for n < len(piece) && err == nil {
			var more int
			more, err = r.Read(piece[n:min(n+maxPiece, len(piece))])
			n, err = n+more, cmp.Or(err, ctx.Err())
		}
		pieces, total = append(pieces, piece[:n]), total+int64(n)
		switch {
		case total > limit:
			return nil, ErrLimit
		case err == io.EOF && len(pieces) == 1:
			return pieces[0], nil
		case err == io.EOF:
			return slices.Concat(pieces...), nil
		case err != nil:
			return nil, err
		}
	}
}

package container

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"io"

	"github.com/klauspost/compress/gzip"
)

func decodeGzip(ctx context.Context, r io.Reader, limit int64) ([]byte, error) {
	z := gzipReader{stored: bufio.NewReader(r)}
	if err := z.startMember(); err != nil {
		return nil, err
	}
	return readAll(ctx, &z, limit, 0)
}

// A gzipReader reads all members of a gzip file. Unlike a gzip.Reader, it allows zeros behind the last.
type gzipReader struct {
	stored    *bufio.Reader
	member    gzip.Reader
	inPadding bool
}

func (z *gzipReader) startMember() error {
	err := z.member.Reset(z.stored)
	z.member.Multistream(false)
	return err
}

func (z *gzipReader) Read(p []byte) (int, error) {
	if z.inPadding { // one buffer at a time, so that the caller can give up
		n, err := z.stored.Read(p)
		if bytes.Count(p[:n], []byte{0}) < n { // the zeros may have replaced a member
			err = errors.New("zeros lie between its members, or before other data")
		}
		return 0, err
	}
	n, err := z.member.Read(p)
	if err != io.EOF {
		return n, err
	}
	next, err := z.stored.Peek(1)
	if z.inPadding = err == nil && next[0] == 0; err != nil || z.inPadding {
		return n, err
	}
	return n, z.startMember()
}

package container

import (
	"bufio"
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
	stored *bufio.Reader
	member gzip.Reader
}

func (z *gzipReader) startMember() error {
	err := z.member.Reset(z.stored)
	z.member.Multistream(false)
	return err
}

func (z *gzipReader) Read(p []byte) (int, error) {
	n, err := z.member.Read(p)
	if err != io.EOF {
		return n, err
	}
	next, err := z.stored.Peek(1)
	if err != nil {
		return n, err
	}
	if next[0] != 0 {
		return n, z.startMember()
	}
	for c := byte(0); c == 0; {
		if c, err = z.stored.ReadByte(); err != nil {
			return n, err
		}
	}
	return n, errors.New("zeros lie between its members, or before other data") // they may have replaced a member
}

package container

import (
	"bytes"
	"context"
	"io"
	"os"
	"testing"

	"github.com/dwarfdump/dwarfdump/internal/dev/testenv"
)

// A cancelAtEOF cancels a context once it has been read to its end.
type cancelAtEOF struct {
	io.Reader
	cancel func()
}

func (r cancelAtEOF) Read(p []byte) (int, error) {
	n, err := r.Reader.Read(p)
	if err == io.EOF {
		r.cancel()
	}
	return n, err
}

// These two formats are read whole before any of them is decoded.
func TestCancelWhileDecoding(t *testing.T) {
	for _, name := range []string{"gcc-c-v5-xz-obj", "gcc-c-v5-zst-obj"} {
		in, err := os.ReadFile(testenv.Fixture(t, name))
		if err != nil {
			t.Fatal(err)
		}
		ctx, cancel := context.WithCancel(t.Context())
		if _, err := Decompress(ctx, Identify(in), cancelAtEOF{bytes.NewReader(bytes.Repeat(in, 20)), cancel}, 1<<20); err == nil {
			t.Errorf("%s was decoded to its end", name)
		}
	}
}

type endlessZeros struct{ cancel func() }

func (r endlessZeros) Read(p []byte) (int, error) {
	r.cancel()
	clear(p)
	return len(p), nil
}

func TestCancelInTheZerosBehindGzip(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	if _, err := Decompress(ctx, Gzip, io.MultiReader(bytes.NewReader(samples("text")[Gzip]), endlessZeros{cancel}), 99); err == nil {
		t.Error("no error")
	}
}

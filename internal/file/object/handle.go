package object

import (
	"bytes"
	"cmp"
	"errors"
	"io"
	"io/fs"
	"os"
	"sync"
	"sync/atomic"

	"github.com/dwarfdump/dwarfdump/internal/base/work"
)

// ErrChanged says that a file was written to after it was opened.
var ErrChanged = errors.New("the file was overwritten or cut short while it was being read")

// A handle is the reader through which every read of an open file goes. It marks each error as
// transient. Unless the file is mapped, it fails with ErrChanged rather than return bytes that were
// written after the file was opened.
type handle struct {
	reader    io.ReaderAt
	stamp     *stamp       // nil unless reader is a regular file
	mapped    bool         // Ledger.Unchanged checks the stamp of a mapped file, so each read need not
	intercept func() error // Options.Intercept

	closed  atomic.Bool
	reading sync.RWMutex // each read holds it shared, so that close can wait for the reads
}

// ReadAt fills buf or fails. Callers ask only for bytes within the file's original size, so meeting
// its end means that it has shrunk.
func (h *handle) ReadAt(buf []byte, off int64) (int, error) {
	h.reading.RLock()
	defer h.reading.RUnlock()
	if err := h.read(buf, off); err != nil {
		return 0, work.Transient(work.WithoutPath(err))
	}
	return len(buf), nil
}

func (h *handle) read(buf []byte, off int64) error {
	if h.closed.Load() {
		return fs.ErrClosed
	}
	if h.intercept != nil {
		if err := h.intercept(); err != nil {
			return err
		}
	}
	if err := readFull(h.reader, buf, off); err != nil {
		return err
	}
	if h.stamp == nil || h.mapped {
		return nil
	}
	return h.stamp.check() // a write changes the file's time before its bytes, so a check after the read misses none
}

func readFull(r io.ReaderAt, buf []byte, off int64) error {
	n, err := r.ReadAt(buf, off)
	switch {
	case n == len(buf):
		return nil
	case err == io.EOF:
		return ErrChanged
	}
	return cmp.Or(err, io.ErrNoProgress)
}

// err returns an error if the handle is closed. h is nil for bytes that are only in memory.
func (h *handle) err() error {
	if h != nil && h.closed.Load() {
		return work.Transient(fs.ErrClosed)
	}
	return nil
}

// close makes every later read fail, and waits for those that have begun.
func (h *handle) close() error {
	h.reading.Lock()
	defer h.reading.Unlock()
	h.closed.Store(true)
	return nil
}

// stampedBytes covers the ELF header, the program headers and, in nearly every linked file, the build ID.
const stampedBytes = 1024

// A stamp records a file's size, time of modification and first bytes, to tell later whether the file
// was written to. Renaming or removing the file does not count. The time alone would not do: a clock
// may be coarse, and a reproducible build sets the time back.
type stamp struct {
	file *os.File
	info fs.FileInfo
	head []byte
}

func newStamp(file *os.File, info fs.FileInfo) (*stamp, error) {
	s := &stamp{file, info, make([]byte, min(info.Size(), stampedBytes))}
	return s, work.Transient(work.WithoutPath(readFull(file, s.head, 0)))
}

// check returns ErrChanged if the file no longer matches the stamp.
func (s *stamp) check() error {
	var buf [stampedBytes]byte
	head := buf[:len(s.head)]
	n, err := s.file.ReadAt(head, 0)
	if err != nil && err != io.EOF {
		return err
	}
	now, err := s.file.Stat()
	if err != nil {
		return err
	}
	if now.Size() != s.info.Size() || !now.ModTime().Equal(s.info.ModTime()) || !bytes.Equal(head[:n], s.head) {
		return ErrChanged
	}
	return nil
}

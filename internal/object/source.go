// Package object turns a path into ELF files, and an ELF file into its debug sections,
// IDs and links. It decompresses and relocates, within a budget, and decodes no DWARF.
//
// It imports wire, container, reloc and parallel.
package object

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
)

// Access says how the bytes of a file are reached.
type Access uint8

const (
	// Read keeps the file open, and reads each part when it is first needed.
	Read Access = iota
	// Map maps the file where the system can. A read then faults if the file shrinks.
	Map
	// Slurp reads the file whole and closes it, so that thousands can be open at once.
	Slurp
)

// A source is a run of stored bytes.
type source struct {
	reader io.ReaderAt
	size   int64
	memory []byte // the same bytes, if they are mapped or in memory

	mapping []byte // the whole file, if memory is a part of its mapping
	start   int64  // of memory in mapping
}

func memorySource(data []byte) source {
	return source{reader: bytes.NewReader(data), size: int64(len(data)), memory: data}
}

func (s source) slice(off, size int64) source {
	part := source{reader: io.NewSectionReader(s.reader, off, size), size: size}
	if s.memory != nil {
		part.memory = s.memory[off : off+size : off+size]
		part.mapping, part.start = s.mapping, s.start+off
	}
	return part
}

// evict says that [from, to) will not be read again, so that its mapped pages need not stay resident.
func (s source) evict(from, to int64) {
	page := int64(os.Getpagesize())
	if from, to = (s.start+from)&^(page-1), (s.start+to)&^(page-1); s.mapping != nil && from < to {
		dropPages(s.mapping[from:to])
	}
}

var errShrunk = errors.New("the file was cut short while it was being read")

func (s source) readAt(buf []byte, off int64) error {
	n, err := s.reader.ReadAt(buf, off)
	switch {
	case n == len(buf):
		return nil
	case errors.Is(err, io.EOF):
		return errShrunk
	}
	return pathCause(err)
}

// bytes returns all of s, which the caller must not change.
func (s source) bytes() ([]byte, error) {
	if s.memory != nil {
		return s.memory, nil
	}
	if s.size > maxBuffer {
		return nil, errAddressSpace
	}
	buf := NewBuffer(uint64(s.size))
	return buf, s.readAt(buf, 0)
}

// stream leaves a mapping untouched, since pages that are read once would stay resident.
func (s source) stream() io.Reader { return io.NewSectionReader(s.reader, 0, s.size) }

// Errors for a path that names no regular file.
var (
	errDirectory = errors.New("is a directory")
	errIrregular = errors.New("not a regular file")
)

// pathCause drops the operation and the path from err. Callers name the file once, first.
func pathCause(err error) error {
	if e, ok := errors.AsType[*fs.PathError](err); ok {
		return e.Err
	}
	return err
}

// openRegular opens path only if it is a regular file: opening a FIFO blocks, and opening a
// device can act on it. The second look covers a path that was swapped after the first.
func openRegular(path string) (*os.File, fs.FileInfo, error) {
	regular := func(info fs.FileInfo, err error) error {
		switch {
		case err != nil:
			return pathCause(err)
		case info.IsDir():
			return errDirectory
		case !info.Mode().IsRegular():
			return errIrregular
		}
		return nil
	}
	if err := regular(os.Stat(path)); err != nil {
		return nil, nil, err
	}
	file, err := os.OpenFile(path, os.O_RDONLY|openNonblocking, 0)
	if err != nil {
		return nil, nil, pathCause(err)
	}
	info, err := file.Stat()
	if err := regular(info, err); err != nil {
		file.Close()
		return nil, nil, err
	}
	return file, info, nil
}

// maxSlurp is the size from which a file is kept open rather than read whole. Files that
// large do not come in thousands.
const maxSlurp = 16 << 20

// openSource opens path, and leaves what must be released to in.
func (in *Input) openSource(path string, access Access) (source, error) {
	file, info, err := openRegular(path)
	if err != nil {
		return source{}, fmt.Errorf("%s: %w", path, err)
	}
	in.Stats = append(in.Stats, info)
	src := source{reader: file, size: info.Size()}
	if access == Slurp && src.size < maxSlurp {
		defer file.Close()
		data, err := src.bytes()
		if err != nil {
			return source{}, fmt.Errorf("%s: %w", path, err)
		}
		return memorySource(data), nil
	}
	in.closers = append(in.closers, file.Close)
	if access == Map {
		if data, unmap := mapFile(file, src.size); data != nil {
			src.memory, src.mapping, in.closers = data, data, append(in.closers, unmap)
		}
	}
	return src, nil
}

package object

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"io/fs"
	"os"

	"github.com/dwarfdump/dwarfdump/internal/base/work"
)

// Access says how the bytes of a file are reached.
type Access uint8

const (
	// Read keeps the file open, and reads each part when it is first needed.
	Read Access = iota
	// Map maps the file into memory where the system can, and hands out the start of a compressed
	// section before its checksum is verified. Reading the bytes causes a memory fault if the file
	// shrinks. Map needs a Ledger.
	Map
	// ReadWhole reads the whole file at once and closes it, so that thousands of files need no
	// descriptors. A file of maxReadWhole bytes or more is treated as with Read.
	ReadWhole
)

// A source is a run of stored bytes: a file, a part of one, or a buffer.
type source struct {
	reader io.ReaderAt
	size   int64
	handle *handle // what reader reads from; nil for a buffer
	memory []byte  // the same bytes, if they are mapped or are a buffer

	mapping []byte // the whole file, if memory is a part of its mapping
	start   int64  // the offset of memory in mapping
}

func memorySource(data []byte) source {
	return source{reader: bytes.NewReader(data), size: int64(len(data)), memory: data}
}

func (s source) slice(off, size int64) source {
	part := source{reader: io.NewSectionReader(s.reader, off, size), size: size, handle: s.handle}
	if s.memory != nil {
		part.memory = s.memory[off : off+size : off+size]
		part.mapping, part.start = s.mapping, s.start+off
	}
	return part
}

// evict frees the pages of the bytes [from, to) if s is mapped. It is for bytes that will not be read again.
func (s source) evict(from, to int64) {
	page := int64(os.Getpagesize())
	if from, to = (s.start+from)&^(page-1), (s.start+to)&^(page-1); s.mapping != nil && from < to {
		dropPages(s.mapping[from:to])
	}
}

// readAt fills buf from an offset of s. The caller has checked that the bytes lie inside s.
func (s source) readAt(buf []byte, off int64) error {
	n, err := s.reader.ReadAt(buf, off)
	if n == len(buf) {
		return nil
	}
	return err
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

// withUnmapped calls use with all of s, in memory that cannot fault. use must neither change nor keep the bytes.
func (s source) withUnmapped(use func([]byte) error) error {
	if s.memory != nil && s.mapping == nil {
		return use(s.memory)
	}
	if s.size > maxBuffer {
		return errAddressSpace
	}
	buf, free := newScratch(int(s.size))
	defer free()
	if err := s.readAt(buf, 0); err != nil {
		return err
	}
	return use(buf)
}

// A contextReader is an io.Reader over a source, which fails once a context ends. It reads the file rather
// than its mapping, since mapped pages that were read once would stay in memory.
type contextReader struct {
	ctx     context.Context
	reader  io.Reader
	readErr error // the transient error of a Read, which a decoder may have reported as damage
}

func (s source) newReader(ctx context.Context) *contextReader {
	return &contextReader{ctx: ctx, reader: io.NewSectionReader(s.reader, 0, s.size)}
}

func (s *contextReader) Read(p []byte) (n int, err error) {
	if err = s.ctx.Err(); err == nil {
		n, err = s.reader.Read(p)
	}
	if work.IsTransient(err) {
		s.readErr = err
	}
	return n, err
}

// ReadWhole keeps a file of maxReadWhole bytes or more open, rather than read it whole. Files that large
// do not come in thousands.
const maxReadWhole = 16 << 20

// openSource opens the regular file at path. Input.Close releases it.
func (in *Input) openSource(path string, access Access) (source, error) {
	if in.options.Intercept != nil {
		if err := in.options.Intercept(); err != nil {
			return source{}, PathError(err)
		}
	}
	file, info, err := openRegular(in.options.Dir.Resolve(path))
	if err != nil {
		return source{}, err
	}
	src, err := in.newSource(file, info.Size(), info)
	if err != nil {
		file.Close()
		return source{}, err
	}
	if access == ReadWhole && src.size < maxReadWhole {
		defer file.Close()
		data, err := src.bytes()
		return memorySource(data), err
	}
	in.closers = append(in.closers, src.handle.close, file.Close)
	if access != Map {
		return src, nil
	}
	if data, unmap := mapFile(file, src.size); data != nil {
		src.memory, src.mapping, src.handle.mapped = data, data, true
		in.closers = append(in.closers, unmap)
		in.options.Ledger.addFile(path, src.handle)
	}
	return src, nil
}

// MapWhole returns the bytes of the regular file at path, which may be of any format, and a function that releases them.
// They are mapped, and the file is listed in ledger, if the system can map it. Otherwise they are read.
func MapWhole(path string, ledger *Ledger) (data []byte, close func() error, err error) {
	in := &Input{options: Options{Ledger: ledger}}
	src, err := in.openSource(path, Map)
	if err == nil {
		data, err = src.bytes()
	}
	if err != nil {
		in.Close()
		return nil, nil, fmt.Errorf("%s: %w", path, err)
	}
	return data, in.Close, nil
}

// newSource returns a source that reads r through a handle. info is nil unless r is a regular
// *os.File.
func (in *Input) newSource(r io.ReaderAt, size int64, info fs.FileInfo) (src source, err error) {
	h := &handle{reader: r, intercept: in.options.Intercept}
	if info != nil {
		h.stamp, err = newStamp(r.(*os.File), info)
	}
	return source{reader: io.NewSectionReader(h, 0, size), size: size, handle: h}, err
}

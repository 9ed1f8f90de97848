package gsym

import (
	"fmt"
	"slices"
	"sync"

	"github.com/dwarfdump/dwarfdump/internal/base/work"
	"github.com/dwarfdump/dwarfdump/internal/decode/gsymfile"
	"github.com/dwarfdump/dwarfdump/loader"
)

// Frames is like [loader.File.Frames]: it returns the function, file and line of a link-time address, with a frame
// for each inlined call, innermost first. The error is [loader.ErrNotFound] if no function covers the address.
//
// Column, Discriminator, StartLine and Entry are zero. Only the last frame has a Start, which is where the
// contiguous code around the address begins: for a function's cold part, that is the start of the part.
func (f *File) Frames(addr uint64) ([]loader.Frame, error) {
	return f.AppendFrames(nil, loader.Address{Offset: addr})
}

// AppendFrames is like [File.Frames], but appends to dst so that a caller can reuse a slice. With an error it
// returns dst unchanged. GSYM has no sections, so an address that has one is not found.
func (f *File) AppendFrames(dst []loader.Frame, at loader.Address) ([]loader.Frame, error) {
	var frames []loader.Frame
	err := f.read(func() (err error) {
		frames, err = f.appendFrames(dst, at)
		return err
	})
	if err != nil {
		return dst, err
	}
	return frames, nil
}

// finders usually gives a core the Finder that it used last, which goes on from that lookup.
var finders = sync.Pool{New: func() any { return new(gsymfile.Finder) }}

// maxAnswerBytes bounds the strings of one answer. A small file could otherwise give a long name to each of many nested calls.
const maxAnswerBytes = 64 << 20

func (f *File) appendFrames(dst []loader.Frame, at loader.Address) ([]loader.Frame, error) {
	finder := finders.Get().(*gsymfile.Finder)
	defer finders.Put(finder)
	found, err := finder.Find(f.table, at.Offset)
	if err != nil {
		return dst, err
	}
	if !found || at.Section != "" {
		return dst, work.NoAddress(f.name, at)
	}
	dst, bytes := slices.Grow(dst, len(finder.Levels)), 0
	for i, level := range slices.Backward(finder.Levels) {
		name, err := f.stringOf(functionName, level.Name)
		if err != nil {
			return dst, err
		}
		path, err := f.stringOf(sourcePath, level.File)
		if err != nil {
			return dst, err
		}
		if bytes += name.size() + path.size(); bytes > maxAnswerBytes {
			return dst, fmt.Errorf("%s: address %v: %w: its frames have over %d bytes of names", f.name, at, loader.ErrTooLarge, maxAnswerBytes)
		}
		dst = append(dst, loader.Frame{Function: name.shown, LinkageName: name.stored, File: path.stored, Line: int(level.Line), Inlined: i > 0})
	}
	if outermost := &dst[len(dst)-1]; outermost.LinkageName != "" {
		outermost.Start.Offset = finder.Function.Start
	}
	return dst, nil
}

package main

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"slices"
	"sync"

	"github.com/dwarfdump/dwarfdump/loader"
)

// A Frame is the part of a loader.Frame that the service returns. Caching only that takes less than half the memory.
type Frame struct {
	Function, File string
	Line           int
}

// A frameKey is an address in one build. It has a build ID and not a path, since a deployment puts another build at the same path.
type frameKey struct {
	buildID string
	addr    uint64
}

type openFile struct {
	*loader.File
	stat fs.FileInfo
}

// unchanged reports whether a and b are the same file, with the same size and time. Size and time alone would
// not do, since reproducible builds share one time, and often one size.
func unchanged(a, b fs.FileInfo) bool {
	return os.SameFile(a, b) && a.Size() == b.Size() && a.ModTime().Equal(b.ModTime())
}

// maxCached bounds the cache of frames, which starts again when it is full.
const maxCached = 1 << 20

// A Service symbolizes addresses in any number of files. It is safe for concurrent use.
type Service struct {
	maxFiles int
	closing  sync.WaitGroup

	mu     sync.Mutex
	files  []openFile // the most recently used comes last
	frames map[frameKey][]Frame
}

// NewService returns a Service that keeps at most maxFiles files open. A value below 1 means 1.
func NewService(maxFiles int) *Service {
	return &Service{maxFiles: max(maxFiles, 1), frames: map[frameKey][]Frame{}}
}

// Frames returns the frames at an address of the file at path, innermost first. The caller must not change them.
func (s *Service) Frames(ctx context.Context, path string, addr uint64) ([]Frame, error) {
	for {
		f, err := s.open(ctx, path)
		var frames []Frame
		if err == nil {
			frames, err = s.symbolize(f.WithContext(ctx), addr)
		}
		// A query fails with one of these errors if its file is overwritten, or closed by another request, while
		// it runs. It never gives a wrong answer instead, so it is enough to open the file and ask again.
		if !errors.Is(err, loader.ErrChanged) && !errors.Is(err, os.ErrClosed) {
			return frames, err
		}
		s.evict(f)
	}
}

func (s *Service) symbolize(f *loader.File, addr uint64) ([]Frame, error) {
	id, err := f.BuildID()
	if err != nil {
		return nil, err
	}
	at := frameKey{string(id), addr}
	if frames := s.cached(at); frames != nil {
		return frames, nil
	}
	found, err := f.Frames(addr)
	if err != nil { // no error is cached: a failed read or a deadline says nothing of the next request
		return nil, err
	}
	frames := make([]Frame, len(found))
	for i, frame := range found {
		frames[i] = Frame{frame.Function, frame.File, frame.Line}
	}
	// Without a build ID there is no key. A frame that comes from a symbol and not from an entry is not cached,
	// since the debug file may be installed later.
	if len(id) > 0 && found[0].Entry != (loader.Entry{}) {
		s.remember(at, frames)
	}
	return frames, nil
}

func (s *Service) cached(at frameKey) []Frame {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.frames[at]
}

func (s *Service) remember(at frameKey, frames []Frame) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if len(s.frames) == maxCached {
		clear(s.frames)
	}
	s.frames[at] = frames
}

// open returns the File that is at path now. It holds no lock while it opens one, which can wait for a disk.
func (s *Service) open(ctx context.Context, path string) (*loader.File, error) {
	stat, err := os.Stat(path)
	if err != nil {
		return nil, err
	}
	if f := s.use(stat, nil); f != nil {
		return f, nil
	}
	fresh, err := loader.Config{AllowMissing: true}.Open(ctx, path)
	if err != nil {
		return nil, err
	}
	if after, err := os.Stat(path); err != nil || !unchanged(stat, after) { // the file changed during Open, so fresh may be either build
		fresh.Close()
		return nil, loader.ErrChanged
	}
	f := s.use(stat, fresh)
	if f != fresh { // another request was quicker
		fresh.Close()
	}
	return f, nil
}

// use returns the open File that stat describes, and marks it as the most recently used. If none is open,
// it adds fresh, unless that is nil.
func (s *Service) use(stat fs.FileInfo, fresh *loader.File) *loader.File {
	s.mu.Lock()
	defer s.mu.Unlock()
	f := fresh
	if i := slices.IndexFunc(s.files, func(o openFile) bool { return unchanged(o.stat, stat) }); i >= 0 {
		f = s.files[i].File
		s.files = slices.Delete(s.files, i, i+1)
	}
	if f != nil {
		s.files = append(s.files, openFile{f, stat})
	}
	if len(s.files) > s.maxFiles {
		s.drop(0)
	}
	return f
}

func (s *Service) evict(f *loader.File) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if i := slices.IndexFunc(s.files, func(o openFile) bool { return o.File == f }); i >= 0 {
		s.drop(i)
	}
}

// drop closes a file in the background. Close waits for reads that have stalled, and no request should wait
// with it. The caller holds s.mu, or is the only user of s.
func (s *Service) drop(i int) {
	f := s.files[i].File
	s.files = slices.Delete(s.files, i, i+1)
	s.closing.Go(func() { f.Close() })
}

// Close closes the files that are open. No request may be under way.
func (s *Service) Close() {
	for len(s.files) > 0 {
		s.drop(0)
	}
	s.closing.Wait()
}

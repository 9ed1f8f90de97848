package main

import (
	"context"
	"errors"
	"os"
	"slices"
	"sync"

	"github.com/dwarfdump/dwarfdump/loader"
	"github.com/dwarfdump/dwarfdump/loader/gsym"
)

// An openFile is the GSYM file of one version of a program.
type openFile struct {
	*gsym.File
	program version
}

// A Service symbolizes addresses in any number of programs. It is safe for concurrent use.
type Service struct {
	dir      string // holds the GSYM files
	maxFiles int
	// opening has room for one request. A conversion uses every core, and holds all of a program's DWARF in memory.
	opening chan struct{}

	mu    sync.Mutex
	files []openFile // the most recently used comes last
}

// NewService returns a Service that stores GSYM files in dir, and keeps at most maxFiles open. A value below 1 means 1.
func NewService(dir string, maxFiles int) *Service {
	return &Service{dir: dir, maxFiles: max(maxFiles, 1), opening: make(chan struct{}, 1)}
}

// Frames returns the frames at an address of the program at path, innermost first.
func (s *Service) Frames(ctx context.Context, path string, addr uint64) ([]loader.Frame, error) {
	for {
		f, err := s.open(ctx, path)
		var frames []loader.Frame
		if err == nil {
			frames, err = f.Frames(addr)
		}
		// A call fails with one of these errors if its file is overwritten, or closed by another request, while
		// it runs. It never gives a wrong answer instead, so it is enough to open the file and ask again.
		if !errors.Is(err, loader.ErrChanged) && !errors.Is(err, os.ErrClosed) {
			return frames, err
		}
		s.evict(f)
	}
}

// open returns the GSYM file of the program that is at path now. Requests about other open files go on while it converts one.
func (s *Service) open(ctx context.Context, path string) (*gsym.File, error) {
	program, err := versionOf(path)
	if err != nil {
		return nil, err
	}
	if f := s.use(program); f != nil {
		return f, nil
	}
	select {
	case s.opening <- struct{}{}:
		defer func() { <-s.opening }()
	case <-ctx.Done():
		return nil, ctx.Err()
	}
	if f := s.use(program); f != nil { // another request was quicker
		return f, nil
	}
	f, err := openGSYM(ctx, s.dir, path)
	if err != nil {
		return nil, err
	}
	if after, err := versionOf(path); err != nil || !after.is(program) { // f may be of either build
		f.Close()
		return nil, loader.ErrChanged
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.files = append(s.files, openFile{f, program}); len(s.files) > s.maxFiles {
		s.drop(0)
	}
	return f, nil
}

// use returns the open file for a version of a program, or nil. It marks that as the most recently used.
func (s *Service) use(program version) *gsym.File {
	s.mu.Lock()
	defer s.mu.Unlock()
	for i, f := range slices.Backward(s.files) {
		if f.program.is(program) {
			s.files = append(slices.Delete(s.files, i, i+1), f)
			return f.File
		}
	}
	return nil
}

func (s *Service) evict(f *gsym.File) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if i := slices.IndexFunc(s.files, func(o openFile) bool { return o.File == f }); i >= 0 {
		s.drop(i)
	}
}

// drop closes a file. The caller holds s.mu, or is the only user of s.
func (s *Service) drop(i int) {
	s.files[i].Close()
	s.files = slices.Delete(s.files, i, i+1)
}

// Close closes the files that are open. No request may be under way.
func (s *Service) Close() {
	for len(s.files) > 0 {
		s.drop(0)
	}
}

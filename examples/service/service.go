package main

import (
	"context"
	"errors"
	"os"
	"slices"
	"sync"

	"github.com/dwarfdump/dwarfdump/loader"
)

// A Frame is a loader.Frame without its Entry. An Entry keeps all of its File's memory alive,
// even after Close, so it must stay out of a cache that outlives the File.
type Frame struct {
	Function, File string
	Line           int
}

// A build is one version of the file at a path. A deployment gives the path another.
type build struct {
	path           string
	size, modified int64
}

type place struct {
	build
	addr uint64
}

type openFile struct {
	build
	*loader.File
}

// maxPlaces bounds the cache of frames, which starts again when it is full.
const maxPlaces = 1 << 20

// A Service symbolizes addresses in any number of files. It is safe for concurrent use.
type Service struct {
	maxFiles int

	mu     sync.Mutex
	files  []openFile // the most recently used comes last
	frames map[place][]Frame
}

// NewService returns a Service that keeps that many files open.
func NewService(maxFiles int) *Service {
	return &Service{maxFiles: maxFiles, frames: map[place][]Frame{}}
}

// Frames returns the frames at an address of the file at path, innermost first.
func (s *Service) Frames(ctx context.Context, path string, addr uint64) ([]Frame, error) {
	for {
		frames, err := s.try(ctx, path, addr)
		// A query never mixes two builds, and never guesses after Close. So if the file was
		// overwritten or evicted meanwhile, it is enough to ask again.
		if !errors.Is(err, loader.ErrChanged) && !errors.Is(err, os.ErrClosed) {
			return frames, err
		}
	}
}

func (s *Service) try(ctx context.Context, path string, addr uint64) ([]Frame, error) {
	stat, err := os.Stat(path)
	if err != nil {
		return nil, err
	}
	at := place{build{path, stat.Size(), stat.ModTime().UnixNano()}, addr}
	if frames, ok := s.cached(at); ok {
		return frames, nil
	}
	f, err := s.open(ctx, at.build)
	if err != nil {
		return nil, err
	}
	found, err := f.WithContext(ctx).Frames(addr)
	if errors.Is(err, loader.ErrChanged) {
		s.evict(f)
	}
	if err != nil { // no error is cached: a failed read or a deadline says nothing of the next request
		return nil, err
	}
	frames := make([]Frame, len(found))
	for i, frame := range found {
		frames[i] = Frame{frame.Function, frame.File, frame.Line}
	}
	s.remember(at, frames)
	return frames, nil
}

func (s *Service) cached(at place) ([]Frame, bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	frames, ok := s.frames[at]
	return frames, ok
}

func (s *Service) remember(at place, frames []Frame) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if len(s.frames) == maxPlaces {
		clear(s.frames)
	}
	s.frames[at] = frames
}

// open returns the File of a build. It holds no lock while it opens or closes one, since both can wait for a disk.
func (s *Service) open(ctx context.Context, b build) (*loader.File, error) {
	if f := s.use(b, nil); f != nil {
		return f, nil
	}
	fresh, err := loader.Config{AllowMissing: true}.Open(ctx, b.path)
	if err != nil {
		return nil, err
	}
	f := s.use(b, fresh)
	if f != fresh { // another request was quicker
		fresh.Close()
	}
	for _, old := range s.trim(s.maxFiles) {
		old.Close()
	}
	return f, nil
}

// use makes the build's File the most recently used, and returns it. If there is none, fresh takes its place.
func (s *Service) use(b build, fresh *loader.File) *loader.File {
	s.mu.Lock()
	defer s.mu.Unlock()
	f := fresh
	if i := slices.IndexFunc(s.files, func(o openFile) bool { return o.build == b }); i >= 0 {
		f = s.files[i].File
		s.files = slices.Delete(s.files, i, i+1)
	}
	if f != nil {
		s.files = append(s.files, openFile{b, f})
	}
	return f
}

// trim forgets all but the last n files, and returns the others.
func (s *Service) trim(n int) []openFile {
	s.mu.Lock()
	defer s.mu.Unlock()
	old := slices.Clone(s.files[:max(len(s.files)-n, 0)])
	s.files = slices.Delete(s.files, 0, len(old))
	return old
}

func (s *Service) evict(f *loader.File) {
	s.mu.Lock()
	s.files = slices.DeleteFunc(s.files, func(o openFile) bool { return o.File == f })
	s.mu.Unlock()
	f.Close()
}

// Close closes the files that are open.
func (s *Service) Close() {
	for _, f := range s.trim(0) {
		f.Close()
	}
}

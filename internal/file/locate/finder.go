package locate

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"github.com/dwarfdump/dwarfdump/internal/base/work"
	"github.com/dwarfdump/dwarfdump/internal/file/object"
)

// DefaultDebugDir is where distributions install debug files.
const DefaultDebugDir = "/usr/lib/debug"

// defaultMaxFiles is several times the number of .dwo files of the largest browsers.
const defaultMaxFiles = 500_000

// Options say where to look.
type Options struct {
	DebugDirs []string // the roots of trees of debug files; nil means DefaultDebugDir
	SplitDirs []string // more directories for .dwo and .dwp files
	NoSearch  bool     // open no path that the input names
	MaxFiles  int      // the most candidates that may be opened; 0 means the default
	// Fetch, if set, is what Finder.Fetch asks for a debug file or a supplementary file. It returns a local path.
	Fetch func(ctx context.Context, buildID []byte) (path string, err error)

	// Root leads to the root directory of a container. Each absolute path is tried below it first.
	Root string
	// KnownAs is the path by which a process loaded the input, if the input is opened by another.
	KnownAs string
}

// A Finder looks for the companions of one input, and owns the files that it opens.
// It is safe for concurrent use.
type Finder struct {
	options     Options
	openOptions object.Options
	shellDir    string // the working directory as $PWD has it, which may lead through symbolic links

	mu     sync.Mutex
	files  map[fileKey][]*candidate
	count  int             // of the candidates in files
	inputs []*object.Input // to close
	closed bool

	paths work.Keyed[string, []string] // the results of pathsOf, by File.Path
}

// A fileKey is equal for all paths to one file, so only candidates with equal keys need be compared with
// os.SameFile.
type fileKey struct{ size, modified int64 }

// A candidate is a file that exists at some path that a search tried. It is opened at most once.
type candidate struct {
	stat  fs.FileInfo
	input work.Lazy[*object.Input]
}

// NewFinder returns a Finder that looks where options says, and passes openOptions to object.Open.
func NewFinder(options Options, openOptions object.Options) *Finder {
	if options.DebugDirs == nil {
		options.DebugDirs = []string{DefaultDebugDir}
	}
	if options.MaxFiles <= 0 {
		options.MaxFiles = defaultMaxFiles
	}
	openOptions.NoSearch = true // refuse a thin archive before its members are opened
	shellDir, _ := os.Getwd()   // after an error it is empty, and mirrorsOf does without it
	return &Finder{options: options, openOptions: openOptions, shellDir: shellDir, files: map[fileKey][]*candidate{}}
}

// Close closes every file that was opened.
func (f *Finder) Close() error {
	f.mu.Lock()
	defer f.mu.Unlock()
	var errs []error
	for _, in := range f.inputs {
		errs = append(errs, in.Close())
	}
	f.inputs, f.closed = nil, true
	return errors.Join(errs...)
}

// mayFollowPaths reports whether the paths that are written inside file may be opened. A file without a path of
// its own, such as an upload, may come from an attacker. By naming paths it could read someone else's
// split file, or learn which paths exist.
func (f *Finder) mayFollowPaths(file *object.File) bool {
	return !f.options.NoSearch && file.Path != ""
}

// noteUnfollowed adds a note to s if the path written inside file was not tried because file has no path
// of its own. With NoSearch the caller knows why the path was not tried, so no note is added.
func (f *Finder) noteUnfollowed(s *Search, file *object.File) {
	if s.Name != "" && !f.options.NoSearch && !f.mayFollowPaths(file) {
		s.Tried = append(s.Tried, Attempt{"the recorded path", "not opened, since the input has no path of its own"})
	}
}

// try opens the paths in turn until verify accepts a file, and records every attempt in s. It skips a
// path that s has tried before. It returns true if the search is over: s.Found is set, or s.Abort is
// after a transient error or a passed limit.
func (f *Finder) try(ctx context.Context, s *Search, paths []string, verify func(*object.Input) error) bool {
	return f.tryExactly(ctx, s, f.alsoBelowRoot(paths), verify)
}

// tryExactly is try without regard to Options.Root.
func (f *Finder) tryExactly(ctx context.Context, s *Search, paths []string, verify func(*object.Input) error) bool {
	for _, path := range paths {
		path = f.openOptions.Dir.Tidy(path)
		if slices.ContainsFunc(s.Tried, func(a Attempt) bool { return a.Path == path }) {
			continue
		}
		in, err := f.open(ctx, path, s.Kind)
		if err == nil {
			err = verify(in)
		}
		switch {
		case err == nil:
			s.Tried, s.Found = append(s.Tried, Attempt{Path: path}), in.Files[0]
			return true
		case ctx.Err() != nil:
			s.Abort = fmt.Errorf("%s: %w", s.Owner, ctx.Err())
			return true
		case work.IsFatal(err):
			s.Abort = err
			return true
		case err == errOnlySymbols:
			s.Symbols = cmp.Or(s.Symbols, in.Files[0])
		case err != errItself && !errors.As(err, new(unreachableError)):
			s.Refused = true
		}
		s.Tried = append(s.Tried, Attempt{path, strings.TrimPrefix(err.Error(), path+": ")})
	}
	return false
}

// alsoBelowRoot returns the paths, with its counterpart below Options.Root before each.
func (f *Finder) alsoBelowRoot(paths []string) (all []string) {
	for _, path := range paths {
		if !strings.HasPrefix(path, f.options.Root) && filepath.IsAbs(path) {
			all = append(all, belowRoot(f.options.Root, path))
		}
		all = append(all, path)
	}
	return all
}

// belowRoot returns the path by which this process reaches an absolute path of a container. It follows the symbolic
// links itself, since the kernel would take an absolute one from this process's root.
func belowRoot(root, path string) string {
	const mostLinks = 40 // as in Linux
	for end, links := 1, 0; end <= len(path) && links < mostLinks; end++ {
		if end < len(path) && path[end] != '/' {
			continue
		}
		if target, err := os.Readlink(root + path[:end]); err == nil {
			if !filepath.IsAbs(target) {
				target = filepath.Join(filepath.Dir(path[:end]), target)
			}
			path, end, links = target+path[end:], 0, links+1
		}
	}
	return root + path
}

var (
	errAbsent      = unreachableError{errors.New(Absent)}
	errItself      = errors.New("it is the file itself, which has no debug information")
	errOnlySymbols = errors.New("it has a symbol table, but no debug information")
)

// unreachableError is the error of a path that leads to no file, as when a directory is missing or may not
// be entered. Such a path does not set Search.Refused.
type unreachableError struct{ error }

// stat is os.Stat, but a relative path counts from the directory in which the input was opened. Any
// error is transient, or else is an unreachableError.
func (f *Finder) stat(path string) (fs.FileInfo, error) {
	f.mu.Lock()
	closed := f.closed
	f.mu.Unlock()
	if closed {
		return nil, fmt.Errorf("%s: %w", path, errClosed)
	}
	stat, err := os.Stat(f.openOptions.Dir.Resolve(path))
	switch err = object.PathError(err); {
	case err == nil:
		return stat, nil
	case work.IsTransient(err):
		return nil, fmt.Errorf("%s: %w", path, err)
	case errors.Is(err, fs.ErrNotExist):
		return nil, errAbsent
	}
	return nil, unreachableError{err}
}

var errClosed = work.Transient(fs.ErrClosed)

// open returns the file at path. It opens each file once, however many paths lead to it.
func (f *Finder) open(ctx context.Context, path string, kind Kind) (*object.Input, error) {
	stat, err := f.stat(path)
	if err != nil {
		return nil, err
	}
	c, err := f.candidate(path, stat)
	if err != nil {
		return nil, err
	}
	return c.input.Get(func() (*object.Input, error) {
		openOptions := f.openOptions
		if kind == SplitFile && filepath.Ext(path) != packageExtension {
			openOptions.Access = object.ReadWhole // a program may have more .dwo files than it may have descriptors
		}
		in, err := object.Open(ctx, path, openOptions)
		if err != nil {
			return nil, err
		}
		if err := f.adopt(in, kind); err != nil {
			in.Close()
			return nil, fmt.Errorf("%s: %w", path, err)
		}
		return in, nil
	})
}

// candidate returns the candidate for the file that stat describes, and makes it if the file is new.
// It fails if that would make more than Options.MaxFiles.
func (f *Finder) candidate(path string, stat fs.FileInfo) (*candidate, error) {
	f.mu.Lock()
	defer f.mu.Unlock()
	key := fileKey{stat.Size(), stat.ModTime().UnixNano()}
	for _, c := range f.files[key] {
		if os.SameFile(c.stat, stat) {
			return c, nil
		}
	}
	if f.count++; f.count > f.options.MaxFiles {
		return nil, fmt.Errorf("%s: %w: the program has more than %d companion files; raise that limit with --max-files or Config.MaxFiles",
			path, work.ErrTooLarge, f.options.MaxFiles)
	}
	c := &candidate{stat: stat}
	f.files[key] = append(f.files[key], c)
	return c, nil
}

// adopt adds an opened file to those that Close closes. It fails instead if the Finder is closed, or the
// file cannot be a companion of that kind.
func (f *Finder) adopt(in *object.Input, kind Kind) error {
	f.mu.Lock()
	defer f.mu.Unlock()
	switch {
	case f.closed:
		return errClosed
	case in.Archive:
		return errors.New("it is an archive")
	case kind == SplitFile && !in.Files[0].Has(".debug_info.dwo"):
		return errors.New("it has no split units")
	}
	f.inputs = append(f.inputs, in)
	return nil
}

// ResolveLinks resolves the symbolic links in file.Path now, for all later searches. A split file is looked
// for only when it is needed, and by then a link such as "current" may lead to another build. Any error
// is transient.
func (f *Finder) ResolveLinks(file *object.File) error {
	_, err := f.resolve(file.Path)
	return err
}

// pathsOf returns the path of a file as it was named, and then its real path if symbolic links make
// the two differ, and Options.KnownAs. A file from memory has no paths.
func (f *Finder) pathsOf(file *object.File) []string {
	paths, _ := f.resolve(file.Path) // ResolveLinks has reported any error
	if f.options.KnownAs != "" {
		return append(slices.Clip(paths), f.options.KnownAs)
	}
	return paths
}

// resolve computes and remembers the result of pathsOf. With an error it still returns the path as named.
func (f *Finder) resolve(path string) ([]string, error) {
	if path == "" {
		return nil, nil
	}
	return f.paths.Get(path, func() ([]string, error) {
		named := f.openOptions.Dir.Resolve(path)
		real, err := filepath.EvalSymlinks(named)
		if err == nil && real != filepath.Clean(named) {
			return []string{path, real}, nil
		}
		if isLocalFailure(err) {
			return []string{path}, fmt.Errorf("%s: %w", path, object.PathError(err))
		}
		return []string{path}, nil
	})
}

// dirsOf returns the directories of pathsOf.
func (f *Finder) dirsOf(file *object.File) (dirs []string) {
	for _, path := range f.pathsOf(file) {
		dirs = append(dirs, object.Dir(path))
	}
	return slices.Compact(dirs)
}

// mirrorsOf returns the directories that mirror dir below each debug directory, such as
// /usr/lib/debug/usr/bin for /usr/bin. A relative dir counts from the real working directory, and also
// from $PWD, which may reach that directory through symbolic links.
func (f *Finder) mirrorsOf(dir string) (mirrors []string) {
	absolute := []string{filepath.Clean(f.openOptions.Dir.Resolve(dir))}
	if !filepath.IsAbs(dir) && f.shellDir != "" {
		absolute = slices.Compact(append(absolute, filepath.Join(f.shellDir, dir)))
	}
	for _, abs := range absolute {
		for _, debugDir := range f.options.DebugDirs {
			mirrors = append(mirrors, object.Join(debugDir, abs[len(filepath.VolumeName(abs)):]))
		}
	}
	return mirrors
}

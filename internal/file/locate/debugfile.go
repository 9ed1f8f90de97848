package locate

import (
	"context"
	"encoding/hex"
	"errors"
	"fmt"
	"path/filepath"
	"strings"

	"github.com/dwarfdump/dwarfdump/internal/base/work"
	"github.com/dwarfdump/dwarfdump/internal/file/object"
)

// DebugFile looks for the debug file of a stripped file, in gdb's order: by build ID, and then by
// .gnu_debuglink. The last step is left to [Finder.Fetch]. It returns nil if the file has neither a build ID
// nor that section.
func (f *Finder) DebugFile(ctx context.Context, file *object.File) *Search {
	id, idErr := file.ReadBuildID()
	name, crc, err := file.DebugLink()
	s := &Search{Kind: DebugFile, Owner: file.Name, Name: name, ID: hex.EncodeToString(id), OwnerIsGo: file.IsGo() && !file.Relocatable()}
	switch {
	case idErr != nil || work.IsFatal(err):
		s.Abort = work.WorstError(idErr, err)
		return s
	case id == nil && name == "" && err == nil:
		return nil
	}
	byID := func(in *object.Input) error {
		return unlessMoved(in, file, work.WorstError(f.verifyNotItself(in, file), verifyID(in.Files[0], id), verifyUnits(in.Files[0])))
	}
	byLink := func(in *object.Input) error {
		if err := f.verifyNotItself(in, file); err != nil {
			return err
		}
		return unlessMoved(in, file, verifyLinked(ctx, in, id, crc))
	}
	if f.try(ctx, s, f.buildIDPaths(id), byID) {
		return s
	}
	if err != nil {
		s.Tried = append(s.Tried, Attempt{".gnu_debuglink", err.Error()})
	} else if f.try(ctx, s, f.debugLinkPaths(file, name), byLink) {
		return s
	}
	f.noteUnfollowed(s, file)
	f.deferFetch(s, id, byID)
	return s
}

// NamedDebugFile is DebugFile with the single candidate at path. Since the user chose that file, its
// refusal is returned as an error, and not as a Search that found nothing.
func (f *Finder) NamedDebugFile(ctx context.Context, file *object.File, path string) (*Search, error) {
	id, err := file.ReadBuildID()
	if err != nil {
		return nil, err
	}
	s := &Search{Kind: DebugFile, Owner: file.Name, ID: hex.EncodeToString(id)}
	f.try(ctx, s, []string{path}, func(in *object.Input) error {
		if err := f.verifyNotItself(in, file); err != nil {
			return err
		}
		return unlessMoved(in, file, verifyNamed(ctx, in, file, id))
	})
	// A debug file with only a symbol table is accepted, unless file has units: the debug file would hide them.
	if s.Abort != nil || s.Found != nil || s.Symbols != nil && !file.HasUnits() {
		return s, s.Abort
	}
	return nil, fmt.Errorf("%s: cannot use %s as its debug file: %s", file.Name, path, s.Tried[0].Refusal)
}

// FindBuildID returns the path of the first file whose build ID is id, looking in each debug directory
// and then through options.Fetch. It is for a caller that has only the ID, as from a crash report.
// The file need not have entries: opening a stripped file starts the search for its debug file.
// The budget, which may be nil, bounds the memory for candidates that are compressed whole.
//
// If no file has the ID, the error says why each candidate was refused. It is a work.RetryError if a server failed.
func FindBuildID(ctx context.Context, id []byte, options Options, budget *object.Budget) (path string, err error) {
	f := NewFinder(options, object.Options{Budget: budget})
	defer f.Close()
	s := &Search{Kind: DebugFile, Owner: fmt.Sprintf("build ID %x", id)}
	verify := func(in *object.Input) error { return verifyID(in.Files[0], id) }
	if !f.try(ctx, s, f.buildIDPaths(id), verify) {
		f.deferFetch(s, id, verify)
		s = f.Fetch(ctx, s)
	}
	switch {
	case s.Abort != nil:
		return "", s.Abort
	case s.Found != nil:
		return s.Found.Path, nil
	}
	var refusals []string
	for _, a := range s.Tried {
		if a.Refusal != Absent {
			refusals = append(refusals, a.Path+": "+a.Refusal)
		}
	}
	if refusals == nil {
		return "", fmt.Errorf("%s: no such debug file under %s", s.Owner, strings.Join(f.options.DebugDirs, " or "))
	}
	if err = fmt.Errorf("%s: %s", s.Owner, strings.Join(refusals, "; ")); s.CanFetch() {
		err = work.RetryError{Err: err}
	}
	return "", err
}

// buildIDPaths returns DEBUGDIR/.build-id/ab/cdef.debug for the ID abcdef, in each debug directory.
func (f *Finder) buildIDPaths(id []byte) (paths []string) {
	if len(id) < 2 {
		return nil
	}
	for _, dir := range f.options.DebugDirs {
		paths = append(paths, object.Join(dir, ".build-id", hex.EncodeToString(id[:1]), hex.EncodeToString(id[1:])+".debug"))
	}
	return paths
}

// debugLinkPaths returns the candidate paths for a debug file, given the name in file's .gnu_debuglink.
func (f *Finder) debugLinkPaths(file *object.File, name string) (paths []string) {
	if name == "" || !f.mayFollowPaths(file) {
		return nil
	}
	for _, dir := range f.dirsOf(file) {
		paths = append(paths, object.Join(dir, name), object.Join(dir, ".debug", name))
		for _, mirror := range f.mirrorsOf(dir) {
			paths = append(paths, object.Join(mirror, name))
		}
	}
	return paths
}

// Supplement looks for the supplementary file that is named in file's .gnu_debugaltlink or .debug_sup
// (DWARF 5, section 7.3.6). It returns nil if none is named.
func (f *Finder) Supplement(ctx context.Context, file *object.File) *Search {
	link, err := file.SupLink()
	s := &Search{Kind: Supplement, Owner: file.Name, Abort: err}
	if err != nil {
		return s
	}
	if link == nil {
		return nil
	}
	s.Name, s.ID = link.Name, hex.EncodeToString(link.ID)
	verify := func(in *object.Input) error {
		further, err := in.Files[0].SupLink()
		if work.IsFatal(err) {
			return err
		}
		if further != nil {
			return errors.New("it needs a supplementary file itself")
		}
		return verifyID(in.Files[0], link.ID)
	}
	if !f.try(ctx, s, f.supplementPaths(file, link), verify) {
		f.noteUnfollowed(s, file)
		f.deferFetch(s, link.ID, verify)
	}
	return s
}

// supplementPaths returns the candidates for a supplementary file: the path in the link, the paths for
// its ID, and then where the supplementary file would be if the tree of debug files had been moved.
func (f *Finder) supplementPaths(file *object.File, link *object.SupLink) (paths []string) {
	if !f.mayFollowPaths(file) || link.Name == "" {
		return f.buildIDPaths(link.ID)
	}
	if filepath.IsAbs(link.Name) {
		paths = append(paths, link.Name)
	} else {
		for _, dir := range f.dirsOf(file) {
			paths = append(paths, object.Join(dir, link.Name))
		}
	}
	paths = append(paths, f.buildIDPaths(link.ID)...)

	// A distribution's package that was unpacked, not installed, has the link's path below another root.
	for _, dir := range f.options.DebugDirs {
		if _, below, ok := strings.Cut("/"+link.Name, "/.dwz/"); ok {
			paths = append(paths, object.Join(dir, ".dwz", below))
		}
		paths = append(paths, object.Join(dir, strings.TrimPrefix(link.Name, DefaultDebugDir+"/")))
	}
	for _, dir := range f.dirsOf(file) {
		if root, _, ok := strings.Cut(filepath.ToSlash(dir), "/.build-id/"); ok {
			paths = append(paths, object.Join(root, strings.TrimPrefix(link.Name, DefaultDebugDir+"/")))
		}
		paths = append(paths, object.Join(dir, filepath.Base(link.Name)))
	}
	return paths
}

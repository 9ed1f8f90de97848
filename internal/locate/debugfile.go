package locate

import (
	"bytes"
	"context"
	"encoding/hex"
	"errors"
	"fmt"
	"path/filepath"
	"strings"

	"github.com/dwarfdump/dwarfdump/internal/object"
)

// fetchSource stands for Options.Fetch in the list of attempts.
const fetchSource = "debuginfod"

// DebugFile looks for the debug file of a stripped file, in gdb's order: by build ID, by
// .gnu_debuglink, then through Fetch. It returns nil if the file has neither ID nor link.
func (f *Finder) DebugFile(ctx context.Context, file *object.File) *Search {
	id := file.BuildID()
	name, crc, err := file.DebugLink()
	if id == nil && name == "" && err == nil {
		return nil
	}
	s := &Search{Kind: DebugFile, Owner: file.Name, Name: name, ID: hex.EncodeToString(id)}
	byID := func(in *object.Input) error {
		if err := verifyID(in.Files[0], id); err != nil {
			return err
		}
		return verifyUnits(in.Files[0])
	}
	byLink := func(in *object.Input) error {
		if got := in.Files[0].BuildID(); id != nil && got != nil && !bytes.Equal(got, id) {
			return verifyID(in.Files[0], id)
		}
		if err := verifyUnits(in.Files[0]); err != nil {
			return err
		}
		got, err := in.CRC(ctx)
		if err == nil && got != crc {
			err = fmt.Errorf("its CRC is %08x, not %08x", got, crc)
		}
		return err
	}
	if f.try(ctx, s, f.buildIDPaths(id), byID) {
		return s
	}
	if err != nil {
		s.Tried = append(s.Tried, Attempt{".gnu_debuglink", err.Error()})
	} else if f.try(ctx, s, f.debugLinkPaths(file, name), byLink) {
		return s
	}
	f.fetch(ctx, s, id, byID)
	return s
}

func (f *Finder) buildIDPaths(id []byte) (paths []string) {
	if len(id) < 2 {
		return nil
	}
	for _, dir := range f.options.DebugDirs {
		paths = append(paths, filepath.Join(dir, ".build-id", hex.EncodeToString(id[:1]), hex.EncodeToString(id[1:])+".debug"))
	}
	return paths
}

func (f *Finder) debugLinkPaths(file *object.File, name string) (paths []string) {
	if name == "" || f.options.NoSearch {
		return nil
	}
	for _, dir := range f.dirsOf(file) {
		paths = append(paths, filepath.Join(dir, name), filepath.Join(dir, ".debug", name))
		if abs, err := filepath.Abs(dir); err == nil {
			for _, debugDir := range f.options.DebugDirs {
				paths = append(paths, filepath.Join(debugDir, abs[len(filepath.VolumeName(abs)):], name))
			}
		}
	}
	return paths
}

// Supplement looks for the file that dwz made for file. It returns nil if file names none.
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
		if further, _ := in.Files[0].SupLink(); further != nil {
			return errors.New("it needs a supplementary file itself")
		}
		return verifyID(in.Files[0], link.ID)
	}
	if !f.try(ctx, s, f.supplementPaths(file, link), verify) {
		f.fetch(ctx, s, link.ID, verify)
	}
	return s
}

func (f *Finder) supplementPaths(file *object.File, link *object.SupLink) (paths []string) {
	if f.options.NoSearch || link.Name == "" {
		return f.buildIDPaths(link.ID)
	}
	if filepath.IsAbs(link.Name) {
		paths = append(paths, link.Name)
	} else {
		for _, dir := range f.dirsOf(file) {
			paths = append(paths, filepath.Join(dir, link.Name))
		}
	}
	paths = append(paths, f.buildIDPaths(link.ID)...)

	// An unpacked package has the recorded path under its own root.
	for _, dir := range f.options.DebugDirs {
		if _, below, ok := strings.Cut("/"+link.Name, "/.dwz/"); ok {
			paths = append(paths, filepath.Join(dir, ".dwz", below))
		}
		paths = append(paths, filepath.Join(dir, strings.TrimPrefix(link.Name, DefaultDebugDir+"/")))
	}
	for _, dir := range f.dirsOf(file) {
		if root, _, ok := strings.Cut(filepath.ToSlash(dir), "/.build-id/"); ok {
			paths = append(paths, filepath.Join(root, strings.TrimPrefix(link.Name, DefaultDebugDir+"/")))
		}
		paths = append(paths, filepath.Join(dir, filepath.Base(link.Name)))
	}
	return paths
}

func (f *Finder) fetch(ctx context.Context, s *Search, id []byte, verify func(*object.Input) error) {
	if f.options.Fetch == nil || len(id) == 0 {
		return
	}
	path, err := f.options.Fetch(ctx, id)
	switch {
	case ctx.Err() != nil:
		s.Abort = fmt.Errorf("%s: %w", s.Owner, ctx.Err())
	case err != nil:
		s.Tried = append(s.Tried, Attempt{fetchSource, err.Error()})
	default:
		f.try(ctx, s, []string{path}, verify)
	}
}

func verifyID(file *object.File, want []byte) error {
	switch got := file.ID(); {
	case file.Answers(want):
		return nil
	case got == nil:
		return errors.New("it has no build ID")
	default:
		return fmt.Errorf("its build ID is %x, not %x", got, want)
	}
}

func verifyUnits(file *object.File) error {
	if !file.HasUnits() {
		return errors.New("it has no debug information")
	}
	return nil
}

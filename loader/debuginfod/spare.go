package debuginfod

// This file has the spare cache, which takes the downloads that the proper one cannot.

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
)

// spareDir returns the usual path of the spare cache. Anyone can make a directory of that name, so it counts only if
// it is the user's alone. If it is not, the spare cache has a dot and random digits after the name.
func spareDir() string {
	return filepath.Join(os.TempDir(), fmt.Sprintf("debuginfod_client-%d", os.Getuid()))
}

// findSpareDir returns the directory of the spare cache, or "" if there is none.
func findSpareDir() string {
	usual := spareDir()
	if _, err := os.Lstat(usual); err != nil {
		return ""
	} else if isPrivateDir(usual) {
		return usual
	}
	others, _ := os.ReadDir(os.TempDir())
	for _, other := range others {
		if dir := filepath.Join(os.TempDir(), other.Name()); strings.HasPrefix(dir, usual+".") && isPrivateDir(dir) {
			return dir
		}
	}
	return ""
}

// withSpare returns e, and then the same entry of the spare cache if there is one.
func (e cacheEntry) withSpare() []cacheEntry {
	if dir := findSpareDir(); dir != "" {
		return []cacheEntry{e, {dir, e.id, e.requestDigest}}
	}
	return []cacheEntry{e}
}

// makeSpare creates the spare cache if need be, and returns its entry for e's file.
func (e cacheEntry) makeSpare() (cacheEntry, error) {
	err := os.Mkdir(spareDir(), 0o700)
	if err == nil || errors.Is(err, fs.ErrExist) {
		if e.cacheDir, err = findSpareDir(), nil; e.cacheDir == "" {
			e.cacheDir, err = os.MkdirTemp("", filepath.Base(spareDir())+".")
		}
	}
	if err != nil {
		return e, cacheError{err}
	}
	return e, nil
}

// lookUpWithSpare is lookUp, which turns to the spare cache if the proper one knows nothing of the file.
func (e cacheEntry) lookUpWithSpare(ctx context.Context) (path string, err error) {
	for _, e := range e.withSpare() {
		if path, err = e.lookUp(ctx); path != "" || err != nil {
			break
		}
	}
	return path, err
}

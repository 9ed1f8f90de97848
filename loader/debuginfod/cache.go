package debuginfod

import (
	"cmp"
	"context"
	"debug/elf"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/dwarfdump/dwarfdump/internal/base/work"
	"github.com/dwarfdump/dwarfdump/internal/file/object"
)

// entryName is the name of a debug file in elfutils' cache, whose path is DIR/HEXID/debuginfo. An
// empty file records a miss: at its time of modification, no server had the ID.
const entryName = "debuginfo"

// A cacheEntry is the directory and file in the cache for one build ID.
type cacheEntry struct {
	cacheDir      string
	id            []byte
	requestDigest string // see Client.requestDigest
}

func (e cacheEntry) dir() string  { return filepath.Join(e.cacheDir, hex.EncodeToString(e.id)) }
func (e cacheEntry) path() string { return filepath.Join(e.dir(), entryName) }

// A cacheError is a failure of the local file system rather than of a server.
type cacheError struct{ err error }

func (e cacheError) Error() string { return e.err.Error() }

// Is matches the cause, but never fs.ErrNotExist, which means that no server has the file.
func (e cacheError) Is(target error) bool {
	return target != fs.ErrNotExist && errors.Is(e.err, target)
}

func isCacheError(err error) bool { return errors.As(err, new(cacheError)) }

// errOnlySymbols is verify's error for a file that is worth keeping only if no server has a better one.
const errOnlySymbols = permanentError("the server sent a file with only a symbol table")

// verify returns a permanentError unless the file at path has the build ID e.id and holds debug
// information. Any other error means that the system failed to read the file.
func (e cacheEntry) verify(ctx context.Context, path string) error {
	unusable := func(err error) error {
		return permanentError("the server sent an unusable file: " + strings.TrimPrefix(err.Error(), path+": "))
	}
	in, err := object.Open(ctx, path, object.Options{NoSearch: true})
	if work.IsTransient(err) && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	if err != nil {
		return unusable(err)
	}
	defer in.Close()
	if in.Archive {
		return permanentError("the server sent an archive")
	}
	file := in.Files[0]
	hasOnlyStrings := file.Relocatable() && file.Has(".debug_str") // a supplementary file may have no units
	hasID, own, err := file.HasID(e.id)
	switch {
	case work.IsTransient(err):
		return err
	case err != nil:
		return unusable(err)
	case len(own) == 0:
		return unusable(errors.New("it has no build ID"))
	case !hasID:
		return permanentError(fmt.Sprintf("the server sent the wrong file: its build ID is %.*x", maxIDSize, own))
	case file.HasUnits() || hasOnlyStrings:
		return nil
	case file.ELF.SectionByType(elf.SHT_SYMTAB) != nil:
		return errOnlySymbols
	}
	return permanentError("the server sent a file without debug information")
}

// lookUp returns the file's path if the cache has it, and otherwise "". It verifies the file, since other clients
// fill the cache without checking. If the cache records a recent miss, lookUp returns an error that says so.
func (e cacheEntry) lookUp(ctx context.Context) (path string, err error) {
	info, err := os.Stat(e.path())
	if err != nil {
		return "", nil // store will report any cause other than absence
	}
	if info.Size() == 0 {
		return "", e.recentMiss(info)
	}
	switch err = e.verify(ctx, e.path()); {
	case err == errOnlySymbols:
		if digest, _ := e.recentReplies(); digest != e.requestDigest {
			return "", nil // a server may have a better file
		}
	case isPermanent(err):
		return "", nil
	case err != nil:
		return "", err
	}
	os.Chtimes(e.path(), time.Now(), time.Time{}) // cleaning goes by the time of access, which a mount may not update
	return e.path(), nil
}

// store writes the contents of r to a temporary file, and renames that to e.path() if verify
// accepts it. So readers see the whole file or none. A file with only symbols is stored too, with errOnlySymbols.
func (e cacheEntry) store(ctx context.Context, r io.Reader) error {
	if err := os.MkdirAll(e.dir(), 0o700); err != nil {
		return cacheError{err}
	}
	temp, err := os.CreateTemp(e.dir(), entryName+".*")
	if err != nil {
		return cacheError{err}
	}
	defer os.Remove(temp.Name())
	if _, err = io.Copy(temp, r); err == nil {
		err = temp.Sync()
	}
	if err = cmp.Or(err, temp.Close()); err != nil {
		if local, ok := errors.AsType[*fs.PathError](err); ok && local.Path == temp.Name() {
			return cacheError{err}
		}
		return err
	}
	switch err = e.verify(ctx, temp.Name()); {
	case err == errOnlySymbols:
		if old := e.verify(ctx, e.path()); old == nil || old == errOnlySymbols { // the cache has one that is no worse
			return old
		}
	case err == nil:
	case isPermanent(err):
		return err
	default:
		return cacheError{err}
	}
	// Windows cannot replace an open file. If another process has just fetched the right one, that will do.
	if err := os.Rename(temp.Name(), e.path()); err != nil && e.verify(ctx, e.path()) != nil {
		return cacheError{err}
	}
	return err
}

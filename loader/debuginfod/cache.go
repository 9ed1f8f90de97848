package debuginfod

import (
	"cmp"
	"context"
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
	cacheDir string
	id       []byte
}

func (e cacheEntry) dir() string  { return filepath.Join(e.cacheDir, hex.EncodeToString(e.id)) }
func (e cacheEntry) path() string { return filepath.Join(e.dir(), entryName) }

// A cacheError is a failure of the local file system rather than of a server.
type cacheError struct{ err error }

func (e cacheError) Error() string { return "cannot write to the cache: " + e.err.Error() }
func (e cacheError) Unwrap() error { return e.err }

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
	case !file.HasUnits() && !hasOnlyStrings:
		return permanentError("the server sent a file without debug information")
	}
	return nil
}

// lookUp reports whether the cache has the file. It verifies the file, since other clients fill the
// cache without checking. If the cache records a recent miss, lookUp returns a notFoundError.
func (e cacheEntry) lookUp(ctx context.Context) (found bool, err error) {
	info, err := os.Stat(e.path())
	if err != nil {
		return false, nil // store will report any cause other than absence
	}
	if info.Size() == 0 {
		if wait := missTime.read(e.cacheDir) - time.Since(info.ModTime()).Abs(); wait > 0 {
			const format = "no server had the file when last asked; to ask again, wait %v or remove %s"
			return false, notFoundError(fmt.Sprintf(format, wait.Round(time.Second), e.path()))
		}
		return false, nil
	}
	err = e.verify(ctx, e.path())
	if isPermanent(err) {
		return false, nil
	}
	os.Chtimes(e.path(), time.Now(), time.Time{}) // cleaning goes by the time of access, which a mount may not update
	return err == nil, err
}

// store writes the contents of r to a temporary file, and renames that to e.path() if verify
// accepts it. So readers see the whole file or none.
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
	if err := e.verify(ctx, temp.Name()); isPermanent(err) {
		return err
	} else if err != nil {
		return cacheError{err}
	}
	// Windows cannot replace an open file. If another process has just fetched the right one, that will do.
	if err := os.Rename(temp.Name(), e.path()); err != nil && e.verify(ctx, e.path()) != nil {
		return cacheError{err}
	}
	return nil
}

// rememberMiss records that no server has the file. Failing to do so only costs
// another query, so it reports no error.
func (e cacheEntry) rememberMiss() {
	if os.MkdirAll(e.dir(), 0o700) != nil {
		return
	}
	// Create the empty file, or renew its time. A file that another process has just fetched must not be emptied.
	if f, err := os.OpenFile(e.path(), os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600); err == nil {
		f.Close()
	} else if info, err := os.Stat(e.path()); err == nil && info.Size() == 0 {
		os.Chtimes(e.path(), time.Time{}, time.Now())
	}
}

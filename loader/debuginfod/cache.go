package debuginfod

import (
	"bytes"
	"cmp"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/dwarfdump/dwarfdump/internal/object"
)

// The layout of elfutils' cache: DIR/HEXID/debuginfo is the file, or is empty
// to record a miss at its time of modification.
const (
	entryName       = "debuginfo"
	missControlName = "cache_miss_s"
	defaultMissTime = 10 * time.Minute
)

// A cacheEntry is the place in the cache for one ID.
type cacheEntry struct {
	cacheDir string
	id       []byte
}

func (e cacheEntry) dir() string  { return filepath.Join(e.cacheDir, hex.EncodeToString(e.id)) }
func (e cacheEntry) path() string { return filepath.Join(e.dir(), entryName) }

// A cacheError is a fault of the local file system rather than of a server.
type cacheError struct{ err error }

func (e cacheError) Error() string { return "cannot write to the cache: " + e.err.Error() }
func (e cacheError) Unwrap() error { return e.err }

// verify checks that the file at path has the entry's ID. Other clients fill
// the cache without this check.
func (e cacheEntry) verify(path string) error {
	id, err := object.IDOf(path)
	switch {
	case err != nil:
		return refusal("the server sent an unusable file: " + strings.TrimPrefix(err.Error(), path+": "))
	case !bytes.Equal(id, e.id):
		return refusal(fmt.Sprintf("the server sent the wrong file: its build ID is %.*x", maxIDSize, id))
	}
	return nil
}

// store makes the contents of r the entry's file, if they have its ID. Readers
// see the whole file or none of it.
func (e cacheEntry) store(r io.Reader) error {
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
	if err := e.verify(temp.Name()); err != nil {
		return err
	}
	// Windows does not replace a file that is open, as one that another process has just fetched may be.
	if err := os.Rename(temp.Name(), e.path()); err != nil && e.verify(e.path()) != nil {
		return cacheError{err}
	}
	return nil
}

// missRemaining returns how much longer a recorded miss holds, if there is one.
func (e cacheEntry) missRemaining() time.Duration {
	info, err := os.Stat(e.path())
	if err != nil || info.Size() != 0 {
		return 0
	}
	missTime := defaultMissTime
	if text, err := os.ReadFile(filepath.Join(e.cacheDir, missControlName)); err == nil {
		if d, err := parseSeconds(string(text)); err == nil {
			missTime = d
		}
	}
	return missTime - time.Since(info.ModTime()).Abs()
}

// rememberMiss records that no server has the file. Failing to do so only costs
// another query, so it reports no error.
func (e cacheEntry) rememberMiss() {
	if os.MkdirAll(e.dir(), 0o700) != nil {
		return
	}
	// A file that another process has just fetched must not be emptied.
	if f, err := os.OpenFile(e.path(), os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600); err == nil {
		f.Close()
	} else if info, err := os.Stat(e.path()); err == nil && info.Size() == 0 {
		os.Chtimes(e.path(), time.Time{}, time.Now())
	}
}

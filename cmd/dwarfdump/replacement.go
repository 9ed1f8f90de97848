package main

import (
	"cmp"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"runtime"
	"sync"
	"syscall"

	"github.com/dwarfdump/dwarfdump/internal/base/work"
	"github.com/dwarfdump/dwarfdump/internal/file/object"
)

// A replacement gives a regular file new contents all at once, or not at all. The contents are gathered in
// a draft, which is a temporary file, and the draft is then renamed to the target. Where a rename cannot
// be done, or would lose the target's owner or its hard links, the finished draft is copied into the
// target.
type replacement struct {
	target target

	mu        sync.Mutex // makes a discard that a signal causes wait for begin and commit
	draft     *os.File   // nil once it is renamed or removed
	inPlace   bool       // copy the draft, and do not rename it
	discarded bool       // discard has been called
}

var errDiscarded = errors.New("interrupted")

// begin creates the draft, for the caller to write. The draft lies beside the target, or in the directory
// for temporary files if the target's directory is not writable.
func (r *replacement) begin() (_ *os.File, err error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.discarded {
		return nil, errDiscarded
	}
	dir := object.Dir(r.target.path)
	if r.target.file == nil {
		r.draft, err = createDraft(dir, 0o666)
		return r.draft, err
	}
	r.draft, err = createDraft(dir, 0o600)
	if errors.Is(err, fs.ErrPermission) || errors.Is(err, syscall.EROFS) {
		r.inPlace = true
		if r.draft, err = createDraft(os.TempDir(), 0o600); err != nil {
			err = fmt.Errorf("neither its directory nor %s ($TMPDIR) can hold the answer until that is complete: %v", os.TempDir(), work.WithoutPath(err))
		}
	}
	return r.draft, err
}

// createDraft creates a file with a short random name in dir. os.CreateTemp would not do, since it always
// gives the mode 0600.
func createDraft(dir string, mode fs.FileMode) (*os.File, error) {
	return os.OpenFile(object.Join(dir, ".dwarfdump-"+rand.Text()), os.O_WRONLY|os.O_CREATE|os.O_EXCL, mode)
}

// commit puts the draft in the target's place. Call discard after it, whatever it returns.
func (r *replacement) commit() error {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.discarded {
		return errDiscarded
	}
	old := r.target.file
	rename := old == nil || !r.inPlace && canRenameOver(r.draft, old)
	if err := r.draft.Close(); err != nil { // NFS reports a full disk only now
		return err
	}
	if rename {
		err := os.Rename(r.draft.Name(), r.target.path)
		if err == nil {
			r.draft = nil
		}
		// A file that is mounted by itself, as containers have them, can only be written.
		if old == nil || !errors.Is(err, syscall.EBUSY) {
			return err
		}
	}
	return cmp.Or(overwrite(old, r.draft.Name()), old.Close())
}

// overwrite copies the file at path into the open file old. It first writes the bytes past old's end, so
// that a full disk is noticed while the old contents are still whole.
func overwrite(old *os.File, path string) error {
	draft, err := os.Open(path)
	if err != nil {
		return err
	}
	defer draft.Close()
	size, err := draft.Seek(0, io.SeekEnd)
	oldSize, oldErr := old.Seek(0, io.SeekEnd)
	if err := cmp.Or(err, oldErr); err != nil {
		return err
	}
	copyRange := func(start, end int64) error {
		_, err := io.Copy(io.NewOffsetWriter(old, start), io.NewSectionReader(draft, start, end-start))
		return err
	}
	common := min(size, oldSize)
	if err := cmp.Or(copyRange(common, size), old.Sync()); err != nil {
		return cmp.Or(old.Truncate(oldSize), err)
	}
	if err := copyRange(0, common); err != nil {
		return err
	}
	return old.Truncate(size)
}

// discard removes the draft, unless commit has renamed it. Any goroutine may call it at any time.
func (r *replacement) discard() {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.draft != nil {
		if runtime.GOOS == "windows" { // which removes no open file
			r.draft.Close()
		}
		os.Remove(r.draft.Name())
	}
	r.draft, r.discarded = nil, true
}

package locate

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"slices"
	"strings"
	"syscall"

	"github.com/dwarfdump/dwarfdump/internal/base/work"
	"github.com/dwarfdump/dwarfdump/internal/file/object"
)

// fetchSource is the Path of the Attempt that records a failure of Options.Fetch.
const fetchSource = "debuginfod"

// A pendingFetch is the last step of a search, which is put off until a question needs the file.
type pendingFetch struct {
	id     []byte
	verify func(*object.Input) error
	failed bool // it has been tried, and the search's last Attempt says why it failed
}

// deferFetch notes in s, which found nothing on the disk, that Options.Fetch may have the file whose ID is id.
func (f *Finder) deferFetch(s *Search, id []byte, verify func(*object.Input) error) {
	if f.options.Fetch != nil && len(id) > 0 {
		s.pending = &pendingFetch{id: id, verify: verify}
	}
}

// CanFetch reports whether [Finder.Fetch] may still find the companion. s may be nil.
func (s *Search) CanFetch() bool { return s != nil && s.pending != nil }

// AwaitsFetch reports whether the search has not ended, because Options.Fetch has yet to be asked.
func (s *Search) AwaitsFetch() bool { return s.CanFetch() && !s.pending.failed }

// Fetch asks Options.Fetch for the companion that earlier did not find, and tries that file like any other
// candidate. It returns a new record of the search, or earlier itself if there is nothing to fetch or
// fetching has only failed again. The search stays open after any failure but fs.ErrNotExist, and after a file
// with only symbols.
func (f *Finder) Fetch(ctx context.Context, earlier *Search) *Search {
	if !earlier.CanFetch() {
		return earlier
	}
	s, step := new(*earlier), *earlier.pending
	if step.failed {
		s.Tried = s.Tried[:len(s.Tried)-1]
	}
	s.Tried, s.pending = slices.Clip(s.Tried), nil
	path, err := f.options.Fetch(ctx, step.id)
	mayPass := !errors.Is(err, fs.ErrNotExist)
	switch {
	case ctx.Err() != nil:
		s.Abort = fmt.Errorf("%s: %w", s.Owner, ctx.Err())
	case isLocalFailure(err):
		s.Abort = fmt.Errorf("%s: %w", s.Owner, work.Transient(err))
	case err == nil:
		if now, err := os.Getwd(); err == nil && now != f.shellDir { // try would count from the directory at Open
			path = object.WorkingDir(now).Resolve(path)
		}
		before := len(s.Tried)
		f.tryExactly(ctx, s, []string{path}, step.verify)
		if len(s.Tried) == before || s.Tried[before].Refusal != errOnlySymbols.Error() {
			break
		}
		if slices.Equal(s.Tried, earlier.Tried) {
			return earlier
		}
		s.pending = &pendingFetch{step.id, step.verify, true} // the server that has more than symbols may be down
	case mayPass && step.failed:
		return earlier
	default:
		s.Tried = append(s.Tried, Attempt{fetchSource, strings.TrimPrefix(err.Error(), fetchSource+": ")})
		if mayPass {
			s.pending = &pendingFetch{step.id, step.verify, true}
		}
	}
	return s
}

// isLocalFailure reports whether err is a failure of this machine, such as a full disk. Such an error
// aborts a search, whereas a server that is down only leaves the file missing.
func isLocalFailure(err error) bool {
	failures := []error{syscall.EMFILE, syscall.ENFILE, syscall.ENOMEM, syscall.EIO, syscall.ENOSPC, syscall.EDQUOT}
	return slices.ContainsFunc(failures, func(failure error) bool { return errors.Is(err, failure) })
}

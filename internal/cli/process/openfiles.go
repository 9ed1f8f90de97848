package process

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"math"
	"math/bits"
	"os"
	"runtime"
	"slices"
	"sync"
	"time"

	"github.com/dwarfdump/dwarfdump/internal/base/work"
	"github.com/dwarfdump/dwarfdump/internal/cli/mapped"
	"github.com/dwarfdump/dwarfdump/internal/cli/symbolize"
	"github.com/dwarfdump/dwarfdump/loader"
)

// defaultMaxBytes is 1 GiB, and half of that where addresses have 32 bits.
const defaultMaxBytes = min(1<<30, math.MaxInt/4)

// A keptFile is a module whose file is opened and closed as the bounds of its Modules require.
type keptFile struct {
	symbolize.Module
	find func() (path string, err error) // nil if the Path is given
	open func(path string) (*mapped.File, error)

	wasTried bool
	backoff  work.Backoff // for find, while a server fails
	stat     fs.FileInfo  // of Path just before it was last opened; nil if nothing was there
	holds    int          // how many calls of Hold have not been released
	bytes    int64        // the result of bytesOf when it was last released
}

// openFiles lists the files that a Modules has open.
type openFiles struct {
	mu      sync.Mutex
	open    []*keptFile // the one that was used longest ago comes first
	garbage int64       // the bytes of the files that were closed since the last collection
}

// newFile returns a module that the function open opens, as often as need be. It is not open yet.
func (ms *Modules) newFile(path string, open func(path string) (*mapped.File, error)) *keptFile {
	f := &keptFile{Module: symbolize.Module{Path: path}, open: open}
	release := func() { ms.release(f) }
	f.Hold = func() func() {
		ms.hold(f)
		return release
	}
	return f
}

// tried returns the module, once its Err tells whether it can be opened.
func (f *keptFile) tried() *symbolize.Module {
	if !f.wasTried || work.IsTransient(f.Err) {
		f.Hold()()
	}
	return &f.Module
}

// hold opens f unless it has failed for good, and keeps it open until release.
func (ms *Modules) hold(f *keptFile) {
	ms.mu.Lock()
	defer ms.mu.Unlock()
	if ms.Follow && f.wasTried && f.holds == 0 && f.isStale() {
		ms.close(f)
		f.Reset()
	}
	// Only the first holder may open the file, since the others read its fields without the lock.
	if f.holds++; f.holds == 1 && f.File == nil && (f.Err == nil || work.IsTransient(f.Err)) {
		ms.trim(maxOpenFiles() - 1)
		f.wasTried, f.Err = true, f.reopen(ms.Follow)
	}
	if f.File != nil {
		ms.unlist(f)
		ms.open = append(ms.open, f)
	}
}

func (ms *Modules) release(f *keptFile) {
	ms.mu.Lock()
	defer ms.mu.Unlock()
	if f.holds--; f.File == nil {
		return
	}
	if bytes := ms.bytesOf(f); bytes != f.bytes {
		f.bytes = bytes
		f.holds++ // the latest file stays open, whatever its size
		ms.trim(maxOpenFiles())
		f.holds--
	}
}

// bytesOf returns how much an open file counts toward the bound.
func (ms *Modules) bytesOf(f *keptFile) int64 {
	stored, built := f.Mapped.Footprint()
	if ms.MaxBytes == 0 && bits.UintSize == 64 {
		// Most pages of a mapped file are never read, and the system can drop the others. LLVM keeps 4 GiB of files
		// open, and a caller that goes back and forth between those must not have to wait for them to be opened again.
		stored /= 4
	}
	return stored + built
}

// isStale reports whether the file or a companion was written to, or another file has taken its path. A file
// that was only deleted still serves. A failed search for a build ID is stale once a new search succeeds.
func (f *keptFile) isStale() bool {
	if f.Path == "" && f.find != nil && !work.IsTransient(f.Err) {
		return !f.backoff.IsPaused() && f.isFound()
	}
	now, err := os.Stat(f.Path)
	return err == nil && !isSameVersion(f.stat, now) || f.File != nil && f.Mapped.Unchanged() != nil
}

// isFound searches for the build ID again. That is cheap after a miss, which the debuginfod client remembers.
func (f *keptFile) isFound() bool {
	start := time.Now()
	_, err := f.find()
	if errors.As(err, new(work.RetryError)) {
		f.backoff.NoteFailure(start)
	}
	return err == nil
}

func isSameVersion(a, b fs.FileInfo) bool {
	return os.SameFile(a, b) && a.Size() == b.Size() && a.ModTime().Equal(b.ModTime())
}

// reopen opens the file. Unless follow is true, it must be the one that was opened before, since the caller
// has checked that one against a process or a report.
func (f *keptFile) reopen(follow bool) (err error) {
	if f.find != nil {
		if f.Path, err = f.find(); err != nil {
			return err
		}
	}
	now, err := os.Stat(f.Path) // open reports the error
	if !follow && err == nil && f.stat != nil && !isSameVersion(f.stat, now) {
		return fmt.Errorf("%s: %w", f.Path, loader.ErrChanged)
	}
	f.stat = now
	if f.Mapped, err = f.open(f.Path); err == nil {
		f.File = f.Mapped.Source()
	}
	return err
}

// trim closes files that nobody holds, until at most count are open and their memory is within the bound.
func (ms *Modules) trim(count int) {
	var total, largest int64
	for _, f := range ms.open {
		total, largest = total+f.bytes, max(largest, f.bytes)
	}
	limit := cmp.Or(ms.MaxBytes, defaultMaxBytes+largest)
	for i := 0; i < len(ms.open) && (len(ms.open) > count || total > limit); {
		if f := ms.open[i]; f.holds > 0 {
			i++
		} else {
			total -= f.bytes
			ms.close(f)
		}
	}
	// Left to itself, the collector would let closed files take more memory than a small bound allows the open ones.
	const worthCollecting = 16 << 20
	if ms.garbage > max(limit/4, worthCollecting) {
		runtime.GC()
		ms.garbage = 0
	}
}

func (ms *Modules) unlist(f *keptFile) {
	if i := slices.Index(ms.open, f); i >= 0 {
		ms.open = slices.Delete(ms.open, i, i+1)
	}
}

func (ms *Modules) close(f *keptFile) {
	if f.File != nil {
		ms.unlist(f)
		f.Mapped.Close()
		ms.garbage += f.bytes
		f.File, f.Mapped, f.bytes = nil, nil, 0
	}
}

// Close closes all files. Each is opened again when it is next used.
func (ms *Modules) Close() {
	for len(ms.open) > 0 {
		ms.close(ms.open[0])
	}
}

// maxOpenFiles returns how many modules may be open at once, given the descriptors that the process has left.
var maxOpenFiles = sync.OnceValue(func() int {
	const (
		most      = 512
		perModule = 4  // the file, its debug file, its supplementary file and its package of split units
		spare     = 16 // for downloads and the pipes to another tool. Each core may read a split file besides
	)
	inUse, _ := os.ReadDir("/dev/fd") // where there is no such directory, spare must do
	left := descriptorLimit() - len(inUse) - spare - runtime.GOMAXPROCS(0)
	return min(max(left/perModule, 1), most)
})

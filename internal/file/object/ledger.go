package object

import (
	"cmp"
	"fmt"
	"runtime"
	"runtime/debug"
	"slices"
	"sync"

	"github.com/dwarfdump/dwarfdump/internal/base/parallel"
	"github.com/dwarfdump/dwarfdump/internal/base/work"
)

// A Ledger lists the checks that are put off, for speed, when Options.Access is Map. Mapped bytes change
// when their file does, and the start of a compressed section is handed out before the checksum at its
// end is read. So before the Ledger's owner shows anything made from those bytes, it must call Verify and
// Unchanged. Both succeed for a nil Ledger.
type Ledger struct {
	// Streaming says that the owner shows the start of a section before it calls Verify, as a dump does. libdeflate
	// is then not used, since it gives no byte before it has all. Set it before any section is read.
	Streaming bool

	mu      sync.Mutex
	files   []mappedFile
	streams []*Section // the compressed sections that were read in part
}

type mappedFile struct {
	name string
	*handle
}

func (l *Ledger) addFile(name string, h *handle) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.files = append(l.files, mappedFile{name, h})
}

func (l *Ledger) addStream(s *Section) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.streams = append(l.streams, s)
}

func (l *Ledger) items() ([]mappedFile, []*Section) {
	if l == nil {
		return nil, nil
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.files, l.streams
}

// Unchanged returns an error that wraps ErrChanged if a mapped file has been written to.
func (l *Ledger) Unchanged() error {
	files, _ := l.items()
	for _, f := range files {
		if f.closed.Load() { // a candidate for a companion, which was refused and closed
			continue
		}
		if err := f.stamp.check(); err != nil {
			return fmt.Errorf("%s: %w", f.name, work.Transient(work.WithoutPath(err)))
		}
	}
	return nil
}

// Verify decompresses the rest of each section that was read in part, and so fails if a checksum is
// wrong. It sorts the sections, so that the error does not depend on which goroutine read first.
func (l *Ledger) Verify() error {
	_, streams := l.items()
	return LoadAll(slices.SortedFunc(slices.Values(streams), func(a, b *Section) int {
		return cmp.Or(cmp.Compare(a.File.Name, b.File.Name), cmp.Compare(a.Name, b.Name))
	})...)
}

// Survive calls the function use, and turns a panic that a changed file caused into an error. Reading a file that has
// shrunk causes a memory fault. Bytes that change can put an index out of range, although it was
// checked before. Any other panic is a bug, and is raised again. l may be nil while the file of that
// name is being opened.
func (l *Ledger) Survive(name string, use func() error) (err error) {
	defer debug.SetPanicOnFault(debug.SetPanicOnFault(true))
	defer func() {
		r := recover()
		if r == nil {
			return
		}
		if _, ok := r.(runtime.Error); ok {
			err = l.Unchanged()
		}
		if _, ok := r.(parallel.Fault); ok && err == nil {
			err = work.Transient(fmt.Errorf("%s: the file, or a companion, was cut short or could not be read", name))
		}
		if err == nil {
			panic(r)
		}
	}()
	return use()
}

package answer

import (
	"cmp"
	"path/filepath"
	"strings"
	"sync/atomic"

	"github.com/dwarfdump/dwarfdump/internal/mapped"
	"github.com/dwarfdump/dwarfdump/internal/text"
	"github.com/dwarfdump/dwarfdump/internal/work"
	"github.com/dwarfdump/dwarfdump/loader"
)

// maxOpenModules is how many files stay open between batches.
const maxOpenModules = 512

// A Module is a file that addresses lie in, or the reason why it is not open.
type Module struct {
	Path string
	File *loader.File
	Err  error

	mapped *mapped.File // nil if whoever opened File guards it
	warned atomic.Bool
}

// Warn reports the first fault of a module, and no other. It does nothing for nil.
func (m *Module) Warn(w *text.Writer, err error) {
	if err != nil && !m.warned.Swap(true) {
		w.Warn(err)
	}
}

// BuildID returns the bytes of the file's build ID, or "" if it has none.
func (m *Module) BuildID() (string, error) {
	var id []byte
	var err error
	fault := m.guarded(func() { id, err = m.File.BuildID() })
	return string(id), cmp.Or(fault, err)
}

// guarded runs queries of the file. If it returns an error, their answers are void.
func (m *Module) guarded(queries func()) error {
	switch {
	case m.Err != nil:
		return m.Err
	case m.mapped == nil:
		queries()
		return nil
	}
	return m.mapped.Guard(func() error {
		queries()
		return nil
	})
}

// Modules opens each file when it is first asked for.
type Modules struct {
	Opener mapped.Opener
	byPath map[string]*Module
	open   int
}

// Get returns the module at path. A failure of the system is not remembered.
func (ms *Modules) Get(path string) *Module {
	m := ms.byPath[path]
	if m == nil {
		if ms.byPath == nil {
			ms.byPath = map[string]*Module{}
		}
		m = &Module{Path: strings.Clone(path)}
		ms.byPath[m.Path] = m
	}
	if m.File == nil && (m.Err == nil || work.IsTransient(m.Err)) {
		m.mapped, m.Err = ms.Opener.Open(m.Path)
		if m.Err == nil {
			m.File = m.mapped.File
			ms.open++
		}
	}
	return m
}

// Trim closes the files if they are too many. No request may be waiting.
func (ms *Modules) Trim() {
	if ms.open > maxOpenModules {
		ms.Close()
	}
}

// Close closes the files. Get opens them again.
func (ms *Modules) Close() {
	for _, m := range ms.byPath {
		if m.File != nil {
			m.mapped.Close()
			m.File, m.mapped = nil, nil
		}
	}
	ms.open = 0
}

// variantSuffix is what a file's name may have beyond the name under which it is loaded.
var variantSuffix = lazily(`^(\.[0-9]+)*(\.(debug|dbg|sym|unstripped))?(\.(xz|zst|gz))?$`)

// standIn returns which of files stands for the one that a process loaded from path, or "".
// The same path is best, then the same name, then that name with a version or ".debug".
func standIn(files []string, path string) string {
	name := filepath.Base(path)
	best, bestRank := "", 0
	for _, file := range files {
		rank := 0
		rest, hasName := strings.CutPrefix(filepath.Base(file), name)
		switch {
		case filepath.Clean(file) == filepath.Clean(path):
			rank = 3
		case hasName && rest == "":
			rank = 2
		case hasName && variantSuffix().MatchString(rest):
			rank = 1
		}
		if rank > bestRank {
			best, bestRank = file, rank
		}
	}
	return best
}

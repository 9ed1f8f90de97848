package process

import (
	"encoding/hex"
	"fmt"
	"strings"

	"github.com/dwarfdump/dwarfdump/internal/base/work"
	"github.com/dwarfdump/dwarfdump/internal/cli/mapped"
	"github.com/dwarfdump/dwarfdump/internal/cli/symbolize"
)

// maxOpenModules is how many files Trim leaves open.
const maxOpenModules = 512

// Modules opens each file when it is first asked for, and remembers why one could not be opened.
// The zero value is ready to use. It is not safe for concurrent use.
type Modules struct {
	Opener mapped.Opener

	byKey work.Cache[moduleKey, *symbolize.Module]
	open  []*symbolize.Module // the modules whose files are open

	// Most requests name the same file as the one before, and so need not go to the cache.
	lastKey moduleKey
	last    *symbolize.Module
}

// A moduleKey names a file by its path, or else by its build ID in hexadecimal.
type moduleKey struct{ path, buildID string }

// Get returns the module at path, which is either open or has an Err. After a transient error the
// next call tries again.
func (ms *Modules) Get(path string) *symbolize.Module {
	return ms.ensureOpen(ms.moduleFor(moduleKey{path: path}))
}

// WithBuildID is Get for the file with the given build ID, written in hexadecimal. It looks in the debug
// directories and then asks debuginfod.
func (ms *Modules) WithBuildID(digits string) *symbolize.Module {
	m := ms.moduleFor(moduleKey{buildID: digits})
	if m.Path == "" && needsOpening(m) {
		if id, err := hex.DecodeString(digits); err != nil || len(id) < 2 {
			m.Err = fmt.Errorf("%.80q is not a build ID: want an even number of hexadecimal digits", digits)
		} else {
			m.Path, m.Err = ms.Opener.FindBuildID(id)
		}
	}
	if m.Path == "" {
		return m
	}
	return ms.ensureOpen(m)
}

// moduleFor returns the one Module for key, without opening it.
func (ms *Modules) moduleFor(key moduleKey) *symbolize.Module {
	if ms.last == nil || key != ms.lastKey {
		// Copy the strings: as substrings they would keep a large piece of the input in memory.
		key = moduleKey{strings.Clone(key.path), strings.Clone(key.buildID)}
		ms.lastKey = key
		ms.last, _ = ms.byKey.Get(key, func() (*symbolize.Module, int, error) {
			return &symbolize.Module{Path: key.path}, moduleBytes + 2*(len(key.path)+len(key.buildID)), nil
		})
	}
	return ms.last
}

// moduleBytes estimates the memory of a Module that is not open, not counting its strings.
const moduleBytes = 256

// needsOpening reports whether m is not open, and has met either no error or only a transient one.
func needsOpening(m *symbolize.Module) bool {
	return m.File == nil && (m.Err == nil || work.IsTransient(m.Err))
}

// ensureOpen opens m, unless it is open or has failed for good, and returns it. Whoever keeps a module must
// call ensureOpen before each use, because Trim may have closed the file.
func (ms *Modules) ensureOpen(m *symbolize.Module) *symbolize.Module {
	if needsOpening(m) {
		if m.Mapped, m.Err = ms.Opener.Open(m.Path); m.Err == nil {
			m.File = m.Mapped.File
			ms.open = append(ms.open, m)
		}
	}
	return m
}

// Trim closes all files if too many are open. Call it only when every request has been answered.
func (ms *Modules) Trim() {
	if len(ms.open) > maxOpenModules {
		ms.Close()
	}
}

// Close closes all files. Each is opened again when it is next asked for.
func (ms *Modules) Close() {
	for _, m := range ms.open {
		m.Mapped.Close()
		m.File, m.Mapped = nil, nil
	}
	ms.open = nil
}

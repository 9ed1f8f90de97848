package process

import (
	"encoding/hex"
	"fmt"
	"strings"

	"github.com/dwarfdump/dwarfdump/internal/base/work"
	"github.com/dwarfdump/dwarfdump/internal/cli/mapped"
	"github.com/dwarfdump/dwarfdump/internal/cli/symbolize"
)

// Modules opens each file when it is first asked for, and remembers why one could not be opened. To bound
// memory and descriptors it closes the files that were used longest ago, and [symbolize.Module.Guard] opens
// them again. So a module's File may be used only inside Guard.
//
// The zero value is ready to use. It is not safe for concurrent use, but the Guard of its modules is.
type Modules struct {
	Opener mapped.Opener
	// MaxBytes bounds the memory of the open files, though the latest always stays open. Zero means
	// defaultMaxBytes beside the largest file.
	MaxBytes int64
	// Follow makes a module stand for whatever is at its path now, so that a file which has changed is opened
	// again, and a build ID that was not found is sought again. Otherwise a module stands for the file that was
	// there first, and a change is an error.
	Follow bool
	// Opened, if set, is called with each file that Get, Later or WithBuildID has opened, before any other use of it.
	Opened func(f *mapped.File, path string)

	byKey work.Cache[moduleKey, *keptFile]
	openFiles

	// Most requests name the same file as the one before, and so need not go to the cache.
	lastKey moduleKey
	last    *keptFile
}

// A moduleKey names a file by its path, or else by its build ID in hexadecimal.
type moduleKey struct{ path, buildID string }

// Get returns the module at path. Its Err says whether it can be opened. After a transient error the
// next call tries again.
func (ms *Modules) Get(path string) *symbolize.Module {
	return ms.fileFor(moduleKey{path: path}).tried()
}

// Later is Get, or with isBuildID WithBuildID, for a caller that does not look at Err. It leaves the opening to Guard.
func (ms *Modules) Later(name string, isBuildID bool) *symbolize.Module {
	if isBuildID {
		return &ms.fileFor(moduleKey{buildID: name}).Module
	}
	return &ms.fileFor(moduleKey{path: name}).Module
}

// WithBuildID is Get for the file with the given build ID, written in hexadecimal. It looks in the debug
// directories and then asks debuginfod.
func (ms *Modules) WithBuildID(digits string) *symbolize.Module {
	return ms.fileFor(moduleKey{buildID: digits}).tried()
}

// fileFor returns the one keptFile for key, without opening it.
func (ms *Modules) fileFor(key moduleKey) *keptFile {
	if ms.last == nil || key != ms.lastKey {
		// Copy the strings: as substrings they would keep a large piece of the input in memory.
		key := moduleKey{strings.Clone(key.path), strings.Clone(key.buildID)}
		ms.lastKey = key
		ms.last, _ = ms.byKey.Get(key, func() (*keptFile, int, error) {
			f := ms.newFile(key.path, ms.openPath)
			if key.buildID != "" {
				f.find = func() (string, error) { return ms.findBuildID(key.buildID) }
			}
			return f, moduleBytes + 2*(len(key.path)+len(key.buildID)), nil
		})
	}
	return ms.last
}

func (ms *Modules) openPath(path string) (*mapped.File, error) {
	f, err := ms.Opener.Open(path)
	if err == nil && ms.Opened != nil {
		ms.Opened(f, path)
	}
	return f, err
}

// moduleBytes estimates the memory of a module that is not open, not counting its strings.
const moduleBytes = 512

func (ms *Modules) findBuildID(digits string) (path string, err error) {
	id, err := hex.DecodeString(digits)
	if err != nil || len(id) < 2 {
		return "", fmt.Errorf("%.80q is not a build ID: want an even number of hexadecimal digits", digits)
	}
	return ms.Opener.FindBuildID(id)
}

package loader

import (
	"debug/elf"
	"errors"
	"fmt"
	"io"
	"weak"

	"github.com/dwarfdump/dwarfdump/internal/base/work"
	"github.com/dwarfdump/dwarfdump/internal/engine"
	"github.com/dwarfdump/dwarfdump/internal/file/object"
	"github.com/dwarfdump/dwarfdump/internal/program"
)

// ELF returns the file that was opened as an [elf.File], for its sections, segments and imports. If the file
// was compressed as a whole, this is its decompressed form. For raw debug sections use [File.DebugELF].
//
// Each call returns a new elf.File, which the caller may change and need not close. It reads through f, so its
// reads can fail with [ErrChanged] and [os.ErrClosed]. Those reads cannot be cancelled, and the limits of
// [Config] do not apply to sections that package elf decompresses.
//
// An archive holds many ELF files, so for an archive the error matches [errors.ErrUnsupported].
func (f *File) ELF() (*elf.File, error) {
	return f.newELF(f.opened, func(m *program.Module) (*object.File, error) { return m.File, nil })
}

// DebugELF is like [File.ELF] for the separate debug file, which has the debug sections and the full symbol
// table of a stripped file. If f needs no debug file, or none was found, DebugELF returns the same as ELF;
// [File.CheckDWARF] tells those two cases apart. It never returns a split file, a supplementary file, or the
// symbol table that is compressed into .gnu_debugdata (MiniDebugInfo).
func (f *File) DebugELF() (*elf.File, error) {
	return f.newELF(f.complete, func(m *program.Module) (*object.File, error) {
		if m.DebugSearch != nil && m.DebugSearch.Abort != nil { // the search did not finish, so a debug file may exist
			return nil, m.DebugSearch.Abort
		}
		return m.Debug, nil
	})
}

func (f *File) newELF(get func() (*opened, error), choose func(*program.Module) (*object.File, error)) (*elf.File, error) {
	f, err := f.tied(get())
	if err != nil {
		return nil, err
	}
	return call(f, func(o *opened, _ *work.Meter) (*elf.File, error) {
		if o.Stored.Archive {
			return nil, fmt.Errorf("%s is an archive, and so no one ELF file: %w", o.Name, errors.ErrUnsupported)
		}
		file, err := choose(o.Stored.Modules[0])
		if err != nil {
			return nil, err
		}
		return elf.NewFile(io.NewSectionReader(elfReader{o.Shared, weak.Make(file)}, 0, file.Size()))
	})
}

// An elfReader reads an ELF file until the File that owns it is closed. Its pointer is weak, so that an
// elf.File does not keep a closed file in memory.
type elfReader struct {
	owner *engine.Shared
	file  weak.Pointer[object.File]
}

// ReadAt implements io.ReaderAt. It need not handle the end of the file, since an io.SectionReader wraps it.
func (r elfReader) ReadAt(buf []byte, off int64) (int, error) {
	file := r.file.Value()
	if _, closed := r.owner.Engine(); closed != nil || file == nil {
		return 0, r.owner.ErrClosed()
	}
	if err := file.ReadAt(buf, uint64(off)); err != nil {
		return 0, public(err)
	}
	return len(buf), nil
}

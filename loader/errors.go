package loader

import (
	"errors"

	"github.com/dwarfdump/dwarfdump/internal/base/work"
	"github.com/dwarfdump/dwarfdump/internal/decode/wire"
	"github.com/dwarfdump/dwarfdump/internal/file/locate"
	"github.com/dwarfdump/dwarfdump/internal/file/object"
)

// Errors to test for with [errors.Is].
var (
	// ErrNotELF says that the input is empty or of another format, such as Mach-O, PE or text. Such an error is
	// also a [*FormatError]. A damaged or truncated ELF file gives a FormatError that does not match ErrNotELF.
	ErrNotELF = object.ErrNotELF
	// ErrNoDWARF says that the file has no entries, and that no debug file with entries was found for it.
	ErrNoDWARF = locate.ErrNoDWARF
	// ErrNotFound says that a query matched nothing.
	ErrNotFound = work.ErrNotFound
	// ErrTooLarge says that the input passes a limit, such as one of [Config]. The message names the limit.
	ErrTooLarge = work.ErrTooLarge
	// ErrChanged says that the file or a companion was written to after it was opened. Open it again.
	ErrChanged = object.ErrChanged
)

// A FormatError says that bytes of a file break the rules of ELF, DWARF or their compression, and where.
type FormatError struct {
	File    string // the file, companion or archive member that is damaged
	Section string // empty if the damage is outside any section
	Offset  uint64 // in the decompressed section; sections that share a name count as one, joined in order
	Reason  string // what is wrong there
}

// Error returns a message that names the file, the section, the offset and the reason.
func (e *FormatError) Error() string { return (*wire.Error)(e).Error() }

// A MissingError says that a companion file was not found, and where it was looked for.
// For a debug file it matches [ErrNoDWARF].
type MissingError struct {
	Search
}

// Error returns a message that names the missing file and the paths that were tried.
func (e *MissingError) Error() string { return e.internal().Error() }

// Is reports whether target is [ErrNoDWARF] and the missing file is a debug file.
func (e *MissingError) Is(target error) bool { return e.internal().Is(target) }

// public converts err so that errors.As finds a *FormatError or a *MissingError in place of their internal
// forms. An error that may wrap such an internal form must pass through public before it is returned.
func public(err error) error {
	var cause error
	if e, ok := errors.AsType[*wire.Error](err); ok {
		cause = (*FormatError)(e)
	} else if s, ok := errors.AsType[*locate.Search](err); ok {
		cause = &MissingError{newSearch(s)}
		if !work.IsFatal(err) {
			err = errors.New(err.Error()) // keep only the message: err may point at an opened file, and keep it in memory
		}
	} else {
		return err
	}
	if cause.Error() == err.Error() && !errors.Is(err, ErrTooLarge) && !errors.Is(err, ErrNotELF) {
		return cause
	}
	return work.WithCause(err, cause)
}

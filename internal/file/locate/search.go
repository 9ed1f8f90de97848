// Package locate finds companion files, which hold debug information that a program's own file lacks:
//
//   - the debug file of a stripped file ([Finder.DebugFile], [Finder.NamedDebugFile], [FindBuildID]);
//   - the supplementary file, into which dwz moves what several files share ([Finder.Supplement]);
//   - the split files of -gsplit-dwarf, which are .dwo files or a .dwp package ([SplitFinder.Find]).
//
// Each search lists candidate paths in order, and hands them to Finder.try. That method opens a
// candidate, verifies that it belongs to the same build, and records any refusal in a [Search]. A
// candidate that is refused never hides a later one. To look in a new directory, add a path to that
// search's list.
package locate

import (
	"errors"
	"fmt"
	"strings"

	"github.com/dwarfdump/dwarfdump/internal/file/object"
)

// ErrNoDWARF says that a file has no debugging information entries, in itself or in a debug file.
var ErrNoDWARF = errors.New("no debug information")

// A Kind is the role of a companion file.
type Kind string

// These are the kinds of companion file, as messages name them.
const (
	DebugFile  Kind = "debug file"
	Supplement Kind = "supplementary file"
	SplitFile  Kind = "split file"
)

// An Attempt records one candidate that a search looked at.
type Attempt struct {
	Path    string // or a label, such as "debuginfod", for an attempt that led to no path
	Refusal string // why the candidate was not taken; empty if it was
}

// Absent is the Refusal of a path at which there is no file.
const Absent = "no such file"

// A Search is the record of looking for one companion. A *Search that found nothing also serves as
// the error that says so.
type Search struct {
	Kind  Kind
	Owner string // the name of the file that needs the companion
	Name  string // the companion's name, if the owner records one
	ID    string // the build ID or dwo ID, in hexadecimal, if there is one
	Tried []Attempt
	Found *object.File // nil if no candidate was taken

	// Refused says that a candidate existed, and was damaged, stale or unreadable.
	Refused bool
	// OwnerIsGo says that the owner is a linked Go program, which carries a table of its functions and lines.
	OwnerIsGo bool
	// Symbols is the first debug file of the right build that had a symbol table but no entries, or nil.
	Symbols *object.File

	// Abort is why the search ended early: a limit was passed, the section that names the companion
	// is damaged, or a transient error came. A caller that can do without a missing file
	// must still report this error.
	Abort error

	pending *pendingFetch // nil once nothing is left to try
}

// Err returns s.Abort if the search ended early, s itself if it found nothing, and otherwise nil.
func (s *Search) Err() error {
	switch {
	case s.Abort != nil:
		return s.Abort
	case s.Found == nil:
		return s
	}
	return nil
}

// IsOrdinaryForGo reports whether s found only that a Go program has no debug file. A question that the
// program's own table answers then needs no warning.
func (s *Search) IsOrdinaryForGo() bool {
	return s.OwnerIsGo && s.Abort == nil && !s.Refused
}

// Summary says what is missing, without the paths that were tried.
func (s *Search) Summary() string {
	var b strings.Builder
	b.WriteString(s.Owner + ": ")
	if s.Kind == DebugFile {
		b.WriteString(ErrNoDWARF.Error() + ", and ")
	}
	fmt.Fprintf(&b, "cannot find %s", s.Kind)
	if s.Name != "" {
		b.WriteString(" " + s.Name)
	}
	if s.ID != "" {
		fmt.Fprintf(&b, " (ID %s)", s.ID)
	}
	return b.String()
}

// Error returns the Summary, and then each path that was tried with its refusal.
func (s *Search) Error() string {
	var b strings.Builder
	b.WriteString(s.Summary())
	if len(s.Tried) == 0 {
		b.WriteString("; there was no place to look")
	}
	separator := "; tried "
	for _, a := range s.Tried {
		fmt.Fprintf(&b, "%s%s (%s)", separator, a.Path, a.Refusal)
		separator = ", "
	}
	return b.String()
}

// Is makes a missing debug file match ErrNoDWARF.
func (s *Search) Is(target error) bool { return target == ErrNoDWARF && s.Kind == DebugFile }

package loader

import (
	"debug/dwarf"
	"fmt"
	"strings"

	"github.com/dwarfdump/dwarfdump/internal/program"
	"github.com/dwarfdump/dwarfdump/internal/query/names"
	"github.com/dwarfdump/dwarfdump/internal/work"
)

type nameState struct {
	names work.Lazy[*names.Index]
}

func (f *File) nameIndex() *names.Index {
	index, _ := f.names.Get(func() (*names.Index, error) { return names.New(f.placed), nil })
	return index
}

// Lookup returns the functions, inlined calls, variables, types, enumerators and namespaces
// that have a name. Definitions come first, then inlined calls, local variables and declarations.
//
// The name may be a linkage name, a plain one ("area"), or have some or all of its qualifiers
// ("Circle::area", "geo::Circle::area"). A leading "::" asks for the outermost scope. Inline and
// anonymous namespaces may be left out, as may the package of a Go name, the path to it,
// or both the package and the receiver of a method.
//
// The first few calls each scan the program; later ones use an index. The error is [ErrNotFound]
// if nothing matches; for a File's first few misses its message suggests near names. If a unit
// is damaged, the matches in the others are returned with the error.
func (f *File) Lookup(name string) ([]Entry, error) {
	found, err := f.nameIndex().Lookup(name)
	if len(found) == 0 && err == nil {
		return nil, f.nameNotFound("name", name, nil)
	}
	return f.entries(found), public(err)
}

func (f *File) entries(found []program.Entry) (entries []Entry) {
	for _, e := range found {
		entries = append(entries, f.entry(e))
	}
	return entries
}

// nameNotFound returns the error for a miss. It suggests the names of entries whose tags keep accepts.
func (f *File) nameNotFound(what, name string, keep func(dwarf.Tag) bool) error {
	return fmt.Errorf("%s: %s %q: %w%s", f.placed.Name, what, name, ErrNotFound, didYouMean(f.nameIndex().Suggest(name, keep)))
}

func didYouMean(near []string) string {
	if len(near) == 0 {
		return ""
	}
	quoted := make([]string, len(near))
	for i, name := range near {
		quoted[i] = fmt.Sprintf("%q", name)
	}
	return "; did you mean " + strings.Join(quoted, ", ") + "?"
}

// Name returns the entry's name with its qualifiers, such as "geo::Circle::area", or "" if it
// has none. It looks through specifications, abstract origins and type signatures.
func (e Entry) Name() (string, error) {
	entry, err := e.read()
	if err != nil {
		return "", public(err)
	}
	name, err := names.Qualified(entry)
	return name, public(err)
}

package loader

import (
	"debug/dwarf"
	"errors"
	"fmt"

	"github.com/dwarfdump/dwarfdump/internal/program"
)

// An Entry is a handle on one debugging information entry. The zero Entry stands for none.
// Entries are comparable: two from one File are equal if they are the same entry.
type Entry struct {
	file *File
	key  program.Key
	tag  dwarf.Tag
}

var errZeroEntry = errors.New("the Entry is zero")

func (f *File) entry(e program.Entry) Entry {
	if !e.Valid() {
		return Entry{}
	}
	return Entry{f.base, e.Key(), e.Tag()}
}

// read decodes the entry.
func (e Entry) read() (program.Entry, error) {
	if e.file == nil {
		return program.Entry{}, errZeroEntry
	}
	return e.key.Unit.EntryAt(e.key.Offset)
}

// Tag returns the entry's tag, or 0 for the zero Entry.
func (e Entry) Tag() dwarf.Tag { return e.tag }

// TypeBySignature returns the type that the type unit with that signature defines.
// The error is [ErrNotFound] if there is no such unit.
func (f *File) TypeBySignature(signature uint64) (Entry, error) {
	u, err := f.placed.TypeUnit(signature)
	if err != nil {
		return Entry{}, public(err)
	}
	if u == nil {
		return Entry{}, fmt.Errorf("%s: type unit with signature %#016x: %w", f.placed.Name, signature, ErrNotFound)
	}
	e, err := u.TypeEntry()
	return f.entry(e), public(err)
}

package loader

import (
	"debug/dwarf"
	"errors"
	"fmt"

	"github.com/dwarfdump/dwarfdump/internal/link"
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
	return Entry{f, e.Key(), e.Tag()}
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

// Offset returns the entry's offset in the Data that [File.DWARF] returns. It opens every
// companion, as DWARF does, but links nothing.
func (e Entry) Offset() (dwarf.Offset, error) {
	entry, err := e.read()
	if err != nil {
		return 0, public(err)
	}
	offsets, err := e.file.dataOffsets()
	if err != nil {
		return 0, public(err)
	}
	off, err := offsets.Of(entry)
	return off, public(err)
}

func (f *File) dataOffsets() (*link.Offsets, error) {
	return f.offsets.Get(func() (*link.Offsets, error) { return link.NewOffsets(f.placed) })
}

// EntryAt returns the entry at an offset of the Data that [File.DWARF] returns.
// The error is [ErrNotFound] if none starts there.
func (f *File) EntryAt(off dwarf.Offset) (Entry, error) {
	offsets, err := f.dataOffsets()
	if err != nil {
		return Entry{}, public(err)
	}
	e, err := offsets.EntryAt(off)
	if err == nil && !e.Valid() {
		err = fmt.Errorf("%s: entry at offset %#x: %w", f.placed.Name, off, ErrNotFound)
	}
	return f.entry(e), public(err)
}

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

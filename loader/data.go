package loader

import (
	"debug/dwarf"
	"fmt"

	"github.com/dwarfdump/dwarfdump/internal/link"
	"github.com/dwarfdump/dwarfdump/internal/work"
)

type dataState struct {
	offsets work.Lazy[*link.Offsets]
	linked  work.Lazy[*link.Sections]
}

// DWARF returns the whole program's debug information. Each call returns a new Data over
// shared bytes, because a Data's Type method is not safe for concurrent use.
//
// Offsets in a linked file's own .debug_info are unchanged; other units follow them. The error
// is [ErrNoDWARF], a [*MissingError], a [*FormatError], or [ErrTooLarge], which it also is past
// the 4 GiB that a Data can address.
func (f *File) DWARF() (*dwarf.Data, error) {
	sections, err := f.linked.Get(func() (*link.Sections, error) { return link.Link(f.stored) })
	if err != nil {
		return nil, public(err)
	}
	data, err := sections.Data()
	return data, public(err)
}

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

package loader

import (
	"bytes"
	"debug/elf"
	"errors"
	"strings"

	"github.com/dwarfdump/dwarfdump/internal/object"
	"github.com/dwarfdump/dwarfdump/internal/work"
)

// A Section is one ELF section whose name starts with .debug_ or .zdebug_.
type Section struct {
	Name        string // .debug_info also for .zdebug_info
	File        string // the file or archive member that holds it
	Index       int    // in that file's section headers
	Size        uint64 // decompressed
	StoredSize  uint64
	Compression elf.CompressionType // 0 if there is none

	section *object.Section
	piece   *object.Piece
}

// Sections lists the debug sections of the file and of each companion that is found, known
// to this package or not. An object file may have several of one name. Offsets into those
// are relocated as if they were joined in this order.
//
// It cannot say why a split file is left out. Call [File.Searches] first: once that has succeeded,
// the list is whole.
func (f *File) Sections() []Section {
	var sections []Section
	files, _ := call(f, func(*work.Meter) ([]*object.File, error) { return f.stored.Files() })
	for _, file := range files {
		for _, s := range file.Sections() {
			if !strings.HasPrefix(s.Name, ".debug_") {
				continue
			}
			for i, p := range s.Pieces {
				sections = append(sections, Section{Name: s.Name, File: file.Name, Index: p.Index, Size: p.Size,
					StoredSize: p.Header.FileSize, Compression: p.Compression, section: s, piece: &s.Pieces[i]})
			}
		}
	}
	return sections
}

// Data returns a copy of the section's contents, decompressed and relocated.
func (s Section) Data() ([]byte, error) {
	if s.section == nil {
		return nil, errors.New("the Section is zero")
	}
	contents, err := s.section.Load()
	if err != nil {
		return nil, public(err)
	}
	return bytes.Clone(contents.Data[s.piece.Base:s.piece.End()]), nil
}

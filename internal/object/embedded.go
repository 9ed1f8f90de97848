package object

import (
	"context"

	"github.com/dwarfdump/dwarfdump/internal/container"
	"github.com/dwarfdump/dwarfdump/internal/decode/wire"
	"github.com/dwarfdump/dwarfdump/internal/reloc"
)

// MiniDebugInfo returns the ELF file of symbols that is compressed into .gnu_debugdata, or nil.
// Each call decompresses it again.
func (f *File) MiniDebugInfo() (*File, error) {
	const section = ".gnu_debugdata"
	if !f.Has(section) {
		return nil, nil
	}
	packed, err := f.Section(section).Load()
	if err != nil {
		return nil, err
	}
	name, in := f.Name+"("+section+")", Input{options: Options{Budget: f.budget}}
	src, head, err := in.unwrap(context.Background(), memorySource(packed.Data), name)
	if err != nil {
		return nil, err
	}
	if container.Identify(head) != container.ELF {
		return nil, packed.Errorf(0, "the section does not hold an ELF file")
	}
	mini, err := newFile(src, name, "", f.budget)
	if err != nil {
		return nil, err
	}
	return mini, nil
}

// RelocatedContents is Contents with the relocations of an object file applied.
func (f *File) RelocatedContents(index int) (*wire.Section, error) {
	contents, err := f.Contents(index)
	if err != nil || !f.Relocatable() || contents.Size() == 0 {
		return contents, err
	}
	piece, err := f.newPiece(index, 0)
	if err != nil {
		return nil, err
	}
	for _, header := range f.ELF.Sections {
		if int(header.Info) == index && reloc.IsTable(header.Type) {
			piece.Relocations = append(piece.Relocations, header)
			break
		}
	}
	s := f.newSection(contents.Name)
	s.Pieces, s.Size, s.relocated = []Piece{piece}, piece.Size, true
	return s.Load()
}

package object

import (
	"debug/elf"
	"slices"

	"github.com/dwarfdump/dwarfdump/internal/decode/wire"
)

// A SymbolTable decodes the symbols of an ELF symbol table one at a time. Unlike elf.File.Symbols it
// copies no names, and it follows SHN_XINDEX, which files of very many sections use.
type SymbolTable struct {
	file     *File
	header   *elf.Section          // nil if the table was found through the dynamic segment
	names    *wire.Section         // set only if header is nil
	tags     map[elf.DynTag]uint64 // of the dynamic segment; set only if header is nil
	symbols  *wire.Section
	extended *wire.Section // SHT_SYMTAB_SHNDX, which holds the section indexes that do not fit a symbol; may be nil
}

// A Symbol is one entry of a SymbolTable.
type Symbol struct {
	Name        uint32 // an offset in the table's Names
	Info        uint8  // st_info: its type and binding
	Section     uint32 // the index of the section that holds it, or 0 if none does
	Absolute    bool   // it is in SHN_ABS, so Value belongs to no section
	Value, Size uint64
}

// SymbolTable returns the first table of that type, SHT_SYMTAB or SHT_DYNSYM, or nil if there is none.
// If no section header describes the program's memory, it finds SHT_DYNSYM through the dynamic
// segment.
func (f *File) SymbolTable(kind elf.SectionType) (*SymbolTable, error) {
	index := slices.IndexFunc(f.ELF.Sections, func(s *elf.Section) bool { return s.Type == kind })
	if index < 0 && kind == elf.SHT_DYNSYM && !slices.ContainsFunc(f.ELF.Sections, InAddressSpace) {
		return f.dynamicSymbols()
	}
	if index < 0 {
		return nil, nil
	}
	t := &SymbolTable{file: f, header: f.ELF.Sections[index]}
	var err error
	if t.symbols, err = f.contents(t.header); err != nil {
		return nil, err
	}
	for _, s := range f.ELF.Sections {
		if s.Type == elf.SHT_SYMTAB_SHNDX && int(s.Link) == index {
			t.extended, err = f.contents(s)
			break
		}
	}
	return t, err
}

func (t *SymbolTable) entrySize() int {
	if t.file.ELF.Class == elf.ELFCLASS64 {
		return elf.Sym64Size
	}
	return elf.Sym32Size
}

// Len returns the number of symbols, the null one included.
func (t *SymbolTable) Len() int { return len(t.symbols.Data) / t.entrySize() }

// Names reads the string table that holds the symbols' names.
func (t *SymbolTable) Names() (*wire.Section, error) {
	if t.header == nil {
		return t.names, nil
	}
	return t.file.Contents(int(t.header.Link))
}

// SectionOf returns the header and the address of the section that holds s. s.Section must not be 0.
// Without section headers it makes up a header from the segment that holds s, or returns nil if none
// does.
func (t *SymbolTable) SectionOf(s Symbol) (header *elf.SectionHeader, addr uint64) {
	if t.header != nil {
		return &t.file.ELF.Sections[s.Section].SectionHeader, t.file.SectionAddress(int(s.Section))
	}
	for _, p := range t.file.ELF.Progs {
		if p.Type == elf.PT_LOAD && s.Value-p.Vaddr < p.Memsz {
			// The section ends at the symbol, so that a symbol without a size is not taken to reach further.
			header = &elf.SectionHeader{Flags: elf.SHF_ALLOC, Size: s.Value - p.Vaddr}
			if p.Flags&elf.PF_X != 0 && elf.ST_TYPE(s.Info) != elf.STT_OBJECT {
				header.Flags |= elf.SHF_EXECINSTR
			}
			return header, p.Vaddr
		}
	}
	return nil, 0
}

// At returns symbol i, which must be less than Len.
func (t *SymbolTable) At(i int) (s Symbol) {
	c := t.symbols.At(uint64(i * t.entrySize()))
	var index uint16
	if t.file.ELF.Class == elf.ELFCLASS64 {
		s.Name, s.Info, _, index, s.Value, s.Size = c.U32(), c.U8(), c.U8(), c.U16(), c.U64(), c.U64()
	} else {
		s.Name, s.Value, s.Size, s.Info, _, index = c.U32(), c.Uint(4), c.Uint(4), c.U8(), c.U8(), c.U16()
	}
	switch index := elf.SectionIndex(index); {
	case index == elf.SHN_XINDEX && t.extended != nil:
		extended := t.extended.At(4 * uint64(i))
		s.Section = extended.U32()
	case index < elf.SHN_LORESERVE:
		s.Section = uint32(index)
	default:
		s.Absolute = index == elf.SHN_ABS
	}
	if t.header != nil && uint64(s.Section) >= uint64(len(t.file.ELF.Sections)) {
		s.Section = 0
	}
	return s
}

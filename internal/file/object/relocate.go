package object

import (
	"cmp"
	"debug/elf"
	"errors"
	"iter"
	"slices"

	"github.com/dwarfdump/dwarfdump/internal/file/reloc"
)

// symbolValues holds, by symbol index, what relocations need to know of an object file's symbols.
type symbolValues struct {
	values   []uint64 // its address; in a debug section, its offset from the start of the joined Section, not of its Piece
	sections []uint32 // the index of its ELF section, or 0
}

func (f *File) symbolValues() (*symbolValues, error) {
	return f.symbols.Get(func() (*symbolValues, error) {
		table, err := f.SymbolTable(elf.SHT_SYMTAB)
		if table == nil || err != nil {
			return &symbolValues{}, err
		}
		bases := make([]uint64, len(f.ELF.Sections))
		for i := range bases {
			bases[i] = f.SectionAddress(i)
		}
		for _, s := range f.sections {
			for _, p := range s.Pieces {
				bases[p.Index] += p.Base
			}
		}
		v := &symbolValues{make([]uint64, table.Len()), make([]uint32, table.Len())}
		for i := range v.values {
			if symbol := table.At(i); symbol.Absolute {
				v.values[i] = symbol.Value
			} else if symbol.Section != 0 {
				v.values[i], v.sections[i] = bases[symbol.Section]+symbol.Value, symbol.Section
			}
		}
		return v, nil
	})
}

// IsRelocations reports whether an ELF section is a table of relocations. If so, its Info is the index
// of the section to which they apply.
func IsRelocations(header *elf.Section) bool { return reloc.IsTable(header.Type) }

func (f *File) relocations(header *elf.Section) (reloc.Table, error) {
	contents, err := f.contents(header)
	if err != nil {
		return reloc.Table{}, err
	}
	return reloc.Table{Header: &f.ELF.FileHeader, Type: header.Type, Data: contents.Data}, nil
}

// relocate applies the relocations of p, one ELF section of s, to dst, which holds the bytes of p. It returns the offsets for
// wire.Section.Cleared.
func (s *Section) relocate(p *Piece, dst []byte) (cleared []uint64, _ error) {
	for _, header := range p.Relocations {
		symbols, err := s.File.symbolValues()
		if err != nil {
			return nil, err
		}
		table, err := s.File.relocations(header)
		if err != nil {
			return nil, err
		}
		offsets, err := table.Apply(dst, s.File.SectionAddress(p.Index)+p.Base, symbols.values)
		for _, offset := range offsets {
			cleared = append(cleared, p.Base+offset)
		}
		if e, ok := errors.AsType[*reloc.Error](err); ok {
			return nil, s.contents.Errorf(e.Offset, "%s", e.Reason)
		} else if err != nil {
			return nil, s.readError(err)
		}
	}
	return cleared, nil
}

// A target says into which ELF section the relocation at an offset of a Section points.
type target struct {
	offset  uint64
	section uint32
}

// listTargets returns the target of each relocation of s, in order of offset.
func (s *Section) listTargets() (targets []target, err error) {
	symbols, err := s.File.symbolValues()
	if err != nil {
		return nil, err
	}
	for _, p := range s.Pieces {
		for _, header := range p.Relocations {
			table, err := s.File.relocations(header)
			if err != nil {
				return nil, err
			}
			for r, err := range table.All() {
				if err == nil && uint64(r.Symbol) < uint64(len(symbols.sections)) {
					targets = append(targets, target{p.Base + r.Offset, symbols.sections[r.Symbol]})
				}
			}
		}
	}
	slices.SortStableFunc(targets, func(a, b target) int { return cmp.Compare(a.offset, b.offset) })
	return targets, nil
}

// SectionOfAddress returns the index of the ELF section into which the address stored at off points,
// or 0 if no relocation is there. In an object file every section starts at 0, so the address alone
// does not say. Load s first: Load reports a damaged relocation, whereas SectionOfAddress skips it.
func (s *Section) SectionOfAddress(off uint64) (int, error) {
	if !s.relocated {
		return 0, nil
	}
	targets, err := s.targets.Get(s.listTargets)
	i, ok := slices.BinarySearchFunc(targets, off, func(t target, off uint64) int { return cmp.Compare(t.offset, off) })
	if !ok {
		return 0, err
	}
	return int(targets[i].section), nil
}

// A Relocation is a reloc.Relocation with the table that holds it.
type Relocation struct {
	reloc.Relocation
	table *reloc.Table
}

// relocationsIn yields the relocations of each table for which keep(header) is true. An error ends the
// sequence.
func (f *File) relocationsIn(keep func(*elf.Section) bool) iter.Seq2[Relocation, error] {
	return func(yield func(Relocation, error) bool) {
		left := uint64(f.Size()) // bounds the work if the tables overlap
		for _, header := range f.ELF.Sections {
			if !IsRelocations(header) || !keep(header) {
				continue
			}
			if header.FileSize > left {
				yield(Relocation{}, f.errorf("damaged ELF file: %s: the relocations take more bytes than the file has", header.Name))
				return
			}
			left -= header.FileSize
			table, err := f.relocations(header)
			if err != nil {
				yield(Relocation{}, err)
				return
			}
			for r, err := range table.All() {
				if err != nil {
					err = f.errorf("damaged ELF file: %s: %v", header.Name, err)
				}
				if !yield(Relocation{r, &table}, err) || err != nil {
					return
				}
			}
		}
	}
}

// DynamicRelocations yields the relocations that the dynamic linker applies. An error ends the
// sequence.
func (f *File) DynamicRelocations() iter.Seq2[Relocation, error] { return f.relocationsIn(IsAllocated) }

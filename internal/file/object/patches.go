package object

import (
	"cmp"
	"debug/elf"
	"fmt"
	"slices"
	"sort"

	"github.com/dwarfdump/dwarfdump/internal/decode/wire"
	"github.com/dwarfdump/dwarfdump/internal/file/reloc"
)

// A Patch is a run of the program's code or data that a relocation writes, so that the bytes in the
// file are not the final ones.
type Patch struct {
	Offset, Size uint64 // Offset is an address, or in an object file an offset in the section
	// Known says that the final value is known: the bytes are a pointer to something in this linked file,
	// which Patches.Apply can write. Otherwise the value depends on a later link or on the process.
	Known bool

	adds  bool // value is added to the bytes in the file, rather than replacing them
	value uint64
}

// Patches is a list of patches that can be searched by offset.
type Patches struct {
	file    *File
	list    []Patch // in order of Offset
	longest uint64  // the largest Size
}

// A compact table can store a relocation in one byte, so a list of patches can be far larger than its
// file. Its memory therefore counts against the Budget, each time that it has grown by patchesAtOnce.
const (
	patchCost     = 64 // bytes, with the spare room of a growing slice
	patchesAtOnce = 1024
)

// DynamicPatches returns what the dynamic linker would write, if it loaded f, a linked file, at the
// addresses in f's headers.
func (f *File) DynamicPatches() (*Patches, error) {
	symbols, err := f.SymbolTable(elf.SHT_DYNSYM)
	if err != nil {
		return nil, err
	}
	return f.patches(IsAllocated, symbols)
}

// SectionPatches returns what the linker would write in one ELF section of an object file, given the
// section's index.
func (f *File) SectionPatches(index int) (*Patches, error) {
	return f.patches(func(header *elf.Section) bool { return int(header.Info) == index }, nil)
}

func (f *File) patches(keep func(*elf.Section) bool, symbols *SymbolTable) (*Patches, error) {
	all := &Patches{file: f}
	for r, err := range f.relocationsIn(keep) {
		if err != nil {
			return nil, err
		}
		effect, size := r.table.Effect(r.Relocation)
		if effect == reloc.Nothing {
			continue
		}
		p := Patch{Offset: r.Offset, Size: size, Known: effect == reloc.Pointer, adds: !r.table.HasAddends(), value: uint64(r.Addend)}
		if r.Symbol != 0 {
			p.bind(symbols, r.Symbol)
		}
		all.list, all.longest = append(all.list, p), max(all.longest, p.Size)
		if len(all.list)%patchesAtOnce == 0 {
			if err := f.options.Budget.Reserve("relocations", patchesAtOnce, patchCost); err != nil {
				return nil, fmt.Errorf("%s: %w", f.Name, err)
			}
		}
	}
	slices.SortStableFunc(all.list, func(a, b Patch) int { return cmp.Compare(a.Offset, b.Offset) })
	return all, nil
}

// bind adds the value of the relocation's symbol to p. It clears Known unless the symbol is at a fixed
// address in this file. symbols may be nil.
func (p *Patch) bind(symbols *SymbolTable, index uint32) {
	if symbols == nil || uint64(index) >= uint64(symbols.Len()) {
		p.Known = false
		return
	}
	s := symbols.At(int(index))
	switch kind := elf.ST_TYPE(s.Info); {
	case s.Section == 0 || kind == elf.STT_TLS || kind == elf.STT_GNU_IFUNC:
		p.Known = false
	case !p.Known && s.Value == p.Offset: // a copy relocation, which fills the whole variable from a library
		p.Size = s.Size
	}
	p.value += s.Value
}

// Touching returns the patches that overlap [offset, offset+size), in order.
func (all *Patches) Touching(offset, size uint64) (touching []Patch) {
	first := sort.Search(len(all.list), func(i int) bool { return all.list[i].Offset >= offset-min(offset, all.longest) })
	for _, p := range all.list[first:] {
		if p.Offset >= offset && p.Offset-offset >= size {
			break
		}
		if p.Offset >= offset || offset-p.Offset < p.Size {
			touching = append(touching, p)
		}
	}
	return touching
}

// Apply writes into data each Known pointer that lies wholly inside it. data[0] is the byte at address addr.
func (all *Patches) Apply(data []byte, addr uint64) {
	order, size := all.file.ELF.ByteOrder, uint64(len(data))
	for _, p := range all.Touching(addr, size) {
		if !p.Known || p.Offset < addr || size-(p.Offset-addr) < p.Size {
			continue
		}
		word := data[p.Offset-addr:][:p.Size]
		if !p.adds {
			clear(word)
		}
		if p.Size == 8 {
			order.PutUint64(word, order.Uint64(word)+p.value)
		} else {
			order.PutUint32(word, order.Uint32(word)+uint32(p.value))
		}
	}
}

// LinkedContents is Contents, but for a position-independent file (ET_DYN) it applies DynamicPatches.
// Some linkers leave a pointer of such a file as zero, and record its value only in a dynamic relocation.
func (f *File) LinkedContents(index int) (*wire.Section, error) {
	section, err := f.Contents(index)
	if err != nil || f.ELF.Type != elf.ET_DYN {
		return section, err
	}
	patches, err := f.DynamicPatches()
	if err != nil {
		return nil, err
	}
	section.Data = slices.Clone(section.Data) // the original may be the file's mapping
	patches.Apply(section.Data, f.ELF.Sections[index].Addr)
	return section, nil
}

package object

import (
	"debug/elf"
	"math"

	"github.com/dwarfdump/dwarfdump/internal/decode/wire"
)

// This file finds tables by the program headers, for a file whose section headers were stripped.

// toSegmentEnd is the size to ask of contentsAtAddress for a table whose length is not recorded.
const toSegmentEnd = math.MaxUint64

// contentsAtAddress returns the bytes at the addresses [addr, addr+size), or fewer if the segment's part
// of the file ends first. It fails if no segment has addr. Errors call the bytes by the given name.
func (f *File) contentsAtAddress(name string, addr, size uint64) (*wire.Section, error) {
	for _, p := range f.ELF.Progs {
		if within := addr - p.Vaddr; p.Type == elf.PT_LOAD && within < p.Filesz {
			return f.contentsAt(name, p.Off+within, min(p.Filesz-within, size))
		}
	}
	return nil, f.errorf("damaged ELF file: its %s is at %#x, which is in no segment", name, addr)
}

// segment returns the contents and address of the first segment of that type that is not empty, or nil.
func (f *File) segment(name string, kind elf.ProgType) (contents *wire.Section, addr uint64, err error) {
	for _, p := range f.ELF.Progs {
		if p.Type == kind && p.Filesz > 0 {
			contents, err = f.contentsAtAddress(name, p.Vaddr, p.Filesz)
			return contents, p.Vaddr, err
		}
	}
	return nil, 0, nil
}

// FrameHeader returns .eh_frame_hdr with its address, or nil if there is none. It goes by the
// PT_GNU_EH_FRAME segment, as the program's own unwinder does.
func (f *File) FrameHeader() (contents *wire.Section, address uint64, err error) {
	return f.segment(".eh_frame_hdr", elf.PT_GNU_EH_FRAME)
}

// FramesAt returns .eh_frame, given the address that .eh_frame_hdr records for it. No size is
// recorded, so the bytes run to the end of the segment.
func (f *File) FramesAt(address uint64) (*wire.Section, error) {
	return f.contentsAtAddress(".eh_frame", address, toSegmentEnd)
}

// dynamicSymbols returns the dynamic symbol table, or nil if there is none. It goes by the
// PT_DYNAMIC segment, as the dynamic linker does.
func (f *File) dynamicSymbols() (*SymbolTable, error) {
	dynamic, _, err := f.segment("dynamic segment", elf.PT_DYNAMIC)
	if dynamic == nil {
		return nil, err
	}
	word := wire.WordSize(f.ELF.Class)
	tags := map[elf.DynTag]uint64{}
	for c := dynamic.At(0); c.More(); {
		tag, value := elf.DynTag(c.Uint(word)), c.Uint(word)
		if tag == elf.DT_NULL {
			break
		}
		tags[tag] = value
	}
	if tags[elf.DT_SYMTAB] == 0 || tags[elf.DT_STRTAB] == 0 {
		return nil, nil
	}
	count, err := f.countDynamicSymbols(tags)
	if err != nil {
		return nil, err
	}
	t := &SymbolTable{file: f, tags: tags}
	if t.symbols, err = f.contentsAtAddress("dynamic symbol table", tags[elf.DT_SYMTAB], count*uint64(t.entrySize())); err != nil {
		return nil, err
	}
	t.names, err = f.contentsAtAddress("dynamic string table", tags[elf.DT_STRTAB], tags[elf.DT_STRSZ])
	return t, err
}

// countDynamicSymbols returns the number of dynamic symbols, which only the hash table records.
func (f *File) countDynamicSymbols(tags map[elf.DynTag]uint64) (uint64, error) {
	word := wire.WordSize(f.ELF.Class)
	if tags[elf.DT_GNU_HASH] == 0 {
		if tags[elf.DT_HASH] == 0 {
			return 0, nil
		}
		size := uint8(4)
		if f.ELF.Machine == elf.EM_S390 || f.ELF.Machine == elf.EM_ALPHA {
			size = word
		}
		hash, err := f.contentsAtAddress("hash table", tags[elf.DT_HASH], 2*uint64(size))
		if err != nil {
			return 0, err
		}
		c := hash.At(uint64(size)) // nchain, which equals the number of symbols
		return c.Uint(size), c.Err()
	}
	hash, err := f.contentsAtAddress("hash table", tags[elf.DT_GNU_HASH], toSegmentEnd)
	if err != nil {
		return 0, err
	}
	c := hash.At(0)
	buckets, first, filterWords := c.U32(), c.Uint(4), c.Uint(4)
	c.Skip(4 + filterWords*uint64(word)) // the Bloom filter's shift count, and the filter
	var last uint64                      // the symbol that starts the last chain
	for ; buckets > 0 && c.Err() == nil; buckets-- {
		last = max(last, c.Uint(4))
	}
	if last < first {
		return first, c.Err()
	}
	// The lowest bit of a hash value ends its chain, and the last chain ends with the last symbol.
	for c.Skip(4 * (last - first)); c.U32()&1 == 0 && c.Err() == nil; {
		last++
	}
	return last + 1, c.Err()
}

package object

import (
	"bytes"
	"debug/elf"
	"errors"
	"fmt"

	"github.com/dwarfdump/dwarfdump/internal/base/work"
	"github.com/dwarfdump/dwarfdump/internal/decode/wire"
)

// checkHeaders runs before elf.NewFile, which trusts its input. It refuses the files on which NewFile
// would panic, decompress a bomb or copy a quadratic amount of section names, and it says "truncated"
// where NewFile would say "EOF". It also sets f.Flags, and returns the number of section and program
// headers.
func (f *File) checkHeaders() (headers uint64, err error) {
	src := f.src
	const longestHeader = 64
	head := wire.Section{Data: make([]byte, longestHeader)}
	if err := src.readAt(head.Data[:min(src.size, longestHeader)], 0); err != nil {
		return 0, err
	}
	// The ELF header has 24 bytes, then three words (e_entry, e_phoff and e_shoff), then 16 bytes.
	word := wire.WordSize(elf.Class(head.Data[elf.EI_CLASS]))
	if src.size < 24+3*int64(word)+16 {
		return 0, errors.New("truncated: the file ends inside the ELF header")
	}
	head.BigEndian = elf.Data(head.Data[elf.EI_DATA]) == elf.ELFDATA2MSB

	c := head.At(24 + 2*uint64(word)) // e_shoff
	t := headerTable{src: src, word: word, offset: c.Uint(word), data: wire.Section{BigEndian: head.BigEndian}}
	f.Flags = c.U32()
	c.Skip(4) // e_ehsize and e_phentsize
	programHeaders := uint64(c.U16())
	t.entrySize = uint64(c.U16())
	count, namesIndex := uint64(c.U16()), uint64(c.U16())
	if t.offset == 0 {
		return programHeaders, nil
	}
	if t.entrySize < 16+6*uint64(word) { // a section header has four 32-bit fields and six words
		return 0, fmt.Errorf("damaged ELF file: section headers of %d bytes", t.entrySize)
	}
	if count == 0 { // the count does not fit the ELF header, so it is in the header of section 0
		if err := t.load(1); err != nil {
			return 0, err
		}
		first := t.at(0)
		if count = first.size; namesIndex == uint64(elf.SHN_XINDEX) {
			namesIndex = first.link
		}
	}
	if err := t.load(count); err != nil || namesIndex == 0 {
		return programHeaders + count, err
	}
	if namesIndex >= count {
		return 0, fmt.Errorf("damaged ELF file: the section names are in section %d of %d", namesIndex, count)
	}
	return programHeaders + count, t.checkNames(t.at(namesIndex), count)
}

// A headerTable reads the section headers, before debug/elf does.
type headerTable struct {
	src               source
	word              uint8 // 4 or 8 bytes
	offset, entrySize uint64
	data              wire.Section
}

type sectionHeader struct{ name, flags, offset, size, link uint64 }

// load reads the bytes of that many headers into t.data, from which t.at decodes them.
func (t *headerTable) load(count uint64) (err error) {
	if size := uint64(t.src.size); t.offset > size || count > (size-t.offset)/t.entrySize {
		return fmt.Errorf("truncated: the section headers at %#x do not fit the file's %#x bytes", t.offset, size)
	}
	t.data.Data, err = t.src.slice(int64(t.offset), int64(count*t.entrySize)).bytes()
	return err
}

func (t *headerTable) at(i uint64) (h sectionHeader) {
	c := t.data.At(i * t.entrySize)
	h.name, _, h.flags, _ = c.Uint(4), c.Uint(4), c.Uint(t.word), c.Uint(t.word)
	h.offset, h.size, h.link = c.Uint(t.word), c.Uint(t.word), c.Uint(4)
	return h
}

// checkNames checks the section that holds the names of all sections. debug/elf copies each
// name, so many sections that share one long name would take quadratic memory.
func (t *headerTable) checkNames(table sectionHeader, count uint64) error {
	size := uint64(t.src.size)
	if table.offset > size || table.size > size-table.offset {
		return errors.New("truncated: the section names lie past the end of the file")
	}
	if elf.SectionFlag(table.flags)&elf.SHF_COMPRESSED != 0 {
		return errors.New("compressed section names are not supported")
	}
	allowed := 4*size + 1<<20        // bytes of names
	if table.size <= allowed/count { // even if each name were the whole table
		return nil
	}
	names, err := t.src.slice(int64(table.offset), int64(table.size)).bytes()
	if err != nil {
		return err
	}
	var total uint64
	for i := range count {
		name, _, _ := bytes.Cut(names[min(t.at(i).name, table.size):], []byte{0})
		if total += uint64(len(name)); total > allowed {
			return fmt.Errorf("%w: the section names are far longer than the file", work.ErrTooLarge)
		}
	}
	return nil
}

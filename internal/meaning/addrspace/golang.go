package addrspace

import (
	"debug/elf"
	"slices"

	"github.com/dwarfdump/dwarfdump/internal/decode/pclntab"
	"github.com/dwarfdump/dwarfdump/internal/decode/wire"
	"github.com/dwarfdump/dwarfdump/internal/file/object"
)

// GoTable returns the table of functions and lines that the Go runtime uses for its stack traces (the
// pclntab), or nil if the module has none. Stripping a program leaves this table.
func (m *Module) GoTable() (*pclntab.Table, error) { return m.goTable.Get(m.readGoTable) }

func (m *Module) readGoTable() (*pclntab.Table, error) {
	section, addr, err := m.findGoTable()
	if section == nil || err != nil {
		return nil, err
	}
	t, err := pclntab.Read(section)
	if err == nil {
		err = t.CheckMachine(&m.File.ELF.FileHeader)
	}
	if err != nil {
		return nil, err
	}
	if !t.HasParts() {
		return t, nil
	}
	words, err := m.goModuleData(t, addr)
	if err != nil {
		return nil, err
	}
	if words == nil {
		return nil, section.Errorf(0, "Go's table of functions is damaged or unknown: the runtime's data does not agree with its header")
	}
	if !t.NeedsText() {
		return t, nil
	}
	// The table's addresses are offsets from the start of Go's code, which only the struct runtime.moduledata
	// gives. That need not be the start of .text, since an external linker puts C code first.
	const maxPC, text, firstMovable = 21, 22, 38 // indexes of words in runtime.moduledata
	t.Text = []pclntab.TextSection{{Address: words[text]}}
	// The fields from firstMovable on differ between Go releases, so they are found by trial. If the last
	// function does not end at maxpc, the code is cut into several sections, which the field textsectmap lists.
	for i := firstMovable; i+2 < len(words) && t.Start(t.Len) != words[maxPC]; i++ {
		if words[i+1] == words[i+2] { // these may be the length and capacity of a slice
			if t.Text, err = m.goTextSections(words[i], words[i+1], t.WordSize); err != nil {
				return nil, err
			}
		}
	}
	if t.Start(0) < words[text] || t.Start(t.Len) != words[maxPC] {
		return nil, section.Errorf(0, "Go's table of functions is damaged or unknown: the runtime's data does not say where all its code lies")
	}
	// One of the words points at the trees of inlined calls.
	for _, candidate := range words[firstMovable:] {
		trees, err := m.readOnlyBytesAt(candidate, section, addr)
		if err != nil {
			return nil, err
		}
		if trees != nil && t.AreInlineTrees(trees) {
			t.InlineTrees = trees
			break
		}
	}
	return t, nil
}

// goTextSections reads count records of runtime.textsect at addr, as far as the file has them.
func (m *Module) goTextSections(addr, count uint64, wordSize uint8) (text []pclntab.TextSection, err error) {
	i := slices.IndexFunc(m.File.ELF.Sections, func(s *elf.Section) bool {
		return object.InAddressSpace(s) && s.Type != elf.SHT_NOBITS && addr-s.Addr < s.Size
	})
	if i < 0 {
		return nil, nil
	}
	data, err := m.File.LinkedContents(i)
	if err != nil {
		return nil, err
	}
	for c := data.At(addr - m.File.SectionAddress(i)); uint64(len(text)) < count && c.Len() >= 3*uint64(wordSize); {
		offset, _, address := c.Uint(wordSize), c.Uint(wordSize), c.Uint(wordSize) // the second word is the section's end
		text = append(text, pclntab.TextSection{Offset: offset, Address: address})
	}
	return text, nil
}

// findGoTable returns the bytes from the start of Go's table to the end of its section, and their address.
// The bytes are nil if there is no table.
func (m *Module) findGoTable() (*wire.Section, uint64, error) {
	if m.File.Relocatable() {
		return nil, 0, nil
	}
	for _, name := range []string{".gopclntab", ".data.rel.ro.gopclntab"} {
		if i := m.sectionNamed(name); i >= 0 {
			section, err := m.File.Contents(i)
			return section, m.File.SectionAddress(i), err
		}
	}
	// In a position-independent file, an external linker merges the table's section into .data.rel.ro.
	i := m.sectionNamed(".data.rel.ro")
	if i < 0 || !m.File.IsGo() {
		return nil, 0, nil
	}
	section, err := m.File.Contents(i)
	if err != nil {
		return nil, 0, err
	}
	const alignment = 4
	for off := uint64(0); off+pclntab.HeaderSize <= section.Size(); off += alignment {
		if pclntab.HasHeaderAt(section, off) {
			return tail(section, off), m.File.SectionAddress(i) + off, nil
		}
	}
	return nil, 0, section.Errorf(0, "Go's table of functions is not found: it is damaged, or from a later release of Go")
}

func tail(section *wire.Section, off uint64) *wire.Section {
	rest := *section
	rest.Data = rest.Data[off:]
	return &rest
}

// readOnlyBytesAt returns the read-only bytes from addr to the end of their section, or nil. It looks first in
// table, the bytes at tableAddr that findGoTable returned.
func (m *Module) readOnlyBytesAt(addr uint64, table *wire.Section, tableAddr uint64) (*wire.Section, error) {
	if addr-tableAddr < table.Size() {
		return tail(table, addr-tableAddr), nil
	}
	for _, name := range []string{".rodata", ".data.rel.ro"} {
		i := m.sectionNamed(name)
		if i < 0 || addr-m.File.SectionAddress(i) >= m.File.ELF.Sections[i].Size {
			continue
		}
		section, err := m.File.Contents(i)
		if err != nil {
			return nil, err
		}
		return tail(section, min(addr-m.File.SectionAddress(i), section.Size())), nil
	}
	return nil, nil
}

// goModuleData returns the first words of runtime.moduledata, or none if it is not found. That struct is
// recognized by its start: the address of the table, and then a slice for each of the table's parts.
func (m *Module) goModuleData(t *pclntab.Table, tableAt uint64) ([]uint64, error) {
	const wordCount, wordsPerSlice = 52, 3
	size := uint64(t.WordSize)
	for _, name := range []string{".go.module", ".noptrdata", ".data"} {
		i := m.sectionNamed(name)
		if i < 0 {
			continue
		}
		data, err := m.File.LinkedContents(i)
		if err != nil {
			return nil, err
		}
		for off := uint64(0); off+wordCount*size <= data.Size(); off += size {
			c := data.At(off)
			if c.Uint(t.WordSize) != tableAt {
				continue
			}
			words := []uint64{tableAt}
			for len(words) < wordCount {
				words = append(words, c.Uint(t.WordSize))
			}
			var parts []uint64
			for n := range t.Parts() {
				parts = append(parts, words[1+n*wordsPerSlice]-tableAt)
			}
			if slices.Equal(parts, t.Parts()) {
				return words, nil
			}
		}
	}
	return nil, nil
}

// addGoFunctions adds a symbol to t for each function in the Go runtime's table.
func (m *Module) addGoFunctions(t *Symbols) error {
	table, err := m.GoTable()
	if table == nil || err != nil {
		return err
	}
	t.all = slices.Grow(t.all, table.Len)
	for i := range table.Len {
		f, err := table.Function(i)
		if err == nil {
			_, err = table.Bytes(f.Name)
		}
		if err != nil {
			return err
		}
		if f.Start < f.End {
			s := syntheticFunction(f.Start, f.End, uint32(f.Name), uint8(len(t.strings)))
			if f.HasLines() {
				s.flags |= isPadded
			}
			t.all = append(t.all, s)
		}
	}
	t.strings = append(t.strings, table.Section.Data)
	return nil
}

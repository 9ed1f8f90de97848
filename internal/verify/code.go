package verify

import (
	"cmp"
	"debug/elf"
	"fmt"
	"slices"
	"sort"

	"github.com/dwarfdump/dwarfdump/internal/object"
	"github.com/dwarfdump/dwarfdump/internal/program"
)

// A codeMap tells code that is in the file from code that the linker discarded.
type codeMap struct {
	sections    []codeSection // by address
	relocatable bool
}

type codeSection struct {
	program.Range
	name string
}

func newCodeMap(file *object.File) codeMap {
	m := codeMap{relocatable: file.Relocatable()}
	for i, s := range file.ELF.Sections {
		if low := file.SectionAddress(i); s.Flags&elf.SHF_EXECINSTR != 0 && s.Size > 0 {
			m.sections = append(m.sections, codeSection{program.Range{Low: low, High: low + s.Size}, s.Name})
		}
	}
	slices.SortStableFunc(m.sections, func(a, b codeSection) int { return cmp.Compare(a.Low, b.Low) })
	return m
}

func (m *codeMap) sectionAt(addr uint64) *codeSection {
	i := sort.Search(len(m.sections), func(i int) bool { return m.sections[i].Low > addr }) - 1
	if i < 0 || addr >= m.sections[i].High {
		return nil
	}
	return &m.sections[i]
}

// live reports whether code that starts at addr is in the file. Linkers move discarded code to
// 0, to 1, to its offset in its section or to the highest addresses.
func (m *codeMap) live(addr uint64) bool {
	return addr > 1 && (len(m.sections) == 0 || m.sectionAt(addr) != nil)
}

// describe writes a range as the file has it: an object file's addresses count from their section.
func (m *codeMap) describe(r program.Range) string {
	if s := m.sectionAt(r.Low); s != nil && m.relocatable {
		return fmt.Sprintf("%s+[%#x, %#x)", s.name, r.Low-s.Low, int64(r.High-s.Low))
	}
	return fmt.Sprintf("[%#x, %#x)", r.Low, r.High)
}

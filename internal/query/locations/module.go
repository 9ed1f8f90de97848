package locations

import (
	"debug/elf"

	"github.com/dwarfdump/dwarfdump/internal/program"
	"github.com/dwarfdump/dwarfdump/internal/query/spans"
	"github.com/dwarfdump/dwarfdump/internal/work"
)

// A module is one ELF file in both views. Code is found in the placed one; expressions are
// read from the stored one, which has the addresses that the caller may see.
type module struct {
	placed, stored *program.Module
	sections       work.Lazy[*loadedSections]
	frames         work.Lazy[*frameIndex]
	statics        work.Lazy[map[program.Key]program.Key] // by identity
}

type loadedSections struct {
	spans.Table
	count int
}

// loaded reports whether a placed address lies in a section or at its end. Linkers move what they discard elsewhere.
func (m *module) loaded(addr uint64) bool {
	sections, _ := m.sections.Get(func() (*loadedSections, error) {
		var all []spans.Span
		for i, s := range m.placed.Debug.ELF.Sections {
			if low := m.placed.Debug.SectionAddress(i); s.Flags&(elf.SHF_ALLOC|elf.SHF_TLS) == elf.SHF_ALLOC {
				all = append(all, spans.Span{Low: low, High: low + s.Size + 1})
			}
		}
		return &loadedSections{spans.NewTable(all), len(all)}, nil
	})
	_, ok := sections.Find(addr)
	return ok || sections.count == 0 && addr > 1
}

// storedUnit returns the like of a placed unit in the stored view.
func (m *module) storedUnit(u *program.Unit) (*program.Unit, error) {
	switch {
	case m.placed.Debug == m.stored.Debug:
		return u, nil
	case u.Skeleton() != nil:
		skeleton, err := m.storedUnit(u.Skeleton())
		if err != nil {
			return nil, err
		}
		split, err := skeleton.Split()
		if split == nil && err == nil {
			err = skeleton.Section.Errorf(skeleton.Offset, "the skeleton's split unit depends on where its sections lie")
		}
		return split, err
	case u.Source == m.placed.Plain.Info:
		return m.stored.Plain.UnitAt(m.stored.Plain.Info, u.Offset)
	case u.Source == m.placed.Plain.Types:
		return m.stored.Plain.UnitAt(m.stored.Plain.Types, u.Offset)
	}
	return u, nil // no other unit holds an address
}

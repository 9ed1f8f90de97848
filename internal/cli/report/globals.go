package report

import (
	"cmp"
	"debug/elf"
	"errors"
	"fmt"
	"slices"

	"github.com/dwarfdump/dwarfdump/internal/base/text"
	"github.com/dwarfdump/dwarfdump/internal/cli/symbolize"
	"github.com/dwarfdump/dwarfdump/loader"
)

// Globals answers --globals: it prints each global and static variable, in order of address. If members is set, it prints
// each innermost member of each instead. An error calls f by the given fileName.
func Globals(w *text.Writer, f *loader.File, fileName string, members bool, format Format) error {
	var globals []*loader.Variable
	damaged := false
	for v, err := range f.Globals() {
		if err == nil {
			globals = append(globals, &v)
		}
		damaged = damaged || err != nil
		w.Warn(err)
	}
	if len(globals) == 0 && !damaged {
		return fmt.Errorf("%s: global variables: %w", fileName, loader.ErrNotFound)
	}
	if len(globals) == 0 {
		return nil
	}
	slices.SortFunc(globals, compareGlobals)
	sections, err := sectionsOf(f)
	if err != nil {
		return err
	}
	if !format.JSON {
		w.Printf("%-18s %8s  %-14s %s\n", "address", "size", "section", "variable")
	}
	const globalsPerJob = 64
	text.InOrder(w, slices.Chunk(globals, globalsPerJob), func(w *text.Writer) func([]*loader.Variable) {
		p := globalPrinter{w, format, sections, members}
		return func(job []*loader.Variable) {
			for i := 0; i < len(job) && w.Spill(); i++ {
				w.Warn(p.variable(job[i]))
			}
		}
	})
	return nil
}

// compareGlobals orders variables by address. Those that have none, such as thread-local ones, come last.
func compareGlobals(a, b *loader.Variable) int {
	x, y := &a.Location, &b.Location
	if order := cmp.Or(cmp.Compare(x.Kind, y.Kind), cmp.Compare(x.Address.Section, y.Address.Section),
		cmp.Compare(x.Address.Offset, y.Address.Offset), cmp.Compare(x.Offset, y.Offset)); order != 0 {
		return order
	}
	return cmp.Or(cmp.Compare(a.Name, b.Name), cmp.Compare(a.File, b.File), a.Line-b.Line)
}

// loadedSections are the sections of a linked file that take memory.
type loadedSections []*elf.Section

func sectionsOf(f *loader.File) (loadedSections, error) {
	file, err := f.DebugELF()
	if errors.Is(err, errors.ErrUnsupported) || err == nil && file.Type == elf.ET_REL { // their addresses name the section
		return nil, nil
	}
	if err != nil {
		return nil, err
	}
	return slices.DeleteFunc(file.Sections, func(s *elf.Section) bool { return s.Flags&elf.SHF_ALLOC == 0 }), nil
}

// nameAt returns the name of the section that holds a location. It is empty if none does, or if several do, as overlays can.
func (sections loadedSections) nameAt(l *loader.Location) (name string) {
	address, isThreadLocal := l.Address.Offset, l.Kind == loader.ThreadLocal
	inThread := func(s *elf.Section) bool { return s.Flags&elf.SHF_TLS != 0 }
	if first := slices.IndexFunc(sections, inThread); isThreadLocal && first >= 0 {
		address = sections[first].Addr + uint64(l.Offset)
	} else if !symbolize.IsInMemory(l) || l.Address.Section != "" {
		return l.Address.Section
	}
	for _, s := range sections {
		if address-s.Addr < s.Size && inThread(s) == isThreadLocal {
			if name != "" {
				return ""
			}
			name = s.Name
		}
	}
	return name
}

type globalPrinter struct {
	w        *text.Writer
	format   Format
	sections loadedSections
	members  bool
}

// variable prints v or its members. If the members cannot be listed, it prints v as a whole, and returns the reason.
func (p *globalPrinter) variable(v *loader.Variable) (err error) {
	var members []loader.Member
	if p.members && v.Type != (loader.Entry{}) {
		members, err = loader.Type{Entry: v.Type}.InnermostMembers()
	}
	if len(members) == 0 || members[0].Path == "" {
		p.print(v, &loader.Member{TypeName: v.TypeName, Size: v.Size}, &v.Location)
		return err
	}
	for i := range members {
		m := &members[i]
		if isFlexible := m.Size == 0 && len(m.Dimensions) > 0 && m.Dimensions[0].Count <= 0; isFlexible && i == len(members)-1 {
			m.Size = sizeOfTail(v, m)
		}
		p.print(v, m, new(symbolize.LocationOfMember(&v.Location, m)))
	}
	return nil
}

// sizeOfTail returns the size of the flexible array at the end of v. It is 0 unless v is larger than its type.
func sizeOfTail(v *loader.Variable, array *loader.Member) int64 {
	if size, err := (loader.Type{Entry: v.Type}).Size(); err != nil || v.Size <= size {
		return 0
	}
	return v.Size - array.Offset
}

// print writes one line for m, which is a member of v or stands for all of it, and lies at l.
func (p *globalPrinter) print(v *loader.Variable, m *loader.Member, l *loader.Location) {
	w, section := p.w, p.sections.nameAt(l)
	if p.format.JSON {
		p.record(v, m, l, section)
		return
	}
	address := "-"
	if symbolize.IsInMemory(l) {
		address = text.Safe(l.Address.String())
	}
	styled(w, text.Address, fmt.Sprintf("%-18s", address))
	w.Printf(" %8s  %-14s ", known(m.Size), text.Safe(cmp.Or(section, "-")))
	styled(w, text.String, text.Safe(withPath(v.Name, m.Path)))
	if m.TypeName != "" {
		w.String(": ")
		styled(w, text.Tag, text.Safe(m.TypeName))
	}
	if m.BitField {
		w.Printf(", %s from bit %d", counted(m.BitSize, "bit"), m.BitOffset%8)
	}
	if address == "-" {
		w.String(", " + text.Safe(l.String()))
	}
	if position := spellPosition(v.File, v.Line); position != "" {
		w.String("  " + position)
	}
	w.Byte('\n')
}

func (p *globalPrinter) record(v *loader.Variable, m *loader.Member, l *loader.Location, section string) {
	r := p.format.record(p.w)
	r.String("name", v.Name)
	if p.members {
		r.String("path", m.Path)
	}
	if symbolize.IsInMemory(l) {
		recordAddress(&r, "address", l.Address)
	} else {
		r.Null("address")
		recordLocation(&r, "location", l)
	}
	recordKnown(&r, "size", m.Size)
	if m.BitField {
		r.Int("first_bit", m.BitOffset%8)
		recordKnown(&r, "bit_size", m.BitSize)
	}
	r.StringOrNull("type", m.TypeName)
	r.StringOrNull("section", section)
	recordPosition(&r, loader.Position{File: v.File, Line: v.Line})
	r.End()
}

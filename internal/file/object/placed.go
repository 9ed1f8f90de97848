package object

import "debug/elf"

// SectionAddress returns the address of the ELF section with that index. In a view from Placed it is
// the address that Placed gave. Otherwise it is the one in the section's header, but 0 for a section of
// an object file that is thread-local or not allocated.
func (f *File) SectionAddress(index int) uint64 {
	switch header := f.ELF.Sections[index]; {
	case f.placedAddresses != nil:
		return f.placedAddresses[index]
	case f.Relocatable() && !InAddressSpace(header):
		return 0
	default:
		return header.Addr
	}
}

// InAddressSpace reports whether a section has one address at run time: it is allocated, and not
// thread-local.
func InAddressSpace(s *elf.Section) bool { return s.Flags&(elf.SHF_ALLOC|elf.SHF_TLS) == elf.SHF_ALLOC }

// Placed returns a view of an object file in which each section that is InAddressSpace has addresses of its
// own, and the debug sections are relocated with those addresses. In the file itself every section starts at
// 0, so an address would not say which code it means. The addresses start above *next, which Placed
// advances, so that the members of an archive do not overlap either. For a linked file, Placed returns f.
func (f *File) Placed(next *uint64) *File {
	if !f.Relocatable() {
		return f
	}
	view := f.newView(func(s *Section) bool { return s.relocated }) // only their contents depend on the addresses
	view.placedAddresses = make([]uint64, len(f.ELF.Sections))
	// Code goes first, so that it fits even a narrow address space. Each section starts at a multiple
	// of gap, and at least gap bytes after the previous one, so that no section starts where another ends.
	const gap = 4
	for _, code := range []bool{true, false} {
		for i, header := range f.ELF.Sections {
			if InAddressSpace(header) && (header.Flags&elf.SHF_EXECINSTR != 0) == code {
				view.placedAddresses[i] = (*next + gap + gap - 1) &^ (gap - 1)
				*next = view.placedAddresses[i] + header.Size
			}
		}
	}
	return view
}

// PlacedLike is Placed for a stripped object file: each section gets the address that it has in debug, a view of
// the debug file. If that view is not placed, PlacedLike returns f.
func (f *File) PlacedLike(debug *File) *File {
	if debug.placedAddresses == nil || !f.Relocatable() {
		return f
	}
	// Stripping can change indexes, but keeps the order of the sections that share a name.
	byName := map[string][]uint64{}
	for i, header := range debug.ELF.Sections {
		byName[header.Name] = append(byName[header.Name], debug.placedAddresses[i])
	}
	view := f.Placed(new(uint64))
	for i, header := range f.ELF.Sections {
		view.placedAddresses[i] = 0
		if left := byName[header.Name]; len(left) > 0 {
			view.placedAddresses[i], byName[header.Name] = left[0], left[1:]
		}
	}
	return view
}

// IsAllocated reports whether a section is in memory when the program runs.
func IsAllocated(header *elf.Section) bool { return header.Flags&elf.SHF_ALLOC != 0 }

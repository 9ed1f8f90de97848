package addrspace

import (
	"debug/elf"
	"fmt"
	"slices"

	"github.com/dwarfdump/dwarfdump/internal/base/work"
)

// segments returns the PT_LOAD segments of a linked file, with the offsets that they have in the file that
// is run. A debug file made by objcopy has lost those offsets. Then exact is false, and the offsets are a
// guess at what a linker does: each segment follows the one before, at an offset that equals its
// address modulo its alignment.
func (x *Space) segments() (loads []elf.ProgHeader, exact bool, err error) {
	if x.sectionMap().relocatable || len(x.modules) != 1 {
		return nil, false, fmt.Errorf("%s is not linked, so it has no segments", x.program.Name)
	}
	for _, p := range x.modules[0].File.ELF.Progs {
		if p.Type == elf.PT_LOAD {
			loads = append(loads, p.ProgHeader)
		}
	}
	if len(loads) == 0 {
		return nil, false, fmt.Errorf("%s has no loaded segments", x.program.Name)
	}
	emptied := func(p elf.ProgHeader) bool { return p.Flags&(elf.PF_X|elf.PF_W) == elf.PF_X && p.Filesz < p.Memsz }
	if !slices.ContainsFunc(loads, emptied) {
		return loads, true, nil
	}
	var end uint64
	for i := range loads {
		p := &loads[i]
		p.Off, p.Filesz = end+(p.Vaddr-end)%max(p.Align, 1), p.Memsz
		end = p.Off + p.Filesz
	}
	return loads, false, nil
}

// A Mapping is a part of a file in a process's memory, as in a line of /proc/PID/maps: the bytes from Offset
// on lie at [Start, End). It may also stand for a running kernel; see kernelSlide.
type Mapping struct{ Start, End, Offset uint64 }

// noSegmentHolds returns the error for an address of a mapping that the file does not load.
func noSegmentHolds(sought string) error {
	return fmt.Errorf("%w; no segment holds %s", work.ErrNotFound, sought)
}

// smallestPage is a size of which every machine's page size is a multiple.
const smallestPage = 4096

// AddressOf returns the link-time address of pc, a running address in the mapping. The error wraps
// work.ErrNotFound if no segment holds pc. Only for a kernel does AddressOf read more than headers.
func (x *Space) AddressOf(m Mapping, pc uint64) (uint64, error) {
	loads, exact, err := x.segments()
	if err != nil {
		return 0, err
	}
	if x.IsKernel() {
		slide, ok, err := x.kernelSlide(m, "", pc)
		if err != nil {
			return 0, err
		}
		if addr := pc - slide; ok {
			if !slices.ContainsFunc(loads, func(p elf.ProgHeader) bool { return addr-p.Vaddr < p.Memsz }) {
				return 0, noSegmentHolds(fmt.Sprintf("the kernel's address %#x, which may be that of a module", addr))
			}
			return addr, nil
		}
	}
	offset := m.Offset + (pc - m.Start)
	i := slices.IndexFunc(loads, func(p elf.ProgHeader) bool { return offset-p.Off < p.Filesz })
	// The start of .bss is not in the file, but may share a mapped page. If a segment follows, that has the same offsets.
	for j := len(loads) - 1; j >= 0; j-- {
		if offset-loads[j].Off < loads[j].Memsz && (i < 0 || m.endsWith(&loads[j]) && !m.endsWith(&loads[i])) {
			i = j
		}
	}
	// A debug file does not say how much of a data segment was in the file, so trust the guessed offsets
	// only for a mapping that is exactly the segment of code.
	if !exact && (i < 0 || loads[i].Flags&elf.PF_X == 0 || !m.isWholeSegment(&loads[i])) {
		return 0, fmt.Errorf("%s is a debug file, which has lost the offsets of its segments, "+
			"and the mapping is not that of its code: open the file that was mapped", x.program.Name)
	}
	if i < 0 {
		return 0, noSegmentHolds(fmt.Sprintf("the file's offset %#x", offset))
	}
	return loads[i].Vaddr + (offset - loads[i].Off), nil
}

// endsWith reports whether m ends with the last page that a segment has in the file.
func (m Mapping) endsWith(p *elf.ProgHeader) bool {
	return m.Offset+(m.End-m.Start)-(p.Off+p.Filesz) < smallestPage
}

// isWholeSegment reports whether m maps all of a segment and no more, for some possible page size.
func (m Mapping) isWholeSegment(p *elf.ProgHeader) bool {
	for page := uint64(smallestPage); page != 0 && page <= max(p.Align, smallestPage); page *= 2 {
		start, end := p.Off&^(page-1), (p.Off+p.Memsz+page-1)&^(page-1)
		if m.Offset == start && m.End-m.Start == end-start {
			return true
		}
	}
	return false
}

// FileOffset returns the offset in the opened file of the byte at addr, and false if the file does not hold
// that byte. It fails for an archive, and for a debug file that has lost the offsets of its segments.
func (x *Space) FileOffset(addr uint64) (offset uint64, ok bool, err error) {
	if x.sectionMap().relocatable && !x.program.Archive {
		file, i := x.modules[0].File, x.modules[0].StoredIndex(addr)
		if i < 0 || file.ELF.Sections[i].Type == elf.SHT_NOBITS {
			return 0, false, nil
		}
		return file.ELF.Sections[i].Offset + (addr - file.SectionAddress(i)), true, nil
	}
	loads, exact, err := x.segments()
	if err != nil {
		return 0, false, err
	}
	if !exact {
		return 0, false, fmt.Errorf("%s is a debug file, which has lost the offsets of its segments: "+
			"open the file that is run", x.program.Name)
	}
	for _, p := range loads {
		if addr-p.Vaddr < p.Filesz {
			return p.Off + (addr - p.Vaddr), true, nil
		}
	}
	return 0, false, nil
}

// LoadBias returns how far the code in a mapping lies above its link-time addresses. The error wraps
// work.ErrNotFound if the mapping holds no code. If kernelSymbol is not empty, the mapping is that of a
// kernel and starts at this symbol.
func (x *Space) LoadBias(m Mapping, kernelSymbol string) (uint64, error) {
	loads, _, err := x.segments()
	if err != nil {
		return 0, err
	}
	if kernelSymbol != "" || x.IsKernel() {
		if slide, ok, err := x.kernelSlide(m, kernelSymbol, m.End-1); ok || err != nil {
			return slide, err
		}
	}
	var biases []uint64
	for _, p := range loads {
		first := max(p.Off, m.Offset) // the first offset that both the segment and the mapping may hold
		if p.Flags&elf.PF_X == 0 || first-p.Off >= p.Filesz || m.Start >= m.End || first-m.Offset >= m.End-m.Start {
			continue
		}
		pc := m.Start + (first - m.Offset)
		addr, err := x.AddressOf(m, pc)
		if err != nil {
			return 0, err
		}
		biases = append(biases, pc-addr)
	}
	switch biases = slices.Compact(biases); len(biases) {
	case 0:
		return 0, noSegmentHolds(fmt.Sprintf("code of the mapping %#x-%#x", m.Start, m.End))
	case 1:
		return biases[0], nil
	}
	return 0, fmt.Errorf("%s: the mapping %#x-%#x may be that of several segments of code", x.program.Name, m.Start, m.End)
}

package process

// This file holds the segments of an ELF file against the mappings of a process.

import (
	"debug/elf"
	"errors"
	"slices"

	"github.com/dwarfdump/dwarfdump/internal/cli/mapped"
	"github.com/dwarfdump/dwarfdump/internal/cli/symbolize"
	"github.com/dwarfdump/dwarfdump/loader"
)

const smallestPage = symbolize.SmallestPage

// maxSegments bounds the work for a hostile file. Linkers make a handful.
const maxSegments = 256

// A build is what the headers of an ELF file say about how it is loaded.
type build struct {
	id         string           // the build ID as bytes; empty if there is none
	segments   []elf.ProgHeader // the loaded ones, in order of address
	sections   []string
	isFixed    bool // it can be loaded only at its link-time addresses
	hasOffsets bool // false for a debug file that has lost the offsets and sizes that its segments had in the file
	isGSYM     bool // the one segment is only the span of the functions in a GSYM file
}

func buildOf(source mapped.Source) (*build, error) {
	f, isELF := source.(*loader.File)
	if !isELF {
		return buildOfGSYM(source.(*mapped.GSYM))
	}
	file, err := f.ELF()
	if err != nil {
		return nil, err
	}
	id, err := f.BuildID()
	b := &build{id: string(id), isFixed: file.Type == elf.ET_EXEC}
	for _, p := range file.Progs {
		if p.Type == elf.PT_LOAD && p.Memsz > 0 && len(b.segments) < maxSegments {
			b.segments = append(b.segments, p.ProgHeader)
		}
	}
	for _, s := range file.Sections {
		if s.Flags&elf.SHF_ALLOC != 0 {
			b.sections = append(b.sections, s.Name)
		}
	}
	_, offsetErr := f.FileOffset(loader.Address{})
	b.hasOffsets = offsetErr == nil || errors.Is(offsetErr, loader.ErrNotFound)
	return b, err
}

func isCode(s elf.ProgHeader) bool { return s.Flags&elf.PF_X != 0 }

func isExecutable(m *mapping) bool { return m.executable }

// code returns the first segment of code, or the zero segment.
func (b *build) code() elf.ProgHeader {
	if i := slices.IndexFunc(b.segments, isCode); i >= 0 {
		return b.segments[i]
	}
	return elf.ProgHeader{}
}

// holds reports whether a segment has the link-time address.
func (b *build) holds(address uint64) bool {
	return slices.ContainsFunc(b.segments, func(s elf.ProgHeader) bool { return address-s.Vaddr < s.Memsz })
}

// pages returns the start and the size of the pages that hold the first size bytes of a segment.
func pages(s elf.ProgHeader, size, pageSize uint64) (start, length uint64) {
	start = s.Vaddr &^ (pageSize - 1)
	return start, (s.Vaddr - start + size + pageSize - 1) &^ (pageSize - 1)
}

// A placer tests the places at which a process may have loaded a build. A mapping alone does not tell which segment
// it is, since segments can share a page of the file.
type placer struct {
	*build
	*addressSpace
	image *image
	// ignoresAccess is set if permissions say nothing of segments. An emulator makes nothing executable, and an old
	// kernel may make everything so.
	ignoresAccess bool
}

// place returns the bias of each mapping of the image that belongs to a loaded copy of the build. It returns
// nil if the build fits nowhere.
func (b *build) place(i *image, space *addressSpace) map[*mapping]uint64 {
	if b.isGSYM {
		return b.placeGSYM(i)
	}
	hasCode := slices.ContainsFunc(i.mappings, isExecutable)
	p := placer{b, space, i, !hasCode || slices.ContainsFunc(i.mappings, func(m *mapping) bool { return m.executable && m.writable })}
	biases, support, fits := map[*mapping]uint64{}, map[*mapping]int{}, false
	for _, bias := range p.candidates() {
		held := p.mappingsAt(bias)
		for _, m := range held { // the place that explains most mappings wins, and of two equal ones neither
			if len(held) > support[m] {
				biases[m], support[m] = bias, len(held)
			} else if len(held) == support[m] {
				delete(biases, m)
			}
		}
		fits = fits || held != nil && !hasCode || slices.ContainsFunc(held, isExecutable)
	}
	if !fits {
		return nil
	}
	return biases
}

// candidates returns each bias at which some mapping would hold the start of some segment.
func (p placer) candidates() (biases []uint64) {
	for _, m := range p.image.mappings {
		for _, s := range p.segments {
			if within := s.Off - (m.Offset - p.image.start); p.hasOffsets && within < m.End-m.Start {
				biases = append(biases, m.Start+within-s.Vaddr)
			} else if !p.hasOffsets && isCode(s) && m.executable {
				biases = append(biases, m.Start-s.Vaddr&^(p.pageSize-1))
			}
		}
	}
	slices.Sort(biases)
	return slices.DeleteFunc(slices.Compact(biases), func(bias uint64) bool { return p.isFixed && bias != 0 })
}

// mappingsAt returns the mappings of the image that the build covers at a bias, or nil if one of them contradicts it.
// Parts that the maps leave out prove nothing, since people cut maps down and programs move their code to huge pages.
func (p placer) mappingsAt(bias uint64) (held []*mapping) {
	first, last := p.segments[0], p.segments[len(p.segments)-1]
	start, size := pages(first, last.Vaddr+last.Memsz-first.Vaddr, p.pageSize)
	var edges []uint64
	for _, s := range p.segments {
		if size := p.mappedSize(s); size > 0 {
			edges = append(edges, s.Vaddr, s.Vaddr+size-1)
			head, _ := p.mappingAt(bias + s.Vaddr)
			tail, _ := p.mappingAt(bias + s.Vaddr + size - 1)
			if p.hasOffsets && !isCode(s) && head != nil && tail != nil && head.image == p.image && tail.image != p.image {
				return nil
			}
		}
	}
	code, holdsEndOfCode := p.code(), false
	for _, m := range p.image.mappings {
		low, high := m.Start-bias, m.End-1-bias
		if low-start >= size && high-start >= size {
			continue
		}
		isInside := func(address uint64) bool { return address-low <= high-low }
		isUnexplained := func(address uint64) bool { return isInside(address) && !p.explains(m, bias, address) }
		if low-start >= size || high-start >= size || isUnexplained(low) || isUnexplained(high) || slices.ContainsFunc(edges, isUnexplained) {
			return nil
		}
		held, holdsEndOfCode = append(held, m), holdsEndOfCode || isInside(code.Vaddr+code.Memsz-1)
	}
	if !p.hasOffsets && !holdsEndOfCode { // only then is the start of the mapping sure to be that of the code
		return nil
	}
	return held
}

// mappedSize returns how much of a segment may be mapped from the file. The rest is .bss.
func (b *build) mappedSize(s elf.ProgHeader) uint64 {
	if b.hasOffsets {
		return s.Filesz
	}
	return s.Memsz
}

// explains reports whether loading the build at a bias would leave m at a link-time address.
func (p placer) explains(m *mapping, bias, address uint64) bool {
	fileStart := m.Start - (m.Offset - p.image.start) - bias // the link-time address at which m puts offset 0
	isGap := true
	for _, s := range p.segments {
		if start, size := pages(s, p.mappedSize(s), p.pageSize); address-start < size {
			isGap = false
			accessFits := p.ignoresAccess || m.closed || m.executable == isCode(s) && (!m.writable || s.Flags&elf.PF_W != 0)
			if accessFits && (!p.hasOffsets || fileStart == s.Vaddr-s.Off) {
				return true
			}
		}
	}
	// A dynamic linker first maps the whole range like the first segment, and that shows between segments.
	return isGap && fileStart == p.segments[0].Vaddr-p.segments[0].Off
}

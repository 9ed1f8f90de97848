package process

// This file works out where a process has the code of a GSYM file, which records no segments.

import (
	"debug/elf"
	"errors"

	"github.com/dwarfdump/dwarfdump/internal/cli/mapped"
	"github.com/dwarfdump/dwarfdump/loader"
)

// errNoSegments says that a GSYM file alone cannot translate an address.
var errNoSegments = errors.New("a GSYM file has no segments, and its functions do not show where it was loaded")

// uuidOf returns as much of a build ID as a GSYM file has room for.
func uuidOf(buildID string) string { return buildID[:min(len(buildID), 20)] }

// isSameID reports whether the ID of a file, which may be the UUID of a GSYM file, is the given build ID.
func isSameID(ofFile, buildID string) bool { return ofFile == buildID || ofFile == uuidOf(buildID) }

// buildOfGSYM returns a build with one segment, which reaches from the first function to the last.
func buildOfGSYM(g *mapped.GSYM) (*build, error) {
	code := elf.ProgHeader{Flags: elf.PF_X}
	for symbol, err := range g.AllSymbols() {
		if err != nil {
			return nil, err
		}
		if code.Memsz == 0 {
			code.Vaddr = symbol.Address.Offset
		}
		if symbol.Size != 0 {
			code.Memsz = symbol.Address.Offset + symbol.Size - code.Vaddr
		}
	}
	id, err := g.BuildID()
	return &build{id: string(id), segments: []elf.ProgHeader{code}, isGSYM: true}, err
}

// startOfGSYM returns the link-time address at which m starts, if m holds all the functions and there is no doubt where.
func (b *build) startOfGSYM(m loader.Mapping) (uint64, bool) {
	code, size := b.code(), m.End-m.Start
	holdsCodeFrom := func(start uint64) bool { return start <= code.Vaddr && code.Vaddr-start+code.Memsz <= size }
	switch firstPage, length := pages(code, code.Memsz, smallestPage); {
	case length == size: // the functions fill the mapping
		return firstPage, true
	case holdsCodeFrom(m.Start): // the file was not moved
		return m.Start, true
	}
	return 0, m.Offset == 0 && holdsCodeFrom(0) // the code shares the first segment with the headers
}

// placeGSYM is build.place for a GSYM file.
func (b *build) placeGSYM(i *image) map[*mapping]uint64 {
	var biases map[*mapping]uint64
	for _, m := range i.mappings {
		if start, ok := b.startOfGSYM(loader.Mapping{Start: m.Start, End: m.End, Offset: m.Offset - i.start}); ok && m.executable {
			if biases == nil {
				biases = map[*mapping]uint64{}
			}
			biases[m] = m.Start - start
		}
	}
	return biases
}

// withSegmentsOf returns the build of a GSYM file with the segments of the build that a process has loaded. It returns b
// itself if that is of an ELF file, or if the segments are unknown or do not hold its functions.
func (b *build) withSegmentsOf(loaded *build) *build {
	if code := b.code(); !b.isGSYM || loaded == nil || !loaded.holds(code.Vaddr) || !loaded.holds(code.Vaddr+code.Memsz-1) {
		return b
	}
	return &build{id: b.id, segments: loaded.segments, isFixed: loaded.isFixed, hasOffsets: loaded.hasOffsets}
}

// lowestBase is the lowest address at which Linux lets a program lie, and so the lowest base of a link other than 0.
const lowestBase = 64 << 10

// baseOfGSYM returns the link-time address of the file's first page, from which a line of systemd counts.
func (at crashAddress) baseOfGSYM(g mapped.Source, b *build) (base uint64, ok bool, _ error) {
	code := b.code()
	if base = at.pc - at.Offset; base <= code.Vaddr && b.holds(at.pc-1) { // the file was not moved
		return base, true, nil
	}
	if code.Vaddr < lowestBase {
		return 0, true, nil
	}
	shown, err := evidenceOfFunction(g, at.function, 0, loader.Address{Offset: at.Offset})
	return 0, shown == sameBuild, err
}

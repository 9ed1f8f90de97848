package process

// This file works out where a process has the code of a GSYM file, which records no segments.

import (
	"debug/elf"
	"errors"
	"fmt"
	"slices"

	"github.com/dwarfdump/dwarfdump/internal/cli/mapped"
	"github.com/dwarfdump/dwarfdump/loader"
)

// errNoSegments says that a GSYM file alone cannot translate an address.
var errNoSegments = errors.New("a GSYM file has no segments, and its functions do not show where it was loaded; give the program or its debug file")

// isSameID reports whether the ID of a file, which may be the UUID of a GSYM file, is the given build ID.
func isSameID(ofFile, buildID string) bool {
	return ofFile == buildID || ofFile == mapped.UUIDOf(buildID)
}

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

// startOfGSYM returns the link-time address at which m starts, if m is all of the code and there is no doubt where.
func (b *build) startOfGSYM(m loader.Mapping) (uint64, bool) {
	code, size := b.code(), m.End-m.Start
	holdsCodeFrom := func(start uint64) bool { return start <= code.Vaddr && code.Vaddr-start+code.Memsz <= size }
	if m.Offset == unknownOffset {
		m.Offset = 0
	}
	switch firstPage, length := pages(code, code.Memsz, smallestPage); {
	case length == size, firstPage == 0 && m.Offset == 0 && length < size: // from no other page would m hold all the functions
		return firstPage, true
	case holdsCodeFrom(m.Start) && !holdsCodeFrom(m.Offset):
		// The file was not moved. The second test rules out one that is linked at 0 and loaded low, as by Valgrind.
		return m.Start, true
	}
	return 0, false
}

// placeGSYM is build.place for a GSYM file. If the code is in several mappings, nothing tells which part each one is.
func (b *build) placeGSYM(i *image) map[*mapping]uint64 {
	code := slices.DeleteFunc(slices.Clone(i.mappings), func(m *mapping) bool { return !m.executable })
	if len(code) != 1 {
		return nil
	}
	m := code[0]
	if start, ok := b.startOfGSYM(loader.Mapping{Start: m.Start, End: m.End, Offset: m.Offset - i.start}); ok {
		return map[*mapping]uint64{m: m.Start - start}
	}
	return nil
}

// takeSegments gives the build of a GSYM file the segments of the build that a process has loaded. It fails if the two differ.
// A GSYM file has no size of code to compare, so it must have the ID of a build that has one.
func (b *build) takeSegments(loaded *build, name string) error {
	code := b.code()
	isInCode := func(address uint64) bool {
		return slices.ContainsFunc(loaded.segments, func(s elf.ProgHeader) bool { return isCode(s) && address-s.Vaddr < s.Memsz })
	}
	switch {
	case loaded.id != "" && !isSameID(b.id, loaded.id):
		return otherID(b, loaded, name)
	case !isInCode(code.Vaddr) || !isInCode(code.Vaddr+code.Memsz-1):
		return fmt.Errorf("some of its functions lie outside the code of the mapped %s; if they are meant to, give the program or its debug file", name)
	}
	*b = *loaded
	return nil
}

// baseOfGSYM returns the link-time address of the file's first page, from which a line of systemd counts. Either the
// file is linked at 0, or it was not moved, or the base is unknown.
func (at crashAddress) baseOfGSYM(g mapped.Source, b *build) (base uint64, ok bool, _ error) {
	firstFunction, loadedAt := b.code().Vaddr, at.pc-at.Offset
	switch {
	case firstFunction <= smallestPage: // the headers lie before it
		return 0, true, nil
	case loadedAt <= firstFunction && b.holds(at.pc-1) && at.Offset < firstFunction:
		return loadedAt, true, nil
	}
	for _, base := range []uint64{loadedAt, 0} {
		if shown, err := evidenceOfFunction(g, at.function, 0, loader.Address{Offset: base + at.Offset}); shown == sameBuild || err != nil {
			return base, err == nil, err
		}
	}
	return 0, false, nil
}

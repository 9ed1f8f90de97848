// Package memory reads a program's code and data as they would be if the program had been loaded at its
// link-time addresses and had not yet run. A linked file is read by its segments, with its dynamic
// relocations applied. An object file is read by its sections, each of which has been given addresses of
// its own (placed addresses).
package memory

import (
	"cmp"
	"debug/elf"
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/dwarfdump/dwarfdump/internal/base/work"
	"github.com/dwarfdump/dwarfdump/internal/file/object"
	"github.com/dwarfdump/dwarfdump/internal/meaning/addrspace"
	"github.com/dwarfdump/dwarfdump/internal/query/evaluate"
)

// A Reader reads the memory of one program. It is safe for concurrent use.
type Reader struct {
	space            *addrspace.Space
	segmentsByFile   work.Keyed[*object.File, *segments]       // of linked files
	patchesBySection work.Keyed[*elf.Section, *object.Patches] // of object files
}

// NewReader returns the Reader of a program. It reads nothing yet.
func NewReader(s *addrspace.Space) *Reader { return &Reader{space: s} }

// Read fills buf from addr, which lies in module. The error is work.ErrNotFound if a byte lies outside
// the segments or the section. It is evaluate.ErrUnavailable if a relocation writes a value that the
// file alone does not determine; buf is then filled all the same, with those bytes as the file stores
// them.
func (r *Reader) Read(module *addrspace.Module, buf []byte, addr uint64) error {
	if isDebugFile(module.File) {
		const format = "%s is a debug file, which lacks the bytes of code and data: open the file that it was split from"
		return fmt.Errorf(format, module.File.Name)
	}
	if module.File.Relocatable() {
		return r.readSection(module, buf, addr)
	}
	segs, err := r.segmentsByFile.Get(module.File, func() (*segments, error) { return readSegmentTable(module.File) })
	if err != nil {
		return err
	}
	return segs.read(buf, addr)
}

// segments holds the loadable segments of a linked file, and what the dynamic linker writes in them.
type segments struct {
	file    *object.File
	loads   []*elf.Prog     // in order of address
	patches *object.Patches // the bytes that dynamic relocations write
	// offsetTables are the sections of the global offset table (GOT) of a dynamically linked file. The
	// dynamic linker also writes slots there that no relocation names: its own reserved slots, the
	// second word of a TLS descriptor, and on MIPS every import.
	offsetTables []*elf.Section
	// hasUnreadRelocations says that the file may have dynamic relocations that could not be read,
	// because they are packed or the section headers are gone. Any writable byte may then be relocated.
	hasUnreadRelocations bool
}

func readSegmentTable(file *object.File) (segs *segments, err error) {
	segs = &segments{file: file, hasUnreadRelocations: slices.ContainsFunc(file.ELF.Sections, isPackedRelocations)}
	for _, p := range file.ELF.Progs {
		if p.Type == elf.PT_LOAD && p.Memsz > 0 {
			segs.loads = append(segs.loads, p)
		}
	}
	if slices.ContainsFunc(file.ELF.Progs, func(p *elf.Prog) bool { return p.Type == elf.PT_DYNAMIC }) {
		segs.hasUnreadRelocations = segs.hasUnreadRelocations || !slices.ContainsFunc(file.ELF.Sections, object.IsAllocated)
		for _, s := range file.ELF.Sections {
			if s.Name == ".got" || s.Name == ".got.plt" {
				segs.offsetTables = append(segs.offsetTables, s)
			}
		}
	}
	slices.SortFunc(segs.loads, func(a, b *elf.Prog) int { return cmp.Compare(a.Vaddr, b.Vaddr) })
	segs.patches, err = file.DynamicPatches()
	return segs, err
}

// isPackedRelocations reports whether s holds relocations in Android's packed format, which is not
// decoded.
func isPackedRelocations(s *elf.Section) bool {
	const androidRel, androidRela = elf.SHT_LOOS + 1, elf.SHT_LOOS + 2
	return s.Type == androidRel || s.Type == androidRela
}

// isDebugFile reports whether a file's code and data have been removed, as from a separate debug file.
// Only the section headers show that. objcopy empties the segments, which then look like .bss, and
// eu-strip leaves the segments as they were, pointing at unrelated bytes.
func isDebugFile(file *object.File) (emptied bool) {
	for _, s := range file.ELF.Sections {
		switch {
		case !object.IsAllocated(s), s.Type == elf.SHT_NOTE: // a debug file keeps notes, which a kernel may mark as code
		case s.Type == elf.SHT_NOBITS:
			emptied = emptied || s.Flags&elf.SHF_WRITE == 0 || s.Name == ".data" || strings.HasPrefix(s.Name, ".data.")
		case s.Flags&elf.SHF_EXECINSTR != 0 && s.Size > 0:
			return false
		}
	}
	return emptied
}

// read does the work of Reader.Read for a linked file.
func (segs *segments) read(buf []byte, addr uint64) error {
	if err := segs.readUnrelocated(buf, addr); err != nil {
		return err
	}
	size := uint64(len(buf))
	segs.patches.Apply(buf, addr)
	var unknown error // about the first bytes that cannot be known
	for _, p := range segs.patches.Touching(addr, size) {
		switch {
		case !p.Known && unknown == nil:
			unknown = unavailable(segs.file, "the dynamic linker writes the bytes at %#x", p.Offset)
		case p.Known && (p.Offset < addr || p.Offset-addr+p.Size > size): // buf has only a part of the pointer
			word := make([]byte, p.Size)
			if err := segs.readUnrelocated(word, p.Offset); err != nil {
				return err
			}
			segs.patches.Apply(word, p.Offset)
			from := max(addr, p.Offset)
			copy(buf[from-addr:], word[from-p.Offset:])
		}
	}
	if slot, ok := segs.firstUnknownSlot(addr, size); ok && unknown == nil {
		return unavailable(segs.file, "the dynamic linker may write the GOT at %#x", slot)
	}
	if unknown == nil && segs.hasUnreadRelocations && segs.isWritable(addr, size) {
		return unavailable(segs.file, "its dynamic relocations cannot be listed, and may write the bytes at %#x", addr)
	}
	return unknown
}

// firstUnknownSlot returns the first address in [addr, addr+size) that lies in the GOT and is not
// written by a relocation with a known value.
func (segs *segments) firstUnknownSlot(addr, size uint64) (uint64, bool) {
	for _, table := range segs.offsetTables {
		from, end := max(addr, table.Addr), min(addr+size, table.Addr+table.Size)
		if from >= end {
			continue
		}
		for _, p := range segs.patches.Touching(from, end-from) {
			if p.Known && p.Offset <= from {
				from = max(from, p.Offset+p.Size)
			}
		}
		if from < end {
			return from, true
		}
	}
	return 0, false
}

func unavailable(file *object.File, format string, args ...any) error {
	return fmt.Errorf("%s: %w", file.Name, evaluate.Unavailable(format, args...))
}

// overlaps reports whether the segment p includes any address in [addr, addr+size).
func overlaps(p *elf.Prog, addr, size uint64) bool {
	if p.Vaddr <= addr {
		return addr-p.Vaddr < p.Memsz
	}
	return p.Vaddr-addr < size
}

func (segs *segments) isWritable(addr, size uint64) bool {
	return slices.ContainsFunc(segs.loads, func(p *elf.Prog) bool { return p.Flags&elf.PF_W != 0 && overlaps(p, addr, size) })
}

// readUnrelocated fills buf with the bytes that the file stores for addr. Where a segment is larger in
// memory than in the file, as for .bss, the rest reads as zeros.
func (segs *segments) readUnrelocated(buf []byte, addr uint64) error {
	name, size, done := segs.file.Name, uint64(len(buf)), uint64(0)
	for _, p := range segs.loads {
		if !overlaps(p, addr, size) {
			continue
		}
		from := max(addr, p.Vaddr)
		if from-addr > done {
			break
		}
		if from-addr < done {
			return fmt.Errorf("%s: several segments hold address %#x, as with overlays", name, from)
		}
		within := from - p.Vaddr
		part := buf[done:][:min(size-done, p.Memsz-within)]
		stored := min(uint64(len(part)), p.Filesz-min(p.Filesz, within))
		if stored < uint64(len(part)) && segs.file.ELF.Type == elf.ET_CORE {
			return fmt.Errorf("%s: the core file lacks the bytes at %#x, which were not dumped", name, from+stored)
		}
		if err := readPart(segs.file, part[:stored], p.Off, within); err != nil {
			return err
		}
		clear(part[stored:])
		done += uint64(len(part))
	}
	if done < size {
		return fmt.Errorf("%s: memory at %#x: %w; no segment holds it", name, addr+done, work.ErrNotFound)
	}
	return nil
}

// readPart fills buf with the bytes of the file at fileOffset+skip.
func readPart(file *object.File, buf []byte, fileOffset, skip uint64) error {
	if len(buf) == 0 {
		return nil
	}
	return file.ReadAt(buf, fileOffset+min(skip, math.MaxUint64-fileOffset)) // a sum that wraps could land inside the file
}

// readSection does the work of Reader.Read for an object file, which has no segments.
func (r *Reader) readSection(module *addrspace.Module, buf []byte, addr uint64) error {
	file, size := module.File, uint64(len(buf))
	label, within := r.space.Unplace(addr)
	index := module.StoredIndex(addr)
	if index < 0 {
		return fmt.Errorf("%s: memory at %s+%#x: %w; only the debug file has that section", file.Name, label, within, work.ErrNotFound)
	}
	header := file.ELF.Sections[index]
	if within > header.Size || size > header.Size-within {
		return fmt.Errorf("%s: memory at %s+%#x: %w; the section ends there", file.Name, label, header.Size, work.ErrNotFound)
	}
	if header.Type == elf.SHT_NOBITS {
		clear(buf)
		return nil
	}
	patches, err := r.patchesBySection.Get(header, func() (*object.Patches, error) { return file.SectionPatches(index) })
	if err == nil {
		err = readPart(file, buf, header.Offset, within)
	}
	if err != nil {
		return err
	}
	if touching := patches.Touching(within, size); len(touching) > 0 {
		return unavailable(file, "the linker relocates the bytes at %s+%#x", label, touching[0].Offset)
	}
	return nil
}

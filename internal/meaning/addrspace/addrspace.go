// Package addrspace describes a program's address space: where its sections and segments lie, its symbols,
// and which of the code and data that DWARF describes the linker kept.
//
// Code that the linker removed is dropped, and code that it kept is live; see Liveness. The instruction-set
// bit is the lowest bit of a code address on Arm and MIPS, where it marks Thumb, MIPS16 or microMIPS code
// and is no part of the address. A loaded section is one that has addresses at run time (object.InAddressSpace).
//
// All sections of an object file start at 0. Queries therefore give New the placed program, in which each
// section has addresses of its own. Place and Unplace translate between those and offsets in sections.
//
// Everything here is safe for concurrent use, except a SymbolCursor.
package addrspace

import (
	"debug/elf"
	"fmt"
	"math"
	"slices"
	"sync"

	"github.com/dwarfdump/dwarfdump/internal/base/work"
	"github.com/dwarfdump/dwarfdump/internal/decode/pclntab"
	"github.com/dwarfdump/dwarfdump/internal/file/object"
	"github.com/dwarfdump/dwarfdump/internal/meaning/spans"
	"github.com/dwarfdump/dwarfdump/internal/program"
)

// A Space is the address space of one program, which has one Module or, if it is an archive, several.
type Space struct {
	program    *program.Program
	modules    []*Module
	byModule   map[*program.Module]*Module
	kernel     bool               // the program is a Linux kernel
	sectionMap func() *sectionMap // lists the sections on its first call
	liveness   work.Keyed[*program.Unit, *Liveness]
}

// A Module is the part of a Space that belongs to one ELF file and its companions.
type Module struct {
	*program.Module

	loaded        spans.Table // the sections that are loaded; each Item is an index in Debug.ELF.Sections
	firstCode     uint64      // the lowest address that holds code
	lastCode      uint64      // the highest address that may hold code. The two above it are tombstones: linkers give them to dropped code
	isaBit        uint64      // the instruction-set bit, or 0
	unplaced      bool        // an object file as it is stored, whose sections all start at 0
	gold          bool        // made by the gold linker, which resolves an address in a dropped section to its offset there
	rewritten     bool        // by BOLT, which changes the addresses of entries and of rows separately
	symbols       work.Lazy[*Symbols]
	versioned     work.Lazy[*versionedSymbols]
	statedByRoots work.Lazy[[]spans.Span]    // see readRoots
	globals       work.Lazy[map[uint64]bool] // see readGlobals
	goTable       work.Lazy[*pclntab.Table]
}

// New returns the address space of a program. It reads only section headers.
func New(p *program.Program) *Space {
	x := &Space{program: p, byModule: map[*program.Module]*Module{}}
	for _, m := range p.Modules {
		x.byModule[m] = newModule(m)
		x.modules = append(x.modules, x.byModule[m])
	}
	x.kernel, x.sectionMap = x.hasKernelLayout(), sync.OnceValue(x.listSections)
	return x
}

// maxDroppedStart is the highest address to which linkers resolve the start of a dropped section, tombstones
// aside. They use 0, or 1 where 0 would end a range list.
const maxDroppedStart = 1

func newModule(of *program.Module) *Module {
	file := of.Debug
	m := &Module{Module: of, firstCode: math.MaxUint64, lastCode: math.MaxUint64 - 2}
	if file.ELF.Class == elf.ELFCLASS32 {
		m.lastCode = math.MaxUint32 - 2
	}
	if file.ELF.Machine == elf.EM_ARM || file.ELF.Machine == elf.EM_MIPS {
		m.isaBit = 1
	}
	var loaded []spans.Span
	for i, s := range file.ELF.Sections {
		start := file.SectionAddress(i)
		if object.InAddressSpace(s) {
			loaded = append(loaded, spans.Span{Low: start, High: start + s.Size, Item: i})
		}
		if isCode(s) {
			m.firstCode = min(m.firstCode, start)
		}
		m.rewritten = m.rewritten || s.Name == ".note.bolt_info"
		m.gold = m.gold || s.Name == ".note.gnu.gold-version" && !file.Relocatable()
	}
	if m.firstCode == math.MaxUint64 { // no section header says where code lies
		m.firstCode = maxDroppedStart + 1
	}
	m.loaded = spans.NewTable(loaded)
	m.unplaced = file.Relocatable() && m.firstCode == 0
	return m
}

func isCode(s *elf.Section) bool {
	const flags = elf.SHF_ALLOC | elf.SHF_EXECINSTR
	return s.Flags&flags == flags && s.Size > 0
}

// StoredIndex returns the index in m.File, an object file, of the section that has a placed address. It returns -1
// if there is none, or only the debug file has it.
func (m *Module) StoredIndex(addr uint64) int {
	span, ok := m.loaded.Find(addr)
	if ok && m.File == m.Debug {
		return span.Item
	}
	for i := 0; ok && i < len(m.File.ELF.Sections); i++ {
		if m.File.SectionAddress(i) == m.Debug.SectionAddress(span.Item) {
			return i
		}
	}
	return -1
}

// Program returns the program that New was given.
func (x *Space) Program() *program.Program { return x.program }

// Modules returns a Module for each of the program's modules, in the same order.
func (x *Space) Modules() []*Module { return x.modules }

// Module returns the Module for one of the program's modules.
func (x *Space) Module(m *program.Module) *Module { return x.byModule[m] }

// ModuleAt returns the module with a section that holds addr, or nil. If the program has only one module,
// ModuleAt returns it for any address.
func (x *Space) ModuleAt(addr uint64) *Module {
	if len(x.modules) == 1 {
		return x.modules[0]
	}
	if s := x.sectionMap().at(addr); s != nil {
		return s.module
	}
	return nil
}

// NoSkeleton returns the error for a question about addresses in a .dwo or .dwp file that was opened alone.
// Only the skeletons, in the linked file, have the addresses.
func (m *Module) NoSkeleton() error { return fmt.Errorf("%s: %w", m.File.Name, program.ErrNoSkeleton) }

// InstructionSetBit returns the bit of an address that marks Thumb or microMIPS code, or 0 if the machine has none.
func (m *Module) InstructionSetBit() uint64 { return m.isaBit }

// CodeAddress returns addr without the instruction-set bit. Do not use it for data, whose addresses may be
// odd.
func (m *Module) CodeAddress(addr uint64) uint64 { return addr &^ m.isaBit }

// CodeRange applies CodeAddress to both ends of r.
func (m *Module) CodeRange(r program.Range) program.Range {
	return program.Range{Low: r.Low &^ m.isaBit, High: r.High &^ m.isaBit}
}

// MayBeCode reports whether live code can start at addr: addr is neither below the first section of code nor
// a tombstone. Code that fails this test was dropped. For code that passes, a Liveness decides.
func (m *Module) MayBeCode(addr uint64) bool { return m.firstCode <= addr && addr <= m.lastCode }

// isLoadedAt reports whether addr lies in a loaded section or at the end of one. Without section headers,
// every address above maxDroppedStart counts as loaded.
func (m *Module) isLoadedAt(addr uint64) bool {
	if len(m.loaded.All()) == 0 {
		return addr > maxDroppedStart
	}
	return m.SectionAt(addr) != nil || addr > 0 && m.SectionAt(addr-1) != nil || len(m.loaded.StartingAt(addr)) > 0
}

// SectionAt returns the header of the loaded section that holds addr, or nil.
func (m *Module) SectionAt(addr uint64) *elf.Section {
	if span, ok := m.loaded.Find(addr); ok {
		return m.Debug.ELF.Sections[span.Item]
	}
	return nil
}

// InCode reports whether a section of code holds addr. It lowers limit to the address at which that could change.
func (m *Module) InCode(addr uint64, limit *spans.Limit) bool {
	span, ok := m.loaded.FindUntil(addr, limit)
	return ok && isCode(m.Debug.ELF.Sections[span.Item])
}

// sectionNamed returns the index in m.File of the loaded section with the given name, or -1 if there is none or it
// has no bytes in the file.
func (m *Module) sectionNamed(name string) int {
	return slices.IndexFunc(m.File.ELF.Sections, func(s *elf.Section) bool {
		return s.Name == name && object.InAddressSpace(s) && s.Type != elf.SHT_NOBITS && s.Size > 0
	})
}

// inOneSection reports whether one section of code holds all of r, or no section headers can tell.
func (m *Module) inOneSection(r program.Range) bool {
	for span := range m.loaded.Covering(r.Low) {
		if r.High <= span.High && isCode(m.Debug.ELF.Sections[span.Item]) {
			return true
		}
	}
	return len(m.loaded.All()) == 0
}

// Package object opens ELF files and gives the bytes of their sections, decompressed and relocated. It
// also reads what else ELF says of a file: build ID, links to companion files, symbols and dynamic
// relocations. It decodes no DWARF.
//
// An [Input] is what one path holds: one [File], or an archive of them. A [Section] is all the ELF
// sections of a file that share a name, joined; each of those is a [Piece]. Bytes are read when they
// are first needed, and a [Budget] bounds what they may expand to.
//
// A failed read gives a transient error (see package work), so the next call tries again. So does a
// failed open, unless the path itself is wrong.
package object

import (
	"debug/elf"
	"fmt"
	"strings"

	"github.com/dwarfdump/dwarfdump/internal/base/work"
	"github.com/dwarfdump/dwarfdump/internal/decode/constnames"
	"github.com/dwarfdump/dwarfdump/internal/decode/wire"
)

// A File is one ELF file. It is safe for concurrent use.
type File struct {
	Name string // for messages: a path, or "archive(member)"
	Path string // of the file or of its archive; empty for an input that has no path
	// ELF is for the headers only. Read contents through Section or Contents, which check sizes and
	// count decompressed bytes against the Budget.
	ELF   *elf.File
	Flags uint32 // e_flags, which elf.File leaves out

	src             source
	options         *Options
	sections        []*Section // in the order of their first pieces
	byName          map[string]*Section
	placedAddresses []uint64 // the address of each ELF section; nil unless this is a view from Placed
	symbols         work.Lazy[*symbolValues]
	buildID         work.Lazy[[]byte]
}

// newFile reads and checks the headers of the ELF file in src.
func newFile(src source, name, path string, options *Options) (*File, error) {
	f := &File{Name: name, Path: path, src: src, options: options, byName: map[string]*Section{}}
	count, err := f.checkHeaders()
	if err != nil {
		return nil, damageIn(name, err)
	}
	const headerCost = 512 // about the bytes of memory that one decoded header takes
	if err := options.Budget.Reserve("section and program headers", count, headerCost); err != nil {
		return nil, fmt.Errorf("%s: %w", name, err)
	}
	if f.ELF, err = elf.NewFile(src.reader); work.IsTransient(err) {
		return nil, damageIn(name, err)
	} else if err != nil {
		return nil, f.errorf("damaged ELF file: %v", err)
	}
	if err := f.groupSections(); err != nil {
		return nil, err
	}
	return f, nil
}

// newView returns another File over the same bytes. It shares f's debug sections, except those for which
// separate is true: each of those starts out unread, and gets a buffer of its own.
func (f *File) newView(separate func(*Section) bool) *File {
	view := &File{Name: f.Name, Path: f.Path, ELF: f.ELF, Flags: f.Flags, src: f.src, options: f.options, byName: map[string]*Section{}}
	for _, s := range f.sections {
		if separate(s) {
			unread := view.newSection(s.Name)
			unread.Pieces, unread.Size, unread.relocated = s.Pieces, s.Size, s.relocated
			s = unread
		}
		view.sections, view.byName[s.Name] = append(view.sections, s), s
	}
	return view
}

func (f *File) errorf(format string, args ...any) error {
	return &wire.Error{File: f.Name, Reason: fmt.Sprintf(format, args...)}
}

// Size returns the size of the ELF file, after any whole-file decompression.
func (f *File) Size() int64 { return f.src.size }

// ReadAt fills buf from an offset of the ELF file, for bytes that lie in no section. It fails if the
// file ends first.
func (f *File) ReadAt(buf []byte, off uint64) error {
	if size := uint64(f.src.size); off > size || uint64(len(buf)) > size-off {
		return f.errorf("truncated: %#x bytes at %#x do not fit the file's %#x bytes", len(buf), off, size)
	}
	if err := f.src.readAt(buf, int64(off)); err != nil {
		return fmt.Errorf("%s: %w", f.Name, err)
	}
	return nil
}

// BigEndian reports whether the file's numbers have their highest byte first.
func (f *File) BigEndian() bool { return f.ELF.Data == elf.ELFDATA2MSB }

// IsIncremental reports whether gold made the file in an incremental link, which leaves zeros in each section as room to grow.
func (f *File) IsIncremental() bool { return f.ELF.Section(".gnu_incremental_inputs") != nil }

// Relocatable reports whether the file is an object file or a kernel module. Only such a file has its
// sections relocated here: in a linked file the linker has done that, even if it kept the relocations.
func (f *File) Relocatable() bool { return f.ELF.Type == elf.ET_REL }

// IsGo reports whether Go's linker made the file, or made a part of it.
func (f *File) IsGo() bool {
	return f.ELF.Section(".go.buildinfo") != nil || f.ELF.Section(".gopclntab") != nil
}

// Sections returns the file's debug sections, in the order of the file. Those are the .debug_*,
// .gnu_debug* and .apple_* sections, .eh_frame and .gdb_index.
func (f *File) Sections() []*Section { return f.sections }

// Section returns the debug section of that name, which is empty if the file has none. A compressed
// .zdebug_x goes by the name .debug_x. For other sections use Contents.
func (f *File) Section(name string) *Section {
	if s := f.byName[name]; s != nil {
		return s
	}
	return f.newSection(name)
}

// Has reports whether the file has a debug section of that name that is not empty.
func (f *File) Has(name string) bool {
	s := f.byName[name]
	return s != nil && s.Size > 0
}

// loadIfPresent loads the named debug section. It returns nil if the file has none, or if loading fails.
func (f *File) loadIfPresent(name string) (*wire.Section, error) {
	if !f.Has(name) {
		return nil, nil
	}
	return f.Section(name).Load()
}

// HasUnits reports whether the file has a .debug_info or .debug_types section, or the .dwo form of one.
func (f *File) HasUnits() bool {
	return f.Has(".debug_info") || f.Has(".debug_types") || f.Has(".debug_info.dwo") || f.Has(".debug_types.dwo")
}

func (f *File) newSection(name string) *Section {
	return &Section{Name: name, File: f, contents: wire.Section{File: f.Name, Name: name, BigEndian: f.BigEndian()}}
}

// debugSectionName returns the name of the debug section to which an ELF section belongs, or "" if it is
// not a debug section.
func debugSectionName(name string) string {
	switch {
	case strings.HasPrefix(name, ".zdebug_"):
		return "." + name[2:]
	case strings.HasPrefix(name, ".debug_"), strings.HasPrefix(name, ".apple_"), strings.HasPrefix(name, ".gnu_debug"),
		name == ".eh_frame", name == ".gdb_index":
		return name
	}
	return ""
}

// groupSections groups the ELF sections into debug sections by name, and finds the relocations of each
// piece.
func (f *File) groupSections() error {
	type pieceRef struct {
		section *Section
		piece   int
	}
	relocatable := map[uint32]pieceRef{} // by the index of the ELF section
	var stored uint64                    // bytes of the file that the sections and their relocations take
	for i, header := range f.ELF.Sections {
		name := debugSectionName(header.Name)
		if name == "" || header.Type == elf.SHT_NOBITS {
			continue
		}
		s := f.byName[name]
		if s == nil {
			s = f.newSection(name)
			f.byName[name], f.sections = s, append(f.sections, s)
		}
		piece, err := f.pieceOf(header)
		if err != nil {
			return err
		}
		piece.Index, piece.Base = i, s.Size
		if f.Relocatable() {
			relocatable[uint32(i)] = pieceRef{s, len(s.Pieces)}
		}
		s.Pieces, s.Size = append(s.Pieces, piece), s.Size+piece.Size
		if stored += header.FileSize; s.Size < piece.Size {
			return f.errorf("the sizes of the %s sections overflow", name)
		}
	}
	for _, header := range f.ELF.Sections {
		if to, ok := relocatable[header.Info]; ok && IsRelocations(header) {
			piece := &to.section.Pieces[to.piece]
			piece.Relocations, to.section.relocated = append(piece.Relocations, header), true
			stored += min(header.FileSize, uint64(f.src.size))
		}
	}
	// Sections that overlap would let a small file ask for any amount of memory.
	if stored > uint64(f.src.size) {
		return f.errorf("damaged ELF file: its debug sections overlap")
	}
	return nil
}

// storedBytes returns the bytes of an ELF section as they lie in the file. It fails if the file ends first.
func (f *File) storedBytes(header *elf.Section) (source, error) {
	if size := uint64(f.src.size); header.Offset > size || header.FileSize > size-header.Offset {
		return source{}, f.errorf("truncated: section %s ends at %#x, but the file has %#x bytes",
			header.Name, header.Offset+header.FileSize, size)
	}
	return f.src.slice(int64(header.Offset), int64(header.FileSize)), nil
}

// Contents returns the bytes of the ELF section with that index, decompressed but not relocated. The
// caller must not change them. It is for sections that Section does not give, and reads them anew on
// each call.
func (f *File) Contents(index int) (*wire.Section, error) {
	if index <= 0 || index >= len(f.ELF.Sections) {
		return nil, f.errorf("damaged ELF file: there is no section %d", index)
	}
	return f.contents(f.ELF.Sections[index])
}

func (f *File) contents(header *elf.Section) (*wire.Section, error) {
	s := f.newSection(header.Name)
	if header.Type == elf.SHT_NOBITS {
		return &s.contents, nil
	}
	piece, err := f.pieceOf(header)
	if err != nil {
		return nil, err
	}
	s.Pieces, s.Size = []Piece{piece}, piece.Size
	return s.Load()
}

// contentsAt returns the file's bytes [off, off+size), which need not be a section. Errors call those
// bytes by the given name.
func (f *File) contentsAt(name string, off, size uint64) (*wire.Section, error) {
	return f.contents(&elf.Section{SectionHeader: elf.SectionHeader{Name: name, Offset: off, FileSize: size}})
}

// Registers returns the names of the registers of the file's machine and ABI.
func (f *File) Registers() constnames.Registers {
	return constnames.RegistersOf(&f.ELF.FileHeader, f.Flags)
}

package addrspace

import (
	"bytes"
	"debug/elf"
	"slices"

	"github.com/dwarfdump/dwarfdump/internal/file/object"
)

// Symbols returns the module's symbols, which it reads once. They come from .symtab of the debug file, or
// else of the file itself. For a stripped file they come from .dynsym, from MiniDebugInfo (.gnu_debugdata,
// which holds the functions that .dynsym lacks) and from Go's own table. The stubs of the procedure linkage
// table are added in either case.
func (m *Module) Symbols() (*Symbols, error) { return m.symbols.Get(m.readSymbols) }

func (m *Module) readSymbols() (*Symbols, error) {
	t := &Symbols{ifuncs: map[uint64]symbol{}}
	found, err := m.addSymbols(t, m.Debug, elf.SHT_SYMTAB)
	if !found && err == nil && m.File != m.Debug {
		found, err = m.addSymbols(t, m.File, elf.SHT_SYMTAB)
	}
	if !found && err == nil {
		err = m.addStripped(t)
	}
	if err == nil {
		err = m.addStubs(t)
	}
	if err != nil {
		return nil, err
	}
	return t, nil
}

// addStripped adds the symbols that stripping leaves in a file.
func (m *Module) addStripped(t *Symbols) error {
	mini, err := m.File.MiniDebugInfo()
	if mini != nil {
		_, err = m.addSymbols(t, mini, elf.SHT_SYMTAB)
	}
	if err == nil {
		_, err = m.addSymbols(t, m.File, elf.SHT_DYNSYM)
	}
	if err == nil {
		err = m.addGoFunctions(t)
	}
	return err
}

// readTable returns a file's symbol table of that kind, or nil, and its string table cut after the last NUL.
func readTable(file *object.File, kind elf.SectionType) (*object.SymbolTable, []byte, error) {
	table, err := file.SymbolTable(kind)
	if table == nil || err != nil {
		return nil, nil, err
	}
	names, err := table.Names()
	if err != nil {
		return nil, nil, err
	}
	return table, names.Data[:bytes.LastIndexByte(names.Data, 0)+1], nil
}

// addSymbols reads the file's table of that type, and adds to t the symbols that name code or data. It reports
// whether the file has such a table.
func (m *Module) addSymbols(t *Symbols, file *object.File, tableType elf.SectionType) (found bool, err error) {
	table, strings, err := readTable(file, tableType)
	if table == nil {
		return false, err
	}
	descriptors, err := m.File.Descriptors()
	if err != nil {
		return false, err
	}
	t.all = slices.Grow(t.all, table.Len())
	var source uint32 // the name of the last STT_FILE symbol, which is the source file of the local symbols after it
	for i := range table.Len() {
		s := table.At(i)
		kind := elf.ST_TYPE(s.Info)
		if uint64(s.Name) >= uint64(len(strings)) {
			continue
		}
		if kind == elf.STT_FILE {
			source = s.Name
			t.hasLocals = t.hasLocals || strings[s.Name] != 0 && (file == m.Debug || file == m.File)
		}
		if s.Section == 0 || !namesAddress(kind, strings[s.Name:]) {
			continue
		}
		header, base := table.SectionOf(s)
		if header == nil {
			continue
		}
		added := symbol{start: s.Value, name: s.Name, elfIndex: uint32(i), table: uint8(len(t.strings)), kind: uint8(kind)}
		if file.Relocatable() {
			added.start += base
		}
		isFunction := kind == elf.STT_FUNC || kind == elf.STT_GNU_IFUNC
		switch {
		case descriptors != nil && header.Name == descriptors.Name: // on 64-bit PowerPC the symbol names a descriptor, which holds the code's address
			c := descriptors.At(added.start - base)
			added.start, added.flags = c.U64(), amongCode
			if c.Err() != nil || !isFunction || s.Size == 0 {
				continue
			}
		case header.Flags&elf.SHF_ALLOC == 0:
			continue
		case kind == elf.STT_TLS:
			added.flags = isData | isThreadLocal
		case !isFunction && header.Flags&elf.SHF_EXECINSTR == 0:
			added.flags = isData
		case kind == elf.STT_OBJECT:
			added.flags = amongCode | isData
		default:
			added.start, added.flags = m.CodeAddress(added.start), amongCode
		}
		added.end = added.start + s.Size
		if s.Size == 0 {
			added.flags |= isLabel
			if added.start >= base {
				added.end = base + header.Size
			}
		}
		if elf.ST_BIND(s.Info) == elf.STB_LOCAL {
			added.file = source
			added.flags |= isLocal
		}
		if kind == elf.STT_GNU_IFUNC {
			t.ifuncs[s.Value] = added
		}
		t.all = append(t.all, added)
	}
	t.strings = append(t.strings, strings)
	return true, nil
}

// namesAddress reports whether a symbol names code or data. Section symbols do not, nor do the assembler's
// own labels (.L1) and the mapping symbols of Arm and RISC-V ($d). The slice starts with the symbol's
// name, and runs on to the end of the string table.
func namesAddress(kind elf.SymType, name []byte) bool {
	switch kind {
	case elf.STT_FUNC, elf.STT_GNU_IFUNC, elf.STT_OBJECT, elf.STT_TLS:
		return name[0] != 0
	case elf.STT_NOTYPE:
		return name[0] != 0 && name[0] != '$' && !bytes.HasPrefix(name, []byte(".L"))
	}
	return false
}

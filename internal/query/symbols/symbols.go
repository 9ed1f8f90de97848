// Package symbols names code from ELF symbol tables, and demangles linkage names.
//
// It imports object, program, spans, parallel and wire.
package symbols

import (
	"bytes"
	"debug/elf"
	"slices"

	"github.com/dwarfdump/dwarfdump/internal/decode/wire"
	"github.com/dwarfdump/dwarfdump/internal/meaning/spans"
	"github.com/dwarfdump/dwarfdump/internal/object"
	"github.com/dwarfdump/dwarfdump/internal/program"
)

// A Table holds the symbols that lie in a module's code.
type Table struct {
	symbols []symbol
	sized   spans.Table
	labels  spans.Table // symbols without a size, each up to the end of its section
}

type symbol struct {
	names      *wire.Section
	name, file uint32
	data       bool
}

// A Symbol is a named piece of code. Its names alias the file.
type Symbol struct {
	Name       []byte
	File       []byte // the source file of a local symbol, without its directory; may be empty
	Start, End uint64 // End is Start if it has no size
	Data       bool   // it lies among code, but is a table
}

// A builder gathers the symbols of several tables.
type builder struct {
	loaded        *object.File // has the contents that a debug file lacks
	symbols       []symbol
	sized, labels []spans.Span
}

// Read reads the fullest table that the module has: .symtab, of its debug file or its own, or
// else .dynsym together with MiniDebugInfo, which holds just what that lacks.
func Read(m *program.Module) (*Table, error) {
	b := builder{loaded: m.File}
	found, err := b.add(m.Debug, elf.SHT_SYMTAB)
	if !found && err == nil && m.File != m.Debug {
		found, err = b.add(m.File, elf.SHT_SYMTAB)
	}
	if !found && err == nil {
		err = b.addStripped(m.File)
	}
	if err != nil {
		return nil, err
	}
	// Of several names for one address the last wins, since global symbols follow local ones.
	slices.Reverse(b.symbols)
	for _, list := range [][]spans.Span{b.sized, b.labels} {
		for i := range list {
			list[i].Item = len(b.symbols) - 1 - list[i].Item
		}
	}
	return &Table{b.symbols, spans.NewTable(b.sized), spans.NewTable(b.labels)}, nil
}

func (b *builder) addStripped(file *object.File) error {
	mini, err := file.MiniDebugInfo()
	if mini != nil {
		_, err = b.add(mini, elf.SHT_SYMTAB)
	}
	if err == nil {
		_, err = b.add(file, elf.SHT_DYNSYM)
	}
	return err
}

func (b *builder) add(file *object.File, kind elf.SectionType) (found bool, err error) {
	table, err := file.SymbolTable(kind)
	if table == nil || err != nil {
		return false, err
	}
	names, err := table.Names()
	if err != nil {
		return false, err
	}
	descriptors, err := b.loaded.Descriptors()
	if err != nil {
		return false, err
	}
	var source uint32
	for i := range table.Len() {
		s := table.At(i)
		kind := elf.ST_TYPE(s.Info)
		if kind == elf.STT_FILE {
			source = s.Name
		}
		if s.Section == 0 || !namesCode(kind, names.Data[min(uint64(s.Name), names.Size()):]) {
			continue
		}
		header, base := file.ELF.Sections[s.Section], file.SectionAddress(int(s.Section))
		start, isFunction := s.Value, kind == elf.STT_FUNC || kind == elf.STT_GNU_IFUNC
		if file.Relocatable() {
			start += base
		}
		switch machine := file.ELF.Machine; {
		case descriptors != nil && header.Name == descriptors.Name:
			c := descriptors.At(start - base)
			if start = c.U64(); c.Err() != nil || !isFunction || s.Size == 0 {
				continue
			}
		case header.Flags&elf.SHF_ALLOC == 0, header.Flags&elf.SHF_EXECINSTR == 0 && !isFunction:
			continue
		case isFunction && (machine == elf.EM_ARM || machine == elf.EM_MIPS):
			start &^= 1 // marks Thumb, MIPS16 and microMIPS code
		}
		if s.Size > 0 {
			b.sized = append(b.sized, spans.Span{Low: start, High: start + s.Size, Item: len(b.symbols)})
		} else if start >= base {
			b.labels = append(b.labels, spans.Span{Low: start, High: base + header.Size, Item: len(b.symbols)})
		}
		added := symbol{names: names, name: s.Name, data: kind == elf.STT_OBJECT}
		if elf.ST_BIND(s.Info) == elf.STB_LOCAL {
			added.file = source
		}
		b.symbols = append(b.symbols, added)
	}
	return true, nil
}

// namesCode leaves out section symbols, the assembler's own labels, and the mapping symbols
// of Arm and RISC-V. name runs on to the end of its string table.
func namesCode(kind elf.SymType, name []byte) bool {
	if len(name) == 0 || name[0] == 0 {
		return false
	}
	switch kind {
	case elf.STT_FUNC, elf.STT_GNU_IFUNC, elf.STT_OBJECT:
		return true
	case elf.STT_NOTYPE:
		return name[0] != '$' && !bytes.HasPrefix(name, []byte(".L"))
	}
	return false
}

// Find returns the symbol that covers addr. One without a size reaches to the next symbol,
// and yields to one that has a size. The Name is nil if there is none.
func (t *Table) Find(addr uint64) (Symbol, error) {
	span, ok := t.sized.Find(addr)
	if !ok {
		if span, ok = t.labels.Find(addr); !ok || t.sized.StartsWithin(span.Low, addr) {
			return Symbol{}, nil
		}
		span.High = span.Low
	}
	s := t.symbols[span.Item]
	found := Symbol{Start: span.Low, End: span.High, Data: s.data}
	var err error
	if found.Name, err = s.names.StringAt(uint64(s.name)); err == nil && s.file != 0 {
		found.File, err = s.names.StringAt(uint64(s.file))
	}
	if version := bytes.IndexByte(found.Name, '@'); version > 0 {
		found.Name = found.Name[:version]
	}
	return found, err
}

package loader

import (
	"debug/elf"
	"iter"

	"github.com/dwarfdump/dwarfdump/internal/base/work"
	"github.com/dwarfdump/dwarfdump/internal/meaning/addrspace"
)

// A Symbol is a piece of code or data that has a name in a symbol table.
type Symbol struct {
	// Name is spelled as in the table: mangled, and with any suffix such as .cold. It has no @VERSION.
	Name    string
	Address Address
	// Size is in bytes, and 0 for a label. For a function from the table of a Go program's runtime, it includes
	// the padding after the function.
	Size uint64
	// File is the source file of a local symbol, usually without its directory. It may be empty.
	File string
	// Code is true for a symbol of code, and false for one of data.
	Code bool
	// Type is the symbol's type in the table. It is STT_FUNC for a PLT stub, and for a function from the table of
	// a Go program's runtime. For STT_GNU_IFUNC, Address is that of a resolver: a function that runs once, to pick
	// the function that calls will reach.
	Type elf.SymType

	// Version is the symbol's version, such as "GLIBC_2.14". It is empty if there is none.
	Version string
	// DefaultVersion says that a program that is linked today gets this version of the name. Tools write such a
	// symbol as name@@VERSION, and any other as name@VERSION.
	DefaultVersion bool
}

// Symbols returns the symbols whose name is exactly name, one for each address. There can be several: static
// functions can share a name, and so can the versions of one function. If one address has several versions,
// Symbols gives the default one. A name such as "memcpy@GLIBC_2.2.5" asks for one version.
//
// The symbols come from the file, its debug file, the symbol table that is compressed into .gnu_debugdata
// (MiniDebugInfo), and the table of a Go program's runtime. PLT stubs get names such as "puts@plt". Undefined,
// absolute and thread-local symbols are left out. The error is [ErrNotFound] if no symbol has the name.
func (f *File) Symbols(name string) ([]Symbol, error) {
	return call(f, func(o *opened, m *work.Meter) ([]Symbol, error) {
		found, err := o.Space().SymbolsNamed(m, name)
		if len(found) == 0 && err == nil {
			err = o.unknownName("symbol", name)
		}
		return convert(found, o.symbol), err
	})
}

// AllSymbols visits every symbol that [File.Symbols] could return, in order of address. An object file or an
// archive is visited section by section. A name is yielded once for each of its addresses and versions.
//
// An error is the last thing yielded. If a member of an archive is damaged, the symbols of all other members
// come before the error.
func (f *File) AllSymbols() iter.Seq2[Symbol, error] {
	return stream(f, func(o *opened, _ *work.Meter) (*pass[Symbol], error) {
		cursor := o.Space().AllSymbols()
		return &pass[Symbol]{next: func(m *work.Meter) (batch[Symbol], error) {
			found, err := cursor.Next(m)
			return batch[Symbol]{convert(found, o.symbol), len(found) == 0}, err
		}}, nil
	})
}

// SymbolsAt returns the symbol of code or data that covers an address, followed by its aliases and its other
// versions. A label, which has no size, covers everything up to the next symbol. The error is [ErrNotFound] if
// no symbol covers the address.
func (f *File) SymbolsAt(at Address) ([]Symbol, error) {
	return call(f, func(o *opened, m *work.Meter) ([]Symbol, error) {
		module, addr, err := o.moduleAt(at)
		if err != nil {
			return nil, err
		}
		table, err := module.Symbols()
		if err != nil {
			return nil, err
		}
		holding := table.At(addr)
		if len(holding) == 0 {
			return nil, o.unknownAddress(at)
		}
		found, err := module.WithVersions(m, holding)
		return convert(found, o.symbol), err
	})
}

func (o *opened) symbol(s *addrspace.Symbol) Symbol {
	return Symbol{
		Name: string(s.Name), Address: o.unplace(s.Start), Size: s.Size, File: string(s.File), Code: !s.Data,
		Type: s.Type, Version: string(s.Version.Name), DefaultVersion: s.Version.Default,
	}
}

package loader

import (
	"fmt"
	"slices"

	"github.com/dwarfdump/dwarfdump/internal/meaning/space"
	"github.com/dwarfdump/dwarfdump/internal/work"
)

// A Symbol is a piece of code or data that the linker named.
type Symbol struct {
	// Name is as the table has it, mangled and with any suffix such as .cold, but without a version.
	Name    string
	Address Address
	// Size is 0 for a label. From a Go program's own table it includes the padding behind the function.
	Size uint64
	// File is the source file of a local symbol, usually without its directory. It may be empty.
	File string
	// Code is false for data.
	Code bool
}

// Symbols returns the symbols that have exactly that name, one for each address: static functions
// can share a name. It knows the symbols of the file, of its debug file and of MiniDebugInfo, the
// functions in a Go program's own table, and stubs such as "puts@plt". It leaves out those that
// are undefined, absolute or thread-local. The error is [ErrNotFound] if there is none.
func (f *File) Symbols(name string) ([]Symbol, error) {
	return call(f, func(o *opened, _ *work.Meter) (found []Symbol, err error) {
		seen := map[uint64]bool{}
		for _, module := range o.space().Modules() {
			table, err := module.Symbols()
			if err != nil {
				return nil, err
			}
			for _, s := range table.Named(name) {
				if !s.ThreadLocal && !seen[s.Start] {
					seen[s.Start], found = true, append(found, o.symbol(s))
				}
			}
		}
		if len(found) == 0 {
			return nil, fmt.Errorf("%s: symbol %q: %w", o.placed.Name, name, ErrNotFound)
		}
		return found, nil
	})
}

// SymbolsAt returns the symbol of code or data that holds an address, and then its aliases. A
// label holds all up to the next symbol. The error is [ErrNotFound] if there is none.
func (f *File) SymbolsAt(at Address) ([]Symbol, error) {
	return call(f, func(o *opened, m *work.Meter) ([]Symbol, error) {
		addr, err := o.place(at)
		if err != nil {
			return nil, err
		}
		module := o.space().ModuleAt(addr)
		if module == nil {
			return nil, o.unknownAddress(at)
		}
		table, err := module.Symbols()
		if err != nil {
			return nil, err
		}
		holding := table.At(addr)
		if len(holding) == 0 {
			return nil, o.unknownAddress(at)
		}
		found := slices.Grow([]Symbol(nil), len(holding))
		for _, s := range holding {
			if err := m.Spend(int64(len(s.Name)+len(s.File)), "symbols"); err != nil {
				return nil, err
			}
			found = append(found, o.symbol(s))
		}
		return found, nil
	})
}

func (o *opened) symbol(s space.Symbol) Symbol {
	return Symbol{Name: string(s.Name), Address: o.unplace(s.Start), Size: s.Size, File: string(s.File), Code: !s.Data}
}

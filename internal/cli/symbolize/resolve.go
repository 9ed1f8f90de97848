package symbolize

import (
	"debug/dwarf"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/dwarfdump/dwarfdump/internal/base/work"
	"github.com/dwarfdump/dwarfdump/loader"
)

// A NameError says that the text of a request leads to no single address or file: a name is unknown
// or ambiguous, or belongs to another build. It blames the text, whereas other errors blame a file.
type NameError struct {
	Message string
	Absent  bool // the file has nothing of that name
}

func (e *NameError) Error() string { return e.Message }

// IsAbsent reports whether err is a NameError for a name that the file lacks.
func IsAbsent(err error) bool {
	name, ok := errors.AsType[*NameError](err)
	return ok && name.Absent
}

// Resolve returns the address in f that s stands for. A section wins over a symbol of the same name.
// Of several symbols it prefers those that fit s.Size, are long enough for s.Offset, and agree with
// s.Loaded. The error is a [*NameError] if no symbol fits, or several do. Resolve sets s.Notice if the
// offset leads out of the symbol.
func (s *Spec) Resolve(f *loader.File) (loader.Address, error) {
	at := loader.Address{Section: s.Name, Offset: s.Offset}
	if s.Name == "" {
		return at, nil
	}
	if s.Size == 0 { // with a size, the name is a symbol's
		_, err := f.Resolve(at)
		if !errors.Is(err, loader.ErrNotFound) {
			return at, err
		}
	}
	symbols, err := s.candidates(f)
	if err == nil && s.Size != 0 {
		symbols, err = s.bestBySize(f, symbols)
	}
	if err != nil {
		return loader.Address{}, err
	}
	symbols = dropUnlessAll(symbols, func(symbol loader.Symbol) bool { return symbol.Size != 0 && symbol.Size < s.Offset })
	symbols = dropUnlessAll(symbols, func(symbol loader.Symbol) bool {
		const smallestPage = 4096
		return s.Loaded != 0 && (s.Loaded-s.Offset-symbol.Address.Offset)%smallestPage != 0
	})
	if len(symbols) > 1 {
		return loader.Address{}, s.ambiguityError(symbols)
	}
	at = offsetFrom(symbols[0], s.Offset)
	if at.Offset < s.Offset {
		return loader.Address{}, &NameError{Message: fmt.Sprintf("%s+%#x lies past the last address", s.Name, s.Offset)}
	}
	if size := symbols[0].Size; size != 0 && s.Offset >= size && s.Size == 0 { // the kernel's SIZE vouches for the offset
		s.Notice = fmt.Sprintf("%s+%#x lies past the end of %[1]s, whose size is %#[3]x", s.Name, s.Offset, size)
	}
	return at, nil
}

// dropUnlessAll drops the symbols that are unfit, but keeps them all if none would be left.
func dropUnlessAll(symbols []loader.Symbol, unfit func(loader.Symbol) bool) []loader.Symbol {
	if len(symbols) == 1 {
		return symbols
	}
	if fit := slices.DeleteFunc(slices.Clone(symbols), unfit); len(fit) > 0 {
		return fit
	}
	return symbols
}

func offsetFrom(symbol loader.Symbol, offset uint64) loader.Address {
	return loader.Address{Section: symbol.Address.Section, Offset: symbol.Address.Offset + offset}
}

// goFunctionName matches a name with an import path that has a dot in its last part, which Go's symbols escape: gopkg.in/yaml.v3.Marshal.
var goFunctionName = regexp.MustCompile(`^\S+/[^/\s]+\.[^/\s]+\.[^/\s]+$`)

// candidates returns the symbols named s.Name. If there are none, it returns what entriesNamed does, for a
// name such as Circle::area.
func (s Spec) candidates(f *loader.File) ([]loader.Symbol, error) {
	symbols, err := f.Symbols(s.Name)
	if !errors.Is(err, loader.ErrNotFound) {
		return symbols, err
	}
	if s.searchesEntries || strings.Contains(s.Name, "::") || strings.Contains(s.Name, "(") || goFunctionName.MatchString(s.Name) {
		if symbols, err = entriesNamed(f, s.Name); err != nil {
			return nil, err
		}
	}
	if len(symbols) == 0 {
		message := fmt.Sprintf("%.80q is not an address, and no symbol or section has that name", s.Name)
		return nil, &NameError{Message: message, Absent: true}
	}
	return symbols, nil
}

// entriesNamed returns the functions that have a name in the source or, if there are none, the variables at fixed
// addresses. Each is given as a symbol.
func entriesNamed(f *loader.File, name string) (symbols []loader.Symbol, _ error) {
	functions, err := work.Optional(f.FunctionsNamed(name))
	if errors.Is(err, loader.ErrNoDWARF) {
		return nil, nil
	}
	for _, function := range functions {
		if function.Inlined {
			continue
		}
		symbol := loader.Symbol{Address: function.Start, File: function.File}
		for _, r := range function.Ranges {
			if r.Start.Section == symbol.Address.Section && r.Start.Offset <= symbol.Address.Offset && symbol.Address.Offset < r.End.Offset {
				symbol.Size = r.End.Offset - symbol.Address.Offset
			}
		}
		symbols = append(symbols, symbol)
	}
	if len(symbols) > 0 || err != nil {
		return symbols, err
	}
	return variablesNamed(f, name)
}

func variablesNamed(f *loader.File, name string) (symbols []loader.Symbol, _ error) {
	entries, err := work.Optional(f.Lookup(name))
	if err != nil {
		return nil, err
	}
	for _, e := range entries {
		if e.Tag() != dwarf.TagVariable {
			continue
		}
		at, err := work.Optional(e.Locations(dwarf.AttrLocation))
		if err != nil {
			return nil, err
		}
		if len(at) != 1 || at[0].Kind != loader.AtAddress || at[0].IsValue || at[0].Start != at[0].End ||
			slices.ContainsFunc(symbols, func(s loader.Symbol) bool { return s.Address == at[0].Address }) {
			continue
		}
		holder, err := SymbolAt(f, at[0].Address)
		if err != nil {
			return nil, err
		}
		if holder.Address != at[0].Address {
			holder = loader.Symbol{Address: at[0].Address}
		}
		symbols = append(symbols, holder)
	}
	return symbols, nil
}

// SymbolAt returns the first symbol that holds an address, or the zero Symbol if there is none.
func SymbolAt(f *loader.File, at loader.Address) (loader.Symbol, error) {
	symbols, err := work.Optional(f.SymbolsAt(at))
	if len(symbols) == 0 {
		return loader.Symbol{}, err
	}
	return symbols[0], err
}

// ambiguityError returns the NameError that lists the addresses which s may mean.
func (s Spec) ambiguityError(symbols []loader.Symbol) error {
	const mostNamed = 8
	var choices []string
	for _, symbol := range symbols[:min(len(symbols), mostNamed)] {
		choice := offsetFrom(symbol, s.Offset).String()
		if symbol.File != "" {
			choice += " (" + symbol.File + ")"
		}
		choices = append(choices, choice)
	}
	if len(symbols) > mostNamed {
		choices = append(choices, fmt.Sprintf("and %d more", len(symbols)-mostNamed))
	}
	message := fmt.Sprintf("%d symbols are named %s; give one of %s", len(symbols), s.Name, strings.Join(choices, ", "))
	return &NameError{Message: message}
}

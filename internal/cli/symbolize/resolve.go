package symbolize

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/dwarfdump/dwarfdump/internal/base/work"
	"github.com/dwarfdump/dwarfdump/internal/cli/mapped"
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

// SmallestPage is a size of which every machine's page size is a multiple.
const SmallestPage = 4096

// Resolve returns the address in f that s stands for: the first that [Spec.ResolveAll] gives. If there are more,
// s.Notice lists them.
func (s *Spec) Resolve(f mapped.Source) (loader.Address, error) {
	copies, err := s.resolve(f)
	if err != nil {
		return loader.Address{}, err
	}
	if len(copies) > 1 {
		s.Notice = fmt.Sprintf("%s has code in %d places, and this answer is for the first of %s", s.Name, len(copies), s.choices(copies))
	}
	return offsetFrom(copies[0], s.Offset), nil
}

// ResolveAll returns the addresses in f that s stands for. There are several only for a source line or an inlined
// function whose code the compiler has copied. A section wins over a symbol of the same name.
// Of several symbols it prefers those that fit s.Size, are long enough for s.Offset, and agree with
// s.Loaded. The error is a [*NameError] if no symbol fits, or several do. ResolveAll sets s.Notice if the
// offset leads out of the symbol.
func (s *Spec) ResolveAll(f mapped.Source) (all []loader.Address, _ error) {
	copies, err := s.resolve(f)
	if err != nil {
		return nil, err
	}
	for _, symbol := range copies {
		all = append(all, offsetFrom(symbol, s.Offset))
	}
	return all, nil
}

// resolve returns the symbols from which the addresses of ResolveAll count.
func (s *Spec) resolve(source mapped.Source) ([]loader.Symbol, error) {
	if s.Name == "" {
		return []loader.Symbol{{}}, nil
	}
	f, isELF := source.(*loader.File)
	if !isELF {
		piece, err := s.pieceIn(source.(*mapped.GSYM))
		return []loader.Symbol{piece}, err
	}
	if s.Size == 0 { // with a size, the name is a symbol's
		if _, err := f.Resolve(loader.Address{Section: s.Name, Offset: s.Offset}); err == nil {
			return []loader.Symbol{{Address: loader.Address{Section: s.Name}}}, nil
		} else if !errors.Is(err, loader.ErrNotFound) {
			return nil, err
		}
	}
	symbols, areCopies, err := s.candidates(f)
	if err == nil && s.Size != 0 {
		symbols, err = s.bestBySize(f, symbols)
	}
	if err != nil {
		return nil, err
	}
	symbols = dropUnlessAll(symbols, func(symbol loader.Symbol) bool { return symbol.Size != 0 && symbol.Size < s.Offset })
	symbols = dropUnlessAll(symbols, s.isElsewhereInPage)
	if len(symbols) > 1 && !areCopies {
		return nil, &NameError{Message: fmt.Sprintf("%d symbols are named %s; give one of %s", len(symbols), s.Name, s.choices(symbols))}
	}
	if offsetFrom(symbols[len(symbols)-1], s.Offset).Offset < s.Offset {
		return nil, &NameError{Message: fmt.Sprintf("%s+%#x lies past the last address", s.Name, s.Offset)}
	}
	if size := symbols[0].Size; size != 0 && s.Offset >= size && s.Size == 0 { // the kernel's SIZE vouches for the offset
		s.Notice = fmt.Sprintf("%s+%#x lies past the end of %[1]s, whose size is %#[3]x", s.Name, s.Offset, size)
	}
	return symbols, nil
}

// isElsewhereInPage reports whether s.Loaded shows that s does not count from the symbol.
func (s Spec) isElsewhereInPage(symbol loader.Symbol) bool {
	return s.Loaded != 0 && (s.Loaded-s.Offset-symbol.Address.Offset)%SmallestPage != 0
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

// candidates returns the symbols named s.Name. If there are none, it returns what else has the name, each as a symbol:
// a source line, a function, a variable, or a variable's member. areCopies says that all are one piece of the source.
func (s Spec) candidates(f *loader.File) (symbols []loader.Symbol, areCopies bool, err error) {
	symbols, err = f.Symbols(s.Name)
	if !errors.Is(err, loader.ErrNotFound) {
		return symbols, false, err
	}
	if file, line, ok := CutLine(s.Name); ok {
		symbols, err = copiesOfLine(f, file, line)
		return symbols, true, err
	}
	searchesEntries := s.SearchesEntries || strings.Contains(s.Name, "::") || strings.Contains(s.Name, "(") || goFunctionName.MatchString(s.Name)
	if err = nil; searchesEntries {
		symbols, areCopies, err = entriesNamed(f, s.Name)
	}
	if symbols == nil && err == nil && s.Size == 0 {
		symbols, err = membersNamed(f, s.Name, searchesEntries)
	}
	if scoped, hasDot := DotAsScope(s.Name); symbols == nil && err == nil && hasDot && s.SearchesEntries {
		symbols, areCopies, err = entriesNamed(f, scoped)
	}
	if symbols == nil && err == nil {
		message := fmt.Sprintf("%.80q is not an address, and no symbol or section has that name", s.Name)
		err = &NameError{Message: message, Absent: true}
	}
	return symbols, areCopies, err
}

// entriesNamed returns the functions that have a name in the source or, if there are none, the variables at fixed
// addresses. Failing those, it returns the inlined calls of such functions, and areCopies if all call one. Each is given as a symbol.
func entriesNamed(f *loader.File, name string) (symbols []loader.Symbol, areCopies bool, _ error) {
	functions, err := work.Optional(f.FunctionsNamed(name))
	if errors.Is(err, loader.ErrNoDWARF) {
		return nil, false, nil
	}
	var inlined []loader.Symbol
	for _, function := range functions {
		symbol := loader.Symbol{Address: function.Start, File: function.File}
		holder := slices.IndexFunc(function.Ranges, func(r loader.Range) bool {
			return r.Start.Section == function.Start.Section && r.Start.Offset <= function.Start.Offset && function.Start.Offset < r.End.Offset
		})
		if holder < 0 && function.Inlined { // the start of an inlined call may belong to its caller
			symbol.Address, holder = function.Ranges[0].Start, 0
		}
		if holder >= 0 {
			symbol.Size = function.Ranges[holder].End.Offset - symbol.Address.Offset
		}
		if function.Inlined {
			inlined = append(inlined, symbol)
		} else {
			symbols = append(symbols, symbol)
		}
	}
	if symbols != nil || err != nil {
		return symbols, false, err
	}
	entries, err := lookup(f, name)
	if err != nil {
		return nil, false, err
	}
	globals, err := globalsAmong(entries)
	if err != nil {
		return nil, false, err
	}
	if globals == nil {
		areCopies, err = haveOneOrigin(functions)
		return inlined, areCopies, err
	}
	symbols, err = symbolsOfParts(f, name, globals)
	return symbols, false, err
}

func haveOneOrigin(functions []loader.Function) (bool, error) {
	origins := map[loader.Origin]bool{}
	for _, function := range functions {
		origin, err := function.Origin()
		if err != nil {
			return false, err
		}
		origins[origin] = true
	}
	return len(origins) == 1, nil
}

// DotAsScope returns Circle::area for Circle.area, and false for a name without a dot.
func DotAsScope(name string) (string, bool) {
	dot := strings.LastIndexByte(name, '.')
	if dot <= 0 {
		return "", false
	}
	return name[:dot] + "::" + name[dot+1:], true
}

// membersNamed returns a symbol for each member of a variable that has a name such as motors[1].rate. A search of the
// entries is costly, so unless searchesEntries is set the variable must have a symbol.
func membersNamed(f *loader.File, name string, searchesEntries bool) ([]loader.Symbol, error) {
	parts, err := partsNamed(f, name, func(variable string) bool {
		symbols, _ := f.Symbols(variable) // the search for the whole name has met any damage
		return searchesEntries || slices.ContainsFunc(symbols, func(s loader.Symbol) bool { return !s.Code })
	})
	if errors.Is(err, loader.ErrNotFound) {
		return nil, &NameError{Message: err.Error()}
	}
	if err != nil {
		return nil, err
	}
	return symbolsOfParts(f, name, parts)
}

// SymbolAt returns the first symbol that holds an address, or the zero Symbol if there is none.
func SymbolAt(f mapped.Source, at loader.Address) (loader.Symbol, error) {
	symbols, err := work.Optional(f.SymbolsAt(at))
	if len(symbols) == 0 {
		return loader.Symbol{}, err
	}
	return symbols[0], err
}

// choices lists, for a message, the addresses that s may mean.
func (s Spec) choices(symbols []loader.Symbol) string {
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
	return strings.Join(choices, ", ")
}

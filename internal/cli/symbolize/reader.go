package symbolize

import (
	"fmt"
	"strings"

	"github.com/dwarfdump/dwarfdump/internal/base/work"
	"github.com/dwarfdump/dwarfdump/internal/cli/mapped"
	"github.com/dwarfdump/dwarfdump/loader"
)

// A Reader reads what a person writes for the addresses of one file. Unlike [ParseSpec], which the drop-in
// commands use alone, it asks the file whether a word such as add is a name or a number.
type Reader struct {
	File mapped.Source

	numberLike map[string]bool // the names of symbols that are hexadecimal numbers too; nil until it is needed
	damage     error           // of the symbol table, which may hide some of those
}

// ParseAddress returns the addresses in f that the value of a flag stands for, as [Spec.ResolveAll] does. It calls notify if the
// Spec has a Notice.
func ParseAddress(f *loader.File, text string, notify func(string)) ([]loader.Address, error) {
	spec, err := (&Reader{File: f}).Parse(Input{Text: text})
	if err != nil {
		return nil, err
	}
	at, err := spec.ResolveAll(f)
	if spec.Notice != "" {
		notify(spec.Notice)
	}
	return at, err
}

// Parse is [ParseSpec] for r.File. A search of the entries is costly, so a line of input, which may be any stray text, gets
// one only if its name has a scope. The value of a flag gets one for any name.
func (r *Reader) Parse(line Input) (Spec, error) {
	if n, ok := ParseHex(line.Text); ok && line.Text[0] <= '9' { // as nearly every line is
		return Spec{Offset: n}, nil
	}
	isFlag := line.Number == 0
	spec, err := ParseSpec(line.Text)
	if spec.Name != "" {
		spec.SearchesEntries = isFlag || spec.Size == 0 && strings.LastIndexByte(spec.Name, '.') > 0
	}
	named, isWord := NumberAsName(line.Text)
	if !isWord {
		return spec, err
	}
	isName := r.hasSymbol(named.Name)
	if !isName && !isFlag && r.damage == nil {
		return spec, nil
	}
	atNumber, _ := SymbolAt(r.File, loader.Address{Offset: spec.Offset}) // the lookup of the number reports any error
	if f, isELF := r.File.(*loader.File); isELF && !isName && isFlag && (atNumber.Name == "" || !strings.ContainsAny(named.Name, "0123456789")) {
		found, _, err := entriesNamed(f, named.Name)
		if work.IsTransient(err) {
			return Spec{}, err
		}
		isName, named.SearchesEntries = len(found) > 0, true
	}
	switch {
	case isName && atNumber.Name != "":
		named.Notice = fmt.Sprintf("%s is read as a name; for the address, write %#x", named.Name, spec.Offset)
	case !isName && r.damage != nil:
		spec.Notice = fmt.Sprintf("%s is read as a number, but may be a symbol: %v", named.Name, r.damage)
	}
	if isName {
		return named, nil
	}
	return spec, nil
}

// hasSymbol reports whether a symbol has a name that is a hexadecimal number too. It lists all such names once, since a
// million addresses may come without their 0x.
func (r *Reader) hasSymbol(name string) bool {
	if r.numberLike == nil {
		r.numberLike = map[string]bool{}
		for symbol, err := range r.File.AllSymbols() {
			if r.damage = err; isNumberLike(symbol.Name) {
				r.numberLike[symbol.Name] = true
			}
		}
	}
	return r.numberLike[name]
}

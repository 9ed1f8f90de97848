package naming

import (
	"bytes"
	"debug/dwarf"
	"hash/maphash"
	"strings"
	"sync"

	"github.com/dwarfdump/dwarfdump/internal/base/work"
	"github.com/dwarfdump/dwarfdump/internal/meaning/language"
	"github.com/dwarfdump/dwarfdump/internal/program"
)

// A Function holds the names of a function, as a stack shows them. It is shared, and must not be changed.
type Function struct {
	Name    string // demangled or qualified, for people
	Linkage string // the linkage name, or the entry's own name if there is none
}

// Stored returns the name to keep where there is room for only one: the mangled one, from which the other can be made again,
// or else the qualified one.
func (f *Function) Stored() string {
	if f.Linkage != f.Name && IsMangled([]byte(f.Linkage)) {
		return f.Linkage
	}
	return f.Name
}

// FunctionNamer gives functions their names. It demangles each linkage name once, however many units repeat the
// name. It is safe for concurrent use.
type FunctionNamer struct {
	NoDemangle bool // leave linkage names as they are
	Arguments  Arguments

	setUp     sync.Once
	byLinkage work.Cache[uint64, *Function] // by a hash of the linkage name, so that a hit copies no string
}

// maxCacheBytes is large, because demangling is most of the cost of symbolizing C++.
const maxCacheBytes = 256 << 20

var linkageSeed = maphash.MakeSeed()

// OfSymbol returns the names of the function whose linkage name is linkage. It fails only if the meter does.
func (f *FunctionNamer) OfSymbol(m *work.Meter, linkage []byte) (*Function, error) {
	if err := m.Spend(int64(len(linkage)), "names"); err != nil {
		return nil, err
	}
	f.setUp.Do(func() { f.byLinkage.MaxBytes = maxCacheBytes })
	cost := 0
	name := func() (*Function, int, error) {
		text := string(linkage)
		function := &Function{text, text}
		if !f.NoDemangle {
			function.Name, cost = demangleWithCost(text, LLVM)
		}
		return function, len(function.Name) + len(text), nil
	}
	function, _ := f.byLinkage.Get(maphash.Bytes(linkageSeed, linkage), name)
	if function.Linkage != string(linkage) { // another name has the same hash
		function, _, _ = name()
	}
	if cost == 0 {
		return function, nil
	}
	return function, m.Spend(int64(cost), "demangled names")
}

// Of returns the names of a subprogram or an inlined subroutine. They are empty if nothing names it.
//
// symbol returns the name that the symbol table has for a subprogram's code, or nil. Of calls it only if the
// entries have no linkage name, or e is a coroutine. symbol itself may be nil.
func (f *FunctionNamer) Of(m *work.Meter, e program.Entry, symbol func() ([]byte, error)) (*Function, error) {
	if symbol == nil || e.Tag() != dwarf.TagSubprogram {
		symbol = func() ([]byte, error) { return nil, nil }
	}
	function, err := f.fromEntry(m, e, symbol)
	if err != nil && !e.Unit.Program().Tolerates(err) {
		return nil, err
	}
	if err == nil && function.Name != "" {
		return function, nil
	}
	linkage, err := symbol()
	if err != nil {
		return nil, err
	}
	return f.OfSymbol(m, linkage)
}

// fromEntry names e by its linkage name, or else by its symbol, or else by its qualified name.
func (f *FunctionNamer) fromEntry(m *work.Meter, e program.Entry, symbol func() ([]byte, error)) (*Function, error) {
	linkage, err := e.LinkageName()
	if err != nil {
		return nil, err
	}
	if len(linkage) > 0 {
		if linkage, err = withCoroutinePart(e, linkage, symbol); err != nil {
			return nil, err
		}
		return f.OfSymbol(m, linkage)
	}
	own, err := OwnName(e)
	if err != nil {
		return nil, err
	}
	if len(own) == 0 || !language.Of(e.Unit).HasScopes() {
		name := string(own)
		return &Function{name, name}, m.Spend(int64(len(own)), "names")
	}
	// GCC records no linkage name for a C++ function that is local to its file, nor for one that is extern "C".
	linkage, err = symbol()
	if work.IsTransient(err) { // if the symbols are only damaged, the qualified name will do
		return nil, err
	}
	if linkage = WithoutClone(linkage); isSymbolOf(linkage, own) {
		return f.OfSymbol(m, linkage)
	}
	qualified, err := Qualified(m, e, f.Arguments)
	return &Function{qualified, string(own)}, err
}

// isSymbolOf reports whether a symbol can belong to a function with that own name. Where the linker has folded
// equal functions into one, the symbol at a function's address may be another function's.
func isSymbolOf(symbol, own []byte) bool {
	if !IsMangled(symbol) {
		return bytes.Equal(symbol, own)
	}
	stem := bytes.TrimPrefix(stemOf(own), []byte("~"))
	if !bytes.HasPrefix(stem, []byte("operator")) {
		return bytes.Contains(symbol, stem)
	}
	return strings.Contains(Demangle(string(symbol), LLVM), string(stem))
}

// withCoroutinePart returns the symbol of e if e is a part of a coroutine, and otherwise linkage.
// Clang records one linkage name for all the parts.
func withCoroutinePart(e program.Entry, linkage []byte, symbol func() ([]byte, error)) ([]byte, error) {
	if found, err := isCoroutine(e); !found {
		return linkage, err
	}
	part, err := symbol()
	if part = WithoutClone(part); len(part) > len(linkage) && IsCloneOf(part, linkage) {
		return part, nil
	}
	return linkage, work.UnlessDamage(err)
}

// isCoroutine reports whether e has the hidden variables that Clang gives a coroutine. They come before any
// block or inlined call, so the search ends at the first child that has children.
func isCoroutine(e program.Entry) (bool, error) {
	if e.Tag() != dwarf.TagSubprogram || language.Of(e.Unit) != language.CPlusPlus {
		return false, nil
	}
	for child, err := range e.Children() {
		if err != nil || child.Abbrev.Children {
			return false, err
		}
		if child.Tag() != dwarf.TagVariable {
			continue
		}
		name, err := child.Name()
		if err != nil || string(name) == "__promise" || string(name) == "__coro_frame" {
			return err == nil, err
		}
	}
	return false, nil
}

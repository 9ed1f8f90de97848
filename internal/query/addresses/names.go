package addresses

import (
	"bytes"
	"debug/dwarf"
	"strings"

	"github.com/dwarfdump/dwarfdump/internal/language"
	"github.com/dwarfdump/dwarfdump/internal/program"
	"github.com/dwarfdump/dwarfdump/internal/query/names"
	"github.com/dwarfdump/dwarfdump/internal/query/symbols"
)

// A Name is what a function is called.
type Name struct {
	Function string // for people
	Linkage  string // the entry's own name if none is recorded
}

// linkageName demangles each name once, however many units repeat it.
func (x *Index) linkageName(linkage []byte) *Name {
	key := string(linkage)
	name, ok := x.plain.Load(key)
	if !ok {
		function, cost := symbols.Demangle(key)
		x.textBudget.Add(-int64(cost))
		name, _ = x.plain.LoadOrStore(key, &Name{function, key})
	}
	return name.(*Name)
}

// name returns the name of a subprogram that covers addr, or of an inlined subroutine.
func (u *unit) name(e program.Entry, addr uint64) (*Name, error) {
	key := e.Key()
	if origin, ok := e.Value(dwarf.AttrAbstractOrigin); ok && e.Tag() == dwarf.TagInlinedSubroutine {
		if to, off, err := e.Unit.Target(&origin); err == nil { // all calls of a function share its name
			key = program.Key{Unit: to, Offset: off}
		}
	}
	u.mu.Lock()
	name := u.names[key]
	u.mu.Unlock()
	if name != nil {
		return name, nil
	}
	name, err := u.module.readName(e, addr)
	if err != nil {
		return nil, err
	}
	u.mu.Lock()
	defer u.mu.Unlock()
	if u.names == nil {
		u.names = map[program.Key]*Name{}
	}
	u.names[key] = name
	return name, nil
}

func (m *module) readName(e program.Entry, addr uint64) (*Name, error) {
	if err := m.index.checkText(); err != nil {
		return nil, err
	}
	name, err := m.recordedName(e, addr)
	if err != nil && !m.Program.Tolerates(err) {
		return nil, err
	}
	if err == nil && name.Function != "" {
		return name, nil
	}
	if e.Tag() != dwarf.TagSubprogram {
		return &Name{}, nil
	}
	symbol, err := m.symbolAt(addr)
	return m.index.linkageName(symbol.Name), err
}

func (m *module) recordedName(e program.Entry, addr uint64) (*Name, error) {
	linkage, err := e.LinkageName()
	if err != nil {
		return nil, err
	}
	if len(linkage) > 0 {
		return m.index.linkageName(linkage), nil
	}
	own, err := e.Name()
	m.index.textBudget.Add(-int64(len(own)))
	if err != nil || len(own) == 0 || !language.Of(e.Unit).HasScopes() { // finding a parent costs a scan
		name := string(own)
		return &Name{name, name}, err
	}
	if name := m.mangledSymbol(e, own, addr); name != nil {
		return name, nil
	}
	const bytesPerStep = 16
	qualified, steps, err := names.MeasureQualified(e)
	m.index.textBudget.Add(-int64(len(qualified) + bytesPerStep*steps))
	return &Name{qualified, string(own)}, err
}

// mangledSymbol returns the name that the symbols have for a subprogram, or nil. GCC records no
// linkage name for a C++ function that is local to its file, nor for one that is extern "C".
func (m *module) mangledSymbol(e program.Entry, own []byte, addr uint64) *Name {
	if e.Tag() != dwarf.TagSubprogram {
		return nil
	}
	symbol, _ := m.symbolAt(addr)                        // the entry's own name will do
	linkage, _, _ := bytes.Cut(symbol.Name, []byte(".")) // .cold, .isra.0
	stem, _, _ := bytes.Cut(own, []byte("<"))
	// Where the linker has folded equal functions into one, the symbol may be another's.
	name := m.index.linkageName(linkage)
	if name.Linkage == string(own) || name.Function != name.Linkage && strings.Contains(name.Function, string(stem)) {
		return name
	}
	return nil
}

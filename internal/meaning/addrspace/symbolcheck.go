package addrspace

import (
	"bytes"
	"debug/dwarf"
	"debug/elf"
	"path"
	"slices"

	"github.com/dwarfdump/dwarfdump/internal/base/work"
	"github.com/dwarfdump/dwarfdump/internal/meaning/language"
	"github.com/dwarfdump/dwarfdump/internal/meaning/naming"
	"github.com/dwarfdump/dwarfdump/internal/program"
)

// A liveState is what is known of whether the linker kept something. Symbols are the evidence for it: a
// linker that drops a section leaves its DWARF, but removes its symbols.
type liveState uint8

const (
	dropped liveState = iota
	unknown
	kept
)

// couldBeCode reports whether r could be the code of a section that the linker kept. Such code lies in one
// section of the output, and either starts at a symbol or cuts no function in two.
func (m *Module) couldBeCode(r program.Range) (bool, error) {
	if !m.inOneSection(r) {
		return false, nil
	}
	symbols, err := m.Symbols()
	if err != nil {
		return false, err
	}
	code := symbols.code()
	if r.Low > maxDroppedStart && code.startsAt(r.Low) {
		return true, nil
	}
	return !code.cuts(r.Low) && !code.cuts(r.High), nil
}

// KeepsRange reports whether the linker kept a function of which only the range is known, as in call frame
// information. Where the address leaves doubt, the range must match the function symbol there.
func (m *Module) KeepsRange(r program.Range) (bool, error) {
	r = m.CodeRange(r)
	if r.Low >= r.High || !m.MayBeCode(r.Low) {
		return false, nil
	}
	if m.unplaced || r.Low > maxDroppedStart && !m.gold {
		return true, nil
	}
	symbols, err := m.Symbols()
	if err != nil {
		return false, err
	}
	s := symbols.CodeAt(r.Low)
	if s.Size == 0 {
		return m.couldBeCode(r)
	}
	end := s.Start + s.Size
	return !s.Data && (r.High == end || r.Low > maxDroppedStart && r.Low == s.Start), nil
}

// checkSymbols says what the symbols tell of r, a range of the function e. The range is kept if e's symbol
// starts there; at 0 or 1, a symbol that has a size must also have r's size. The range is dropped if another
// symbol covers its start, or if e's symbol would have to be there and is not. Above 1, a symbol of another
// name but the same size leaves it unknown, since the linker may have folded two equal functions into one.
func (m *Module) checkSymbols(meter *work.Meter, e program.Entry, r program.Range) (liveState, error) {
	symbols, err := m.Symbols()
	if err != nil {
		return unknown, err
	}
	want, err := expectSymbol(e)
	if err != nil {
		return unknown, err
	}
	// If local symbols were not stripped, a live function has a symbol. So at an address that a linker gives to
	// dropped code, having no symbol at all also shows that r was dropped. Firmware may have only a table of
	// interrupt vectors at 0, with no symbol.
	mayBeDropped := r.Low <= maxDroppedStart || m.gold
	result := unknown
	if symbols.code().sized.Holds(r.Low, r.Low) || mayBeDropped && symbols.hasLocals && len(want.name) > 0 {
		result = dropped
	}
	for s := range symbols.code().at(symbols, r.Low) {
		if err := want.spend(meter, s); err != nil {
			return unknown, err
		}
		sameSize := s.Size == r.High-r.Low
		switch named := want.matches(s); {
		case named == kept && (sameSize || s.Size == 0 || r.Low > maxDroppedStart):
			return kept, nil
		case sameSize && !s.Data && (named == unknown || r.Low > maxDroppedStart):
			result = unknown
		}
	}
	return result, want.spend(meter, Symbol{})
}

func rootString(u *program.Unit, attr dwarf.Attr) ([]byte, error) {
	root, err := u.Root()
	if err != nil {
		return nil, err
	}
	return root.String(attr)
}

// labelsAreDropped reports whether the symbols show that the DW_TAG_label entries in r were dropped: some
// symbol starts at a label's address, and no symbol there has that label's name.
func (m *Module) labelsAreDropped(meter *work.Meter, labels []program.Entry, r program.Range) (isDropped bool, err error) {
	symbols, err := m.Symbols()
	if err != nil {
		return false, err
	}
	for _, label := range labels {
		v, _ := label.Value(dwarf.AttrLowpc)
		addr, err := label.Unit.Address(&v)
		if work.IsTransient(err) {
			return false, err
		}
		want, err := expectSymbol(label)
		if err != nil {
			return false, err
		}
		if addr = m.CodeAddress(addr); !r.Contains(addr) {
			continue
		}
		for s := range symbols.code().at(symbols, addr) {
			if err := want.spend(meter, s); err != nil || want.matches(s) != dropped {
				return false, err
			}
			isDropped = true
		}
	}
	return isDropped, nil
}

// KeepsVariable reports whether the linker kept the variable e, whose location is addr. The highest address
// marks a dropped variable. Otherwise there is doubt only at address 0, and anywhere in a file that the gold
// linker made. There e is dropped if no variable can lie at addr, or if the symbols at addr are those of other things.
func (m *Module) KeepsVariable(e program.Entry, addr uint64) (bool, error) {
	switch {
	case m.Debug.Relocatable():
		return true, nil
	case addr == e.Unit.MaxAddress():
		return false, nil
	case addr != 0 && (!m.gold || len(m.loaded.All()) == 0):
		return true, nil // even outside every section: the address may be absolute, as that of a device's register is
	case !m.isLoadedAt(addr) && addr == 0:
		return false, m.checkVariableAtZero(e)
	case !m.isLoadedAt(addr):
		return false, nil
	}
	if s := m.SectionAt(addr); s != nil && isLinkerTable(s) {
		return false, nil
	}
	symbols, err := m.Symbols()
	if err != nil {
		return false, err
	}
	want, err := expectSymbol(e)
	if err != nil {
		return false, err
	}
	// A symbol of another name speaks against e, unless it may hold several variables: Fortran's common
	// blocks do, and so does the symbol into which LLVM merges small globals.
	code := symbols.CodeAt(addr)
	isDropped := code.Name != nil && code.Size == 0 && want.matches(code) == dropped
	const mostAliases = 256
	aliases := 0
	for _, index := range [...]*symbolIndex{symbols.data(), symbols.code()} {
		for span := range index.sized.Covering(addr) {
			s := symbols.symbolOf(span)
			aliases++
			mayHoldSeveral := !want.ownSymbol || bytes.Contains(s.Name, []byte("MergedGlobals"))
			if mayHoldSeveral || aliases > mostAliases || want.matches(s) != dropped {
				return true, nil
			}
			isDropped = true
		}
	}
	if addr == 0 && symbols.hasLocals && want.ownSymbol && len(want.name) > 0 {
		return slices.ContainsFunc(symbols.At(0), func(s Symbol) bool { return want.matches(s) != dropped }), nil
	}
	return !isDropped, nil
}

// isLinkerTable reports whether the linker itself fills a section, so that no variable can lie there.
func isLinkerTable(s *elf.Section) bool {
	switch s.Type {
	case elf.SHT_DYNSYM, elf.SHT_STRTAB, elf.SHT_RELA, elf.SHT_REL, elf.SHT_HASH, elf.SHT_GNU_HASH,
		elf.SHT_GNU_VERSYM, elf.SHT_GNU_VERNEED, elf.SHT_GNU_VERDEF, elf.SHT_DYNAMIC:
		return true
	}
	return s.Name == ".interp" || s.Name == ".eh_frame" || s.Name == ".plt"
}

// An expectedSymbol is what the symbol of an entry must look like.
type expectedSymbol struct {
	name      []byte // empty if nothing is known
	exact     bool   // the symbol has this name, or that of a clone such as f.isra.0; otherwise it only contains the name, as a mangled one does
	source    string // the base name of the unit's source file, if the entry is local to the unit
	ownSymbol bool   // the language gives each variable a symbol of its own
}

// expectSymbol returns what the symbol of e must look like. If e is damaged, the result is zero. It fails
// only with a transient error.
func expectSymbol(e program.Entry) (expectedSymbol, error) {
	want, err := readExpectedSymbol(e)
	if err != nil {
		return expectedSymbol{}, work.UnlessDamage(err)
	}
	return want, nil
}

func readExpectedSymbol(e program.Entry) (want expectedSymbol, err error) {
	want.ownSymbol = language.Of(e.Unit) != language.Fortran
	if want.name, err = e.LinkageName(); err != nil {
		return want, err
	}
	want.exact = len(want.name) > 0
	if !want.exact && !e.Has(dwarf.AttrMainSubprogram) {
		if want.name, err = e.Name(); err != nil {
			return want, err
		}
		want.exact = e.Tag() != dwarf.TagVariable && !language.Of(e.Unit).HasScopes()
	}
	if !want.exact {
		want.name, _, _ = bytes.Cut(bytes.TrimPrefix(want.name, []byte("~")), []byte("<"))
		if bytes.HasPrefix(want.name, []byte("operator")) {
			want.name = nil
		}
	}
	external, err := e.OriginWith(dwarf.AttrExternal)
	if err != nil || external.Valid() {
		return want, err
	}
	source, err := rootString(e.Unit, dwarf.AttrName)
	want.source = path.Base(string(source))
	return want, err
}

// spend charges the meter for comparing with s.
func (want *expectedSymbol) spend(m *work.Meter, s Symbol) error {
	return m.Spend(int64(1+len(want.name)+len(s.Name)+len(s.File)), "symbols")
}

// matches returns kept if s is the expected symbol, dropped if it is another, and unknown if the entry has
// no name to compare.
func (want *expectedSymbol) matches(s Symbol) liveState {
	// Each source file that includes a header's static function has its own copy under that name, so compare
	// the files too. Do that only if their extensions agree: after link-time optimization, symbols name an
	// object file or none.
	if file := path.Base(string(s.File)); path.Ext(file) == path.Ext(want.source) && len(s.File) > 0 &&
		path.Ext(file) != "" && file != want.source {
		return dropped
	}
	switch {
	case len(want.name) == 0:
		return unknown
	case want.exact && (naming.IsCloneOf(s.Name, want.name) || naming.IsCloneOf(bytes.TrimPrefix(s.Name, []byte("_")), want.name)),
		!want.exact && bytes.Contains(bytes.ToLower(s.Name), bytes.ToLower(want.name)):
		return kept
	}
	return dropped
}

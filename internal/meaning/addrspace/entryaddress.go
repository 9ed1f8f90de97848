package addrspace

import (
	"bytes"
	"debug/dwarf"

	"github.com/dwarfdump/dwarfdump/internal/meaning/naming"
	"github.com/dwarfdump/dwarfdump/internal/program"
)

// EntryAddress returns the address at which e is entered, given its live ranges in the order of their list. That
// is usually the start of the first range. But Clang may list a cold part first, so for a function that GCC did
// not compile, it is the first range that starts at a symbol other than such a part's (f.cold).
// The caller applies DW_AT_entry_pc.
func (m *Module) EntryAddress(e program.Entry, ranges []program.Range) (uint64, error) {
	if len(ranges) == 1 || e.Tag() != dwarf.TagSubprogram {
		return ranges[0].Low, nil
	}
	producer, err := rootString(e.Unit, dwarf.AttrProducer)
	if err != nil && !e.Unit.Program().Tolerates(err) {
		return 0, err
	}
	if bytes.HasPrefix(producer, []byte("GNU ")) { // GCC lists the entry first, so the symbols need not be read
		return ranges[0].Low, nil
	}
	symbols, err := m.Symbols()
	if err != nil {
		return 0, err
	}
	for _, r := range ranges {
		if s := symbols.CodeAt(r.Low); s.Name != nil && s.Start == r.Low && !naming.IsMovedPart(s.Name) {
			return r.Low, nil
		}
	}
	return ranges[0].Low, nil
}

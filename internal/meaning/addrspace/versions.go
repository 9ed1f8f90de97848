package addrspace

import (
	"bytes"
	"cmp"
	"debug/elf"
	"slices"
	"sort"

	"github.com/dwarfdump/dwarfdump/internal/base/work"
	"github.com/dwarfdump/dwarfdump/internal/file/object"
)

// cutVersion splits name@VERSION or name@@VERSION. The name of a Go symbol can have an @ inside a
// struct's tag, so a name with a quote or a closing brace after the @ is not split.
func cutVersion(full []byte) ([]byte, object.Version) {
	at := bytes.IndexByte(full, '@')
	if at <= 0 || bytes.ContainsAny(full[at:], `"}`) {
		return full, object.Version{}
	}
	version, isDefault := bytes.CutPrefix(full[at+1:], []byte("@"))
	return full[:at:at], object.Version{Name: version, Default: isDefault && len(version) > 0}
}

// versionedSymbols holds a module's dynamic symbols in order of address, with their versions. They are
// needed even beside .symtab, which lacks the versions that a linker's version script gave.
type versionedSymbols struct {
	table    Symbols
	versions *object.Versions
}

func (m *Module) readVersioned() (*versionedSymbols, error) {
	v := &versionedSymbols{table: Symbols{ifuncs: map[uint64]symbol{}}}
	dynamic, err := m.File.SymbolTable(elf.SHT_DYNSYM)
	if dynamic != nil && err == nil {
		v.versions, err = dynamic.Versions()
	}
	if v.versions == nil || err != nil {
		return v, err
	}
	_, err = m.addSymbols(&v.table, m.File, elf.SHT_DYNSYM)
	slices.SortFunc(v.table.all, func(a, b symbol) int {
		return cmp.Or(cmp.Compare(a.start, b.start), cmp.Compare(a.elfIndex, b.elfIndex))
	})
	return v, err
}

// byName returns the dynamic symbols that start at addr and have a version, grouped by name. The default
// version comes first in its group. The versions of one name may differ in size and type.
func (v *versionedSymbols) byName(m *work.Meter, addr uint64) (map[string][]Symbol, error) {
	var found map[string][]Symbol
	all := v.table.all
	for i := sort.Search(len(all), func(i int) bool { return all[i].start >= addr }); i < len(all) && all[i].start == addr; i++ {
		name, _ := v.table.name(i)
		version, err := v.versions.Of(all[i].elfIndex)
		if err = work.WorstError(err, m.Spend(int64(len(name)+len(version.Name)+work.EntryCost), "symbols")); err != nil {
			return nil, err
		}
		if len(version.Name) == 0 {
			continue
		}
		if found == nil {
			found = map[string][]Symbol{}
		}
		s := v.table.symbol(i)
		s.Version = version
		versions := append(found[string(name)], s)
		if version.Default {
			versions[0], versions[len(versions)-1] = s, versions[0]
		}
		found[string(name)] = versions
	}
	return found, nil
}

// WithVersions takes one or more symbols that start at the same address, and returns each of their names
// once for each version that it has there. If several tables list a symbol, the first is kept.
func (m *Module) WithVersions(meter *work.Meter, symbols []Symbol) ([]Symbol, error) {
	versioned, err := m.versioned.Get(m.readVersioned)
	if err != nil {
		return nil, err
	}
	dynamic, err := versioned.byName(meter, symbols[0].Start)
	if err != nil {
		return nil, err
	}
	if len(symbols) == 1 && dynamic == nil { // the usual case
		return symbols, meter.Spend(symbols[0].cost(), "symbols")
	}
	var found []Symbol
	seen := map[[2]string]bool{}
	for _, s := range symbols {
		versions := dynamic[string(s.Name)]
		if len(versions) == 0 || len(s.Version.Name) > 0 {
			versions = append(slices.Clip(versions), s)
		}
		for _, version := range versions {
			s.Version, s.Size, s.Type = version.Version, version.Size, version.Type
			if err := meter.Spend(s.cost(), "symbols"); err != nil {
				return nil, err
			}
			if key := [2]string{string(s.Name), string(s.Version.Name)}; !seen[key] {
				seen[key], found = true, append(found, s)
			}
		}
	}
	return found, nil
}

// cost is what a copy of the symbol costs the meter. Any number of symbols can share one long name.
func (s *Symbol) cost() int64 {
	return int64(len(s.Name) + len(s.File) + len(s.Version.Name) + work.EntryCost)
}

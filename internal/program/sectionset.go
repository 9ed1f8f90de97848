package program

import (
	"fmt"
	"slices"

	"github.com/dwarfdump/dwarfdump/internal/base/parallel"
	"github.com/dwarfdump/dwarfdump/internal/base/work"
	"github.com/dwarfdump/dwarfdump/internal/decode/die"
	"github.com/dwarfdump/dwarfdump/internal/decode/line"
	"github.com/dwarfdump/dwarfdump/internal/decode/wire"
	"github.com/dwarfdump/dwarfdump/internal/file/object"
)

// A SectionSet is the debug sections of one file whose offsets refer to each other: either its
// ordinary sections or its .dwo sections. A section that the file lacks is empty, never nil.
type SectionSet struct {
	Module *Module
	File   *object.File
	IsDWO  bool // the set is the file's .dwo sections

	Info, Types, Abbrev, Line, Str, LineStr, StrOffsets *object.Section
	Addr, Ranges, RngLists, Loc, LocLists               *object.Section

	info, types    unitList
	all            work.Lazy[[]*Unit]                    // see Units
	reserved       work.Keyed[*object.Section, struct{}] // the sections for which loadTables has reserved memory
	index          work.Lazy[*packageIndex]              // only of a .dwp file
	typeUnits      work.Lazy[map[uint64]*Unit]           // by signature
	splitUnits     work.Lazy[map[uint64]*Unit]           // by dwo ID
	goIndex        work.Lazy[goIndex]
	checkedOffsets work.Keyed[uint64, struct{}] // by the base of an array; see Unit.CheckStringOffsets

	abbrevs sharedTables[die.Table]
	lines   sharedTables[line.Table]
}

func newSectionSet(m *Module, file *object.File, dwo bool) *SectionSet {
	set := &SectionSet{Module: m, File: file, IsDWO: dwo}
	set.Info, set.Types = set.section(".debug_info"), set.section(".debug_types")
	set.Abbrev, set.Line = set.section(".debug_abbrev"), set.section(".debug_line")
	set.Str, set.StrOffsets = set.section(".debug_str"), set.section(".debug_str_offsets")
	set.RngLists = set.section(".debug_rnglists")
	set.Loc, set.LocLists = set.section(".debug_loc"), set.section(".debug_loclists")
	// These three have no .dwo form.
	set.LineStr, set.Addr, set.Ranges = file.Section(".debug_line_str"), file.Section(".debug_addr"), file.Section(".debug_ranges")
	set.info.set, set.info.section = set, set.Info
	set.types.set, set.types.section = set, set.Types
	set.abbrevs.end = func(t *die.Table) uint64 { return t.End }
	set.lines.end = func(t *line.Table) uint64 { return t.Program }
	return set
}

// section returns the named section of the set. In a set of .dwo sections, ".debug_x" means .debug_x.dwo.
func (set *SectionSet) section(name string) *object.Section {
	if set.IsDWO {
		name += ".dwo"
	}
	return set.File.Section(name)
}

// tableExpansion is about the most bytes of memory that one stored byte of a table takes once decoded.
const tableExpansion = 16

// reserve counts count*size bytes of memory against the program's limit. Past the limit, its error names
// the file and the records, such as "units".
func (set *SectionSet) reserve(records string, count, size uint64) error {
	if err := set.Module.Program.budget.Reserve(records, count, size); err != nil {
		return fmt.Errorf("%s: %w", set.File.Name, err)
	}
	return nil
}

// loadTables loads a section of tables, such as .debug_abbrev, and on the first call reserves the
// memory that they will take once decoded.
func (set *SectionSet) loadTables(section *object.Section) (*wire.Section, error) {
	_, err := set.reserved.Get(section, func() (none struct{}, err error) {
		return none, set.reserve(section.Name, section.Size, tableExpansion)
	})
	if err != nil {
		return nil, err
	}
	return section.Load()
}

// HasUnits reports whether Info or Types has any contents.
func (set *SectionSet) HasUnits() bool { return set.Info.Size+set.Types.Size > 0 }

// Units returns the units of .debug_info and then those of .debug_types, of which it reads little more
// than the headers. If some are damaged, it returns the others with the first error. With a transient
// error it returns no units.
func (set *SectionSet) Units() ([]*Unit, error) {
	return set.all.Get(func() (units []*Unit, _ error) {
		defer set.startInflating().Wait()
		var errs work.Errors
		for u, err := range set.allUnits() {
			if errs.Stop(err) {
				return nil, errs.Err()
			}
			if err == nil {
				units = append(units, u)
			}
		}
		return slices.Clip(units), errs.Err()
	})
}

// startInflating starts to decompress the abbreviations, strings and line tables on another core, if .debug_info is
// large and compressed. Listing its units then keeps one core busy, and a reader of entries needs those
// sections next. Errors are ignored here, because that reader meets them again.
func (set *SectionSet) startInflating() *parallel.Group {
	const worthAGoroutine = 1 << 20
	var g parallel.Group
	if set.Info.Size >= worthAGoroutine && set.Info.Compressed() {
		g.Go(func() {
			for _, section := range []*object.Section{set.Abbrev, set.Str, set.Line} {
				if section.Compressed() {
					_, _ = section.Load()
				}
			}
		})
	}
	return &g
}

// String returns the text of a value that is an inline string or an offset in a string section. An
// indexed string (DW_FORM_strx) needs Unit.String. Any other form is an error.
func (set *SectionSet) String(v *die.Value) ([]byte, error) {
	section := set.Str
	switch v.Class {
	case die.ClassString:
		return v.Bytes, nil
	case die.ClassStrp:
	case die.ClassLineStrp:
		section = set.LineStr
	case die.ClassSupStrp:
		sup, err := set.Supplement(v)
		if err != nil {
			return nil, err
		}
		section = sup.Str
	default:
		return nil, set.Info.Bytes().Errorf(v.Offset, "form %#x does not hold a string here", uint16(v.Form))
	}
	return section.StringAt(v.Uint)
}

// StringAt returns the string at that offset in Str.
func (set *SectionSet) StringAt(off uint64) ([]byte, error) { return set.Str.StringAt(off) }

// Supplement returns the sections of the supplementary file, into which v points. It fails if that
// file is missing, or if this set names none. v only gives the offset for the latter error.
func (set *SectionSet) Supplement(v *die.Value) (*SectionSet, error) {
	switch m := set.Module; {
	case set != m.Plain || m.SupSearch == nil:
		return nil, set.Info.Bytes().Errorf(v.Offset, "the value lies in a supplementary file, but none is named")
	case m.Sup == nil:
		return nil, m.SupSearch.Err()
	default:
		return m.Sup, nil
	}
}

// ownTypeUnit returns the set's first type unit with that signature. If there is none, it returns nil
// with any error of Units, since a damaged unit may be the one.
func (set *SectionSet) ownTypeUnit(signature uint64) (*Unit, error) {
	bySignature, err := set.typeUnits.Get(func() (map[uint64]*Unit, error) {
		units, err := set.Units()
		bySignature := map[uint64]*Unit{}
		for _, u := range slices.Backward(units) {
			if u.IsTypeUnit() {
				bySignature[u.ID] = u
			}
		}
		return bySignature, err
	})
	if u := bySignature[signature]; u != nil {
		return u, nil
	}
	return nil, err
}

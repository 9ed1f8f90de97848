package program

import (
	"context"
	"debug/dwarf"
	"errors"
	"fmt"
	"slices"

	"github.com/dwarfdump/dwarfdump/internal/base/work"
	"github.com/dwarfdump/dwarfdump/internal/decode/die"
	"github.com/dwarfdump/dwarfdump/internal/decode/wire"
	"github.com/dwarfdump/dwarfdump/internal/file/locate"
	"github.com/dwarfdump/dwarfdump/internal/file/object"
)

// A pairing is the outcome of looking for a skeleton's split unit.
type pairing struct {
	split  *Unit          // nil if none was found
	search *locate.Search // nil if the unit is not a skeleton, or the split unit is in the skeleton's own file
}

// DwoID returns the ID that a skeleton shares with its split unit. ok is false for other units.
// Version 5 has the ID in the header, and GNU's extension to version 4 in DW_AT_GNU_dwo_id.
func (u *Unit) DwoID() (id uint64, ok bool, err error) {
	// Clang labels a unit as a skeleton even if it has no entry to split off, as with -g1. Such a
	// unit has the ID 0 and names no file. So a unit with that ID is a skeleton only if its root names a file.
	maybeEmpty := u.Type == die.UnitSkeleton && u.ID == 0
	if u.Version >= 5 && !maybeEmpty || u.IsTypeUnit() {
		return u.ID, u.Type == die.UnitSkeleton || u.Type == die.UnitSplitCompile, nil
	}
	r, err := u.root.Get(u.readRoot)
	if err != nil {
		return 0, false, err
	}
	if root := (Entry{r.entry, u}); maybeEmpty {
		return 0, root.Has(DwoNameAttr(root)), nil
	}
	return r.dwoID.value, r.dwoID.ok, nil
}

// IsSkeleton reports whether the unit is a skeleton, so that its entries are in a split unit.
func (u *Unit) IsSkeleton() (bool, error) {
	if u.Sections.IsDWO {
		return false, nil
	}
	_, ok, err := u.DwoID()
	return ok, err
}

// Skeleton returns the skeleton whose Split gave u, or nil if there is none. So it is nil if u is not a
// split unit, or its .dwo file was opened without the binary.
func (u *Unit) Skeleton() *Unit { return u.skeleton.Load() }

// Split returns the split unit of a skeleton, and finds and opens its file on the first call. It
// returns nil if u is not a skeleton. A missing file is an error, unless Options.AllowMissing is set,
// in which case Split returns nil.
func (u *Unit) Split() (*Unit, error) {
	pair, err := u.pair()
	u.reportSplitSearch()
	if err != nil || pair.split != nil || pair.search == nil {
		return pair.split, err
	}
	if err := pair.search.Err(); !u.Program().Tolerates(err) {
		return nil, err
	}
	return nil, nil
}

// SplitSearch returns the record of Split's search for a split file. It is nil if Split has made no such
// search, or failed for another reason than a missing file.
func (u *Unit) SplitSearch() *locate.Search {
	pair, _ := u.paired.Peek()
	return pair.search
}

// reportSplitSearch hands SplitSearch to Options.Searched, once. While the unit is part of a Scan it
// does nothing: the Scan calls it again at its end, so that the order does not depend on goroutines.
func (u *Unit) reportSplitSearch() {
	if search := u.SplitSearch(); search != nil && u.scans.Load() == 0 {
		u.searchReported.Do(func() { u.Program().report(search) })
	}
}

// pairAll looks for the split unit of each skeleton among units, on every core. A missing file is not
// an error here.
func (p *Program) pairAll(units []*Unit) error {
	return Scan(p.Meter(context.Background()), units, func(_ int, u *Unit) error {
		_, err := u.pair()
		if errors.Is(err, work.ErrTooLarge) {
			return work.Transient(err) // to stop the scan, since every later unit would pass the limit too
		}
		return err
	})
}

// pairWithSkeleton finds the skeleton of a split unit that was reached by a reference from another
// unit of its file, as happens with link-time optimization. Without its skeleton the unit would have
// no addresses and no line table.
func (m *Module) pairWithSkeleton(split *Unit) error {
	id, ok, err := split.DwoID()
	if !ok {
		return err
	}
	skeletons, err := m.skeletons.Get(func() (map[uint64]*Unit, error) {
		units, err := m.Plain.Units()
		if work.IsTransient(err) {
			return nil, err
		}
		byID, rootErr := byDwoID(units)
		return byID, work.WorstError(err, rootErr) // a unit that cannot be read may be the skeleton
	})
	if skeleton := skeletons[id]; skeleton != nil {
		_, err = skeleton.Split()
	}
	return err
}

// byDwoID maps each dwo ID to the skeleton or split unit that has it. If some units are damaged, it
// returns the others with the first error.
func byDwoID(units []*Unit) (map[uint64]*Unit, error) {
	var errs work.Errors
	byID := map[uint64]*Unit{}
	for _, u := range units {
		if u.IsTypeUnit() {
			continue
		}
		if u.row != nil { // a package's index has the ID, so the root need not be read
			byID[u.row.ID] = u
			continue
		}
		id, ok, err := u.DwoID()
		if errs.Stop(err) {
			return nil, errs.Err()
		}
		if ok {
			byID[id] = u
		}
	}
	return byID, errs.Err()
}

func (u *Unit) pair() (pairing, error) { return u.paired.Get(u.findSplit) }

// findSplit looks for u's split unit, first among the .dwo sections of u's own file, and then in other
// files. A missing file is not an error: the pairing's search records it.
func (u *Unit) findSplit() (pairing, error) {
	if is, err := u.IsSkeleton(); !is {
		return pairing{}, err
	}
	skeleton, err := u.describeSkeleton()
	if err != nil {
		return pairing{}, err
	}
	m := u.Sections.Module
	var found pairing
	if m.DWO.HasUnits() {
		found.split, err = m.DWO.splitUnit(skeleton.ID)
		if work.IsFatal(err) { // any other error leads to the search below
			return pairing{}, err
		}
	}
	if found.split == nil {
		finder, _ := m.splits.Get(func() (*locate.SplitFinder, error) { // making one cannot fail
			return m.Program.finder.Splits(m.File, m.Debug), nil
		})
		found.search = finder.Find(skeleton, func(file *object.File) (err error) {
			if file.BigEndian() != m.Debug.BigEndian() {
				return errors.New("it has the other byte order")
			}
			found.split, err = m.splitSectionSet(file).splitUnit(skeleton.ID)
			return err
		})
		if found.search.Abort != nil {
			return pairing{}, found.search.Abort
		}
		if err := m.Program.budget.Reserve("searches for split files", pathBytes(found.search), pathCost); err != nil {
			return pairing{}, fmt.Errorf("%s: %w", m.Debug.Name, err)
		}
	}
	if found.split == nil {
		return found, nil
	}
	if found.split.AddrSize != u.AddrSize || (found.split.Version >= 5) != (u.Version >= 5) {
		return pairing{}, u.Section.Errorf(u.Offset, "the skeleton's version or address size is not that of its split unit in %s", found.split.Sections.File.Name)
	}
	found.split, err = found.split.attachTo(u)
	return found, err
}

// pathCost is about how many bytes of memory the record of a search takes for each byte of a path that
// it tried, with the reason for refusing the path and the copies in errors.
const pathCost = 4

// pathBytes returns the total length of the paths that a search tried. They count against the limit on
// memory, because any number of skeletons can name one long path.
func pathBytes(s *locate.Search) (size uint64) {
	for _, a := range s.Tried {
		size += uint64(len(a.Path))
	}
	return size
}

// DwoNameAttr returns the attribute in which root would name its split file: DW_AT_dwo_name if root
// has that, and otherwise DW_AT_GNU_dwo_name.
func DwoNameAttr(root Entry) dwarf.Attr {
	if root.Has(dwarf.AttrDwoName) {
		return dwarf.AttrDwoName
	}
	return die.AttrGNUDwoName
}

// describeSkeleton returns what package locate needs to find the split file of skeleton u.
func (u *Unit) describeSkeleton() (s locate.Skeleton, err error) {
	root, err := u.Root()
	if err != nil {
		return s, err
	}
	name, err := root.String(DwoNameAttr(root))
	if err != nil {
		return s, err
	}
	dir, err := root.String(dwarf.AttrCompDir)
	if err != nil {
		return s, err
	}
	const longestPath = 4096
	if len(name) > longestPath || len(dir) > longestPath {
		return s, u.Section.TooLargef(root.Offset, "the path of the split file is longer than %d bytes", longestPath)
	}
	s.Name, s.CompDir = string(name), string(dir)
	s.ID, _, err = u.DwoID()
	return s, err
}

// attachTo gives split unit u its skeleton, and returns u. If u has a skeleton already, the new one goes to
// a copy of u, which is returned: an object that was linked in twice has two skeletons, each with
// addresses of its own.
func (u *Unit) attachTo(skeleton *Unit) (*Unit, error) {
	if u.skeleton.CompareAndSwap(nil, skeleton) {
		return u, nil
	}
	if err := u.Program().budget.Spend(u.End - u.Offset); err != nil {
		return nil, fmt.Errorf("%s: many skeletons share one split unit: %w", skeleton.Sections.File.Name, err)
	}
	twin, err := u.Sections.newUnit(u.Header, u.Source, u.PieceBase)
	if err == nil {
		twin.skeleton.Store(skeleton)
	}
	return twin, err
}

// splitSectionSet returns the SectionSet of a .dwo or .dwp file. A Program makes only one for each file.
func (m *Module) splitSectionSet(file *object.File) *SectionSet {
	return m.Program.splitSectionSets.Make(file, func() *SectionSet { return newSectionSet(m, file, true) })
}

// splitUnit returns the set's split unit with that dwo ID. If there is none, the error is the reason
// for refusing the file, such as that it is of another build. If there is one, damage in other units is
// ignored.
func (set *SectionSet) splitUnit(id uint64) (*Unit, error) {
	byID, damage := set.splitUnits.Get(set.indexSplitUnits)
	u := byID[id]
	if u == nil && damage != nil {
		return nil, damage
	}
	if u == nil && len(byID) == 1 {
		for other := range byID {
			return nil, fmt.Errorf("it is stale: its dwo ID is %016x, not %016x", other, id)
		}
	}
	if u != nil {
		own, _, err := u.DwoID()
		if err != nil {
			return nil, err
		}
		if own == id {
			return u, nil
		}
	}
	return nil, fmt.Errorf("it has no unit with the dwo ID %016x", id)
}

func (set *SectionSet) indexSplitUnits() (map[uint64]*Unit, error) {
	units, damage := set.Units()
	if work.IsTransient(damage) {
		return nil, damage
	}
	if err := set.checkUnjoined(units); err != nil {
		return nil, err
	}
	byID, err := byDwoID(units)
	return byID, work.WorstError(damage, err)
}

// checkUnjoined fails if the set is the .dwo sections of several objects that ld -r has joined. Those
// sections have no relocations, so each unit would be read with the abbreviations and strings of the
// first object. The sign is that every unit names the first abbreviation table, and more tables follow it.
func (set *SectionSet) checkUnjoined(units []*Unit) error {
	units = slices.DeleteFunc(slices.Clone(units), (*Unit).IsTypeUnit)
	if len(units) < 2 || set.IsPackage() || slices.ContainsFunc(units, func(u *Unit) bool { return u.AbbrevOffset != 0 }) {
		return nil
	}
	table, err := units[0].Abbrevs()
	if err != nil {
		return err
	}
	if abbrev := set.Abbrev.Bytes(); !wire.AllZeros(abbrev.Data[table.End:]) {
		return abbrev.Errorf(table.End, "the split units of several objects were joined without an index")
	}
	return nil
}

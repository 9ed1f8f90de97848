package stddata

import (
	"fmt"
	"math"

	"github.com/dwarfdump/dwarfdump/internal/base/parallel"
	"github.com/dwarfdump/dwarfdump/internal/decode/die"
	"github.com/dwarfdump/dwarfdump/internal/decode/wire"
	"github.com/dwarfdump/dwarfdump/internal/file/locate"
	"github.com/dwarfdump/dwarfdump/internal/program"
)

// checkSectionSets fails if the program has no unit, or if its files differ in byte order.
func checkSectionSets(p *program.Program, units []*program.Unit, sets []*program.SectionSet) error {
	if len(units) == 0 {
		return fmt.Errorf("%s: %w", p.Name, locate.ErrNoDWARF)
	}
	first := sets[0].File
	for _, set := range sets {
		if set.File.BigEndian() != first.BigEndian() {
			reason := "its byte order is not that of " + first.Name + ", and one Data has one order"
			return &wire.Error{File: set.File.Name, Reason: reason}
		}
	}
	return nil
}

// inspectUnits loads and inspects every unit, and decides bd.rebases. It fails for input that would
// hang or mislead debug/dwarf. Decoding the abbreviation tables here also checks them against the
// file's memory budget, before debug/dwarf decodes them with no limit.
func (bd *builder) inspectUnits() error {
	units := bd.offsets.units
	finders := make([]*typeFinder, parallel.Workers())
	for i := range finders {
		finders[i] = newTypeFinder(bd.types.Reader(bd.meter))
	}
	err := program.ScanWith(bd.meter, finders, units, func(finder **typeFinder, i int, u *program.Unit) (err error) {
		bd.units[i].unitFindings, err = bd.inspect(u, *finder, nil)
		return err
	})
	if err != nil {
		return err
	}
	var previousEnd uint64
	for i, u := range units {
		// debug/dwarf takes padding before a unit for the unit's start, which shifts its references.
		padded := u.Offset != previousEnd
		mixedWidths := u.OffsetSize != units[0].OffsetSize && u.Sections.StrOffsets.Size > 0 // see stringTables.layOut
		if u.IsTypeUnit() || padded || mixedWidths || bd.units[i].nonlocal || bd.units[i].isFalseSkeleton {
			bd.rebases = true
		}
		previousEnd = u.End
	}
	return bd.checkRootStrings()
}

// unitFindings holds what can be learnt of one unit without knowing the others.
type unitFindings struct {
	abbrevRules
	typeFindings
	root            program.Entry // not Valid if the unit is empty
	table           *abbrevTable
	nonlocal        bool // the table has forms that must be replaced: see die.Table.Nonlocal
	isFalseSkeleton bool // the header says skeleton, but the unit names no split unit and holds its own entries
}

// inspect returns the findings of a unit, which it computes only once. If it computes them now,
// it then calls withTable, unless that is nil, while the unit's abbreviations are still decoded.
func (bd *builder) inspect(u *program.Unit, finder *typeFinder, withTable func(*die.Table) error) (unitFindings, error) {
	return bd.inspected.Get(u, func() (found unitFindings, err error) {
		err = u.WithAbbrevs(func(table *die.Table) (err error) {
			if found, err = bd.checkUnit(u, table, finder); err != nil || withTable == nil {
				return err
			}
			return withTable(table)
		})
		return found, err
	})
}

// checkUnit does the work of inspect, which includes the one pass over all the unit's entries.
func (bd *builder) checkUnit(u *program.Unit, table *die.Table, finder *typeFinder) (found unitFindings, err error) {
	found.nonlocal = table.Nonlocal
	if found.root, err = u.Root(); err != nil {
		return found, err
	}
	if u.Type == die.UnitSkeleton {
		isSkeleton, err := u.IsSkeleton()
		if err != nil {
			return found, err
		}
		found.isFalseSkeleton = !isSkeleton
	}
	if err := checkCodes(u, table); err != nil {
		return found, err
	}
	found.abbrevRules = abbrevRulesOf(u, bd.Options)
	found.table = bd.tableOf(u, table, found.abbrevRules)
	if found.typeFindings, err = finder.find(u, table, found.typeRules); err != nil {
		return found, err
	}
	return found, checkBases(u, table)
}

// checkCodes refuses a table in which debug/dwarf would find the wrong abbreviation for a code. It
// keeps only 32 bits of a code, and of two abbreviations with one code it takes the last.
func checkCodes(u *program.Unit, table *die.Table) error {
	if code, ok := table.AmbiguousCode(math.MaxUint32); ok {
		section := u.Sections.Abbrev.Bytes()
		if code > math.MaxUint32 {
			return section.TooLargef(u.AbbrevTableOffset(), "abbreviation code %d is too large for debug/dwarf", code)
		}
		return section.Errorf(u.AbbrevTableOffset(), "abbreviation code %d is repeated", code)
	}
	return nil
}

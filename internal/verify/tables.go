package verify

import (
	"github.com/dwarfdump/dwarfdump/internal/base/work"
	"github.com/dwarfdump/dwarfdump/internal/decode/aranges"
	"github.com/dwarfdump/dwarfdump/internal/decode/cfi"
	"github.com/dwarfdump/dwarfdump/internal/decode/line"
	"github.com/dwarfdump/dwarfdump/internal/decode/lists"
	"github.com/dwarfdump/dwarfdump/internal/decode/unitindex"
	"github.com/dwarfdump/dwarfdump/internal/decode/wire"
	"github.com/dwarfdump/dwarfdump/internal/meaning/spans"
	"github.com/dwarfdump/dwarfdump/internal/program"
)

// tableChecks lists the sections that are checked as a whole, after the units. The field dwo is true for a
// section that describes split units.
var tableChecks = []struct {
	section string
	dwo     bool
	check   func(*checker, *program.SectionSet, *wire.Section)
}{
	{".debug_aranges", false, (*checker).checkAddressRanges},
	{".debug_line.dwo", true, (*checker).checkSplitLines},
	{".debug_rnglists", false, (*checker).checkListHeaders},
	{".debug_rnglists.dwo", true, (*checker).checkListHeaders},
	{".debug_loclists", false, (*checker).checkListHeaders},
	{".debug_loclists.dwo", true, (*checker).checkListHeaders},
	{".debug_macro", false, (*checker).checkMacroSection},
	{".debug_macro.dwo", true, (*checker).checkMacroSection},
	{".debug_names", false, (*checker).checkNames},
	{".debug_pubnames", false, (*checker).checkPublicNames},
	{".debug_pubtypes", false, (*checker).checkPublicNames},
	{".debug_gnu_pubnames", false, (*checker).checkPublicNames},
	{".debug_gnu_pubtypes", false, (*checker).checkPublicNames},
	{".gdb_index", false, (*checker).checkGDBIndex},
	{".debug_cu_index", true, (*checker).checkPackageIndex},
	{".debug_tu_index", true, (*checker).checkPackageIndex},
	{".debug_frame", false, (*checker).checkFrames},
	{".eh_frame", false, (*checker).checkFrames},
}

func (pl *plan) addTables(sections *program.SectionSet) {
	for _, t := range tableChecks {
		if t.dwo != sections.IsDWO || !sections.File.Has(t.section) {
			continue
		}
		if section, err := sections.File.Section(t.section).Load(); err == nil {
			pl.jobs = append(pl.jobs, func(c *checker) {
				c.unit = unitState{}
				t.check(c, sections, section)
			})
		}
	}
}

// checkUnitOffset returns the unit that starts at unitOffset in .debug_info, or nil. If none starts there,
// it reports a finding at tableOffset in section, where the table that names the unit lies.
func (c *checker) checkUnitOffset(broken rule, sections *program.SectionSet, section *wire.Section, tableOffset, unitOffset uint64) *program.Unit {
	u, err := sections.UnitAt(sections.Info, unitOffset)
	switch {
	case err == nil && u.Offset == unitOffset:
		return u
	case err == nil || unitOffset >= sections.Info.Size: // a damaged header is reported by the unit's job
		c.report(broken, section, tableOffset, "the table names a unit at %s+%#x, where none starts", sections.Info.Name, unitOffset)
	}
	return nil
}

func (c *checker) checkAddressRanges(sections *program.SectionSet, section *wire.Section) {
	for set, err := range aranges.Sets(section) {
		if !c.reportDamage(ruleAddressRanges, section, set.Offset, err) {
			if u := c.checkUnitOffset(ruleAddressRanges, sections, section, set.Offset, set.UnitOffset); u != nil {
				c.checkEmptyRanges(section, &set, u)
			}
		}
	}
}

// checkEmptyRanges reports a set that has an empty range in place of some of its unit's code. Either alone is common:
// producers leave code out, and a function may have no instructions.
func (c *checker) checkEmptyRanges(section *wire.Section, set *aranges.Set, u *program.Unit) {
	var listed []spans.Span
	hasEmpty := false
	for r := range set.Ranges() {
		listed, hasEmpty = append(listed, spans.Span{Low: r.Address &^ 1, High: r.Address + r.Length}), hasEmpty || r.Length == 0
	}
	root, err := u.Root()
	if !hasEmpty || err != nil { // the unit's job reports any damage
		return
	}
	code, err := c.space.AppendRanges(c.meter, nil, root)
	c.reportDamage(ruleAddressRanges, section, set.Offset, work.UnlessDamage(err))
	listed = spans.Union(listed)
	for _, r := range code {
		if !spans.Covers(listed, spans.Span{Low: r.Low, High: r.Low + 1}) {
			c.report(ruleAddressRanges, section, set.Offset, "the set has an empty range, and lacks %s of its unit", c.describe(r))
			return
		}
	}
}

// checkListHeaders reports zeros in place of a header of lists, which no unit need point at. Fewer zeros may be padding.
func (c *checker) checkListHeaders(sections *program.SectionSet, section *wire.Section) {
	if c := section.At(0); c.AtZeros(24) && section.Size() <= 64 { // Zig reserves a small section that it does not use
		return
	}
	for h, err := range wire.Contributions(section, lists.ReadHeader) {
		const addressSize = 6 // its offset in the header
		if err != nil && (wire.InZeros(section.Data, h.Offset) || wire.InZeros(section.Data, h.Offset+addressSize)) && !sections.File.IsIncremental() {
			c.reportDamage(ruleTableBase, section, h.Offset, err)
		}
		if err != nil {
			return
		}
	}
}

// checkSplitLines decodes each header of .debug_line.dwo. No unit points at one that only macros use.
func (c *checker) checkSplitLines(_ *program.SectionSet, section *wire.Section) {
	for off := uint64(0); off < section.Size(); {
		table, err := line.Read(section, off, 0, nil)
		if c.reportDamage(ruleLineTable, section, off, err) {
			return
		}
		off = table.End
	}
}

var packageSections = [unitindex.NumKinds]string{
	unitindex.Info: ".debug_info.dwo", unitindex.Types: ".debug_types.dwo", unitindex.Abbrev: ".debug_abbrev.dwo",
	unitindex.Line: ".debug_line.dwo", unitindex.Loc: ".debug_loc.dwo", unitindex.LocLists: ".debug_loclists.dwo",
	unitindex.StrOffsets: ".debug_str_offsets.dwo", unitindex.MacInfo: ".debug_macinfo.dwo",
	unitindex.Macro: ".debug_macro.dwo", unitindex.RngLists: ".debug_rnglists.dwo",
}

func (c *checker) checkPackageIndex(sections *program.SectionSet, section *wire.Section) {
	index, err := unitindex.Read(section)
	if c.reportDamage(rulePackageIndex, section, 0, err) {
		return
	}
	for _, row := range index.Rows {
		for kind, part := range row.Parts {
			if name := packageSections[kind]; part.Size > 0 && part.Offset+part.Size > sections.File.Section(name).Size {
				c.report(rulePackageIndex, section, 0, "the part of unit %#016x runs past the end of %s", row.ID, name)
			}
		}
	}
}

func (c *checker) checkFrames(sections *program.SectionSet, section *wire.Section) {
	address := sections.File.SectionAddress(sections.File.Section(section.Name).Pieces[0].Index)
	table := cfi.NewTable(section, address, section.Name == ".eh_frame", &sections.File.ELF.FileHeader)
	for record, err := range table.Records() {
		if err == nil && record.Kind != cfi.KindTerminator {
			err = frameError(table, record)
		}
		c.reportDamage(ruleFrame, section, record.Offset, err)
	}
}

func frameError(table *cfi.Table, record cfi.Record) error {
	var instructions cfi.Reader
	if record.Kind == cfi.KindCIE {
		cie, err := table.CIE(record)
		if err != nil {
			return err
		}
		instructions = cie.Instructions()
	} else {
		fde, err := table.FDE(record)
		if err != nil {
			return err
		}
		instructions = fde.Instructions()
	}
	for instructions.Next() {
	}
	return instructions.Err()
}

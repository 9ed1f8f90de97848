package verify

import (
	"debug/dwarf"
	"math"
	"slices"

	"github.com/dwarfdump/dwarfdump/internal/decode/constnames"
	"github.com/dwarfdump/dwarfdump/internal/decode/die"
	"github.com/dwarfdump/dwarfdump/internal/decode/line"
	"github.com/dwarfdump/dwarfdump/internal/decode/unitindex"
	"github.com/dwarfdump/dwarfdump/internal/meaning/addrspace"
	"github.com/dwarfdump/dwarfdump/internal/program"
)

// A unitState is the unit being checked, with what its entries are checked against.
type unitState struct {
	*program.Unit
	*stringBounds
	liveness    *addrspace.Liveness
	lines       *line.Table // nil if the unit has none
	linesKnown  bool        // whether file numbers are checked: not if the table is damaged, or in a file that is not open
	lostAddress bool        // the unit has a finding of an address that zeros overwrote
	// The number of items in the unit's parts of .debug_str_offsets and .debug_addr.
	stringCount, addressCount uint64
}

// unbounded stands for the number of items in a table that has no header to give it.
const unbounded = math.MaxUint64

// A scope is an entry whose children are being checked.
type scope struct {
	offset  uint64
	sibling uint64 // the value of DW_AT_sibling as an offset in the section, or 0
	codeBounds
}

// checkUnit checks u and its entries. Units may share an abbreviation table or a line table, and
// ownsAbbrevs and ownsLines say whether u is the one unit that checks its table.
func (c *checker) checkUnit(u *program.Unit, ownsAbbrevs, ownsLines bool) {
	table, err := u.Abbrevs()
	if c.reportWithCause(ruleAbbreviation, u.Section, u.Offset, "the unit's abbreviations", err) {
		return
	}
	if ownsAbbrevs {
		c.checkAbbrevs(u, table)
	}
	c.unit = unitState{Unit: u, stringBounds: c.strings[u.Sections]}
	c.entries.fill(u)
	root, err := u.Root()
	if c.reportDamage(ruleEntry, u.Section, u.First, err) {
		return
	}
	if !root.Valid() {
		c.report(ruleEntry, u.Section, u.Offset, "the unit has no root entry")
		return
	}
	c.unit.liveness, err = c.space.Liveness(c.meter, u)
	if c.reportDamage(ruleRangeList, u.Section, u.First, err) {
		return
	}
	c.unit.lostAddress = c.reportDamage(ruleAddress, u.Section, u.First, c.unit.liveness.CheckEntries(c.meter, u))
	c.checkHeader(root)
	c.checkSplit()
	c.checkBases(root)
	c.unit.lines, err = u.Lines()
	c.unit.linesKnown = err == nil && (c.unit.lines != nil || !u.Sections.IsDWO || u.IsTypeUnit() || u.Skeleton() != nil)
	if ownsLines && !c.reportWithCause(ruleLineTable, u.Section, root.Offset, "DW_AT_stmt_list", err) && c.unit.lines != nil {
		c.checkLines(c.unit.lines)
	}
	c.checkMacros(root)
	c.checkEntries(table)
}

func (c *checker) checkAbbrevs(u *program.Unit, table *die.Table) {
	section, off := u.Sections.Abbrev.Bytes(), u.AbbrevTableOffset()
	for i := range table.Abbrevs {
		a := &table.Abbrevs[i]
		if table.Lookup(a.Code) != a {
			c.report(ruleAbbreviation, section, off, "the table defines code %d twice", a.Code)
		}
		for j, spec := range a.Specs {
			if spec.Class == die.ClassUnknown {
				c.report(ruleAbbreviation, section, off, "code %d gives %s the unknown form %#x", a.Code, constnames.Attr(spec.Attr), uint16(spec.Form))
			}
			if slices.ContainsFunc(a.Specs[:j], func(earlier die.Spec) bool { return earlier.Attr == spec.Attr }) {
				c.report(ruleAbbreviation, section, off, "code %d has %s twice", a.Code, constnames.Attr(spec.Attr))
			}
		}
	}
}

// checkHeader checks that the unit's type fits its root, and that a type unit's header points at a type.
func (c *checker) checkHeader(root program.Entry) {
	u := root.Unit
	var fits bool
	switch root.Tag() {
	case dwarf.TagCompileUnit: // LLVM gave skeletons this tag until version 10
		fits = u.Type == die.UnitCompile || u.Type == die.UnitSplitCompile || u.Type == die.UnitSkeleton
	case dwarf.TagPartialUnit:
		fits = u.Type == die.UnitPartial || u.Version < 5 && u.Type == die.UnitCompile
	case dwarf.TagTypeUnit:
		fits = u.IsTypeUnit()
	case dwarf.TagSkeletonUnit:
		fits = u.Type == die.UnitSkeleton
	}
	if !fits {
		c.report(ruleUnitHeader, u.Section, u.Offset, "a unit of type %s has the root %s", constnames.UnitType(u.Type), constnames.Tag(root.Tag()))
	}
	if u.Sections.IsPackage() {
		c.checkParts(root)
	}
	if off := u.Offset + u.TypeOffset; u.IsTypeUnit() {
		if at := c.kindAt(u, off); at == noEntry || at == notAType {
			c.report(ruleTypeOffset, u.Section, u.Offset, "the type offset points at %#x, where no type starts", off)
		}
	}
}

// checkSplit reports a skeleton whose split unit cannot be found.
func (c *checker) checkSplit() {
	u := c.unit.Unit
	_, err := u.Split()
	if search := u.SplitSearch(); search != nil && err == nil {
		err = search.Err()
	}
	c.reportWithCause(ruleSplitFile, u.Section, u.Offset, "the skeleton has no split unit", err)
}

// checkEntries checks each entry, and the shape of their tree.
func (c *checker) checkEntries(table *die.Table) {
	u := c.unit.Unit
	c.scopes = c.scopes[:0]
	w := u.NewWalker(table, u.First)
	for w.Next() {
		if w.Abbrev == nil {
			if len(c.scopes) > 0 { // a null entry outside the root is padding
				c.leaveScope(w.End)
			}
			continue
		}
		if len(c.scopes) == 0 && w.Offset != u.First {
			c.report(ruleEntry, u.Section, w.Offset, "an entry follows the end of the unit's root")
			return
		}
		e := program.Entry{Entry: w.Entry, Unit: u}
		s := scope{offset: e.Offset, sibling: c.checkValues(e), codeBounds: c.checkRanges(e)}
		c.scopes = append(c.scopes, s)
		if !w.Abbrev.Children {
			c.leaveScope(w.End)
		}
	}
	switch err := w.Err(); {
	case err != nil:
		c.reportWithCause(ruleEntry, u.Section, w.Offset, "the rest of the unit cannot be read", err)
	case len(c.scopes) > 0:
		c.report(ruleEntry, u.Section, c.scopes[len(c.scopes)-1].offset, "the unit ends before the null entry that ends this entry's children")
	}
}

// leaveScope ends the innermost scope. The parameter end is the offset after the scope's last child, which is where
// DW_AT_sibling must point.
func (c *checker) leaveScope(end uint64) {
	s := &c.scopes[len(c.scopes)-1]
	if s.sibling != 0 && s.sibling != end {
		c.report(ruleSibling, c.unit.Section, s.offset, "DW_AT_sibling points at %#x, but the next sibling is at %#x", s.sibling, end)
	}
	c.scopes = c.scopes[:len(c.scopes)-1]
}

// checkParts checks that the index of a package gives a unit room for its entries, its abbreviations and any line table.
func (c *checker) checkParts(root program.Entry) {
	u, kind := root.Unit, unitindex.Info
	if u.Source == u.Sections.Types {
		kind = unitindex.Types
	}
	if part := u.Part(kind); uint64(uint32(u.Offset-part.Offset))+u.End-u.Offset > part.Size { // the offsets in the index wrap at 4 GiB
		c.report(rulePackageIndex, u.Section, u.Offset, "the index puts the unit at [%#x, %#x)", part.Offset, part.Offset+part.Size)
	}
	table, err := u.Abbrevs() // checkUnit reports any error
	if part := u.Part(unitindex.Abbrev); err == nil && table.End > part.Offset+part.Size {
		c.report(rulePackageIndex, u.Section, u.Offset, "the index ends the unit's abbreviations at %#x, not at %#x", part.Offset+part.Size, table.End)
	}
	if u.IsTypeUnit() && root.Has(dwarf.AttrStmtList) && u.Part(unitindex.Line).Size == 0 && u.Sections.Line.Size > 0 {
		c.report(rulePackageIndex, u.Section, u.Offset, "the index gives the unit no line table")
	}
}

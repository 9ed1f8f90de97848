package verify

import (
	"strings"

	"github.com/dwarfdump/dwarfdump/internal/decode/debugnames"
	"github.com/dwarfdump/dwarfdump/internal/decode/gdbindex"
	"github.com/dwarfdump/dwarfdump/internal/decode/pub"
	"github.com/dwarfdump/dwarfdump/internal/decode/wire"
	"github.com/dwarfdump/dwarfdump/internal/program"
)

// The attributes of a .debug_names entry that say which unit and entry it stands for (DWARF 5, table
// 7.23).
const (
	indexCompileUnit = 1
	indexTypeUnit    = 2
	indexEntryOffset = 3
)

// mayStartEntry reports whether an entry starts at off, which a name index counts from the start of u. If
// u is a skeleton, the offset is one in its split unit. The result is true where damage or a missing file
// hides the answer.
func (c *checker) mayStartEntry(u *program.Unit, off uint64) bool {
	if isSkeleton, _ := u.IsSkeleton(); isSkeleton {
		if u, _ = u.Split(); u == nil {
			return true
		}
	}
	return c.kindAt(u, u.Offset+off) != noEntry
}

func (c *checker) checkNames(sections *program.SectionSet, section *wire.Section) {
	for x, err := range debugnames.Indexes(section) {
		if c.reportDamage(ruleNameIndex, section, 0, err) {
			continue
		}
		compileUnits, typeUnits := c.unitsOfIndex(sections, section, x)
		atStart := 0 // the names whose entries start the pool
		for i := uint64(0); i < x.StringOffsets.Len() && !c.pastLimit.Load(); i++ {
			if off := x.StringOffsets.At(i); off >= c.strings[sections].strEnd {
				c.report(ruleNameIndex, section, x.Offset, "name %d is at .debug_str+%#x, where no string lies", i+1, off)
			} else if name, err := sections.StringAt(off); err == nil { // newPlan has reported any error
				if c.spend(uint64(len(name)), section, x.Offset); !x.CanFind(i, name) {
					c.report(ruleNameIndex, section, x.Offset, "the hash table does not lead to name %d, %q", i+1, name)
				}
			}
			if x.EntryOffsets.At(i) == 0 {
				if atStart++; atStart == 2 {
					c.report(ruleNameIndex, section, x.Offset, "name %d has the entries of an earlier name", i+1)
				}
			}
			entries := x.Entries(i)
			for entries.Next() {
				c.spend(entries.Pos()-entries.Offset, section, entries.Offset)
				c.checkNameEntry(section, x, &entries, compileUnits, typeUnits)
			}
			c.reportDamage(ruleNameIndex, section, x.Offset, entries.Err())
		}
	}
}

// unitsOfIndex returns the units that a name index lists, with nil for each that is damaged, dropped
// or not at its offset.
func (c *checker) unitsOfIndex(sections *program.SectionSet, section *wire.Section, x *debugnames.Index) (compileUnits, typeUnits []*program.Unit) {
	for i := range x.CompileUnits.Len() {
		compileUnits = append(compileUnits, c.checkUnitOffset(ruleNameIndex, sections, section, x.Offset, x.CompileUnits.At(i)))
	}
	typeUnits = make([]*program.Unit, x.LocalTypeUnits.Len())
	for i := range typeUnits {
		// A linker that drops a type unit leaves 0 or all ones as the unit's offset.
		if off := x.LocalTypeUnits.At(uint64(i)); off != 0 && off != 1<<(8*uint(x.OffsetSize))-1 {
			typeUnits[i] = c.checkUnitOffset(ruleNameIndex, sections, section, x.Offset, off)
		}
	}
	return compileUnits, typeUnits
}

// checkNameEntry checks that an entry of a name index names a unit that the index lists, and an offset at which
// one of that unit's entries starts. Foreign type units lie in split files, and their offsets are not checked.
func (c *checker) checkNameEntry(section *wire.Section, x *debugnames.Index, e *debugnames.Entries, compileUnits, typeUnits []*program.Unit) {
	units, foreign := compileUnits, uint64(0)
	var number, off uint64
	var inTypeUnit, hasOffset bool
	for _, v := range e.Values {
		switch {
		case v.Attr == indexTypeUnit:
			units, foreign, number, inTypeUnit = typeUnits, x.ForeignTypeUnits.Len(), v.Uint, true
		case v.Attr == indexCompileUnit && !inTypeUnit:
			number = v.Uint
		case v.Attr == indexEntryOffset:
			off, hasOffset = v.Uint, true
		}
	}
	switch local := uint64(len(units)); {
	case number >= local+foreign:
		c.report(ruleNameIndex, section, e.Offset, "a name is in unit %d, which the index does not list", number)
	case number < local && hasOffset && units[number] != nil && !c.mayStartEntry(units[number], off):
		c.report(ruleNameIndex, section, e.Offset, "a name points at offset %#x of the unit at %#x, where no entry starts", off, units[number].Offset)
	}
}

func (c *checker) checkPublicNames(sections *program.SectionSet, section *wire.Section) {
	var next uint64
	for set, err := range pub.Sets(section, strings.HasPrefix(section.Name, ".debug_gnu_")) {
		at := next
		if set != nil {
			next += set.Length + 2*uint64(set.OffsetSize) - 4 // the length field takes 4 or 12 bytes
		}
		if c.reportDamage(ruleNameIndex, section, at, err) {
			continue
		}
		u := c.checkUnitOffset(ruleNameIndex, sections, section, at, set.UnitOffset)
		if u != nil && set.UnitSize == 0 {
			c.report(ruleNameIndex, section, at, "the unit at %#x has the length 0", u.Offset)
		}
		for set.Next() {
			// For a name in a type unit, GCC gives the offset within that unit, and nothing marks such
			// a name. So offsets are checked only in a program without type units.
			if u != nil && len(c.signatures) == 0 && !c.mayStartEntry(u, set.Entry.Offset) {
				c.report(ruleNameIndex, section, at, "%q points at offset %#x of the unit at %#x, where no entry starts", set.Name, set.Entry.Offset, u.Offset)
			}
		}
		c.reportDamage(ruleNameIndex, section, at, set.Err())
	}
}

func (c *checker) checkGDBIndex(sections *program.SectionSet, section *wire.Section) {
	x, err := gdbindex.Read(section)
	if c.reportDamage(ruleNameIndex, section, 0, err) {
		return
	}
	for _, u := range x.Units {
		if c.checkUnitOffset(ruleNameIndex, sections, section, x.UnitsOffset, u.Offset) != nil && u.Length == 0 {
			c.report(ruleNameIndex, section, x.UnitsOffset, "the unit at %#x has the length 0", u.Offset)
		}
	}
	for _, r := range x.Ranges {
		if uint64(r.Unit) >= uint64(len(x.Units)) {
			c.report(ruleNameIndex, section, x.RangesOffset, "a range is in unit %d, which the index does not list", r.Unit)
		}
	}
}

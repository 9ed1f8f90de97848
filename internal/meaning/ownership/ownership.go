// Package ownership decides which unit describes the code at an address.
//
// Several units can claim one address: each unit that compiled an inline function may point at the
// one copy that the linker kept, and a root's range may span code of other units. The rule is:
//
//  1. The candidates are first the units that .debug_aranges lists for the address, and then the
//     units that claim it. A unit claims the ranges of its root, or the code in its line table if
//     the root's ranges are missing or may be wrong.
//  2. Within each of those two groups, the range that starts nearest to the address comes first.
//     Among ranges that start together the earlier unit does, since a linker keeps the first copy.
//  3. The owner is the first candidate whose line table has a row for the address.
//
// A Finder applies the rule to one address, and reads as little as it can. RootRanges applies it to
// all addresses at once, for debug/dwarf. Both ignore code that the linker dropped.
//
// A few bytes of a function may have no row. If a unit of the first group has a function at the address but
// no unit of that group has a row, a Finder gives that unit. It does not go on to the second group, for which
// it would have to decompress every unit.
package ownership

import (
	"debug/dwarf"
	"debug/elf"
	"slices"

	"github.com/dwarfdump/dwarfdump/internal/base/work"
	"github.com/dwarfdump/dwarfdump/internal/decode/aranges"
	"github.com/dwarfdump/dwarfdump/internal/meaning/addrspace"
	"github.com/dwarfdump/dwarfdump/internal/meaning/language"
	"github.com/dwarfdump/dwarfdump/internal/meaning/spans"
	"github.com/dwarfdump/dwarfdump/internal/program"
)

// A Unit is a caller's view of a unit. The caller reads the line tables, because it needs them for
// more than ownership and keeps them in its own way.
type Unit interface {
	// Root returns the root of the unit, or of its skeleton if it is split. The root is not Valid if
	// the unit is empty, or stands for a line table that no unit names.
	Root() (program.Entry, error)
	// LineSpans returns the live code that the unit's line table describes. For a damaged table
	// it returns an error, and may also return the spans that come before the damage.
	LineSpans(*work.Meter) ([]spans.Span, error)
}

// SpanCost is what to charge a meter for each span: about the bytes that it takes to sort one into a spans.Table.
const SpanCost = 96

// BorrowsLines reports whether a unit has no code, and names another unit's line table only for the
// file names in it. Type units do that, and so do the partial units that dwz makes.
func BorrowsLines(root program.Entry) bool {
	return root.Valid() && root.Unit.IsTypeUnit() || root.Tag() == dwarf.TagPartialUnit && !root.HasRanges()
}

// A claim is the live code that a unit itself says is its own.
type claim struct {
	root  []spans.Span // the ranges of its root, in the order of their list
	lines []spans.Span // the sequences of its line table, if the root cannot be relied on
}

// readClaim returns the claim of u, with item as the Item of each span. It reads the line table only
// if the root has no ranges, or they may leave out code. With damage, the claim holds what could be read.
func readClaim(m *work.Meter, space *addrspace.Space, u Unit, item int) (c claim, err error) {
	root, err := u.Root()
	if err != nil || BorrowsLines(root) {
		return c, err
	}
	var ranges []program.Range
	if root.HasRanges() { // not through space.AppendRanges, whose check of the root would read the line tables of all units
		liveness, transient := space.Liveness(m, root.Unit)
		if transient != nil {
			return c, transient
		}
		ranges, err = liveness.AppendRanges(m, nil, root)
	}
	c.root = addrspace.AppendSpans(make([]spans.Span, 0, len(ranges)), ranges, item)
	if err == nil && (!root.HasRanges() || rootMayFallShort(root)) {
		c.lines, err = u.LineSpans(m)
		c.lines = withItem(c.lines, item)
	}
	return c, err
}

// outsideRoot returns the code in c.lines or in moreCode that the root's ranges do not cover. Each Item is 0.
func (c *claim) outsideRoot(moreCode []spans.Span) (outside []spans.Span) {
	stated := spans.Union(c.root)
	for _, s := range spans.Union(c.lines, moreCode) {
		outside = spans.AppendOutside(outside, s, stated)
	}
	return outside
}

// rootMayFallShort reports whether a root's ranges may leave out some of its unit's code. On Arm and
// POWER, Go cuts a large program into several text sections, and an external linker may put stubs or
// padding between them. The ranges that Go writes ignore those gaps, but its line tables are right.
func rootMayFallShort(root program.Entry) bool {
	machine := root.Unit.Sections.Module.Debug.ELF.Machine
	return (machine == elf.EM_ARM || machine == elf.EM_PPC64) && language.OfRoot(root) == language.Go
}

// withItem returns a copy of list in which each span has that Item.
func withItem(list []spans.Span, item int) []spans.Span {
	list = slices.Clone(list)
	for i := range list {
		list[i].Item = item
	}
	return list
}

// readListing returns the code that .debug_aranges lists (DWARF 5, section 6.1.2). Each Item is the
// offset of a unit in .debug_info. Producers leave out ranges and whole units, so an address that is
// not listed may still have an owner. Callers must allow for that anyway, so readListing skips
// the damaged parts of the section, and fails only with a transient error.
func readListing(mod *addrspace.Module) (listed []spans.Span, err error) {
	section, err := mod.Debug.Section(".debug_aranges").Load()
	if err != nil || mod.Sections.IsDWO {
		return nil, work.UnlessDamage(err)
	}
	for set, damage := range aranges.Sets(section) {
		if damage != nil {
			continue
		}
		for tuple := range set.Ranges() {
			r := mod.CodeRange(program.Range{Low: tuple.Address, High: tuple.Address + tuple.Length})
			if r.Low < r.High && mod.MayBeCode(r.Low) {
				listed = append(listed, spans.Span{Low: r.Low, High: r.High, Item: int(set.UnitOffset)})
			}
		}
	}
	return listed, nil
}

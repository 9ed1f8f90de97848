package verify

import (
	"debug/dwarf"

	"github.com/dwarfdump/dwarfdump/internal/decode/constnames"
	"github.com/dwarfdump/dwarfdump/internal/decode/indexed"
	"github.com/dwarfdump/dwarfdump/internal/decode/lists"
	"github.com/dwarfdump/dwarfdump/internal/decode/wire"
	"github.com/dwarfdump/dwarfdump/internal/file/object"
	"github.com/dwarfdump/dwarfdump/internal/meaning/language"
	"github.com/dwarfdump/dwarfdump/internal/program"
)

// checkBases checks DW_AT_str_offsets_base, DW_AT_addr_base, DW_AT_rnglists_base and DW_AT_loclists_base
// of a version 5 unit: each must point just past the header of a table, though for Go's sake DW_AT_addr_base may
// point anywhere in its section. It also notes how many strings and addresses the unit's tables hold, since a
// higher index would read from another unit's table.
func (c *checker) checkBases(root program.Entry) {
	u := &c.unit
	u.stringCount, u.addressCount = unbounded, unbounded
	if u.Version < 5 {
		return
	}
	if base, ok, _ := u.StrOffsetsBase(); ok {
		if t, ok := c.tableBefore(u.Sections.StrOffsets, base, indexed.ReadStringOffsets); ok {
			u.stringCount = t.Items.Len() / uint64(u.OffsetSize)
		} else {
			c.reportBase(dwarf.AttrStrOffsetsBase, u.Sections.StrOffsets, base)
		}
	}
	if section, base, _ := u.AddrTable(); section != nil {
		t, ok := c.tableBefore(section, base, indexed.ReadAddresses)
		if ok {
			u.addressCount = t.Items.Len() / uint64(u.AddrSize)
		}
		switch {
		case u.Sections.IsDWO: // the base is the skeleton's, and is checked with the skeleton
		case ok && t.AddrSize != u.AddrSize:
			c.report(ruleTableBase, u.Section, u.First, "DW_AT_addr_base: the table has addresses of %d bytes, the unit of %d", t.AddrSize, u.AddrSize)
		case base > section.Size, !ok && language.Of(u.Unit) != language.Go && c.lacksHeader(section, base): // Go's units share one table and its header, so a base needs no header of its own
			c.reportBase(dwarf.AttrAddrBase, section, base)
		}
	}
	c.checkListBase(root, dwarf.AttrRnglistsBase, u.Sections.RngLists)
	c.checkListBase(root, dwarf.AttrLoclistsBase, u.Sections.LocLists)
}

// lacksHeader reports whether zeros lie where the header of .debug_addr that ends at base has its length, or the size of an address.
func (c *checker) lacksHeader(section *object.Section, base uint64) bool {
	contents, err := section.Load()
	return err == nil && (wire.InZeros(contents.Stored(), base-indexed.HeaderSize(c.unit.OffsetSize)) || wire.InZeros(contents.Stored(), base-2))
}

// tableBefore reads the table whose header ends at the offset base, and reports whether there is a sound one.
func (c *checker) tableBefore(section *object.Section, base uint64, read func(*wire.Cursor) (indexed.Table, error)) (t indexed.Table, ok bool) {
	contents, err := section.Load()
	if err != nil {
		return t, false
	}
	cursor := contents.At(base - indexed.HeaderSize(c.unit.OffsetSize))
	t, err = read(&cursor)
	return t, err == nil && t.Items.Pos() == base
}

func (c *checker) checkListBase(root program.Entry, attr dwarf.Attr, section *object.Section) {
	base, ok := root.Value(attr)
	contents, err := section.Load()
	if !ok || err != nil {
		return
	}
	cursor := contents.At(base.Uint - lists.HeaderSize(c.unit.OffsetSize))
	if h, err := lists.ReadHeader(&cursor); err != nil || h.Base != base.Uint {
		c.reportBase(attr, section, base.Uint)
	}
}

func (c *checker) reportBase(attr dwarf.Attr, section *object.Section, base uint64) {
	if _, err := section.Load(); err != nil {
		return // newPlan has reported that the section cannot be loaded
	}
	c.report(ruleTableBase, c.unit.Section, c.unit.First, "%s: no sound header ends at %s+%#x", constnames.Attr(attr), section.Name, base)
}

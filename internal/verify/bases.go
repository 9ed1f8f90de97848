package verify

import (
	"debug/dwarf"

	"github.com/dwarfdump/dwarfdump/internal/decode/indexed"
	"github.com/dwarfdump/dwarfdump/internal/decode/lists"
	"github.com/dwarfdump/dwarfdump/internal/decode/wire"
	"github.com/dwarfdump/dwarfdump/internal/object"
	"github.com/dwarfdump/dwarfdump/internal/program"
	"github.com/dwarfdump/dwarfdump/internal/spell"
)

// checkBases checks that the bases of a version 5 unit lie just behind headers, and notes how
// many indexes those allow. An index past that would read another unit's values.
func (c *checker) checkBases(root program.Entry) {
	u := &c.unit
	u.stringCount, u.addressCount = unbounded, unbounded
	if u.Version < 5 {
		return
	}
	if base, ok, _ := u.StrOffsetsBase(); ok {
		if t, ok := c.indexedTable(dwarf.AttrStrOffsetsBase, u.Image.StrOffsets, base, indexed.ReadStringOffsets, true); ok {
			u.stringCount = t.Items.Len() / uint64(u.OffsetSize)
		}
	}
	if section, base, _ := u.AddrTable(); section != nil {
		// The skeleton answers for the base that it lends.
		if t, ok := c.indexedTable(dwarf.AttrAddrBase, section, base, indexed.ReadAddresses, !u.Image.IsDWO); ok {
			u.addressCount = t.Items.Len() / uint64(u.AddrSize)
			if t.AddrSize != u.AddrSize && !u.Image.IsDWO {
				c.report(ruleTableBase, u.Section, u.First, "DW_AT_addr_base: the table has addresses of %d bytes, the unit of %d", t.AddrSize, u.AddrSize)
			}
		}
	}
	c.checkListBase(root, dwarf.AttrRnglistsBase, u.Image.RngLists)
	c.checkListBase(root, dwarf.AttrLoclistsBase, u.Image.LocLists)
}

func (c *checker) indexedTable(attr dwarf.Attr, section *object.Section, base uint64, read func(*wire.Cursor) (indexed.Table, error), answers bool) (t indexed.Table, ok bool) {
	contents, err := section.Load()
	if err != nil {
		return t, false
	}
	cursor := contents.At(base - indexed.HeaderSize(c.unit.OffsetSize))
	t, err = read(&cursor)
	if ok = err == nil && t.Items.Pos() == base; !ok && answers {
		c.reportBase(attr, section, base)
	}
	return t, ok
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
	c.report(ruleTableBase, c.unit.Section, c.unit.First, "%s: no sound header ends at %s+%#x", spell.Attr(attr), section.Name, base)
}

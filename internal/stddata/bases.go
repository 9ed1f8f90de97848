package stddata

import (
	"debug/dwarf"
	"slices"

	"github.com/dwarfdump/dwarfdump/internal/decode/die"
	"github.com/dwarfdump/dwarfdump/internal/program"
)

// checkBases refuses a unit that has a value such as DW_FORM_strx, but lacks the base, such as
// DW_AT_str_offsets_base, that the index counts from. debug/dwarf would count from 0, and so give
// another unit's string, address or list. Units can share a table, so such a form in the table
// proves nothing, and only makes checkBases look at the entries.
func checkBases(u *program.Unit, table *die.Table) error {
	root, err := u.Root()
	if err != nil || u.Sections.IsDWO && u.Skeleton() == nil {
		return err
	}
	lacks := func(e program.Entry, base dwarf.Attr) bool { return e.Unit.Version < 5 || !e.Has(base) }
	var strings, addresses, lists bool // which bases are missing
	if skeleton := u.Skeleton(); skeleton != nil {
		root, err = skeleton.Root()
		addresses = err == nil && u.Version >= 5 && lacks(root, dwarf.AttrAddrBase)
	} else {
		strings = lacks(root, dwarf.AttrStrOffsetsBase)
		// A type unit has no code, but often shares the table of a unit that does.
		addresses = !u.IsTypeUnit() && lacks(root, dwarf.AttrAddrBase)
		lists = !u.IsTypeUnit() && lacks(root, dwarf.AttrRnglistsBase)
	}
	baseless := func(class die.Class, form die.Form) bool {
		return strings && class == die.ClassStringIndex || addresses && class == die.ClassAddressIndex ||
			lists && form == die.FormRnglistx
	}
	if !(strings && table.Uses(die.ClassStringIndex) || addresses && table.Uses(die.ClassAddressIndex) ||
		lists && table.Uses(die.ClassListIndex) || table.Uses(die.ClassIndirect)) {
		return nil
	}
	suspect := func(s die.Spec) bool { return s.Class == die.ClassIndirect || baseless(s.Class, s.Form) }
	w := u.NewWalker(table, u.First)
	for w.Next() {
		if w.Abbrev == nil || !slices.ContainsFunc(w.Abbrev.Specs, suspect) {
			continue
		}
		for v := range (program.Entry{Entry: w.Entry, Unit: u}).All() {
			if baseless(v.Class, v.Form) {
				const reason = "form %#x holds an index, but its version %d unit has no base that debug/dwarf reads"
				return u.Section.Errorf(v.Offset, reason, uint16(v.Form), u.Version)
			}
		}
	}
	return w.Err()
}

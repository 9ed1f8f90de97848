package sections

import (
	"cmp"
	"debug/dwarf"
	"slices"

	"github.com/dwarfdump/dwarfdump/internal/decode/die"
	"github.com/dwarfdump/dwarfdump/internal/program"
)

// A reference is the offset of a list or a table in the section being printed, and the unit that points at it.
type reference struct {
	offset uint64
	unit   *program.Unit
}

// listReferences reads all entries, and returns one reference for each range list or location list of the
// section d.source that an entry points at, in the order of the lists' offsets.
func (d *dumper) listReferences() []reference {
	found := make([][]reference, len(d.units))
	d.w.Warn(program.Scan(d.meter, d.units, func(i int, u *program.Unit) (err error) {
		found[i], err = d.referencesOf(u)
		return err
	}))
	return onePerOffset(slices.Concat(found...))
}

// onePerOffset sorts references by offset, and keeps only the first of those that have the same offset.
func onePerOffset(all []reference) []reference {
	slices.SortStableFunc(all, func(a, b reference) int { return cmp.Compare(a.offset, b.offset) })
	return slices.CompactFunc(all, func(a, b reference) bool { return a.offset == b.offset })
}

func (d *dumper) referencesOf(u *program.Unit) (found []reference, err error) {
	walker, err := u.Walk()
	if err != nil {
		return nil, err
	}
	isList := func(v *die.Value) bool { return u.IsLocationList(v) || u.IsRangeList(v) }
	mayBeList := func(spec die.Spec) bool {
		return spec.Class == die.ClassIndirect || isList(&die.Value{Attr: spec.Attr, Form: spec.Form, Class: spec.Class})
	}
	// Count DW_AT_rnglists_base as a reference. It ties a table to a skeleton even if only the
	// split unit uses the table's lists.
	if root, err := u.Root(); err == nil && d.source == u.Sections.RngLists {
		if base, ok := root.Value(dwarf.AttrRnglistsBase); ok {
			found = append(found, reference{base.Uint, u})
		}
	}
	// Most abbreviations have no attribute that could point at a list, so their entries are not decoded.
	wanted := map[*die.Abbrev]bool{nil: false}
	for walker.Next() {
		want, known := wanted[walker.Abbrev]
		if !known {
			want = slices.ContainsFunc(walker.Abbrev.Specs, mayBeList)
			wanted[walker.Abbrev] = want
		}
		if !want {
			continue
		}
		for v := range (program.Entry{Entry: walker.Entry, Unit: u}).All() {
			if !isList(v) {
				continue
			}
			at, err := u.ListStart(v)
			if err != nil {
				return found, err
			}
			if at.Section == d.source {
				found = append(found, reference{at.Offset, u})
			}
		}
	}
	return found, walker.Err()
}

// referencesFrom returns those of the sorted references that are at or after off.
func referencesFrom(references []reference, off uint64) []reference {
	i, _ := slices.BinarySearchFunc(references, off, func(r reference, off uint64) int { return cmp.Compare(r.offset, off) })
	return references[i:]
}

// referencesWithin returns those of the sorted references that are in [start, end).
func referencesWithin(references []reference, start, end uint64) []reference {
	references = referencesFrom(references, start)
	return references[:len(references)-len(referencesFrom(references, end))]
}

// soleUnit returns the unit that makes all the references, or nil if no unit or several units do. That unit is
// taken for the table's lists that no entry in the file refers to: GCC before 11 puts a split unit's lists in its
// skeleton's table.
func soleUnit(references []reference) *program.Unit {
	isFromAnother := func(r reference) bool { return r.unit != references[0].unit }
	if len(references) == 0 || slices.ContainsFunc(references, isFromAnother) {
		return nil
	}
	return references[0].unit
}

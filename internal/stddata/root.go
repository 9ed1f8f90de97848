package stddata

import (
	"debug/dwarf"
	"encoding/binary"
	"slices"

	"github.com/dwarfdump/dwarfdump/internal/base/work"
	"github.com/dwarfdump/dwarfdump/internal/decode/die"
	"github.com/dwarfdump/dwarfdump/internal/decode/lists"
	"github.com/dwarfdump/dwarfdump/internal/decode/unitindex"
	"github.com/dwarfdump/dwarfdump/internal/decode/wire"
	"github.com/dwarfdump/dwarfdump/internal/meaning/spans"
	"github.com/dwarfdump/dwarfdump/internal/program"
)

// rewriteRoot encodes a unit's root anew if it must change. The new root must fit between the unit's header
// in the Data and the root's first child, since no entry may move. The root of a split unit takes on its
// skeleton's attributes. They use the bytes of the dwo ID, which the Data leaves out of the unit's header or
// root. If the new root does not fit, that is an error, unless only its ranges or DW_AT_entry_pc were to
// change: then the old root stays.
func (w *entryWriter) rewriteRoot() error {
	u, root := w.unit, w.root
	split, err := u.Split()
	if err != nil {
		return err
	}
	required := getsPlainHeader(u) || split != nil || w.isFalseSkeleton
	if !root.Valid() {
		return w.fillEmptyUnit()
	}
	falseBase, err := hasFalseBase(root)
	if err != nil {
		return err
	}
	if !required && !w.hasNewRanges && !falseBase {
		return nil
	}
	w.begin()
	tag := root.Tag()
	if w.isFalseSkeleton {
		tag = dwarf.TagCompileUnit
	}
	switch { // keep copies the root's attributes, except those that it is given
	case split != nil:
		// The skeleton loses its ranges and line table. Otherwise SeekPC would return it in place of its
		// split unit, and each row would come twice.
		tag = dwarf.TagSkeletonUnit
		w.keep(root, dwarf.AttrHighpc, dwarf.AttrRanges, dwarf.AttrStmtList)
	case u.Skeleton() != nil:
		err = w.mergeSkeleton(root)
	case u.Sections.IsDWO:
		w.keep(root, dwarf.AttrStrOffsetsBase)
		w.addOffset(dwarf.AttrStrOffsetsBase, w.stringTables.of[u].newBase)
	case w.hasNewRanges || w.hasDropped:
		w.replaceRanges(root)
	default:
		w.keep(root)
	}
	if err != nil {
		return err
	}
	if falseBase {
		w.attrs = slices.DeleteFunc(w.attrs, func(a newAttr) bool { return a.attr == dwarf.AttrEntrypc })
	}
	start := min(headerSize(u), root.End-u.Offset)
	if !w.write(tag, root.Abbrev.Children, start, root.End-u.Offset) && required {
		return root.Errorf("the root has no room for the attributes that it needs in one Data")
	}
	return nil
}

// hasFalseBase reports whether debug/dwarf would count the unit's range lists from the wrong address. The
// standard says to count from the root's DW_AT_low_pc, but debug/dwarf prefers DW_AT_entry_pc.
func hasFalseBase(root program.Entry) (bool, error) {
	v, ok := root.Value(dwarf.AttrEntrypc)
	if !ok || v.IsConstant() {
		return false, nil
	}
	entry, err := root.Unit.Address(&v)
	if err != nil {
		return false, work.UnlessDamage(err)
	}
	base, ok, err := root.Unit.BaseAddress()
	return ok && base != entry, work.UnlessDamage(err)
}

// fillEmptyUnit writes a root, an empty DW_TAG_partial_unit, into a unit that has only null entries.
// Reader.SeekPC would give up at such a unit, and never reach the later ones.
func (w *entryWriter) fillEmptyUnit() error {
	u, start := w.unit, headerSize(w.unit)
	if uint64(len(w.out)) < start {
		return u.Section.Errorf(u.Offset, "the split unit is empty")
	}
	if getsPlainHeader(u) {
		clear(w.out[start:])
	}
	if entries := w.out[start:]; len(entries) == 0 || !wire.AllZeros(entries) {
		return nil
	}
	w.table = new(abbrevTable)
	code, _ := w.codeFor(append(appendAbbrevHead(nil, dwarf.TagPartialUnit, false), 0, 0), 1)
	w.patches = append(w.patches, patch{w.start + start, []byte{byte(code)}})
	return nil
}

// replaceRanges gives the root a new range list, which holds w.rootRanges. It keeps DW_AT_low_pc, since the
// unit's other lists count from there.
func (w *entryWriter) replaceRanges(root program.Entry) {
	w.keep(root, dwarf.AttrHighpc, dwarf.AttrRanges, dwarf.AttrStmtList)
	if v, ok := root.Value(dwarf.AttrStmtList); ok { // added again so that it may become an implicit constant
		w.addOffset(dwarf.AttrStmtList, w.linesOffset(w.unit, v.Uint))
	}
	w.addRanges(w.rootRanges)
}

// addRanges adds a range list to the Data, and gives the new root a DW_AT_ranges that names it.
func (w *entryWriter) addRanges(list []spans.Span) {
	a := newAttr{attr: dwarf.AttrRanges, form: w.offsetForm()}
	if versionInData(w.unit) >= 5 {
		a.number = int64(w.rngLists.end())
		w.rngLists.extra = w.appendList(w.rngLists.extra, list, w.unit.AddrSize)
	} else { // before version 5 debug/dwarf also accepts a constant as the offset, so the value may be stored in the abbreviation to save bytes
		a.number, a.foldable = int64(w.ranges.end()), true
		w.ranges.extra = w.appendOldList(w.ranges.extra, list, w.unit.AddrSize)
	}
	w.add(a, w.append(w.values, uint64(a.number), w.unit.OffsetSize))
}

// mergeSkeleton builds the root of a split unit from its own attributes and its skeleton's. It adds the line table,
// the directory, the ranges, and the offsets at which the unit's strings, addresses and range lists start.
func (w *entryWriter) mergeSkeleton(root program.Entry) error {
	u := w.unit
	skeleton, err := u.Skeleton().Root()
	if err != nil {
		return err
	}
	w.keep(root, dwarf.AttrDwoName, die.AttrGNUDwoName, dwarf.AttrStmtList, dwarf.AttrLowpc, dwarf.AttrHighpc,
		dwarf.AttrRanges, dwarf.AttrStrOffsetsBase, dwarf.AttrAddrBase, dwarf.AttrRnglistsBase)
	w.addOffset(dwarf.AttrStrOffsetsBase, w.stringTables.of[u].newBase)
	base, err := w.addrBase()
	if err != nil {
		return err
	}
	w.addOffset(dwarf.AttrAddrBase, base)
	if section := u.Sections.RngLists; section.Size > 0 {
		start := w.rngLists.starts[section] + u.Part(unitindex.RngLists).Offset
		w.addOffset(dwarf.AttrRnglistsBase, start+lists.HeaderSize(u.OffsetSize))
	} else if v, ok := skeleton.Value(dwarf.AttrRnglistsBase); ok {
		w.addOffset(dwarf.AttrRnglistsBase, w.rngLists.starts[skeleton.Unit.Sections.RngLists]+v.Uint)
	}
	if v, ok := skeleton.Value(dwarf.AttrStmtList); ok {
		w.addOffset(dwarf.AttrStmtList, w.linesOffset(skeleton.Unit, v.Uint))
	}
	dir, err := skeleton.String(dwarf.AttrCompDir)
	if err != nil {
		return err
	}
	if dir != nil && !root.Has(dwarf.AttrCompDir) {
		index := w.stringTables.of[u].add(w.str.addString(string(dir)))
		w.addIndex(newAttr{attr: dwarf.AttrCompDir}, die.FormStrx1, index)
	}
	return w.mergeAddresses(skeleton)
}

// mergeAddresses gives a split root its skeleton's base address and ranges.
func (w *entryWriter) mergeAddresses(skeleton program.Entry) error {
	low, hasLow, err := skeleton.Unit.BaseAddress()
	if err != nil {
		return err
	}
	replaced := w.hasNewRanges || w.hasDropped
	high, hasHigh := skeleton.Value(dwarf.AttrHighpc)
	hasHigh = hasHigh && !replaced
	if hasLow {
		index, err := w.addAddress(low)
		if err != nil {
			return err
		}
		w.addIndex(newAttr{attr: dwarf.AttrLowpc, optional: low == 0 && !hasHigh}, die.FormAddrx1, index)
	}
	if hasLow && hasHigh {
		size := high.Uint
		if !high.IsConstant() {
			end, err := skeleton.Unit.Address(&high)
			if err != nil {
				return err
			}
			size = end - low
		}
		w.add(newAttr{attr: dwarf.AttrHighpc, form: die.FormImplicitConst, number: int64(size)}, w.values)
	}
	if replaced {
		w.addRanges(w.rootRanges)
		return nil
	}
	v, ok := skeleton.Value(dwarf.AttrRanges)
	if !ok || !skeleton.Unit.IsRangeList(&v) {
		return nil
	}
	start, err := skeleton.Unit.ListStart(&v)
	if err != nil {
		return err
	}
	list, err := w.readList(skeleton, start)
	w.addRanges(list)
	return err
}

// indexRanges shortens the root of a split unit by naming its new range list with DW_FORM_rnglistx, which is
// narrower than an offset. It returns the number of bytes that this saves.
func (w *entryWriter) indexRanges() int {
	find := func(attr dwarf.Attr) int {
		return slices.IndexFunc(w.attrs, func(a newAttr) bool { return a.attr == attr })
	}
	at := find(dwarf.AttrRanges)
	if at < 0 || w.unit.Skeleton() == nil {
		return 0
	}
	if find(dwarf.AttrRnglistsBase) < 0 {
		w.add(newAttr{attr: dwarf.AttrRnglistsBase, form: die.FormImplicitConst, number: w.attrs[at].number}, w.values)
	}
	base, list := uint64(w.attrs[find(dwarf.AttrRnglistsBase)].number), uint64(w.attrs[at].number)
	if base > list {
		return 0
	}
	index := w.addSlot(&w.rngLists, base, list-base, w.unit.OffsetSize)
	w.attrs = slices.Delete(w.attrs, at, at+1)
	start := len(w.values)
	w.add(newAttr{attr: dwarf.AttrRanges, form: die.FormRnglistx}, binary.AppendUvarint(w.values, index))
	return int(w.unit.OffsetSize) - (len(w.values) - start)
}

package stddata

import (
	"debug/dwarf"
	"encoding/binary"
	"slices"

	"github.com/dwarfdump/dwarfdump/internal/decode/die"
	"github.com/dwarfdump/dwarfdump/internal/meaning/types"
	"github.com/dwarfdump/dwarfdump/internal/program"
)

// An edit describes the repair of one entry, for when changing its abbreviation is not enough.
type edit struct {
	entry         program.Entry
	tag           dwarf.Tag      // the entry's tag in the Data
	gained        []constantAttr // the attributes that it gains
	removed       []dwarf.Attr   // the attributes whose original values it loses
	target        program.Key    // the new target of DW_AT_type; zero if that does not change
	wrapsChildren bool           // the children move under a new entry with the tag tagChildren
	optional      bool           // the edit may be skipped for lack of room: Data.Type then gives a size of -1, not a wrong one
}

// tagChildren is DW_TAG_lo_user, which no compiler writes. An entry with this tag holds the
// children of the member before it, since Data.Type leaves out a member that has children.
const tagChildren dwarf.Tag = 0x4080

// set gives the entry attributes with constant values, in place of any values that it has for them.
func (e *edit) set(attrs ...constantAttr) {
	for _, n := range attrs {
		if n.attr != 0 {
			e.remove(n.attr)
			e.gained = append(e.gained, n)
		}
	}
}

// remove takes an attribute away.
func (e *edit) remove(attr dwarf.Attr) {
	e.gained = slices.DeleteFunc(e.gained, func(n constantAttr) bool { return n.attr == attr })
	e.removed = append(e.removed, attr)
}

// An editList holds the edits of one unit, at most one for each entry.
type editList struct {
	rules typeRules
	all   []edit
	index map[uint64]int // in all, by the offset of the entry
}

// of returns the edit of an entry, and starts one if there is none. The pointer is valid until the
// next call. If r has met damage, whatever the caller worked out with r is meaningless, so the
// result is then an edit that is never carried out.
func (list *editList) of(r *types.Reader, e program.Entry) *edit {
	if r.Err() != nil {
		return new(edit)
	}
	i, ok := list.index[e.Offset]
	if !ok {
		if list.index == nil {
			list.index = map[uint64]int{}
		}
		tag, gained := list.rules.repaired(e.Abbrev)
		e.Abbrev = e.Abbrev.Clone() // the table's memory may be reused after this pass
		i, list.all = len(list.all), append(list.all, edit{entry: e, tag: tag})
		list.index[e.Offset] = i
		list.all[i].set(gained)
		const editCost = 256 // about the bytes for each attribute, here and in the Data's abbreviations
		r.Spend(editCost * int64(1+len(e.Abbrev.Specs)))
	}
	return &list.all[i]
}

// repairSize adds the edit, if any is needed, that makes Data.Type give t its true size, or -1 if
// that is unknown.
func (list *editList) repairSize(r *types.Reader, t program.Entry) {
	given := int64(types.Unknown) // the size that Data.Type would give without an edit
	if tag, gained := list.rules.repaired(t.Abbrev); gained.attr == dwarf.AttrByteSize {
		given = gained.value
	} else if tag == dwarf.TagPointerType {
		given = list.rules.addressSize
	}
	switch size := r.Size(t); size {
	case given:
	case types.Unknown:
		list.of(r, t).remove(dwarf.AttrByteSize)
	default:
		list.of(r, t).set(constantAttr{dwarf.AttrByteSize, size})
	}
}

// rewriteTypes carries out the unit's edits. The optional ones come last, since short codes can run out.
func (w *entryWriter) rewriteTypes() error {
	for _, optional := range []bool{false, true} {
		for i := range w.edits.all {
			if e := &w.edits.all[i]; e.optional == optional {
				if err := w.rewriteType(e); err != nil {
					return err
				}
			}
		}
	}
	w.edits = editList{}
	return nil
}

// rewriteType carries out one edit. If the entry has no room, it tries in turn to do without the
// new target, to free a short code, and to relabel an alias as a typedef. It fails if none of those
// helps, unless the edit is optional.
func (w *entryWriter) rewriteType(e *edit) error {
	if e.target.Unit != nil {
		if done, err := w.retarget(e); done || err != nil {
			return err
		}
	}
	// Doing without the new target is safe: DW_AT_type then leads to a declaration, which Data.Type marks as incomplete.
	if !w.changesMoreThanType(e) || w.table.typedefs[e.entry.Abbrev.Code] || w.writeEdit(e, nil) {
		return nil
	}
	if err := w.freeShortCodes(); err != nil {
		return err
	}
	switch {
	case w.writeEdit(e, nil), e.optional:
		return nil
	case isUnsupportedAlias(e.tag): // Data.Type follows a typedef, and so finds the size
		return w.relabelAsTypedef(e.entry.Abbrev.Code)
	}
	return e.entry.Errorf("the entry has no room for the repair without which Data.Type would misread it")
}

// changesMoreThanType reports whether an edit changes anything besides its entry's DW_AT_type.
func (w *entryWriter) changesMoreThanType(e *edit) bool {
	tag, _ := w.repaired(e.entry.Abbrev)
	return e.tag != tag || len(e.gained)+len(e.removed) > 0 || e.wrapsChildren
}

// retarget carries out an edit that has a target, and reports whether the entry had room for that.
// If only a DW_FORM_ref4 changes, it patches just those four bytes.
func (w *entryWriter) retarget(e *edit) (bool, error) {
	target, err := w.offsets.at(e.target.Unit, e.target.Offset)
	if err != nil {
		return false, err
	}
	reference := w.append(nil, target-w.start, 4)
	if v, _ := e.entry.Value(dwarf.AttrType); !w.changesMoreThanType(e) && w.form(v.Attr, v.Form) == die.FormRef4 &&
		specOf(e.entry.Abbrev, dwarf.AttrType).Form != die.FormIndirect {
		w.patches = append(w.patches, patch{w.start + v.Offset - w.unit.Offset, reference})
		return true, nil
	}
	return w.writeEdit(e, reference), nil
}

// writeEdit encodes the entry again, and reports whether it fits. If reference is not nil, it is
// the new value of DW_AT_type, in DW_FORM_ref4.
func (w *entryWriter) writeEdit(e *edit, reference []byte) bool {
	w.begin()
	for _, n := range e.gained {
		w.add(newAttr{attr: n.attr, form: die.FormImplicitConst, number: n.value}, w.values)
	}
	if reference == nil {
		w.keep(e.entry, e.removed...)
	} else {
		w.keep(e.entry, append(slices.Clip(e.removed), dwarf.AttrType)...)
		w.add(newAttr{attr: dwarf.AttrType, form: die.FormRef4}, append(w.values, reference...))
	}
	for i := range w.attrs {
		w.attrs[i].optional = w.attrs[i].attr == dwarf.AttrSibling
	}
	start, end := e.entry.Offset-w.unit.Offset, e.entry.End-w.unit.Offset
	if !e.wrapsChildren {
		return w.write(e.tag, e.entry.Abbrev.Children, start, end)
	}
	return w.writeWithWrapper(e.tag, start, end, maxCodeSize) || w.writeWithWrapper(e.tag, start, end, 1)
}

// writeWithWrapper writes two entries in the bytes of one member: the member without children, and
// then an entry with tagChildren, which is only a code of at most codeSize bytes. The member's
// children follow, and so become that entry's. It reports whether both fit.
func (w *entryWriter) writeWithWrapper(tag dwarf.Tag, start, end uint64, codeSize int) bool {
	code, ok := w.codeFor(append(appendAbbrevHead(nil, tagChildren, true), 0, 0), min(codeSize, int(end-start)))
	wrapper := binary.AppendUvarint(nil, code)
	split := end - uint64(len(wrapper))
	if !ok || !w.write(tag, false, start, split) {
		return false
	}
	w.patches = append(w.patches, patch{w.start + split, wrapper})
	return true
}

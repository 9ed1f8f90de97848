package link

import (
	"debug/dwarf"
	"slices"

	"github.com/dwarfdump/dwarfdump/internal/decode/die"
	"github.com/dwarfdump/dwarfdump/internal/meaning/types"
	"github.com/dwarfdump/dwarfdump/internal/program"
)

// A number is a constant that an entry or an abbreviation gains, in place of any that it has.
type number struct {
	attr  dwarf.Attr
	value int64
}

// retyped returns the tag that Data.Type needs for the entries of an abbreviation, and the number
// that they all gain, if any.
func (ul *unitLinker) retyped(a *die.Abbrev) (dwarf.Tag, number) {
	var sized number
	if !a.Has(dwarf.AttrByteSize) {
		sized = number{dwarf.AttrByteSize, ul.pointerSize}
	}
	switch a.Tag {
	case dwarf.TagPointerType, dwarf.TagReferenceType, dwarf.TagRvalueReferenceType:
		if ul.pointerSize == int64(ul.unit.AddrSize) { // which Data.Type assumes
			sized = number{}
		}
		return dwarf.TagPointerType, sized
	case dwarf.TagPtrToMemberType: // a pointer to a member function gets its own size
		return dwarf.TagUnspecifiedType, sized
	case dwarf.TagUnspecifiedType:
		if a.Has(dwarf.AttrName) { // nullptr_t is the only one that is ever stored
			return a.Tag, sized
		}
	case dwarf.TagStringType, dwarf.TagSetType, dwarf.TagFileType:
		return dwarf.TagUnspecifiedType, number{}
	case dwarf.TagAtomicType, dwarf.TagImmutableType, dwarf.TagPackedType, dwarf.TagSharedType, dwarf.TagTemplateAlias:
		return dwarf.TagTypedef, number{}
	case dwarf.TagInheritance:
		if !a.Has(dwarf.AttrVirtuality) {
			return dwarf.TagMember, number{}
		}
	case dwarf.TagMember:
		if isStatic(a) { // as version 5 writes it
			return dwarf.TagVariable, number{}
		}
	case dwarf.TagBaseType:
		i := slices.IndexFunc(a.Specs, func(s die.Spec) bool { return s.Attr == dwarf.AttrEncoding })
		if i < 0 || a.Specs[i].Form == die.FormImplicitConst && !isKnownEncoding(uint64(a.Specs[i].Const)) {
			return a.Tag, unsigned
		}
	}
	return a.Tag, number{}
}

func isStatic(a *die.Abbrev) bool { return a.Has(dwarf.AttrDeclaration) || a.Has(dwarf.AttrExternal) }

var unsigned = number{dwarf.AttrEncoding, int64(types.Unsigned)}

// isKnownEncoding reports whether Data.Type accepts it: it knows those of version 2.
func isKnownEncoding(encoding uint64) bool {
	return uint64(types.Address) <= encoding && encoding <= uint64(types.UnsignedChar)
}

// An edit says how one entry must differ from what retyped makes of it.
type edit struct {
	entry   program.Entry
	tag     dwarf.Tag
	numbers []number
	dropped []dwarf.Attr
	target  program.Key // for DW_AT_type; zero if that stays
}

func (ul *unitLinker) newEdit(e program.Entry) edit {
	tag, _ := ul.retyped(e.Abbrev)
	e.Abbrev = e.Abbrev.Clone() // the table may be borrowed
	return edit{entry: e, tag: tag}
}

// rewriteTypes carries out the unit's edits. An entry that has no room for one stays as it is.
func (w *entryWriter) rewriteTypes() error {
	for i := range w.edits {
		if err := w.rewriteType(&w.edits[i]); err != nil {
			return err
		}
	}
	w.edits = nil
	return nil
}

func (w *entryWriter) rewriteType(e *edit) (err error) {
	if err := w.begin(); err != nil {
		return err
	}
	var target uint64
	if e.target.Unit != nil {
		if target, err = w.offsets.at(e.target.Unit, e.target.Offset); err != nil {
			return err
		}
		if w.aimInPlace(e, target) {
			return nil
		}
		e.dropped = append(e.dropped, dwarf.AttrType)
	}
	for _, n := range e.numbers {
		e.dropped = append(e.dropped, n.attr)
	}
	w.keep(e.entry, e.dropped...)
	for i := range w.attrs {
		a := &w.attrs[i]
		a.optional = a.attr == dwarf.AttrContainingType || a.attr == dwarf.AttrSibling ||
			a.attr == dwarf.AttrType && e.tag == dwarf.TagSubrangeType
	}
	if e.target.Unit != nil {
		w.add(newAttr{attr: dwarf.AttrType, form: die.FormRef4}, w.append(w.values, target-w.start, 4))
	}
	for _, n := range e.numbers {
		w.add(newAttr{attr: n.attr, form: die.FormImplicitConst, number: n.value}, w.values)
	}
	w.write(e.entry, e.tag, e.entry.Offset-w.unit.Offset)
	return nil
}

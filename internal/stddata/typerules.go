package stddata

import (
	"debug/dwarf"
	"slices"

	"github.com/dwarfdump/dwarfdump/internal/decode/die"
	"github.com/dwarfdump/dwarfdump/internal/meaning/language"
	"github.com/dwarfdump/dwarfdump/internal/meaning/types"
	"github.com/dwarfdump/dwarfdump/internal/program"
)

// Data.Type knows little more than the C types of DWARF 2, and misreads the rest. Most of that can be
// repaired by stating what the compiler left implied, such as the size of a reference. If all the
// entries of an abbreviation need the same repair, the rules in this file change the abbreviation.
// Any other entry is found by a typeFinder, and gets an edit.

// typeRules decide the repairs that are made to whole abbreviations of a unit.
type typeRules struct {
	relabel        bool  // Options.RepairTypes
	mayBeCPlusPlus bool  // the unit's language is C++, or is not stated
	pointerSize    int64 // the true size of a pointer that states none
	addressSize    int64 // the size that Data.Type assumes for such a pointer
}

// typeRulesOf returns the rules for a unit whose root has been read.
func typeRulesOf(u *program.Unit, options Options) typeRules {
	code := language.Of(u)
	return typeRules{
		relabel:        options.RepairTypes,
		mayBeCPlusPlus: code == language.CPlusPlus || code == 0, // a partial unit names no language
		pointerSize:    types.PointerSize(program.Entry{Unit: u}),
		addressSize:    int64(u.AddrSize),
	}
}

// A constantAttr is an attribute with a constant value, which an entry or an abbreviation gains in place
// of any value that it has for that attribute. The zero value stands for no attribute.
type constantAttr struct {
	attr  dwarf.Attr
	value int64
}

// repaired returns the tag that the entries of an abbreviation have in the Data, and the attribute
// that they all gain, if any. A gained size may be right only for most of them: a pointer to a
// member function is larger than one to a data member. Edits then correct the others.
func (r typeRules) repaired(a *die.Abbrev) (dwarf.Tag, constantAttr) {
	tag := a.Tag
	if r.relabel {
		tag = relabelled(a)
	}
	pointerSized := false
	switch a.Tag {
	case dwarf.TagPointerType, dwarf.TagReferenceType, dwarf.TagRvalueReferenceType:
		pointerSized = tag != dwarf.TagPointerType || r.pointerSize != r.addressSize
	case dwarf.TagPtrToMemberType:
		pointerSized = true
	case dwarf.TagUnspecifiedType: // in C++, nearly always nullptr_t
		pointerSized = r.mayBeCPlusPlus && a.Has(dwarf.AttrName)
	case dwarf.TagMember:
		if isStatic(a) { // version 5 writes a static member as a variable
			return dwarf.TagVariable, constantAttr{}
		}
	case dwarf.TagBaseType:
		if spec := specOf(a, dwarf.AttrEncoding); spec.Attr == 0 || spec.Form == die.FormImplicitConst {
			return repairedEncoding(uint64(spec.Const))
		}
	}
	if pointerSized && !a.Has(dwarf.AttrByteSize) {
		return tag, constantAttr{dwarf.AttrByteSize, r.pointerSize}
	}
	return tag, constantAttr{}
}

// mayAlias reports whether the entries of an abbreviation are stubs that may become typedefs of
// their types. A stub with children becomes one only with RepairTypes, because code that walks the entries
// with a Reader would then find those children inside a typedef, not inside a class.
func (r typeRules) mayAlias(a *die.Abbrev) bool {
	return a.Has(dwarf.AttrSignature) && !a.Has(dwarf.AttrType) && (!a.Children || r.relabel)
}

// relabelled returns the tag that an abbreviation gets with RepairTypes: the nearest that Data.Type
// knows.
func relabelled(a *die.Abbrev) dwarf.Tag {
	switch a.Tag {
	case dwarf.TagReferenceType, dwarf.TagRvalueReferenceType:
		return dwarf.TagPointerType
	case dwarf.TagPtrToMemberType, dwarf.TagStringType, dwarf.TagSetType, dwarf.TagFileType:
		return dwarf.TagUnspecifiedType
	case dwarf.TagInheritance:
		if !a.Has(dwarf.AttrVirtuality) {
			return dwarf.TagMember
		}
	}
	if isUnsupportedAlias(a.Tag) {
		return dwarf.TagTypedef
	}
	return a.Tag
}

// isUnsupportedAlias reports whether a tag is that of a typedef or qualifier which Data.Type does not follow.
func isUnsupportedAlias(tag dwarf.Tag) bool {
	switch tag {
	case dwarf.TagTypedef, dwarf.TagConstType, dwarf.TagVolatileType, dwarf.TagRestrictType:
		return false
	}
	return types.IsAliasTag(tag)
}

// repairedEncoding returns the tag and the attribute that a base type of that DW_AT_encoding needs.
// Data.Type fails on any encoding that is newer than version 2, so a character encoding becomes
// DW_ATE_unsigned, and a type of any other becomes an unspecified type.
func repairedEncoding(encoding uint64) (dwarf.Tag, constantAttr) {
	switch {
	case uint64(types.Address) <= encoding && encoding <= uint64(types.UnsignedChar):
		return dwarf.TagBaseType, constantAttr{}
	case uint64(types.UTF) <= encoding && encoding <= uint64(types.ASCII):
		return dwarf.TagBaseType, constantAttr{dwarf.AttrEncoding, int64(types.Unsigned)}
	}
	return dwarf.TagUnspecifiedType, constantAttr{}
}

// isStatic reports whether the members of an abbreviation have a flag that marks a static
// member. The flag may still be 0 in some entry: visitField checks that.
func isStatic(a *die.Abbrev) bool { return a.Has(dwarf.AttrDeclaration) || a.Has(dwarf.AttrExternal) }

// specOf returns how an abbreviation encodes an attribute, or the zero Spec if it lacks that.
func specOf(a *die.Abbrev, attr dwarf.Attr) die.Spec {
	if i := slices.IndexFunc(a.Specs, func(s die.Spec) bool { return s.Attr == attr }); i >= 0 {
		return a.Specs[i]
	}
	return die.Spec{}
}

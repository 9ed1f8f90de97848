package stddata

import (
	"debug/dwarf"
	"math"

	"github.com/dwarfdump/dwarfdump/internal/base/work"
	"github.com/dwarfdump/dwarfdump/internal/decode/die"
	"github.com/dwarfdump/dwarfdump/internal/meaning/language"
	"github.com/dwarfdump/dwarfdump/internal/meaning/naming"
	"github.com/dwarfdump/dwarfdump/internal/meaning/types"
	"github.com/dwarfdump/dwarfdump/internal/program"
)

// typeFindings holds what the pass over a unit's entries learns of its types.
type typeFindings struct {
	edits editList

	// These can be acted on only once every unit has been seen: see definitions.go.
	definitions    []definition
	completions    []completion
	unsizedAliases []uint64 // the offsets of aliases, such as _Atomic, that Data.Type does not follow and so cannot size
}

// A typeFinder makes the one pass over all the entries of a unit. It finds damage, and the entries
// that Data.Type would misread. For speed, a die.Skimmer picks one value from each entry that might
// need a repair, and the entry is decoded in full only if that value does not rule a repair out.
// One goroutine may use a typeFinder for many units.
type typeFinder struct {
	types               *types.Reader
	skimmer, cxxSkimmer die.Skimmer

	typeFindings
	unit     *program.Unit
	table    *die.Table
	fromZero bool                  // whether the arrays of the unit's language start at 0
	fields   [256]lastField        // the latest field at each depth, by Pick.Depth
	parents  []program.KnownParent // the parent of each struct, class, union and namespace
	acyclic  map[program.Key]bool  // types from which checkChain has found an end
	cycle    error                 // set by checkChain
}

func newTypeFinder(r *types.Reader) *typeFinder {
	return &typeFinder{types: r, skimmer: die.Skimmer{Wants: wantsForTypes}, cxxSkimmer: die.Skimmer{Wants: wantsForCxx},
		acyclic: map[program.Key]bool{}}
}

// wantsForTypes tells a die.Skimmer which values to pick in a unit that is not C++. It picks one value of
// each entry that may need a repair, since a second would take the entry off the Skimmer's fast path.
func wantsForTypes(a *die.Abbrev, attr dwarf.Attr) bool {
	switch a.Tag {
	case dwarf.TagMember, dwarf.TagInheritance:
		return attr == pickedAttrOfField(a)
	case dwarf.TagArrayType:
		return attr == dwarf.AttrType
	case dwarf.TagSubrangeType:
		return (attr == dwarf.AttrUpperBound || attr == dwarf.AttrLowerBound) && !a.Has(dwarf.AttrCount)
	case dwarf.TagBaseType:
		return attr == dwarf.AttrEncoding
	case dwarf.TagPointerType, dwarf.TagReferenceType, dwarf.TagRvalueReferenceType:
		return attr == dwarf.AttrAddrClass && !a.Has(dwarf.AttrByteSize)
	case dwarf.TagPtrToMemberType, dwarf.TagUnspecifiedType, dwarf.TagEnumerationType:
		return isFirstAttr(a, attr) && !a.Has(dwarf.AttrByteSize) && !a.Has(dwarf.AttrSignature)
	case dwarf.TagStringType:
		return attr == dwarf.AttrByteSize && a.Has(dwarf.AttrStringLength)
	}
	return attr == dwarf.AttrType && types.IsAliasTag(a.Tag)
}

// wantsForCxx also picks classes and namespaces, which are needed to find the definition of a
// declared class.
func wantsForCxx(a *die.Abbrev, attr dwarf.Attr) bool {
	if naming.IsRecord(a.Tag) || a.Tag == dwarf.TagNamespace {
		return isFirstAttr(a, attr)
	}
	return wantsForTypes(a, attr)
}

// isFirstAttr reports whether attr comes first in a. A Skimmer yields only entries from which it picks
// a value, so this is the value to pick where only the entry is needed.
func isFirstAttr(a *die.Abbrev, attr dwarf.Attr) bool { return attr == a.Specs[0].Attr }

// find passes over a unit. It fails if the entries do not decode, or if a type is defined in terms
// of itself. Other damage, such as a reference to nowhere, is left for debug/dwarf to report to
// whoever reads there.
func (f *typeFinder) find(u *program.Unit, table *die.Table, rules typeRules) (typeFindings, error) {
	f.typeFindings, f.unit, f.table = typeFindings{edits: editList{rules: rules}}, u, table
	f.parents, f.cycle = f.parents[:0], nil
	lower, known := language.Of(u).LowerBound()
	f.fromZero = known && lower == 0
	f.types.Reset()
	f.types.UseTable(u, table)
	defer f.types.UseTable(nil, nil)
	clear(f.fields[:])

	if u.IsTypeUnit() { // a cycle may run through a stub of this unit's type
		f.checkChain(f.entryAt(u.Offset + u.TypeOffset))
	}
	skimmer := &f.skimmer
	if rules.mayBeCPlusPlus {
		skimmer = &f.cxxSkimmer
	}
	for picks := range skimmer.Skim(&u.Unit, table) {
		for i := range picks {
			p := &picks[i]
			if !rules.mayBeCPlusPlus && f.isPlainField(p) {
				continue // half of all entries in C
			}
			if f.visit(p); f.types.Err() != nil {
				if err := work.UnlessDamage(f.types.Err()); err != nil {
					return typeFindings{}, err
				}
				f.types.Reset()
			}
		}
	}
	if err := skimmer.Err(); err != nil {
		return typeFindings{}, err
	}
	u.SetParents(f.parents)
	return f.typeFindings, f.cycle
}

// visit records the repairs, if any, that the entry of a pick needs.
func (f *typeFinder) visit(p *die.Pick) {
	rules := &f.edits.rules
	switch a := f.abbrevAt(p.Entry); a.Tag {
	case dwarf.TagMember, dwarf.TagInheritance:
		if rules.mayBeCPlusPlus || !f.isPlainUnionMember(a, p) {
			f.visitField(p)
		}
	case dwarf.TagSubrangeType:
		f.visitSubrange(p)
	case dwarf.TagBaseType:
		tag, gained := repairedEncoding(p.Uint)
		if p.Form != die.FormImplicitConst && (tag != a.Tag || gained.attr != 0) {
			e := f.edit(f.entryAt(p.Entry))
			e.tag = tag
			e.set(gained)
		}
	case dwarf.TagStringType: // before version 5, DW_AT_byte_size is the size of the string's length field
		if p.Class == die.ClassConstant {
			e := f.edit(f.entryAt(p.Entry))
			e.remove(dwarf.AttrByteSize)
			e.set(constantAttr{dwarf.AttrStringLengthByteSize, int64(p.Uint)})
		}
	case dwarf.TagStructType, dwarf.TagClassType, dwarf.TagUnionType, dwarf.TagInterfaceType, dwarf.TagNamespace:
		f.parents = append(f.parents, program.KnownParent{Child: p.Entry, Parent: p.Parent})
		if a.Has(dwarf.AttrByteSize) {
			f.noteDefinition(f.entryAt(p.Entry))
		}
	case dwarf.TagPointerType, dwarf.TagReferenceType, dwarf.TagRvalueReferenceType,
		dwarf.TagPtrToMemberType, dwarf.TagUnspecifiedType, dwarf.TagEnumerationType:
		f.edits.repairSize(f.types, f.entryAt(p.Entry))
	default: // an array or an alias
		if !rules.relabel && isUnsupportedAlias(a.Tag) && !a.Has(dwarf.AttrByteSize) {
			f.unsizedAliases = append(f.unsizedAliases, p.Entry)
		}
		if f.mayStartCycle(p) {
			f.checkChain(f.entryAt(p.Entry))
		}
	}
}

// visitSubrange repairs a DW_TAG_subrange_type. Data.Type takes the count of an array's dimension
// to be its upper bound plus one, so a dimension for which that is wrong gains DW_AT_count. A
// subrange that is a type of its own, as in Ada and Pascal, gains its size.
func (f *typeFinder) visitSubrange(p *die.Pick) {
	mayWrap := p.Uint >= math.MaxUint16 && p.Uint&(p.Uint+1) == 0 // all ones, which may stand for -1
	isDimension := f.abbrevAt(p.Parent).Tag == dwarf.TagArrayType
	if isDimension && p.Attr == dwarf.AttrUpperBound && f.fromZero && !mayWrap {
		return
	}
	e := f.entryAt(p.Entry)
	if !isDimension {
		if !e.Has(dwarf.AttrByteSize) {
			f.edits.repairSize(f.types, e)
		}
		return
	}
	upper, ok := e.Constant(dwarf.AttrUpperBound)
	if count := f.types.Subrange(e).Count; ok && count != int64(upper)+1 {
		f.edit(e).set(constantAttr{dwarf.AttrCount, count})
	}
}

func (f *typeFinder) edit(e program.Entry) *edit { return f.edits.of(f.types, e) }

// abbrevAt returns the abbreviation of the unit's entry at off, or one with the tag 0 if none lies there.
func (f *typeFinder) abbrevAt(off uint64) *die.Abbrev {
	if a := f.unit.AbbrevAt(f.table, off); a != nil {
		return a
	}
	return die.NoAbbrev
}

// entryAt returns the unit's entry at off, or the zero Entry if none lies there.
func (f *typeFinder) entryAt(off uint64) program.Entry {
	e, err := f.unit.ReadPicked(f.table, off)
	if err != nil || e.Abbrev == nil {
		return program.Entry{}
	}
	return program.Entry{Entry: e, Unit: f.unit}
}

// typeOf returns the entry that e's DW_AT_type points at, which may be a stub.
func (f *typeFinder) typeOf(e program.Entry) program.Entry {
	return f.types.Check(f.types.Ref(e, dwarf.AttrType))
}

package link

import (
	"debug/dwarf"
	"math"
	"slices"

	"github.com/dwarfdump/dwarfdump/internal/decode/die"
	"github.com/dwarfdump/dwarfdump/internal/decode/expr"
	"github.com/dwarfdump/dwarfdump/internal/language"
	"github.com/dwarfdump/dwarfdump/internal/meaning/types"
	"github.com/dwarfdump/dwarfdump/internal/program"
)

// A typeFinder skims units for the entries that Data.Type misreads. It decodes only those that
// one picked value puts under suspicion.
type typeFinder struct {
	*unitLinker
	types   *types.Reader
	skimmer die.Skimmer
	table   *die.Table
	edited  map[uint64]int // from an entry's offset to its index in edits
	records [256]record    // by Pick.Depth
}

// A record is a struct, class or union as far as it has been skimmed.
type record struct {
	entry  uint64
	last   uint64 // the field before; 0 if there is none, or it is a bit-field
	offset int64  // that Data.Type gives it
}

// wantsOfTypes picks at most one value of the most common entries, which keeps skimming fast.
func wantsOfTypes(a *die.Abbrev, attr dwarf.Attr) bool {
	switch a.Tag {
	case dwarf.TagStructType, dwarf.TagClassType, dwarf.TagUnionType:
		return attr == dwarf.AttrByteSize
	case dwarf.TagMember, dwarf.TagInheritance:
		switch located := a.Has(dwarf.AttrDataMemberLoc); {
		case isStatic(a):
			return false
		case a.Has(dwarf.AttrVirtuality):
			return attr == dwarf.AttrVirtuality
		case a.Has(dwarf.AttrDataBitOffset) && a.Has(dwarf.AttrBitSize) && !located:
			return attr == dwarf.AttrDataBitOffset
		case a.Has(dwarf.AttrBitSize) || !located:
			return attr == dwarf.AttrType
		}
		return attr == dwarf.AttrDataMemberLoc
	case dwarf.TagSubrangeType:
		return (attr == dwarf.AttrUpperBound || attr == dwarf.AttrLowerBound) && !a.Has(dwarf.AttrCount)
	case dwarf.TagBaseType:
		return attr == dwarf.AttrEncoding
	case dwarf.TagPtrToMemberType, dwarf.TagEnumerationType:
		return attr == dwarf.AttrType && !a.Has(dwarf.AttrByteSize) && !a.Has(dwarf.AttrSignature)
	}
	return false
}

// find lists the unit's edits, and writes its table. A damaged unit is covered as far as it is sound.
func (f *typeFinder) find(ul *unitLinker, table *die.Table) error {
	u := ul.unit
	f.unitLinker, f.table, f.edited, f.skimmer.Wants = ul, table, nil, wantsOfTypes
	f.types.Reset()
	clear(f.records[:])
	barePointer := die.Entry{Abbrev: &die.Abbrev{Tag: dwarf.TagPointerType}}
	ul.pointerSize = f.types.Size(program.Entry{Entry: barePointer, Unit: u})
	ul.table.encode(table, ul)
	code := language.Of(u)
	lower, known := code.LowerBound()
	fromZero := known && lower == 0
	mayDeclare := code == language.CPlusPlus || code == 0 // a partial unit has no language

	for picks := range f.skimmer.Skim(&u.Unit, table) {
		for i := range picks {
			p := &picks[i]
			cleared := f.clears(p, fromZero)
			if cleared && !mayDeclare {
				continue
			}
			e := f.entryAt(p.Entry)
			if !cleared {
				f.visit(e, &f.records[p.Depth-1])
			}
			if mayDeclare && p.Attr == dwarf.AttrByteSize {
				f.noteDefinition(e)
			} else if mayDeclare && types.IsField(e) && !types.IsVirtualBase(e) {
				f.noteField(e)
			}
			if err := f.types.Err(); err != nil {
				if transient(err) != nil {
					return err
				}
				f.types.Reset()
			}
		}
	}
	return nil
}

// clears reports whether the pick alone shows that its entry needs no edit.
func (f *typeFinder) clears(p *die.Pick, fromZero bool) bool {
	r := &f.records[p.Depth-1]
	switch p.Attr {
	case dwarf.AttrDataMemberLoc:
		if p.Class != die.ClassConstant || r.last != 0 && r.offset == int64(p.Uint) {
			return false
		}
		r.last, r.offset = p.Entry, int64(p.Uint)
	case dwarf.AttrDataBitOffset:
		if r.last != 0 && r.offset == 0 {
			return false
		}
		r.last = 0
	case dwarf.AttrByteSize:
		f.records[p.Depth] = record{entry: p.Entry}
	case dwarf.AttrUpperBound:
		mayWrap := p.Uint >= math.MaxUint16 && p.Uint&(p.Uint+1) == 0
		return fromZero && !mayWrap
	case dwarf.AttrEncoding:
		return isKnownEncoding(p.Uint) || p.Form == die.FormImplicitConst
	default:
		return false
	}
	return true
}

func (f *typeFinder) entryAt(off uint64) program.Entry {
	e, damage := f.unit.ReadEntry(f.table, off)
	if damage != nil {
		return program.Entry{}
	}
	return program.Entry{Entry: e, Unit: f.unit}
}

func (f *typeFinder) visit(e program.Entry, parent *record) {
	switch e.Tag() {
	case dwarf.TagMember, dwarf.TagInheritance:
		f.visitField(e, parent)
	case dwarf.TagBaseType:
		f.edit(e, unsigned)
	case dwarf.TagSubrangeType:
		upper, ok := e.Constant(dwarf.AttrUpperBound)
		if count := f.types.Subrange(e).Count; ok && count != int64(upper)+1 {
			f.edit(e, number{dwarf.AttrCount, count})
		}
	case dwarf.TagPtrToMemberType, dwarf.TagEnumerationType:
		_, assumed := f.retyped(e.Abbrev)
		if size := f.types.Size(e); size != assumed.value && size != types.Unknown {
			f.edit(e, number{dwarf.AttrByteSize, size})
		}
	}
}

// edit adds numbers to the edit of e, unless damage has made them meaningless.
func (f *typeFinder) edit(e program.Entry, numbers ...number) *edit {
	if f.types.Err() != nil {
		return new(edit)
	}
	i, ok := f.edited[e.Offset]
	if !ok {
		if f.edited == nil {
			f.edited = map[uint64]int{}
		}
		i, f.edits = len(f.edits), append(f.edits, f.newEdit(e))
		f.edited[e.Offset] = i
		const editCost = 256 // with its abbreviation here and in each Data
		f.types.Spend(editCost * int64(1+len(e.Abbrev.Specs)))
	}
	for _, n := range numbers {
		others := slices.DeleteFunc(f.edits[i].numbers, func(old number) bool { return old.attr == n.attr })
		f.edits[i].numbers = append(others, n)
	}
	return &f.edits[i]
}

func (f *typeFinder) visitField(e program.Entry, r *record) {
	if types.IsVirtualBase(e) {
		return
	}
	if e.Has(dwarf.AttrVirtuality) {
		f.edit(e).tag = dwarf.TagMember
	}
	offset, ok := byteOffset(e)
	if !ok {
		offset = f.locate(e)
	}
	if r.last != 0 && r.offset == offset && f.entryAt(r.entry).Tag() != dwarf.TagUnionType {
		f.keepArray(f.entryAt(r.last), e, offset)
	}
	r.last, r.offset = e.Offset, offset
	if e.Has(dwarf.AttrBitSize) {
		r.last = 0
	}
}

// byteOffset returns the offset that Data.Type gives a field, and false if it would fail.
func byteOffset(field program.Entry) (int64, bool) {
	v, _ := field.Value(dwarf.AttrDataMemberLoc)
	if v.Class != die.ClassBlock {
		return int64(v.Uint), true
	}
	ops := expr.NewReader(v.Bytes, field.Unit.Encoding, field.Unit.Section.BigEndian)
	ok := ops.Next() && ops.Code == expr.OpPlusUconst && ops.End == uint64(len(v.Bytes))
	return int64(ops.Args[0]), ok
}

// locate states and returns the offset of a field that has an expression for it. That is -1 if it
// is not constant, as behind an array of variable length: Data.Type would refuse the whole record.
func (f *typeFinder) locate(field program.Entry) int64 {
	p := f.types.Place(field, types.Unknown)
	offset := int64(types.Unknown)
	if !p.BitField && p.BitOffset != types.Unknown {
		offset = p.BitOffset / 8
	}
	f.edit(field, number{dwarf.AttrDataMemberLoc, offset})
	return offset
}

// keepArray prevents Data.Type from emptying an array because the next field has its byte offset.
// It does that for compilers of the past, which gave an empty array one element.
func (f *typeFinder) keepArray(array, next program.Entry, offset int64) {
	t := f.typeOf(array)
	if t.Tag() != dwarf.TagArrayType || !f.areSiblings(array, next) {
		return
	}
	typeSize := int64(types.Unknown) // only a storage unit of no stated size needs it
	if next.Has(dwarf.AttrBitOffset) && !next.Has(dwarf.AttrByteSize) {
		typeSize = f.types.Size(f.types.Elem(next))
	}
	p := f.types.Place(next, typeSize)
	if !p.BitField || p.BitSize == types.Unknown || p.BitOffset/8 <= offset {
		// An empty field does share the offset. Only a field with a size in bits is then spared.
		if size := f.types.Size(t); size > 0 {
			f.edit(array, number{dwarf.AttrBitSize, f.types.Product(array, size, 8)})
		}
		return
	}
	// Version 2 places a bit-field within a storage unit, which can be the bytes that it touches.
	start, unit := p.BitOffset/8, types.WholeBytes(p.BitOffset%8+p.BitSize)
	bit := p.BitOffset - 8*start
	if !f.bigEndian {
		bit = 8*unit - bit - p.BitSize
	}
	e := f.edit(next, number{dwarf.AttrDataMemberLoc, start},
		number{dwarf.AttrByteSize, unit}, number{dwarf.AttrBitOffset, bit})
	e.dropped = []dwarf.Attr{dwarf.AttrDataBitOffset}
}

// typeOf is types.Reader.Elem, but mostly makes do with the borrowed table.
func (f *typeFinder) typeOf(field program.Entry) program.Entry {
	if v, _ := field.Value(dwarf.AttrType); v.Class == die.ClassUnitRef && field.Unit == f.unit {
		return f.entryAt(f.unit.Offset + v.Uint)
	}
	return f.types.Elem(field)
}

// areSiblings reports whether two entries have one parent.
func (f *typeFinder) areSiblings(first, later program.Entry) bool {
	w := f.unit.NewWalker(f.table, first.Offset)
	for w.Next() && w.Depth >= 0 && w.Offset < later.Offset {
	}
	f.types.Spend(int64(w.Offset - first.Offset))
	return w.Offset == later.Offset && w.Depth == 0
}

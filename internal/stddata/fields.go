package stddata

import (
	"debug/dwarf"

	"github.com/dwarfdump/dwarfdump/internal/decode/die"
	"github.com/dwarfdump/dwarfdump/internal/decode/expr"
	"github.com/dwarfdump/dwarfdump/internal/meaning/types"
	"github.com/dwarfdump/dwarfdump/internal/program"
)

// A field is a member or a base class, and a record is a struct, class or union.
//
// Data.Type gives an array a length of 0 if the next field has the same byte offset, for the sake of
// old compilers that wrote T x[0] like T x[1]. That goes wrong wherever the next field only seems
// to have that offset, such as a bit-field with DW_AT_data_bit_offset. So a typeFinder compares each
// field with the one before it.

// A lastField is the latest field that a typeFinder has seen at one depth.
type lastField struct {
	parent uint64 // the offset of the field's record; 0 for a bit-field, whose type Data.Type never changes
	entry  uint64 // the offset of the field's own entry
	offset int64  // the ByteOffset that Data.Type gives the field
}

// pickedAttrOfField returns the one attribute of a field that the fast pass over entries decodes (a
// die.Pick), or 0 for a member that is certainly static. For an ordinary member it is the offset, which
// usually shows at once that no repair is needed. For any other field it is DW_AT_type, only so that
// visitField sees the entry.
func pickedAttrOfField(a *die.Abbrev) dwarf.Attr {
	switch {
	case isStatic(a):
		for _, flag := range []dwarf.Attr{dwarf.AttrDeclaration, dwarf.AttrExternal} {
			if specOf(a, flag).Form == die.FormFlagPresent {
				return 0
			}
		}
	case a.Tag != dwarf.TagMember || a.Children:
	case a.Has(dwarf.AttrDataMemberLoc) && !a.Has(dwarf.AttrBitSize):
		return dwarf.AttrDataMemberLoc
	case a.Has(dwarf.AttrDataBitOffset) && a.Has(dwarf.AttrBitSize) && !a.Has(dwarf.AttrDataMemberLoc):
		return dwarf.AttrDataBitOffset
	}
	return dwarf.AttrType
}

// isPlainField reports whether a pick is the constant offset of a member, and differs from that of
// the field before it, so that the member needs no repair. If so, it records the member as the last
// field.
func (f *typeFinder) isPlainField(p *die.Pick) bool {
	record, offset := p.Parent, int64(p.Uint)
	if p.Attr == dwarf.AttrDataBitOffset {
		record, offset = 0, 0
	} else if p.Attr != dwarf.AttrDataMemberLoc {
		return false
	}
	last := &f.fields[p.Depth]
	if p.Class != die.ClassConstant || last.offset == offset && last.parent == p.Parent {
		return false
	}
	last.parent, last.entry, last.offset = record, p.Entry, offset
	return true
}

// isPlainUnionMember reports whether a pick is from a union's member whose abbreviation shows that
// it needs no repair.
func (f *typeFinder) isPlainUnionMember(a *die.Abbrev, p *die.Pick) bool {
	return !a.Children && !a.Has(dwarf.AttrDataMemberLoc) && !isStatic(a) && f.abbrevAt(p.Parent).Tag == dwarf.TagUnionType
}

// visitField records the repairs that a member or a base class needs.
func (f *typeFinder) visitField(p *die.Pick) {
	e := f.entryAt(p.Entry)
	if !types.IsField(e) || types.IsVirtualBase(e) {
		return
	}
	if f.edits.rules.mayBeCPlusPlus {
		f.noteField(e)
	}
	if e.Tag() == dwarf.TagInheritance && !f.edits.rules.relabel || f.isPlainField(p) {
		return
	}
	if tag, _ := f.edits.rules.repaired(e.Abbrev); tag != dwarf.TagMember { // it looked static, but its flag is 0
		f.edit(e).tag = dwarf.TagMember
	}
	if e.Abbrev.Children {
		edit := f.edit(e)
		edit.wrapsChildren = true
		edit.remove(dwarf.AttrSibling)
	}
	offset, ok := byteOffset(e)
	if !ok {
		offset = f.repairOffset(e)
	}
	last := &f.fields[p.Depth]
	if last.parent == p.Parent && last.offset == offset && f.abbrevAt(p.Parent).Tag != dwarf.TagUnionType {
		offset = f.keepArray(last.entry, e, offset)
	}
	*last = lastField{p.Parent, p.Entry, offset}
	if e.Has(dwarf.AttrBitSize) {
		last.parent = 0
	}
}

// byteOffset returns the offset that Data.Type gives a field, and false if it would fail.
func byteOffset(field program.Entry) (int64, bool) {
	v, _ := field.Value(dwarf.AttrDataMemberLoc)
	if v.Class != die.ClassBlock {
		return int64(v.Uint), true
	}
	ops := field.Unit.Operations(v.Bytes)
	ok := ops.Next() && ops.Code == expr.OpPlusUconst && ops.End == uint64(len(v.Bytes))
	return int64(ops.Args[0]), ok
}

// repairOffset gives a field a constant DW_AT_data_member_location. It is for a field whose location is an
// expression that Data.Type cannot read, which would make Data.Type refuse the whole record. It returns the
// constant, which is -1 if the offset varies, as it does behind an array of variable length.
func (f *typeFinder) repairOffset(field program.Entry) int64 {
	p := f.types.SpanOf(field, types.Unknown)
	offset := int64(types.Unknown)
	if !p.BitField && p.BitOffset != types.Unknown {
		offset = p.BitOffset / 8
	}
	if e, n := f.edit(field), (constantAttr{dwarf.AttrDataMemberLoc, offset}); offset == types.Unknown {
		e.gained = append(e.gained, n) // keep the expression too; Entry.Val finds the number first
	} else {
		e.set(n)
	}
	return offset
}

// keepArray handles two adjacent fields to which Data.Type gives the same byte offset. If the first,
// whose entry is at firstEntry, is an array, keepArray adds an edit that stops Data.Type from emptying
// it. It returns the byte offset that the second field has after the edit.
func (f *typeFinder) keepArray(firstEntry uint64, next program.Entry, offset int64) int64 {
	array := f.entryAt(firstEntry)
	t := f.typeOf(array)
	if t.Tag() != dwarf.TagArrayType {
		return offset
	}
	size := f.types.Size(t)
	if size == 0 {
		return offset
	}
	typeSize := int64(types.Unknown) // needed only for a DW_AT_bit_offset without DW_AT_byte_size
	if next.Has(dwarf.AttrBitOffset) && !next.Has(dwarf.AttrByteSize) {
		typeSize = f.types.Size(f.types.Elem(next))
	}
	p := f.types.SpanOf(next, typeSize)
	if !p.BitField || p.BitSize == types.Unknown || p.BitOffset/8 <= offset {
		// next really has that offset, as when it is empty. Data.Type keeps the length of an array
		// whose field has DW_AT_bit_size.
		if size > 0 {
			f.edit(array).set(constantAttr{dwarf.AttrBitSize, f.types.Product(array, size, 8)})
		}
		return offset
	}
	// next is a bit-field that starts in a later byte. Describe it as version 2 does: by the offset and
	// size of the bytes that it touches, and by DW_AT_bit_offset within those.
	start, byteSize := p.BitOffset/8, types.WholeBytes(p.BitOffset%8+p.BitSize)
	bit := p.BitOffset - 8*start
	if !f.unit.Section.BigEndian {
		bit = 8*byteSize - bit - p.BitSize
	}
	e := f.edit(next)
	e.set(constantAttr{dwarf.AttrDataMemberLoc, start}, constantAttr{dwarf.AttrByteSize, byteSize}, constantAttr{dwarf.AttrBitOffset, bit})
	e.remove(dwarf.AttrDataBitOffset) // Data.Type refuses it beside DW_AT_bit_offset
	return start
}

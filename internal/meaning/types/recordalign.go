package types

import (
	"cmp"
	"debug/dwarf"
	"debug/elf"
	"slices"
	"sync/atomic"

	"github.com/dwarfdump/dwarfdump/internal/meaning/language"
	"github.com/dwarfdump/dwarfdump/internal/program"
)

// DWARF records neither that a record or a member is packed, nor a bit-field without a name, and both bear on
// the record's alignment. This file tells from the offsets of the members what that alignment can be.

// An alignRange holds the least and the most that an alignment can be.
type alignRange struct{ least, most int64 }

// atLeast returns the range of the larger of two alignments.
func (a alignRange) atLeast(b alignRange) alignRange {
	return alignRange{max(a.least, b.least), max(a.most, b.most)}
}

// An alignment is what is known of a type's alignment.
type alignment struct {
	alignRange
	// ofVirtualBases covers those at any depth, and is zero if there are none. A derived class places them
	// anew, apart from the rest of this type.
	ofVirtualBases alignRange
	packed         bool // its offsets or its size show that it is packed
}

// exactly returns one alignment, which may be Unknown.
func exactly(align int64) alignment {
	if align == Unknown {
		return alignment{alignRange: alignRange{1, maxExtent}}
	}
	return alignment{alignRange: alignRange{align, align}}
}

// A recordSurvey sums up what the fields of a record say of its alignment.
type recordSurvey struct {
	alignment       // if nothing is packed: the largest of any field
	asked     int64 // the largest that the source asked for on a field, which counts even in a packed record
	allowed   int64 // the largest that any field can have at its offset
	end       int64 // the bit after the last field, or Unknown
	slackAt   int64 // the offset of the last field that lies later than its alignment demands, or 0
}

// recordAlign returns the alignment of the definition of a struct, class or union, which the Model remembers.
// It holds no lock while it works, since a record in a damaged file may hold itself.
func (r *Reader) recordAlign(t program.Entry) alignment {
	cell, _ := r.model.alignments.Get(t.Key(), func() (*atomic.Pointer[alignment], int, error) {
		return new(atomic.Pointer[alignment]), 0, nil
	})
	if known := cell.Load(); known != nil {
		return *known
	}
	align := r.alignOfFields(t)
	if r.err == nil {
		cell.Store(&align)
	}
	return align
}

// alignOfFields does the work of recordAlign. If the offsets and the size are those of a record that is not
// packed, the result is the largest alignment of a field.
func (r *Reader) alignOfFields(t program.Entry) alignment {
	s := recordSurvey{alignment: exactly(1), asked: 1, allowed: 1}
	for _, f := range r.fieldsInOrder(t) {
		r.surveyField(&s, f)
	}
	align, size, bySize := s.alignment, r.Size(t), int64(maxExtent)
	if size > 0 {
		bySize = size & -size
	}
	if align.packed = align.packed || bySize < align.least; align.packed {
		align.alignRange = alignRange{min(s.asked, bySize), s.allowed}
	}
	stated, isStated := r.statedAlign(t)
	if stated < widestScalar && r.hasSlack(t, &s, max(stated, s.most)) {
		align.most = maxExtent
	}
	align.most = max(min(align.most, bySize), align.least)

	// These compilers state the alignment that results. Others may state the request, which the fields can exceed.
	const firstClangWithResult = 19
	if isStated && (r.IsGCC(t.Unit) || r.version(t, clang) >= firstClangWithResult) {
		align.alignRange = alignRange{stated, stated}
	} else if isStated {
		align.alignRange = alignRange{stated, max(align.most, stated)}
	}
	return align
}

// hasSlack reports whether a record has room that neither its fields nor the given alignment explain, and whose
// cause may have raised the alignment. In the ABIs of Arm, a bit-field without a name does that. Before DWARF 5,
// -gstrict-dwarf leaves out DW_AT_alignment. And GCC leaves out all the members of a transparent union.
func (r *Reader) hasSlack(t program.Entry, s *recordSurvey, align int64) bool {
	atEnd := s.end != Unknown && r.Size(t) > max(roundUp(WholeBytes(s.end), align), 1)
	within := s.slackAt > 0
	if s.ofVirtualBases.most > 0 { // they lie at the end, and one may lie at the start
		atEnd, within = false, s.slackAt > 8*PointerSize(t)
	}
	machine := machineOf(t)
	hides := r.Language(t).IsCFamily() && (machine == elf.EM_ARM || machine == elf.EM_AARCH64 || t.Unit.Version < 5)
	return hides && (atEnd || within) || atEnd && s.end == 0
}

type placedField struct {
	entry program.Entry
	Span
}

// fieldsInOrder returns the fields of a record sorted by offset. Those at an unknown offset come last.
func (r *Reader) fieldsInOrder(t program.Entry) (fields []placedField) {
	for field := range r.Children(t) {
		if IsField(field) {
			fields = append(fields, placedField{field, r.SpanOf(field, r.Size(r.Elem(field)))})
		}
	}
	slices.SortStableFunc(fields, func(a, b placedField) int { return cmp.Compare(uint64(a.BitOffset), uint64(b.BitOffset)) })
	return fields
}

func (r *Reader) surveyField(s *recordSurvey, f placedField) {
	fieldType := r.Elem(f.entry)
	align := r.alignment(fieldType)
	// "#pragma pack" may have packed a record without a name, and then has packed the one around it too.
	s.packed = s.packed || align.packed && r.UnnamedRecord(fieldType).Valid()
	switch stated, ok := r.statedAlign(f.entry); {
	case !ok:
	case r.mayStateForTypedef(f.entry):
		align.alignRange = alignRange{stated, max(align.most, stated)}
	case stated > align.most: // Clang also repeats what the type states, even if the record is packed
		align.alignRange = alignRange{stated, stated}
		if f.BitOffset/8%stated == 0 {
			s.asked = max(s.asked, stated)
		}
	}
	kind := FieldKindOf(f.entry)
	if kind == VirtualBase {
		s.ofVirtualBases = s.ofVirtualBases.atLeast(align.alignRange)
	}
	if kind != DataMember {
		s.ofVirtualBases = s.ofVirtualBases.atLeast(align.ofVirtualBases)
	}
	s.alignRange = s.atLeast(align.alignRange).atLeast(s.ofVirtualBases)
	if f.BitOffset != Unknown && (kind == DataMember || align.ofVirtualBases.most == 0) {
		align.most = s.place(f.Span, align.alignRange)
	}
	s.allowed = max(s.allowed, align.most, s.ofVirtualBases.most)
	if end := r.Sum(f.entry, f.BitOffset, f.BitSize); kind != VirtualBase && s.end != Unknown && (end == Unknown || end > s.end) {
		s.end = end
	}
}

// place notes whether a field lies where only packing puts it, or later than it must. It returns the largest
// alignment that the field can have there.
func (s *recordSurvey) place(span Span, align alignRange) int64 {
	const largest = 1 << 32 // keeps a count of bits from overflowing
	offset, least, most := span.BitOffset, 8*min(align.least, largest), 8*min(align.most, largest)
	earliest := roundUp(s.end, most)
	if span.BitField { // it starts at the next bit, unless it would then cross the end of a storage unit of its type
		crosses := func(start, unit int64) bool { return span.Size > 0 && start%unit+span.BitSize > 8*span.Size }
		if s.packed = s.packed || crosses(offset, least); !crosses(s.end, most) {
			earliest = s.end
		}
	} else if s.packed = s.packed || offset%least != 0; offset != 0 {
		align.most = powerOfTwoIn(offset/8, align.most)
	}
	if s.end != Unknown && offset > earliest {
		s.slackAt = offset
	}
	return align.most
}

func roundUp(n, unit int64) int64 { return (n + unit - 1) / unit * unit }

// statedAlign returns the DW_AT_alignment of a type or a field, and whether it has one.
func (r *Reader) statedAlign(e program.Entry) (int64, bool) {
	align, _ := r.extent(e, dwarf.AttrAlignment)
	// On a pointer, Zig's DW_AT_alignment is that of the target.
	return align, align > 0 && !(isPointer(e) && r.is(e, language.Zig))
}

// mayStateForTypedef reports whether the alignment that a field states may be that of its typedef. Before DWARF 5
// Clang states it only there. Unlike a request on the field, it can lower the alignment, and packing overrides it.
func (r *Reader) mayStateForTypedef(field program.Entry) bool {
	t := r.peel(r.Elem(field), func(t program.Entry) bool { return isQualifier(t) || t.Tag() == dwarf.TagArrayType })
	return field.Unit.Version < 5 && t.Tag() == dwarf.TagTypedef && !r.IsGCC(field.Unit)
}

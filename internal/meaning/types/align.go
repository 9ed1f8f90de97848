package types

import (
	"bytes"
	"debug/dwarf"
	"debug/elf"

	"github.com/dwarfdump/dwarfdump/internal/decode/die"
	"github.com/dwarfdump/dwarfdump/internal/meaning/language"
	"github.com/dwarfdump/dwarfdump/internal/program"
)

// Align returns the alignment of a type in bytes, or Unknown. Compilers for C record an alignment only if
// the source asks for one. Any other follows from the machine's ABI and from the offsets of the members.
func (r *Reader) Align(t program.Entry) int64 {
	defer r.Ascend()
	if !r.Descend(t) || !t.Valid() {
		return Unknown
	}
	// On a pointer, Zig's DW_AT_alignment is that of the target.
	if align, ok := r.extent(t, dwarf.AttrAlignment); ok && align != 0 && !(isPointer(t) && r.is(t, language.Zig)) {
		return align
	}
	switch tag := t.Tag(); {
	case tag == dwarf.TagAtomicType:
		return r.atomicAlign(t)
	case t.Flag(die.AttrGNUVector):
		return vectorAlign(t, r.Size(t))
	case IsDescriptor(t):
		return r.scalarAlign(t, PointerSize(t))
	case IsAlias(t), tag == dwarf.TagArrayType, hasBackingType(t) && r.Size(t) == r.Size(r.Elem(t)):
		return r.Align(r.Elem(t))
	case t.Has(dwarf.AttrSignature):
		return r.Align(r.Follow(t, dwarf.AttrSignature))
	case HasMembers(t) && isDeclaration(t):
		found := r.definitionsOf(t)
		return r.agreed(found.keys, &found.alignments, (*hasher).Align)
	case HasMembers(t) && r.is(t, language.Go) && bytes.HasSuffix(r.ownName(t), []byte("/atomic.align64")):
		return 8 // Go's compiler knows this empty type by name. It aligns atomic.Int64 on a 32-bit machine
	case HasMembers(t):
		return r.recordAlign(t)
	case tag == dwarf.TagStringType:
		return 1
	case tag == dwarf.TagPtrToMemberType:
		return r.scalarAlign(t, PointerSize(t))
	case r.Size(t) > 0 && (r.Encoding(t) == Complex || r.Encoding(t) == complexInteger):
		return r.scalarAlign(t, r.Size(t)/2)
	}
	return r.scalarAlign(t, r.Size(t))
}

// powerOfTwoIn returns the largest power of two that divides size, up to limit.
func powerOfTwoIn(size, limit int64) int64 {
	if size == Unknown {
		return Unknown
	}
	return max(min(size&-size, limit), 1)
}

// scalarAlign returns the alignment of t, a scalar of the given size. In each machine's ABI the alignment
// equals the size, up to a limit.
func (r *Reader) scalarAlign(t program.Entry, size int64) int64 {
	limit, machine, name := int64(16), machineOf(t), r.Text(t, dwarf.AttrName)
	switch machine {
	case elf.EM_AVR:
		limit = 1
	case elf.EM_MSP430, elf.EM_68K:
		limit = 2
	case elf.EM_386:
		if size < 16 && r.Encoding(t) != Decimal {
			limit = 4
		}
	case elf.EM_SH, elf.EM_ARC_COMPACT, elf.EM_ARC_COMPACT2, elf.EM_OPENRISC, elf.EM_MICROBLAZE, elf.EM_ALTERA_NIOS2:
		limit = 4
	case elf.EM_ARM, elf.EM_S390, elf.EM_SPARC, elf.EM_SPARC32PLUS:
		limit = 8
	}
	if size <= limit && size < 16 && !r.is(t, language.Go) {
		return powerOfTwoIn(size, limit)
	}

	// Some compilers and types depart from the ABI. For AVR, Clang aligned short to 2 bytes up to version 19,
	// and does not from 22 on; the versions between are not known.
	// For x86, Rust aligned 128-bit integers like 64-bit ones before version 1.77.
	const lastClangWithWideShort, firstClangWithout, firstRustWithWide128 = 19, 22, 77
	clangVersion, rustVersion := r.version(t, clang), r.version(t, rustc)
	isX86 := machine == elf.EM_386 || machine == elf.EM_X86_64
	switch {
	case r.is(t, language.Go):
		limit = PointerSize(t)
	case clangVersion > 0 && machine == elf.EM_68K:
		return Unknown
	case clangVersion > 0 && clangVersion < firstClangWithout && machine == elf.EM_AVR && bytes.Contains(name, []byte("short")):
		if clangVersion > lastClangWithWideShort {
			return Unknown
		}
		limit = 2
	case bytes.Contains(name, []byte("_BitInt")) && machine != elf.EM_AARCH64,
		rustVersion > 0 && rustVersion < firstRustWithWide128 && isX86:
		limit = min(limit, 8)
		if machine == elf.EM_386 {
			limit = 4
		}
	}
	return powerOfTwoIn(size, limit)
}

// atomicAlign returns the alignment of an _Atomic type: its size if the machine can exchange that many bytes
// atomically, and otherwise the alignment of the plain type. It is Unknown where the compiler and its flags
// decide.
func (r *Reader) atomicAlign(t program.Entry) int64 {
	size, plain := r.Size(t), r.Align(r.Elem(t))
	widest := PointerSize(t)
	switch machineOf(t) {
	case elf.EM_X86_64, elf.EM_AARCH64, elf.EM_RISCV, elf.EM_PPC64:
		widest = widestAtomic
	case elf.EM_386, elf.EM_ARM:
		widest = 8
	case elf.EM_AVR:
		return plain
	}
	switch {
	case size == Unknown:
		return Unknown
	case size <= plain || size > widestAtomic || size&(size-1) != 0:
		return plain
	case size <= widest:
		return size
	}
	return Unknown
}

func vectorAlign(t program.Entry, size int64) int64 {
	switch machine := machineOf(t); {
	case machine == elf.EM_ARM:
		return powerOfTwoIn(size, 8)
	case machine == elf.EM_AARCH64:
		return powerOfTwoIn(size, 16)
	case machine == elf.EM_S390 && size > 8: // a compiler flag selects the vector ABI
		return Unknown
	}
	return powerOfTwoIn(size, maxExtent)
}

// recordAlign returns the alignment of the definition of a struct, class or union. That is the largest
// alignment of a data member or base class, or less if the offsets or the size show that the type is packed.
// An alignment that the source asked for on a member counts even in a packed type.
func (r *Reader) recordAlign(t program.Entry) int64 {
	if align, ok := r.alignments[t.Key()]; ok {
		return align
	}
	natural, asked, packing := int64(1), int64(1), int64(maxExtent)
	if size := r.Size(t); size > 0 {
		packing = size & -size
	}
	allKnown, empty := true, true
	for member := range r.Children(t) {
		if !IsField(member) {
			continue
		}
		empty = false
		if align, ok := r.extent(member, dwarf.AttrAlignment); ok {
			asked = max(asked, align)
			if r.version(member, clang) == 0 { // GCC records the alignment that results; Clang the request, which the type's own may exceed
				continue
			}
		}
		memberType := r.Elem(member)
		align := r.Align(memberType)
		allKnown, natural = allKnown && align != Unknown, max(natural, align)
		span := r.SpanOf(member, r.Size(memberType))
		switch {
		case span.BitOffset == Unknown || align == Unknown:
		case span.BitField && span.Size > 0 && span.BitOffset/8%align*8+span.BitOffset%8+span.BitSize > 8*span.Size:
			packing = 1 // only in a packed record does a bit-field cross the end of its storage unit
		case !span.BitField && span.BitOffset/8%align != 0:
			packing = powerOfTwoIn(span.BitOffset/8, packing)
		}
	}
	align := max(min(natural, packing), asked)
	// A record with a size but no fields may be a transparent union, whose members GCC leaves out.
	if !allKnown || empty && packing > 1 && packing < maxExtent {
		align = Unknown
	}
	if r.alignments == nil {
		r.alignments = map[program.Key]int64{}
	}
	r.alignments[t.Key()] = align
	return align
}

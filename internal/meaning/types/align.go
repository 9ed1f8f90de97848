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
	if align := r.alignment(t); align.least == align.most {
		return align.least
	}
	return Unknown
}

func (r *Reader) alignment(t program.Entry) alignment {
	defer r.Ascend()
	if !r.Descend(t) || !t.Valid() {
		return exactly(Unknown)
	}
	switch stated, ok := r.statedAlign(t); {
	case ok && !(HasMembers(t) && IsDefinition(t) && r.Language(t).IsCFamily()):
		return exactly(stated)
	case t.Tag() == dwarf.TagAtomicType:
		return exactly(r.atomicAlign(t))
	case t.Flag(die.AttrGNUVector):
		return r.vectorAlign(t, r.Size(t))
	case IsDescriptor(t):
		return exactly(r.scalarAlign(t, PointerSize(t)))
	case IsAlias(t), t.Tag() == dwarf.TagArrayType, hasBackingType(t) && r.Size(t) == r.Size(r.Elem(t)):
		return r.alignment(r.Elem(t))
	case t.Has(dwarf.AttrSignature):
		return r.alignment(r.Follow(t, dwarf.AttrSignature))
	case HasMembers(t) && isDeclaration(t):
		return r.declaredAlign(t)
	case r.isGoAlign64(t):
		return exactly(8)
	case HasMembers(t):
		return r.recordAlign(t)
	case t.Tag() == dwarf.TagStringType:
		return exactly(1)
	case t.Tag() == dwarf.TagPtrToMemberType:
		return exactly(r.scalarAlign(t, PointerSize(t)))
	case r.Size(t) > 0 && (r.Encoding(t) == Complex || r.Encoding(t) == complexInteger):
		return exactly(r.scalarAlign(t, r.Size(t)/2))
	}
	return exactly(r.scalarAlign(t, r.Size(t)))
}

// declaredAlign returns what holds for the alignments of all the definitions of a declaration.
func (r *Reader) declaredAlign(t program.Entry) alignment {
	found := r.definitionsOf(t)
	all := distinctValues(r, found.keys, &found.alignments, (*hasher).alignment)
	if len(all) == 0 {
		return exactly(Unknown)
	}
	either := func(a, b alignRange) alignRange { return alignRange{min(a.least, b.least), max(a.most, b.most)} }
	sum := all[0]
	for _, a := range all[1:] {
		sum = alignment{either(sum.alignRange, a.alignRange), either(sum.ofVirtualBases, a.ofVirtualBases), sum.packed || a.packed}
	}
	return sum
}

// isGoAlign64 reports whether t is the empty type that Go's compiler knows by name, and aligns to 8 bytes.
// atomic.Int64 holds one, for the sake of 32-bit machines.
func (r *Reader) isGoAlign64(t program.Entry) bool {
	return HasMembers(t) && r.is(t, language.Go) && bytes.HasSuffix(r.ownName(t), []byte("/atomic.align64"))
}

// powerOfTwoIn returns the largest power of two that divides size, up to limit.
func powerOfTwoIn(size, limit int64) int64 {
	if size == Unknown {
		return Unknown
	}
	return max(min(size&-size, limit), 1)
}

// widestScalar is the largest alignment that any machine gives a scalar.
const widestScalar = 16

// scalarAlign returns the alignment of t, a scalar of the given size. In each machine's ABI the alignment
// equals the size, up to a limit.
func (r *Reader) scalarAlign(t program.Entry, size int64) int64 {
	limit, machine, name := int64(widestScalar), machineOf(t), r.Text(t, dwarf.AttrName)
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

// vectorAlign returns the alignment of a vector: its size, up to the machine's limit. On some machines that
// depends on the instructions that the compiler may use.
func (r *Reader) vectorAlign(t program.Entry, size int64) alignment {
	least, most := int64(maxExtent), int64(maxExtent)
	switch machine, isClang := machineOf(t), r.version(t, clang) > 0; {
	case size == Unknown:
		return exactly(Unknown)
	case machine == elf.EM_ARM:
		least, most = 8, 8
	case machine == elf.EM_AARCH64:
		least, most = 16, 16
	case machine == elf.EM_S390:
		least = 8
	case machine == elf.EM_386 && size == 8 && !isClang:
		least = 4
	case (machine == elf.EM_386 || machine == elf.EM_X86_64) && !isClang:
		least = 16
	}
	return alignment{alignRange: alignRange{powerOfTwoIn(size, least), powerOfTwoIn(size, most)}}
}

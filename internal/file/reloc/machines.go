package reloc

import (
	"debug/elf"
	"slices"
)

// An op is the formula of a relocation type, in the symbol's value S, the addend A, the field's
// address P, and the value V that the field holds.
type op uint8

const (
	unknown          op = iota
	ignore              // the field is right as it is
	absolute            // S + A
	signedAbsolute      // S + A, for a field that is read as signed
	relative            // S + A - P
	minusAddend         // S - A
	set                 // S + A, which need not fit the field, since a subtract of the same field follows
	add                 // V + (S + A)
	subtract            // V - (S + A)
	subtrahend          // S + A, which is subtracted from the next relocation's result
	subtrahendSymbol    // S, which is subtracted from the next relocation's result
)

// A kind is the meaning of one relocation type: what it computes, and what it writes that to.
type kind struct {
	op       op
	field    field
	inPlace  bool   // V is part of the addend even in a table that has addends
	fromBase bool   // see basePlusAddend
	bias     uint16 // subtracted from the result
}

// The kinds that most machines have.
var (
	noChange = kind{op: ignore}

	// basePlusAddend is the dynamic relocation of a pointer into the file itself. Only Effect knows it, since
	// an object file has no load address.
	basePlusAddend = kind{op: unknown, fromBase: true}

	absolute8  = kind{op: absolute, field: word8}
	absolute16 = kind{op: absolute, field: word16}
	absolute32 = kind{op: absolute, field: word32}
	absolute64 = kind{op: absolute, field: word64}

	relative8  = kind{op: relative, field: word8}
	relative16 = kind{op: relative, field: word16}
	relative32 = kind{op: relative, field: word32}
	relative64 = kind{op: relative, field: word64}
)

const (
	// On some machines the pointer to a thread's block points this far into the block, so that signed
	// displacements reach more of it. Compilers add the bias to the addends in debug sections, and the
	// relocation subtracts it again.
	tlsBias      = 0x8000
	riscvTLSBias = 0x800

	// On PA-RISC a relative value counts from two instructions past its field.
	pariscPCBias = 8
)

// Machine numbers that debug/elf does not name.
const (
	ve            elf.Machine = 251
	csky          elf.Machine = 252
	oldS390       elf.Machine = 0xa390
	oldMicroBlaze elf.Machine = 0xbaab
)

func isMIPS(m elf.Machine) bool { return m == elf.EM_MIPS || m == elf.EM_MIPS_RS3_LE }

// kindsOf returns the kinds of machine m, indexed by relocation type, or nil if m is not known.
func kindsOf(m elf.Machine) []kind {
	for _, family := range families {
		if slices.Contains(family.machines, m) {
			return family.kinds
		}
	}
	return nil
}

// families lists the relocation types of each machine, indexed by their numbers. A type that debug/elf
// does not name has its name in a comment.
var families = []struct {
	machines []elf.Machine
	kinds    []kind
}{
	// These serve the x32 ABI too.
	{[]elf.Machine{elf.EM_X86_64}, []kind{
		elf.R_X86_64_NONE:     noChange,
		elf.R_X86_64_RELATIVE: basePlusAddend,
		elf.R_X86_64_64:       absolute64,
		elf.R_X86_64_32:       absolute32,
		elf.R_X86_64_32S:      {op: signedAbsolute, field: word32},
		elf.R_X86_64_16:       absolute16,
		elf.R_X86_64_8:        absolute8,
		elf.R_X86_64_PC64:     relative64,
		elf.R_X86_64_PC32:     relative32,
		elf.R_X86_64_PC16:     relative16,
		elf.R_X86_64_PC8:      relative8,
		elf.R_X86_64_DTPOFF64: absolute64,
		elf.R_X86_64_DTPOFF32: absolute32,
	}},
	{[]elf.Machine{elf.EM_386, elf.EM_486}, []kind{
		elf.R_386_NONE:         noChange,
		elf.R_386_RELATIVE:     basePlusAddend,
		elf.R_386_32:           absolute32,
		elf.R_386_16:           absolute16,
		elf.R_386_8:            absolute8,
		elf.R_386_PC32:         relative32,
		elf.R_386_PC16:         relative16,
		elf.R_386_PC8:          relative8,
		elf.R_386_GOTOFF:       absolute32, // GCC writes it in expressions. An object file has no GOT, so that counts as 0
		elf.R_386_TLS_LDO_32:   absolute32,
		elf.R_386_TLS_DTPOFF32: absolute32,
	}},
	// The P32 types are those of ILP32.
	{[]elf.Machine{elf.EM_AARCH64}, []kind{
		elf.R_AARCH64_NONE:           noChange,
		elf.R_AARCH64_NULL:           noChange,
		elf.R_AARCH64_RELATIVE:       basePlusAddend,
		elf.R_AARCH64_ABS64:          absolute64,
		elf.R_AARCH64_ABS32:          absolute32,
		elf.R_AARCH64_ABS16:          absolute16,
		elf.R_AARCH64_PREL64:         relative64,
		elf.R_AARCH64_PREL32:         relative32,
		elf.R_AARCH64_PREL16:         relative16,
		elf.R_AARCH64_TLS_DTPREL64:   absolute64,
		elf.R_AARCH64_P32_ABS32:      absolute32,
		elf.R_AARCH64_P32_ABS16:      absolute16,
		elf.R_AARCH64_P32_PREL32:     relative32,
		elf.R_AARCH64_P32_PREL16:     relative16,
		elf.R_AARCH64_P32_TLS_DTPREL: absolute32,
	}},
	{[]elf.Machine{elf.EM_ARM}, []kind{
		elf.R_ARM_NONE:         noChange,
		elf.R_ARM_RELATIVE:     basePlusAddend,
		elf.R_ARM_ABS32:        absolute32,
		elf.R_ARM_ABS16:        absolute16,
		elf.R_ARM_ABS8:         absolute8,
		elf.R_ARM_TARGET1:      absolute32,
		elf.R_ARM_SBREL32:      absolute32,
		elf.R_ARM_REL32:        relative32,
		elf.R_ARM_TLS_LDO32:    absolute32,
		elf.R_ARM_TLS_DTPOFF32: absolute32,
	}},
	{[]elf.Machine{elf.EM_RISCV}, []kind{
		elf.R_RISCV_NONE:         noChange,
		elf.R_RISCV_RELAX:        noChange,
		elf.R_RISCV_ALIGN:        noChange,
		elf.R_RISCV_RELATIVE:     basePlusAddend,
		elf.R_RISCV_64:           absolute64,
		elf.R_RISCV_32:           absolute32,
		elf.R_RISCV_32_PCREL:     relative32,
		elf.R_RISCV_TLS_DTPREL64: {op: absolute, field: word64, bias: riscvTLSBias},
		elf.R_RISCV_TLS_DTPREL32: {op: absolute, field: word32, bias: riscvTLSBias},
		elf.R_RISCV_ADD8:         {op: add, field: word8},
		elf.R_RISCV_ADD16:        {op: add, field: word16},
		elf.R_RISCV_ADD32:        {op: add, field: word32},
		elf.R_RISCV_ADD64:        {op: add, field: word64},
		elf.R_RISCV_SUB6:         {op: subtract, field: low6},
		elf.R_RISCV_SUB8:         {op: subtract, field: word8},
		elf.R_RISCV_SUB16:        {op: subtract, field: word16},
		elf.R_RISCV_SUB32:        {op: subtract, field: word32},
		elf.R_RISCV_SUB64:        {op: subtract, field: word64},
		elf.R_RISCV_SET6:         {op: set, field: low6},
		elf.R_RISCV_SET8:         {op: set, field: word8},
		elf.R_RISCV_SET16:        {op: set, field: word16},
		elf.R_RISCV_SET32:        {op: set, field: word32},
		60:                       {op: set, field: uleb128},      // R_RISCV_SET_ULEB128
		61:                       {op: subtract, field: uleb128}, // R_RISCV_SUB_ULEB128
	}},
	{[]elf.Machine{elf.EM_LOONGARCH}, []kind{
		elf.R_LARCH_NONE:         noChange,
		elf.R_LARCH_RELAX:        noChange,
		elf.R_LARCH_ALIGN:        noChange,
		elf.R_LARCH_RELATIVE:     basePlusAddend,
		elf.R_LARCH_64:           absolute64,
		elf.R_LARCH_32:           absolute32,
		elf.R_LARCH_64_PCREL:     relative64,
		elf.R_LARCH_32_PCREL:     relative32,
		elf.R_LARCH_TLS_DTPREL64: absolute64,
		elf.R_LARCH_TLS_DTPREL32: absolute32,
		elf.R_LARCH_ADD6:         {op: add, field: low6},
		elf.R_LARCH_ADD8:         {op: add, field: word8},
		elf.R_LARCH_ADD16:        {op: add, field: word16},
		elf.R_LARCH_ADD24:        {op: add, field: word24},
		elf.R_LARCH_ADD32:        {op: add, field: word32},
		elf.R_LARCH_ADD64:        {op: add, field: word64},
		elf.R_LARCH_ADD_ULEB128:  {op: add, field: uleb128},
		elf.R_LARCH_SUB6:         {op: subtract, field: low6},
		elf.R_LARCH_SUB8:         {op: subtract, field: word8},
		elf.R_LARCH_SUB16:        {op: subtract, field: word16},
		elf.R_LARCH_SUB24:        {op: subtract, field: word24},
		elf.R_LARCH_SUB32:        {op: subtract, field: word32},
		elf.R_LARCH_SUB64:        {op: subtract, field: word64},
		elf.R_LARCH_SUB_ULEB128:  {op: subtract, field: uleb128},
	}},
	{[]elf.Machine{elf.EM_PPC}, []kind{
		elf.R_PPC_NONE:     noChange,
		elf.R_PPC_RELATIVE: basePlusAddend,
		elf.R_PPC_ADDR32:   absolute32,
		elf.R_PPC_UADDR32:  absolute32,
		elf.R_PPC_ADDR16:   absolute16,
		elf.R_PPC_UADDR16:  absolute16,
		elf.R_PPC_REL32:    relative32,
		elf.R_PPC_DTPREL32: {op: absolute, field: word32, bias: tlsBias},
	}},
	{[]elf.Machine{elf.EM_PPC64}, []kind{
		elf.R_PPC64_NONE:     noChange,
		elf.R_PPC64_RELATIVE: basePlusAddend,
		elf.R_PPC64_ADDR64:   absolute64,
		elf.R_PPC64_UADDR64:  absolute64,
		elf.R_PPC64_ADDR32:   absolute32,
		elf.R_PPC64_UADDR32:  absolute32,
		elf.R_PPC64_ADDR16:   absolute16,
		elf.R_PPC64_UADDR16:  absolute16,
		elf.R_PPC64_REL64:    relative64,
		elf.R_PPC64_REL32:    relative32,
		elf.R_PPC64_DTPREL64: {op: absolute, field: word64, bias: tlsBias},
	}},
	{[]elf.Machine{elf.EM_S390, oldS390}, []kind{
		elf.R_390_NONE:      noChange,
		elf.R_390_RELATIVE:  basePlusAddend,
		elf.R_390_64:        absolute64,
		elf.R_390_32:        absolute32,
		elf.R_390_16:        absolute16,
		elf.R_390_8:         absolute8,
		elf.R_390_PC64:      relative64,
		elf.R_390_PC32:      relative32,
		elf.R_390_PC16:      relative16,
		elf.R_390_TLS_LDO64: absolute64,
		elf.R_390_TLS_LDO32: absolute32,
	}},
	// R_MIPS_16 is left out: linkers disagree on the size of its field.
	{[]elf.Machine{elf.EM_MIPS, elf.EM_MIPS_RS3_LE}, []kind{
		elf.R_MIPS_NONE:         noChange,
		elf.R_MIPS_REL32:        basePlusAddend,
		elf.R_MIPS_64:           absolute64,
		elf.R_MIPS_32:           absolute32,
		elf.R_MIPS_PC32:         relative32,
		elf.R_MIPS_SUB:          {op: minusAddend, field: word64},
		elf.R_MIPS_TLS_DTPREL64: {op: absolute, field: word64, bias: tlsBias},
		elf.R_MIPS_TLS_DTPREL32: {op: absolute, field: word32, bias: tlsBias},
	}},
	{[]elf.Machine{elf.EM_SPARC, elf.EM_SPARC32PLUS, elf.EM_SPARCV9}, []kind{
		elf.R_SPARC_NONE:     noChange,
		elf.R_SPARC_RELATIVE: basePlusAddend,
		elf.R_SPARC_64:       absolute64,
		elf.R_SPARC_UA64:     absolute64,
		elf.R_SPARC_32:       absolute32,
		elf.R_SPARC_UA32:     absolute32,
		elf.R_SPARC_16:       absolute16,
		elf.R_SPARC_UA16:     absolute16,
		elf.R_SPARC_8:        absolute8,
		elf.R_SPARC_DISP64:   relative64,
		elf.R_SPARC_DISP32:   relative32,
		elf.R_SPARC_DISP16:   relative16,
		elf.R_SPARC_DISP8:    relative8,
		77:                   absolute64, // R_SPARC_TLS_DTPOFF64
		76:                   absolute32, // R_SPARC_TLS_DTPOFF32
	}},
	{[]elf.Machine{elf.EM_ALPHA, elf.EM_ALPHA_STD}, []kind{
		elf.R_ALPHA_NONE:     noChange,
		elf.R_ALPHA_RELATIVE: basePlusAddend,
		elf.R_ALPHA_REFQUAD:  absolute64,
		elf.R_ALPHA_REFLONG:  absolute32,
		elf.R_ALPHA_SREL64:   relative64,
		elf.R_ALPHA_SREL32:   relative32,
		elf.R_ALPHA_SREL16:   relative16,
		33:                   absolute64, // R_ALPHA_DTPREL64
	}},
	{[]elf.Machine{elf.EM_68K}, []kind{
		0:  noChange,                                     // R_68K_NONE
		1:  absolute32,                                   // R_68K_32
		2:  absolute16,                                   // R_68K_16
		3:  absolute8,                                    // R_68K_8
		4:  relative32,                                   // R_68K_PC32
		5:  relative16,                                   // R_68K_PC16
		6:  relative8,                                    // R_68K_PC8
		31: {op: absolute, field: word32, bias: tlsBias}, // R_68K_TLS_LDO32
		41: {op: absolute, field: word32, bias: tlsBias}, // R_68K_TLS_DTPREL32
	}},
	{[]elf.Machine{elf.EM_PARISC}, []kind{
		0:   noChange,                                          // R_PARISC_NONE
		1:   absolute32,                                        // R_PARISC_DIR32
		9:   {op: relative, field: word32, bias: pariscPCBias}, // R_PARISC_PCREL32
		41:  absolute32,                                        // R_PARISC_SECREL32
		72:  {op: relative, field: word64, bias: pariscPCBias}, // R_PARISC_PCREL64
		80:  absolute64,                                        // R_PARISC_DIR64
		104: absolute64,                                        // R_PARISC_SECREL64
		244: absolute32,                                        // R_PARISC_TLS_DTPOFF32
		245: absolute64,                                        // R_PARISC_TLS_DTPOFF64
	}},
	// Of each pair of MSB and LSB types, a file uses the one in its own byte order.
	{[]elf.Machine{elf.EM_IA_64}, []kind{
		0:    noChange,   // R_IA64_NONE
		0x24: absolute32, // R_IA64_DIR32MSB
		0x25: absolute32, // R_IA64_DIR32LSB
		0x26: absolute64, // R_IA64_DIR64MSB
		0x27: absolute64, // R_IA64_DIR64LSB
		0x4c: relative32, // R_IA64_PCREL32MSB
		0x4d: relative32, // R_IA64_PCREL32LSB
		0x4e: relative64, // R_IA64_PCREL64MSB
		0x4f: relative64, // R_IA64_PCREL64LSB
		0x64: absolute32, // R_IA64_SECREL32MSB
		0x65: absolute32, // R_IA64_SECREL32LSB
		0x66: absolute64, // R_IA64_SECREL64MSB
		0x67: absolute64, // R_IA64_SECREL64LSB
		0xb4: absolute32, // R_IA64_DTPREL32MSB
		0xb5: absolute32, // R_IA64_DTPREL32LSB
		0xb6: absolute64, // R_IA64_DTPREL64MSB
		0xb7: absolute64, // R_IA64_DTPREL64LSB
	}},
	{[]elf.Machine{elf.EM_SH}, []kind{
		0:   noChange,                                     // R_SH_NONE
		1:   {op: absolute, field: word32, inPlace: true}, // R_SH_DIR32
		2:   {op: relative, field: word32, inPlace: true}, // R_SH_REL32
		146: {op: absolute, field: word32, inPlace: true}, // R_SH_TLS_LDO_32
		150: {op: absolute, field: word32, inPlace: true}, // R_SH_TLS_DTPOFF32
	}},
	// A DIFF field already holds its difference, which changes only if the linker shortens code.
	{[]elf.Machine{elf.EM_XTENSA}, []kind{
		0:  noChange,                                     // R_XTENSA_NONE
		1:  {op: absolute, field: word32, inPlace: true}, // R_XTENSA_32
		14: relative32,                                   // R_XTENSA_32_PCREL
		17: noChange,                                     // R_XTENSA_DIFF8
		18: noChange,                                     // R_XTENSA_DIFF16
		19: noChange,                                     // R_XTENSA_DIFF32
		52: absolute32,                                   // R_XTENSA_TLS_DTPOFF
		57: noChange,                                     // R_XTENSA_PDIFF8
		58: noChange,                                     // R_XTENSA_PDIFF16
		59: noChange,                                     // R_XTENSA_PDIFF32
		60: noChange,                                     // R_XTENSA_NDIFF8
		61: noChange,                                     // R_XTENSA_NDIFF16
		62: noChange,                                     // R_XTENSA_NDIFF32
	}},
	{[]elf.Machine{elf.EM_ARC, elf.EM_ARC_COMPACT, elf.EM_ARC_COMPACT2}, []kind{
		0:  noChange,                      // R_ARC_NONE
		1:  absolute8,                     // R_ARC_8
		2:  absolute16,                    // R_ARC_16
		3:  {op: absolute, field: word24}, // R_ARC_24
		4:  absolute32,                    // R_ARC_32
		49: relative32,                    // R_ARC_32_PCREL
		67: absolute32,                    // R_ARC_TLS_DTPOFF
	}},
	{[]elf.Machine{csky}, []kind{
		0:  noChange,   // R_CKCORE_NONE
		1:  absolute32, // R_CKCORE_ADDR32
		5:  relative32, // R_CKCORE_PCREL32
		55: absolute32, // R_CKCORE_TLS_LDO32
		57: absolute32, // R_CKCORE_TLS_DTPOFF32
	}},
	// Hexagon.
	{[]elf.Machine{elf.EM_QDSP6}, []kind{
		0:  noChange,   // R_HEX_NONE
		6:  absolute32, // R_HEX_32
		7:  absolute16, // R_HEX_16
		8:  absolute8,  // R_HEX_8
		31: relative32, // R_HEX_32_PCREL
		47: absolute32, // R_HEX_DTPREL_32
	}},
	{[]elf.Machine{elf.EM_MICROBLAZE, oldMicroBlaze}, []kind{
		0:  noChange,                                     // R_MICROBLAZE_NONE
		1:  absolute32,                                   // R_MICROBLAZE_32
		2:  relative32,                                   // R_MICROBLAZE_32_PCREL
		9:  noChange,                                     // R_MICROBLAZE_64_NONE
		10: noChange,                                     // R_MICROBLAZE_32_SYM_OP_SYM
		26: {op: absolute, field: word32, bias: tlsBias}, // R_MICROBLAZE_TLSDTPREL32
		33: noChange,                                     // R_MICROBLAZE_32_NONE
	}},
	// GCC does not add this machine's thread-local bias (see tlsBias), so none is subtracted.
	{[]elf.Machine{elf.EM_ALTERA_NIOS2}, []kind{
		0:  noChange,   // R_NIOS2_NONE
		12: absolute32, // R_NIOS2_BFD_RELOC_32
		13: absolute16, // R_NIOS2_BFD_RELOC_16
		14: absolute8,  // R_NIOS2_BFD_RELOC_8
		34: absolute32, // R_NIOS2_TLS_DTPREL
	}},
	{[]elf.Machine{elf.EM_OPENRISC}, []kind{
		0:  noChange,   // R_OR1K_NONE
		1:  absolute32, // R_OR1K_32
		2:  absolute16, // R_OR1K_16
		3:  absolute8,  // R_OR1K_8
		9:  relative32, // R_OR1K_32_PCREL
		10: relative16, // R_OR1K_16_PCREL
		11: relative8,  // R_OR1K_8_PCREL
		33: absolute32, // R_OR1K_TLS_DTPOFF
	}},
	{[]elf.Machine{elf.EM_AMDGPU}, []kind{
		0: noChange,   // R_AMDGPU_NONE
		3: absolute64, // R_AMDGPU_ABS64
		4: relative32, // R_AMDGPU_REL32
		5: relative64, // R_AMDGPU_REL64
		6: absolute32, // R_AMDGPU_ABS32
	}},
	{[]elf.Machine{elf.EM_LANAI}, []kind{
		0: noChange,   // R_LANAI_NONE
		4: absolute32, // R_LANAI_32
	}},
	{[]elf.Machine{ve}, []kind{
		0:  noChange,   // R_VE_NONE
		1:  absolute32, // R_VE_REFLONG
		2:  absolute64, // R_VE_REFQUAD
		3:  relative32, // R_VE_SREL32
		23: absolute64, // R_VE_DTPOFF64
	}},
	// Before version 13, LLVM used types 1 and 10 for data as well as instructions.
	{[]elf.Machine{elf.EM_BPF}, []kind{
		0:  noChange,   // R_BPF_NONE
		1:  absolute64, // R_BPF_64_64
		2:  absolute64, // R_BPF_64_ABS64
		3:  absolute32, // R_BPF_64_ABS32
		4:  absolute32, // R_BPF_64_NODYLD32
		10: absolute32, // R_BPF_64_32
	}},
	// A DIFF field already holds its difference, which changes only if the linker shortens code.
	{[]elf.Machine{elf.EM_AVR}, []kind{
		0:  noChange,   // R_AVR_NONE
		1:  absolute32, // R_AVR_32
		4:  absolute16, // R_AVR_16
		26: absolute8,  // R_AVR_8
		30: noChange,   // R_AVR_DIFF8
		31: noChange,   // R_AVR_DIFF16
		32: noChange,   // R_AVR_DIFF32
		36: relative32, // R_AVR_32_PCREL
	}},
	// There are two numberings, GNU's and the EABI's. The types that they use for data do not collide.
	{[]elf.Machine{elf.EM_MSP430}, []kind{
		0:  noChange,                       // R_MSP430_NONE
		1:  absolute32,                     // R_MSP430_32
		2:  absolute16,                     // R_MSP430_ABS16
		3:  absolute8,                      // R_MSP430_ABS8
		5:  absolute16,                     // R_MSP430_16_BYTE
		9:  absolute8,                      // R_MSP430_8
		10: {op: subtrahendSymbol},         // R_MSP430_SYM_DIFF
		11: {op: absolute, field: uleb128}, // R_MSP430_GNU_SET_ULEB128
		12: {op: subtrahend},               // R_MSP430_GNU_SUB_ULEB128
		15: absolute16,                     // R_MSP430X_ABS16
		21: {op: subtrahendSymbol},         // R_MSP430X_SYM_DIFF
		22: {op: absolute, field: uleb128}, // R_MSP430X_GNU_SET_ULEB128
		23: {op: subtrahend},               // R_MSP430X_GNU_SUB_ULEB128
	}},
}

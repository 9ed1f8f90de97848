package constnames

import (
	"cmp"
	"debug/elf"
	"strings"
)

// Machines that debug/elf does not name.
const (
	emIAMCU   elf.Machine = 6
	emHexagon             = elf.EM_QDSP6
	emVE      elf.Machine = 251
	emCSKY    elf.Machine = 252
)

// Each machine has two lists of registers, in order of DWARF number: first the names that
// llvm-dwarfdump prints, and then those of the machine's ABI and assembler. "r{8-10}" stands for
// "r8 r9 r10", and "58:" skips to the number 58.
var (
	x8664 = registerSet(
		"RAX RDX RCX RBX RSI RDI RBP RSP R{8-15} RIP XMM{0-15} ST{0-7} MM{0-7} RFLAGS ES CS SS DS "+
			"FS GS 58:FS_BASE GS_BASE 67:XMM{16-31} 118:K{0-7} 130:R{16-31}",
		"rax rdx rcx rbx rsi rdi rbp rsp r{8-15} rip xmm{0-15} st{0-7} mm{0-7} rflags es cs ss ds "+
			"fs gs 58:fs.base gs.base 62:tr ldtr mxcsr fcw fsw xmm{16-31} 118:k{0-7} 130:r{16-31}")
	i386 = registerSet(
		"EAX ECX EDX EBX ESP EBP ESI EDI EIP EFLAGS 11:ST{0-7} 21:XMM{0-7} MM{0-7} 40:ES CS SS DS "+
			"FS GS 93:K{0-7}",
		"eax ecx edx ebx esp ebp esi edi eip eflags 11:st{0-7} 21:xmm{0-7} mm{0-7} fcw fsw mxcsr es "+
			"cs ss ds fs gs 48:tr ldtr 93:k{0-7}")
	aarch64 = registerSet(
		"W{0-30} WSP 46:VG FFR PN{0-15} B{0-31} Z{0-31}",
		"x{0-30} sp pc elr ra_sign_state 46:vg ffr p{0-15} v{0-31} z{0-31}")
	arm = registerSet(
		"R{0-12} SP LR ZR 143:RA_AUTH_CODE 256:D{0-31}",
		"r{0-12} sp lr pc 64:s{0-31} 143:ra_auth_code 256:d{0-31}")
	riscv = registerSet(
		"X{0-31} F{0-31}_H 96:V{0-31}",
		"zero ra sp gp tp t{0-2} s0 s1 a{0-7} s{2-11} t{3-6} ft{0-7} fs0 fs1 fa{0-7} fs{2-11} "+
			"ft{8-11} 96:v{0-31}")
	loongarch = registerSet(
		"R{0-31} F{0-31}_64",
		"r{0-31} f{0-31}")
	ppc = registerSet(
		"R{0-31} F{0-31} 65:LR CTR 68:CR{0-7} 77:VF{0-31} 112:SPEFSCR 1200:S{0-31}",
		"r{0-31} f{0-31} 65:lr ctr 68:cr{0-7} xer v{0-31}")
	ppc64 = registerSet(
		"X{0-31} F{0-31} 65:LR8 CTR8 68:CR{0-7} XER VF{0-31} VRSAVE 612:SPEFSCR 1200:S{0-31}",
		"r{0-31} f{0-31} 65:lr ctr 68:cr{0-7} xer v{0-31}")
	s390 = registerSet(
		"R{0-15}D F0D F2D F4D F6D F1D F3D F5D F7D F8D F10D F12D F14D F9D F11D F13D F15D C{0-15} "+
			"A{0-15} 68:F16D F18D F20D F22D F17D F19D F21D F23D F24D F26D F28D F30D F25D F27D F29D F31D",
		"r{0-15} f0 f2 f4 f6 f1 f3 f5 f7 f8 f10 f12 f14 f9 f11 f13 f15 cr{0-15} a{0-15} pswm pswa "+
			"68:v16 v18 v20 v22 v17 v19 v21 v23 v24 v26 v28 v30 v25 v27 v29 v31")
	mips       = registerSet(mipsDump, "zero at v0 v1 a{0-3} t{0-7} s{0-7} t8 t9 k0 k1 gp sp s8 ra f{0-31} hi lo")
	mipsNewABI = registerSet(mipsDump, "zero at v0 v1 a{0-7} t{0-3} s{0-7} t8 t9 k0 k1 gp sp s8 ra f{0-31} hi lo")
	sparc      = registerSet(
		"G{0-7} O{0-7} L{0-7} I{0-7} F{0-31} Y 72:D{0-15}",
		"g{0-7} o{0-5} sp o7 l{0-7} i{0-5} fp i7 f{0-31}")
	m68k = registerSet(
		"WD{0-7} WA{0-6} WSP 18:FP{0-7} FPC FPS FPIAR",
		"d{0-7} a{0-6} sp")
	avr = registerSet(
		"R1R0 R1 R3R2 R3 R5R4 R5 R7R6 R7 R9R8 R10R9 R11R10 R12R11 R13R12 R14R13 R15R14 R16R15 "+
			"R17R16 R18R17 R19R18 R20R19 R21R20 R22R21 R23R22 R24R23 R25R24 R26R25 R27R26 R27 R29R28 "+
			"R29 R31R30 R31 SPL SPH 88:SREG",
		"r{0-31} sp")
	msp430 = registerSet(
		"PC SP SR CG R{4-15} PCB SPB SRB CGB R{4-15}B",
		"pc sp sr r{3-15}")
	hexagon = registerSet(
		"R{0-31} D0 34:D1 36:D2 38:D3 40:D4 42:D5 44:D6 46:D7 48:D8 50:D9 52:D10 54:D11 56:D12 "+
			"58:D13 60:D14 62:D15 P{0-3} C1_0 LC0 C3_2 LC1 P3_0 C7_6 M0 C9_8 C8 C11_10 UGP GP CS0 CS1 "+
			"UPCYCLELO UPCYCLEHI C17_16 FRAMEKEY PKTCOUNTLO PKTCOUNTHI 97:UTIMERLO UTIMERHI W0 V1 W1 V3 "+
			"W2 V5 W3 V7 W4 V9 W5 V11 W6 V13 W7 V15 W8 V17 W9 V19 W10 V21 W11 V23 W12 V25 W13 V27 W14 "+
			"V29 W15 V31 Q{0-3} 144:SGP1_0 SGP1 S3_2 ELR S5_4 BADVA1 S7_6 CCR S9_8 BADVA S11_10 S11 "+
			"S13_12 S13 S15_14 S15 S17_16 WR0 S19_18 WR2 S21_20 WR4 S23_22 WR6 S25_24 WR8 S27_26 WR10 "+
			"S29_28 WR12 S31_30 WR14 S33_32 ISDBCFG0 S35_34 S35 S37_36 BRKPTCFG0 S39_38 BRKPTCFG1 "+
			"S41_40 ISDBMBXOUT S43_42 ISDBGPR S45_44 S45 S47_46 S47 S49_48 PMUCNT1 S51_50 PMUCNT3 "+
			"S53_52 PMUCFG S55_54 S55 S57_56 S57 S59_58 S59 S61_60 S61 S63_62 S63 S65_64 S65 S67_66 S67 "+
			"S69_68 S69 S71_70 S71 S73_72 S73 S75_74 S77_76 S79_78 S77 G3_2 S79 G5_4 G5 G7_6 G7 G9_8 G9 "+
			"G11_10 G11 G13_12 G13 G15_14 G15 G17_16 GPMUCNT5 G19_18 GPMUCNT7 G21_20 G21 G23_22 G23 "+
			"G25_24 GPCYCLEHI G27_26 GPMUCNT1 G29_28 GPMUCNT3 G31_30 G31 VQ{0-7}",
		"r{0-31}")
	bpf = registerSet(
		"W{0-11}",
		"r{0-10}")
	xtensa = registerSet(
		"A0 SP A{2-15}",
		"a{0-15}")
	lanai = registerSet(
		"R{0-31}",
		"r{0-31}")
	amdgcn = registerSet(
		"1:EXEC_LO_LO16 16:PC_REG EXEC 32:SGPR{0-63}_LO16 1088:SGPR{64-105}_LO16 "+
			"2560:VGPR{0-255}_LO16 3072:AGPR{0-255}_LO16",
		"1:exec_lo 16:pc exec 32:s{0-63} 1088:s{64-105} 1536:v{0-255} 2048:a{0-255} 2560:v{0-255} 3072:a{0-255}")
	ve = registerSet(
		"SX{0-63} V{0-63} VM{0-15}",
		"s{0-63} v{0-63} vm{0-15}")
)

const mipsDump = "ZERO_64 AT_64 V0_64 V1_64 A{0-3}_64 T{0-7}_64 S{0-7}_64 T8_64 T9_64 K0_64 K1_64 GP_64 " +
	"SP_64 FP_64 RA_64 D{0-31}_64 HI0 LO0 176:HI1 LO1 HI2 LO2 HI3 LO3"

// A machine holds the names that belong to one e_machine value.
type machine struct {
	// The name of the file format in each ELF class that the machine has. A "*" in it is replaced
	// by the field little or the field big, according to the byte order.
	format32, format64 string
	little, big        string
	registers          func() Registers
}

var machines = map[elf.Machine]machine{
	elf.EM_X86_64:      {format32: "x86-64", format64: "x86-64", registers: x8664},
	elf.EM_386:         {format32: "i386", format64: "i386", registers: i386},
	emIAMCU:            {format32: "iamcu", registers: i386},
	elf.EM_AARCH64:     {format64: "*aarch64", little: "little", big: "big", registers: aarch64},
	elf.EM_ARM:         {format32: "*arm", little: "little", big: "big", registers: arm},
	elf.EM_RISCV:       {format32: "littleriscv", format64: "littleriscv", registers: riscv},
	elf.EM_LOONGARCH:   {format32: "loongarch", format64: "loongarch", registers: loongarch},
	elf.EM_PPC:         {format32: "powerpc*", little: "le", registers: ppc},
	elf.EM_PPC64:       {format64: "powerpc*", little: "le", registers: ppc64},
	elf.EM_S390:        {format64: "s390", registers: s390},
	elf.EM_MIPS:        {format32: "mips", format64: "mips", registers: mips},
	elf.EM_SPARC:       {format32: "sparc", registers: sparc},
	elf.EM_SPARC32PLUS: {format32: "sparc", registers: sparc},
	elf.EM_SPARCV9:     {format64: "sparc", registers: sparc},
	elf.EM_68K:         {format32: "m68k", registers: m68k},
	elf.EM_AVR:         {format32: "avr", registers: avr},
	elf.EM_MSP430:      {format32: "msp430", registers: msp430},
	emHexagon:          {format32: "hexagon", registers: hexagon},
	elf.EM_BPF:         {format64: "bpf", registers: bpf},
	elf.EM_XTENSA:      {format32: "xtensa", registers: xtensa},
	elf.EM_LANAI:       {format32: "lanai", registers: lanai},
	emVE:               {format64: "ve", registers: ve},
	emCSKY:             {format32: "csky"},
	elf.EM_AMDGPU:      {format32: "amdgpu", format64: "amdgpu"},
}

// FileFormat returns llvm-dwarfdump's name for the file's format, such as "elf64-x86-64".
func FileFormat(h *elf.FileHeader) string {
	m := machines[h.Machine]
	class, name, order := "elf32-", m.format32, m.little
	if h.Class == elf.ELFCLASS64 {
		class, name = "elf64-", m.format64
	}
	if h.Data == elf.ELFDATA2MSB {
		order = m.big
	}
	return class + cmp.Or(strings.Replace(name, "*", order, 1), "unknown")
}

package unwind

import (
	"debug/elf"
	"slices"

	"github.com/dwarfdump/dwarfdump/internal/decode/constnames"
	"github.com/dwarfdump/dwarfdump/internal/file/object"
)

// An abi is the part of a processor's calling convention that unwinding needs: it covers the registers
// for which the call frame information has no rule. Registers are given by their DWARF numbers.
type abi struct {
	stackPointer uint64
	// returnColumn is the register whose rule gives the return address in Go's rows.
	returnColumn uint64
	// cfaAboveStack is the canonical frame address (CFA) minus the caller's stack pointer.
	cfaAboveStack uint64
	// preserved are the callee-saved registers: without a rule, they hold the same in the caller.
	preserved []registerRange
	// lowHalfPreserved are vector registers of which the callee preserves only the 8 bytes that hold a
	// double.
	lowHalfPreserved registerRange
}

// A registerRange is the register numbers [first, end).
type registerRange struct{ first, end uint64 }

func (s registerRange) has(number uint64) bool { return s.first <= number && number < s.end }

func (a *abi) preserves(number uint64) bool {
	return a.lowHalfPreserved.has(number) || slices.ContainsFunc(a.preserved, func(s registerRange) bool { return s.has(number) })
}

// ARM numbers its floating-point registers twice: GCC saves s16 and s17 where Clang saves d8.
var armSingles, armDoubles = registerRange{64, 96}, registerRange{256, 272}

// overlapping returns the other register numbers that name some of the same bits as number.
func overlapping(machine elf.Machine, number uint64) registerRange {
	switch {
	case machine == elf.EM_ARM && armSingles.has(number):
		double := armDoubles.first + (number-armSingles.first)/2
		return registerRange{double, double + 1}
	case machine == elf.EM_ARM && armDoubles.has(number):
		single := armSingles.first + (number-armDoubles.first)*2
		return registerRange{single, single + 2}
	}
	return registerRange{}
}

const doubleSize = 8

// A processor is what unwinding needs to know about a file's machine. It does not point into the file,
// so a Caller that holds one does not keep a closed file in memory.
type processor struct {
	Registers constnames.Registers // their names
	abi       *abi                 // nil if it is not known
	machine   elf.Machine
	bigEndian bool
}

func processorOf(file *object.File) processor {
	convention := abis[file.ELF.Machine]
	if file.ELF.Machine == elf.EM_S390 && file.ELF.Class == elf.ELFCLASS32 { // abis has only the 64-bit convention
		convention = nil
	}
	return processor{file.Registers(), convention, file.ELF.Machine, file.BigEndian()}
}

// hasLinkRegister reports whether a call leaves the return address in a register, and not on the stack.
func (p *processor) hasLinkRegister() bool {
	return p.machine != elf.EM_X86_64 && p.machine != elf.EM_386
}

// scalarPart returns the 8 bytes of a vector register that form the floating-point register inside it.
func (p *processor) scalarPart(data []byte) []byte {
	switch {
	case len(data) <= doubleSize:
		return data
	case p.bigEndian && p.machine != elf.EM_S390: // s390 keeps the double in the high half
		return data[len(data)-doubleSize:]
	}
	return data[:doubleSize]
}

// abis has the C calling convention of each known machine; Go code preserves no register.
// The comment on each names its preserved registers.
var abis = map[elf.Machine]*abi{
	// rbx, rbp, r12 to r15, and the segment bases
	elf.EM_X86_64: {stackPointer: 7, returnColumn: 16, preserved: []registerRange{{3, 4}, {6, 7}, {12, 16}, {58, 60}}},
	// ebx, ebp, esi and edi
	elf.EM_386: {stackPointer: 4, returnColumn: 8, preserved: []registerRange{{3, 4}, {5, 8}}},
	// x19 to x29, vg, and v8 to v15
	elf.EM_AARCH64: {
		stackPointer: 31, returnColumn: 30, preserved: []registerRange{{19, 30}, {46, 47}}, lowHalfPreserved: registerRange{72, 80},
	},
	// r4 to r11, and s16 to s31, which are d8 to d15
	elf.EM_ARM: {stackPointer: 13, returnColumn: 14, preserved: []registerRange{{4, 12}, {80, 96}, {264, 272}}},
	// gp, tp, s0 to s11, and fs0 to fs11
	elf.EM_RISCV: {stackPointer: 2, returnColumn: 1, preserved: []registerRange{{3, 5}, {8, 10}, {18, 28}, {40, 42}, {50, 60}}},
	// tp, fp, s0 to s8, and fs0 to fs7
	elf.EM_LOONGARCH: {stackPointer: 3, returnColumn: 1, preserved: []registerRange{{2, 3}, {22, 32}}, lowHalfPreserved: registerRange{56, 64}},
	// r13 to r31, f14 to f31, and v20 to v31
	elf.EM_PPC:   {stackPointer: 1, preserved: []registerRange{{13, 32}, {46, 64}, {97, 109}}},
	elf.EM_PPC64: {stackPointer: 1, returnColumn: 65, preserved: []registerRange{{13, 32}, {46, 64}, {97, 109}}},
	// r6 to r13, and f8 to f15
	elf.EM_S390: {
		stackPointer: 15, returnColumn: 14, cfaAboveStack: 160, preserved: []registerRange{{6, 14}}, lowHalfPreserved: registerRange{24, 32},
	},
	// s0 to s8
	elf.EM_MIPS: {stackPointer: 29, returnColumn: 31, preserved: []registerRange{{16, 24}, {30, 31}}},
	// r4 to r10
	elf.EM_MSP430: {stackPointer: 1, preserved: []registerRange{{4, 11}}},
}

// stacks has the Stack of each machine in abis, without its Pointer. The comments name the registers of Frame.
var stacks = map[elf.Machine]Stack{
	elf.EM_X86_64:  {Frame: []uint64{6, 3}, RedZone: 128, Pushes: true}, // rbp and rbx
	elf.EM_386:     {Frame: []uint64{5, 6}, Pushes: true},               // ebp and esi
	elf.EM_AARCH64: {Frame: []uint64{29, 19}},                           // x29 and x19
	elf.EM_PPC64:   {RedZone: 288, HasHomes: true},
	elf.EM_MIPS:    {HasHomes: true},
	elf.EM_RISCV:   {RestoresUnmarked: true},
	elf.EM_MSP430:  {Pushes: true},
}

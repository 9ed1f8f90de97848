package constnames

import (
	"debug/elf"
	"strconv"
	"strings"
	"sync"
)

// Registers names one machine's registers by their DWARF numbers. The zero value names none.
type Registers struct{ dump, abi []string }

// RegistersOf returns the registers of the file's machine, or the zero Registers for an unknown
// machine. flags is the file's e_flags, which tells the n32 ABI of MIPS from o32, and AMD's GCN
// from its older graphics processors.
func RegistersOf(h *elf.FileHeader, flags uint32) Registers {
	const mipsN32 = 0x20                      // EF_MIPS_ABI2
	const amdProcessor, firstGCN = 0xff, 0x20 // EF_AMDGPU_MACH
	load := machines[h.Machine].registers
	if h.Machine == elf.EM_MIPS && (h.Class == elf.ELFCLASS64 || flags&mipsN32 != 0) {
		load = mipsNewABI
	}
	if h.Machine == elf.EM_AMDGPU && flags&amdProcessor >= firstGCN {
		load = amdgcn
	}
	if load == nil {
		return Registers{}
	}
	return load()
}

// Name returns the name that llvm-dwarfdump gives register n, such as "RDI" or "W0", or "".
func (r Registers) Name(n uint64) string { return nameAt(r.dump, n) }

// ABIName returns the name that the ABI and debuggers use, such as "rdi" or "x0", or "".
func (r Registers) ABIName(n uint64) string { return nameAt(r.abi, n) }

func nameAt(names []string, n uint64) string {
	if n < uint64(len(names)) {
		return names[n]
	}
	return ""
}

// registerSet returns a function that makes Registers when it is first called, from two lists in
// the notation of expandRegisters: llvm-dwarfdump's names, and the ABI's.
func registerSet(dump, abi string) func() Registers {
	return sync.OnceValue(func() Registers { return Registers{expandRegisters(dump), expandRegisters(abi)} })
}

// expandRegisters turns a list of words into names, indexed by register number from 0. "r{8-10}"
// stands for "r8 r9 r10", and "58:" before a word skips to that number.
func expandRegisters(list string) (names []string) {
	for word := range strings.FieldsSeq(list) {
		if number, rest, ok := strings.Cut(word, ":"); ok {
			names, word = append(names, make([]string, atoi(number)-len(names))...), rest
		}
		prefix, rest, ok := strings.Cut(word, "{")
		if !ok {
			names = append(names, word)
			continue
		}
		span, suffix, _ := strings.Cut(rest, "}")
		first, last, _ := strings.Cut(span, "-")
		for n := atoi(first); n <= atoi(last); n++ {
			names = append(names, prefix+strconv.Itoa(n)+suffix)
		}
	}
	return names
}

func atoi(s string) int {
	n, err := strconv.Atoi(s)
	if err != nil {
		panic("constnames: bad list of registers: " + err.Error())
	}
	return n
}

// RegisterLabel returns name, or if that is empty, a label such as "register 17".
func RegisterLabel(number uint64, name string) string {
	if name == "" {
		return "register " + strconv.FormatUint(number, 10)
	}
	return name
}

package unwind

import (
	"debug/elf"
	"slices"

	"github.com/dwarfdump/dwarfdump/internal/base/work"
	"github.com/dwarfdump/dwarfdump/internal/decode/cfi"
	"github.com/dwarfdump/dwarfdump/internal/decode/wire"
	"github.com/dwarfdump/dwarfdump/internal/query/evaluate"
)

// A trampoline describes the code that a signal handler returns to on Linux: the system call
// rt_sigreturn, which finds the interrupted code's registers in a ucontext on the stack.
type trampoline struct {
	code      [2]string // its instructions
	wordSize  uint8
	offset    int64    // of the first saved register, from the stack pointer
	registers []uint64 // the numbers of the saved registers, in the kernel's order; the last is the PC
}

var trampolines = map[elf.Machine]*trampoline{
	elf.EM_X86_64: {
		[2]string{"\x48\xc7\xc0\x0f\x00\x00\x00", "\x0f\x05"}, 8, 40,
		[]uint64{8, 9, 10, 11, 12, 13, 14, 15, 5, 4, 6, 3, 1, 0, 2, 7, 16},
	},
	elf.EM_386: {
		[2]string{"\xb8\xad\x00\x00\x00", "\xcd\x80"}, 4, 176,
		[]uint64{7, 6, 5, 4, 3, 1, 2, 0, noRegister, noRegister, 8},
	},
	elf.EM_AARCH64: {
		[2]string{"\x68\x11\x80\xd2", "\x01\x00\x00\xd4"}, 8, 312,
		[]uint64{0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15, 16, 17, 18, 19, 20, 21, 22, 23, 24, 25, 26, 27, 28, 29, 30, 31, 32},
	},
}

const noRegister = ^uint64(0)

// PreferTrampoline moves c to the row of a signal trampoline, if the frame at the run-time address pc
// is one that its file does not describe. Go's has the rules of a plain function, and those of musl
// and of AArch64's vDSO have none. c is the result of Find for the frame. missing is nil if Find found
// a row, and is otherwise the error to return for a frame that is no trampoline.
func (t *Table) PreferTrampoline(c *Cursor, missing error, m evaluate.Machine, pc uint64) error {
	is, shape := false, trampolines[t.machine]
	var err error
	switch {
	case missing == nil && c.isGo:
		// A core file lacks a program's code, so Go's trampoline is known by its name.
		var f goFunction
		f, err = t.goFunctionAt(c.Low)
		if is = slices.Contains(goTrampolines, f.name); is && shape == nil {
			return evaluate.Unavailable("no rule says where %s has the registers of the interrupted code", f.name)
		}
	case missing != nil && shape != nil:
		is, err = shape.isAt(m, pc)
	}
	if !is {
		return work.WorstError(err, missing)
	}
	row := &cfi.Row{CFA: cfi.Rule{Kind: cfi.RuleRegister, Base: t.abi.stackPointer}}
	for i, number := range shape.registers {
		if number != noRegister {
			row.Set(cfi.Rule{Register: number, Kind: cfi.RuleCFA, Offset: shape.offset + int64(i)*int64(shape.wordSize), InMemory: true})
		}
	}
	pcColumn := shape.registers[len(shape.registers)-1]
	c.Row, c.isGo, c.FDE = row, false, cfi.NewFDE(&wire.Section{BigEndian: t.bigEndian}, shape.wordSize, pcColumn, true)
	return nil
}

// isAt reports whether the thread's memory has the trampoline's first or second instruction at pc.
// Memory that cannot be read holds no trampoline.
func (s *trampoline) isAt(m evaluate.Machine, pc uint64) (bool, error) {
	want := s.code[0] + s.code[1]
	code := make([]byte, len(want))
	for _, start := range []uint64{pc, pc - uint64(len(s.code[0]))} {
		if err := m.ReadMemory(code, start); work.IsTransient(err) || err == nil && string(code) == want {
			return err == nil, err
		}
	}
	return false, nil
}

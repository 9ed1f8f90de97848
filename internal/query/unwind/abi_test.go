package unwind_test

import (
	"debug/elf"
	"encoding/binary"
	"errors"
	"fmt"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/dwarfdump/dwarfdump/internal/dev/testenv"
	"github.com/dwarfdump/dwarfdump/loader"
)

// A uniform machine has the same word in every register and all of memory.
type uniform []byte

func (m uniform) Register(uint64) ([]byte, error) { return m, nil }

func (m uniform) ReadMemory(buf []byte, _ uint64) error {
	copy(buf, m)
	return nil
}

// callerOf unwinds one frame.
func callerOf(f *loader.File, m loader.Machine, at loader.Address) (*loader.StackFrame, error) {
	asked := false
	stack, err := loader.Backtrace(m, at.Offset, func(uint64) (*loader.File, loader.Address, error) {
		if asked {
			return nil, loader.Address{}, loader.ErrNotFound
		}
		asked = true
		return f, at, nil
	})
	return stack[0].Caller, err
}

func startOf(t *testing.T, f *loader.File, name string) loader.Address {
	functions, err := f.FunctionsNamed(name)
	check(t, err)
	return functions[0].Start
}

// A function that changes every register must save exactly the callee-saved ones. Those are the
// registers that must still be readable in the caller of a function that saves nothing.
func TestPreservedRegistersAreThoseThatClangSaves(t *testing.T) {
	const source = "void leaf(void) {}\nvoid all(void) { __builtin_unwind_init(); leaf(); }\n"
	// The others are the stack pointer, those that no function changes, ARM's second numbers, and
	// those that are left unavailable: PowerPC's condition fields, and what MIPS's ABIs differ in.
	for target, others := range map[string]string{
		"x86_64": "7|58|59", "i386": "4", "aarch64": "31|46", "armv7a -mfloat-abi=hard": "13|8.|9[0-5]",
		"riscv64": "2|3|4", "loongarch64": "2|3", "powerpc64le": "1|13|7[0-2]", "s390x": "15",
		"mips": "29|5[2-9]|6[0-3]",
	} {
		script := "clang-19 -g -c a.c --target=" + strings.Replace(target+" ", " ", "-linux-gnu ", 1)
		dir := testenv.Build(t, script, map[string]string{"a.c": source}, "clang-19")
		f := open(t, filepath.Join(dir, "a.o"))
		saved := map[uint64]bool{}
		var column uint64
		for row, err := range f.UnwindRows() {
			check(t, err)
			column = row.ReturnRegister
			for _, rule := range row.Registers {
				saved[rule.Register] = true
			}
		}
		caller, err := callerOf(f, uniform{1, 1, 1, 1, 1, 1, 1, 1}, startOf(t, f, "leaf"))
		if caller == nil {
			t.Fatalf("%s: %v", target, err)
		}
		excused := regexp.MustCompile(fmt.Sprintf("^(%d|%s)$", column, others))
		for number := range uint64(300) {
			_, err := caller.Machine.Register(number)
			if (err == nil) != saved[number] && !excused.MatchString(fmt.Sprint(number)) {
				t.Errorf("%s: register %d: saved is %v, and the caller has %v", target, number, saved[number], err)
			}
		}
	}
}

// After a callee has changed d8, the thread's s16 is not the caller's. The reverse holds too.
func TestOverlappingRegistersOfARM(t *testing.T) {
	for saved, others := range map[uint64][]uint64{264: {80, 81}, 81: {264}} {
		rule := append(binary.AppendUvarint([]byte{0x05}, saved), 1)
		f := withFrames(t, elf.EM_ARM, 14, []byte{0x0c, 13, 0}, function{0x1000, rule})
		caller, _ := callerOf(f, uniform{2, 2, 2, 2}, loader.Address{Offset: 0x1000})
		for _, number := range []uint64{80, 81, 82, 264, 265} {
			_, err := caller.Machine.Register(number)
			if errors.Is(err, loader.ErrUnavailable) != slices.Contains(others, number) {
				t.Errorf("with %d saved, register %d: %v", saved, number, err)
			}
		}
	}
}

// A floating-point register of s390 is the first half of a vector, and only that is preserved.
func TestVectorRegistersOfS390(t *testing.T) {
	f := withFrames(t, elf.EM_S390, 14, []byte{0x0c, 15, 0xa0, 1}, function{0x1000, []byte{0x09, 11, 16}})
	caller, _ := callerOf(f, uniform("1stHalf.2ndHalf."), loader.Address{Offset: 0x1000})
	for _, number := range []uint64{11, 24} {
		if data, err := caller.Machine.Register(number); string(data) != "1stHalf." {
			t.Errorf("register %d: %q, %v", number, data, err)
		}
	}
}

func TestFramesOfGoRuntime(t *testing.T) {
	sources := map[string]string{"a.go": "package main\n\nfunc main() {}\n"}
	dir := testenv.Build(t, "GOOS=linux GOARCH=amd64 go build -o a.out a.go", sources, "go")
	f := open(t, filepath.Join(dir, "a.out"))
	main := startOf(t, f, "main.main").Offset
	m := uniform(binary.LittleEndian.AppendUint64(nil, main))
	for name, want := range map[string]uint64{"runtime.sigpanic": main, "runtime.gopanic": main - 1} {
		var asked []uint64
		_, _ = loader.Backtrace(m, startOf(t, f, name).Offset, func(addr uint64) (*loader.File, loader.Address, error) {
			if asked = append(asked, addr); len(asked) > 1 {
				return nil, loader.Address{}, loader.ErrNotFound
			}
			return f, loader.Address{Offset: addr}, nil
		})
		if len(asked) != 2 || asked[1] != want {
			t.Errorf("from %s it goes to %#x, want %#x", name, asked, want)
		}
	}
	inside := startOf(t, f, "runtime.systemstack")
	inside.Offset += 32
	caller, err := callerOf(f, m, inside)
	if caller != nil || !errors.Is(err, loader.ErrUnavailable) {
		t.Errorf("above a switch of stacks, with no goroutine in memory: %v, %v", caller, err)
	}
}

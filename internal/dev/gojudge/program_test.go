//go:build linux && amd64

package gojudge

import (
	"bytes"
	"debug/elf"
	"encoding/binary"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"sort"
	"strings"
	"syscall"
	"testing"

	"github.com/dwarfdump/dwarfdump/loader"
)

// A machine is what the judges of running programs need to know about a processor.
type machine struct {
	arch                                string
	wordSize                            uint64
	spRegister, pcRegister, firstVector uint64 // DWARF numbers
	trap, ret                           string // instructions
	trace                               func(*testing.T, *exec.Cmd) tracer
}

var (
	amd64 = &machine{"amd64", 8, 7, 16, 17, int3, "\xc3", startPtracer}
	i386  = &machine{"386", 4, 4, 8, 21, int3, "\xc3", startPtracer}
	arm64 = &machine{"arm64", 8, 31, 32, 64, "\x00\x00\x20\xd4", "\xc0\x03\x5f\xd6", startEmulator}
)

const linkRegister = 30 // of arm64

// A program is a Go program that is ready to be traced.
type program struct {
	*machine
	path    string
	symbols []elf.Symbol // the functions, by address
}

// prepare copies the program that compile put in dir. The copy stops where it would exit, and does not preempt
// a goroutine for being slow, as a traced one always is.
func (m *machine) prepare(t *testing.T, dir string) *program {
	data := must(os.ReadFile(filepath.Join(dir, "full")))
	file := must(elf.NewFile(bytes.NewReader(data)))
	p := &program{m, filepath.Join(dir, "patched"), must(file.Symbols())}
	p.symbols = slices.DeleteFunc(p.symbols, func(s elf.Symbol) bool { return elf.ST_TYPE(s.Info) != elf.STT_FUNC || s.Size == 0 })
	sort.Slice(p.symbols, func(i, j int) bool { return p.symbols[i].Value < p.symbols[j].Value })
	patches := map[string]string{"runtime.exit.abi0": m.trap, "runtime.exit": m.trap, "runtime.retake": m.ret}
	for _, s := range p.symbols {
		text := file.Sections[s.Section]
		copy(data[text.Offset+s.Value-text.Addr:], patches[s.Name])
	}
	// A child that another test forks meanwhile would hold the file open, and Linux then refuses to run it.
	syscall.ForkLock.RLock()
	defer syscall.ForkLock.RUnlock()
	check(t, os.WriteFile(p.path, data, 0o755))
	return p
}

// name returns the name of the program's function at a link-time address, or "".
func (p *program) name(addr uint64) string {
	i := sort.Search(len(p.symbols), func(i int) bool { return p.symbols[i].Value > addr }) - 1
	if i < 0 || addr-p.symbols[i].Value >= p.symbols[i].Size {
		return ""
	}
	return strings.TrimSuffix(p.symbols[i].Name, ".abi0")
}

func (p *program) address(name string) uint64 {
	return p.symbols[slices.IndexFunc(p.symbols, func(s elf.Symbol) bool { return s.Name == name })].Value
}

// A thread is the first thread of a traced program. It is a loader.Machine.
type thread struct {
	tracer
	*machine
	t         *testing.T
	registers map[uint64]uint64
}

// start starts cmd, stopped before its first instruction.
func (m *machine) start(t *testing.T, cmd *exec.Cmd) *thread {
	return &thread{tracer: m.trace(t, cmd), machine: m, t: t}
}

func (m *thread) pc() uint64 { return m.registers[m.pcRegister] }

// run is resume, and then reads the registers.
func (m *thread) run(step bool, signal syscall.Signal) syscall.Signal {
	signal = m.resume(step, signal)
	m.registers = m.integers()
	return signal
}

// runTo runs to addr, unless the thread is there already.
func (m *thread) runTo(addr uint64) {
	if addr == m.pc() {
		return
	}
	remove := m.breakAt(addr)
	signal := m.resume(false, 0)
	remove()
	if m.registers = m.integers(); m.pc() != addr {
		m.t.Fatalf("the program did not reach %#x, and got %v at %#x", addr, signal, m.pc())
	}
}

// returnAddress returns where the function that the thread has just entered returns to.
func (m *thread) returnAddress() uint64 {
	if m.machine == arm64 {
		return m.registers[linkRegister]
	}
	return m.word(m.registers[m.spRegister])
}

func (m *thread) Register(number uint64) ([]byte, error) {
	if n := number - m.firstVector; n < 16 || n < 32 && m.machine == arm64 {
		return m.vector(n), nil
	}
	value, ok := m.registers[number]
	if !ok {
		return nil, loader.ErrUnavailable
	}
	return binary.LittleEndian.AppendUint64(nil, value)[:m.wordSize], nil
}

func (m *thread) ReadMemory(buf []byte, addr uint64) error {
	if _, err := m.ReadAt(buf, int64(addr)); err != nil {
		return fmt.Errorf("no memory at %#x: %w", addr, err)
	}
	return nil
}

func (m *thread) word(addr uint64) uint64 {
	var data [8]byte
	m.ReadAt(data[:m.wordSize], int64(addr))
	return binary.LittleEndian.Uint64(data[:])
}

//go:build linux && amd64

package tracer

import (
	"encoding/binary"
	"fmt"
	"io"
	"os/exec"
	"syscall"
	"testing"

	"github.com/dwarfdump/dwarfdump/loader"
)

// A Processor is what the judges of running programs need to know about a processor.
type Processor struct {
	Arch                   string // as GOARCH names it
	WordSize               uint64
	SPRegister, PCRegister uint64 // DWARF numbers
	Trap, Ret              string // instructions
	firstVector, firstX87  uint64
	trace                  func(*testing.T, *exec.Cmd) control
}

// The processors whose programs can be traced.
var (
	AMD64 = &Processor{"amd64", 8, 7, 16, int3, "\xc3", 17, 33, startPtracer}
	I386  = &Processor{"386", 4, 4, 8, int3, "\xc3", 21, 11, startPtracer}
	ARM64 = &Processor{"arm64", 8, 31, 32, "\x00\x00\x20\xd4", "\xc0\x03\x5f\xd6", 64, 0, startEmulator}
)

// LinkRegister is where a call leaves the return address on ARM64.
const LinkRegister = 30

// A control steers the first thread of a child process.
type control interface {
	// resume is Thread.Run, but does not read the registers.
	resume(step bool, signal syscall.Signal) syscall.Signal
	// breakAt sets a breakpoint. Call remove once the thread has stopped there.
	breakAt(addr uint64) (remove func())
	// integers returns the integer registers by DWARF number.
	integers() map[uint64]uint64
	// vector returns the nth of the registers that hold floating-point numbers.
	vector(n uint64) []byte
	io.ReaderAt
	// Mappings returns the text of /proc/PID/maps, or "" if the program runs at its link-time addresses.
	Mappings() string
}

// A Thread is the first thread of a traced program. It is a loader.Machine.
type Thread struct {
	control
	*Processor
	t         *testing.T
	Registers map[uint64]uint64 // the integer registers, by DWARF number
}

// Start starts cmd, stopped before its first instruction.
func (m *Processor) Start(t *testing.T, cmd *exec.Cmd) *Thread {
	return &Thread{control: m.trace(t, cmd), Processor: m, t: t}
}

// PC returns the address of the next instruction.
func (m *Thread) PC() uint64 { return m.Registers[m.PCRegister] }

// Run delivers a signal, unless it is 0, and runs the thread for one instruction or until the next signal.
// It returns the signal that stopped the thread.
func (m *Thread) Run(step bool, signal syscall.Signal) syscall.Signal {
	signal = m.resume(step, signal)
	m.Registers = m.integers()
	return signal
}

// RunTo runs to addr, unless the thread is there already.
func (m *Thread) RunTo(addr uint64) {
	if addr == m.PC() {
		return
	}
	remove := m.breakAt(addr)
	signal := m.resume(false, 0)
	remove()
	if m.Registers = m.integers(); m.PC() != addr {
		m.t.Fatalf("the program did not reach %#x, and got %v at %#x", addr, signal, m.PC())
	}
}

// ReturnAddress returns where the function that the thread has just entered returns to.
func (m *Thread) ReturnAddress() uint64 {
	if m.Processor == ARM64 {
		return m.Registers[LinkRegister]
	}
	return m.Word(m.Registers[m.SPRegister])
}

// Register implements loader.Machine.
func (m *Thread) Register(number uint64) ([]byte, error) {
	if n := number - m.firstVector; n < 16 || n < 32 && m.Processor == ARM64 {
		return m.vector(n), nil
	}
	if p, ok := m.control.(*ptracer); ok && number-m.firstX87 < 8 {
		return p.x87(number - m.firstX87), nil
	}
	value, ok := m.Registers[number]
	if !ok {
		return nil, loader.ErrUnavailable
	}
	return binary.LittleEndian.AppendUint64(nil, value)[:m.WordSize], nil
}

// ReadMemory implements loader.Machine.
func (m *Thread) ReadMemory(buf []byte, addr uint64) error {
	if _, err := m.ReadAt(buf, int64(addr)); err != nil {
		return fmt.Errorf("no memory at %#x: %w", addr, err)
	}
	return nil
}

// Word returns the word at addr, or 0 if there is no memory.
func (m *Thread) Word(addr uint64) uint64 {
	var data [8]byte
	m.ReadAt(data[:m.WordSize], int64(addr))
	return binary.LittleEndian.Uint64(data[:])
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

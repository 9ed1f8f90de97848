//go:build linux && amd64

package gojudge

import (
	"encoding/binary"
	"errors"
	"fmt"
	"os"
	"runtime"
	"syscall"
	"testing"
	"unsafe"

	"golang.org/x/sys/unix"
)

// A valueTracer runs a program for amd64 or 386 under ptrace. It is the loader.Machine of the program's
// first thread, and must stay on the thread that started it.
type valueTracer struct {
	t           *testing.T
	pid         int
	wordSize    int
	memory      *os.File
	registers   unix.PtraceRegs // in amd64's layout, for 386 too
	breakpoints map[uint64]byte // the byte of code that each one replaced
	exited      bool
}

// startValueTracer starts a program, stopped before its first instruction.
func startValueTracer(t *testing.T, path string, wordSize int, stdout *os.File) *valueTracer {
	runtime.LockOSThread()
	child, err := os.StartProcess(path, []string{path}, &os.ProcAttr{
		Env: []string{"GODEBUG=asyncpreemptoff=1"}, Files: []*os.File{nil, stdout, os.Stderr}, Sys: &syscall.SysProcAttr{Ptrace: true},
	})
	if (errors.Is(err, unix.ENOEXEC) || errors.Is(err, unix.EPERM)) && os.Getenv("CI") == "" {
		t.Skipf("this machine cannot run or trace the program: %v", err)
	}
	p := &valueTracer{t: t, wordSize: wordSize, breakpoints: map[uint64]byte{}}
	p.check(err)
	p.pid = child.Pid
	t.Cleanup(func() {
		if !p.exited {
			child.Kill()
			child.Wait()
		}
		child.Release()
		p.memory.Close()
	})
	p.wait()
	p.memory, err = os.OpenFile(fmt.Sprintf("/proc/%d/mem", p.pid), os.O_RDWR, 0)
	p.check(err)
	return p
}

func (p *valueTracer) check(err error) {
	p.t.Helper()
	if err != nil {
		p.t.Fatal(err)
	}
}

func (p *valueTracer) ptrace(request int, data unsafe.Pointer) {
	if _, _, errno := unix.Syscall6(unix.SYS_PTRACE, uintptr(request), uintptr(p.pid), 0, uintptr(data), 0, 0); errno != 0 {
		p.t.Fatalf("ptrace request %d: %v", request, errno)
	}
}

// wait waits for the next stop, which must be a trap or the program's successful end.
func (p *valueTracer) wait() {
	var status unix.WaitStatus
	_, err := unix.Wait4(p.pid, &status, unix.WALL, nil)
	for err == unix.EINTR {
		_, err = unix.Wait4(p.pid, &status, unix.WALL, nil)
	}
	p.check(err)
	p.exited = !status.Stopped()
	switch {
	case status.StopSignal() == unix.SIGTRAP:
		p.ptrace(unix.PTRACE_GETREGS, unsafe.Pointer(&p.registers))
	case status != 0:
		p.t.Fatalf("the program stopped with the status %#x", status)
	}
}

func (p *valueTracer) pc() uint64 { return p.registers.Rip }

func (p *valueTracer) writeCode(addr uint64, b byte) {
	_, err := p.memory.WriteAt([]byte{b}, int64(addr))
	p.check(err)
}

// breakAt sets a breakpoint that goes away when it is reached.
func (p *valueTracer) breakAt(addr uint64) {
	const int3 = 0xcc
	var old [1]byte
	p.check(p.ReadMemory(old[:], addr))
	p.breakpoints[addr] = old[0]
	p.writeCode(addr, int3)
}

// resume runs to the next breakpoint. It returns false if the program ends first.
func (p *valueTracer) resume() bool {
	p.ptrace(unix.PTRACE_CONT, nil)
	if p.wait(); p.exited {
		return false
	}
	p.registers.Rip--
	p.writeCode(p.pc(), p.breakpoints[p.pc()])
	p.ptrace(unix.PTRACE_SETREGS, unsafe.Pointer(&p.registers))
	return true
}

// runTo runs to addr, unless the thread is there already.
func (p *valueTracer) runTo(addr uint64) {
	if addr == p.pc() {
		return
	}
	if p.breakAt(addr); !p.resume() || p.pc() != addr {
		p.t.Fatalf("the program did not reach %#x", addr)
	}
}

func (p *valueTracer) step() {
	p.ptrace(unix.PTRACE_SINGLESTEP, nil)
	p.wait()
}

// returnAddress returns where the function that the thread has just entered returns to.
func (p *valueTracer) returnAddress() uint64 {
	var word [8]byte
	p.check(p.ReadMemory(word[:p.wordSize], p.registers.Rsp))
	return binary.LittleEndian.Uint64(word[:])
}

func (p *valueTracer) ReadMemory(buf []byte, addr uint64) error {
	_, err := p.memory.ReadAt(buf, int64(addr))
	return err
}

func (p *valueTracer) Register(number uint64) ([]byte, error) {
	r := &p.registers
	integers := []uint64{r.Rax, r.Rdx, r.Rcx, r.Rbx, r.Rsi, r.Rdi, r.Rbp, r.Rsp, r.R8, r.R9, r.R10, r.R11, r.R12, r.R13, r.R14, r.R15}
	firstVector := uint64(17)
	if p.wordSize == 4 {
		integers, firstVector = []uint64{r.Rax, r.Rcx, r.Rdx, r.Rbx, r.Rsp, r.Rbp, r.Rsi, r.Rdi}, 21
	}
	if number < uint64(len(integers)) {
		return binary.LittleEndian.AppendUint64(nil, integers[number])[:p.wordSize], nil
	}
	if number < firstVector || number-firstVector >= uint64(len(integers)) {
		return nil, fmt.Errorf("no variable is in register %d", number)
	}
	var saved struct { // as the instruction FXSAVE writes it
		_   [160]byte
		xmm [16][16]byte
		_   [96]byte
	}
	p.ptrace(unix.PTRACE_GETFPREGS, unsafe.Pointer(&saved))
	return saved.xmm[number-firstVector][:], nil
}

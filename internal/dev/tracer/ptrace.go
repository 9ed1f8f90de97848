//go:build linux && amd64

package tracer

import (
	"encoding/binary"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"reflect"
	"runtime"
	"slices"
	"syscall"
	"testing"

	"golang.org/x/sys/unix"
)

// A ptracer traces an x86 program. Only the goroutine that made it may use it.
type ptracer struct {
	*os.File // the child's memory
	t        *testing.T
	pid      int
	data     []byte // what a request reads or writes. It is mapped, so that its address never changes
}

func startPtracer(t *testing.T, cmd *exec.Cmd) control {
	runtime.LockOSThread()
	t.Cleanup(runtime.UnlockOSThread)
	cmd.SysProcAttr = &syscall.SysProcAttr{Ptrace: true, Pdeathsig: syscall.SIGKILL}
	err := cmd.Start()
	if (errors.Is(err, unix.ENOEXEC) || errors.Is(err, unix.EPERM)) && os.Getenv("CI") == "" {
		t.Skipf("this machine cannot run or trace the program: %v", err)
	}
	check(t, err)
	t.Cleanup(func() { cmd.Process.Kill(); cmd.Wait() })
	p := &ptracer{t: t, pid: cmd.Process.Pid}
	p.data, err = unix.Mmap(-1, 0, dataSize, unix.PROT_READ|unix.PROT_WRITE, unix.MAP_PRIVATE|unix.MAP_ANON)
	check(t, err)
	t.Cleanup(func() { unix.Munmap(p.data) })
	p.wait()
	p.File, err = os.OpenFile(fmt.Sprintf("/proc/%d/mem", p.pid), os.O_RDWR, 0)
	check(t, err)
	t.Cleanup(func() { p.Close() })
	return p
}

func (p *ptracer) wait() syscall.Signal {
	var status unix.WaitStatus
	_, err := unix.Wait4(p.pid, &status, 0, nil)
	if err != nil || !status.Stopped() {
		p.t.Fatalf("the program has the status %#x: %v", status, err)
	}
	return status.StopSignal()
}

func (p *ptracer) resume(step bool, signal syscall.Signal) syscall.Signal {
	request := uintptr(unix.PTRACE_CONT)
	if step {
		request = unix.PTRACE_SINGLESTEP
	}
	if _, _, errno := unix.Syscall6(unix.SYS_PTRACE, request, uintptr(p.pid), 0, uintptr(signal), 0, 0); errno != 0 {
		p.t.Fatal(errno)
	}
	return p.wait()
}

// check fails the test if a transfer of bytes has failed.
func (p *ptracer) check(_ int, err error) { check(p.t, err) }

const int3 = "\xcc"

func (p *ptracer) breakAt(addr uint64) (remove func()) {
	var old [1]byte
	p.check(p.ReadAt(old[:], int64(addr)))
	p.check(p.WriteAt([]byte(int3), int64(addr)))
	return func() {
		p.check(p.WriteAt(old[:], int64(addr)))
		rip := p.request(unix.PTRACE_GETREGS, 0)[8*ripIndex:]
		binary.LittleEndian.PutUint64(rip, binary.LittleEndian.Uint64(rip)-uint64(len(int3)))
		p.request(unix.PTRACE_SETREGS, 0)
	}
}

// The layout of user_regs_struct, in words, and of the floating-point registers as the instruction FXSAVE writes them, in bytes.
const ripIndex, x87Offset, xmmOffset, dataSize = 16, 32, 160, 512

func (p *ptracer) x87(n uint64) []byte {
	return slices.Clone(p.request(unix.PTRACE_GETFPREGS, 0)[x87Offset+16*n:][:10])
}

func (p *ptracer) vector(n uint64) []byte {
	return slices.Clone(p.request(unix.PTRACE_GETFPREGS, 0)[xmmOffset+16*n:][:16])
}

func (p *ptracer) integers() map[uint64]uint64 {
	var r [27]uint64 // user_regs_struct of x86-64, which this request gives for a 32-bit child too
	p.check(binary.Decode(p.request(unix.PTRACE_GETREGS, 0), binary.LittleEndian, r[:]))
	const codeSegment, segment32, fsBase, gs = 17, 0x23, 21, 26
	order := []int{10, 12, 11, 5, 13, 14, 4, 19, 9, 8, 7, 6, 3, 2, 1, 0, 16}
	registers := map[uint64]uint64{58: r[fsBase]}
	if r[codeSegment] == segment32 {
		const getThreadArea = 25
		base := binary.LittleEndian.Uint32(p.request(getThreadArea, uintptr(r[gs]>>3))[4:]) // the second field of a user_desc
		order, registers = []int{10, 11, 12, 5, 19, 4, 13, 14, 16}, map[uint64]uint64{94: uint64(base)}
	}
	for number, i := range order {
		registers[uint64(number)] = r[i]
	}
	return registers
}

func (p *ptracer) request(request, addr uintptr) []byte {
	if _, _, errno := unix.Syscall6(unix.SYS_PTRACE, request, uintptr(p.pid), addr, reflect.ValueOf(p.data).Pointer(), 0, 0); errno != 0 {
		p.t.Fatal(errno)
	}
	return p.data
}

func (p *ptracer) Mappings() string {
	text, err := os.ReadFile(fmt.Sprintf("/proc/%d/maps", p.pid))
	check(p.t, err)
	return string(text)
}

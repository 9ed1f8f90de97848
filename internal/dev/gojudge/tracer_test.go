//go:build linux && amd64

package gojudge

import (
	"bufio"
	"cmp"
	"encoding/binary"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"
	"unsafe"

	"golang.org/x/sys/unix"

	"github.com/dwarfdump/dwarfdump/internal/dev/testenv"
)

// A tracer controls the first thread of a child process.
type tracer interface {
	// resume delivers a signal, unless it is 0, and runs the thread for one instruction or until the next
	// signal. It returns the signal that stopped the thread.
	resume(step bool, signal syscall.Signal) syscall.Signal
	// breakAt sets a breakpoint. Call remove once the thread has stopped there.
	breakAt(addr uint64) (remove func())
	// integers returns the integer registers by DWARF number.
	integers() map[uint64]uint64
	// vector returns the nth of the registers that hold floating-point numbers.
	vector(n uint64) []byte
	io.ReaderAt
	// mappings returns the text of /proc/PID/maps, or "" if the program runs at its link-time addresses.
	mappings() string
}

// A ptracer traces an x86 program. Only the goroutine that made it may use it.
type ptracer struct {
	*os.File // the child's memory
	t        *testing.T
	pid      int
}

func startPtracer(t *testing.T, cmd *exec.Cmd) tracer {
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

const int3 = "\xcc"

func (p *ptracer) breakAt(addr uint64) (remove func()) {
	var old [1]byte
	must(p.ReadAt(old[:], int64(addr)))
	must(p.WriteAt([]byte(int3), int64(addr)))
	return func() {
		must(p.WriteAt(old[:], int64(addr)))
		var r unix.PtraceRegs
		p.request(unix.PTRACE_GETREGS, 0, unsafe.Pointer(&r))
		r.Rip -= uint64(len(int3))
		p.request(unix.PTRACE_SETREGS, 0, unsafe.Pointer(&r))
	}
}

func (p *ptracer) vector(n uint64) []byte {
	var saved struct { // as the instruction FXSAVE writes it
		_   [160]byte
		xmm [16][16]byte
		_   [96]byte
	}
	p.request(unix.PTRACE_GETFPREGS, 0, unsafe.Pointer(&saved))
	return saved.xmm[n][:]
}

func (p *ptracer) integers() map[uint64]uint64 {
	var r [27]uint64 // user_regs_struct of x86-64, which this request gives for a 32-bit child too
	p.request(unix.PTRACE_GETREGS, 0, unsafe.Pointer(&r))
	const codeSegment, segment32, fsBase, gs = 17, 0x23, 21, 26
	order := []int{10, 12, 11, 5, 13, 14, 4, 19, 9, 8, 7, 6, 3, 2, 1, 0, 16}
	registers := map[uint64]uint64{58: r[fsBase]}
	if r[codeSegment] == segment32 {
		const getThreadArea = 25
		var area [4]uint32 // a user_desc, whose second field is the base
		p.request(getThreadArea, uintptr(r[gs]>>3), unsafe.Pointer(&area))
		order, registers = []int{10, 11, 12, 5, 19, 4, 13, 14, 16}, map[uint64]uint64{94: uint64(area[1])}
	}
	for number, i := range order {
		registers[uint64(number)] = r[i]
	}
	return registers
}

func (p *ptracer) request(request, addr uintptr, data unsafe.Pointer) {
	if _, _, errno := unix.Syscall6(unix.SYS_PTRACE, request, uintptr(p.pid), addr, uintptr(data), 0, 0); errno != 0 {
		p.t.Fatal(errno)
	}
}

func (p *ptracer) mappings() string {
	text, err := os.ReadFile(fmt.Sprintf("/proc/%d/maps", p.pid))
	check(p.t, err)
	return string(text)
}

// An emulator traces an AArch64 program in QEMU, through the remote protocol of gdb.
type emulator struct {
	t      *testing.T
	socket net.Conn
	reader *bufio.Reader
	blocks map[int64][]byte // the memory that was read since the thread stopped
	thread string
}

func startEmulator(t *testing.T, cmd *exec.Cmd) tracer {
	dir, err := os.MkdirTemp("", "qemu") // the path of a socket must be short
	check(t, err)
	t.Cleanup(func() { os.RemoveAll(dir) })
	path := filepath.Join(dir, "socket")
	cmd.Path = testenv.Tool(t, "qemu-aarch64")
	cmd.Args = append([]string{cmd.Path, "-g", path}, cmd.Args...)
	cmd.SysProcAttr = &syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL}
	check(t, cmd.Start())
	t.Cleanup(func() { cmd.Process.Kill(); cmd.Wait() })
	socket, err := net.Dial("unix", path)
	for tries := 0; err != nil && tries < 6000; tries++ {
		time.Sleep(10 * time.Millisecond)
		socket, err = net.Dial("unix", path)
	}
	check(t, err)
	t.Cleanup(func() { socket.Close() })
	e := &emulator{t: t, socket: socket, reader: bufio.NewReader(socket)}
	e.ask("qXfer:features:read:target.xml:0,100") // until then QEMU hides the vector registers
	e.thread = strings.TrimPrefix(e.ask("qC"), "QC")
	return e
}

func (e *emulator) ask(request string) string {
	var sum byte
	for _, c := range []byte(request) {
		sum += c
	}
	_, err := fmt.Fprintf(e.socket, "+$%s#%02x", request, sum)
	check(e.t, err)
	reply, err := e.reader.ReadString('#')
	check(e.t, err)
	return reply[strings.IndexByte(reply, '$')+1 : len(reply)-1]
}

// gdbSignals has the signals whose numbers differ in the protocol.
var gdbSignals = map[syscall.Signal]syscall.Signal{syscall.SIGURG: 16, syscall.SIGUSR2: 31}

func (e *emulator) resume(step bool, signal syscall.Signal) syscall.Signal {
	action := "C"
	if step {
		action = "S"
	}
	reply := e.ask(fmt.Sprintf("vCont;%s%02x:%s", action, int(cmp.Or(gdbSignals[signal], signal)), e.thread))
	if !strings.HasPrefix(reply, "T") {
		e.t.Fatalf("the program ended with %q", reply)
	}
	number, err := strconv.ParseUint(reply[1:3], 16, 8)
	check(e.t, err)
	signal = syscall.Signal(number)
	for ours, theirs := range gdbSignals {
		if theirs == syscall.Signal(number) {
			signal = ours
		}
	}
	e.blocks = map[int64][]byte{}
	return signal
}

func (e *emulator) breakAt(addr uint64) (remove func()) {
	e.ask(fmt.Sprintf("Z0,%x,4", addr))
	return func() { e.ask(fmt.Sprintf("z0,%x,4", addr)) }
}

func (e *emulator) vector(n uint64) []byte {
	const first = 34 // in the protocol
	return must(hex.DecodeString(e.ask(fmt.Sprintf("p%x", first+n))))[:16]
}

func (e *emulator) integers() map[uint64]uint64 {
	data := must(hex.DecodeString(e.ask("g")))
	registers := map[uint64]uint64{}
	for i := range uint64(33) {
		registers[i] = binary.LittleEndian.Uint64(data[8*i:])
	}
	return registers
}

func (e *emulator) ReadAt(buf []byte, addr int64) (n int, err error) {
	const size = 512
	for n < len(buf) {
		at := addr + int64(n)
		start := at &^ (size - 1)
		block, ok := e.blocks[start]
		if !ok {
			block, _ = hex.DecodeString(e.ask(fmt.Sprintf("m%x,%x", uint64(start), size)))
			e.blocks[start] = block
		}
		if len(block) != size {
			return n, io.EOF
		}
		n += copy(buf[n:], block[at-start:])
	}
	return n, nil
}

func (e *emulator) mappings() string { return "" }

//go:build linux && amd64

package tracer

import (
	"bufio"
	"cmp"
	"encoding/binary"
	"encoding/hex"
	"fmt"
	"io"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/dwarfdump/dwarfdump/internal/dev/testenv"
)

// An emulator traces an AArch64 program in QEMU, through the remote protocol of gdb.
type emulator struct {
	t      *testing.T
	socket net.Conn
	reader *bufio.Reader
	blocks map[int64][]byte // the memory that was read since the thread stopped
	thread string
}

func startEmulator(t *testing.T, cmd *exec.Cmd) control {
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

func (e *emulator) askBytes(request string) []byte {
	data, err := hex.DecodeString(e.ask(request))
	check(e.t, err)
	return data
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
	return e.askBytes(fmt.Sprintf("p%x", first+n))[:16]
}

func (e *emulator) integers() map[uint64]uint64 {
	data := e.askBytes("g")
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

func (e *emulator) Mappings() string { return "" }

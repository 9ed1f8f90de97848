//go:build linux && amd64

package valuejudge

import (
	"debug/elf"
	"errors"
	"fmt"
	"os/exec"
	"syscall"
	"testing"

	"github.com/dwarfdump/dwarfdump/internal/dev/tracer"
	"github.com/dwarfdump/dwarfdump/loader"
)

// A process is a generated program that is being traced. It is a loader.Machine.
type process struct {
	*tracer.Thread
	t       *testing.T
	file    *loader.File
	bias    uint64
	code    *elf.Section
	symbols map[string]uint64 // run-time addresses
	calls   []uint64          // the return addresses of the calls that the thread was seen to make, from that of main on
	x29     []uint64          // on AArch64, the frame pointer at each of calls
	isStart map[uint64]bool   // a function begins at the address
	pages   map[uint64][]byte // the memory that was read since the thread stopped
}

const x29 = 29

// start runs a program to the first instruction of main.
func start(t *testing.T, processor *tracer.Processor, path string) *process {
	headers, err := elf.Open(path)
	check(t, err)
	defer headers.Close()
	p := &process{t: t, code: headers.Section(".text"), symbols: map[string]uint64{}, isStart: map[uint64]bool{}, pages: map[uint64][]byte{}}
	p.file, err = loader.Open(path)
	check(t, err)
	t.Cleanup(func() { p.file.Close() })
	p.Thread = processor.Start(t, exec.Command(path))
	if headers.Type == elf.ET_DYN { // the program is the first mapping
		_, err = fmt.Sscanf(p.Mappings(), "%x", &p.bias)
		check(t, err)
	}
	symbols, err := headers.Symbols()
	check(t, err)
	for _, s := range symbols {
		p.symbols[s.Name], p.isStart[s.Value+p.bias] = s.Value+p.bias, elf.ST_TYPE(s.Info) == elf.STT_FUNC || p.isStart[s.Value+p.bias]
	}
	p.RunTo(p.symbols["main"])
	p.calls, p.x29 = []uint64{p.ReturnAddress()}, []uint64{p.Registers[x29]}
	return p
}

func (p *process) isInCode(addr uint64) bool { return addr-p.bias-p.code.Addr < p.code.Size }

// step runs one instruction of the program, or a whole call of a library. It returns false when the program is about to exit.
func (p *process) step() bool {
	clear(p.pages)
	previous := p.PC()
	if signal := p.Run(true, 0); signal != syscall.SIGTRAP {
		p.t.Fatalf("the program got %v at %#x", signal, p.PC()-p.bias)
	}
	if p.PC() == p.symbols["finish"] {
		return false
	}
	const longestCall = 8 // a tail call leaves the return address of an earlier call
	if !p.isInCode(p.PC()) {
		p.RunTo(p.ReturnAddress())
	}
	if p.isStart[p.PC()] && p.ReturnAddress()-previous-1 < longestCall {
		p.calls, p.x29 = append(p.calls, p.ReturnAddress()), append(p.x29, p.Registers[x29])
	} else if last := len(p.calls) - 1; p.PC() == p.calls[last] {
		p.calls, p.x29 = p.calls[:last], p.x29[:last]
	}
	return true
}

var errMainsCaller = errors.New("the caller of main")

// backtrace returns the frames up to that of main.
func (p *process) backtrace() ([]*loader.StackFrame, error) {
	stack, err := loader.Backtrace(p, p.PC(), func(addr uint64) (*loader.File, loader.Address, error) {
		switch {
		case addr+1 == p.calls[0]:
			return nil, loader.Address{}, errMainsCaller
		case !p.isInCode(addr):
			return nil, loader.Address{}, fmt.Errorf("%#x is no return address", addr)
		}
		return p.file, loader.Address{Offset: addr - p.bias}, nil
	})
	if !errors.Is(err, errMainsCaller) {
		return stack, fmt.Errorf("the stack does not reach main: %w", err)
	}
	return stack[:len(stack)-1], nil
}

// assigned returns the first n elements of the program's array passed.
func (p *process) assigned(n int) []byte {
	data := make([]byte, n)
	check(p.t, p.ReadMemory(data, p.symbols["passed"]))
	return data
}

const junk = 0xa5

// ReadMemory gives junk for the unused part of the stack, which a signal handler may overwrite at any time.
func (p *process) ReadMemory(buf []byte, addr uint64) error {
	const pageSize, redZone, stackSize = 1024, 128, 1 << 20
	unused := p.Registers[p.SPRegister]
	if p.Processor == tracer.AMD64 {
		unused -= redZone
	}
	for done := 0; done < len(buf); {
		at := addr + uint64(done)
		page := p.pages[at/pageSize]
		if page == nil {
			page = make([]byte, pageSize)
			start := at - at%pageSize
			if err := p.Thread.ReadMemory(page, start); err != nil {
				return err
			}
			for i := range page {
				if unused-1-(start+uint64(i)) < stackSize {
					page[i] = junk
				}
			}
			p.pages[at/pageSize] = page
		}
		done += copy(buf[done:], page[at%pageSize:])
	}
	return nil
}

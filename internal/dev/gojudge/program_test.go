//go:build linux && amd64

package gojudge

import (
	"bytes"
	"debug/elf"
	"os"
	"path/filepath"
	"slices"
	"sort"
	"strings"
	"syscall"
	"testing"

	"github.com/dwarfdump/dwarfdump/internal/dev/tracer"
)

// A program is a Go program that is ready to be traced.
type program struct {
	*tracer.Processor
	path    string
	symbols []elf.Symbol // the functions, by address
}

// prepare copies the program that compile put in dir. The copy stops where it would exit, and does not preempt
// a goroutine for being slow, as a traced one always is.
func prepare(t *testing.T, m *tracer.Processor, dir string) *program {
	data := must(os.ReadFile(filepath.Join(dir, "full")))
	file := must(elf.NewFile(bytes.NewReader(data)))
	p := &program{m, filepath.Join(dir, "patched"), must(file.Symbols())}
	p.symbols = slices.DeleteFunc(p.symbols, func(s elf.Symbol) bool { return elf.ST_TYPE(s.Info) != elf.STT_FUNC || s.Size == 0 })
	sort.Slice(p.symbols, func(i, j int) bool { return p.symbols[i].Value < p.symbols[j].Value })
	patches := map[string]string{"runtime.exit.abi0": m.Trap, "runtime.exit": m.Trap, "runtime.retake": m.Ret}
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

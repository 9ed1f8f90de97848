//go:build linux && amd64

package gojudge

import (
	"bytes"
	"debug/elf"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/dwarfdump/dwarfdump/internal/dev/tracer"
	"github.com/dwarfdump/dwarfdump/loader"
)

// A stackProgram is testdata/stacks, built with and without DWARF. The two have the same code, so one
// process serves for both.
type stackProgram struct {
	*program
	cgo   bool
	twins []*loader.File
}

func TestStacks(t *testing.T) {
	for _, c := range []struct {
		*tracer.Processor
		cgo int
	}{{tracer.AMD64, 0}, {tracer.AMD64, 1}, {tracer.I386, 0}, {tracer.ARM64, 0}} {
		t.Run(fmt.Sprintf("%s,cgo=%d", c.Arch, c.cgo), func(t *testing.T) {
			dir := build{env: fmt.Sprintf("GOARCH=%s CGO_ENABLED=%d", c.Arch, c.cgo)}.compileTwins(t, "testdata/stacks")
			p := &stackProgram{prepare(t, c.Processor, dir), c.cgo == 1, []*loader.File{openTwin(t, dir, "full"), openTwin(t, dir, "stripped")}}
			t.Run("rows", p.judgeRows)
			places := []string{"plain", "nil-load", "divide", "nil-call", "fatal", "overflow", "signal"}
			if p.cgo {
				places = append(places, "callback", "crash-in-c", "crash-in-callback")
			}
			for _, place := range places {
				t.Run(place, func(t *testing.T) { p.judgePlace(t, place) })
			}
			t.Run("steps", p.judgeSteps)
			if !p.cgo {
				t.Run("bare trampoline", p.judgeBareTrampoline)
				t.Run("damage", p.judgeDamage)
			}
		})
	}
}

// judgeRows holds the rows from Go's table against those that the linker wrote in .debug_frame.
func (p *stackProgram) judgeRows(t *testing.T) {
	describe := func(row *loader.UnwindRow) string {
		return fmt.Sprint(row.Start, row.End, row.CFA, row.ReturnRegister, row.Signal, fmt.Sprintf("%#v", row.Clone().Registers))
	}
	pointers := regexp.MustCompile(`text:\S+`)
	var rows [2][]string
	var single loader.UnwindRow
	for i, f := range p.twins {
		for row, err := range f.UnwindRows() {
			check(t, err)
			rows[i] = append(rows[i], pointers.ReplaceAllString(describe(row), ""))
			check(t, f.Unwind(loader.Address{Offset: row.End.Offset - 1}, &single))
			if single.Start != row.Start || single.CFA.String() != row.CFA.String() {
				t.Fatalf("Unwind gives %s, and UnwindRows %s", describe(&single), describe(row))
			}
			name := p.name(row.Start.Offset)
			ends := slices.ContainsFunc(row.Registers, func(r loader.UnwindRule) bool { return r.Kind == loader.OptimizedOut })
			if strings.HasPrefix(name, "runtime.") && ends != slices.Contains([]string{"runtime.goexit", "runtime.mstart", "runtime.rt0_go"}, name) {
				t.Errorf("%s has the row %s", name, describe(row))
			}
		}
	}
	if diff := cmp.Diff(rows[0], rows[1]); diff != "" || len(rows[0]) < 5000 {
		t.Errorf("of %d rows, -with DWARF +stripped:\n%.2000s", len(rows[0]), diff)
	}
	at := loader.Address{Offset: p.address("main.steps") + 40}
	if n := testing.AllocsPerRun(10, func() { check(t, p.twins[1].Unwind(at, &single)) }); n != 0 {
		t.Errorf("Unwind allocates %v times", n)
	}
}

// A stackProcess is a running stackProgram.
type stackProcess struct {
	*stackProgram
	t         *testing.T
	thread    *tracer.Thread
	output    string // the path of its standard error
	libraries []library
}

type library struct {
	loader.Mapping
	file *loader.File
}

// runUntil starts the program, and runs it until it gets the signal.
func (p *stackProgram) runUntil(t *testing.T, place string, last syscall.Signal) *stackProcess {
	output, err := os.Create(filepath.Join(t.TempDir(), "stderr"))
	check(t, err)
	defer output.Close()
	cmd := exec.Command(p.path, place)
	cmd.Stderr, cmd.Env = output, []string{"GOTRACEBACK=system", "GOGC=off", "GOMAXPROCS=2"}
	s := &stackProcess{stackProgram: p, t: t, output: output.Name(), thread: p.Start(t, cmd)}
	for signal := s.thread.Run(false, 0); signal != last; {
		signal = s.thread.Run(false, signal)
	}
	for line := range strings.Lines(s.thread.Mappings()) {
		var l library
		var mode, skip, path string
		fmt.Sscanf(line, "%x-%x %s %x %s %s %s", &l.Start, &l.End, &mode, &l.Offset, &skip, &skip, &path)
		switch size := int64(l.End - l.Start); {
		case mode != "r-xp" || path == p.path:
			continue
		case path == "[vdso]":
			l.file, err = loader.NewFile(io.NewSectionReader(s.thread, int64(l.Start), size), size)
		default:
			l.file, err = loader.Open(path)
		}
		check(t, err)
		t.Cleanup(func() { l.file.Close() })
		s.libraries = append(s.libraries, l)
	}
	return s
}

func (s *stackProcess) pc() uint64 { return s.thread.PC() }

// backtrace unwinds the thread with one of the twins. That also stands in for QEMU's signal trampoline,
// which lies in no file.
func (s *stackProcess) backtrace(twin *loader.File) ([]*loader.StackFrame, error) {
	return loader.Backtrace(s.thread, s.pc(), func(addr uint64) (*loader.File, loader.Address, error) {
		for _, l := range s.libraries {
			if l.Start <= addr && addr < l.End {
				at, err := l.file.AddressOf(l.Mapping, addr)
				return l.file, at, err
			}
		}
		return twin, loader.Address{Offset: addr}, nil
	})
}

var printedFrame = regexp.MustCompile(`(?m)^(\S+)\(.*\)\n\t(\S+:\d+)`)

// judgePlace holds Backtrace against the stack that the runtime printed. Backtrace starts deeper, in
// the code that printed it and is about to exit.
func (p *stackProgram) judgePlace(t *testing.T, place string) {
	s := p.runUntil(t, place, syscall.SIGTRAP)
	text, err := os.ReadFile(s.output)
	check(t, err)
	add := func(frames []string, function, position string) []string {
		switch {
		case strings.Contains(position, "<autogenerated>"): // runtime.Callers leaves out wrappers
			return frames
		case function == "panic":
			function = "runtime.gopanic"
		case function == "runtime.cgocall" && place == "crash-in-c": // the runtime has only the line that entered the system call
			position = ""
		}
		return append(frames, strings.TrimSuffix(function, ".abi0")+" "+strings.TrimPrefix(position, "./"))
	}
	var want []string
	for _, match := range printedFrame.FindAllStringSubmatch(string(text), -1) {
		if want = add(want, match[1], match[2]); match[1] == "runtime.goexit" {
			break
		}
	}
	for i, twin := range p.twins {
		stack, stopped := s.backtrace(twin)
		var got []string
		for _, call := range stack {
			if call.File != twin || p.name(call.Address.Offset) == "" {
				continue
			}
			frames, err := twin.FramesAt(call.Address)
			if err != nil && !errors.Is(err, loader.ErrNotFound) { // stripped C code has no name
				t.Fatal(err)
			}
			for _, frame := range frames {
				got = add(got, frame.Function, fmt.Sprintf("%s:%d", frame.File, frame.Line))
			}
		}
		if stopped != nil || len(want) < 4 || !slices.Equal(got[max(len(got)-len(want), 0):], want) {
			t.Errorf("twin %d: %v; -the runtime +ours:\n%s", i, stopped, cmp.Diff(want, got))
		}
	}
}

// judgeBareTrampoline hides the rules and the name of the signal trampoline, which musl's lacks too.
func (p *stackProgram) judgeBareTrampoline(t *testing.T) {
	s := p.runUntil(t, "signal", syscall.SIGTRAP)
	want, err := s.backtrace(p.twins[1])
	check(t, err)
	got, err := loader.Backtrace(s.thread, s.pc(), func(addr uint64) (*loader.File, loader.Address, error) {
		if strings.HasPrefix(p.name(addr), "runtime.sigreturn") {
			addr = 0
		}
		return p.twins[1], loader.Address{Offset: addr}, nil
	})
	same := func(a, b *loader.StackFrame) bool { return a.PC == b.PC && a.Signal == b.Signal }
	if err != nil || !slices.EqualFunc(got, want, same) || !slices.ContainsFunc(got, func(f *loader.StackFrame) bool { return f.Signal }) {
		t.Errorf("got %d frames and %v, want %d", len(got), err, len(want))
	}
}

// judgeDamage checks that a table of an unknown format, or without its lists of values, is blamed.
func (p *stackProgram) judgeDamage(t *testing.T) {
	for name, damage := range map[string]func(table []byte){
		"format": func(table []byte) { table[0]++ },
		"values": func(table []byte) {
			offset := func(word uint64) uint32 { return binary.LittleEndian.Uint32(table[8+word*p.WordSize:]) }
			clear(table[offset(6):offset(7)])
		},
	} {
		data, err := os.ReadFile(filepath.Join(filepath.Dir(p.path), "stripped"))
		check(t, err)
		file, err := elf.NewFile(bytes.NewReader(data))
		check(t, err)
		damage(data[file.Section(".gopclntab").Offset:])
		f, err := loader.NewFile(bytes.NewReader(data), int64(len(data)))
		check(t, err)
		errs := []error{f.Unwind(loader.Address{Offset: p.address("main.steps")}, new(loader.UnwindRow))}
		for _, err := range f.UnwindRows() {
			errs = append(errs, err)
		}
		blames := func(err error) bool { return err != nil && strings.Contains(err.Error(), "Go's table of functions") }
		if len(errs) != 2 || !blames(errs[0]) || !blames(errs[1]) {
			t.Errorf("%s: %d rows, and first the errors %v", name, len(errs)-2, errs[:min(2, len(errs))])
		}
	}
}

// A shadowStack is the return addresses of the calls in progress, outermost first. It is kept by
// watching each instruction, with no use of unwind rules.
type shadowStack []uint64

// step runs one instruction, or enters a signal handler. It returns the signal to deliver next.
func (s *stackProcess) step(shadow *shadowStack, signal syscall.Signal) syscall.Signal {
	const systemCall = 0xd4000001 // of AArch64
	m, before, spBefore := s.thread, s.pc(), s.thread.Registers[s.SPRegister]
	code := uint32(m.Word(before))
	next := m.Run(true, signal)
	if next == syscall.SIGTRAP {
		next = 0
	} else if s.pc() == before {
		return next
	}
	sp, pushed := m.Registers[s.SPRegister], m.Registers[tracer.LinkRegister]
	isCall, isReturn := code>>26 == 0x25 || code&0xfffffc1f == 0xd63f0000, code&0xfffffc1f == 0xd65f0000
	if code == systemCall && m.Word(before+4)&0xffffffff == 0xd65f03c0 { // QEMU steps over the next instruction too
		isReturn = true
	}
	if s.Processor != tracer.ARM64 {
		pushed = m.Word(sp)
		isCall, isReturn = sp == spBefore-s.WordSize && pushed-before-1 < 15 && s.pc() != pushed, byte(code) == 0xc3 || uint16(code) == 0xc3f3
	}
	pop := func() (top uint64) {
		top, *shadow = (*shadow)[len(*shadow)-1], (*shadow)[:len(*shadow)-1]
		return top
	}
	switch from, to := s.name(before), s.name(s.pc()); {
	case signal != 0:
		*shadow = append(*shadow, before, pushed)
	case isCall:
		*shadow = append(*shadow, pushed)
	case isReturn, s.pc() == (*shadow)[len(*shadow)-1] && (sp != spBefore || from == "runtime.asyncPreempt"):
		// The second is the end of a signal or of a preemption.
		if top := pop(); top != s.pc() {
			s.t.Fatalf("%s returns to %#x, and the shadow has %#x", from, s.pc(), top)
		}
	case from == "" && to == "runtime.asyncPreempt" && s.Processor == tracer.ARM64:
		(*shadow)[len(*shadow)-1] = pushed // the handler may go back to the start of a sequence of instructions
	case from == "gogo" && to != from && to != "runtime.save_g": // the goroutine goes on in one of its frames
		for name := ""; name != "runtime.mcall" && name != "runtime.morestack"; {
			name = s.name(pop() - 1)
		}
		for s.name(pop()-1) != to {
		}
	}
	return next
}

// expected returns the addresses that Backtrace must give, innermost first. It looks at got only where
// two answers are right.
func (s *stackProcess) expected(shadow shadowStack, got []*loader.StackFrame) []uint64 {
	want := append(slices.Clone(shadow), s.pc())
	slices.Reverse(want)
	for i := 1; i < len(want) && i < len(got); i++ {
		switch name := s.name(got[i].PC); {
		case got[i-1].Signal && s.name(got[i].PC-1) != name && (name == "runtime.asyncPreempt" || strings.HasPrefix(name, "runtime.sigpanic")):
			want = slices.Insert(want, i, got[i].PC) // the handler has injected a call
			if i+1 < len(got) && want[i+1]-got[i+1].PC <= 8 && s.Processor == tracer.ARM64 {
				want[i+1] = got[i+1].PC // it may go back to the start of a sequence of instructions
			}
		case name == "runtime.systemstack_switch" && s.name(want[i-1]) == "runtime.cgocallback":
			// On the goroutine's stack, this name stands for everything up to the call of C.
			n := slices.IndexFunc(want[i:], func(pc uint64) bool { return s.name(pc) == "runtime.asmcgocall" })
			want = slices.Replace(want, i, i+n+1, got[i].PC)
		}
	}
	// The scheduler has no caller: it may be about to run another goroutine.
	for i, scheduling := 0, false; i < len(want); i++ {
		name := s.name(want[i])
		if scheduling = scheduling || name == "runtime.schedule" || name == "runtime.execute"; scheduling && (name == "runtime.mcall" || name == "runtime.morestack") {
			return want[:i+1]
		}
	}
	return want
}

// mayStop reports whether a stack may end with that error: in the code that switches stacks or in a
// helper that it calls, where the goroutine or the interrupted registers are changing, or in a library
// without rules, as parts of the vDSO are.
func (s *stackProcess) mayStop(stack []*loader.StackFrame, err error) bool {
	last := stack[len(stack)-1]
	if errors.Is(err, loader.ErrNotFound) {
		return !slices.Contains(s.twins, last.File)
	}
	name := s.name(last.PC)
	return errors.Is(err, loader.ErrUnavailable) && (len(stack) <= 3 || last.Signal || name == "runtime.mcall" || name == "runtime.morestack")
}

// judgeSteps stops at each instruction, as a sampling profiler might. There the stack must be right, or
// right as far as it goes and end with a reason.
func (p *stackProgram) judgeSteps(t *testing.T) {
	s := p.runUntil(t, "steps", syscall.SIGUSR2)
	s.thread.RunTo(p.address("main.steps"))
	var shadow shadowStack
	base, err := s.backtrace(p.twins[0]) // judgePlace has judged such plain frames
	check(t, err)
	for _, call := range slices.Backward(base[1:]) {
		shadow = append(shadow, call.PC)
	}
	seen, passed, reasons := map[string]bool{}, map[string]bool{}, map[string]int{}
	var signal syscall.Signal
	preempted, failures := false, 0
	for count := 0; len(shadow) >= len(base)-1; count++ {
		if failures == 5 || count == 1e6 {
			t.Fatalf("stopped after %d steps", count)
		}
		if signal = s.step(&shadow, signal); signal == syscall.SIGURG {
			if preempted { // the runtime repeats the signal faster than a stepped handler returns
				signal = 0
			}
			preempted = true
		}
		key := fmt.Sprint(s.pc(), shadow)
		if seen[key] {
			continue
		}
		seen[key] = true
		// The twins differ only in their rows, which judgeRows has compared, so they take turns.
		stack, stopped := s.backtrace(p.twins[len(seen)%2])
		want := s.expected(shadow, stack)
		var got []uint64
		for _, call := range stack {
			got = append(got, call.PC)
			passed[s.name(call.Address.Offset)] = passed[s.name(call.Address.Offset)] || stopped == nil && call != stack[0] && len(stack) >= len(base)
		}
		if s.mayStop(stack, stopped) {
			want = want[:min(len(got), len(want))]
			reason, _, _ := strings.Cut(stopped.Error(), " at address")
			reasons[reason]++
		} else if stopped != nil {
			want = append(want, 0)
		}
		if !slices.Equal(got, want) {
			failures++
			t.Errorf("%v; -the calls that were made +ours:\n%s", stopped, cmp.Diff(s.describe(want), s.describe(got)))
		}
	}
	short := 0
	for _, reason := range slices.Sorted(maps.Keys(reasons)) {
		t.Logf("%5d: %s", reasons[reason], reason)
		short += reasons[reason]
	}
	t.Logf("%d of %d stacks end with a reason", short, len(seen))
	if short > len(seen)/4 {
		t.Error("too many stacks end with a reason")
	}
	needed := []string{"systemstack", "mcall", "morestack", "sigtramp", "sigpanic", "asyncPreempt"}
	if p.cgo {
		needed = append(needed, "asmcgocall", "cgocallback")
	}
	if len(s.libraries) > 0 { // QEMU has no vDSO
		needed = append(needed, "nanotime1")
	}
	for _, name := range needed {
		if !passed["runtime."+name] {
			t.Errorf("no whole stack goes through %s", name)
		}
	}
}

func (s *stackProcess) describe(stack []uint64) (frames []string) {
	for _, pc := range stack {
		frames = append(frames, fmt.Sprintf("%#x %s", pc, s.name(pc)))
	}
	return frames
}

package unwind

import (
	"cmp"
	"slices"

	"github.com/dwarfdump/dwarfdump/internal/base/work"
	"github.com/dwarfdump/dwarfdump/internal/decode/wire"
	"github.com/dwarfdump/dwarfdump/internal/query/evaluate"
)

// This file reads the runtime's structs for a goroutine (g) and a thread (m) from a stopped thread. A
// stripped program has no DWARF for them. So only their first fields are used, which no release has
// moved, and a struct is believed only if its pointers lead back to it.

// A goroutine is the start of a runtime.g.
type goroutine struct {
	low, high uint64 // the bounds of its stack
	m         uint64 // the thread that runs it
	// The rest is from g.sched, the registers that the last switch of stacks saved.
	sp, pc, link uint64
	self         uint64 // the address of the g; 0 in that of a signal handler
}

func (r *goroutine) holds(sp uint64) bool { return r.low <= sp && sp < r.high }

// A goThread is the goroutines of a runtime.m.
type goThread struct {
	system goroutine // g0, which has the system stack
	user   goroutine // curg; zero if the thread has none
}

// hasSwitchedTo reports whether sp is where a switch to the system stack puts it, less at most one small frame.
func (t *goThread) hasSwitchedTo(sp uint64) bool { return t.system.sp-sp <= 16 }

func (f *Frame) wordSize() uint64 { return uint64(f.FDE.CIE.AddrSize) }

// loadAll fills words from the memory at addr.
func (f *Frame) loadAll(words []uint64, addr uint64) error {
	data := make([]byte, uint64(len(words))*f.wordSize())
	if err := f.ReadMemory(data, addr); err != nil {
		return err
	}
	c := (&wire.Section{Data: data, BigEndian: f.FDE.BigEndian()}).At(0)
	for i := range words {
		words[i] = c.Uint(f.FDE.CIE.AddrSize)
	}
	return nil
}

// load returns the word at addr.
func (f *Frame) load(addr uint64) (uint64, error) {
	var word [1]uint64
	err := f.loadAll(word[:], addr)
	return word[0], err
}

func (f *Frame) readGoroutine(addr uint64) (goroutine, error) {
	var w [13]uint64
	err := f.loadAll(w[:], addr)
	// Before Go 1.25 one more field came before the link register. It is 0 while the goroutine runs.
	return goroutine{low: w[0], high: w[1], m: w[6], sp: w[7], pc: w[8], self: w[9], link: cmp.Or(w[11], w[12])}, err
}

// probe is readGoroutine for a word that may be no pointer. If it is none, the result is zero.
func (f *Frame) probe(addr uint64) (goroutine, error) {
	const firstMapped = 4096
	if addr < firstMapped || addr%f.wordSize() != 0 {
		return goroutine{}, nil
	}
	r, err := f.readGoroutine(addr)
	return r, work.UnlessDamage(err) // after an error r is zero
}

// noteGoroutine adds the frame's register for the current goroutine to the trail, if the frame has it.
// It does if it is the innermost frame, was interrupted by a signal, or has called C.
func (g *goFrame) noteGoroutine() error {
	machine := goMachines[g.Table.machine]
	if machine == nil || machine.g == noRegister || g.trail.callee != "" {
		return nil
	}
	value, err := g.expression(nil).RegisterAddress(machine.g)
	if gs := &g.trail.gs; err == nil && !slices.Contains(gs[:], value) {
		copy(gs[1:], gs[:])
		gs[0] = value
	}
	return work.UnlessDamage(err)
}

// findThread returns the thread that the frame runs on. The register for the current goroutine may hold
// anything in assembly and C, so each value is tried, until one leads to a stack that the frame is on.
func (g *goFrame) findThread() (goThread, error) {
	local, err := g.threadLocalG()
	if err != nil {
		return goThread{}, err
	}
	for _, candidate := range append(g.trail.gs[:], local) {
		thread, err := g.threadOf(candidate)
		if err != nil || thread.system.holds(g.sp) || thread.user.holds(g.sp) {
			return thread, err
		}
	}
	return goThread{}, evaluate.Unavailable("%s switches stacks, and no register leads to the goroutine that it came from", g.name)
}

// threadLocalG returns the thread-local word in which an executable has the current goroutine, or 0.
func (g *goFrame) threadLocalG() (uint64, error) {
	number := goMachines[g.Table.machine].threadBase
	if number == noRegister {
		return 0, nil
	}
	thread := *g.Frame
	if c := g.callee(); c != innermost {
		thread.Machine = c.thread
	}
	base, err := thread.expression(nil).RegisterAddress(number)
	if err != nil {
		return 0, work.UnlessDamage(err)
	}
	value, err := g.load(base - g.wordSize())
	return value, work.UnlessDamage(err)
}

// threadOf returns the thread of the goroutine at addr, or the zero goThread if no goroutine is there.
func (f *Frame) threadOf(addr uint64) (goThread, error) {
	current, err := f.probe(addr)
	if current.m == 0 {
		return goThread{}, err
	}
	var m [48]uint64 // g0 is the first field, and curg lies among these
	if err := f.loadAll(m[:], current.m); err != nil {
		return goThread{}, work.UnlessDamage(err)
	}
	system, err := f.probe(m[0])
	if system.m != current.m {
		return goThread{}, err
	}
	// The field curg moves between releases. But no goroutine besides it and g0 points both at m and at itself.
	for _, word := range append([]uint64{addr}, m[1:]...) {
		user, err := f.probe(word)
		if err != nil || word != m[0] && user.m == current.m && user.self == word {
			return goThread{system, user}, err
		}
	}
	return goThread{system: system}, nil
}

package addrspace

import (
	"debug/elf"
	"fmt"
	"slices"
)

// startSymbols are the symbols at which a kernel's mapping may start. A Linux kernel is not mapped from its
// file. The boot code moves all of it by a whole number of pages, called the slide. Profilers record the
// running address of _text, or of _stext where /proc/kallsyms lacks _text.
var startSymbols = []string{"_text", "_stext"}

// endSymbols are where perf ends the kernel's mapping, if /proc/kallsyms has one of them.
var endSymbols = []string{"_edata", "_etext"}

// IsKernel reports whether the program is a Linux kernel.
func (x *Space) IsKernel() bool { return x.kernel }

// hasKernelLayout recognizes a kernel by two of its sections and by their address. A program that has the
// kernel's code linked in, such as User-mode Linux, has the same sections at the addresses of a process.
func (x *Space) hasKernelLayout() bool {
	if len(x.modules) != 1 || x.modules[0].File.Relocatable() {
		return false
	}
	file := x.modules[0].File.ELF
	initText := file.Section(".init.text")
	if initText == nil || file.Section("__param") == nil {
		return false
	}
	if file.Machine == elf.EM_S390 { // the kernel has an address space of its own, and so low addresses
		return !slices.ContainsFunc(file.Progs, func(p *elf.Prog) bool { return p.Type == elf.PT_INTERP })
	}
	return x.inUpperHalf(initText.Addr)
}

// inUpperHalf reports whether addr lies in the half of the address space that kernels use.
func (x *Space) inUpperHalf(addr uint64) bool {
	return addr >= 1<<63 || addr >= 1<<31 && x.modules[0].File.ELF.Class == elf.ELFCLASS32
}

// symbolAddresses returns the addresses of the named symbols in the kernel, which is the only module. It
// skips a name that has no symbol, and a name whose address equals the one before.
func (x *Space) symbolAddresses(names []string) (found []uint64, err error) {
	table, err := x.modules[0].Symbols()
	if err != nil {
		return nil, err
	}
	for _, name := range names {
		if named := table.Named(name); len(named) > 0 {
			found = append(found, named[len(named)-1].Start) // global symbols come last
		}
	}
	return slices.Compact(found), nil
}

// kernelSlide returns how far the running kernel lies above its link-time addresses, given its mapping and
// an address pc in there. startSymbol names the symbol at which the mapping starts, or is empty if that is
// not known. If the mapping is an ordinary one of the file, ok is false and err is nil. If the slide cannot
// be told, err says why.
func (x *Space) kernelSlide(m Mapping, startSymbol string, pc uint64) (slide uint64, ok bool, err error) {
	unknown := func(format string, args ...any) (uint64, bool, error) {
		return 0, false, fmt.Errorf("%s: cannot tell where the kernel was loaded: %s", x.program.Name, fmt.Sprintf(format, args...))
	}
	names := startSymbols
	if startSymbol != "" {
		names = []string{startSymbol}
	}
	starts, err := x.symbolAddresses(names)
	if err != nil {
		return 0, false, err
	}
	running, ok := x.runningAddress(m, starts)
	switch {
	case !ok:
		return 0, false, nil
	case len(starts) == 0:
		return unknown("the file has no symbol %q", names[0])
	case running == 0 && x.inUpperHalf(pc):
		return unknown("its mapping starts at 0, as when kernel.kptr_restrict hides its address")
	case running >= smallestPage && x.inUpperHalf(starts[0]) && !x.inUpperHalf(running):
		return unknown("its mapping starts at %#x, which is the address of a process", running)
	case running != 0: // ChromeOS moves the mapping and its samples to 0, which need not be a whole number of pages away
		starts = slices.DeleteFunc(starts, func(start uint64) bool { return (running-start)%smallestPage != 0 })
	}
	if len(starts) == 0 {
		return unknown("%#x is no whole number of pages from %q; is this the file of another build?", running, names[0])
	}
	// Both symbols lie a whole number of pages from the running address. Keep one that gives a slide of 0,
	// or that makes the mapping end at one of endSymbols.
	if len(starts) > 1 {
		ends, err := x.symbolAddresses(endSymbols)
		if err != nil {
			return 0, false, err
		}
		starts = slices.DeleteFunc(starts, func(start uint64) bool {
			return start != running && !slices.Contains(ends, m.End-(running-start))
		})
	}
	if len(starts) != 1 {
		return unknown("%#x may be the address of _text or of _stext; name one to File.LoadBias", running)
	}
	return running - starts[0], true, nil
}

// runningAddress returns the running address that a mapping records for the kernel's first symbol, whose
// link-time address is one of starts. It returns false if the mapping's Offset looks like a real offset in
// the file.
func (x *Space) runningAddress(m Mapping, starts []uint64) (uint64, bool) {
	switch {
	case m.Offset == 0 || m.Offset == m.Start:
		return m.Start, true
	case x.inUpperHalf(m.Offset) && m.Start < m.Offset && m.Offset < m.End: // an old perf starts the mapping below the symbol
		return m.Offset, true
	}
	// Like pprof, also accept an Offset that is the link-time address (PowerPC's PAGE_OFFSET) or the slide.
	return m.Start, slices.Contains(starts, m.Offset) || slices.Contains(starts, m.Start-m.Offset)
}

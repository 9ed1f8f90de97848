package loader

import (
	"debug/elf"
	"errors"
	"fmt"
	"slices"

	"github.com/dwarfdump/dwarfdump/internal/base/work"
	"github.com/dwarfdump/dwarfdump/internal/meaning/addrspace"
)

// Header returns the file's ELF header, which gives its machine, byte order, class and type. For an archive it
// returns the header of the first member, or the zero header if the archive is empty.
func (f *File) Header() elf.FileHeader { return f.shared().Header }

// BuildID returns the file's GNU build ID, which the linker writes to identify one build. It returns nil if
// the file has none, and for an archive.
func (f *File) BuildID() ([]byte, error) {
	return callWithoutFetch(f, Address{}, func(o *opened, _ *work.Meter) ([]byte, error) {
		if o.Stored.Archive {
			return nil, nil
		}
		id, err := o.Stored.Modules[0].File.ReadBuildID()
		return slices.Clone(id), err
	})
}

// A Mapping is a part of a file that a process has in its memory, as /proc/PID/maps, perf and pprof report it.
//
// A Mapping can also describe a running Linux kernel. Start is then the runtime address of the symbol _text or
// _stext, and Offset is either 0 or equal to Start.
type Mapping struct { // never add a field: programs decode a core file's NT_FILE note straight into this struct
	Start, End uint64 // addresses in the process; End is the first one past the mapping
	Offset     uint64 // the offset in the file of the byte at Start
}

// AddressOf converts pc, an address in a process that has the file mapped as m says, to the link-time address
// that the other methods take. The error is [ErrNotFound] if pc lies outside the mapping, or in no segment of
// the file.
//
// A kernel is moved by a random distance at boot (KASLR). AddressOf subtracts that distance, which it works
// out from the kernel's symbols. It fails if m does not determine the distance, as can happen on
// arm64: use [File.LoadBias] there.
//
// A debug file made by objcopy no longer has the file offsets of its segments. If f is such a file, AddressOf
// fails unless m is a kernel's mapping, or covers a whole segment of code.
func (f *File) AddressOf(m Mapping, pc uint64) (Address, error) {
	o, err := f.opened()
	if err != nil {
		return Address{}, err
	}
	if !o.Space().IsKernel() { // this reads nothing, so there is nothing to cancel
		return o.addressOf(m, pc)
	}
	return call(f, func(o *opened, _ *work.Meter) (Address, error) { return o.addressOf(m, pc) })
}

func (o *opened) addressOf(m Mapping, pc uint64) (Address, error) {
	if pc < m.Start || pc >= m.End {
		return Address{}, fmt.Errorf("%s: address %#x: %w; the mapping is %#x-%#x",
			o.Placed.Name, pc, ErrNotFound, m.Start, m.End)
	}
	addr, err := o.Space().AddressOf(addrspace.Mapping(m), pc)
	if errors.Is(err, ErrNotFound) {
		err = fmt.Errorf("%s: address %#x: %w", o.Placed.Name, pc, err)
	}
	return Address{Offset: addr}, err
}

// LoadBias returns the number to subtract from any address in an executable mapping, or in a kernel's mapping,
// to get the link-time address. Unlike [File.AddressOf], this also works for the padding around the code. The
// error is [ErrNotFound] if the mapping holds no code.
//
// kernelSymbol is the symbol at which a kernel's mapping starts. That is "_text" or "_stext", and perf puts it
// after "[kernel.kallsyms]" in the mapping's name. It may be empty for a kernel, and must be empty for any
// other file.
func (f *File) LoadBias(m Mapping, kernelSymbol string) (uint64, error) {
	if o, err := f.opened(); err == nil && !o.Space().IsKernel() { // only a kernel's bias needs symbols
		f = f.tiedTo(o)
	}
	return call(f, func(o *opened, _ *work.Meter) (uint64, error) {
		bias, err := o.Space().LoadBias(addrspace.Mapping(m), kernelSymbol)
		if errors.Is(err, ErrNotFound) {
			err = fmt.Errorf("%s: load bias: %w", o.Placed.Name, err)
		}
		return bias, err
	})
}

// FileOffset returns the offset in the file of the byte at an address. Attaching a uprobe takes such an
// offset. The error is [ErrNotFound] if the file does not store the byte, as for .bss. FileOffset also fails
// for an archive, and for a debug file made by objcopy.
func (f *File) FileOffset(at Address) (uint64, error) {
	o, err := f.openedFor(at)
	if err != nil {
		return 0, err
	}
	addr, err := o.place(at)
	if err != nil {
		return 0, err
	}
	offset, ok, err := o.Space().FileOffset(addr)
	if !ok && err == nil {
		err = o.unknownAddress(at)
	}
	return offset, err
}

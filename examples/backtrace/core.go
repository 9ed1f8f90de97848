package main

import (
	"bytes"
	"debug/elf"
	"encoding/binary"
	"fmt"
	"io"
	"strings"

	"github.com/dwarfdump/dwarfdump/loader"
)

// A core is an open core file: the memory of a process, and the registers of its thread that crashed. It
// implements loader.Machine.
type core struct {
	*elf.File
	registers map[uint64][]byte // by DWARF number
	mappings  []mapping
	files     map[string]*loader.File // the mapped files that have been opened, by path
	vdso      uint64                  // the address of the vDSO; see addVDSO
}

type mapping struct {
	loader.Mapping
	path string
}

// DWARF's numbers for some registers of x86-64. The general registers are 0 to 15, and xmm1 to xmm15 follow xmm0.
const rsp, rip, xmm0, fsBase = 7, 16, 17, 58

// userRegsIndex gives, for each DWARF number up to rip, the register's index in the kernel's user_regs_struct.
var userRegsIndex = [rip + 1]int{10, 12, 11, 5, 13, 14, 4, 19, 9, 8, 7, 6, 3, 2, 1, 0, 16}

// Register returns the bytes of the register with that DWARF number.
func (c *core) Register(number uint64) ([]byte, error) {
	if data, ok := c.registers[number]; ok {
		return data, nil
	}
	return nil, fmt.Errorf("register %d is %w", number, loader.ErrUnavailable)
}

// ReadMemory fills buf with the memory at addr. It fails with loader.ErrUnavailable if the core lacks any of it.
func (c *core) ReadMemory(buf []byte, addr uint64) error {
	for _, p := range c.Progs {
		if p.Type == elf.PT_LOAD && addr-p.Vaddr < p.Filesz {
			n, err := p.ReadAt(buf, int64(addr-p.Vaddr))
			if n > 0 && err == io.EOF { // the value goes on in the next segment
				return c.ReadMemory(buf[n:], addr+uint64(n))
			}
			return err
		}
	}
	return fmt.Errorf("memory at %#x is %w", addr, loader.ErrUnavailable)
}

func (c *core) pc() uint64 { return binary.LittleEndian.Uint64(c.registers[rip]) }

// locate returns the file that is mapped at addr, an address of the process, and addr's link-time address in that
// file. It opens the file on first use.
func (c *core) locate(addr uint64) (*loader.File, loader.Address, error) {
	for _, m := range c.mappings {
		if addr < m.Start || addr >= m.End {
			continue
		}
		if c.files[m.path] == nil {
			f, err := loader.Open(m.path)
			if err != nil {
				return nil, loader.Address{}, err
			}
			c.files[m.path] = f
		}
		at, err := c.files[m.path].AddressOf(m.Mapping, addr)
		return c.files[m.path], at, err
	}
	return nil, loader.Address{}, fmt.Errorf("no file is mapped at %#x", addr)
}

// addVDSO opens the vDSO, the library that the kernel maps into each process. It has no file, but the core holds all of it.
func (c *core) addVDSO() error {
	const path = "[vdso]"
	for _, p := range c.Progs {
		if p.Type == elf.PT_LOAD && p.Vaddr == c.vdso && p.Filesz > 0 {
			f, err := loader.NewFile(p, int64(p.Filesz))
			if err != nil {
				return fmt.Errorf("%s: %w", path, err)
			}
			c.files[path] = f
			c.mappings = append(c.mappings, mapping{loader.Mapping{Start: p.Vaddr, End: p.Vaddr + p.Filesz}, path})
		}
	}
	return nil
}

// undoCall pops the return address of a call whose target has run no instruction, as after a call through
// a null pointer. It returns an address inside the call instruction.
func (c *core) undoCall() (uint64, error) {
	top, returnAddress := binary.LittleEndian.Uint64(c.registers[rsp]), make([]byte, 8)
	err := c.ReadMemory(returnAddress, top)
	c.registers[rsp] = binary.LittleEndian.AppendUint64(nil, top+8)
	return binary.LittleEndian.Uint64(returnAddress) - 1, err
}

// Close closes the core file, and the mapped files that were opened.
func (c *core) Close() {
	for _, f := range c.files {
		f.Close()
	}
	c.File.Close()
}

// The rest reads the notes of a core file, and has nothing to do with DWARF.

func openCore(path string) (*core, error) {
	f, err := elf.Open(path)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	c := &core{File: f, registers: map[uint64][]byte{}, files: map[string]*loader.File{}}
	for _, p := range f.Progs {
		if p.Type == elf.PT_NOTE && err == nil {
			var notes []byte
			notes, err = io.ReadAll(p.Open())
			c.readNotes(notes)
		}
	}
	if err == nil && (f.Type != elf.ET_CORE || f.Machine != elf.EM_X86_64 || c.registers[rip] == nil) {
		err = fmt.Errorf("%s is not a whole core file of x86-64", path)
	}
	if err == nil {
		err = c.addVDSO()
	}
	if err != nil {
		f.Close()
		return nil, err
	}
	return c, nil
}

// readNotes reads the list of mapped files, the address of the vDSO, and the registers of the first thread, which
// is the one that crashed.
func (c *core) readNotes(notes []byte) {
	const (
		ntAuxv, ntFile = 6, 0x46494c45 // types of notes: NT_AUXV and NT_FILE
		atSysinfoEhdr  = 33            // the key in NT_AUXV whose value is the address of the vDSO
		generalOffset  = 112           // where the general registers start in NT_PRSTATUS
		fsBaseIndex    = 21            // of fs_base, among those
		vectorOffset   = 160           // where the xmm registers start in NT_FPREGSET
	)
	r := bytes.NewBuffer(notes)
	var header struct{ NameSize, Size, Type uint32 }
	for binary.Read(r, binary.LittleEndian, &header) == nil {
		name := r.Next(int(min(header.NameSize, 256)+3) &^ 3)
		data := r.Next(int(min(header.Size, 1<<30)+3) &^ 3)
		switch kind := elf.NType(header.Type); {
		case !bytes.HasPrefix(name, []byte("CORE")):
		case kind == elf.NT_PRSTATUS && c.registers[rip] == nil && len(data) >= generalOffset+8*(fsBaseIndex+1):
			for number, slot := range userRegsIndex {
				c.registers[uint64(number)] = data[generalOffset+8*slot:][:8]
			}
			c.registers[fsBase] = data[generalOffset+8*fsBaseIndex:][:8] // it leads to the thread's goroutine in Go
		case kind == elf.NT_FPREGSET && c.registers[xmm0] == nil && len(data) >= vectorOffset+16*16:
			for i := range uint64(16) {
				c.registers[xmm0+i] = data[vectorOffset+16*i:][:16]
			}
		case kind == ntAuxv:
			for ; len(data) >= 16; data = data[16:] {
				if binary.LittleEndian.Uint64(data) == atSysinfoEhdr {
					c.vdso = binary.LittleEndian.Uint64(data[8:])
				}
			}
		case kind == ntFile:
			c.readMappings(bytes.NewBuffer(data))
		}
	}
}

// readMappings reads an NT_FILE note. The note starts with the number of mappings and the page size. Then come
// the start, the end and the file offset in pages of each mapping, and last the path of each.
func (c *core) readMappings(r *bytes.Buffer) {
	var header struct{ Count, PageSize uint64 }
	err := binary.Read(r, binary.LittleEndian, &header)
	for i := uint64(0); i < header.Count && err == nil; i++ {
		var m mapping
		err = binary.Read(r, binary.LittleEndian, &m.Mapping)
		m.Offset *= header.PageSize
		c.mappings = append(c.mappings, m)
	}
	for i := range c.mappings {
		path, _ := r.ReadString(0) // a path that is cut off will not open
		c.mappings[i].path = strings.TrimSuffix(path, "\x00")
	}
}

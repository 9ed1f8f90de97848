package addrspace

import (
	"bytes"
	"debug/elf"
	"encoding/binary"
	"math"
	"math/bits"

	"github.com/dwarfdump/dwarfdump/internal/program"
)

// stubSuffix ends the name of a stub, as in puts@plt. A stub is the few instructions in the procedure
// linkage table (PLT) that jump to a function through a slot of the global offset table. No symbol table
// lists stubs.
const stubSuffix = "@plt"

// A stubDecoder reports whether the code at addr is a stub, and returns the address of the slot through
// which it jumps. Linkers order stubs as they please, so only the instructions tell which function a stub is
// for.
type stubDecoder func(code []byte, addr uint64) (slot uint64, ok bool)

// stubDecoder returns the decoder for the module's machine, or nil, and the alignment of that machine's
// stubs.
func (m *Module) stubDecoder() (decode stubDecoder, alignment uint64) {
	switch m.File.ELF.Machine {
	case elf.EM_X86_64:
		return x86Stub, 8
	case elf.EM_386:
		return m.i386Stub, 8
	case elf.EM_AARCH64:
		return arm64Stub, 4
	case elf.EM_ARM:
		return armStub, 4
	case elf.EM_RISCV:
		return riscvStub, 16
	case elf.EM_LOONGARCH:
		return loongStub, 16
	case elf.EM_S390:
		return s390Stub, 16
	}
	return nil, 0
}

// word returns the 32-bit word i of code, or 0 past its end. It always reads little-endian: the machines
// whose decoders call it store instructions that way even in a big-endian file.
func word(code []byte, i int) uint32 {
	if len(code) < 4*(i+1) {
		return 0
	}
	return binary.LittleEndian.Uint32(code[4*i:])
}

// signExtend returns the low width bits of value, read as a signed number.
func signExtend(value uint32, width int) uint64 {
	return uint64(int64(int32(value<<(32-width)) >> (32 - width)))
}

// x86Jump decodes the indirect jump of an x86 stub, and returns its ModRM byte, its operand, and the length
// of the code up to the jump's end. The byte is 0 if there is no such jump. Three things may come first:
// an endbr, a mov of the stub's index (from the mold linker), and a bnd prefix.
func x86Jump(code []byte) (modRM byte, operand, end uint64) {
	rest := code
	if bytes.HasPrefix(rest, []byte{0xf3, 0x0f, 0x1e}) {
		rest = rest[min(4, len(rest)):]
	}
	if move := bytes.TrimPrefix(rest, []byte{0x41}); len(move) > 5 && (move[0] == 0xbb || move[0] == 0xb9) {
		rest = move[5:]
	}
	rest = bytes.TrimPrefix(rest, []byte{0xf2})
	if len(rest) < 6 || rest[0] != 0xff {
		return 0, 0, 0
	}
	return rest[1], signExtend(word(rest[2:], 0), 32), uint64(len(code)-len(rest)) + 6
}

// The ModRM bytes of the jumps that stubs use.
const (
	jumpByAddress = 0x25 // jmp *operand, which x86-64 counts from the next instruction
	jumpByEBX     = 0xa3 // jmp *operand(%ebx)
)

func x86Stub(code []byte, addr uint64) (uint64, bool) {
	modRM, operand, end := x86Jump(code)
	return addr + end + operand, modRM == jumpByAddress
}

// i386Stub also decodes position-independent stubs, whose operand counts from the section that %ebx points at.
func (m *Module) i386Stub(code []byte, _ uint64) (uint64, bool) {
	modRM, operand, _ := x86Jump(code)
	if modRM != jumpByEBX {
		return operand & math.MaxUint32, modRM == jumpByAddress
	}
	// %ebx points at .got.plt, or at .got if that is missing or the linker was mold. Only mold starts its
	// stubs with endbr32 in a file that has no .plt.sec.
	table := m.sectionNamed(".got.plt")
	if table < 0 || code[0] == 0xf3 && m.sectionNamed(".plt.sec") < 0 {
		table = m.sectionNamed(".got")
	}
	if table < 0 {
		return 0, false
	}
	return (m.File.SectionAddress(table) + operand) & math.MaxUint32, true
}

// arm64Stub decodes an optional "bti c", then "adrp x16, page" and "ldr x17, [x16, offset]".
func arm64Stub(code []byte, addr uint64) (uint64, bool) {
	const landingPad = 0xd503245f
	if word(code, 0) == landingPad {
		code, addr = code[4:], addr+4
	}
	page, load := word(code, 0), word(code, 1)
	pages := signExtend(page>>5&0x7ffff<<2|page>>29&3, 21)
	slot := addr&^0xfff + pages<<12 + uint64(load>>10&0xfff)*8
	return slot, page&0x9f00001f == 0x90000010 && load&0xffc003ff == 0xf9400211
}

// armStub decodes "add ip, pc, n", up to two "add ip, ip, n", and "ldr pc, [ip, offset]!". It also decodes
// the long form, which loads the slot's distance from a word after the code. A switch from Thumb may come
// first.
func armStub(code []byte, addr uint64) (uint64, bool) {
	const (
		fromThumb, addToPC, addToIP, load = 0x4778, 0xe28fc, 0xe28cc, 0xe5bcf
		longLoad, longAdd                 = 0xe59fc004, 0xe08cc00f
		ahead                             = 8 // reading pc gives the address two instructions on
	)
	if word(code, 0)&0xffff == fromThumb {
		code, addr = code[4:], addr+4
	}
	if word(code, 0) == longLoad && word(code, 1) == longAdd {
		return uint64(uint32(addr) + 4 + ahead + word(code, 3)), true
	}
	slot, i := uint32(addr)+ahead, 0
	for ; i == 0 && word(code, i)>>12 == addToPC || i > 0 && i < 3 && word(code, i)>>12 == addToIP; i++ {
		slot += bits.RotateLeft32(word(code, i)&0xff, -2*int(word(code, i)>>8&0xf))
	}
	return uint64(slot + word(code, i)&0xfff), i > 0 && word(code, i)>>12 == load
}

// riscvStub decodes "auipc t3", followed by a load of t3 relative to t3.
func riscvStub(code []byte, addr uint64) (uint64, bool) {
	upper, load := word(code, 0), word(code, 1)
	return addr + signExtend(upper&^0xfff, 32) + signExtend(load>>20, 12), upper&0xfff == 0xe17 && load&0xfefff == 0xe2e03
}

// loongStub decodes "pcaddu12i $t3" or "pcalau12i $t3", followed by a load of $t3 relative to $t3.
func loongStub(code []byte, addr uint64) (uint64, bool) {
	upper, load := word(code, 0), word(code, 1)
	switch upper & 0xfe00001f {
	case 0x1a00000f:
		addr &^= 0xfff
	case 0x1c00000f:
	default:
		return 0, false
	}
	return addr + signExtend(upper>>5, 20)<<12 + signExtend(load>>10, 12), load&0xff8003ff == 0x288001ef
}

// s390Stub decodes "larl %r1", whose operand counts in halfwords.
func s390Stub(code []byte, addr uint64) (uint64, bool) {
	if len(code) < 6 || code[0] != 0xc0 || code[1] != 0x10 {
		return 0, false
	}
	return addr + 2*signExtend(binary.BigEndian.Uint32(code[2:]), 32), true
}

// findStubs returns the code of the stubs, by the address of the slot through which they jump. A stub ends
// where the next starts, or after 32 bytes.
func (m *Module) findStubs() (map[uint64][]program.Range, error) {
	decode, alignment := m.stubDecoder()
	if decode == nil || m.File.Relocatable() {
		return nil, nil
	}
	stubs := map[uint64][]program.Range{}
	for _, name := range []string{".plt", ".plt.sec", ".plt.got", ".plt.bnd", ".iplt"} {
		i := m.sectionNamed(name)
		if i < 0 {
			continue
		}
		code, err := m.File.Contents(i)
		if err != nil {
			return nil, err
		}
		var last *program.Range
		var lastSlot uint64
		start := m.File.SectionAddress(i)
		for off := uint64(0); off < code.Size(); off += alignment {
			const longest = 32
			slot, ok := decode(code.Data[off:], start+off)
			if !ok || last != nil && slot == lastSlot { // the same stub again, decoded from its second instruction
				continue
			}
			if last != nil {
				last.High = min(last.High, start+off)
			}
			stub := program.Range{Low: start + off, High: start + min(off+longest, code.Size())}
			stubs[slot] = append(stubs[slot], stub)
			last, lastSlot = &stubs[slot][len(stubs[slot])-1], slot
		}
	}
	return stubs, nil
}

// addStubs adds a symbol to t for each stub, named after the symbol of the relocation that fills the stub's
// slot. The relocation for one of the file's own indirect functions has no symbol, but its addend is that
// function's address.
func (m *Module) addStubs(t *Symbols) error {
	stubs, err := m.findStubs()
	if len(stubs) == 0 || err != nil {
		return err
	}
	table, names, err := readTable(m.File, elf.SHT_DYNSYM)
	if err != nil {
		return err
	}
	t.strings = append(t.strings, names)
	for r, err := range m.File.DynamicRelocations() {
		if err != nil {
			return err
		}
		if len(stubs[r.Offset]) == 0 {
			continue
		}
		named, ok := t.ifuncs[uint64(r.Addend)]
		if r.Symbol != 0 {
			if ok = table != nil && uint64(r.Symbol) < uint64(table.Len()); ok {
				named = symbol{name: table.At(int(r.Symbol)).Name, table: uint8(len(t.strings) - 1)}
			}
		}
		if !ok || uint64(named.name) >= uint64(len(t.strings[named.table])) {
			continue
		}
		for _, stub := range stubs[r.Offset] {
			s := syntheticFunction(stub.Low, stub.High, named.name, named.table)
			s.flags |= isStub
			t.all = append(t.all, s)
		}
		delete(stubs, r.Offset)
	}
	return nil
}

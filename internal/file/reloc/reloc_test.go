package reloc

import (
	"bytes"
	"debug/elf"
	"encoding/binary"
	"encoding/hex"
	"errors"
	"slices"
	"strings"
	"testing"
)

func le32(m elf.Machine) *elf.FileHeader {
	return &elf.FileHeader{Class: elf.ELFCLASS32, Data: elf.ELFDATA2LSB, Machine: m}
}

func be32(m elf.Machine) *elf.FileHeader {
	return &elf.FileHeader{Class: elf.ELFCLASS32, Data: elf.ELFDATA2MSB, Machine: m}
}

func le64(m elf.Machine) *elf.FileHeader {
	return &elf.FileHeader{Class: elf.ELFCLASS64, Data: elf.ELFDATA2LSB, Machine: m}
}

func be64(m elf.Machine) *elf.FileHeader {
	return &elf.FileHeader{Class: elf.ELFCLASS64, Data: elf.ELFDATA2MSB, Machine: m}
}

func encode(h *elf.FileHeader, typ elf.SectionType, entries []Relocation) Table {
	var o binary.AppendByteOrder = binary.LittleEndian
	if h.Data == elf.ELFDATA2MSB {
		o = binary.BigEndian
	}
	var b []byte
	word := func(v uint64) {
		if h.Class == elf.ELFCLASS64 {
			b = o.AppendUint64(b, v)
		} else {
			b = o.AppendUint32(b, uint32(v))
		}
	}
	for _, r := range entries {
		word(r.Offset)
		switch {
		case h.Class == elf.ELFCLASS32:
			word(uint64(elf.R_INFO32(r.Symbol, r.Type)))
		case h.Machine == elf.EM_MIPS:
			b = binary.BigEndian.AppendUint32(o.AppendUint32(b, r.Symbol), r.Type)
		default:
			word(elf.R_INFO(r.Symbol, r.Type))
		}
		if typ == elf.SHT_RELA {
			word(uint64(r.Addend))
		}
	}
	return Table{h, typ, b}
}

func rela(h *elf.FileHeader, entries ...Relocation) Table { return encode(h, elf.SHT_RELA, entries) }
func rel(h *elf.FileHeader, entries ...Relocation) Table  { return encode(h, elf.SHT_REL, entries) }
func crel(h *elf.FileHeader, data string) Table           { return Table{h, SectionCREL, unhex(data)} }

func at[T ~int](offset uint64, typ T, symbol uint32, addend int64) Relocation {
	return Relocation{offset, symbol, uint32(typ), addend}
}

func unhex(s string) []byte {
	b, err := hex.DecodeString(strings.ReplaceAll(s, " ", ""))
	if err != nil {
		panic(err)
	}
	return b
}

// The hand-built tables use these symbols, and patch a section at sectionAddress.
const (
	small = iota + 1
	low
	high // 0x30 past low
	far

	sectionAddress = 0x1000
)

var (
	symbols = []uint64{0, small: 0x10, low: 0x12340000, high: 0x12340030, far: 1 << 32}

	amd64, riscv, loong = le64(elf.EM_X86_64), le64(elf.EM_RISCV), le64(elf.EM_LOONGARCH)
	msp430              = le32(elf.EM_MSP430)
)

var patches = []struct {
	name          string
	table         Table
	before, after string
}{
	{"every width", rela(amd64, at(0, elf.R_X86_64_8, small, 1), at(1, elf.R_X86_64_16, small, 0x100), at(3, elf.R_X86_64_32, low, 2), at(7, elf.R_X86_64_64, far, 3)),
		"ff ffff ffffffff ffffffffffffffff ee", "11 1001 02003412 0300000001000000 ee"},
	{"24 bits", rela(be32(elf.EM_ARC_COMPACT2), at(0, 3, small, 0x20300)), "ffffff ee", "020310 ee"},
	{"big-endian", rela(be64(elf.EM_S390), at(0, elf.R_390_32, low, 1), at(4, elf.R_390_64, far, 2)), "00000000 0000000000000000", "12340001 0000000100000002"},
	{"tombstone", rela(amd64, at(0, elf.R_X86_64_32, 0, -1)), "00000000", "ffffffff"},
	{"none patches nothing", rela(amd64, at(99, elf.R_X86_64_NONE, 0, 0)), "ee", "ee"},
	{"x32", rela(le32(elf.EM_X86_64), at(0, elf.R_X86_64_32, low, -1), at(4, elf.R_X86_64_64, small, -0x11)), "00000000 0000000000000000", "ffff3312 ffffffffffffffff"},
	{"addend in place", rel(le32(elf.EM_386), at(0, elf.R_386_32, low, 0), at(4, elf.R_386_16, small, 0)), "05000000 ffff", "05003412 0f00"},
	{"an offset from a GOT at 0", rel(le32(elf.EM_386), at(0, elf.R_386_GOTOFF, low, 0)), "05000000", "05003412"},
	{"32-bit addresses wrap", rel(le32(elf.EM_386), at(0, elf.R_386_32, low, 0)), "000000f0", "00003402"},
	{"REL in ELF64", rel(be64(elf.EM_BPF), at(0, 3, low, 0)), "00000007", "12340007"},
	{"SH keeps addends in place under RELA", rela(le32(elf.EM_SH), at(0, 1, low, 1)), "04000000", "05003412"},
	{"relative", rela(amd64, at(1, elf.R_X86_64_PC32, small, 1), at(5, elf.R_X86_64_PC64, far, 0)), "ee 00000000 0000000000000000", "ee 10f0ffff fbefffff00000000"},
	{"PA-RISC relative", rela(be32(elf.EM_PARISC), at(0, 9, low, 8)), "00000000", "1233f000"},
	{"PowerPC bias", rela(be32(elf.EM_PPC), at(0, elf.R_PPC_DTPREL32, small, 0x8000)), "00000000", "00000010"},
	{"m68k bias", rela(be32(elf.EM_68K), at(0, 31, small, 0x8000)), "00000000", "00000010"},
	{"MIPS bias in place", rel(be32(elf.EM_MIPS), at(0, elf.R_MIPS_TLS_DTPREL32, small, 0)), "00008000", "00000010"},
	{"RISC-V bias", rela(riscv, at(0, elf.R_RISCV_TLS_DTPREL32, small, 0x800)), "00000000", "10000000"},
	{"SPARC type data", rela(be64(elf.EM_SPARCV9), at(1, 0x500|elf.R_SPARC_UA32, low, 0)), "ee 00000000", "ee 12340000"},
	{"MIPS64 little-endian", rela(le64(elf.EM_MIPS), at(0, elf.R_MIPS_32, low, 1)), "00000000", "01003412"},
	{"MIPS64 composed", rela(be64(elf.EM_MIPS), at(0, elf.R_MIPS_PC32|elf.R_MIPS_64<<8, small, 0)), "0000000000000000", "fffffffffffff010"},
	{"MIPS64 last type sets the width", rela(be64(elf.EM_MIPS), at(0, elf.R_MIPS_64|elf.R_MIPS_SUB<<8|elf.R_MIPS_32<<16, small, 0)), "00000000 eeeeeeee", "fffffff0 eeeeeeee"},
	{"MIPS n32 composed", rela(be32(elf.EM_MIPS), at(0, elf.R_MIPS_PC32, small, 0), at(0, elf.R_MIPS_64, 0, 0)), "0000000000000000", "fffffffffffff010"},
	{"add and subtract", rela(riscv, at(0, elf.R_RISCV_ADD16, high, 1), at(0, elf.R_RISCV_SUB16, low, 0)), "0001 ee", "3101 ee"},
	{"terms apart", rela(riscv, at(0, elf.R_RISCV_ADD8, high, 0), at(1, elf.R_RISCV_SET8, high, 1), at(0, elf.R_RISCV_SUB8, low, 0), at(1, elf.R_RISCV_SUB8, low, 0)), "00 ff", "30 31"},
	{"set six bits", rela(riscv, at(0, elf.R_RISCV_SET6, high, 0), at(0, elf.R_RISCV_SUB6, low, 0)), "4f", "70"},
	{"add six bits", rela(loong, at(0, elf.R_LARCH_ADD6, high, 0), at(0, elf.R_LARCH_SUB6, low, 0)), "41", "71"},
	{"ULEB128 keeps its length", rela(riscv, at(0, 60, high, 0x100), at(0, 61, low, 0)), "ff8000 ee", "b08200 ee"},
	{"add ULEB128", rela(loong, at(0, elf.R_LARCH_ADD_ULEB128, high, 0), at(0, elf.R_LARCH_SUB_ULEB128, low, 0)), "01 ee", "31 ee"},
	{"MSP430 difference", rela(msp430, at(0, 10, low, -0x12340000), at(0, 5, high, 2), at(2, 5, small, 0)), "ffff ffff", "3200 1000"},
	{"MSP430X ULEB128", rela(msp430, at(0, 23, low, 1), at(0, 22, high, 0)), "8000", "af00"},
	{"AVR difference", rela(le32(elf.EM_AVR), at(0, 31, low, 9)), "0700", "0700"},
	{"Xtensa difference", rela(le32(elf.EM_XTENSA), at(0, 58, low, 9), at(2, 1, low, 1)), "0700 02000000", "0700 03003412"},
	// Two entries with addends, in units of 4: offset 0, symbol +2, type +10, addend +5; offset +1, addend -6.
	{"CREL", crel(amd64, "16 07020a05 0c7a"), "ffffffff ffffffff", "05003412 ffff3312"},
	{"CREL without addends", crel(le32(elf.EM_386), "08 070201"), "ee 05000000", "ee 05003412"},
}

func TestApply(t *testing.T) {
	for _, c := range patches {
		got := unhex(c.before)
		if _, err := c.table.Apply(got, sectionAddress, symbols); err != nil || !bytes.Equal(got, unhex(c.after)) {
			t.Errorf("%s: got %x, %v; want %s", c.name, got, err, c.after)
		}
	}
}

func TestRefusals(t *testing.T) {
	for _, c := range []struct {
		table  Table
		offset uint64
		reason string
	}{
		{rela(amd64, at(2, elf.R_X86_64_GOT32, low, 0)), 2, "unknown relocation type 3 for EM_X86_64"},
		{rela(amd64, at(2, 1<<20, low, 0)), 2, "unknown relocation type 1048576"},
		{rela(le32(elf.EM_VAX), at(1, 1, low, 0)), 1, "unknown relocation type 1 for EM_VAX"},
		{rela(be64(elf.EM_MIPS), at(0, elf.R_MIPS_32|elf.R_MIPS_HI16<<8, low, 0)), 0, "unknown relocation type 5"},
		{rela(be64(elf.EM_MIPS), at(0, elf.R_MIPS_32|1<<24, low, 0)), 0, "special symbol 1"},
		{rela(amd64, at(0, elf.R_X86_64_32, 5, 0)), 0, "symbol 5"},
		{rela(amd64, at(5, elf.R_X86_64_32, low, 0)), 5, "does not end within"},
		{rela(amd64, at(1<<64-2, elf.R_X86_64_32, low, 0)), 1<<64 - 2, "does not end within"},
		{rela(riscv, at(7, 60, small, 0)), 7, "does not end within"},
		{rela(amd64, at(0, elf.R_X86_64_32, far, 0)), 0, "does not fit in 32 bits"},
		{rela(amd64, at(0, elf.R_X86_64_32S, far, -1)), 0, "does not fit in 32 bits"},
		{rela(amd64, at(0, elf.R_X86_64_PC32, far, 0)), 0, "does not fit in 32 bits"},
		{rel(le32(elf.EM_386), at(0, elf.R_386_32, far, 0)), 0, "does not fit in 32 bits"},
		{rela(le32(elf.EM_AVR), at(0, 4, low, 0)), 0, "does not fit in 16 bits"},
		{rela(riscv, at(1, elf.R_RISCV_ADD8, high, 0x100), at(1, elf.R_RISCV_SUB8, low, 0)), 1, "does not fit in 8 bits"},
		{rela(riscv, at(1, elf.R_RISCV_SET6, high, 0x10), at(1, elf.R_RISCV_SUB6, low, 0)), 1, "does not fit in 6 bits"},
		{rela(riscv, at(1, 60, high, 0x50), at(1, 61, low, 0)), 1, "does not fit in 7 bits"},
		{rela(msp430, at(2, 10, low, 0), at(4, 5, small, 0)), 2, "second of its pair"},
		{Table{amd64, elf.SHT_RELA, make([]byte, 25)}, 0, "not a multiple of 24"},
		{Table{amd64, elf.SHT_SYMTAB, nil}, 0, "not a relocation table"},
		{crel(amd64, "fcffffffffffffff7f 08"), 1, "cut short"},
		{crel(amd64, "0c 01 80808080808080808080 00"), 0, "more than 64 bits"},
	} {
		_, err := c.table.Apply(unhex("00000000000000 80"), sectionAddress, symbols)
		if e, ok := errors.AsType[*Error](err); !ok || e.Offset != c.offset || !strings.Contains(e.Reason, c.reason) {
			t.Errorf("got %v; want %q at %#x", err, c.reason, c.offset)
		}
	}
}

// The 32-bit programs of a 64-bit SPARC system have a machine number of their own.
func TestPointerIntoTheFileItself(t *testing.T) {
	for _, machine := range []elf.Machine{elf.EM_SPARC, elf.EM_SPARC32PLUS} {
		header, r := be32(machine), Relocation{Type: uint32(elf.R_SPARC_RELATIVE)}
		header.Type = elf.ET_DYN
		table := encode(header, elf.SHT_RELA, []Relocation{r})
		if effect, size := table.Effect(r); effect != Pointer || size != 4 {
			t.Errorf("%v: effect %d on %d bytes", machine, effect, size)
		}
		if _, err := table.Apply(make([]byte, 4), 0, nil); err == nil {
			t.Errorf("%v: Apply took a dynamic relocation", machine)
		}
	}
}

func TestAllEndsWithTheDamage(t *testing.T) {
	var got []Relocation
	var last error
	for r, err := range crel(amd64, "14 8702 03017f 01").All() {
		got, last = append(got, r), err
	}
	if want := []Relocation{{0x20, 3, 1, -1}, {}}; !slices.Equal(got, want) || last == nil {
		t.Errorf("got %v, %v; want %v and an error", got, last, want)
	}
}

func manyEntries(n int) (Table, []byte) {
	entries := make([]Relocation, n)
	for i := range entries {
		entries[i] = at(uint64(4*i), elf.R_X86_64_32, low, int64(i))
	}
	return rela(amd64, entries...), make([]byte, 4*n)
}

func TestApplyDoesNotAllocate(t *testing.T) {
	for _, c := range patches {
		before := unhex(c.before)
		dst := make([]byte, len(before))
		var cleared []uint64 // only this result may take memory
		apply := func() { copy(dst, before); cleared, _ = c.table.Apply(dst, sectionAddress, symbols) }
		if n := testing.AllocsPerRun(5, apply); int(n) > len(cleared) {
			t.Errorf("%s: %v allocations", c.name, n)
		}
	}
}

func BenchmarkMillion(b *testing.B) {
	table, dst := manyEntries(1e6)
	for b.Loop() {
		if _, err := table.Apply(dst, 0, symbols); err != nil {
			b.Fatal(err)
		}
	}
}

func FuzzApply(f *testing.F) {
	for _, c := range patches {
		h := c.table.Header
		f.Add(uint16(h.Machine), byte(h.Class), byte(h.Data), uint32(c.table.Type), c.table.Data, unhex(c.before))
	}
	f.Fuzz(func(t *testing.T, machine uint16, class, order byte, typ uint32, data, before []byte) {
		h := &elf.FileHeader{Class: elf.Class(class), Data: elf.Data(order), Machine: elf.Machine(machine)}
		table, after := Table{h, elf.SectionType(typ), data}, bytes.Clone(before)
		_, applyErr := table.Apply(after, sectionAddress, symbols)
		if _, ok := errors.AsType[*Error](applyErr); applyErr != nil && !ok {
			t.Fatalf("the error %v is a %T", applyErr, applyErr)
		}
		for r, err := range table.All() {
			if err != nil && applyErr == nil {
				t.Fatalf("Apply accepted a damaged table: %v", err)
			}
			if r.Offset < uint64(len(after)) {
				copy(after[r.Offset:], before[r.Offset:min(len(before), int(r.Offset)+binary.MaxVarintLen64)])
			}
		}
		if !bytes.Equal(after, before) {
			t.Fatal("bytes changed that no relocation covers")
		}
	})
}

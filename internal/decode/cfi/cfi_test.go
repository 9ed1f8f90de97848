package cfi

import (
	"debug/elf"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/dwarfdump/dwarfdump/internal/decode/wire"
	dt "github.com/dwarfdump/dwarfdump/internal/dev/dwarftest"
)

const sectionAddress = 0x10000

// ehFrame has a "zR" CIE with alignments of 4 and -4, and one FDE whose first address is at offset 28.
func ehFrame(encoding byte, fde func(*dt.Buf)) []byte {
	b := new(dt.Buf).Unit(func(b *dt.Buf) { b.U32(0).U8(1).Str("zR").U8(4, 0x7c, 8, 1, encoding, 0x0c, 4, 4) })
	return b.Unit(func(b *dt.Buf) { fde(b.Offset(b.Len())) }).Bytes
}

func newTable(data []byte, eh bool, machine elf.Machine) *Table {
	return NewTable(&wire.Section{Data: data}, sectionAddress, eh, &elf.FileHeader{Class: elf.ELFCLASS32, Machine: machine})
}

// firstFDE decodes the first FDE and collects its rows.
func firstFDE(table *Table) (fde FDE, rows []Row, err error) {
	for r, err := range table.Records() {
		if err != nil {
			return fde, nil, err
		}
		if r.Kind != KindFDE {
			continue
		}
		if fde, err = table.FDE(r); err == nil {
			err = fde.Rows(func(row *Row) bool {
				rows = append(rows, Row{row.Location, row.End, row.CFA, append([]Rule(nil), row.Registers...)})
				return true
			})
		}
		return fde, rows, err
	}
	return fde, nil, nil
}

func TestZerosAmongRecords(t *testing.T) {
	records, zeros := ehFrame(0, func(b *dt.Buf) { b.U32(0x1000).U32(16).U8(0) }), make([]byte, 100)
	_, _, err := firstFDE(newTable(slices.Concat(zeros, records), true, elf.EM_386))
	if err == nil || !strings.Contains(err.Error(), "zeros lie where") {
		t.Errorf("a hole: %v", err)
	}
	for _, err = range newTable(slices.Concat(records, zeros), true, elf.EM_386).Records() {
	}
	if err == nil {
		t.Error("zeros that can hide a record pass for padding")
	}
	for _, err := range newTable(slices.Concat(records, zeros[:16]), true, elf.EM_386).Records() {
		if err != nil {
			t.Errorf("padding at the end: %v", err)
		}
	}
}

func TestZerosThatALinkerScriptAligns(t *testing.T) {
	records := ehFrame(0, func(b *dt.Buf) { b.U32(0x1000).U32(16).U8(0) })
	for _, err := range newTable(slices.Concat(records, make([]byte, 256-len(records))), true, elf.EM_386).Records() {
		if err != nil {
			t.Error(err)
		}
	}
}

// Zig pads each record, and an object may have only one function.
func TestZerosAfterEachRecord(t *testing.T) {
	room := make([]byte, 40)
	b := new(dt.Buf).Unit(func(b *dt.Buf) { b.U32(0).U8(1, 0, 1, 0x7c, 8, 0x0c, 4, 4).U8(room...) })
	b.Unit(func(b *dt.Buf) { b.Offset(b.Len()).U32(0x1000).U32(16).U8(room...) })
	if _, rows, err := firstFDE(newTable(b.Bytes, true, elf.EM_386)); len(rows) != 1 || err != nil {
		t.Errorf("%d rows, %v", len(rows), err)
	}
}

// The CIE is the one that Go's linker writes for Arm.
func TestZerosInGosCIE(t *testing.T) {
	rules := []byte{0x0c, 13, 0, 0x08, 14, 0x14, 13, 0} // def_cfa, same_value, val_offset
	for kept, isHole := range map[int]bool{len(rules): false, 5: true} {
		b := new(dt.Buf).Unit(func(b *dt.Buf) {
			b.U32(0xffffffff).U8(3, 0, 1, 0x7c, 14).U8(rules[:kept]...).U8(make([]byte, 23-kept)...)
		})
		b.Unit(func(b *dt.Buf) { b.U32(0).U32(0x1000).U32(16) })
		if _, _, err := firstFDE(newTable(b.Bytes, false, elf.EM_ARM)); wire.IsZerosError(err) != isHole {
			t.Errorf("%d bytes of rules: %v", kept, err)
		}
	}
}

func TestPointerEncodings(t *testing.T) {
	for _, c := range []struct {
		encoding byte
		stored   []byte // the start, then a length of 16
		want     uint64
	}{
		{0x00, []byte{0, 0, 0, 0x80, 16, 0, 0, 0}, 0x80000000},
		{0x01, []byte{0x80, 1, 16}, 128},
		{0x02, []byte{0xfe, 0xff, 16, 0}, 0xfffe},
		{0x0b, []byte{0, 0, 0, 0x80, 16, 0, 0, 0}, 0x80000000},
		{0x10, []byte{0xfe, 0xff, 0xff, 0xff, 16, 0, 0, 0}, sectionAddress + 28 - 2},
		{0x19, []byte{0x7e, 16}, sectionAddress + 28 - 2},
		{0x1a, []byte{0xfe, 0xff, 16, 0}, sectionAddress + 28 - 2},
	} {
		fde, _, err := firstFDE(newTable(ehFrame(c.encoding, func(b *dt.Buf) { b.U8(c.stored...).U8(0) }), true, elf.EM_386))
		if err != nil || fde.Start != c.want || fde.End != c.want+16 {
			t.Errorf("encoding %#x: got %#x to %#x, %v; want 16 bytes at %#x", c.encoding, fde.Start, fde.End, err, c.want)
		}
	}
}

// These are the cases that llvm-dwarfdump cannot check.
func TestExtensions(t *testing.T) {
	data := ehFrame(0x02, func(b *dt.Buf) {
		b.U16(0x100).U16(0x100).U8(0)
		b.U8(0x1d).U64(2)     // MIPS_advance_loc8
		b.U8(0x2f, 3, 2)      // GNU_negative_offset_extended
		b.U8(0x01).U16(0x180) // set_loc, in the FDE's encoding
		b.U8(0xc3, 0x2c)      // restore, negate_ra_state_with_pc
	})
	cfa := Rule{Kind: RuleRegister, Base: 4, Offset: 4}
	want := []Row{
		{0x100, 0x108, cfa, nil},
		{0x108, 0x180, cfa, []Rule{{Register: 3, Kind: RuleCFA, Offset: 8, InMemory: true}}},
		{0x180, 0x200, cfa, []Rule{{Register: 34, Kind: RuleConstant, Offset: 3}}},
	}
	_, got, err := firstFDE(newTable(data, true, elf.EM_AARCH64))
	if diff := cmp.Diff(want, got); err != nil || diff != "" {
		t.Errorf("%v\n%s", err, diff)
	}
}

func TestCIEAfterItsFDE(t *testing.T) {
	b := new(dt.Buf).Unit(func(b *dt.Buf) { b.U32(20).U32(0x100).U32(8) })
	b.U32(0) // padding, which does not end .debug_frame
	b.Unit(func(b *dt.Buf) { b.U32(0xffffffff).U8(3, 0, 1, 0x7c).ULEB(300) })
	fde, _, err := firstFDE(newTable(b.Bytes, false, elf.EM_386))
	if err != nil || fde.CIE.ReturnAddress != 300 || fde.End != 0x108 {
		t.Errorf("got %+v, %v", fde, err)
	}
}

func TestDamage(t *testing.T) {
	header := func(b *dt.Buf) { b.U32(0).U32(8).U8(0) }
	good := ehFrame(0, header)
	with := func(offset int, v byte) []byte { return slices.Replace(slices.Clone(good), offset, offset+1, v) }
	for want, data := range map[string][]byte{
		"runs past the end":            good[:len(good)-1],
		"unsupported CIE version 2":    with(8, 2),
		"unknown letter 'Q'":           with(10, 'Q'),
		"where no CIE starts":          with(24, 20),
		"pointer encoding 0x3b":        ehFrame(0x3b, header),
		"pointer encoding 0x7":         ehFrame(0x07, header),
		"0x9b for the address of code": ehFrame(0x9b, header),
		"too many registers": ehFrame(0, func(b *dt.Buf) {
			header(b)
			for n := range uint64(maxRules + 1) {
				b.U8(0x07).ULEB(n)
			}
		}),
	} {
		if _, _, err := firstFDE(newTable(data, true, elf.EM_386)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want an error with %q", err, want)
		}
	}
}

func FuzzTable(f *testing.F) {
	f.Add(ehFrame(0x1b, func(b *dt.Buf) { b.U32(0).U32(8).U8(0, 0x41, 0x85, 2, 0x0a, 0x83, 3, 0x41, 0x0b, 0x2d) }), true)
	f.Fuzz(func(t *testing.T, data []byte, eh bool) {
		_, rows, _ := firstFDE(newTable(data, eh, elf.EM_SPARC))
		for _, row := range rows {
			for i := 1; i < len(row.Registers); i++ {
				if row.Registers[i-1].Register >= row.Registers[i].Register {
					t.Fatalf("rules out of order: %+v", row)
				}
			}
		}
	})
}

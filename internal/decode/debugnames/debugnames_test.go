package debugnames

import (
	"debug/dwarf"
	"testing"

	"github.com/dwarfdump/dwarfdump/internal/decode/wire"
	dt "github.com/dwarfdump/dwarfdump/internal/dev/dwarftest"
	"github.com/dwarfdump/dwarfdump/internal/dev/testenv"
)

func TestNamesOfTheSource(t *testing.T) {
	input := testenv.Fixture(t, "clang-c-v5-pubnames")
	strings := &wire.Section{Data: testenv.Section(t, input, ".debug_str")}
	tags := map[string]dwarf.Tag{}
	for x, err := range Indexes(&wire.Section{Data: testenv.Section(t, input, ".debug_names")}) {
		if err != nil {
			t.Fatal(err)
		}
		for i := range x.StringOffsets.Len() {
			name, err := strings.StringAt(x.StringOffsets.At(i))
			entries := x.Entries(i)
			if err != nil || !entries.Next() {
				t.Fatal(err, entries.Err())
			}
			tags[string(name)] = entries.Abbrev.Tag
		}
	}
	for name, want := range map[string]dwarf.Tag{"main": dwarf.TagSubprogram, "g_list": dwarf.TagVariable, "Value": dwarf.TagUnionType} {
		if tags[name] != want {
			t.Errorf("%s is a %v, want %v", name, tags[name], want)
		}
	}
}

// LLVM 9 ends the entries of a name with four zeros.
func TestWideTerminator(t *testing.T) {
	for code, isHole := range map[uint8]bool{uint8(dwarf.TagVariable): false, 1: true} {
		index := new(dt.Buf).Unit(func(b *dt.Buf) {
			b.U16(5).U16(0).U32(1).U32(0).U32(0).U32(0).U32(1).U32(7).U32(0) // one unit, one name
			b.U32(0).U32(0).U32(0)                                           // their offsets
			b.U8(code, uint8(dwarf.TagVariable), 3, 0x13, 0, 0, 0)           // DW_IDX_die_offset, DW_FORM_ref4
			b.U8(code).U32(12).U32(0).U8(0, 0)
		})
		for x, err := range Indexes(&wire.Section{Data: index.Bytes}) {
			if err != nil {
				t.Fatal(err)
			}
			entries := x.Entries(0)
			if !entries.Next() || entries.Next() || wire.IsZerosError(entries.Err()) != isHole {
				t.Errorf("code %d: %v", code, entries.Err())
			}
		}
	}
}

func FuzzIndexes(f *testing.F) {
	f.Add(testenv.Section(f, testenv.Fixture(f, "clang-c-v5-pubnames"), ".debug_names"))
	f.Fuzz(func(t *testing.T, data []byte) {
		for x, err := range Indexes(&wire.Section{Data: data}) {
			for i := uint64(0); err == nil && i < min(x.EntryOffsets.Len(), 64); i++ {
				for entries := x.Entries(i); entries.Next(); {
					if entries.Offset < x.Pool {
						t.Fatalf("an entry at %#x lies before the pool", entries.Offset)
					}
				}
			}
		}
	})
}

package link_test

import (
	"debug/dwarf"
	"reflect"
	"testing"

	dt "github.com/dwarfdump/dwarfdump/internal/dwarftest"
)

// These tests give debug/dwarf the bytes that the linker writes, without the linker.

func reliesOn[T any](t *testing.T, what string, got, want T) {
	t.Helper()
	if !reflect.DeepEqual(got, want) {
		t.Fatalf("the linker relies on debug/dwarf to %s, and this release of Go does not: got %v, want %v", what, got, want)
	}
}

// read returns the Data of a program, with some sections replaced, and its entries up to any error.
func read(t *testing.T, p *dt.Built, replaced map[string][]byte) (*dwarf.Data, []*dwarf.Entry) {
	t.Helper()
	section := func(name string) []byte {
		if data, ok := replaced[name]; ok {
			return data
		}
		return p.Section(name)
	}
	d, err := dwarf.New(section(".debug_abbrev"), nil, nil, section(".debug_info"), section(".debug_line"), nil, section(".debug_ranges"), section(".debug_str"))
	reliesOn(t, "accept these units", err, nil)
	for _, name := range []string{".debug_addr", ".debug_str_offsets", ".debug_rnglists"} {
		reliesOn(t, "accept "+name, d.AddSection(name, section(name)), nil)
	}
	var entries []*dwarf.Entry
	r := d.Reader()
	for e, err := r.Next(); e != nil || err != nil; e, err = r.Next() {
		reliesOn(t, "read these entries", err, nil)
		if e.Tag != 0 {
			entries = append(entries, e)
		}
	}
	return d, entries
}

func units(units ...dt.Unit) *dt.Built { return dt.Program{Units: units}.Build() }

func unit(attrs ...dt.Attr) *dt.Entry { return dt.E(dwarf.TagCompileUnit, attrs...) }

func TestReferencesWrapAcrossUnits(t *testing.T) {
	for _, form := range []dt.Form{dt.FormRef4, dt.FormRef8} {
		for version := 2; version <= 5; version++ {
			first := dt.Unit{Root: unit().With(dt.E(dwarf.TagStructType, dt.Num(dwarf.AttrByteSize, dt.FormData1, 7)).As("type"))}
			alone := units(first)
			back := alone.Offset("type") - uint64(len(alone.Section(".debug_info")))
			d, entries := read(t, units(first, dt.Unit{Version: version, Root: unit().With(dt.E(dwarf.TagTypedef, dt.Num(dwarf.AttrType, form, back)))}), nil)
			const what = "add a unit reference to its unit's offset modulo 2^32"
			reliesOn(t, what, entries[3].Val(dwarf.AttrType) == dwarf.Offset(alone.Offset("type")), true)
			typ, err := d.Type(entries[3].Offset)
			reliesOn(t, what, err, nil)
			reliesOn(t, what, typ.Size(), 7)
		}
	}
}

func TestPaddedCodesFormsAndUnits(t *testing.T) {
	p := units(dt.Unit{Root: unit(dt.Indirect(dt.Num(dwarf.AttrLanguage, dt.FormUdata, 0)))})
	info := new(dt.Buf)
	for range 2 {
		info.Unit(func(b *dt.Buf) {
			b.U16(5).U8(byte(dt.UnitCompile), 8).U32(0).U8(0x81)
			for range 40 {
				b.U8(0x80)
			}
			b.U8(0).U8(byte(dt.FormUdata)|0x80, 0).U8(0x8c, 0x80, 0).U32(0)
		})
	}
	_, entries := read(t, p, map[string][]byte{".debug_info": info.Bytes})
	reliesOn(t, "take zeros at the end of a unit for null entries", len(entries), 2)
	reliesOn(t, "read a LEB128 of any length as a code, a form or a value", entries[1].Field, []dwarf.Field{{Attr: dwarf.AttrLanguage, Val: int64(12), Class: dwarf.ClassConstant}})
}

func TestImplicitConstantsAsOffsets(t *testing.T) {
	implicit := func(attr dwarf.Attr, v uint64) dt.Attr { return dt.Num(attr, dt.FormImplicitConst, v) }
	lines := &dt.LineTable{Dirs: []string{"/"}, Files: []dt.File{{Name: "a.c"}}}
	p := units(dt.Unit{Lines: lines, Root: unit(
		dt.Num(dwarf.AttrName, dt.FormStrx1, 0), dt.Num(dwarf.AttrLowpc, dt.FormAddrx1, 0), dt.Num(dwarf.AttrRanges, dt.FormRnglistx, 0),
		implicit(dwarf.AttrStrOffsetsBase, 4), implicit(dwarf.AttrAddrBase, 8), implicit(dwarf.AttrRnglistsBase, 4),
		implicit(dwarf.AttrStmtList, 0), implicit(dwarf.AttrHighpc, 2))})
	const offsetPair = 4
	d, entries := read(t, p, map[string][]byte{
		".debug_str":         []byte("no\x00yes\x00"),
		".debug_str_offsets": new(dt.Buf).U32(0).U32(3).Bytes,
		".debug_addr":        new(dt.Buf).U64(0).U64(0x100).Bytes,
		".debug_rnglists":    new(dt.Buf).U32(0).U32(4).U8(offsetPair, 5, 6, 0).Bytes,
	})
	const what = "take a constant for a base, in tables that have no header"
	reliesOn(t, what, entries[0].Val(dwarf.AttrName) == "yes", true)
	ranges, _ := d.Ranges(entries[0])
	reliesOn(t, what, ranges, [][2]uint64{{0x100, 0x102}, {0x105, 0x106}})
	r, err := d.LineReader(entries[0])
	reliesOn(t, "take a constant for DW_AT_stmt_list", r != nil && err == nil, true)
}

func TestImplicitConstantsBeforeVersion5(t *testing.T) {
	_, entries := read(t, units(dt.Unit{Version: 4, Root: unit(dt.Num(dwarf.AttrLanguage, dt.FormImplicitConst, 4))}), nil)
	reliesOn(t, "read DW_FORM_implicit_const in version 4", entries[0].Val(dwarf.AttrLanguage) == int64(4), true)
}

func TestOtherRootsUnderACompileHeader(t *testing.T) {
	low := dt.Addr(dwarf.AttrLowpc, dt.FormAddr, 0x100)
	for _, version := range []int{4, 5} {
		d, entries := read(t, units(
			dt.Unit{Version: version, Root: dt.E(dwarf.TagTypeUnit).With(dt.E(dwarf.TagStructType))},
			dt.Unit{Version: version, Root: dt.E(dwarf.TagSkeletonUnit, low)},
			dt.Unit{Version: version, Root: unit(low, dt.Num(dwarf.AttrHighpc, dt.FormData1, 1))}), nil)
		reliesOn(t, "visit a type unit's root under a compile header", len(entries), 4)
		root, _ := d.Reader().SeekPC(0x100)
		reliesOn(t, "pass over type units and skeletons without ranges in SeekPC", root, entries[3])
	}
}

func TestFirstDecodeOfARoot(t *testing.T) {
	p := dt.Program{BigEndian: true, Units: []dt.Unit{{Root: unit(dt.Str(dwarf.AttrName, dt.FormStrx1, "a.c"))}}}.Build()
	offsets := p.Section(".debug_str_offsets")
	clear(offsets[:8])
	_, entries := read(t, p, nil)
	reliesOn(t, "forget the strings of its first decode of a root, which has base 0", entries[0].Val(dwarf.AttrName) == "a.c", true)
}

func TestTypedefsAreFollowed(t *testing.T) {
	d, entries := read(t, units(dt.Unit{Root: unit().With(
		dt.E(dwarf.TagTypedef, dt.Flag(dwarf.AttrDeclaration), dt.Ref(dwarf.AttrType, dt.FormRef8, "type")),
		dt.E(dwarf.TagStructType, dt.Num(dwarf.AttrByteSize, dt.FormData1, 7)).As("type"))}), nil)
	typ, err := d.Type(entries[1].Offset)
	reliesOn(t, "follow a typedef that has no name and is a declaration", err == nil && typ.Size() == 7, true)
}

func TestEmptyRangeListsHideOldRanges(t *testing.T) {
	d, entries := read(t, units(dt.Unit{Root: unit(dt.Num(dwarf.AttrRanges, dt.FormData4, 0))}),
		map[string][]byte{".debug_rnglists": {}, ".debug_ranges": new(dt.Buf).U64(1).U64(2).Bytes})
	ranges, _ := d.Ranges(entries[0])
	reliesOn(t, "ignore a constant in DW_AT_ranges of version 5, once it has .debug_rnglists", ranges, nil)
}

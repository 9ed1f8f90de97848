package stddata_test

import (
	"bytes"
	"debug/dwarf"
	"errors"
	"strings"
	"testing"

	dt "github.com/dwarfdump/dwarfdump/internal/dev/dwarftest"
	"github.com/dwarfdump/dwarfdump/loader"
)

func dataOf(t *testing.T, file dt.ELF) (*dwarf.Data, error) {
	t.Helper()
	contents := file.Bytes()
	f, err := loader.NewFile(bytes.NewReader(contents), int64(len(contents)))
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { f.Close() })
	return f.DWARF()
}

// No field holds the class, so nothing but the _Atomic type leads to its definition.
func TestAnAtomicOfADeclaredClassHasItsSize(t *testing.T) {
	const cPlusPlus = 4
	language, name := dt.Num(dwarf.AttrLanguage, dt.FormData1, cPlusPlus), dt.Str(dwarf.AttrName, dt.FormString, "S")
	p := units(
		dt.Unit{Root: unit(language).With(
			dt.E(dwarf.TagStructType, name, dt.Num(dwarf.AttrDeclaration, dt.FormFlag, 1)).As("declaration"),
			dt.E(dwarf.TagAtomicType, dt.Ref(dwarf.AttrType, dt.FormRef4, "declaration")).As("atomic"))},
		dt.Unit{Root: unit(language).With(dt.E(dwarf.TagStructType, name, dt.Num(dwarf.AttrByteSize, dt.FormData1, 8)))})
	d, err := dataOf(t, p.ELF())
	if err != nil {
		t.Fatal(err)
	}
	atomic, err := d.Type(dwarf.Offset(p.Offset("atomic")))
	if err != nil {
		t.Fatal(err)
	}
	if atomic.Size() != 8 {
		t.Errorf("the size is %d, want 8", atomic.Size())
	}
}

// In a .dwp file, a unit's header counts its abbreviations from the start of the unit's part of the section.
func TestARepeatedCodeInAPackageIsReportedAtItsTable(t *testing.T) {
	const root, id, part, sectInfo, sectAbbrev = byte(dwarf.TagCompileUnit), 2, 16, 1, 3
	abbrevs := append(make([]byte, part), 1, root, 0, 0, 0, 1, root, 1, 0, 0, 0)
	info := new(dt.Buf).Unit(func(b *dt.Buf) { b.U16(5).U8(byte(dt.UnitSplitCompile), 8).U32(0).U64(id).U8(1) }).Bytes
	index := new(dt.Buf).U32(5).U32(2).U32(1).U32(2) // the version, and the counts of columns, units and slots
	index.U64(id).U64(0).U32(1).U32(0)               // the hash table
	index.U32(sectInfo).U32(sectAbbrev).U32(0).U32(part).U32(uint32(len(info))).U32(uint32(len(abbrevs) - part))
	_, err := dataOf(t, dt.ELF{}.With(".debug_info.dwo", info).With(".debug_abbrev.dwo", abbrevs).With(".debug_cu_index", index.Bytes))
	if e, ok := errors.AsType[*loader.FormatError](err); !ok || !strings.Contains(e.Reason, "is repeated") || e.Offset != part {
		t.Errorf("got %v, want a repeated code at %#x", err, part)
	}
}

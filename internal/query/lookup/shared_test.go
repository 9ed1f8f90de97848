package lookup

import (
	"debug/dwarf"
	"debug/elf"
	"fmt"
	"slices"
	"strings"
	"testing"

	dt "github.com/dwarfdump/dwarfdump/internal/dev/dwarftest"
	"github.com/dwarfdump/dwarfdump/internal/dev/testenv"
)

// A type, a variable and a function share a name. However the types are found, only the struct is among them.
func TestTypesApartFromOtherEntries(t *testing.T) {
	dir := testenv.Build(t, "gcc -g -c a.c b.c; gcc -r a.o b.o -o ab", map[string]string{
		"a.c": "struct motor { int rate; } motor;", "b.c": "static void motor(void) {} void (*use)(void) = motor;",
	}, "gcc")
	p := open(t, dir+"/ab")
	m := p.Meter(t.Context())
	afterMiss, indexed := index(p), index(p)
	if found, err := afterMiss.Find(m, Everything, "motor.rate"); len(found) > 0 || err != nil {
		t.Fatalf("a member is found: %x, %v", offsets(found), err)
	}
	indexed.asked.Store(scansBeforeTable)
	for way, x := range map[string]*Index{"scan": index(p), "after a miss": afterMiss, "table": indexed} {
		if found, err := x.Find(m, Types, "motor"); len(found) != 1 || found[0].Tag() != dwarf.TagStructType || err != nil {
			t.Errorf("%s: the types are %x, %v", way, offsets(found), err)
		}
		if found, err := x.Find(m, Everything, "motor"); len(found) != 3 || err != nil {
			t.Errorf("%s: the entries are %x, %v", way, offsets(found), err)
		}
	}
	if scans := afterMiss.asked.Load(); scans != 1 {
		t.Errorf("a path and its parts took %d scans", scans)
	}
}

// So many names cannot be read that the limit on work would be passed, if each counted as the rest of its section.
func TestDamagedStringsAreNotTooLarge(t *testing.T) {
	root := dt.E(dwarf.TagCompileUnit)
	for i := range 8000 {
		root.With(dt.E(dwarf.TagVariable, dt.Str(dwarf.AttrName, dt.FormStrp, fmt.Sprintf("v%040d", i))))
	}
	file := dt.Program{Units: []dt.Unit{{Root: root}}}.Build().ELF()
	strs := &file.Sections[slices.IndexFunc(file.Sections, func(s dt.Section) bool { return s.Name == ".debug_str" })]
	clear(strs.Data[100:])
	withHole := file.File(t)
	strs.Flags = elf.SHF_COMPRESSED
	strs.Data = new(dt.Buf).U32(uint32(elf.COMPRESS_ZLIB)).U32(0).U64(uint64(len(strs.Data))).U64(1).U8(make([]byte, 1000)...).Bytes
	for cause, path := range map[string]string{"zeros": withHole, "cannot decompress": file.File(t)} {
		p := open(t, path)
		x := index(p)
		for i := range scansBeforeTable + 1 {
			if _, err := x.Find(p.Meter(t.Context()), Everything, fmt.Sprint("name", i)); err == nil || !strings.Contains(err.Error(), cause) {
				t.Errorf("question %d: got %v, want %q", i, err, cause)
			}
		}
	}
}

package lookup

import (
	"debug/dwarf"
	"testing"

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

package loader_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/dwarfdump/dwarfdump/internal/dev/testenv"
	"github.com/dwarfdump/dwarfdump/loader"
)

// Among many plain repeats of a type, each unit that defines it in another way must still count.
func TestOddCopiesAmongManyRepeats(t *testing.T) {
	const header = `typedef WORD word; typedef short row[COLUMNS]; enum e { A = ENUMERATOR }; struct held { HELD v; }; struct far POINTED;
		struct s { word w; row r[2]; enum e e; struct held h; struct far *far; TARGET *p; int (*f)(PARAMETER); int bits : BITS;
			union { INNER u; char c; }; struct { ELEMENT x; } rows[2]; } static v __attribute__((used));`
	usual := map[string]string{"WORD": "int", "COLUMNS": "2", "ENUMERATOR": "0", "HELD": "int", "POINTED": "", "TARGET": "int",
		"PARAMETER": "int", "BITS": "3", "INNER": "int", "ELEMENT": "int"}
	inLayout := []string{"WORD=short", "COLUMNS=3", "TARGET=long", "PARAMETER=long", "BITS=4", "INNER=float", "ELEMENT=float"}
	inside := []string{"WORD=float", "ENUMERATOR=1", "HELD=float"} // these move nothing, and change no name that a layout shows
	same := []string{"POINTED={int i;}"}
	source, script := "", "for i in $(seq 40); do echo -n ' usual.o'; done > objects; $CC -g -c s.c -o usual.o\n"
	for name, value := range usual {
		source += fmt.Sprintf("#ifndef %s\n#define %[1]s %s\n#endif\n", name, value)
	}
	for i, define := range append(append(inLayout, inside...), same...) {
		script += fmt.Sprintf("$CC -g -c '-D%s' s.c -o %d.o; echo -n ' %[2]d.o' >> objects\n", define, i)
	}
	for _, compiler := range []string{"gcc", "clang-19"} {
		dir := testenv.Build(t, strings.ReplaceAll(script, "$CC", compiler)+"gcc -shared @objects", map[string]string{"s.c": source + header}, compiler)
		for _, prepares := range []bool{false, true} {
			f, err := loader.Open(dir + "/a.out")
			if err != nil {
				t.Fatal(err)
			}
			defer f.Close()
			if prepares {
				if err := f.PrepareLayouts("struct s", "held", "s.h.v", "s+16", "absent"); err != nil {
					t.Fatal(err)
				}
			}
			for name, want := range map[string]int{"struct s": 1 + len(inLayout), "held": 2} {
				if layouts, err := f.Layouts(name); len(layouts) != want || err != nil {
					t.Errorf("%s: %s has %d layouts, %v; want %d", compiler, name, len(layouts), err, want)
				}
			}
			for _, question := range []string{"s.h.v", "s+16"} {
				members, err := f.MembersAt(question)
				types := map[string]bool{}
				for _, m := range members {
					types[m.TypeName] = true
				}
				if !types["int"] || !types["float"] || err != nil {
					t.Errorf("%s: %s has the types %v, %v; want int and float", compiler, question, types, err)
				}
			}
		}
	}
}

// Together the layouts take more work than one call may do, though each alone takes little.
func TestPrepareLayoutsPastTheLimitOnWork(t *testing.T) {
	source, names := "struct base { int "+strings.Repeat("m", 1<<20)+"; };", []string{}
	for i := range 400 {
		source, names = source+fmt.Sprintf("struct t%d : base {} v%[1]d;", i), append(names, fmt.Sprint("t", i))
	}
	f, err := loader.Open(testenv.Build(t, "g++ -g -c s.cc", map[string]string{"s.cc": source}, "g++") + "/s.o")
	if err != nil {
		t.Fatal(err)
	}
	defer f.Close()
	if err := f.PrepareLayouts(names...); err != nil {
		t.Fatal(err)
	}
	if layouts, err := f.Layouts("t399"); len(layouts) != 1 || layouts[0].Size != 4 {
		t.Errorf("got %d layouts, %v; want one of size 4", len(layouts), err)
	}
}

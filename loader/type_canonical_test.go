package loader_test

import (
	"context"
	"debug/dwarf"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"testing"

	dt "github.com/dwarfdump/dwarfdump/internal/dev/dwarftest"
	"github.com/dwarfdump/dwarfdump/internal/dev/testenv"
	"github.com/dwarfdump/dwarfdump/loader"
)

// typesUnder returns every entry below e that is a type.
func typesUnder(e loader.Entry) (found []loader.Type) {
	for child, err := range e.Children() {
		if typ := (loader.Type{Entry: surely(child, err)}); typ.Kind() != "" && typ.Kind() != loader.FunctionType {
			found = append(found, typ)
		}
		found = append(found, typesUnder(child)...)
	}
	return found
}

func TestCanonicalLeadsEveryCopyToAListedType(t *testing.T) {
	mustBeListed := []loader.TypeKind{
		loader.StructType, loader.ClassType, loader.UnionType, loader.EnumType, loader.TypedefType, loader.BaseType,
	}
	for _, name := range testenv.Fixtures(t, `^(go|rust|(gcc|clang)-c(xx)?-v[45](-dwz.*|-types|-split-types|-archive-types)?)$`) {
		f := openForLayout(t, testenv.Fixture(t, name), testenv.DebugDir(t, name))
		listed, reached := map[loader.Type]bool{}, 0
		for typ, err := range f.Types() {
			if listed[surely(typ, err)] = true; surely(typ.Canonical()) != typ {
				t.Errorf("%s: the listed type %s is not canonical", name, surely(typ.Spelling()))
			}
		}
		for unit, err := range f.Units() {
			for _, typ := range typesUnder(surely(unit, err).Root) {
				canonical, err := typ.Canonical()
				if errors.Is(err, loader.ErrNotFound) { // only declared
					continue
				}
				own, ok := surely(typ.Name()), false
				switch {
				case err != nil:
				case !slices.Contains(mustBeListed, typ.Kind()):
					ok = canonical == typ
				case own == "":
					ok = listed[canonical] == (typ.Kind() == loader.EnumType)
				default:
					ok, reached = listed[canonical] && surely(canonical.Size()) == surely(typ.Size()), reached+1
				}
				if !ok {
					t.Errorf("%s: the %s %q leads to %v, %v", name, typ.Kind(), own, canonical, err)
				}
			}
		}
		if reached < 5 {
			t.Errorf("%s: only %d types were tried", name, reached)
		}
	}
}

func TestCanonicalAcrossCompilers(t *testing.T) {
	dir := testenv.Build(t, `g++ -g -fPIC -c -DV=one -DWORD=int a.cc -o 1.o; clang++-19 -g -fPIC -c -DV=two -DWORD=float a.cc -o 2.o
		g++ -g -fPIC -shared 1.o 2.o b.cc -o a.so`, map[string]string{
		"a.cc": `template <class T> struct Box { T v; }; struct Odd { WORD w; }; enum { first, second } typedef Unnamed;
			namespace V { Box<unsigned long> box; unsigned long n; Odd odd; Unnamed e; }
			static int f() { struct Local { WORD w; } local = {}; return sizeof local; } namespace V { int size = f(); }`,
		"b.cc": "struct Odd *ambiguous; struct Never *undefined; template <class> struct Box; Box<unsigned long> *declared;",
	}, "g++", "clang++-19")
	f := openForLayout(t, dir+"/a.so")
	canonical := func(name string) loader.Type { return surely(surely(typeNamed(f, name).Underlying()).Canonical()) }
	for name, same := range map[string]bool{"box": true, "n": true, "e": true, "odd": false} {
		if got := canonical("one::"+name) == canonical("two::"+name); got != same {
			t.Errorf("%s: the types are the same: %v, want %v", name, got, same)
		}
	}
	locals := map[loader.Type]bool{}
	for _, l := range surely(f.Layouts("Local")) {
		locals[surely(loader.Type{Entry: l.Entry}.Canonical())] = true
	}
	if len(locals) != 2 {
		t.Errorf("got %d local types, want 2", len(locals))
	}
	target := func(name string) (loader.Type, error) { return surely(typeNamed(f, name).Elem()).Canonical() }
	if got, err := target("declared"); got != canonical("two::box") || err != nil {
		t.Errorf("the declaration leads to %v, %v", got, err)
	}
	if _, err := target("undefined"); !errors.Is(err, loader.ErrNotFound) {
		t.Errorf("a type that no unit defines gives %v", err)
	}
	if _, err := target("ambiguous"); err == nil || errors.Is(err, loader.ErrNotFound) {
		t.Errorf("a type with two definitions gives %v", err)
	}
	if void, err := (loader.Type{}).Canonical(); void != (loader.Type{}) || err != nil {
		t.Errorf("void gives %v, %v", void, err)
	}
}

func TestCanonicalAfterACancelledCall(t *testing.T) {
	f := openForLayout(t, testenv.Fixture(t, "gcc-c-v5"))
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	copies := surely(f.Lookup("i32"))
	if _, err := (loader.Type{Entry: copies[0].WithContext(ctx)}).Canonical(); !errors.Is(err, context.Canceled) {
		t.Errorf("got %v", err)
	}
	var wg sync.WaitGroup
	for _, e := range copies {
		wg.Go(func() {
			if got, err := (loader.Type{Entry: e}).Canonical(); got.Entry != copies[0] || err != nil {
				t.Errorf("got %v, %v; want the first copy", got, err)
			}
		})
	}
	wg.Wait()
}

// inBothOrders compiles a.cc with ONE defined and without, and links the two in both orders with b.cc.
func inBothOrders(t *testing.T, a, b string, check func(order string, f *loader.File)) {
	const cc = "clang++-19 -g -fno-standalone-debug -fPIC "
	dir := testenv.Build(t, cc+"-c -DONE a.cc -o 1.o;"+cc+"-c a.cc -o 2.o;"+cc+`-c b.cc
		g++ -shared -z muldefs 1.o 2.o b.o -o 12; g++ -shared -z muldefs b.o 2.o 1.o -o 21`,
		map[string]string{"a.cc": "#ifdef ONE\n#define PICK(a, b) a\n#else\n#define PICK(a, b) b\n#endif\n" + a, "b.cc": b}, "clang++-19", "g++")
	for _, order := range []string{"12", "21"} {
		check(order, openForLayout(t, dir+"/"+order))
	}
}

func TestDeclarationsDoNotDependOnTheOrderOfTheLink(t *testing.T) {
	const definitions = `
		struct Same { int a; } same;
		struct Shallow { PICK(int a, char a[4]); } shallow;
		struct Inner { PICK(int a, char a[4]); }; struct Deep { Inner in; } deep;
		struct Renamed { int PICK(a, b); } renamed;
		struct alignas(PICK(1, 8)) Asked { char a[8]; } asked;
		struct Sized { int a[PICK(1, 2)]; } sized;`
	const declarations = `struct Same *pSame; struct Shallow *pShallow; struct Deep *pDeep;
		struct Renamed *pRenamed; struct Asked *pAsked; struct Sized *pSized;`
	inBothOrders(t, definitions, declarations, func(order string, f *loader.File) {
		for name, want := range map[string]string{ // size, alignment, and whether there is one definition
			"Same": "4 4 true", "Shallow": "4 -1 false", "Deep": "4 -1 false",
			"Renamed": "4 4 false", "Asked": "8 -1 true", "Sized": "-1 4 false",
		} {
			declared := surely(typeNamed(f, "p"+name).Elem())
			_, err := declared.Definition()
			if got := fmt.Sprint(surely(declared.Size()), surely(declared.Alignment()), err == nil); got != want {
				t.Errorf("order %s: %s: got %s, want %s", order, name, got, want)
			}
			_, layoutErr := declared.Layout()
			_, offsetErr := declared.MembersAtOffset(0)
			_, canonicalErr := declared.Canonical()
			for _, other := range []error{layoutErr, offsetErr, canonicalErr} {
				if (other == nil) != (err == nil) || errors.Is(other, loader.ErrNotFound) {
					t.Errorf("order %s: %s: Definition gives %v, but another call %v", order, name, err, other)
				}
			}
		}
	})
}

// Clang only declares a class whose virtual destructor is in another unit, even where it is held by value.
func TestCanonicalKeepsSizeAndAlignment(t *testing.T) {
	const definitions = `
		typedef struct Held { char x[PICK(4, 40)]; } Alias; Alias PICK(small, large);
		struct alignas(PICK(8, 16)) Asked { char a[16]; } PICK(loose, strict);`
	inBothOrders(t, definitions, "", func(order string, f *loader.File) {
		for variable, want := range map[string]string{"small": "4 1", "large": "40 1", "loose": "16 8", "strict": "16 16"} {
			canonical := surely(typeNamed(f, variable).Canonical())
			if got := fmt.Sprint(surely(canonical.Size()), surely(canonical.Alignment())); got != want {
				t.Errorf("order %s: the type of %s has the size and alignment %s, want %s", order, variable, got, want)
			}
		}
	})
}

func TestHeldDeclarationsDoNotDependOnTheOrderOfTheLink(t *testing.T) {
	const classes = `struct Odd { virtual ~Odd(); Inner in; }; struct Even { virtual ~Even(); int e; };`
	inBothOrders(t, "struct Inner { PICK(int, float) a; };"+classes+"Odd::~Odd() {} Even::~Even() {}",
		"struct Inner { int a; };"+classes+"struct Holder { Odd odd; Even even; } holder; struct Heir : Odd {} heir;",
		func(order string, f *loader.File) {
			for question, want := range map[string]string{
				"Heir": "struct Heir 16: base Odd@0+128", "Holder": "struct Holder 32: odd@0+128 even@128+128",
				"Holder.even.e": "e@192+32", "Holder.odd.in.a": `"Odd" has no single definition`,
			} {
				if got := answerFor(f, question); !strings.HasSuffix(got, want) {
					t.Errorf("order %s: %s: got %s, want %s", order, question, got, want)
				}
			}
			fields := dataStruct(t, f, "Holder").Field
			if odd, even := dataFieldCount(fields[0]), dataFieldCount(fields[1]); odd != 0 || even != 2 {
				t.Errorf("order %s: in the Data, Odd has %d fields and Even %d; want 0 and 2", order, odd, even)
			}
		})
}

func dataStruct(t *testing.T, f *loader.File, name string) *dwarf.StructType {
	data := surely(f.DWARF())
	for r := data.Reader(); ; {
		e := surely(r.Next())
		if e == nil {
			t.Fatalf("the Data has no %s", name)
		}
		if e.Tag == dwarf.TagStructType && e.Val(dwarf.AttrName) == name {
			return surely(data.Type(e.Offset)).(*dwarf.StructType)
		}
	}
}

func dataFieldCount(field *dwarf.StructField) int { return len(field.Type.(*dwarf.StructType).Field) }

// Whatever a Layout or a Member shows must tell two definitions apart, or the first would hide the second.
func TestLayoutsDoNotDependOnTheOrderOfTheLink(t *testing.T) {
	inBothOrders(t, `
		struct Rows { struct { PICK(int, float) w; } row[2]; } rows;
		typedef PICK(int Array[2], short Array[4]); struct Hidden { Array a; } hidden;
		struct Unnamed { struct { int PICK(x, y); } in; } unnamed;`, "", func(order string, f *loader.File) {
		for name, member := range map[string]string{"Rows": "row", "Hidden": "a", "Unnamed": "in"} {
			if layouts, members := surely(f.Layouts(name)), surely(f.MembersAt(name+"."+member)); len(layouts) != 2 || len(members) != 2 {
				t.Errorf("order %s: %s has %d layouts and %d members %s, want 2 of each", order, name, len(layouts), len(members), member)
			}
		}
	})
}

// The two definitions of each type have one layout, and differ only inside the member that holds the byte.
func TestMembersAtAnOffsetComeFromEveryDefinition(t *testing.T) {
	inBothOrders(t, `
		struct In { int PICK(x, y); };
		struct Middle { char before[7]; In in; long after; } middle;
		struct Rows { int n; In row[2]; } rows;
		struct Open { int n; In rest[]; } open;
		struct Anonymous { struct { int n; In rest[0]; }; In last; } anonymous;
		struct Base { In in; }; struct Derived : Base { int own; } derived;`, "", func(order string, f *loader.File) {
		for question, want := range map[string]string{
			"Middle+6": "before[6]", "Middle+8": "in.x in.y", "Middle + 0xb": "in.x in.y", "Middle+16": "after",
			"Rows+8": "row[1].x row[1].y", "Open+400": "rest[99].x rest[99].y", "Anonymous+4": "last.x last.y",
			"Derived+3": "in.x in.y", "struct Derived+04": "own",
		} {
			members, err := f.MembersAt(question)
			var paths []string
			for _, m := range members {
				paths = append(paths, m.Path)
			}
			if slices.Sort(paths); strings.Join(paths, " ") != want || err != nil {
				t.Errorf("order %s: %s gives %q, %v; want %s", order, question, paths, err, want)
			}
		}
		_, err := f.MembersAt("Middle+7")
		if hole, ok := errors.AsType[*loader.HoleError](err); !ok || hole.Before != "before" || hole.After != "in" {
			t.Errorf("order %s: got %v, want the hole between before and in", order, err)
		}
		for _, question := range []string{"Middle+24", "Middle+-1", "Absent+0"} {
			if members, err := f.MembersAt(question); members != nil || !errors.Is(err, loader.ErrNotFound) {
				t.Errorf("order %s: %s gives %v, %v", order, question, members, err)
			}
		}
	})
}

// Comparing the two definitions of "loop" leads back to its declaration. No caller may wait for itself or another.
func TestDefinitionsThatHoldTheirOwnDeclaration(t *testing.T) {
	var p layoutParts
	definition := func() *dt.Entry {
		return dt.E(dwarf.TagStructType, p.name("loop"), p.size(4)).With(p.member("m", "declared"))
	}
	f := openForLayout(t, p.file(t, definition(), definition(), dt.E(dwarf.TagVariable, p.name("v"), p.of("declared")),
		dt.E(dwarf.TagStructType, p.name("loop"), dt.Num(dwarf.AttrDeclaration, dt.FormFlag, 1)).As("declared")))
	declared := typeNamed(f, "v")
	var wg sync.WaitGroup
	for range 2 {
		wg.Go(func() {
			_, definitionErr := declared.Definition()
			_, alignmentErr := declared.Alignment()
			if !errors.Is(definitionErr, loader.ErrTooLarge) || !errors.Is(alignmentErr, loader.ErrTooLarge) {
				t.Errorf("got %v and %v", definitionErr, alignmentErr)
			}
		})
	}
	wg.Wait()
}

// GCC records Box<long int> and Clang Box<long>. Only Clang's unit has a definition.
func TestDeclarationsDoNotDependOnTheOrderOfQuestions(t *testing.T) {
	dir := testenv.Build(t, `g++ -g -fPIC -c -DV=gcc a.cc -o 1.o; clang++-19 -g -fPIC -c -DV=clang a.cc b.cc; ld -shared 1.o a.o b.o -o a.so`,
		map[string]string{
			"a.cc": "template <class> struct Box; Box<long> *V;",
			"b.cc": "template <class T> struct Box { T v; }; Box<long> box;",
		}, "g++", "clang++-19", "ld")
	sizes := func(first, second string) (int64, int64) {
		f := openForLayout(t, dir+"/a.so")
		return surely(surely(typeNamed(f, first).Elem()).Size()), surely(surely(typeNamed(f, second).Elem()).Size())
	}
	gccFirst, clangSecond := sizes("gcc", "clang")
	clangFirst, gccSecond := sizes("clang", "gcc")
	if gccFirst != gccSecond || clangFirst != 8 || clangSecond != 8 {
		t.Errorf("GCC's declaration has the sizes %d and %d, and Clang's %d and %d", gccFirst, gccSecond, clangFirst, clangSecond)
	}
}

func TestLayoutShowsTheFirstElementOfAnUnnamedStruct(t *testing.T) {
	dir := testenv.Build(t, "gcc -g -c s.c", map[string]string{"s.c": `
		struct table { int n; const struct { short key; int value; } rows[3][2]; struct { int i; } *pointers[1]; } t;`}, "gcc")
	checkLayouts(t, dir+"/s.o", map[string]string{
		"table":            "struct table 64: n@0+32 rows@32+384{key@32+16 value@64+32} pointers@448+64",
		"table.rows[1]":    "rows@160+128{key@160+16 value@192+32}",
		"table.rows.value": "error: an index must follow",
	})
}

// In a type unit, GCC defines a nested struct apart from its declaration, and neither may have a name.
func TestUnnamedStructsAreSpelledAlikeInTypeUnits(t *testing.T) {
	dir := testenv.Build(t, "g++ -g -fdebug-types-section -c s.cc", map[string]string{"s.cc": `
		struct D { struct { int a; } rows[3]; struct { int q; } one; } d;`}, "g++")
	f := openForLayout(t, dir+"/s.o", "")
	members := surely(f.Layouts("D"))[0].Members
	if got, want := members[0].TypeName+"; "+members[1].TypeName, "struct {...}[3]; struct {...}"; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}

// The path "child.x" has one step, but leads inside the member that holds the parent type.
func TestInheritedFortranMembersDoNotDependOnTheOrderOfTheLink(t *testing.T) {
	dir := testenv.Build(t, `gfortran -g -c -DORDER=x,y s.F90 -o 1.o; gfortran -g -c -DORDER=y,x s.F90 -o 2.o
		ar rc 12.a 1.o 2.o; ar rc 21.a 2.o 1.o`, map[string]string{"s.F90": `subroutine s
			type parent; integer ORDER; end type
			type, extends(parent) :: child; end type
			type(child), save :: c
			c%x = 1
		end`}, "gfortran", "ar")
	for _, file := range []string{"12.a", "21.a"} {
		members := surely(openForLayout(t, dir+"/"+file).MembersAt("child.x"))
		if len(members) != 2 || members[0].Offset+members[1].Offset != 4 {
			t.Errorf("%s: got %v, want x at 0 and at 4", file, members)
		}
	}
}

package report_test

import (
	"fmt"
	"path"
	"regexp"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/dwarfdump/dwarfdump/internal/base/text"
	"github.com/dwarfdump/dwarfdump/internal/cli/report"
	"github.com/dwarfdump/dwarfdump/internal/dev/testenv"
)

// layoutDiff returns what --layout-diff prints for two files, with its warnings.
func layoutDiff(t *testing.T, old, new string) string {
	t.Helper()
	var sides []report.Shapes
	for _, file := range []string{old, new} {
		shapes, err := report.ReadShapes(openForTypes(t, file), "FILE")
		if err != nil {
			return err.Error()
		}
		sides = append(sides, shapes)
	}
	var out strings.Builder
	w := text.NewWriter(&out, false, func(err error) { fmt.Fprintln(&out, "warning:", err) })
	report.LayoutDiff(w, sides[0], sides[1], report.Format{})
	w.Flush()
	return out.String()
}

func TestLayoutDiff(t *testing.T) {
	const kept = `template<class T, unsigned N> struct Box { T v[N]; }; struct Base { virtual void f() {} unsigned long id; };
		template<class T> using Alias = Box<T, 1>; struct Derived : Alias<int> { _Complex double z; } derived;
		struct Kept : Base { Box<const unsigned short *, 3> box; union { long a; char b : 2; }; } kept;`
	dir := testenv.Build(t, "g++ -g -c a.cc b.cc; clang++-19 -g -fstandalone-debug -c a.cc -o same.o", map[string]string{
		"a.cc": kept + "struct Gone { int n; } g; struct Grown { int a; int b; struct { char c; } in; } s; enum E { A, B } e;" +
			"typedef int id; struct Hidden { id n; struct { int x, y; } at[2]; } h;",
		"b.cc": kept + "struct New { int n; } g; struct Grown { int a; int more; int b; struct { char d; } in; } s; enum E { A, B = 4 } e;" +
			"typedef float id; struct Hidden { id n; struct { int y, x; } at[2]; } h;",
	}, "g++", "clang++-19")
	diff := func(old, new string) string { return layoutDiff(t, dir+"/"+old, dir+"/"+new) }
	if got := diff("a.o", "same.o"); got != "" {
		t.Errorf("two compilers' builds of one source differ:\n%s", got)
	}
	const want = `~ enum E: size 4
    ~ B: 1 -> 4
- struct Gone: size 4
~ struct Grown: size 12 -> size 16
    + more: int at 4, size 4
    ~ b: int at 4, size 4 -> int at 8, size 4
    ~ in: struct {...} at 8, size 1 -> struct {...} at 12, size 1
    + in.d: char at 12, size 1
    - in.c: char at 8, size 1
~ struct Hidden: size 20
    ~ n: id (int) at 0, size 4 -> id (float) at 0, size 4
    ~ at[0].y: int at 8, size 4 -> int at 4, size 4
    ~ at[0].x: int at 4, size 4 -> int at 8, size 4
+ struct New: size 4
`
	if diff := cmp.Diff(want, diff("a.o", "b.o")); diff != "" {
		t.Errorf("(-want +got):\n%s", diff)
	}
}

// Each source is compiled twice, and PICK takes its first argument for the old build.
func TestLayoutDiffFindsHiddenChanges(t *testing.T) {
	for source, want := range map[string]string{
		"typedef PICK(int, float) vec[2]; struct S { vec v; __builtin_va_list list; };":                   "~ v: vec (array[2] of int) at 0, size 8 -> vec (array[2] of float) at 0, size 8",
		"typedef int (*call)(PICK(int, char)); struct S { call f; };":                                     "-> call (pointer to function(char) returning int) at 0",
		"typedef struct { PICK(int, float) x; } *H; struct S { H h; }; int x(H h) { return h->x; }":       "-> H (pointer to struct {size 4; x: float at bit 0, 32 bits}) at 0",
		"struct A {} a; struct B {} b; typedef PICK(A, B) T; struct S { T t; };":                          "~ t: T (A) at 0, size 1 -> T (B) at 0, size 1",
		"typedef struct { int x; } *Undefined; struct S { Undefined u; PICK(float, int) _Complex z; };":   "~ z: ",
		"struct S { enum { one = PICK(1, 2) } e; };":                                                      "; one = 2}",
		"struct S { enum : PICK(unsigned, int) { one } e; };":                                             "{size 4; signed; one = 0}",
		"enum class Opaque : PICK(short, int); Opaque o; struct S {};":                                    "~ enum Opaque: size 2 -> size 4",
		"enum E : PICK(int, unsigned) { one }; struct S { E e; };":                                        "~ <encoding>: signed -> unsigned",
		"struct PICK(, alignas(8)) S { char a; short b [[gnu::packed]]; alignas(2) short c, d; };":        "size 8, aligned to 8",
		"struct alignas(PICK(8, 16)) S { long a, b; };":                                                   "~ struct S: size 16 -> size 16, aligned to 16",
		"struct A { int a; }; struct B { int b; }; struct S : virtual PICK(A, B), virtual PICK(B, A) {};": "B as virtual base 2, size 4 -> B as virtual base 1",
	} {
		dir := testenv.Build(t, `for c in g++ clang++-19; do $c -w -g '-DPICK(a,b)=a' -c a.cc -o old$c; $c -w -g '-DPICK(a,b)=b' -c a.cc -o new$c; done`,
			map[string]string{"a.cc": source + "S s;"}, "g++", "clang++-19")
		for _, compiler := range []string{"g++", "clang++-19"} {
			if got := layoutDiff(t, dir+"/old"+compiler, dir+"/new"+compiler); !strings.Contains(got, want) {
				t.Errorf("%s: %s gives\n%swant %s", compiler, source, got, want)
			}
		}
		if got := layoutDiff(t, dir+"/newg++", dir+"/newclang++-19"); got != "" {
			t.Errorf("two compilers' builds of %s differ:\n%s", source, got)
		}
	}
}

func TestLayoutDiffInOtherLanguages(t *testing.T) {
	const rust = "#[repr(C, %s)] pub struct S { a: i32, b: i32, p: %s } pub fn f(_: &S) {}"
	const fortran = "module m\ntype s\ninteger, %s :: n(:)\nend type\ntype(s) :: v\nend module"
	const golang = "package main; import \"io\"; type N func(io.%s); type S struct { r io.%s; n N }; var s S; func main() { println(&s) }"
	dir := testenv.Build(t, `for s in *.go; do go build -o $s.o $s; done
		for s in *.rs; do rustc -Awarnings -g --crate-type=lib --crate-name=a -Clink-dead-code --emit=obj $s -o $s.o; done
		for s in *.f90; do gfortran -g -c $s -o $s.o; done`, map[string]string{
		"old.rs": fmt.Sprintf(rust, "", "*const u8"), "mut.rs": fmt.Sprintf(rust, "", "*mut u8"), "packed.rs": fmt.Sprintf(rust, "packed(2)", "*const u8"),
		"old.f90": fmt.Sprintf(fortran, "allocatable"), "pointer.f90": fmt.Sprintf(fortran, "pointer"),
		"old.go": fmt.Sprintf(golang, "Reader", "Reader"), "member.go": fmt.Sprintf(golang, "Reader", "Writer"), "behind.go": fmt.Sprintf(golang, "Writer", "Reader"),
	}, "rustc", "gfortran", "go")
	for new, want := range map[string]string{
		"mut.rs":      "~ p: *const u8 at 8, size 8 -> *mut u8 at 8, size 8",
		"packed.rs":   "size 16 -> size 16, aligned to 2",
		"pointer.f90": "~ n: ",
		"member.go":   "~ r: io.Reader at 0, size 16 -> io.Writer at 0, size 16",
		"behind.go":   "-> main.N (function(io.Writer = runtime.iface) returning void) at 16",
	} {
		if got := layoutDiff(t, dir+"/old"+path.Ext(new)+".o", dir+"/"+new+".o"); !strings.Contains(got, want) {
			t.Errorf("%s gives\n%swant %s", new, got, want)
		}
	}
}

// Each of two units gives T and S a meaning of its own, in which the members have the same names, types and places.
func TestLayoutDiffComparesEachDefinitionOfAName(t *testing.T) {
	for _, source := range []string{
		"typedef PICK(int, float) T; struct S { T t; };",
		"typedef PICK(int, float) T; struct S { T *t; };",
		"typedef int T[PICK(1, 2)]; struct S { void (*f)(T *); };",
		"typedef struct { PICK(int, float) x; } *T; struct S { T *t; };",
		"struct __attribute__((aligned(PICK(8, 16)))) S { long a, b; };",
		"enum S : PICK(int, unsigned) { one };",
	} {
		dir := testenv.Build(t, `g++ -g -fPIC -c '-DPICK(a,b)=a' a.cc -o a; g++ -g -fPIC -c '-DPICK(a,b)=b' a.cc -o b
			g++ -shared a a -o aa; g++ -shared a b -o ab; g++ -shared b a -o ba`,
			map[string]string{"a.cc": source + "static S s;"}, "g++")
		if got := layoutDiff(t, dir+"/ab", dir+"/ba"); got != "" {
			t.Errorf("two orders of the link of %s differ:\n%s", source, got)
		}
		if got := layoutDiff(t, dir+"/aa", dir+"/ab"); !strings.Contains(got, " S: size") {
			t.Errorf("a change in the second unit of %s gives %q", source, got)
		}
	}
}

func TestLayoutDiffAcrossVersions(t *testing.T) {
	dir := testenv.Build(t, `for v in 2 3 4 5; do gcc -gdwarf-$v -shared a.c b.cc -o $v; done; clang-19 -g -shared a.c b.cc -o clang
		gcc -g -shared '-Dlong=double' a.c b.cc -o changed`, map[string]string{
		"a.c": `typedef _Atomic int count; typedef _Atomic long total;
			struct C { _Atomic int n; count c, *cp; total t[2]; char *restrict r; __float128 q; } c;`,
		"b.cc": "struct R { void (*f)(int &&); } r;",
	}, "gcc", "g++", "clang-19")
	for _, old := range []string{"2", "3", "4", "clang"} {
		if got := layoutDiff(t, dir+"/"+old, dir+"/5") + layoutDiff(t, dir+"/5", dir+"/"+old); got != "" {
			t.Errorf("the build %s differs from GCC's DWARF 5:\n%s", old, got)
		}
		if got := layoutDiff(t, dir+"/"+old, dir+"/changed"); !strings.Contains(got, "~ t: ") || strings.Count(got, "~") != 2 {
			t.Errorf("against the build %s, a change of t gives:\n%s", old, got)
		}
	}
}

func TestLayoutDiffOfRustAfterDwz(t *testing.T) {
	const source = `fn main() { let mut m = std::collections::HashMap::new(); m.insert(1, vec![Some(1u8)]); println!("{m:?}") }`
	dir := testenv.Build(t, "rustc -g a.rs -o plain; dwz plain -o shared", map[string]string{"a.rs": source}, "rustc", "dwz")
	if got := layoutDiff(t, dir+"/plain", dir+"/shared"); got != "" {
		t.Errorf("dwz changes types:\n%s", got)
	}
}

func TestLayoutDiffOfWhatCannotBeCompared(t *testing.T) {
	dir := testenv.Build(t, `gcc -g -DT=int -c a.c -o old; gcc -g -DT=char -c a.c -o new; gcc -g1 -DT=int -c a.c -o bare`, map[string]string{
		"a.c": "struct vast { char a[1L << 61]; int b; } *v; struct small { T n; } s;",
	}, "gcc")
	for files, want := range map[[2]string]string{
		{"old", "new"}:  `(?s)^~ struct small: .*warning: FILE: struct "vast" is not compared: .*too large\n$`,
		{"bare", "new"}: "^FILE: no type is described",
	} {
		if got := layoutDiff(t, dir+"/"+files[0], dir+"/"+files[1]); !regexp.MustCompile(want).MatchString(got) {
			t.Errorf("%s gives\n%s\nwant %s", files, got, want)
		}
	}
}

package report_test

import (
	"fmt"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/dwarfdump/dwarfdump/internal/base/text"
	"github.com/dwarfdump/dwarfdump/internal/cli/report"
	"github.com/dwarfdump/dwarfdump/internal/cli/symbolize"
	"github.com/dwarfdump/dwarfdump/internal/dev/testenv"
	"github.com/dwarfdump/dwarfdump/loader"
)

type globalRecord struct {
	Name, Path, Address, Type, Section, File string
	Size, Line                               int
	BitSize                                  int `json:"bit_size"`
	Location                                 struct{ Kind, Offset string }
}

func globalsOf(t *testing.T, f *loader.File, members bool) []globalRecord {
	return recordsOf[globalRecord](t, func(w *text.Writer) error { return report.Globals(w, f, "input", members, inJSON) })
}

// Each program prints the name, the address and the size of the innermost members of its variable g, in order.
func TestMembersOfGlobalsLieWhereTheProgramSays(t *testing.T) {
	const c = `#include <stdio.h>
		struct { struct { short gain[2]; union { int i; char c; }; } m[2]; long big[17]; int grid[1][2]; int tail[]; } g = {.tail = {1, 2, 3}};
		#define SHOW(x) printf(#x " %p %zu\n", (void *)&x, sizeof x);
		int main(void) {
			SHOW(g.m[0].gain[0]) SHOW(g.m[0].gain[1]) SHOW(g.m[0].i) SHOW(g.m[0].c) SHOW(g.m[1].gain[0]) SHOW(g.m[1].gain[1]) SHOW(g.m[1].i) SHOW(g.m[1].c)
			SHOW(g.big) SHOW(g.grid[0][0]) SHOW(g.grid[0][1])
			printf("g.tail %p %zu\n", (void *)g.tail, 3 * sizeof(int));
		}`
	sources := map[string]string{
		"c.c": c,
		"c.cc": `#include <stdio.h>
			struct Empty {}; struct A { int x; }; struct B { int x; char y; }; struct G : Empty, A, B { static const int none = 1; long z; } g;
			#define SHOW(name, x) printf("g." name " %p %zu\n", (void *)&x, sizeof x);
			int main() { SHOW("A.x", g.A::x) SHOW("B.x", g.B::x) SHOW("y", g.y) SHOW("z", g.z) }`,
		"main.go": `package main
			import ("fmt"; "unsafe")
			type Inner struct{ A int16 }
			var g struct { Inner; R [2]float64; Long [100]byte }
			func show[T any](name string, p *T) { fmt.Printf("main.g.%s %p %d\n", name, p, unsafe.Sizeof(*p)) }
			func main() { show("Inner.A", &g.A); show("R[0]", &g.R[0]); show("R[1]", &g.R[1]); show("Long", &g.Long) }`,
	}
	for _, build := range []string{"gcc -g -no-pie c.c", "gcc -g -no-pie -m32 -gdwarf-2 c.c", "clang-19 -g -O2 -no-pie -fuse-ld=lld -gsplit-dwarf c.c",
		"g++ -g -no-pie -fdebug-types-section c.cc", "go build -o a.out main.go"} {
		t.Run(build, func(t *testing.T) {
			program := filepath.Join(testenv.Build(t, build, sources, strings.Fields(build)[0]), "a.out")
			f := openForTypes(t, program)
			var got strings.Builder
			for _, r := range globalsOf(t, f, true) {
				if r.Name != "g" && r.Name != "main.g" {
					continue
				}
				name := r.Name + "." + r.Path
				fmt.Fprintln(&got, name, r.Address, r.Size)
				if at, err := symbolize.ParseAddress(f, name, nil); err != nil || len(at) != 1 || at[0].String() != r.Address {
					t.Errorf("%s is listed at %s, but as an address it gives %v, %v", name, r.Address, at, err)
				}
			}
			if diff := cmp.Diff(testenv.Run(t, program), got.String()); diff != "" {
				t.Errorf("(-program +ours):\n%s", diff)
			}
		})
	}
}

func TestGlobalsAgreeWithTheSymbolTable(t *testing.T) {
	dir := testenv.Build(t, "gcc -g weak.c s.c; gcc -g1 s.c -o g1", map[string]string{
		"weak.c": "__attribute__((weak)) int table[1];",
		"s.c": `int table[5] = {1};
			const char greeting[] = "hello";
			struct { int n, tail[]; } open = {2, {3, 4}};
			__thread struct { int a, b; } mine = {1}, blank;
			int main(void) { static long calls; return calls++; }`,
	}, "gcc")
	symbols := symbolsByNm(t, dir+"/a.out")
	want := func(name, symbol, section string, line int) globalRecord {
		return globalRecord{Name: name, Address: fmt.Sprintf("%#x", symbols[symbol].address), Size: int(symbols[symbol].size), Section: section, Line: line}
	}
	local := func(name, section string) globalRecord {
		r := want(name, name, section, 4)
		r.Address, r.Location.Kind, r.Location.Offset = "", "thread_local", strconv.FormatUint(symbols[name].address, 10)
		return r
	}
	got := globalsOf(t, openForTypes(t, dir+"/a.out"), false)
	for i := range got {
		got[i].Type, got[i].File = "", ""
	}
	if diff := cmp.Diff([]globalRecord{want("greeting", "greeting", ".rodata", 2), want("table", "table", ".data", 1), want("open", "open", ".data", 3),
		want("calls", "calls.0", ".bss", 5), local("mine", ".tdata"), local("blank", ".tbss")}, got); diff != "" {
		t.Errorf("(-nm +ours):\n%s", diff)
	}
	untyped := globalsOf(t, openForTypes(t, dir+"/g1"), true)
	if !slices.ContainsFunc(untyped, func(r globalRecord) bool { return r.Name == "table" && r.Size == 5*4 && r.Type == "" }) {
		t.Errorf("without types, table should have the size of its symbol: %+v", untyped)
	}
}

// Clang splits a static struct into its members, and gives each a symbol.
func TestMembersOfASplitGlobal(t *testing.T) {
	program := testenv.Build(t, "clang-19 -g -O2 s.c", map[string]string{"s.c": `static struct { long a, unused, b; } s;
		int main(int argc, char **argv) { s.a += argc; s.b += (long)argv; return s.a * s.b; }`}, "clang-19") + "/a.out"
	symbols := symbolsByNm(t, program)
	got := map[string]string{}
	for _, r := range globalsOf(t, openForTypes(t, program), true) {
		got[r.Path] = r.Address + r.Location.Kind
	}
	want := map[string]string{"a": fmt.Sprintf("%#x", symbols["s.0"].address), "unused": "optimized_out", "b": fmt.Sprintf("%#x", symbols["s.1"].address)}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("(-nm +ours):\n%s", diff)
	}
}

func TestWhatisOfAMember(t *testing.T) {
	f := openForTypes(t, testenv.Build(t, "g++ -g s.cc", map[string]string{"s.cc": `namespace geo { struct Base { int id; };
		struct Circle : Base { struct { short x, y; } at;
			double radius;
			unsigned bits : 3; char tag[4];
			Circle() { int radius = 1; id = radius; } static int count; } unit; int Circle::count; }
		int main() {}`}, "g++")+"/a.out")
	type record struct {
		Kind, Declaration string
		Line, Offset      int
	}
	radius, y := record{"member", "double radius", 3, 8}, record{"member", "short int y", 2, 6}
	for name, want := range map[string]record{
		"Circle.radius": radius, "Circle::radius": radius, "geo::Circle.radius": radius, "geo::Circle::radius": radius, "struct Circle.radius": radius,
		"geo::unit.radius": radius, "Circle.at.y": y, "Circle::at.y": y,
		"Circle::id":   {"member", "int id", 1, 0},
		"Circle.bits":  {"member", "unsigned int bits : 3", 4, 16},
		"unit.tag[2]":  {"element", "char", 4, 19},
		"Circle.count": {"variable", "int geo::Circle::count", 5, 0},
	} {
		got := recordsOf[record](t, func(w *text.Writer) error { return report.Whatis(w, f, name, false, inJSON) })
		if !slices.Equal(got, []record{want}) {
			t.Errorf("%s: got %v, want %v", name, got, want)
		}
	}
	for name, want := range map[string]string{"Circle.radus": `did you mean "radius"`, "unit.tag[4]": "ends at 3", "Square.side": `"Square.side": not found`} {
		if err := report.Whatis(text.NewWriter(nil, false, nil), f, name, false, inJSON); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %q", name, err, want)
		}
	}
}

func TestWhatisOfATypeAndAVariableOfOneName(t *testing.T) {
	f := openForTypes(t, testenv.Build(t, "gcc -g s.c", map[string]string{"s.c": `struct config { int rate; } a;
		struct { long id; char rate; } config; struct motor { double rate; } motor; int main(void) {}`}, "gcc")+"/a.out")
	type record struct{ Declaration string }
	for name, want := range map[string][]record{
		"config.rate": {{"int rate"}, {"char rate"}}, "struct config.rate": {{"int rate"}}, "config.id": {{"long int id"}}, "motor.rate": {{"double rate"}},
	} {
		if got := recordsOf[record](t, func(w *text.Writer) error { return report.Whatis(w, f, name, false, inJSON) }); !slices.Equal(got, want) {
			t.Errorf("%s: got %v, want %v", name, got, want)
		}
	}
}

func TestGlobalsOfAnObjectIncludeCommonSymbols(t *testing.T) {
	dir := testenv.Build(t, "gcc -g -c -fcommon s.c", map[string]string{"s.c": "int set = 1; char first[3];\nextern short second; short second;"}, "gcc")
	var got []string
	for _, r := range globalsOf(t, openForTypes(t, dir+"/s.o"), false) {
		got = append(got, fmt.Sprint(r.Name, ":", r.Size, ":", r.Address))
	}
	if want := []string{"set:4:.data+0x0", "first:3:", "second:2:"}; !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}

// Unlike Rust's, Ada's discriminant is an ordinary member too.
func TestAdaDiscriminantIsListedOnce(t *testing.T) {
	f := openForTypes(t, testenv.Build(t, "gnatmake -q -g -c p.ads", map[string]string{"p.ads": `package P is
		type R (B : Boolean := True) is record case B is when True => Y : Float; when False => Z : Character; end case; end record;
		V : R; end P;`}, "gnatmake")+"/p.o")
	var paths []string
	for _, r := range globalsOf(t, f, true) {
		if r.Name == "p__v" {
			paths = append(paths, r.Path)
		}
	}
	atStart, err := f.MembersAt("P.R+0")
	if !slices.Equal(paths, []string{"b", "y", "z"}) || len(atStart) != 1 || err != nil {
		t.Errorf("the members are %q, and %d lie at offset 0, %v; want b, y and z, and 1", paths, len(atStart), err)
	}
}

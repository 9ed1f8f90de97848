package report_test

import (
	"encoding/json"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/dwarfdump/dwarfdump/internal/base/text"
	"github.com/dwarfdump/dwarfdump/internal/cli/report"
	"github.com/dwarfdump/dwarfdump/internal/dev/testenv"
	"github.com/dwarfdump/dwarfdump/loader"
)

var inJSON = report.Format{JSON: true}

func openForTypes(t *testing.T, path string) *loader.File {
	t.Helper()
	f, err := loader.Open(path)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { f.Close() })
	return f
}

func printedBy(t *testing.T, ask func(*text.Writer) error) string {
	t.Helper()
	var out strings.Builder
	w := text.NewWriter(&out, false, func(err error) { t.Error(err) })
	if err := ask(w); err != nil {
		t.Error(err)
	}
	w.Flush()
	return out.String()
}

func recordsOf[T any](t *testing.T, ask func(*text.Writer) error) (records []T) {
	t.Helper()
	for line := range strings.Lines(printedBy(t, ask)) {
		var r T
		if err := json.Unmarshal([]byte(line), &r); err != nil {
			t.Fatalf("%s: %v", line, err)
		}
		records = append(records, r)
	}
	return records
}

type nmSymbol struct{ address, size uint64 }

func symbolsByNm(t *testing.T, path string) map[string]nmSymbol {
	symbols := map[string]nmSymbol{}
	for _, m := range regexp.MustCompile(`(?m)^(\w+) (\w{8,}) \w (.*)$`).FindAllStringSubmatch(testenv.Run(t, "nm", "-SC", path), -1) {
		address, _ := strconv.ParseUint(m[1], 16, 64)
		size, _ := strconv.ParseUint(m[2], 16, 64)
		symbols[m[3]] = nmSymbol{address, size}
	}
	return symbols
}

var declarationSources = map[string]string{
	"s.h": `#define LIMIT(n) (2 * n)
typedef int (*handler)(const char *, ...);
namespace app { enum Mode { IDLE, BUSY = 7 };
struct Channel { char on; int gain; int level(int by) const; };
struct Config { int n; Channel ch[4]; union { long raw; short half[4]; }; handler h; Mode mode; };
extern Config config; int scale(int); int scale(double); }
static inline __attribute__((always_inline)) int leaf(int x) { return x * 3; }`,
	"a.cc": `#include "s.h"
app::Config app::config;
int app::Channel::level(int by) const { int sum = leaf(gain) + by; return sum; }
int app::scale(int by) { return leaf(by); }
int app::scale(double by) { return by; }`,
	"b.cc": `#include "s.h"
int main() { return app::scale(1) + app::scale(.5) + app::config.ch[0].level(leaf(2)); }`,
}

func TestDeclarationsFunctionsAndData(t *testing.T) {
	dir := testenv.Build(t, "g++ -g3 a.cc b.cc -o gcc & clang++-19 -g -fdebug-macro a.cc b.cc -o clang; wait $!", declarationSources, "g++", "clang++-19")
	for _, compiler := range []string{"gcc", "clang"} {
		f, symbols := openForTypes(t, dir+"/"+compiler), symbolsByNm(t, dir+"/"+compiler)
		t.Run(compiler+"/whatis", func(t *testing.T) { testWhatis(t, f, symbols) })
		t.Run(compiler+"/functions", func(t *testing.T) { testFunctions(t, f, symbols) })
		t.Run(compiler+"/data", func(t *testing.T) { testData(t, f, symbols["app::config"].address) })
	}
}

func testWhatis(t *testing.T, f *loader.File, symbols map[string]nmSymbol) {
	type declaration struct {
		Kind, Declaration string
		Line              int
		Address           string
	}
	at := func(symbol string) string { return fmt.Sprintf("%#x", symbols[symbol].address) }
	for name, want := range map[string][]declaration{
		"LIMIT":   {{"macro", "#define LIMIT(n) (2 * n)", 1, ""}},
		"handler": {{"typedef", "typedef int (*handler)(const char *, ...)", 2, ""}},
		"BUSY":    {{"enumerator", "app::BUSY = 7", 3, ""}},
		"config":  {{"variable", "app::Config app::config", 2, at("app::config")}},
		"level":   {{"function", "int app::Channel::level(int by) const", 3, at("app::Channel::level(int) const")}},
		"leaf":    {{"function", "static int leaf(int x)", 7, ""}},
		"sum":     {{"local", "int sum", 3, ""}},
		"scale": {
			{"function", "int app::scale(int by)", 4, at("app::scale(int)")},
			{"function", "int app::scale(double by)", 5, at("app::scale(double)")},
		},
	} {
		got := recordsOf[declaration](t, func(w *text.Writer) error { return report.Whatis(w, f, name, false, inJSON) })
		slices.SortFunc(got, func(a, b declaration) int { return a.Line - b.Line })
		if diff := cmp.Diff(want, got); diff != "" {
			t.Errorf("%s (-want +got):\n%s", name, diff)
		}
	}
	got := printedBy(t, func(w *text.Writer) error { return report.Whatis(w, f, "level", true, report.Format{}) })
	if !regexp.MustCompile(`(?s)parameter this .*parameter by \(int, line 3\): at frame base-\d+\n +local +sum `).MatchString(got) {
		t.Errorf("the variables of level:\n%s", got)
	}
}

func testFunctions(t *testing.T, f *loader.File, symbols map[string]nmSymbol) {
	type function struct {
		Function string
		Size     uint64
		Copies   int `json:"inlined_copies"`
	}
	own := func(name string) function { return function{name, symbols[name].size, 0} }
	got := recordsOf[function](t, func(w *text.Writer) error { return report.Functions(w, f, "a.out", inJSON) })
	for i := range got {
		got[i].Function = strings.Replace(got[i].Function, "leaf(int)", "leaf", 1) // GCC records no linkage name
	}
	want := []function{own("app::Channel::level(int) const"), own("app::scale(double)"), own("app::scale(int)"), {"leaf", 0, 3}, own("main")}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("(-want +got):\n%s", diff)
	}
}

func testData(t *testing.T, f *loader.File, start uint64) {
	type datum struct {
		Variable, Path, Start string
		Size                  int
	}
	at := func(offset uint64) string { return fmt.Sprintf("%#x", start+offset) }
	for offset, want := range map[uint64][]datum{
		25: {{"app::config", "ch[2].gain", at(24), 4}},
		43: {{"app::config", "raw", at(40), 8}, {"app::config", "half[1]", at(42), 2}},
		5:  {{"app::config", "", at(0), 64}}, // a hole
	} {
		got := recordsOf[datum](t, func(w *text.Writer) error { return report.Data(w, f, loader.Address{Offset: start + offset}, inJSON) })
		if diff := cmp.Diff(want, got); diff != "" {
			t.Errorf("offset %d (-want +got):\n%s", offset, diff)
		}
	}
}

func TestFunctionsTellLambdasApart(t *testing.T) {
	path := testenv.Build(t, "g++ -g -O1 s.cc", map[string]string{"s.cc": `volatile int k;
template<class F> __attribute__((noinline)) int call(F f) { return f(3); }
int main() {
	auto a = [](int x) { return x * k; };
	auto b = [](int x) { return x + k; };
	return call(a) + call(b) + a(k);
}`}, "g++") + "/a.out"
	type function struct {
		Line   int
		Ranges []struct{}
		Copies int `json:"inlined_copies"`
	}
	f, one := openForTypes(t, path), make([]struct{}, 1)
	got := recordsOf[function](t, func(w *text.Writer) error { return report.Functions(w, f, path, inJSON) })
	slices.SortFunc(got, func(a, b function) int { return a.Line - b.Line })
	want := []function{{2, one, 0}, {2, one, 0}, {3, one, 0}, {4, one[:0], 2}, {5, one[:0], 1}}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("(-want +got):\n%s", diff)
	}
}

func TestFunctionsAreTheSameThroughAnyPathToTheirHeader(t *testing.T) {
	const script = `g++ -g -c a.cc -DT=int -fdebug-prefix-map=$PWD=/one -o one.o
		g++ -g -c a.cc -DT=long -fdebug-prefix-map=$PWD=/two -o two.o; g++ -shared one.o two.o`
	path := testenv.Build(t, script, map[string]string{
		"a.h":  "inline __attribute__((always_inline)) int leaf(int x) { return x * 3; }",
		"a.cc": "#include \"a.h\"\ntypedef T number; int f(number n) { return leaf(n); }",
	}, "g++") + "/a.out"
	type function struct {
		Function string
		Copies   int `json:"inlined_copies"`
	}
	f := openForTypes(t, path)
	got := recordsOf[function](t, func(w *text.Writer) error { return report.Functions(w, f, path, inJSON) })
	if diff := cmp.Diff([]function{{"f(int)", 0}, {"f(long)", 0}, {"leaf(int)", 2}}, got); diff != "" {
		t.Errorf("(-want +got):\n%s", diff)
	}
}

func TestWhatisKeepsFilesOfOneNameApart(t *testing.T) {
	path := testenv.Build(t, "mkdir x y; cp u.c x; cp u.c y; gcc -g -shared x/u.c y/u.c", map[string]string{"u.c": "static int count = 1;"}, "gcc") + "/a.out"
	got := recordsOf[struct{ File string }](t, func(w *text.Writer) error { return report.Whatis(w, openForTypes(t, path), "count", false, inJSON) })
	if len(got) != 2 {
		t.Errorf("got %v, want a variable in each directory", got)
	}
}

// A type unit of GCC records no directory, so its paths are relative.
func TestWhatisPrefersAnAbsolutePath(t *testing.T) {
	dir := testenv.Build(t, "g++ -g -fdebug-types-section -fPIC -shared a.cc",
		map[string]string{"a.cc": "struct S { static int count; int n; } s; int get() { return S::count; }"}, "g++")
	f := openForTypes(t, dir+"/a.out")
	got := recordsOf[struct{ File string }](t, func(w *text.Writer) error { return report.Whatis(w, f, "count", false, inJSON) })
	if !slices.ContainsFunc(got, func(r struct{ File string }) bool { return r.File == dir+"/a.cc" }) {
		t.Errorf("got %v, want %s/a.cc", got, dir)
	}
}

func TestWhatisShowsAConstructorOnce(t *testing.T) {
	dir := testenv.Build(t, "g++ -g -O2 k.cc main.cc", map[string]string{
		"k.h":     "struct K { K(int); int k; };",
		"k.cc":    "#include \"k.h\"\nK::K(int a) : k(a) {}",
		"main.cc": "#include \"k.h\"\nint main() { return K(1).k; }",
	}, "g++")
	f := openForTypes(t, dir+"/a.out")
	got := printedBy(t, func(w *text.Writer) error { return report.Whatis(w, f, "K::K", false, report.Format{}) })
	if strings.Count(got, "declared at") != 1 || !strings.Contains(got, "k.cc:2") {
		t.Errorf("want only the definition at k.cc:2, got:\n%s", got)
	}
}

func TestNearNamesAreOfTheKindAskedFor(t *testing.T) {
	f, w := openForTypes(t, testenv.Fixture(t, "gcc-c-v5")), text.NewWriter(new(strings.Builder), false, func(error) {})
	if err := report.Inlined(w, f, "struct Pakcet", report.Format{}); err == nil || strings.Contains(err.Error(), "Packet") {
		t.Errorf("a function was asked for: %v", err)
	}
	if err := report.Layout(w, f, "comptue()", report.Format{}); err == nil || strings.Contains(err.Error(), "compute") {
		t.Errorf("a type was asked for: %v", err)
	}
}

func TestLayoutsAreSpelledInTheirLanguage(t *testing.T) {
	fortran := testenv.Build(t, "gfortran -g -c s.f90", map[string]string{
		"s.f90": "module m\ntype grid\ninteger :: v(-1:1)\nend type\ntype(grid) :: g\nend module\n"}, "gfortran") + "/s.o"
	declarators := testenv.Build(t, "gcc -g -c s.c", map[string]string{
		"s.c": "struct s { int (*t[3])(char); void (*(*p)(int))(char); struct { int n; } at[2]; } s;"}, "gcc") + "/s.o"
	for _, c := range []struct{ path, name, want string }{
		{declarators, "s", `\tint +\(\*t\[3\]\)\(char\); .*\n\tvoid +\(\*\(\*p\)\(int\)\)\(char\); `},
		{declarators, "s", `\tstruct \{\n\t\tint +n; +/\* +32 +4 \*/\n\t\} at\[2\]; +/\* +32 +8 \*/`},
		{testenv.Fixture(t, "rust"), "Figure+0", `^<discriminant>: `},
		{fortran, "grid", `^type (m::)?grid\n\tinteger\(kind=4\) +:: v\(-1:1\) +! +0 +12\n(?s:.*)end type\n$`},
		{testenv.Fixture(t, "go"), "runtime.stack", `^type runtime.stack struct \{\n\tlo +uintptr +/\* +0 +8 \*/\n`},
		{testenv.Fixture(t, "rust"), "Figure", `^enum \S*Figure \{\n(?s:.*)\tcase 2: Rect \{\n\t\t\w+: +\w+, `},
	} {
		got := printedBy(t, func(w *text.Writer) error { return report.Layout(w, openForTypes(t, c.path), c.name, report.Format{}) })
		if !regexp.MustCompile(c.want).MatchString(got) {
			t.Errorf("%s:\n%s", c.name, got)
		}
	}
}

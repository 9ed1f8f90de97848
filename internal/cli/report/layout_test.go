package report_test

import (
	"encoding/json"
	"errors"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/dwarfdump/dwarfdump/internal/base/text"
	"github.com/dwarfdump/dwarfdump/internal/cli/report"
	"github.com/dwarfdump/dwarfdump/internal/dev/testenv"
	"github.com/dwarfdump/dwarfdump/loader"
)

func printLayout(t *testing.T, path, name string, format report.Format) (string, error) {
	t.Helper()
	f, err := loader.Open(path)
	if err != nil {
		t.Fatal(err)
	}
	defer f.Close()
	var out strings.Builder
	w := text.NewWriter(&out, false, func(err error) { t.Error(err) })
	err = report.Layout(w, f, name, format)
	w.Flush()
	return out.String(), err
}

func TestLayoutLinesAreThoseOfPahole(t *testing.T) {
	path := testenv.Build(t, "gcc -g -c s.c", map[string]string{"s.c": `struct s {
		char c; long l; unsigned a : 3, b : 29; union { int u; struct { char x; short y; }; }; struct { int q; } named;
		int (*fn)(int); struct s *next; char big[70]; short z; char last;
	} s;`}, "gcc") + "/s.o"
	got, err := printLayout(t, path, "s", report.Format{})
	if err != nil {
		t.Fatal(err)
	}
	want := testenv.Run(t, "pahole", path)
	gotMembers, gotSummary, _ := strings.Cut(got, "/* size")
	wantMembers, _, _ := strings.Cut(want, "/* size")
	if diff := cmp.Diff(wantMembers, gotMembers); diff != "" {
		t.Errorf("(-pahole +ours):\n%s", diff)
	}
	if want := ": 128, cachelines: 2, members: 11 */\n\t/* holes: 2, sum holes: 11 */\n\t/* padding: 7 */\n" +
		"\t/* declared at " + strings.TrimSuffix(path, ".o") + ".c:1 */\n};\n"; gotSummary != want {
		t.Errorf("the summary is %q, want %q", gotSummary, want)
	}
}

func TestLayoutJSON(t *testing.T) {
	path := testenv.Fixture(t, "gcc-cxx-v5-types")
	for name, want := range map[string]string{
		"Circle": `{"name":"geo::Circle","kind":"struct","file":"./src/types.h","line":43,"size":8,"holes":0,"padding":0,"members":[` +
			`{"name":"","kind":"base","type":"geo::Shape","offset":0,"size":4,"bit_offset":0,"bit_size":32,"members":[` +
			`{"name":"id","kind":"member","type":"i32","offset":0,"size":4,"bit_offset":0,"bit_size":32}]},` +
			`{"name":"radius","kind":"member","type":"i32","offset":4,"size":4,"bit_offset":32,"bit_size":32}]}`,
		"Color":        `{"name":"Color","kind":"enum","file":"./src/types.h","line":18,"size":4,"holes":0,"padding":0,"enumerators":[{"name":"RED","value":"1"},{"name":"GREEN","value":"2"},{"name":"BLUE","value":"70000"}]}`,
		"Shared.id":    `{"name":"id","path":"id","kind":"member","type":"i32","offset":null,"size":4,"bit_offset":null,"bit_size":32}`,
		"Packet.flags": `{"name":"flags","path":"flags","kind":"member","type":"u32","offset":2,"size":4,"bit_offset":16,"bit_size":16,"bit_field":true}`,
		"Packet.tag":   `{"name":"tag","path":"tag","kind":"member","type":"char[4]","offset":20,"size":4,"bit_offset":160,"bit_size":32,"dimensions":[{"lower":0,"count":4}]}`,
	} {
		if got, err := printLayout(t, path, name, report.Format{JSON: true}); got != want+"\n" || err != nil {
			t.Errorf("%s: got %s, %v\nwant %s", name, got, err, want)
		}
	}
}

func TestLayoutOfVariants(t *testing.T) {
	path := testenv.Fixture(t, "rust")
	got, err := printLayout(t, path, "Figure", report.Format{JSON: true})
	var record struct {
		Variants []struct{ Name, Value string }
	}
	if err = errors.Join(err, json.Unmarshal([]byte(got), &record)); err != nil {
		t.Fatal(err)
	}
	if diff := cmp.Diff([]struct{ Name, Value string }{{"Dot", "0"}, {"Circle", "1"}, {"Rect", "2"}}, record.Variants); diff != "" {
		t.Error(diff)
	}
	if got, _ := printLayout(t, path, "Figure", report.Format{}); !strings.Contains(got, "\tcase 2: Rect {\n") {
		t.Errorf("no case for Rect in\n%s", got)
	}
}

func TestLayoutMiss(t *testing.T) {
	for name, near := range map[string]string{"Packit": `"Packet"`, "Packit.tag": `"Packet"`, "Packit+3": `"Packet"`, "Packet.tog": `"tag"`} {
		got, err := printLayout(t, testenv.Fixture(t, "gcc-c-v5"), name, report.Format{})
		if got != "" || !errors.Is(err, loader.ErrNotFound) || !strings.Contains(err.Error(), "did you mean "+near) {
			t.Errorf("%s: got %q, %v", name, got, err)
		}
	}
}

func TestHoleInTheReusedPaddingOfABase(t *testing.T) {
	path := testenv.Build(t, "g++ -g -c s.cc", map[string]string{"s.cc": `struct B { B() {} long a; char b; };
		struct D : B { char c; int d; } d; // c is at 9, and d at 12`}, "g++") + "/s.o"
	if got, err := printLayout(t, path, "D", report.Format{}); !strings.Contains(got, "holes: 1, sum holes: 2") {
		t.Errorf("got %v:\n%s", err, got)
	}
}

func TestOffsetInDefinitionsThatDifferOnlyInside(t *testing.T) {
	dir := testenv.Build(t, `gcc -g -c -DORDER=x,y s.c -o 1.o; gcc -g -c -DORDER=y,x s.c -o 2.o; ar rc 12.a 1.o 2.o; ar rc 21.a 2.o 1.o`,
		map[string]string{"s.c": "struct inner { int ORDER; }; struct outer { struct inner in; } o;"}, "gcc", "ar")
	for _, file := range []string{"12.a", "21.a"} {
		got, err := printLayout(t, dir+"/"+file, "struct outer+0", report.Format{})
		if err != nil || strings.Count(got, "in.x;") != 1 || strings.Count(got, "in.y;") != 1 {
			t.Errorf("%s: got %v:\n%s", file, err, got)
		}
	}
}

// Each file defines "in" and "outer" in its own way, and every outer has the same layout.
func TestOffsetAsksTheDefinitionsThatTheNameLeadsTo(t *testing.T) {
	dir := testenv.Build(t, `g++ -g -fPIC -c a.cc c.cc d.cc; clang++-19 -g -fPIC -c b.cc
		ld -shared a.o b.o c.o d.o -o abcd; ld -shared d.o c.o b.o a.o -o dcba`, map[string]string{
		"a.cc": "struct in { int x; }; struct outer { in i; }; typedef outer Mine; Mine a; template <class> struct Box { in i; }; Box<long> boxA;",
		"b.cc": "struct in { int y; }; class outer { in i; } b; template <class> struct Box { in i; }; Box<long> boxB;",
		"c.cc": "struct outer; typedef outer Opaque; Opaque *c; typedef void Mine; Mine *mine;",
		"d.cc": "struct in { int z; }; union outer { in i; } d;",
	}, "g++", "clang++-19", "ld")
	for question, want := range map[string]string{
		"outer+0": "xyz", "struct outer+0": "xy", "union outer+0": "z", "Mine+0": "x", "Opaque+0": "xy", "Box<long>+0": "xy",
	} {
		for _, file := range []string{"abcd", "dcba"} {
			out, err := printLayout(t, dir+"/"+file, question, report.Format{})
			got := ""
			for _, member := range []string{"x", "y", "z"} {
				got += strings.Repeat(member, strings.Count(out, "i."+member+";"))
			}
			if got != want || err != nil {
				t.Errorf("%s in %s: got the members %q, %v; want %q", question, file, got, err, want)
			}
		}
	}
}

func TestTextAndJSONShowTheElementsOfAnUnnamedStruct(t *testing.T) {
	path := testenv.Build(t, "gcc -g -c s.c", map[string]string{"s.c": "struct table { int n; struct { short key; int value; } rows[3]; } t;"}, "gcc") + "/s.o"
	for want, format := range map[string]report.Format{
		"\t\tint                value;                /*     8     4 */\n\t} rows[3];": {},
		`{"name":"value","kind":"member","type":"int","offset":8,`:                     {JSON: true},
	} {
		if got, err := printLayout(t, path, "table", format); err != nil || !strings.Contains(got, want) {
			t.Errorf("got %v:\n%s\nwant in it:\n%s", err, got, want)
		}
	}
}

func TestMembersComeFromTheSoundUnits(t *testing.T) {
	dir := testenv.Build(t, `gcc -g -c a.c b.c; objcopy --dump-section .debug_info=info b.o
		printf 'c' | dd of=info bs=1 seek=4 conv=notrunc; objcopy --update-section .debug_info=info b.o; ld -shared a.o b.o`,
		map[string]string{"a.c": "struct s { int x, y; } a;", "b.c": "int b;"}, "gcc", "objcopy", "ld") // 'c' is the version 99
	for _, question := range []string{"s+4", "s.y"} {
		got, err := printLayout(t, dir+"/a.out", question, report.Format{})
		if _, damaged := errors.AsType[*loader.FormatError](err); !damaged || !strings.Contains(got, " y;") {
			t.Errorf("%s: got %q, %v; want the member y and the damage", question, got, err)
		}
	}
}

func TestAPlusInTheNameOfAType(t *testing.T) {
	dir := testenv.Build(t, "mkdir c++; mv t.go c++; go build -o main .", map[string]string{
		"go.mod":  "module m\n",
		"t.go":    "package p\ntype T struct{ X, Y int32 }\nvar V T",
		"main.go": "package main\nimport p \"m/c++\"\nfunc main() { println(&p.V) }",
	}, "go")
	for _, question := range []string{"m/c++.T.Y", "m/c++.T+4"} {
		if got, err := printLayout(t, dir+"/main", question, report.Format{}); err != nil || !strings.HasPrefix(got, "Y ") {
			t.Errorf("%s: got %q, %v; want the field Y", question, got, err)
		}
	}
	for question, want := range map[string]string{"Box<A + B>": `type "Box<A + B>": not found`, "m/c++.T+1.5": "not an offset"} {
		if _, err := printLayout(t, dir+"/main", question, report.Format{}); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %s", question, err, want)
		}
	}
}

func TestLayoutOutlivesItsLineTable(t *testing.T) {
	dir := testenv.Build(t, "gcc -g s.c; objcopy -R .debug_line a.out", map[string]string{"s.c": "struct s { int a; } v; int main(void) {}"}, "gcc", "objcopy")
	var out strings.Builder
	var warning error
	w := text.NewWriter(&out, false, func(err error) { warning = err })
	err := report.Layout(w, openForTypes(t, dir+"/a.out"), "s", inJSON)
	if w.Flush(); err != nil || warning == nil || !strings.Contains(out.String(), `"file":"","line":0,"size":4,`) {
		t.Errorf("got %s, %v and the warning %v; want the layout without a position, and a warning", &out, err, warning)
	}
}

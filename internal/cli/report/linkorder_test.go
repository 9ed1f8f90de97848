package report_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/dwarfdump/dwarfdump/internal/base/text"
	"github.com/dwarfdump/dwarfdump/internal/cli/report"
	"github.com/dwarfdump/dwarfdump/internal/dev/testenv"
	"github.com/dwarfdump/dwarfdump/loader"
)

// inBothOrders compiles x/u.cc and y/u.cc, which include h.h by different paths, and links them in both orders.
// It returns what ask prints and warns of for each link, with the file's name left out.
func inBothOrders(t *testing.T, header, x, y string, ask func(w *text.Writer, f *loader.File) error) (xy, yx string) {
	t.Helper()
	dir := testenv.Build(t, `mkdir x y; mv x.cc x/u.cc; mv y.cc y/u.cc; g++ -g -fPIC -c x/u.cc -o x.o; g++ -g -fPIC -c y/u.cc -o y.o
		g++ -shared x.o y.o -o xy; g++ -shared y.o x.o -o yx`,
		map[string]string{"h.h": header, "x.cc": "#include \"../h.h\"\n" + x, "y.cc": "#include \"../h.h\"\n" + y}, "g++")
	answer := func(name string) string {
		var out strings.Builder
		warn := func(err error) { fmt.Fprintln(&out, err) }
		w := text.NewWriter(&out, false, warn)
		w.Warn(ask(w, openForTypes(t, dir+"/"+name)))
		w.Flush()
		return strings.ReplaceAll(out.String(), dir+"/"+name, "FILE")
	}
	return answer("xy"), answer("yx")
}

func TestAnswersDoNotDependOnTheOrderOfTheLink(t *testing.T) {
	whatis := func(name string) func(*text.Writer, *loader.File) error {
		return func(w *text.Writer, f *loader.File) error { return report.Whatis(w, f, name, false, report.Format{}) }
	}
	layout := func(name string) func(*text.Writer, *loader.File) error {
		return func(w *text.Writer, f *loader.File) error { return report.Layout(w, f, name, report.Format{}) }
	}
	for name, c := range map[string]struct {
		header, x, y string
		ask          func(*text.Writer, *loader.File) error
		want         string
	}{
		"the path of a header": {"typedef int word;", "word a;", "word b;", whatis("word"), "x/../h.h:1"},
		"similar names": {"", "namespace b { int count; }", "namespace a { int count; } namespace longer { int count; }",
			whatis("c::count"), `did you mean "a::count", "b::count", "longer::count"?`},
		"the reason for a miss": {"", "struct s { int m; } a;", "struct in { int value; }; struct s { in m; } b;",
			layout("s.m.valeu"), `did you mean "value"?`},
	} {
		t.Run(name, func(t *testing.T) {
			if xy, yx := inBothOrders(t, c.header, c.x, c.y, c.ask); xy != yx || !strings.Contains(xy, c.want) {
				t.Errorf("got\n%s\nand\n%s\nwant both alike, with %s", xy, yx, c.want)
			}
		})
	}
}

// The new build has one "state", which differs from each of the old build's two in one member.
func TestLayoutDiffPairsTypesAlikeInBothOrders(t *testing.T) {
	path := testenv.Build(t, "g++ -g -c n.cc", map[string]string{"n.cc": "struct state { int a, b; } n;"}, "g++") + "/n.o"
	new, err := report.ReadShapes(openForTypes(t, path), path)
	if err != nil {
		t.Fatal(err)
	}
	xy, yx := inBothOrders(t, "", "struct state { float a; int b; } x;", "struct state { int a; float b; } y;",
		func(w *text.Writer, f *loader.File) error {
			old, err := report.ReadShapes(f, "old")
			report.LayoutDiff(w, old, new, report.Format{})
			return err
		})
	if xy != yx || strings.Count(xy, "struct state") != 2 {
		t.Errorf("got\n%s\nand\n%s\nwant both alike, with one state changed and one removed", xy, yx)
	}
}

func TestOffsetThatIsAHoleInOneDefinition(t *testing.T) {
	xy, yx := inBothOrders(t, "", "struct s { char c; int i; } a;", "struct s { short h; int i; } b;",
		func(w *text.Writer, f *loader.File) error { return report.Layout(w, f, "s+1", report.Format{}) })
	if xy != yx || !strings.Contains(xy, " h;") || !strings.Contains(xy, `FILE: offset 1 of "s" lies in a hole between "c" and "i"`) {
		t.Errorf("got\n%s\nand\n%s\nwant both alike, with the member h and the hole", xy, yx)
	}
}

func TestFunctionsDoNotDependOnTheOrderOfTheLink(t *testing.T) {
	dir := testenv.Build(t, "g++ -g -fPIC -c a.cc b.cc; g++ -shared a.o b.o -o ab; g++ -shared b.o a.o -o ba", map[string]string{
		"s.h":  "struct V {}; struct S : virtual V { S() {} }; struct D : S {};",
		"a.cc": "#include \"s.h\"\nstatic int own() { return 1; } int a() { S s; return own(); }",
		"b.cc": "#include \"s.h\"\nstatic int own() { return 2; } int b() { D d; return own(); }",
	}, "g++")
	type function struct {
		Function, File string
		Linkage        string `json:"linkage_name"`
	}
	list := func(name string) []function {
		return recordsOf[function](t, func(w *text.Writer) error { return report.Functions(w, openForTypes(t, dir+"/"+name), name, inJSON) })
	}
	if diff := cmp.Diff(list("ab"), list("ba")); diff != "" {
		t.Error(diff)
	}
}

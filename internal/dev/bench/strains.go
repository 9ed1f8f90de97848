package main

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
)

// A strain is a program that has very many of one thing. Each question about it may cost at most mostGrowth
// times as much with 10 n of them as with n.
type strain struct {
	name string
	n    int
	// source is C++, in which the text between « and » is repeated n times. There # stands for the number of
	// the repeat, from 1, and @ for the one before. Elsewhere # stands for n. T is int in the old build, and float in the new.
	source    string
	questions []string // beside commonQuestions, as flags with spaces between; # stands for n
}

const mostGrowth = 15

// The questions that are no single flag.
const (
	diffQuestion = "--layout-diff" // of the old build and the new
	loadQuestion = "load"          // File.DWARF
)

var commonQuestions = []string{diffQuestion, loadQuestion, "--debug-info", "--verify", "--functions", "--name=all", "--whatis=all"}

const allLayouts = "-x --layout=."

// No strain asks for an answer that is itself more than linear, such as all the layouts of a chain of bases.
var strains = []strain{
	{"members", 2000, "struct C { «T m#;» } all;", []string{"--layout=C", "--layout=C.m#", "--layout=C+4", allLayouts}},
	{"nested-types", 500, "struct C { «struct N# { T a; } m#;» } all;", []string{"--layout=C", "--layout=C.m#.a", "--layout=N#", allLayouts}},
	{"nested-in-template", 500, "template <class A> struct C { «struct N# { A a; } m#;» }; C<T> all;", []string{"--layout=C", "--layout=N#", allLayouts}},
	{"own-pointers", 1000, "struct C { T a; «C *m#;» } all;", []string{"--layout=C", allLayouts}},
	{"anonymous-unions", 500, "struct C { «union { T a#; char b#; };» } all;", []string{"--layout=C", "--layout=C.a#", "--layout=C+4"}},
	{"one-union", 500, "struct B { T b; }; «struct D# : B {};» union C { «D# m#;» } all;", []string{"--layout=C", "--layout=C+0"}},
	{"enumerators", 2000, "enum E { «e#,» }; struct C { E e; T a; } all;", []string{"--layout=E", "--whatis=e#", allLayouts}},
	{"diamonds", 2, "struct D0 { T m0; }; «struct L# : virtual D@ {}; struct R# : virtual D@ {}; struct D# : L#, R# { int m#; };» D# *all;",
		[]string{"--layout=D#", "--layout=D#.m0", "--layout=D#+8"}},
	{"chain-of-bases", 90, "struct D0 { T m0; }; «struct D# : D@ { char m#; };» D# all;", []string{"--layout=D#", "--layout=D#.m0", "--layout=D#+0", "--data=all"}},
	{"long-chain-of-bases", 300, "struct D0 { T m0; }; «struct D# : D@ { T m#; };» D# *all;", nil},
	{"aligned-chain-of-bases", 90, "struct alignas(16) D0 { T m0; }; «struct D# : D@ { alignas(8) T m#; };» D# *all;", nil},
	{"aligned-holders", 300, "struct B { «int m#;» }; «struct alignas(16) C# { B b; T a; } c#;» int all;", nil},
	{"many-bases", 300, "«struct B# { T m#; };» struct C : «B#,» Empty {} all;", []string{"--layout=C", "--layout=C.m#", "--layout=C+4", allLayouts}},
	{"chain-of-members", 90, "struct D0 { T m0; }; «struct D# { D@ m#; };» D# all;", []string{"--layout=D#+0", "--data=all", allLayouts}},
	{"chain-of-typedefs", 90, "typedef T T0; «typedef T@ T#;» struct C { T# m; } all;", []string{"--layout=C", "--whatis=T#"}},
	{"chain-of-pointers", 500, "struct D0 { T m0; }; «struct D# { D@ *m; };» D# all;", []string{"--layout=D#", allLayouts}},
	{"local-structs", 300, "void all() { «{ struct L { T a; char b[#]; } l; l.a = 0; }» }", []string{"--layout=L", "--layout=L.b", "--layout=L+4", "--whatis=L", allLayouts}},
	{"local-structs-that-hold-one", 300, "void all() { «{ struct M { char b[#]; }; struct L { M m; T a; } l; l.a = 0; }» }", []string{"--layout=L", "--layout=L.m.b"}},
	{"instances", 300, "template <int N> struct C { T a[N]; void f() {} }; void all() { «C<#>().f();» }", []string{"--layout=C", "--whatis=f", allLayouts}},
	{"methods", 500, "struct C { T a; «void f#();» }; «void C::f#() {}» C all;", []string{"--layout=C", "--whatis=f#", "--symbolize=C::f#"}},
	{"overloads", 300, "struct C { T a; }; «struct A# {}; void all(A#, C) {}»", []string{"--find=all", "--whatis=all(A#,C)"}},
	{"lambdas", 200, "struct C { T a; } c; void all() { «[] { c.a = #; }();» }", []string{"--whatis=operator()", allLayouts}},
	{"locals", 1000, "struct C { T a; }; void all() { «C v#;» }", []string{"--vars=all+4", "--whatis=all -c"}},
	{"blocks", 500, "struct C { T a; }; void all() { «{ C v; v.a = #; }» }", []string{"--vars=all+0x20", "--whatis=all -c", "--whatis=v"}},
	{"inlined-calls", 300, "struct C { T a; } c; [[gnu::always_inline]] inline void f(int n) { c.a = n; } void all() { «f(#);» }",
		[]string{"--inlined=f", "--line=strain.cc:1", "--symbolize=all+4", "--whatis=f -c"}},
	{"namespaces", 500, "«namespace n# { struct C { T a; } all; }»", []string{"--layout=C", "--layout=n#::C", "--data=n#::all", allLayouts}},
}

// text returns the source for n repeats.
func (s strain) text(n int) string {
	text := "struct Empty {}; void first() {}\n"
	for i, part := range strings.Split(strings.ReplaceAll(s.source, "»", "«"), "«") {
		if i%2 == 0 {
			text += strings.ReplaceAll(part, "#", strconv.Itoa(n))
			continue
		}
		var repeats strings.Builder
		for j := 1; j <= n; j++ {
			repeats.WriteString(strings.NewReplacer("#", strconv.Itoa(j), "@", strconv.Itoa(j-1)).Replace(part) + "\n")
		}
		text += repeats.String()
	}
	return text
}

func (s strain) path(dir, build string, n int) string {
	return filepath.Join(dir, fmt.Sprint(build, "-", n))
}

// build compiles the old and the new build in dir, for n repeats and for ten times as many.
func (s strain) build(dir string, n int, compiler ...string) error {
	for _, n := range []int{n, 10 * n} {
		if err := os.WriteFile(filepath.Join(dir, "strain.cc"), []byte(s.text(n)), 0o666); err != nil {
			return err
		}
		for build, scalar := range map[string]string{"old": "int", "new": "float"} {
			flags := []string{"-w", "-g", "-shared", "-fPIC", "-nostdlib", "-DT=" + scalar, "strain.cc", "-o", s.path(dir, build, n)}
			if err := runTool(dir, slices.Concat(compiler, flags)...); err != nil {
				return err
			}
		}
	}
	return nil
}

// ask returns the job that asks a question about the build for n repeats.
func (w workspace) ask(s strain, dir, question string, n int) job {
	old := s.path(dir, "old", n)
	switch question {
	case loadQuestion:
		return w.load(old)
	case diffQuestion:
		j := w.dwarfdump(s.path(dir, "new", n), question, old)
		j.findings = true
		return j
	}
	return w.dwarfdump(old, strings.Fields(strings.ReplaceAll(question, "#", strconv.Itoa(n)))...)
}

func (w workspace) strained() []benchmark {
	var all []benchmark
	for _, s := range strains {
		dir, prepare := w.generatedDir("strain-"+s.name+"-1", func(dir string) error { return s.build(dir, s.n, "clang++-19", "-fstandalone-debug") })
		for _, question := range slices.Concat(commonQuestions, s.questions) {
			all = append(all, benchmark{
				name: fmt.Sprintf("strain/%s %s", s.name, question), runs: 5, prepare: prepare,
				ours: w.ask(s, dir, question, 10*s.n), peer: w.ask(s, dir, question, s.n), against: fmt.Sprint("n = ", s.n),
				targets: []target{costs(mostGrowth, mostGrowth)},
			})
		}
	}
	return all
}

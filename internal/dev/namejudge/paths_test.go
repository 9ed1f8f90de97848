package namejudge

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"unicode"

	"github.com/dwarfdump/dwarfdump/internal/dev/testenv"
	"github.com/dwarfdump/dwarfdump/loader"
)

// A declared is something that a program in D, Ada or Pascal declares, by its scopes and its name. No two have one name.
type declared struct {
	path   []string
	record bool // a type of two 32-bit members, First and Second
}

// A pathWriter writes a program, and lists what it declares.
type pathWriter struct {
	writer
	declared []declared
}

// declare returns a new name and its path.
func (w *pathWriter) declare(scope []string, record bool, stems ...string) (string, []string) {
	name := w.fresh(stems...) + "z" // so that no name starts with another
	path := append(slices.Clone(scope), name)
	w.declared = append(w.declared, declared{path, record})
	return name, path
}

func (w *pathWriter) mixCase(name string) string {
	return strings.Map(func(r rune) rune { return []rune{unicode.ToUpper(r), unicode.ToLower(r)}[w.IntN(2)] }, name)
}

// endsIn reports whether a printed name ends in own, in any case. GNAT may add N or P.
func endsIn(name, own string) bool {
	return strings.HasSuffix(strings.ToLower(strings.TrimRight(name, "NP")), strings.ToLower(own))
}

// judgePaths types each declared name as the source spells it, with each number of its scopes, and in a wrong scope.
func (w *pathWriter) judgePaths(t *testing.T, file string, ignoresCase bool) {
	judgeFile(t, file)
	f := open(t, file)
	for _, d := range w.declared {
		own := d.path[len(d.path)-1]
		for start := range d.path {
			typed, member := strings.Join(d.path[start:], "."), ".Second"
			if ignoresCase {
				typed, member = w.mixCase(typed), w.mixCase(member)
			}
			found, err := f.Lookup(typed)
			if err != nil {
				t.Error(err)
			}
			for _, e := range found {
				if name := nameOf(t, e); !endsIn(name, own) ||
					!ignoresCase && name != strings.Join(d.path, ".") {
					t.Errorf("%s finds %s", typed, name)
				}
			}
			if members, err := f.MembersAt(typed + member); d.record && (err != nil || members[0].Offset != 4) {
				t.Errorf("%s%s: got %v, %v; want the offset 4", typed, member, members, err)
			}
		}
		wrong := []string{"elsewhere." + own}
		if !ignoresCase {
			wrong = append(wrong, strings.ToUpper(own))
		}
		for _, typed := range wrong {
			if found, err := f.Lookup(typed); !errors.Is(err, loader.ErrNotFound) {
				t.Errorf("%s finds %d entries, %v", typed, len(found), err)
			}
		}
		typo := strings.Join(d.path, ".") + "z"
		near, err := f.Suggest(typo)
		if !slices.ContainsFunc(near, func(name string) bool { return endsIn(name, own) }) {
			t.Errorf("for %s the suggestions are %q, %v", typo, near, err)
		}
	}
}

var dGrammar = grammar{
	"basic": {"int", "ubyte", "ulong", "real", "bool", "dchar", "string", "Object", "Plain", "Colour", "typeof(null)"},
	"type": {"‹basic›", "‹type›[]", "‹type›[3]", "‹type›*", "‹type›[‹basic›]", "const(‹type›)", "immutable(‹type›)", "shared(‹type›)",
		"Box!(‹argument›)", "Box!(‹argument›, ‹argument›)", "Id!(‹type› function(‹parameter›) ‹attribute›)", "Id!(‹type› delegate(‹parameter›, ‹parameter›) ‹attribute›)"},
	"parameter": {"‹basic›", "‹type›", "‹type›", "ref ‹type›", "scope ‹type›", "lazy ‹type›", "in ‹type›", "out int"},
	"attribute": {"", "pure nothrow", "@safe @nogc"},
	"argument":  {"int", "‹type›", "‹type›", "-3", "7UL", "true", "'a'", `"a.b < (\n"`, "'('", `"é"w`, "1.5", "[1, 2]", "Plain(1)", "Colour.red", "callee", "global"},
}

// dScope writes the members of a module or of a struct.
func (w *pathWriter) dScope(scope []string, depth int) {
	for range 3 {
		switch w.IntN(3 + min(depth, 2)) {
		case 0:
			name, _ := w.declare(scope, false, "v", "_v")
			w.line("%s int %s;", w.pick("static", "__gshared"), name)
		case 1, 2:
			name, _ := w.declare(scope, false, "f", "_f", "añ")
			w.line(w.expand(dGrammar, "%s void %s(‹parameter› a, ‹parameter› b) { of!(‹argument›)(); void nested(‹parameter› c) {} }", 3), w.pick("", "static"), name)
		default:
			name, path := w.declare(scope, true, "s", "Größe")
			w.line("struct %s { int First, Second; this(int) {} this(this) {} ~this() {}", name)
			w.dScope(path, depth-1)
			w.line("}")
		}
	}
}

func TestD(t *testing.T) {
	t.Parallel()
	testenv.Seeded(t, 3, func(t *testing.T, random *rand.Rand) {
		w := &pathWriter{writer: writer{Rand: random}}
		w.line(`module shop.app; alias Id(T) = T; struct Plain { int x; } enum Colour { red } __gshared int global; void callee(int) {}
struct Box(T...) { int take() const { return 0; } } void of(T...)() {}`)
		for range 3 {
			w.dScope([]string{"shop", "app"}, 2)
		}
		dir := testenv.Build(t, "gdc -g -c -fno-eliminate-unused-debug-types app.d", map[string]string{"app.d": w.String()}, "gdc")
		w.judgePaths(t, filepath.Join(dir, "app.o"), false)
		judgeDFrames(t, open(t, filepath.Join(dir, "app.o")), w.declared)
	})
}

// judgeDFrames checks that each function and variable is printed under its name in the source.
func judgeDFrames(t *testing.T, f *loader.File, all []declared) {
	printed := map[string]bool{}
	for _, fn := range spread(t, f.Functions()) {
		name, _, _ := strings.Cut(fn.Name, "(")
		printed[name] = true
	}
	for _, v := range spread(t, f.Globals()) {
		printed[v.Name] = true
	}
	for _, d := range all {
		if name := strings.Join(d.path, "."); !d.record && !printed[name] {
			t.Errorf("nothing is printed as %s", name)
		}
	}
}

// adaPackage writes the specification of a package, and returns its body.
func (w *pathWriter) adaPackage(name string, scope []string, depth int) string {
	w.line("package %s is", name)
	body := fmt.Sprintf("package body %s is\n", name)
	for range 3 {
		record, _ := w.declare(scope, true, "Rec", "Long_Name_")
		variable, _ := w.declare(scope, false, "Var", "TK")
		w.line("type %s is record First, Second : Integer; end record; %s : %[1]s;", record, variable)
		if w.IntN(2) == 0 {
			procedure, path := w.declare(scope, false, "Run", "Do_X")
			nested, _ := w.declare(path, false, "Nested")
			w.line("procedure %s (A : Integer);", procedure)
			body += fmt.Sprintf(w.pick("procedure %s (A : Integer) is procedure %s is begin null; end; begin %[2]s; end;\n",
				"procedure %s (A : Integer) is begin declare procedure %s is begin null; end; begin %[2]s; end; end;\n"), procedure, nested)
		}
		if w.IntN(4) == 0 {
			lock := w.fresh("Lock")
			operation, _ := w.declare(append(slices.Clone(scope), lock), false, "Seize")
			w.line("protected %s is procedure %s; end;", lock, operation)
			body += fmt.Sprintf("protected body %s is procedure %s is begin null; end; end;\n", lock, operation)
		}
		if depth > 0 && w.IntN(2) == 0 {
			inner := w.fresh("Inner")
			body += w.adaPackage(inner, append(slices.Clone(scope), inner), depth-1)
		}
	}
	w.line("procedure Twice (A : Integer); procedure Twice (A : Float); end %s;", name)
	return body + "procedure Twice (A : Integer) is null; procedure Twice (A : Float) is null; end " + name + ";\n"
}

func TestAda(t *testing.T) {
	t.Parallel()
	testenv.Seeded(t, 3, func(t *testing.T, random *rand.Rand) {
		w := &pathWriter{writer: writer{Rand: random}}
		body := w.adaPackage("Pk", []string{"Pk"}, 2)
		dir := testenv.Build(t, "gcc -g -c pk.adb", map[string]string{"pk.ads": w.String(), "pk.adb": body}, "gcc", "gnat")
		w.judgePaths(t, filepath.Join(dir, "pk.o"), true)
		f := open(t, filepath.Join(dir, "pk.o"))
		for typed, want := range map[string]int{"Pk.Twice": 2, "pk__twice": 1, "PK__Twice__2": 1} {
			if found, err := f.FunctionsNamed(typed); len(found) != want {
				t.Errorf("%s: got %d functions, %v; want %d", typed, len(found), err, want)
			}
		}
	})
}

func TestPascal(t *testing.T) {
	t.Parallel()
	testenv.Seeded(t, 2, func(t *testing.T, random *rand.Rand) {
		w := &pathWriter{writer: writer{Rand: random}}
		version, calls := w.pick("2", "3"), ""
		w.line("program s;")
		for range 4 {
			record, path := w.declare(nil, true, "TShape", "t_", "T__x")
			variable, _ := w.declare(nil, false, "MyVar", "_v")
			procedure, _ := w.declare(nil, false, "AddUp", "_p")
			method := "Method"
			if version == "2" { // version 3 has no entries for methods
				method, _ = w.declare(path, false, method)
			}
			w.line("type %s = object First, Second: longint; procedure %s; end; var %s: %[1]s;", record, method, variable)
			w.line("procedure %s.%s; begin end; procedure %s; begin %s.%[2]s end;", record, method, procedure, variable)
			calls += procedure + ";"
		}
		w.line("begin %s end.", calls)
		dir := testenv.Build(t, "fpc -gw"+version+" s.pas", map[string]string{"s.pas": w.String()}, "fpc")
		w.judgePaths(t, filepath.Join(dir, "s"), true)
	})
}

// The compilers add names of their own, which a name from the source must not find.
func TestMadeUpNamesAreNotFound(t *testing.T) {
	t.Parallel()
	dir := testenv.Build(t, "gdc -g app.d && gcc -g -c pk.adb", map[string]string{
		"app.d":  "module app; interface I {} int main() { return 0; }",
		"pk.ads": `package Pk is function One return Integer; function "/=" (A, B : Float) return Integer; end;`,
		"pk.adb": `package body Pk is function One return Integer is (1); function "/=" (A, B : Float) return Integer is (2); end;`,
	}, "gdc", "gcc", "gnat")
	for _, row := range []struct{ file, typed, want string }{
		{"pk.o", "Pk.One", "pk__one"}, {"pk.o", `Pk."/="`, "pk__One"},
		{"a.out", "app.I", ""}, {"a.out", "Interface for app.I", "app.I.__Interface"},
		{"a.out", "D main", "app.main"}, {"a.out", "app.main", "app.main"},
	} {
		found, err := open(t, filepath.Join(dir, row.file)).Lookup(row.typed)
		var names []string
		for _, e := range found {
			names = append(names, nameOf(t, e))
		}
		if got := strings.Join(slices.Compact(names), " "); got != row.want || err != nil && !errors.Is(err, loader.ErrNotFound) {
			t.Errorf("%s finds %q, %v; want %q", row.typed, got, err, row.want)
		}
	}
}

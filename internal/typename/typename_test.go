package typename

import (
	"debug/dwarf"
	"path/filepath"
	"strings"
	"testing"

	dt "github.com/dwarfdump/dwarfdump/internal/dwarftest"
	"github.com/dwarfdump/dwarfdump/internal/program"
	"github.com/dwarfdump/dwarfdump/internal/testenv"
)

// declarations spells the variables at the top of each unit in the Source style, by name.
func declarations(t *testing.T, path string) map[string]string {
	t.Helper()
	check := func(err error) {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
	}
	p, err := program.Open(t.Context(), path, program.Options{})
	check(err)
	defer p.Close()
	units, err := p.Units()
	check(err)
	found, printer := map[string]string{}, Printer{Source: true}
	for _, u := range units {
		root, err := u.Root()
		check(err)
		for e, err := range root.Children() {
			if check(err); e.Tag() != dwarf.TagVariable || !e.Has(dwarf.AttrType) || !e.Has(dwarf.AttrName) {
				continue
			}
			name, err := e.Name()
			check(err)
			typ, err := e.Ref(dwarf.AttrType)
			check(err)
			declaration, err := printer.AppendDeclaration(nil, typ, name)
			check(err)
			found[string(name)] = string(declaration)
		}
	}
	return found
}

func TestFixtureDeclarations(t *testing.T) {
	c := map[string]string{"g_root": "struct Parent *g_root", "g_sink": "volatile i32 g_sink"}
	cxx := map[string]string{"g_root": "Parent *g_root", "g_inner": "geo::Outer::Inner g_inner", "g_box": "geo::Box<int> g_box", "g_circle": "geo::Circle g_circle"}
	for _, fixture := range testenv.Fixtures(t, `^(gcc|clang)-c(xx)?-v[45](-types|-split-types|-dwp-.*-types)?$`) {
		got, want := declarations(t, testenv.Fixture(t, fixture)), c
		if strings.Contains(fixture, "cxx") {
			want = cxx
		}
		for name := range want {
			if got[name] != want[name] {
				t.Errorf("%s: got %q, want %q", fixture, got[name], want[name])
			}
		}
	}
}

// Each declaration comes back as it was written, with a name in place of @.
func TestDeclarationsRoundTrip(t *testing.T) {
	for _, c := range []struct {
		file, prelude string
		lines         []string
	}{
		{"a.c", "struct s { int i; }; enum e { E }; union u { int i; };", []string{
			"struct s *@", "enum e @", "union u @[2][3]", "int (*@[3])(char, ...)", "int (*(*@)[2])(void)", "void (*(*@)(int))(struct s *)",
			"const char *const @", "const int @[2]", "int *restrict @", "_Atomic int @", "const volatile int *@", "int (*@)[]", "void (*@)()",
		}},
		{"a.cc", "namespace n { struct A { typedef int T; }; template <class> struct B {}; }", []string{
			"int n::A::*@", "int (n::A::*@)(int) const &", "int (n::A::*@[2])()", "n::A::T @", "n::B<n::A> @", "void (*@)(const n::A &, int &&)", "int (n::A::*@)[4]",
		}},
	} {
		source, want := c.prelude, map[string]string{}
		for i, line := range c.lines {
			name := "v" + string(rune('a'+i))
			want[name] = strings.Replace(line, "@", name, 1)
			source += "\n" + want[name] + ";"
		}
		dir := testenv.Build(t, "gcc -g -c a.c* -o gcc && clang-19 -g -fstandalone-debug -c a.c* -o clang", map[string]string{c.file: source}, "g++", "clang-19")
		for _, compiler := range []string{"gcc", "clang"} {
			got := declarations(t, filepath.Join(dir, compiler))
			for name := range want {
				if got[name] != want[name] {
					t.Errorf("%s: got %q, want %q", compiler, got[name], want[name])
				}
			}
		}
	}
}

// Fortran's arrays start at 1 (DWARF 5, table 7.17).
func TestBoundsFollowTheLanguage(t *testing.T) {
	upper := dt.Int(dwarf.AttrUpperBound, dt.FormSdata, 4)
	const langFortran08 = 0x23
	root := dt.E(dwarf.TagCompileUnit, dt.Num(dwarf.AttrLanguage, dt.FormData1, langFortran08)).With(
		dt.E(dwarf.TagBaseType, dt.Str(dwarf.AttrName, dt.FormString, "real")).As("real"),
		dt.E(dwarf.TagArrayType, dt.Ref(dwarf.AttrType, dt.FormRef4, "real")).As("array").With(
			dt.E(dwarf.TagSubrangeType, upper), dt.E(dwarf.TagSubrangeType, dt.Int(dwarf.AttrLowerBound, dt.FormSdata, -2), upper)),
		dt.E(dwarf.TagVariable, dt.Str(dwarf.AttrName, dt.FormString, "a"), dt.Ref(dwarf.AttrType, dt.FormRef4, "array")))
	if got, want := declarations(t, dt.Program{Units: []dt.Unit{{Root: root}}}.Build().ELF().File(t))["a"], "real a[4][[-2, 5)]"; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}

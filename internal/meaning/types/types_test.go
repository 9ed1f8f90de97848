package types

import (
	"debug/dwarf"
	"fmt"
	"path/filepath"
	"strings"
	"testing"

	"github.com/dwarfdump/dwarfdump/internal/dev/testenv"
	"github.com/dwarfdump/dwarfdump/internal/program"
)

// A subject is a file under test, with the first entry of each name.
type subject struct {
	*Reader
	t       *testing.T
	file    string
	entries map[string]program.Entry
}

func open(t *testing.T, path string) subject {
	t.Helper()
	p, err := program.Open(t.Context(), path, program.Options{})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { p.Close() })
	s := subject{NewModel(p, nil).Reader(p.Meter(t.Context())), t, filepath.Base(path), map[string]program.Entry{}}
	units, err := p.Units()
	s.Fail(err)
	for _, u := range units {
		w, err := u.Walk()
		s.Fail(err)
		for err == nil && w.Next() {
			e := program.Entry{Entry: w.Entry, Unit: u}
			name := string(s.ownName(e))
			if old, ok := s.entries[name]; !ok || old.Flag(dwarf.AttrDeclaration) {
				s.entries[name] = e
			}
		}
	}
	return s
}

// expect holds what ask makes of the entry with each name against its want.
func (s subject) expect(wants map[string]string, ask func(program.Entry) string) {
	s.t.Helper()
	for name, want := range wants {
		e, ok := s.entries[name]
		if !ok {
			s.t.Errorf("%s: no entry is called %s", s.file, name)
			continue
		}
		got := ask(e)
		if got != want || s.Err() != nil {
			s.t.Errorf("%s: %s: got %q, %v; want %q", s.file, name, got, s.Err(), want)
		}
		s.Reset()
	}
}

// extentOf describes the type of a variable as "size [lower:count]...".
func (s subject) extentOf(e program.Entry) string {
	t := s.TypeOf(e)
	text := fmt.Sprint(s.Size(t))
	for _, d := range s.AllDimensions(t) {
		text += fmt.Sprintf(" [%d:%d]", d.Lower, d.Count)
	}
	return text
}

func TestFixtureDeclarations(t *testing.T) {
	c := map[string]string{"g_root": "struct Parent *g_root", "g_sink": "volatile i32 g_sink"}
	cxx := map[string]string{"g_root": "Parent *g_root", "g_inner": "geo::Outer::Inner g_inner", "g_box": "geo::Box<int> g_box"}
	for _, fixture := range testenv.Fixtures(t, `^(gcc|clang)-c(xx)?-v[45](-dwz|-types|-split-types|-dwp-.*-types)?$`) {
		s, want := open(t, testenv.Fixture(t, fixture)), c
		if strings.Contains(fixture, "cxx") {
			want = cxx
		}
		s.file = fixture
		s.expect(want, s.Declare)
		s.Reader = s.model.BulkReader(s.meter)
		s.expect(want, s.Declare)
	}
}

// Each declaration comes back as it was written, with a name in place of @.
func TestDeclarationsRoundTrip(t *testing.T) {
	for _, c := range []struct {
		file, prelude string
		lines         []string
	}{
		{"a.c", "struct s { int i; }; enum e { E }; union u { int i; };", []string{
			"struct s *@", "enum e @", "union u @[2][3]", "int (*@[3])(char, ...)", "int (*(*@)[2])(void)",
			"void (*(*@)(int))(struct s *)", "const char *const @", "const int @[2]", "int *restrict @", "_Atomic int @",
			"const volatile int *@", "int (*@)[]", "void (*@)()", "int *const @[2]", "static int @", "int @[0]",
			"typedef int (*@)(const char *, ...)", "typedef void @", "typedef struct s @[4]",
			"int @(const struct s *p, int n, ...) {}", "static void @(void) {}", "int (*@(char c))[3] {}",
			"void (*@(int n, void (*handler)(int)))(int) {}",
		}},
		{"a.cc", `namespace n { struct A { typedef int T; A(int); ~A(); operator bool() const; int get(char) const &; };
			template <class> struct B {}; }
			n::A::A(int start) {} n::A::~A() {} n::A::operator bool() const {} int n::A::get(char c) const & {}
			enum class Level : signed char { low = -3 } level;`, []string{
			"int n::A::*@", "int (n::A::*@)(int) const &", "int (n::A::*@[2])()", "n::A::T @", "n::B<n::A> @",
			"void (*@)(const n::A &, int &&)", "int (n::A::*@)[4]", "void @() {}", "n::A &@(n::B<int> &&b, ...) {}",
		}},
	} {
		source, want := c.prelude, map[string]string{}
		for i, line := range c.lines {
			name := fmt.Sprint("v", i)
			line = strings.Replace(line, "@", name, 1)
			want[name], source = strings.TrimSuffix(line, " {}"), source+"\n"+line+";"
			if strings.HasPrefix(line, "static") {
				source += fmt.Sprintf("void *use%s = &%[1]s;", name)
			}
		}
		if c.file == "a.cc" {
			want["get"], want["~A"] = "int n::A::get(char c) const &", "n::A::~A()"
			want["operator bool"], want["low"] = "n::A::operator bool() const", "Level::low = -3"
		}
		const flags = " -w -g -fno-eliminate-unused-debug-types -c a.c* -o "
		dir := testenv.Build(t, "gcc"+flags+"gcc && clang-19 -fstandalone-debug -gsimple-template-names"+flags+"clang",
			map[string]string{c.file: source}, "g++", "clang-19")
		for _, compiler := range []string{"gcc", "clang"} {
			s := open(t, filepath.Join(dir, compiler))
			s.expect(want, s.Declare)
		}
	}
}

// Under -g1 nothing says what a function takes or returns, so it must not read as void.
func TestDeclarationWithoutTypes(t *testing.T) {
	dir := testenv.Build(t, "gcc -g1 -c a.c", map[string]string{"a.c": "int count; int next(int by) { return count += by; }"}, "gcc")
	s := open(t, dir+"/a.o")
	s.expect(map[string]string{"next": "next()", "count": "count"}, s.Declare)
}

// The compiler states each size and alignment as an enumerator beside the variable.
func TestSizesAndAlignmentsAgreeWithTheCompiler(t *testing.T) {
	declarations := []string{
		"char *@[3]", "long long @", "long double @", "_Complex double @", "struct { char c; double d; } @", "short @[0]",
		"struct __attribute__((packed)) { char c; int i; } @", "struct { char c; alignas(32) char d; } @",
		"struct __attribute__((packed)) { char a : 7; __INT32_TYPE__ b : 30; char c[2]; } @", "union { char c[5]; short s; } @",
		"struct { char c; long bits : 3; } @", "int S::*@", "void (S::*@)()", "decltype(nullptr) @", "enum : short { E } @",
		"Derived @", "Vector @", "_Complex long @", "struct { long l __attribute__((aligned(2))); } @",
	}
	source := `struct S { int i; }; struct Derived : S { char c; }; typedef float Vector __attribute__((vector_size(16)));
	`
	for i, line := range declarations {
		name := fmt.Sprint("v", i)
		source += strings.Replace(line, "@", name, 1) + fmt.Sprintf(`; struct In%s { char c; decltype(%[1]s) m; };
			enum { size_%[1]s = sizeof %[1]s, align_%[1]s = __builtin_offsetof(In%[1]s, m) } facts_%[1]s;`+"\n", name)
	}
	builds := map[string]string{"gcc": "g++", "gcc32": "g++ -m32"}
	for _, target := range []string{"x86_64", "i386", "msp430", "avr", "s390x", "armv7-none-eabi", "riscv32"} {
		builds[target] = "clang++-19 --target=" + target
	}
	script := ""
	for name, command := range builds {
		script += command + " -w -g -fno-eliminate-unused-debug-types -c a.cc -o " + name + "\n"
	}
	dir := testenv.Build(t, script, map[string]string{"a.cc": source}, "g++", "clang++-19")
	for file := range builds {
		s := open(t, filepath.Join(dir, file))
		for i, line := range declarations {
			name := fmt.Sprint("v", i)
			size, _ := s.entries["size_"+name].Constant(dwarf.AttrConstValue)
			stated, _ := s.entries["align_"+name].Constant(dwarf.AttrConstValue)
			align := int64(stated)
			if file == "s390x" && line == "Vector @" { // it depends on a flag
				align = Unknown
			}
			s.expect(map[string]string{"In" + name: fmt.Sprint(line, size, align)}, func(holder program.Entry) string {
				var member program.Entry
				for member = range s.Children(holder) {
				}
				return fmt.Sprint(line, s.Size(s.Elem(member)), s.Align(s.Elem(member)))
			})
		}
	}
}

// Each pair of types has the same members in the same places, and yet two alignments.
func TestAlignmentIsUnknownWherePackingLeavesAChoice(t *testing.T) {
	dir := testenv.Build(t, "gcc -g -c a.c", map[string]string{"a.c": `
		#define PACKED __attribute__((packed))
		struct PACKED { char c; int : 8; long long l; } one1;
		struct PACKED { char a : 7; int b : 30; char c[3]; } one2;
		struct PACKED { char a; int b; int : 24; long long d; } one3;
		struct Wire { char a; int b PACKED; long long d; } other3;
		struct { long first; struct Wire inner; } holder;
		#pragma pack(2)
		struct { char c; long long l; } other1;
		struct { char a : 7; int b : 30; char c[3]; } other2;
		#define DIFFER(n) _Static_assert(sizeof one##n == sizeof other##n && __alignof__(one##n) < __alignof__(other##n), "");
		DIFFER(1) DIFFER(2) DIFFER(3)`}, "gcc")
	s := open(t, dir+"/a.o")
	want := map[string]string{"one1": "-1", "one2": "-1", "one3": "-1", "other1": "-1", "other2": "-1", "other3": "-1", "holder": "8"}
	s.expect(want, func(variable program.Entry) string { return fmt.Sprint(s.Align(s.TypeOf(variable))) })
}

func TestFortran(t *testing.T) {
	dir := testenv.Build(t, "gfortran -g -c a.f90", map[string]string{"a.f90": `module shapes
		type grid
			real(8) :: m(2,5)
			integer :: v(-1:1)
			character(len=7) :: label
			real, allocatable :: dyn(:,:)
			integer, pointer :: p
		end type
		type(grid) :: g
		integer, parameter :: limit = -3
	contains
		real function area(x, s, y)
			real :: y(:)
			type(grid) :: x
			character(len=*) :: s
			area = 1
		end function
	end module`}, "gfortran")
	s := open(t, dir+"/a.o")
	s.expect(map[string]string{
		"m": "real(kind=8) :: m(2,5)", "v": "integer(kind=4) :: v(-1:1)", "label": "character(len=7) :: label",
		"dyn": "real(kind=4), allocatable :: dyn(:,:)", "p": "integer(kind=4), pointer :: p", "g": "type(grid) :: shapes::g",
		"limit": "integer(kind=4), parameter :: shapes::limit = -3",
		"area": "real(kind=4) function shapes::area(x, s, y); type(grid) :: x; character(len=*) :: s; " +
			"real(kind=4) :: y(:)",
	}, s.Declare)
	s.expect(map[string]string{"m": "80 [1:5] [1:2]", "v": "12 [-1:3]", "dyn": "-1 [0:-1] [0:-1]", "s": "-1"}, s.extentOf)
	s.expect(map[string]string{"dyn": "88"}, func(e program.Entry) string { // libgfortran.h: 5 words, and 3 a dimension
		return fmt.Sprint(s.SpanOf(e, s.Size(s.Elem(e))).Size)
	})
}

func TestRust(t *testing.T) {
	dir := testenv.Build(t, "rustc -g -A warnings --crate-type=lib --emit=obj r.rs", map[string]string{"r.rs": `
		pub struct S { grid: [[u16; 2]; 3], call: fn(i32) -> u8, maybe: Option<u8> }
		#[no_mangle] pub fn first(s: &mut S, n: usize) -> u16 { let row = s.grid[0]; row[0] }
		pub static COUNT: u32 = 1;`}, "rustc")
	s := open(t, dir+"/r.o")
	s.expect(map[string]string{
		"grid": "grid: [[u16; 2]; 3]", "call": "call: fn(i32) -> u8", "maybe": "maybe: core::option::Option<u8>",
		"first": "fn r::first(s: &mut r::S, n: usize) -> u16", "COUNT": "static r::COUNT: u32", "row": "let row: [u16; 2]",
	}, s.Declare)
}

package layout

import (
	"fmt"
	"slices"
	"testing"

	"github.com/dwarfdump/dwarfdump/internal/dev/testenv"
)

func (s subject) expectSizes(name string, want ...int64) {
	s.t.Helper()
	var got []int64
	for _, m := range s.sole(name).Members {
		got = append(got, m.Size)
	}
	if !slices.Equal(got, want) {
		s.t.Errorf("%s: the members of %s have the sizes %d, want %d", s.program.Name, name, got, want)
	}
}

// With two such arrays GCC moves their bound, which has all bits set, into the abbreviation.
func TestEmptyArraysOn32Bits(t *testing.T) {
	dir := testenv.Build(t, "g++ -m32 -g -c a.cc", map[string]string{"a.cc": "struct M { int n; short a[0]; long b[0]; int z; } m;"}, "g++")
	open(t, dir+"/a.o").expectSizes("M", 4, 0, 0, 4)
}

// The sizes are those that -gnatR prints.
func TestAdaIndexes(t *testing.T) {
	testenv.Tool(t, "gnat")
	dir := testenv.Build(t, "gcc -g -c pk.ads -o pk.o; mv pk.o 64; gcc -m32 -g -c pk.ads; mv pk.o 32", map[string]string{"pk.ads": `package Pk is
		type Level is (Lo, Mid, Hi);  for Level use (Lo => 1, Mid => 10, Hi => 100);
		type Sign is (A, B, C, D);    for Sign use (A => -5, B => 0, C => 7, D => 200);
		type Word is mod 2**32;
		type Table is array (Level) of Integer;
		type Matrix is array (Level range Mid .. Hi, Sign) of Short_Integer;
		type Top is array (Word range 16#FFFF_FFF0# .. 16#FFFF_FFFF#) of Character;
		type Rec is record T : Table; M : Matrix; E : Top; Last : Integer; end record;
		G : Rec;
		end Pk;`}, "gcc")
	for _, file := range []string{"64", "32"} {
		s := open(t, dir+"/"+file)
		s.expectSizes("pk__rec", 12, 16, 16, 4)
		s.expect(map[string]string{"pk__rec.t[2]": "t[2]@8", "pk__rec+26": "m[2][3]@26"})
	}
}

func TestOpaqueEnums(t *testing.T) {
	sources := map[string]string{
		"a.cc": "enum class Never : short; enum class Later : char; typedef Never Alias; Alias never; Later later;",
		"b.cc": "enum class Later : char { one = 1 } defined;",
	}
	dir := testenv.Build(t, "g++ -g -shared a.cc b.cc -o gcc; clang++-19 -g -shared a.cc b.cc -o clang", sources, "g++", "clang++-19")
	for _, file := range []string{"gcc", "clang"} {
		for name, want := range map[string]string{"Never": "2 0", "Alias": "2 0", "Later": "1 1"} { // the size, and the count of enumerators
			if l := open(t, dir+"/"+file).sole(name); fmt.Sprint(l.Size, len(l.Enumerators)) != want {
				t.Errorf("%s: %s has the size %d and %d enumerators, want %s", file, name, l.Size, len(l.Enumerators), want)
			}
		}
	}
}

func TestBasesAndEmptyMembers(t *testing.T) {
	source := `struct D0 { int m0; };
		struct V { int x; }; struct Left : virtual V {}; struct Right : virtual V { char x; }; struct Both : Left, Right {} both;
		struct Twice1 : V {}; struct Twice2 : V {}; struct Twice : Twice1, Twice2 {}; struct Over : virtual Twice {} over;
		struct Padded { Padded() {} long a; char c; }; struct InPadding : Padded { char q; long z; } inPadding;
		struct Empty { struct {}; char c; } empty;`
	for i := 1; i <= 20; i++ {
		source += fmt.Sprintf("struct L%d : virtual D%d { int l; }; struct R%[1]d : virtual D%[2]d { int r; }; struct D%[1]d : L%[1]d, R%[1]d { int m%[1]d; };\n", i, i-1)
	}
	dir := testenv.Build(t, "clang++-19 -w -g -fstandalone-debug -c a.cc", map[string]string{"a.cc": source + "D20 *last;"}, "clang++-19")
	open(t, dir+"/a.o").expect(map[string]string{
		"D20.m20":        "m20@28",
		"D20.R20.D19.m0": "R20.D19.m0@0", // the offset is unknown
		"Both.x":         "x@16",
		"Over.x":         "error: is ambiguous",
		"InPadding+11":   "hole q|z",
		"Empty+0":        "hole |c",
	})
}

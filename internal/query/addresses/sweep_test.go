package addresses_test

import (
	"context"
	"debug/dwarf"
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	dt "github.com/dwarfdump/dwarfdump/internal/dev/dwarftest"
	"github.com/dwarfdump/dwarfdump/internal/dev/testenv"
	"github.com/dwarfdump/dwarfdump/loader"
)

// gapProbes is how many addresses are tried on each side of a gap between ranges.
const gapProbes = 0x100

// wantRangesAreFrames asks Frames about every address of every range, and about those around them.
// It returns how many ranges there are.
func wantRangesAreFrames(t *testing.T, f *loader.File) int {
	t.Helper()
	count, err := compareRanges(t, f)
	if err != nil || count == 0 {
		t.Fatalf("got %d ranges, %v", count, err)
	}
	return count
}

// compareRanges is wantRangesAreFrames for a file that may be damaged.
func compareRanges(t *testing.T, f *loader.File) (count int, err error) {
	t.Helper()
	var frames []loader.Frame
	wantAt := func(section string, from, to uint64, want []loader.Frame) {
		for at := (loader.Address{Section: section, Offset: from}); at.Offset < to; at.Offset++ {
			var err error
			if frames, err = f.AppendFrames(frames[:0], at); !slices.Equal(frames, want) {
				t.Fatalf("at %v: the range has %+v, and Frames gives %+v, %v", at, want, frames, err)
			}
		}
	}
	wantGap := func(section string, from, to uint64) {
		probes := min(to-from, gapProbes)
		wantAt(section, from, from+probes, nil)
		wantAt(section, max(to-probes, from+probes), to, nil)
	}
	var last, r loader.FrameRange
	sections := map[string]bool{}
	for r, err = range f.FrameRanges() {
		if err != nil {
			break
		}
		if count++; r.Start.Section != last.End.Section || count == 1 {
			if sections[r.Start.Section] {
				t.Fatalf("%v comes after another section", r.Start)
			}
			if count > 1 {
				wantGap(last.End.Section, last.End.Offset, math.MaxUint64)
			}
			sections[r.Start.Section], last = true, loader.FrameRange{}
		}
		if r.Start.Offset < last.End.Offset || r.End.Offset <= r.Start.Offset || len(r.Frames) == 0 ||
			r.Start == last.End && slices.Equal(r.Frames, last.Frames) {
			t.Fatalf("%+v comes after %+v", r, last)
		}
		wantGap(r.Start.Section, last.End.Offset, r.Start.Offset)
		wantAt(r.Start.Section, r.Start.Offset, r.End.Offset, r.Frames)
		// The caller owns the frames, so this must harm no other range.
		last = loader.FrameRange{Range: r.Range, Frames: slices.Clone(r.Frames)}
		clear(r.Frames[:cap(r.Frames)])
	}
	wantGap(last.End.Section, last.End.Offset, math.MaxUint64)
	for s, err := range f.AllSymbols() {
		if err == nil && !sections[s.Address.Section] {
			wantGap(s.Address.Section, 0, s.Address.Offset+s.Size)
		}
	}
	return count, err
}

func TestRangesOfEveryFixture(t *testing.T) {
	for _, name := range append(testenv.Fixtures(t, "^(gcc|clang)"), "go", "rust") {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			wantRangesAreFrames(t, openFixture(t, name))
		})
	}
}

// DWARFDUMP_RANGE_FILES lists more files to try, such as those of the corpus.
func TestRangesOfFiles(t *testing.T) {
	for _, path := range strings.Fields(os.Getenv("DWARFDUMP_RANGE_FILES")) {
		t.Run(filepath.Base(path), func(t *testing.T) {
			config := loader.Config{DebugDirs: []string{filepath.Join(filepath.Dir(path), "debug-root")}}
			t.Log(wantRangesAreFrames(t, open(t, config, path)), "ranges")
		})
	}
}

func TestRangesOfOtherPrograms(t *testing.T) {
	sources := map[string]string{
		"s.c":   "int puts(const char *);\nstatic inline int twice(int n) { return puts(\"\") + 2 * n; }\nint f(int n) { return twice(n) * twice(n + 1); }",
		"s.go":  "package main\n\nfunc main() { println(\"x\") }",
		"s.f90": "program demo\nprint *, half(4.0)\ncontains\nreal function half(x)\nhalf = x / 2\nend function\nend program",
	}
	const lld = " -O2 -g -fPIC -shared -nostdlib -fuse-ld=lld-19 s.c -o out"
	for _, c := range []struct{ name, tools, script string }{
		{"stripped Go", "go", "go build -ldflags='-s -w' -o out s.go"},
		{"stripped Go for Arm", "go", "GOARCH=arm go build -ldflags='-s -w' -o out s.go"},
		{"Thumb", "clang-19 ld.lld-19", "clang-19 --target=thumbv7-linux-gnueabihf" + lld},
		{"only stubs and dynamic symbols", "clang-19 ld.lld-19", "clang-19 -s" + lld},
		{"Fortran", "gfortran", "gfortran -g s.f90 -o out"},
	} {
		t.Run(c.name, func(t *testing.T) {
			t.Parallel()
			wantRangesAreFrames(t, open(t, loader.Config{}, testenv.Build(t, c.script, sources, strings.Fields(c.tools)...)+"/out"))
		})
	}
}

// A lookup goes on from the one before it. The sections of an archive's members lie close together, and one has no DWARF.
func TestFramesDoNotDependOnTheLastQuestion(t *testing.T) {
	dir := testenv.Build(t, "gcc -c n.c; gcc -g -c b.c; ar rc l.a n.o b.o", map[string]string{
		"n.c": "int fn(void) { return 1; }", "b.c": "int fb(void)\n{ return 2; }",
	}, "gcc", "ar")
	f := open(t, loader.Config{}, dir+"/l.a")
	for _, c := range [][2]string{{"n.o", "fn :0"}, {"b.o", "fb b.c:2"}, {"n.o", "fn :0"}} {
		if frames, err := f.FramesAt(loader.Address{Section: c[0] + ":.text", Offset: 4}); strings.Replace(stack(frames), "n.c", "", 1) != c[1] {
			t.Errorf("%s: got %q, %v; want %q", c[0], stack(frames), err, c[1])
		}
	}
}

// Units, functions, calls and sequences overlap at random, as no compiler would have them.
func TestRangesOfOverlappingCode(t *testing.T) {
	for seed := range uint64(30) {
		random := rand.New(rand.NewPCG(seed, 0))
		somewhere := func(tag dwarf.Tag, most uint64) *dt.Entry {
			low := 0x1000 + 4*random.Uint64N(0x80)
			return code(tag, fmt.Sprint("f", random.Uint32()), low, 1+random.Uint64N(most), dt.Num(dwarf.AttrDeclLine, dt.FormData1, random.Uint64N(9)))
		}
		var units []dt.Unit
		for range 3 {
			root := somewhere(dwarf.TagCompileUnit, 0x200)
			var rows []dt.Row
			for range 12 {
				call := func() *dt.Entry { return somewhere(dwarf.TagInlinedSubroutine, 0x80) }
				root.With(somewhere(dwarf.TagSubprogram, 0x40).With(call().With(call(), call()), call()))
				addr := 0x1000 + random.Uint64N(0x200)
				for range 1 + random.IntN(20) {
					rows, addr = append(rows, row(addr, 1+random.IntN(9))), addr+random.Uint64N(3)
				}
				rows = append(rows, end(addr))
			}
			units = append(units, dt.Unit{Root: root, Lines: lines(rows...)})
		}
		wantRangesAreFrames(t, open(t, loader.Config{}, built(units...).File(t)))
	}
}

// Each window of addresses has more frames than one step may hold.
func TestRangesOfAHugeSymbol(t *testing.T) {
	const size = 1 << 62
	dir := testenv.Build(t, "gcc -shared -nostdlib s.s -o out", map[string]string{
		"s.s": fmt.Sprintf(".type f, %%function\nf: .zero 4\n.size f, %d\n", uint64(size))}, "gcc")
	f, err := loader.Open(dir + "/out")
	if err != nil {
		t.Fatal(err)
	}
	defer f.Close()
	var sizes []uint64
	for r, err := range f.FrameRanges() {
		if err != nil {
			t.Fatal(err)
		}
		sizes = append(sizes, r.End.Offset-r.Start.Offset)
	}
	if !slices.Equal(sizes, []uint64{size}) {
		t.Errorf("got ranges of the sizes %#x", sizes)
	}
}

func TestRangesOfDeepStacks(t *testing.T) {
	const size, rowSize = 0x14000, 64
	function := code(dwarf.TagSubprogram, "outer", 0x1000, size)
	for last, depth := function, 0; depth < 300; depth++ {
		call := code(dwarf.TagInlinedSubroutine, "f", 0x1000, size)
		last.With(call)
		last = call
	}
	var rows []dt.Row
	for off := 0; off < size; off += rowSize {
		rows = append(rows, row(0x1000+uint64(off), 1+off))
	}
	f := open(t, loader.Config{}, built(dt.Unit{Root: dt.E(dwarf.TagCompileUnit).With(function), Lines: lines(append(rows, end(0x1000+size))...)}).File(t))
	var off uint64
	for r, err := range f.FrameRanges() {
		if err != nil || r.Start.Offset != 0x1000+off || r.End.Offset != r.Start.Offset+rowSize || len(r.Frames) != 301 || r.Frames[0].Line != 1+int(off) {
			t.Fatalf("%#x bytes in: got %v with %d frames, %v", off, r.Range, len(r.Frames), err)
		}
		off += rowSize
	}
	if off != size {
		t.Errorf("the ranges cover %#x bytes, want %#x", off, size)
	}
}

func TestRangesAroundDamage(t *testing.T) {
	cut := lines()
	cut.Opcodes = []byte{0, 9, 2}
	unit := func(name string, low uint64, table *dt.LineTable) dt.Unit {
		return dt.Unit{Root: code(dwarf.TagCompileUnit, "a.c", low, 16).With(code(dwarf.TagSubprogram, name, low, 16)), Lines: table}
	}
	f := open(t, loader.Config{}, built(unit("before", 0x1000, lines()), unit("damaged", 0x1010, cut), unit("after", 0x1020, lines())).File(t))
	count, err := compareRanges(t, f)
	if damage, ok := errors.AsType[*loader.FormatError](err); count != 2 || !ok || damage.Section != ".debug_line" {
		t.Errorf("got %d ranges, %v; want 2, and then damage in .debug_line", count, err)
	}

	dir := testenv.Build(t, "gcc -g -gsplit-dwarf -c s.c t.c; gcc t.o s.o -o out; rm t.dwo",
		map[string]string{"s.c": "int main(void) { return 0; }", "t.c": "int other(void) { return 3; }"}, "gcc")
	count, err = compareRanges(t, open(t, loader.Config{}, filepath.Join(dir, "out")))
	if _, missing := errors.AsType[*loader.MissingError](err); count == 0 || !missing {
		t.Errorf("got %d ranges, %v; want some, and then a MissingError", count, err)
	}
	wantRangesAreFrames(t, open(t, loader.Config{AllowMissing: true}, filepath.Join(dir, "out")))
	if count, err := compareRanges(t, open(t, loader.Config{}, filepath.Join(dir, "s.dwo"))); count != 0 || err == nil {
		t.Errorf("a split file alone gave %d ranges, %v", count, err)
	}
}

// The second unit's split file is missing, and lies too far on to be sought by a loop that ends at once.
func TestRangesReadNoFurtherThanNeeded(t *testing.T) {
	dir := testenv.Build(t, "gcc -g -gsplit-dwarf -c s.c t.c; gcc s.o t.o -o out; mv t.dwo later", map[string]string{
		"s.c": `int main(void) { __asm__(".skip 1000000"); return 0; }`, "t.c": "int other(void) { return 3; }",
	}, "gcc")
	f := open(t, loader.Config{}, filepath.Join(dir, "out"))
	for range f.FrameRanges() {
		break
	}
	ctx, cancel := context.WithCancel(context.Background())
	defer cancel()
	var errs []error
	for _, err := range f.WithContext(ctx).FrameRanges() {
		cancel()
		errs = append(errs, err)
	}
	if !slices.Equal(errs, []error{nil, context.Canceled}) {
		t.Errorf("got %v, want a range and then the context's error", errs)
	}
	if err := os.Rename(filepath.Join(dir, "later"), filepath.Join(dir, "t.dwo")); err != nil {
		t.Fatal(err)
	}
	wantRangesAreFrames(t, f)
}

package verify

import (
	"bytes"
	"context"
	"debug/dwarf"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"

	"github.com/dwarfdump/dwarfdump/internal/base/text"
	"github.com/dwarfdump/dwarfdump/internal/base/work"
	dt "github.com/dwarfdump/dwarfdump/internal/dev/dwarftest"
	"github.com/dwarfdump/dwarfdump/internal/dev/testenv"
	"github.com/dwarfdump/dwarfdump/internal/file/locate"
	"github.com/dwarfdump/dwarfdump/internal/program"
)

// smallAllowance is enough for every fixture, and soon spent by a file that asks for quadratic work.
type smallAllowance struct{}

func (smallAllowance) WorkLimit() (string, int64) { return "input", 16 << 20 }

func run(t testing.TB, p *program.Program, o Options) (string, int) {
	t.Helper()
	var out strings.Builder
	w := text.NewWriter(&out, false, func(err error) { t.Error(err) })
	n, err := Check(work.NewMeter(t.Context(), smallAllowance{}), w, p, o)
	check(t, err)
	check(t, w.Flush())
	return out.String(), n
}

func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func open(t testing.TB, path string, debugDirs ...string) *program.Program {
	t.Helper()
	p, err := program.Open(context.Background(), path, program.Options{Options: locate.Options{DebugDirs: append([]string{}, debugDirs...)}})
	check(t, err)
	t.Cleanup(func() { p.Close() })
	return p
}

type finding struct {
	File, Section, Offset, Message string
	Rule                           rule
}

func findingsOf(t testing.TB, p *program.Program) (all []finding) {
	t.Helper()
	out, n := run(t, p, Options{JSON: true})
	for line := range strings.Lines(out) {
		var f finding
		check(t, json.Unmarshal([]byte(line), &f))
		all = append(all, f)
	}
	if n != len(all) {
		t.Errorf("Check counts %d findings, and prints %d", n, len(all))
	}
	return all
}

func TestCompilerOutputPasses(t *testing.T) {
	for _, name := range append(testenv.Fixtures(t, "."), "go", "rust") {
		t.Run(name, func(t *testing.T) {
			p := open(t, testenv.Fixture(t, name), testenv.DebugDir(t, name))
			if out, n := run(t, p, Options{}); n != 0 || !strings.Contains(out, ": no findings in ") {
				t.Error(out)
			}
		})
	}
}

func TestOptimisedOutputOfEachLinkerPasses(t *testing.T) {
	const source = `struct Shared { int a, b; };
struct NAME { long c; Shared d; };
static inline int get(const int *p) { return *p + 1; }
int call(int);
int NAME(Shared s, struct NAME *n) { int local = s.a * 3; return call(get(&local)) + n->c; }
__attribute__((weak)) int call(int n) { return n; }
__attribute__((weak)) int main() {}
`
	for _, compile := range []string{"clang++-19 -gpubnames -fdebug-types-section", "g++ -gsplit-dwarf"} {
		script := fmt.Sprintf(`for n in first second; do %s -g -O2 -ffunction-sections -DNAME=$n -c a.cc -o $n.o; done
			for l in bfd gold; do gcc -fuse-ld=$l -Wl,--gc-sections first.o second.o -o $l; done`, compile)
		dir := testenv.Build(t, script, map[string]string{"a.cc": source}, strings.Fields(compile)[0], "gcc", "ld.gold")
		for _, linker := range []string{"bfd", "gold"} {
			if out, n := run(t, open(t, filepath.Join(dir, linker)), Options{}); n != 0 {
				t.Errorf("%s: %s", compile, out)
			}
		}
	}
}

func TestTextAndQuiet(t *testing.T) {
	b := unitOf(dt.E(dwarf.TagVariable, dt.Num(dwarf.AttrType, dt.FormRefSig8, 0xabc)).As("here"))
	path := b.ELF().File(t)
	want := fmt.Sprintf("%s: .debug_info+0x%08x: DW_AT_type: no type unit has the signature 0x0000000000000abc [signature]\n%[1]s: 1 finding in 1 unit\n", path, b.Offset("here"))
	if got, n := run(t, open(t, path), Options{}); got != want || n != 1 {
		t.Errorf("got %d: %q, want %q", n, got, want)
	}
	if got, n := run(t, open(t, path), Options{Quiet: true}); got != "" || n != 1 {
		t.Errorf("quiet: got %d: %q", n, got)
	}
}

func TestGoesOnAfterDamageInOrder(t *testing.T) {
	var p dt.Program
	for i := range 200 {
		p.Units = append(p.Units, dt.Unit{Root: dt.E(dwarf.TagCompileUnit).With(
			dt.E(dwarf.TagVariable, dt.Num(dwarf.AttrType, dt.FormRef4, 1)).As(fmt.Sprint(i)))})
	}
	b := p.Build()
	got := findingsOf(t, open(t, patched(b, ".debug_info", 4, 9).File(t)))
	want := []string{"0x0"}
	for i := 1; i < len(p.Units); i++ {
		want = append(want, fmt.Sprintf("%#x", b.Offset(fmt.Sprint(i))))
	}
	if !slices.EqualFunc(got, want, func(f finding, offset string) bool { return f.Offset == offset }) {
		t.Errorf("got %v, want the offsets %v", got, want)
	}
}

func TestSplitFiles(t *testing.T) {
	split := func(id uint64, child *dt.Entry) *dt.Built {
		return dt.Program{Units: []dt.Unit{
			{Type: dt.UnitSkeleton, ID: id, Root: dt.E(dwarf.TagSkeletonUnit, dt.Str(dwarf.AttrDwoName, dt.FormString, "a.dwo"))},
			{Type: dt.UnitSplitCompile, ID: id, Root: dt.E(dwarf.TagCompileUnit).With(child)},
		}}.Build()
	}
	sound := dt.E(dwarf.TagVariable)
	for _, c := range []struct {
		dwo           *dt.Built
		file, message string
		rule          rule
	}{
		{nil, "a.out", "cannot find split file", ruleSplitFile},
		{split(2, sound), "a.out", "stale", ruleSplitFile},
		{split(1, dt.E(dwarf.TagVariable, dt.Num(dwarf.AttrType, dt.FormRef4, 1))), "a.dwo", "DW_AT_type", ruleReference},
	} {
		dir := t.TempDir()
		if c.dwo != nil {
			c.dwo.DWO().Write(t, filepath.Join(dir, "a.dwo"))
		}
		got := findingsOf(t, open(t, split(1, sound).ELF().Write(t, filepath.Join(dir, "a.out"))))
		if len(got) != 1 || got[0].Rule != c.rule || filepath.Base(got[0].File) != c.file || !strings.Contains(got[0].Message, c.message) {
			t.Errorf("got %v, want %s in %s: %s", got, c.rule, c.file, c.message)
		}
	}
}

func TestSupplementaryFiles(t *testing.T) {
	id := bytes.Repeat([]byte{7}, 20)
	sup := dt.Program{Units: []dt.Unit{{Type: dt.UnitPartial, Root: dt.E(dwarf.TagPartialUnit).With(
		dt.E(dwarf.TagTypedef, dt.Num(dwarf.AttrType, dt.FormRef4, 1)).As("type"))}}}.Build()
	dir := t.TempDir()
	path := unitOf(
		dt.E(dwarf.TagVariable, dt.Num(dwarf.AttrType, dt.FormGNURefAlt, sup.Offset("type"))),
		dt.E(dwarf.TagVariable, dt.Num(dwarf.AttrType, dt.FormGNURefAlt, sup.Offset("type")+1), dt.Num(dwarf.AttrName, dt.FormGNUStrpAlt, 99)),
	).ELF().With(".gnu_debugaltlink", append([]byte("sup\x00"), id...)).Write(t, filepath.Join(dir, "a.out"))
	summary := func() (all []string) {
		for _, f := range findingsOf(t, open(t, path)) {
			all = append(all, filepath.Base(f.File)+" "+string(f.Rule))
		}
		return all
	}
	if got := summary(); !slices.Equal(got, []string{"a.out supplementary-file"}) {
		t.Errorf("without the file: %v", got)
	}
	file := sup.ELF()
	file.BuildID = id
	file.Write(t, filepath.Join(dir, "sup"))
	if got := summary(); !slices.Equal(got, []string{"a.out reference", "a.out string", "sup reference"}) {
		t.Errorf("with the file: %v", got)
	}
}

func FuzzRun(f *testing.F) {
	for _, name := range testenv.Fixtures(f, `^(gcc-c-v5-(O2|macros|pubnames)|gcc-cxx-v4-types-obj|clang-c-v5-(gdbindex|pubnames|split-single-obj))$`) {
		data, err := os.ReadFile(testenv.Fixture(f, name))
		check(f, err)
		f.Add(data)
	}
	for _, c := range brokenFiles() {
		if c.rule != ruleLimit { // those are large
			f.Add(c.file.Bytes())
		}
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		options := program.Options{Options: locate.Options{DebugDirs: []string{}, NoSearch: true}}
		p, err := program.New(context.Background(), "input", bytes.NewReader(data), int64(len(data)), options)
		if err != nil {
			return
		}
		defer p.Close()
		for _, f := range findingsOf(t, p) {
			if f.Section == "" || f.Rule == "" || f.Message == "" {
				t.Errorf("incomplete finding %+v", f)
			}
		}
	})
}

func TestDebugFiles(t *testing.T) {
	for name, c := range map[string]struct {
		spoil func(path string) error
		want  []rule
	}{
		"sound":  {func(string) error { return nil }, nil},
		"absent": {os.Remove, nil},
		"cut":    {func(path string) error { return os.Truncate(path, 900) }, []rule{ruleDebugFile}},
	} {
		dir := t.TempDir()
		check(t, os.CopyFS(dir, os.DirFS(filepath.Dir(testenv.Fixture(t, "gcc-c-v5-debuglink")))))
		check(t, c.spoil(filepath.Join(dir, "input.debug")))
		var got []rule
		for _, f := range findingsOf(t, open(t, filepath.Join(dir, "input"))) {
			got = append(got, f.Rule)
		}
		if !slices.Equal(got, c.want) {
			t.Errorf("%s: got %v, want %v", name, got, c.want)
		}
	}
}

func TestZerosInPlaceOfUnits(t *testing.T) {
	b := unitOf()
	for zeros, want := range map[int]int{4: 0, 4096: 1} {
		file := b.ELF().With(".debug_info", append(bytes.Clone(b.Section(".debug_info")), make([]byte, zeros)...))
		if got := findingsOf(t, open(t, file.File(t))); len(got) != want {
			t.Errorf("%d zeros: got %v, want %d findings", zeros, got, want)
		}
	}
}

func TestAFailedReadIsNoFinding(t *testing.T) {
	data, err := os.ReadFile(testenv.Fixture(t, "gcc-c-v5-O2"))
	check(t, err)
	for n := int64(1); ; n++ {
		input := &failingReader{data: data}
		p, err := program.New(t.Context(), "input", input, int64(len(data)), program.Options{})
		check(t, err)
		input.untilFailure.Store(n)
		var out strings.Builder
		w := text.NewWriter(&out, false, func(err error) { t.Error(err) })
		findings, err := Check(p.Meter(t.Context()), w, p, Options{})
		check(t, w.Flush())
		if input.untilFailure.Load() > 0 {
			return
		}
		if findings != 0 || out.Len() != 0 || !errors.Is(err, syscall.EIO) {
			t.Errorf("read %d: got %v and %q", n, err, &out)
		}
	}
}

type failingReader struct {
	data         []byte
	untilFailure atomic.Int64
}

func (r *failingReader) ReadAt(b []byte, off int64) (int, error) {
	if r.untilFailure.Add(-1) == 0 {
		return 0, syscall.EIO
	}
	return bytes.NewReader(r.data).ReadAt(b, off)
}

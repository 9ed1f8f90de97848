package sections

import (
	"bytes"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/dwarfdump/dwarfdump/internal/base/text"
	dt "github.com/dwarfdump/dwarfdump/internal/dev/dwarftest"
	"github.com/dwarfdump/dwarfdump/internal/dev/testenv"
	"github.com/dwarfdump/dwarfdump/internal/file/object"
	"github.com/dwarfdump/dwarfdump/internal/program"
)

const llvm = "llvm-dwarfdump-19"

// capture returns what print writes for the file at path. Any warning fails the test.
func capture(t *testing.T, path string, print func(*text.Writer, *program.Program)) string {
	t.Helper()
	p, err := program.Open(t.Context(), path, program.Options{})
	if err != nil {
		t.Fatal(err)
	}
	defer p.Close()
	var out bytes.Buffer
	w := text.NewWriter(&out, false, func(err error) { t.Errorf("warning: %v", err) })
	if print(w, p); w.Flush() != nil {
		t.Fatal(w.Err())
	}
	return out.String()
}

func dump(t *testing.T, path string, r Request) string {
	t.Helper()
	r.Units = func(*program.SectionSet, *object.Section, *uint64) {}
	return capture(t, path, func(w *text.Writer, p *program.Program) { Dump(p.Meter(t.Context()), w, p, r) })
}

func only(kinds ...Kind) (r Request) {
	for _, kind := range kinds {
		r.Kinds[kind] = true
	}
	return r
}

// allBut selects every kind that this package prints itself, except those given.
func allBut(kinds ...Kind) (r Request) {
	for kind := range NumKinds {
		r.Kinds[kind] = kind != Info && kind != Types && kind != Frame && !slices.Contains(kinds, kind)
	}
	return r
}

// runReference returns the reference's output even if it goes on to reject a part of the file.
func runReference(t *testing.T, args ...string) string {
	t.Helper()
	out, err := exec.Command(testenv.Tool(t, llvm), args...).Output()
	if len(out) == 0 {
		t.Fatalf("%s printed nothing: %v", llvm, err)
	}
	return string(out)
}

// referenceDump runs the reference with the flags that mean r. It looks up indexed addresses
// only once it has read the units, so those are dumped too, and cut out.
func referenceDump(t *testing.T, path string, r Request) string {
	t.Helper()
	args := []string{path, "--debug-info"}
	for _, f := range Flags {
		if off := r.Offsets[f.Kind]; off != nil {
			args = append(args, fmt.Sprintf("--%s=%d", f.Name, *off))
		} else if r.Kinds[f.Kind] {
			args = append(args, "--"+f.Name)
		}
	}
	if r.Verbose {
		args = append(args, "-v")
	}
	_, out, _ := strings.Cut(runReference(t, args...), "\n")
	parts := strings.Split(out, "\n.")
	return strings.Join(slices.DeleteFunc(parts, func(s string) bool { return strings.HasPrefix(s, "debug_info") }), "\n.")
}

func sameText(t *testing.T, got, want string) {
	t.Helper()
	gotLines, wantLines := strings.Split(got, "\n"), strings.Split(want, "\n")
	for i := range min(len(gotLines), len(wantLines)) {
		if gotLines[i] != wantLines[i] && !strings.Contains(wantLines[i], "<decoding error>") {
			t.Fatalf("line %d:\n got %q\nwant %q", i+1, gotLines[i], wantLines[i])
		}
	}
	if len(gotLines) != len(wantLines) {
		t.Fatalf("got %d lines, want %d", len(gotLines), len(wantLines))
	}
}

func matchReference(t *testing.T, path string, r Request) {
	t.Helper()
	for _, r.Verbose = range []bool{false, true} {
		sameText(t, withoutAddresses(dump(t, path, r)), withoutAddresses(referenceDump(t, path, r)))
	}
}

var (
	misresolved = regexp.MustCompile(`(?s)debug_(rnglists|aranges)\S* contents:.*?(\n\.|$)`)
	resolved    = regexp.MustCompile(`(?m)(\[0x\w+, 0x\w+\)|<unresolved>)$|cu_offset = \w+`)
)

// withoutAddresses takes out what the reference gets wrong. lists_test.go holds that against other sources.
func withoutAddresses(dump string) string {
	return misresolved.ReplaceAllStringFunc(dump, func(s string) string { return resolved.ReplaceAllString(s, "") })
}

func TestFixturesMatchReference(t *testing.T) {
	const cases = `^(clang|gcc)-c(xx)?-v\d(-(O2|dwarf64|gc-lld|gdbindex|macros|pubnames|split|dwp-.*|split-single-obj|linked-ppc))?$` +
		`|obj-(avr|s390x)$|ldr|cxx-v5-types(-obj)?$|^clang.*split-(types|dwarf64)$`
	for _, name := range testenv.Fixtures(t, cases) {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			r := allBut()
			if strings.HasPrefix(name, "gcc") {
				r = allBut(Loc, LocLists, GNUPubtypes) // the reference misreads them
			}
			input := testenv.Fixture(t, name)
			split, _ := filepath.Glob(filepath.Join(filepath.Dir(input), "[ai]*.dw[op]"))
			for _, path := range append(split, input) {
				matchReference(t, path, r)
			}
		})
	}
}

func assemble(t *testing.T, name string) string {
	t.Helper()
	out := filepath.Join(t.TempDir(), name+".o")
	testenv.Run(t, "llvm-mc-19", "-filetype=obj", "-triple=x86_64", "-o", out, filepath.Join("testdata", name+".s"))
	return out
}

func TestRareInputsMatchReference(t *testing.T) {
	for _, name := range []string{"lines", "tables", "lists"} {
		t.Run(name, func(t *testing.T) { matchReference(t, assemble(t, name), allBut()) })
	}
}

func TestCompiledMacrosMatchReference(t *testing.T) {
	dir := testenv.Build(t, `
		clang-19 -c -gdwarf-4 -fdebug-macro m.c -o macinfo.o
		clang-19 -c -gdwarf-5 -gsplit-dwarf -fdebug-macro m.c -o split.o
		gcc -shared -gdwarf-4 -g3 m.c -o gnu.so
		gcc -c -gdwarf-4 -gsplit-dwarf -g3 m.c -o gnusplit.o`,
		map[string]string{"m.c": "#define LIMIT 12\n#undef LIMIT\nint x;\n"}, "clang-19", "gcc")
	for _, name := range []string{"macinfo.o", "split.dwo", "gnu.so"} {
		matchReference(t, filepath.Join(dir, name), only(Macro))
	}
	if got := dump(t, filepath.Join(dir, "gnusplit.dwo"), only(Macro)); !strings.Contains(got, "lineno: 1 macro: LIMIT 12\n") {
		t.Errorf("LIMIT is not defined in\n%s", got)
	}
}

func TestManyEmptyMacroListsAreNoHole(t *testing.T) {
	const count = 12
	got := dump(t, dt.ELF{}.With(".debug_macinfo", make([]byte, count)).File(t), only(Macro))
	if strings.Count(got, "0x000000") != count {
		t.Errorf("got\n%s", got)
	}
}

func TestOffsetsMatchReference(t *testing.T) {
	starts := regexp.MustCompile(`(?m)^(?:debug_line\[)?(0x[0-9a-f]{8})(?:\]|: )$`)
	for name, kind := range map[string]Kind{"gcc-c-v4": Line, "clang-c-v4": Loc, "clang-c-v5": LocLists} {
		input, r := testenv.Fixture(t, name), only(kind)
		found := starts.FindAllStringSubmatch(referenceDump(t, input, r), -1)
		r.Offsets[kind] = new(hex(t, found[len(found)-1][1]))
		matchReference(t, input, r)
	}
}

func TestAllLeavesOutAbsentSections(t *testing.T) {
	headings := regexp.MustCompile(`(?m)^\S+ contents:$`)
	for _, name := range []string{"gcc-cxx-v4-types", "clang-c-v5-split-single-obj"} {
		input := testenv.Fixture(t, name)
		got, want := dump(t, input, Request{All: true}), runReference(t, "--all", input)
		if got, want := headings.FindAllString(got, -1), headings.FindAllString(want, -1); !slices.Equal(got, want) {
			t.Errorf("%s: got %q, want %q", name, got, want)
		}
	}
}

func TestSourcesMatchReference(t *testing.T) {
	for _, name := range []string{"gcc-c-v4-compdir", "gcc-cxx-v5-types", "clang-cxx-v5-split"} {
		input := testenv.Fixture(t, name)
		got := capture(t, input, func(w *text.Writer, p *program.Program) { Sources(w, p, false) })
		sameText(t, got, testenv.Run(t, llvm, "--show-sources", input))
	}
}

func TestLineJSONMatchesReference(t *testing.T) {
	input, r := testenv.Fixture(t, "gcc-c-v4-compdir"), only(Line)
	var got, want, paths []string
	for _, m := range regexp.MustCompile(`(?m)^(0x\w{16}) +(\d+) +(\d+) +(\d+) .*`).FindAllStringSubmatch(referenceDump(t, input, r), -1) {
		want = append(want, fmt.Sprintf("%#x %s %s %s %v", hex(t, m[1]), m[2], m[3], m[4], strings.Contains(m[0], "is_stmt")))
	}
	r.JSON = true
	for line := range strings.Lines(dump(t, input, r)) {
		var record struct {
			Kind, Address      string
			Line, Column, File int
			IsStmt             bool `json:"is_stmt"`
			Files              []struct{ Path string }
		}
		if err := json.Unmarshal([]byte(line), &record); err != nil {
			t.Fatalf("%v in %s", err, line)
		}
		for _, f := range record.Files {
			paths = append(paths, f.Path)
		}
		if record.Kind == "line_row" {
			got = append(got, fmt.Sprint(record.Address, " ", record.Line, record.Column, record.File, record.IsStmt))
		}
	}
	if len(want) == 0 || !slices.Equal(got, want) {
		t.Errorf("got rows %q, want %q", got, want)
	}
	if !slices.Contains(paths, "/build/src/types.h") {
		t.Errorf("the paths are %q", paths)
	}
}

type countingWriter struct{ size int }

func (c *countingWriter) Write(b []byte) (int, error) {
	c.size += len(b)
	return len(b), nil
}

func FuzzDump(f *testing.F) {
	for _, name := range []string{"clang-c-v5-pubnames", "clang-c-v5-gdbindex", "gcc-c-v4", "gcc-c-v5-O2", "clang-c-v5-split-single-obj"} {
		data, err := os.ReadFile(testenv.Fixture(f, name))
		if err != nil {
			f.Fatal(err)
		}
		f.Add(data, true)
		f.Add(data, false)
	}
	f.Fuzz(func(t *testing.T, data []byte, variant bool) {
		p, err := program.New(t.Context(), "input", bytes.NewReader(data), int64(len(data)), program.Options{MaxBytes: 1 << 20})
		if err != nil {
			return
		}
		defer p.Close()
		var out countingWriter
		w, r := text.NewWriter(&out, false, func(error) {}), allBut()
		r.Verbose = variant
		Dump(p.Meter(t.Context()), w, p, r)
		Sources(w, p, variant)
		if w.Flush(); out.size > 1000*len(data)+1<<20 {
			t.Errorf("%d bytes of output from %d", out.size, len(data))
		}
	})
}

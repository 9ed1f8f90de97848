package addresses_test

import (
	"bytes"
	"context"
	"debug/dwarf"
	"debug/elf"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/dwarfdump/dwarfdump/internal/dev/testenv"
	"github.com/dwarfdump/dwarfdump/loader"
)

func open(t testing.TB, config loader.Config, file string) *loader.File {
	t.Helper()
	if config.DebugDirs == nil {
		config.DebugDirs = []string{}
	}
	f, err := config.Open(context.Background(), file)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { f.Close() })
	return f
}

func openFixture(t testing.TB, name string) *loader.File {
	t.Helper()
	return open(t, loader.Config{DebugDirs: []string{testenv.DebugDir(t, name)}}, testenv.Fixture(t, name))
}

// stack gives frames as "leaf a.c:22 < middle a.c:27", without parameters or directories.
func stack(frames []loader.Frame) string {
	var parts []string
	for _, f := range frames {
		name, _, _ := strings.Cut(f.Function, "(")
		parts = append(parts, fmt.Sprintf("%s %s:%d", name, f.File[strings.LastIndexByte(f.File, '/')+1:], f.Line))
	}
	return strings.Join(parts, " < ")
}

// stackAt gives "unknown" for ErrNotFound.
func stackAt(t *testing.T, f *loader.File, at loader.Address) string {
	t.Helper()
	frames, err := f.FramesAt(at)
	if errors.Is(err, loader.ErrNotFound) {
		return "unknown"
	} else if err != nil {
		t.Fatal(err)
	}
	return stack(frames)
}

func wantStack(t *testing.T, f *loader.File, addr uint64, want string) {
	t.Helper()
	if got := stackAt(t, f, loader.Address{Offset: addr}); got != want {
		t.Errorf("at %#x: got %q, want %q", addr, got, want)
	}
}

func symbolsOf(t *testing.T, file string) []elf.Symbol {
	t.Helper()
	e, err := elf.Open(file)
	if err != nil {
		t.Fatal(err)
	}
	defer e.Close()
	symbols, err := e.Symbols()
	if err != nil {
		t.Fatal(err)
	}
	return symbols
}

func addressOf(t *testing.T, file, name string) uint64 {
	t.Helper()
	symbols := symbolsOf(t, file)
	i := slices.IndexFunc(symbols, func(s elf.Symbol) bool { return s.Name == name })
	if i < 0 {
		t.Fatalf("%s has no symbol %s", file, name)
	}
	return symbols[i].Value
}

// In every build, compute calls middle on line 34 of a.c, and that calls leaf on line 27.
func TestEveryFixture(t *testing.T) {
	for _, name := range testenv.Fixtures(t, "^(gcc|clang)") {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			f := openFixture(t, name)
			sites, err := f.InlineSites("leaf")
			if err != nil || len(sites) != 1 {
				t.Fatalf("got %d sites, %v; want 1", len(sites), err)
			}
			site := sites[0]
			if got, want := stack(site.Callers), "middle a.c:27 < compute a.c:34"; got != want {
				t.Errorf("callers: got %q, want %q", got, want)
			}
			statements, err := f.Addresses("a.c", 23)
			if err != nil {
				t.Fatal(err)
			}
			at := statements[0]
			if !slices.ContainsFunc(site.Ranges, func(r loader.Range) bool {
				return r.Start.Section == at.Section && r.Start.Offset <= at.Offset && at.Offset < r.End.Offset
			}) {
				t.Errorf("line 23 is at %v, outside %v", at, site.Ranges)
			}
			frames, err := f.FramesAt(at)
			if got, want := stack(frames), "leaf a.c:23 < middle a.c:27 < compute a.c:34"; got != want {
				t.Fatalf("at %v: got %q, %v; want %q", at, got, err, want)
			}
			if frames[0].Entry != site.Entry || frames[2].Entry.Tag() != dwarf.TagSubprogram || !frames[1].Inlined || frames[2].Inlined {
				t.Errorf("wrong entries or flags in %+v", frames)
			}
		})
	}
}

// llvm-symbolizer takes the outermost frame's name from the symbols, so that name is not compared.
func TestAgainstSymbolizer(t *testing.T) {
	cases := testenv.Fixtures(t, `^(gcc-c-v2|gcc-c-v5-O2|gcc-cxx-v5-lto|clang-cxx-v5-lto|clang-c-v5-linked-.*|clang-cxx-v4)$`)
	for _, name := range append(cases, "go", "rust") {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			testenv.Tool(t, "llvm-symbolizer-19")
			file := testenv.Fixture(t, name)
			var asked []uint64
			for _, s := range symbolsOf(t, file) {
				for off := uint64(0); elf.ST_TYPE(s.Info) == elf.STT_FUNC && off < s.Size; off += 1 + s.Size/16 {
					asked = append(asked, s.Value+off)
				}
			}
			var sample []uint64
			args := []string{"--no-demangle", "--output-style=JSON", "-e", file}
			for i := 0; i < len(asked); i += 1 + len(asked)/1000 {
				sample, args = append(sample, asked[i]), append(args, fmt.Sprintf("%#x", asked[i]))
			}
			type position struct {
				FunctionName, FileName  string
				Line, Column, StartLine int
			}
			var answers []struct{ Symbol []position }
			if err := json.Unmarshal([]byte(testenv.Run(t, "llvm-symbolizer-19", args...)), &answers); err != nil || len(answers) == 0 {
				t.Fatalf("got %d answers, %v", len(answers), err)
			}
			f := openFixture(t, name)
			for i, answer := range answers {
				frames, err := f.Frames(sample[i])
				if err != nil {
					t.Fatal(err)
				}
				var got []position
				for _, frame := range frames {
					got = append(got, position{frame.LinkageName, frame.File, frame.Line, frame.Column, frame.StartLine})
				}
				// Only Go's own table has some lines of a wrapper. TestStrippedTwin of package gojudge judges those.
				if last := len(got) - 1; name == "go" && len(answer.Symbol) == len(got) {
					want := &answer.Symbol[last]
					if want.StartLine == 0 {
						want.StartLine = got[last].StartLine
					}
					if want.Line == 0 && got[last].Line == 1 {
						want.FileName, want.Line = got[last].FileName, 1
					}
				}
				for _, list := range [][]position{got, answer.Symbol} {
					list[len(list)-1].FunctionName = ""
					for j := range list {
						list[j].FileName = path.Clean(list[j].FileName)
					}
				}
				if diff := cmp.Diff(answer.Symbol, got); diff != "" {
					t.Fatalf("at %#x (-llvm +ours):\n%s", sample[i], diff)
				}
			}
		})
	}
}

func TestConcurrentQueries(t *testing.T) {
	f := openFixture(t, "gcc-c-v5-split-O2")
	var group sync.WaitGroup
	for range 8 {
		group.Go(func() {
			statements, err := f.Addresses("a.c", 23)
			if err != nil {
				t.Error(err)
				return
			}
			frames, err := f.Frames(statements[0].Offset)
			sites, siteErr := f.InlineSites("middle")
			if len(frames) != 3 || len(sites) != 1 {
				t.Errorf("got %d frames and %d sites, want 3 and 1: %v", len(frames), len(sites), errors.Join(err, siteErr))
			}
		})
	}
	group.Wait()
}

func TestMisses(t *testing.T) {
	f := openFixture(t, "gcc-c-v5-O2")
	line := func(file string, line int) error { _, err := f.Addresses(file, line); return err }
	sites := func(name string) error { _, err := f.InlineSites(name); return err }
	_, unknown := f.Frames(0xdead0000)
	for want, err := range map[string]error{
		"address 0xdead0000":         unknown,
		"are 23 and 26":              line("a.c", 25),
		`source file ".c"`:           line(".c", 22),
		`a.c"?`:                      line("elsewhere/a.c", 22),
		`function "midle"`:           sites("midle"),
		`inlined calls of "compute"`: sites("compute"),
		`function "g_point"`:         sites("g_point"),
	} {
		if !errors.Is(err, loader.ErrNotFound) || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want ErrNotFound with %q", err, want)
		}
	}
}

func FuzzQueries(f *testing.F) {
	for _, name := range []string{"gcc-c-v5-O2", "gcc-c-v4-obj-sections", "clang-c-v5-split-single-obj", "clang-c-v5-obj-powerpc64", "gcc-cxx-v5-lto", "gcc-c-v5-archive"} {
		data, err := os.ReadFile(testenv.Fixture(f, name))
		if err != nil {
			f.Fatal(err)
		}
		f.Add(data, uint64(0x1096))
	}
	f.Fuzz(func(t *testing.T, data []byte, addr uint64) {
		file, err := loader.NewFile(bytes.NewReader(data), int64(len(data)))
		if err != nil {
			return
		}
		defer file.Close()
		asked, _ := file.Addresses("a.c", 22)
		sites, _ := file.InlineSites("leaf")
		for _, site := range sites {
			asked = append(asked, site.Ranges[0].Start)
		}
		for function, err := range file.Functions() {
			if err == nil {
				calls, _ := function.InlinedCalls()
				for _, f := range append(calls, function) {
					asked = append(asked, f.Ranges[0].Start, f.PrologueEnd)
				}
			}
		}
		for r, err := range file.FrameRanges() {
			last := loader.Address{Section: r.End.Section, Offset: r.End.Offset - 1}
			if frames, _ := file.FramesAt(last); err == nil && r.Start.Section == "" && !slices.Equal(frames, r.Frames) {
				t.Errorf("at %v: the range has %+v, and Frames %+v", last, r.Frames, frames)
			}
		}
		symbols, _ := file.Symbols("main")
		for _, s := range symbols {
			asked = append(asked, s.Address)
		}
		if at, err := file.AddressOf(loader.Mapping{End: 1 << 20}, addr); err == nil {
			asked = append(asked, at)
		}
		for _, at := range append(asked, loader.Address{Offset: addr}, loader.Address{Section: ".text"}) {
			if found, err := file.SymbolsAt(at); (err == nil) == (len(found) == 0) {
				t.Errorf("the symbols at %v: got %+v, %v", at, found, err)
			}
			frames, err := file.FramesAt(at)
			if (err == nil) == (len(frames) == 0) || len(frames) > 0 && frames[len(frames)-1].Inlined {
				t.Errorf("at %v: got %+v, %v", at, frames, err)
			}
		}
	})
}

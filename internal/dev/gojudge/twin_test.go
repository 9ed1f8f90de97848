package gojudge

import (
	"cmp"
	"debug/dwarf"
	"errors"
	"path/filepath"
	"reflect"
	"runtime"
	"slices"
	"sort"
	"strings"
	"testing"

	"github.com/dwarfdump/dwarfdump/internal/dev/testenv"
	"github.com/dwarfdump/dwarfdump/loader"
)

// TestStrippedTwin holds what Go's own table tells of a stripped program to what the DWARF tells of the same program.
func TestStrippedTwin(t *testing.T) {
	for name, c := range map[string]struct{ env, flags, tool string }{
		"amd64":       {env: "GOARCH=amd64", tool: "go"},
		"unoptimised": {env: "GOARCH=amd64", flags: "-gcflags='all=-N -l'", tool: "go"},
		"arm64":       {env: "GOARCH=arm64", tool: "go"},
		"386":         {env: "GOARCH=386", tool: "go"},
		"cgo":         {env: "CGO_ENABLED=1", tool: "gcc"},
		// A program that uses cgo only through the standard library is linked by Go, which lists the C functions in its table.
		"cgo linked by Go": {env: "CGO_ENABLED=1", flags: "-tags=noc", tool: "gcc"},
	} {
		t.Run(name, func(t *testing.T) {
			if c.tool == "gcc" && runtime.GOOS != "linux" {
				t.Skip("gcc makes ELF files only on Linux")
			}
			t.Parallel()
			dir := buildTwins(t, c.env, c.flags, c.tool)
			full, stripped := openTwin(t, dir, "full"), openTwin(t, dir, "stripped")
			functions := compareTwinFunctions(t, full, stripped)
			compareTwinRanges(t, full, stripped, functions)
			compareTwinNames(t, full, stripped)
			compareTwinLines(t, full, stripped)
			compareRowsOfData(t, full, stripped, functions)
			wantEachResultOnce(t, full)
		})
	}
}

// For MIPS, which is also big-endian, Go's DWARF marks the end of no prologue.
func TestTwinsWithoutMarkedPrologues(t *testing.T) {
	t.Parallel()
	dir := testenv.Build(t, `export GOOS=linux GOARCH=mips GOFLAGS=; go build -o full m.go; go build -ldflags='-s -w' -o stripped m.go`,
		map[string]string{"m.go": "package main\n\nfunc main() { println(1) }"}, "go")
	full, stripped := openTwin(t, dir, "full"), openTwin(t, dir, "stripped")
	want, _ := full.FunctionsNamed("main.main")
	got, err := stripped.FunctionsNamed("main.main")
	if len(want) != 1 || len(got) != 1 || got[0].PrologueEnd != want[0].PrologueEnd || got[0].PrologueEnd == got[0].Start || got[0].Line != 3 {
		t.Errorf("got %+v, %v, and with DWARF %+v", got, err, want)
	}
}

// wantEachResultOnce checks the variables of a function with a defer statement, whose results the compiler writes twice.
func wantEachResultOnce(t *testing.T, full *loader.File) {
	copies, err := full.FunctionsNamed("main.guarded")
	if err != nil {
		t.Fatal(err)
	}
	variables, err := copies[0].Entry.Variables()
	if results := slices.DeleteFunc(variables, func(v loader.Variable) bool { return !v.Result }); len(results) != 1 || results[0].Name != "n" {
		t.Errorf("main.guarded has the one result n, but got %+v, %v", results, err)
	}
}

func buildTwins(t *testing.T, env, flags, tool string) (dir string) {
	testenv.Tool(t, tool)
	return build{env, flags}.compileTwins(t, "testdata/twin")
}

func openTwin(t *testing.T, dir, name string) *loader.File {
	f, err := loader.Open(filepath.Join(dir, name))
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { f.Close() })
	return f
}

// A twinCopy is what both twins must say of a copy of a function. Origin numbers the origins in order of appearance.
type twinCopy struct {
	Name, File   string
	Line, Origin int
	Start        loader.Address
	Ranges       []loader.Range
	Inlined      bool
}

func twinCopies(t *testing.T, functions []loader.Function) (copies []twinCopy) {
	origins := map[loader.Origin]int{}
	for _, fn := range functions {
		origin, err := fn.Origin()
		if err != nil {
			t.Fatal(err)
		}
		if _, known := origins[origin]; !known {
			origins[origin] = len(origins)
		}
		copies = append(copies, twinCopy{fn.Name, fn.File, fn.Line, origins[origin], fn.Start, fn.Ranges, fn.Inlined})
	}
	return copies
}

// compareTwinFunctions returns the Go functions of the full twin, in order of address.
func compareTwinFunctions(t *testing.T, full, stripped *loader.File) []loader.Function {
	var bodies, all [2][]loader.Function
	for i, f := range []*loader.File{full, stripped} {
		for fn, err := range f.Functions() {
			if err != nil {
				t.Fatal(err)
			}
			if unit, _ := fn.Entry.Unit(); fn.Entry == (loader.Entry{}) || unit.Language == langGo {
				bodies[i] = append(bodies[i], fn)
			}
		}
		slices.SortFunc(bodies[i], func(a, b loader.Function) int { return cmp.Compare(a.Start.Offset, b.Start.Offset) })
		for _, fn := range bodies[i] {
			calls, err := fn.InlinedCalls()
			if err != nil {
				t.Fatal(err)
			}
			all[i] = append(append(all[i], fn), calls...)
		}
	}
	want, got := twinCopies(t, all[0]), twinCopies(t, all[1])
	if len(got) != len(want) || len(want) < 2000 {
		t.Fatalf("got %d copies of functions, want %d", len(got), len(want))
	}
	for i := range want {
		if !reflect.DeepEqual(got[i], want[i]) {
			t.Fatalf("got  %+v\nwant %+v", got[i], want[i])
		}
	}
	// The table does not mark the end of a prologue. In compiled code that has a frame, the answer is the end of the first unwind row.
	for i, fn := range bodies[1] {
		var row loader.UnwindRow
		if err := full.Unwind(fn.Start, &row); err != nil {
			t.Fatal(err)
		}
		const longestInstruction = 12 // of those that make a frame; DWARF marks the start of that instruction
		hasFrame := row.End.Offset+1 < fn.Ranges[0].End.Offset && filepath.Ext(fn.File) != ".s"
		if hasFrame && bodies[0][i].PrologueEnd == fn.Start && row.End.Offset-fn.Start.Offset > longestInstruction {
			t.Errorf("%s: with DWARF, the prologue ends before it has begun", fn.Name)
		}
		if hasFrame && fn.PrologueEnd != row.End || !hasFrame && fn.PrologueEnd != fn.Start {
			t.Errorf("%s at %v: the prologue ends at %v, and the first row at %v", fn.Name, fn.Start, fn.PrologueEnd, row.End)
		}
	}
	return bodies[0]
}

const langGo = 0x16

func compareTwinRanges(t *testing.T, full, stripped *loader.File, functions []loader.Function) {
	var ranges [2][]loader.FrameRange
	for i, f := range []*loader.File{full, stripped} {
		for r, err := range f.FrameRanges() {
			if err != nil {
				t.Fatal(err)
			}
			outermost := &r.Frames[len(r.Frames)-1]
			if _, isGo := slices.BinarySearchFunc(functions, outermost.Start.Offset, func(fn loader.Function, start uint64) int {
				return cmp.Compare(fn.Start.Offset, start)
			}); !isGo {
				continue
			}
			for j := range r.Frames {
				r.Frames[j].Entry = loader.Entry{}
			}
			ranges[i] = append(ranges[i], r)
		}
	}
	want, got := ranges[0], ranges[1]
	for i := 0; i < min(len(got), len(want)); i++ {
		// Now and then the compiler writes no row of DWARF for the no-op that marks an inlined call.
		if i+2 < len(got) && got[i+1].End == want[i].End && isMarkOf(got[i+1].Frames, got[i+2].Frames) {
			got[i].End = got[i+1].End
			got = slices.Delete(got, i+1, i+2)
		}
		// The table lacks the position of a call that initializes a global. The runtime prints that of the initializer.
		last := len(want[i].Frames) - 1
		if outermost := &want[i].Frames[last]; last > 0 && len(got[i].Frames) == last+1 && strings.HasSuffix(outermost.Function, ".init") &&
			got[i].Frames[last].File == "<autogenerated>" {
			outermost.File, outermost.Line = "<autogenerated>", 1
		}
		if !reflect.DeepEqual(got[i], want[i]) {
			t.Fatalf("got  %+v\nwant %+v", got[i], want[i])
		}
	}
	if len(got) != len(want) || len(want) < 20_000 {
		t.Errorf("got %d ranges, want %d", len(got), len(want))
	}
}

// isMarkOf reports whether mark has the position of a call that is inlined at next.
func isMarkOf(mark, next []loader.Frame) bool {
	return len(next) > len(mark) && slices.Equal(mark, next[len(next)-len(mark):])
}

func compareTwinNames(t *testing.T, full, stripped *loader.File) {
	for _, name := range []string{"main.double", "double", "counter.add", "(*Mutex).Lock", "Unlock", "main.largest", "largest[int]",
		"main.guarded-range1", "main.main.func1", "json.Marshal", "runtime.memmove", "runtime.args", "main.missing"} {
		want, wantErr := full.FunctionsNamed(name)
		got, err := stripped.FunctionsNamed(name)
		if !reflect.DeepEqual(twinCopies(t, got), twinCopies(t, want)) || errors.Is(err, loader.ErrNotFound) != (wantErr != nil) {
			t.Errorf("copies of %s: got %+v, %v\nwant %+v, %v", name, twinCopies(t, got), err, twinCopies(t, want), wantErr)
		}
		wantSites, wantErr := full.InlineSites(name)
		sites, err := stripped.InlineSites(name)
		for i := range wantSites {
			wantSites[i].Entry = loader.Entry{}
			for j := range wantSites[i].Callers {
				wantSites[i].Callers[j].Entry = loader.Entry{}
			}
		}
		if !reflect.DeepEqual(sites, wantSites) || errors.Is(err, loader.ErrNotFound) != (wantErr != nil) {
			t.Errorf("inlined calls of %s: got %+v, %v\nwant %+v, %v", name, sites, err, wantSites, wantErr)
		}
	}
	if copies, err := stripped.FunctionsNamed("guarded"); len(copies) != 1 || copies[0].Line != 25 || filepath.Base(copies[0].File) != "main.go" {
		t.Errorf("guarded is declared at main.go:25, but got %+v, %v", copies, err)
	}
	// Package internal/sync has a Mutex too.
	for _, f := range []*loader.File{full, stripped} {
		copies, err := f.FunctionsNamed("sync.(*Mutex).Lock")
		if err != nil || slices.ContainsFunc(copies, func(fn loader.Function) bool { return fn.Name != "sync.(*Mutex).Lock" }) {
			t.Errorf("a whole import path must hide other packages, but got %+v, %v", twinCopies(t, copies), err)
		}
	}
	if near, err := stripped.Suggest("gaurded"); !slices.Contains(near, "guarded") {
		t.Errorf("names like gaurded: got %q, %v", near, err)
	}
}

// compareTwinLines checks Addresses. The table does not mark statements, so it gives the start of each run of a line's code. The
// same lines must have code, and each statement must lie in such a run.
func compareTwinLines(t *testing.T, full, stripped *loader.File) {
	var runs []loader.FrameRange
	for r := range full.FrameRanges() {
		runs = append(runs, r)
	}
	runOf := func(at loader.Address) loader.Address {
		return runs[sort.Search(len(runs), func(i int) bool { return runs[i].End.Offset > at.Offset })].Start
	}
	withCode := 0
	for _, file := range []string{"main.go", "sync/mutex.go", "json/encode.go"} {
		for line := 2; line < 700; line++ {
			statements, wantErr := full.Addresses(file, line)
			got, err := stripped.Addresses(file, line)
			if errors.Is(err, loader.ErrNotFound) != (wantErr != nil) && !isInitializer(full, statements) {
				t.Errorf("%s:%d: got %v, %v, and with DWARF %v, %v", file, line, got, err, statements, wantErr)
			}
			for _, at := range statements {
				if frames, _ := full.FramesAt(at); frames[0].Line == line && !slices.Contains(got, runOf(at)) {
					t.Errorf("%s:%d: got %v, without the code at %v", file, line, got, at)
				}
			}
			for _, at := range got {
				if frames, _ := full.FramesAt(at); frames[0].Line != line || runOf(at) != at {
					t.Errorf("%s:%d: got %v, which is not where code of that line starts", file, line, at)
				}
			}
			withCode += min(len(got), 1)
		}
	}
	if withCode < 200 {
		t.Errorf("only %d lines have code", withCode)
	}
}

// compareRowsOfData checks that debug/dwarf finds a row at the start of each function, and that the first two rows of each are right.
func compareRowsOfData(t *testing.T, full, stripped *loader.File, functions []loader.Function) {
	data, rows := must(full.DWARF()), map[uint64][]dwarf.LineEntry{} // by the start of their sequence
	for units := data.Reader(); ; units.SkipChildren() {
		root := must(units.Next())
		if root == nil {
			break
		}
		var row dwarf.LineEntry
		var sequence []dwarf.LineEntry
		for lines := must(data.LineReader(root)); lines != nil && lines.Next(&row) == nil; {
			if sequence = append(sequence, row); row.EndSequence {
				rows[sequence[0].Address], sequence = sequence, nil
			}
		}
	}
	for _, fn := range functions {
		sequence := rows[fn.Start.Offset]
		if len(sequence) < 2 {
			t.Fatalf("%s has no row at its start", fn.Name)
		}
		for _, row := range sequence[:min(2, len(sequence)-1)] {
			if want := must(stripped.Frames(row.Address))[0]; row.Line != want.Line || filepath.Base(row.File.Name) != filepath.Base(want.File) {
				t.Errorf("%s at %#x: got %s:%d, want %s:%d", fn.Name, row.Address, row.File.Name, row.Line, want.File, want.Line)
			}
		}
	}
}

// isInitializer reports whether the addresses of a line lie in a package's initializer, where the table lacks the lines of calls.
func isInitializer(f *loader.File, addresses []loader.Address) bool {
	return len(addresses) > 0 && !slices.ContainsFunc(addresses, func(at loader.Address) bool {
		frames, _ := f.FramesAt(at)
		return !strings.HasSuffix(frames[len(frames)-1].Function, ".init")
	})
}

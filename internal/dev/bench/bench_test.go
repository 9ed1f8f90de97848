package main

import (
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	"github.com/dwarfdump/dwarfdump/internal/dev/testenv"
)

func TestTargets(t *testing.T) {
	ten := 10.0
	ours := median([]sample{{9, 100}, {2, 300}, {1, 50}})
	for i, c := range []struct {
		target target
		peer   sample
		met    bool
	}{
		{faster(3), sample{6, 1}, true},
		{faster(3), sample{5, 1}, false},
		{withinSeconds(2), sample{}, true},
		{withinSeconds(1.9), sample{}, false},
		{withinMiB(100), sample{}, true},
		{withinMiB(99), sample{}, false},
		{costs(2, 2), sample{1, 50}, true},
		{costs(2, 2), sample{0.9, 50}, false},
		{costs(2, 2), sample{1, 49}, false},
		{growsLinearly(&ten), sample{0.2, 10}, true},
		{growsLinearly(&ten), sample{0.1, 10}, false},
		{growsLinearly(&ten), sample{0.2, 5}, false},
	} {
		row, met := benchmark{targets: []target{c.target}}.row(ours, c.peer)
		if met != c.met || strings.HasSuffix(row, "| yes |") != c.met {
			t.Errorf("case %d: got %s, want met = %t", i, row, c.met)
		}
	}
}

func TestGeneratedProgram(t *testing.T) {
	for _, name := range []string{"nice", "clang-19", "ld.lld-19", "llvm-dwp-19"} {
		testenv.Tool(t, name)
	}
	dir := t.TempDir()
	if err := buildProgram(dir, 1, 2); err != nil {
		t.Fatal(err)
	}
	// Each unit has its own types and its share of the records, and all use State, Span and Vector<int>.
	// The two units have three records in common.
	const want = 2*(privateTypes+sharedInUnit) + 3 - 3
	for _, path := range []string{programPath(dir, unsplit, 2), programPath(dir, withDWP, 2) + ".dwp"} {
		if got := strings.Count(testenv.Run(t, "llvm-dwarfdump-19", path), "Type Unit:"); got != want {
			t.Errorf("%s has %d type units, want %d", path, got, want)
		}
	}
}

func TestGiantUnit(t *testing.T) {
	dir := t.TempDir()
	if err := writeGiant(dir, smallUnitCount); err != nil {
		t.Fatal(err)
	}
	for name, want := range map[string]int{oneUnit: 1, smallUnits: smallUnitCount} {
		dump := testenv.Run(t, "llvm-dwarfdump-19", filepath.Join(dir, name))
		units, functions := strings.Count(dump, "DW_TAG_compile_unit"), strings.Count(dump, "DW_TAG_subprogram")
		if units != want || functions != smallUnitCount {
			t.Errorf("%s has %d functions in %d units, want %d in %d", name, functions, units, smallUnitCount, want)
		}
	}
}

func TestPeakMemoryIsTheJobsOwn(t *testing.T) {
	if runtime.GOOS != "linux" {
		t.Skip("needs GNU time")
	}
	testenv.Tool(t, "/usr/bin/time")
	w := workspace{scratch: t.TempDir()}
	large, small, err := w.race(benchmark{ours: command("dd", "if=/dev/zero", "bs=32M", "count=1"), peer: command("true"), runs: 1})
	if err != nil || large.mib < 32 || small.mib > 4 {
		t.Errorf("dd with a 32 MiB buffer took %v, true took %v, error %v", large, small, err)
	}
	if _, err := w.measure(command("false")); err == nil {
		t.Error("a failing job gave a sample")
	}
}

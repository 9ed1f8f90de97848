package main

import (
	"errors"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/dwarfdump/dwarfdump/internal/dev/testenv"
)

const llvm = "llvm-dwarfdump-19"

type outcome struct {
	Stdout string
	Status int
}

func outcomeOf(t *testing.T, dir, tool string, args []string) outcome {
	t.Helper()
	cmd := exec.Command(testenv.Tool(t, tool), args...)
	cmd.Dir = dir
	out, err := cmd.Output()
	if _, exited := errors.AsType[*exec.ExitError](err); err != nil && !exited {
		t.Fatal(err)
	}
	return outcome{string(out), cmd.ProcessState.ExitCode()}
}

// sameAsLLVM runs both tools in dir, and requires the same output and status.
func sameAsLLVM(t *testing.T, dir, command string) {
	t.Helper()
	args := strings.Fields(command)
	if diff := cmp.Diff(outcomeOf(t, dir, llvm, args), outcomeOf(t, dir, "dwarfdump", args)); diff != "" {
		t.Errorf("%s (-llvm +ours):\n%s", command, diff)
	}
}

func TestFlagsMatchLLVM(t *testing.T) {
	relatives := []string{"", "-c", "-p -v --debug-types", "-cp -r 1", "-r 1", "-p --parent-recurse-depth=1", "-p --parent-recurse-depth=0", "-cp --diff"}
	cases := map[string][]string{
		"clang-cxx-v5": {"-r 0", "-r 2", "--diff -F", "-xi -n ^G_P", "-n _ZNK3geo6Circle4areaEv", "-u -n main", "--uuid", "--arch=i386",
			"--apple-names", "--find-all-apple", "--debug-info=0xc --debug-info", "--debug-info=0xd", "--lookup=0x99999",
			"--lookup=0x1011 -p", "--lookup=0x1011 -c -F", "--show-sources", "--show-section-sizes"},
		"clang-cxx-v5-types":     {"--summarize-types"},
		"clang-cxx-v4-types":     {"--summarize-types --debug-types", "--debug-types=0x1e -p"},
		"clang-cxx-v4-types-obj": {"--debug-types=0x17"},
		"clang-cxx-v5-split":     {"--dwo -r 1", "--dwo --debug-info=0x1a -p", "--dwo --lookup=0x1011"},
		"clang-c-v5-dwp-llvm":    {"-r 0 input.dwp"},
		"gcc-c-v5-archive":       {"-n Point", "--show-sources", "--show-section-sizes"},
		"gcc-c-v5-zlib":          {"--show-section-sizes"},
	}
	for _, flags := range relatives {
		cases["clang-cxx-v5"] = append(cases["clang-cxx-v5"], "-n Inner "+flags, "--debug-info=0x31e "+flags)
	}
	for name, commands := range cases {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			for _, command := range commands {
				sameAsLLVM(t, filepath.Dir(testenv.Fixture(t, name)), command+" input")
			}
		})
	}
}

func TestLookupMatchesLLVM(t *testing.T) {
	rows := regexp.MustCompile(`(?m)^(0x\w+) .* is_stmt$`)
	for _, name := range []string{"gcc-c-v2", "gcc-c-v5-O2", "gcc-cxx-v5-lto", "clang-cxx-v5", "clang-c-v5-linked-ppc"} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			input := testenv.Fixture(t, name)
			addresses := rows.FindAllStringSubmatch(testenv.Run(t, llvm, "--debug-line", input), -1)
			if len(addresses) < 5 {
				t.Fatalf("only %d rows", len(addresses))
			}
			for i := 0; i < len(addresses); i += 1 + len(addresses)/10 {
				sameAsLLVM(t, filepath.Dir(input), "input --lookup="+addresses[i][1])
			}
		})
	}
}

// The dump shows the rows that the file records, without those that answers add at the starts of Go's functions.
func TestLinesOfGoMatchLLVM(t *testing.T) {
	t.Parallel()
	sameAsLLVM(t, filepath.Dir(testenv.Fixture(t, "go")), "--debug-line input")
}

func TestFindMatchesNameIndex(t *testing.T) {
	dir := testenv.Build(t, "clang-19 -x c++ -g -gpubnames -O1 -shared -fPIC a.c -o input", map[string]string{"a.c": `
		namespace geo { enum Color { RED }; struct Box { int area() const; static int made; int side; }; }
		int geo::Box::made; thread_local geo::Color color; const int limit = 9;
		static int twice(int n) { static int calls; calls++; return calls * n; }
		int geo::Box::area() const { const int step = 3; int sum = twice(side); return sum * step + limit; }`}, "clang-19")
	for _, names := range []string{"geo", "Color", "RED", "Box", "made", "side", "color", "limit", "twice", "calls", "sum", "step", "int",
		"_ZNK3geo3Box4areaEv -p", "twice -f area -f twice"} {
		sameAsLLVM(t, dir, "input -f "+names)
	}
}

package gojudge

import (
	"fmt"
	"strings"
	"testing"

	"github.com/dwarfdump/dwarfdump/internal/dev/testenv"
)

// A build is a way to compile a program for Linux. Its fields are text for the shell.
//
// The standard library is compiled anew for each GOARCH, experiment and "all=" flag, which is most of what these tests
// cost with an empty build cache. So they keep to five builds of it: amd64 and arm64, each optimised or not, and 386.
type build struct{ env, flags string }

const unoptimised = "-gcflags='all=-N -l'"

// run runs a command of the go tool in the directory source, and returns what it prints.
func (b build) run(t *testing.T, source, command string) string {
	testenv.Tool(t, "go")
	if strings.Contains(b.env, "CGO_ENABLED=1") {
		testenv.Tool(t, "gcc")
	}
	if strings.Contains(b.env, "GOARCH=386") { // it also stands for the releases that write DWARF 4
		b.env += " GOEXPERIMENT=nodwarf5"
	}
	return testenv.Run(t, "bash", "-c", fmt.Sprintf("GOOS=linux GOFLAGS=-buildvcs=false CGO_ENABLED=0 %s go -C %q %s %s", b.env, source, command, b.flags))
}

// compile returns a new directory that holds the program under the name "full".
func (b build) compile(t *testing.T, source string) (dir string) {
	dir = t.TempDir()
	b.run(t, source, fmt.Sprintf("build -o %q/full", dir))
	return dir
}

// compileTwins is compile, and adds the same code without DWARF under the name "stripped".
func (b build) compileTwins(t *testing.T, source string) (dir string) {
	dir = b.compile(t, source)
	b.run(t, source, fmt.Sprintf("build -o %q/stripped -ldflags='-s -w'", dir))
	return dir
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

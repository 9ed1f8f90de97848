package gsym_test

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/dwarfdump/dwarfdump/internal/dev/testenv"
	"github.com/dwarfdump/dwarfdump/loader"
	"github.com/dwarfdump/dwarfdump/loader/gsym"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func openProgram(t testing.TB, config loader.Config, path string) *loader.File {
	t.Helper()
	f, err := config.Open(t.Context(), path)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { f.Close() })
	return f
}

func convert(t testing.TB, f *loader.File) []byte {
	t.Helper()
	var out bytes.Buffer
	if err := gsym.Write(&out, f); err != nil {
		t.Fatal(err)
	}
	return out.Bytes()
}

func save(t testing.TB, data []byte) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), "saved.gsym")
	if err := os.WriteFile(path, data, 0o666); err != nil {
		t.Fatal(err)
	}
	return path
}

// stack returns the frames as lines of "function file:line".
func stack(frames []loader.Frame) string {
	var b strings.Builder
	for _, f := range frames {
		fmt.Fprintf(&b, "%s %s:%d\n", f.Function, f.File, f.Line)
	}
	return b.String()
}

// readByLLVM returns the stack that llvm-gsymutil gives for each address, with names as they are stored.
func readByLLVM(t *testing.T, path string, addresses []uint64) []string {
	t.Helper()
	var requests strings.Builder
	for _, addr := range addresses {
		fmt.Fprintf(&requests, "%#x %s\n", addr, path)
	}
	cmd := exec.Command(testenv.Tool(t, "llvm-gsymutil-19"), "--addresses-from-stdin")
	cmd.Stdin = strings.NewReader(requests.String())
	frame := regexp.MustCompile(`^(?:0x\w+:| {19}) (.*?)(?: \+ \d+)?(?: @ (.*:\d+))?(?: \[inlined\])?$`)
	var stacks []string
	for answer := range strings.SplitSeq(strings.TrimRight(string(must(cmd.Output())), "\n"), "\n\n") {
		var b strings.Builder
		for line := range strings.SplitSeq(answer, "\n") {
			switch m := frame.FindStringSubmatch(line); {
			case m == nil:
				t.Fatalf("llvm-gsymutil printed %q", line)
			case strings.HasPrefix(m[1], "error: "):
			case m[2] == "":
				fmt.Fprintf(&b, "%s :0\n", m[1])
			default:
				fmt.Fprintf(&b, "%s %s\n", m[1], m[2])
			}
		}
		stacks = append(stacks, b.String())
	}
	if len(stacks) != len(addresses) {
		t.Fatalf("llvm-gsymutil gave %d answers for %d addresses", len(stacks), len(addresses))
	}
	return stacks
}

// checkWritten converts f, and holds the first and the last address of each range, and the next one, against f itself.
// LLVM must read the same from the result as we do.
func checkWritten(t *testing.T, f *loader.File) {
	path := save(t, convert(t, f))
	demangled, stored := must(gsym.Open(path)), must(gsym.Config{NoDemangle: true}.Open(path))
	defer demangled.Close()
	defer stored.Close()
	if got, want := must(demangled.BuildID()), must(f.BuildID()); !bytes.Equal(got, want) {
		t.Errorf("the UUID is %x, want %x", got, want)
	}
	var addresses []uint64
	for r, err := range f.FrameRanges() {
		if err != nil {
			t.Fatal(err)
		}
		addresses = append(addresses, r.Start.Offset, r.End.Offset-1, r.End.Offset)
	}
	addresses = slices.Compact(addresses)
	for _, addr := range addresses {
		want, wantErr := f.Frames(addr)
		got, err := demangled.Frames(addr)
		if len(want) == 1 && len(got) == 1 && want[0].Entry == (loader.Entry{}) && want[0].Function != "" && want[0].Start == got[0].Start {
			at := must(f.FramesAt(want[0].Start)) // padding goes by its function's name, and not by the symbol's
			want[0].Function = at[len(at)-1].Function
		}
		if stack(got) != stack(want) || errors.Is(err, loader.ErrNotFound) != errors.Is(wantErr, loader.ErrNotFound) {
			t.Fatalf("at %#x got\n%s%v\nwant\n%s%v", addr, stack(got), err, stack(want), wantErr)
		}
	}
	const mostForLLVM = 20_000
	addresses = addresses[:min(len(addresses), mostForLLVM)]
	for i, want := range readByLLVM(t, path, addresses) {
		if got, _ := stored.Frames(addresses[i]); stack(got) != want {
			t.Fatalf("at %#x we read\n%sand LLVM\n%s", addresses[i], stack(got), want)
		}
	}
}

var unlinked = regexp.MustCompile(`obj|ldr|archive`)

func TestWrittenFilesAnswerAsTheProgramDoes(t *testing.T) {
	for _, name := range append(slices.DeleteFunc(testenv.Fixtures(t, "."), unlinked.MatchString), "go", "rust") {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			checkWritten(t, openProgram(t, loader.Config{DebugDirs: []string{testenv.DebugDir(t, name)}}, testenv.Fixture(t, name)))
		})
	}
}

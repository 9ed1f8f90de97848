package gsym_test

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"runtime"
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
		if len(want) == 1 && len(got) == 1 && want[0].Entry == (loader.Entry{}) && want[0].Function != "" && want[0].Start.Offset >= got[0].Start.Offset {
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

func TestStrippedGoIsWrittenFromItsOwnTable(t *testing.T) {
	dir := testenv.Build(t, `go build -ldflags='-s -w' -o stripped s.go`, map[string]string{"s.go": `package main

func twice(n int) int { return sum(n, n) }

//go:noinline
func sum(a, b int) int { return a + b }

func main() { println(twice(4)) }
`}, "go")
	f := openProgram(t, loader.Config{}, filepath.Join(dir, "stripped"))
	checkWritten(t, f)
	g, main := must(gsym.Config{}.New("stripped", convert(t, f))), must(f.Symbols("main.main"))[0]
	want := fmt.Sprintf("main.twice %s/s.go:3\nmain.main %[1]s/s.go:8\n", dir)
	for offset := range main.Size {
		if stack(must(g.Frames(main.Address.Offset+offset))) == want {
			return
		}
	}
	t.Errorf("no address of main has\n%s", want)
}

func TestNamesNeedNotBeUTF8(t *testing.T) {
	dir := testenv.Build(t, "gcc -g -O1 -fdebug-prefix-map=$PWD=/src -shared -nostdlib a.c", map[string]string{"a.c": `#line 7 "caf\351.c"
static inline __attribute__((always_inline)) int twice(int n) { return 2 * n; }
int f(int n) __asm__("d\351j\340");
int f(int n) { return twice(n); }
`}, "gcc")
	f := openProgram(t, loader.Config{}, filepath.Join(dir, "a.out"))
	got, err := must(gsym.Config{}.New("a.gsym", convert(t, f))).Frames(must(f.Symbols("d\xe9j\xe0"))[0].Address.Offset)
	if want := "twice /src/caf\xe9.c:7\nd\xe9j\xe0 /src/caf\xe9.c:9\n"; stack(got) != want {
		t.Errorf("got %q, %v, want %q", stack(got), err, want)
	}
}

func TestCodeOfAnOverlappingSymbolIsNotPadding(t *testing.T) {
	dir := testenv.Build(t, "gcc -g -fno-toplevel-reorder -shared -nostdlib a.c", map[string]string{"a.c": `
void head(void) { __asm__(".type tail, %function; tail: nop"); }
__asm__("nop; .size tail, . - tail");
`}, "gcc")
	f := openProgram(t, loader.Config{}, filepath.Join(dir, "a.out"))
	tail := must(f.Symbols("tail"))[0]
	if got, err := must(gsym.Config{}.New("a.gsym", convert(t, f))).Frames(tail.Address.Offset + tail.Size - 1); err != nil || got[0].Function != "tail" {
		t.Errorf("%v, %v", got, err)
	}
}

func TestOutputDependsOnlyOnTheProgram(t *testing.T) {
	path := testenv.Fixture(t, "rust")
	want := convert(t, openProgram(t, loader.Config{}, path))
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(7))
	if got := convert(t, openProgram(t, loader.Config{NoDemangle: true}, path)); !bytes.Equal(got, want) {
		t.Error("the number of cores, or NoDemangle, changes the file")
	}
}

func TestLongBuildIDIsCut(t *testing.T) {
	id := bytes.Repeat([]byte{1, 2, 3, 4}, 8)
	dir := testenv.Build(t, fmt.Sprintf("gcc -g -Wl,--build-id=0x%x a.c", id), map[string]string{"a.c": "int main(void) { return 0; }"}, "gcc")
	g, err := gsym.Config{BuildID: id}.New("a.gsym", convert(t, openProgram(t, loader.Config{}, filepath.Join(dir, "a.out"))))
	if err != nil || !bytes.Equal(must(g.BuildID()), id[:20]) {
		t.Errorf("%v, %v", g, err)
	}
}

func TestIncompleteInputIsRefused(t *testing.T) {
	dir := testenv.Build(t, `
		gcc -g -c a.c -o a.o; ar rc a.a a.o; gcc a.c -o bare; gcc -g -gsplit-dwarf a.c -o split; rm split*.dwo
		gcc -g a.c -o whole; objcopy --only-keep-debug whole gone; objcopy -g --add-gnu-debuglink=gone whole linked; rm gone
		printf '\377%.0s' {1..40} > junk; objcopy --update-section .debug_line=junk whole damaged
		echo 'int data = 1;' | gcc -g -shared -nostdlib -xc - -o data`,
		map[string]string{"a.c": "int main(void) { return 0; }"}, "gcc", "ar", "objcopy")
	isMissing := func(err error) bool { return errors.As(err, new(*loader.MissingError)) }
	says := func(text string) func(error) bool {
		return func(err error) bool { return strings.Contains(err.Error(), text) }
	}
	for _, c := range []struct {
		file      string
		is        func(error) bool
		isAllowed bool // with AllowMissing
	}{
		{"a.o", says("object file"), false},
		{"a.a", says("archive"), false},
		{"data", says("no code"), false},
		{"damaged", func(err error) bool { return errors.As(err, new(*loader.FormatError)) }, false},
		{"bare", func(err error) bool { return errors.Is(err, loader.ErrNoDWARF) }, true},
		{"split", isMissing, true},
		{"linked", isMissing, true},
	} {
		var out bytes.Buffer
		path := filepath.Join(dir, c.file)
		if err := gsym.Write(&out, openProgram(t, loader.Config{}, path)); err == nil || !c.is(err) || !says(path)(err) || out.Len() > 0 {
			t.Errorf("%s: %v, and %d bytes", c.file, err, out.Len())
		}
		f := openProgram(t, loader.Config{AllowMissing: true}, path)
		if err := gsym.Write(&out, f); (err == nil) != c.isAllowed {
			t.Errorf("%s with AllowMissing: %v", c.file, err)
		} else if c.isAllowed {
			frames, err := must(gsym.Config{}.New("out", out.Bytes())).Frames(must(f.Symbols("main"))[0].Address.Offset)
			if err != nil || frames[0].Function != "main" {
				t.Errorf("%s with AllowMissing: %v, %v", c.file, frames, err)
			}
		}
	}
}

func TestWriteReturnsTheCauseOfItsFailure(t *testing.T) {
	f := openProgram(t, loader.Config{}, testenv.Fixture(t, "gcc-c-v5"))
	_, closed := io.Pipe()
	closed.Close()
	if err := gsym.Write(closed, f); !errors.Is(err, io.ErrClosedPipe) {
		t.Errorf("to a closed pipe: %v", err)
	}
	ended, cancel := context.WithCancel(t.Context())
	cancel()
	if err := gsym.Write(io.Discard, f.WithContext(ended)); !errors.Is(err, context.Canceled) {
		t.Errorf("after the context has ended: %v", err)
	}
	f.Close()
	if err := gsym.Write(io.Discard, f); !errors.Is(err, os.ErrClosed) {
		t.Errorf("after Close: %v", err)
	}
}

package main

import (
	"bytes"
	"debug/elf"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/dwarfdump/dwarfdump/internal/dev/testenv"
)

// linkAs returns the path of a link to the command that has that name, alone in its directory.
func linkAs(t *testing.T, name string) string {
	t.Helper()
	self, err := os.Executable()
	if err != nil {
		t.Fatal(err)
	}
	link := filepath.Join(t.TempDir(), name)
	if err := os.Symlink(self, link); err != nil {
		t.Skip(err)
	}
	return link
}

type transcript struct {
	stdout, stderr string
	status         int
}

// converse runs a program with that input. Arguments of the form NAME=VALUE before it set variables.
func converse(t *testing.T, input string, command ...string) transcript {
	t.Helper()
	env := os.Environ()
	for strings.Contains(command[0], "=") {
		env, command = append(env, command[0]), command[1:]
	}
	var stdout, stderr bytes.Buffer
	cmd := exec.Command(command[0], command[1:]...)
	cmd.Env, cmd.Stdin, cmd.Stdout, cmd.Stderr = env, strings.NewReader(input), &stdout, &stderr
	err := cmd.Run()
	if _, exited := errors.AsType[*exec.ExitError](err); err != nil && !exited {
		t.Fatal(err)
	}
	return transcript{stdout.String(), stderr.String(), cmd.ProcessState.ExitCode()}
}

// symbolsOf returns the symbols of a kind that have a size.
func symbolsOf(t *testing.T, path string, kind elf.SymType) (found []elf.Symbol) {
	t.Helper()
	f, err := elf.Open(path)
	if err != nil {
		t.Fatal(err)
	}
	defer f.Close()
	all, err := f.Symbols()
	if err != nil {
		t.Fatal(err)
	}
	for _, s := range all {
		if elf.ST_TYPE(s.Info) == kind && s.Size > 0 {
			found = append(found, s)
		}
	}
	if len(found) == 0 {
		t.Fatalf("%s has no %v", path, kind)
	}
	return found
}

func addressOf(t *testing.T, path, function string) uint64 {
	t.Helper()
	for _, s := range symbolsOf(t, path, elf.STT_FUNC) {
		if s.Name == function {
			return s.Value
		}
	}
	t.Fatalf("%s has no %s", path, function)
	return 0
}

// eachAddress returns a line in that format for every third byte of each function.
func eachAddress(t *testing.T, path, format string) string {
	var lines strings.Builder
	for _, s := range symbolsOf(t, path, elf.STT_FUNC) {
		for offset := uint64(0); offset < s.Size; offset += 3 {
			fmt.Fprintf(&lines, format+"\n", s.Value+offset)
		}
	}
	return lines.String()
}

func sameAs(t *testing.T, real, ours, input string, args ...string) {
	t.Helper()
	want := converse(t, input, append([]string{testenv.Tool(t, real)}, args...)...)
	got := converse(t, input, append([]string{ours}, args...)...)
	if want.stdout == "" || got.status != want.status {
		t.Errorf("%s %v: status %d, want %d\n%s%s", real, args, got.status, want.status, got.stderr, want.stderr)
	}
	if diff := cmp.Diff(want.stdout, got.stdout); diff != "" {
		t.Errorf("%s %v (-theirs +ours):\n%.1500s", real, args, diff)
	}
}

// cloned has a function that GCC clones and splits, an inlined call, discriminators and data.
const cloned = `#include <stdlib.h>
template <class T> struct Box;
volatile long sink;
static int hidden[4] = {1, 2, 3, 4};
namespace app {
int counter[3];
inline __attribute__((always_inline)) long leaf(long x) { return x * sink + hidden[x & 3]++; }
__attribute__((noinline)) void spin(long n, Box<Box<int>> *) {
	for (long i = 0; i < n; i++) sink += leaf(i);
}
static __attribute__((noinline)) int scale(int a, int b) { if (a > 100) abort(); return a * b + sink; }
}
int main(int argc, char **) { app::spin(argc, nullptr); return app::counter[argc] + app::scale(argc, 3); }
`

func TestAsLLVMSymbolizer(t *testing.T) {
	t.Parallel()
	program := filepath.Join(testenv.Build(t, "g++ -g -O2 s.cc", map[string]string{"s.cc": cloned}, "g++"), "a.out")
	symbolizer, addr2line := linkAs(t, "llvm-symbolizer-19"), linkAs(t, "llvm-addr2line")
	const odd = "no address\n\n,\n12zz\n0\nmain\nmain+0x10\nmain+4\nDATA 0\n"
	asked := eachAddress(t, program, "%#x") + odd
	for _, flags := range []string{
		"", "-pas", "--verbose", "--no-inlines --verbose -a", "--output-style=GNU --no-inlines", "--output-style=JSON",
		"--output-style JSON -p --print-source-context-lines=2", "-f=short --relativenames", "--functions=none -p",
		"-demangle=false --inlining=false", "--print-source-context-lines=3", "-s --relativenames", "--relativenames -s",
	} {
		sameAs(t, "llvm-symbolizer-19", symbolizer, asked, append(strings.Fields(flags), "--obj="+program)...)
	}
	for _, flags := range []string{"-e", "-fe", "-fipCe"} {
		sameAs(t, "llvm-addr2line-19", addr2line, eachAddress(t, program, "%x")+odd, flags, program)
	}
	// With -a the comma is echoed: see TestAsTheKernelsFaddr2lineCallsIt.
	sameAs(t, "llvm-addr2line-19", addr2line, eachAddress(t, program, "%x")+strings.Replace(odd, ",\n", "", 1), "-afipCe", program)
	sameAs(t, "llvm-symbolizer-19", symbolizer, eachAddress(t, program, "0x1%08x"), "-ae", program, "--adjust-vma=0x100000000")
	main := fmt.Sprint(addressOf(t, program, "main"))
	sameAs(t, "llvm-symbolizer-19", symbolizer, "", "-e", program, "--output-style=JSON", main, "0")
	sameAs(t, "llvm-symbolizer-19", symbolizer, "", "-pe", program, "--output-style=JSON", main, "0")

	t.Run("several files", func(t *testing.T) {
		var code, data string
		for _, name := range []string{"clang-cxx-v5", "clang-c-v5-linked-ppc", "clang-cxx-v5-dwp-llvm-types"} {
			path := testenv.Fixture(t, name)
			code += eachAddress(t, path, `CODE "`+path+`" %#x`)
			for _, s := range symbolsOf(t, path, elf.STT_OBJECT) {
				// LLVM finds no declaration of a static member, nor any in a split unit.
				if strings.HasPrefix(s.Name, "g_") && !strings.Contains(name, "dwp") {
					data += fmt.Sprintf("DATA FILE:%s %d\n", path, s.Value+s.Size-1)
				}
			}
		}
		asked := code + data
		sameAs(t, "llvm-symbolizer-19", symbolizer, asked, "--demangle", "--inlines", "--default-arch=x86_64")
		sameAs(t, "llvm-symbolizer-19", symbolizer, code, "--relativenames", "-f=short")
		sameAs(t, "llvm-symbolizer-19", symbolizer, asked, "--inlining", "-demangle=false", "--output-style=JSON")
	})
	t.Run("as addr2line", func(t *testing.T) {
		// GNU's names for functions without a linkage name depend on what it was asked before.
		ours := linkAs(t, "addr2line")
		for _, s := range symbolsOf(t, program, elf.STT_FUNC) {
			if !strings.HasSuffix(s.Name, ".cold") {
				sameAs(t, "addr2line", ours, "", "-Cfe", program, fmt.Sprintf("%x", s.Value))
			}
		}
	})
}

func TestAsAddr2line(t *testing.T) {
	t.Parallel()
	ours := linkAs(t, "x86_64-linux-gnu-addr2line")
	// Version 4, since addr2line 2.40 misreads the file names of version 5.
	dir := testenv.Build(t, `gcc -gdwarf-4 -O2 -c s.c; gcc -gdwarf-4 -O2 -m32 -nostdlib -shared -fPIC s.c -o i386`,
		map[string]string{"s.c": "int spin(int n) { return n * n; }\nint main(int n) {\nreturn spin(n) + 1; }"}, "gcc")
	for _, path := range []string{testenv.Fixture(t, "gcc-c-v4"), testenv.Fixture(t, "clang-c-v4"), filepath.Join(dir, "i386")} {
		asked := eachAddress(t, path, "%016x") + ",\n\nffffffffffffffff\n1ffffffffffffffff\nmain\nmain+10\n"
		for _, flags := range []string{"-e", "-aif -e", "-Cpsafi --exe", "--func --pretty -e"} {
			sameAs(t, "addr2line", ours, asked, append(strings.Fields(flags), path)...)
		}
	}
	object := filepath.Join(dir, "s.o")
	sameAs(t, "addr2line", ours, "", "-fe", object, "0", "4")
	sameAs(t, "addr2line", ours, "", "-aife", object, "-j", ".text.startup", "0", "4000")
	sameAs(t, "addr2line", ours, "", "-afe", testenv.Fixture(t, "gcc-c-v4"), "--section=.text", "0", "0x10 and more")
}

func TestDropInsGoOnAfterABadFile(t *testing.T) {
	t.Parallel()
	good, dir := testenv.Fixture(t, "gcc-c-v5"), t.TempDir()
	whole, err := os.ReadFile(good)
	if err != nil {
		t.Fatal(err)
	}
	info := testenv.Section(t, good, ".debug_info")
	damaged := bytes.Replace(whole, info, bytes.Repeat([]byte{0xfe}, len(info)), 1)
	at := addressOf(t, good, "compute")
	symbolizer, addr2line := linkAs(t, "llvm-symbolizer"), linkAs(t, "addr2line")
	for name, content := range map[string][]byte{"absent": nil, "text": []byte("text"), "cut": whole[:200], "damaged": damaged} {
		bad := filepath.Join(dir, name)
		if content != nil {
			if err := os.WriteFile(bad, content, 0o666); err != nil {
				t.Fatal(err)
			}
		}
		got := converse(t, fmt.Sprintf("%[1]s %[3]d\n%[1]s %[3]d\n%[2]s %[3]d\n", bad, good, at), symbolizer)
		if !strings.HasPrefix(got.stdout, "??\n??:0:0\n\n??\n??:0:0\n\ncompute\n") || got.status != 0 ||
			strings.Count(got.stderr, "\n") != 1 || !strings.Contains(got.stderr, bad) {
			t.Errorf("llvm-symbolizer on %s: %+v", name, got)
		}
		got = converse(t, fmt.Sprintf("%x\n,\n%[1]x\n", at), addr2line, "-fe", bad)
		if got.stdout != strings.Repeat("??\n??:0\n", 3) || strings.Count(got.stderr, "\n") != 1 {
			t.Errorf("addr2line on %s: %+v", name, got)
		}
	}
}

func TestDropInsRefuseFlagsByName(t *testing.T) {
	t.Parallel()
	for name, flags := range map[string][]string{
		"addr2line":       {"--json", "-x", "--demangle=java", "--target=pe-i386", "--section=.absent", "--verbose"},
		"llvm-symbolizer": {"--filter-markup", "--dwp=x", "--output-style=XML", "--functions=long", "--use-symbol-table=false"},
	} {
		link := linkAs(t, name)
		for _, flag := range flags {
			got := converse(t, "0\n", "PATH="+filepath.Dir(link), link, "-e", testenv.Fixture(t, "gcc-c-v5"), flag)
			named, value, _ := strings.Cut(flag, "=")
			if got.status != 1 || got.stdout != "" || !strings.HasPrefix(got.stderr, name+": ") ||
				!strings.Contains(got.stderr, named) && !strings.Contains(got.stderr, value) {
				t.Errorf("%s %s: %+v", name, flag, got)
			}
		}
	}
}

func TestDropInFindsABuildID(t *testing.T) {
	t.Parallel()
	dir := testenv.DebugDir(t, "gcc-c-v5-buildid")
	found, _ := filepath.Glob(filepath.Join(dir, ".build-id", "*", "*.debug"))
	if len(found) != 1 {
		t.Fatalf("debug files: %v", found)
	}
	id := filepath.Base(filepath.Dir(found[0])) + strings.TrimSuffix(filepath.Base(found[0]), ".debug")
	ours, flag := linkAs(t, "llvm-symbolizer"), "--debug-file-directory="+dir
	sameAs(t, "llvm-symbolizer-19", ours, eachAddress(t, found[0], "%#x"), flag, "--build-id="+id)
	sameAs(t, "llvm-symbolizer-19", ours, eachAddress(t, found[0], "BUILDID:"+id+" %#x")+"BUILDID:abcd 0\n", flag)
}

// The command itself demangles D, and takes add for a name. The tools that it stands in for do neither.
func TestDropInsKeepTheirReadingOfNames(t *testing.T) {
	t.Parallel()
	dir := testenv.Build(t, "gdc -g app.d", map[string]string{
		"app.d": "module app; int get(int k) { return k; } extern(C) int add() { return 0; } int main() { return get(add()); }" +
			"struct Api {} __gshared { int count, app; long wide; int* pointer; Api api; } immutable int fixed = 1;",
	}, "gdc")
	program := filepath.Join(dir, "a.out")
	requests, variables := []string{"add"}, []string{}
	for line := range strings.Lines(testenv.Run(t, "nm", program)) {
		if strings.HasSuffix(line, " _Dmain\n") || strings.Contains(line, " _D3app3get") {
			requests = append(requests, "0x"+strings.Fields(line)[0])
		} else if strings.Contains(line, " _D3app") {
			variables = append(variables, "DATA 0x"+strings.Fields(line)[0])
		}
	}
	variables = append(variables, "-e", program)
	declarations := regexp.MustCompile(`(?m)^.*:.*\n`) // LLVM finds none for D
	got, want := converse(t, "", append([]string{linkAs(t, "llvm-symbolizer")}, variables...)...), testenv.Run(t, "llvm-symbolizer-19", variables...)
	if declarations.ReplaceAllString(got.stdout, "") != declarations.ReplaceAllString(want, "") || !strings.Contains(want, "app.count") {
		t.Errorf("got\n%s\nwant\n%s", got.stdout, want)
	}
	for name, tool := range map[string]string{"addr2line": "addr2line", "llvm-symbolizer": "llvm-symbolizer-19"} {
		arguments := slices.Concat([]string{"-C", "-f", "-e", program}, requests)
		got, want := converse(t, "", append([]string{linkAs(t, name)}, arguments...)...), testenv.Run(t, tool, arguments...)
		if got.stdout != want || !strings.Contains(want, "_D3app3get") {
			t.Errorf("%s: got\n%s\nwant\n%s", name, got.stdout, want)
		}
	}
}

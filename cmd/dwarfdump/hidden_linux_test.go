package main

import (
	"bufio"
	"fmt"
	"math/bits"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/dwarfdump/dwarfdump/internal/dev/testenv"
)

// These tests hold the stand-ins to one rule: their user is never worse off than with the tools that they hide.

const twoFunctions = `__attribute__((visibility("hidden"))) int table[4];
static inline __attribute__((always_inline)) int inner(int a) { return table[a]; }
int start(int a) {
	int local[2] = {a, a};
	return inner(local[1]);
}
`

// listedAddress returns the address of a symbol, which may have an underscore in front, in a file of any format.
func listedAddress(t *testing.T, path, name string) string {
	t.Helper()
	return "0x" + regexp.MustCompile(`(?m)^(\w+) \w _?` + name + `$`).FindStringSubmatch(testenv.Run(t, "llvm-nm-19", path))[1]
}

func TestOtherFormatsGoToTheHiddenTool(t *testing.T) {
	t.Parallel()
	dir := testenv.Build(t, `gcc -g -shared s.c -o elf
		clang-19 --target=x86_64-w64-mingw32 -g -c s.c -o coff; ld.lld-19 -m i386pep -e start coff -o pe.exe
		clang-19 --target=arm64-apple-macos -g -c s.c -o 'mach o'
		clang-19 --target=wasm32 -g -c s.c -o wasm`, map[string]string{"s.c": twoFunctions}, "gcc", "clang-19", "ld.lld-19")
	var asked string
	for _, name := range []string{"elf", "pe.exe", "elf", "coff", "mach o", "wasm", "elf", "pe.exe"} {
		path := filepath.Join(dir, name)
		asked += fmt.Sprintf("'%[1]s' %[2]s\nFRAME '%[1]s' %[2]s\n'%[1]s' start+0x14\n", path, listedAddress(t, path, "start"))
	}
	pe, elf := filepath.Join(dir, "pe.exe"), filepath.Join(dir, "elf")
	asked += fmt.Sprintf("DATA %s %s\n%[1]s %[3]s\n'%[4]s/mach o:arm64' 0\n", pe, listedAddress(t, pe, "table"), "0x7ffffffffffffffd", dir)
	symbolizer, addr2line := linkAs(t, "llvm-symbolizer-19"), linkAs(t, "llvm-addr2line-19")
	for _, flags := range []string{
		"-a", "-p", "-pa --inlining=false", "--verbose -demangle=false", "--output-style GNU --print-source-context-lines=3",
		"--output-style=JSON", "--output-style=JSON -p",
	} {
		sameAs(t, "llvm-symbolizer-19", symbolizer, asked, strings.Fields(flags)...)
	}
	sameAs(t, "llvm-symbolizer-19", symbolizer, strings.Repeat(asked, 20)) // a batch that is printed on every core
	sameAs(t, "llvm-addr2line-19", addr2line, asked, "-fp")
	sameAs(t, "llvm-addr2line-19", addr2line, asked)
	inPE, inELF := listedAddress(t, pe, "start"), listedAddress(t, elf, "start")
	sameAs(t, "llvm-symbolizer-19", symbolizer, "", "--output-style=JSON", pe+" "+inPE, "-p", elf+" "+inELF, pe+" "+inPE)
	sameAs(t, "llvm-symbolizer-19", symbolizer, "FRAME "+inELF+"\n"+inELF+"\n", "-e", elf)
	sameAs(t, "llvm-symbolizer-19", symbolizer, "{{{symbol:_Z1fv}}}\n", "--filter-markup")
	sameAs(t, "addr2line", linkAs(t, "addr2line"), inPE+"\n", "-fe", pe)

	// LLVM 19 knows neither of these flags, and cannot look up a variable by its name.
	got := converse(t, fmt.Sprintf("DATA %s table\n%[1]s %s\n", pe, inPE), symbolizer, "--disable-gsym", "--use-symbol-table")
	if !strings.HasPrefix(got.stdout, "??\n0 0\n??:?\n\nstart\n") || !strings.Contains(got.stderr, pe) {
		t.Errorf("%+v", got)
	}
	if got := converse(t, "", "sh", "-c", fmt.Sprintf("cat %s | %s -e /dev/stdin %s", elf, symbolizer, inELF)); !strings.HasPrefix(got.stdout, "start\n") {
		t.Errorf("from a pipe: %+v", got)
	}
}

func TestStabsGoToTheHiddenAddr2line(t *testing.T) {
	t.Parallel()
	dir := testenv.Build(t, "as --gstabs s.s -o s.o; ld s.o", map[string]string{"s.s": ".globl _start\n_start:\nnop\n"}, "as", "ld")
	got := converse(t, "", linkAs(t, "addr2line"), "-se", dir+"/a.out", listedAddress(t, dir+"/a.out", "start"))
	if got.stdout != "s.s:3\n" {
		t.Errorf("%+v", got)
	}
}

// A caller that ends the process which it started must thereby end the hidden tool.
func TestTheHiddenToolTakesOverTheProcess(t *testing.T) {
	t.Parallel()
	dir := testenv.Build(t, `printf '#!/bin/sh\necho $$\n' > addr2line; chmod +x addr2line`, nil)
	got := converse(t, "", "sh", "-c", "echo $$; PATH="+dir+" exec "+linkAs(t, "addr2line")+" --demangle=java")
	if ids := strings.Fields(got.stdout); len(ids) != 2 || ids[0] != ids[1] {
		t.Errorf("%+v", got)
	}
}

func TestTheHiddenToolIsNeverThisCommand(t *testing.T) {
	t.Parallel()
	link := linkAs(t, "llvm-symbolizer")
	dir := testenv.Build(t, `mkdir copy script broken real; printf 'MZ\0\0' > pe; cp -L `+link+` copy/
		printf '#!/bin/sh\nexec `+link+` "$@"\n' > script/llvm-symbolizer
		printf '#!/bin/sh\nexit 3\n' > broken/llvm-symbolizer
		printf '#!/bin/sh\necho real\n' > real/llvm-symbolizer; chmod +x */*`, nil)
	path := fmt.Sprintf("PATH=%s:%s/copy:%[2]s/script", filepath.Dir(link), dir)
	pe := filepath.Join(dir, "pe")
	if got := converse(t, "", path+":"+dir+"/real", link, "-e", pe, "0"); got.stdout != "real\n" || got.status != 0 {
		t.Errorf("behind a copy and a script: %+v", got)
	}
	if got := converse(t, "", path+":"+dir+"/broken", link, "-e", pe, "0"); got.status != 3 {
		t.Errorf("with a tool that fails: %+v", got)
	}
	good := testenv.Fixture(t, "gcc-c-v5")
	asked := fmt.Sprintf("%s 0\n%[1]s 0\n%s %d\n", pe, good, addressOf(t, good, "compute"))
	for _, path := range []string{"PATH=", path, path + ":" + dir + "/broken"} {
		got := converse(t, asked, path, link)
		if !strings.HasPrefix(got.stdout, "??\n??:0:0\n\n??\n??:0:0\n\ncompute\n") || !strings.Contains(got.stderr, pe) {
			t.Errorf("%s: %+v", path, got)
		}
	}
}

func TestDropInWithFewDescriptors(t *testing.T) {
	t.Parallel()
	dir := testenv.Build(t, `gcc -g -shared s.c -o f; objcopy --only-keep-debug f f.debug; objcopy -g --add-gnu-debuglink=f.debug f
		for i in $(seq 100); do ln f f$i; done`, map[string]string{"s.c": twoFunctions}, "gcc", "objcopy")
	var asked strings.Builder
	at := listedAddress(t, dir+"/f", "start")
	for i := range 3000 {
		fmt.Fprintf(&asked, "%s/f%d %s\n", dir, 1+i%100, at)
	}
	for _, limit := range []string{"16", "64"} {
		got := converse(t, asked.String(), "sh", "-c", "ulimit -n "+limit+"; exec "+linkAs(t, "llvm-symbolizer"))
		if n := strings.Count(got.stdout, "s.c:3"); n != 3000 || got.stderr != "" {
			t.Errorf("%s descriptors: %d answers\n%.300s", limit, n, got.stderr)
		}
	}
}

// startTalking runs a program, and returns a function that sends it a line and reads one.
func startTalking(t *testing.T, command ...string) func(line string) string {
	cmd := exec.Command(command[0], command[1:]...)
	in, _ := cmd.StdinPipe()
	out, _ := cmd.StdoutPipe()
	if err := cmd.Start(); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { in.Close(); cmd.Wait() })
	answers := bufio.NewReader(out)
	return func(line string) string {
		fmt.Fprintln(in, line)
		answer, _ := answers.ReadString('\n')
		return answer
	}
}

func TestDropInsFollowAFileThatChanges(t *testing.T) {
	t.Parallel()
	dir := testenv.Build(t, `for name in old new; do cp s.c $name.c; gcc -g -shared $name.c -o $name; done
		objcopy --only-keep-debug old old.debug; objcopy -g --add-gnu-debuglink=old.debug old stripped`,
		map[string]string{"s.c": twoFunctions}, "gcc", "objcopy")
	at, path := listedAddress(t, dir+"/old", "start"), dir+"/f"
	gnu, llvm := startTalking(t, linkAs(t, "addr2line"), "-se", path), startTalking(t, linkAs(t, "llvm-addr2line"), "-s")
	for _, step := range [][2]string{
		{"true", "??:0"}, {"cp old f", "old.c:3"}, {"touch -d @1 f", "old.c:3"}, {"cp new f", "new.c:3"},
		{"cp old g; mv g f", "old.c:3"}, {"rm f", "old.c:3"}, {"head -c 99 new > f", "??:0"}, {"cat new > f", "new.c:3"},
		{"cp stripped f", "old.c:3"}, {"touch -d @1 old.debug", "old.c:3"}, {"gzip < new > f", "new.c:3"}, {"gzip < old > f", "old.c:3"},
	} {
		testenv.Run(t, "sh", "-c", "cd "+dir+"; "+step[0])
		if a, b := gnu(at), llvm(path+" "+at); a != step[1]+"\n" || b != a {
			t.Errorf("after %s: got %q and %q, want %s", step[0], a, b, step[1])
		}
	}
}

func TestABuildIDIsSoughtAgain(t *testing.T) {
	t.Parallel()
	dir := testenv.Build(t, "gcc -g -shared s.c -Wl,--build-id=0xabcd", map[string]string{"s.c": twoFunctions}, "gcc")
	var requests atomic.Int64
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		switch requests.Add(1) {
		case 1, 2:
			w.WriteHeader(http.StatusServiceUnavailable)
		case 3:
			http.ServeFile(w, r, dir+"/a.out")
		default:
			http.NotFound(w, r)
		}
	}))
	defer server.Close()
	ask := startTalking(t, "env", "DEBUGINFOD_URLS="+server.URL, "DEBUGINFOD_CACHE_PATH="+t.TempDir(), "DEBUGINFOD_RETRY_LIMIT=0",
		linkAs(t, "llvm-addr2line"), "-s")
	var got string
	for _, id := range []string{"abcd", "abcd", "abcd", "ffff", "ffff", "abcd"} {
		got += ask("BUILDID:" + id + " start")
	}
	if got != "??:0\n??:0\ns.c:3\n??:0\n??:0\ns.c:3\n" || requests.Load() != 4 { // the 404 is remembered
		t.Errorf("got %q after %d requests", got, requests.Load())
	}
}

func TestDropInTellsOfAServersFailureButNotOfAMiss(t *testing.T) {
	t.Parallel()
	dir := testenv.Build(t, "gcc -g -shared -s s.c -Wl,--build-id=0xabcd", map[string]string{"s.c": twoFunctions}, "gcc")
	for status, want := range map[int]int{http.StatusServiceUnavailable: 1, http.StatusNotFound: 0} {
		server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(status) }))
		defer server.Close()
		out, err := exec.Command("env", "DEBUGINFOD_URLS="+server.URL, "DEBUGINFOD_CACHE_PATH="+t.TempDir(), "DEBUGINFOD_RETRY_LIMIT=0",
			linkAs(t, "llvm-addr2line"), "-fe", dir+"/a.out", "start", "start").CombinedOutput()
		if err != nil || strings.Count(string(out), "debuginfod: ") != want || strings.Count(string(out), "start\n") != 2 {
			t.Errorf("after the status %d: got %q, %v; want two answers from symbols, and %d messages", status, out, err, want)
		}
	}
}

// LLVM keeps 4 GiB of files open. A deleted file answers only for as long as it is open.
func TestLargeFilesStayOpenByDefault(t *testing.T) {
	if bits.UintSize < 64 {
		t.Skip("the files would not fit the address space")
	}
	t.Parallel()
	dir := testenv.Build(t, "gcc -g -shared s.c -o a; truncate -s 1G a; ln a b; ln a c; ln a d", map[string]string{"s.c": twoFunctions}, "gcc")
	ask := startTalking(t, linkAs(t, "llvm-addr2line"), "-s")
	for _, name := range []string{"a", "b", "c", "d"} {
		ask(dir + "/" + name + " start")
	}
	testenv.Run(t, "rm", dir+"/a")
	if got := ask(dir + "/a start"); got != "s.c:3\n" {
		t.Errorf("got %q", got)
	}
}

// A deleted file answers only for as long as it is open.
func TestCacheSizeClosesFiles(t *testing.T) {
	t.Parallel()
	for size, want := range map[string]string{"0": "??:0\n", "0x10000000": "s.c:3\n"} {
		dir := testenv.Build(t, "gcc -g -shared s.c -o a; cp a b", map[string]string{"s.c": twoFunctions}, "gcc")
		ask := startTalking(t, linkAs(t, "llvm-addr2line"), "-s", "--cache-size="+size)
		ask(dir + "/a start")
		ask(dir + "/b start")
		testenv.Run(t, "rm", dir+"/a", dir+"/b")
		if latest, earlier := ask(dir+"/b start"), ask(dir+"/a start"); latest != "s.c:3\n" || earlier != want {
			t.Errorf("with %s bytes: got %q and %q", size, latest, earlier)
		}
	}
}

func TestAsTheKernelsFaddr2lineCallsIt(t *testing.T) {
	t.Parallel()
	dir := testenv.Build(t, "gcc -g -shared s.c; gcc -g -ffunction-sections -c s.c", map[string]string{"s.c": twoFunctions}, "gcc")
	command := []string{linkAs(t, "llvm-addr2line"), "--functions", "--pretty-print", "--inlines", "--addresses"}
	ask, at := startTalking(t, append(command, "--exe="+dir+"/a.out")...), listedAddress(t, dir+"/a.out", "start")
	if answer, end := ask(at), ask(","); !strings.HasSuffix(answer, ": start at "+dir+"/s.c:3\n") || end != ",\n" {
		t.Errorf("got %q and %q", answer, end)
	}
	got := converse(t, "", append(command, "--exe="+dir+"/s.o", "--section=.text.start", "0x1")...)
	if got.stdout != "0x1: start at "+dir+"/s.c:3\n" {
		t.Errorf("in a section: %+v", got)
	}
}

func TestDropInsOnTagsEmbeddedSourceAndOddPaths(t *testing.T) {
	t.Parallel()
	dir := testenv.Build(t, `clang-19 --target=aarch64-linux-android30 -fsanitize=hwaddress -g -fPIC -c s.c; ld.lld-19 -shared s.o -o tagged
		cp s.c stale.c; clang-19 -g -gembed-source -shared stale.c -o embedded
		sed 's/inner(local/(local/' s.c > lines.c; clang-19 -gline-tables-only -gembed-source -shared lines.c -o lines; rm lines.c
		clang-19 -g -gembed-source -gsplit-dwarf -fPIC -c stale.c; clang-19 -shared stale.o -o split; seq 9 > stale.c
		odd=$(printf 'caf\351\377.c'); { cat s.c | sed 's|$| // '$odd'|'; } > $odd; gcc -gdwarf-4 -shared $odd -o latin1`,
		map[string]string{"s.c": twoFunctions}, "gcc", "clang-19", "ld.lld-19")
	symbolizer := linkAs(t, "llvm-symbolizer")
	tagged := listedAddress(t, dir+"/tagged", "table")
	if strings.HasPrefix(tagged, "0x00") {
		t.Fatalf("%s has no tag", tagged)
	}
	sameAs(t, "llvm-symbolizer-19", symbolizer, "DATA 0x"+tagged[4:]+"\n", "-e", dir+"/tagged")
	sameAs(t, "llvm-symbolizer-19", symbolizer, "DATA "+tagged+"\n", "-e", dir+"/tagged", "--no-untag-addresses")
	for _, name := range []string{"embedded", "lines", "split", "latin1"} {
		path := filepath.Join(dir, name)
		for _, style := range []string{"LLVM", "JSON"} {
			if name != "latin1" || style != "JSON" { // LLVM's JSON must be UTF-8
				sameAs(t, "llvm-symbolizer-19", symbolizer, "start\n"+listedAddress(t, path, "start")+"\n",
					"-e", path, "--print-source-context-lines=3", "--output-style="+style)
			}
		}
	}
	sameAs(t, "addr2line", linkAs(t, "addr2line"), "start\n", "-e", dir+"/latin1")
}

func TestAddr2lineTakesCapitalFlags(t *testing.T) {
	link := linkAs(t, "addr2line")
	for _, flag := range []string{"-V", "-H"} {
		if got, want := converse(t, "", link, flag), converse(t, "", link, strings.ToLower(flag)); got != want || got.status != 0 {
			t.Errorf("%s: %+v", flag, got)
		}
	}
}

func TestFallbackDebugPathKeepsTheUsualDirectory(t *testing.T) {
	t.Parallel()
	got := converse(t, "", linkAs(t, "llvm-symbolizer"), "--fallback-debug-path="+os.TempDir(), "--build-id=abcd", "0")
	if !strings.Contains(got.stderr, os.TempDir()+" or /usr/lib/debug") {
		t.Errorf("%+v", got)
	}
}

package main

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"strings"
	"testing"

	"github.com/dwarfdump/dwarfdump/internal/dev/testenv"
)

// gsymSources are a program whose function work has a cold part and an inlined call, another build, and a program in Go.
var gsymSources = map[string]string{
	"a.c": `#include <stdlib.h>
		volatile int count = 1;
		static inline void bump(void) { count++; }
		__attribute__((noipa)) void work(int x) {
			bump();
			if (x == 7) abort();
			count *= x; count *= x; count *= x;
		}
		static __attribute__((noinline)) int cloned(int x, int unused) { return count + x; }
		int main(int argc, char **argv) { work(argc); return cloned(argc, 1) * 3; }`,
	"b.c":  "int stranger(void) { return 1; }\nint main(void) { return 0; }",
	"s.go": "package main\nfunc main() { println() }",
}

// gsymPrelude builds a.out and a.gsym. Its function try prints the answers, the messages and the status.
const gsymPrelude = `gcc -g -O2 -Wl,--build-id a.c; dwarfdump --gsym -o a.gsym a.out
	try() { "$@" 2>&1 && echo status 0 || echo status $?; }
	at() { echo 0x$(nm ${2:-a.out} | awk -v name=$1 '$3 == name { print $1 }'); }
	size() { printf %#x 0x$(nm -S a.out | awk -v name=$1 '$4 == name { print $2 }'); }
	other() { gcc -g -Wl,--build-id b.c -o other; dwarfdump --gsym -o $1 other; }
	for tool in addr2line llvm-addr2line llvm-symbolizer; do ln -s $(command -v dwarfdump) $tool; done
	work=$(at work)
`

const (
	inWork      = `bump\n\S*a\.c:3:0\nwork\n\S*a\.c:5:0\n\n`
	inWorkDWARF = `bump\n\S*a\.c:3:[1-9]\d*\nwork\n\S*a\.c:5:[1-9]\d*\n\n`
	noFrames    = `\?\?\n\?\?:0:0\n\n`
	notCreated  = `dwarfdump: out: not created, .*\nstatus 1\n`
)

func runGSYMCases(t *testing.T, cases []processCase) {
	t.Parallel()
	for _, c := range cases {
		t.Run(c.name, func(t *testing.T) {
			t.Parallel()
			dir := testenv.Build(t, "", gsymSources, "gcc", "objcopy", "nm", "dwz")
			mustMatch(t, testenv.Run(t, "bash", "-ec", "cd $0; "+gsymPrelude+c.script, dir), "^"+c.want+"$")
			if _, err := os.Stat(dir + "/out"); err == nil || drafts(dir) != nil {
				t.Errorf("a failed run has left its output, or the drafts %q", drafts(dir))
			}
		})
	}
}

func TestWritingGSYM(t *testing.T) {
	const strip = "objcopy --only-keep-debug a.out kept; objcopy -S --add-gnu-debuglink=kept a.out stripped; "
	runGSYMCases(t, []processCase{
		{"over an earlier file, and to a pipe", "other b.gsym; dwarfdump --gsym -o b.gsym a.out; cmp a.gsym b.gsym; dwarfdump --gsym -o - a.out | cmp - a.gsym", ""},
		{"bad command lines", "try dwarfdump --gsym a.out; try dwarfdump --gsym -o out a.out a.out; try dwarfdump --gsym --json -o out a.out",
			`.*needs -o.*\nstatus 1\n.*one FILE, but 2.*\nstatus 1\n.*no JSON form\nstatus 1\n`},
		{"never over an input or a companion", strip + "ln kept hard; ln -s kept soft; cp kept was; for f in stripped kept hard soft; do try dwarfdump --gsym -o $f stripped; done; cmp kept was",
			`(dwarfdump: \w+: cannot write: .* an input.*\nstatus 1\n){4}`},
		{"a debug file that is named or found", strip + `mv kept away; dwarfdump --gsym --debug-file away -o b.gsym stripped; cmp a.gsym b.gsym
			id=$(readelf -n a.out | awk '/Build ID/ { print $3 }'); mkdir -p d/.build-id/${id:0:2}; mv away d/.build-id/${id:0:2}/${id:2}.debug
			dwarfdump --gsym --debug-dir d -o c.gsym stripped; cmp a.gsym c.gsym`, ""},
		{"a missing debug file", strip + "rm kept; try dwarfdump --gsym -o out stripped", `(?s).*cannot find debug file kept.*` + notCreated},
		{"only symbols", "gcc a.c -o plain; try dwarfdump --gsym -o out plain", `(?s).*plain: no debug information.*` + notCreated},
		{"a missing split file", "gcc -g -gsplit-dwarf a.c -o split; rm *.dwo; try dwarfdump --gsym -o out split", `(?s).*cannot find split file.*` + notCreated},
		{"a missing dwz file", "cp a.out twin; dwz -m common a.out twin; rm common; try dwarfdump --gsym -o out a.out", `(?s).*cannot find supplementary file.*` + notCreated},
		{"a damaged unit", "objcopy --dump-section .debug_info=info a.out; head -c 99 info > cut; objcopy --update-section .debug_info=cut a.out; try dwarfdump --gsym -o out a.out",
			`.*a\.out: \.debug_info.*\n` + notCreated},
		{"an object file", "gcc -g -c a.c; try dwarfdump --gsym -o out a.o", `.*a\.o: an object file.*\n` + notCreated},
		{"a full disk", "try dwarfdump --gsym -o /dev/full a.out; (trap '' XFSZ; ulimit -f 0; try dwarfdump --gsym -o out a.out) | cat",
			`.*cannot write: no space.*\nstatus 1\n.*out: cannot write: file too large\n` + notCreated},
		{"stripped Go", "go build -o full s.go; go build -ldflags='-s -w' s.go; try dwarfdump --gsym -o s.gsym s; dwarfdump --symbolize=main.main s.gsym",
			answered + `main\.main\n\S*s\.go:2:0\n\n`},
	})
}

func TestGSYMIsNotWrittenToATerminal(t *testing.T) {
	shown, _ := io.ReadAll(onTerminal(t, exec.Command("dwarfdump", "--gsym", "-o", "-", testenv.Fixture(t, "gcc-c-v5")), "TERM=dumb"))
	mustMatch(t, string(shown), `^dwarfdump: standard output: it is a terminal.*\n$`)
}

func TestGSYMFromADownloadedDebugFile(t *testing.T) {
	t.Parallel()
	dir := testenv.Build(t, "gcc -g -O2 -Wl,--build-id a.c; objcopy --only-keep-debug a.out kept; objcopy -S a.out stripped", gsymSources, "gcc", "objcopy")
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) { http.ServeFile(w, r, dir+"/kept") }))
	defer server.Close()
	script := "dwarfdump --gsym -o a.gsym stripped; dwarfdump --symbolize=%#x a.gsym"
	mustMatch(t, inShell(dir, fmt.Sprintf(script, addressOf(t, dir+"/a.out", "work")), "DEBUGINFOD_URLS="+server.URL, "DEBUGINFOD_CACHE_PATH="+t.TempDir()), "^"+inWork+"$")
}

func TestReadingGSYM(t *testing.T) {
	runGSYMCases(t, []processCase{
		{"from a path and from a pipe", "echo $work | dwarfdump --symbolize a.gsym; cat a.gsym | dwarfdump --symbolize=$work -; dwarfdump --symbolize=$work <(cat a.gsym); try dwarfdump --symbolize=0x9 a.gsym",
			inWork + inWork + inWork + noFrames + answered},
		{"JSON", "dwarfdump --json --symbolize=$work a.gsym", `\{"address":"0x\w+","frames":\[\{"function":"bump".*"line":3,"column":0.*"inlined":true\},\{"function":"work".*\n`},
		{"a name that tells", "dwarfdump --symbolize=main --symbolize=work+0/$(size work) --symbolize=work.cold+0/$(size work.cold) a.gsym",
			`main\n\S*a\.c:10:0\n\n` + inWork + `work\n\S*a\.c:[46]:0\n\n`},
		{"a name that does not", "for name in work work+0x18 work.cold main+0x999 main+0/0x999 count a.c:5 .text+0; do try dwarfdump --symbolize=$name a.gsym | grep -v '^[?]\\|^$'; done",
			`(.*2 functions or pieces of one could be work.*\nstatus 1\n){2}.*cannot tell which piece of work is work\.cold.*\nstatus 1\n.*past the end of main\nstatus 1\n` +
				`.*no piece of main has the size 0x999.*\nstatus 1\n(.*a\.gsym: no function is stored as.*\nstatus 1\n){3}`},
		{"a label inside a function", `printf '.text\n.type f,@function\nf: nop\ninner: nop\nret\n.size f,.-f\n.balign 16\n.type g,@function\ng: ret\n.size g,1\n' > l.s
			gcc -g -shared -nostdlib l.s -o l.so; dwarfdump --gsym -o l.gsym l.so; try dwarfdump --symbolize=inner+1 l.gsym | grep -v '^[?]\|^$'; dwarfdump --symbolize=f+0x1/0x1 l.gsym`,
			`.*no function is stored as "inner".*\nstatus 1\nf\n\S*l\.s:4:0\n\n`},
		{"a function around another", `printf '.type f,@function\n.type g,@function\nf: nop\ng: nop\n.size g,1\n.skip 8,0x90\n.size f,.-f\n' > l.s
			gcc -shared -nostdlib -g b.c l.s -o l.so; dwarfdump --gsym -o l.gsym l.so; try dwarfdump --symbolize=f+4 l.gsym | grep -v '^[?]\|^$'`, `.*could be f,.*\nstatus 1\n`},
		{"a size that takes in the next function", `echo 'void first(void) {} void second(void) {} void third(void) {}' > w.c
			gcc -g -O2 -fno-ipa-icf -shared w.c -o l.so; dwarfdump --gsym -o l.gsym l.so; try dwarfdump --symbolize=first+0x10/0x20 l.gsym | grep -v '^[?]\|^$'`,
			`.*no piece of first has the size 0x20.*another build.*\nstatus 1\n`},
		{"a namesake of a function before a replaced weak one", `echo 'static void f(void) {} __attribute__((weak)) void weak(void) {} void *next(void) { return f; }' > w.c
			echo 'static void f(void) { asm(".skip 20"); } void *weak(void) { return f; }' > s.c; gcc -g -O2 -fno-ipa-icf -fno-toplevel-reorder -falign-functions=16 -shared w.c s.c -o l.so
			dwarfdump --gsym -o l.gsym l.so; try dwarfdump --symbolize=f+0/0x20 l.gsym | grep -v '^[?]\|^$'`, `.*could be f,.*\nstatus 1\n`},
		{"an oops", `echo "RIP: 0010:work+0x0/$(size work)" | dwarfdump --annotate a.gsym`, `RIP.*\n +=> bump at \S*a\.c:3:0 \(inlined\)\n +=> work at \S*a\.c:5:0\n`},
		{"a report's build ID", `id=$(readelf -n a.out | awk '/Build ID/ { print $3 }'); other lib.so.gsym
			for f in a.gsym lib.so.gsym; do echo "#0 0x1 (/x/lib.so+$work) (BuildId: $id)" | dwarfdump --annotate $f 2>&1; done`,
			`#0.*\n +=> bump.*\n +=> work.*\n#0.*\ndwarfdump: lib\.so\.gsym has the build ID.*\n`},
		{"a build ID longer than a UUID", `id=$(printf ab%.0s {1..32}); gcc -g -O2 -Wl,--build-id=0x$id a.c; dwarfdump --gsym -o a.gsym a.out
			echo "#0 0x1 (/x/lib.so+$(at work)) (BuildId: $id)" | dwarfdump --annotate a.gsym 2>&1`, `#0.*\n +=> bump.*\n +=> work.*\n`},
		{"a base that nothing shows", `gcc -g -O2 -shared -fPIC -Wl,-Ttext-segment=0x8000 a.c -o l.so; dwarfdump --gsym -o l.so.gsym l.so
			echo "#0  0x7f0000009100 n/a (l.so + 0x1100)" | dwarfdump --annotate l.so.gsym 2>&1`, `#0.*\ndwarfdump: l\.so\.gsym: a GSYM file has no segments.*\n`},
		{"a mapping that could start at several addresses", `echo 'const char large[0x200000] = {1};' > r.c
			for flags in --section-start=.text=0x150000 -Ttext-segment=0x8000; do gcc -g -O2 -shared -fPIC -nostdlib -Wl,-z,noseparate-code,$flags b.c r.c -o l.so; dwarfdump --gsym -o l.so.gsym l.so
				echo "x[7]: segfault at 0 ip 260000 sp 7ffc00000000 error 6 in l.so[150000,110000+351000]" | dwarfdump --annotate l.so.gsym 2>&1; done`,
			`(x\[7\].*\ndwarfdump: l\.so\.gsym: a GSYM file has no segments.*\n){2}`},
		{"compressed", "gzip a.gsym; try dwarfdump --symbolize=$work a.gsym.gz", `.*a\.gsym\.gz: a compressed GSYM file must be unpacked first\nstatus 1\n`},
		{"other tasks", "for task in '' --verify --explain --functions --vars=0x1 '--gsym -o b'; do try dwarfdump $task a.gsym | grep -v 'not created'; done",
			`(dwarfdump: a\.gsym: it is a GSYM file.*--symbolize.*--annotate read it\nstatus 1\n){6}`},
		{"no debug file", "try dwarfdump --symbolize=$work --debug-file a.out a.gsym", `.*a\.gsym: it is a GSYM file, which has no debug file\nstatus 1\n`},
		{"cut short", "for n in 10 60 $(($(stat -c %s a.gsym) - 9)); do head -c $n a.gsym > cut; try dwarfdump --symbolize=$work cut; done; try ./llvm-symbolizer -e cut $work",
			`(dwarfdump: cut: .*\nstatus 1\n){3}llvm-symbolizer: cut: .*\n` + noFrames + `status 1\n`},
		{"under the other names", "./llvm-symbolizer -e a.gsym $work main; ./addr2line -fipse a.gsym $work main 0x9; echo a.gsym $work | ./llvm-addr2line -s",
			inWork + `main\n\S*a\.c:10:0\n\nbump at a\.c:3\n \(inlined by\) work at a\.c:5\nmain at a\.c:10\n\?\? \?\?:0\na\.c:3\n`},
		{"what the other names cannot", `try ./llvm-symbolizer -e a.gsym "DATA $(at count)" work; try ./addr2line -e a.gsym -j .text 0`,
			`.*a\.gsym: a GSYM file has no variables.*\n\?\?\n0 0\n\?\?:\?\n\n.*could be work.*\n` + noFrames + answered + `.*has no sections.*\nstatus 1\n`},
	})
}

func TestGSYMBesideTheFile(t *testing.T) {
	const ask = "; try ./llvm-symbolizer -e a.out $work"
	runGSYMCases(t, []processCase{
		{"wins over DWARF", "mv a.gsym a.out.gsym" + ask + ask + " --disable-gsym", inWork + answered + inWorkDWARF + answered},
		{"of a stripped file", "mv a.gsym a.out.gsym; strip a.out" + ask + " main; ./llvm-addr2line -se a.out $work; ./addr2line -se a.out $work", inWork + `main\n\S*a\.c:10:0\n\n` + answered + `a\.c:3\n\?\?:0\n`},
		{"of another build", "other a.out.gsym" + ask, `llvm-symbolizer: a\.out\.gsym: .*another build.*not used\n` + inWorkDWARF + answered},
		{"cut short", "head -c 99 a.gsym > a.out.gsym" + ask, `llvm-symbolizer: a\.out\.gsym: .*not used\n` + inWorkDWARF + answered},
		{"without a build ID", "gcc -g -O2 -Wl,--build-id=none a.c; work=$(at work); dwarfdump --gsym -o a.out.gsym a.out" + ask, `.*a\.out has no build ID.*not used\n` + inWorkDWARF + answered},
		{"in a directory", "other a.out.gsym; mkdir d; mv a.gsym d/a.out.gsym" + ask + " --gsym-file-directory none --gsym-file-directory=d", `.*another build.*\n` + inWork + answered},
		{"leaves variables and names to the file", `mv a.gsym a.out.gsym; ./llvm-symbolizer -e a.out "DATA $(at count)" "DATA count" work.cold`,
			`(count\n\d+ 4\n\S*a\.c:2\n\n){2}work\n\S*a\.c:[46]:0\n\n`},
		{"verbose", "mv a.gsym a.out.gsym; ./llvm-symbolizer -se a.out --verbose $(at main) | sed s/$(printf %#x $(at main))/MAIN/",
			`main\n  Filename: a\.c\n  Function start address: MAIN\n  Line: 10\n  Column: 0\n\n`},
	})
}

func TestGSYMOverwrittenWhileInUse(t *testing.T) {
	t.Parallel()
	dir := testenv.Build(t, gsymPrelude+"other b.gsym; cp a.gsym a.out.gsym", gsymSources, "gcc", "nm")
	work := fmt.Sprintf("%#x", addressOf(t, dir+"/a.out", "work"))
	own := startTalking(t, "dwarfdump", "--json", "--symbolize", dir+"/a.gsym")
	llvm := startTalking(t, dir+"/llvm-symbolizer", "--output-style=JSON", "-e", dir+"/a.out")
	mustMatch(t, own(work), `"function":"bump"`)
	mustMatch(t, llvm(work), `"Column":0.*"FunctionName":"bump"`)
	testenv.Run(t, "sh", "-c", "cd $0; : > a.gsym; cat b.gsym > a.out.gsym", dir)
	if got := own(work); strings.Contains(got, `"function"`) {
		t.Errorf("a file that was cut short gave %s", got)
	}
	mustMatch(t, llvm(work), `"Column":[1-9].*"FunctionName":"bump"`)
}

func TestGSYMStandsForAMappedFile(t *testing.T) {
	t.Parallel()
	const (
		convert = "; dwarfdump --gsym -o a.out.gsym a.out; dwarfdump --gsym -o libl.so.gsym libl.so; "
		both    = "ask maps --symbolize=$main --symbolize=$wanted a.out.gsym libl.so.gsym"
	)
	var cases []processCase
	for _, cc := range []string{"gcc", "gcc -m32 -no-pie", "gcc -fuse-ld=gold", "clang-19 -fuse-ld=lld-19", "clang-19 -fuse-ld=mold", "gcc -Wl,-Ttext-segment=0x30000"} {
		script := fmt.Sprintf("cc=%q; library -shared; program; once ./a.out", cc) + convert + both + "; rm a.out libl.so; " + both + " | grep -v 'no build ID shows'"
		cases = append(cases, processCase{cc, script, "(" + inMain + inWanted + answered + "){2}"})
	}
	const saved = "library; program; once ./a.out" + convert
	runProcessCases(t, "", append(cases,
		processCase{"by its build ID", saved + "mv libl.so.gsym any; ask maps --symbolize=$wanted --symbolize=wanted any", `(wanted\n\S*l\.c:4:0\n\n){2}` + answered},
		processCase{"of another build", saved + "$cc -g -DNEW -shared -fPIC -Wl,--build-id l.c -o new; dwarfdump --gsym -o libl.so.gsym new; ask maps --symbolize=$wanted libl.so.gsym",
			`.*libl\.so\.gsym is not the build that was mapped: its build ID.*\n` + refused},
		processCase{"without the build ID", saved + "$cc -g -DNEW -shared -fPIC -Wl,--build-id=none l.c -o new; dwarfdump --gsym -o libl.so.gsym new; ask maps --symbolize=$wanted libl.so.gsym",
			`.*its build ID is missing.*\n` + refused},
		processCase{"linked at another base", `library; program -no-pie -Wl,--build-id=0xabcd -o moved; program -no-pie -Wl,--build-id=0xabcd,-Ttext-segment=0x401000
			once ./a.out; dwarfdump --gsym -o a.out.gsym moved; ask maps --symbolize=$main a.out.gsym`, `.*outside the code.*\n` + refused},
		processCase{"that the process has mapped", saved + `echo "1000-2000 r--p 0 08:01 $(stat -c %i libl.so.gsym) $PWD/libl.so.gsym" >> maps; ask maps --symbolize=wanted | grep -v 'cannot find'`,
			inWanted + answered},
		processCase{"whose place is unknown", "library -Wl,-z,noseparate-code,-Ttext-segment=0x30000,--section-start=.text=0x38000,--section-start=.rodata=0x40000 -xc - <<<'const char c = 1;'; program; once ./a.out" +
			convert + "rm libl.so; ask maps --symbolize=$wanted libl.so.gsym", `.*libl\.so\.gsym: a GSYM file has no segments.*\n` + refused},
		processCase{"not for variables", saved + "ask maps --vars $wanted libl.so.gsym", `.*it is a GSYM file.*\nstatus 1\n`},
	))
}

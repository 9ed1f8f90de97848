package main

import (
	"debug/elf"
	"fmt"
	"os"
	"regexp"
	"strconv"
	"strings"
	"testing"

	"github.com/dwarfdump/dwarfdump/internal/dev/testenv"
)

// faulting prints its stack from a signal handler, as glibc does and then as numbers: each frame's address, the start
// of its file in memory, its load bias, and its path. The instruction before the fault is in line 19.
const faulting = `#define _GNU_SOURCE
#include <dlfcn.h>
#include <execinfo.h>
#include <link.h>
#include <signal.h>
#include <stdio.h>
#include <unistd.h>
static void caught(int s) {
	void *pcs[4]; Dl_info in; struct link_map *map;
	backtrace_symbols_fd(pcs, backtrace(pcs, 4), 1);
	for (int i = 0; i < 4; i++) {
		dladdr1(pcs[i], &in, (void **)&map, RTLD_DL_LINKMAP);
		fprintf(stderr, "%lx %lx %lx %s\n", (long)pcs[i], (long)in.dli_fbase, (long)map->l_addr, in.dli_fname);
	}
	_exit(0);
}
volatile int count;
__attribute__((noipa)) void store(volatile int *p) {
	count = 1;
	*p = 2;
}
int main(void) {
	signal(SIGSEGV, caught);
	store(0);
	return count;
}`

func TestEachReportOfAFault(t *testing.T) {
	t.Parallel()
	for _, flags := range []string{"-pie", "-no-pie -rdynamic", "-m32 -no-pie -fno-pic"} {
		t.Run(flags, func(t *testing.T) {
			t.Parallel()
			dir := testenv.Build(t, "gcc -g -O1 -Wl,--build-id=0xabcd s.c "+flags+"; objcopy --only-keep-debug a.out a.out.debug; dwarfdump --gsym -o a.out.gsym a.out",
				map[string]string{"s.c": faulting}, "gcc", "objcopy")
			program := dir + "/a.out"
			crash := converse(t, "", program)
			reports := map[string]string{
				"glibc":           crash.stdout,
				"another machine": strings.ReplaceAll(crash.stdout, "/libc.so", "/other/libc.so"),
				"systemd":         "Module a.out with build-id abcd\n",
			}
			var fault, bias uint64
			for i, line := range strings.Split(strings.TrimSpace(crash.stderr), "\n") {
				var pc, start uint64
				var path string
				fmt.Sscanf(line, "%x %x %x %s", &pc, &start, &bias, &path)
				name, stepped, function := path[strings.LastIndex(path, "/")+1:], pc-bias-1, ""
				reports["systemd"] += fmt.Sprintf("#%-2d %#016x n/a (%s + %#x)\n", i+1, pc, name, pc-start)
				if i == 1 {
					function, stepped = " (__restore_rt)", pc-bias
				} else if i == 2 {
					fault = pc
				}
				reports["Android"] += fmt.Sprintf("  #%02d pc %016x  %s%s\n", i+1, stepped, path, function)
				if !strings.Contains(flags, "-m32") { // a sanitizer does not name the vDSO's trampoline
					reports["sanitizer"] += fmt.Sprintf("  #%d %#x  (%s+%#x)\n", i, pc-1, path, pc-bias-1)
				}
			}
			reports["syslog"] = strings.ReplaceAll(reports["systemd"], "\n", "#012") + "\n"
			reports["colours"] = regexp.MustCompile(`0x\w+`).ReplaceAllString(crash.stdout, "\x1b[1;34m$0\x1b[0m")
			added := regexp.MustCompile(` +=> .*\n`)
			for name, report := range reports {
				got := converse(t, report, "dwarfdump", "--annotate", program).stdout
				mustMatch(t, name+got, `(?s)=> caught at \S*s\.c:10:.*=> store at \S*s\.c:20:.*=> main at \S*s\.c:24:`)
				if kept := added.ReplaceAllString(got, ""); kept != report {
					t.Errorf("%s: %q became %q", name, report, kept)
				}
				got = converse(t, report, "dwarfdump", "--annotate", program+".gsym").stdout
				mustMatch(t, name+got, `(?s)=> caught at \S*s\.c:10:0.*=> store at .*=> main at \S*s\.c:24:0`)
				// A GSYM file has no code that would show the interrupted frame, so the trampoline must be known.
				if name == "glibc" || name == "Android" || name == "sanitizer" {
					mustMatch(t, name+got, `=> store at \S*s\.c:20:0`)
				}
			}
			mustMatch(t, converse(t, crash.stdout, "dwarfdump", "--annotate", program+".debug").stdout, `store at \S*s\.c:20:`)
			mustMatch(t, converse(t, reports["syslog"], "dwarfdump", "--annotate", program).stdout, `s\.c:20:\d+ \(#3\)\n`)
			mustMatch(t, converse(t, strings.Replace(reports["systemd"], "abcd", "ffff", 1), "dwarfdump", "--annotate", program).stderr, "report has ffff")
			mustMatch(t, converse(t, "#0  0x1 main (a.out + 0x1)\n", "dwarfdump", "--annotate", program).stderr, "another build")
			mustMatch(t, converse(t, "hello\n", "dwarfdump", "--annotate", program).stderr, "no line of the input")

			start, offset, size := codeMapping(t, program, bias)
			line := fmt.Sprintf("a.out[7]: segfault at 0 ip %016x sp 00007ffc00000000 error 6 in a.out[", fault)
			for _, inFile := range []string{"", strconv.FormatUint(offset+fault-start, 16) + ","} {
				for _, file := range []string{program, program + ".debug", program + ".gsym"} {
					mustMatch(t, converse(t, fmt.Sprintf("%s%s%x+%x]\n", line, inFile, start, size), "dwarfdump", "--annotate", file).stdout, `store at \S*s\.c:20:`)
				}
				mustMatch(t, converse(t, fmt.Sprintf("%s%s%x+%x]\n", line, inFile, start, 2*size), "dwarfdump", "--annotate", program).stderr, "another build")
			}
		})
	}
}

func TestABacktraceIsCheckedAgainstItsFile(t *testing.T) {
	t.Parallel()
	dir := testenv.Build(t, `cc="gcc -g -O1 -rdynamic s.c"; $cc; eu-strip -f a.out.debug -o stripped a.out
		mkdir new; echo 'int first(int x) { return x * x * x * 7; }' > first.c; ${cc/s.c/first.c s.c} -o new/a.out`,
		map[string]string{"s.c": faulting}, "gcc", "eu-strip")
	lines := strings.SplitAfter(converse(t, "", dir+"/a.out").stdout, "\n")
	handler, store, main := lines[0], lines[2], lines[3] // only the handler has no symbol
	for _, c := range []struct{ report, file, frames, messages string }{
		{handler + store + main, "a.out", "caught:10 store:20 main:24", `^$`}, // the trampoline was left out
		{handler + main, "a.out.debug", "caught:10 main:24", `^$`},
		{handler, "a.out", "caught:10", `^.*no build ID or symbol shows.*\n$`},
		{store + handler, "new/a.out", "", `^.*cannot be loaded at.*\n.*does not fit an earlier line.*\n$`},
		{"a.out(gone+0x1)[0x1001]\nThe next crash:\n" + handler + main, "a.out", "caught:10 main:24", `^.*has no symbol "gone".*\n$`},
	} {
		got := converse(t, c.report, "dwarfdump", "--annotate", dir+"/"+c.file)
		var frames []string
		for _, frame := range regexp.MustCompile(`=> (\w+) at \S*?(:\d+)`).FindAllStringSubmatch(got.stdout, -1) {
			frames = append(frames, frame[1]+frame[2])
		}
		if strings.Join(frames, " ") != c.frames {
			t.Errorf("%s: got\n%swant %q", c.file, got.stdout, c.frames)
		}
		mustMatch(t, got.stderr, c.messages)
	}
}

// The new build has the same function at the address, but another part of it.
func TestATombstoneIsCheckedByTheOffsetInItsFunction(t *testing.T) {
	t.Parallel()
	dir := testenv.Build(t, `gcc -g s.c; mkdir new; gcc -g -DNEW s.c -o new/a.out
		printf '#00 pc %016x  /bin/a.out (main+24)\n' $((0x$(nm a.out | sed -n 's/ T main$//p') + 24)) > report`,
		map[string]string{"s.c": "#ifdef NEW\nvoid first(void) {}\n#endif\nvolatile int v;\nint main(void) { v = 1; v = 2; v = 3; v = 4; }"}, "gcc", "nm")
	report, _ := os.ReadFile(dir + "/report")
	got := converse(t, string(report), "dwarfdump", "--annotate", dir+"/a.out")
	mustMatch(t, got.stderr+got.stdout, `^#00 .*\n +=> main at \S*s\.c:5:`)
	got = converse(t, string(report), "dwarfdump", "--annotate", dir+"/new/a.out")
	mustMatch(t, got.stdout+got.stderr, `^#00 .*\n.*does not have main\+24 at .*\n$`)
}

// codeMapping returns the pages of a program's code, as a process with that load bias has them.
func codeMapping(t *testing.T, path string, bias uint64) (start, offset, size uint64) {
	f, err := elf.Open(path)
	if err != nil {
		t.Fatal(err)
	}
	defer f.Close()
	for _, p := range f.Progs {
		if p.Type == elf.PT_LOAD && p.Flags&elf.PF_X != 0 {
			start, offset, size = bias+p.Vaddr&^0xfff, p.Off&^0xfff, (p.Vaddr&0xfff+p.Memsz+0xfff)&^0xfff
		}
	}
	return start, offset, size
}

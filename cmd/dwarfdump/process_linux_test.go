package main

import (
	"archive/zip"
	"bytes"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"testing"

	"github.com/dwarfdump/dwarfdump/internal/dev/testenv"
)

// processSources are a program and its library. The program saves its maps, prints its PID and some addresses, and waits for
// the end of its input. With -DNEW each file has another function in the place of the one that is printed.
var processSources = map[string]string{
	"l.c": `#ifdef NEW
		int other(int x) { return x * 7; }
		#endif
		int wanted(void) { return 1; }
		void *where(void) { return wanted; }`,
	"m.c": `#include <dlfcn.h>
		#include <fcntl.h>
		#include <stdio.h>
		#include <sys/mman.h>
		#include <unistd.h>
		int zeros[100000], large[SIZE] = {1};
		void *where(void);
		int main(int argc, char **argv) {
			char *member = argc > 1 ? mmap(0, 4096, PROT_READ | PROT_EXEC, MAP_PRIVATE, open(argv[1], O_RDONLY), 0x4000 + 0x1000) : 0;
			FILE *in = fopen("/proc/self/maps", "r"), *out = fopen("maps", "w");
			for (int c; (c = getc(in)) != EOF;) putc(c, out);
			fclose(out);
			void *vdso = dlsym(dlopen(sizeof(long) == 8 ? "linux-vdso.so.1" : "linux-gate.so.1", RTLD_NOW | RTLD_NOLOAD), "__vdso_clock_gettime");
			printf("%d %p %p %p %p %p %p\n", getpid(), main, where(), &zeros[10], &zeros[90000], vdso, member);
			fflush(stdout);
			return getchar() != EOF;
		}`,
}

// processPrelude defines the commands of the scripts below. ask prints the answers, the messages and the status.
const processPrelude = `cc=gcc
	library() { $cc -g -shared -fPIC -Wl,-Bsymbolic,--build-id l.c -o libl.so "$@"; }
	program() { $cc -g -DSIZE=1 -Wl,--build-id m.c -L. -ll -Wl,-rpath,'$ORIGIN' "$@"; }
	start() { coproc "$@"; read pid main wanted near far vdso member <&${COPROC[0]}; live=/proc/$pid/maps; }
	once() { read pid main wanted near far vdso member <<<$("$@" </dev/null); }
	ask() { dwarfdump --maps "$@" 2>&1 && echo status 0 || echo status $?; }
`

type processCase struct{ name, script, want string }

func runProcessCases(t *testing.T, wrapper string, cases []processCase) {
	for _, c := range cases {
		t.Run(c.name, func(t *testing.T) {
			t.Parallel()
			dir := testenv.Build(t, "", processSources, "gcc", "objcopy", "clang-19", "ld.lld-19", "ld.mold")
			mustMatch(t, testenv.Run(t, "bash", "-c", "cd $0; DEBUGINFOD_URLS= "+wrapper+` bash -ec "$1"`, dir, processPrelude+c.script), "^"+c.want+"$")
		})
	}
}

const (
	inWanted = `wanted\n\S*l\.c:4:\d+\n\n`
	inMain   = `main\n\S*m\.c:8:\d+\n\n`
	refused  = `\?\?\n\?\?:0:0\n\nstatus 1\n`
	answered = `status 0\n`
)

func TestEachLinkersLayoutIsPlaced(t *testing.T) {
	t.Parallel()
	var cases []processCase
	for _, cc := range []string{
		"gcc -mcmodel=medium -mlarge-data-threshold=500000", "gcc -m32 -no-pie", "gcc -fuse-ld=gold", "clang-19 -fuse-ld=lld-19", "clang-19 -fuse-ld=mold",
		"gcc -Wl,-z,max-page-size=0x10000,-Ttext-segment=0x30000", "gcc -Wl,--section-start=.text=0x50000",
	} {
		script := fmt.Sprintf(`cc=%q; library -shared; program -USIZE -DSIZE=200000; once ./a.out
			ask maps --symbolize=$main --symbolize=$wanted; ask maps --data $near; ask maps --data $far
			objcopy --only-keep-debug a.out a.out.debug; objcopy --only-keep-debug libl.so libl.so.debug; rm a.out libl.so
			ask maps --symbolize=$main --symbolize=$wanted a.out.debug libl.so.debug | grep -v 'no build ID shows'
			ask maps --data $far a.out.debug | grep -v 'no build ID shows'`, cc)
		code, far := inMain+inWanted+answered, `zeros\[90000\].*\n`+answered
		cases = append(cases, processCase{cc, script, code + `zeros\[10\].*\n` + answered + far + code + far})
	}
	runProcessCases(t, "", cases)
}

func TestSavedMapsAreChecked(t *testing.T) {
	t.Parallel()
	const saved = "library; program; once ./a.out; "
	const later = "touch now; until [[ now -nt maps ]]; do touch now; done; " // the times of files advance in steps
	runProcessCases(t, "", []processCase{
		{"rebuilt", saved + "library -DNEW -o new; mv new libl.so; ask maps --symbolize=$wanted; ask maps --symbolize=other",
			`.*libl.so is not the file that was mapped.*\n` + refused + `(.*cannot find debug.*\n)*.*no mapped file.*is not the file.*\n` + refused},
		{"overwritten", saved + "echo 'char pad[9000] = {1};' >> l.c; library -DNEW -o new; cp new libl.so; cp maps copy; ask copy --symbolize=$wanted",
			`.*segments do not fit.*\n` + refused},
		{"overwritten with the same pages", "library -DNEW -o new; " + saved + later + "cp -p new libl.so; mv maps moved; ask moved --symbolize=$wanted",
			`.*has changed since.*\n` + refused},
		{"touched", saved + later + "touch libl.so; ask maps --symbolize=$wanted libl.so", `.*no build ID shows.*\n` + inWanted + answered},
		{"a date in the future", "library; touch -d tomorrow libl.so; program; once ./a.out; ask maps --symbolize=$wanted", inWanted + answered},
		{"out of an archive", saved + "tar cf t maps; rm maps; tar xf t; ask maps --symbolize=$wanted", inWanted + answered},
		{"shared memory", saved + "echo '1000-2000 rw-s 0 00:01 7 /dev/zero (deleted)' >> maps; ask maps --symbolize=1000", `\?\?\n\?\?:0:0\n\n` + answered},
		{"copied", saved + "cp libl.so copy; mv copy libl.so; ask maps --symbolize=$wanted libl.so", `.*no build ID shows.*\n` + inWanted + answered},
		{"unstripped", "library; cp libl.so libl.so.debug; strip libl.so; program; once ./a.out; ask maps --symbolize=$wanted libl.so.debug",
			inWanted + answered},
		{"another build", saved + "library -DNEW -o libl.so.debug; ask maps --symbolize=$wanted libl.so.debug", `.*its build ID is.*\n` + refused},
		{"another build without IDs", `library -Wl,--build-id=none; program; once ./a.out; library -DNEW -Wl,--build-id=none -o libl.so.debug
			ask maps --symbolize=$wanted libl.so.debug`, `.*bytes of code.*\n` + refused},
		{"another base", `library; program -no-pie -Wl,--build-id=0xabcd,-Ttext-segment=0x401000 -s; program -no-pie -Wl,--build-id=0xabcd -o moved
			objcopy --only-keep-debug moved a.out.debug; objcopy --add-gnu-debuglink=a.out.debug a.out; once ./a.out
			ask maps --symbolize=$main | grep -c 'linked at another base'; ask maps --symbolize=$main a.out.debug
			rm a.out; ask maps --symbolize=$main a.out.debug`, `1\n` + inMain + answered + `.*segments do not fit.*\n` + refused},
		{"a bad line and a repeated one", saved + "(echo 55-zz r-xp; cat maps; grep libl maps) > more; ask more --symbolize=$wanted",
			`dwarfdump: more: line 1: .*\n` + inWanted + answered},
		{"the vDSO", saved + "ask maps --symbolize=$vdso", `.*vdso.so\n\?\?\n\?\?:0:0\n\n` + answered},
		{"names of C++", `echo 'namespace ns1 { int twice() { return 2; } inline __attribute__((always_inline)) int inner(int x) { return x * 3; } }' > both.cc
			echo 'namespace ns1 { int twice(int x) { return x; } int outer(int x) { return inner(x); } }' | cat both.cc - > more.cc
			library more.cc; program both.cc; once ./a.out; printf '%s\n' ns1::outer ns1::inner ns1::twice | ask maps | grep -v /.*cc:`,
			`ns1::outer\(int\)\n\nns1::inner\(int\)\nns1::outer\(int\)\n\n.*ns1::twice is in \S*a.out and \S*libl.so.*\n\?\?\n\?\?:0:0\n\n` + answered},
		{"many names", saved + `for i in {1..30}; do printf '%s\n' wanted 'zeros[3]' l.c:4 wanted.cold; done | ask maps > out
			grep -c ^wanted out; grep -c 'no mapped file.*wanted.cold' out; grep -c 'no mapped file' out`, `60\n30\n30\n`},
	})
}

// The program maps the page of code of a library that lies 16 KiB into an APK, as Android's linker would.
func TestALibraryInsideAZipFile(t *testing.T) {
	t.Parallel()
	dir := testenv.Build(t, processPrelude+"library; program; library -o inner; library -DNEW -o libinner.so", processSources, "gcc")
	library, err := os.ReadFile(dir + "/inner")
	if err != nil {
		t.Fatal(err)
	}
	const name, localHeaderSize = "lib/x86_64/libinner.so", 30
	var apk bytes.Buffer
	w := zip.NewWriter(&apk)
	member, _ := w.CreateHeader(&zip.FileHeader{Name: name, Extra: make([]byte, 0x4000-localHeaderSize-len(name))})
	member.Write(library)
	if err := errors.Join(w.Close(), os.WriteFile(dir+"/base.apk", apk.Bytes(), 0o666)); err != nil {
		t.Fatal(err)
	}
	mustMatch(t, testenv.Run(t, "bash", "-ec", processPrelude+`cd $0; once ./a.out base.apk
		at=$(printf %#x $((member - 0x1000 + 0x$(nm inner | sed -n 's/ T wanted//p'))))
		ask maps --symbolize=$at --symbolize='wanted [libinner.so]'; ask maps --symbolize=$at libinner.so; ask maps --json --symbolize=$at`, dir),
		"^"+inWanted+inWanted+answered+`.*its build ID is.*\n`+refused+`.*"module":"[^"]*/base.apk!/`+name)
}

func TestALiveProcessKeepsItsFiles(t *testing.T) {
	t.Parallel()
	const quiet = " | grep -v 'cannot find debug file'"
	runProcessCases(t, "", []processCase{
		{"a deleted program", "library; program; start ./a.out; rm a.out; ask $live --symbolize=$main; ask /proc/$pid/task/$pid/maps --data $far",
			inMain + answered + `zeros\[90000\].*\n` + answered},
		{"the vDSO", "library; program; start ./a.out; ask $live --symbolize=$vdso" + quiet, `(.*no debug information.*\n)?\w*clock_gettime\n.*\n\n` + answered},
	})
}

// In a user namespace nobody may open /proc/PID/map_files, as holds for an ordinary user.
func TestInAContainer(t *testing.T) {
	t.Parallel()
	if out, err := exec.Command("unshare", "-rm", "true").CombinedOutput(); err != nil {
		t.Skipf("no namespaces here: %v: %s", err, out)
	}
	// Outside, the same paths hold another build.
	const enter = `program; mkdir inside debug; mv a.out libl.so inside; library -DNEW; mkdir app; cp libl.so app
		enter() { start unshare -m sh -c 'mount --bind inside app; mount --bind debug /usr/lib/debug; exec app/a.out'; }; `
	const split = "library -Wl,--build-id=0xabcd; objcopy --only-keep-debug libl.so l.debug; strip libl.so; "
	runProcessCases(t, "unshare -r", []processCase{
		{"a relative path", "library; " + enter + "enter; cd /proc/$pid; ask maps --symbolize=$wanted", inWanted + answered},
		{"its build IDs", split + enter + "mkdir -p debug/.build-id/ab; mv l.debug debug/.build-id/ab/cd.debug; enter; ask $live --symbolize=$wanted",
			inWanted + answered},
		{"its absolute symbolic links", split + enter + `mv l.debug debug/real; mkdir -p debug/ids/ab; ln -s /usr/lib/debug/ids debug/.build-id
			ln -s ../../link debug/ids/ab/cd.debug; ln -s /usr/lib/debug/real debug/link; enter; ask $live --symbolize=$wanted`, inWanted + answered},
		{"its debug links", split + "objcopy --add-gnu-debuglink=l.debug libl.so; " + enter +
			"mkdir -p debug/$PWD/app; mv l.debug debug/$PWD/app; enter; ask $live --symbolize=$wanted", inWanted + answered},
		{"a replaced library", split + `program; start ./a.out; rm libl.so; library -DNEW; ask $live --symbolize=$wanted
			mkdir -p .build-id/ab; mv l.debug .build-id/ab/cd.debug; ask $live --debug-dir . --symbolize=$wanted`,
			`.*(build ID is|was deleted).*\n` + refused + `(` + inWanted + answered + `|.*was deleted.*\n` + refused + `)`}, // Yama may hide the memory
	})
}

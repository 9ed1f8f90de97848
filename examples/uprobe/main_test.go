package main

import (
	"fmt"
	"regexp"
	"strings"
	"testing"

	"github.com/dwarfdump/dwarfdump/internal/dev/testenv"
)

const source = `volatile long sink;
static inline __attribute__((always_inline)) void note(long value) { sink = value; }
__attribute__((noinline)) void first(const char *text, long n) { note(n); sink = *text; }
__attribute__((noinline)) void second(long a, long b, long c) { note(c); }
int main(int argc, char **argv) { first(argv[0], argc); second(sink, sink, sink); }`

// The program is not position-independent, so its addresses are not its file offsets.
// The registers are those in which the x86-64 ABI passes arguments.
func TestPlan(t *testing.T) {
	for _, compiler := range []string{"gcc -fno-ipa-sra", "clang-19"} {
		tool, _, _ := strings.Cut(compiler, " ")
		path := testenv.Build(t, compiler+" -g -O2 -no-pie s.c", map[string]string{"s.c": source}, tool) + "/a.out"
		offsets := map[string]string{}
		for _, m := range regexp.MustCompile(`<(\w+)> \(File Offset: (\w+)\):`).FindAllStringSubmatch(testenv.Run(t, "objdump", "-dF", path), -1) {
			offsets[m[1]] = m[2]
		}
		for name, want := range map[string]string{
			"first": fmt.Sprintf("%s \"first\" called\n\t\"text\" \"const char *\", 8 bytes, \"in rdi\"\n\t\"n\" \"long\", 8 bytes, \"in rsi\"\n", offsets["first"]),
			"note": fmt.Sprintf("%s \"note\" inlined\n\t\"value\" \"long\", 8 bytes, \"in rsi\"\n", offsets["first"]) +
				fmt.Sprintf("%s \"note\" inlined\n\t\"value\" \"long\", 8 bytes, \"in rdx\"\n", offsets["second"]),
		} {
			var out strings.Builder
			err := plan(&out, path, name)
			if got := strings.ReplaceAll(out.String(), "long int", "long"); got != want || err != nil {
				t.Errorf("%s under %s: %v\ngot:\n%swant:\n%s", name, compiler, err, got, want)
			}
		}
	}
}

// On amd64 Go passes the fields in rax and rbx, and 7 bytes of padding lie between them.
func TestGoStruct(t *testing.T) {
	path := testenv.Build(t, "CGO_ENABLED=0 GOOS=linux GOARCH=amd64 go build -o a.out m.go", map[string]string{"m.go": `package main
type options struct { on bool; n int64 }
//go:noinline
func use(o options) { println(o.on, o.n) }
func main() { use(options{}) }`}, "go") + "/a.out"
	var out strings.Builder
	err := plan(&out, path, "main.use")
	if want := "\t\tbits 0 to 8, \"in rax\"\n\t\tbits 64 to 128, \"in rbx\"\n"; !strings.HasSuffix(out.String(), want) || err != nil {
		t.Errorf("%v\ngot:\n%swant at the end:\n%s", err, &out, want)
	}
}

// As libc's memcpy, get has an old version that is a plain function and a new one that is indirect.
func TestIndirectFunction(t *testing.T) {
	path := testenv.Build(t, "gcc -g -shared -fPIC s.c -Wl,--version-script=v.map -o s.so", map[string]string{
		"v.map": "V1 { global: get; pick; same; local: *; }; V2 { global: get; } V1;",
		"s.c": `int old(void) { return 1; }
			static int fast(void) { return 2; }
			static void *choose(void) { return fast; }
			static void *choose_get(void) { return old; }
			int pick(void) __attribute__((ifunc("choose"))), new(void) __attribute__((ifunc("choose_get")));
			void *same(void) { return fast; }
			__asm__(".type same, %gnu_indirect_function");
			__asm__(".symver old,get@V1; .symver new,get@@V2,remove");`,
	}, "gcc") + "/s.so"
	for _, c := range []struct{ name, probed, complaint string }{
		{"pick", "", `"pick@@V1", which is an indirect function: its resolver "choose"`},
		{"get", `"old" called`, `"get@@V2", which is an indirect function: its resolver "choose_get"`},
		{"same", "", `"same@@V1", which is an indirect function`},
		{"fast", `"fast" called`, ""},
		{"choose", `"choose" called`, ""},
	} {
		var out strings.Builder
		err := plan(&out, path, c.name)
		if _, probed, _ := strings.Cut(strings.TrimSpace(out.String()), " "); probed != c.probed {
			t.Errorf("%s: got the probes %q, want %q", c.name, &out, c.probed)
		}
		if (err == nil) != (c.complaint == "") || !strings.Contains(fmt.Sprint(err), c.complaint) {
			t.Errorf("%s: got the error %v, want %q", c.name, err, c.complaint)
		}
	}
}

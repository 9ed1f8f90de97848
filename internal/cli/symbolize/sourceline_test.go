package symbolize

import (
	"errors"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/dwarfdump/dwarfdump/internal/dev/testenv"
	"github.com/dwarfdump/dwarfdump/loader"
)

const copiedSource = `volatile int sink; __thread int mine; struct { int a[2]; } pair; struct { int n, tail[]; } open = {1, {2, 3}};
static inline __attribute__((always_inline)) void put(int x) {
	sink = x;
}
__attribute__((noinline)) void once(int a) { sink = a; }
int main(int argc, char **argv) {
	for (int i = 0; i < argc; i++)
		put(i);
	put(-1);
	once(argc);
}`

func openCopied(t *testing.T) (*loader.File, string) {
	program := testenv.Build(t, "mkdir c++; mv s.c c++/3d.c; gcc -g c++/3d.c", map[string]string{"s.c": copiedSource}, "gcc") + "/a.out"
	f, err := loader.Open(program)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { f.Close() })
	return f, program
}

func TestLinesAndInlinedFunctionsLeadWhereGDBStops(t *testing.T) {
	f, program := openCopied(t)
	for text, place := range map[string]string{
		"3d.c:3": "3d.c:3", "3d.c:5": "3d.c:5", "c++/3d.c:7": "3d.c:7", "3d.c:10:2: # from a compiler": "3d.c:10", "put": "put",
	} {
		listed := testenv.Run(t, "gdb", "-nx", "-batch", "-ex", "break "+place, "-ex", "info breakpoints", program)
		var want []loader.Address
		for _, digits := range regexp.MustCompile(`0x[0-9a-f]{16}`).FindAllString(listed, -1) {
			offset, _ := ParseHex(digits)
			want = append(want, loader.Address{Offset: offset})
		}
		if got, err := ParseAddress(f, text, noNotice(t)); err != nil || len(want) == 0 || !slices.Equal(got, want) {
			t.Errorf("%s: got %v, %v; gdb stops at %v", text, got, err, want)
		}
	}
	spec, _ := ParseSpec("3d.c:3")
	if _, err := spec.Resolve(f); err != nil || !strings.Contains(spec.Notice, "in 2 places") {
		t.Errorf("one address for a line with two copies: got %v and the notice %q", err, spec.Notice)
	}
}

func TestNamesWithoutAnAddressSayWhy(t *testing.T) {
	f, _ := openCopied(t)
	for text, want := range map[string]string{
		"3d.c:99": "the nearest line that has any is 11", "4d.c:3": `source file "4d.c"`,
		"mine": "thread-local", "pair.a[2]": "ends at 1", "pair.b": "pair.b", "open.tail[2]": "only 12 bytes",
	} {
		_, err := ParseAddress(f, text, noNotice(t))
		if _, ok := errors.AsType[*NameError](err); !ok || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %q", text, err, want)
		}
	}
}

// An optimized local that points at a global has that global's address in its location, but is no global itself.
func TestLocalDoesNotHideAnInlinedFunction(t *testing.T) {
	dir := testenv.Build(t, "gcc -g -O2 -c s.c", map[string]string{"s.c": `char buffer[9]; void use(void *, int);
		static inline void put(int x) { use(buffer, x); }
		int caller(int x) { put(x); return 1; }
		void other(void) { char *put = buffer; use(put, 0); use(put + 1, 1); }`}, "gcc")
	f, err := loader.Open(dir + "/s.o")
	if err != nil {
		t.Fatal(err)
	}
	defer f.Close()
	at, err := ParseAddress(f, "put", noNotice(t))
	if err != nil || len(at) != 1 {
		t.Fatalf("got %v, %v; want one address", at, err)
	}
	if symbol, err := SymbolAt(f, at[0]); symbol.Name != "caller" {
		t.Errorf("put lies in %q, %v; want caller", symbol.Name, err)
	}
}

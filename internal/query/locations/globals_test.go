package locations_test

import (
	"debug/elf"
	"encoding/binary"
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/dwarfdump/dwarfdump/internal/dev/testenv"
	"github.com/dwarfdump/dwarfdump/loader"
)

// symbolOf returns the first symbol whose name holds part, with its address.
func symbolOf(t *testing.T, path, part string) (elf.Symbol, loader.Address) {
	t.Helper()
	headers, err := elf.Open(path)
	check(t, err)
	symbols, err := headers.Symbols()
	check(t, errors.Join(err, headers.Close()))
	i := slices.IndexFunc(symbols, func(s elf.Symbol) bool { return strings.Contains(s.Name, part) && s.Size > 0 })
	if i < 0 {
		t.Fatalf("%s has no symbol like %s", path, part)
	}
	at := loader.Address{Offset: symbols[i].Value}
	if headers.Type == elf.ET_REL {
		at.Section = headers.Sections[symbols[i].Section].Name
	}
	return symbols[i], at
}

func globalNames(t *testing.T, f *loader.File) (names []string) {
	t.Helper()
	for v, err := range f.Globals() {
		check(t, err)
		names = append(names, v.Name)
	}
	slices.Sort(names)
	return names
}

func TestGlobalsInEveryPackaging(t *testing.T) {
	want := []string{"g_list", "g_node", "g_packet", "g_point", "g_root", "g_sink", "tls_first", "tls_second"}
	const pattern = `^(gcc|clang)-c-v.(-O2|-split-(O2|obj|ppc)|-dwp-gnu|-obj(-sections|-msp430|-s390x|-i386)?|-dwz-multi|-ldr|-gc-lld)?$`
	for _, fixture := range testenv.Fixtures(t, pattern) {
		path := testenv.Fixture(t, fixture)
		f := open(t, path)
		if diff := cmp.Diff(want, globalNames(t, f)); diff != "" {
			t.Errorf("%s: %s", fixture, diff)
		}
		for _, name := range want[:6] {
			symbol, start := symbolOf(t, path, name)
			g, err := f.GlobalAt(loader.Address{Section: start.Section, Offset: start.Offset + symbol.Size - 1})
			if err != nil || g.Name != name || g.Offset != symbol.Size-1 || g.Location.Address != start {
				t.Errorf("%s: the last byte of %s at %v is %s+%d %v, %v", fixture, name, start, g.Name, g.Offset, g.Location, err)
			}
			const loaded = 0x5000
			frame := &loader.StackFrame{Machine: machine{}, Bias: loaded, Sections: map[string]uint64{start.Section: loaded}}
			if addr, err := g.Location.MemoryAddress(frame); err != nil || addr != start.Offset+loaded {
				t.Errorf("%s: %s at %v is loaded at %#x, %v", fixture, name, start, addr, err)
			}
		}
	}
}

func TestGlobalsOfEveryKind(t *testing.T) {
	sources := map[string]string{
		"h.h": "namespace ns { inline int everywhere = 1; }\n",
		"a.cc": `#include "h.h"
struct Pair { short a; long b; };
struct Holder { static Pair member; };
Pair Holder::member = {1, 2};
int dropped = 3;
int other();
int main() { static volatile int counter; return counter++ + ns::everywhere + Holder::member.a + other(); }`,
		"b.cc": "#include \"h.h\"\nextern \"C\" int tail();\nint other() { return ns::everywhere + tail(); }",
		"c.c":  "struct Open { int n; char text[]; } flexible = {1, \"a long text\"};\nint tail(void) { return flexible.n; }",
	}
	for _, build := range []string{"gcc -fuse-ld=bfd", "gcc -fuse-ld=gold", "clang-19 -fuse-ld=lld-19"} {
		script := build + " -g -fdata-sections -Wl,--gc-sections a.cc b.cc c.c"
		path := testenv.Build(t, script, sources, strings.Fields(build)[0], "g++") + "/a.out"
		f := open(t, path)
		if diff := cmp.Diff([]string{"Holder::member", "counter", "flexible", "ns::everywhere"}, globalNames(t, f)); diff != "" {
			t.Errorf("%s: %s", build, diff)
		}
		for _, c := range []struct {
			symbol string
			offset uint64
			want   string
		}{{"member", 9, "Holder::member b"}, {"counter", 1, "counter "}, {"flexible", 11, "flexible text[7]"}} {
			_, at := symbolOf(t, path, c.symbol)
			g, err := f.GlobalAt(loader.Address{Offset: at.Offset + c.offset})
			check(t, err)
			members, err := g.Members()
			check(t, err)
			if got := g.Name + " " + members[0].Path; got != c.want {
				t.Errorf("%s: got %s, want %s", build, got, c.want)
			}
		}
		_, code := symbolOf(t, path, "tail")
		if g, err := f.GlobalAt(code); !errors.Is(err, loader.ErrNotFound) {
			t.Errorf("%s: code holds %s, %v", build, g.Name, err)
		}
	}
}

// The linker gives equal constants one address, and a weak variable the address of the one that replaces it.
func TestGlobalsThatShareAnAddress(t *testing.T) {
	sources := map[string]string{
		"a.c": "static const char first[] = \"text\"; const char *a(void) { return first; }\n__attribute__((weak)) int replaced[1] = {1}, shrunk[4] = {1};",
		"b.c": "\n\nint replaced[4] = {2}, shrunk[1] = {2};\nstatic const char second[] = \"text\"; const char *b(void) { return second; }\nint main(void) {}",
	}
	for _, order := range []string{"a.c b.c", "b.c a.c"} {
		path := testenv.Build(t, "gcc -g -O1 -fmerge-all-constants "+order, sources, "gcc") + "/a.out"
		for symbol, want := range map[string]string{"second": "first const char[5]", "replaced": "replaced int[4]", "shrunk": "shrunk int[1]"} {
			_, at := symbolOf(t, path, symbol)
			g, err := open(t, path).GlobalAt(at)
			if got := g.Name + " " + g.TypeName; err != nil || got != want {
				t.Errorf("%s: at %s got %s, %v; want %s", order, symbol, got, err, want)
			}
		}
	}
}

// Clang splits a static struct into its members, and packs a variable with two values into a byte.
func TestGlobalsThatTheCompilerReshaped(t *testing.T) {
	const source = `static struct { int a; int b; } split; static int packed;
void set(int n) { split.a = n; split.b = n + 1; packed = 42; }
int get(void) { return split.a + split.b + packed; }
int main(void) { return 0; }`
	path := testenv.Build(t, "clang-19 -g -O2 a.c", map[string]string{"a.c": source}, "clang-19") + "/a.out"
	f := open(t, path)
	_, at := symbolOf(t, path, "split.1")
	g, err := f.GlobalAt(at)
	if got := fmt.Sprintf("%s+%d %s", g.Name, g.Offset, g.Location.Kind); err != nil || got != "split+4 pieces" {
		t.Errorf("got %s, %v", got, err)
	}
	_, at = symbolOf(t, path, "packed")
	g, err = f.GlobalAt(at)
	check(t, err)
	// The bias puts the byte where the machine has a 1.
	data, err := g.Location.Read(&loader.StackFrame{Machine: machine{}, Bias: 0x10001 - at.Offset})
	if err != nil || g.Name != "packed" || binary.LittleEndian.Uint32(data) != 42 {
		t.Errorf("%s holds %x, %v", g.Name, data, err)
	}
}

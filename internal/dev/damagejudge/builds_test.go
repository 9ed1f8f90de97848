package damagejudge

import (
	"fmt"
	"strings"
)

// A build is one way to compile a program. Its script leaves the program in "input", and any companions beside it.
type build struct{ name, script string }

// prelude defines the compilers of the scripts. Paths are made relative, so that a copy of a build finds its own companions.
const prelude = `
flags="-g -fdebug-prefix-map=$PWD=."
gcc="gcc $flags" clang="clang-19 $flags" lld="--ld-path=$(command -v ld.lld-19)" both="a.c b.c" twins="t.c u.c"
`

var builds = []build{
	{"gcc-5-macros", "$gcc -O2 -g3 $both -o input"},
	{"gcc-4", "$gcc -O2 -gdwarf-4 -gpubnames -fno-asynchronous-unwind-tables $both -o input"},
	{"gcc-4-one-section", "$gcc -O1 -gdwarf-4 -g3 -gstrict-dwarf -no-pie $both -o input"},
	{"gcc-5-split", "$gcc -O2 -gsplit-dwarf -c $both; gcc a.o b.o -o input"},
	{"gcc-4-package", "$gcc -O2 -gdwarf-4 -gsplit-dwarf -c $both; gcc -fuse-ld=gold -Wl,--gdb-index a.o b.o -o input; dwp -e input; rm *.dwo"},
	{"gcc-5-dwz", "$gcc -O1 $both -o input; cp input other; dwz -m common -M common input other"},
	{"gcc-5-object", "$gcc -O2 -c $both; ld -r a.o b.o -o input"},
	{"gcc-4-i386-object", "$gcc -m32 -O2 -gdwarf-4 -c a.c -o input"},
	{"gcc-5-dropped", "$gcc -O2 -ffunction-sections -Wl,--gc-sections $both -o input"},
	{"g++-4-types", "$gcc -O1 -gdwarf-4 -fdebug-types-section -shared -fPIC c.cc -o input"},
	{"clang-5-names", "$clang -O2 -gpubnames -fdebug-macro $lld $both -o input"},
	{"clang-5-sections", "$clang -O1 -ffunction-sections -gdwarf-aranges $both -o input"},
	{"clang-4-arm", "$clang -O2 -gdwarf-4 -ffunction-sections --target=armv7-linux-gnueabi -nostdlib -shared -fPIC $lld $both -o input"},
	{"clang-5-riscv-object", "$clang -O2 --target=riscv64-linux-gnu -c a.c -o input"},
	{"clang++-5-package", "$clang -O1 -gsplit-dwarf -fdebug-types-section -fPIC -c c.cc a.c; $clang -shared c.o a.o -o input; llvm-dwp -e input -o input.dwp; rm *.dwo"},
	{"fortran", "gfortran $flags -O1 -shared -fPIC f.f90 -o input"},
	{"rust", "rustc -g -O --remap-path-prefix=$PWD=. --crate-type=lib --emit=obj r.rs -o r.o; gcc -shared r.o -o input"},
	{"go", "CGO_ENABLED=0 go build -trimpath -ldflags=-compressdwarf=false -o input g.go"},
}

// rareHoles are of kinds that few random holes are, by build. Most start or end at the edge of a structure.
var rareHoles = map[string][]hole{
	"gcc-4":                {{"input", ".debug_loc", 0x378e, 13}, {"input", ".debug_loc", 0x1af0, 18}},
	"gcc-5-split":          {{"a.dwo", ".debug_loclists.dwo", 0xa3f, 40}, {"input", ".debug_gnu_pubnames", 6, 8}, {"input", ".debug_addr", 0x791, 10}},
	"gcc-4-package":        {{"input.dwp", ".debug_str_offsets.dwo", 0x10a, 35}, {"input", ".debug_line", 0x1e, 74}, {"input.dwp", ".debug_cu_index", 0x125, 10}},
	"gcc-5-dwz":            {{"common", ".debug_info", 0xbda, 8}},
	"gcc-5-object":         {{"input", ".rela.eh_frame", 0, 904}, {"input", ".rela.eh_frame", 0x3d9, 12}},
	"gcc-4-i386-object":    {{"input", ".debug_loc", 0x4b2, 12}, {"input", ".debug_loc", 0x2ec, 13}, {"input", ".debug_loc", 0x12e, 8}},
	"gcc-5-dropped":        {{"input", ".debug_line", 0xa96, 19}, {"input", ".debug_line", 0xad9, 27}},
	"g++-4-types":          {{"input", ".debug_line", 0x1e, 9}, {"input", ".debug_loc", 0x19d, 27}, {"input", ".debug_loc", 0x52c, 9}},
	"clang-5-names":        {{"input", ".debug_names", 9, 281}},
	"clang-5-sections":     {{"input", ".debug_loclists", 0x103, 10}, {"input", ".debug_info", 0x15, 18}},
	"clang-5-riscv-object": {{"input", ".debug_abbrev", 0x146, 11}, {"input", ".debug_line", 0x92a, 8}, {"input", ".rela.eh_frame", 0x22b, 22}},
	"clang++-5-package": {{"input.dwp", ".debug_cu_index", 0x52, 11}, {"input.dwp", ".debug_tu_index", 0x50e, 10},
		{"input.dwp", ".debug_rnglists.dwo", 0x22e, 30}, {"input", ".debug_abbrev", 0x25, 11}},
	"rust": {{"input", ".debug_info", 0x753, 12}},
}

// lookalikes are sound builds that have zeros like those of a hole.
var lookalikes = []build{
	{"mold-folds-functions", "$clang -O1 -ffunction-sections -fuse-ld=mold -Wl,--icf=all,--gc-sections $twins -o input"},
	{"lld-folds-functions-and-constants", "$clang -O1 -ffunction-sections -fdata-sections $lld -Wl,--icf=all,--gc-sections $twins -o input"},
	{"bfd-drops-a-namesake", "$clang -O1 -ffunction-sections -fdata-sections -c $twins; objcopy -G none u.o v.o; gcc -Wl,--gc-sections t.o u.o v.o -o input"},
	{"bfd-drops-locations", "$gcc -O2 -gdwarf-4 -ffunction-sections -fdata-sections -Wl,--gc-sections $both -o input"},
	{"bfd-clears-relocations", "$gcc -O2 -gdwarf-4 -ffunction-sections -c $both; ld -r --gc-sections -e main a.o b.o -o input"},
	{"lld-clears-relocations", "$gcc -O2 -gdwarf-4 -ffunction-sections -c $both; ld.lld-19 -r --gc-sections -e main a.o b.o -o input"},
	{"gold-pads-frames", "$gcc -O0 -fuse-ld=gold $twins -o input"},
	{"firmware-at-0", "$clang -O1 -ffunction-sections --target=thumbv7m-none-eabi -c $twins; ld.lld-19 -Ttext=0 -e main --gc-sections t.o u.o -o input"},
}

var tools = []string{"gcc", "clang-19", "ld.lld-19", "ld.gold", "mold", "dwp", "llvm-dwp", "dwz", "gfortran", "rustc", "go"}

// repeat returns text once for each number from first on, with the number in place of each "#".
func repeat(first int, text string) string {
	const copies = 10
	var all strings.Builder
	for i := range copies {
		all.WriteString(strings.ReplaceAll(text, "#", fmt.Sprint(first+i)))
	}
	return strings.ReplaceAll(all.String(), "%define", "#define")
}

// cFunctions have inlined calls, blocks and cold parts, so that an optimized build has lists of ranges and of locations.
const cFunctions = `
%define LIMIT_# (# + 3)
struct record# { char tag; long count[#]; unsigned flag : 3; struct record# *next; enum { LOW#, HIGH# = # } level; };
struct record# global#;
static inline int helper#(int n) { int sum = 0; for (int i = 0; i < n; i++) sum += sink * i; return sum; }
__attribute__((noinline)) int function#(struct record# *r, int n) {
	if (sink == LIMIT_#) abort();
	int first = helper#(n);
	for (; r; r = r->next) { long seen = r->count[0] + first; sink = report(seen); first += helper#(r->tag); }
	return first + global#.flag;
}
`

const cHead = "void abort(void); int report(long); extern volatile int sink;\n"

var sources = map[string]string{
	"a.c": cHead + repeat(10, cFunctions),
	"b.c": cHead + repeat(20, cFunctions) + `volatile int sink;
__attribute__((noinline)) int report(long n) { return sink + n; }
int function11(void *, int), function15(void *, int);
int main(int n, char **v) { return function11(v, n) + function15(v, n) + function22(&global22, n) + function27(0, n); }`,
	"t.c": `int second(int), greet(void), unused;
int dropped(void) { return unused; }
const int table[] = {1, 2}, equalTable[] = {1, 2};
__attribute__((noinline)) int first(int n) { return n * 7; }
int main(int n, char **v) { return first(n) + second(n) + greet() + table[n] + equalTable[n + 1]; }`,
	"u.c": `__attribute__((noinline)) int second(int n) { return n * 7; }
__attribute__((weak)) int say(const char *text) { return *text; }
int greetings;
int greet(void) { const char *text = "hello"; return say(text) + say("again") + greetings++; }`,
	"c.cc": "int report(long);\n" + repeat(10, `namespace space# {
struct Base# { virtual int get() const { return id; } int id; };
template <class T> struct Box# : Base# { T held[#]; T sum(int n) { T s = 0; while (n--) s += report(held[n]); return s; } };
long use#(Box#<long> &box, int n) { Box#<char> local{}; return box.sum(n) + local.sum(n) + box.get(); }
}
`),
	"f.f90": "module shapes\n" + repeat(10, "type point#\ninteger :: id\nreal :: at(#)\nend type\ntype(point#) :: origin#\n") + "contains\n" +
		repeat(10, "function total#(p, n)\ntype(point#) :: p\ntotal# = 0\ndo i = 1, n\ntotal# = total# + sin(p%at(i))\nend do\nend function\n") + "end module\n",
	"r.rs": "#![no_std]\nextern \"C\" { fn report(n: i64) -> i32; }\n" + strings.ReplaceAll(repeat(10, `
pub enum Shape# { Dot, Line(i64), Box { wide: u8, high: [i32; #] } }
@[no_mangle] pub unsafe fn area#(s: &Shape#, n: i32) -> i32 {
	let mut sum = #;
	for i in 0..n { sum += match s { Shape#::Dot => i, Shape#::Line(l) => report(*l), Shape#::Box { wide, high } => report(*wide as i64) + high[1] } }
	sum
}`), "@", "#"),
	"g.go": "package main\nfunc main() {\n" + repeat(10, "println(function#(&global#, 3))\n") + "}\n" + repeat(10, `
type record# struct { count [#]int; next *record# }
var global# record#
//go:noinline
func function#(r *record#, n int) (sum int) { for ; r != nil; r = r.next { sum += r.count[n] }; return }
`),
}

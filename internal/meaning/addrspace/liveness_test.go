package addrspace_test

import (
	"context"
	"debug/dwarf"
	"debug/elf"
	"encoding/binary"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/dwarfdump/dwarfdump/internal/dev/testenv"
	"github.com/dwarfdump/dwarfdump/internal/meaning/addrspace"
	"github.com/dwarfdump/dwarfdump/internal/program"
	"github.com/dwarfdump/dwarfdump/loader"
)

func open(t testing.TB, path string) *loader.File {
	t.Helper()
	f, err := loader.Config{DebugDirs: []string{}}.Open(context.Background(), path)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { f.Close() })
	return f
}

// symbolsOf gives the symbols as debug/elf reads them, but without the bit of Thumb and microMIPS.
func symbolsOf(t testing.TB, path string) map[string]elf.Symbol {
	t.Helper()
	e, err := elf.Open(path)
	if err != nil {
		t.Fatal(err)
	}
	defer e.Close()
	all, err := e.Symbols()
	if err != nil {
		t.Fatal(err)
	}
	byName := map[string]elf.Symbol{}
	for _, s := range all {
		if elf.ST_TYPE(s.Info) == elf.STT_FUNC && (e.Machine == elf.EM_ARM || e.Machine == elf.EM_MIPS) {
			s.Value &^= 1
		}
		byName[s.Name] = s
	}
	return byName
}

// Line 1 declares. Each later line holds one function, named after its file and line, with the
// helper that is inlined into it. All have the same size, so only their names tell them apart.
func functions(file string, count int, attribute func(line int) string) string {
	text := "extern volatile int g;\n"
	for line := 2; line < 2+count; line++ {
		text += fmt.Sprintf("static inline __attribute__((always_inline)) int in_%[1]s%[2]d(int a) { g = a; return g + 3; } "+
			"__attribute__((noinline%[3]s)) int %[1]s%[2]d(int a) { int u = g; g = in_%[1]s%[2]d(a); g = u; return g + a; }\n",
			file, line, attribute(line))
	}
	return text
}

// wantOnlyLive checks every answer about the file "out" against the symbols of the file "full".
// The linker removes the symbols of the code that it drops.
func wantOnlyLive(t *testing.T, out, full string, counts map[string]int) {
	f, symbols := open(t, out), symbolsOf(t, full)
	var live []string
	for file, count := range counts {
		for line := 2; line < 2+count; line++ {
			name := fmt.Sprint(file, line)
			s, kept := symbols[name]
			statements, err := f.Addresses(file+".c", line)
			copies, _ := f.FunctionsNamed("in_" + name)
			if !kept {
				if !errors.Is(err, loader.ErrNotFound) || len(copies) > 0 {
					t.Errorf("%s was dropped, but has statements %v, %v and copies %+v", name, statements, err, copies)
				}
				continue
			}
			live = append(live, name)
			outside := func(at loader.Address) bool { return at.Offset-s.Value >= s.Size }
			if err != nil || slices.ContainsFunc(statements, outside) || len(copies) != 1 || outside(copies[0].Start) {
				t.Errorf("%s is at %#x, but has statements %v, %v and copies %+v", name, s.Value, statements, err, copies)
			}
			for addr := s.Value; addr < s.Value+s.Size; addr++ {
				frames, err := f.Frames(addr)
				if err != nil {
					t.Fatal(err)
				}
				outer := frames[len(frames)-1]
				right := outer.Function == name && outer.Start.Offset == s.Value && filepath.Base(outer.File) == file+".c"
				if !right || outer.Line != line && outer.Line != 0 || frames[0].Line != line && frames[0].Line != 0 {
					t.Fatalf("%s+%d: got %+v", name, addr-s.Value, frames)
				}
			}
		}
	}
	var listed []string
	for function, err := range f.Functions() {
		if err != nil {
			t.Fatal(err)
		}
		if function.Name != "main" {
			listed = append(listed, function.Name)
		}
	}
	slices.Sort(live)
	slices.Sort(listed)
	if !slices.Equal(live, listed) || len(live) == 0 {
		t.Errorf("got the functions %v, want %v", listed, live)
	}
	if s, ok := symbols["_start"]; ok {
		if frames, err := f.Frames(s.Value + 4); len(frames) != 1 || frames[0].Line != 0 {
			t.Errorf("_start has no DWARF, but got %+v, %v", frames, err)
		}
	}
}

// The code of a.c and b.c is far longer than what lies ahead of .text, and only a few functions are kept.
func TestDroppedSectionsOfAProgram(t *testing.T) {
	const count = 120
	own := func(line int) string {
		if line == 5 || line == 60 {
			return fmt.Sprintf(`, section(".text.kept%d")`, line)
		}
		return ""
	}
	dir := testenv.Build(t, `
		gcc -O1 -g -fPIE -c a.c b.c m.c; gcc -O1 -gdwarf-4 -fPIE -c a.c -o a4.o
		gcc -O1 -g -gsplit-dwarf -fPIE -c a.c -o asplit.o
		clang-19 -O1 -gdwarf-4 -fPIE -c a.c -o c4.o; clang-19 -O1 -g -gsplit-dwarf -fPIE -c a.c -o csplit.o
		gcc -O1 -fPIE -c b.c -o bare.o; ld -r bare.o a.o -o joined.o`,
		map[string]string{
			"a.c": functions("a", count, own), "b.c": functions("b", count, func(int) string { return "" }),
			"m.c": "volatile int g; int a5(int), a60(int); int main(void) { return a5(1) + a60(2); }",
		}, "gcc", "clang-19", "ld")
	for _, linker := range []string{"bfd", "gold", "lld-19", "mold"} {
		for _, objects := range []string{"b.o a.o", "a4.o b.o", "asplit.o", "c4.o", "csplit.o", "joined.o"} {
			t.Run(linker+" "+objects, func(t *testing.T) {
				t.Parallel()
				args := []string{"-pie", "-Wl,--gc-sections", "--ld-path=" + testenv.Tool(t, "ld."+linker), "-o", filepath.Join(t.TempDir(), "out")}
				out := args[len(args)-1]
				for _, object := range strings.Fields(objects + " m.o") {
					args = append(args, filepath.Join(dir, object))
				}
				testenv.Run(t, "clang-19", args...)
				counts := map[string]int{"a": count}
				if strings.Contains(objects, "b.o") {
					counts["b"] = count
				}
				wantOnlyLive(t, out, out, counts)
			})
		}
	}
}

func TestFirmwareAtZero(t *testing.T) {
	first := func(line int) string {
		if line == 4 {
			return `, section(".text.first")`
		}
		return ""
	}
	sources := map[string]string{
		"a.c": functions("a", 6, first), "b.c": functions("b", 6, func(int) string { return "" }),
		"m.c": "volatile int g; int a4(int), a6(int), b3(int); int main(void) { return a4(1) + a6(2) + b3(3); }",
		"s.ld": "ENTRY(main) SECTIONS { .text 0 : { *(.text.first) *(.text*) } .bss 0x8000 : { *(.*bss*) }" +
			" /DISCARD/ : { *(.ARM.exidx* .MIPS.abiflags .reginfo) } }",
	}
	for name, c := range map[string]struct{ compiler, linker string }{
		"Thumb":           {"clang-19 --target=thumbv7em-none-eabi -g", "ld.lld-19"},
		"Thumb version 4": {"clang-19 --target=thumbv7em-none-eabi -gdwarf-4", "ld.lld-19"},
		"microMIPS":       {"clang-19 --target=mipsel-none-elf -mmicromips -fno-pic -mno-abicalls -G0 -g", "ld.lld-19"},
		"MSP430":          {"clang-19 --target=msp430 -g", "ld.lld-19"},
		"bfd":             {"gcc -fno-pie -g", "ld.bfd"},
		"bfd version 4":   {"gcc -fno-pie -gdwarf-4", "ld.bfd"},
		"gold":            {"gcc -fno-pie -g", "ld.gold"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			script := c.compiler + " -O1 -ffunction-sections -c a.c b.c m.c; " + c.linker + " --gc-sections -T s.ld b.o a.o m.o -o out"
			out := filepath.Join(testenv.Build(t, script, sources, strings.Fields(c.compiler)[0], c.linker), "out")
			if at := symbolsOf(t, out)["a4"].Value; at != 0 {
				t.Fatalf("a4 is at %#x", at)
			}
			wantOnlyLive(t, out, out, map[string]int{"a": 6, "b": 6})
		})
	}
}

// No symbol covers the vectors, which lie where dropped code and data seem to.
func TestBareVectorsAtZero(t *testing.T) {
	sources := map[string]string{
		"a.c": functions("a", 4, func(int) string { return "" }) + "int unused = 1;",
		"m.c": "volatile int g; int a3(int); int main(void) { return a3(1); }",
		"v.s": ".section .vectors,\"a\"\n.fill 64,4,1\n",
		"s.ld": "ENTRY(main) SECTIONS { .text 0 : { KEEP(*(.vectors)) *(.text*) }" +
			" .data 0x8000 : { *(.data*) } .bss : { *(.bss*) } /DISCARD/ : { *(.eh_frame) } }",
	}
	dir := testenv.Build(t, `gcc -g -O1 -fno-pie -ffunction-sections -fdata-sections -c a.c m.c; gcc -c v.s
		for l in bfd gold lld-19; do ld.$l --gc-sections -T s.ld v.o a.o m.o -o $l; done`,
		sources, "gcc", "ld.bfd", "ld.gold", "ld.lld-19")
	for _, linker := range []string{"bfd", "gold", "lld-19"} {
		t.Run(linker, func(t *testing.T) {
			out := filepath.Join(dir, linker)
			wantOnlyLive(t, out, out, map[string]int{"a": 4})
			for global, err := range open(t, out).Globals() {
				if global.Name != "g" || err != nil {
					t.Errorf("got the global %+v, %v", global, err)
				}
			}
		})
	}
}

// Strict version 2 gives a unit of several sections no ranges.
func TestUnitWithoutRangesAtZero(t *testing.T) {
	none := func(int) string { return "" }
	dir := testenv.Build(t, `gcc -gdwarf-2 -gstrict-dwarf -O1 -fno-pie -ffunction-sections -c a.c b.c g.c
		ld --gc-sections -e a2 -u b2 -Ttext=0 a.o b.o g.o -o out`,
		map[string]string{"a.c": functions("a", 1, none), "b.c": functions("b", 2, none), "g.c": "int g;"}, "gcc", "ld")
	f := open(t, filepath.Join(dir, "out"))
	if found, err := f.Addresses("b.c", 3); !errors.Is(err, loader.ErrNotFound) {
		t.Errorf("b3 was dropped, but has statements %v, %v", found, err)
	}
	if found, err := f.Addresses("a.c", 2); err != nil || found[0].Offset != 0 {
		t.Errorf("a2 is at 0, but has statements %v, %v", found, err)
	}
}

// The first range that Clang lists for a function in parts is not its entry.
func TestStartOfAFunctionInParts(t *testing.T) {
	const source = "volatile int g; int main(void) { while (g) if (g > 3) g--; else g = 9; return 0; }"
	dir := testenv.Build(t, "clang-19 -g -fbasic-block-sections=all a.c -o out", map[string]string{"a.c": source}, "clang-19")
	out := filepath.Join(dir, "out")
	found, err := open(t, out).FunctionsNamed("main")
	if want := symbolsOf(t, out)["main"].Value; err != nil || len(found[0].Ranges) < 2 || found[0].Start.Offset != want {
		t.Errorf("got %+v, %v; want several ranges and the start %#x", found, err, want)
	}
}

// Every file that includes a header has its own copy of a static function, and one of them is first.
func TestStaticsOfOneNameAtZero(t *testing.T) {
	const source = "extern volatile int g;\nstatic __attribute__((noinline)) void set(int n) { g = n; }\nvoid %s(void) { set(g); }"
	dir := testenv.Build(t, "gcc -g -fno-pie -ffunction-sections -c a.c b.c g.c; ld --gc-sections -e b -Ttext=0 a.o b.o g.o -o out",
		map[string]string{"a.c": fmt.Sprintf(source, "a"), "b.c": "\n" + fmt.Sprintf(source, "b"), "g.c": "volatile int g;"}, "gcc", "ld")
	frames, err := open(t, filepath.Join(dir, "out")).Frames(0)
	if err != nil || filepath.Base(frames[0].File) != "b.c" || frames[0].Line != 3 {
		t.Errorf("got %+v, %v; want b.c:3", frames, err)
	}
}

// A table of vectors lies at 0, and the assembler's code after it has labels but no functions.
func TestAssemblyAtZero(t *testing.T) {
	const source = ".syntax unified\n.thumb\n.section .text.%[1]s,\"ax\"\n.globl %[1]s\n.thumb_func\n%[1]s:\nnop\nbx lr\n"
	dir := testenv.Build(t, "clang-19 --target=thumbv7m-none-eabi -g -c a.s b.s; ld.lld-19 --gc-sections -e b -Ttext=0 a.o b.o -o out",
		map[string]string{"a.s": fmt.Sprintf(source, "a"), "b.s": "\n" + fmt.Sprintf(source, "b")}, "clang-19", "ld.lld-19")
	frames, err := open(t, filepath.Join(dir, "out")).Frames(2)
	if err != nil || frames[0].Function != "b" || filepath.Base(frames[0].File) != "b.s" || frames[0].Line != 9 {
		t.Errorf("got %+v, %v; want b at b.s:9", frames, err)
	}
}

// Without symbols, dropped functions still cannot hide live ones that they overlap.
func TestGoldWithoutSymbols(t *testing.T) {
	own := func(line int) string {
		if line == 5 || line == 6 {
			return `, section(".text.kept")`
		}
		return ""
	}
	dir := testenv.Build(t, "gcc -O1 -g -fPIE -pie -fuse-ld=gold -Wl,--gc-sections a.c m.c -o full; objcopy -S --keep-section='.debug_*' full out",
		map[string]string{"a.c": functions("a", 120, own), "m.c": "volatile int g; int a5(int); int main(void) { return a5(1); }"},
		"gcc", "ld.gold", "objcopy")
	symbols := symbolsOf(t, filepath.Join(dir, "full"))
	f := open(t, filepath.Join(dir, "out"))
	for _, name := range []string{"a5", "a6", "main"} {
		for s, off := symbols[name], uint64(0); off < s.Size; off++ {
			if frames, err := f.Frames(s.Value + off); err != nil || frames[len(frames)-1].Function != name {
				t.Fatalf("%s+%d: got %+v, %v", name, off, frames, err)
			}
		}
	}
}

func TestDroppedVariablesUnderGold(t *testing.T) {
	var source string
	for i := range 40 {
		source += fmt.Sprintf("char unused%d[512] = {1};\n", i)
	}
	dir := testenv.Build(t, "gcc -g -fPIE -pie -fuse-ld=gold -Wl,--gc-sections a.c m.c -o out",
		map[string]string{"a.c": source, "m.c": "char used[8192] = {1}; int main(void) { static int calls; return used[calls++]; }"}, "gcc", "ld.gold")
	p, err := program.Open(context.Background(), filepath.Join(dir, "out"), program.Options{})
	if err != nil {
		t.Fatal(err)
	}
	defer p.Close()
	module := addrspace.New(p).Modules()[0]
	units, _ := p.Units()
	var kept []string
	for _, u := range units {
		for w, _ := u.Walk(); w.Next(); {
			e := program.Entry{Entry: w.Entry, Unit: u}
			location, ok := e.Value(dwarf.AttrLocation)
			if !ok {
				continue
			}
			name, _ := e.Name()
			live, err := module.KeepsVariable(e, binary.LittleEndian.Uint64(location.Bytes[1:])) // after DW_OP_addr
			if err != nil {
				t.Fatal(err)
			}
			if live {
				kept = append(kept, string(name))
			}
		}
	}
	if want := []string{"used", "calls"}; !slices.Equal(kept, want) {
		t.Errorf("got %v, want %v", kept, want)
	}
}

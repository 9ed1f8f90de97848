//go:build linux && amd64

package valuejudge

import (
	"errors"
	"fmt"
	"path/filepath"
	"regexp"
	"runtime"
	"testing"

	"github.com/dwarfdump/dwarfdump/internal/dev/testenv"
	"github.com/dwarfdump/dwarfdump/internal/dev/tracer"
	"github.com/dwarfdump/dwarfdump/loader"
)

// cases are programs that the generator cannot write, or seldom does. Each calls finish at its end.
var cases = []struct {
	about, tool, command, file, source string
	// want has the bytes of variables, in hexadecimal. Each must be read at least once, and never otherwise.
	// If it ends in "...", only the length of what is read is checked, since the elements are assigned later.
	// If it is "none", the variable must be listed and never read. One named kept must be read during a call, and one named last during the last.
	want map[string]string
}{
	{"arguments in the registers of a caller", "gcc", "gcc -g -O2 a.c", "a.c", finishInC + `
volatile int sink, in = 21;
static __attribute__((noinline)) void harmless(void) { sink = 1; }
static __attribute__((noinline, noreturn)) void fatal(void) { __asm__ volatile("mov $9, %%edi; mov $9, %%esi" ::: "edi", "esi"); finish(); }
__attribute__((noipa)) int keeps(int kept) { harmless(); return kept; }
__attribute__((noipa)) void loses(int lost, int unused) { fatal(); }
int main(void) { keeps(in); loses(in + 1, in + 2); }`, map[string]string{"kept": "15000000", "lost": "16000000", "unused": "17000000"}},

	{"an argument whose location ends only after the call", "gcc", "gcc -g -O2 -fno-var-tracking-assignments -no-pie -Wl,-Ttext=0x700000 a.c", "a.c", `
void _exit(int); __attribute__((noipa, noreturn, section(".text"))) void finish(void) { _exit(0); }
// The linker puts the unlikely code first, so the address of overwrites is known.
volatile int sink;
__attribute__((noipa, section(".text.unlikely"))) void overwrites(int n) { __asm__ volatile("mov $9, %%esi" ::: "esi"); }
__attribute__((noipa)) void f(int n, void (*callback)(int)) { callback(n); sink = 1; }
int main(void) { f(1, overwrites); finish(); }`, map[string]string{"callback": "0000700000000000"}},

	{"parameters that GCC does not follow", "g++", "g++ -g -O2 a.cc", "a.cc", `extern "C" {` + finishInC + `}
volatile int sink;
__attribute__((noipa)) void overwrites() { __asm__ volatile("mov $9, %%edi" ::: "edi"); }
__attribute__((noipa)) void f(int) { overwrites(); sink = 1; }
int main() { f(21); finish(); }`, map[string]string{"": "15000000"}},

	{"a struct whose register is named for its whole scope", "g++", "g++ -g -O2 a.cc", "a.cc", `extern "C" {` + finishInC + `}
struct Box { int n; };
volatile int sink, in = 21;
static __attribute__((noinline)) void other(int n, Box another) { sink = n + another.n; }
static __attribute__((noinline)) void f(int n, Box box) {
	__asm__ volatile("" :: "r"(&box) : "memory");
	if (n == 0) other(sink, {sink});
	sink = 1;
}
int main() { f(sink, {in}); finish(); }`, map[string]string{"box": "15000000"}},

	{"a local whose register is named for its whole scope", "gcc", "gcc -g -Og a.c", "a.c", finishInC + `
int getpid(void), dup(int);
volatile int sink;
__attribute__((noipa)) void f(int n, ...) {
	__builtin_va_list more;
	__builtin_va_start(more, n);
	{
		int next = __builtin_va_arg(more, int);
		dup(next);
	}
	sink = getpid();
}
int main(void) { f(1, 21); finish(); }`, map[string]string{"next": "none"}},

	{"a function that ends in a call", "gcc", "gcc -g a.c", "a.c", finishInC + `
__attribute__((noreturn)) void fatal(void) { finish(); }
int leaf(register int scratch) {
	return scratch;
}
void f(register int last) {
	leaf(22);
	leaf(last + 1);
	fatal();
}
int main(void) { f(21); }`, map[string]string{"last": "15000000", "scratch": "16000000"}},

	{"a caller whose CFA is in a register that calls may change", "gcc", "gcc -g a.c", "a.c", finishInC + `
void thunk(int kept) {}
__attribute__((naked)) void realigns(int n) { __asm__("lea 8(%rsp), %r10; .cfi_def_cfa %r10, 0; call thunk; .cfi_def_cfa %rsp, 8; ret"); }
void f(int kept) { realigns(kept); }
int main(void) { f(21); finish(); }`, map[string]string{"kept": "15000000"}},

	{"register variables, and a frame base in a list", "gcc", "gcc -gdwarf-2 a.c", "a.c", finishInC + `
void other(void) {}
int f(register int fast, int slow) {
	other();
	return fast + slow;
}
int main(void) { f(21, 22); finish(); }`, map[string]string{"fast": "15000000", "slow": "16000000"}},

	{"a realigned frame whose base is in a list", "gcc", "gcc -gdwarf-2 -O2 a.c", "a.c", finishInC + `
volatile int in = 21;
__attribute__((noipa)) void use(void *p) {}
__attribute__((noipa)) int f(int a, int b, int c, int d, int e, int n, int seventh) {
	int aligned __attribute__((aligned(64)));
	use(&aligned), use(__builtin_alloca(n));
	return seventh;
}
int main(void) { f(0, 0, 0, 0, 0, 1, in); finish(); }`, map[string]string{"seventh": "15000000"}},

	{"arguments that Microsoft's convention stores in the caller's frame", "gcc", "gcc -g a.c", "a.c", finishInC + `
__attribute__((ms_abi)) int f(int first, int second) {
	return first + second;
}
int main(void) { f(21, 22); finish(); }`, map[string]string{"first": "15000000", "second": "16000000"}},

	{"an array of two variable lengths", "gcc", "gcc -g a.c", "a.c", finishInC + `
void f(int n, int m) {
	n++;
	char grid[n][m];
	grid[0][0] = 1;
}
int main(void) { f(1, 3); finish(); }`, map[string]string{"grid": "000000000000..."}},

	{"an array that is used on the line of its declaration", "gcc", "gcc -g a.c", "a.c", finishInC + `
int same(int n) { return n; }
void f(int n) { char kept[same(n) + 1]; kept[0] = same(1); }
int main(void) { f(2); finish(); }`, map[string]string{"kept": "000000..."}},

	{"an array whose bound the optimiser has dropped", "gcc", "gcc -g -O1 a.c", "a.c", finishInC + `
volatile int in = 2;
__attribute__((noipa)) void use(char *p) {}
__attribute__((noipa)) void f(int n) {
	for (int i = 0; i < in; i++) {
		char unbounded[n];
		use(unbounded);
	}
}
int main(void) { f(5); finish(); }`, map[string]string{"unbounded": "none"}},

	{"an argument that is copied for a nested function", "gcc", "gcc -g a.c", "a.c", finishInC + `
int outer(int shared) {
	int inner(void) { return shared; }
	return inner();
}
int main(void) { outer(21); finish(); }`, map[string]string{"shared": "15000000"}},

	{"arguments that AddressSanitizer copies", "gcc", "gcc -g -fsanitize=address a.c", "a.c", finishInC + `
struct pair { int a, b; };
void use(void *p) {}
void calls(struct pair first, struct pair second) {
	use(&first), use(&second);
}
int leaf(int alone) {
	int *p = &alone;
	return *p;
}
int main(void) { calls((struct pair){1, 2}, (struct pair){3, 4}); leaf(21); finish(); }`,
		map[string]string{"first": "0100000002000000", "second": "0300000004000000", "alone": "15000000"}},

	{"an argument whose address is in rbx, in a frame without locals", "clang++-19", "clang++-19 -g -O2 -fno-omit-frame-pointer a.cc", "a.cc", `
extern "C" { void _exit(int); __attribute__((noinline, weak)) void finish() { _exit(0); } }
struct Object { int n; ~Object() {} };
__attribute__((weak)) void use(Object *) {}
__attribute__((weak)) int f(int more, Object kept) { use(nullptr); use(&kept); return more; }
int main() { f(1, {21}); finish(); }`, map[string]string{"kept": "15000000"}},

	{"Fortran's arrays", "gfortran", "gfortran -g a.f90", "a.f90", `subroutine work(n, m, given)
  integer :: n, m
  integer(1) :: given(n, m)
  integer(1) :: first(n)
  integer(1) :: second(m)
  integer(1) :: third(2:n)
  first = given(1, 2); second = 2; third = 3
  print *, first, second, third
end
subroutine finish() bind(c)
end
program p
  interface
    subroutine finish() bind(c)
    end
  end interface
  integer(1) :: a(3, 2) = 5
  call work(3, 2, a)
  call finish()
end`, map[string]string{"given": "050505050505", "first": "000000...", "second": "0000...", "third": "0000..."}},
}

const finishInC = "void _exit(int); __attribute__((noipa, noreturn)) void finish(void) { _exit(0); }"

func TestCases(t *testing.T) {
	for _, c := range cases {
		t.Run(c.about, func(t *testing.T) {
			t.Parallel()
			dir := testenv.Build(t, c.command+" -Wl,-z,now", map[string]string{c.file: c.source}, c.tool)
			p, seen := start(t, tracer.AMD64, filepath.Join(dir, "a.out")), map[string]bool{}
			reasons := map[string]bool{}
			for more := true; more; more = p.step() {
				seen["last"] = false
				stack, err := p.backtrace()
				check(t, err)
				for depth, frame := range stack {
					variables, err := p.file.VariablesAt(frame.Address)
					check(t, err)
					for _, v := range variables {
						data, err := v.Location.Read(frame)
						got, want := fmt.Sprintf("%x", data), c.want[v.Name]
						if want != "" && err != nil {
							reasons[v.Name+": "+err.Error()] = true
						}
						seen[v.Name] = seen[v.Name] || want == "none"
						if want == "" || errors.Is(err, loader.ErrUnavailable) {
							continue
						}
						if err != nil || got != want && fmt.Sprintf("%x...", make([]byte, len(data))) != want {
							t.Errorf("%s at %v in frame %d, %v: got %.40s, %v; want %s", v.Name, frame.Address, depth, v.Location, got, err, want)
						}
						seen[v.Name] = seen[v.Name] || v.Name != "kept" || depth > 0
					}
				}
			}
			for name := range c.want {
				if !seen[name] {
					t.Errorf("%s is never available: %v", name, reasons)
				}
			}
		})
	}
}

// TestFramesOfRISCV checks at each instruction of a function with a frame pointer whether a local can be relied on.
func TestFramesOfRISCV(t *testing.T) {
	const compile = "clang-19 --target=riscv64-linux-gnu -march=rv64g -g -fno-omit-frame-pointer -S a.c "
	const assemble = "; clang-19 --target=riscv64-linux-gnu -march=rv64g -mno-relax -nostdlib -static -fuse-ld=lld-19 -Wl,-ef a.s"
	sources := map[string]string{"a.c": "__attribute__((weak)) void use(int *p) {}\nvoid f(int n) {\nint local = n;\nuse(&local);\n}"}
	for command, want := range map[string]string{
		// Four instructions make the frame, and one stores n. The last two come after s0 has been restored.
		compile: "^-{5}\\++--$",
		// GCC marks neither end.
		compile + "-O2; sed -i 's/ prologue_end\\| epilogue_begin//; s/Debian clang/GNU/' a.s": "^-{4}\\++$",
	} {
		f, err := loader.Open(filepath.Join(testenv.Build(t, command+assemble, sources, "clang-19", "ld.lld-19"), "a.out"))
		check(t, err)
		defer f.Close()
		got := ""
		for function, err := range f.Functions() {
			check(t, err)
			for at := function.Start; function.Name == "f" && at.Offset < function.Ranges[0].End.Offset; at.Offset += 4 {
				variables, err := f.VariablesAt(at)
				check(t, err)
				got += map[bool]string{false: "+", true: "-"}[variables[1].Location.Kind == loader.Unreliable]
			}
		}
		if !regexp.MustCompile(want).MatchString(got) {
			t.Errorf("%s: got %s, want %s", command, got, want)
		}
	}
}

// junkStack is a thread whose memory repeats one word. Below limit all of it can be read.
type junkStack struct{ word, limit uint64 }

func (junkStack) Register(number uint64) ([]byte, error) {
	return []byte{0, byte(8-number) << 4, 0xfd, 0x7f, 0, 0, 0, 0}, nil // rbp lies above rsp
}

func (s junkStack) ReadMemory(buf []byte, addr uint64) error {
	if addr+uint64(len(buf)) > s.limit {
		return errors.New("no memory there")
	}
	for i := range buf {
		buf[i] = byte(s.word >> (8 * (i % 8)))
	}
	return nil
}

func TestJunkLengths(t *testing.T) {
	const c = "int f(int n) {\nlong a[n], b[n][n];\nreturn a[0] = b[0][0] = 1;\n}\nint main(void) {}"
	sources := map[string]string{
		"a.c": c, "a.f90": "subroutine f(n, a)\ninteger :: a(n, n), b(n)\nb = a(1, 1)\nend\nprogram p\nend",
		"f.adb": "procedure F (N : Long_Integer) is\nA, B : array (1 .. N) of Integer; begin\nA (1) := 1; B (1) := A (1);\nend;",
	}
	for _, b := range []struct{ tool, command, file string }{
		{"gcc", "gcc -g a.c", "a.c"}, {"clang-19", "clang-19 -g a.c", "a.c"}, {"gfortran", "gfortran -g a.f90", "a.f90"},
		{"gnatmake", "gnatmake -g -c f.adb; gcc -shared f.o", "f.adb"},
	} {
		t.Run(b.tool, func(t *testing.T) {
			f, err := loader.Open(filepath.Join(testenv.Build(t, b.command, sources, b.tool), "a.out"))
			check(t, err)
			defer f.Close()
			addresses, err := f.Addresses(b.file, 3)
			check(t, err)
			variables, err := f.VariablesAt(addresses[0])
			check(t, err)
			var before, after runtime.MemStats
			runtime.ReadMemStats(&before)
			arrays := 0
			for _, v := range variables {
				for _, word := range []uint64{0x7ffd0000, 0xffffffff, 0x7ffffffffffffff0, 0xa5a5a5a5a5a5a5a5} {
					if v.Name != "a" && v.Name != "b" {
						continue
					}
					arrays++
					data, err := v.Location.Read(&loader.StackFrame{Machine: junkStack{word, 0x7ffe0000}, File: f, Address: addresses[0]})
					isCrossed := b.file != "a.c" && word>>63 == 1 && err == nil && len(data) == 0 // such bounds are valid outside C
					if !errors.Is(err, loader.ErrUnavailable) && !isCrossed {
						t.Errorf("%s with the junk %#x: %d bytes, %v", v.Name, word, len(data), err)
					}
				}
			}
			if runtime.ReadMemStats(&after); arrays != 8 || after.TotalAlloc-before.TotalAlloc > 16<<20 {
				t.Errorf("%d reads allocated %d bytes", arrays, after.TotalAlloc-before.TotalAlloc)
			}
		})
	}
}

package typejudge

import (
	"debug/elf"
	"encoding/binary"
	"fmt"
	"math/rand/v2"
	"path/filepath"
	"strings"
	"testing"

	"github.com/dwarfdump/dwarfdump/internal/dev/testenv"
	"github.com/dwarfdump/dwarfdump/loader"
)

// A target is a machine that programs are compiled for. They use no library, and so make their own system calls.
type target struct {
	bits        int
	triple      string
	gcc         string // the flag that selects it, if the installed GCC has one
	emulator    string
	instruction string
	registers   [4]string // for the number of a system call, and three arguments
	write, exit int
}

var (
	amd64   = target{64, "x86_64-linux-gnu", "-m64", "qemu-x86_64", "syscall", [4]string{"rax", "rdi", "rsi", "rdx"}, 1, 60}
	i386    = target{32, "i686-linux-gnu", "-m32", "qemu-i386", "int $0x80", [4]string{"eax", "ebx", "ecx", "edx"}, 4, 1}
	arm     = target{32, "armv7-linux-gnueabihf", "", "qemu-arm", "svc 0", [4]string{"r7", "r0", "r1", "r2"}, 4, 1}
	arm64   = target{64, "aarch64-linux-gnu", "", "qemu-aarch64", "svc 0", [4]string{"x8", "x0", "x1", "x2"}, 64, 93}
	powerpc = target{32, "powerpc-linux-gnu", "", "qemu-ppc", "sc", [4]string{"r0", "r3", "r4", "r5"}, 4, 1}
	s390x   = target{64, "s390x-linux-gnu", "", "qemu-s390x", "svc 0", [4]string{"r1", "r2", "r3", "r4"}, 4, 1}
)

func pickTarget(r *rand.Rand) target {
	return pick(r, amd64, amd64, amd64, i386, i386, i386, arm, arm64, powerpc, s390x)
}

// runtime returns the part of a program that calls measure, and prints the numbers that it passed to say.
func (t target) runtime() string {
	return fmt.Sprintf(`
static unsigned long long numbers[1 << 16];
static unsigned long count;
static void say(unsigned long long n) { numbers[count++] = n; }
static void call(long number, long first, long second, long third) {
	register long n asm(%q) = number, a asm(%q) = first, b asm(%q) = second, c asm(%q) = third;
	asm volatile(%q : "+r"(n), "+r"(a) : "r"(b), "r"(c) : "memory");
}
static void measure(void);
void start(void) asm("_start");
void start(void) { measure(); call(%d, 1, (long)numbers, 8 * count); call(%d, 0, 0, 0); }
`, t.registers[0], t.registers[1], t.registers[2], t.registers[3], t.instruction, t.write, t.exit)
}

// A compiler is a way to compile the units of a program.
type compiler struct {
	tool, flags string
	describeAll string // the flag with which it defines each class, where it might only declare some
	target      target
}

func pickCompiler(r *rand.Rand, t target, cxx, gcc bool) compiler {
	c := compiler{"clang-19", "--target=" + t.triple, "-fstandalone-debug", t}
	if gcc {
		c = compiler{"gcc", t.gcc, "-femit-class-debug-always", t}
	}
	c.flags += " -w -fno-pic -fno-stack-protector" + pick(r, " -gdwarf-4", " -gdwarf-5") + pick(r, "", "", " -fdebug-types-section")
	if cxx {
		c.flags += " -xc++ -std=gnu++20 -fno-rtti -fno-exceptions"
	}
	return c
}

// build compiles two units, of which the second defines every type, and links them. It returns the program's path.
func (c compiler) build(t *testing.T, first, second string) string {
	t.Helper()
	script := fmt.Sprintf("%s %s -c first.c; %[1]s %[2]s %s -c second.c; ld.lld-19 first.o second.o", c.tool, c.flags, c.describeAll)
	t.Log(script)
	return filepath.Join(build(t, script, map[string]string{"first.c": first, "second.c": second}, c.tool, "ld.lld-19"), "a.out")
}

// build is testenv.Build, but leaves a copy of the sources for "go test -artifacts".
func build(t *testing.T, script string, sources map[string]string, tools ...string) string {
	t.Helper()
	return testenv.Build(t, fmt.Sprintf("cp * %q; %s", t.ArtifactDir(), script), sources, tools...)
}

// run runs a program, and stores the numbers that it prints in the places given.
func (t target) run(test *testing.T, path string, places []*int64) {
	test.Helper()
	file, err := elf.Open(path)
	must(test, err)
	defer file.Close()
	numbers := make([]int64, len(places))
	must(test, binary.Read(strings.NewReader(testenv.Run(test, t.emulator, path)), file.ByteOrder, numbers))
	for i, place := range places {
		*place = numbers[i]
	}
}

func open(t *testing.T, path string) *loader.File {
	t.Helper()
	f, err := (&loader.Config{RepairTypes: true}).Open(t.Context(), path)
	must(t, err)
	t.Cleanup(func() { f.Close() })
	return f
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

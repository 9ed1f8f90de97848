package locations_test

import (
	"context"
	"debug/dwarf"
	"debug/elf"
	"errors"
	"flag"
	"fmt"
	"os"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/dwarfdump/dwarfdump/internal/dev/testenv"
	"github.com/dwarfdump/dwarfdump/loader"
)

var (
	gdbSamples  = flag.Uint64("gdb.samples", 150, "how many addresses of each file to compare with gdb")
	gdbFile     = flag.String("gdb.file", "/lib/x86_64-linux-gnu/libc.so.6", "a large optimised x86-64 file to compare with gdb")
	gdbDebugDir = flag.String("gdb.debugdir", "/usr/lib/debug", "where its debug files are")
)

const foreignStatic = "gdb lists an extern declaration or a static of another block"

func TestAgreesWithGDBOnFixtures(t *testing.T) {
	for _, name := range []string{"gcc-c-v5-O2", "gcc-c-v2", "clang-cxx-v5-lto", "gcc-cxx-v5-lto", "gcc-cxx-v5-dwz"} {
		t.Run(name, func(t *testing.T) {
			if n := compareWithGDB(t, testenv.Fixture(t, name), testenv.DebugDir(t, name))[foreignStatic]; n > 0 {
				t.Errorf("only gdb has %d static variables", n)
			}
		})
	}
}

func TestAgreesWithGDBOnALibrary(t *testing.T) {
	f, err := loader.Config{DebugDirs: []string{*gdbDebugDir}}.Open(context.Background(), *gdbFile)
	if err == nil {
		defer f.Close()
		_, err = f.Variables(0)
	}
	if errors.Is(err, os.ErrNotExist) || errors.Is(err, loader.ErrNoDWARF) {
		t.Skip(err)
	}
	counts := compareWithGDB(t, *gdbFile, *gdbDebugDir)
	if extra, agreed := counts[foreignStatic], counts[string(loader.AtAddress)]; extra > agreed/5 {
		t.Errorf("only gdb has %d static variables, and both have %d", extra, agreed)
	}
}

// compareWithGDB compares the innermost frame, which is all that "info scope" lists, at addresses spread over .text.
func compareWithGDB(t *testing.T, path, debugDir string) map[string]int {
	f, err := loader.Config{DebugDirs: []string{debugDir}}.Open(context.Background(), path)
	check(t, err)
	defer f.Close()
	headers, err := elf.Open(path)
	check(t, err)
	defer headers.Close()
	code := headers.Section(".text")

	var addresses []uint64
	args := []string{"-nx", "-batch", "-iex", "set debuginfod enabled off", "-iex", "set debug-file-directory " + debugDir, path}
	for off := uint64(0); off < code.Size; off += max(code.Size / *gdbSamples, 1) {
		if _, err := f.Variables(code.Addr + off); !errors.Is(err, loader.ErrNotFound) {
			addresses = append(addresses, code.Addr+off)
			args = append(args, "-ex", `echo @@\n`, "-ex", fmt.Sprintf("info scope *%#x", code.Addr+off))
		}
	}
	answers := strings.Split(testenv.Run(t, "gdb", append(args, "-ex", "echo")...), "@@\n")[1:]
	if len(answers) != len(addresses) || len(answers) == 0 {
		t.Fatalf("gdb gave %d answers for %d addresses", len(answers), len(addresses))
	}

	counts := map[string]int{"addresses": len(addresses)}
	for i, addr := range addresses {
		variables, err := f.Variables(addr)
		check(t, err)
		theirs, complete := parseScope(answers[i], addr)
		if !complete {
			counts["gdb gives up"]++
			continue
		}
		listed := map[string]bool{}
		for _, v := range variables {
			if v.Frame > 0 || v.Name == "" {
				continue
			}
			listed[v.Name] = true
			ours := gdbWords(&v.Location)
			at := slices.IndexFunc(theirs, func(s symbol) bool { return s.name == v.Name && ours.MatchString(s.where) })
			if at < 0 {
				t.Errorf("%#x: %s is %v (%s); gdb has %q", addr, v.Name, v.Location, ours, slices.DeleteFunc(slices.Clone(theirs), func(s symbol) bool { return s.name != v.Name }))
				continue
			}
			counts[string(v.Location.Kind)]++
			theirs = slices.Delete(theirs, at, at+1)
		}
		for _, s := range theirs {
			switch {
			case s.where == "optimized out" && listed[s.name]:
				counts["gdb repeats the abstract instance"]++
			case !isLocal(f, s):
				counts["gdb lists what is no local"]++
			case s.where == "optimized out":
				// gdb moves the abstract blocks that it cannot pair up into the function's own scope.
				counts["gdb lists a label or a variable of another block"]++
			case strings.Contains(s.where, "static storage"):
				counts[foreignStatic]++
			default:
				t.Errorf("%#x: only gdb has %s: %s", addr, s.name, s.where)
			}
		}
	}
	t.Log(counts)
	return counts
}

type symbol struct{ name, where string }

var (
	symbolPattern = regexp.MustCompile(`(?s)^(.*?) is (.*?)(?:, length \d+)?\.\s*$`)
	rangePattern  = regexp.MustCompile(`(?s)^(0x\w+)-(0x\w+): (.*?)(?:Base address \w+\s*)*$`)
)

// parseScope returns the symbols that "info scope" lists, each with its location at addr.
// gdb stops at the first symbol that it cannot describe.
func parseScope(answer string, addr uint64) (symbols []symbol, complete bool) {
	for _, text := range strings.Split("\n"+answer, "\nSymbol ")[1:] {
		m := symbolPattern.FindStringSubmatch(text)
		if m == nil {
			return nil, false
		}
		where := m[2]
		if strings.HasPrefix(where, "multi-location") {
			where = "optimized out"
			for _, entry := range slices.Backward(strings.Split(m[2], "Range ")[1:]) {
				r := rangePattern.FindStringSubmatch(entry)
				low, _ := strconv.ParseUint(r[1], 0, 64)
				high, _ := strconv.ParseUint(r[2], 0, 64)
				if low <= addr && addr < high {
					where = r[3]
				}
			}
		}
		symbols = append(symbols, symbol{m[1], strings.Join(strings.Fields(where), " ")})
	}
	return symbols, true
}

// isLocal reports whether gdb's symbol is a variable. It also lists types, labels, functions and enumerators.
func isLocal(f *loader.File, s symbol) bool {
	for _, prefix := range []string{"a typedef", "a label", "a function"} {
		if strings.HasPrefix(s.where, prefix) {
			return false
		}
	}
	entries, _ := f.Lookup(s.name)
	return !slices.ContainsFunc(entries, func(e loader.Entry) bool {
		return e.Tag() == dwarf.TagEnumerator && strings.HasPrefix(s.where, "a constant") || e.Tag() == dwarf.TagLabel
	})
}

func gdbWords(l *loader.Location) *regexp.Regexp {
	return regexp.MustCompile("^" + gdbPattern(l) + "$")
}

// gdbPattern matches each way in which gdb may put what l says. It uses l's decoded fields
// wherever there are any, so that those are what is compared.
func gdbPattern(l *loader.Location) string {
	const (
		complex = `a (?:complex DWARF expression:|variable with complex DWARF expression locating its address in memory\.) \d+: `
		next    = ` \d+: `
	)
	register := `\$` + l.RegisterName
	var tail string
	if l.IsValue {
		tail = next + "DW_OP_stack_value"
	}
	var ways []string
	add := func(format string, args ...any) { ways = append(ways, fmt.Sprintf(format, args...)) }
	names := regexp.MustCompile(`DW_OP_\w+`).FindAllString(l.Operations, -1)
	folded := slices.ContainsFunc(names, func(n string) bool { return strings.Contains(n, "plus") || strings.Contains(n, "minus") })
	switch {
	case l.Kind == loader.OptimizedOut:
		add("optimized out|an empty|a variable which has been optimized out")
	case l.Kind == loader.InPieces:
		var parts []string
		for _, p := range l.Pieces {
			size := fmt.Sprintf(`(?:%d-byte|%d-bit) piece(?:, offset %d bits)?`, p.BitSize/8, p.BitSize, p.BitOffset)
			parts = append(parts, gdbPattern(&p.Location)+` \[?`+size+`\]?`)
		}
		add("%s", strings.Join(parts, ", and "))
	case l.Kind == loader.Unreliable && len(names) == 1 && strings.HasPrefix(names[0], "DW_OP_reg"):
		add("a variable in .*")
	case l.Kind == loader.Computed, l.Kind == loader.Unreliable, folded, slices.Contains(names, "DW_OP_GNU_uninit"):
		add("%s%s.*?", complex, strings.Join(names, ".*?"+next))
	case l.Kind == loader.InRegister:
		add("a variable in %s", register)
	case l.Kind == loader.AtAddress && !l.IsValue:
		add("(?:in )?static storage at address %v|%sDW_OP_addr %[1]v", l.Address, complex)
	case l.Kind == loader.AtAddress:
		add("%sDW_OP_addr %v%s", complex, l.Address, tail)
	case l.Kind == loader.ThreadLocal:
		add("a thread-local variable at offset %#x in .*", l.Offset)
	case l.Kind == loader.AtFrameOffset:
		add(`%sDW_OP_fbreg %d%s|a variable at frame base reg \$%s offset %d\+%[2]d`, complex, l.Offset, tail, l.Base.RegisterName, l.Base.Offset)
	case l.Kind == loader.AtRegisterOffset:
		add(`%sDW_OP_breg%d %d \[%s\]%s`, complex, l.Register, l.Offset, register, tail)
		if !l.IsValue {
			add("a variable at offset %d from base reg %s", l.Offset, register)
		}
	case l.Kind == loader.EntryValue:
		add(`%sDW_OP_(?:GNU_)?entry_value%sDW_OP_reg%d \[%s\]%s`, complex, next, l.Register, register, tail)
	case l.Kind == loader.ImplicitPointer:
		add(`%sDW_OP_(?:GNU_)?implicit_pointer DIE <?\w+>? offset %d`, complex, l.Offset)
	case l.Bytes != nil:
		add(`constant bytes:.*|%s(?:DW_OP_implicit_value %d\b.*?|DW_OP_(?:GNU_)?const_type.*?)`, complex, len(l.Bytes))
	default:
		// gdb shows the number as it is encoded, which may be wider or narrower than its type.
		numbers := fmt.Sprintf("(?:%d|%d|%d|%d|%d|%d)", l.Value, int64(l.Value), int32(l.Value), uint32(l.Value), int16(l.Value), int8(l.Value))
		add(`the constant %s|a constant with value %[1]s \(\w+\)|%sDW_OP_const\w+ %[1]s%[3]s`, numbers, complex, tail)
	}
	return "(?:" + strings.Join(ways, "|") + ")"
}

func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

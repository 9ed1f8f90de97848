package main

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"

	"github.com/dwarfdump/dwarfdump/internal/base/parallel"
)

// The shape of the generated C++ program.
const (
	fewUnits  = 200
	manyUnits = 2000

	sharedTypes  = 100 // in the header
	sharedInUnit = 10  // how many of those each unit uses
	privateTypes = 20  // in each unit, with two functions for each
)

// The ways in which the program's debug information is packaged, each in a directory of that name.
const (
	unsplit  = "unsplit"
	withDWOs = "dwo"
	withDWP  = "dwp"
)

func programPath(dir, packaging string, units int) string {
	return filepath.Join(dir, packaging, fmt.Sprint("program-", units))
}

// buildProgram builds the program in every packaging and in two sizes. The smaller has the first units of the
// larger, so each unit is compiled only twice: split and unsplit.
func buildProgram(dir string, few, many int) error {
	for _, packaging := range []string{unsplit, withDWOs, withDWP} {
		if err := os.Mkdir(filepath.Join(dir, packaging), 0o777); err != nil {
			return err
		}
	}
	if err := os.WriteFile(filepath.Join(dir, "shared.h"), sharedHeader(), 0o666); err != nil {
		return err
	}
	if err := parallel.Each(many, func(unit int) error { return compileUnit(dir, unit) }); err != nil {
		return err
	}
	for _, units := range []int{few, many} {
		if err := linkProgram(dir, units); err != nil {
			return err
		}
	}
	return nil
}

func compileUnit(dir string, unit int) error {
	source := fmt.Sprintf("unit%d.cc", unit)
	if err := os.WriteFile(filepath.Join(dir, source), unitSource(unit), 0o666); err != nil {
		return err
	}
	for packaging, flag := range map[string]string{unsplit: "-gno-split-dwarf", withDWOs: "-gsplit-dwarf"} {
		err := runTool(filepath.Join(dir, packaging), "clang-19", "-c", "-O0", "-gdwarf-5", "-fdebug-types-section", flag,
			"-fdebug-compilation-dir=.", "-fno-exceptions", "../"+source)
		if err != nil {
			return err
		}
	}
	return nil
}

func linkProgram(dir string, units int) error {
	link, pack := []string{"ld.lld-19", "-e", "run0"}, []string{"llvm-dwp-19"}
	for i := range units {
		link, pack = append(link, fmt.Sprintf("unit%d.o", i)), append(pack, fmt.Sprintf("unit%d.dwo", i))
	}
	for _, packaging := range []string{unsplit, withDWOs} {
		if err := runTool(filepath.Join(dir, packaging), append(link, "-o", programPath(dir, packaging, units))...); err != nil {
			return err
		}
	}
	// The split program gets a hard link in a directory without .dwo files, so that only the .dwp can serve it.
	if err := os.Link(programPath(dir, withDWOs, units), programPath(dir, withDWP, units)); err != nil {
		return err
	}
	return runTool(filepath.Join(dir, withDWOs), append(pack, "-o", programPath(dir, withDWP, units)+".dwp")...)
}

// runTool runs a command in dir at a low priority.
func runTool(dir string, args ...string) error {
	cmd := exec.Command("nice", append([]string{"-n", "19"}, args...)...)
	cmd.Dir = dir
	return execute(cmd)
}

func sharedHeader() []byte {
	text := []byte(`namespace core {
enum class State { idle, running, blocked, done };
struct Span { const char *data; unsigned long size; };
template <class T> struct Vector {
  T *items; unsigned long count, capacity;
  T &at(unsigned long i) { return items[i]; }
};
`)
	for i := range sharedTypes {
		text = fmt.Appendf(text, `struct Record%[1]d {
  long id; Span name; State state; unsigned flags : 4, level : 12;
  Record%[1]d *next; Vector<int> values; double weight%[1]d;
  long score(int bias) const { return id * level + bias; }
};
`, i)
	}
	return append(text, "}\n"...)
}

// unitSource returns the source of a unit. It calls only the unit before it, so the first N units link for any N.
func unitSource(unit int) []byte {
	text := fmt.Appendf(nil, "#include \"shared.h\"\nnamespace module%d {\n", unit)
	var calls strings.Builder
	for i := range privateTypes {
		text = fmt.Appendf(text, `struct Task%[1]d {
  core::Record%[2]d record; core::Span label; Task%[1]d *parent;
  int retries_%[3]d_%[1]d; char buffer[%[4]d];
  long step(int limit, long seed);
};
long Task%[1]d::step(int limit, long seed) {
  long total = seed;
  for (int i = 0; i < limit; i++) {
    int value = record.values.at(i);
    total += record.score(value) + buffer[i %% 8];
  }
  return total;
}
long drive%[1]d(int rounds) {
  Task%[1]d task;
  task.retries_%[3]d_%[1]d = rounds;
  long result = task.step(rounds, %[3]d);
  return result;
}
`, i, (7*unit+i%sharedInUnit)%sharedTypes, unit, 8+i)
		fmt.Fprintf(&calls, " + module%d::drive%d(n)", unit, i)
	}
	return fmt.Appendf(text, `}
extern "C" long run%[2]d(int);
extern "C" long run%[1]d(int n) { return n ? run%[2]d(n - 1)%[3]s : 0; }
`, unit, max(unit-1, 0), &calls)
}

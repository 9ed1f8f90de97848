package namejudge

import (
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/dwarfdump/dwarfdump/internal/dev/testenv"
	"github.com/dwarfdump/dwarfdump/loader"
)

// linkageNames returns the names in a file's symbol tables and debug strings that start as mangled names do.
func linkageNames(t *testing.T, file string) []string {
	testenv.Tool(t, "readelf")
	const script = `{ readelf -Ws "$0" | awk '{print $NF ~ /^\([0-9]+\)$/ ? $(NF-1) : $NF}'; readelf -z -p .debug_str "$0" | awk 'NF <= 3 {print $NF}'; } 2>/dev/null |
		sed -n 's/@.*//; /^_[ZRD][^ <]*$/p'`
	names := strings.Fields(testenv.Run(t, "bash", "-c", script, file))
	slices.Sort(names)
	return slices.Compact(names)
}

// filter runs a demangler that reads one name on each line, and returns its answers by name.
func filter(t *testing.T, names []string, tool string, flags ...string) map[string]string {
	if len(names) == 0 {
		return nil
	}
	list := filepath.Join(t.TempDir(), "names")
	if err := os.WriteFile(list, []byte(strings.Join(names, "\n")+"\n"), 0o666); err != nil {
		t.Fatal(err)
	}
	lines := strings.Split(testenv.Run(t, tool, append(flags, "@"+list)...), "\n")
	if len(lines) != len(names)+1 {
		t.Fatalf("%s printed %d lines for %d names", tool, len(lines)-1, len(names))
	}
	answers := map[string]string{}
	for i, name := range names {
		answers[name] = lines[i]
	}
	return answers
}

// A reading is a name as we and a tool demangle it in one style. Each is the name itself if it was refused.
type reading struct{ name, ours, theirs string }

func (r reading) agrees() bool    { return r.ours == r.theirs }
func (r reading) toolFails() bool { return r.theirs == r.name }

// A verdict is the reason why a name passes, or "" if it does not.
type verdict string

const (
	agreed   verdict = "agreed"
	unjudged verdict = "no tool reads it"
)

var legacyRust = regexp.MustCompile(`^_ZN.*17h[0-9a-f]{16}E(\.|$)`)

// judgeDemangling holds our reading of each name against the tools, and logs how many pass for each reason.
func judgeDemangling(t *testing.T, names []string) {
	var cpp, rust, d []string
	for _, name := range names {
		switch {
		case strings.HasPrefix(name, "_D"):
			d = append(d, name)
		case strings.HasPrefix(name, "_R"), legacyRust.MatchString(name):
			rust = append(rust, name)
		default:
			cpp = append(cpp, name)
		}
	}
	counts := map[verdict]int{}
	record := func(v verdict, readings ...reading) {
		const mostShown = 10
		if counts[v]++; v == "" && counts[v] <= mostShown {
			for _, r := range slices.DeleteFunc(readings, reading.agrees) {
				t.Errorf("%s\n  we:   %s\n  tool: %s", r.name, r.ours, r.theirs)
			}
			t.Fail()
		}
	}
	judgeCPlusPlus(t, cpp, record)
	judgeRust(t, rust, record)
	judgeD(t, d, record)
	t.Logf("%d names: %#v", len(names), counts)
}

type recorder func(verdict, ...reading)

// readings returns a function that gives a name's readings in the styles of llvm-cxxfilt and of c++filt.
func readings(t *testing.T, names []string) func(name string) (llvm, gnu reading) {
	llvm, gnu := filter(t, names, "llvm-cxxfilt-19"), filter(t, names, "c++filt", "--no-verbose", "--no-recurse-limit")
	return func(name string) (reading, reading) {
		return reading{name, loader.Demangle(name, loader.DemangleLLVM), llvm[name]}, reading{name, loader.Demangle(name, loader.DemangleGNU), gnu[name]}
	}
}

// judgeFile runs the judges that need only a file.
func judgeFile(t *testing.T, file string) {
	judgeDemangling(t, linkageNames(t, file))
	judgeRoundTrip(t, file)
}

func TestRealFiles(t *testing.T) {
	files := strings.Fields(os.Getenv("NAMEJUDGE_FILES"))
	for _, library := range []string{"libstdc++.so", "libgphobos.so"} {
		files = append(files, strings.TrimSpace(testenv.Run(t, "gdc", "-print-file-name="+library)))
	}
	for _, file := range files {
		t.Run(filepath.Base(file), func(t *testing.T) {
			t.Parallel()
			judgeFile(t, file)
		})
	}
}

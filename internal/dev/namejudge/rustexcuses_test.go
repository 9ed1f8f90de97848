package namejudge

import (
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"sync"
	"testing"

	"github.com/dwarfdump/dwarfdump/internal/dev/testenv"
)

// rustFilterSource is a demangler made of the library with which Rust prints its own backtraces.
const rustFilterSource = `#![feature(rustc_private)]
extern crate rustc_demangle;
fn main() {
    let list = std::env::args().nth(1).unwrap();
    for name in std::fs::read_to_string(&list[1..]).unwrap().lines() {
        println!("{:#}", rustc_demangle::demangle(name));
    }
}`

var scratch string // a directory that lasts through all the tests

func TestMain(m *testing.M) {
	var err error
	if scratch, err = os.MkdirTemp("", "namejudge"); err != nil {
		panic(err)
	}
	defer os.RemoveAll(scratch)
	m.Run()
}

var buildRustFilter = sync.OnceValues(func() ([]byte, error) {
	build := exec.Command("rustc", "-o", filepath.Join(scratch, "rustfilt"), "-")
	build.Env, build.Stdin = append(build.Environ(), "RUSTC_BOOTSTRAP=1"), strings.NewReader(rustFilterSource)
	return build.CombinedOutput()
})

var legacyHash = regexp.MustCompile(`::h[0-9a-f]{16}( \(\..*\))?$`)

// judgeRust takes the path of a name from rustc_demangle. llvm-cxxfilt must agree too on a v0 name that it can
// read. Of a legacy name it gives only the hash and the suffix, since it leaves the escapes in the path.
func judgeRust(t *testing.T, names []string, record recorder) {
	if len(names) == 0 {
		return
	}
	testenv.Tool(t, "rustc")
	if out, err := buildRustFilter(); err != nil {
		t.Fatalf("%v: %s", err, out)
	}
	read, own := readings(t, names), filter(t, names, filepath.Join(scratch, "rustfilt"))
	for _, name := range names {
		llvm, gnu := read(name)
		if legacyRust.MatchString(name) {
			llvm.theirs = gnu.ours + legacyHash.FindString(llvm.theirs)
		}
		rust := reading{name, unescaped(gnu.ours), unescaped(own[name])}
		if dot := strings.LastIndex(llvm.ours, " (."); dot >= 0 { // rustc_demangle prints some suffixes
			suffix := llvm.ours[dot+len(" (") : len(llvm.ours)-len(")")]
			rust.theirs = strings.TrimSuffix(strings.TrimSuffix(rust.theirs, suffix), strings.Split(suffix, ".llvm.")[0])
		}
		switch {
		case !rust.agrees() && !rust.toolFails():
			record("", rust)
		case llvm.agrees() && gnu.agrees():
			record(agreed)
		case rust.toolFails() && llvm.toolFails() && gnu.toolFails():
			record(unjudged)
		case rust.agrees() && llvm.toolFails() && (gnu.toolFails() || gnuMisprints(gnu)):
			record("only rustc_demangle reads it")
		case rust.agrees() && llvm.agrees() && (gnu.toolFails() || gnuMisprints(gnu)):
			record("GNU misprints a character or a 128-bit number")
		default:
			record("", llvm, gnu)
		}
	}
}

var (
	characterEscape = regexp.MustCompile(`\\u\{([0-9a-f]+)\}|\\0`)
	// c++filt loses the first digit of a long number, gives up at an escape past ASCII, and quotes these characters otherwise.
	hardForGNU = regexp.MustCompile(`0x[0-9a-f]{17}|[^\x00-\x7f]|'( |~|\\\\|\\')'`)
)

func gnuMisprints(r reading) bool { return hardForGNU.MatchString(r.ours) }

// unescaped replaces each \u{e9} by its character, since the tools escape different characters.
func unescaped(text string) string {
	return characterEscape.ReplaceAllStringFunc(text, func(escape string) string {
		n, _ := strconv.ParseUint(strings.Trim(escape, `\u{}`), 16, 31)
		return string(rune(n))
	})
}

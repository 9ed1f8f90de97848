package main

import (
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/dwarfdump/dwarfdump/internal/dev/testenv"
)

// inShell runs a script in dir, and returns all that it prints.
func inShell(dir, script string, env ...string) string {
	shell := exec.Command("sh", "-ec", script)
	shell.Dir, shell.Env = dir, append(os.Environ(), env...)
	out, _ := shell.CombinedOutput()
	return string(out)
}

func dirWithSources(t *testing.T) string {
	dir := t.TempDir()
	for name, source := range map[string]string{
		"a.c":  "struct point { int x; } p; int main(void) { return p.x; }",
		"b.cc": "void untyped() {}",
		"a.go": "package main\nfunc main() {}",
		"a.rs": "struct Point(i32); fn main() { std::process::exit(Point(0).0) }",
	} {
		if err := os.WriteFile(filepath.Join(dir, name), []byte(source), 0o666); err != nil {
			t.Fatal(err)
		}
	}
	return dir
}

func TestExplainStartsWithTheCause(t *testing.T) {
	const split = "gcc -g a.c -o a; objcopy --only-keep-debug a d; objcopy -S --add-gnu-debuglink=d a; "
	causes := regexp.MustCompile(`(?m)^{"record":"cause".*"cause":"(\w+)"`)
	tools := []string{"clang=" + testenv.Tool(t, "clang-19"), "rustc=" + testenv.Tool(t, "rustc")}
	for build, want := range map[string]string{
		"gcc -g a.c b.cc -o a":                                  "",
		"gcc -g1 -gdwarf-4 a.c -o a":                            "",
		"$clang -g -c b.cc -o a":                                "",
		"gcc a.c -o a":                                          "not_compiled",
		"gcc -g -c b.cc; gcc a.c b.o -o a":                      "not_compiled",
		"gcc -g1 a.c -o a":                                      "minimal",
		"gcc -g1 -gno-record-gcc-switches a.c -o a":             "minimal",
		"gcc -g -c b.cc; gcc -g1 a.c b.o -o a":                  "minimal",
		"$clang -O2 -gline-tables-only a.c -o a":                "minimal",
		"gcc -g -flto -c a.c -o a":                              "lto",
		"gcc -g -s a.c -o a":                                    "stripped no_servers",
		"gcc -g -s -Wl,--build-id=none a.c -o a":                "stripped",
		"gcc -g a.c -o a; strip -g a":                           "unknown no_servers",
		split + "rm d":                                          "stripped no_servers",
		split + "gcc -g -O a.c -o d":                            "stale stripped no_servers",
		split + "truncate -s 99 d":                              "unusable stripped no_servers",
		strings.Replace(split, "-g ", "", 1):                    "empty_debug_file",
		"gcc -g -gsplit-dwarf a.c -o a; rm *.dwo":               "missing",
		"gcc -g -gsplit-dwarf a.c b.cc -o a; cp *b.dwo a-a.dwo": "stale",
		"go build -ldflags='-X a.b=c -w' -o a a.go":             "go_w",
		"go build -o a a.go; strip a":                           "stripped no_servers",
		"go build -trimpath -ldflags='-w -B none' -o a a.go":    "unknown",
		"$rustc a.rs -o a":                                      "not_compiled",
		"$rustc -C debuginfo=1 a.rs -o a":                       "minimal",
		"$rustc -g a.rs -o a":                                   "",
	} {
		dir := dirWithSources(t)
		out := inShell(dir, strings.TrimSuffix(build, "; ")+"; echo built; dwarfdump --explain --json a", tools...)
		var got []string
		for _, match := range causes.FindAllStringSubmatch(out, -1) {
			got = append(got, match[1])
		}
		if strings.Join(got, " ") != want || !strings.Contains(out, "built\n{") {
			t.Errorf("%s: want %q, got\n%s", build, want, out)
		}
		if out := inShell(dir, "dwarfdump --layout absent a"); strings.Contains(out, ": compile ") != (want == "minimal") && want != "not_compiled" {
			t.Errorf("%s: a type that is not found gives %s", build, out)
		}
	}
}

func TestOnlyAQuestionThatNeedsTheFileDownloads(t *testing.T) {
	var requests atomic.Int64
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		requests.Add(1)
		w.WriteHeader(http.StatusServiceUnavailable)
	}))
	defer server.Close()
	dir := dirWithSources(t)
	inShell(dir, "gcc -g -s -Wl,--build-id,--export-dynamic-symbol=_start a.c -o a")
	for flags, want := range map[string]int64{
		"--eh-frame": 0, "--unwind=.text+0": 0, "--debug-frame": 1, "--eh-frame --debug-line": 1, "": 1,
		"--unwind=_start": 0, "--unwind=main": 1, "--units": 1, "--explain": 1, "--functions": 1, "--symbolize=0x1000 --symbolize=0x1001": 1,
	} {
		out := inShell(dir, "dwarfdump "+flags+" a", "DEBUGINFOD_URLS="+server.URL, "DEBUGINFOD_CACHE_PATH="+t.TempDir(), "DEBUGINFOD_RETRY_LIMIT=0")
		if got := requests.Swap(0); got != want || int64(strings.Count(out, "tried debuginfod")+strings.Count(out, "tried   debuginfod")) < want {
			t.Errorf("%s: %d requests, want %d\n%s", flags, got, want, out)
		}
		if strings.Contains(out, "use --debug-frame") != (flags == "--eh-frame") {
			t.Errorf("%s: got %s", flags, out)
		}
	}
}

func TestMissingSplitFilesAreReportedInOneOrder(t *testing.T) {
	out := inShell(t.TempDir(), `for i in 1 2 3 4 5 6 7 8; do echo "int f$i(void) { return $i; }" > u$i.c; done
		gcc -shared -g -gsplit-dwarf u*.c -o a; rm *.dwo
		nm a | awk '/ T f/ { for (i = 0; i < 2000; i++) print $1 }' | GOMAXPROCS=8 dwarfdump --symbolize a 2>&1 >/dev/null |
			sed -n 's/.*cannot find split file a-u\(.\).*/\1/p' | tr -d '\n'`)
	if out != "12345678" {
		t.Errorf("got %q", out)
	}
}

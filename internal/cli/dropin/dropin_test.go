package dropin

import (
	"bytes"
	"encoding/json"
	"regexp"
	"strings"
	"testing"

	"github.com/dwarfdump/dwarfdump/internal/base/text"
	"github.com/dwarfdump/dwarfdump/internal/dev/testenv"
)

func TestNamed(t *testing.T) {
	for program, want := range map[string]Tool{
		"/bin/addr2line": Addr2line, "aarch64-linux-gnu-addr2line": Addr2line, "gaddr2line": Addr2line,
		"addr2line-2.40": Addr2line, "llvm-addr2line-19": LLVMAddr2line, "llvm-symbolizer19": LLVMSymbolizer,
		"x86_64-llvm-symbolizer.exe": LLVMSymbolizer, "dwarfdump": "", "addr2line/dwarfdump": "", "symbolizer.test": "",
	} {
		if got := Named(program); got != want {
			t.Errorf("%s: got %q, want %q", program, got, want)
		}
	}
}

var parsedLines = map[string]llvmLine{
	"a.out 010":                 {command: commandCode, file: "a.out", address: 8},
	`DATA "my dir/a" 0x10 more`: {command: commandData, file: "my dir/a", address: 16},
	"CODE /my dir/a 0x10":       {command: commandCode, file: "/my dir/a", address: 16},
	"a.out 0x10 0x20":           {command: commandCode, file: "a.out", address: 16},
	"BUILDID:ab12 main+10":      {command: commandCode, file: "ab12", isBuildID: true, symbol: "main", address: 10},
	"FILE:'DATA' 1":             {command: commandCode, file: "DATA", address: 1},
}

func TestParseLLVMLine(t *testing.T) {
	for line, want := range parsedLines {
		if got, err := parseLLVMLine(line, false, false); got != want || err != nil {
			t.Errorf("%q: got %+v, %v; want %+v", line, got, err, want)
		}
	}
	for _, bad := range []string{"", "a.out", `"a.out 1`, "a.out 1_0", "a.out 0x10000000000000000", "DATA"} {
		if got, err := parseLLVMLine(bad, false, false); err == nil {
			t.Errorf("%q: got %+v", bad, got)
		}
	}
}

// Whatever a line holds, it gets exactly one answer.
func FuzzRequests(f *testing.F) {
	for line := range parsedLines {
		f.Add(line)
	}
	for _, line := range []string{",", "1010", "DATA compute", "FRAME 0x1010", "compute+0x10"} {
		f.Add(line)
	}
	file := testenv.Fixture(f, "gcc-c-v5")
	f.Fuzz(func(t *testing.T, line string) {
		if strings.ContainsAny(line, "\r\n") {
			return
		}
		answer := func(tool Tool, flags ...string) []byte {
			var out bytes.Buffer
			w := text.NewWriter(&out, false, func(error) {})
			host := Host{In: strings.NewReader(line + "\n"), Out: w}
			if _, err := tool.Run(append(flags, "-e", file), host); err != nil {
				t.Fatal(err)
			}
			return out.Bytes()
		}
		if got := answer(Addr2line, "-af"); bytes.Count(got, []byte("\n")) != 3 {
			t.Errorf("addr2line answers %q with %q", line, got)
		}
		if got := answer(LLVMSymbolizer, "--output-style=JSON"); !json.Valid(got) {
			t.Errorf("llvm-symbolizer answers %q with %q", line, got)
		}
		if q, err := parseLLVMLine(line, false, true); err == nil && (q.file == "" || !strings.Contains(line, q.file)) {
			t.Errorf("%q names the file %q", line, q.file)
		}
	})
}

func TestAStaleFileDoesNotHideTheOneWithTheBuildID(t *testing.T) {
	dir := testenv.Build(t, `mkdir -p one/.build-id/ab two/.build-id/ab
		gcc -g s.c -Wl,--build-id=0xffff -o one/.build-id/ab/cd.debug
		gcc -g s.c -Wl,--build-id=0xabcd -o two/.build-id/ab/cd.debug`, map[string]string{"s.c": "int main(void) {}"}, "gcc")
	listed := regexp.MustCompile(`(\w+) T main`).FindStringSubmatch(testenv.Run(t, "nm", dir+"/two/.build-id/ab/cd.debug"))
	var out strings.Builder
	w := text.NewWriter(&out, false, func(err error) { t.Error(err) })
	args := []string{"--build-id=abcd", "--debug-file-directory=" + dir + "/one", "--debug-file-directory=" + dir + "/two", "0x" + listed[1]}
	status, err := LLVMSymbolizer.Run(args, Host{Out: w})
	if !strings.HasPrefix(out.String(), "main\n") || status != 0 || err != nil {
		t.Errorf("got %q, status %d, %v", &out, status, err)
	}
}

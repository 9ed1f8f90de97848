package main

import (
	"os/exec"
	"strings"
	"testing"

	"github.com/dwarfdump/dwarfdump/internal/dev/testenv"
)

// A stripped Go program draws a message about its missing debug information only where its own table cannot answer.
func TestStrippedGoWarnsOnlyWhereItMatters(t *testing.T) {
	dir := testenv.Build(t, `CGO_ENABLED=0 go build -ldflags='-s -w' -o pure m.go; CGO_ENABLED=1 go build -ldflags='-s -w' -o mixed m.go c.go`,
		map[string]string{
			"m.go": "package main\n\nvar n int\n\nfunc twice() { n *= 2 }\n\nfunc main() { twice(); println(n) }",
			"c.go": "package main\n\n// int one(void) { return 1; }\nimport \"C\"\n\nfunc init() { n = int(C.one()) }",
		}, "go", "gcc")
	for question, warns := range map[string]bool{
		"--symbolize=main.main pure": false, "--unwind=main.main pure": false, "--functions pure": false,
		"--line=m.go:5 pure": false, "--inlined=twice pure": false, "--inlined=twice mixed": false, "--symbolize=main.main mixed": false,
		"--symbolize=0x10 pure": true, "--whatis=main.n pure": true,
		"--functions mixed": true, "--line=c.go:3 mixed": true, "--inlined=one mixed": true,
	} {
		var stderr strings.Builder
		cmd := exec.Command("dwarfdump", strings.Fields(question)...)
		cmd.Dir, cmd.Stderr = dir, &stderr
		out, err := cmd.Output()
		if said := stderr.String(); warns && !strings.Contains(said, "no debug information") || !warns && (said != "" || err != nil || len(out) == 0) {
			t.Errorf("%s: got %d bytes, %v and the message %q", question, len(out), err, said)
		}
	}
}

package report

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/dwarfdump/dwarfdump/internal/base/text"
	"github.com/dwarfdump/dwarfdump/internal/cli/process"
	"github.com/dwarfdump/dwarfdump/internal/dev/testenv"
)

func TestADeletedFileNeedsItsCopy(t *testing.T) {
	const lines = "7f0000001000-7f0000002000 r-xp 00001000 fd:01 12    /gone/a b/input (deleted)\n" +
		"7ffc00000000-7ffc00001000 r-xp 00000000 00:00 0\t[vdso]"
	maps := filepath.Join(t.TempDir(), "maps")
	if err := os.WriteFile(maps, []byte(lines), 0o666); err != nil {
		t.Fatal(err)
	}
	for want, files := range map[string][]string{
		"warning\n" + unknownFrames + unknownFrames + unknownFrames: nil,
		leafFrames + leafFrames + unknownFrames:                     {testenv.Fixture(t, "gcc-c-v5-O2")},
	} {
		modules := new(process.Modules)
		defer modules.Close()
		p, err := process.Read(maps, files, modules, nil)
		if err != nil {
			t.Fatal(err)
		}
		var out strings.Builder
		w := text.NewWriter(&out, false, func(error) { out.WriteString("warning\n") })
		err = SymbolizeProcess(w, p, Addresses{Values: []string{"7f000000108b", "7f000000108b", "7ffc00000010"}, Notice: func(string) {}}, Format{})
		if got := sourceDirs.ReplaceAllString(out.String(), ""); got != want || err != nil {
			t.Errorf("with %v: got %q, %v; want %q", files, got, err, want)
		}
	}
}

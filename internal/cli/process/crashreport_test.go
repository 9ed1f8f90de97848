package process

import (
	"testing"

	"github.com/dwarfdump/dwarfdump/internal/cli/mapped"
	"github.com/dwarfdump/dwarfdump/internal/dev/testenv"
	"github.com/dwarfdump/dwarfdump/loader"
)

func TestNoSearchForbidsThePathInALineButNotItsBuildID(t *testing.T) {
	dir := testenv.Build(t, `mkdir -p .build-id/ab
		gcc -g s.c -Wl,--build-id=0xabcd -o a.out
		cp a.out .build-id/ab/cd.debug`, map[string]string{"s.c": "int main(void) {}"}, "gcc")
	modules := &Modules{Opener: mapped.Opener{Config: loader.Config{NoSearch: true, DebugDirs: []string{dir}}}}
	defer modules.Close()
	c := &crashReport{modules: modules}
	m, err := c.choose(fileClues{path: dir + "/a.out", buildID: "\xab\xcd"})
	if err != nil || m.Path != dir+"/.build-id/ab/cd.debug" {
		t.Errorf("with a build ID: got %+v, %v", m, err)
	}
	if m, err := c.choose(fileClues{path: dir + "/a.out"}); err == nil {
		t.Errorf("without one: got %s", m.Path)
	}
}

package process

import (
	"context"
	"errors"
	"os"
	"syscall"
	"testing"

	"github.com/dwarfdump/dwarfdump/internal/cli/mapped"
	"github.com/dwarfdump/dwarfdump/internal/cli/symbolize"
	dt "github.com/dwarfdump/dwarfdump/internal/dev/dwarftest"
	"github.com/dwarfdump/dwarfdump/loader"
)

func TestModulesOpenAgainAfterClose(t *testing.T) {
	path := dt.ELF{BuildID: []byte{0xab, 0xcd}}.File(t)
	modules := &Modules{Opener: mapped.Opener{Config: loader.Config{DebugDirs: []string{}}}}
	defer modules.Close()
	first := modules.Get(path)
	if m := modules.Get(path + ".absent"); m.Err == nil || m.File != nil {
		t.Errorf("an absent file: got %+v", m)
	}
	modules.Close()
	again := modules.Get(path)
	if id, err := buildIDOf(again); again != first || id != "\xab\xcd" || err != nil {
		t.Errorf("got %x, %v", id, err)
	}
}

func TestOnlyALastingFailureToFindABuildIDIsRemembered(t *testing.T) {
	path := dt.ELF{BuildID: []byte{0xab, 0xcd}}.File(t)
	for failure, remembered := range map[error]bool{syscall.ECONNREFUSED: true, syscall.EMFILE: false} {
		fetch := func(context.Context, []byte) (string, error) {
			defer func() { failure = nil }()
			return path, failure
		}
		modules := &Modules{Opener: mapped.Opener{Config: loader.Config{DebugDirs: []string{}, Fetch: fetch}}}
		defer modules.Close()
		first := modules.WithBuildID("abcd").Err
		if second := modules.WithBuildID("abcd").Err; first == nil || (second != nil) != remembered {
			t.Errorf("got %v, and then %v", first, second)
		}
	}
}

func TestAServerThatIsDownIsSpared(t *testing.T) {
	const lookups = 200
	requests := 0
	fetch := func(context.Context, []byte) (string, error) {
		requests++
		return "", syscall.ECONNREFUSED
	}
	modules := &Modules{Follow: true, Opener: mapped.Opener{Config: loader.Config{DebugDirs: []string{}, Fetch: fetch}}}
	for range lookups {
		modules.Later("abcd", true).Hold()()
	}
	if requests < 2 || requests > lookups/10 {
		t.Errorf("%d requests", requests)
	}
}

func TestModulesCloseTheFilesThatWereUsedLongestAgo(t *testing.T) {
	modules := new(Modules)
	defer modules.Close()
	get := func(id byte) *symbolize.Module { return modules.Get(dt.ELF{BuildID: []byte{id, id}}.File(t)) }
	first := get(1)
	stored, built := first.Mapped.Footprint()
	modules.MaxBytes = (stored + built) * 5 / 2
	second := get(2)
	if _, err := buildIDOf(first); err != nil {
		t.Fatal(err)
	}
	if third := get(3); first.File == nil || second.File != nil || third.File == nil {
		t.Errorf("open are %v, %v and %v", first.File, second.File, third.File)
	}
	if id, err := buildIDOf(second); id != "\x02\x02" || err != nil {
		t.Errorf("got %x, %v", id, err)
	}
}

// What was checked against a process or a report must not be exchanged while it is closed.
func TestOnlyFollowingModulesReadAReplacedFile(t *testing.T) {
	for _, follow := range []bool{false, true} {
		path := dt.ELF{BuildID: []byte{1, 1}}.File(t)
		modules := &Modules{Follow: follow}
		defer modules.Close()
		m := modules.Get(path)
		if err := os.Rename(dt.ELF{BuildID: []byte{2, 2}}.File(t), path); err != nil {
			t.Fatal(err)
		}
		if id, err := buildIDOf(m); (id == "\x02\x02") != follow || err != nil {
			t.Errorf("follow %v: got %x, %v", follow, id, err)
		}
		modules.Close()
		if _, err := buildIDOf(m); errors.Is(err, loader.ErrChanged) == follow {
			t.Errorf("follow %v: after Close got %v", follow, err)
		}
	}
}

package process

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/dwarfdump/dwarfdump/internal/cli/mapped"
	"github.com/dwarfdump/dwarfdump/internal/cli/symbolize"
	dt "github.com/dwarfdump/dwarfdump/internal/dev/dwarftest"
	"github.com/dwarfdump/dwarfdump/internal/dev/testenv"
	"github.com/dwarfdump/dwarfdump/loader"
)

const someMaps = "\ufeff# of a crash\r\n" +
	"7f0000002000-7f0000003000 rw-p 00000000 00:00 0 \r\n" +
	"Size:                  4 kB\nVmFlags:\r" +
	"7f0000001000-7f0000002000 r-xp 00001000 fd:01 12    /gone/a b/input (deleted)\n" +
	"7ffc00000000-7ffc00001000 r-xp 00000000 00:00 0\t[vdso]"

func parsed(text string) (s addressSpace, notices []string, err error) {
	s, err = parseMaps(strings.NewReader(text), func(notice string) { notices = append(notices, notice) })
	return s, notices, err
}

func TestParseMaps(t *testing.T) {
	got, notices, err := parsed(someMaps + "\n2-1 r-xp 0 0:0 0 /a\n1000-2000 r-xp 0 fd:01 12/a")
	want := []mapping{
		{Mapping: loader.Mapping{Start: 0x7f0000001000, End: 0x7f0000002000, Offset: 0x1000}, mappedFile: mappedFile{"/gone/a b/input (deleted)", 12}, executable: true},
		{Mapping: loader.Mapping{Start: 0x7f0000002000, End: 0x7f0000003000}, writable: true},
		{Mapping: loader.Mapping{Start: 0x7ffc00000000, End: 0x7ffc00001000}, mappedFile: mappedFile{name: "[vdso]"}, executable: true},
	}
	if !slices.Equal(got.mappings, want) || err != nil || len(notices) != 2 || !strings.HasPrefix(notices[0], "line 7: ") {
		t.Errorf("got %+v, %q, %v", got, notices, err)
	}
	for input, want := range map[string]string{"": "no mapping", "\n0x1000 0x2000 0 /a\n": "line 2", "1\x00-\x002\x00": "UTF-8"} {
		if _, _, err := parsed(input); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: got %v, want %q", input, err, want)
		}
	}
}

func TestOverlapsCostOnlyWhatTheyDisagreeOn(t *testing.T) {
	s, _, _ := parsed(`1000-3000 r-xp 1000 8:1 5 /a
		2000-5000 r-xp 2000 8:1 5 /a
		4000-7000 r-xp 0 8:1 6 /b
		8000-9000 rw-p 0 0:0 0
		8000-a000 rw-p 0 0:0 0 [heap]`)
	for pc, want := range map[uint64]string{0x2800: "/a+2800", 0x3800: "/a+3800", 0x4800: "two", 0x5800: "/b+1800", 0x9800: "[heap]+1800"} {
		m, err := s.mappingAt(pc)
		got := fmt.Sprint(err)
		if m != nil {
			got = fmt.Sprintf("%s+%x", m.name, m.Offset+pc-m.Start)
		}
		if !strings.HasPrefix(got, want) {
			t.Errorf("%#x: got %s, want %s", pc, got, want)
		}
	}
}

// The file is stripped, and the download of its debug file fills the disk.
func TestAFailureOfTheSystemDoesNotPassForAnUnknownSymbol(t *testing.T) {
	fetch := func(context.Context, []byte) (string, error) { return "", syscall.ENOSPC }
	modules := &Modules{Opener: mapped.Opener{Config: loader.Config{DebugDirs: []string{}, Fetch: fetch}}}
	defer modules.Close()
	maps := testenv.Build(t, "echo '1000-2000 r-xp 0 0:0 0 "+dt.ELF{BuildID: []byte{0xab, 0xcd}}.File(t)+"' > maps", nil) + "/maps"
	p, err := Read(maps, nil, modules, nil)
	if err != nil {
		t.Fatal(err)
	}
	r, _ := p.parse(symbolize.Input{Text: "main", Number: 1})
	if r.Err != nil || r.Module == nil || !errors.Is(r.Module.Err, syscall.ENOSPC) {
		t.Errorf("got the line's error %v, and the module %+v", r.Err, r.Module)
	}
}

func FuzzParseMaps(f *testing.F) {
	f.Add(someMaps, uint64(0x7f0000002000))
	f.Fuzz(func(t *testing.T, maps string, pc uint64) {
		s, _, _ := parsed(maps)
		want := slices.IndexFunc(s.mappings, func(m mapping) bool { return m.Start <= pc && pc < m.End })
		got, err := s.mappingAt(pc)
		if err == nil && (want < 0 && got != nil || want >= 0 && got != &s.mappings[want]) {
			t.Errorf("%#x: got %+v, want number %d of %+v", pc, got, want, s.mappings)
		}
	})
}

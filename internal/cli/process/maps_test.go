package process

import (
	"context"
	"errors"
	"regexp"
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

func TestParseMaps(t *testing.T) {
	got, err := parseMaps(strings.NewReader(someMaps))
	want := []mapping{
		{loader.Mapping{Start: 0x7f0000001000, End: 0x7f0000002000, Offset: 0x1000}, "/gone/a b/input (deleted)"},
		{loader.Mapping{Start: 0x7f0000002000, End: 0x7f0000003000}, ""},
		{loader.Mapping{Start: 0x7ffc00000000, End: 0x7ffc00001000}, "[vdso]"},
	}
	if !slices.Equal(got, want) || err != nil {
		t.Errorf("got %+v, %v", got, err)
	}
	for input, want := range map[string]string{
		"":                       "no mapping",
		"\n0x1000 0x2000 0 /a\n": "line 2",
		"2-1 r-xp 0 0:0 0 /a":    "line 1",
		"1\x00-\x002\x00":        "UTF-8",
		someMaps + "\n7f0000001800-7f0000001900 r-xp 0 0:0 0 /a": "two mappings",
	} {
		if _, err := parseMaps(strings.NewReader(input)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: got %v, want %q", input, err, want)
		}
	}
}

func TestBSSBelongsToTheFileMappedBeforeIt(t *testing.T) {
	dir := testenv.Build(t, "gcc -g s.c && ./a.out > where", map[string]string{"s.c": `#include <stdio.h>
		int zeros[100000];
		int main(void) {
			FILE *in = fopen("/proc/self/maps", "r"), *out = fopen("maps", "w");
			for (int c; (c = getc(in)) != EOF;) putc(c, out);
			printf("%p", &zeros[90000]);
		}`}, "gcc")
	modules := new(Modules)
	defer modules.Close()
	p, err := Read(dir+"/maps", []string{dir + "/a.out"}, modules)
	if err != nil {
		t.Fatal(err)
	}
	listed := regexp.MustCompile(`(\w+) B zeros`).FindStringSubmatch(testenv.Run(t, "nm", dir+"/a.out"))
	start, _ := symbolize.ParseHex(listed[1])
	_, at, err := p.Locate(testenv.Run(t, "cat", dir+"/where"), func(notice string) { t.Error(notice) })
	if want := start + 4*90000; at.Offset != want || err != nil {
		t.Errorf("an address far into .bss: got %v, %v; want %#x", at, err, want)
	}
}

// The file is stripped, and the download of its debug file fills the disk.
func TestAFailureOfTheSystemDoesNotPassForAnUnknownSymbol(t *testing.T) {
	fetch := func(context.Context, []byte) (string, error) { return "", syscall.ENOSPC }
	modules := &Modules{Opener: mapped.Opener{Config: loader.Config{DebugDirs: []string{}, Fetch: fetch}}}
	defer modules.Close()
	file := mapping{loader.Mapping{Start: 0x1000, End: 0x2000}, dt.ELF{BuildID: []byte{0xab, 0xcd}}.File(t)}
	p := &Process{modules: modules, mappings: []mapping{file}, byName: map[string]*symbolize.Module{}}
	r, _ := p.parse(symbolize.Input{Text: "main", Number: 1})
	if r.Err != nil || r.Module == nil || !errors.Is(r.Module.Err, syscall.ENOSPC) {
		t.Errorf("got the line's error %v, and the module %+v", r.Err, r.Module)
	}
}

func FuzzParseMaps(f *testing.F) {
	f.Add(someMaps, uint64(0x7f0000002000))
	f.Fuzz(func(t *testing.T, maps string, pc uint64) {
		mappings, _ := parseMaps(strings.NewReader(maps))
		want := slices.IndexFunc(mappings, func(m mapping) bool { return m.Start <= pc && pc < m.End })
		got := (&Process{mappings: mappings}).mappingAt(pc)
		if want < 0 && got != nil || want >= 0 && got != &mappings[want] {
			t.Errorf("%#x: got %+v, want number %d of %+v", pc, got, want, mappings)
		}
	})
}

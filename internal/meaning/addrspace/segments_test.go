package addrspace_test

import (
	"bytes"
	"debug/elf"
	"encoding/hex"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/dwarfdump/dwarfdump/internal/dev/testenv"
	"github.com/dwarfdump/dwarfdump/loader"
)

const selfMapping = `#include <stdio.h>
char mark[] = "find me", zeros[16];
int main(void) {
	printf("%p %p %p\n", main, mark, zeros);
	FILE *f = fopen("/proc/self/maps", "r");
	for (int c; (c = getc(f)) != EOF;) putchar(c);
}`

// The program prints where three of its symbols are, and its mappings.
func TestMappings(t *testing.T) {
	for _, flags := range []string{"-pie -fuse-ld=bfd", "-no-pie -fuse-ld=gold", "-pie -fuse-ld=lld-19", "-pie -fuse-ld=mold"} {
		t.Run(flags, func(t *testing.T) {
			t.Parallel()
			_, linker, _ := strings.Cut(flags, "=")
			dir := testenv.Build(t, "clang-19 -g -Wl,--build-id=0xc0ffee11 "+flags+" s.c -o out; objcopy --only-keep-debug out debug; ./out > maps",
				map[string]string{"s.c": selfMapping}, "clang-19", "ld."+linker, "objcopy")
			out := filepath.Join(dir, "out")
			f, debug, symbols := open(t, out), open(t, filepath.Join(dir, "debug")), symbolsOf(t, out)
			maps, _ := os.ReadFile(filepath.Join(dir, "maps"))
			var pcs [3]uint64
			fmt.Sscan(string(maps), &pcs[0], &pcs[1], &pcs[2])
			for i, name := range []string{"main", "mark", "zeros"} {
				m := mappingOf(string(maps), pcs[i])
				if got, err := f.AddressOf(m, pcs[i]); got.Offset != symbols[name].Value {
					t.Errorf("%s: got %v, %v; want %#x", name, got, err, symbols[name].Value)
				}
				got, err := debug.AddressOf(m, pcs[i])
				if got.Offset != symbols[name].Value && (err == nil || name == "main") {
					t.Errorf("%s in the debug file: got %v, %v; want %#x", name, got, err, symbols[name].Value)
				}
				if _, err := f.AddressOf(m, m.End); !errors.Is(err, loader.ErrNotFound) {
					t.Errorf("past the mapping: got %v", err)
				}
			}

			for _, file := range []*loader.File{f, debug} {
				if got, err := file.LoadBias(mappingOf(string(maps), pcs[0]), ""); got != pcs[0]-symbols["main"].Value || err != nil {
					t.Errorf("the bias of main at %#x: got %#x, %v", pcs[0], got, err)
				}
			}
			if got, err := f.LoadBias(loader.Mapping{Start: 0x1000, End: 0x2000, Offset: 1 << 30}, ""); !errors.Is(err, loader.ErrNotFound) {
				t.Errorf("the bias of no code: got %#x, %v", got, err)
			}

			contents, _ := os.ReadFile(out)
			mark := loader.Address{Offset: symbols["mark"].Value}
			if got, err := f.FileOffset(mark); err != nil || !bytes.HasPrefix(contents[got:], []byte("find me")) {
				t.Errorf("the offset of mark: got %#x, %v", got, err)
			}
			if got, err := f.FileOffset(loader.Address{Offset: symbols["zeros"].Value + 15}); !errors.Is(err, loader.ErrNotFound) {
				t.Errorf("the offset of zeros: got %#x, %v", got, err)
			}
			if got, err := debug.FileOffset(mark); err == nil {
				t.Errorf("the offset of mark in the debug file: got %#x", got)
			}
			if id, err := f.BuildID(); hex.EncodeToString(id) != "c0ffee11" || f.Header().Version != elf.EV_CURRENT {
				t.Errorf("got the build ID %x, %v and the header %+v", id, err, f.Header())
			}
		})
	}
}

func mappingOf(maps string, pc uint64) loader.Mapping {
	for line := range strings.Lines(maps) {
		var m loader.Mapping
		var access string
		if fmt.Sscanf(line, "%x-%x %s %x", &m.Start, &m.End, &access, &m.Offset); m.Start <= pc && pc < m.End {
			return m
		}
	}
	return loader.Mapping{}
}

func TestResolve(t *testing.T) {
	dir := testenv.Build(t, "gcc -c s.c; gcc s.o -o out", map[string]string{"s.c": "int main(void) { return 0; }"}, "gcc")
	linked, object := open(t, filepath.Join(dir, "out")), open(t, filepath.Join(dir, "s.o"))
	e, err := elf.Open(filepath.Join(dir, "out"))
	if err != nil {
		t.Fatal(err)
	}
	defer e.Close()
	for _, c := range []struct {
		f        *loader.File
		at, want loader.Address
	}{
		{linked, loader.Address{Section: ".text", Offset: 2}, loader.Address{Offset: e.Section(".text").Addr + 2}},
		{linked, loader.Address{Section: ".text", Offset: 1 << 20}, loader.Address{Section: ".text", Offset: 1 << 20}},
		{object, loader.Address{Offset: 2}, loader.Address{Section: ".text", Offset: 2}},
	} {
		if got, err := c.f.Resolve(c.at); got != c.want {
			t.Errorf("%v: got %v, %v; want %v", c.at, got, err, c.want)
		}
	}
	if got, err := linked.Resolve(loader.Address{Section: "main"}); !errors.Is(err, loader.ErrNotFound) {
		t.Errorf("main is no section, but got %v, %v", got, err)
	}
}

// The medium code model puts large data in a segment after .bss, at the offsets that .bss would have in the file.
func TestAddressOfBSSThatASegmentFollows(t *testing.T) {
	source := strings.Replace(selfMapping, "zeros[16]", "zeros[64], large[100000] = {1}", 1)
	dir := testenv.Build(t, "gcc -mcmodel=medium s.c; ./a.out > maps", map[string]string{"s.c": source}, "gcc")
	maps, _ := os.ReadFile(dir + "/maps")
	var pcs [3]uint64
	fmt.Sscan(string(maps), &pcs[0], &pcs[1], &pcs[2])
	got, err := open(t, dir+"/a.out").AddressOf(mappingOf(string(maps), pcs[2]), pcs[2]+63)
	if want := symbolsOf(t, dir+"/a.out")["zeros"].Value + 63; got.Offset != want {
		t.Errorf("got %v, %v; want %#x", got, err, want)
	}
}

package loader_test

import (
	"bytes"
	"compress/gzip"
	"context"
	"debug/dwarf"
	"debug/elf"
	"encoding/binary"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	dt "github.com/dwarfdump/dwarfdump/internal/dev/dwarftest"
	"github.com/dwarfdump/dwarfdump/internal/dev/testenv"
	"github.com/dwarfdump/dwarfdump/loader"
)

// loadError returns the error of opening a file and asking for its Data.
func loadError(c loader.Config, path string) error {
	if c.DebugDirs == nil {
		c.DebugDirs = []string{}
	}
	f, err := c.Open(context.Background(), path)
	if err != nil {
		return err
	}
	defer f.Close()
	_, err = f.DWARF()
	return err
}

func writeInput(t testing.TB, contents []byte) string {
	path := filepath.Join(t.TempDir(), "input")
	if err := os.WriteFile(path, contents, 0o666); err != nil {
		t.Fatal(err)
	}
	return path
}

func gzipOf(contents []byte) []byte {
	var out bytes.Buffer
	w, _ := gzip.NewWriterLevel(&out, gzip.BestSpeed)
	w.Write(contents)
	w.Close()
	return out.Bytes()
}

func checkOneLine(t *testing.T, err error, path, cause string) {
	t.Helper()
	if text := fmt.Sprint(err); !strings.HasPrefix(text, path) || !strings.Contains(text[len(path):], cause) || strings.Contains(text, "\n") {
		t.Fatalf("got %q, want one line about %s with %q", text, path, cause)
	}
}

func TestBadInputsAreNamed(t *testing.T) {
	pe := new(dt.Buf).U8('M', 'Z').Align(0x3c).U32(0x40).U8('P', 'E', 0, 0).Align(256)
	for cause, contents := range map[string][]byte{
		"empty":                nil,
		"ELF":                  []byte("Some text that is long enough to be a header, were it not just some text.\n"),
		"Mach-O":               new(dt.Buf).U32(0xfeedfacf).Align(256).Bytes,
		"PE":                   pe.Bytes,
		"script":               []byte("#!/bin/sh\nexit\n"),
		"no debug information": dt.ELF{}.Bytes(),
		"no debug":             arOf([]byte("text")),
		"gzip stream":          gzipOf(dt.ELF{}.Bytes())[:20],
		".debug_info at offset 0x0: unsupported DWARF version 9": dt.ELF{}.With(".debug_info", new(dt.Buf).U32(7).U16(9).U32(0).U8(8).Bytes).Bytes(),
	} {
		path := writeInput(t, contents)
		checkOneLine(t, loadError(loader.Config{}, path), path, cause)
	}
	dir := t.TempDir()
	checkOneLine(t, loadError(loader.Config{}, dir), dir, "is a directory")
	if err := loadError(loader.Config{}, filepath.Join(dir, "absent")); !errors.Is(err, os.ErrNotExist) {
		t.Errorf("an absent file: %v", err)
	}
}

func TestTruncatedAtEveryLength(t *testing.T) {
	for _, name := range []string{"clang-c-v5-obj-mips", "gcc-c-v5-gz-obj", "gcc-c-v5-zlibgnu-obj"} {
		contents, err := os.ReadFile(testenv.Fixture(t, name))
		if err != nil {
			t.Fatal(err)
		}
		for size := range contents {
			_, err := loader.NewFile(bytes.NewReader(contents), int64(size))
			if cause := "truncated"; size >= elf.EI_NIDENT {
				checkOneLine(t, err, "input: ", cause)
			} else {
				checkOneLine(t, err, "input: ", "")
			}
		}
	}
}

func TestFileCutShortAfterOpening(t *testing.T) {
	path := debugFileWithID(nil).File(t)
	f := openWithConfig(t, loader.Config{}, path)
	if err := os.Truncate(path, 64); err != nil {
		t.Fatal(err)
	}
	_, err := f.DWARF()
	checkOneLine(t, err, path, "cut short")
}

func TestSizesThatLie(t *testing.T) {
	const shoff, shnum, shstrndx, shOffset, shSize, headerSize, chSize = 0x28, 0x3c, 0x3e, 0x18, 0x20, 0x40, 8
	file := debugFileWithID(nil)
	file.Sections[1].Compress = true // .debug_info
	sound := file.Bytes()
	headers := int(binary.LittleEndian.Uint64(sound[shoff:]))
	abbrev, info := headers+headerSize, int(binary.LittleEndian.Uint64(sound[headers+2*headerSize+shOffset:]))
	type edit struct {
		at, width int
		value     uint64
	}
	for cause, edits := range map[string][]edit{
		"do not fit the file":   {{shnum, 2, 0}, {headers + shSize, 8, 1 << 40}},
		"section 99 of":         {{shstrndx, 2, 99}},
		".debug_abbrev ends at": {{abbrev + shSize, 8, 1 << 62}},
		"overlap":               {{abbrev + shOffset, 8, 0}, {abbrev + shSize, 8, uint64(len(sound))}},
		"cannot hold":           {{info + chSize, 8, 1 << 30}},
		"size that its header":  {{info + chSize, 8, 13}},
		"cannot decompress":     {{info + chSize, 8, 1000}},
		"compression type 9":    {{info, 4, 9}},
	} {
		contents := slices.Clone(sound)
		for _, e := range edits {
			copy(contents[e.at:], new(dt.Buf).Uint(e.width, e.value).Bytes)
		}
		path := writeInput(t, contents)
		checkOneLine(t, loadError(loader.Config{}, path), path, cause)
	}
}

func TestLimitsAreNamed(t *testing.T) {
	nested := dt.E(dwarf.TagVariable, inlineName("deep"))
	for range 20 {
		nested = dt.E(dwarf.TagNamespace, inlineName("n")).With(nested)
	}
	deep := buildUnits(dt.Unit{Root: namedRoot("a.c").With(nested)})
	depthError := func(c loader.Config) error {
		_, err := openWithConfig(t, c, deep.ELF().File(t)).Lookup("deep")
		return err
	}
	fixtureError := func(name string) func(loader.Config) error {
		return func(c loader.Config) error { return loadError(c, testenv.Fixture(t, name)) }
	}
	for _, c := range []struct {
		limit     string
		low, high loader.Config
		load      func(loader.Config) error
	}{
		{"MaxBytes", loader.Config{MaxBytes: 100}, loader.Config{MaxBytes: 1 << 16}, fixtureError("gcc-c-v5-zlib")},
		{"MaxBytes", loader.Config{MaxBytes: 100}, loader.Config{MaxBytes: 1 << 16}, fixtureError("gcc-c-v5-xz-obj")},
		{"MaxBytes", loader.Config{MaxBytes: 100, AllowMissing: true}, loader.Config{MaxBytes: 1 << 16}, fixtureError("clang-c-v5-dwp-llvm-zstd")},
		{"MaxFiles", loader.Config{MaxFiles: 1, AllowMissing: true}, loader.Config{MaxFiles: 2}, fixtureError("gcc-c-v5-split-O2")},
		{"MaxDepth", loader.Config{MaxDepth: 20}, loader.Config{MaxDepth: 21}, depthError},
	} {
		if err := c.load(c.low); !errors.Is(err, loader.ErrTooLarge) || !strings.Contains(err.Error(), "Config."+c.limit) {
			t.Errorf("past %s: %v", c.limit, err)
		}
		if err := c.load(c.high); err != nil {
			t.Errorf("within %s: %v", c.limit, err)
		}
	}
}

func TestCancelledOpen(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	for _, path := range []string{dt.ELF{BuildID: ourID}.File(t), testenv.Fixture(t, "gcc-c-v5"), testenv.Fixture(t, "gcc-c-v5-xz-obj")} {
		if _, err := (loader.Config{}).Open(ctx, path); !errors.Is(err, context.Canceled) {
			t.Errorf("%s: %v", path, err)
		}
	}
}

package gojudge

import (
	"bytes"
	"cmp"
	"debug/elf"
	"errors"
	"math/rand/v2"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"sort"
	"strings"
	"testing"

	"github.com/dwarfdump/dwarfdump/loader"
)

// TestZerosInTheTable zeroes bytes of a stripped program's table at many places. Each address must then have its right
// frames or none, and an error must tell of those that were lost.
func TestZerosInTheTable(t *testing.T) {
	t.Parallel()
	sound, table := readWithTable(t, filepath.Join(buildTwins(t, "GOARCH=amd64", "", "go"), "stripped"))
	want, _ := framesOfBytes(t, sound)
	random, noticed := rand.New(rand.NewPCG(1, 2)), 0
	for range 60 {
		size := 16 << random.IntN(6)
		at := table.Offset + random.Uint64N(table.Size-uint64(size))&^3 // nothing repeats a line, so half of one would pass
		damaged := bytes.Clone(sound)
		clear(damaged[at:][:size])
		got, err := framesOfBytes(t, damaged)
		if err != nil && !strings.Contains(err.Error(), "Go's table of functions") || err == nil && len(got) != len(want) {
			t.Errorf("%d zeros at %#x: got %d ranges of %d, and the error %v", size, at-table.Offset, len(got), len(want), err)
		}
		if err != nil {
			noticed++
		}
		for _, r := range got {
			right := want[sort.Search(len(want)-1, func(i int) bool { return want[i].End.Offset > r.Start.Offset })]
			if r.Start.Offset < right.Start.Offset || r.End.Offset > right.End.Offset || !slices.EqualFunc(r.Frames, right.Frames, isRightOrLacksStartLine) {
				t.Errorf("%d zeros at %#x: %v got %+v, want %+v", size, at-table.Offset, err != nil, r, right)
				break
			}
		}
	}
	if noticed < 10 {
		t.Errorf("only %d places mattered", noticed)
	}
}

// TestNoiseInTheTable puts random bytes all over the table. Most such damage cannot be told, but no question may panic on it,
// and any error must be about the table.
func TestNoiseInTheTable(t *testing.T) {
	t.Parallel()
	sound, table := readWithTable(t, filepath.Join(buildTwins(t, "GOARCH=amd64", "", "go"), "stripped"))
	random, noticed := rand.New(rand.NewPCG(1, 2)), 0
	for round := range 40 {
		damaged := bytes.Clone(sound)
		for range 1 << (round % 10) {
			damaged[table.Offset+random.Uint64N(table.Size)] = byte(random.Uint32())
		}
		f := openBytes(t, damaged)
		_, sitesErr := f.InlineSites("Lock")
		_, linesErr := f.Addresses("main.go", 25)
		errs := []error{sitesErr, linesErr}
		for fn, err := range f.Functions() {
			if err == nil {
				_, err = fn.InlinedCalls()
			}
			errs = append(errs, err)
		}
		for _, err := range f.UnwindRows() {
			errs = append(errs, err)
		}
		errs = slices.DeleteFunc(errs, func(err error) bool { return err == nil || errors.Is(err, loader.ErrNotFound) })
		for _, err := range errs {
			if _, ok := errors.AsType[*loader.FormatError](err); !ok {
				t.Fatalf("round %d: %v", round, err)
			}
		}
		noticed += min(len(errs), 1)
	}
	if noticed < 10 {
		t.Errorf("only %d rounds gave an error", noticed)
	}
}

// Damage that changes a number or a letter only a little must be told where the file repeats the fact, or where no name could be so.
func TestSlightDamageInTheTable(t *testing.T) {
	t.Parallel()
	sound, table := readWithTable(t, filepath.Join(buildTwins(t, "GOARCH=amd64", "", "go"), "stripped"))
	name := uint64(bytes.Index(sound[table.Offset:], []byte("main.guarded\x00")))
	// The header has the offsets of the five parts from 0x20 on.
	for at, change := range map[uint64]byte{0x20: 1, 0x28: 4, 0x30: 1, 0x38: 1, 0x40: 8, name + 6: 0x80} {
		damaged := bytes.Clone(sound)
		damaged[table.Offset+at] ^= change
		if _, err := framesOfBytes(t, damaged); err == nil || !strings.Contains(err.Error(), "Go's table of functions is damaged") {
			t.Errorf("the byte at %#x: got %v", at, err)
		}
	}
}

// Go's linker lists the functions of C too, whose names need not be UTF-8.
func TestNameFromCInAnotherEncoding(t *testing.T) {
	if runtime.GOOS != "linux" {
		t.Skip("gcc makes ELF files only on Linux")
	}
	t.Parallel()
	data, table := readWithTable(t, filepath.Join(buildTwins(t, "CGO_ENABLED=1", "-tags=noc", "gcc"), "stripped"))
	copy(data[int(table.Offset)+bytes.Index(data[table.Offset:], []byte("\x00x_cgo_init\x00")):], "\x00\xe4")
	ranges, err := framesOfBytes(t, data)
	if err != nil || !slices.ContainsFunc(ranges, func(r loader.FrameRange) bool { return r.Frames[0].Function == "\xe4_cgo_init" }) {
		t.Errorf("the name is not among %d ranges, and the error is %v", len(ranges), err)
	}
}

// A later release of Go may change the table's format. That must cost a program with DWARF nothing that its DWARF tells.
func TestUnknownTable(t *testing.T) {
	t.Parallel()
	dir := buildTwins(t, "GOARCH=amd64", "", "go")
	for _, name := range []string{"full", "stripped"} {
		data, table := readWithTable(t, filepath.Join(dir, name))
		data[table.Offset]++
		f, count, errs := openBytes(t, data), 0, []error(nil)
		for _, err := range f.Functions() {
			count, errs = count+1, append(errs, err)
		}
		for _, err := range f.FrameRanges() {
			errs = append(errs, err)
		}
		for _, err := range f.UnwindRows() {
			errs = append(errs, err)
		}
		errs = slices.DeleteFunc(errs, func(err error) bool { return err == nil })
		isAboutFormat := func(err error) bool {
			return strings.Contains(err.Error(), "Go's table of functions has an unknown header")
		}
		// Only the table could tell of the code between the functions, so FrameRanges may end with its error.
		if name == "full" && (count < 2000 || len(errs) > 1) || name == "stripped" && len(errs) != 3 ||
			slices.ContainsFunc(errs, func(err error) bool { return !isAboutFormat(err) }) {
			t.Errorf("%s: got %d functions, and the errors %v", name, count, errs)
		}
	}
}

func readWithTable(t *testing.T, path string) ([]byte, *elf.Section) {
	data, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	header, err := elf.NewFile(bytes.NewReader(data))
	if err != nil {
		t.Fatal(err)
	}
	return data, header.Section(".gopclntab")
}

func openBytes(t *testing.T, data []byte) *loader.File {
	f, err := loader.NewFile(bytes.NewReader(data), int64(len(data)))
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { f.Close() })
	return f
}

func isRightOrLacksStartLine(got, want loader.Frame) bool {
	got.StartLine = cmp.Or(got.StartLine, want.StartLine)
	return got == want
}

func framesOfBytes(t *testing.T, data []byte) (ranges []loader.FrameRange, last error) {
	f := openBytes(t, data)
	defer f.Close()
	for r, err := range f.FrameRanges() {
		if last = err; err == nil {
			ranges = append(ranges, r)
		}
	}
	return ranges, last
}

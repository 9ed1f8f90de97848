package gojudge

import (
	"bytes"
	"cmp"
	"debug/elf"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"sort"
	"strings"
	"testing"

	"github.com/dwarfdump/dwarfdump/loader"
)

// TestZerosInTheTable zeroes bytes of a stripped program's table at many places. Each address must then have its right
// frames or none, and an error must tell of those that were lost.
func TestZerosInTheTable(t *testing.T) {
	path := filepath.Join(buildTwins(t, "GOARCH=amd64", "", "go"), "stripped")
	sound, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	header, err := elf.NewFile(bytes.NewReader(sound))
	if err != nil {
		t.Fatal(err)
	}
	table := header.Section(".gopclntab")
	want, _ := framesOfBytes(t, sound)
	random, noticed := rand.New(rand.NewPCG(1, 2)), 0
	for range 100 {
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

func isRightOrLacksStartLine(got, want loader.Frame) bool {
	got.StartLine = cmp.Or(got.StartLine, want.StartLine)
	return got == want
}

func framesOfBytes(t *testing.T, data []byte) (ranges []loader.FrameRange, last error) {
	f, err := loader.NewFile(bytes.NewReader(data), int64(len(data)))
	if err != nil {
		t.Fatal(err)
	}
	defer f.Close()
	for r, err := range f.FrameRanges() {
		if last = err; err == nil {
			ranges = append(ranges, r)
		}
	}
	return ranges, last
}

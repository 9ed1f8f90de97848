package gsymfile

import (
	"bytes"
	"maps"
	"math"
	"slices"
	"testing"

	"pgregory.net/rapid"
)

// framesAt returns the frames at addr as the Builder takes them, or none.
func framesAt(t *rapid.T, finder *Finder, table *Table, addr uint64) (frames []Frame) {
	if found, err := finder.Find(table, addr); err != nil {
		t.Fatal(err)
	} else if !found {
		return nil
	}
	for _, level := range slices.Backward(finder.Levels) {
		name, nameErr := table.String(level.Name)
		path, pathErr := table.Path(level.File)
		if nameErr != nil || pathErr != nil {
			t.Fatal(nameErr, pathErr)
		}
		frames = append(frames, Frame{string(name), path, level.Line})
	}
	return frames
}

// LLVM sorts the ranges of a call when it reads them, so another writer may store them in any order.
func TestRangesOfACallMayBeOutOfOrder(t *testing.T) {
	b, inlined := NewBuilder(), []Frame{{"g", "a.c", 1}, {"f", "a.c", 2}}
	b.Begin(0x100, "f")
	for _, frames := range [][]Frame{inlined[1:], inlined, inlined[1:], inlined} {
		b.Add(0x10, frames)
	}
	var out bytes.Buffer
	b.Write(&out, nil)
	swapped := bytes.Replace(out.Bytes(), []byte{2, 0x10, 0x10, 0x30, 0x10}, []byte{2, 0x30, 0x10, 0x10, 0x10}, 1)
	table, err := Parse("swapped", swapped)
	if err != nil || bytes.Equal(swapped, out.Bytes()) {
		t.Fatal(err)
	}
	var finder Finder
	for i, want := range []int{1, 2, 1, 2} {
		if _, err := finder.Find(table, 0x100+0x10*uint64(i)); err != nil || len(finder.Levels) != want {
			t.Errorf("range %d: %v, %v", i, finder.Levels, err)
		}
	}
}

func TestWhatIsBuiltIsRead(t *testing.T) {
	frame := rapid.Custom(func(t *rapid.T) Frame {
		return Frame{
			Name: rapid.SampledFrom([]string{"", "f", "g", "_Z1hv"}).Draw(t, "name"),
			File: rapid.SampledFrom([]string{"", "a.c", "/a.c", "d/a.c", "d//a.c", "d/", "/", `C:\d/a.c`, `C:\d\a.c`, "f"}).Draw(t, "file"),
			Line: rapid.OneOf(rapid.Uint32Range(0, 30), rapid.Uint32()).Draw(t, "line"),
		}
	})
	rapid.Check(t, func(t *rapid.T) {
		b, want := NewBuilder(), map[uint64][]Frame{}
		addr := rapid.Uint64Range(1, math.MaxUint64/2).Draw(t, "base")
		for range rapid.IntRange(1, 5).Draw(t, "functions") {
			if gap := rapid.Uint64Range(0, 1<<40).Draw(t, "gap"); gap > 0 {
				addr += gap
				want[addr-1] = nil
			}
			name := frame.Draw(t, "function").Name
			b.Begin(addr, name)
			for _, stack := range rapid.SliceOfN(rapid.SliceOfN(frame, 1, 4), 1, 100).Draw(t, "stacks") {
				size := rapid.Uint32Range(1, 1<<20).Draw(t, "size")
				stack[len(stack)-1].Name = name
				b.Add(size, stack)
				want[addr], want[addr+uint64(size)-1] = stack, stack
				addr += uint64(size)
			}
		}
		want[addr] = nil
		var out bytes.Buffer
		if err := b.Write(&out, nil); err != nil {
			t.Fatal(err)
		}
		table, err := Parse("built", out.Bytes())
		if err != nil {
			t.Fatal(err)
		}
		var finder Finder
		inOrder := slices.Sorted(maps.Keys(want))
		for _, addr := range slices.Concat(inOrder, rapid.Permutation(inOrder).Draw(t, "order")) {
			if got := framesAt(t, &finder, table, addr); !slices.Equal(got, want[addr]) {
				t.Fatalf("at %#x got %v, want %v", addr, got, want[addr])
			}
		}
	})
}

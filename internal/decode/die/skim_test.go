package die_test

import (
	"bytes"
	"debug/dwarf"
	"encoding/binary"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/dwarfdump/dwarfdump/internal/decode/die"
	"github.com/dwarfdump/dwarfdump/internal/decode/wire"
	"github.com/dwarfdump/dwarfdump/internal/dev/testenv"
)

// FuzzSkim holds a Skimmer against a Walker. Each bit of attrs picks the attributes with that number, modulo 64.
func FuzzSkim(f *testing.F) {
	for _, name := range []string{"gcc-c-v5-O2", "gcc-cxx-v4", "gcc-cxx-v5-dwz", "clang-cxx-v5", "clang-c-v2", "clang-c-v5-dwarf64", "clang-c-v5-linked-ppc"} {
		path := testenv.Fixture(f, name)
		info, abbrev := testenv.Section(f, path, ".debug_info"), testenv.Section(f, path, ".debug_abbrev")
		for _, attrs := range []uint64{0, 1 << dwarf.AttrName, 1<<dwarf.AttrLocation | 1<<dwarf.AttrByteSize, 1<<64 - 1} {
			f.Add(info, abbrev, attrs, name == "clang-c-v5-linked-ppc", uint8(255))
		}
		f.Add(info, abbrev, uint64(1<<dwarf.AttrName), false, uint8(1))
		f.Add(info, abbrev[:len(abbrev)/8], uint64(1<<dwarf.AttrName), false, uint8(255))
	}
	// Two abbreviations have the code 2, of which the first counts. The unit is long enough for the fast path.
	entries := slices.Concat([]byte{4, 0, 0, 0, 0, 0, 8, 1}, bytes.Repeat([]byte{2, 7}, 300), []byte{0})
	f.Add(append(binary.LittleEndian.AppendUint32(nil, uint32(len(entries))), entries...), []byte{
		1, byte(dwarf.TagCompileUnit), 1, 0, 0,
		2, byte(dwarf.TagBaseType), 0, byte(dwarf.AttrByteSize), byte(die.FormData1), 0, 0,
		2, byte(dwarf.TagBaseType), 0, byte(dwarf.AttrByteSize), byte(die.FormData2), 0, 0, 0,
	}, uint64(1<<dwarf.AttrByteSize), false, uint8(255))
	f.Fuzz(func(t *testing.T, info, abbrev []byte, attrs uint64, bigEndian bool, maxDepth uint8) {
		section := &wire.Section{Name: "info", Data: info, BigEndian: bigEndian}
		header, err := die.ReadHeader(section, 0, section.Size(), false)
		if err != nil || header.Length == 0 {
			return
		}
		table, err := die.ReadTable(&wire.Section{Data: abbrev}, header.AbbrevOffset, header.Encoding)
		if err != nil {
			return
		}
		u := &die.Unit{Header: header, Section: section, Nesting: &die.Nesting{MaxDepth: int(maxDepth), Err: fmt.Errorf("limit")}}
		wants := func(_ *die.Abbrev, attr dwarf.Attr) bool { return attrs>>(attr%64)&1 != 0 }
		describe := func(entry, parent uint64, v die.Value) string {
			if v.Class != die.ClassString {
				v.Bytes = nil
			}
			return fmt.Sprint(entry, parent, v)
		}

		var want, got []string
		w := u.NewWalker(table, u.First)
		parents := []uint64{0}
		for ended, rootHasChildren := false, false; w.Next(); {
			if w.Abbrev == nil {
				ended = ended || w.Depth == 0 || w.Depth == 1 && rootHasChildren
				continue
			}
			if ended { // only a Skimmer reports an entry behind the end of the root's children
				return
			}
			rootHasChildren = rootHasChildren || w.Offset == u.First && w.Abbrev.Children
			parents = append(parents[:w.Depth+1], w.Offset)
			c := section.Range(w.Values, u.End)
			for i := range w.Abbrev.Specs {
				var v die.Value
				if u.Read(&c, &w.Abbrev.Specs[i], &v); wants(w.Abbrev, v.Attr) {
					want = append(want, describe(w.Offset, parents[w.Depth], v))
				}
			}
		}
		s := die.Skimmer{Wants: wants}
		for picks := range s.Skim(u, table) {
			for i := range picks {
				got = append(got, describe(picks[i].Entry, picks[i].Parent, u.Value(&picks[i])))
			}
		}
		if strings.Contains(fmt.Sprint(s.Err()), "zeros") && w.Err() != nil { // the two notice zeros at different offsets
			return
		}
		if diff := cmp.Diff(append(want, fmt.Sprint(w.Err())), append(got, fmt.Sprint(s.Err()))); diff != "" {
			t.Errorf("(-walker +skimmer):\n%s", diff)
		}
	})
}

// Otherwise each five bytes of a table could cost a plan of 255 steps.
func TestARepeatedCodeIsPlannedOnce(t *testing.T) {
	abbrev := slices.Concat([]byte{1, byte(dwarf.TagCompileUnit), 0, byte(dwarf.AttrName), byte(die.FormString), 0, 0},
		bytes.Repeat([]byte{1, byte(dwarf.TagBaseType), 0, 0, 0}, 10), []byte{0})
	entries := slices.Concat([]byte{4, 0, 0, 0, 0, 0, 8, 1}, bytes.Repeat([]byte("a"), 100), []byte{0})
	section := &wire.Section{Data: append(binary.LittleEndian.AppendUint32(nil, uint32(len(entries))), entries...)}
	header, _ := die.ReadHeader(section, 0, section.Size(), false)
	table, err := die.ReadTable(&wire.Section{Data: abbrev}, 0, header.Encoding)
	if err != nil {
		t.Fatal(err)
	}
	plans := 0
	skimmer := die.Skimmer{Wants: func(*die.Abbrev, dwarf.Attr) bool { plans++; return true }}
	for range skimmer.Skim(&die.Unit{Header: header, Section: section}, table) {
	}
	if plans != 1 || skimmer.Err() != nil {
		t.Errorf("got %d plans, and %v", plans, skimmer.Err())
	}
}

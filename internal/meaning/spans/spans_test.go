package spans

import (
	"cmp"
	"slices"
	"testing"

	"pgregory.net/rapid"
)

func TestCoveringAgreesWithAScan(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		address := rapid.Uint64Range(0, 20)
		addr := address.Draw(t, "addr")
		var all, want []Span
		for i := range rapid.IntRange(0, 12).Draw(t, "count") {
			s := Span{address.Draw(t, "low"), address.Draw(t, "high"), i}
			if all = append(all, s); s.Low <= addr && addr < s.High {
				want = append(want, s)
			}
		}
		slices.SortStableFunc(want, func(a, b Span) int { return cmp.Compare(b.Low, a.Low) })
		table := NewTable(all)
		if got := slices.Collect(table.Covering(addr)); !slices.Equal(got, want) {
			t.Fatalf("got %v, want %v", got, want)
		}
	})
}

func TestSetsAgreeWithAScan(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		address := rapid.Uint64Range(0, 20)
		var all []Span
		for i := range rapid.IntRange(0, 8).Draw(t, "count") {
			all = append(all, Span{address.Draw(t, "low"), address.Draw(t, "high"), i})
		}
		s := Span{address.Draw(t, "low"), address.Draw(t, "high"), 0}
		s.High = max(s.Low, s.High)
		union := Union(all)
		flat, within, outside := Flatten(all), AppendWithin(nil, s, union), AppendOutside(nil, s, union)
		if s.Low < s.High && Covers(union, s) != (len(outside) == 0) {
			t.Fatalf("Covers(%v, %v) is wrong: %v lies outside", union, s, outside)
		}
		for addr := range uint64(21) {
			itemIn := func(list []Span) int { // of the first span that holds addr, or -1
				for _, s := range list {
					if s.Low <= addr && addr < s.High {
						return s.Item
					}
				}
				return -1
			}
			inAll, inS := itemIn(all) >= 0, itemIn([]Span{s}) >= 0
			got := [3]bool{itemIn(union) >= 0, itemIn(within) >= 0, itemIn(outside) >= 0}
			if itemIn(flat) != itemIn(all) || got != [3]bool{inAll, inS && inAll, inS && !inAll} {
				t.Fatalf("at %d: Flatten %v, Union %v, within %v, outside %v", addr, flat, union, within, outside)
			}
		}
	})
}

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

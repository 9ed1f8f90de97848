package link

import (
	"cmp"
	"slices"
	"sort"
)

// A span says that the addresses [low, high) belong to the item with that index in the caller's list.
type span struct {
	low, high uint64
	item      int
}

// sortSpans orders spans by their starts, and those that start together by falling items.
func sortSpans(spans []span) {
	slices.SortFunc(spans, func(a, b span) int {
		if a.low != b.low {
			return cmp.Compare(a.low, b.low)
		}
		return cmp.Compare(b.item, a.item)
	})
}

// visible cuts sorted spans down to the parts that a query finds, in order. Where spans overlap,
// that is the one that starts nearest, and of those that start together the lowest item.
func visible(sorted []span) (parts []span) {
	var open []span // each hides those before it
	var at uint64
	closeUpTo := func(limit uint64) {
		for len(open) > 0 && at < limit {
			top := open[len(open)-1]
			if end := min(top.high, limit); at < end {
				parts, at = append(parts, span{at, end, top.item}), end
			}
			if top.high <= at {
				open = open[:len(open)-1]
			}
		}
	}
	for _, s := range sorted {
		if s.low < s.high {
			closeUpTo(s.low)
			open, at = append(open, s), s.low
		}
	}
	closeUpTo(^uint64(0))
	return parts
}

// union sorts spans, and joins those that touch. Their items lose their meaning.
func union(spans []span) []span {
	sortSpans(spans)
	joined := spans[:0]
	for _, s := range spans {
		last := len(joined) - 1
		switch {
		case s.low >= s.high:
		case last >= 0 && s.low <= joined[last].high:
			joined[last].high = max(joined[last].high, s.high)
		default:
			joined = append(joined, span{low: s.low, high: s.high})
		}
	}
	return joined
}

// meeting returns those of the disjoint and sorted spans that share an address with s.
func meeting(disjoint []span, s span) []span {
	rest := disjoint[sort.Search(len(disjoint), func(i int) bool { return disjoint[i].high > s.low }):]
	return rest[:sort.Search(len(rest), func(i int) bool { return rest[i].low >= s.high })]
}

// appendWithin appends the parts of s that lie in the disjoint and sorted spans.
func appendWithin(dst []span, s span, disjoint []span) []span {
	for _, d := range meeting(disjoint, s) {
		dst = append(dst, span{max(s.low, d.low), min(s.high, d.high), s.item})
	}
	return dst
}

// appendOutside appends the parts of s that lie in none of the disjoint and sorted spans.
func appendOutside(dst []span, s span, disjoint []span) []span {
	for _, d := range meeting(disjoint, s) {
		if s.low < d.low {
			dst = append(dst, span{s.low, d.low, s.item})
		}
		s.low = d.high
	}
	if s.low < s.high {
		dst = append(dst, s)
	}
	return dst
}

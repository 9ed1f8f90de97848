package spans

import (
	"slices"
	"sort"
)

// ByPreference sorts spans in place into the order in which Table.Covering visits those that
// overlap, and returns them.
func ByPreference(spans []Span) []Span {
	Sort(spans)
	slices.Reverse(spans)
	return spans
}

// Flatten gives each address to the first span in the list that holds it. It returns the parts that
// the spans are left with, which are disjoint and sorted. For example, [4, 6) followed by [0, 9)
// gives [0, 4) of the second span, [4, 6) of the first, and [6, 9) of the second.
func Flatten(spans []Span) (parts []Span) {
	bounds := make([]uint64, 0, 2*len(spans))
	for _, s := range slices.Backward(spans) { // for most callers this order is nearly sorted, which sorts faster
		bounds = append(bounds, s.Low, s.High)
	}
	slices.Sort(bounds)
	bounds = slices.Compact(bounds)
	// Interval i is [bounds[i], bounds[i+1]). Its skip is 0 while no span has taken it. After that, skip is the
	// index of a later interval, and all the intervals in between are taken too. Each visit makes a skip
	// reach further, which keeps the time near linear.
	intervals := make([]struct{ skip, span int }, len(bounds))
	for index, s := range spans {
		for i, _ := slices.BinarySearch(bounds, s.Low); bounds[i] < s.High; i = intervals[i].skip {
			if in := &intervals[i]; in.skip == 0 {
				in.skip, in.span = i+1, index
			} else {
				in.skip = max(in.skip, intervals[in.skip].skip)
			}
		}
	}
	for i, in := range intervals {
		switch {
		case in.skip == 0:
		case i > 0 && intervals[i-1].skip != 0 && intervals[i-1].span == in.span:
			parts[len(parts)-1].High = bounds[i+1]
		default:
			parts = append(parts, Span{bounds[i], bounds[i+1], spans[in.span].Item})
		}
	}
	return parts
}

// Union returns the addresses of all the lists as disjoint and sorted spans, whose Item is 0.
// Spans that touch are joined.
func Union(lists ...[]Span) []Span { return Join(slices.Concat(lists...)) }

// Join is Union for one list, whose memory it reuses.
func Join(all []Span) []Span {
	Sort(all)
	joined := all[:0]
	for _, s := range all {
		last := len(joined) - 1
		switch {
		case s.Low >= s.High:
		case last >= 0 && s.Low <= joined[last].High:
			joined[last].High = max(joined[last].High, s.High)
		default:
			joined = append(joined, Span{Low: s.Low, High: s.High})
		}
	}
	return joined
}

// Overlapping returns the spans of set that share an address with s. set must be disjoint and sorted.
func Overlapping(set []Span, s Span) []Span {
	rest := set[sort.Search(len(set), func(i int) bool { return set[i].High > s.Low }):]
	return rest[:sort.Search(len(rest), func(i int) bool { return rest[i].Low >= s.High })]
}

// Covers reports whether all of s lies in set, which must be a result of Union. s must not be empty.
func Covers(set []Span, s Span) bool {
	found := Overlapping(set, s)
	return len(found) == 1 && found[0].Low <= s.Low && s.High <= found[0].High
}

// AppendWithin appends the parts of s that lie in set, which must be disjoint and sorted.
func AppendWithin(dst []Span, s Span, set []Span) []Span {
	for _, d := range Overlapping(set, s) {
		dst = append(dst, Span{max(s.Low, d.Low), min(s.High, d.High), s.Item})
	}
	return dst
}

// AppendOutside appends the parts of s that do not lie in set, which must be disjoint and sorted.
func AppendOutside(dst []Span, s Span, set []Span) []Span {
	for _, d := range Overlapping(set, s) {
		if s.Low < d.Low {
			dst = append(dst, Span{s.Low, d.Low, s.Item})
		}
		s.Low = d.High
	}
	if s.Low < s.High {
		dst = append(dst, s)
	}
	return dst
}

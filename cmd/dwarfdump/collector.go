package main

import (
	"runtime"
	"runtime/debug"
	"runtime/metrics"
)

// About this much garbage may gather between collections. Symbolizing keeps an index that is
// costly to mark, so it does that less often.
const (
	usualGarbage       = 56 << 20
	symbolizingGarbage = 96 << 20
)

// paceCollector sets the next collection a fixed distance ahead, and does so again after each.
// By default the heap may double: too often over mapped sections, which it does not count, and
// too seldom over inflated ones, which never die.
func paceCollector(garbage uint64) {
	const leastPercent, mostPercent = 18, 1400
	live := []metrics.Sample{{Name: "/gc/heap/live:bytes"}}
	metrics.Read(live)
	percent := 100 * garbage / max(live[0].Value.Uint64(), 1)
	debug.SetGCPercent(int(min(max(percent, leastPercent), mostPercent)))
	runtime.AddCleanup(new(*byte), func(struct{}) { paceCollector(garbage) }, struct{}{})
}

package main

import (
	"runtime"
	"runtime/debug"
	"runtime/metrics"
)

// garbageAllowance is about how much garbage may gather between collections.
const garbageAllowance = 56 << 20

// paceCollector sets the next collection a fixed distance ahead, and does so again after each.
// By default the heap may double: too often over mapped sections, which it does not count, and
// too seldom over inflated ones, which never die.
func paceCollector() {
	const leastPercent, mostPercent = 18, 1400
	live := []metrics.Sample{{Name: "/gc/heap/live:bytes"}}
	metrics.Read(live)
	percent := 100 * garbageAllowance / max(live[0].Value.Uint64(), 1)
	debug.SetGCPercent(int(min(max(percent, leastPercent), mostPercent)))
	runtime.AddCleanup(new(*byte), func(struct{}) { paceCollector() }, struct{}{})
}

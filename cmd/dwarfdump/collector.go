package main

import (
	"runtime"
	"runtime/debug"
	"runtime/metrics"
)

// garbageAllowance is about how much garbage may gather between collections.
const garbageAllowance = 56 << 20

// paceCollector sets the next collection a fixed distance ahead, and does so again after each.
// By default the heap may double, though most of it is inflated sections that never die.
func paceCollector() {
	const leastPercent, mostPercent = 12, 1000
	live := []metrics.Sample{{Name: "/gc/heap/live:bytes"}}
	metrics.Read(live)
	percent := 100 * garbageAllowance / max(live[0].Value.Uint64(), 1)
	debug.SetGCPercent(int(min(max(percent, leastPercent), mostPercent)))
	runtime.AddCleanup(new(*byte), func(struct{}) { paceCollector() }, struct{}{})
}

package main

import (
	"runtime"
	"runtime/debug"
	"runtime/metrics"
	"sync/atomic"
)

// These are about how many bytes of garbage may gather between two collections. Symbolizing keeps an index
// that the collector is slow to scan, so it collects less often.
const (
	usualGarbage       = 56 << 20
	symbolizingGarbage = 96 << 20
)

// allowedGarbage is the latest argument of paceGC.
var allowedGarbage atomic.Uint64

// paceGC makes the garbage collector run whenever the heap has grown by about the given number of bytes.
// Go takes only a percentage of the live heap, so paceGC computes that again after each collection.
//
// By default Go collects when the heap has doubled. That is too often for a mapped file, whose sections
// are not in the heap. It is too seldom for decompressed sections, which fill the heap and stay in use to
// the end. Without paceGC, symbolizing ceph-common takes 32% more memory.
func paceGC(garbage uint64) {
	isFirst := allowedGarbage.Swap(garbage) == 0
	setGCPercent(isFirst)
}

// setGCPercent does the work of paceGC. If repeat is true, it runs again after each collection.
func setGCPercent(repeat bool) {
	const leastPercent, leastHeap = 18, 4 << 20 // Go takes a smaller heap for one of leastHeap
	live := []metrics.Sample{{Name: "/gc/heap/live:bytes"}}
	metrics.Read(live)
	percent := 100 * allowedGarbage.Load() / max(live[0].Value.Uint64(), leastHeap)
	debug.SetGCPercent(int(max(percent, leastPercent)))
	if repeat { // nothing points to this object, so its cleanup runs after the next collection
		runtime.AddCleanup(new(*byte), setGCPercent, true)
	}
}

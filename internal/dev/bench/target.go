package main

import "fmt"

// A target is a goal for our time or memory, often relative to the peer, which is the job that ours is compared
// with. It reports whether the goal is met, and describes the result with the goal beside it.
type target func(ours, peer sample) (result string, met bool)

// growthTolerance is how many times the cost per byte of a large input may be that of a small one. It is above 1 to
// allow for noise.
const growthTolerance = 1.2

func faster(times float64) target {
	return func(ours, peer sample) (string, bool) {
		got := peer.seconds / ours.seconds
		return fmt.Sprintf("%.1fx as fast (≥ %g)", got, times), got >= times
	}
}

// showRatio is a target that is always met. It shows the ratio to a peer that does less work than we do.
func showRatio(ours, peer sample) (string, bool) {
	return fmt.Sprintf("%.1fx as fast", peer.seconds/ours.seconds), true
}

func withinSeconds(limit float64) target {
	return func(ours, _ sample) (string, bool) {
		return fmt.Sprintf("%.2f s (≤ %g)", ours.seconds, limit), ours.seconds <= limit
	}
}

func withinMiB(limit float64) target {
	return func(ours, _ sample) (string, bool) {
		return fmt.Sprintf("%.0f MiB (≤ %g)", ours.mib, limit), ours.mib <= limit
	}
}

// costs bounds our time and memory as multiples of the peer's.
func costs(time, memory float64) target {
	return func(ours, peer sample) (string, bool) {
		t, m := ours.seconds/peer.seconds, ours.mib/peer.mib
		return fmt.Sprintf("%.2fx the time (≤ %g), %.2fx the memory (≤ %g)", t, time, m, memory), t <= time && m <= memory
	}
}

// growsLinearly is the target for one job on two inputs, of which ours is *factor times as large as the peer's.
// Our time and memory may be as many times the peer's, within growthTolerance. The factor is a pointer because
// it is not always known before the inputs are prepared.
func growsLinearly(factor *float64) target {
	return func(ours, peer sample) (string, bool) {
		result, met := costs(growthTolerance, growthTolerance)(sample{ours.seconds / *factor, ours.mib / *factor}, peer)
		return fmt.Sprintf("%.1fx the input; in proportion, %s", *factor, result), met
	}
}

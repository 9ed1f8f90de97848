//go:build !linux

package mapped

// ExpectLargeHeap does nothing on this system.
func ExpectLargeHeap() {}

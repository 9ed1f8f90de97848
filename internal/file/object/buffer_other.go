//go:build !linux

package object

// NewBuffer is make([]byte, size).
func NewBuffer(size uint64) []byte { return make([]byte, size) }

func newScratch(size int) (buf []byte, free func()) { return make([]byte, size), func() {} }

func dropPages([]byte) {}

func touchPages([]byte) {}

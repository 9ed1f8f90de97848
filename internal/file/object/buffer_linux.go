package object

import "golang.org/x/sys/unix"

const hugePage = 2 << 20

// NewBuffer is make([]byte, size). For a large buffer it asks the kernel for huge pages, since the page
// faults of small pages would take longer than filling the buffer.
func NewBuffer(size uint64) []byte {
	buf := make([]byte, size)
	if size >= 2*hugePage {
		_ = unix.Madvise(buf, unix.MADV_HUGEPAGE) // advice only
	}
	return buf
}

// newScratch is NewBuffer for bytes that are needed briefly. free gives a large buffer back to the system at
// once, where the garbage collector would let it add to the peak of memory.
func newScratch(size int) (buf []byte, free func()) {
	if size >= hugePage {
		if buf, err := unix.Mmap(-1, 0, size, unix.PROT_READ|unix.PROT_WRITE, unix.MAP_PRIVATE|unix.MAP_ANON); err == nil {
			_ = unix.Madvise(buf, unix.MADV_HUGEPAGE)   // advice only
			return buf, func() { _ = unix.Munmap(buf) } // fails only for what is not a mapping
		}
	}
	return make([]byte, size), func() {}
}

// touchPages takes the page faults of buf, to spare another goroutine that is about to fill buf. It changes no byte.
func touchPages(buf []byte) { _ = unix.Madvise(buf, unix.MADV_POPULATE_WRITE) } // advice only

// dropPages frees the memory of some pages of a mapped file. A later read brings them in again.
func dropPages(mapped []byte) { _ = unix.Madvise(mapped, unix.MADV_DONTNEED) } // advice only

//go:build unix

package object

import (
	"os"
	"slices"

	"golang.org/x/sys/unix"

	"github.com/dwarfdump/dwarfdump/internal/base/parallel"
)

const openNonblocking = unix.O_NONBLOCK

// mapFile maps a file for reading. It returns nil if it cannot, and the caller then reads the file
// instead.
func mapFile(file *os.File, size int64) (data []byte, unmap func() error) {
	if size > maxBuffer {
		return nil, nil
	}
	data, err := unix.Mmap(int(file.Fd()), 0, int(size), unix.PROT_READ, unix.MAP_PRIVATE)
	if err != nil {
		return nil, nil
	}
	return data, func() error {
		// Munmap frees the pages on one core, which takes a tenth as long as a pass over their entries.
		const partSize = 32 << 20
		parts := slices.Collect(slices.Chunk(data, partSize))
		_ = parallel.Each(len(parts), func(i int) error { dropPages(parts[i]); return nil })
		return unix.Munmap(data)
	}
}

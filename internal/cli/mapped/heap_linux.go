package mapped

import (
	"runtime/debug"
	"sync"

	"golang.org/x/sys/unix"

	"github.com/dwarfdump/dwarfdump/internal/file/object"
)

// ExpectLargeHeap asks Linux for huge pages for what the process allocates next. The page faults of a heap that grows by
// small pages take a tenth of the time of a long job. Go has no setting for this, but the advice that a buffer was given stays
// with its addresses when it is freed. Only the first call does anything. It collects garbage, so call it early.
var ExpectLargeHeap = sync.OnceFunc(func() {
	const size = 256 << 20
	// Go ends the process if it gets no addresses, as under ulimit -v. So first see that there are many to spare.
	spare, err := unix.Mmap(-1, 0, 4*size, unix.PROT_READ|unix.PROT_WRITE, unix.MAP_PRIVATE|unix.MAP_ANON)
	if err != nil || unix.Munmap(spare) != nil {
		return
	}
	defer debug.SetGCPercent(debug.SetGCPercent(-1)) // or the buffer would start a collection that finds it in use
	object.NewBuffer(size)                           // takes no memory, since it is never touched
	debug.FreeOSMemory()
})

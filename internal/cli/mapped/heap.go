package mapped

import (
	"runtime"
	"runtime/debug"
	"sync"

	"github.com/dwarfdump/dwarfdump/internal/file/object"
)

// ExpectLargeHeap asks Linux for huge pages for all that the process allocates next. The page faults of a heap that grows by
// small pages take a tenth of the time of a long job. Go has no setting for this, but the advice that a buffer was given stays
// with its addresses when it is freed. Only the first call does anything. It collects garbage, so call it early.
var ExpectLargeHeap = sync.OnceFunc(func() {
	if runtime.GOOS == "linux" {
		object.NewBuffer(256 << 20) // takes no memory, since it is never touched
		debug.FreeOSMemory()
	}
})

package object

import (
	"cmp"
	"fmt"
	"math"
	"sync"
	"sync/atomic"

	"github.com/dwarfdump/dwarfdump/internal/base/work"
)

// maxBuffer is the size of the largest buffer that is allocated. A larger one may not fit the address
// space.
const maxBuffer = min(1<<40, math.MaxInt/2)

var errAddressSpace = fmt.Errorf("%w for this machine's address space", work.ErrTooLarge)

// The default limit is defaultFloor plus defaultRatio times the size of the files. That refuses a
// decompression bomb but no real file: debug sections compress about fourfold, and at best about
// twentyfold.
const (
	defaultFloor = 256 << 20
	defaultRatio = 100
)

// A Budget bounds what the files of one program may expand to in memory. It keeps two separate counts:
// Spend counts decompressed bytes, and Reserve the memory of decoded records. Neither is ever given
// back. It is safe for concurrent use.
type Budget struct {
	mu           sync.Mutex
	maxBytes     int64        // the caller's limit, or 0 for defaultLimit
	defaultLimit atomic.Int64 // grows with each file that is opened. Every call reads it, so that takes no lock
	stored       int64        // the size on disk of the files
	used         int64        // by Spend
	reserved     int64        // by Reserve
}

// NewBudget returns a budget with a limit of maxBytes, or with the default limit for 0.
func NewBudget(maxBytes int64) *Budget {
	b := &Budget{maxBytes: max(maxBytes, 0)}
	b.defaultLimit.Store(defaultFloor)
	return b
}

func (b *Budget) limit() int64 { return cmp.Or(b.maxBytes, b.defaultLimit.Load()) }

// addFile raises the default limit, given the size on disk of a file that has been opened.
func (b *Budget) addFile(size int64) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.stored += min(size, maxBuffer)
	b.defaultLimit.Store(min(b.defaultLimit.Load()+min(size, maxBuffer)*defaultRatio, maxBuffer))
}

// left returns how many bytes Spend still allows, but no more than maxBuffer.
func (b *Budget) left() int64 {
	b.mu.Lock()
	defer b.mu.Unlock()
	return min(b.limit()-b.used, maxBuffer)
}

// Spend counts n decompressed bytes. Past the limit it counts none, and returns an error that wraps
// work.ErrTooLarge.
func (b *Budget) Spend(n uint64) error {
	b.mu.Lock()
	defer b.mu.Unlock()
	if n > uint64(b.limit()-b.used) {
		return fmt.Errorf("%w: it expands past the limit of %d bytes; %s", work.ErrTooLarge, b.limit(), work.RaiseLimit)
	}
	b.used += int64(n)
	return nil
}

// Reserve counts the memory of count records of about size bytes each. Past the limit it returns an
// error that wraps work.ErrTooLarge and calls the records by the label, such as "units". Spend alone is
// not enough, since a tiny unit or archive member takes a hundred times its stored bytes once decoded.
// A maxBytes below the default does not lower this limit.
func (b *Budget) Reserve(label string, count, size uint64) error {
	b.mu.Lock()
	defer b.mu.Unlock()
	limit := b.WorkLimit()
	if count > uint64(limit-b.reserved)/size {
		return fmt.Errorf("%w: its %s would take more than the limit of %d bytes; %s",
			work.ErrTooLarge, label, limit, work.RaiseLimit)
	}
	b.reserved += int64(count * size)
	return nil
}

// WorkLimit returns how many bytes of work a work.Meter allows one call. It equals the limit of Reserve.
func (b *Budget) WorkLimit() int64 { return max(b.defaultLimit.Load(), b.maxBytes) }

// Counted returns the size of the files, and that of what they expanded to and of decoded records.
func (b *Budget) Counted() (stored, built int64) {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.stored, b.used + b.reserved
}

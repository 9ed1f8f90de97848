package object

import (
	"errors"
	"fmt"
	"math"
	"sync"
)

// ErrTooLarge marks every refusal by a limit.
var ErrTooLarge = errors.New("too large")

// maxBuffer is the size of the largest buffer that the address space is trusted to hold.
const maxBuffer = min(1<<40, math.MaxInt/2)

var errAddressSpace = fmt.Errorf("%w for this machine's address space", ErrTooLarge)

// The default budget grows with the input, so that a bomb is refused and no real file is:
// debug sections compress about fourfold, and the best seen is near twentyfold.
const (
	defaultFloor = 256 << 20
	defaultRatio = 100
)

// A Budget bounds the bytes that decompression may produce for one program.
type Budget struct {
	mu    sync.Mutex
	limit int64
	used  int64
	fixed bool
}

// NewBudget returns a budget of that many bytes, or the default one for 0.
func NewBudget(maxBytes int64) *Budget {
	if maxBytes > 0 {
		return &Budget{limit: maxBytes, fixed: true}
	}
	return &Budget{limit: defaultFloor}
}

// admit accounts for a file of that stored size.
func (b *Budget) admit(size int64) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if !b.fixed {
		b.limit = min(b.limit+min(size, maxBuffer)*defaultRatio, maxBuffer)
	}
}

func (b *Budget) left() int64 {
	b.mu.Lock()
	defer b.mu.Unlock()
	return min(b.limit-b.used, maxBuffer)
}

// Spend takes n bytes from the budget, or returns an error that wraps ErrTooLarge.
func (b *Budget) Spend(n uint64) error {
	b.mu.Lock()
	defer b.mu.Unlock()
	if n > uint64(b.limit-b.used) {
		return fmt.Errorf("%w: it expands past the limit of %d bytes; raise that with --max-bytes or Config.MaxBytes", ErrTooLarge, b.limit)
	}
	b.used += int64(n)
	return nil
}

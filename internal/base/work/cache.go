package work

import (
	"cmp"
	"sync/atomic"

	"golang.org/x/sys/cpu"
)

// A Cache remembers results within a bound on their memory. It is for keys whose number the input
// does not bound, such as the names that callers ask for. When it is full it forgets everything:
// that costs one more computation of each result in use, and needs no bookkeeping on a hit.
//
// It remembers damage together with the value, but forgets a result that came with a transient
// error. The zero value is ready to use, and is safe for concurrent use.
type Cache[K comparable, V any] struct {
	// MaxBytes is the bound. Zero means 64 MiB. It must not change after the first Get.
	MaxBytes int64

	results Keyed[K, V]
	_       cpu.CacheLinePad // one core's Grow would slow another's Get
	bytes   atomic.Int64
}

const (
	defaultCacheBytes = 64 << 20
	cacheSlotBytes    = 192 // the overhead of one result, added to the size that Get's compute returns
)

// Get returns the remembered result for key, or else that of compute, which also says about how
// many bytes the key and the value point to. Other callers with the same key wait for compute, so
// it must not ask for that key itself. The result that takes the cache past its bound is returned,
// and forgotten with the rest. So a result that is larger than the bound is computed every time.
func (c *Cache[K, V]) Get(key K, compute func() (value V, bytes int, err error)) (V, error) {
	return c.results.Get(key, func() (V, error) {
		value, bytes, err := compute()
		c.Grow(bytes + cacheSlotBytes)
		return value, err
	})
}

// Grow counts bytes toward the bound, and forgets everything if they pass it. It is for a result
// that gains parts after Get has returned it.
func (c *Cache[K, V]) Grow(bytes int) {
	if c.bytes.Add(int64(bytes)) > cmp.Or(c.MaxBytes, defaultCacheBytes) {
		c.bytes.Store(0)
		c.results.cells.Clear()
	}
}

// Bytes returns how many bytes count toward the bound now.
func (c *Cache[K, V]) Bytes() int64 { return c.bytes.Load() }

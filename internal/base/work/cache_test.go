package work

import (
	"context"
	"errors"
	"sync"
	"sync/atomic"
	"testing"
)

// computes asks c for a key whose result has that size and error, and reports whether it was computed.
func computes(t *testing.T, c *Cache[int, int], key, bytes int, result error) (computed bool) {
	t.Helper()
	value, err := c.Get(key, func() (int, int, error) { computed = true; return -key, bytes, result })
	if value != -key || err != result {
		t.Errorf("key %d: got %d, %v", key, value, err)
	}
	return computed
}

func TestCacheKeepsDamageAndForgetsTransientErrors(t *testing.T) {
	var c Cache[int, int]
	for key, err := range []error{nil, errors.New("damage"), context.Canceled} {
		first, second := computes(t, &c, key, 0, err), computes(t, &c, key, 0, err)
		if !first || second != (err == context.Canceled) {
			t.Errorf("%v: computed %t, and then %t", err, first, second)
		}
	}
}

func TestCacheForgetsEverythingWhenFull(t *testing.T) {
	const size = 10_000
	c := Cache[int, int]{MaxBytes: 2.5 * size}
	for i, step := range []struct {
		key      int
		computed bool
	}{{1, true}, {2, true}, {1, false}, {2, false}, {3, true}, {1, true}, {2, true}, {1, false}} {
		if got := computes(t, &c, step.key, size, nil); got != step.computed {
			t.Errorf("step %d, key %d: computed %t", i, step.key, got)
		}
	}
}

func TestCacheCountsWhatAResultGainsLater(t *testing.T) {
	c := Cache[int, int]{MaxBytes: 10_000}
	computes(t, &c, 1, 0, nil)
	for i, forgotten := range []bool{false, false, true} {
		c.Grow(4_000)
		if got := computes(t, &c, 1, 0, nil); got != forgotten {
			t.Errorf("after growing %d times: computed %t", i+1, got)
		}
	}
}

func TestCacheIsBoundedForResultsOfNoSize(t *testing.T) {
	c := Cache[int, int]{MaxBytes: 1000}
	for key := range 1000 {
		computes(t, &c, key, 0, nil)
	}
	if !computes(t, &c, 0, 0, nil) {
		t.Error("1,000 bytes hold 1,000 results")
	}
}

func TestCacheSharesOneComputation(t *testing.T) {
	var (
		c       Cache[string, int]
		calls   atomic.Int64
		callers sync.WaitGroup
	)
	for range 8 {
		callers.Go(func() {
			if v, err := c.Get("main", func() (int, int, error) { calls.Add(1); return 7, 0, nil }); v != 7 || err != nil {
				t.Errorf("got %d, %v", v, err)
			}
		})
	}
	if callers.Wait(); calls.Load() != 1 {
		t.Errorf("computed %d times", calls.Load())
	}
}

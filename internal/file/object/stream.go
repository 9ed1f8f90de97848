package object

import (
	"sync"
	"sync/atomic"

	"github.com/dwarfdump/dwarfdump/internal/base/work"
)

// A stream is an inflater that goroutines share. One of them steps until it has its bytes, while the others wait
// for theirs. Taking turns at each step would move the decoder from core to core, which is slower.
type stream struct {
	stepping sync.Mutex // guards inflater and err
	inflater
	err error // the damage that ended decompression

	published atomic.Uint64 // a copy of inflater.filled that can be read without a lock
	changed   *sync.Cond    // broadcasts when published grows, and when stepping is unlocked
	inLedger  sync.Once     // see Section.finishLater
}

func newStream(z inflater) *stream {
	return &stream{inflater: z, changed: sync.NewCond(new(sync.Mutex))}
}

// fillTo returns once the first end bytes are filled. It calls step for them, unless another goroutine does.
func (z *stream) fillTo(end uint64, step func(*inflater) error) error {
	if z.published.Load() >= end || !z.awaitTurn(end) {
		return nil
	}
	defer z.broadcast()
	defer z.stepping.Unlock()
	for uint64(z.filled) < end {
		if z.err != nil {
			return z.err
		}
		err := step(&z.inflater)
		if work.IsTransient(err) {
			return err
		}
		z.err = err
		z.published.Store(uint64(z.filled))
		z.broadcast()
	}
	return nil
}

// awaitTurn locks z.stepping and returns true, unless the first end bytes are filled sooner.
func (z *stream) awaitTurn(end uint64) bool {
	z.changed.L.Lock()
	defer z.changed.L.Unlock()
	for ; z.published.Load() < end; z.changed.Wait() {
		if z.stepping.TryLock() {
			return true
		}
	}
	return false
}

func (z *stream) broadcast() {
	z.changed.L.Lock() // so that no goroutine is between its check and its Wait
	defer z.changed.L.Unlock()
	z.changed.Broadcast()
}

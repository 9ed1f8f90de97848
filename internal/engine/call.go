package engine

import (
	"sync"

	"github.com/dwarfdump/dwarfdump/internal/base/work"
)

// Call runs body with h's CompleteEngine and a new meter. It fails at once if h's context has ended or
// the file is closed.
//
// Some steps cannot be interrupted, such as dwarf.New or a read from a slow disk. So if the context
// can end, body runs in a goroutine of its own, and Call returns as soon as the context does.
// body then goes on until it next looks at the meter, so body must write to nothing that the caller owns.
func Call[T any](h *Handle, body func(*Engine, *work.Meter) (T, error)) (value T, err error) {
	if err := h.ctx.Err(); err != nil {
		return value, err
	}
	e, err := h.CompleteEngine()
	if err != nil {
		return value, err
	}
	m := e.Placed.Meter(h.ctx)
	if h.ctx.Done() == nil {
		return body(e, m)
	}
	type result struct {
		value T
		err   error
	}
	done := make(chan result, 1)
	e.background.start(func() {
		value, err := body(e, m)
		done <- result{value, err}
	})
	select {
	case r := <-done:
		return r.value, r.err
	case <-h.ctx.Done():
		return value, h.ctx.Err()
	}
}

// A background tracks the goroutines that Call has started, so that Close can wait for them.
type background struct {
	mu      sync.Mutex
	closed  bool
	running sync.WaitGroup
}

func (b *background) start(job func()) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.closed { // Close will not wait for this job, whose next read fails
		go job()
		return
	}
	b.running.Go(job)
}

func (b *background) close() {
	b.mu.Lock()
	b.closed = true
	b.mu.Unlock()
	b.running.Wait()
}

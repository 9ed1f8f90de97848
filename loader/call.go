package loader

import (
	"context"
	"sync"

	"github.com/dwarfdump/dwarfdump/internal/work"
)

// WithContext returns a File that shares everything with f, and whose calls return ctx's error
// as soon as it ends. A cancelled call spoils nothing for other callers. Closing either closes both.
//
// Results do not carry ctx: an [Entry] equals the one that f gives, and outlives ctx.
func (f *File) WithContext(ctx context.Context) *File {
	if ctx == nil {
		panic("loader: nil context")
	}
	return &File{f.shared, ctx}
}

// WithContext returns a handle whose calls end with ctx, as for [File.WithContext]. It does not
// equal e, so keep e for comparing.
func (e Entry) WithContext(ctx context.Context) Entry {
	if e.file != nil {
		e.file = e.file.WithContext(ctx)
	}
	return e
}

// A background is the goroutines that call has started.
type background struct {
	mu      sync.Mutex
	closed  bool
	running sync.WaitGroup
}

func (b *background) start(job func()) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.closed { // nobody waits any more, and the job cannot read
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

// call runs the body of an exported function, and makes its error fit to return.
//
// Some steps cannot be interrupted, such as dwarf.New or a slow disk's read. So if the context
// can end, the body runs in a goroutine of its own, which stops at its next look at the meter.
// It must therefore write to nothing that the caller owns.
func call[T any](f *File, body func(*opened, *work.Meter) (T, error)) (value T, err error) {
	if err := f.ctx.Err(); err != nil {
		return value, err
	}
	o, err := f.opened()
	if err != nil {
		return value, err
	}
	m := o.placed.Meter(f.ctx)
	if f.ctx.Done() == nil {
		value, err = body(o, m)
		return value, public(err)
	}
	type result struct {
		value T
		err   error
	}
	done := make(chan result, 1)
	f.background.start(func() {
		value, err := body(o, m)
		done <- result{value, err}
	})
	select {
	case r := <-done:
		return r.value, public(r.err)
	case <-f.ctx.Done():
		return value, f.ctx.Err()
	}
}

// convert returns the public form of each result, or nil if there is none.
func convert[From, To any](found []From, one func(*From) To) []To {
	if len(found) == 0 {
		return nil
	}
	all := make([]To, len(found))
	for i := range found {
		all[i] = one(&found[i])
	}
	return all
}

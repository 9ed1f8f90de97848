package engine

import (
	"context"
	"sync"
)

// fetches lets the calls on one file share a download.
type fetches struct {
	mu      sync.Mutex
	current *fetch // nil if none is under way
	tried   bool
}

// A fetch is one try to download the companions that a file lacks.
type fetch struct {
	cancel context.CancelFunc
	done   chan struct{}
	err    error // transient; set before done is closed
}

// CompleteEngine is like Engine, but first downloads the companions that are not on the disk, unless h is tied
// to one Engine. An Engine's indexes never change, so a download leads to a new Engine.
//
// If h's context ends, the download goes on until Close, for later calls to use. Otherwise a service whose
// requests have short deadlines would never get a large file.
func (h *Handle) CompleteEngine() (*Engine, error) {
	e, err := h.Engine()
	if err != nil || h.tie != nil || !e.Stored.CanFetch() {
		return e, err
	}
	if err := h.ctx.Err(); err != nil {
		return nil, err
	}
	f, run := h.shared.joinFetch(context.WithoutCancel(h.ctx), e)
	switch {
	case f == nil:
		return h.Engine()
	case run != nil && h.ctx.Done() == nil:
		run()
	case run != nil:
		h.shared.background.start(run)
	}
	select {
	case <-h.ctx.Done():
		return nil, h.ctx.Err()
	case <-f.done:
	}
	if e, err = h.Engine(); err == nil && f.err != nil {
		return nil, f.err
	}
	return e, err
}

// joinFetch returns the fetch that is under way. If there is none it makes one for e, which the caller must run.
// It returns nil if e has been replaced or closed, or if MayRetry forbids another try.
func (s *Shared) joinFetch(ctx context.Context, e *Engine) (f *fetch, run func()) {
	s.fetches.mu.Lock()
	defer s.fetches.mu.Unlock()
	if s.fetches.current != nil {
		return s.fetches.current, nil
	}
	if s.engine.Load() != e || s.MayRetry != nil && !s.MayRetry() && s.fetches.tried {
		return nil, nil
	}
	f = &fetch{done: make(chan struct{})}
	ctx, f.cancel = context.WithCancel(ctx)
	s.fetches.current = f
	return f, func() {
		defer s.fetches.end(f)
		f.err = s.replace(ctx, e)
	}
}

// replace downloads what e lacks. If that changes anything, it makes a new Engine the newest, unless Close came first.
func (s *Shared) replace(ctx context.Context, e *Engine) error {
	p, err := e.Stored.Fetched(ctx)
	if err == nil && p != e.Stored {
		next := newEngine(s, e.Config, p)
		next.previous = e
		s.engine.CompareAndSwap(e, next)
	}
	return err
}

func (all *fetches) end(f *fetch) {
	all.mu.Lock()
	defer all.mu.Unlock()
	all.current, all.tried = nil, f.err == nil // no call may answer in place of a transient error
	f.cancel()
	close(f.done)
}

// cancel stops the fetch that is under way, if there is one.
func (all *fetches) cancel() {
	all.mu.Lock()
	defer all.mu.Unlock()
	if all.current != nil {
		all.current.cancel()
	}
}

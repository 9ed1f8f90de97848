package engine

import (
	"context"
	"sync"
	"time"

	"github.com/dwarfdump/dwarfdump/internal/base/work"
)

// A downloader lets the calls on one file share a download, and spaces out the tries for one that keeps failing.
type downloader struct {
	ctx    context.Context // has the values of Open's context, and ends at Close
	cancel context.CancelFunc

	mu        sync.Mutex
	latest    *attempt     // nil if there is none whose outcome still stands
	isRunning bool         // latest has not ended
	backoff   work.Backoff // every attempt counts as a failure, since none follows one that succeeds
}

// An attempt is one try to download the companions that a file lacks.
type attempt struct {
	done chan struct{}
	err  error // transient; set before done is closed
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
	a, isNew := e.joinAttempt()
	switch {
	case isNew && h.ctx.Done() == nil:
		e.runAttempt(a)
	case isNew:
		e.background.start(func() { e.runAttempt(a) })
	}
	select {
	case <-h.ctx.Done():
		return nil, h.ctx.Err()
	case <-a.done:
	}
	if e, err = h.Engine(); err == nil && a.err != nil {
		return nil, a.err
	}
	return e, err
}

// joinAttempt returns the attempt whose outcome a call on e must take. If that is new, the caller must run it.
func (e *Engine) joinAttempt() (a *attempt, isNew bool) {
	d := e.downloader
	d.mu.Lock()
	defer d.mu.Unlock()
	isReplaced := e.engine.Load() != e
	if d.latest != nil && (d.isRunning || isReplaced || d.backoff.IsPaused()) {
		return d.latest, false
	}
	if e.MayRetry != nil && !e.MayRetry() && d.latest != nil {
		return d.latest, false
	}
	d.latest, d.isRunning = &attempt{done: make(chan struct{})}, true
	return d.latest, true
}

// runAttempt downloads what e lacks. If that changes anything, it makes a new Engine the newest, unless Close came first.
func (e *Engine) runAttempt(a *attempt) {
	d, start := e.downloader, time.Now()
	defer func() { // also if Config.Fetch panics, since other calls may be waiting
		d.mu.Lock()
		defer d.mu.Unlock()
		if d.isRunning = false; a.err == nil {
			d.backoff.NoteFailure(start)
		} else {
			d.latest = nil // a transient error is never remembered
		}
		close(a.done)
	}()
	p, err := e.Stored.Fetched(d.ctx)
	if a.err = err; err == nil && p != e.Stored {
		next := newEngine(e.Shared, e.Config, p, d)
		next.previous = e
		e.engine.CompareAndSwap(e, next)
	}
}

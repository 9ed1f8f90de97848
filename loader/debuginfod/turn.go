package debuginfod

import (
	"context"
	"os"
	"sync"
	"time"
)

// A flight is a download that this process has under way.
type flight struct {
	client *Client
	done   chan struct{}
	err    error // why the servers failed; nil if they did not, or if its caller gave up
}

// flights holds each flight by its path in the cache.
var flights sync.Map

// inTurn calls fill when no other goroutine or process is filling the entry. Callers of one
// client that waited for a download share its failure, and do not each wait for the servers again.
func (c *Client) inTurn(ctx context.Context, entry cacheEntry, fill func() error) error {
	own := &flight{client: c, done: make(chan struct{})}
	for {
		value, isTaken := flights.LoadOrStore(entry.path(), own)
		if !isTaken {
			break
		}
		other := value.(*flight)
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-other.done:
		}
		if other.client == c && other.err != nil {
			return other.err
		}
	}
	defer close(own.done)
	defer flights.Delete(entry.path())

	unlock := entry.lock(ctx)
	defer unlock()
	err := fill()
	if ctx.Err() == nil {
		own.err = err
	}
	return err
}

const (
	lockPoll = 25 * time.Millisecond
	// lockPatience is how long another process may hold the lock and write nothing. It may have been suspended.
	lockPatience = 10 * time.Second
)

// lock waits for any other process that is downloading the entry, or until ctx ends.
func (e cacheEntry) lock(ctx context.Context) (unlock func()) {
	os.MkdirAll(e.dir(), 0o700) // store reports a failure
	var size int64
	for grown := time.Now(); ctx.Err() == nil && time.Since(grown) < lockPatience; time.Sleep(lockPoll) {
		if unlock, ok := tryLock(e.dir()); ok {
			return func() {
				os.Remove(e.dir()) // if it is empty
				unlock()
			}
		}
		if now := e.storedSize(); now != size {
			size, grown = now, time.Now()
		}
	}
	return func() {}
}

// storedSize returns the bytes in the entry's directory, with those of partial downloads.
func (e cacheEntry) storedSize() (size int64) {
	files, _ := os.ReadDir(e.dir())
	for _, file := range files {
		if info, err := file.Info(); err == nil {
			size += info.Size()
		}
	}
	return size
}

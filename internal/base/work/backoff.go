package work

import "time"

// A Backoff spaces out the tries of a download that keeps failing. Without it, a profiler would ask a server that is
// down once for each address. The zero value is ready to use. It is not safe for concurrent use.
type Backoff struct {
	failures     int
	spent        time.Duration // by those failures
	since, until time.Time     // the start of the first, and the end of the pause
}

// IsPaused reports whether it is too soon for another try.
func (b *Backoff) IsPaused() bool { return time.Now().Before(b.until) }

// NoteFailure records that a try which began at start has just failed. Pauses begin after many failures, or a few
// seconds spent on them. A pause is as long as the failures have lasted, so it doubles. It stays between a second and
// a minute, or ten times the length of a slow try.
func (b *Backoff) NoteFailure(start time.Time) {
	const freeFailures, freeTime = 15, 5 * time.Second
	if b.failures++; b.failures == 1 {
		b.since = start
	}
	took := time.Since(start)
	if b.spent += took; b.failures > freeFailures || b.spent > freeTime {
		b.until = time.Now().Add(min(max(time.Since(b.since), time.Second), max(time.Minute, 10*took)))
	}
}

// A RetryError says that a download failed in a way that may pass, as when a server is down. Unlike a transient
// error, it lets the caller go on without the file.
type RetryError struct{ Err error }

func (e RetryError) Error() string { return e.Err.Error() }

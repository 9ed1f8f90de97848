package loader

import (
	"iter"

	"github.com/dwarfdump/dwarfdump/internal/base/work"
	"github.com/dwarfdump/dwarfdump/internal/engine"
)

// A batch is the next items of an iterator.
type batch[T any] struct {
	items []T
	last  bool
}

// A pass is the state of an iterator that works in batches.
type pass[T any] struct {
	// next computes the next batch. Its error is yielded after its items.
	next func(*work.Meter) (batch[T], error)
	// wait is set only if next calls a function that the user supplied. After a cancellation next goes on in the
	// background, and wait returns once next can no longer call that function.
	wait func()
}

// stream returns an iterator that makes a pass with begin, and yields the items of its batches. Each batch is
// computed by its own use of the function call, so it has a new meter, and the body of the user's loop runs on
// the user's goroutine. The iterator ends after the last batch, or with begin's error or a transient one.
func stream[T any](f *File, begin func(*opened, *work.Meter) (*pass[T], error)) iter.Seq2[T, error] {
	return func(yield func(T, error) bool) {
		var none T
		f, err := f.tied(f.complete())
		var p *pass[T]
		if err == nil {
			p, err = call(f, begin)
		}
		if err != nil {
			yield(none, err)
			return
		}
		held, release := engine.Hold(f.shared(), p)
		defer release()
		for {
			b, err := held.Value().step(f)
			for _, item := range b.items {
				if _, err := f.ready(); err != nil {
					yield(none, err)
					return
				}
				if !yield(item, nil) {
					return
				}
			}
			if err != nil && !yield(none, err) || b.last || work.IsTransient(err) {
				return
			}
		}
	}
}

// step returns the next batch. p is nil if Close has let go of it.
func (p *pass[T]) step(f *File) (batch[T], error) {
	if p == nil {
		return batch[T]{}, f.shared().ErrClosed()
	}
	if p.wait != nil {
		defer p.wait()
	}
	return call(f, func(_ *opened, m *work.Meter) (batch[T], error) { return p.next(m) })
}

package loader

import (
	"context"

	"github.com/dwarfdump/dwarfdump/internal/base/work"
	"github.com/dwarfdump/dwarfdump/internal/engine"
)

// WithContext returns a File whose calls return ctx's error as soon as ctx ends. The two Files share
// everything else, so it is cheap, and closing either closes both. A cancelled call does not affect other
// callers.
//
// Results do not carry ctx: an [Entry] from the new File equals the one that f gives, and can be used after
// ctx has ended.
func (f *File) WithContext(ctx context.Context) *File {
	if ctx == nil {
		panic("loader: nil context")
	}
	return (*File)(f.handle().WithContext(ctx))
}

// WithContext returns an Entry whose methods return ctx's error as soon as ctx ends. The result does not equal
// e, so keep e for comparing.
func (e Entry) WithContext(ctx context.Context) Entry {
	if e.file != nil {
		e.file = e.file.WithContext(ctx)
	}
	return e
}

// call runs the body of an exported function with the opened file and a new meter, and converts its error with
// public. It first downloads missing companions. It fails without running body if f is closed or its context has ended.
// body may outlive a cancelled call, so it must write to nothing that the caller owns.
func call[T any](f *File, body func(*opened, *work.Meter) (T, error)) (T, error) {
	value, err := engine.Call(f.handle(), func(e *engine.Engine, m *work.Meter) (T, error) { return body((*opened)(e), m) })
	return value, public(err)
}

// callWithoutFetch is the function call for a body that needs no companion, but to find the section of at.
func callWithoutFetch[T any](f *File, at Address, body func(*opened, *work.Meter) (T, error)) (none T, err error) {
	if f, err = f.tied(f.openedFor(at)); err != nil {
		return none, err
	}
	return call(f, body)
}

// convert applies toPublic to each result. It returns nil if there are no results.
func convert[From, To any](found []From, toPublic func(*From) To) []To {
	if len(found) == 0 {
		return nil
	}
	all := make([]To, len(found))
	for i := range found {
		all[i] = toPublic(&found[i])
	}
	return all
}

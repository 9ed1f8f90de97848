// Package work bounds, cancels and remembers the work of a call.
//
// It sorts errors into two kinds. Damage in the input is as lasting as the bytes, and may be
// remembered or worked around. A transient error says nothing about the input: it ends the
// call, is never remembered, and no fallback may answer in its place.
package work

import (
	"context"
	"errors"
)

// ErrTooLarge marks every refusal by a limit.
var ErrTooLarge = errors.New("too large")

// ErrNotFound marks a question that has no answer in a sound input.
var ErrNotFound = errors.New("not found")

// RaiseLimit ends the message of each limit on bytes.
const RaiseLimit = "raise that with --max-bytes or Config.MaxBytes"

type transientError struct{ error }

func (e transientError) Unwrap() error { return e.error }

// Transient marks err, such as a failed read, as one that the next call may not meet. It returns nil for nil.
func Transient(err error) error {
	if err == nil {
		return nil
	}
	return transientError{err}
}

// IsTransient reports whether err is marked so, or is that of a context.
func IsTransient(err error) bool {
	if err == nil {
		return false
	}
	_, marked := errors.AsType[transientError](err)
	return marked || errors.Is(err, context.Canceled) || errors.Is(err, context.DeadlineExceeded)
}

// Graver returns the error to report of two: the first, unless only the second is transient.
func Graver(first, second error) error {
	if first == nil || IsTransient(second) && !IsTransient(first) {
		return second
	}
	return first
}

// IsFatal reports whether err is transient or a limit's: it is not damage to work around.
func IsFatal(err error) bool { return IsTransient(err) || errors.Is(err, ErrTooLarge) }

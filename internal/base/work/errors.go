// Package work bounds, cancels and remembers the work of a call.
//
// It sorts errors into two kinds. Damage is a fault in the input. It lasts as long as the bytes do,
// so it may be remembered, and a job may go on past it. A transient error, such as a failed read or
// a cancelled context, says nothing about the input. It ends the call, is never remembered, and no
// fallback may answer in its place.
package work

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
)

// ErrTooLarge is wrapped by the error for an input that exceeds a limit. Only some of these errors
// are transient, such as a Meter's. The others last as damage does.
var ErrTooLarge = errors.New("too large")

// ErrNotFound is wrapped by the error of a question that has no answer in an undamaged input.
var ErrNotFound = errors.New("not found")

// ErrUnknownName is the ErrNotFound of a name that nothing has. The command offers similar names after it, and
// not after other misses, such as a variable's name where a function was asked for.
var ErrUnknownName = fmt.Errorf("%w", ErrNotFound)

// NoAddress returns the ErrNotFound of an address in the named file. It formats its message only when asked, since a
// profiler meets many such errors and prints none.
func NoAddress[A fmt.Stringer](file string, at A) error { return &noAddress[A]{file, at} }

type noAddress[A fmt.Stringer] struct {
	file string
	at   A
}

func (e *noAddress[A]) Error() string {
	return fmt.Sprintf("%s: address %v: %v", e.file, e.at, ErrNotFound)
}
func (e *noAddress[A]) Unwrap() error { return ErrNotFound }

// Optional returns the results of a lookup with ErrNotFound turned into nil, for a value that may be absent.
func Optional[T any](value T, err error) (T, error) {
	if errors.Is(err, ErrNotFound) {
		err = nil
	}
	return value, err
}

// RaiseLimit is the advice that ends the error message of a limit that the user can raise.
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

// IsTransient reports whether err was marked by Transient, or says that a context has ended.
func IsTransient(err error) bool {
	if err == nil {
		return false
	}
	_, marked := errors.AsType[transientError](err)
	return marked || errors.Is(err, context.Canceled) || errors.Is(err, context.DeadlineExceeded)
}

// IsFatal reports whether err is transient or wraps ErrTooLarge. Either way the input may be valid,
// so code that would skip a damaged file, or try another in its place, returns such an error instead.
func IsFatal(err error) bool { return IsTransient(err) || errors.Is(err, ErrTooLarge) }

// Errors collects the errors of a job that goes on past damage, and decides which one the job
// returns: the first transient error, or else the first damage. The zero value is empty.
//
//	var errs work.Errors
//	for _, u := range units {
//		if errs.Stop(visit(u)) {
//			break
//		}
//	}
//	return found, errs.Err()
type Errors struct {
	worst   error
	stopped bool // worst is transient
}

// Add records err, which may be nil.
func (e *Errors) Add(err error) {
	if err == nil || e.stopped {
		return
	}
	if e.stopped = IsTransient(err); e.stopped || e.worst == nil {
		e.worst = err
	}
}

// Stop records err, which may be nil, and reports whether the job must end, as Stopped does.
func (e *Errors) Stop(err error) bool {
	e.Add(err)
	return e.stopped
}

// Stopped reports whether the job must end, because one of its errors is transient.
func (e *Errors) Stopped() bool { return e.stopped }

// Err returns the error that the job reports, or nil if it met none.
func (e *Errors) Err() error { return e.worst }

// WorstError returns the first transient error among errs, or else the first that is not nil.
func WorstError(errs ...error) error {
	var all Errors
	for _, err := range errs {
		all.Add(err)
	}
	return all.Err()
}

// UnlessDamage returns err if it is transient, and otherwise nil. It is for a step that can do
// without damaged data, or whose damage another step reports.
func UnlessDamage(err error) error {
	if IsTransient(err) {
		return err
	}
	return nil
}

// WithCause returns an error that has the message of err and matches what err matches, but unwraps to cause. It lets
// errors.As find a public type in place of an internal one.
func WithCause(err, cause error) error { return &recastError{err, cause} }

type recastError struct{ internal, cause error }

func (e *recastError) Error() string        { return e.internal.Error() }
func (e *recastError) Is(target error) bool { return errors.Is(e.internal, target) }
func (e *recastError) Unwrap() error        { return e.cause }

// WithoutPath drops the operation and the path from an error of package os, for a message that names the file itself.
func WithoutPath(err error) error {
	switch e := err.(type) {
	case *fs.PathError:
		return e.Err
	case *os.LinkError:
		return e.Err
	}
	return err
}

package work

import (
	"context"
	"fmt"
	"sync"
	"sync/atomic"

	"golang.org/x/sys/cpu"
)

// An Allowance says how much work one call may do on an input. It may grow while the call
// runs, as companion files are opened.
type Allowance interface {
	// WorkLimit returns the name of the input, and the limit in bytes.
	WorkLimit() (name string, bytes int64)
}

// A Meter counts the work of one call against a limit, and carries the call's context. It keeps a
// small hostile file from costing hours. Work is counted in bytes read or made, wherever an input
// could multiply it: any number of entries can share one range list, one long name or one deep nest
// of scopes. A Meter is safe for concurrent use.
type Meter struct {
	ctx       context.Context
	allowance Allowance
	spent     atomic.Int64
	limit     atomic.Int64 // the allowance's last answer, which is asked for again only when spent exceeds it
}

// EntryCost is the work, in bytes, that reading one entry counts for.
const EntryCost = 64

// NewMeter returns a meter on which nothing has been spent.
func NewMeter(ctx context.Context, allowance Allowance) *Meter {
	return &Meter{ctx: ctx, allowance: allowance}
}

// spareMeters holds meters for Borrow. Each has its cache lines to itself, since a core writes to it all the time.
var spareMeters = sync.Pool{New: func() any {
	return &new(struct {
		_ cpu.CacheLinePad
		Meter
		_ cpu.CacheLinePad
	}).Meter
}}

// Borrow is NewMeter for a call so short that an allocation would count. The caller ends its use with Return.
func Borrow(ctx context.Context, allowance Allowance) *Meter {
	m := spareMeters.Get().(*Meter)
	m.ctx, m.allowance = ctx, allowance
	return m
}

// Return gives back a meter from Borrow, which must not be used again.
func (m *Meter) Return() {
	*m = Meter{}
	spareMeters.Put(m)
}

// Context returns the context of the call.
func (m *Meter) Context() context.Context { return m.ctx }

// Err returns the context's error.
func (m *Meter) Err() error { return m.ctx.Err() }

// Spend adds bytes to the work of the call. It fails if the context has ended, or with ErrTooLarge
// if the total exceeds the limit. The message includes subject, a plural such as "range lists".
// Both errors are transient, since another call has its own context and starts again from zero.
func (m *Meter) Spend(bytes int64, subject string) error {
	spent := m.spent.Add(bytes)
	if spent <= m.limit.Load() {
		return m.ctx.Err()
	}
	name, limit := m.allowance.WorkLimit()
	m.limit.Store(limit)
	if spent <= limit {
		return m.ctx.Err()
	}
	return Transient(fmt.Errorf("%s: %w: its %s take more than the limit of %d bytes of work; %s",
		name, ErrTooLarge, subject, limit, RaiseLimit))
}

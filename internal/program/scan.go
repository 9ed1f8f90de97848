package program

import (
	"context"
	"iter"
	"sync/atomic"

	"github.com/dwarfdump/dwarfdump/internal/base/parallel"
	"github.com/dwarfdump/dwarfdump/internal/base/work"
)

// Meter returns a new meter for one call, which allows as much work as WorkLimit.
func (p *Program) Meter(ctx context.Context) *work.Meter { return work.NewMeter(ctx, p) }

// WorkLimit implements work.Allowance: it returns the input's name, and the bytes of work that one call may do.
func (p *Program) WorkLimit() (name string, bytes int64) { return p.Name, p.budget.WorkLimit() }

// CountedBytes is [object.Budget.Counted] for the files that are open.
func (p *Program) CountedBytes() (stored, built int64) { return p.budget.Counted() }

// Scan calls visit for each unit, on every core, and calls Release on the unit afterwards. Damage in
// one unit does not hide the others: the scan goes on, and returns the error of the first damaged
// unit. A transient error, such as that of a cancelled context, stops the scan and is returned
// instead.
func Scan(m *work.Meter, units []*Unit, visit func(i int, u *Unit) error) error {
	return ScanWith(m, make([]struct{}, parallel.Workers()), units, func(_ *struct{}, i int, u *Unit) error {
		return visit(i, u)
	})
}

// ScanWith is Scan with scratch state. It runs one goroutine for each element of states, and hands
// that element to each visit that the goroutine makes.
func ScanWith[S any](m *work.Meter, states []S, units []*Unit, visit func(state *S, i int, u *Unit) error) error {
	for _, u := range units {
		u.scans.Add(1)
	}
	errs := make([]error, len(units))
	_ = parallel.EachWith(states, len(units), func(state *S, i int) error { // its error is in errs too
		if errs[i] = m.Err(); errs[i] == nil {
			defer units[i].Release()
			errs[i] = visit(state, i, units[i])
		}
		return work.UnlessDamage(errs[i])
	})
	for _, u := range units {
		u.scans.Add(-1)
		u.reportSplitSearch()
	}
	return work.WorstError(errs...)
}

// ScanInOrder yields the units in order, on the caller's goroutine, and calls Release on each afterwards.
// If the meter's context ends, it yields that error and stops.
func ScanInOrder(m *work.Meter, units []*Unit) iter.Seq2[*Unit, error] {
	return func(yield func(*Unit, error) bool) {
		for _, u := range units {
			if err := m.Err(); err != nil {
				yield(nil, err)
				return
			}
			more := yield(u, nil)
			u.Release()
			if !more {
				return
			}
		}
	}
}

// ReleaseAfter returns a function whose nth call runs Release on the unit. It is for a caller that hands
// one unit to n jobs, which may end in any order.
func (u *Unit) ReleaseAfter(n int) (done func()) {
	var ended atomic.Int64
	return func() {
		if ended.Add(1) == int64(n) {
			u.Release()
		}
	}
}

// Batches hands out units in batches that grow, so that the first answer of a listing comes at once and
// the later batches keep every core busy.
type Batches struct {
	Rest []*Unit // those that have not been handed out
	size uint64  // of the last batch, in bytes
}

// Next returns the next batch, which is empty at the end.
func (b *Batches) Next() (batch []*Unit) {
	const firstSize, largestSize = 64 << 10, 16 << 20
	b.size = min(max(2*b.size, firstSize), largestSize)
	count := 0
	for size := uint64(0); count < len(b.Rest) && size < b.size; count++ {
		size += b.Rest[count].End - b.Rest[count].Offset
	}
	batch, b.Rest = b.Rest[:count], b.Rest[count:]
	return batch
}

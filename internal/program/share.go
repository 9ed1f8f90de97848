package program

import "sync/atomic"

// Share is Scan for a caller that hands a unit to n jobs, which end in any order. Each calls
// done, and the last to do so releases the unit's tables.
func (u *Unit) Share(n int) (done func()) {
	var ended atomic.Int64
	return func() {
		if ended.Add(1) == int64(n) {
			u.Release()
		}
	}
}

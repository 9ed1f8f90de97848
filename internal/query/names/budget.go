package names

import (
	"fmt"
	"sync/atomic"

	"github.com/dwarfdump/dwarfdump/internal/program"
	"github.com/dwarfdump/dwarfdump/internal/work"
)

// Work is counted in steps of about the cost of reading one entry.
const (
	bytesPerStep = 128
	freeSteps    = 64      // for each entry, which is more than nearly any takes
	baseSteps    = 1 << 20 // for a question, besides one for each byte of the units
)

// A budget bounds the work of one question. Any number of entries can share one long name, or
// lie at the bottom of one deep nest of scopes.
type budget struct{ spent atomic.Int64 }

func (b *budget) spend(s *space, e program.Entry, steps int) error {
	if steps <= freeSteps || b.spent.Add(int64(steps)) <= baseSteps+int64(s.starts[len(s.units)]) {
		return nil
	}
	return fmt.Errorf("%v: %w", e.Errorf("the names are too long, or their scopes too deep, for the size of the units"), work.ErrTooLarge)
}

package program

import (
	"sync"
	"sync/atomic"

	"github.com/dwarfdump/dwarfdump/internal/decode/die"
	"github.com/dwarfdump/dwarfdump/internal/decode/wire"
)

// A tableCache shares decoded tables among the units that name one offset.
type tableCache[T any] struct {
	slots   map[tableKey]*slot[T]
	decoded atomic.Uint64 // bytes, counting each slot once
}

type tableKey struct {
	offset   uint64
	encoding die.Encoding
}

func (c *tableCache[T]) slot(mu *sync.Mutex, key tableKey) *slot[T] {
	mu.Lock()
	defer mu.Unlock()
	s := c.slots[key]
	if s == nil {
		if c.slots == nil {
			c.slots = map[tableKey]*slot[T]{}
		}
		s = &slot[T]{cache: c, offset: key.offset}
		c.slots[key] = s
	}
	return s
}

// maxDecodes is how often a table is decoded before it is kept for good. A scan releases each
// table to save memory, and a table that many units share must not be decoded for each.
const maxDecodes = 4

// A slot holds one table while it is in use.
type slot[T any] struct {
	cache   *tableCache[T]
	offset  uint64
	table   atomic.Pointer[T]
	mu      sync.Mutex
	decodes int
	err     error
}

// get returns the table. decode returns it with its end in the section.
func (s *slot[T]) get(section *wire.Section, decode func() (*T, uint64, error)) (*T, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if t := s.table.Load(); t != nil || s.err != nil {
		return t, s.err
	}
	// Units that start their tables at every offset of one long table would cost quadratic time and memory.
	if s.decodes == 0 && s.cache.decoded.Load() > 8*section.Size()+64<<10 {
		s.err = section.Errorf(s.offset, "the tables of the units overlap many times over")
		return nil, s.err
	}
	t, end, err := decode()
	if err != nil {
		end = s.offset
		if e, ok := err.(*wire.Error); ok && e.Section == section.Name {
			end = max(end, min(e.Offset, section.Size()))
		}
	}
	if s.decodes++; s.decodes == 1 {
		s.cache.decoded.Add(end - s.offset)
	}
	if s.err = err; err != nil {
		return nil, err
	}
	s.table.Store(t)
	return t, nil
}

func (s *slot[T]) release() {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.decodes < maxDecodes {
		s.table.Store(nil)
	}
}

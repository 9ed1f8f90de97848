package names

import (
	"bytes"
	"math"
	"sync"
	"sync/atomic"

	"github.com/dwarfdump/dwarfdump/internal/decode/die"
	"github.com/dwarfdump/dwarfdump/internal/decode/wire"
	"github.com/dwarfdump/dwarfdump/internal/object"
	"github.com/dwarfdump/dwarfdump/internal/program"
	"github.com/dwarfdump/dwarfdump/internal/work"
)

// A sieve decides which strings a question wants. It looks at each string of a string
// section once at most, however many entries use it.
type sieve struct {
	wants func(name []byte) bool
	exact []string // if not nil, wants accepts no other string

	mu       sync.Mutex
	sections map[*object.Section]*work.Lazy[*verdicts]
}

// A window is the offsets [first, first+span) of a section of that size, outside which no wanted
// string starts. For a rare name that settles nearly every offset. The zero window excludes none.
type window struct{ first, span, size uint64 }

func (w window) excludes(off uint64) bool { return off-w.first >= w.span && off < w.size }

// verdicts remembers what a sieve decided for the offsets of one section.
type verdicts struct {
	strings *wire.Section
	window
	bits     []atomic.Uint32 // decided and wanted, for each offset in the window
	examined atomic.Uint64
}

const (
	decided = 1 << iota
	wanted
	verdictBits     = iota
	verdictsPerWord = 32 / verdictBits
)

func (s *sieve) verdicts(section *object.Section) (*verdicts, error) {
	s.mu.Lock()
	if s.sections == nil {
		s.sections = map[*object.Section]*work.Lazy[*verdicts]{}
	}
	lazy := s.sections[section]
	if lazy == nil {
		lazy = new(work.Lazy[*verdicts])
		s.sections[section] = lazy
	}
	s.mu.Unlock()
	return lazy.Get(func() (*verdicts, error) {
		strings, err := section.Load()
		if err != nil {
			return nil, err
		}
		v := &verdicts{strings: strings, window: window{0, strings.Size(), strings.Size()}}
		const worthSearching = 16 // each name costs a pass over the section
		if s.exact != nil && len(s.exact) <= worthSearching {
			v.first, v.span = occurrences(strings.Data, s.exact)
		}
		v.bits = make([]atomic.Uint32, v.span/verdictsPerWord+1)
		return v, nil
	})
}

// occurrences returns the range of offsets at which names start. Linkers merge a string
// into the tail of a longer one, so only the terminator is certain to be there.
func occurrences(data []byte, names []string) (first, span uint64) {
	low, high := math.MaxInt, -1
	for _, name := range names {
		terminated := append([]byte(name), 0)
		for at := 0; ; at += len(terminated) {
			n := bytes.Index(data[at:], terminated)
			if n < 0 {
				break
			}
			at += n
			low, high = min(low, at), max(high, at)
		}
	}
	if high < 0 {
		return 0, 0
	}
	return uint64(low), uint64(high - low + 1)
}

func (v *verdicts) test(off uint64, wants func([]byte) bool) (bool, error) {
	if v.excludes(off) {
		return false, nil
	}
	if off >= v.size {
		_, err := v.strings.StringAt(off)
		return false, err
	}
	word, shift := &v.bits[(off-v.first)/verdictsPerWord], (off-v.first)%verdictsPerWord*verdictBits
	if verdict := word.Load() >> shift; verdict&decided != 0 {
		return verdict&wanted != 0, nil
	}
	// Names that start at every byte of one long string would cost quadratic time.
	if v.examined.Load() > 64*v.strings.Size()+1<<20 {
		return false, v.strings.Errorf(off, "the names of the entries overlap many times over")
	}
	name, err := v.strings.StringAt(off)
	if err != nil {
		v.examined.Add(v.strings.Size() - off)
		return false, err
	}
	v.examined.Add(uint64(len(name)))
	if wants(name) {
		word.Or((decided | wanted) << shift)
		return true, nil
	}
	word.Or(decided << shift)
	return false, nil
}

// place returns the section and offset of a string. The section is nil if the string is
// inline or cannot be found; Unit.String then gives it or says why.
func place(u *program.Unit, v *die.Value) (*object.Section, uint64) {
	img := u.Image
	switch v.Class {
	case die.ClassStrp:
		return img.Str, v.Uint
	case die.ClassLineStrp:
		return img.LineStr, v.Uint
	case die.ClassSupStrp:
		if m := img.Module; m.Sup != nil && img == m.Plain {
			return m.Sup.Str, v.Uint
		}
	case die.ClassStringIndex:
		if off, err := u.StringOffset(v); err == nil {
			return img.Str, off
		}
	}
	return nil, 0
}

// A unitSieve is a sieve at work on one unit.
type unitSieve struct {
	*sieve
	unit    *program.Unit
	byClass [die.ClassStringIndex + 1]*verdicts
}

func (s *unitSieve) test(v *die.Value) (bool, error) {
	section, off := place(s.unit, v)
	if section == nil {
		name, err := s.unit.String(v)
		return err == nil && s.wants(name), err
	}
	if s.byClass[v.Class] == nil {
		verdicts, err := s.verdicts(section)
		if err != nil {
			return false, err
		}
		s.byClass[v.Class] = verdicts
	}
	return s.byClass[v.Class].test(off, s.wants)
}

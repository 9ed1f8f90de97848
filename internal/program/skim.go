package program

import (
	"debug/dwarf"
	"iter"
	"sync"

	"github.com/dwarfdump/dwarfdump/internal/decode/die"
)

// A Skim picks a few attributes out of a unit, and skips everything else. It is safe for concurrent use, since
// each pass borrows a die.Skimmer of its own.
type Skim struct{ skimmers sync.Pool }

// NewSkim returns a Skim of the attributes for which wants returns true.
func NewSkim(wants func(*die.Abbrev, dwarf.Attr) bool) *Skim {
	return &Skim{sync.Pool{New: func() any { return &die.Skimmer{Wants: wants} }}}
}

// Of visits the wanted values in u, in order. An error comes last.
func (s *Skim) Of(u *Unit) iter.Seq2[*die.Pick, error] {
	return func(yield func(*die.Pick, error) bool) {
		table, err := u.Abbrevs()
		if err != nil {
			yield(nil, err)
			return
		}
		skimmer := s.skimmers.Get().(*die.Skimmer)
		defer s.skimmers.Put(skimmer)
		for picks := range skimmer.Skim(&u.Unit, table) {
			for i := range picks {
				if !yield(&picks[i], nil) {
					return
				}
			}
		}
		if err := skimmer.Err(); err != nil {
			yield(nil, err)
		}
	}
}

package names

import (
	"cmp"
	"slices"

	"github.com/dwarfdump/dwarfdump/internal/decode/die"
	"github.com/dwarfdump/dwarfdump/internal/parallel"
	"github.com/dwarfdump/dwarfdump/internal/program"
)

// A question is answered in two steps. A scan or the table finds candidates from strings and
// links alone; then each candidate is read and held against the pattern.
type question struct {
	covers  filter
	sieve   sieve
	goNames bool // whether a Go name also answers to its shorter forms
}

// candidates scans for the entries that have a wanted string or inherit one, in order.
func (s *space) candidates(q *question) ([]position, error) {
	type finding struct {
		hits  []position
		links []link // those that other units may bear on
		err   error
	}
	findings := make([]finding, len(s.units))
	_ = parallel.EachWith(newScanners(q.covers), len(s.units), func(scanner *scanner, i int) error {
		found, u := &findings[i], s.units[i]
		sieve := unitSieve{sieve: &q.sieve, unit: u}
		visit := func(at position, v die.Value) error {
			hit, err := sieve.test(&v)
			if verdicts := sieve.byClass[die.ClassStrp]; verdicts != nil {
				scanner.strings = verdicts.window
			}
			if hit {
				found.hits = append(found.hits, at)
			}
			return err
		}
		if q.goNames && isGo(u) {
			visit = func(at position, v die.Value) error {
				name, err := u.String(&v)
				if forms := goForms(name); slices.ContainsFunc(forms[:], q.sieve.wants) {
					found.hits = append(found.hits, at)
				}
				return err
			}
		}
		scanner.scan(s, i, visit)
		found.hits, found.err = append(found.hits, scanner.strays...), scanner.err
		if scanner.crosses {
			found.links = slices.Clone(scanner.links)
		} else {
			found.hits = withHeirs(found.hits, scanner.links)
		}
		return nil
	})

	var hits [][]position
	var links [][]link
	var err error
	for _, found := range findings {
		hits, links, err = append(hits, found.hits), append(links, found.links), cmp.Or(err, found.err)
	}
	return withHeirs(slices.Concat(hits...), links...), err
}

// withHeirs adds the entries from which links lead to any of hits, and sorts them all.
func withHeirs(hits []position, links ...[]link) []position {
	slices.Sort(hits)
	hits = slices.Compact(hits)
	newest := hits
	for round := 0; len(newest) > 0 && round < program.MaxLinks; round++ {
		var heirs []position
		for _, list := range links {
			for _, l := range list {
				if contains(newest, l.to) && !contains(hits, l.from) {
					heirs = append(heirs, l.from)
				}
			}
		}
		slices.Sort(heirs)
		if newest = slices.Compact(heirs); len(newest) > 0 {
			hits = append(hits, newest...)
			slices.Sort(hits)
		}
	}
	return hits
}

func contains(sorted []position, p position) bool {
	if p < sorted[0] || p > sorted[len(sorted)-1] {
		return false
	}
	_, found := slices.BinarySearch(sorted, p)
	return found
}

// An answer with at most so many units and candidates leaves their tables decoded, for what is asked next.
const (
	keptUnits      = 16
	keptCandidates = 4096
)

// read decodes the sorted candidates, and returns in order what accept makes of those it takes.
func read[T any](s *space, candidates []position, accept func(program.Entry) (T, bool, error)) ([]T, error) {
	type batch struct {
		unit       int
		candidates []position
		accepted   []T
		err        error
	}
	var batches []batch
	many := len(candidates) > keptCandidates
	for len(candidates) > 0 {
		unit := s.unitAt(candidates[0])
		n, _ := slices.BinarySearch(candidates, s.starts[unit+1])
		batches, candidates = append(batches, batch{unit: unit, candidates: candidates[:n]}), candidates[n:]
	}
	_ = parallel.Each(len(batches), func(i int) error {
		b := &batches[i]
		u := s.units[b.unit]
		if many || len(batches) > keptUnits {
			defer u.Release()
		}
		abbrevs := map[uint32]*die.Abbrev{} // copies, so that a result does not keep its unit's table alive
		for _, at := range b.candidates {
			e, err := u.EntryAt(u.Offset + uint64(at-s.starts[b.unit]))
			if err != nil {
				b.err = err
				break
			}
			if abbrevs[e.Abbrev.Index] == nil {
				abbrevs[e.Abbrev.Index] = e.Abbrev.Clone()
			}
			e.Abbrev = abbrevs[e.Abbrev.Index]
			result, ok, err := accept(e)
			if ok {
				b.accepted = append(b.accepted, result)
			} else if err != nil && !u.Program().Tolerates(err) {
				b.err = err
				break
			}
		}
		return nil
	})

	var err error
	count := 0
	for _, b := range batches {
		count, err = count+len(b.accepted), cmp.Or(err, b.err)
	}
	accepted := slices.Grow([]T(nil), count)
	for _, b := range batches {
		accepted = append(accepted, b.accepted...)
	}
	return accepted, err
}

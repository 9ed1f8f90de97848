package lookup

import (
	"debug/dwarf"
	"math/bits"
	"slices"

	"github.com/dwarfdump/dwarfdump/internal/base/parallel"
	"github.com/dwarfdump/dwarfdump/internal/base/work"
	"github.com/dwarfdump/dwarfdump/internal/decode/die"
	"github.com/dwarfdump/dwarfdump/internal/meaning/language"
	"github.com/dwarfdump/dwarfdump/internal/program"
)

// A scanRequest says which entries a scan is to give as candidates. It can go only by an entry's abbreviation
// and by the strings that the entry holds.
type scanRequest struct {
	covers   filter                                     // which entries to look at
	wants    func(name []byte, code language.Code) bool // code comes from keyLanguage; called on every core
	prefixes []string                                   // if not nil, each name that is wanted for code 0 starts with one of these
	unnamed  bool                                       // anonymous namespaces are wanted too
	descends bool                                       // all the descendants of a wanted entry are wanted too
}

// candidates scans the units for the entries that hold a wanted string, or link to an entry that does. It
// returns them in order, with the first damage.
func (all *numbering) candidates(m *work.Meter, q *scanRequest) ([]entryID, error) {
	shared := &stringFilter{scanRequest: q, meter: m, unitBytes: uint64(all.starts[len(all.units)])}
	hits := make([][]entryID, len(all.units))
	links := make([][]link, len(all.units))       // only of the units that have a link into another unit
	scanners := newScanners(q.covers, q.descends) // the members of a type may be declared in its stub
	err := program.ScanWith(m, scanners, all.units, func(scanner *scanner, i int, u *program.Unit) (err error) {
		strings := unitFilter{stringFilter: shared, unit: u}
		scanner.scan(all, i, func(at entryID, v die.Value) error {
			hit, err := strings.accepts(&v, scanner.code)
			if decisions := strings.byClass[die.ClassStrp]; decisions != nil {
				scanner.strings = decisions.sieve
			}
			if hit {
				hits[i] = append(hits[i], at)
			}
			return err
		})
		hits[i] = append(hits[i], scanner.unfollowed...)
		if q.unnamed && scanner.err == nil {
			hits[i], scanner.err = all.appendNamespaces(hits[i], u)
		}
		if scanner.crosses {
			links[i] = slices.Clone(scanner.links)
		}
		if len(hits[i]) > 0 {
			hits[i], err = all.followLinks(m, q, nil, hits[i], scanner.links)
		}
		return work.WorstError(scanner.err, err)
	})
	if work.IsTransient(err) {
		return nil, err
	}
	// The links within each unit have been followed. Now follow the links between units, and go on from there.
	found := slices.Concat(hits...)
	found, linkErr := all.followLinks(m, q, found, linkedTo(found, found, links), links...)
	return found, work.WorstError(err, linkErr)
}

// appendNamespaces appends the anonymous namespaces of a unit. They have no name by which a scanner could find them.
func (all *numbering) appendNamespaces(found []entryID, u *program.Unit) ([]entryID, error) {
	w, err := u.Walk()
	if err != nil {
		return found, err
	}
	for w.Next() {
		if w.Abbrev != nil && w.Abbrev.Tag == dwarf.TagNamespace && !w.Abbrev.Has(dwarf.AttrName) {
			found = append(found, all.startOf[u]+entryID(w.Offset-u.Offset))
		}
	}
	return found, w.Err()
}

// followLinks returns the sorted union of found, added, and every entry from which a chain of links leads
// into added. If q.descends is set, each entry that joins the set brings its descendants.
func (all *numbering) followLinks(m *work.Meter, q *scanRequest, found, added []entryID, links ...[]link) ([]entryID, error) {
	var errs work.Errors
	for round := 0; len(added) > 0 && round < maxRounds && !errs.Stopped(); round++ {
		added = sortedSet(added)
		if q.descends {
			var err error
			added, err = all.withDescendants(m, added)
			errs.Add(err)
		}
		found = sortedSet(append(found, added...))
		added = linkedTo(added, found, links)
	}
	return found, errs.Err()
}

// maxRounds bounds the links on the way from a name to an entry. Each scope on that way, up to about
// eight, may have a chain of origins of the greatest length.
const maxRounds = 8 * program.MaxOrigins

func sortedSet(list []entryID) []entryID {
	slices.Sort(list)
	return slices.Compact(list)
}

// linkedTo returns the entries outside the set known that link into the set newest. Both sets are sorted.
func linkedTo(newest, known []entryID, links [][]link) (found []entryID) {
	if len(newest) == 0 {
		return nil
	}
	// Nearly every link leads elsewhere. A bitmap of newest's low bits tells that faster than a search.
	const bitsPerEntry = 32
	size := entryID(1) << bits.Len(uint(len(newest)*bitsPerEntry))
	maybe := make([]uint64, size/64)
	for _, p := range newest {
		maybe[p&(size-1)/64] |= 1 << (p % 64)
	}
	for _, list := range links {
		for _, l := range list {
			if maybe[l.to&(size-1)/64]>>(l.to%64)&1 != 0 && contains(newest, l.to) && !contains(known, l.from) {
				found = append(found, l.from)
			}
		}
	}
	return found
}

func contains(sorted []entryID, p entryID) bool {
	_, found := slices.BinarySearch(sorted, p)
	return found
}

// withDescendants returns the sorted entries together with all their descendants.
func (all *numbering) withDescendants(m *work.Meter, entries []entryID) ([]entryID, error) {
	return eachUnit(m, all, entries, func(_ *struct{}, u *program.Unit, entries []entryID) ([]entryID, error) {
		var found []entryID
		start := all.startOf[u]
		for _, at := range entries {
			if len(found) > 0 && at <= found[len(found)-1] {
				continue
			}
			w, err := u.WalkFrom(u.Offset + uint64(at-start))
			if err != nil {
				return found, err
			}
			for depth, more := 0, true; more && w.Next(); more = depth > 0 {
				if w.Abbrev == nil {
					depth--
					continue
				}
				found = append(found, start+entryID(w.Offset-u.Offset))
				if w.Abbrev.Children {
					depth++
				}
			}
			if w.Err() != nil {
				return found, w.Err()
			}
		}
		return found, m.Spend(int64(len(found))*work.EntryCost, "names and their scopes")
	})
}

// A visit to few units and candidates leaves the units' abbreviation tables decoded, since the caller is
// likely to read those entries next. A larger visit releases them, to save memory.
const (
	keptUnits      = 16
	keptCandidates = 4096
)

// eachUnit groups the sorted entries by unit, calls visit for each group, and joins the results in order. Many
// groups are visited on every core, and each goroutine has its own state. Damage ends only the visit that
// meets it.
func eachUnit[S, T any](m *work.Meter, all *numbering, entries []entryID,
	visit func(state *S, u *program.Unit, entries []entryID) ([]T, error)) ([]T, error) {
	var units []*program.Unit
	var batches [][]entryID
	for rest := entries; len(rest) > 0; {
		unit := all.unitAt(rest[0])
		n, _ := slices.BinarySearch(rest, all.starts[unit+1])
		units, batches, rest = append(units, all.units[unit]), append(batches, rest[:n]), rest[n:]
	}
	states, results := make([]S, min(parallel.Workers(), len(units))), make([][]T, len(units))
	visitUnit := func(state *S, i int, u *program.Unit) (err error) {
		results[i], err = visit(state, u, batches[i])
		return err
	}
	var errs work.Errors
	if len(units) > keptUnits || len(units) > 1 && len(entries) > keptCandidates {
		errs.Add(program.ScanWith(m, states, units, visitUnit))
	} else {
		for i := 0; i < len(units) && !errs.Stop(m.Err()); i++ {
			errs.Add(visitUnit(&states[0], i, units[i]))
		}
	}
	return slices.Concat(results...), errs.Err()
}

// readCandidates decodes the sorted candidates, and calls accept for each. accept may append to the list that
// it is given, and the lists are joined in order. Damage in one candidate does not hide the others.
func readCandidates[T any](m *work.Meter, x *Index, candidates []entryID,
	accept func(*grader, program.Entry, []T) ([]T, error)) ([]T, error) {
	all, err := x.numbered()
	if work.IsTransient(err) { // any damage has been reported with the candidates
		return nil, err
	}
	return eachUnit(m, all, candidates, func(g *grader, u *program.Unit, candidates []entryID) ([]T, error) {
		var accepted []T
		var errs work.Errors
		g.start(m, x)
		abbrevs := map[uint32]*die.Abbrev{} // copies, so that a result does not keep its unit's table alive
		for _, at := range candidates {
			e, err := u.EntryAt(u.Offset + uint64(at-all.startOf[u]))
			if err != nil {
				return accepted, work.WorstError(errs.Err(), err)
			}
			if abbrevs[e.Abbrev.Index] == nil {
				abbrevs[e.Abbrev.Index] = e.Abbrev.Clone()
			}
			e.Abbrev = abbrevs[e.Abbrev.Index]
			if accepted, err = accept(g, e, accepted); err != nil && !u.Program().Tolerates(err) && errs.Stop(err) {
				return nil, err
			}
		}
		return accepted, errs.Err()
	})
}

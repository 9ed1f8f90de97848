package types

import (
	"debug/dwarf"
	"slices"

	"github.com/dwarfdump/dwarfdump/internal/base/parallel"
	"github.com/dwarfdump/dwarfdump/internal/base/work"
	"github.com/dwarfdump/dwarfdump/internal/meaning/naming"
	"github.com/dwarfdump/dwarfdump/internal/program"
)

// A Distinct is the first copy of a type, which stands for all its copies.
type Distinct struct {
	Key    program.Key
	Tag    dwarf.Tag
	Name   string // qualified; a type without a name has that of a typedef or of its first enumerator
	Err    error  // only under SameOwnMembers: the limit that the type passes, so that it cannot be compared
	digest Digest
}

// A Deduper picks the first copy of each type from the units that it is given, and remembers what
// it has picked. It reads units on every core, but only one goroutine may call it at a time.
type Deduper struct {
	model    *Model
	meter    *work.Meter
	relation Relation
	bulk     bool // whether the workers use a BulkReader
	workers  []worker
	seen     map[Digest]bool
}

// A worker is the state of one goroutine of a Deduper. It takes units in the order given, so a type
// that it has seen before is not a first copy. Deduper.scan drops the copies that other workers saw first.
type worker struct {
	*hasher // made on first use
	seen    map[Digest]bool
	found   []Distinct  // in the current unit
	errs    work.Errors // of the current unit

	matched map[uint64]bool // for Listing.NextLayouts: the results of its function match, by the hash of the name
	repeats repeatFilter    // for a Listing

	offered map[program.Key]tagName // for Deduper.Definitions: the named definitions that were passed to offer
}

// Deduper returns a Deduper that tells types apart by relation.
func (model *Model) Deduper(m *work.Meter, relation Relation) *Deduper {
	return &Deduper{model: model, meter: m, relation: relation, workers: make([]worker, parallel.Workers()), seen: map[Digest]bool{}}
}

// Relation returns the relation by which d tells types apart.
func (d *Deduper) Relation() Relation { return d.relation }

// scan calls visit with the index of each unit, and visit passes types to w.offer. scan returns those
// that d has not returned before, in the order of the units. If some are damaged, it returns the others
// with the error.
func (d *Deduper) scan(units []*program.Unit, visit func(w *worker, i int)) ([]Distinct, error) {
	found := make([][]Distinct, len(units))
	err := program.ScanWith(d.meter, d.workers, units, func(w *worker, i int, _ *program.Unit) error {
		if w.hasher == nil {
			w.hasher = newHasher(&Reader{model: d.model, meter: d.meter, bulk: d.bulk}, d.relation)
			w.matched, w.offered = map[uint64]bool{}, map[program.Key]tagName{}
			w.seen = map[Digest]bool{}
		}
		w.found, w.errs = nil, work.Errors{}
		visit(w, i)
		w.endType()
		found[i] = w.found
		return w.errs.Err()
	})
	if work.IsTransient(err) {
		return nil, err
	}
	var distinct []Distinct
	for _, t := range slices.Concat(found...) {
		if !d.seen[t.digest] {
			d.seen[t.digest], distinct = true, append(distinct, t)
		}
	}
	return distinct, err
}

// scanKeys is like scan, but calls visit for each key, with its index and its entry.
func (d *Deduper) scanKeys(keys []program.Key, visit func(w *worker, i int, e program.Entry)) ([]Distinct, error) {
	var units []*program.Unit
	var starts []int // of each run of keys in one unit
	for i, key := range keys {
		if i == 0 || key.Unit != keys[i-1].Unit {
			units, starts = append(units, key.Unit), append(starts, i)
		}
	}
	starts = append(starts, len(keys))
	return d.scan(units, func(w *worker, run int) {
		for i := starts[run]; i < starts[run+1] && w.endType(); i++ {
			visit(w, i, w.entryAt(keys[i]))
		}
	})
}

// Each calls visit for each of the types, on every core, with a Reader that has no error yet.
// It returns the worst error that visit left in a Reader.
func (d *Deduper) Each(distinct []Distinct, visit func(r *Reader, i int, t program.Entry)) error {
	keys := make([]program.Key, len(distinct))
	for i := range distinct {
		keys[i] = distinct[i].Key
	}
	_, err := d.scanKeys(keys, func(w *worker, i int, t program.Entry) { visit(w.Reader, i, t) })
	return err
}

// endType notes any error of the last type, so that damage in it does not hide the next one.
// It reports whether to go on.
func (w *worker) endType() bool {
	w.errs.Add(w.err)
	w.Reset()
	return !w.errs.Stopped()
}

// offer adds t to w.found unless w has seen a copy of it. t is listed under the name of nameEntry, which is
// t itself, a typedef or an enumerator. If the function wanted rejects that name, t is left out. It may be nil.
func (w *worker) offer(t, nameEntry program.Entry, wanted func(w *worker, name []byte) bool) {
	name := w.borrowName(nameEntry)
	if wanted != nil && !wanted(w, name) {
		return
	}
	sum, limit := w.identity(t, name), error(nil)
	if w.relation == SameOwnMembers && IsLimit(w.err) {
		limit = w.err
		w.Reset()
		sum = w.nameDigest(w.borrowName(nameEntry))
	}
	if w.err == nil && !w.seen[sum] {
		w.seen[sum] = true
		w.found = append(w.found, Distinct{t.Key(), t.Tag(), w.Name(nameEntry), limit, sum})
	}
}

// manyTypes is the number of types from which it pays to use a BulkReader, and to index all the
// scopes of a unit at once.
const manyTypes = 8

// A BatchFinder is like a Finder, but looks for many names in one pass over the program. It is needed since
// the typedefs of a common name such as "iterator" lead to hundreds of classes that are only declared.
type BatchFinder func(m *work.Meter, names map[string]bool) ([]program.Entry, error)

// Definitions strips typedefs and qualifiers from the entries, and returns the distinct structs, classes,
// unions and enums that result. If one is a declaration, and none of the others defines it, its definitions
// are sought in every unit and come last. If some types are damaged, the others come with the error.
func (d *Deduper) Definitions(entries []program.Entry, find BatchFinder) ([]Distinct, error) {
	d.bulk = len(entries) >= manyTypes
	type declaration struct {
		key program.Key
		tag tagName
		own string
	}
	declared := make([]declaration, len(entries))
	distinct, err := d.scanKeys(keysOf(entries), func(w *worker, i int, e program.Entry) {
		if last := i + manyTypes - 1; last < len(entries) && entries[last].Unit == e.Unit && w.Language(e).HasScopes() {
			_, err := e.Unit.Scopes()
			w.Fail(err)
		}
		t := w.Underlying(w.Check(e.PastStub()))
		switch _, again := w.offered[t.Key()]; {
		case !HasLayout(t) || again:
		case !IsDefinition(t):
			declared[i] = declaration{t.Key(), w.tagNameOf(t), string(w.ownName(t))}
		case w.hasName(t):
			w.offered[t.Key()] = w.tagNameOf(t)
			w.offer(t, t, nil)
		default:
			w.offer(t, w.Unqualified(e), nil)
		}
	})

	defined := map[tagName]bool{}
	for i := range d.workers {
		for _, tag := range d.workers[i].offered {
			defined[tag] = true
		}
	}
	var undefined []program.Key
	names := map[string]bool{}
	for _, t := range declared {
		if t.key.Unit != nil && !defined[t.tag] {
			undefined, names[t.own] = append(undefined, t.key), true
		}
	}
	if len(undefined) == 0 || work.IsTransient(err) {
		return distinct, err
	}
	candidates, findErr := find(d.meter, names)
	more, moreErr := d.define(undefined, candidates)
	return append(distinct, more...), work.WorstError(err, findErr, moreErr)
}

// define returns the candidates that define one of the declarations, except for copies of types that d has
// returned before. It also returns each declaration of an opaque enum that none of them defines.
func (d *Deduper) define(declarations []program.Key, candidates []program.Entry) ([]Distinct, error) {
	var errs work.Errors
	byName := map[string][]program.Entry{}
	for _, t := range candidates {
		own, err := naming.OwnName(t)
		errs.Add(err)
		byName[string(own)] = append(byName[string(own)], t)
	}
	found := make([][]program.Key, len(declarations))
	// A Model of its own looks among the candidates, where d.model would scan the program for each name.
	search := NewModel(d.model.program, func(_ *work.Meter, name string) ([]program.Entry, error) {
		return slices.Clone(byName[name]), nil
	}).Deduper(d.meter, d.relation)
	_, err := search.scanKeys(declarations, func(w *worker, i int, t program.Entry) { found[i] = w.definitionsOf(t).keys })
	errs.Add(err)

	defines := map[program.Key]bool{}
	for _, keys := range found {
		for _, key := range keys {
			defines[key] = true
		}
	}
	keys := slices.DeleteFunc(keysOf(candidates), func(key program.Key) bool { return !defines[key] })
	for i, key := range declarations {
		if len(found[i]) == 0 {
			keys = append(keys, key)
		}
	}
	distinct, err := d.scanKeys(keys, func(w *worker, _ int, t program.Entry) {
		if IsDefinition(t) || w.IsOpaqueEnum(t) {
			w.offer(t, t, nil)
		}
	})
	return distinct, work.WorstError(errs.Err(), err)
}

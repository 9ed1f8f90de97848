package types

import (
	"bytes"
	"debug/dwarf"
	"hash/maphash"
	"sync"

	"github.com/dwarfdump/dwarfdump/internal/base/work"
	"github.com/dwarfdump/dwarfdump/internal/meaning/language"
	"github.com/dwarfdump/dwarfdump/internal/meaning/naming"
	"github.com/dwarfdump/dwarfdump/internal/program"
)

// A Listing lists the distinct types of a whole program, a batch of units at a time. While More
// holds, the caller calls NextTypes, NextLayouts or NextOwnMembers, and always the same one.
type Listing struct {
	*Deduper
	units     program.Batches
	unreached error // the damage, if any, because of which some units cannot be read at all
	done      bool

	matching sync.Mutex // held while the function match of NextLayouts runs
}

// Listing starts a listing. It fails only with a transient error; damage comes with the batches.
func (model *Model) Listing(m *work.Meter) (*Listing, error) {
	units, err := model.program.QueryUnits()
	l := &Listing{Deduper: model.Deduper(m, SameLayout), units: program.Batches{Rest: units}, unreached: err}
	l.bulk = true
	return l, work.UnlessDamage(err)
}

// Wait returns when the function match of NextLayouts is not running. Once the meter's context has ended,
// that function is not called again.
func (l *Listing) Wait() {
	l.matching.Lock()
	defer l.matching.Unlock()
}

// More reports whether there is another batch.
func (l *Listing) More() bool { return !l.done }

// nextBatch calls visit for each definition, enum, typedef and base type in the next units, except for
// those that the repeatFilter recognizes as copies. The last batch holds only the error l.unreached.
func (l *Listing) nextBatch(visit func(w *worker, e program.Entry)) ([]Distinct, error) {
	batch := l.units.Next()
	if l.done = len(batch) == 0; l.done {
		return nil, l.unreached
	}
	return l.scan(batch, func(w *worker, i int) {
		u := batch[i]
		w.repeats.pastTypedefs = l.relation == SameOwnMembers
		offsets, err := w.repeats.firstCopies(u, w.Language(w.Check(u.Root())))
		w.Fail(err)
		for j := 0; j < len(offsets) && w.endType(); j++ {
			visit(w, w.Check(u.EntryAt(offsets[j])))
		}
	})
}

// NextTypes returns the types of the next batch that are new under SameContents: each struct, class,
// union, typedef and base type that has a name, and each enum. If some are damaged, the others come
// with the error.
func (l *Listing) NextTypes() ([]Distinct, error) {
	l.relation = SameContents
	return l.nextBatch(func(w *worker, e program.Entry) {
		if named := w.listedAs(e); named.Valid() && !isDeclaration(e) && !w.repeatsItsTarget(e) {
			w.offer(e, named, nil)
		}
	})
}

// listedAs returns the entry under whose name NextTypes lists t, or the zero Entry if t has no name.
// An enum without a name goes by its first enumerator, whose qualified name tells the enum's scope.
func (r *Reader) listedAs(t program.Entry) program.Entry {
	if r.hasName(t) && !isPlaceholder(t) {
		return t
	}
	if t.Tag() == dwarf.TagEnumerationType {
		for enumerator := range r.Children(t) {
			return enumerator
		}
	}
	return program.Entry{}
}

// repeatsItsTarget reports whether t is one of the typedefs that Go puts over a type of the same name.
func (r *Reader) repeatsItsTarget(t program.Entry) bool {
	if t.Tag() != dwarf.TagTypedef || !r.is(t, language.Go) {
		return false
	}
	target := r.Elem(t)
	return naming.IsType(target.Tag()) && bytes.Equal(r.Text(t, dwarf.AttrName), r.Text(target, dwarf.AttrName))
}

// NextLayouts returns the structs, classes, unions and enums of the next batch that are new under
// SameLayout, and for whose qualified name the function match returns true. A definition without a name
// is listed under the name of each typedef of it, and an opaque enum if no unit defines it. A nil match accepts
// all, and each call must pass the same match. It runs on other goroutines, but on one at a time.
func (l *Listing) NextLayouts(match func(name string) bool) ([]Distinct, error) {
	var wanted func(*worker, []byte) bool
	if match != nil {
		wanted = func(w *worker, name []byte) bool { return l.matches(w, match, name) }
	}
	return l.nextBatch(func(w *worker, e program.Entry) {
		switch {
		case isDeclaration(e):
			if w.IsOpaqueEnum(e) && (wanted == nil || wanted(w, w.borrowName(e))) && w.Definition(e).Key() == e.Key() {
				w.offer(e, e, nil)
			}
		case HasLayout(e) && w.hasName(e):
			w.offer(e, e, wanted)
		case IsAlias(e):
			if t := w.Unqualified(w.Elem(e)); IsDefinition(t) && !w.hasName(t) {
				w.offer(t, e, wanted)
			}
		}
	})
}

// NextOwnMembers is NextLayouts for all names, under SameOwnMembers.
func (l *Listing) NextOwnMembers() ([]Distinct, error) {
	l.relation = SameOwnMembers
	return l.NextLayouts(nil)
}

// matches returns match(name), which each worker asks only once for a name.
func (l *Listing) matches(w *worker, match func(string) bool, name []byte) bool {
	hash := maphash.Bytes(seed, name)
	accepted, ok := w.matched[hash]
	if ok || w.err != nil {
		return accepted
	}
	l.matching.Lock()
	defer l.matching.Unlock()
	w.Fail(l.meter.Err()) // after a cancellation the caller has moved on, and expects no more calls
	if w.err == nil {
		accepted = match(string(name))
		w.matched[hash] = accepted
	}
	return accepted
}

// Canonical returns the copy of t that NextTypes lists. It returns t itself if NextTypes lists no
// copy, as for a pointer, an array, a struct without a name or a declaration. In place of a typedef for which
// repeatsItsTarget holds, it takes the target. The first call that needs the list reads every unit.
func (r *Reader) Canonical(t program.Entry) program.Entry {
	t = r.peel(t, r.repeatsItsTarget)
	if !naming.IsType(t.Tag()) || isDeclaration(t) || !r.listedAs(t).Valid() {
		return t
	}
	key, err := r.model.canonical.Get(t.Key(), func() (key program.Key, _ int, err error) {
		listed, listErr := r.model.listed.Get(r.listAll)
		err = r.detached(func(inner *Reader) {
			key = listed[newHasher(inner, SameContents).identity(t, inner.borrowName(inner.listedAs(t)))]
		})
		return key, 0, work.WorstError(listErr, err)
	})
	if r.Fail(err); key.Unit == nil {
		return t
	}
	// The digest leaves out a stated alignment, and the size of a typedef's struct, which a unit may only declare.
	differ := func(a, b int64) bool { return a != b && a != Unknown && b != Unknown }
	if listed := r.entryAt(key); !differ(r.Size(t), r.Size(listed)) && !differ(r.Align(t), r.Align(listed)) {
		return listed
	}
	return t
}

// listAll returns every type that NextTypes lists, by its digest. Like NextTypes it goes on past damage.
func (r *Reader) listAll() (map[Digest]program.Key, error) {
	listed := map[Digest]program.Key{}
	l, err := r.model.Listing(r.meter)
	for !work.IsTransient(err) && l.More() {
		var batch []Distinct
		batch, err = l.NextTypes()
		for _, t := range batch {
			listed[t.digest] = t.Key
		}
	}
	return listed, work.UnlessDamage(err)
}

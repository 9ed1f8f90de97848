package types

import (
	"bytes"
	"debug/dwarf"
	"iter"
	"maps"
	"slices"
	"sync/atomic"

	"github.com/dwarfdump/dwarfdump/internal/base/work"
	"github.com/dwarfdump/dwarfdump/internal/meaning/language"
	"github.com/dwarfdump/dwarfdump/internal/meaning/naming"
	"github.com/dwarfdump/dwarfdump/internal/program"
)

// A unit may only declare a struct, class, union or enum, and leave its definition to other units.
// DWARF has no reference from a declaration to a definition, so the two are matched by name. Units
// may also define one name in different ways. An answer about a declaration is therefore given only
// if all of its definitions agree on it, and never depends on which of them was linked first.

// Definition returns t itself unless t is a declaration. For a declaration it returns one of the
// definitions, or the zero Entry if there are none or they are not all the same under SameContents.
// An opaque enum that no unit defines is its own definition.
func (r *Reader) Definition(t program.Entry) program.Entry {
	if !isDeclaration(t) {
		return t
	}
	switch found := r.definitionsOf(t); {
	case r.countDistinct(found) == 1:
		return r.entryAt(found.keys[0])
	case len(found.keys) == 0 && r.IsOpaqueEnum(t):
		return t
	}
	return program.Entry{}
}

// CountDefinitions returns how many definitions of a declaration differ under SameContents.
func (r *Reader) CountDefinitions(declaration program.Entry) int {
	return r.countDistinct(r.definitionsOf(declaration))
}

func (r *Reader) countDistinct(found *definitions) int {
	if len(found.keys) <= 1 {
		return len(found.keys)
	}
	return len(distinctValues(r, found.keys, &found.digests, (*hasher).contents))
}

func isDeclaration(t program.Entry) bool { return HasLayout(t) && t.Flag(dwarf.AttrDeclaration) }

// IsOpaqueEnum reports whether t declares an enum with a fixed base, as "enum class Level : short;" does. Such a
// type is complete without its enumerators, and a program need not have any.
func (r *Reader) IsOpaqueEnum(t program.Entry) bool {
	return t.Tag() == dwarf.TagEnumerationType && isDeclaration(t) && r.hasName(t) &&
		(t.Has(dwarf.AttrType) || t.Has(dwarf.AttrByteSize) && !r.is(t, language.C))
}

// definitions holds every definition of one declared type. Goroutines share it.
type definitions struct {
	keys []program.Key

	// The different values among the definitions. Each is nil until distinctValues has been asked for it.
	digests    atomic.Pointer[[]Digest]
	sizes      atomic.Pointer[[]int64]
	alignments atomic.Pointer[[]alignment]
}

var noDefinitions = new(definitions)

// distinctValues calls value for the definition at each key, and returns the different results in any
// order. It remembers them in cell.
//
// A definition may hold a type that is only declared, and in a damaged file even its own declaration.
// A lock could then deadlock, so none is held: two goroutines may both do the work. MaxDepth ends a cycle.
func distinctValues[T comparable](r *Reader, keys []program.Key, cell *atomic.Pointer[[]T], value func(*hasher, program.Entry) T) []T {
	if known := cell.Load(); known != nil {
		return *known
	}
	values := map[T]bool{}
	r.Fail(r.detached(func(inner *Reader) {
		inner.depth = r.depth
		h := newHasher(inner, SameContents)
		for t := range inner.visit(keys) {
			values[value(h, t)] = true
		}
	}))
	if r.err != nil {
		return nil
	}
	list := slices.Collect(maps.Keys(values))
	cell.Store(&list)
	return list
}

// detached runs compute with a new Reader, and returns that Reader's error. A result that the Model
// keeps must not depend on the state of the Reader that happened to ask first.
func (r *Reader) detached(compute func(*Reader)) error {
	inner := r.model.Reader(r.meter)
	compute(inner)
	r.unbilled += inner.unbilled
	return inner.err
}

// A tagName is what a declaration has in common with its definitions.
type tagName struct {
	name    Digest // of the qualified name
	keyword Kind
	unit    *program.Unit // set for a type in an anonymous namespace, which no other unit can define
}

func (r *Reader) tagNameOf(t program.Entry) tagName {
	name := r.borrowName(t)
	tag := tagName{name: r.nameDigest(name), keyword: Keyword(t)}
	if bytes.Contains(name, []byte(naming.AnonymousNamespace)) {
		tag.unit = t.Unit
	}
	return tag
}

// A declarationKey holds all that the definitions of a declaration depend on.
type declarationKey struct {
	tagName
	own      string      // the name without scopes, spelled as in DW_AT_name; the Finder looks for it
	function program.Key // the function in which the type is declared, if any
}

// definitionsOf looks for the definitions of a declaration in every unit. It never returns nil.
func (r *Reader) definitionsOf(declaration program.Entry) *definitions {
	if r.model == nil || r.model.find == nil {
		return noDefinitions
	}
	key := declarationKey{r.tagNameOf(declaration), string(r.ownName(declaration)), r.functionOf(declaration)}
	if key.own == "" || r.err != nil {
		return noDefinitions
	}
	found, err := r.model.definitions.Get(key, func() (found *definitions, err error) {
		err = r.detached(func(inner *Reader) { found = inner.findDefinitions(key) })
		return found, err
	})
	if r.Fail(err); err != nil {
		return noDefinitions
	}
	return found
}

// findDefinitions does the search for definitionsOf, which holds a lock for the key meanwhile. So it must
// not look at the types of fields, which could lead to another declaration and its lock.
func (r *Reader) findDefinitions(key declarationKey) *definitions {
	named, err := r.model.named.Get(key.own, func() (map[tagName][]program.Key, error) { return r.candidates(key.own) })
	r.Fail(err)
	found, identified := new(definitions), false
	for _, c := range named[key.tagName] {
		if key.function.Unit != nil && key.function != r.functionOf(r.entryAt(c)) {
			continue
		}
		found.keys = append(found.keys, c)
		// Some names fit several types (see local.go). At least one definition must be certain to be the
		// declared type. It goes first, and the others only have to agree with it.
		if !identified && (key.function.Unit != nil || !r.mayHaveNamesake(r.entryAt(c))) {
			identified, found.keys[0], found.keys[len(found.keys)-1] = true, c, found.keys[0]
		}
	}
	if !identified {
		return noDefinitions
	}
	return found
}

// candidates returns the definitions, in any unit and any scope, whose DW_AT_name is the given one.
func (r *Reader) candidates(own string) (map[tagName][]program.Key, error) {
	entries, err := r.model.find(r.meter, own)
	r.Fail(work.UnlessDamage(err)) // with damage, go on with the definitions that were found
	found := map[tagName][]program.Key{}
	for t := range r.visit(keysOf(slices.DeleteFunc(entries, func(e program.Entry) bool { return !IsDefinition(e) }))) {
		tag := r.tagNameOf(t)
		found[tag] = append(found[tag], t.Key())
	}
	return found, r.err
}

func keysOf(entries []program.Entry) []program.Key {
	keys := make([]program.Key, len(entries))
	for i, e := range entries {
		keys[i] = e.Key()
	}
	return keys
}

func (r *Reader) entryAt(key program.Key) program.Entry { return r.Check(key.Entry()) }

// visit yields the entry of each key until r fails. If the keys are many, it releases the decoded
// tables of each unit that it leaves, so that one question does not keep those of the whole program.
func (r *Reader) visit(keys []program.Key) iter.Seq[program.Entry] {
	const keptUnits = 16
	return func(yield func(program.Entry) bool) {
		for i, key := range keys {
			if e := r.entryAt(key); !e.Valid() || !yield(e) {
				return
			}
			if len(keys) > keptUnits && (i+1 == len(keys) || keys[i+1].Unit != key.Unit) {
				key.Unit.Release()
			}
		}
	}
}

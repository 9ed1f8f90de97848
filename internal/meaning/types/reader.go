// Package types says what the entries of types mean: their kinds, sizes, alignments, array bounds, members
// and constants, and how their language writes them. It also decides when two entries are the same type
// (see Relation), and which entry defines a declaration (see Reader.Definition).
//
// A type is represented by its program.Entry, and the zero Entry is void. Some terms:
//   - A record is a struct, class or union. A field is a member or base class that takes room in one.
//   - An alias is a typedef or a qualifier such as const.
//   - A stub is an entry with DW_AT_signature, which stands for a type that lies in a type unit.
//   - A spelling is a type or a name written as source text, such as "const char *[4]".
//
// A Model holds what is known of a whole program. Each question is put to a Reader of that Model.
package types

import (
	"debug/dwarf"
	"errors"
	"iter"
	"sync/atomic"

	"github.com/dwarfdump/dwarfdump/internal/base/work"
	"github.com/dwarfdump/dwarfdump/internal/decode/die"
	"github.com/dwarfdump/dwarfdump/internal/meaning/language"
	"github.com/dwarfdump/dwarfdump/internal/program"
)

// Unknown is an offset, size or count that varies at run time, or that the entries do not give.
const Unknown = -1

// MaxDepth bounds how deep types may nest, so that a damaged type which contains itself gives an error. No
// compiler comes near it.
const MaxDepth = 1024

// A Finder returns the types, in any unit, whose DW_AT_name is the given name. That name has no scopes:
// "iterator" finds std::vector<int>::iterator. The caller may change the slice.
type Finder func(m *work.Meter, name string) ([]program.Entry, error)

// A Model remembers the facts about types that take more than one unit to learn, such as the definitions
// of a declaration. It is safe for concurrent use.
type Model struct {
	program *program.Program
	find    Finder

	named       work.Keyed[string, map[tagName][]program.Key] // the definitions, by their DW_AT_name
	definitions work.Keyed[declarationKey, *definitions]
	listed      work.Lazy[map[Digest]program.Key]    // the first copy of each type that Listing.NextTypes gives
	canonical   work.Cache[program.Key, program.Key] // from a copy to the first copy
	imported    work.Lazy[importedLanguages]
	alignments  work.Cache[program.Key, *atomic.Pointer[alignment]] // of records; see recordAlign
}

// NewModel returns the model of p. If find is nil, a declaration leads to no definition.
func NewModel(p *program.Program, find Finder) *Model { return &Model{program: p, find: find} }

// A Reader answers questions about types for one goroutine. Its methods, apart from Ref, return no error: the
// Reader keeps the first one, and the caller checks Err at the end. After an error they give the zero Entry
// for every reference, which ends each loop and recursion, and the answers mean nothing.
type Reader struct {
	model    *Model
	meter    *work.Meter
	err      error
	depth    int
	members  int   // see CountMember
	unbilled int64 // bytes of work that Spend has not yet passed on to the meter

	languages   unitLanguages
	normalNames map[uint64]Digest // a cache of nameDigest, by the hash of its argument
	source      *Printer          // made on first use; see printer
	bulk        bool              // see BulkReader

	// See UseTable.
	lentUnit *program.Unit
	table    *die.Table
}

// Reader returns a Reader for a few questions.
func (model *Model) Reader(m *work.Meter) *Reader { return &Reader{model: model, meter: m} }

// BulkReader returns a Reader for a pass over many types. It keeps larger caches, so it costs more to make
// and less for each type.
func (model *Model) BulkReader(m *work.Meter) *Reader {
	return &Reader{model: model, meter: m, bulk: true}
}

// UseTable lends r the abbreviation table of u, for a caller that got a temporary one from Unit.WithAbbrevs.
// Then r need not decode the table again, and the entries of u that r gives are valid only as long as the
// table is. UseTable(nil, nil) takes the table back.
func (r *Reader) UseTable(u *program.Unit, table *die.Table) { r.lentUnit, r.table = u, table }

// Err returns the first error.
func (r *Reader) Err() error { return r.err }

// Reset forgets the error and the count of members, so that r can go on with another question.
func (r *Reader) Reset() {
	r.err, r.depth, r.members, r.languages = nil, 0, 0, unitLanguages{}
}

// Fail records err, unless there is an error already.
func (r *Reader) Fail(err error) {
	if r.err == nil {
		r.err = err
	}
}

// TooLarge records an ErrTooLarge about the entry e, unless there is an error already.
func (r *Reader) TooLarge(e program.Entry, format string, args ...any) {
	if r.err == nil {
		r.err = e.Unit.Section.TooLargef(e.Offset, format, args...)
	}
}

// IsLimit reports whether err is one that TooLarge records. It concerns one type, and others may be sound.
func IsLimit(err error) bool { return errors.Is(err, work.ErrTooLarge) && !work.IsTransient(err) }

// Spend counts bytes of work on the meter, and fails at the meter's limit or on cancellation. The meter is
// shared between goroutines, so r tells it in batches.
func (r *Reader) Spend(bytes int64) {
	const batch = 32 << 10
	r.unbilled += bytes
	if r.unbilled >= batch {
		r.Fail(r.meter.Spend(r.unbilled, "types"))
		r.unbilled = 0
	}
}

// Check takes the results of a call that returns an entry and an error, and records the error. It returns
// e, or the zero Entry if r has any error.
func (r *Reader) Check(e program.Entry, err error) program.Entry {
	r.Fail(err)
	r.Spend(work.EntryCost)
	if r.err != nil {
		return program.Entry{}
	}
	return e
}

// Descend counts a level of recursion into t, and reports whether to go on: not after an error, nor beyond
// MaxDepth. Whatever it reports, the caller must then call Ascend.
func (r *Reader) Descend(t program.Entry) bool {
	r.depth++
	return r.within(r.depth, t)
}

// Ascend undoes Descend.
func (r *Reader) Ascend() { r.depth-- }

// within guards a loop that follows references from type to type, and has reached t in n steps. It fails
// beyond MaxDepth, and reports whether r is free of errors.
func (r *Reader) within(n int, t program.Entry) bool {
	if n > MaxDepth && t.Valid() {
		r.TooLarge(t, "the type refers to itself in a cycle, or nests more than %d levels", MaxDepth)
	}
	return r.err == nil
}

// Children visits the children of e until r fails. The bytes that it passes over count as work.
func (r *Reader) Children(e program.Entry) iter.Seq[program.Entry] {
	return func(yield func(program.Entry) bool) {
		if !e.Valid() || !e.Abbrev.Children {
			return
		}
		table, err := r.table, error(nil)
		if e.Unit != r.lentUnit {
			table, err = e.Unit.Abbrevs()
		}
		if r.Fail(err); err != nil {
			return
		}
		w := e.Unit.NewWalker(table, e.End)
		for r.err == nil && w.Next() && w.Abbrev != nil && yield(program.Entry{Entry: w.Entry, Unit: e.Unit}) {
			w.SkipChildren()
		}
		r.Fail(w.Err())
		r.Spend(int64(w.Pos() - e.End))
	}
}

// Text returns a string attribute of e itself, not of its origin. It is nil if e lacks the attribute.
func (r *Reader) Text(e program.Entry, attr dwarf.Attr) []byte {
	s, err := e.String(attr)
	r.Fail(err)
	r.Spend(int64(len(s)))
	return s
}

// Ref returns the entry that an attribute of e refers to, as Entry.Ref does, but uses the table that
// UseTable lent if the entry lies in that unit.
func (r *Reader) Ref(e program.Entry, attr dwarf.Attr) (program.Entry, error) {
	if r.lentUnit != nil && e.Has(attr) {
		v, _ := e.Value(attr)
		if to, offset, err := e.Unit.Target(&v); err == nil && to == r.lentUnit {
			return to.EntryIn(r.table, offset)
		}
	}
	return e.Ref(attr)
}

// Follow returns the entry that an attribute of e refers to, or the zero Entry if e itself lacks the
// attribute. In place of a stub it returns the type in the type unit.
func (r *Reader) Follow(e program.Entry, attr dwarf.Attr) program.Entry {
	to, err := r.Ref(e, attr)
	if err == nil && to.Has(dwarf.AttrSignature) {
		to, err = to.PastStub()
	}
	if to.Unit != e.Unit && to.Valid() {
		r.passLanguage(e.Unit, to.Unit)
	}
	return r.Check(to, err)
}

// Elem returns the type that t is made from: what a pointer points at, an array's element, a
// function's result, or what lies under a typedef, a qualifier or an enum.
func (r *Reader) Elem(t program.Entry) program.Entry { return r.Follow(t, dwarf.AttrType) }

// TypeOf returns the type of a variable, parameter or member, or the result type of a function. If e has
// no DW_AT_type, that of its origin counts.
func (r *Reader) TypeOf(e program.Entry) program.Entry {
	if !e.Has(dwarf.AttrType) {
		e = r.Check(e.OriginWith(dwarf.AttrType))
	}
	return r.peel(r.Elem(e), isPlaceholder)
}

// is reports whether the unit of e has the given language.
func (r *Reader) is(e program.Entry, code language.Code) bool { return r.Language(e) == code }

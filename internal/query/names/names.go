// Package names finds entries by plain, qualified and linkage name.
//
// A question costs one parallel scan, which compares string offsets and decodes few strings.
// An Index that is asked repeatedly builds a flat hash table instead.
//
// It imports program, language, parallel, object and the decoders.
package names

import (
	"cmp"
	"debug/dwarf"
	"errors"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/dwarfdump/dwarfdump/internal/decode/die"
	"github.com/dwarfdump/dwarfdump/internal/program"
	"github.com/dwarfdump/dwarfdump/internal/work"
)

// scansBeforeTable is how many questions are answered by scanning. The table costs about as
// much as that many scans.
const scansBeforeTable = 3

// maxRemembered bounds the questions and entries that an Index remembers, counted together.
const maxRemembered = 1 << 18

// An Index answers questions about the names in a program. It is safe for concurrent use.
type Index struct {
	program *program.Program
	space   work.Lazy[*space]
	table   work.Lazy[*table]
	asked   atomic.Int64
	missed  atomic.Int64

	mu         sync.RWMutex
	answers    map[answerKey]answer
	remembered int
}

type answerKey struct {
	name    string
	subject subject
}

// A subject is what a question is about.
type subject uint8

const (
	everything subject = iota
	types
	instances
)

type answer struct {
	entries []program.Entry
	err     error
}

// New returns an Index of the program's live units. It reads nothing yet.
func New(p *program.Program) *Index { return &Index{program: p} }

// Lookup returns the functions, inlined subroutines, variables, types, enumerators and
// namespaces with that name; see Pattern. A Go name may leave out its package, the path to it, or both its package and its receiver.
// Definitions come first and declarations last. A miss is no error. If a unit is damaged, the
// other matches come with the error.
func (x *Index) Lookup(name string) ([]program.Entry, error) {
	return x.answer(answerKey{name, everything}, nil)
}

// Types is Lookup for types alone. The names in next are likely to be asked about too, and
// are found in the same scan.
func (x *Index) Types(name string, next ...string) ([]program.Entry, error) {
	return x.answer(answerKey{name, types}, next)
}

func (x *Index) answer(key answerKey, next []string) ([]program.Entry, error) {
	x.mu.RLock()
	a, ok := x.answers[key]
	x.mu.RUnlock()
	if !ok {
		names := append([]string{key.name}, next...)
		var answers []answer
		switch key.subject {
		case everything:
			answers = x.find(names, isIndexed, false)
		case types:
			answers = x.find(names, func(a *die.Abbrev) bool { return isType(a.Tag) }, false)
		case instances:
			answers = x.find(names, isFunctionAbbrev, true)
		}
		for i, name := range names {
			x.remember(answerKey{name, key.subject}, answers[i])
		}
		a = answers[0]
	}
	return slices.Clone(a.entries), a.err
}

func (x *Index) remember(key answerKey, a answer) {
	x.mu.Lock()
	defer x.mu.Unlock()
	if x.answers == nil || x.remembered > maxRemembered {
		x.answers, x.remembered = map[answerKey]answer{}, 0
	}
	x.answers[key] = a
	x.remembered += 1 + len(a.entries)
}

func (x *Index) liveSpace() (*space, error) {
	return x.space.Get(func() (*space, error) {
		units, err := x.program.LiveUnits()
		return newSpace(units), err
	})
}

// find answers for each of the names, which are those of templates if generic is set.
func (x *Index) find(names []string, covers filter, generic bool) []answer {
	answers := make([]answer, len(names))
	s, err := x.liveSpace()
	var candidates []position
	if err == nil {
		if m := literalMatcher(generic, names...); x.asked.Add(1) <= scansBeforeTable {
			candidates, err = s.candidates(m.question(covers))
		} else {
			t, _ := x.table.Get(func() (*table, error) { return newTable(s, isIndexed), nil })
			candidates, err = t.candidates(m), t.err
		}
	}
	for i, name := range names {
		entries, readErr := ranked(s, candidates, literalMatcher(generic, name), covers)
		answers[i] = answer{entries, cmp.Or(err, readErr)}
	}
	return answers
}

func literalMatcher(generic bool, names ...string) *matcher {
	m := &matcher{goNames: true, generic: generic, literals: map[string][]string{}}
	for _, name := range names {
		m.addLiteral(name)
	}
	return m
}

// ranked returns the candidates that match, best first.
func ranked(s *space, candidates []position, m *matcher, covers filter) ([]program.Entry, error) {
	type match struct {
		entry program.Entry
		rank  rank
	}
	found, err := read(s, candidates, func(e program.Entry) (match, bool, error) {
		if !covers(e.Abbrev) {
			return match{}, false, nil
		}
		if ok, err := m.matches(s, e); !ok {
			return match{}, false, err
		}
		return match{e, rankOf(e)}, true, nil
	})
	slices.SortStableFunc(found, func(a, b match) int { return cmp.Compare(a.rank, b.rank) })
	entries := slices.Grow([]program.Entry(nil), len(found))
	for _, f := range found {
		entries = append(entries, f.entry)
	}
	return entries, err
}

// isIndexed leaves out what has a name only as a part of something else.
func isIndexed(a *die.Abbrev) bool {
	switch a.Tag {
	case dwarf.TagMember: // before version 5, a static one declares a variable
		return a.Has(dwarf.AttrDeclaration)
	case dwarf.TagFormalParameter, dwarf.TagTemplateTypeParameter, dwarf.TagTemplateValueParameter,
		die.TagGNUTemplateTemplateParam, die.TagGNUTemplateParameterPack, die.TagGNUFormalParameterPack,
		dwarf.TagCallSite, die.TagGNUCallSite, dwarf.TagLexDwarfBlock, dwarf.TagLabel,
		dwarf.TagCompileUnit, dwarf.TagPartialUnit, dwarf.TagSkeletonUnit, dwarf.TagTypeUnit:
		return false
	}
	return true
}

// A rank orders the entries of one name by how likely each is the one meant.
type rank uint8

const (
	rankDefinition rank = iota
	rankNoPlace         // defined, but with no code or storage: abstract, discarded or optimised out
	rankInlined
	rankLocal
	rankDeclaration
)

func rankOf(e program.Entry) rank {
	if e.Flag(dwarf.AttrDeclaration) || e.Has(dwarf.AttrSignature) {
		return rankDeclaration
	}
	switch e.Tag() {
	case dwarf.TagInlinedSubroutine:
		return rankInlined
	case dwarf.TagSubprogram:
		ranges, err := e.AppendRanges(nil)
		live := slices.ContainsFunc(ranges, func(r program.Range) bool { return r.Low != 0 && r.Low < r.High })
		if !live && !errors.Is(err, program.ErrNoSkeleton) {
			return rankNoPlace
		}
	case dwarf.TagVariable:
		if isLocal(e) {
			return rankLocal
		}
		if !e.Has(dwarf.AttrLocation) && !e.Has(dwarf.AttrConstValue) {
			return rankNoPlace
		}
	}
	return rankDefinition
}

func isLocal(variable program.Entry) bool {
	if variable.Flag(dwarf.AttrExternal) {
		return false
	}
	parent, _ := variable.Parent() // the scan of the unit reports any damage
	return IsFunction(parent.Tag()) || IsBlock(parent.Tag())
}

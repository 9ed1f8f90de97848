// Package lookup finds entries by plain, qualified and linkage name.
//
// A question is answered in two steps. The first finds candidates: entries that hold a string that
// may match, or that link to such an entry by DW_AT_abstract_origin or DW_AT_specification. The second
// decodes each candidate, and has a [naming.Matcher] grade it.
//
// Candidates come from a scan of all units on every core, which compares string offsets and decodes
// few strings (candidates.go, scan.go, stringfilter.go). An Index that is asked repeatedly builds a
// hash table of all names instead, or of those of types alone (table.go).
package lookup

import (
	"cmp"
	"debug/dwarf"
	"errors"
	"slices"
	"strings"
	"sync/atomic"

	"github.com/dwarfdump/dwarfdump/internal/base/work"
	"github.com/dwarfdump/dwarfdump/internal/decode/die"
	"github.com/dwarfdump/dwarfdump/internal/meaning/addrspace"
	"github.com/dwarfdump/dwarfdump/internal/meaning/language"
	"github.com/dwarfdump/dwarfdump/internal/meaning/naming"
	"github.com/dwarfdump/dwarfdump/internal/program"
)

// scansBeforeTable is how many questions are answered by scanning. The table costs about as
// much as that many scans.
const scansBeforeTable = 3

// An Index answers questions about the names in a program. It is safe for concurrent use.
type Index struct {
	program *program.Program
	space   *addrspace.Space
	units   work.Lazy[*numbering]
	table   work.Lazy[*table]
	types   work.Lazy[*table]          // has only the types, and so costs a fraction of table
	inline  work.Lazy[map[string]bool] // the inline namespaces, by qualified name
	mangled work.Lazy[[]addrspace.Symbol]
	asked   atomic.Int64 // counts up to scansBeforeTable
	answers work.Cache[answerKey, []program.Entry]
}

// A Subject is the kind of entry that a question is about.
type Subject uint8

// The subjects.
const (
	Everything Subject = iota // functions, inlined calls, variables, types, enumerators and namespaces
	Types                     // those that naming.IsType accepts
	Functions                 // subprograms and inlined calls
)

func (s Subject) covers(a *die.Abbrev) bool {
	switch s {
	case Types:
		return naming.IsType(a.Tag)
	case Functions:
		return naming.IsFunction(a.Tag)
	}
	switch a.Tag { // leave out what is only a part of something else
	case dwarf.TagMember: // before version 5, a static member is declared with this tag
		return a.Has(dwarf.AttrDeclaration)
	case dwarf.TagFormalParameter, dwarf.TagTemplateTypeParameter, dwarf.TagTemplateValueParameter,
		die.TagGNUTemplateTemplateParam, die.TagGNUTemplateParameterPack, die.TagGNUFormalParameterPack,
		dwarf.TagCallSite, die.TagGNUCallSite, dwarf.TagLexDwarfBlock, dwarf.TagLabel,
		dwarf.TagCompileUnit, dwarf.TagPartialUnit, dwarf.TagSkeletonUnit, dwarf.TagTypeUnit:
		return false
	}
	return true
}

type answerKey struct {
	name     string
	subject  Subject
	recorded bool // name must equal an entry's own name byte for byte
}

// NewIndex returns an Index of the units that Program.QueryUnits gives. s tells which functions have live code. It reads
// nothing yet.
func NewIndex(p *program.Program, s *addrspace.Space) *Index { return &Index{program: p, space: s} }

// Find returns the entries that match a name as a person types it, by the rules of [naming.Matcher]. Definitions come first
// and declarations last. If nothing matches, Find expands the typedefs and enumerators in the name and tries
// again. A miss is no error. If a unit is damaged, the matches in the others come with the error.
//
// next are names that the caller is likely to ask about afterwards. If Find must search, it finds and
// remembers their answers too.
func (x *Index) Find(m *work.Meter, subject Subject, name string, next ...string) ([]program.Entry, error) {
	if strings.Contains(name, ".") && !strings.ContainsAny(name, "(<") { // likely a path to a member, and so a miss
		if err := x.findParts(m, subject, name); err != nil {
			return nil, err
		}
	}
	found, err := x.answer(m, answerKey{name: name, subject: subject}, next)
	if len(found) > 0 || work.IsTransient(err) {
		return found, err
	}
	if err := x.findParts(m, subject, name); err != nil {
		return nil, err
	}
	resolved, resolveErr := x.expandTypedefs(m, name)
	if resolved == name || resolveErr != nil {
		return nil, work.WorstError(err, resolveErr)
	}
	return x.answer(m, answerKey{name: resolved, subject: subject}, nil)
}

// findParts remembers, with one scan, the answers that are asked for after a miss, in case name has a typedef as a scope or is
// a path. For "a::b.c" they are those for "a", "a::b", "a::b::c" and the name itself. It fails only with a transient error.
func (x *Index) findParts(m *work.Meter, subject Subject, name string) error {
	if subject == Types || x.asked.Load() >= scansBeforeTable { // a caller who seeks types gives the parts as next
		return nil
	}
	parts := naming.LeadingScopes(naming.Normal(name))
	if end := strings.IndexAny(name, ".%["); end > 0 {
		parts = append(parts, name[:end])
	}
	if dot := strings.LastIndexByte(name, '.'); dot > 0 {
		parts = append(parts, name[:dot]+naming.Separator+name[dot+1:])
	}
	if len(parts) == 0 {
		return nil
	}
	_, err := x.answer(m, answerKey{name: parts[0]}, append(parts[1:], name))
	return work.UnlessDamage(err)
}

// Recorded returns the types whose DW_AT_name is exactly name, in the order that Find would give.
func (x *Index) Recorded(m *work.Meter, name string) ([]program.Entry, error) {
	return x.answer(m, answerKey{name, Types, true}, nil)
}

// answer returns the remembered answer for key, or works it out together with those for next.
func (x *Index) answer(m *work.Meter, key answerKey, next []string) ([]program.Entry, error) {
	names := append([]string{key.name}, next...)
	var matches [][]match
	var searchErr error
	remember := func(i int, subject Subject) ([]program.Entry, error) {
		return x.answers.Get(answerKey{names[i], subject, key.recorded}, func() ([]program.Entry, int, error) {
			if matches == nil {
				matches, searchErr = x.searchAll(m, key, names)
			}
			found := bestFirst(matches[i], subject)
			return found, len(names[i]) + len(found)*work.EntryCost, searchErr
		})
	}
	found, err := remember(0, key.subject)
	if work.IsTransient(err) {
		return nil, err
	}
	for i := range matches {
		if i > 0 {
			_, _ = remember(i, key.subject) // its error is err
		}
		if key.subject == Everything && len(next) > 0 && searchErr == nil { // the matches include those of the other subjects
			_, _ = remember(i, Types)
			_, _ = remember(i, Functions)
		}
	}
	return slices.Clone(found), err
}

// searchAll returns the matches for each of the names, which stand in turn for that of key.
func (x *Index) searchAll(m *work.Meter, key answerKey, names []string) ([][]match, error) {
	wanted := newTypedNames(names, false)
	candidates, scanErr := x.candidates(m, key, wanted)
	if work.IsTransient(scanErr) {
		return make([][]match, len(names)), scanErr
	}
	answers, err := x.ranked(m, candidates, key, wanted)
	return answers, work.WorstError(scanErr, err)
}

// numbered returns the numbering of the units that can be read. If damage hides some, it comes as the error.
func (x *Index) numbered() (*numbering, error) {
	return x.units.Get(func() (*numbering, error) {
		units, err := x.program.QueryUnits()
		return newNumbering(units), err
	})
}

// scan returns the candidates for a request, in order. Damage in one unit does not hide the others.
func (x *Index) scan(m *work.Meter, q *scanRequest) ([]entryID, error) {
	all, damage := x.numbered()
	if work.IsTransient(damage) {
		return nil, damage
	}
	found, err := all.candidates(m, q)
	return found, work.WorstError(damage, err)
}

// candidates returns the entries that may match the wanted names, from a scan or from the table.
func (x *Index) candidates(m *work.Meter, key answerKey, wanted *typedNames) ([]entryID, error) {
	q := wanted.request(key.subject.covers)
	if q.unnamed || wanted.derived != nil || x.asked.Add(1) <= scansBeforeTable {
		return x.scan(m, q)
	}
	kept, subject := &x.table, Everything
	if key.subject == Types && !x.table.Done() {
		kept, subject = &x.types, Types
	}
	t, err := kept.Get(func() (*table, error) { return x.newTable(m, subject) })
	if work.IsTransient(err) {
		return nil, err
	}
	if key.recorded && strings.Contains(key.name, "<") {
		return t.holders([][]byte{[]byte(key.name)}), err // spares a look at every other instance of the template
	}
	return t.holders(t.recordedNames(wanted)), err
}

// A match is an entry that a query accepts.
type match struct {
	query     *naming.Query
	entry     program.Entry
	rank      rank
	grade     naming.Grade
	closeness int
}

// ranked returns for each of the wanted names the candidates that match, with their ranks.
func (x *Index) ranked(m *work.Meter, candidates []entryID, key answerKey, wanted *typedNames) ([][]match, error) {
	found, err := readCandidates(m, x, candidates, func(g *grader, e program.Entry, found []match) (_ []match, err error) {
		queries := wanted.all
		if !key.subject.covers(e.Abbrev) {
			return found, nil
		}
		if len(queries) > 1 {
			queries, err = wanted.queriesFor(e)
		}
		for _, query := range queries {
			result, matchErr := x.match(m, g, query, e, key)
			if err = work.WorstError(err, matchErr); result.grade != naming.None {
				found = append(found, result)
			}
		}
		return found, err
	})
	byQuery := map[*naming.Query][]match{}
	for _, f := range found {
		byQuery[f.query] = append(byQuery[f.query], f)
	}
	answers := make([][]match, len(wanted.all))
	for i, query := range wanted.all {
		answers[i] = byQuery[query]
	}
	return answers, err
}

// match grades and ranks e. The grade is naming.None if the query does not accept it.
func (x *Index) match(m *work.Meter, g *grader, query *naming.Query, e program.Entry, key answerKey) (result match, err error) {
	result.query, result.entry = query, e
	if key.recorded {
		result.grade, err = gradeRecorded(m, e, key.name)
	} else {
		result.grade, err = g.grade(query, e)
	}
	if result.grade == naming.None {
		return result, err
	}
	result.rank, err = x.rankOf(m, e)
	var goName []byte
	if err == nil && language.Of(e.Unit) == language.Go {
		goName, err = naming.OwnName(e)
	}
	result.closeness = query.Closeness(result.grade, goName)
	return result, err
}

// bestFirst orders the entries of a subject among the matches of one query. A loose match counts only if there is no better one.
func bestFirst(matches []match, subject Subject) []program.Entry {
	found := slices.DeleteFunc(slices.Clone(matches), func(f match) bool { return !subject.covers(f.entry.Abbrev) })
	closest := 0
	for _, f := range found {
		closest = max(closest, f.closeness)
	}
	found = slices.DeleteFunc(found, func(f match) bool { return f.closeness < closest })
	slices.SortStableFunc(found, func(a, b match) int {
		return cmp.Or(cmp.Compare(a.rank, b.rank), cmp.Compare(b.grade, a.grade))
	})
	entries := slices.Grow([]program.Entry(nil), len(found))
	for _, f := range found {
		entries = append(entries, f.entry)
	}
	return entries
}

func gradeRecorded(m *work.Meter, e program.Entry, name string) (naming.Grade, error) {
	own, err := naming.OwnName(e)
	if err = work.WorstError(err, m.Spend(int64(len(own)), "names")); err != nil || string(own) != name {
		return naming.None, err
	}
	return naming.Exact, nil
}

// A rank orders the entries of one name by how likely each is the one meant.
type rank uint8

const (
	rankDefinition rank = iota
	rankNoAddress       // defined, but with no code or storage: abstract, dropped or optimised out
	rankInlined
	rankLocal
	rankDeclaration
)

func (x *Index) rankOf(m *work.Meter, e program.Entry) (rank, error) {
	if e.Flag(dwarf.AttrDeclaration) || e.Has(dwarf.AttrSignature) {
		return rankDeclaration, nil
	}
	switch e.Tag() {
	case dwarf.TagInlinedSubroutine:
		return rankInlined, nil
	case dwarf.TagSubprogram:
		live, err := x.space.AppendRanges(m, nil, e)
		if errors.Is(err, program.ErrNoSkeleton) { // a .dwo file alone: there is code, but no address
			return rankDefinition, nil
		}
		if len(live) == 0 {
			return rankNoAddress, err
		}
	case dwarf.TagVariable:
		if local, err := IsLocal(e); local || err != nil {
			return rankLocal, err
		}
		if !e.Has(dwarf.AttrLocation) && !e.Has(dwarf.AttrConstValue) {
			return rankNoAddress, nil
		}
	}
	return rankDefinition, nil
}

// IsLocal reports whether a variable belongs to a function. An extern declaration inside a function does not.
func IsLocal(variable program.Entry) (bool, error) {
	if variable.Flag(dwarf.AttrExternal) {
		return false, nil
	}
	parent, err := variable.Parent()
	return naming.IsFunction(parent.Tag()) || naming.IsBlock(parent.Tag()), err
}

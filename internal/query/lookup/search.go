package lookup

import (
	"bytes"
	"fmt"
	"slices"
	"strings"

	"github.com/dwarfdump/dwarfdump/internal/base/work"
	"github.com/dwarfdump/dwarfdump/internal/decode/die"
	"github.com/dwarfdump/dwarfdump/internal/meaning/language"
	"github.com/dwarfdump/dwarfdump/internal/meaning/naming"
	"github.com/dwarfdump/dwarfdump/internal/program"
)

// A Pattern is what Search looks for. It matches an entry if a [naming.Query] for one of Names does.
type Pattern struct {
	Names      []string
	IgnoreCase bool
	// Regex makes each name a regular expression, which may match any part of a name or a linkage
	// name. Only one that holds "::" is tried on qualified names.
	Regex bool
}

// Check returns the error that Search would for a bad regular expression, without reading a file.
func (p Pattern) Check() error {
	_, err := p.expressions()
	return err
}

func (p Pattern) expressions() (list expressions, err error) {
	for i := 0; p.Regex && i < len(p.Names); i++ {
		e, err := compile(p.Names[i], p.IgnoreCase)
		if err != nil {
			return nil, fmt.Errorf("bad regular expression %q: %w", p.Names[i], err)
		}
		list = append(list, e)
	}
	return list, nil
}

func anyEntry(*die.Abbrev) bool { return true }

func anyName([]byte, language.Code) bool { return true }

// Search finds the entries of any tag that match, in the order of units and offsets. An entry has the names of
// its origins too. There may be millions of matches, so Search hands them to visit in batches, until visit
// returns false. If nothing matches, it expands typedefs as Find does. A damaged unit does not hide the
// others.
func (x *Index) Search(m *work.Meter, p Pattern, visit func([]program.Entry) bool) error {
	found := false
	err := x.search(m, p, func(entries []program.Entry) bool {
		found = found || len(entries) > 0
		return visit(entries)
	})
	if found || p.Regex || work.IsTransient(err) {
		return err
	}
	resolved := Pattern{IgnoreCase: p.IgnoreCase}
	for _, name := range p.Names {
		other, resolveErr := x.expandTypedefs(m, name)
		if resolveErr != nil {
			return work.WorstError(err, resolveErr)
		}
		if other != name {
			resolved.Names = append(resolved.Names, other)
		}
	}
	if resolved.Names == nil {
		return err
	}
	return x.search(m, resolved, visit)
}

func (x *Index) search(m *work.Meter, p Pattern, visit func([]program.Entry) bool) error {
	regular, err := p.expressions()
	if err != nil {
		return err
	}
	var candidates []entryID
	matches := regular.match
	if p.Regex {
		candidates, err = regular.candidates(m, x)
	} else {
		wanted := newTypedNames(p.Names, p.IgnoreCase)
		candidates, err = x.scan(m, wanted.request(anyEntry))
		matches = wanted.match
	}
	var errs work.Errors
	if errs.Stop(err) {
		return err
	}
	const batchSize = 1 << 17
	for batch := range slices.Chunk(candidates, batchSize) {
		if entries, err := x.filter(m, batch, matches); errs.Stop(err) || !visit(entries) {
			break
		}
	}
	return errs.Err()
}

// filter returns the candidates that keep accepts.
func (x *Index) filter(m *work.Meter, candidates []entryID,
	keep func(*grader, program.Entry) (bool, error)) ([]program.Entry, error) {
	return readCandidates(m, x, candidates, func(g *grader, e program.Entry, found []program.Entry) ([]program.Entry, error) {
		ok, err := keep(g, e)
		if ok {
			found = append(found, e)
		}
		return found, err
	})
}

// typedNames holds the queries for some names that a person typed in. They are indexed, so that a name from
// the file quickly finds the few queries that it may match.
type typedNames struct {
	all        []*naming.Query            // one for each name, in order
	byKey      map[string][]*naming.Query // by index key, in any language
	lengths    uint64                     // a bit for the length of each key, modulo 64, to spare most look-ups in byKey
	derived    []*naming.Query            // of clones and thunks, which have no key
	prefixes   []string                   // for scanRequest
	ignoreCase bool
}

func newTypedNames(names []string, ignoreCase bool) *typedNames {
	l := &typedNames{byKey: map[string][]*naming.Query{}, ignoreCase: ignoreCase}
	for _, name := range names {
		q := naming.NewQuery(name, ignoreCase)
		if l.all = append(l.all, q); q.NamesCloneOrThunk() {
			l.derived = append(l.derived, q)
			continue
		}
		for _, code := range naming.KeyLanguages {
			for _, key := range q.Keys(code) {
				if !slices.Contains(l.byKey[key], q) {
					l.byKey[key] = append(l.byKey[key], q)
				}
				l.lengths |= 1 << (len(key) % 64)
			}
		}
		for _, key := range q.Keys(0) {
			l.prefixes = append(l.prefixes, naming.KeyPrefix(key))
		}
	}
	slices.Sort(l.prefixes)
	if l.prefixes = slices.Compact(l.prefixes); ignoreCase || l.derived != nil || slices.Contains(l.prefixes, "") {
		l.prefixes = nil
	}
	return l
}

func (l *typedNames) request(covers filter) *scanRequest {
	return &scanRequest{covers: covers, wants: l.admits, prefixes: l.prefixes, unnamed: l.byKey[naming.AnonymousNamespace] != nil}
}

// queries returns the queries that a name from the file may match.
func (l *typedNames) queries(name []byte, code language.Code) []*naming.Query {
	key := naming.IndexKey(name, code)
	if l.ignoreCase {
		key = bytes.ToLower(key)
	}
	if l.lengths>>(len(key)%64)&1 == 0 {
		return l.derived
	}
	if l.derived != nil {
		return slices.Concat(l.derived, l.byKey[string(key)])
	}
	return l.byKey[string(key)]
}

func (l *typedNames) admits(name []byte, code language.Code) bool {
	return slices.ContainsFunc(l.queries(name, code), func(q *naming.Query) bool { return q.Admits(name, code) })
}

// namesOf returns the name and the linkage name of e, and the result of keyLanguage.
func namesOf(e program.Entry) ([2][]byte, language.Code, error) {
	code, codeErr := keyLanguage(e.Unit)
	name, nameErr := naming.OwnName(e)
	linkage, err := e.LinkageName()
	return [...][]byte{name, linkage}, code, work.WorstError(codeErr, nameErr, err)
}

// queriesFor returns the queries that e may match, each once. The caller must not change the result.
func (l *typedNames) queriesFor(e program.Entry) ([]*naming.Query, error) {
	names, code, err := namesOf(e)
	queries := l.queries(names[0], code)
	for _, q := range l.queries(names[1], code) {
		if !slices.Contains(queries, q) {
			queries = append(slices.Clip(queries), q)
		}
	}
	return queries, err
}

func (l *typedNames) match(g *grader, e program.Entry) (bool, error) {
	names, code, err := namesOf(e)
	for _, name := range names {
		for _, q := range l.queries(name, code) {
			// As in llvm-dwarfdump, a bare word does not find main.word.
			if code == language.Go && !strings.Contains(q.String(), ".") && bytes.Contains(name, []byte(".")) {
				continue
			}
			grade, gradeErr := g.grade(q, e)
			if err = work.WorstError(err, gradeErr); grade != naming.None && !work.IsTransient(err) {
				return true, nil
			}
		}
	}
	return false, err
}

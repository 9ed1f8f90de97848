package names

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"regexp"
	"regexp/syntax"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/dwarfdump/dwarfdump/internal/decode/die"
	"github.com/dwarfdump/dwarfdump/internal/program"
)

// A Pattern matches an entry if one of Names is its name, its linkage name, or its name
// behind some or all of its scopes.
type Pattern struct {
	Names      []string
	IgnoreCase bool
	// Regex makes each name a regular expression, which may match any part of a name. Only
	// one that holds "::" is tried on qualified names.
	Regex bool
}

// Check returns the error that a search for p would, if p itself is at fault.
func (p Pattern) Check() error {
	_, err := p.compile()
	return err
}

// SearchInBatches finds the entries of any tag that match, in the order of units and offsets. An
// entry has the names of its abstract origin and specification too. There may be millions, so it
// hands them to visit a part at a time, until that returns false. A damaged unit does not hide the others.
func SearchInBatches(units []*program.Unit, p Pattern, visit func([]program.Entry) bool) error {
	m, err := p.compile()
	if err != nil {
		return err
	}
	s := newSpace(units)
	candidates, err := s.candidates(m.question(func(*die.Abbrev) bool { return true }))
	const batchSize = 1 << 17
	for batch := range slices.Chunk(candidates, batchSize) {
		entries, readErr := read(s, batch, func(e program.Entry) (program.Entry, bool, error) {
			ok, err := m.matches(s, e)
			return e, ok, err
		})
		if err = cmp.Or(err, readErr); !visit(entries) {
			break
		}
	}
	return err
}

// A matcher is a compiled Pattern.
type matcher struct {
	ignoreCase bool
	goNames    bool
	generic    bool // an entry answers only to its name without template arguments
	work       budget

	// literals has each name, and each tail of one that follows a separator. Template arguments
	// hold separators too, so any of them may be where the entry's own name starts.
	literals map[string][]string // to the qualifiers before it; "" for the whole name
	lengths  uint64              // a bit for the length of each literal, modulo 64

	regexps, qualifiedRegexps []expression
}

func (p Pattern) compile() (*matcher, error) {
	m := &matcher{ignoreCase: p.IgnoreCase, literals: map[string][]string{}}
	for _, name := range p.Names {
		if !p.Regex {
			m.addLiteral(name)
		} else if err := m.addRegexp(name); err != nil {
			return nil, fmt.Errorf("bad regular expression %q: %w", name, err)
		}
	}
	return m, nil
}

func (m *matcher) addLiteral(name string) {
	if m.ignoreCase {
		name = strings.ToLower(name)
	}
	for start := range len(name) {
		if qualifiers, own := name[:start], name[start:]; start == 0 || strings.HasSuffix(qualifiers, separator) {
			m.literals[own] = append(m.literals[own], qualifiers)
			m.lengths |= 1 << (len(own) % 64)
		}
	}
}

func (m *matcher) addRegexp(source string) error {
	if source == "" {
		return errors.New("it is empty")
	}
	re, err := regexp.Compile(source)
	if err == nil && m.ignoreCase {
		re, err = regexp.Compile("(?i)" + source)
	}
	if err != nil {
		return errors.New(strings.TrimPrefix(err.Error(), "error parsing regexp: "))
	}
	e := expression{re, requiredText(re)}
	if m.regexps = append(m.regexps, e); strings.Contains(source, separator) {
		m.qualifiedRegexps = append(m.qualifiedRegexps, e)
	}
	return nil
}

// An expression is a regular one, with text that every match holds. Seeking that first is
// much faster on the long names of C++.
type expression struct {
	*regexp.Regexp
	required []byte
}

func requiredText(re *regexp.Regexp) (longest []byte) {
	tree, err := syntax.Parse(re.String(), syntax.Perl)
	if err != nil || tree.Op != syntax.OpConcat {
		return nil
	}
	for _, part := range tree.Sub {
		// The replacement character also matches bytes that are not UTF-8.
		if part.Op == syntax.OpLiteral && part.Flags&syntax.FoldCase == 0 && len(part.Rune) > len(longest) && !slices.Contains(part.Rune, utf8.RuneError) {
			longest = []byte(string(part.Rune))
		}
	}
	return longest
}

func (m *matcher) question(covers filter) *question {
	q := &question{covers: covers, goNames: m.goNames}
	q.sieve.wants = func(name []byte) bool {
		return m.qualifiersOf(name) != nil || m.qualifiedRegexps != nil || matchesAny(m.regexps, name)
	}
	if m.generic {
		q.goNames, q.sieve.wants = false, func(name []byte) bool {
			if name = withoutArguments(name); name == nil {
				return false
			}
			forms := goForms(name)
			return slices.ContainsFunc(forms[:], func(form []byte) bool { return m.qualifiersOf(form) != nil })
		}
	} else if !m.ignoreCase && m.regexps == nil {
		q.sieve.exact = make([]string, 0, len(m.literals))
		for literal := range m.literals {
			q.sieve.exact = append(q.sieve.exact, literal)
		}
	}
	return q
}

func (m *matcher) qualifiersOf(name []byte) []string {
	if m.ignoreCase && m.lengths != 0 {
		name = bytes.ToLower(name)
	}
	if m.lengths>>(len(name)%64)&1 == 0 {
		return nil
	}
	return m.literals[string(name)]
}

func matchesAny(regexps []expression, name []byte) bool {
	return slices.ContainsFunc(regexps, func(e expression) bool { return bytes.Contains(name, e.required) && e.Match(name) })
}

func (m *matcher) matchesWhole(name []byte) bool {
	return name != nil && (slices.Contains(m.qualifiersOf(name), "") || matchesAny(m.regexps, name))
}

func (m *matcher) matches(s *space, e program.Entry) (bool, error) {
	name, nameErr := e.Name()
	if err := m.work.spend(s, e, len(name)/bytesPerStep); err != nil {
		return false, err
	}
	if m.generic {
		name = withoutArguments(name)
	}
	if m.matchesWhole(name) {
		return true, nil
	}
	if forms := goForms(name); m.goNames && slices.ContainsFunc(forms[1:], m.matchesWhole) && isGo(e.Unit) {
		return true, nil
	}
	linkageName, err := e.LinkageName()
	if err := m.work.spend(s, e, len(linkageName)/bytesPerStep); err != nil {
		return false, err
	}
	if !m.generic && m.matchesWhole(linkageName) {
		return true, nil
	}
	qualifiers := m.qualifiersOf(name)
	if err = cmp.Or(nameErr, err); err != nil || name == nil || qualifiers == nil && m.qualifiedRegexps == nil {
		return false, err
	}

	scopes, steps, err := scopesOf(e)
	if err = cmp.Or(m.work.spend(s, e, steps), err); err != nil {
		return false, err
	}
	s.settleInline(scopes)
	equal := bytes.Equal
	if m.ignoreCase {
		equal = bytes.EqualFold
	}
	if slices.ContainsFunc(qualifiers, func(q string) bool { return qualifies([]byte(q), scopes, equal) }) {
		return true, nil
	}
	if m.qualifiedRegexps == nil || len(scopes) == 0 {
		return false, nil
	}
	return matchesAny(m.qualifiedRegexps, join(scopes, name, scope.shown)) ||
		slices.ContainsFunc(scopes, func(s scope) bool { return s.shown() && !s.required() }) &&
			matchesAny(m.qualifiedRegexps, join(scopes, name, scope.required)), nil
}

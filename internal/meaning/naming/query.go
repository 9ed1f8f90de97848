package naming

import (
	"bytes"
	"slices"
	"strconv"
	"strings"

	"github.com/dwarfdump/dwarfdump/internal/meaning/language"
)

// A Grade says how well a name that a person typed in fits an entry.
type Grade uint8

// The grades, worst first.
const (
	None     Grade = iota // the name does not fit
	Loose                 // it fits with something left out within template arguments, or after parameters
	Instance              // it names a template, and the entry is an instance of that or lies in one
	Exact
)

// A Query is a name that a person typed in, taken apart for matching. It is safe for concurrent use.
type Query struct {
	text   string
	parsed parsedName
	whole  part // the text read as one DW_AT_name, such as Rust's "*const a::B"
	folded bool // the text is in lower case, and names from the file must be too before they are compared

	mayBeGNU      bool     // the text holds something that GNU's and LLVM's demanglers print differently
	qualifiers    [][]byte // the scopes as a mangled name would hold them, such as "3geo"
	keys          []string // the index keys for a language that HasPlainKeys
	goText, goKey string   // the text and the index key for Go
	lower         *Query   // the same name for a language that ignores case
	dotted        *Query   // the same name with each dot read as a separator, for Zig
}

// NewQuery takes a typed name apart. Any text is a valid query.
func NewQuery(text string, ignoreCase bool) *Query {
	if text = strings.TrimSpace(text); ignoreCase {
		text = strings.ToLower(text)
	}
	q := newQuery(text, ignoreCase)
	q.lower = newQuery(strings.ToLower(text), true)
	q.dotted = newQuery(strings.ReplaceAll(text, ".", Separator), ignoreCase)
	return q
}

func newQuery(text string, folded bool) *Query {
	q := &Query{text: text, parsed: parseName(text), whole: recordedPart([]byte(text), true), folded: folded}
	q.goText, q.goKey = goNoise.Replace(text), string(lastWord([]byte(text)))
	last := q.parsed.last()
	q.keys = []string{string(IndexKey([]byte(last.stem), 0)), string(IndexKey([]byte(text), 0))}
	if strings.Contains(last.stem, "shim") && isAnonymous(last.stem) && len(q.parsed.parts) > 1 {
		q.keys = append(q.keys, q.parsed.parts[len(q.parsed.parts)-2].stem) // Rust names a shim after its function
	} else if before, _, found := strings.Cut(last.stem, "{{"); found && before != "" {
		q.keys = append(q.keys, before)
	}
	q.keys = slices.Compact(q.keys)
	q.mayBeGNU = q.parsed.derived || strings.ContainsAny(text, "{![") ||
		strings.Contains(text, " requires ") || strings.Contains(text, "decltype")
	for i := range q.parsed.parts {
		p := &q.parsed.parts[i]
		if p != last && !folded && isIdentifier(p.stem) && !isAnonymous(p.stem) && !slices.Contains(abbreviatedScopes, p.stem) {
			q.qualifiers = append(q.qualifiers, []byte(strconv.Itoa(len(p.stem))+p.stem))
		}
		p.words = slices.Concat([]string{p.stem[:wordLength(p.stem)]}, p.arguments)
		p.words = slices.DeleteFunc(p.words, func(word string) bool { return !isIdentifier(word) })
		slices.Sort(p.words)
		p.words = slices.Compact(p.words)
	}
	return q
}

// abbreviatedScopes are the scopes that C++'s mangling writes as a short code, such as St for std.
var abbreviatedScopes = strings.Fields(`std allocator basic_string basic_istream basic_ostream basic_iostream
	string istream ostream iostream operator`)

// lacksQualifier reports whether a C++ linkage name lacks one of the query's scopes. That rejects most entries
// without demangling.
func (q *Query) lacksQualifier(linkage []byte) bool {
	if len(q.qualifiers) == 0 || !bytes.HasPrefix(linkage, []byte("_Z")) {
		return false
	}
	if bytes.Contains(linkage, []byte(hashPrefix)) { // Rust mangles other scopes than its entries have
		return false
	}
	return slices.ContainsFunc(q.qualifiers, func(word []byte) bool { return !bytes.Contains(linkage, word) })
}

// mayBeIn reports whether name holds all the part's words. That rejects most names without taking them apart.
func (p *part) mayBeIn(name []byte) bool {
	return !slices.ContainsFunc(p.words, func(word string) bool { return !bytes.Contains(name, []byte(word)) })
}

// isIdentifier reports whether a token is a word that stands in every spelling of the name. Numbers,
// qualifiers and the words of built-in types need not, since the normal form rewrites them.
func isIdentifier(token string) bool {
	return isWord(token) && !isNumber(token) && !slices.Contains(numberWords, token) &&
		!slices.Contains(qualifierWords, token) && token != "bool" && token != "nullptr_t"
}

// ReplaceNames calls replace for each name among the template arguments and parameters in text, such as a::B
// in "W<a::B, 3>", and substitutes the result. It returns the whole in normal form, or replace's
// error.
func ReplaceNames(text string, replace func(name string) (string, error)) (string, error) {
	tokens := normalTokens(text)
	var out []string
	for i, depth := 0, 0; i < len(tokens); i++ {
		token := tokens[i]
		switch {
		case token == "<" || token == "(":
			depth++
		case token == ">" || token == ")":
			depth--
		case depth > 0 && isIdentifier(token) && tokens[i-1] != Separator:
			for ; i+2 < len(tokens) && tokens[i+1] == Separator && isIdentifier(tokens[i+2]); i += 2 {
				token += Separator + tokens[i+2]
			}
			if i+1 < len(tokens) && tokens[i+1] != "<" {
				var err error
				if token, err = replace(token); err != nil {
					return "", err
				}
			}
		}
		out = append(out, token)
	}
	return Normal(joinTokens(out)), nil
}

// Keys returns the index keys under which matching entries may be listed, in units of that language.
func (q *Query) Keys(code language.Code) []string {
	switch {
	case isDotted(code):
		return []string{q.goKey}
	case code.IgnoresCase():
		return q.lower.keys
	}
	return q.keys
}

// Admits reports whether an entry with that own name or linkage name may match. It is a cheap first test,
// which reads no entry; Matcher.Match decides.
func (q *Query) Admits(name []byte, code language.Code) bool {
	if q.folded {
		name = bytes.ToLower(name)
	}
	if q.parsed.derived {
		return q.mayBeMangledAs(name)
	}
	key := IndexKey(name, code)
	if !slices.ContainsFunc(q.Keys(code), func(wanted string) bool { return wanted == string(key) }) {
		return false
	}
	last := q.parsed.last()
	compares := HasPlainKeys(code) && !q.parsed.demangled && last.arguments != nil && string(key) == last.stem
	if !compares || !hasArguments(name) {
		return true
	}
	return last.mayBeIn(name) &&
		matchTokens(last.arguments, recordedPart(name, true).arguments, func(int) bool { return true }) != None
}

// String returns the typed name without space around it, and in lower case if case is ignored.
func (q *Query) String() string { return q.text }

// IsDerived reports whether the query names a clone or a thunk. Keys is of no use for such a query.
func (q *Query) IsDerived() bool { return q.parsed.derived }

func (q *Query) mayBeMangledAs(name []byte) bool {
	stem := strings.TrimPrefix(q.parsed.last().stem, "~")
	return (IsMangled(name) || q.folded) && (!isWord(stem) || stem == "operator" || bytes.Contains(name, []byte(stem)))
}

// recordedPart takes apart the own name of one entry. Unless lists is set, it may skip parsing the template
// arguments, and give an empty list that is not nil to say that there are some.
func recordedPart(name []byte, lists bool) part {
	end := wordLength(name)
	if word := name[:end]; end > 0 && string(word) != "operator" && !hasOtherNormalForm(word) {
		if end == len(name) {
			return part{stem: string(word)}
		}
		if name[end] == '<' && !lists {
			return part{stem: string(word), arguments: []string{}}
		}
	}
	tokens := normalTokens(string(name))
	p, rest := cutPart(tokens)
	if len(rest) > 0 || p.stem == "" {
		return part{stem: joinTokens(tokens)}
	}
	return p
}

// WithoutParameters cuts "Circle::area(int) const" to "Circle::area".
func WithoutParameters(name string) string {
	rest := strings.TrimSuffix(name, " const")
	open := len(rest) - 1
	for depth := 0; open > 0; open-- {
		switch rest[open] {
		case ')':
			depth++
		case '(':
			depth--
		}
		if depth == 0 {
			break
		}
	}
	if open > 0 && strings.HasSuffix(rest, ")") && !strings.HasSuffix(name[:open], "operator") {
		return name[:open]
	}
	return name
}

// WithoutScopes cuts "geo::Circle::area" to "area". It keeps everything from the first "<" on.
func WithoutScopes(name string) string {
	head, _, _ := strings.Cut(name, "<")
	if i := strings.LastIndex(head, Separator); i >= 0 {
		return name[i+len(Separator):]
	}
	return name
}

// LeadingScopes returns the first few scopes of a name in normal form, up to any that has template arguments:
// a and a::b for "a::b::c<d>::e".
func LeadingScopes(name string) (scopes []string) {
	const most = 8
	for end := 0; len(scopes) < most; end += len(Separator) {
		end += wordLength(name[end:])
		if !strings.HasPrefix(name[end:], Separator) {
			break
		}
		if end > 0 {
			scopes = append(scopes, name[:end])
		}
	}
	return scopes
}

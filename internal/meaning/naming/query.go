package naming

import (
	"bytes"
	"slices"
	"strconv"
	"strings"

	"github.com/dwarfdump/dwarfdump/internal/decode/dlang"
	"github.com/dwarfdump/dwarfdump/internal/meaning/language"
)

// A Grade says how well a name that a person typed in fits an entry.
type Grade uint8

// The grades, worst first.
const (
	None     Grade = iota // the name does not fit
	Loose                 // it fits with something left out: W<Point> for W<geo::Point>, or f() for f() const
	Instance              // it has no arguments for a template: W::get for W<int>::get
	Exact
)

// A Query is a name that a person typed in, taken apart for matching. It is safe for concurrent use.
type Query struct {
	text        string
	parsed      parsedName
	asOwnName   part // the text read as one DW_AT_name, such as Rust's "*const a::B"
	ignoresCase bool // the text is in lower case, and names from the file must be too before they are compared

	mayBeGNU      bool     // the text holds something that GNU's and LLVM's demanglers print differently
	mangledScopes [][]byte // the scopes as a mangled name would hold them, such as "3geo"
	keys          []string // the index keys for a language that HasPlainKeys
	goKeys        []string // those for Go and Zig
	pathKeys      []string // those for a language that HasPaths
	goName        goName

	// These are the same name, rewritten for the languages that need it.
	lower, zig, d, ada, pascal *Query
	isOfD                      bool // the query is in d, so a demangled name must be rewritten too
	isAdaOperator              bool // the query is in ada, and ends in an operator such as "+"
}

// NewQuery takes a typed name apart. Any text is a valid query.
func NewQuery(text string, ignoreCase bool) *Query {
	typed := strings.TrimSpace(text)
	if text = typed; ignoreCase {
		text = strings.ToLower(text)
	}
	q := newQuery(text, ignoreCase)
	q.goName, q.goKeys = parseGoName(text), goKeys(text)
	made := []*Query{q}
	rewritten := func(text string, folded bool) *Query { // most names are the same in several languages
		i := slices.IndexFunc(made, func(other *Query) bool { return other.text == text && other.ignoresCase == folded })
		if i < 0 {
			i, made = len(made), append(made, newQuery(text, folded))
		}
		return made[i]
	}
	dotted := strings.ReplaceAll(text, ".", Separator)
	q.lower, q.zig, q.pascal = rewritten(strings.ToLower(text), true), rewritten(dotted, ignoreCase), rewritten(strings.ToLower(dotted), true)
	q.d, q.ada = new(*rewritten(rewriteD(text), ignoreCase)), new(*rewritten(typedAda(typed), true))
	q.d.isOfD, q.ada.isAdaOperator = true, strings.HasSuffix(typed, `"`)
	q.pathKeys = []string{pathKey(recordedPath(typed, language.Ada))} // for a name in GNAT's form
	for _, other := range [...]*Query{q.d, q.ada, q.pascal} {
		q.pathKeys = append(q.pathKeys, pathKey(other.text), pathKey(other.parsed.last().stem))
	}
	slices.Sort(q.pathKeys)
	q.pathKeys = slices.Compact(q.pathKeys)
	return q
}

// in returns the query as it is rewritten for a language.
func (q *Query) in(code language.Code) *Query {
	switch {
	case code == language.Zig:
		return q.zig
	case code == language.D:
		return q.d
	case code == language.Ada:
		return q.ada
	case code == language.Pascal:
		return q.pascal
	case code.IgnoresCase():
		return q.lower
	}
	return q
}

func newQuery(text string, folded bool) *Query {
	q := &Query{text: text, parsed: parseName(text), asOwnName: parseOwnName([]byte(text), true), ignoresCase: folded}
	last := q.parsed.last()
	q.keys = []string{string(IndexKey([]byte(last.stem), 0)), string(IndexKey([]byte(text), 0))}
	if strings.Contains(last.stem, "shim") && isAnonymous(last.stem) && len(q.parsed.parts) > 1 {
		q.keys = append(q.keys, q.parsed.parts[len(q.parsed.parts)-2].stem) // Rust names a shim after its function
	} else if before, _, found := strings.Cut(last.stem, "{{"); found && before != "" {
		q.keys = append(q.keys, before)
	}
	q.keys = slices.Compact(q.keys)
	q.mayBeGNU = q.parsed.isCloneOrThunk || strings.ContainsAny(text, "{![") ||
		strings.Contains(text, " requires ") || strings.Contains(text, "decltype") ||
		strings.Count(text, "(") > 1 || strings.Contains(text, "_Complex") // an expression or a function may be an argument
	for i := range q.parsed.parts {
		p := &q.parsed.parts[i]
		if p != last && !folded && isIdentifier(p.stem) && !isAnonymous(p.stem) && !slices.Contains(abbreviatedScopes, p.stem) {
			q.mangledScopes = append(q.mangledScopes, []byte(strconv.Itoa(len(p.stem))+p.stem))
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

// lacksScope reports whether a C++ linkage name lacks one of the query's scopes. That rejects most entries
// without demangling.
func (q *Query) lacksScope(linkage []byte) bool {
	if len(q.mangledScopes) == 0 || !bytes.HasPrefix(linkage, []byte("_Z")) {
		return false
	}
	if mayBeLegacyRust(linkage) { // Rust mangles other scopes than its entries have
		return false
	}
	return slices.ContainsFunc(q.mangledScopes, func(word []byte) bool { return !bytes.Contains(linkage, word) })
}

// mayBeIn reports whether name holds all the part's words. That rejects most names without taking them apart.
func (p *part) mayBeIn(name []byte) bool {
	return !slices.ContainsFunc(p.words, func(word string) bool { return !bytes.Contains(name, []byte(word)) })
}

// isIdentifier reports whether a token is a word that every spelling of a name must contain. Numbers, const
// and its like, and the words of built-in types do not count, since the normal form rewrites them.
func isIdentifier(token string) bool {
	return isWord(token) && !isNumber(token) && !slices.Contains(numberWords, token) &&
		!slices.Contains(qualifierWords, token) && token != "bool" && token != "nullptr_t"
}

// Keys returns the index keys under which matching entries may be listed, in units of that language.
func (q *Query) Keys(code language.Code) []string {
	switch {
	case isDotted(code):
		return q.goKeys
	case HasPaths(code):
		return q.pathKeys
	}
	return q.in(code).keys
}

// Admits reports whether an entry with that own name or linkage name may match. It is a cheap first test,
// which reads no entry; Matcher.Match decides.
func (q *Query) Admits(name []byte, code language.Code) bool {
	if q.ignoresCase && !code.IgnoresCase() {
		name = bytes.ToLower(name)
	}
	if q.parsed.isCloneOrThunk {
		return q.forSymbol(name).mayBeMangledAs(name)
	}
	key := IndexKey(name, code)
	if !slices.ContainsFunc(q.Keys(code), func(wanted string) bool { return wanted == string(key) }) {
		return false
	}
	last := q.parsed.last()
	canCompare := HasPlainKeys(code) && !q.parsed.looksDemangled && last.arguments != nil && string(key) == last.stem
	if !canCompare || !hasArguments(name) {
		return true
	}
	return last.mayBeIn(name) &&
		matchTokens(last.arguments, parseOwnName(name, true).arguments, func(int) bool { return true }) != None
}

// Closeness ranks the matches of a query. Only those that rank highest count, and 0 is no match. Lowest is one that
// leaves out the start of a Go package's path: sync.Mutex does not mean internal/sync.Mutex if package sync has one. Among
// the others, and among those, a Loose match ranks lower. goName is the recorded name of a match in Go, and otherwise nil.
func (q *Query) Closeness(grade Grade, goName []byte) int {
	closeness := int(min(grade, Instance))
	if grade != None && (goName == nil || !q.goName.shortens(parseGoName(string(goName)))) {
		closeness += int(Instance)
	}
	return closeness
}

// String returns the typed name without space around it, and in lower case if case is ignored.
func (q *Query) String() string { return q.text }

// NamesCloneOrThunk reports whether the query names a clone or a thunk. Keys is of no use for such a query.
func (q *Query) NamesCloneOrThunk() bool { return q.parsed.isCloneOrThunk }

// forSymbol returns the query as it is rewritten for the language of a linkage name.
func (q *Query) forSymbol(name []byte) *Query {
	if dlang.IsMangled(name) {
		return q.d
	}
	return q
}

func (q *Query) mayBeMangledAs(name []byte) bool {
	stem := strings.TrimPrefix(q.parsed.last().stem, "~")
	return (IsMangled(name) || q.ignoresCase) && (!isWord(stem) || stem == "operator" || bytes.Contains(name, []byte(stem)))
}

// parseOwnName takes apart the DW_AT_name of one entry. If needsArguments is false, the result's template arguments
// may be an empty list that is not nil, which says only that the name has some.
func parseOwnName(name []byte, needsArguments bool) part {
	end := wordLength(name)
	if word := name[:end]; end > 0 && string(word) != "operator" && !hasOtherNormalForm(word) {
		if end == len(name) {
			return part{stem: string(word)}
		}
		if name[end] == '<' && !needsArguments {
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

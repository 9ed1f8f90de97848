package naming

import (
	"bytes"
	"net/url"
	"regexp"
	"slices"
	"strings"
)

// This file matches names in the languages that join scopes with dots. Go records each name in full,
// as net/http.(*Header).Get or main.List[go.shape.int].

// goShape starts the name of a shape: the type for which Go compiles a generic function, and which stands for
// all the type arguments that are laid out alike.
const goShape = "go.shape."

// goMadeUpType starts the name of a type that the compiler builds from others, such as noalg.map.group[string]net/url.URL.
const goMadeUpType = "noalg."

// A goName is a name of Go, taken apart for matching.
type goName struct {
	plain    string   // the name without type arguments or spaces; "" for a type literal such as []int
	tokens   []string // those of the type arguments, or of the type literal
	hasShape bool
}

func parseGoName(text string) goName {
	tokens := goTokens(text)
	name := goName{hasShape: strings.Contains(text, goShape)}
	if len(tokens) == 0 || isGoLiteral(tokens) || strings.HasPrefix(text, goMadeUpType) {
		name.tokens = withoutGoShorthand(tokens)
		return name
	}
	var plain strings.Builder
	for i := 0; i < len(tokens); i++ {
		if tokens[i] == "[" && i > 0 && isWordByte(tokens[i-1][len(tokens[i-1])-1]) {
			end := closerOf(tokens, i)
			name.tokens, i = append(name.tokens, withoutGoShorthand(tokens[i+1:end])...), end
		} else {
			plain.WriteString(tokens[i])
		}
	}
	if name.plain = plain.String(); tokens[0] == "(" {
		name.plain = goReceiver.ReplaceAllString(goPointerReceiver.ReplaceAllString(name.plain, "$1.(*$2)."), "$1.")
	}
	return name
}

// These match the start of a method as the source spells it: (*http.Server).Serve and (time.Time).Add.
var (
	goPointerReceiver = regexp.MustCompile(`^\(\*([^()]+)\.([^.()]+)\)\.`)
	goReceiver        = regexp.MustCompile(`^\(([^*()]+)\)\.`)
)

// IsGoLiteral reports whether a name spells out a type, as []int does, rather than name something declared.
func IsGoLiteral(name []byte) bool {
	tokens := goTokens(string(name))
	return len(tokens) > 0 && !bytes.HasPrefix(name, []byte(goShape)) && (tokens[0] == goAny || isGoLiteral(tokens))
}

func isGoLiteral(tokens []string) bool {
	first := tokens[0]
	return first == "*" || first == "[" || first == "<-" || len(tokens) > 1 && slices.Contains(goTypeKeywords, first)
}

// CountGoParameters returns how many parameters a function type has whose name spells it out, as "func(int) error" does.
// It returns false for any other name.
func CountGoParameters(name []byte) (int, bool) {
	tokens := goTokens(string(name))
	if len(tokens) < 2 || tokens[0] != "func" || tokens[1] != "(" {
		return 0, false
	}
	return len(splitGoList(tokens[2:closerOf(tokens, 1)], ",")), true
}

// MatchGo grades the name of a Go function as the file records it. It takes the name apart, so a caller with many
// names should first ask Admits.
func (q *Query) MatchGo(name []byte) Grade { return q.matchGo(name, true) }

// matchGo is MatchGo for any name. The code of F[int] lies in F[go.shape.int], so in the name of a function a shape is an
// Exact match for its type. In any other name it is a Loose one.
func (q *Query) matchGo(name []byte, isFunction bool) Grade {
	typed, actual := &q.goName, parseGoName(string(name))
	grade := Exact
	switch {
	case (typed.plain == "") != (actual.plain == ""), actual.plain != "" && !isGoForm(typed.plain, actual.plain):
		return None
	case typed.plain != "" && len(typed.tokens) == 0 && len(actual.tokens) > 0:
		return Instance
	case actual.hasShape && !typed.hasShape && !isFunction:
		grade = Loose
	}
	if !slices.EqualFunc(typed.tokens, actual.tokens, isGoForm) {
		return None
	}
	for i, token := range typed.tokens {
		if isWord(token) && strings.Contains(actual.tokens[i], ".") { // []Point for []main.Point
			return Loose
		}
	}
	return grade
}

// goAliases gives the name under which Go records each of these predeclared types.
var goAliases = map[string]string{"byte": "uint8", "rune": "int32"}

// goKeys returns the index keys of the names that a typed name may match.
func goKeys(text string) []string {
	key := string(lastWord([]byte(text)))
	tokens := withoutGoShorthand(goTokens(text)) // the last word of "func() (n int)" is that of "func() int"
	last := string(lastWord([]byte(strings.Join(tokens, " "))))
	keys := []string{key, last}
	if last == goAny {
		keys = append(keys, "interface")
	} else if recorded, ok := goAliases[last]; ok {
		keys = append(keys, recorded)
	}
	return slices.Compact(keys)
}

// isGoForm reports whether typed is a way to write name. For net/http.(*Header).Get those are the name itself,
// http.(*Header).Get, (*Header).Get and Get, and the same with Header in place of (*Header).
func isGoForm(typed, name string) bool {
	if typed == name || goAliases[typed] == name {
		return true
	}
	if plain, _, isLocal := strings.Cut(name, goLocalMark); isLocal && isGoForm(typed, plain) {
		return true
	}
	path, own := cutGoPackage(name)
	if path == "" {
		return false
	}
	if qualifier, ok := strings.CutSuffix(typed, "."+own); typed == own || ok && namesGoPackage(qualifier, path) {
		return true
	}
	if receiver, ok := strings.CutPrefix(own, "(*"); ok {
		end := strings.LastIndex(receiver, ").")
		return end > 0 && receiver[0] != '(' && isGoForm(typed, path+"."+receiver[:end]+receiver[end+1:])
	}
	receiver, isMethod := strings.CutSuffix(own, "."+typed)
	return isMethod && isWord(typed) && isWord(receiver)
}

// shortens reports whether n, which is a way to write actual, has a package anywhere without its whole path.
func (n *goName) shortens(actual goName) bool {
	for i := range min(len(n.tokens), len(actual.tokens)) {
		if shortensGoPath(n.tokens[i], actual.tokens[i]) {
			return true
		}
	}
	return shortensGoPath(n.plain, actual.plain)
}

// shortensGoPath reports whether typed, which is a way to write name, names the package but not by its whole path.
func shortensGoPath(typed, name string) bool {
	path, own := cutGoPackage(name)
	return path != "" && !strings.HasPrefix(typed, path+".") && !strings.HasPrefix(typed, unescapedGoPath(path)+".") && !isGoForm(typed, "?."+own)
}

// unescapedGoPath returns an import path as the source spells it. The linker writes gopkg.in/yaml.v3 as gopkg.in/yaml%2ev3.
func unescapedGoPath(recorded string) string {
	if path, err := url.PathUnescape(recorded); err == nil {
		return path
	}
	return recorded
}

// goLocalMark comes before the number that Go appends to the name of a type that a function declares.
const goLocalMark = "·"

// cutGoPackage splits a name after its import path, which is "" if it has none. The compiler's own functions for a type
// have none, though their names end in one.
func cutGoPackage(name string) (path, own string) {
	if isGoTypeFunction(name) {
		return "", name
	}
	path = name
	if end := strings.IndexAny(name, `*[({<"`); end >= 0 {
		path = name[:end]
	}
	start := strings.LastIndexByte(path, '/') + 1
	dot := strings.IndexByte(path[start:], '.')
	if dot <= 0 {
		return "", name
	}
	return name[:start+dot], name[start+dot+1:]
}

// WithoutGoDirectory returns a name with only the last element of the import path that it starts with: url.URL for net/url.URL.
func WithoutGoDirectory(name []byte) []byte {
	if bytes.IndexByte(name, '/') < 0 { // as in most names, which are then not copied
		return name
	}
	path, _ := cutGoPackage(string(name))
	return name[strings.LastIndexByte(path, '/')+1:]
}

// namesGoPackage reports whether typed is an import path, its last element, or the name that its package has by
// custom: yaml for gopkg.in/yaml.v3 or go-yaml, and rand for math/rand/v2. The linker writes that first path as gopkg.in/yaml%2ev3.
func namesGoPackage(typed, recorded string) bool {
	path := unescapedGoPath(recorded)
	last := func(path string) string { return path[strings.LastIndexByte(path, '/')+1:] }
	customary := goDecorations.ReplaceAllString(path, "/$1")
	return slices.Contains([]string{recorded, last(recorded), path, last(path), last(customary)}, typed)
}

// goDecorations matches the end of an import path, and captures what is left of it without a version and "go-".
var goDecorations = regexp.MustCompile(`(?:^|/)(?:go-)?([^/]+?)(?:[-.]go)?(?:[/.]v\d[\d.]*)?$`)

// matchZig grades an entry of Zig by its two names, either of which may be a dotted path. What a person typed in may be
// the end of that: File.read fits std.fs.File.read.
func matchZig(typed, own, linkage string) Grade {
	if strings.HasSuffix(own, "."+typed) || strings.HasSuffix(linkage, "."+typed) ||
		isGoForm(strings.ReplaceAll(typed, " ", ""), strings.ReplaceAll(own, " ", "")) {
		return Exact
	}
	return None
}

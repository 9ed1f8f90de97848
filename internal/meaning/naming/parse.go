package naming

import (
	"regexp"
	"slices"
	"strings"

	"github.com/dwarfdump/dwarfdump/internal/decode/rust"
)

// A parsedName is a C++, Rust or Fortran name, taken apart.
type parsedName struct {
	parts          []part // outermost first
	absolute       bool   // the name starts with "::"
	isCloneOrThunk bool   // it names a clone or a thunk, whose entry may have only a linkage name
	// mark is the text that says which clone or thunk, such as ".cold" or "virtual thunk to ", or else
	// the hash that ends a name in Rust's older mangling.
	mark string
	// looksDemangled says that the name holds what only a demangled name has, such as parameters.
	looksDemangled bool
}

// A part is what lies between two separators of a name, such as "put<int>(char) const". Its lists are
// tokens in normal form.
type part struct {
	stem       string   // "put"
	arguments  []string // the template arguments with their brackets, or the type of a conversion operator
	parameters []string // with their parentheses, and any qualifiers after them
	words      []string // only in a Query: identifiers that the text of every matching part holds
	trait      []part   // the Trait of Rust's <T as Trait>
}

func (p *parsedName) last() *part { return &p.parts[len(p.parts)-1] }

// isHelper reports whether the name is that of something made for X, such as "vtable for X", and not of X or a copy of it.
func (p *parsedName) isHelper() bool {
	return strings.Contains(p.mark, " for ") && !strings.Contains(p.mark, "clone for ")
}

var specialPrefix = regexp.MustCompile(`^[a-zA-Z -]*(thunk to|(clone|routine|function|variable|vtable|typeinfo|initializer|ClassInfo|Interface|ModuleInfo) for) `)

// parseName takes apart a name as people type it or a demangler prints it. The result has at least one part.
func parseName(text string) parsedName {
	text, suffix := CutPrintedClone(text)
	var prefix string
	if strings.Contains(text, " to ") || strings.Contains(text, " for ") {
		prefix = specialPrefix.FindString(text)
	}
	p := parseTokens(withoutResult(normalTokens(text[len(prefix):])), 0)
	if p.mark = prefix + suffix; p.mark != "" {
		p.looksDemangled, p.isCloneOrThunk = true, true
	}
	if len(p.parts) > 1 && rust.IsHash(p.last().stem) {
		p.mark, p.parts, p.looksDemangled = p.last().stem, p.parts[:len(p.parts)-1], true
	}
	return p
}

// madeUpWords start the names that GCC makes up for unnamed things, such as <lambda(int)>.
var madeUpWords = []string{"lambda", "constructor", "destructor", "unnamed", "anonymous"}

// maxSelfDepth bounds how deeply nested a <T as Trait> of Rust is still taken apart.
const maxSelfDepth = 4

// parseTokens cuts tokens into parts. depth counts the <T as Trait> around them.
func parseTokens(tokens []string, depth int) (p parsedName) {
	if p.absolute = len(tokens) > 0 && tokens[0] == Separator; p.absolute {
		tokens = tokens[1:]
	}
	for {
		next, rest := cutPart(tokens)
		p.looksDemangled = p.looksDemangled || next.parameters != nil
		switch {
		case next.stem == "" && len(next.arguments) > 1 && slices.Contains(madeUpWords, next.arguments[1]):
			p.parts = append(p.parts, part{stem: joinTokens(next.arguments), parameters: next.parameters})
		case next.stem != "" || len(next.arguments) < 3 || depth == maxSelfDepth:
			p.parts = append(p.parts, next)
		case len(p.parts) > 0 && next.arguments[1] != "impl": // Rust's f::<T>
			p.last().arguments, p.looksDemangled = next.arguments, true
		default:
			p.parts, p.looksDemangled = selfType(next.arguments[1:len(next.arguments)-1], depth), true
		}
		if len(rest) == 0 {
			return p
		}
		tokens = rest[1:]
	}
}

// selfType returns the parts of T in Rust's "T", "T as Trait" and "impl Trait for T". The parts of Trait
// go in the field trait of T's last part.
func selfType(tokens []string, depth int) []part {
	var trait []string
	if tokens[0] == "impl" {
		tokens = tokens[1:]
		if end := firstOutside(tokens, "for"); end < len(tokens) {
			trait, tokens = tokens[:end], tokens[end+1:]
		}
	} else if end := firstOutside(tokens, "as"); end < len(tokens) {
		tokens, trait = tokens[:end], tokens[end+1:]
	}
	self := parseTokens(tokens, depth+1)
	if trait != nil {
		self.last().trait = parseTokens(trait, depth+1).parts
	}
	return self.parts
}

// cutPart reads one part, up to the next separator outside brackets. rest starts with that separator.
func cutPart(tokens []string) (p part, rest []string) {
	end := 0
	for end < len(tokens) && !slices.Contains([]string{Separator, "<", "("}, tokens[end]) {
		if tokens[end] == "operator" { // the type of a conversion may hold separators
			end++
			break
		}
		end = groupEnd(tokens, end)
	}
	p.stem, tokens = joinTokens(tokens[:end]), tokens[end:]
	if end = 0; p.stem == "operator" {
		end = conversionEnd(tokens)
	} else if len(tokens) > 0 && tokens[0] == "<" {
		end = groupEnd(tokens, 0)
	}
	if end > 0 {
		p.arguments, tokens = tokens[:end], tokens[end:]
	}
	if end = firstOutside(tokens, Separator); end > 0 {
		p.parameters = tokens[:end]
	}
	return p, tokens[end:]
}

// withoutResult drops the return type that a demangler puts before an instance of a template.
func withoutResult(tokens []string) []string {
	if !slices.Contains(tokens, "(") {
		return tokens
	}
	start, complete := 0, false // whether a name or a type may end before i
	for i := 0; i < len(tokens); {
		token, next := tokens[i], groupEnd(tokens, i)
		switch {
		case token == "(" && startsSuffix(tokens[next:]) && slices.Contains(tokens[i+1:next], "("):
			// The name lies within its return type, as in void (*f<int>())(), and that of a local type may follow.
			rest := tokens[next : next+firstOutside(tokens[next:], "requires")]
			tokens, next = slices.Concat(tokens[:next-1], rest[firstOutside(rest, Separator):]), i+1
		case token == "requires":
			return tokens[start:]
		case complete && startsName(token) && slices.Contains(tokens[i:], "("):
			start = i
		}
		if token == "operator" {
			next += conversionEnd(tokens[next:])
		}
		i, complete = next, token != Separator && token != "~" && token != `operator""`
	}
	return tokens[start:]
}

// startsSuffix reports whether tokens start with the parameters or the bounds of a type.
func startsSuffix(tokens []string) bool {
	return len(tokens) > 0 && (tokens[0] == "(" || tokens[0] == "[")
}

// conversionEnd returns how many of the tokens after "operator" make up the type of a conversion.
func conversionEnd(tokens []string) int {
	end := firstOutside(tokens, "(")
	if end < len(tokens) && startsSuffix(tokens[groupEnd(tokens, end):]) { // operator void (*)()
		return groupEnd(tokens, groupEnd(tokens, end))
	}
	return end
}

func startsName(token string) bool {
	return isWordByte(token[0]) && !slices.Contains(qualifierWords, token) || token == AnonymousNamespace
}

// groupEnd returns the index after tokens[i] or, if that token opens a bracket, after the token that closes
// it. Within parentheses, < and > are not counted, since they may be operators.
func groupEnd(tokens []string, i int) int {
	round, angle := 0, 0
	for ; i < len(tokens); i++ {
		switch token := tokens[i]; {
		case token == "(" || token == "[" || token == "{":
			round++
		case token == ")" || token == "]" || token == "}":
			round--
		case token == "<" && round == 0:
			angle++
		case token == ">" && round == 0:
			angle--
		}
		if round <= 0 && angle <= 0 {
			return i + 1
		}
	}
	return i
}

// firstOutside returns the index of the first wanted token outside brackets, or len(tokens) if there is none.
func firstOutside(tokens []string, wanted string) int {
	i := 0
	for i < len(tokens) && tokens[i] != wanted {
		i = groupEnd(tokens, i)
	}
	return i
}

// isAnonymous reports whether a name is one that a compiler or a demangler makes up, each in its own way:
// {lambda()#1}, 'lambda', <lambda()>, $_0, {{closure}}, or the destructor of one.
func isAnonymous[T string | []byte](name T) bool {
	if len(name) > 0 && name[0] == '~' {
		if name = name[1:]; len(name) > 0 && name[0] == '(' {
			return true
		}
	}
	return len(name) == 0 || name[0] == '{' || name[0] == '\'' || name[0] == '<' ||
		len(name) > 1 && name[0] == '$' && name[1] == '_'
}

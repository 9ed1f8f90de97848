package naming

import (
	"encoding/hex"
	"regexp"
	"slices"
	"strings"

	"github.com/dwarfdump/dwarfdump/internal/decode/mangled"
	"github.com/dwarfdump/dwarfdump/internal/meaning/language"
	"github.com/dwarfdump/dwarfdump/internal/program"
)

// This file matches names in D, Ada and Pascal. The source joins their scopes with dots, and one entry's name may hold
// several scopes, as D's module shop.app and Ada's pk__rec do. Both the typed and the recorded name are
// first rewritten as C++ would spell them, so that the rules of C++ apply.

// HasPaths reports whether a language is D, Ada or Pascal.
func HasPaths(code language.Code) bool {
	return code == language.D || code == language.Ada || code == language.Pascal
}

// ScopeSeparator returns what a language puts between a scope and what it holds.
func ScopeSeparator(code language.Code) string {
	if HasPaths(code) || code == language.Zig {
		return "."
	}
	return Separator
}

// holdsItsScopes reports whether an entry's own name is its qualified name, whatever entries lie around it.
func holdsItsScopes(name string, code language.Code) bool {
	return code == language.Ada && strings.Contains(name, adaSeparator) ||
		code == language.D && strings.HasPrefix(name[wordLength(name):], ".")
}

// recordedPath rewrites a name from the file.
func recordedPath(name string, code language.Code) string {
	switch code {
	case language.D:
		return rewriteD(name)
	case language.Ada:
		return strings.ToLower(decodeAda(name))
	}
	return strings.ToLower(strings.ReplaceAll(name, ".", Separator))
}

// pathKey returns the index key of a rewritten name: the word that starts its last part.
func pathKey(path string) string {
	start, depth := 0, 0
	for i := range len(path) {
		switch c := path[i]; {
		case c == '<' || c == '(' || c == '[':
			depth++
		case c == '>' || c == ')' || c == ']':
			depth--
		case c == ':' && depth == 0:
			start = i + 1
		}
	}
	return path[start : start+wordLength(path[start:])]
}

// gradePath grades an entry of a language that HasPaths.
func (t *Matcher) gradePath(e program.Entry, own, linkage []byte, code language.Code) Grade {
	if code == language.D && IsMangled(linkage) {
		// Only the linkage name has the arguments of a function template, and the struct around a static variable.
		if grade := t.gradeLinkageOnce(linkage).grade; grade != None || !IsFunction(e.Tag()) && !holdsItsScopes(string(own), code) {
			return grade
		}
	}
	if code == language.Ada && !t.query.fitsAdaCapitals(string(own), IsFunction(e.Tag())) {
		return None
	}
	typed, scopes := t.query.parsed, []Scope{{Entry: e, Name: own}}
	if len(own) == 0 || typed.mark != "" || len(linkage) > 0 && typed.last().parameters != nil && code == language.D {
		return None
	}
	if len(typed.parts) > 1 || typed.absolute {
		outer, err := t.Scopes(e)
		t.errs.Add(err)
		scopes = append(scopes, outer...)
	}
	var parts []part // innermost first
	var owners []Scope
	for _, s := range scopes {
		for _, p := range slices.Backward(parseTokens(normalTokens(recordedPath(string(s.Name), code)), 0).parts) {
			parts, owners = append(parts, p), append(owners, s)
		}
	}
	return matchTail(typed.parts, typed.absolute, len(parts), func(p *part, depth int) Grade {
		return t.gradePart(p, &parts[depth], owners[depth].Entry)
	}, func(depth int) bool { return owners[depth].Optional })
}

// adaSeparator joins the scopes in the names that GNAT records, which are otherwise in lower case.
const adaSeparator = "__"

// adaMarks matches what GNAT adds to a name (GCC's exp_dbug.ads): the number of an overload, the label of a
// block that has none, and letters that say that the name lies in a task or a package's body.
var adaMarks = regexp.MustCompile(`__\d+(_\d+)*|__B_?\d+b?|TK[B]?|X[bn]*$`)

// hasProtectedMark reports whether a name ends in the N or P of the two bodies that GNAT makes for a protected
// operation. After the name of a type or a variable, those letters mean other things.
func hasProtectedMark(name string) bool {
	end := len(name) - 1
	return end > 0 && (name[end] == 'N' || name[end] == 'P') && !mangled.IsUpper(name[end-1])
}

// decodeAda returns pk::add for pk__add__2.
func decodeAda(name string) string {
	if hasProtectedMark(name) {
		name = name[:len(name)-1]
	}
	if strings.ContainsAny(name, "0123456789TX") { // spares the slow regular expression
		name = adaMarks.ReplaceAllString(name, "")
	}
	return strings.ReplaceAll(name, adaSeparator, Separator)
}

// fitsAdaCapitals reports whether q may stand for a recorded name, judging by the capitals in that name's last part.
// GNAT records the source's names in lower case, so pk__One is the operator "/=" and not Pk.One, and pk__childS
// is something that GNAT made, and not Pk.Childs.
func (q *Query) fitsAdaCapitals(recorded string, isFunction bool) bool {
	if !isFunction && hasProtectedMark(recorded) {
		return false
	}
	last := pathKey(decodeAda(recorded))
	if q.isAdaOperator {
		return strings.HasPrefix(last, "O")
	}
	return last == strings.ToLower(last)
}

// adaOperators gives the names that GNAT records for operators.
var adaOperators = strings.NewReplacer(`"+"`, "Oadd", `"-"`, "Osubtract", `"*"`, "Omultiply", `"/"`, "Odivide", `"**"`, "Oexpon",
	`"&"`, "Oconcat", `"="`, "Oeq", `"/="`, "One", `"<"`, "Olt", `"<="`, "Ole", `">"`, "Ogt", `">="`, "Oge",
	`"abs"`, "Oabs", `"and"`, "Oand", `"mod"`, "Omod", `"not"`, "Onot", `"or"`, "Oor", `"rem"`, "Orem", `"xor"`, "Oxor")

// typedAda rewrites a name that a person typed in. One that is all in GNAT's form is left to match exactly, so
// that pk__add is one overload, and Pk.Add all of them.
func typedAda(text string) string {
	pieces := strings.Split(text, ".")
	for i, piece := range pieces {
		if len(pieces) > 1 && strings.Contains(piece, adaSeparator) {
			pieces[i] = decodeAda(piece)
		}
	}
	return strings.ToLower(adaOperators.Replace(strings.ToLower(strings.Join(pieces, Separator))))
}

// dMain is gdc's name for the function that the source calls main.
const dMain = "D main"

// dSynonyms gives one spelling for what D's source, its entries and its linkage names spell differently.
var dSynonyms = strings.NewReplacer("immutable(char)[]", "string", "immutable(wchar)[]", "wstring", "immutable(dchar)[]", "dstring",
	".this(this)", ".__postblit()", ".~this", ".__dtor")

// dLiteral matches a string, a character or an ellipsis at the start of a text.
var dLiteral = regexp.MustCompile(`^("(\\.|[^"\\])*"?|'\\?.'|\.\.\.)`)

// dTokenLength returns the length of the word or the literal that text starts with, or 0.
func dTokenLength(text string) int {
	if strings.HasPrefix(text, `"`) || strings.HasPrefix(text, "'") || strings.HasPrefix(text, "...") {
		return len(dLiteral.FindString(text))
	}
	return wordLength(text)
}

// withoutDString turns a token that is a string into a word, since a string may hold brackets, as "a < b" does.
func withoutDString(token string) string {
	if token[0] != '"' {
		return token
	}
	return "_" + hex.EncodeToString([]byte(token))
}

// rewriteD returns shop::Box<int>::take() for shop.Box!int.take() and for shop.Box!(int).Box.take(). A template and
// the member of the same name are one thing in the source, and two in a linkage name.
func rewriteD(text string) string {
	if text == dMain {
		return "main"
	}
	if !strings.ContainsAny(text, ".!(~") && text != "this" {
		return text
	}
	var out strings.Builder
	var open []string // for each open parenthesis, the template whose arguments it starts, or ""
	rest := dSynonyms.Replace("." + text)[len("."):]
	closeArguments := func(template string) {
		out.WriteString(">")
		if after, repeats := strings.CutPrefix(rest, "."+template); repeats && wordLength(after) == 0 {
			rest = after
		}
	}
	for word := ""; rest != ""; {
		previous, length := word, max(dTokenLength(rest), 1)
		switch word, rest = rest[:length], rest[length:]; {
		case word == "!" && strings.HasPrefix(rest, "("):
			out.WriteString("<")
			open, rest = append(open, previous), rest[len("("):]
		case word == "!" && dTokenLength(rest) > 0: // one argument needs no parentheses
			argument := rest[:dTokenLength(rest)]
			out.WriteString("<" + withoutDString(argument))
			rest = rest[len(argument):]
			closeArguments(previous)
		case word == "(":
			out.WriteString(word)
			open = append(open, "")
		case word == ")" && len(open) > 0:
			template := open[len(open)-1]
			if open = open[:len(open)-1]; template == "" {
				out.WriteString(word)
			} else {
				closeArguments(template)
			}
		case word == "." && wordLength(rest) > 0 && previous != "(" && previous != " ": // not in a clone's " (.cold)"
			out.WriteString(Separator)
		case word == "this":
			out.WriteString("__ctor")
		default:
			out.WriteString(withoutDString(word))
		}
	}
	return out.String()
}

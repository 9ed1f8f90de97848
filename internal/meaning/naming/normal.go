package naming

import (
	"bytes"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// Normal returns the normal form of a name or a type: the one text that all its spellings share. "const long
// int *" and "long const*" both give "long const*". It ignores spacing, the order of the words of a built-in
// type, the side on which const stands, keywords such as struct, ABI tags, and the suffix, base or cast of a
// constant. The result is for comparing, not for showing.
func Normal(name string) string {
	if isWord(name) && !isNumber(name) && !slices.Contains(numberWords, name) {
		return name
	}
	return joinTokens(normalTokens(name))
}

// joinTokens puts a space only between two words.
func joinTokens(tokens []string) string {
	if len(tokens) == 1 {
		return tokens[0]
	}
	var b strings.Builder
	afterWord := false
	for _, token := range tokens {
		if afterWord && isWordByte(token[0]) {
			b.WriteByte(' ')
		}
		b.WriteString(token)
		afterWord = isWordByte(token[len(token)-1])
	}
	return b.String()
}

func isWordByte(c byte) bool {
	return 'a' <= c|0x20 && c|0x20 <= 'z' || '0' <= c && c <= '9' || c == '_' || c == '$' || c >= 0x80
}

func isWord(s string) bool { return s != "" && wordLength(s) == len(s) }

func isNumber(token string) bool { return '0' <= token[0] && token[0] <= '9' }

func wordLength[T string | []byte](s T) int {
	n := 0
	for n < len(s) && isWordByte(s[n]) {
		n++
	}
	return n
}

// synonyms are the spellings that are read as one token, each with its normal form.
var synonyms = [][2]string{
	{AnonymousNamespace, AnonymousNamespace}, {"{anonymous}", AnonymousNamespace},
	{"decltype(nullptr)", "nullptr_t"}, {"std::nullptr_t", "nullptr_t"},
	{"__restrict__", "restrict"}, {"__restrict", "restrict"}, {"_Bool", "bool"}, {"__complex__", "_Complex"},
	{Separator, Separator}, {"->", "->"}, {"...", "..."},
}

// tokensOf cuts a name into words, constants, whole operator names and single signs.
func tokensOf(name string) []string {
	tokens := make([]string, 0, len(name)/3+1)
	for {
		if name = strings.TrimSpace(name); name == "" {
			return tokens
		}
		token, length := nextToken(name)
		if name = name[length:]; token != "" {
			tokens = append(tokens, token)
		}
	}
}

// nextToken returns the normal form of the first token of s, and the token's length in s. The form is empty
// for a token that does not count, such as an ABI tag.
func nextToken(s string) (token string, length int) {
	length = wordLength(s)
	for _, pair := range synonyms {
		if s[0] == pair[0][0] && strings.HasPrefix(s, pair[0]) && length <= len(pair[0]) {
			return pair[1], len(pair[0])
		}
	}
	switch {
	case s[:length] == "operator":
		sign, end := operatorSign(s)
		return "operator" + sign, end
	case length > 0 && isNumber(s):
		if value, end := floatToken(s); end > 0 {
			return value, end
		}
		if value, err := strconv.ParseUint(strings.TrimRight(s[:length], "uUlL"), 0, 64); err == nil {
			return strconv.FormatUint(value, 10), length
		}
	case strings.HasPrefix(s, "[abi:") && strings.Contains(s, "]"):
		return "", strings.IndexByte(s, ']') + 1
	case s[0] == '\'':
		return characterToken(s)
	case strings.HasPrefix(s[length:], "'") && slices.Contains(characterPrefixes, s[:length]):
		return "", length
	}
	length = max(length, 1)
	return s[:length], length
}

var characterPrefixes = []string{"L", "u", "U", "u8"}

var floatingConstant = regexp.MustCompile(`^(\d+\.\d+(?:e[+-]?\d+)?|\d+e[+-]\d+|0x[\da-f.]+p[+-]\d+)[fFlL]?\b`)

// floatToken reads a floating-point constant such as 1.5, 1.5e+0 or 0x1.8p+0. The length is 0 if s starts with
// none.
func floatToken(s string) (token string, length int) {
	if end := wordLength(s); end == len(s) || !strings.Contains(".+-", s[end:end+1]) {
		return "", 0
	}
	match := floatingConstant.FindStringSubmatch(s)
	if match == nil {
		return "", 0
	}
	value, err := strconv.ParseFloat(match[1], 64)
	if err != nil {
		return "", 0
	}
	return strconv.FormatFloat(value, 'e', -1, 64), len(match[0])
}

// characterToken turns a character constant into its number, and keeps LLVM's 'lambda' and 'unnamed' whole.
func characterToken(s string) (token string, length int) {
	value, _, rest, err := strconv.UnquoteChar(s[1:], '\'')
	if err == nil && strings.HasPrefix(rest, "'") {
		return strconv.Itoa(int(value)), len(s) - len(rest) + 1
	}
	if end := 1 + wordLength(s[1:]); strings.HasPrefix(s[end:], "'") {
		return s[:end+1], end + 1
	}
	return "'", 1
}

// operatorSigns are what may follow the word "operator". Of two that start alike, the longer comes first.
var operatorSigns = strings.Fields(`<=> <<= >>= ->* new[] delete[] new delete () [] "" << >> <= >= == != && || ++ -- ->
	+= -= *= /= %= &= |= ^= + - * / % ^ & | ~ ! = < > ,`)

// operatorLookahead is how much of a name operatorSign needs to see, unless the name has extra spaces.
const operatorLookahead = len("operator<<" + AnonymousNamespace)

// operatorSign returns the sign that follows the word "operator" at the start of s, and where the sign ends in
// s. A conversion operator has no sign.
func operatorSign(s string) (sign string, end int) {
	start := len("operator")
	for _, sign := range operatorSigns {
		end, matched := start, 0
		for ; end < len(s) && matched < len(sign); end++ {
			if s[end] == sign[matched] {
				matched++
			} else if s[end] != ' ' || matched > 0 && !strings.Contains("[])", sign[matched:matched+1]) {
				break
			}
		}
		rest := s[end:]
		switch {
		case matched < len(sign), isWord(sign) && wordLength(rest) > 0:
		case sign == "<<" && (wordLength(rest) > 0 || strings.HasPrefix(rest, AnonymousNamespace)):
			// This is operator< followed by template arguments.
		case isWordByte(sign[0]):
			return " " + sign, end
		default:
			return sign, end
		}
	}
	return "", start
}

// stemOf cuts the template arguments off an entry's own name.
func stemOf(name []byte) []byte {
	start := 0
	if string(name[:wordLength(name)]) == "operator" {
		_, start = operatorSign(string(name[:min(len(name), operatorLookahead)]))
	}
	if open := bytes.IndexByte(name[start:], '<'); open >= 0 {
		return bytes.TrimRight(name[:start+open], " ")
	}
	return name
}

var (
	numberWords    = []string{"unsigned", "signed", "short", "long", "int", "char", "__int128", "double"}
	qualifierWords = []string{"const", "volatile", "restrict", "_Complex"}
	keywords       = []string{"struct", "class", "union", "enum", "typename", "this"}
)

// normalTokens returns the tokens of a name in normal form. Each qualifier moves after the type that it
// qualifies.
func normalTokens(name string) []string {
	type level struct {
		qualifiers uint8 // a bit for each of qualifierWords that waits for the end of its type
		start      int   // the index in out after the opening bracket
	}
	tokens := tokensOf(name)
	out := make([]string, 0, len(tokens))
	levels := []level{{}}
	flush := func(l *level) {
		for i, word := range qualifierWords {
			if l.qualifiers>>i&1 != 0 {
				out = append(out, word)
			}
		}
		l.qualifiers = 0
	}
	for i := 0; i < len(tokens); i++ {
		token, next, top := tokens[i], "", &levels[len(levels)-1]
		if i+1 < len(tokens) {
			next = tokens[i+1]
		}
		previous := ""
		if i > 0 {
			previous = tokens[i-1]
		}
		switch {
		case slices.Contains(qualifierWords, token) && !isUsedAsName(previous, next):
			top.qualifiers |= 1 << slices.Index(qualifierWords, token)
		case slices.Contains(keywords, token) && next != "" && startsName(next):
		case slices.Contains(numberWords, token):
			var words []string
			for ; i < len(tokens); i++ {
				if q := slices.Index(qualifierWords, tokens[i]); q >= 0 {
					top.qualifiers |= 1 << q
				} else if words = append(words, tokens[i]); !slices.Contains(numberWords, tokens[i]) {
					break
				}
			}
			out = append(out, normalBuiltIn(words))
			i--
		case token == "<" || token == "(" || token == "[":
			if token != "<" {
				flush(top)
			}
			out = append(out, token)
			levels = append(levels, level{start: len(out)})
		case (token == ">" || token == ")" || token == "]") && len(levels) > 1:
			flush(top)
			out = closeBracket(out, top.start, token, next)
			levels = levels[:len(levels)-1]
		case token == "*" || token == "&" || token == "," || token == "...",
			token == Separator && len(out) > 0 && out[len(out)-1] == ")": // in "f() const::local", the const belongs to f
			flush(top)
			fallthrough
		default:
			out = append(out, token)
		}
	}
	flush(&levels[0])
	return out
}

// isUsedAsName reports whether a word such as "volatile" is used as a name, as it may be in Rust, going by the
// tokens before and after it.
func isUsedAsName(previous, next string) bool {
	return previous == Separator || next == "<" || next == Separator && previous != ")"
}

// closeBracket appends a closing bracket to out, where the bracket's contents begin at start. It drops
// parentheses that do not count, and the void of "(void)". next is the token after the bracket.
func closeBracket(out []string, start int, bracket, next string) []string {
	inside := out[start:]
	isArgument := start >= 2 && (out[start-2] == "<" || out[start-2] == ",")
	switch {
	case bracket != ")":
	case isArgument && next != "" && (isNumber(next) || next == "-"): // the cast of a constant
		return out[:start-1]
	case isArgument && len(inside) > 1 && inside[0] == "&": // GCC's (& variable)
		return slices.Delete(out, start-1, start)
	case len(inside) == 1 && inside[0] == "void":
		out = out[:start]
	}
	return append(out, bracket)
}

// normalBuiltIn returns the normal form of a built-in type such as "long unsigned int". It ignores words that are
// not numberWords.
func normalBuiltIn(words []string) string {
	has := func(word string) bool { return slices.Contains(words, word) }
	name := "int"
	switch long := slices.Index(words, "long"); {
	case has("double") && long >= 0:
		name = "long double"
	case has("double"):
		name = "double"
	case has("char") && has("signed"):
		name = "signed char"
	case has("char"):
		name = "char"
	case has("__int128"):
		name = "__int128"
	case has("short"):
		name = "short"
	case long >= 0 && slices.Contains(words[long+1:], "long"):
		name = "long long"
	case long >= 0:
		name = "long"
	}
	if has("unsigned") {
		return "unsigned " + name
	}
	return name
}

package naming

import (
	"bytes"
	"slices"
	"strings"

	"github.com/dwarfdump/dwarfdump/internal/meaning/language"
)

// anonymousKey is the index key of every name that isAnonymous accepts.
var anonymousKey = []byte("{")

// HasPlainKeys reports whether a language has the same index keys as C and C++. It has not if
// its names may hold their scopes, or if case does not count.
func HasPlainKeys(code language.Code) bool {
	return !isDotted(code) && !HasPaths(code) && !code.IgnoresCase()
}

// KeyLanguages has one language for each way in which IndexKey makes a key.
var KeyLanguages = []language.Code{0, language.Go, language.CaseBlind, language.D, language.Ada, language.Pascal}

func isDotted(code language.Code) bool { return code == language.Go || code == language.Zig }

// IndexKey returns the text under which an index lists a name from the file. Query.Keys includes that text
// for every query that matches the name. The key of "vector<int>" is "vector", that of "long int" is "long", and that
// of Go's "main.(*T).Len" is "Len". It seldom allocates.
func IndexKey(name []byte, code language.Code) []byte {
	if isDotted(code) {
		return lastWord(name)
	}
	if HasPaths(code) {
		return []byte(pathKey(recordedPath(string(name), code)))
	}
	if code.IgnoresCase() {
		name = bytes.ToLower(name)
	}
	if IsMangled(name) && bytes.IndexByte(name, '<') < 0 { // a shortcut: linkage names are most of the text of C++
		return name
	}
	name = withoutSimplifiedArguments(name)
	end := wordLength(name)
	switch word := name[:end]; {
	case isAnonymous(name):
		return anonymousKey
	case string(word) == "operator":
		sign, _ := operatorSign(string(name[:min(len(name), operatorLookahead)]))
		return []byte("operator" + sign)
	case end > 0 && (end == len(name) || name[end] == '<') && !hasOtherNormalForm(word):
		return word
	}
	if open := bytes.IndexAny(name[1:], "<("); open >= 0 {
		name = name[:1+open]
	}
	if bytes.IndexByte(name, ' ') < 0 && !hasOtherNormalForm(name) {
		return name
	}
	return []byte(Normal(string(name)))
}

// hasOtherNormalForm reports whether a single word is not its own normal form.
func hasOtherNormalForm(word []byte) bool {
	return string(word) == "unsigned" || string(word) == "signed" || string(word) == "_Bool"
}

// KeyPrefix returns text that starts every name with that index key, in a language that HasPlainKeys. It
// returns "" if there is no such text. A search for the prefix in a string section then finds all those names.
// MaxKeyOffset and MayEndPrefix say what may stand around the prefix.
func KeyPrefix(key string) string {
	switch {
	case strings.HasPrefix(key, "operator") && wordLength(key) == len("operator"):
		return "operator"
	case slices.Contains(numberWords, key), key == "bool":
		return ""
	}
	for _, c := range []byte(key) {
		if !isWordByte(c) && c != '~' && c != ':' && c != '.' { // a name may have spaces around this sign
			return ""
		}
	}
	return key
}

// MaxKeyOffset is how many bytes of a name may come before its KeyPrefix. Only "_STN|" can stand there.
const MaxKeyOffset = len(simplifiedPrefix)

// lastWord returns the last word outside brackets: Len of main.(*List[int]).Len.
func lastWord(name []byte) []byte {
	depth := 0
	for end := len(name); end > 0; end-- {
		switch c := name[end-1]; {
		case c == ')' || c == ']' || c == '}':
			depth++
		case c == '(' || c == '[' || c == '{':
			depth--
		case depth == 0 && isWordByte(c):
			start := end
			for start > 0 && isWordByte(name[start-1]) {
				start--
			}
			word, _, _ := bytes.Cut(name[start:end], []byte(goLocalMark))
			return word
		}
	}
	return nil
}

// MayEndPrefix reports whether a byte can follow a KeyPrefix in a name that has its key.
func MayEndPrefix(c byte) bool { return !isWordByte(c) }

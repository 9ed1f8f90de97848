package rust

import (
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/dwarfdump/dwarfdump/internal/decode/mangled"
)

const legacyPrefix = "_ZN"

// HashPrefix starts the last word of a legacy name, which has 17 characters: an h and 16 hexadecimal digits.
const HashPrefix = "17h"

// IsHash reports whether a word is the hash that ends a legacy name.
func IsHash(word string) bool {
	return len(word) == len("h0123456789abcdef") && word[0] == 'h' && strings.Trim(word[1:], "0123456789abcdef") == ""
}

// demangleLegacy reads _ZN, words with their lengths, and E. Only the hash tells such a name from one of C++,
// and the instances of a generic function from each other.
func demangleLegacy(name string, style mangled.Style) (plain string, cost int) {
	if !strings.HasPrefix(name, legacyPrefix) || !strings.Contains(name, HashPrefix) {
		return name, 0
	}
	c := mangled.NewCursor(name, len(legacyPrefix))
	var word string
	for separator := ""; c.Until("E"); separator = "::" {
		word = c.Take(c.Count())
		c.Muted = style == mangled.GNU && c.Peek() == 'E'
		c.Write(separator)
		writeUnescaped(&c, word)
	}
	c.Require(IsHash(word))
	c.Suffix()
	return c.Result()
}

// writeUnescaped prints a word in which "::" is written as "..", and other signs between dollars. rustc puts an
// underscore before a word that would start with a dollar. Any other underscore is part of the name.
func writeUnescaped(c *mangled.Cursor, word string) {
	if strings.HasPrefix(word, "_$") {
		word = word[1:]
	}
	for word != "" {
		text, length := "", 1
		switch {
		case strings.HasPrefix(word, ".."):
			text, length = "::", 2
		case word[0] == '$':
			code, _, isClosed := strings.Cut(word[1:], "$")
			if text, length = signOf(code), len(code)+2; text == "" || !isClosed {
				text, length = word, len(word)
			}
		default:
			for length < len(word) && word[length] != '$' && word[length] != '.' {
				length++
			}
			text = word[:length]
		}
		c.Write(text)
		word = word[length:]
	}
}

var signs = map[string]string{"SP": "@", "BP": "*", "RF": "&", "LT": "<", "GT": ">", "LP": "(", "RP": ")", "C": ","}

// signOf returns the character that a code between dollars stands for, such as LT or u20, or else "".
func signOf(code string) string {
	digits, isNumber := strings.CutPrefix(code, "u")
	if !isNumber {
		return signs[code]
	}
	n, err := strconv.ParseUint(digits, 16, 31)
	if r := rune(n); err == nil && utf8.ValidRune(r) && !unicode.IsControl(r) {
		return string(r)
	}
	return ""
}

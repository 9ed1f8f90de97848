package symbolize

import (
	"errors"
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"
)

// A Spec is an address as a person writes it, before any name in it is looked up: a number,
// SECTION+OFFSET, NAME, NAME+OFFSET, or the kernel's SYMBOL+OFFSET/SIZE [MODULE].
type Spec struct {
	Name   string // of a section, a symbol, a function, a variable or its member, or FILE:LINE; empty for a number
	Offset uint64 // from the start of Name, or else the number
	Size   uint64 // 0 if none was given
	Module string // the name in brackets, such as xfs in "f+0x1/0x20 [xfs]"

	// Loaded is the same address as a running process had it, or 0 if that is unknown. Loading keeps
	// an address's offset within its page, so the low bits of Loaded can tell symbols of one name apart.
	Loaded uint64

	// Notice, if not empty, tells the person that the address may not be the one that they meant.
	Notice string

	// SearchesEntries says that if no symbol has the name, a function or a variable may, even if it has no scope.
	SearchesEntries bool
}

var (
	// ErrComment is the error of ParseSpec for text that starts with #.
	ErrComment = errors.New("a comment is not an address")
	// ErrNUL is the error for text with NUL bytes, which usually means that it was saved as UTF-16.
	ErrNUL = errors.New("the text holds NUL bytes; save it as UTF-8")
)

// ParseSpec parses an address, which may have quotes or brackets around it, and a comma or a
// comment after it. Numbers are hexadecimal, so add is one too: see [NumberAsName]. The
// exception is gdb's <SYMBOL+OFFSET>, in which an offset without 0x is decimal.
func ParseSpec(text string) (Spec, error) {
	if n, ok := ParseHex(text); ok {
		return Spec{Offset: n}, nil
	}
	return parseSpec(text, false)
}

// NumberAsName returns the Spec for a word that [ParseSpec] reads as a number, but that could be a name: add, face
// or f1. It returns false for any other text.
func NumberAsName(text string) (Spec, bool) {
	if text == "" || unicode.IsDigit(rune(text[0])) { // as most addresses start
		return Spec{}, false
	}
	if _, isBare := ParseHex(text); isBare {
		return Spec{Name: text}, isNumberLike(text)
	}
	if number, err := ParseSpec(text); err != nil || number.Name != "" {
		return Spec{}, false
	}
	spec, err := parseSpec(text, true)
	return spec, err == nil && spec.Name != ""
}

// addressDigits is the length of a whole address, such as the kernel's ffffffff81000000, which is never taken for a name.
const addressDigits = 16

func isNumberLike(word string) bool {
	return word != "" && len(word) < addressDigits && unicode.IsLetter(rune(word[0])) && strings.TrimLeft(word, "0123456789abcdefABCDEF") == ""
}

// parseSpec is ParseSpec. If prefersName is true, a word that isNumberLike is read as a name.
func parseSpec(text string, prefersName bool) (Spec, error) {
	if strings.Contains(text, "\x00") {
		return Spec{}, ErrNUL
	}
	s := strings.TrimFunc(text, IsPadding)
	if strings.HasPrefix(s, "#") {
		return Spec{}, ErrComment
	}
	s = strings.TrimRightFunc(cutComment(s), isSeparator)
	// Of gdb's "0x555555555139 <main+4>", use the symbol: the number depends on where the file was loaded.
	if number, symbol, found := strings.Cut(s, " <"); found && strings.HasPrefix(number, "0x") {
		s = "<" + symbol
	}
	s, fromGDB := stripWrappers(s)
	spec, ok := parseBareSpec(s, fromGDB, prefersName)
	if !ok {
		const want = "up to 16 hexadecimal digits, SYMBOL, SYMBOL+OFFSET, SECTION+OFFSET or FILE:LINE"
		return Spec{}, fmt.Errorf("%.80q is not an address: want %s", strings.TrimSpace(text), want)
	}
	return spec, nil
}

// moduleName matches a module in brackets, which a build ID may follow. The [8] of an array and GNU's
// [clone .cold] are parts of a name.
var moduleName = regexp.MustCompile(`^ \[(\d*[^\d\s\[\]][^\s\[\]]*)( [0-9a-fA-F]+)?\]$`)

// parseBareSpec parses an address that has no quotes or comment. If decimal is true, an offset
// without 0x is decimal.
func parseBareSpec(s string, decimal, prefersName bool) (spec Spec, ok bool) {
	if open := strings.LastIndex(s, " ["); open > 0 {
		if match := moduleName.FindStringSubmatch(s[open:]); match != nil {
			spec.Module, s = match[1], strings.TrimSpace(s[:open])
		}
	}
	if spec.Offset, ok = ParseHex(s); ok && !(prefersName && isNumberLike(s)) {
		return spec, true
	}
	if file, _, isLine := CutLine(s); isLine && strings.ContainsFunc(file, unicode.IsLetter) { // and so no time of day
		return Spec{Name: s, Module: spec.Module}, true
	}
	plus := strings.LastIndexByte(s, '+')
	if plus >= 0 {
		spec.Name = strings.TrimSpace(s[:plus])
		spec.Offset, spec.Size, ok = parseOffset(s[plus+1:], decimal)
		// A + may be part of a name: C++'s operator+, Ada's "+", D's Box!1e+9, or Rust's dyn A + B.
		isInName := !ok && (strings.Contains(s, "operator+") || strings.ContainsAny(s, `"!`) || strings.ContainsAny(s[plus:], ">)"))
		if !isInName {
			return spec, ok && spec.Name != ""
		}
	}
	first, _ := utf8.DecodeRuneInString(s)
	isName := unicode.IsLetter(first) || strings.ContainsRune("_.$~", first) || strings.Contains(s, "::") ||
		first == '(' && strings.Contains(s, ").") // Go's (*T).Method
	return Spec{Name: s, Module: spec.Module}, isName
}

// parseOffset reads OFFSET or OFFSET/SIZE.
func parseOffset(s string, decimal bool) (offset, size uint64, ok bool) {
	digits, sizeDigits, hasSize := strings.Cut(s, "/")
	digits = strings.TrimSpace(digits)
	offset, ok = ParseHex(digits)
	if n, err := strconv.ParseUint(digits, 10, 64); decimal && err == nil {
		offset = n
	}
	if ok && hasSize {
		size, ok = ParseHex(strings.TrimSpace(sizeDigits))
	}
	return offset, size, ok
}

// ParseHex parses a hexadecimal number of at most 64 bits, with or without 0x.
func ParseHex(s string) (n uint64, ok bool) {
	if strings.HasPrefix(s, "0x") || strings.HasPrefix(s, "0X") {
		s = s[2:]
	}
	n, err := strconv.ParseUint(s, 16, 64)
	if err != nil {
		return 0, false
	}
	return n, true
}

// IsPadding reports whether r is a space, or one of the invisible characters that come along with pasted text.
func IsPadding(r rune) bool {
	return unicode.IsSpace(r) || r > unicode.MaxASCII && unicode.Is(unicode.Cf, r)
}

func isSeparator(r rune) bool { return r == ',' || r == ';' || r == ':' || IsPadding(r) }

// cutComment drops a # comment from the end of s. A comment starts after a number, a space, a separator or a
// quote, and so not inside a name such as .text#2 or {lambda()#1}.
func cutComment(s string) string {
	for i := 1; i < len(s); i++ {
		if s[i] != '#' {
			continue
		}
		_, afterNumber := ParseHex(s[:min(i, len("0x0123456789abcdef")+1)])
		if afterNumber || strings.IndexByte(" \t,;\"'", s[i-1]) >= 0 {
			return s[:i]
		}
	}
	return s
}

// wrappers are the pairs of quotes and brackets that may stand around an address, outermost first.
var wrappers = [][2]string{{`"`, `"`}, {"'", "'"}, {"`", "`"}, {"“", "”"}, {"‘", "’"}, {"[", "]"}, {"<", ">"}}

// startsWithSelfType reports whether s is a name of Rust such as <T as Trait>::f::<u8>, whose first < has a > of its own.
func startsWithSelfType(s string) bool {
	if !strings.HasPrefix(s, "<") {
		return false
	}
	for i, depth := 1, 1; i < len(s); i++ {
		switch {
		case s[i] == '\'' && strings.HasPrefix(s[min(i+2, len(s)):], "'"): // a character, which may be a bracket
			i += len("x'")
		case s[i] == '<':
			depth++
		case s[i] == '>' && s[i-1] != '-' && s[i-1] != '.': // the legacy mangling has .> for ->
			if depth--; depth == 0 {
				return strings.HasPrefix(s[i:], ">::")
			}
		}
	}
	return false
}

// stripWrappers drops the quotes and brackets around s, and reports whether the innermost were gdb's < and >.
func stripWrappers(s string) (inner string, angled bool) {
	for _, pair := range wrappers {
		if pair[0] == "<" && startsWithSelfType(s) {
			break
		}
		if len(s) >= len(pair[0])+len(pair[1]) && strings.HasPrefix(s, pair[0]) && strings.HasSuffix(s, pair[1]) {
			s = strings.TrimFunc(s[len(pair[0]):len(s)-len(pair[1])], IsPadding)
			angled = pair[0] == "<"
		}
	}
	return s, angled
}

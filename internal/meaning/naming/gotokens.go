package naming

import (
	"slices"
	"strconv"
	"strings"
)

// This file cuts Go's names and types into tokens, such that the source's spelling and the compiler's give
// the same number of them.

var goTypeKeywords = []string{"chan", "func", "interface", "map", "struct"}

const goAny = "any"

// goTokens cuts text into signs, the tags of fields, and words. A word includes its import path. goTokens drops
// the prefix of shapes, and the "[...]" that a traceback prints for type arguments. "interface {}" gives "any".
func goTokens(text string) (tokens []string) {
	for text = strings.TrimSpace(text); text != ""; {
		n, keep := 1, true
		switch c := text[0]; {
		case c == ' ' || c == '\t':
			keep = false
		case strings.HasPrefix(text, goShape):
			n, keep = len(goShape), false
		case strings.HasPrefix(text, "[...]"):
			n, keep = len("[...]"), false
		case strings.HasPrefix(text, "..."):
			n = len("...")
		case strings.HasPrefix(text, "<-"):
			n = len("<-")
		case c == '"' || c == '`':
			quoted, err := strconv.QuotedPrefix(text)
			if err != nil {
				n = len(text)
				break
			}
			tag, _ := strconv.Unquote(quoted)
			tokens, n, keep = append(tokens, `"`+tag), len(quoted), false
		case isGoWordByte(c):
			for n < len(text) && isGoWordByte(text[n]) && !strings.HasPrefix(text[n:], "...") {
				n++
			}
		case c == '}' && len(tokens) > 1 && slices.Equal(tokens[len(tokens)-2:], []string{"interface", "{"}):
			tokens, keep = append(tokens[:len(tokens)-2], goAny), false
		}
		if keep {
			tokens = append(tokens, text[:n])
		}
		text = text[n:]
	}
	return tokens
}

func isGoWordByte(c byte) bool { return isWordByte(c) || strings.IndexByte("./%-~+", c) >= 0 }

// closerOf returns the index of the bracket that closes tokens[open], or len(tokens) if none does. It returns open
// if that token opens nothing.
func closerOf(tokens []string, open int) int {
	depth := 0
	for i := open; i < len(tokens); i++ {
		switch tokens[i] {
		case "(", "[", "{":
			depth++
		case ")", "]", "}":
			depth--
		}
		if depth <= 0 {
			return i
		}
	}
	return len(tokens)
}

// splitGoList cuts tokens at each separator outside brackets, and leaves out empty items.
func splitGoList(tokens []string, separator string) (items [][]string) {
	for start, i := 0, 0; start < len(tokens); i++ {
		if i = closerOf(tokens, i); i >= len(tokens) || tokens[i] == separator {
			if item := tokens[start:min(i, len(tokens))]; len(item) > 0 {
				items = append(items, item)
			}
			start = i + 1
		}
	}
	return items
}

// maxGoTokens bounds the types that withoutGoShorthand rewrites, and what it makes of them. It is for what people
// type, and nested lists such as "a, b struct{c, d ...}" double at each level.
const maxGoTokens = 256

// withoutGoShorthand rewrites a type as the compiler writes it: "func(a, b int) (n int)" becomes
// "func(int, int) int", and "struct{X, Y int}" becomes "struct{X int; Y int}".
func withoutGoShorthand(tokens []string) (out []string) {
	for i := 0; i < len(tokens) && len(tokens) <= maxGoTokens; i++ {
		end, isStruct := closerOf(tokens, i), i > 0 && tokens[i-1] == "struct"
		if end == len(tokens) || end == i || tokens[i] != "(" && !isStruct {
			out = append(out, tokens[i])
			continue
		}
		var items [][]string
		for _, line := range splitGoList(withoutGoShorthand(tokens[i+1:end]), ";") {
			items = append(items, spreadGoTypes(splitGoList(line, ","), isStruct)...)
		}
		separator := ","
		if isStruct {
			separator = ";"
		}
		var list []string
		for _, item := range items {
			list = append(append(list, separator), item...)
		}
		if list = list[min(1, len(list)):]; len(items) == 1 && i > 0 && tokens[i-1] == ")" { // one result
			out = append(out, list...)
		} else {
			out = append(append(append(out, tokens[i]), list...), tokens[end])
		}
		i = end
	}
	if len(tokens) > maxGoTokens || len(out) > maxGoTokens {
		return tokens
	}
	return out
}

// spreadGoTypes gives each item of a list such as "a, b int" its own type, after its name if keepNames is set.
// It changes no list of types alone.
func spreadGoTypes(items [][]string, keepNames bool) [][]string {
	var shared []string
	for i, item := range slices.Backward(items) {
		isInstance := len(item) > 1 && item[1] == "[" && closerOf(item, 1) == len(item)-1 // List[int], unlike "a []int"
		if len(item) > 1 && isWord(item[0]) && !slices.Contains(goTypeKeywords, item[0]) && !isInstance {
			shared = item[1:]
		} else if shared == nil {
			break
		}
		if items[i] = shared; keepNames {
			items[i] = append(item[:1:1], shared...)
		}
	}
	return items
}

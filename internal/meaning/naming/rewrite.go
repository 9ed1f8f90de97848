package naming

import "strings"

// This file cuts and rewrites the text of a name, for callers that try other spellings of it.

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

// ReplaceNames calls replace for each name among the template arguments and parameters in text, such as a::B
// in "W<a::B, 3>", and substitutes the result. It returns the new text as Normal would, or the first error
// from replace.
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

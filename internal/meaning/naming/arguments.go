package naming

import (
	"debug/dwarf"
	"slices"
	"strings"

	"github.com/dwarfdump/dwarfdump/internal/decode/die"
	"github.com/dwarfdump/dwarfdump/internal/program"
)

// usualDefaults holds how the common default template arguments of the standard libraries of C++ and Rust begin.
// An entry marks which of its own arguments are defaults. But in vector<set<int>> the arguments of set are known
// only as text, so its defaults are recognised by this list.
var usualDefaults = []string{
	"std::allocator<", "std::char_traits<", "std::less<", "std::hash<", "std::equal_to<", "std::default_delete<",
	"std::deque<", "alloc::alloc::Global", "std::hash::random::RandomState",
}

// matchTokens grades a list of template arguments or parameters that a person typed in against the actual list
// from the file. Both are tokens from normalTokens. The grade is Loose if the typed list leaves out leading or
// inline namespaces, the arguments of a nested template, or default arguments at the end of a list: "<pair>"
// fits "<std::pair<int, int>>" loosely.
//
// defaultsFrom(2) must report whether, in the outermost actual list, every argument after the second is a default.
func matchTokens(typed, actual []string, defaultsFrom func(count int) bool) Grade {
	grade, depth, count := Exact, 0, 1
	i, j := 0, 0
	for ; j < len(actual); grade = min(grade, Loose) {
		for ; i < len(typed) && j < len(actual) && typed[i] == actual[j]; i, j = i+1, j+1 {
			switch token := typed[i]; {
			case token == "<" || token == "(":
				depth++
			case token == ">" || token == ")":
				depth--
			case token == "," && depth == 1:
				count++
			}
		}
		if j == len(actual) {
			break
		}
		next := groupEnd(actual, j)
		switch leading := j == 0 || actual[j-1] != Separator || i == 0 || typed[i-1] != Separator; {
		case actual[j] == "<" && j > 0 && isWord(actual[j-1]):
			j = next
		case next < len(actual) && actual[next] == Separator && (leading || isInlineLike(actual[j])):
			j = next + 1
		case actual[j] == "," && i < len(typed) && typed[i] == ">":
			if !isUsualDefault(actual[j+1:]) && (depth != 1 || !defaultsFrom(count)) {
				return None
			}
			j += 1 + min(firstOutside(actual[j+1:], ","), firstOutside(actual[j+1:], ">"))
		default:
			return None
		}
	}
	if i < len(typed) {
		return None
	}
	return grade
}

// isInlineLike reports whether a namespace looks like one that the source leaves out, such as __cxx11.
func isInlineLike(name string) bool {
	return strings.HasPrefix(name, "_") || name == AnonymousNamespace
}

// isUsualDefault reports whether tokens start with one of usualDefaults, ignoring an inline namespace after
// std.
func isUsualDefault(tokens []string) bool {
	const longest = 7 // tokens in any of usualDefaults
	start := slices.Clone(tokens[:min(len(tokens), longest)])
	if len(start) > 3 && isInlineLike(start[2]) {
		start = slices.Delete(start, 2, 4)
	}
	text := joinTokens(start)
	return slices.ContainsFunc(usualDefaults, func(usual string) bool { return strings.HasPrefix(text, usual) })
}

// requiredArguments returns how many template arguments of e must be given, because the rest are marked
// DW_AT_default_value. It returns -1 if the last argument is not a default, or if there is a parameter pack.
func requiredArguments(e program.Entry) (int, error) {
	holder, err := templateHolder(e)
	if err != nil {
		return 0, err
	}
	count, required := 0, 0
	for child, err := range holder.Children() {
		if err != nil {
			return 0, err
		}
		switch child.Tag() {
		case dwarf.TagTemplateTypeParameter, dwarf.TagTemplateValueParameter, die.TagGNUTemplateTemplateParam:
			if count++; !child.Flag(dwarf.AttrDefaultValue) {
				required = count
			}
		case die.TagGNUTemplateParameterPack:
			return -1, nil
		}
	}
	if required == count {
		return -1, nil
	}
	return required, nil
}

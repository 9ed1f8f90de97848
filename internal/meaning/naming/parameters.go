package naming

import (
	"debug/dwarf"
	"slices"
	"strings"

	"github.com/dwarfdump/dwarfdump/internal/base/work"
	"github.com/dwarfdump/dwarfdump/internal/decode/die"
	"github.com/dwarfdump/dwarfdump/internal/meaning/language"
	"github.com/dwarfdump/dwarfdump/internal/program"
)

// A Parameters spells the parameter list of a C or C++ function, as in "(int, char *) const". With stripTypedefs
// it looks through typedefs. The caller supplies types.SpellParameters, which this package cannot import.
type Parameters func(m *work.Meter, function program.Entry, stripTypedefs bool) (string, error)

// matchParameters grades a parameter list that a person typed in against a function's actual list. Both are
// tokens from normalTokens. "(int n)" fits "(int)" exactly, and "(int) const" loosely.
func matchParameters(typed, actual []string) Grade {
	grade := Exact
	if end := groupEnd(actual, 0); end < len(actual) && typed[len(typed)-1] == ")" && groupEnd(typed, 0) == len(typed) {
		grade, actual = Loose, actual[:end]
	}
	fit := matchTokens(typed, actual, noDefaults)
	if fit == None {
		fit = matchTokens(withoutNames(typed), actual, noDefaults)
	}
	return min(grade, fit)
}

func noDefaults(int) bool { return false }

// withoutNames drops the parameters' names from a list: each identifier that follows a word, *, & or >.
// In normal form "const Foo f" is "Foo f const", so Foo is never taken for the name of a parameter.
func withoutNames(list []string) (kept []string) {
	for i, token := range list {
		afterType := i > 0 && (isWordByte(list[i-1][0]) || strings.Contains("*&>", list[i-1]))
		if !afterType || !isIdentifier(token) {
			kept = append(kept, token)
		}
	}
	return kept
}

// gradeOverload grades a parameter list that a person typed in against the parameter entries of the function e.
// It is for when no demangled name lists the parameters. It compares only how many there are if the language
// is not C or C++, or if the list names a lambda or a local type.
func (t *Matcher) gradeOverload(typed []string, e program.Entry) Grade {
	declaration, err := e.Original()
	t.errs.Add(err)
	if declaration.Tag() != dwarf.TagSubprogram {
		return None
	}
	if fits, err := hasParameterCount(declaration, typed); !fits {
		t.errs.Add(err)
		return None
	}
	if code := language.Of(declaration.Unit); code != language.CPlusPlus && code != language.C || hasMadeUpName(typed) {
		return Exact
	}
	grade := None
	for _, stripTypedefs := range [...]bool{false, true} {
		spelled, err := t.Parameters(t.Meter, declaration, stripTypedefs)
		if err != nil {
			t.errs.Add(err)
			return None
		}
		actual := normalTokens(string(t.foldCase([]byte(spelled))))
		grade = max(grade, matchParameters(typed, actual))
		// The typed list may be the longer one: a demangler prints default template arguments that GCC leaves out.
		if grade == None && slices.Contains(actual, "<") && matchTokens(actual, typed, noDefaults) != None {
			grade = Loose
		}
	}
	return grade
}

// hasMadeUpName reports whether a parameter list names a lambda or a local type. No two tools spell those
// alike.
func hasMadeUpName(list []string) bool {
	for i, token := range list {
		if token != "<" && isAnonymous(token) || slices.Contains(madeUpWords, token) ||
			token == Separator && i > 0 && (list[i-1] == ")" || list[i-1] == "const") {
			return true
		}
	}
	return false
}

// hasParameterCount reports whether a function has as many parameters as the tokens in list do. A variadic
// function fits any list.
func hasParameterCount(declaration program.Entry, list []string) (bool, error) {
	count := 0
	for child, err := range declaration.Children() {
		if err != nil {
			return false, err
		}
		switch child.Tag() {
		case dwarf.TagFormalParameter:
			if !child.Flag(dwarf.AttrArtificial) {
				count++
			}
		case dwarf.TagUnspecifiedParameters, die.TagGNUFormalParameterPack:
			return true, nil
		}
	}
	end := groupEnd(list, 0) - 1
	for i := 1; i < end; i += 1 + firstOutside(list[i:end], ",") {
		count--
	}
	return count == 0, nil
}

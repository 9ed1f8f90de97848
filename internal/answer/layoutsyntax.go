package answer

import (
	"strings"

	"github.com/dwarfdump/dwarfdump/internal/language"
	"github.com/dwarfdump/dwarfdump/internal/text"
	"github.com/dwarfdump/dwarfdump/loader"
)

// A syntax is how a language writes a definition around the declarations of its members.
type syntax struct {
	head                    func(kind, name string) string
	tail                    string
	terminator              string // of a member
	commentOpen, commentEnd string
	// split returns the two columns of a member that goes by name, which may be a path.
	split func(m *loader.Member, name string) (left, right phrase)
}

// A phrase is text from the input, made safe, with its colour.
type phrase struct {
	text  string
	style text.Style
}

func typePhrase(s string) phrase { return phrase{text.Safe(s), text.Tag} }
func namePhrase(s string) phrase { return phrase{text.Safe(s), text.String} }

func braced(kind, name string) string { return strings.TrimSpace(kind+" "+name) + " {" }

var cSyntax = syntax{head: braced, tail: "};", terminator: ";", commentOpen: "/* ", commentEnd: " */", split: splitC}

var syntaxes = map[language.Code]*syntax{
	language.Go: {
		head: func(kind, name string) string { return "type " + name + " " + kind + " {" },
		tail: "}", commentOpen: "/* ", commentEnd: " */", split: splitGo,
	},
	language.Rust: {head: braced, tail: "}", terminator: ",", commentOpen: "/* ", commentEnd: " */", split: splitAtColon},
	language.Zig: {
		head: func(kind, name string) string { return "const " + name + " = " + kind + " {" },
		tail: "};", terminator: ",", commentOpen: "// ", split: splitAtColon,
	},
	language.Fortran: {
		head: func(_, name string) string { return "type " + name },
		tail: "end type", commentOpen: "! ", split: splitFortran,
	},
}

// languageOfEntry returns the language of the unit that holds e.
func languageOfEntry(e loader.Entry) (language.Code, error) {
	unit, err := e.Unit()
	return language.OfCode(uint64(unit.Language)), err
}

// splitC cuts a declaration where its name starts, or the parenthesis around that.
func splitC(m *loader.Member, name string) (left, right phrase) {
	if m.Name == "" {
		return typePhrase(m.TypeName), namePhrase(name)
	}
	at := 0
	for at < len(m.TypeName) && at < len(m.Declaration) && m.TypeName[at] == m.Declaration[at] {
		at++
	}
	before, rest := m.Declaration[:at], strings.Replace(m.Declaration[at:], m.Name, name, 1)
	if open := strings.LastIndexByte(before, '('); open >= 0 && strings.HasPrefix(m.TypeName[at:], ")") {
		before, rest = before[:open], before[open:]+rest
	}
	return typePhrase(strings.TrimSpace(before)), namePhrase(strings.TrimSpace(rest))
}

func splitGo(m *loader.Member, name string) (left, right phrase) {
	if embedded := m.Declaration == m.TypeName; embedded && name == m.Name {
		return typePhrase(m.TypeName), phrase{}
	}
	return namePhrase(name), typePhrase(m.TypeName)
}

func splitAtColon(m *loader.Member, name string) (left, right phrase) {
	return namePhrase(name + ":"), typePhrase(m.TypeName)
}

func splitFortran(m *loader.Member, name string) (left, right phrase) {
	before, rest, _ := strings.Cut(m.Declaration, " :: ")
	return typePhrase(before), namePhrase(":: " + name + strings.TrimPrefix(rest, m.Name))
}

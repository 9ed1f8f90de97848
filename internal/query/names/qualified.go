package names

import (
	"bytes"
	"cmp"
	"debug/dwarf"
	"slices"

	"github.com/dwarfdump/dwarfdump/internal/decode/die"
	"github.com/dwarfdump/dwarfdump/internal/language"
	"github.com/dwarfdump/dwarfdump/internal/program"
)

const separator = "::"

// Bounds on a qualified name, which a cycle of specifications would make endless.
const (
	maxScopes     = 8192
	maxNameLength = 4 << 20
)

var anonymousNamespace = []byte("(anonymous namespace)")

// A scope is one qualifier of a name.
type scope struct {
	name     []byte
	optional bool // a pattern may leave it out
	hidden   bool // a pattern may give it, but it is not printed
	unsure   bool // a namespace that is only declared, and so does not say whether it is inline
}

func (s scope) shown() bool    { return !s.hidden }
func (s scope) required() bool { return !s.hidden && !s.optional }

// Qualified returns the entry's name behind those of the namespaces and types that declare
// it, or "" if it has none. A function qualifies its types, but not its variables.
func Qualified(e program.Entry) (string, error) {
	name, _, err := MeasureQualified(e)
	return name, err
}

// MeasureQualified is Qualified, and also returns its cost, in entries read. Whoever asks about
// many entries must bound the sum.
func MeasureQualified(e program.Entry) (qualified string, steps int, err error) {
	name, err := e.Name()
	if name == nil && e.Tag() == dwarf.TagNamespace {
		name = anonymousNamespace
	}
	if len(name) == 0 || err != nil {
		return "", 0, err
	}
	scopes, steps, err := scopesOf(e)
	if err != nil {
		return "", steps, err
	}
	return string(join(scopes, name, scope.shown)), steps + len(name)/bytesPerStep, nil
}

func join(scopes []scope, name []byte, keep func(scope) bool) (joined []byte) {
	for _, s := range slices.Backward(scopes) {
		if keep(s) {
			joined = append(append(joined, s.name...), separator...)
		}
	}
	return append(joined, name...)
}

// scopesOf returns the scopes in which e was declared, innermost first, and what that cost.
func scopesOf(e program.Entry) (scopes []scope, steps int, err error) {
	at, length, inType, local := e, 0, isType(e.Tag()), false
	for range maxScopes {
		steps++
		if at, err = declaringParent(at); !at.Valid() {
			return scopes, steps, err
		}
		var s scope
		switch at.Tag() {
		case dwarf.TagNamespace, dwarf.TagModule:
			s.optional = at.Flag(dwarf.AttrExportSymbols) // an inline namespace
			s.unsure = !s.optional && at.Flag(dwarf.AttrDeclaration)
		case dwarf.TagEnumerationType:
			s.optional = !at.Flag(dwarf.AttrEnumClass)
			s.hidden = s.optional
		case dwarf.TagStructType, dwarf.TagClassType, dwarf.TagUnionType, dwarf.TagInterfaceType:
			inType = true
		case dwarf.TagSubprogram, dwarf.TagInlinedSubroutine:
			local = local || !inType
		default:
			continue
		}
		if s.name, err = at.Name(); err != nil {
			return nil, steps, err
		}
		steps += len(s.name) / bytesPerStep
		if s.name == nil && at.Tag() == dwarf.TagNamespace {
			s.name, s.optional = anonymousNamespace, true
		}
		if length += len(s.name); length > maxNameLength {
			break
		}
		if s.hidden = s.hidden || local; len(s.name) > 0 {
			scopes = append(scopes, s)
		}
	}
	return nil, steps, e.Errorf("the entry's scopes form a cycle, or its qualified name is too long")
}

// settleInline marks the inline namespaces among scopes. GCC's type units only declare their
// namespaces, so the compile units have to tell.
func (s *space) settleInline(scopes []scope) {
	for i, unsure := range scopes {
		if unsure.unsure {
			inline, _ := s.inlineNamespaces.Get(s.findInlineNamespaces)
			scopes[i].optional = unsure.optional || inline[string(join(scopes[i+1:], unsure.name, scope.shown))]
		}
	}
}

// findInlineNamespaces ignores damage, which the scan for the question itself reports.
func (s *space) findInlineNamespaces() (map[string]bool, error) {
	q := &question{covers: func(a *die.Abbrev) bool { return a.Tag == dwarf.TagNamespace && a.Has(dwarf.AttrExportSymbols) }}
	q.sieve.wants = func([]byte) bool { return true }
	candidates, _ := s.candidates(q)
	var work budget
	names, _ := read(s, candidates, func(e program.Entry) (string, bool, error) {
		name, steps, err := MeasureQualified(e)
		err = cmp.Or(work.spend(s, e, steps), err)
		return name, err == nil && e.Flag(dwarf.AttrExportSymbols), err
	})
	inline := map[string]bool{}
	for _, name := range names {
		inline[name] = true
	}
	return inline, nil
}

// declaringParent returns the parent of the entry that first declared e.
func declaringParent(e program.Entry) (program.Entry, error) {
	for at, links := e, 0; links < program.MaxLinks; links++ {
		origin, err := at.Origin()
		if err != nil {
			return program.Entry{}, err
		}
		if !origin.Valid() {
			return at.SeekParent()
		}
		at = origin
	}
	return program.Entry{}, e.Errorf("the entry's origins and specifications form a cycle")
}

// qualifies reports whether qualifiers, which is empty or ends in a separator, names the innermost
// of the scopes. With a leading separator it must name them all.
func qualifies(qualifiers []byte, scopes []scope, equal func(a, b []byte) bool) bool {
	// An optional scope may be given or not, so several lengths of the text can remain.
	remaining := []int{len(qualifiers)}
	for _, s := range scopes {
		var next []int
		for _, n := range remaining {
			rest, ok := bytes.CutSuffix(qualifiers[:n], []byte(separator))
			if start := len(rest) - len(s.name); ok && start >= 0 && equal(rest[start:], s.name) {
				if start == 0 {
					return true
				}
				next = append(next, start)
			}
			if s.optional {
				next = append(next, n)
			}
		}
		slices.Sort(next)
		remaining = slices.Compact(next)
	}
	return slices.Contains(remaining, len(separator)) && bytes.HasPrefix(qualifiers, []byte(separator))
}

func isType(tag dwarf.Tag) bool {
	switch tag {
	case dwarf.TagStructType, dwarf.TagClassType, dwarf.TagUnionType, dwarf.TagEnumerationType,
		dwarf.TagInterfaceType, dwarf.TagTypedef, dwarf.TagTemplateAlias, dwarf.TagBaseType:
		return true
	}
	return false
}

// IsBlock reports whether a tag is that of a block of a function.
func IsBlock(tag dwarf.Tag) bool {
	return tag == dwarf.TagLexDwarfBlock || tag == dwarf.TagTryDwarfBlock || tag == dwarf.TagCatchDwarfBlock
}

func isGo(u *program.Unit) bool { return language.Of(u) == language.Go }

// goForms returns the names to which a Go name answers: net/http.Header.Get, http.Header.Get,
// Header.Get and Get. A form that does not apply is nil.
func goForms(name []byte) (forms [4][]byte) {
	forms[0] = name
	path := name
	if end := bytes.IndexAny(name, "*[({ "); end >= 0 {
		path = name[:end]
	}
	start := bytes.LastIndexByte(path, '/') + 1
	dot := bytes.IndexByte(path[start:], '.')
	if dot <= 0 {
		return forms
	}
	if start > 0 {
		forms[1] = name[start:]
	}
	own := name[start+dot+1:]
	forms[2] = own
	if last := bytes.LastIndexByte(own, '.'); last > 0 && !bytes.ContainsAny(own[last:], "])} ") {
		if receiver := own[:last]; own[last-1] == ')' || own[last-1] == ']' || !bytes.ContainsAny(receiver, ".*[ ") {
			forms[3] = own[last+1:]
		}
	}
	return forms
}

package layout

import (
	"debug/dwarf"
	"fmt"
	"slices"
	"strings"
	"unicode"

	"github.com/dwarfdump/dwarfdump/internal/base/work"
	"github.com/dwarfdump/dwarfdump/internal/meaning/naming"
	"github.com/dwarfdump/dwarfdump/internal/meaning/types"
	"github.com/dwarfdump/dwarfdump/internal/program"
	"github.com/dwarfdump/dwarfdump/internal/query/lookup"
)

// A Reader answers questions about the layouts in a program. It is safe for concurrent use.
type Reader struct {
	program *program.Program
	model   *types.Model
	names   *lookup.Index
	answers work.Cache[answerKey, []*Layout]
}

// An answerKey is a question: either a name with a relation, or an entry.
type answerKey struct {
	name     string
	relation types.Relation
	entry    program.Key
}

// NewReader returns a Reader of p, which looks up the names of types in index.
func NewReader(p *program.Program, model *types.Model, index *lookup.Index) *Reader {
	return &Reader{program: p, model: model, names: index}
}

func (r *Reader) builder(m *work.Meter) builder { return builder{Reader: r.model.Reader(m)} }

func (r *Reader) remember(key answerKey, compute func() ([]*Layout, error)) ([]*Layout, error) {
	return r.answers.Get(key, func() ([]*Layout, int, error) {
		layouts, err := compute()
		bytes := len(key.name)
		for _, l := range layouts {
			bytes += l.bytes
		}
		return layouts, bytes, err
	})
}

// Of returns the layout of the type e, through typedefs, qualifiers and declarations. If e is a
// variable, parameter or member, it returns the layout of e's type. It fails as Definition does,
// and with a *Miss if the type is not a struct, class, union or enum.
func (r *Reader) Of(m *work.Meter, e program.Entry) (*Layout, error) {
	layouts, err := r.remember(answerKey{entry: e.Key()}, func() ([]*Layout, error) {
		b := r.builder(m)
		t := b.Check(e.PastStub())
		switch e.Tag() {
		case dwarf.TagVariable, dwarf.TagFormalParameter, dwarf.TagMember, dwarf.TagInheritance:
			t = b.TypeOf(e)
		}
		definition := b.Definition(b.Underlying(t))
		if !types.HasLayout(definition) {
			return nil, r.noDefinition(b, t)
		}
		name := b.Name(definition)
		if name == "" {
			name = b.Name(b.Unqualified(t))
		}
		return []*Layout{b.layout(definition, name)}, b.Err()
	})
	if err != nil {
		return nil, err
	}
	return layouts[0], nil
}

// Definition strips typedefs and qualifiers from t, and leads from a declaration to its definition.
// The error is a *Miss if no unit defines the type, and of another type if the definitions differ.
func (r *Reader) Definition(m *work.Meter, t program.Entry) (program.Entry, error) {
	b := r.builder(m)
	t = b.Underlying(b.Check(t.PastStub()))
	definition := b.Definition(t)
	if types.HasLayout(t) && !definition.Valid() {
		return definition, r.noDefinition(b, t)
	}
	return definition, b.Err()
}

// noDefinition returns the error that says why t leads to no layout.
func (r *Reader) noDefinition(b builder, t program.Entry) error {
	name := b.Spell(t)
	var err error = &Miss{What: "layout of", Name: name, Reason: b.whyNoLayout(t)}
	if declaration := b.Underlying(t); types.HasLayout(declaration) {
		if count := b.CountDefinitions(declaration); count > 1 {
			err = fmt.Errorf("%s: %q is only declared here, and has %d different definitions", r.program.Name, name, count)
		}
	}
	return work.WorstError(b.Err(), err)
}

func (b builder) whyNoLayout(t program.Entry) string {
	if types.HasLayout(b.Underlying(t)) {
		return "it is declared, but no unit defines it"
	}
	return "it is not a struct, class, union or enum"
}

// Named returns the layouts of the types that have the given name, which may follow a keyword such as
// "struct". Copies with the same layout count once. The error is a *Miss if there is no layout. If a unit is
// damaged, the layouts from the other units come with the error.
func (r *Reader) Named(m *work.Meter, name string) ([]*Layout, error) {
	return r.named(m, name, types.SameLayout)
}

func (r *Reader) named(m *work.Meter, name string, relation types.Relation) ([]*Layout, error) {
	key := answerKey{name: name, relation: relation}
	return r.remember(key, func() ([]*Layout, error) {
		copies, err := r.copiesFor(m, []answerKey{key})
		if err != nil {
			return nil, err
		}
		return r.layOutCopies(m, key, copies[0].Types)
	})
}

// Prepare finds the layouts for several questions to Named or Members with one pass over the program, and remembers
// them. It fails only with a transient error.
func (r *Reader) Prepare(m *work.Meter, questions []string) error {
	var keys []answerKey
	var names []string
	seen := map[answerKey]bool{}
	for _, question := range questions {
		for _, name := range append(typesIn(question), question) {
			if key := (answerKey{name: name, relation: relationFor(question[len(name):])}); !seen[key] {
				_, name = CutKeyword(name)
				seen[key], keys, names = true, append(keys, key), append(names, name)
			}
		}
	}
	if keys == nil {
		return nil
	}
	slices.Sort(names)
	if _, err := r.names.Find(m, lookup.Types, names[0], slices.Compact(names)[1:]...); work.IsTransient(err) {
		return err
	}
	copies, err := r.copiesFor(m, keys)
	for i := 0; i < len(copies) && err == nil; i++ {
		_, err = r.remember(keys[i], func() ([]*Layout, error) { return r.layOutCopies(m, keys[i], copies[i].Types) })
		err = work.UnlessDamage(err)
	}
	return err
}

// relationFor returns the relation that tells apart the definitions of a type, given what follows its name in a question.
// Definitions with one layout may differ inside a member, where an offset or a path of several steps leads.
func relationFor(rest string) types.Relation {
	if _, text, isOffset := cutOffset(rest); isOffset {
		offset, _ := parseOffset(text) // membersAtOffset refuses a bad one
		return types.SameAt(offset)
	}
	if rest != "" && strings.ContainsAny(rest[1:], separators+indexOpeners) {
		return types.SameContents
	}
	return types.SameLayout
}

// copiesFor returns for each key the entries that may lead to a layout, less those that plainly repeat an earlier
// one. It fails only with a transient error.
func (r *Reader) copiesFor(m *work.Meter, keys []answerKey) (copies []types.Copies, _ error) {
	for _, key := range keys {
		entries, err := r.typesNamed(m, key.name)
		if work.IsTransient(err) {
			return nil, err
		}
		// The declaration of a record adds nothing, since entries holds its definitions too. That of an enum may be all there is.
		copies = append(copies, types.Copies{Relation: key.relation, Types: slices.DeleteFunc(entries, func(e program.Entry) bool {
			return !types.IsDefinition(e) && !types.IsAlias(e) && e.Tag() != dwarf.TagEnumerationType
		})})
	}
	return copies, types.DropRepeats(m, copies)
}

// layOutCopies returns the distinct layouts among the copies that copiesFor gave for a key.
func (r *Reader) layOutCopies(m *work.Meter, key answerKey, copies []program.Entry) ([]*Layout, error) {
	entries, err := r.typesNamed(m, key.name) // a remembered answer, which has the damage that the search met
	d := r.model.Deduper(m, key.relation)
	distinct, distinctErr := d.Definitions(copies, r.names.RecordedAmong)
	layouts, err := layOutAll(d, distinct, work.WorstError(err, distinctErr))
	if err != nil || len(layouts) > 0 {
		return layouts, err
	}
	return nil, r.noLayout(m, key.name, entries)
}

// NextBatch lays out the types that l.NextLayouts(match) returns.
func NextBatch(l *types.Listing, match func(name string) bool) ([]*Layout, error) {
	distinct, err := l.NextLayouts(match)
	return layOutAll(l.Deduper, distinct, err)
}

// NextShallowBatch lays out the types that l.NextOwnMembers returns, and expands no base class. A type that passes
// a limit gives a Layout with an Err.
func NextShallowBatch(l *types.Listing) ([]*Layout, error) {
	distinct, err := l.NextOwnMembers()
	return layOutAll(l.Deduper, distinct, err)
}

// layOutAll lays out the types that d found, and leaves out those that are damaged. findErr is the error
// of that search. The worst of all errors is returned.
func layOutAll(d *types.Deduper, distinct []types.Distinct, findErr error) ([]*Layout, error) {
	layouts := make([]*Layout, len(distinct))
	err := work.WorstError(findErr, d.Each(distinct, func(r *types.Reader, i int, t program.Entry) {
		b := builder{Reader: r, shallow: d.Relation() == types.SameOwnMembers}
		r.Fail(distinct[i].Err)
		if l := b.layout(t, distinct[i].Name); r.Err() == nil {
			layouts[i] = l
		} else if b.shallow && types.IsLimit(r.Err()) {
			layouts[i] = &Layout{Entry: t, Name: distinct[i].Name, Err: r.Err()}
			r.Reset()
		}
	}))
	if work.IsTransient(err) {
		return nil, err
	}
	return slices.DeleteFunc(layouts, func(l *Layout) bool { return l == nil }), err
}

// noLayout returns the error for a name whose entries, if it has any, led to no layout.
func (r *Reader) noLayout(m *work.Meter, name string, entries []program.Entry) error {
	miss := &Miss{What: "type", Name: name}
	if len(entries) > 0 {
		b := r.builder(m)
		miss.Reason = b.whyNoLayout(entries[0])
		return work.WorstError(b.Err(), miss)
	}
	typeName, err := r.typeInPath(m, name)
	if typeName != "" {
		miss.Reason = fmt.Sprintf("it is a path into the type %q", typeName)
	}
	return work.WorstError(err, miss)
}

// NearTypes returns a few names of types that are almost the given name. If there are none and
// that name is a path to a member, it tries the type at the start of the path. It ignores a +OFFSET.
func (r *Reader) NearTypes(m *work.Meter, name string) (near []string, err error) {
	name, _, _ = cutOffset(name)
	guesses := []string{name}
	if prefixes := beforeDots(name); len(prefixes) > 0 { // the type's name ends at the first dot, or in Go at a later one
		guesses = slices.Compact(append(guesses, prefixes[0], prefixes[len(prefixes)-1]))
	}
	for _, guess := range guesses {
		near, err = r.names.Near(m, guess, func(tag dwarf.Tag) bool { return naming.IsType(tag) && tag != dwarf.TagBaseType })
		if len(near) > 0 || work.IsTransient(err) {
			break
		}
	}
	return near, err
}

// typesNamed returns the entries of the types that have the given name, which may follow a keyword.
func (r *Reader) typesNamed(m *work.Meter, name string) ([]program.Entry, error) {
	keyword, name := CutKeyword(name)
	entries, err := r.names.Find(m, lookup.Types, name, typesIn(name)...) // a caller who finds no type goes on to those
	return slices.DeleteFunc(entries, func(e program.Entry) bool {
		return keyword != "" && keyword != types.Keyword(e)
	}), err
}

// typesIn returns the names of types that a question may start with, if it is a path or TYPE+OFFSET.
func typesIn(question string) []string {
	if typeName, _, ok := cutOffset(question); ok {
		return append([]string{typeName}, beforeDots(question)...)
	}
	return beforeDots(question)
}

var keywords = map[string]types.Kind{
	"struct": types.Struct, "class": types.Struct, "union": types.Union, "enum": types.Enum,
}

// CutKeyword splits a name such as "struct stat", or Fortran's "type(grid)", into the keyword and the
// rest. "class" and "type" give types.Struct. The keyword is "" if the name has none.
func CutKeyword(name string) (keyword types.Kind, rest string) {
	name = strings.TrimSpace(name)
	if inner, ok := strings.CutPrefix(name, "type("); ok && strings.HasSuffix(inner, ")") {
		return types.Struct, strings.TrimSpace(strings.TrimSuffix(inner, ")"))
	}
	end := strings.IndexFunc(name, unicode.IsSpace)
	if end < 0 {
		return "", name
	}
	keyword, rest = keywords[name[:end]], strings.TrimSpace(name[end:])
	if keyword == "" || rest[0] == '{' { // Go names an unnamed struct by its source text
		return "", name
	}
	return keyword, rest
}

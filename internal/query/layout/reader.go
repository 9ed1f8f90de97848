package layout

import (
	"cmp"
	"debug/dwarf"
	"fmt"
	"slices"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/dwarfdump/dwarfdump/internal/program"
	"github.com/dwarfdump/dwarfdump/internal/query/names"
	"github.com/dwarfdump/dwarfdump/internal/work"
)

const (
	// keptUnits is how many units a question may touch and still leave their tables decoded.
	keptUnits = 16
	// stepsPerName is ample for spelling the name of one type.
	stepsPerName = 1024
	// maxRemembered is how many answers a Reader remembers.
	maxRemembered = 1024
)

// A Miss is the error for a question that has no answer in a sound program.
type Miss struct {
	What, Name string
	Reason     string // may be empty
	Near       []string
}

func (m *Miss) Error() string { return fmt.Sprintf("%s %q was not found", m.What, m.Name) }

// A Reader answers questions about the layouts in a program. It is safe for concurrent use.
type Reader struct {
	program  *program.Program
	names    *names.Index
	oneBased work.Lazy[map[*program.Unit]bool]

	answersMu sync.Mutex
	answers   map[answerKey]*work.Lazy[[]*Layout]
}

// An answerKey is a name or an entry that was asked about.
type answerKey struct {
	name  string
	entry program.Key
}

// NewReader returns a Reader that finds definitions through index.
func NewReader(p *program.Program, index *names.Index) *Reader {
	return &Reader{program: p, names: index}
}

func (r *Reader) remember(key answerKey, compute func() ([]*Layout, error)) ([]*Layout, error) {
	r.answersMu.Lock()
	answer := r.answers[key]
	if answer == nil {
		if r.answers == nil || len(r.answers) == maxRemembered {
			r.answers = map[answerKey]*work.Lazy[[]*Layout]{}
		}
		answer = new(work.Lazy[[]*Layout])
		r.answers[key] = answer
	}
	r.answersMu.Unlock()
	return answer.Get(compute)
}

// A question is what the builders of one answer share.
type question struct {
	*Reader
	budget atomic.Int64 // in steps

	mu          sync.Mutex
	resolutions map[declarationKey]*resolution
	shapes      map[program.Key]*work.Lazy[shape]
}

func (r *Reader) newQuestion() *question {
	q := &question{Reader: r, resolutions: map[declarationKey]*resolution{}, shapes: map[program.Key]*work.Lazy[shape]{}}
	q.budget.Store(baseSteps)
	return q
}

// Of returns the layout of a type, through typedefs, qualifiers and declarations. For a
// variable, parameter or member it is that of its type.
func (r *Reader) Of(e program.Entry) (*Layout, error) {
	layouts, err := r.remember(answerKey{entry: e.Key()}, func() ([]*Layout, error) {
		b := builder{question: r.newQuestion()}
		b.begin(e, false)
		t := b.check(e.PastStub())
		switch e.Tag() {
		case dwarf.TagVariable, dwarf.TagFormalParameter, dwarf.TagMember, dwarf.TagInheritance:
			t = b.typeOf(b.check(e.Holder(dwarf.AttrType)))
		}
		name := b.spell(t, "")
		if b.err != nil {
			return nil, b.err
		}
		if !t.Valid() {
			return nil, &Miss{What: "layout of", Name: name, Reason: b.whyNone(t)}
		}
		layouts, err := b.question.layouts([]program.Entry{t})
		switch {
		case err != nil:
			return nil, err
		case len(layouts) > 1:
			return nil, fmt.Errorf("%s: %q is only declared here, and has %d different definitions", r.program.Name, name, len(layouts))
		case len(layouts) == 0:
			return nil, &Miss{What: "layout of", Name: name, Reason: b.whyNone(t)}
		}
		return layouts, nil
	})
	if err != nil {
		return nil, err
	}
	return layouts[0], nil
}

func (b *builder) whyNone(t program.Entry) string {
	if t = b.underlying(t); hasLayout(t.Tag()) {
		return "it is declared, but no unit defines it"
	}
	return "it is not a struct, class, union or enum"
}

// Named returns each distinct definition of the types with a name, which may follow a keyword
// such as "struct". If a unit is damaged, the others' come with the error.
func (r *Reader) Named(name string) ([]*Layout, error) {
	return r.remember(answerKey{name: name}, func() ([]*Layout, error) {
		found, types, err := r.find(name)
		if err != nil || len(found) > 0 {
			return found, err
		}
		miss := &Miss{What: "type", Name: name}
		if len(types) > 0 {
			b := builder{question: r.newQuestion()}
			b.begin(types[0], false)
			miss.Reason = b.whyNone(b.check(types[0].PastStub()))
		} else if typeName, _ := r.typeInPath(name); typeName != "" {
			miss.Reason = fmt.Sprintf("it is a path into the type %q", typeName)
		} else {
			miss.Near = r.suggest(name)
		}
		return nil, miss
	})
}

func (r *Reader) suggest(name string) []string {
	_, name = cutKeyword(name)
	return r.names.Suggest(name, func(tag dwarf.Tag) bool { return hasLayout(tag) || tag == dwarf.TagTypedef })
}

// find returns the layouts for a name, and the entries that have it.
func (r *Reader) find(name string) ([]*Layout, []program.Entry, error) {
	types, err := r.types(name)
	// A declaration adds nothing, since its definitions have the name too.
	defined := slices.DeleteFunc(slices.Clone(types), func(e program.Entry) bool { return !isDefinition(e) && !isAlias(e.Tag()) })
	found, buildErr := r.newQuestion().layouts(defined)
	return found, types, cmp.Or(err, buildErr)
}

func (r *Reader) types(name string) ([]program.Entry, error) {
	keyword, name := cutKeyword(name)
	types, err := r.names.Types(name, beforeDots(name)...)
	if len(types) == 0 && err == nil && strings.Contains(name, "<") {
		types, err = r.simplyNamed(name)
	}
	return slices.DeleteFunc(types, func(e program.Entry) bool { return keyword != "" && !sameKeyword(keyword, Keyword(e.Tag())) }), err
}

// simplyNamed finds the instances of templates whose names leave out their arguments.
func (r *Reader) simplyNamed(name string) ([]program.Entry, error) {
	var simple []byte
	depth := 0
	for _, c := range []byte(name) {
		switch {
		case c == '<':
			depth++
		case c == '>':
			depth--
		case depth == 0:
			simple = append(simple, c)
		}
	}
	types, err := r.names.Types(string(simple))
	b := builder{question: r.newQuestion()}
	types = slices.DeleteFunc(types, func(t program.Entry) bool {
		b.begin(t, true)
		b.budget.Add(stepsPerName)
		full := "::" + b.qualifiedName(t)
		err = cmp.Or(err, b.err)
		return full != name && !strings.HasSuffix(full, "::"+name)
	})
	return types, err
}

func cutKeyword(name string) (keyword, rest string) {
	keyword, rest, _ = strings.Cut(strings.TrimSpace(name), " ")
	rest = strings.TrimSpace(rest)
	// Go names an unnamed struct by its source text.
	if !slices.Contains([]string{"struct", "class", "union", "enum"}, keyword) || rest == "" || rest[0] == '{' {
		return "", strings.TrimSpace(name)
	}
	return keyword, rest
}

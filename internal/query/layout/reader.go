package layout

import (
	"cmp"
	"debug/dwarf"
	"fmt"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"unique"

	"github.com/dwarfdump/dwarfdump/internal/parallel"
	"github.com/dwarfdump/dwarfdump/internal/program"
	"github.com/dwarfdump/dwarfdump/internal/query/names"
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
	oneBased parallel.Lazy[map[*program.Unit]bool]

	answersMu sync.Mutex
	answers   map[answerKey]*parallel.Lazy[[]*Layout]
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
			r.answers = map[answerKey]*parallel.Lazy[[]*Layout]{}
		}
		answer = new(parallel.Lazy[[]*Layout])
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
	shapes      map[program.Key]*parallel.Lazy[shape]
}

// A shape stands for the fingerprint of a definition without its name.
type shape = unique.Handle[string]

func (r *Reader) newQuestion() *question {
	q := &question{Reader: r, resolutions: map[declarationKey]*resolution{}, shapes: map[program.Key]*parallel.Lazy[shape]{}}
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

// A copyOf is one definition of a type.
type copyOf struct {
	definition program.Key
	name       string
	shape      shape
}

// layouts returns the distinct layouts that the types lead to, in order. A large program
// repeats each type in a thousand units, so these are first compared in brief, in parallel.
func (q *question) layouts(types []program.Entry) ([]*Layout, error) {
	copies, declared, err := q.survey(types)
	more, _, moreErr := q.survey(declared)
	err = cmp.Or(err, moreErr)

	var layouts []*Layout
	b := builder{question: q}
	seen, seenPlain := map[copyOf]bool{}, map[string]bool{}
	for _, c := range append(copies, more...) {
		like := copyOf{name: c.name, shape: c.shape}
		if seen[like] {
			continue
		}
		seen[like] = true
		definition, readErr := c.definition.Unit.EntryAt(c.definition.Offset)
		if readErr == nil {
			definition, readErr = definition.Canonical()
		}
		if readErr != nil {
			return nil, readErr
		}
		b.begin(definition, false)
		l := b.layout(definition)
		if err = cmp.Or(err, b.err); b.err != nil {
			continue
		}
		l.Name = c.name
		f := fingerprint{typeName: plainTypeName}
		if len(copies)+len(more) > 1 {
			f.layout(l)
		}
		if !seenPlain[string(f.bytes)] {
			seenPlain[string(f.bytes)], layouts = true, append(layouts, l)
		}
	}
	return layouts, err
}

// survey returns the copies that the types lead to, and the definitions of those that lead
// only to a declaration.
func (q *question) survey(types []program.Entry) (copies []copyOf, declared []program.Entry, err error) {
	type batch struct {
		types       []program.Entry
		copies      []copyOf
		resolutions []*resolution
		err         error
	}
	var batches []batch
	for i, t := range types {
		if i == 0 || t.Unit != types[i-1].Unit {
			batches = append(batches, batch{})
			if t.Valid() {
				q.budget.Add(int64(t.Unit.End - t.Unit.Offset))
			}
		}
		last := &batches[len(batches)-1]
		last.types = append(last.types, t)
	}
	_ = parallel.EachWith(make([]builder, parallel.Workers()), len(batches), func(b *builder, i int) error {
		b.question = q
		batch := &batches[i]
		for _, t := range batch.types {
			b.begin(t, true)
			switch to := b.underlying(t); {
			case isDefinition(to):
				name := b.displayName(to)
				if name == "" {
					name = b.aliasName(t)
				}
				if c := (copyOf{to.Key(), name, b.shapeOf(to)}); b.err == nil {
					batch.copies = append(batch.copies, c)
				}
			case hasLayout(to.Tag()):
				batch.resolutions = append(batch.resolutions, b.resolve(to))
			}
			batch.err = cmp.Or(batch.err, b.err)
		}
		if len(batches) > keptUnits {
			batch.types[0].Unit.Release()
		}
		return nil
	})

	seen := map[*resolution]bool{}
	for _, batch := range batches {
		copies, err = append(copies, batch.copies...), cmp.Or(err, batch.err)
		for _, r := range batch.resolutions {
			if !seen[r] {
				seen[r], declared = true, append(declared, r.definitions...)
			}
		}
	}
	return copies, declared, err
}

// aliasName returns the name of the first typedef on the way from t to its underlying type.
func (b *builder) aliasName(t program.Entry) string {
	for isQualifier(t.Tag()) {
		t = b.typeOf(t)
	}
	return b.displayName(t)
}

func (b *builder) shapeOf(definition program.Entry) shape {
	if b.err != nil {
		return shape{}
	}
	b.mu.Lock()
	lazy := b.shapes[definition.Key()]
	if lazy == nil {
		lazy = new(parallel.Lazy[shape])
		b.shapes[definition.Key()] = lazy
	}
	b.mu.Unlock()
	s, err := lazy.Get(func() (shape, error) {
		l := b.layout(definition)
		if b.err != nil {
			return shape{}, b.err
		}
		f := fingerprint{bytes: b.scratch[:0]}
		f.layout(l)
		b.scratch = f.bytes
		return unique.Make(string(f.bytes)), nil
	})
	b.fail(err)
	return s
}

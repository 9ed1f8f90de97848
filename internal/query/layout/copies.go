package layout

import (
	"cmp"
	"unique"

	"github.com/dwarfdump/dwarfdump/internal/parallel"
	"github.com/dwarfdump/dwarfdump/internal/program"
	"github.com/dwarfdump/dwarfdump/internal/work"
)

// A shape stands for the fingerprint of a definition without its name.
type shape = unique.Handle[string]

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
			q.budget.Add(int64(t.Unit.End - t.Unit.Offset))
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
		lazy = new(work.Lazy[shape])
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

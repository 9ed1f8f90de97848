package addresses

import (
	"cmp"
	"slices"

	"github.com/dwarfdump/dwarfdump/internal/base/parallel"
	"github.com/dwarfdump/dwarfdump/internal/base/work"
	"github.com/dwarfdump/dwarfdump/internal/decode/pclntab"
	"github.com/dwarfdump/dwarfdump/internal/meaning/language"
	"github.com/dwarfdump/dwarfdump/internal/meaning/naming"
)

// This file finds functions by name in Go's own table.

// eachName visits the name of function i, and those of the functions that were inlined into it.
func (g *goTable) eachName(m *work.Meter, i int, visit func(pclntab.String) error) error {
	f, err := g.Function(i)
	if err != nil || !f.HasLines() {
		return err
	}
	calls, err := g.callsOf(m, i)
	err = work.WorstError(err, visit(f.Name))
	for n := 0; n < len(calls) && err == nil; n++ {
		err = visit(calls[n].Name)
	}
	return err
}

// A goHolder is a name in the table, with the functions that hold a copy of the function so named.
type goHolder struct {
	name      []byte // aliases the table
	functions []int32
}

// holders lists the names of the table's functions, inlined ones too, by their naming.IndexKey.
func (g *goTable) holders(m *work.Meter) (map[string][]*goHolder, error) {
	return g.byKey.Get(func() (map[string][]*goHolder, error) {
		err := parallel.Each(g.Len, func(i int) error { // decode the calls on every core
			_, err := g.callsOf(m, i)
			return err
		})
		byKey, byRef := map[string][]*goHolder{}, map[pclntab.String]*goHolder{}
		for i := 0; err == nil && i < g.Len; i++ {
			err = g.eachName(m, i, func(ref pclntab.String) error {
				h := byRef[ref]
				if h == nil {
					name, err := g.Bytes(ref)
					if err = work.WorstError(err, g.module.index.keep(m, work.EntryCost+len(name), goWork)); err != nil {
						return err
					}
					key := string(naming.IndexKey(name, language.Go))
					h = &goHolder{name: name}
					byRef[ref], byKey[key] = h, append(byKey[key], h)
				}
				if len(h.functions) == 0 || h.functions[len(h.functions)-1] != int32(i) {
					h.functions = append(h.functions, int32(i))
				}
				return nil
			})
		}
		return byKey, err
	})
}

// A GoMatch is what Go's own table has for a name.
type GoMatch struct {
	Searched bool       // the program has Go code that only that table describes
	Copies   []Function // of the functions that the name fits
	Sites    []Site     // the inlined calls among Copies
	NoSites  error      // why the lack of Sites proves nothing, or nil
}

// WithCopies returns found.Copies and those of others, in order of address.
func (found *GoMatch) WithCopies(others []Function) []Function {
	return inOrderOfAddress(others, found.Copies, func(f *Function) uint64 { return f.Ranges[0].Low })
}

// WithSites returns found.Sites and those of others, in order of address.
func (found *GoMatch) WithSites(others []Site) []Site {
	return inOrderOfAddress(others, found.Sites, func(s *Site) uint64 { return s.Ranges[0].Low })
}

func inOrderOfAddress[T any](sorted, more []T, address func(*T) uint64) []T {
	if len(more) > 0 {
		sorted = append(sorted, more...)
		slices.SortStableFunc(sorted, func(a, b T) int { return cmp.Compare(address(&a), address(&b)) })
	}
	return sorted
}

// GoNamed searches Go's own table for a name as a person types it, unless entries describe the Go code.
func (x *Index) GoNamed(m *work.Meter, name string) (found GoMatch, err error) {
	g, err := x.undescribedGo()
	if g == nil {
		return found, err
	}
	found.Searched, found.NoSites = true, g.CheckCalls()
	byKey, err := g.holders(m)
	if err != nil {
		return found, err
	}
	query, best := naming.NewQuery(name, false), 0
	var functions []int32
	wanted := map[string]bool{}
	for _, key := range query.Keys(language.Go) {
		for _, h := range byKey[key] {
			closeness := query.Closeness(query.MatchGo(h.name), h.name)
			if closeness > best {
				best, functions, wanted = closeness, nil, map[string]bool{}
			}
			if closeness == best && best > 0 {
				functions, wanted[string(h.name)] = append(functions, h.functions...), true
			}
		}
	}
	slices.Sort(functions)
	for _, i := range slices.Compact(functions) {
		d, err := g.describe(m, int(i), true)
		for n := 0; n < len(d.copies) && err == nil; n++ {
			f := &d.copies[n]
			if len(f.Ranges) == 0 || !wanted[f.Name] {
				continue
			}
			if found.Copies = append(found.Copies, *f); f.Inlined {
				site := Site{Ranges: f.Ranges}
				site.Frames, err = g.appendStack(m, nil, &d.function, d.calls, f.InTable.call, Position{})
				found.Sites = append(found.Sites, site)
			}
		}
		if err != nil {
			return found, err
		}
	}
	return found, nil
}

// GoNames visits the names that GoNamed searches, and reports whether it searches any table.
func (x *Index) GoNames(m *work.Meter, visit func(name []byte)) (searched bool, err error) {
	g, err := x.undescribedGo()
	if g == nil {
		return false, err
	}
	byKey, err := g.holders(m)
	for _, holders := range byKey {
		for _, h := range holders {
			visit(h.name)
		}
	}
	return true, err
}

package names

import (
	"debug/dwarf"
	"sort"

	"github.com/dwarfdump/dwarfdump/internal/decode/die"
	"github.com/dwarfdump/dwarfdump/internal/parallel"
	"github.com/dwarfdump/dwarfdump/internal/program"
)

// A position is the offset that an entry would have if the units of a space lay end to end.
type position uint64

// A space numbers the entries of some units, so that sets of them are flat arrays.
type space struct {
	units   []*program.Unit
	starts  []position // one more than the units
	startOf map[*program.Unit]position

	inlineNamespaces parallel.Lazy[map[string]bool] // by qualified name
}

func newSpace(units []*program.Unit) *space {
	s := &space{units: units, starts: make([]position, len(units)+1), startOf: make(map[*program.Unit]position, len(units))}
	for i, u := range units {
		s.startOf[u], s.starts[i+1] = s.starts[i], s.starts[i]+position(u.End-u.Offset)
	}
	return s
}

// unitAt returns the index of the unit that holds p.
func (s *space) unitAt(p position) int {
	return sort.Search(len(s.units), func(i int) bool { return p < s.starts[i+1] })
}

// A link leads from an entry to its abstract origin or specification, whose names it shares.
type link struct{ from, to position }

// A filter says whether a question is about the entries of an abbreviation.
type filter func(*die.Abbrev) bool

var (
	nameAttrs = [...]dwarf.Attr{dwarf.AttrName, dwarf.AttrLinkageName, die.AttrMIPSLinkageName}
	linkAttrs = [...]dwarf.Attr{dwarf.AttrAbstractOrigin, dwarf.AttrSpecification}
)

// A plan lists what a scan reads from the entries of one abbreviation.
type plan struct {
	abbrev       *die.Abbrev
	names, count uint8 // fields[:names] hold names, and fields[names:count] links
	fields       [len(nameAttrs) + len(linkAttrs)]die.Field
}

func newPlan(a *die.Abbrev, covers filter) plan {
	p := plan{abbrev: a}
	add := func(attrs []dwarf.Attr) {
		for _, attr := range attrs {
			if field, ok := a.Field(attr); ok {
				p.fields[p.count] = field
				p.count++
			}
		}
	}
	if covers(a) {
		add(nameAttrs[:])
		p.names = p.count
		add(linkAttrs[:])
	}
	return p
}

// A scanner passes over units for their names and links. One goroutine uses it for many
// units, and each scan overwrites what the last one found.
type scanner struct {
	plans []plan
	value die.Value

	links   []link
	crosses bool       // whether any link leaves the unit
	strays  []position // entries whose links leave the space
	err     error      // the first damage; the scan goes on where it can
}

// scan calls visit for each name and linkage name that the entries of unit i hold themselves.
func (s *scanner) scan(space *space, i int, covers filter, visit func(at position, name *die.Value) error) {
	u := space.units[i]
	defer u.Release()
	s.links, s.crosses, s.strays, s.err = s.links[:0], false, s.strays[:0], nil
	table, err := u.Abbrevs()
	if err != nil {
		s.err = err
		return
	}
	if len(s.plans) < len(table.Abbrevs) {
		s.plans = make([]plan, 2*len(table.Abbrevs))
	}
	base := space.starts[i] - position(u.Offset)
	w, v := u.NewWalker(table, u.First), &s.value
	for w.Next() {
		if w.Abbrev == nil {
			continue
		}
		// Plans are made on first use, as thousands of small units may share one large table.
		p := &s.plans[w.Abbrev.Index]
		if p.abbrev != w.Abbrev {
			*p = newPlan(w.Abbrev, covers)
		}
		for j := range p.count {
			w.Read(p.fields[j], v)
			at := base + position(w.Offset)
			switch {
			case j < p.names:
				if err := visit(at, v); err != nil {
					s.fail(u, err)
				}
			case v.Class == die.ClassUnitRef && u.Contains(u.Offset+v.Uint):
				s.links = append(s.links, link{at, space.starts[i] + position(v.Uint)})
			default:
				s.farLink(space, u, at)
			}
		}
	}
	s.fail(u, w.Err())
}

func (s *scanner) farLink(space *space, u *program.Unit, from position) {
	to, off, err := u.Target(&s.value)
	if err != nil {
		s.fail(u, err)
	} else if start, ok := space.startOf[to]; ok {
		s.links, s.crosses = append(s.links, link{from, start + position(off-to.Offset)}), s.crosses || to != u
	} else {
		s.strays = append(s.strays, from)
	}
}

func (s *scanner) fail(u *program.Unit, err error) {
	if s.err == nil && !u.Program().Tolerates(err) {
		s.err = err
	}
}

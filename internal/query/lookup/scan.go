package lookup

import (
	"debug/dwarf"
	"slices"

	"github.com/dwarfdump/dwarfdump/internal/base/parallel"
	"github.com/dwarfdump/dwarfdump/internal/base/work"
	"github.com/dwarfdump/dwarfdump/internal/decode/die"
	"github.com/dwarfdump/dwarfdump/internal/meaning/language"
	"github.com/dwarfdump/dwarfdump/internal/program"
)

// An entryID is the offset that an entry would have if the units of a numbering lay end to end.
type entryID uint64

// A numbering gives each entry of some units an entryID, so that a set of entries is a sorted array of
// integers.
type numbering struct {
	units   []*program.Unit
	starts  []entryID // the ID at which each unit starts, and then the end of the last
	startOf map[*program.Unit]entryID
}

func newNumbering(units []*program.Unit) *numbering {
	s := &numbering{units: units, starts: make([]entryID, len(units)+1)}
	s.startOf = make(map[*program.Unit]entryID, len(units))
	for i, u := range units {
		s.startOf[u], s.starts[i+1] = s.starts[i], s.starts[i]+entryID(u.End-u.Offset)
	}
	return s
}

// unitAt returns the index of the unit that holds p.
func (s *numbering) unitAt(p entryID) int {
	i, _ := slices.BinarySearch(s.starts[1:], p+1)
	return i
}

// A link leads from an entry to its abstract origin or specification, whose names it shares.
type link struct{ from, to entryID }

// A filter reports whether a scan is to look at the entries that have an abbreviation.
type filter func(*die.Abbrev) bool

func isLink(attr dwarf.Attr) bool {
	return attr == dwarf.AttrAbstractOrigin || attr == dwarf.AttrSpecification
}

func isName(attr dwarf.Attr) bool {
	return attr == dwarf.AttrName || attr == dwarf.AttrLinkageName || attr == die.AttrMIPSLinkageName
}

// A scanner passes over units for their names and links. One goroutine uses it for many
// units, and each scan overwrites what the last one found.
type scanner struct {
	skimmer die.Skimmer
	// strings says where in .debug_str a name must start for scan to pass it to its callback.
	// It excludes nothing until the callback sets it.
	strings sieve
	code    language.Code // of the unit, from keyLanguage

	links      []link
	crosses    bool      // whether any link leaves the unit
	unfollowed []entryID // entries that link into a unit outside the numbering; always candidates
	err        error     // the first damage; the scan goes on where it can
}

// newScanners returns a scanner for each worker. If stubs is set, DW_AT_signature counts as a link too.
func newScanners(covers filter, stubs bool) []scanner {
	scanners := make([]scanner, parallel.Workers())
	for i := range scanners {
		scanners[i].skimmer.Wants = func(a *die.Abbrev, attr dwarf.Attr) bool {
			return (isName(attr) || isLink(attr) || stubs && attr == dwarf.AttrSignature) && covers(a)
		}
	}
	return scanners
}

// scan calls visit for each name and linkage name that an entry of unit i holds itself, and collects the
// unit's links.
func (s *scanner) scan(all *numbering, i int, visit func(at entryID, name die.Value) error) {
	s.strings, s.links, s.crosses, s.unfollowed, s.err = nil, s.links[:0], false, s.unfollowed[:0], nil
	err := all.units[i].WithAbbrevs(func(table *die.Table) (err error) {
		if s.code, err = keyLanguage(all.units[i]); err == nil { // any sooner, the root would cost a search of the table
			s.skim(all, i, table, visit)
		}
		return err
	})
	s.err = work.WorstError(err, s.err)
}

func (s *scanner) skim(all *numbering, i int, table *die.Table, visit func(at entryID, name die.Value) error) {
	u, start := all.units[i], all.starts[i]
	for picks := range s.skimmer.Skim(&u.Unit, table) {
		if work.IsTransient(s.err) {
			return
		}
		for j := range picks {
			p := &picks[j]
			if p.Class == die.ClassStrp && s.strings.excludes(p.Uint) {
				continue
			}
			switch at := start + entryID(p.Entry-u.Offset); {
			case isName(p.Attr):
				if err := visit(at, u.Value(p)); err != nil {
					s.fail(u, err)
				}
			case p.Class == die.ClassUnitRef && u.Contains(u.Offset+p.Uint):
				s.links = append(s.links, link{at, start + entryID(p.Uint)})
			default:
				s.farLink(all, u, at, u.Value(p))
			}
		}
	}
	s.fail(u, s.skimmer.Err())
}

// farLink records a link that the fast path of skim cannot, such as one into another unit.
func (s *scanner) farLink(all *numbering, u *program.Unit, from entryID, v die.Value) {
	to, off, err := u.Target(&v)
	if err != nil {
		s.fail(u, err)
	} else if start, ok := all.startOf[to]; ok {
		s.links, s.crosses = append(s.links, link{from, start + entryID(off-to.Offset)}), s.crosses || to != u
	} else {
		s.unfollowed = append(s.unfollowed, from)
	}
}

func (s *scanner) fail(u *program.Unit, err error) {
	if err != nil && !u.Program().Tolerates(err) {
		s.err = work.WorstError(s.err, err)
	}
}

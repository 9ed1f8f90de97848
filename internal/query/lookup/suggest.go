package lookup

import (
	"bytes"
	"cmp"
	"debug/dwarf"
	"slices"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/dwarfdump/dwarfdump/internal/base/work"
	"github.com/dwarfdump/dwarfdump/internal/decode/die"
	"github.com/dwarfdump/dwarfdump/internal/meaning/language"
	"github.com/dwarfdump/dwarfdump/internal/meaning/naming"
	"github.com/dwarfdump/dwarfdump/internal/meaning/types"
)

const (
	maxSuggestions = 5
	// maxSuggestedLength keeps out names that nobody would type, and bounds the cost of each.
	maxSuggestedLength = 256
)

// Near returns a few names from the program that are like name, best first. It considers the entries whose tags
// keep accepts, or all entries if keep is nil. It scans the program. If a unit is damaged, the names of the
// others come with the error.
func (x *Index) Near(m *work.Meter, name string, keep func(dwarf.Tag) bool) ([]string, error) {
	if plain := naming.WithoutParameters(name); plain != name {
		found, err := x.distinctNames(m, []string{plain}, name, keep)
		if found != nil {
			return []string{plain}, err
		}
		if work.IsTransient(err) {
			return nil, err
		}
		name = plain
	}
	own := naming.WithoutScopes(name)
	near, lastOfPath := NewNearest(own), NewNearest(own[strings.LastIndexByte(own, '.')+1:])
	var inPaths atomic.Bool
	q := &scanRequest{covers: func(a *die.Abbrev) bool { return Everything.covers(a) && (keep == nil || keep(a.Tag)) }}
	q.wants = func(candidate []byte, code language.Code) bool {
		if naming.HasPaths(code) {
			inPaths.Store(true)
			lastOfPath.Offer(naming.IndexKey(candidate, code))
		}
		near.OfferWithTails(candidate, code)
		return false // the scan serves only to see every name
	}
	_, damage := x.scan(m, q)
	if work.IsTransient(damage) {
		return nil, damage
	}
	best := near.Names()
	if inPaths.Load() { // the words that were offered lack their scopes and their case
		best = slices.Concat(lastOfPath.Names(), best)
	} else if own == name {
		return slices.DeleteFunc(best, func(s string) bool { return s == name }), damage
	}
	best, err := x.distinctNames(m, best, name, keep) // the mistake may lie in the qualifiers, so show the right ones
	return best, work.WorstError(damage, err)
}

// distinctNames returns a few qualified names of the entries that the names in plain match, in the order of plain.
// For each of those the shortest come first. It leaves out the name missed, which the person has tried already.
func (x *Index) distinctNames(m *work.Meter, plain []string, missed string, keep func(dwarf.Tag) bool) ([]string, error) {
	var errs work.Errors
	var near Nearest // it has no target: the index in plain serves as the distance
	for i := 0; i < len(plain) && len(near.best) < maxSuggestions; i++ {
		found, err := x.Find(m, Everything, plain[i], plain[i+1:]...)
		errs.Add(err)
		for j := 0; j < len(found) && !errs.Stopped(); j++ {
			if keep != nil && !keep(found[j].Tag()) {
				continue
			}
			full, err := naming.Qualified(m, found[j], types.AppendArguments)
			if errs.Add(err); err == nil && full != "" && full != missed && len(full) <= longName {
				near.keep(nearName{full, i})
			}
		}
		if errs.Stopped() {
			return nil, errs.Err()
		}
	}
	return near.Names(), errs.Err()
}

// A Nearest keeps, of all the names that it is offered, the few that are most like a target. It is safe for
// concurrent use.
type Nearest struct {
	target []byte // in lower case

	mu   sync.Mutex
	best []nearName
}

type nearName struct {
	name     string
	distance int
}

// NewNearest returns a Nearest for names like target.
func NewNearest(target string) *Nearest { return &Nearest{target: []byte(strings.ToLower(target))} }

// Offer keeps a copy of name if it is among the best so far.
func (n *Nearest) Offer(name []byte) {
	if distance, ok := n.distance(name); ok {
		n.keep(nearName{string(name), distance})
	}
}

// OfferWithTails offers a name in a language, and also the ends of it that a person may type for it: the name without an
// import path, and its last word.
func (n *Nearest) OfferWithTails(name []byte, code language.Code) {
	n.Offer(name)
	if code != 0 {
		n.Offer(naming.WithoutGoDirectory(name))
		n.Offer(naming.IndexKey(name, code))
	}
}

func (n *Nearest) keep(offered nearName) {
	n.mu.Lock()
	defer n.mu.Unlock()
	i, found := slices.BinarySearchFunc(n.best, offered, func(a, b nearName) int {
		return cmp.Or(a.distance-b.distance, len(a.name)-len(b.name), cmp.Compare(a.name, b.name))
	})
	found = found || slices.ContainsFunc(n.best, func(kept nearName) bool { return kept.name == offered.name })
	if !found && i < maxSuggestions {
		n.best = slices.Insert(n.best[:min(len(n.best), maxSuggestions-1)], i, offered)
	}
}

// Names returns the best names that were offered, best first.
func (n *Nearest) Names() (names []string) {
	n.mu.Lock()
	defer n.mu.Unlock()
	for _, near := range n.best {
		names = append(names, near.name)
	}
	return names
}

// distance says how unlike the target a name is, ignoring case, and whether it is near enough to offer. A
// typing error ranks first, then a name that differs in its template arguments, then one that only contains
// the target.
func (n *Nearest) distance(name []byte) (distance int, near bool) {
	if len(name) == 0 || len(name) > maxSuggestedLength || len(n.target) == 0 {
		return 0, false
	}
	var buffer [maxSuggestedLength]byte
	lower := buffer[:len(name)]
	for i, c := range name {
		if 'A' <= c && c <= 'Z' {
			c += 'a' - 'A'
		}
		lower[i] = c
	}
	limit := min(1+len(n.target)/5, 3)
	if d := editDistance(n.target, lower, limit); d <= limit && d < len(n.target) {
		return d, true
	}
	if template, _, ok := bytes.Cut(lower, []byte("<")); ok {
		wanted, _, _ := bytes.Cut(n.target, []byte("<"))
		d := editDistance(wanted, template, limit)
		return d + 1, d <= limit && d < len(wanted)
	}
	const shortestPart = 3
	return limit + 2, len(n.target) >= shortestPart && bytes.Contains(lower, n.target) && !naming.IsMangled(name)
}

// editDistance counts the insertions, deletions, replacements and swaps of neighbours that turn a into b. A
// result above limit means only that the distance is above limit.
func editDistance(a, b []byte, limit int) int {
	if max(len(a)-len(b), len(b)-len(a)) > limit {
		return limit + 1
	}
	for len(a) > 0 && len(b) > 0 && a[0] == b[0] {
		a, b = a[1:], b[1:]
	}
	if len(a) == 0 || len(b) == 0 {
		return len(a) + len(b)
	}
	if limit == 0 {
		return 1
	}
	best := min(editDistance(a[1:], b[1:], limit-1), editDistance(a[1:], b, limit-1), editDistance(a, b[1:], limit-1))
	if len(a) > 1 && len(b) > 1 && a[0] == b[1] && a[1] == b[0] {
		best = min(best, editDistance(a[2:], b[2:], limit-1))
	}
	return 1 + best
}

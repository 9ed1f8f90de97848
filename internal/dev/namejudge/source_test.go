package namejudge

import (
	"fmt"
	"math/rand/v2"
	"strings"
)

// A writer makes up the source of a program.
type writer struct {
	*rand.Rand
	strings.Builder
	serial int
}

func (w *writer) pick(choices ...string) string { return choices[w.IntN(len(choices))] }

func (w *writer) line(format string, args ...any) { fmt.Fprintf(w, format+"\n", args...) }

// fresh returns a name that nothing else has. It starts with one of the stems.
func (w *writer) fresh(stems ...string) string {
	w.serial++
	return fmt.Sprint(w.pick(stems...), w.serial)
}

// A grammar gives the forms of each kind of phrase. In a form, ‹kind› stands for another phrase.
// The first form of a kind must lead to an end.
type grammar map[string][]string

// expand replaces each ‹kind› in form by a random phrase of that kind, which nests at most about depth times.
func (w *writer) expand(g grammar, form string, depth int) string {
	before, rest, found := strings.Cut(form, "‹")
	if !found {
		return form
	}
	kind, after, _ := strings.Cut(rest, "›")
	chosen := g[kind][0]
	if depth > 0 || !strings.Contains(strings.Join(g[kind], ""), "‹") {
		chosen = w.pick(g[kind]...)
	}
	return before + w.expand(g, chosen, depth-1) + w.expand(g, after, depth)
}

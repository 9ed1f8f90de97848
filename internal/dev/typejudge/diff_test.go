package typejudge

import (
	"encoding/json"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/dwarfdump/dwarfdump/internal/base/text"
	"github.com/dwarfdump/dwarfdump/internal/cli/report"
	"github.com/dwarfdump/dwarfdump/internal/dev/testenv"
)

// changedTypes returns the names of the types that --layout-diff reports, and all that it prints.
func changedTypes(t *testing.T, old, new string) (names []string, printed string) {
	var sides []report.Shapes
	for _, path := range []string{old, new} {
		shapes, err := report.ReadShapes(open(t, path), path)
		must(t, err)
		sides = append(sides, shapes)
	}
	var out strings.Builder
	w := text.NewWriter(&out, false, func(err error) { t.Error(err) })
	report.LayoutDiff(w, sides[0], sides[1], report.Format{JSON: true})
	must(t, w.Flush())
	for line := range strings.Lines(out.String()) {
		var record struct{ Name string }
		must(t, json.Unmarshal([]byte(line), &record))
		names = append(names, record.Name)
	}
	return names, out.String()
}

// buildTypes builds a program that has the types and does nothing.
func (g *generator) buildTypes(t *testing.T, c compiler) string {
	return c.build(t, g.definitions("first"), g.definitions("second")+g.keyFunctions())
}

func TestLayoutDiff(t *testing.T) {
	testenv.Seeded(t, 12, func(t *testing.T, r *rand.Rand) {
		g := newGenerator(r)
		c := g.pickCompiler()
		old := g.buildTypes(t, c)
		// The two compilers lay out some packed types differently, so a rebuild changes only the flags.
		rebuilt := g.buildTypes(t, pickCompiler(r, g.target, g.cxx, c.tool == "gcc"))
		if names, printed := changedTypes(t, old, rebuilt); names != nil {
			t.Errorf("a rebuild differs:\n%s", printed)
		}
		for range 4 {
			changed, how := g.change()
			next := g.buildTypes(t, c)
			if names, _ := changedTypes(t, old, next); !slices.Contains(names, changed.name) {
				t.Errorf("%s got %s, but the changes are to %q", changed.name, how, names)
			}
			old = next
		}
	})
}

// change changes one thing in a struct, class, union or enum that has a name. It returns the type, and what it got.
func (g *generator) change() (*cType, string) {
	for {
		t := pick(g.Rand, g.named...)
		if t.kind != record && (t.kind != enum || t.opaque) {
			continue
		}
		if how := g.changeIn(t); how != "" {
			return t, how
		}
	}
}

// changeIn changes t or one of the types that it is made of, but none that has a layout under another name.
// It returns what it did, or "" if it found nothing to do.
func (g *generator) changeIn(t *cType) string {
	switch {
	case t.kind == enum && t.elem != nil && t.name != "" && g.oneIn(2) && (t.elem.name == "int" || t.elem.name == "short"):
		t.elem = &cType{name: "unsigned " + t.elem.name}
		return "another base"
	case t.kind == enum:
		t.values = slices.Clone(t.values)
		t.values[0]++
		return "another enumerator"
	case t.kind == record:
		return g.changeRecord(t)
	case t.kind == scalar:
		return g.changeScalar(t)
	case t.kind == array && t.count != flexible && g.oneIn(2):
		t.count++
		return "a longer array"
	case t.kind == qualified && t.name == "volatile" && g.oneIn(2):
		t.kind, t.name, t.bits = scalar, t.elem.name, 0
		return "one qualifier less"
	case t.kind == function && g.oneIn(3):
		t.parameters = append(t.parameters, g.scalar())
		return "one more parameter"
	case t.kind == function && len(t.parameters) > 0 && g.oneIn(2):
		return g.changeIn(pick(g.Rand, t.parameters...))
	case t.vector != 0 || t.kind == typedef && (t.bits > 0 || t.elem.kind == record || t.elem.kind == enum):
		return "" // a bit-field may depend on it, or it names a layout
	}
	return g.changeAt(&t.elem)
}

// changeAt is changeIn for the type at a place. If that has a layout of its own, it puts a copy there that has another name.
func (g *generator) changeAt(place **cType) string {
	t := *place
	if t.name == "" || t.kind != record && t.kind != enum {
		return g.changeIn(t)
	}
	if t.kind == enum || !t.isCopyable() {
		return ""
	}
	twin := *t
	twin.name = g.name("S")
	g.named, *place = slices.Insert(g.named, slices.Index(g.named, t), &twin), &twin
	return "a type of another name"
}

// isCopyable reports whether a second definition of t would define no enumerator again.
func (t *cType) isCopyable() bool { return !strings.Contains(t.body(), " = ") }

func (g *generator) changeScalar(t *cType) string {
	for _, pair := range [][2]string{{"int", "float"}, {"unsigned", "int"}, {"short", "unsigned short"}, {"unsigned long long", "double"},
		{"char", "unsigned char"}, {"long", "long long"}, {"_Complex float", "_Complex int"}, {"_Complex double", "_Complex long long"}} {
		if i := slices.Index(pair[:], t.name); i >= 0 {
			t.name = pair[1-i]
			return t.name + " for " + pair[i]
		}
	}
	return ""
}

func (g *generator) changeRecord(t *cType) string {
	var virtual []int
	for i, b := range t.bases {
		if b.virtual {
			virtual = append(virtual, i)
		}
	}
	switch n := g.IntN(10); {
	case n == 0:
		t.fields = slices.Insert(t.fields, 0, &field{name: g.name("m"), t: g.scalar()})
		return "one more member"
	case n == 1 && t.name != "" && t.align < 128 && !t.holds(func(t *cType) bool { return t.align == 128 }):
		t.align = 128
		return "a larger alignment"
	case n < 5 && len(virtual) > 1:
		t.bases[virtual[0]], t.bases[virtual[1]] = t.bases[virtual[1]], t.bases[virtual[0]]
		return "its virtual bases in another order"
	case n == 2 && len(virtual) == 1:
		t.bases[virtual[0]].virtual = false
		return "a base that is no longer virtual"
	case len(t.fields) == 0:
		return ""
	}
	switch f := pick(g.Rand, t.fields...); {
	case f.name != "" && g.oneIn(8):
		f.name = g.name("m")
		return "a member of another name"
	case f.name != "" && f.bitField && f.bits > 1:
		f.bits--
		return "a narrower " + f.name
	case !f.bitField:
		if how := g.changeAt(&f.t); how != "" {
			return how + " in " + f.name
		}
	}
	return ""
}

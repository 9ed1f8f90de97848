package typejudge

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
)

// A generator makes up the types of one program.
type generator struct {
	*rand.Rand
	cxx     bool
	target  target
	named   []*cType // in the order of their definitions
	records []*cType // every struct, class and union, with a name or without
	serial  int
	// anonymous counts the anonymous members that are being made. C++ allows no new type inside one.
	anonymous int
}

func pick[T any](r *rand.Rand, list ...T) T { return list[r.IntN(len(list))] }

func (g *generator) oneIn(n int) bool { return g.IntN(n) == 0 }

func (g *generator) next() int {
	g.serial++
	return g.serial
}

func (g *generator) name(prefix string) string { return fmt.Sprint(prefix, g.next()) }

func (g *generator) generate(count int) {
	for range count {
		var t *cType
		switch g.IntN(10) {
		case 0:
			t = g.enum(g.name("E"))
		case 1, 2:
			t = g.typedef()
		default:
			t = g.record(g.name("S"), 0)
		}
		g.named = append(g.named, t)
	}
}

// definitions returns the source of all the types. A pointer to each makes the compiler describe it.
func (g *generator) definitions(unit string) string {
	var text strings.Builder
	for _, t := range g.named {
		text.WriteString(t.define() + t.declare("*"+unit+t.name) + ";\n")
	}
	return text.String()
}

// keyFunctions returns the definitions of the virtual functions. A compiler describes a class that has one
// only in the unit that defines it.
func (g *generator) keyFunctions() (text string) {
	for _, t := range g.named {
		if t.dynamic {
			text += fmt.Sprintf("void %s::key%[1]s() {}\n", t.name)
		}
	}
	return text
}

func (g *generator) integer() *cType {
	all := []cType{{name: "char", bits: 8}, {name: "unsigned char", bits: 8}, {name: "short", bits: 16}, {name: "unsigned short", bits: 16},
		{name: "int", bits: 32}, {name: "unsigned", bits: 32}, {name: "long", bits: g.target.bits}, {name: "unsigned long long", bits: 64}}
	return new(pick(g.Rand, all...))
}

func (g *generator) scalar() *cType {
	switch g.IntN(12) {
	case 0:
		return &cType{name: map[bool]string{true: "bool", false: "_Bool"}[g.cxx], bits: 1}
	case 1, 2:
		return &cType{name: pick(g.Rand, "float", "double", "long double")}
	case 3:
		return &cType{name: "_Complex " + pick(g.Rand, "float", "double", "long double", "int", "short", "long long")}
	case 4:
		if g.target.bits == 64 {
			return &cType{name: "__int128", bits: 128}
		}
	}
	return g.integer()
}

func (g *generator) enum(name string) *cType {
	t := &cType{kind: enum, keyword: "enum", name: name, id: g.next(), bits: 8}
	t.values = pick(g.Rand, []int64{0}, []int64{1, 100}, []int64{-1, 5}, []int64{3, 200, 70000}, []int64{0, 1 << 40})
	if t.packed = g.oneIn(4); g.cxx && g.oneIn(2) {
		t.elem, t.packed, t.values, t.opaque = g.integer(), false, []int64{0, 7}, name != "" && g.oneIn(2)
	}
	return t
}

func (g *generator) typedef() *cType {
	t := &cType{kind: typedef, name: g.name("T")}
	switch g.IntN(8) {
	case 0:
		t.elem, t.vector = g.integer(), pick(g.Rand, 8, 16, 32)
	case 1:
		t.elem, t.align = g.integer(), pick(g.Rand, 1, 2, 16)
	default:
		t.elem = g.value(1)
		t.bits = t.elem.bits
	}
	return t
}

// earlier returns a type that has been defined and that fits, or else a scalar.
func (g *generator) earlier(fits func(*cType) bool) *cType {
	found := slices.DeleteFunc(slices.Clone(g.named), func(t *cType) bool { return !fits(t) })
	if len(found) == 0 {
		return g.scalar()
	}
	return pick(g.Rand, found...)
}

func endsOpen(t *cType) bool { return t.kind == array && t.count == flexible }

// weight is about the number of scalars in t. It keeps types that hold each other from growing without bound.
func (t *cType) weight() int64 {
	sum := int64(1)
	if t.kind == array || t.kind == typedef || t.kind == qualified {
		sum = max(t.count, 1) * t.elem.weight()
	}
	for _, f := range t.fields {
		sum += f.t.weight()
	}
	for _, b := range t.bases {
		sum += b.t.weight()
	}
	return sum
}

func canBeHeld(t *cType) bool { return t.weight() < 100 && !t.holds(endsOpen) }

// value returns a type that a member can have. Types without a name nest until the depth is 3.
func (g *generator) value(depth int) *cType {
	switch n := g.IntN(20); {
	case n < 6 || depth > 3:
		return g.scalar()
	case n < 11:
		return g.earlier(canBeHeld)
	case n < 14:
		elem := g.value(depth + 1)
		for t := elem; t != nil && (t.kind == typedef || t.kind == qualified); t = t.elem {
			if t.align != 0 { // an element's size must be a multiple of its alignment
				return elem
			}
		}
		return &cType{kind: array, elem: elem, count: pick[int64](g.Rand, 0, 0, 1, 2, 3, 5, 128, 256)}
	case n == 14:
		return &cType{kind: qualified, name: "volatile", elem: g.scalar()}
	case g.cxx && g.anonymous > 0:
	case n == 15 && depth < 3:
		return g.record("", depth+1)
	case n == 16:
		return g.enum("")
	}
	return g.pointer(depth)
}

func (g *generator) pointer(depth int) *cType {
	t := &cType{kind: pointer, elem: g.earlier(func(*cType) bool { return true })}
	switch g.IntN(6) {
	case 0:
		t.elem = &cType{kind: qualified, name: "const", elem: g.scalar()}
	case 1:
		t.elem = g.value(depth + 1)
	case 2, 3:
		t.elem = &cType{kind: function, elem: g.scalar()}
		for range g.IntN(3) {
			t.elem.parameters = append(t.elem.parameters, g.scalar())
		}
	}
	if class := g.earlier(func(t *cType) bool { return t.kind == record }); g.cxx && class.kind == record && g.oneIn(3) {
		t.kind, t.name = memberPointer, class.name
	}
	return t
}

// isPlain reports whether t needs no constructor, so that a union or an anonymous struct can hold it.
func isPlain(t *cType) bool {
	return !t.holds(func(t *cType) bool { return t.dynamic || t.kind == reference })
}

func (g *generator) record(name string, depth int) *cType {
	t := &cType{kind: record, name: name, keyword: pick(g.Rand, "struct", "struct", "struct", "union")}
	g.records = append(g.records, t)
	switch g.IntN(14) {
	case 0, 1:
		t.packed = true
	case 2:
		if name != "" {
			t.pack = pick(g.Rand, 1, 2, 4, 8)
		}
	}
	if g.oneIn(10) {
		t.align = pick(g.Rand, 1, 2, 4, 16, 64)
	}
	whole := name != "" && t.keyword == "struct"
	if g.cxx && whole {
		g.makeClass(t)
	}
	for range g.IntN(7 - 2*min(depth, 2)) {
		if f := g.field(depth); whole || isPlain(f.t) {
			t.fields = append(t.fields, f)
		}
	}
	if whole {
		g.addRareField(t)
	}
	return t
}

// addRareField may give a struct a member that keeps it from being used like the others.
func (g *generator) addRareField(t *cType) {
	f := &field{name: g.name("m"), t: &cType{kind: array, elem: g.integer()}}
	switch n := g.IntN(16); {
	case n == 0 && len(t.bases) == 0 && !slices.ContainsFunc(t.fields, func(f *field) bool { return f.overlaps }):
		t.fields = append(t.fields, &field{name: g.name("m"), t: g.scalar()}) // a flexible array cannot stand alone
		f.t.count = flexible
	case n == 1:
		f.t.count = pick[int64](g.Rand, 1<<16, 1<<16+1, 1<<24)
		if g.target.bits == 64 {
			f.t.count = pick(g.Rand, f.t.count, 1<<31, 1<<31+1, 1<<32, 1<<32+1, 1<<40)
		}
		t.fields = append(t.fields, f)
		f = &field{name: g.name("m"), t: g.scalar()}
	case n == 2 && g.cxx:
		f.t.kind = reference
	default:
		return
	}
	t.fields = append(t.fields, f)
}

// makeClass gives a struct what only C++ has.
func (g *generator) makeClass(t *cType) {
	t.keyword, t.dynamic = pick(g.Rand, "struct", "class"), g.oneIn(5)
	if g.oneIn(4) {
		t.shared = len(g.named) + 1
	}
	for range pick(g.Rand, 0, 0, 1, 1, 2, 3) {
		b := base{g.earlier(func(t *cType) bool { return t.kind == record && t.keyword != "union" && canBeHeld(t) }), g.oneIn(3)}
		// A direct base that is also an indirect one could not be named.
		related := func(other base) bool { return other.t.derivesFrom(b.t) || b.t.derivesFrom(other.t) }
		if b.t.kind == record && !slices.ContainsFunc(t.bases, related) {
			t.bases, t.dynamic = append(t.bases, b), t.dynamic || b.virtual || b.t.dynamic
		}
	}
}

func (t *cType) derivesFrom(other *cType) bool {
	return t == other || slices.ContainsFunc(t.bases, func(b base) bool { return b.t.derivesFrom(other) })
}

func (g *generator) field(depth int) *field {
	f := &field{name: g.name("m")}
	switch n := g.IntN(12); {
	case n == 0 && depth < 2:
		g.anonymous++
		defer func() { g.anonymous-- }()
		return &field{t: g.record("", depth+1)}
	case n < 4:
		f.t, f.bitField = pick(g.Rand, g.integer(), g.integer(), g.earlier(func(t *cType) bool { return t.bits > 0 })), true
		if f.t.bits == 0 {
			f.t = g.integer()
		}
		if f.bits = 1 + g.IntN(f.t.bits); g.oneIn(6) {
			f.name, f.t = "", g.integer()
			f.bits = g.IntN(f.t.bits)
		}
	default:
		f.t = g.value(depth)
		f.overlaps = g.cxx && depth == 0 && f.t.kind == record && f.t.name != "" && g.oneIn(4)
		if g.oneIn(20) {
			f.align = pick(g.Rand, 1, 2, 8, 32)
		}
	}
	f.packed = g.oneIn(25)
	return f
}

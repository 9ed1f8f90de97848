package typejudge

import (
	"fmt"
	"slices"
	"strings"
)

// A measured holds what a running program says of a type that has a name.
type measured struct {
	name        string
	size, align int64
	probes      []*probe
	shared      int64 // the size of the member that C++ finds by the name "shared"; 0 if none, or several
}

// A probe is the place of one member or element in a type.
type probe struct {
	path      string // such as ".Base.m[2].x"
	bitField  bool
	leaf      bool // it has no members or elements
	virtual   bool // it lies in a virtual base, and was not measured
	inVariant bool // it lies in a variant of a Rust enum, which Data.Type leaves out

	offset, size int64 // in bytes, or in bits for a bit-field
	align        int64 // of its type
}

func (p *probe) bits() (offset, size int64) {
	if p.bitField {
		return p.offset, p.size
	}
	return 8 * p.offset, 8 * p.size
}

// A measurer writes the statements that measure types, and lists where each number that they print belongs.
type measurer struct {
	*generator
	text   strings.Builder
	places []*int64
	types  map[*cType]*measured
}

// bufferSize is the room in which a program sets a bit-field, to see which bits change.
const bufferSize = 1 << 20

const measuringTools = `
static unsigned char buffer[1 << 20] __attribute__((aligned(64)));
static void sayBits(unsigned long size) {
	unsigned long first = -1, set = 0;
	for (unsigned long i = 0; i < size; buffer[i++] = 0)
		for (int j = 0; buffer[i] && j < 8; j++)
			if (buffer[i] >> (__BYTE_ORDER__ == __ORDER_BIG_ENDIAN__ ? 7 - j : j) & 1 && !set++) first = 8 * i + j;
	say(first), say(set);
}
#ifdef __cplusplus
#define _Alignof alignof
template <class T> unsigned long sizeOfShared(T *p) { if constexpr (requires { p->shared; }) return sizeof p->shared; return 0; }
#endif
`

// say makes the program print the value of a question, in which $1 stands for the subject.
func (m *measurer) say(place *int64, question, subject string) {
	fmt.Fprintf(&m.text, "say(%s);\n", strings.ReplaceAll(question, "$1", subject))
	m.places = append(m.places, place)
}

// measureAll returns the function that measures each type with a name that has a layout.
func (m *measurer) measureAll() string {
	for _, t := range m.named {
		if kind := t.under().kind; kind != record && kind != enum {
			continue
		}
		found := &measured{name: t.name}
		m.types[t] = found
		fmt.Fprintf(&m.text, "{ %s = (%s)buffer;\n", t.declare("*p"), t.declare("*"))
		m.say(&found.size, "sizeof($1)", "*p")
		m.say(&found.align, "_Alignof($1)", t.declare(""))
		if m.cxx {
			m.say(&found.shared, "sizeOfShared($1)", "p")
		}
		m.members(t, t.under(), probe{}, "(*p)")
		m.text.WriteString("}\n")
	}
	return measuringTools + "static void measure(void) {\n" + m.text.String() + "}\n"
}

// members adds probes to the type outer for the members of t. The expression gives the object of the type t,
// and at says how it is reached.
func (m *measurer) members(outer, t *cType, at probe, expression string) {
	if t.shared != 0 {
		m.member(outer, &field{name: "shared", t: &cType{kind: array, count: int64(t.shared), elem: &cType{}}}, at, expression)
	}
	for _, f := range t.fields {
		m.member(outer, f, at, expression)
	}
	for _, b := range t.bases {
		inBase := probe{path: at.path + "." + b.t.name, virtual: at.virtual || b.virtual}
		m.members(outer, b.t, inBase, fmt.Sprintf("(*(%s *)&%s)", b.t.name, expression))
	}
}

func (m *measurer) member(outer *cType, f *field, at probe, expression string) {
	inner := probe{path: at.path + "." + f.name, virtual: at.virtual}
	switch {
	case f.name == "" && !f.bitField:
		m.members(outer, f.t, at, expression)
	case f.name == "" || f.t.kind == reference: // neither has an address
	case !f.bitField:
		m.object(outer, f.t, inner, expression+"."+f.name)
	case at.virtual:
		m.types[outer].probes = append(m.types[outer].probes, &inner)
	case 64*outer.weight() < bufferSize && !outer.holds(endsOpen):
		inner.bitField, inner.leaf = true, true
		fmt.Fprintf(&m.text, "%s.%s = (%s)minusOne; sayBits(sizeof *p);\n", expression, f.name, f.t.declare(""))
		m.places, m.types[outer].probes = append(m.places, &inner.offset, &inner.size), append(m.types[outer].probes, &inner)
	}
}

// object adds a probe for a member or an element of the type t, and for some of what it holds.
func (m *measurer) object(outer, t *cType, p probe, expression string) {
	under := t.under()
	p.leaf = under.kind != array && under.kind != record && under.vector == 0
	m.types[outer].probes = append(m.types[outer].probes, &p)
	if !p.virtual {
		m.say(&p.offset, "(unsigned long)((char *)&$1 - (char *)p)", expression)
		if endsOpen(under) {
			m.say(&p.align, "_Alignof(__typeof__($1[0]))", expression)
		} else {
			m.say(&p.align, "_Alignof(__typeof__($1))", expression)
			m.say(&p.size, "sizeof $1", expression)
		}
	}
	switch {
	case len(m.types[outer].probes) > 60:
	case under.kind == record:
		m.members(outer, under, p, expression)
	case under.kind == array && under.count != 0:
		for _, i := range slices.Compact([]int64{m.Int64N(max(under.count, 1)), max(under.count-1, 0)}) {
			index := fmt.Sprintf("[%d]", i)
			m.object(outer, under.elem, probe{path: p.path + index, virtual: p.virtual}, expression+index)
		}
	}
}

package typejudge

import (
	"fmt"
	"math/rand/v2"
	"path/filepath"
	"strings"
	"testing"

	"github.com/dwarfdump/dwarfdump/internal/dev/testenv"
	"github.com/dwarfdump/dwarfdump/loader"
)

// A rustType is a type of Rust, with an expression that makes a value of it.
type rustType struct {
	name, value string
	inner       []string // paths to some of what it holds, such as ".a[1]"
	aligned     bool     // it is or holds a type with repr(align), which a packed type may not
	weight      int
}

// A rustProgram makes up types, and the statements that measure them.
type rustProgram struct {
	*generator
	types       []rustType
	items, main strings.Builder
	measured    []*measured
	places      []*int64
}

func (p *rustProgram) value(depth int) rustType {
	switch n := p.IntN(10); {
	case n < 3 && len(p.types) > 0:
		if t := pick(p.Rand, p.types...); t.weight < 50 {
			return t
		}
	case n == 3 && depth < 2:
		t, count := p.value(depth+1), pick(p.Rand, 0, 1, 3, 256)
		if t.weight*count > 2000 { // the program's stack would overflow
			count = 3
		}
		list := rustType{fmt.Sprintf("[%s; %d]", t.name, count), fmt.Sprintf("[%s; %d]", t.value, count), nil, t.aligned, t.weight * count}
		if count > 0 {
			list.inner = within(fmt.Sprintf("[%d]", count-1), t)
		}
		return list
	case n == 4 && depth < 2:
		a, b := p.value(depth+1), p.value(depth+1)
		return rustType{fmt.Sprintf("(%s, %s)", a.name, b.name), fmt.Sprintf("(%s, %s)", a.value, b.value),
			append(within(".0", a), within(".1", b)...), a.aligned || b.aligned, a.weight + b.weight}
	case n == 5 && depth < 2:
		t := p.value(depth + 1)
		return rustType{"Option<" + t.name + ">", "None", nil, t.aligned, t.weight}
	}
	t := pick(p.Rand, [][2]string{{"u8", "1"}, {"i16", "1"}, {"u32", "1"}, {"usize", "1"}, {"i128", "1"}, {"f32", "1.0"}, {"f64", "1.0"},
		{"bool", "true"}, {"char", "'a'"}, {"()", "()"}, {"&'static u8", "&1"}, {"&'static str", `""`}, {"fn()", "main"}}...)
	return rustType{name: t[0], value: t[1], weight: 1}
}

// within returns the path of one step to a value of the type t, and a few that go on from there.
func within(step string, t rustType) []string {
	paths := []string{step}
	for _, path := range t.inner[:min(len(t.inner), 4)] {
		paths = append(paths, step+path)
	}
	return paths
}

// fields makes up the fields of a struct, a union or a variant, and adds them to the type t. It returns their
// declarations and their initializers.
func (p *rustProgram) fields(t *rustType, least int) (names, declarations, values []string) {
	for range least + p.IntN(5) {
		name, f := p.name("m"), p.value(0)
		names, declarations, values = append(names, name), append(declarations, name+": "+f.name), append(values, name+": "+f.value)
		t.inner, t.aligned, t.weight = append(t.inner, within("."+name, f)...), t.aligned || f.aligned, t.weight+f.weight
	}
	return names, declarations, values
}

// measure makes the program print where a place lies in the variable v.
func (p *rustProgram) measure(m *measured, path, place string) {
	found := &probe{path: path}
	fmt.Fprintf(&p.main, "place(addr_of!(v), addr_of!(%s));\n", place)
	m.probes, p.places = append(m.probes, found), append(p.places, &found.offset, &found.size)
}

func (p *rustProgram) addType() {
	t := rustType{name: p.name("S")}
	m := &measured{name: t.name}
	fmt.Fprintf(&p.main, "say(size_of::<%s>()); say(align_of::<%[1]s>());\n", t.name)
	p.measured, p.places = append(p.measured, m), append(p.places, &m.size, &m.align)
	keyword, repr := pick(p.Rand, "struct", "struct", "union", "enum"), pick(p.Rand, "", "", "C", "align(32)", "C, align(2)")
	var body []string
	if keyword == "enum" {
		body, repr = p.variants(&t, m), pick(p.Rand, repr, repr, "u8", "i64")
		if len(m.probes) == 0 && strings.Contains(repr, "align") { // rustc would record the size of the discriminant
			repr = ""
		}
	} else {
		var values []string
		if _, body, values = p.fields(&t, map[string]int{"union": 1}[keyword]); keyword == "union" {
			values = values[:1]
		}
		t.value = fmt.Sprintf("%s { %s }", t.name, strings.Join(values, ", "))
		fmt.Fprintf(&p.main, "let v = %s;\n", t.value)
		for _, path := range t.inner {
			p.measure(m, path, "v"+path)
		}
		if !t.aligned && p.oneIn(4) {
			repr = pick(p.Rand, "packed", "C, packed", "packed(2)", "C, packed(4)")
		}
	}
	t.aligned = t.aligned || strings.Contains(repr, "align")
	fmt.Fprintf(&p.items, "#[derive(Clone, Copy)] #[repr(%s)] %s %s { %s }\n", repr, keyword, t.name, strings.Join(body, ", "))
	p.types = append(p.types, t)
}

// variants makes up the variants of an enum, and measures the fields of each in a value that holds it.
func (p *rustProgram) variants(t *rustType, m *measured) (body []string) {
	for range 1 + p.IntN(4) {
		variant := p.name("V")
		names, declarations, values := p.fields(t, 0)
		body = append(body, fmt.Sprintf("%s { %s }", variant, strings.Join(declarations, ", ")))
		t.value, t.inner = fmt.Sprintf("%s::%s { %s }", t.name, variant, strings.Join(values, ", ")), nil
		fmt.Fprintf(&p.main, "let v = %s; if let %s::%s { %s } = &v {\n", t.value, t.name, variant, strings.Join(names, ", "))
		for _, name := range names {
			p.measure(m, "."+variant+"."+name, "*"+name)
		}
		p.main.WriteString("}\n")
	}
	return body
}

const rustTools = `#![allow(warnings)]
use std::{io::Write, mem::{align_of, size_of}, ptr::addr_of};
fn say(n: usize) { std::io::stdout().write_all(&(n as u64).to_ne_bytes()).unwrap() }
fn place<O, T>(outer: *const O, inner: *const T) { say(inner as usize - outer as usize); say(size_of::<T>()) }
`

func TestRust(t *testing.T) {
	testenv.Seeded(t, 2, func(t *testing.T, r *rand.Rand) {
		p := &rustProgram{generator: &generator{Rand: r}}
		for range 40 {
			p.addType()
		}
		// rustc describes a variable of no size only if some code follows it.
		source := rustTools + p.items.String() + "fn main() { unsafe {\n" + p.main.String() + "say(0); } std::io::stdout().flush().unwrap() }\n"
		script := "rustc -g main.rs" + pick(r, "", " -Csplit-debuginfo=unpacked", " -Ccodegen-units=1")
		path := filepath.Join(build(t, script, map[string]string{"main.rs": source}, "rustc"), "main")
		amd64.run(t, path, p.places)

		f := open(t, path)
		for _, want := range p.measured {
			want.name = "main::" + want.name
			for _, probe := range want.probes {
				probe.inVariant = strings.HasPrefix(probe.path, ".V")
				probe.leaf = probe.size > 0 && isScalar(t, f, want.name+probe.path)
			}
			l := judge(t, f, want)
			if align, err := (loader.Type{Entry: l.Entry}).Alignment(); align != want.align {
				t.Errorf("%s has the alignment %d and the error %v, want %d", want.name, align, err, want.align)
			}
		}
	})
}

func isScalar(t *testing.T, f *loader.File, path string) bool {
	members, err := f.MembersAt(path)
	must(t, err)
	return loader.Type{Entry: members[0].Type}.Kind() == loader.BaseType
}

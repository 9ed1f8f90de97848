//go:build linux && amd64

package valuejudge

import (
	"fmt"
	"strings"
)

// cLanguage writes C, or C++.
type cLanguage struct {
	plusPlus bool
	inputs   []string
}

// The floating-point numbers have so few digits that no build rounds them.
func (*cLanguage) scalars() []scalar {
	all := []scalar{
		{"float", "%[2]d.5f", float}, {"double", "%[2]d.25", float}, {"long double", "%[2]d.75L", other},
		{"_Bool", "(%[3]d > 0)", other}, {"void *", "(void *)(size_t)%[1]dULL", other}, {"enum colour", "(enum colour)%[3]d", other},
		{"widest", "(widest)(~(widest)%[1]dULL * 1ULL << 7)", integer},
	}
	for _, name := range []string{"signed char", "unsigned char", "short", "unsigned short", "int", "int", "unsigned", "long", "unsigned long long"} {
		all = append(all, scalar{name, "(" + name + ")%[1]dULL", integer})
	}
	return all
}

const unoptimised = "UNOPTIMISED"

func (*cLanguage) attributes(f *function, choice int) string {
	switch {
	case choice == 0:
		return unoptimised
	case choice < 4:
		return "OPAQUE"
	case choice < 7 || f.recursive || f.variadic:
		return "static __attribute__((noinline))"
	case choice < 9:
		return "static"
	}
	return "static inline __attribute__((always_inline))"
}

func depthOf(f *function) string {
	if f.recursive {
		return "depth"
	}
	return "0"
}

func (c *cLanguage) input(p *program, f *function, t *dataType) string {
	name := fmt.Sprint("in", len(c.inputs))
	c.inputs = append(c.inputs, fmt.Sprintf("%s volatile %s[] = {(%[1]s)%[3]s, (%[1]s)%[4]s};", t.name, name, p.constant(t), p.constant(t)))
	return fmt.Sprintf("%s[%s]", name, depthOf(f))
}

func (*cLanguage) derive(p *program, t *dataType, x string) string {
	if t.kind == float {
		return fmt.Sprintf(pick(p, "(%s)%s", "(%s)-%s", "(%s)(%s * 2)"), t.name, x)
	}
	return fmt.Sprintf(pick(p, "(%s)%s", "(%s)(%s + 77ULL)", "(%s)(%s * 5U)", "(%s)(%s >> 3)", "(%s)~%s", "(%s)(%s ^ 0x55)", "(%s)((int)%s / 7)"), t.name, x)
}

func (c *cLanguage) compose(t *dataType, part func(*dataType) string) string {
	if t.kind != 0 {
		return part(t)
	}
	if t.isClass { // it has constructors, so it is made from a struct with the same members
		return fmt.Sprintf("%s((%[1]s::Plain)%s)", t.name, c.initialiser(t, part))
	}
	return fmt.Sprintf("((%s)%s)", t.name, c.initialiser(t, part))
}

func (*cLanguage) initialiser(t *dataType, part func(*dataType) string) string {
	var parts []string
	for _, l := range t.leaves("") {
		parts = append(parts, fmt.Sprintf("(%s)%s", l.name, part(l.dataType)))
	}
	return "{" + strings.Join(parts, ", ") + "}"
}

func declarator(t *dataType, name string) string {
	switch {
	case t.element != nil:
		return fmt.Sprintf("%s %s[%d]", t.element.name, name, t.length)
	case t.bits > 0:
		return fmt.Sprintf("%s %s : %d", t.name, name, t.bits)
	}
	return t.name + " " + name
}

func (c *cLanguage) declare(p *program, v *variable, value func(*dataType) string) []string {
	text := declarator(v.dataType, v.name())
	v.isDynamic = v.element != nil && p.oneIn(2)
	v.byParts = v.isDynamic || v.kind == 0 && p.oneIn(2)
	switch {
	case v.isDynamic:
		text = fmt.Sprintf("%s %s[yes * %d]", v.element.name, v.name(), v.length)
	case p.oneIn(15):
		text, v.escapes = text+" __attribute__((aligned(64)))", true
	}
	switch {
	case v.element != nil && !v.byParts:
		return []string{text + " = " + c.initialiser(v.dataType, value) + ";"}
	case !v.byParts:
		return []string{text + " = " + c.compose(v.dataType, value) + ";"}
	}
	v.set = v.set[:len(v.set)-p.IntN(min(2, len(v.set)))]
	lines := []string{text + ";"}
	for _, l := range v.set {
		lines = append(lines, v.name()+l.path+" = "+value(l.dataType)+";")
	}
	return lines
}

func (*cLanguage) announce(v *variable) (lines []string) {
	mask, slot := "", fmt.Sprintf("%d + %s", v.slot(0), depthOf(v.function))
	for _, l := range v.set {
		if l.bits > 0 {
			mask += "m" + l.path + " = -1;"
		} else {
			mask += "ONES(m" + l.path + ")"
		}
	}
	if v.escapes {
		lines = append(lines, "ESCAPE("+v.name()+");")
	}
	if !v.parameter {
		lines = append(lines, "passed["+slot+"] = 1;")
	}
	return append(lines, fmt.Sprintf("SHOW(%s, %s, %s)", slot, v.name(), mask))
}

func (*cLanguage) use(v *variable, part leaf) string {
	switch {
	case part.name == "long double":
		return "float_sink = " + v.name() + part.path + ";"
	case v.escapes:
		return "ESCAPE(" + v.name() + ");"
	}
	return "sink = (long long)" + v.name() + part.path + ";"
}

func (*cLanguage) call(p *program, callee *function, arguments []string) string {
	name, list := callee.name, strings.Join(arguments, ", ")
	if callee.variadic {
		list += ", 1.5, 2"
	}
	if callee.attributes == "OPAQUE" && p.oneIn(3) {
		return fmt.Sprintf("{ __typeof__(%s) *volatile pointer = %[1]s; pointer(%s); }", name, list)
	}
	return name + "(" + list + ");"
}

func (*cLanguage) block(p *program) string {
	return pick(p, "{", "if (yes) {", "for (int i = 0; i < yes; i++) {", "if (__builtin_expect(yes, 0)) {")
}

func (*cLanguage) ifDepth(depth int) string { return fmt.Sprintf("if (depth == %d) {", depth) }

func (*cLanguage) filler(p *program) string {
	return pick(p, "{ char *room = (char *)__builtin_alloca(yes * 40); ESCAPE(*room); }", "{ char room[300]; ESCAPE(room); }",
		"write(1, 0, 0);", "if (!yes) _exit(1);")
}

func (c *cLanguage) source(p *program) string {
	lines := append([]string{`#include "support.h"`}, c.inputs...)
	for _, t := range p.structs {
		members := ""
		for i, field := range t.fields {
			members += declarator(field, fmt.Sprint("m", i)) + "; "
		}
		if t.isClass {
			const copies = "{ __builtin_memcpy((void *)this, &from, sizeof from); }"
			members += fmt.Sprintf("struct Plain { %s }; %s() = default; %[2]s(Plain from) %s %[2]s(const %[2]s &from) %[3]s ", members, t.name, copies)
		}
		lines = append(lines, fmt.Sprintf("typedef struct %s { %s} %[1]s;", t.name, members))
	}
	for _, f := range p.functions {
		var parameters []string
		if f.recursive {
			parameters = append(parameters, "int depth")
		}
		for _, v := range f.parameters {
			parameters = append(parameters, declarator(v.dataType, v.name()))
		}
		if f.variadic {
			parameters = append(parameters, "...")
		}
		head := fmt.Sprintf("%s void %s(%s)", f.attributes, f.name, strings.Join(parameters, ", "))
		if f.name == "main" {
			head = "int main(void)"
		}
		body := f.body
		if f.exits {
			head, body = "__attribute__((noreturn)) "+head, append(body, "finish();")
		}
		separator := pick(p, "\n", "\n", "\n", " ") // a function may be on one line
		lines = append(lines, head+pick(p, " ", separator)+"{"+separator+strings.Join(body, separator)+separator+"}")
	}
	return strings.Join(lines, "\n") + "\n"
}

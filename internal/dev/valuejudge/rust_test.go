//go:build linux && amd64

package valuejudge

import (
	"fmt"
	"strings"
)

// rust writes Rust.
type rust struct{ inputs []string }

func (*rust) scalars() []scalar {
	all := []scalar{
		{"f32", "(%[2]d.5f32)", float}, {"f64", "(%[2]d.25f64)", float},
		{"bool", "(%[3]d > 0)", other}, {"char", "(%[3]du8 as char)", other}, {"i128", "(!%[1]di128 << 37)", integer},
	}
	for _, name := range []string{"i8", "u8", "i16", "u16", "i32", "u32", "i64", "usize"} {
		all = append(all, scalar{name, "(%[1]du64 as " + name + ")", integer})
	}
	return all
}

func (*rust) attributes(f *function, choice int) string {
	switch {
	case choice < 2:
		return `#[no_mangle] #[inline(never)] pub extern "C"`
	case choice < 7 || f.recursive:
		return "#[inline(never)]"
	case choice < 9:
		return ""
	}
	return "#[inline(always)]"
}

func (r *rust) input(p *program, f *function, t *dataType) string {
	name := fmt.Sprint("in", len(r.inputs))
	r.inputs = append(r.inputs, fmt.Sprintf("static %s: [%s; 2] = [%s, %s];", name, t.name, p.constant(t), p.constant(t)))
	return fmt.Sprintf("load!(%s[%s])", name, depthOf(f))
}

func (*rust) derive(p *program, t *dataType, x string) string {
	if t.kind == float {
		return fmt.Sprintf(pick(p, "(%s as %s)", "(-%s as %s)", "((%s * 2.0) as %s)"), x, t.name)
	}
	return fmt.Sprintf(pick(p, "(%s as %s)", "((%s + 77) as %s)", "((%s * 5) as %s)", "((%s >> 3) as %s)", "(!%s as %s)", "((%s / 7) as %s)"), x, t.name)
}

func (r *rust) compose(t *dataType, part func(*dataType) string) string {
	if t.kind != 0 {
		return part(t)
	}
	var parts []string
	for range t.length {
		parts = append(parts, r.compose(t.element, part))
	}
	for i, field := range t.fields {
		parts = append(parts, fmt.Sprintf("m%d: %s", i, r.compose(field, part)))
	}
	if t.element != nil {
		return "[" + strings.Join(parts, ", ") + "]"
	}
	return t.name + " { " + strings.Join(parts, ", ") + " }"
}

func rustType(t *dataType) string {
	if t.element != nil {
		return fmt.Sprintf("[%s; %d]", t.element.name, t.length)
	}
	return t.name
}

func (r *rust) declare(_ *program, v *variable, value func(*dataType) string) []string {
	return []string{fmt.Sprintf("let %s: %s = %s;", v.name(), rustType(v.dataType), r.compose(v.dataType, value))}
}

func (*rust) announce(v *variable) (lines []string) {
	parts, slot := "", fmt.Sprintf("%d + %s", v.slot(0), depthOf(v.function))
	for _, l := range v.set {
		parts += ", " + v.name() + l.path
	}
	if v.escapes {
		lines = append(lines, "black_box(&"+v.name()+");")
	}
	if !v.parameter {
		lines = append(lines, "store!(passed["+slot+"], 1);")
	}
	return append(lines, fmt.Sprintf("show!(%s, %s%s);", slot, v.name(), parts))
}

func (*rust) use(v *variable, part leaf) string {
	if v.escapes {
		return "black_box(&" + v.name() + ");"
	}
	return "store!(sink, " + v.name() + part.path + " as i64);"
}

func (*rust) call(_ *program, callee *function, arguments []string) string {
	return callee.name + "(" + strings.Join(arguments, ", ") + ");"
}

func (*rust) block(p *program) string { return pick(p, "{", "if load!(yes) {") }

func (*rust) ifDepth(depth int) string { return fmt.Sprintf("if depth == %d {", depth) }

func (*rust) filler(p *program) string {
	return pick(p, "black_box(&core::mem::MaybeUninit::<[u8; 9000]>::uninit());", "unsafe { write(1, 0 as _, 0); }", "if !load!(yes) { panic!(); }")
}

func (r *rust) source(p *program) string {
	lines := r.inputs
	for _, t := range p.structs {
		members := ""
		for i, field := range t.fields {
			members += fmt.Sprintf("m%d: %s, ", i, rustType(field))
		}
		lines = append(lines, fmt.Sprintf("#[derive(Clone, Copy)] %s pub struct %s { %s}", pick(p, "", "", "#[repr(C)]", "#[repr(align(32))]"), t.name, members))
	}
	for _, f := range p.functions {
		var parameters []string
		if f.recursive {
			parameters = append(parameters, "depth: usize")
		}
		for _, v := range f.parameters {
			parameters = append(parameters, v.name()+": "+v.dataType.name)
		}
		head, body := fmt.Sprintf("%s fn %s(%s)", f.attributes, f.name, strings.Join(parameters, ", ")), f.body
		if f.name == "main" {
			head = `#[no_mangle] extern "C" fn main()`
		}
		if f.exits {
			head, body = head+" -> !", append(body, "finish()")
		}
		lines = append(lines, head+" {\n"+strings.Join(body, "\n")+"\n}")
	}
	return strings.Join(lines, "\n") + "\n"
}

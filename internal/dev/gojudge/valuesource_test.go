//go:build linux && amd64

package gojudge

import (
	"fmt"
	"math/rand/v2"
	"strings"
)

// A valueUse is what a generated function does with a variable. It decides what the compiler keeps of it.
type valueUse int

const (
	usedWhole valueUse = iota
	usedInPart
	unused
	addressTaken
	escapes
	reassigned // it gets the value of another parameter, on a path that is never taken
	blank
	valueUses
)

type valueRole int

const (
	valueParameter valueRole = iota
	valueLocal
	valueResult
)

// A valueVariable is a variable of a generated function.
type valueVariable struct {
	name      string // also that of the field which holds its value
	dwarfName string
	valueType
	use  valueUse
	role valueRole
	// inGenericClosure says that a dictionary, of which the file says nothing, may come before the parameter.
	inGenericClosure bool
}

// A valueType is a type as source text.
type valueType struct {
	text string
	part string // a format that makes an expression for some part of a value
}

// A valueFunction is one generated function.
type valueFunction struct {
	name      string // such as "f7", or "f7.func1" for a closure
	variables []valueVariable
}

// A valueGenerator writes functions with random parameters, and the code that calls them.
type valueGenerator struct {
	*rand.Rand
	source, calls strings.Builder
	functions     []valueFunction
}

var valueBasicTypes = []valueType{
	{"bool", "%s"}, {"int8", "%s"}, {"uint8", "%s"}, {"int16", "%s"}, {"uint16", "%s"}, {"int32", "%s"}, {"uint32", "%s"},
	{"int64", "int32(%s)"}, {"uint64", "uint32(%s >> 32)"}, {"int", "%s"}, {"uintptr", "%s"},
	{"float32", "%s"}, {"float64", "%s"}, {"complex64", "imag(%s)"}, {"complex128", "real(%s)"},
	{"string", "len(%s)"}, {"[]byte", "cap(%s)"}, {"[]string", "len(%s)"}, {"error", "%s == nil"}, {"interface{}", "%s == nil"},
	{"*int", "%s"}, {"map[int]int", "%s"}, {"chan int", "%s"}, {"func()", "%s"},
	{"struct{}", "%s"}, {"[0]int64", "%s"}, {"atomic.Int64", "%s"},
}

func (g *valueGenerator) newType(depth int) valueType {
	switch n := g.IntN(10); {
	case depth > 2 || n < 5+depth:
		return valueBasicTypes[g.IntN(len(valueBasicTypes))]
	case n == 9:
		count, elem := []int{0, 1, 1, 1, 2, 3}[g.IntN(6)], g.newType(depth+1)
		if count == 0 {
			return valueType{"[0]" + elem.text, "%s"}
		}
		return valueType{fmt.Sprintf("[%d]%s", count, elem.text), fmt.Sprintf(elem.part, "%s[0]")}
	}
	t, count := valueType{text: "struct{"}, 1+g.IntN(5)
	chosen := g.IntN(count)
	for i := range count {
		field, name := g.newType(depth+1), fmt.Sprint("F", i)
		if i == chosen {
			t.part = fmt.Sprintf(field.part, "%s."+name)
		} else if g.IntN(20) == 0 {
			name = "_"
		}
		t.text += name + " " + field.text + "; "
	}
	t.text += "}"
	return t
}

// generateValues returns the source of count functions, and what they declare.
func generateValues(seed uint64, count int) (string, []valueFunction) {
	g := &valueGenerator{Rand: rand.New(rand.NewPCG(seed, 0))}
	g.source.WriteString("package main\nimport (\"sync/atomic\"; \"unsafe\")\nvar _ atomic.Int64\n")
	for id := range count {
		g.function(id)
	}
	return g.source.String() + "func callAll() {\n" + g.calls.String() + "}\n", g.functions
}

// variables returns a function's parameters, of which there are often more than registers, and then its
// locals and results.
func (g *valueGenerator) variables() (all []valueVariable) {
	for i := range 1 + g.IntN([]int{3, 6, 14}[g.IntN(3)]) {
		v := valueVariable{name: fmt.Sprint("P", i), valueType: g.newType(0), use: valueUse(g.IntN(int(valueUses)))}
		if g.IntN(3) == 0 || v.use == reassigned && i < 2 {
			v.use = usedWhole
		}
		if v.use == reassigned {
			v.valueType = all[i-1].valueType
			if all[i-1].use == blank {
				all[i-1].use = unused
			}
		}
		all = append(all, v)
	}
	for i := range g.IntN(3) {
		use := []valueUse{usedWhole, usedInPart, addressTaken}[g.IntN(3)]
		all = append(all, valueVariable{name: fmt.Sprint("L", i), valueType: g.newType(0), use: use, role: valueLocal})
	}
	for i := range g.IntN(3) {
		use := []valueUse{unused, addressTaken, escapes}[g.IntN(3)]
		all = append(all, valueVariable{name: fmt.Sprint("R", i), valueType: g.newType(0), use: use, role: valueResult})
	}
	return all
}

// function writes a function, a method or a closure, which may be generic, or inlined somewhere too.
func (g *valueGenerator) function(id int) {
	all := g.variables()
	isClosure, isGeneric, isInlined := g.IntN(10) == 0, g.IntN(5) == 0, g.IntN(4) == 0
	isMethod := !isClosure && g.IntN(4) == 0
	in, receiver := fmt.Sprint("in", id), fmt.Sprint("T", id)
	var typeParameter, typeArgument string
	if isGeneric {
		typeParameter, typeArgument = "[X any]", "["+g.newType(0).text+"]"
	}
	if isMethod {
		fmt.Fprintf(&g.source, "type %s%s struct{ F %s }\n", receiver, typeParameter, all[0].text)
		all[0].valueType = valueType{receiver + typeArgument, fmt.Sprintf(all[0].part, "%s.F")}
	}
	generic := -1 // the parameter whose type is X, or the generic receiver
	if isGeneric && !isClosure {
		generic = 0
		if all[0].use == usedWhole || all[0].use == usedInPart {
			all[0].use = addressTaken
		}
		if !isMethod {
			typeArgument = "[" + all[0].text + "]"
		}
	}

	var fields, parameters, arguments, results []string
	var before, after string
	for i := range all {
		v := &all[i]
		v.dwarfName, v.inGenericClosure = v.name, isClosure && isGeneric
		declared, text := v.name, v.text
		if v.use == blank {
			position := i
			if generic == 0 && (!isMethod || i > 0) {
				position++ // for the dictionary
			}
			declared, v.dwarfName = "_", fmt.Sprint("~p", position)
		}
		if i == generic {
			if text = "X"; isMethod {
				text = receiver + "[X]"
			}
		}
		fields = append(fields, v.name+" "+v.text)
		switch v.role {
		case valueParameter:
			parameters, arguments = append(parameters, declared+" "+text), append(arguments, in+"."+v.name)
		case valueLocal:
			before += fmt.Sprintf("%s := %s.%[1]s\n", v.name, in)
		case valueResult:
			results, before = append(results, v.name+" "+text), before+fmt.Sprintf("%s = %s.%[1]s\n", v.name, in)
		}
		switch v.use {
		case usedWhole:
			after += fmt.Sprintf("out%d.%s = %[2]s\n", id, v.name)
		case usedInPart:
			fmt.Fprintf(&g.source, "var part%d%s = %s\n", id, v.name, fmt.Sprintf(v.part, in+"."+v.name))
			after += fmt.Sprintf("part%d%s = %s\n", id, v.name, fmt.Sprintf(v.part, v.name))
		case addressTaken:
			after += fmt.Sprintf("touch(unsafe.Pointer(&%s))\n", v.name)
		case escapes:
			after += fmt.Sprintf("kept = &%s\n", v.name)
		case reassigned:
			after += fmt.Sprintf("if never { %s = %s }\nout%d.%[1]s = %[1]s\n", v.name, all[i-1].name, id)
		}
	}
	fmt.Fprintf(&g.source, "var %s, out%d struct{ %s }\n", in, id, strings.Join(fields, "; "))
	body := before + "mark()\n" + after
	if isInlined { // small enough to be inlined
		body = ""
		for i := range all {
			if all[i].role == valueParameter && all[i].use == usedWhole {
				body += fmt.Sprintf("out%d.%s = %[2]s\n", id, all[i].name)
			} else if all[i].use != blank {
				all[i].use = unused
			}
		}
	}

	name := fmt.Sprint("f", id)
	head, callee, end := "func "+name+typeParameter+"("+strings.Join(parameters, ", "), name+typeArgument, "}\n"
	switch {
	case isMethod:
		head = "func (" + parameters[0] + ") " + name + "(" + strings.Join(parameters[1:], ", ")
		callee = all[0].text + "." + name
	case isClosure:
		signature := "(" + strings.Join(parameters, ", ")
		fmt.Fprintf(&g.source, "//go:noinline\nfunc %s%s(captured *bool) func%s) (%s) {\n", name, typeParameter, signature, strings.Join(results, ", "))
		head, callee, end = "return func"+signature, callee+"(&never)", "}\n}\n"
		name, body = name+".func1", "_ = captured\n"+body
	}
	call := "(" + strings.Join(arguments, ", ") + ")"
	switch {
	case isClosure:
	case isInlined && !isGeneric: // a call through a variable keeps a copy that is not inlined
		fmt.Fprintf(&g.source, "var through%d = %s\nfunc inlines%[1]d() { %[2]s%[3]s }\n", id, callee, call)
		fmt.Fprintf(&g.calls, "if never { inlines%d() }\n", id)
		callee = fmt.Sprint("through", id)
	default:
		g.source.WriteString("//go:noinline\n")
		if isMethod {
			callee, call = arguments[0]+"."+name, "("+strings.Join(arguments[1:], ", ")+")"
		}
	}
	g.functions = append(g.functions, valueFunction{name, all})
	fmt.Fprintf(&g.source, "%s) (%s) {\n%sreturn\n%s", head, strings.Join(results, ", "), body, end)
	fmt.Fprintf(&g.calls, "prepare(&%s)\n%s%s\n", in, callee, call)
}

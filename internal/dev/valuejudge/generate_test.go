//go:build linux && amd64

package valuejudge

import (
	"fmt"
	"math/rand/v2"
	"slices"
)

// A program is a tree of calls: each function is called from one place, and perhaps once more by itself.
type program struct {
	*rand.Rand
	language  language
	structs   []*dataType
	functions []*function // callees first
	variables []*variable
}

// A dataType is a scalar, an array or a struct.
type dataType struct {
	scalar
	bits    int         // of a bit-field
	element *dataType   // of an array
	length  int         // of an array
	fields  []*dataType // of a struct, named m0, m1 and so on
	isClass bool        // C++ copies it with a constructor, and so passes it by address
}

// A scalar is a type that has no parts, or just the name of a struct.
type scalar struct {
	name    string
	literal string // a format that makes a constant from a random number
	kind    scalarKind
}

type scalarKind int

const (
	integer scalarKind = iota + 1
	float
	other // takes no part in arithmetic
)

// A leaf is a scalar inside a variable.
type leaf struct {
	path string // such as ".m1[2]"
	*dataType
}

func (t *dataType) leaves(path string) (all []leaf) {
	if t.kind != 0 {
		return []leaf{{path, t}}
	}
	for i := range t.length {
		all = append(all, t.element.leaves(fmt.Sprintf("%s[%d]", path, i))...)
	}
	for i, field := range t.fields {
		all = append(all, field.leaves(fmt.Sprintf("%s.m%d", path, i))...)
	}
	return all
}

// A variable is a parameter or a local. It is assigned once.
type variable struct {
	*dataType
	id        int
	function  *function
	set       []leaf // the parts that get a value
	parameter bool
	escapes   bool // the program takes its address, so it must be in memory from then on
	isDynamic bool // an array whose length is known only at run time
	byParts   bool // it is declared, and then assigned part by part
}

func (v *variable) name() string { return fmt.Sprint("v", v.id) }

// slot returns the number of v in a call of its function, which is 0, or 1 for the recursive call. The program prints
// values under that number, and sets that element of its array passed once the value is assigned.
func (v *variable) slot(call int) int { return 2*v.id + call }

type function struct {
	name       string
	attributes string
	recursive  bool // its first parameter, depth, is 0 and then 1
	variadic   bool
	exits      bool // it does not return
	parameters []*variable
	body       []string
}

// A language writes the parts of a program. Each statement gets a line of its own.
type language interface {
	scalars() []scalar
	attributes(f *function, choice int) string
	// input returns an expression whose value the optimiser cannot know. It differs in a recursive call.
	input(p *program, f *function, t *dataType) string
	// derive returns an expression of type t that is computed from x, a number of the same kind.
	derive(p *program, t *dataType, x string) string
	// compose returns an expression of type t, given one for each scalar.
	compose(t *dataType, part func(*dataType) string) string
	declare(p *program, v *variable, value func(*dataType) string) []string
	// announce returns the statements that follow the assignment of v.
	announce(v *variable) []string
	use(v *variable, part leaf) string
	call(p *program, callee *function, arguments []string) string
	// block returns the line that opens a block which runs once.
	block(p *program) string
	// ifDepth returns the line that opens a block which runs in one call of a recursive function.
	ifDepth(depth int) string
	// filler returns a statement that changes the frame or the registers, and no variable.
	filler(p *program) string
	source(p *program) string
}

func pick[T any](p *program, from ...T) T { return from[p.IntN(len(from))] }

func (p *program) oneIn(n int) bool { return p.IntN(n) == 0 }

func (p *program) constant(t *dataType) string {
	return fmt.Sprintf(t.literal, p.Uint64()>>1|1, p.IntN(1<<20)-1<<19, p.IntN(100)+1)
}

func generate(random *rand.Rand, l language) *program {
	p := &program{Rand: random, language: l}
	for range 4 {
		p.addStruct()
	}
	main := &function{name: "main"}
	for len(p.functions) < 6 {
		p.addCall(main, nil, 0, false)
	}
	p.addCall(main, nil, 1, true)
	p.functions = append(p.functions, main)
	return p
}

func (p *program) addStruct() {
	c, isC := p.language.(*cLanguage)
	t := &dataType{scalar: scalar{name: fmt.Sprint("S", len(p.structs))}, isClass: isC && c.plusPlus && p.oneIn(3)}
	for range 1 + p.IntN(4) {
		field := p.newType(true)
		if len(field.leaves("")) > 4 || field.isClass {
			field = p.newScalar()
		}
		if isC && p.oneIn(5) {
			field = &dataType{scalar: scalar{pick(p, "int", "unsigned"), "%[2]d", integer}, bits: 2 + p.IntN(20)}
		}
		t.fields = append(t.fields, field)
	}
	p.structs = append(p.structs, t)
}

func (p *program) newScalar() *dataType { return &dataType{scalar: pick(p, p.language.scalars()...)} }

func (p *program) newType(mayBeArray bool) *dataType {
	switch {
	case len(p.structs) > 0 && p.oneIn(4):
		return pick(p, p.structs...)
	case mayBeArray && p.oneIn(5):
		return &dataType{element: p.newScalar(), length: 1 + p.IntN(4)}
	}
	return p.newScalar()
}

func (p *program) newVariable(f *function, t *dataType) *variable {
	v := &variable{dataType: t, id: len(p.variables), function: f, set: t.leaves(""), escapes: p.oneIn(5)}
	p.variables = append(p.variables, v)
	return v
}

// value returns an expression of a scalar type: a constant, an input, or something made from a visible variable.
func (p *program) value(f *function, visible []*variable, t *dataType) string {
	if len(visible) > 0 && t.kind != other && !p.oneIn(3) {
		from := pick(p, visible...)
		if part := pick(p, from.set...); part.kind == t.kind {
			return p.language.derive(p, t, from.name()+part.path)
		}
	}
	if p.oneIn(5) {
		return p.constant(t)
	}
	return p.language.input(p, f, t)
}

// addCall adds a new function, and a call of it to caller.
func (p *program) addCall(caller *function, visible []*variable, level int, exits bool) {
	f := &function{name: fmt.Sprint("f", p.Uint32()), exits: exits, recursive: !exits && p.oneIn(8), variadic: p.oneIn(10)}
	f.attributes = p.language.attributes(f, p.IntN(10))
	whole := slices.DeleteFunc(slices.Clone(visible), func(v *variable) bool { return v.byParts || v.element != nil })
	var arguments []string
	for range pick(p, 1, 1, 2, 2, 3, 4, 9) {
		t, argument := p.newType(false), ""
		if len(whole) > 0 && p.oneIn(2) {
			from := pick(p, whole...)
			t, argument = from.dataType, from.name()
		} else {
			argument = p.language.compose(t, func(t *dataType) string { return p.value(caller, visible, t) })
		}
		v := p.newVariable(f, t)
		v.parameter = true
		f.parameters, arguments = append(f.parameters, v), append(arguments, argument)
		f.add(p.language.announce(v)...)
	}
	if f.recursive {
		arguments = slices.Insert(arguments, 0, "0")
	}
	caller.add(p.language.call(p, f, arguments))
	p.addStatements(f, f.parameters, level, 0)
	p.functions = append(p.functions, f)
}

func (f *function) add(lines ...string) { f.body = append(f.body, lines...) }

// addStatements adds the contents of a block. level counts the calls that lead to it, and nesting the blocks around it.
func (p *program) addStatements(f *function, visible []*variable, level, nesting int) {
	visible = slices.Clone(visible)
	mayCall := func() bool { return level < 3 && len(p.functions) < 10 }
	for range pick(p, 0, 1, 3, 5, 7) {
		switch choice := p.IntN(10); {
		case choice < 5:
			v := p.newVariable(f, p.newType(true))
			f.add(p.language.declare(p, v, func(t *dataType) string { return p.value(f, visible, t) })...)
			f.add(p.language.announce(v)...)
			visible = append(visible, v)
		case choice < 7 && mayCall() && f.recursive:
			f.add(p.language.ifDepth(1))
			p.addCall(f, visible, level+1, false)
			f.add("}")
		case choice < 7 && mayCall():
			p.addCall(f, visible, level+1, false)
		case choice == 7 && nesting < 2:
			f.add(p.language.block(p))
			p.addStatements(f, visible, level, nesting+1)
			f.add("}")
		case choice == 8:
			f.add(p.language.filler(p))
		}
	}
	if f.recursive && nesting == 0 {
		arguments := []string{"1"}
		for _, v := range f.parameters {
			arguments = append(arguments, p.language.compose(v.dataType, func(t *dataType) string { return p.value(f, visible, t) }))
		}
		f.add(p.language.ifDepth(0), p.language.call(p, f, arguments), "}")
		f.add(p.language.use(f.parameters[0], f.parameters[0].set[0])) // or the call might become a loop
	}
	for _, v := range visible {
		if p.oneIn(2) {
			f.add(p.language.use(v, pick(p, v.set...)))
		}
	}
	switch {
	case nesting > 0 || f.recursive:
	case f.exits && level < 3:
		p.addCall(f, visible, level+1, true)
	case !f.exits && mayCall() && p.oneIn(2): // a tail call
		p.addCall(f, visible, level+1, false)
	}
}

package typejudge

import (
	"cmp"
	"fmt"
	"strings"
)

type kind int

const (
	scalar kind = iota
	pointer
	reference
	memberPointer
	array
	function
	qualified
	typedef
	enum
	record
)

// A cType is a type of C or C++. Each kind uses only some of the fields.
type cType struct {
	kind       kind
	name       string // of a qualified type, the qualifier; of a member pointer, the class
	elem       *cType // what it points at, holds, returns, or is a name for
	count      int64  // of an array, or flexible
	parameters []*cType
	bits       int // the widest bit-field of this type, or 0 if there can be none
	align      int // that the source asks for, or 0
	vector     int // the bytes of a typedef that makes a vector, or 0

	values []int64 // of an enum
	opaque bool    // the enum is declared with its base, and has no enumerators
	id     int     // makes the names of the enumerators unique

	keyword string
	fields  []*field
	bases   []base
	packed  bool
	pack    int  // the argument of #pragma pack, or 0
	dynamic bool // it has a virtual function
	shared  int  // the length of its member called "shared", which many classes have; or 0
}

const flexible = -1

type field struct {
	name     string // empty for an anonymous member, and for a bit-field that only pads
	t        *cType
	bitField bool
	bits     int
	align    int
	packed   bool
	overlaps bool // [[no_unique_address]]
}

type base struct {
	t       *cType
	virtual bool
}

// under returns t without typedefs and qualifiers.
func (t *cType) under() *cType {
	for t.kind == qualified || t.kind == typedef && t.vector == 0 {
		t = t.elem
	}
	return t
}

// holds reports whether has is true of t or of any type that t holds by value.
func (t *cType) holds(has func(*cType) bool) bool {
	if has(t) || (t.kind == array || t.kind == qualified || t.kind == typedef) && t.elem.holds(has) {
		return true
	}
	for _, f := range t.fields {
		if f.t.holds(has) {
			return true
		}
	}
	for _, b := range t.bases {
		if b.t.holds(has) {
			return true
		}
	}
	return false
}

// declare returns the declaration of name, which may be a declarator already, with the type t.
func (t *cType) declare(name string) string {
	switch t.kind {
	case pointer:
		return t.elem.declare("(*" + name + ")")
	case reference:
		return t.elem.declare("(&" + name + ")")
	case memberPointer:
		return t.elem.declare("(" + t.name + "::*" + name + ")")
	case array:
		return t.elem.declare(name + "[" + strings.TrimPrefix(fmt.Sprint(t.count), fmt.Sprint(flexible)) + "]")
	case function:
		var list []string
		for i, p := range t.parameters {
			list = append(list, p.declare(fmt.Sprint("p", i)))
		}
		return t.elem.declare(name + "(" + cmp.Or(strings.Join(list, ", "), "void") + ")")
	case qualified:
		return t.name + " " + t.elem.declare(name)
	case enum, record:
		if t.name == "" {
			return t.body() + " " + name
		}
		return t.keyword + " " + t.name + " " + name
	}
	return t.name + " " + name
}

// define returns the definition of a type that has a name.
func (t *cType) define() string {
	switch {
	case t.vector != 0:
		return fmt.Sprintf("typedef %s __attribute__((vector_size(%d)));\n", t.elem.declare(t.name), t.vector)
	case t.kind == typedef:
		return "typedef " + t.elem.declare(t.name) + attributes(false, t.align) + ";\n"
	case t.pack != 0:
		return fmt.Sprintf("#pragma pack(push, %d)\n%s;\n#pragma pack(pop)\n", t.pack, t.body())
	}
	return t.body() + ";\n"
}

func attributes(packed bool, align int) (text string) {
	if packed {
		text += " __attribute__((packed))"
	}
	if align != 0 {
		text += fmt.Sprintf(" __attribute__((aligned(%d)))", align)
	}
	return text
}

func (t *cType) body() string {
	text := t.keyword + attributes(t.packed, t.align) + " " + t.name
	if t.kind == enum {
		if t.elem != nil {
			text += " : " + t.elem.name
		}
		if t.opaque {
			return text
		}
		text += " {"
		for i, value := range t.values {
			text += fmt.Sprintf(" e%d_%d = %d,", t.id, i, value)
		}
		return text + " }"
	}
	for i, b := range t.bases {
		text += map[bool]string{true: " :", false: ","}[i == 0] + map[bool]string{true: " virtual"}[b.virtual] + " public " + b.t.name
	}
	text += " {" + map[bool]string{true: " public:"}[t.keyword == "class"] + "\n"
	if t.dynamic {
		text += "virtual void key" + t.name + "();\n"
	}
	if t.shared != 0 {
		text += fmt.Sprintf("char shared[%d];\n", t.shared)
	}
	for _, f := range t.fields {
		text += map[bool]string{true: "[[no_unique_address]] "}[f.overlaps] + f.t.declare(f.name)
		if f.bitField {
			text += fmt.Sprint(" : ", f.bits)
		}
		text += attributes(f.packed, f.align) + ";\n"
	}
	return text + "}"
}

package types

import (
	"bytes"
	"debug/dwarf"
	"slices"

	"github.com/dwarfdump/dwarfdump/internal/meaning/language"
	"github.com/dwarfdump/dwarfdump/internal/meaning/naming"
	"github.com/dwarfdump/dwarfdump/internal/program"
)

// A syntax holds the words of a language whose types follow the name and read from left to right, as in
// Go's "table [3]*int".
type syntax struct {
	code                     language.Code
	void, pointer            string // for a missing type, and before a pointer's target
	colon                    string // between a name and its type
	keyword, arrow           string // of a function, and before its result
	global, local            string // the keywords of variables
	aliasKeyword, aliasEqual string // before and after the name of a typedef
}

var (
	goSyntax = syntax{code: language.Go, void: "struct {}", pointer: "*", colon: " ", keyword: "func", arrow: " ",
		global: "var ", local: "var ", aliasKeyword: "type ", aliasEqual: " "}
	rustSyntax = syntax{code: language.Rust, void: "()", pointer: "*const ", colon: ": ", keyword: "fn", arrow: " -> ",
		global: "static ", local: "let ", aliasKeyword: "type ", aliasEqual: " = "}
	zigSyntax = syntax{code: language.Zig, void: "void", pointer: "*", colon: ": ", keyword: "fn", arrow: " ",
		global: "var ", local: "var ", aliasKeyword: "const ", aliasEqual: " = "}
)

// syntaxOf returns the syntax of Go, Rust or Zig, and nil for any other language.
func syntaxOf(code language.Code) *syntax {
	switch code {
	case language.Go:
		return &goSyntax
	case language.Rust:
		return &rustSyntax
	case language.Zig:
		return &zigSyntax
	}
	return nil
}

// leftToRight spells the types of Go, Rust and Zig. Their compilers record most types under a name that is
// the spelling already, such as "[]int".
type leftToRight struct {
	*Printer
	*syntax
}

// entity writes a name, which may be empty, and its type.
func (p leftToRight) entity(t program.Entry, name []byte, indexed int) {
	if naming.IsFunction(t.Tag()) {
		p.signature(t, name)
		return
	}
	if plain, moved := bytes.CutPrefix(name, []byte("&")); moved && isPointer(t) { // Go's "&x" points at a variable x that escaped to the heap
		name, t = plain, p.Elem(t)
	}
	if len(name) > 0 {
		p.writeBytes(name)
		p.Write(p.colon)
	}
	if indexed > 0 {
		p.array(t, indexed)
	} else {
		p.whole(t)
	}
}

func (p leftToRight) whole(t program.Entry) {
	defer p.Ascend()
	if !p.Enter(t) {
		return
	}
	switch tag := t.Tag(); {
	case !t.Valid():
		p.Write(p.void)
	case t.Has(dwarf.AttrName) && naming.IsType(tag):
		p.qualified(t)
	case t.Has(dwarf.AttrName):
		p.writeBytes(p.ownName(t))
	case isPointer(t):
		p.Write(p.pointer)
		p.whole(p.Elem(t))
	case tag == dwarf.TagArrayType:
		p.array(t, 0)
	case tag == dwarf.TagSubroutineType:
		p.signature(t, nil)
	case IsAlias(t):
		p.whole(p.Elem(t))
	case HasLayout(t):
		p.Write(string(KindOf(tag)) + " " + unnamed(t))
	default:
		p.Write(unnamed(t))
	}
}

func (p leftToRight) array(t program.Entry, indexed int) {
	list := p.Dimensions(t)
	list = list[min(indexed, len(list)):]
	for _, d := range list {
		p.Write("[")
		if p.code != language.Rust {
			p.count("", d)
		}
	}
	p.whole(p.Elem(t))
	if p.code == language.Rust {
		for _, d := range slices.Backward(list) {
			p.count("; ", d)
		}
	}
}

func (p leftToRight) count(prefix string, d Dimension) {
	if d.Count != Unknown {
		p.Write(prefix)
		p.number(d.Count)
	}
	p.Write("]")
}

func (p leftToRight) signature(f program.Entry, name []byte) {
	defer p.Ascend()
	if !p.Enter(f) {
		return
	}
	s := p.Signature(f)
	p.Write(p.keyword)
	if len(name) > 0 || p.code == language.Zig {
		p.Write(" ")
	}
	p.writeBytes(name)
	if p.code == language.Go {
		s.Parameters = slices.DeleteFunc(s.Parameters, func(p Parameter) bool { return p.Artificial })
	}
	p.list(s.Parameters, s.Variadic)
	switch {
	case len(s.Results) == 1 && len(s.Results[0].Name) == 0:
		p.Write(p.arrow)
		p.whole(s.Results[0].Type)
	case len(s.Results) > 0:
		p.Write(p.arrow)
		p.list(s.Results, false)
	case p.code == language.Zig:
		p.Write(p.arrow + p.void)
	}
	if s.Incomplete && len(s.Parameters)+len(s.Results) > 0 {
		p.Write(" /* other parameters and results unknown */")
	} else if s.Incomplete {
		p.Write(" /* parameters and results unknown */")
	}
}

func (p leftToRight) list(parameters []Parameter, variadic bool) {
	isGo := p.code == language.Go
	needsNames := isGo && slices.ContainsFunc(parameters, func(p Parameter) bool { return len(p.Name) > 0 })
	p.Write("(")
	for i, parameter := range parameters {
		if i > 0 {
			p.Write(", ")
		}
		if needsNames && len(parameter.Name) == 0 {
			parameter.Name = []byte("_")
		}
		if variadic && isGo && i == len(parameters)-1 { // the parameter is a slice
			p.Write("...")
			parameter.Type = p.Follow(parameter.Type, language.AttrGoElem)
		}
		p.entity(parameter.Type, parameter.Name, 0)
	}
	if variadic && !isGo && len(parameters) > 0 {
		p.Write(", ...")
	}
	p.Write(")")
}

// alias writes the declaration of a typedef, such as Go's "type Names []string".
func (p leftToRight) alias(typedef program.Entry, name []byte) {
	if p.code == language.Go && naming.IsGoLiteral(name) { // nothing declares map[string]int
		p.writeBytes(name)
		return
	}
	p.Write(p.aliasKeyword)
	p.writeBytes(name)
	p.Write(p.aliasEqual)
	// Go describes "type T struct{...}" as a typedef T of a struct T, with further typedefs T between
	// them if the type may refer to itself. Skip those.
	target := p.peel(typedef, func(t program.Entry) bool {
		return IsAlias(t) && !t.Has(language.AttrGoElem) && (t.Key() == typedef.Key() || bytes.Equal(p.ownName(t), name))
	})
	own := p.ownName(target)
	switch {
	case p.code != language.Go:
		p.whole(target)
	case string(own) == "runtime.iface" || string(own) == "runtime.eface":
		p.Write("interface {...}")
	case !bytes.Equal(own, name):
		p.whole(target)
	case target.Has(language.AttrGoKey):
		p.Write("map[")
		p.whole(p.Follow(target, language.AttrGoKey))
		p.Write("]")
		p.whole(p.Follow(target, language.AttrGoElem))
	case target.Has(language.AttrGoElem) && HasMembers(target):
		p.Write("[]")
		p.whole(p.Follow(target, language.AttrGoElem))
	case target.Has(language.AttrGoElem):
		p.Write("chan ")
		p.whole(p.Follow(target, language.AttrGoElem))
		p.Write(" /* direction unknown */")
	case target.Tag() == dwarf.TagSubroutineType:
		p.signature(target, nil)
	case target.Tag() == dwarf.TagArrayType:
		p.array(target, 0)
	case isPointer(target):
		p.Write(p.pointer)
		p.whole(p.Elem(target))
	default:
		p.Write(string(KindOf(target.Tag())) + " " + unnamed(target))
	}
}

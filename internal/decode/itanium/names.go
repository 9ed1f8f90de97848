package itanium

import (
	"cmp"
	"strconv"
	"strings"

	"github.com/dwarfdump/dwarfdump/internal/decode/mangled"
)

// nameTraits holds what the <name> of a function says about the signature that follows it.
type nameTraits struct {
	arguments      *node // the template arguments that T_, T0_ and so on stand for
	isTemplate     bool  // the function is a template, so its return type is mangled, unless it has none
	noReturnType   bool  // the function is a constructor, a destructor or a conversion operator
	explicitObject bool  // the first parameter is declared with C++23's "this"
	qualifiers     int32 // of a member function, such as isConst
}

// encoding reads all that follows _Z, and also Clang's enable_if attribute and a requires clause.
//
//	<encoding> ::= <name> <bare-function-type> | <name> | <special-name>
func (p *parser) encoding() *node {
	p.enter()
	defer p.leave()
	if p.peekAny(0, "GT") {
		return p.specialName()
	}
	var t nameTraits
	n := p.new(encoding, "", p.name(&t), nil)
	if n.c = t.arguments; p.rest == "" || p.peekAny(0, "E._") {
		return n
	}
	var condition *node
	if p.eat("Ua9enable_ifI") {
		condition = p.phrase(" [enable_if:%0]", p.listUntil("E", (*parser).templateArg), nil)
	}
	n.b = p.bareFunctionType(t.isTemplate && !t.noReturnType)
	n.b.index, n.b.c = t.qualifiers, condition
	if parameters := n.b.b.items; t.explicitObject && len(parameters) > 0 {
		parameters[0] = p.phrase("this %0", parameters[0], nil)
	}
	if p.eat("Q") {
		n.b.c = p.phrase("%0 requires %1", condition, p.new(constraint, "", p.expression(), nil))
	}
	return n
}

// specialNames has each kind of <special-name>: its code, what follows the code (see
// parser.specialName), and how each style prints it, with %0 and %1 for what follows. gnu is empty if it is the
// same as llvm.
var specialNames = []struct{ code, operand, llvm, gnu string }{
	{"TV", "type", "vtable for %0", ""},
	{"TT", "type", "VTT for %0", ""},
	{"TI", "type", "typeinfo for %0", ""},
	{"TS", "type", "typeinfo name for %0", ""},
	{"TC", "base", "construction vtable for %1-in-%0", ""},
	{"TA", "argument", "template parameter object for %0", ""},
	{"Th", "_", "non-virtual thunk to %0", ""},
	{"Tv", "__", "virtual thunk to %0", ""},
	{"Tc", "offsets", "covariant return thunk to %0", ""},
	{"TW", "name", "thread-local wrapper routine for %0", "TLS wrapper function for %0"},
	{"TH", "name", "thread-local initialization routine for %0", "TLS init function for %0"},
	{"GV", "name", "guard variable for %0", ""},
	{"GR", "numbered", "reference temporary for %0", "reference temporary #%1 for %0"},
	{"GI", "module", "initializer for module %0", ""},
	{"GA", "", "hidden alias for %0", ""},
	{"GTt", "", "transaction clone for %0", ""},
	{"GTn", "", "non-transaction clone for %0", ""},
}

// specialName reads a <special-name>: that of something which the compiler makes, such as a virtual
// table, a thunk or a guard variable.
func (p *parser) specialName() *node {
	for _, s := range specialNames {
		if !p.eat(s.code) {
			continue
		}
		n := p.phrase(p.styled(s.llvm, cmp.Or(s.gnu, s.llvm)), nil, nil)
		switch s.operand {
		case "type":
			n.a = p.typ()
		case "base":
			n.a = p.typ()
			p.skipNumbers(1)
			n.b = p.typ()
		case "argument":
			n.a = p.templateArg()
		case "name":
			n.a = p.plainName()
		case "numbered":
			n.a = p.plainName()
			if n.b = p.word("0"); p.rest != "" && p.peek(0) != '.' { // old compilers wrote no number
				n.b = p.word(strconv.Itoa(p.index(sequenceBase)))
			}
		case "module":
			n.a = p.moduleName(nil)
		case "offsets": // two of <call-offset>: h and one number, or v and two
			for range 2 {
				p.skipNumbers(1 + strings.Count(p.take(1), "v"))
			}
			n.a = p.encoding()
		default: // a number for each underscore in s.operand, and then a function
			p.skipNumbers(len(s.operand))
			n.a = p.encoding()
		}
		return n
	}
	return p.fail()
}

// skipNumbers passes over "<number> _", repeated count times, as in the <call-offset> of a thunk.
// No style prints these numbers.
func (p *parser) skipNumbers(count int) {
	for range count {
		p.eat("n")
		p.digits()
		p.expect("_")
	}
}

// name reads a <name>, and records in t what it says about a function's signature.
//
//	<name>          ::= <nested-name> | <local-name> | <unscoped-name>
//	                ::= <unscoped-template-name> <template-args>
//	<unscoped-name> ::= [St] <unqualified-name>
func (p *parser) name(t *nameTraits) *node {
	p.enter()
	defer p.leave()
	var n *node
	switch {
	case p.eat("N"):
		return p.nestedName(t)
	case p.eat("Z"):
		return p.localName(t)
	case p.eat("St"):
		n = p.unqualifiedName(t, p.word("std"), p.moduleSubstitution())
	case p.peek(0) == 'S':
		if n = p.substitution(); !isModule(n) {
			return p.templateArgs(t, n)
		}
		n = p.unqualifiedName(t, nil, n)
	default:
		n = p.unqualifiedName(t, nil, nil)
	}
	if p.peek(0) == 'I' {
		return p.templateArgs(t, p.addCandidate(n))
	}
	return n
}

// plainName reads a <name> that no signature follows.
func (p *parser) plainName() *node { return p.name(new(nameTraits)) }

// templateArgs reads the arguments of the template n and returns the instance, or n itself if no
// arguments follow.
//
//	<template-args> ::= I <template-arg>+ [Q <expression>] E
func (p *parser) templateArgs(t *nameTraits, n *node) *node {
	if !p.eat("I") {
		return n
	}
	outer, start := p.inConversion, len(p.pending)
	p.inConversion = false
	for !p.failed && !p.eat("E") {
		if p.eat("Q") { // no tool prints the constraint
			p.expression()
		} else {
			p.push(p.templateArg())
		}
	}
	p.inConversion = outer
	t.arguments, t.isTemplate = p.list(start), true
	return p.new(instance, "", n, t.arguments)
}

// nestedName reads a <nested-name> after its N. Each <prefix>, such as a and a::b in a::b::c,
// becomes a substitution candidate.
//
//	<nested-name> ::= N [<CV-qualifiers>] [<ref-qualifier>] <prefix> <unqualified-name> E
//	              ::= N [<CV-qualifiers>] [<ref-qualifier>] <template-prefix> <template-args> E
func (p *parser) nestedName(t *nameTraits) (n *node) {
	t.explicitObject = p.eat("H")
	t.qualifiers = p.qualifiers() | p.referenceQualifier()
	var module *node
	for !p.failed && (n == nil || !p.eat("E")) {
		switch first := n == nil; {
		case p.peek(0) == 'I' && !first:
			n = p.templateArgs(t, n)
		case p.eat("M"): // a lambda in the initializer of a variable
			continue
		case first && p.eat("St"):
			n = p.word("std")
			continue
		case p.peek(0) == 'S':
			if earlier := p.substitution(); isModule(earlier) {
				module = earlier
			} else if n = earlier; !first {
				p.fail()
			}
			continue
		case first && p.peek(0) == 'T':
			n = p.templateParam()
		case first && p.peek(0) == 'D' && p.peekAny(1, "Tt"):
			n = p.decltype()
		default:
			n, module = p.unqualifiedName(t, n, module), nil
		}
		if p.peek(0) != 'E' {
			p.addCandidate(n)
		}
	}
	if n == nil {
		return p.fail()
	}
	return n
}

// localName reads, after its Z, the name of something that is declared inside a function: an
// entity, a string literal, or an entity in a default argument.
//
//	<local-name> ::= Z <encoding> E <name> [<discriminator>]
//	             ::= Z <encoding> E s [<discriminator>]
//	             ::= Z <encoding> Ed [<number>] _ <name>
func (p *parser) localName(t *nameTraits) *node {
	function := p.endedByE(p.encoding())
	if function.kind == encoding {
		t.arguments = function.c
		if function.b != nil && p.style == mangled.GNU {
			function.b.a = nil // the return type
		}
	}
	var entity *node
	if p.eat("s") {
		entity = p.word("string literal")
	} else if p.eat("d") {
		number := p.word(strconv.Itoa(p.index(10) + 1))
		entity = p.phrase(p.styled("%1", "{default arg#%0}::%1"), number, p.name(t))
	} else {
		entity = p.name(t)
	}
	p.discriminator()
	return p.new(nested, "", function, entity)
}

// discriminator passes over the number, if any, that tells a function's locals of one name apart.
//
//	<discriminator> ::= _ <digit> | __ <number> _
func (p *parser) discriminator() {
	if p.peek(0) == '_' && mangled.IsDigit(p.peek(1)) {
		p.take(2)
	} else if strings.HasPrefix(p.rest, "__") && mangled.IsDigit(p.peek(2)) {
		p.take(2)
		p.skipNumbers(1)
	}
	if mangled.IsDigit(p.peek(0)) && strings.TrimLeft(p.rest, "0123456789") == "" { // old compilers put several digits after one _
		p.rest = ""
	}
}

// unqualifiedName reads one component of a name, and returns it joined to scope. module is the
// C++20 module that a substitution has already named. scope and module may be nil.
//
//	<unqualified-name> ::= <source-name> | <operator-name> | <ctor-dtor-name>
//	                   ::= <unnamed-type-name> | DC <source-name>+ E
//
// Before it may come a <module-name>, F for a friend, and L for internal linkage, and after it
// <abi-tags>.
func (p *parser) unqualifiedName(t *nameTraits, scope, module *node) *node {
	module = p.moduleName(module)
	friend := scope != nil && p.eat("F")
	internal := p.eat("L")
	t.isTemplate, t.noReturnType = false, false
	var n *node
	switch {
	case mangled.IsDigit(p.peek(0)):
		n = p.sourceName()
	case p.eat("Ut"):
		n = p.phrase(p.styled("'unnamed%0'", "{unnamed type#%0}"), p.ordinal(), nil)
	case p.eat("Ul"):
		n = p.closureTypeName()
	case p.eat("DC"):
		n = p.phrase("[%0]", p.listUntil("E", (*parser).sourceName), nil)
	case scope != nil && p.peekAny(0, "CD"):
		t.noReturnType = true
		n = p.ctorDtorName(t, scope)
		if scope.kind == standardName {
			scope = p.phrase(standardNames[scope.text].full, nil, nil)
		}
	default:
		t.noReturnType = strings.HasPrefix(p.rest, "cv")
		n = p.operatorName()
	}
	if internal {
		p.discriminator()
	}
	if module != nil {
		n = p.new(tagged, "%0@%1", n, module)
	}
	if n = p.abiTags(n); friend {
		n = p.new(tagged, p.styled("friend %0", "%0[friend]"), n, nil)
	}
	if scope == nil {
		return n
	}
	return p.new(nested, "", scope, n)
}

// abiTags reads any tags of the name n, such as the one printed as [abi:cxx11].
//
//	<abi-tag> ::= B <source-name>
func (p *parser) abiTags(n *node) *node {
	for p.eat("B") {
		n = p.new(tagged, "%0[abi:%1]", n, p.sourceName())
	}
	return n
}

// sourceName reads an identifier that follows its length, such as 3foo.
//
//	<source-name> ::= <number> <identifier>
func (p *parser) sourceName() *node {
	length, err := strconv.Atoi(p.digits())
	if err != nil || length == 0 {
		return p.fail()
	}
	name := p.take(length)
	if strings.HasPrefix(name, "_GLOBAL__N") {
		name = "(anonymous namespace)"
	}
	return p.word(name)
}

// The formats of the phrases that make up the name of a C++20 module.
const (
	topModule = "%1"
	subModule = "%0.%1"
	partition = "%0:%1"
)

func isModule(n *node) bool {
	return n.kind == phrase && (n.text == topModule || n.text == subModule || n.text == partition)
}

// moduleName reads any further components of the module n, which may be nil.
//
//	<module-subname> ::= W [P] <source-name>
func (p *parser) moduleName(n *node) *node {
	for p.eat("W") {
		text := subModule
		if p.eat("P") {
			text = partition
		} else if n == nil {
			text = topModule
		}
		n = p.addCandidate(p.phrase(text, n, p.sourceName()))
	}
	return n
}

// moduleSubstitution reads the <substitution> that may name a module after St, or returns nil.
func (p *parser) moduleSubstitution() *node {
	if p.peek(0) != 'S' {
		return nil
	}
	return p.substitution()
}

// ctorDtorName reads a <ctor-dtor-name>, such as C1, D2, or CI1 and the base class of an inherited
// constructor. It is printed as the last component of class, without template arguments.
func (p *parser) ctorDtorName(t *nameTraits, class *node) *node {
	for class.kind == nested || class.kind == instance || class.kind == tagged {
		if class.kind == nested {
			class = class.b
		} else {
			class = class.a
		}
	}
	if class.kind == standardName {
		class = p.word(standardNames[class.text].class)
	}
	destructor := p.take(1) == "D"
	inherited := !destructor && p.eat("I")
	if !p.peekAny(0, "012345") {
		return p.fail()
	}
	if variant := p.take(1); inherited {
		p.inheritedFrom(variant)
		t.arguments = nil // those of the class, which a T_ must not get if the base seemed to take the constructor's own
	}
	if destructor {
		return p.phrase("~%0", class, nil)
	}
	return class
}

// inheritedFrom passes over the base class of an inherited constructor. GCC makes it a substitution candidate, and Clang
// does not. Only GCC has the variant 4.
func (p *parser) inheritedFrom(variant string) {
	if p.dialectMatters = true; p.dialect == gcc || variant == "4" {
		p.typ()
	} else {
		p.plainName()
	}
}

// ordinal reads "[<number>] _", which numbers a lambda, an unnamed type or a function's parameter.
// The GNU style counts 1, 2, 3, and the LLVM style prints the number as it is mangled: none, 0, 1.
func (p *parser) ordinal() *node {
	i := p.index(10)
	switch {
	case p.style == mangled.GNU:
		return p.word(strconv.Itoa(i + 1))
	case i == 0:
		return p.word("")
	}
	return p.word(strconv.Itoa(i - 1))
}

// closureTypeName reads the type of a lambda, after its Ul.
//
//	<closure-type-name> ::= Ul <lambda-sig> E [<number>] _
//	<lambda-sig>        ::= <template-param-decl>* [Q <expression>] <type>+ [Q <expression>]
func (p *parser) closureTypeName() *node {
	declared := p.templateParamDecls()
	n := p.phrase(p.styled("'lambda%0'(%1)", "{lambda(%1)#%0}"), nil, p.parameterTypes())
	if len(declared.items) > 0 {
		n.text, n.c = p.styled("'lambda%0'<%2>(%1)", "{lambda<%2>(%1)#%0}"), declared
	}
	p.skipConstraint()
	p.expect("E")
	n.a = p.ordinal()
	return p.new(closure, "", n, declared)
}

// skipConstraint passes over a requires clause, if one comes next.
func (p *parser) skipConstraint() {
	if p.eat("Q") {
		p.expression()
	}
}

// templateParamDecls reads "<template-param-decl>* [Q <expression>]", and returns the declarations
// as a list.
func (p *parser) templateParamDecls() *node {
	start := len(p.pending)
	for p.atTemplateParamDecl() {
		p.push(p.templateParamDecl(start))
	}
	p.skipConstraint()
	return p.list(start)
}

func (p *parser) atTemplateParamDecl() bool { return p.peek(0) == 'T' && p.peekAny(1, "yknpt") }

// templateParamDecl reads a <template-param-decl>: Ty for a type, Tk for a constrained type, Tn for
// a value, Tt for a template, or Tp for a pack of one of those. The parameter's name is not
// mangled, so the result's b is an invented name such as $T0. It is numbered by the declarations
// before it in its list, which are p.pending[start:].
func (p *parser) templateParamDecl(start int) *node {
	p.enter()
	defer p.leave()
	n, prefix := p.phrase("%0 %1", nil, nil), "$T"
	switch p.take(2) {
	case "Ty":
		n.a = p.word("typename")
	case "Tk":
		n.a = p.new(constraint, "", p.plainName(), nil)
	case "Tn":
		n.a, prefix = p.typ(), "$N"
	case "Tt":
		n.a, prefix = p.phrase(p.styled("template<%0> typename", "template<%0> class"), p.templateParamDecls(), nil), "$TT"
		p.expect("E")
	case "Tp":
		n = p.templateParamDecl(start)
		n.text = p.styled("%0 ...%1", "%0... %1")
		return n
	default:
		return p.fail()
	}
	if position := len(p.pending) - start; p.style == mangled.GNU {
		prefix += strconv.Itoa(position)
	} else if position > 0 {
		prefix += strconv.Itoa(position - 1)
	}
	n.b = p.word(prefix)
	return n
}

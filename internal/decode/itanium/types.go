package itanium

import (
	"strings"

	"github.com/dwarfdump/dwarfdump/internal/decode/mangled"
)

// builtIns has each <builtin-type> whose code is one letter.
var builtIns = [256]string{
	'a': "signed char", 'b': "bool", 'c': "char", 'd': "double", 'e': "long double", 'f': "float", 'g': "__float128",
	'h': "unsigned char", 'i': "int", 'j': "unsigned int", 'l': "long", 'm': "unsigned long", 'n': "__int128",
	'o': "unsigned __int128", 's': "short", 't': "unsigned short", 'v': "void", 'w': "wchar_t", 'x': "long long",
	'y': "unsigned long long", 'z': "...",
}

// moreBuiltIns has each <builtin-type> whose code is D and one letter, indexed by that letter.
// extendedType reads a few more.
var moreBuiltIns = [256]string{
	'a': "auto", 'c': "decltype(auto)", 'd': "decimal64", 'e': "decimal128", 'f': "decimal32", 'h': "half",
	'i': "char32_t", 's': "char16_t", 'u': "char8_t",
}

// typ reads a <type>. A type becomes a substitution candidate, except for most built-in types and
// a bare substitution.
//
//	<type> ::= <builtin-type> | <qualified-type> | <function-type> | <class-enum-type>
//	       ::= <array-type> | <pointer-to-member-type> | <template-param> | <decltype>
//	       ::= P <type> | R <type> | O <type> | C <type> | G <type> | <substitution>
func (p *parser) typ() *node {
	if name := builtIns[p.peek(0)]; name != "" {
		p.take(1)
		return p.new(builtIn, name, nil, nil)
	}
	p.enter()
	defer p.leave()
	switch p.peek(0) {
	case 'r', 'V', 'K', 'U':
		return p.addCandidate(p.qualifiedType())
	case 'F':
		return p.addCandidate(p.functionType(0))
	case 'P':
		return p.modifiedType(pointer, "*")
	case 'R':
		return p.modifiedType(pointer, "&")
	case 'O':
		return p.modifiedType(pointer, "&&")
	case 'C':
		return p.modifiedType(phrase, p.styled("%0 complex", "%0 _Complex"))
	case 'G':
		return p.modifiedType(phrase, p.styled("%0 imaginary", "%0 _Imaginary"))
	case 'A':
		p.take(1)
		count := p.dimension()
		return p.addCandidate(p.new(array, "", p.typ(), count))
	case 'M':
		p.take(1)
		class := p.typ()
		return p.addCandidate(p.new(memberPointer, "", p.typ(), class))
	case 'u':
		p.take(1)
		n := p.sourceName()
		if p.eat("I") {
			n = p.phrase("%0(%1)", n, p.listUntil("E", (*parser).templateArg))
		}
		return p.addCandidate(n)
	case 'D':
		return p.extendedType()
	case 'T':
		if p.peekAny(1, "sue") {
			keyword := map[string]string{"Ts": "struct %0", "Tu": "union %0", "Te": "enum %0"}[p.take(2)]
			return p.addCandidate(p.phrase(keyword, p.plainName(), nil))
		}
		return p.templateArgsOfCandidate(p.addCandidate(p.templateParam()))
	case 'S':
		if p.peek(1) == 't' {
			break
		}
		n := p.substitution()
		if isModule(n) {
			n = p.addCandidate(p.unqualifiedName(new(nameTraits), nil, n))
		}
		return p.templateArgsOfCandidate(n)
	case 'N', 'Z', 'W', 'L':
	default:
		if !mangled.IsDigit(p.peek(0)) {
			return p.fail()
		}
	}
	return p.addCandidate(p.plainName())
}

// modifiedType reads a letter and the type that it modifies, such as Pi for int*.
func (p *parser) modifiedType(kind kind, text string) *node {
	p.take(1)
	return p.addCandidate(p.new(kind, text, p.typ(), nil))
}

// templateArgsOfCandidate reads any <template-args> after n, a template parameter or a
// substitution. n is a candidate already, so only the instance is added.
func (p *parser) templateArgsOfCandidate(n *node) *node {
	if p.peek(0) != 'I' || p.inConversion && n.kind == parameter {
		return n
	}
	return p.addCandidate(p.templateArgs(new(nameTraits), n))
}

// qualifiers reads restrict, volatile and const, and returns their bits.
//
//	<CV-qualifiers> ::= [r] [V] [K]
func (p *parser) qualifiers() (bits int32) {
	if p.eat("r") {
		bits |= isRestrict
	}
	if p.eat("V") {
		bits |= isVolatile
	}
	if p.eat("K") {
		bits |= isConst
	}
	return bits
}

// referenceQualifier reads the & or && of a member function, if there is one.
//
//	<ref-qualifier> ::= R | O
func (p *parser) referenceQualifier() int32 {
	switch {
	case p.eat("R"):
		return isLvalue
	case p.eat("O"):
		return isRvalue
	}
	return 0
}

// qualifiedType reads a type with all its qualifiers, which make one candidate together.
//
//	<qualified-type>     ::= <extended-qualifier>* <CV-qualifiers> <type>
//	<extended-qualifier> ::= U <source-name> [<template-args>]
func (p *parser) qualifiedType() *node {
	p.enter()
	defer p.leave()
	if p.eat("U") {
		vendor := p.templateArgs(new(nameTraits), p.sourceName())
		return p.phrase("%1 %0", vendor, p.qualifiedType())
	}
	bits := p.qualifiers()
	if bits == 0 {
		return p.typ()
	}
	if p.peek(0) == 'F' || p.peek(0) == 'D' && p.peekAny(1, "oOwx") {
		return p.functionType(bits)
	}
	n := p.new(qualified, "", p.typ(), nil)
	n.index = bits
	return n
}

// functionType reads a <function-type> whose qualifiers have been read.
//
//	<function-type>  ::= [<CV-qualifiers>] [<exception-spec>] [Dx] F [Y] <bare-function-type> [<ref-qualifier>] E
//	<exception-spec> ::= Do | DO <expression> E | Dw <type>+ E
func (p *parser) functionType(qualifiers int32) *node {
	var exceptions *node
	switch {
	case p.eat("Do"):
		exceptions = p.word(" noexcept")
	case p.eat("DO"):
		exceptions = p.phrase(" noexcept(%0)", p.listUntil("E", (*parser).expression), nil)
	case p.eat("Dw"):
		exceptions = p.phrase(" throw(%0)", p.listUntil("E", (*parser).typ), nil)
	}
	p.eat("Dx")
	p.expect("F")
	p.eat("Y")
	n := p.bareFunctionType(true)
	n.index, n.c = qualifiers|p.referenceQualifier(), exceptions
	return p.endedByE(n)
}

// bareFunctionType reads a <bare-function-type>: the return type if hasReturnType, and then the
// types of the parameters.
func (p *parser) bareFunctionType(hasReturnType bool) *node {
	n := p.new(function, "", nil, nil)
	if hasReturnType {
		n.a = p.typ()
	}
	n.b = p.parameterTypes()
	return n
}

// parameterTypes reads one or more types, or v for none. The list has no terminator of its own, and
// ends before anything that can follow a signature.
func (p *parser) parameterTypes() *node {
	start := len(p.pending)
	for more := !p.eat("v"); more; {
		p.push(p.typ())
		more = p.rest != "" && !p.peekAny(0, "E.Q") && !(p.peekAny(0, "RO") && p.peek(1) == 'E')
	}
	return p.list(start)
}

// dimension reads the size of an <array-type>, a vector or a _BitInt, and the underscore after it.
// The size is a number, an <expression>, or absent.
func (p *parser) dimension() (n *node) {
	if mangled.IsDigit(p.peek(0)) || p.peek(0) == '_' {
		n = p.word(p.digits())
	} else {
		n = p.expression()
	}
	p.expect("_")
	return n
}

// extendedType reads a <type> whose code starts with D, such as Dp for a pack expansion.
func (p *parser) extendedType() *node {
	if name := moreBuiltIns[p.peek(1)]; name != "" {
		p.take(2)
		return p.new(builtIn, name, nil, nil)
	}
	switch {
	case p.peekAny(1, "Tt"):
		return p.addCandidate(p.decltype())
	case p.peekAny(1, "oOwx"):
		return p.addCandidate(p.functionType(0))
	case p.eat("Dn"):
		return p.new(builtIn, p.styled("std::nullptr_t", "decltype(nullptr)"), nil, nil)
	case p.eat("Dp"):
		return p.addCandidate(p.new(expansion, "", p.typ(), nil))
	case p.eat("Dv"):
		p.eat("_")
		count := p.dimension()
		return p.addCandidate(p.phrase(p.styled("%0 vector[%1]", "%0 __vector(%1)"), p.typ(), count))
	case p.eat("DF16b"):
		return p.word("std::bfloat16_t")
	case p.eat("DF"):
		bits := p.word(p.digits())
		return p.phrase("_Float%0%1", bits, p.word(strings.TrimPrefix(p.take(1), "_")))
	case p.eat("DB"):
		return p.addCandidate(p.phrase("_BitInt(%0)", p.dimension(), nil))
	case p.eat("DU"):
		return p.addCandidate(p.phrase("unsigned _BitInt(%0)", p.dimension(), nil))
	case p.eat("Dk"):
		return p.addCandidate(p.phrase("%0 auto", p.plainName(), nil))
	case p.eat("DK"):
		return p.addCandidate(p.phrase("%0 decltype(auto)", p.plainName(), nil))
	}
	return p.fail()
}

// decltype reads the type of an expression.
//
//	<decltype> ::= Dt <expression> E | DT <expression> E
func (p *parser) decltype() *node {
	p.take(2)
	return p.phrase(p.styled("decltype%(%0%)", "decltype %(%0%)"), p.endedByE(p.expression()), nil)
}

// templateParam reads a reference to a template parameter, which the printer will look up.
//
//	<template-param> ::= T [<number>] _ | TL <number> _ [<number>] _
func (p *parser) templateParam() *node {
	text := p.rest
	p.expect("T")
	if p.eat("L") { // the template's depth, which only constraints and lambdas give, and no style needs
		p.skipNumbers(1)
	}
	n := p.new(parameter, "", nil, nil)
	n.index = int32(p.index(10))
	n.text = strings.TrimSuffix(text[:len(text)-len(p.rest)], "_")
	return n
}

// templateArg reads one template argument. Old versions of GCC start a pack with I in place of J.
//
//	<template-arg> ::= <type> | X <expression> E | <expr-primary> | J <template-arg>* E
//	               ::= <template-param-decl> <template-arg>
func (p *parser) templateArg() *node {
	p.enter()
	defer p.leave()
	switch {
	case p.eat("X"):
		return p.endedByE(p.expression())
	case p.peek(0) == 'L':
		return p.exprPrimary()
	case p.eat("J"), p.eat("I"):
		n := p.listUntil("E", (*parser).templateArg)
		n.kind = pack
		return n
	case p.atTemplateParamDecl():
		p.templateParamDecl(len(p.pending))
		return p.templateArg()
	}
	return p.typ()
}

package itanium

import "strings"

// builtIns is indexed by the letter of a type.
var builtIns = [256]string{
	'a': "signed char", 'b': "bool", 'c': "char", 'd': "double", 'e': "long double", 'f': "float", 'g': "__float128",
	'h': "unsigned char", 'i': "int", 'j': "unsigned int", 'l': "long", 'm': "unsigned long", 'n': "__int128",
	'o': "unsigned __int128", 's': "short", 't': "unsigned short", 'v': "void", 'w': "wchar_t", 'x': "long long",
	'y': "unsigned long long", 'z': "...",
}

// moreBuiltIns is indexed by the letter after a D.
var moreBuiltIns = [256]string{
	'a': "auto", 'c': "decltype(auto)", 'd': "decimal64", 'e': "decimal128", 'f': "decimal32", 'h': "half",
	'i': "char32_t", 's': "char16_t", 'u': "char8_t",
}

func (p *parser) typ() *node {
	if name := builtIns[p.peek(0)]; name != "" {
		p.take(1)
		return p.new(builtIn, name, nil, nil)
	}
	p.enter()
	defer p.leave()
	switch p.peek(0) {
	case 'r', 'V', 'K', 'U':
		return p.candidate(p.qualifiedType())
	case 'F':
		return p.candidate(p.functionType(0))
	case 'P':
		return p.around(pointer, "*")
	case 'R':
		return p.around(pointer, "&")
	case 'O':
		return p.around(pointer, "&&")
	case 'C':
		return p.around(phrase, p.styled("%0 complex", "%0 _Complex"))
	case 'G':
		return p.around(phrase, p.styled("%0 imaginary", "%0 _Imaginary"))
	case 'A':
		p.take(1)
		count := p.count()
		return p.candidate(p.new(array, "", p.typ(), count))
	case 'M':
		p.take(1)
		class := p.typ()
		return p.candidate(p.new(memberPointer, "", p.typ(), class))
	case 'u':
		p.take(1)
		n := p.sourceName()
		if p.eat("I") {
			n = p.phrase("%0(%1)", n, p.until("E", (*parser).argument))
		}
		return p.candidate(n)
	case 'D':
		return p.extendedType()
	case 'T':
		if p.peekAny(1, "sue") {
			keyword := map[string]string{"Ts": "struct %0", "Tu": "union %0", "Te": "enum %0"}[p.take(2)]
			return p.candidate(p.phrase(keyword, p.name(new(traits)), nil))
		}
		return p.instanceOfKnown(p.candidate(p.parameter()))
	case 'S':
		if p.peek(1) == 't' {
			break
		}
		n := p.substitution()
		if isModule(n) {
			n = p.candidate(p.unqualified(new(traits), nil, n))
		}
		return p.instanceOfKnown(n)
	case 'N', 'Z', 'W', 'L':
	default:
		if !isDigit(p.peek(0)) {
			return p.fail()
		}
	}
	return p.candidate(p.name(new(traits)))
}

// around reads a letter and the type that it modifies.
func (p *parser) around(kind kind, text string) *node {
	p.take(1)
	return p.candidate(p.new(kind, text, p.typ(), nil))
}

// instanceOfKnown reads any arguments of a template that is already a candidate.
func (p *parser) instanceOfKnown(n *node) *node {
	if p.peek(0) != 'I' || p.inConversion && n.kind == parameter {
		return n
	}
	return p.candidate(p.instance(new(traits), n))
}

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
func (p *parser) qualifiedType() *node {
	p.enter()
	defer p.leave()
	if p.eat("U") {
		vendor := p.instance(new(traits), p.sourceName())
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

func (p *parser) functionType(qualifiers int32) *node {
	var exceptions *node
	switch {
	case p.eat("Do"):
		exceptions = p.word(" noexcept")
	case p.eat("DO"):
		exceptions = p.phrase(" noexcept(%0)", p.until("E", (*parser).expression), nil)
	case p.eat("Dw"):
		exceptions = p.phrase(" throw(%0)", p.until("E", (*parser).typ), nil)
	}
	p.eat("Dx")
	p.expect("F")
	p.eat("Y")
	n := p.signature(true)
	n.index, n.c = qualifiers|p.referenceQualifier(), exceptions
	p.expect("E")
	return n
}

func (p *parser) signature(returns bool) *node {
	n := p.new(function, "", nil, nil)
	if returns {
		n.a = p.typ()
	}
	n.b = p.parameters()
	return n
}

func (p *parser) parameters() *node {
	start := len(p.pending)
	for more := !p.eat("v"); more; {
		p.push(p.typ())
		more = p.rest != "" && !p.peekAny(0, "E.Q") && !(p.peekAny(0, "RO") && p.peek(1) == 'E')
	}
	return p.list(start)
}

// count reads the size of an array, a vector or a _BitInt, and the underscore after it.
func (p *parser) count() (n *node) {
	if isDigit(p.peek(0)) || p.peek(0) == '_' {
		n = p.word(p.digits())
	} else {
		n = p.expression()
	}
	p.expect("_")
	return n
}

// extendedType reads one whose code starts with D.
func (p *parser) extendedType() *node {
	if name := moreBuiltIns[p.peek(1)]; name != "" {
		p.take(2)
		return p.new(builtIn, name, nil, nil)
	}
	switch {
	case p.peekAny(1, "Tt"):
		return p.candidate(p.decltype())
	case p.peekAny(1, "oOwx"):
		return p.candidate(p.functionType(0))
	case p.eat("Dn"):
		return p.new(builtIn, p.styled("std::nullptr_t", "decltype(nullptr)"), nil, nil)
	case p.eat("Dp"):
		return p.candidate(p.new(expansion, "", p.typ(), nil))
	case p.eat("Dv"):
		p.eat("_")
		count := p.count()
		return p.candidate(p.phrase(p.styled("%0 vector[%1]", "%0 __vector(%1)"), p.typ(), count))
	case p.eat("DF16b"):
		return p.word("std::bfloat16_t")
	case p.eat("DF"):
		bits := p.word(p.digits())
		return p.phrase("_Float%0%1", bits, p.word(strings.TrimPrefix(p.take(1), "_")))
	case p.eat("DB"):
		return p.candidate(p.phrase("_BitInt(%0)", p.count(), nil))
	case p.eat("DU"):
		return p.candidate(p.phrase("unsigned _BitInt(%0)", p.count(), nil))
	case p.eat("Dk"):
		return p.candidate(p.phrase("%0 auto", p.name(new(traits)), nil))
	case p.eat("DK"):
		return p.candidate(p.phrase("%0 decltype(auto)", p.name(new(traits)), nil))
	}
	return p.fail()
}

func (p *parser) decltype() *node {
	p.take(2)
	n := p.phrase(p.styled("decltype%(%0%)", "decltype %(%0%)"), p.expression(), nil)
	p.expect("E")
	return n
}

func (p *parser) parameter() *node {
	text := p.rest
	p.expect("T")
	if p.eat("L") { // only constraints and lambdas have levels, and neither is looked up
		p.offsets(1)
	}
	n := p.new(parameter, "", nil, nil)
	n.index = int32(p.index(10))
	n.text = strings.TrimSuffix(text[:len(text)-len(p.rest)], "_")
	return n
}

func (p *parser) argument() *node {
	p.enter()
	defer p.leave()
	switch {
	case p.eat("X"):
		n := p.expression()
		p.expect("E")
		return n
	case p.peek(0) == 'L':
		return p.literal()
	case p.eat("J"), p.eat("I"):
		n := p.until("E", (*parser).argument)
		n.kind = pack
		return n
	case p.atDeclaration():
		p.declaration(len(p.pending))
		return p.argument()
	}
	return p.typ()
}

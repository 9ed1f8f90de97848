package itanium

import (
	"strconv"
	"strings"
)

// traits are what the name of a function says of its signature.
type traits struct {
	arguments      *node // those that its template parameters stand for
	returns        bool  // it is a template, so its return type is recorded
	untyped        bool  // it is a constructor, a destructor or a conversion
	explicitObject bool
	qualifiers     int32
}

func (p *parser) encoding() *node {
	p.enter()
	defer p.leave()
	if p.peekAny(0, "GT") {
		return p.special()
	}
	var t traits
	n := p.new(encoding, "", p.name(&t), nil)
	if n.c = t.arguments; p.rest == "" || p.peekAny(0, "E._") {
		return n
	}
	var condition *node
	if p.eat("Ua9enable_ifI") {
		condition = p.phrase(" [enable_if:%0]", p.until("E", (*parser).argument), nil)
	}
	n.b = p.signature(t.returns && !t.untyped)
	n.b.index, n.b.c = t.qualifiers, condition
	if parameters := n.b.b.items; t.explicitObject && len(parameters) > 0 {
		parameters[0] = p.phrase("this %0", parameters[0], nil)
	}
	if p.eat("Q") {
		n.b.c = p.phrase("%0 requires %1", condition, p.new(constraint, "", p.expression(), nil))
	}
	return n
}

// specials has the code of each special name, what follows it, and its text for LLVM and GNU.
var specials = []struct{ code, operand, llvm, gnu string }{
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
	{"GR", "numbered", "reference temporary for %0", ""},
	{"GI", "module", "initializer for module %0", ""},
	{"GA", "", "hidden alias for %0", ""},
	{"GTt", "", "transaction clone for %0", ""},
	{"GTn", "", "non-transaction clone for %0", ""},
}

func (p *parser) special() *node {
	for _, s := range specials {
		if !p.eat(s.code) {
			continue
		}
		n := p.phrase(s.llvm, nil, nil)
		if p.style == GNU && s.gnu != "" {
			n.text = s.gnu
		}
		switch s.operand {
		case "type":
			n.a = p.typ()
		case "base":
			n.a = p.typ()
			p.offsets(1)
			n.b = p.typ()
		case "argument":
			n.a = p.argument()
		case "name":
			n.a = p.name(new(traits))
		case "numbered":
			n.a = p.name(new(traits))
			p.rest = strings.TrimLeft(p.rest, "0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZ_")
		case "module":
			n.a = p.module(nil)
		case "offsets":
			for range 2 {
				p.offsets(1 + strings.Count(p.take(1), "v"))
			}
			n.a = p.encoding()
		default:
			p.offsets(len(s.operand))
			n.a = p.encoding()
		}
		return n
	}
	return p.fail()
}

// offsets passes over those of a thunk.
func (p *parser) offsets(count int) {
	for range count {
		p.eat("n")
		p.digits()
		p.expect("_")
	}
}

func (p *parser) name(t *traits) *node {
	p.enter()
	defer p.leave()
	var n *node
	switch {
	case p.eat("N"):
		return p.nestedName(t)
	case p.eat("Z"):
		return p.localName(t)
	case p.eat("St"):
		n = p.unqualified(t, p.word("std"), p.namedModule())
	case p.peek(0) == 'S':
		if n = p.substitution(); !isModule(n) {
			return p.instance(t, n)
		}
		n = p.unqualified(t, nil, n)
	default:
		n = p.unqualified(t, nil, nil)
	}
	if p.peek(0) == 'I' {
		return p.instance(t, p.candidate(n))
	}
	return n
}

// instance reads any template arguments of n.
func (p *parser) instance(t *traits, n *node) *node {
	if !p.eat("I") {
		return n
	}
	outer, start := p.inConversion, len(p.pending)
	p.inConversion = false
	for !p.failed && !p.eat("E") {
		if p.eat("Q") { // no tool prints the constraint
			p.expression()
		} else {
			p.push(p.argument())
		}
	}
	p.inConversion = outer
	t.arguments, t.returns = p.list(start), true
	return p.new(instance, "", n, t.arguments)
}

func (p *parser) nestedName(t *traits) (n *node) {
	t.explicitObject = p.eat("H")
	t.qualifiers = p.qualifiers() | p.referenceQualifier()
	var module *node
	for !p.failed && (n == nil || !p.eat("E")) {
		switch first := n == nil; {
		case p.peek(0) == 'I' && !first:
			n = p.instance(t, n)
		case p.eat("M"): // a lambda in the initializer of a variable
			continue
		case first && p.eat("St"):
			n = p.word("std")
			continue
		case p.peek(0) == 'S':
			if known := p.substitution(); isModule(known) {
				module = known
			} else if n = known; !first {
				p.fail()
			}
			continue
		case first && p.peek(0) == 'T':
			n = p.parameter()
		case first && p.peek(0) == 'D' && p.peekAny(1, "Tt"):
			n = p.decltype()
		default:
			n, module = p.unqualified(t, n, module), nil
		}
		if p.peek(0) != 'E' {
			p.candidate(n)
		}
	}
	if n == nil {
		return p.fail()
	}
	return n
}

func (p *parser) localName(t *traits) *node {
	function := p.encoding()
	if function.kind == encoding {
		t.arguments = function.c
		if function.b != nil && p.style == GNU {
			function.b.a = nil
		}
	}
	p.expect("E")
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

func (p *parser) discriminator() {
	if p.peek(0) == '_' && isDigit(p.peek(1)) {
		p.take(2)
	} else if strings.HasPrefix(p.rest, "__") && isDigit(p.peek(2)) {
		p.take(2)
		p.offsets(1)
	}
	if isDigit(p.peek(0)) && strings.TrimLeft(p.rest, "0123456789") == "" { // old compilers gave it more digits
		p.rest = ""
	}
}

// unqualified reads one name within scope. That and module may be nil.
func (p *parser) unqualified(t *traits, scope, module *node) *node {
	module = p.module(module)
	friend := scope != nil && p.eat("F")
	internal := p.eat("L")
	t.returns, t.untyped = false, false
	var n *node
	switch {
	case isDigit(p.peek(0)):
		n = p.sourceName()
	case p.eat("Ut"):
		n = p.phrase(p.styled("'unnamed%0'", "{unnamed type#%0}"), p.ordinal(), nil)
	case p.eat("Ul"):
		n = p.closure()
	case p.eat("DC"):
		n = p.phrase("[%0]", p.until("E", (*parser).sourceName), nil)
	case scope != nil && p.peekAny(0, "CD"):
		t.untyped = true
		n = p.structor(scope)
		if scope.kind == abbreviation {
			scope = p.phrase(abbreviations[scope.text][1], nil, nil)
		}
	default:
		t.untyped = strings.HasPrefix(p.rest, "cv")
		n = p.operatorName()
	}
	if internal {
		p.discriminator()
	}
	if module != nil {
		n = p.new(tagged, "%0@%1", n, module)
	}
	if n = p.tags(n); friend {
		n = p.new(tagged, p.styled("friend %0", "%0[friend]"), n, nil)
	}
	if scope == nil {
		return n
	}
	return p.new(nested, "", scope, n)
}

func (p *parser) tags(n *node) *node {
	for p.eat("B") {
		n = p.new(tagged, "%0[abi:%1]", n, p.sourceName())
	}
	return n
}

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

// The phrases of a module's name.
const (
	topModule = "%1"
	subModule = "%0.%1"
	partition = "%0:%1"
)

func isModule(n *node) bool {
	return n.kind == phrase && (n.text == topModule || n.text == subModule || n.text == partition)
}

func (p *parser) module(n *node) *node {
	for p.eat("W") {
		text := subModule
		if p.eat("P") {
			text = partition
		} else if n == nil {
			text = topModule
		}
		n = p.candidate(p.phrase(text, n, p.sourceName()))
	}
	return n
}

// namedModule reads any back reference to a module.
func (p *parser) namedModule() *node {
	if p.peek(0) != 'S' {
		return nil
	}
	return p.substitution()
}

// structor reads a constructor or destructor, which is named after its class.
func (p *parser) structor(class *node) *node {
	for class.kind == nested || class.kind == instance || class.kind == tagged {
		if class.kind == nested {
			class = class.b
		} else {
			class = class.a
		}
	}
	if class.kind == abbreviation {
		class = p.word(abbreviations[class.text][2])
	}
	destructor := p.take(1) == "D"
	inherited := !destructor && p.eat("I")
	if !p.peekAny(0, "012345") {
		return p.fail()
	}
	if p.take(1); inherited {
		p.typ()
	}
	if destructor {
		return p.phrase("~%0", class, nil)
	}
	return class
}

// ordinal reads the number of a lambda or an unnamed type.
func (p *parser) ordinal() *node {
	i := p.index(10)
	switch {
	case p.style == GNU:
		return p.word(strconv.Itoa(i + 1))
	case i == 0:
		return p.word("")
	}
	return p.word(strconv.Itoa(i - 1))
}

func (p *parser) closure() *node {
	start := len(p.pending)
	for p.atDeclaration() {
		p.push(p.declaration(start))
	}
	declared := p.list(start)
	if p.eat("Q") {
		p.expression()
	}
	n := p.phrase(p.styled("'lambda%0'(%1)", "{lambda(%1)#%0}"), nil, p.parameters())
	if len(declared.items) > 0 {
		n.text, n.c = p.styled("'lambda%0'<%2>(%1)", "{lambda<%2>(%1)#%0}"), declared
	}
	if p.eat("Q") {
		p.expression()
	}
	p.expect("E")
	n.a = p.ordinal()
	return p.new(closure, "", n, declared)
}

func (p *parser) atDeclaration() bool { return p.peek(0) == 'T' && p.peekAny(1, "yknpt") }

// declaration reads that of a template parameter. The result's b is a name for it, which
// depends on the declarations that were pushed from start on.
func (p *parser) declaration(start int) *node {
	p.enter()
	defer p.leave()
	n, prefix := p.phrase("%0 %1", nil, nil), "$T"
	switch p.take(2) {
	case "Ty":
		n.a = p.word("typename")
	case "Tk":
		n.a = p.new(constraint, "", p.name(new(traits)), nil)
	case "Tn":
		n.a, prefix = p.typ(), "$N"
	case "Tt":
		inner := len(p.pending)
		for p.atDeclaration() {
			p.push(p.declaration(inner))
		}
		n.a, prefix = p.phrase(p.styled("template<%0> typename", "template<%0> class"), p.list(inner), nil), "$TT"
		if p.eat("Q") {
			p.expression()
		}
		p.expect("E")
	case "Tp":
		n = p.declaration(start)
		n.text = p.styled("%0 ...%1", "%0... %1")
		return n
	default:
		return p.fail()
	}
	if position := len(p.pending) - start; p.style == GNU {
		prefix += strconv.Itoa(position)
	} else if position > 0 {
		prefix += strconv.Itoa(position - 1)
	}
	n.b = p.word(prefix)
	return n
}

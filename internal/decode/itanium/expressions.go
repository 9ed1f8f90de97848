package itanium

import (
	"cmp"
	"math"
	"strconv"
	"strings"

	"github.com/dwarfdump/dwarfdump/internal/decode/mangled"
)

// A precedence is higher for an operator that binds less tightly.
type precedence uint8

const (
	primary precedence = iota
	postfix
	unary
	cast
	memberAccess
	multiplicative
	additive
	shift
	threeWay
	relational
	equality
	bitAnd
	bitXor
	bitOr
	logicalAnd
	logicalOr
	conditional
	assignment
	comma
)

// An operator describes one kind of <expression>: how to read it, and how to print it.
type operator struct {
	sign       string // what follows "operator" in a function's name; empty if no function can have that name
	precedence precedence
	operands   string // a letter for each operand: see parser.operand
	llvm, gnu  string // the format in each style, as in printer.phrase; gnu is empty if it is the same as llvm
}

func prefix(sign string) operator { return operator{sign, unary, "e", sign + "%A", ""} }

func infix(sign string, level precedence) operator {
	text := strings.ReplaceAll(sign, "%", "%%")
	op := operator{sign, level, "ee", "%a " + text + " %B", "%a" + text + "%B"}
	switch {
	case level == assignment:
		op.llvm = "%A " + text + " %b"
	case level == comma:
		op.llvm = "%a, %B"
	case level == memberAccess:
		op.llvm = op.gnu
	case sign == ">":
		op.gnu = "(" + op.gnu + ")"
	}
	return op
}

func namedCast(name string) operator { return operator{"", postfix, "te", name + "<%0>%(%1%)", ""} }

// operators is keyed by the code that starts an <expression> or an <operator-name>.
var operators = map[string]operator{
	"ps": prefix("+"), "ng": prefix("-"), "ad": prefix("&"), "de": prefix("*"), "co": prefix("~"), "nt": prefix("!"),
	"pp_": prefix("++"), "mm_": prefix("--"),
	"ds": infix(".*", memberAccess), "pm": infix("->*", memberAccess),
	"ml": infix("*", multiplicative), "dv": infix("/", multiplicative), "rm": infix("%", multiplicative),
	"pl": infix("+", additive), "mi": infix("-", additive), "ls": infix("<<", shift), "rs": infix(">>", shift),
	"ss": infix("<=>", threeWay), "lt": infix("<", relational), "gt": infix(">", relational),
	"le": infix("<=", relational), "ge": infix(">=", relational),
	"eq": infix("==", equality), "ne": infix("!=", equality),
	"an": infix("&", bitAnd), "eo": infix("^", bitXor), "or": infix("|", bitOr),
	"aa": infix("&&", logicalAnd), "oo": infix("||", logicalOr), "cm": infix(",", comma),
	"aS": infix("=", assignment), "pL": infix("+=", assignment), "mI": infix("-=", assignment),
	"mL": infix("*=", assignment), "dV": infix("/=", assignment), "rM": infix("%=", assignment),
	"aN": infix("&=", assignment), "oR": infix("|=", assignment), "eO": infix("^=", assignment),
	"lS": infix("<<=", assignment), "rS": infix(">>=", assignment),
	"sc": namedCast("static_cast"), "dc": namedCast("dynamic_cast"),
	"cc": namedCast("const_cast"), "rc": namedCast("reinterpret_cast"),

	"pp": {"++", postfix, "e", "%a++", ""},
	"mm": {"--", postfix, "e", "%a--", ""},
	"cl": {"()", postfix, "eE", "%a%(%1%)", ""},
	"cp": {"", postfix, "eE", "(%0)%(%1%)", ""},
	"ix": {"[]", postfix, "ee", "%a[%1]", ""},
	"dt": {"", postfix, "ee", "%a.%b", ""},
	"pt": {"->", postfix, "ee", "%a->%b", ""},
	"qu": {"?", conditional, "eee", "%A ? %b : %c", "%A?%b : %c"},
	"cv": {"", cast, "tc", "%(%0%)%1", ""},
	"nw": {" new", unary, "_ti", "new%0 %1%2", ""},
	"na": {" new[]", unary, "_ti", "new[]%0 %1%2", ""},
	"dl": {" delete", unary, "e", "delete %a", ""},
	"da": {" delete[]", unary, "e", "delete[] %a", ""},
	"aw": {" co_await", unary, "e", "co_await %a", ""},
	"st": {"", unary, "t", "sizeof (%0)", ""},
	"sz": {"", unary, "e", "sizeof %(%0%)", "sizeof %a"},
	"at": {"", unary, "t", "alignof (%0)", ""},
	"az": {"", unary, "e", "alignof %(%0%)", "alignof %a"},
	"ti": {"", postfix, "t", "typeid (%0)", ""},
	"te": {"", postfix, "e", "typeid %(%0%)", ""},
	"nx": {"", unary, "e", "noexcept %(%0%)", "noexcept(%0)"},
	"tw": {"", assignment, "e", "throw %a", ""},
	"tr": {"", primary, "", "throw", ""},
	"gs": {"", primary, "e", "::%0", ""},
	"sP": {"", unary, "A", "sizeof... (%0)", ""},
	"il": {"", primary, "E", "{%0}", ""},
	"tl": {"", primary, "tE", "%0{%1}", ""},
	"di": {"", primary, "ne", ".%0 = %1", ".%0=%b"},
	"dx": {"", primary, "ee", "[%0] = %1", "[%0]=%b"},
	"dX": {"", primary, "eee", "[%0 ... %1] = %2", "[%0 ... %1]=%c"},
	"fl": {"", primary, "oe", "%(... %0 %b%)", "(...%0%b)"},
	"fr": {"", primary, "oe", "%(%b %0 ...%)", "(%b%0...)"},
	"fL": {"", primary, "oee", "%(%b %0 ... %0 %c%)", "(%b%0...%0%c)"},
	"fR": {"", primary, "oee", "%(%b %0 ... %0 %c%)", "(%b%0...%0%c)"},
	"mc": {"", cast, "te#", "%(%0%)%(%1%)", ""},
	"so": {"", primary, "te#", "%1.<%0 at offset %2>", ""},
	"rq": {"", primary, "r", "requires {%0 }", ""},
	"rQ": {"", primary, "pr", "requires (%0) {%1 }", ""},
}

// operatorName reads an <operator-name>: a code from operators, cv and the type of a conversion, li
// and the suffix of a literal, or v and a vendor's operator.
func (p *parser) operatorName() *node {
	switch {
	case p.eat("cv"):
		outer := p.inConversion
		p.inConversion = true
		n := p.phrase("operator %0", p.typ(), nil)
		p.inConversion = outer
		return n
	case p.eat("li"):
		return p.phrase(`operator"" %0`, p.sourceName(), nil)
	case p.peek(0) == 'v' && mangled.IsDigit(p.peek(1)):
		p.take(2)
		return p.phrase("operator %0", p.sourceName(), nil)
	}
	return p.phrase("operator%0", p.operand('o'), nil)
}

// expression reads an <expression>. Most are a code from operators followed by its operands.
func (p *parser) expression() *node {
	p.enter()
	defer p.leave()
	switch {
	case p.peek(0) == 'L':
		return p.exprPrimary()
	case p.peek(0) == 'T':
		return p.templateArgs(new(nameTraits), p.templateParam())
	case p.eat("fpT"):
		return p.word("this")
	case strings.HasPrefix(p.rest, "fp"), strings.HasPrefix(p.rest, "fL") && mangled.IsDigit(p.peek(2)):
		return p.functionParameter()
	case p.eat("sp"):
		return p.new(expansion, "", p.expression(), nil)
	case p.eat("sZ"):
		return p.new(packSize, "", p.expression(), nil)
	case p.eat("sr"):
		return p.unresolvedName()
	case mangled.IsDigit(p.peek(0)), p.peekAny(0, "od") && p.peek(1) == 'n':
		return p.baseUnresolvedName(nil)
	case p.eat("u"):
		name := p.sourceName()
		return p.phrase("%0%(%1%)", name, p.operand('A'))
	}
	code := p.rest[:min(len(p.rest), len("pp_"))]
	op, known := operators[code]
	if !known {
		code = code[:min(len(code), 2)]
		if op, known = operators[code]; !known {
			return p.fail()
		}
	}
	p.take(len(code))
	n := p.phrase(p.styled(op.llvm, cmp.Or(op.gnu, op.llvm)), nil, nil)
	n.precedence, n.compound = op.precedence, code != "il" && code != "tl"
	for i, operand := range []**node{&n.a, &n.b, &n.c}[:len(op.operands)] {
		*operand = p.operand(op.operands[i])
	}
	// The GNU style leaves out the signature of a function that is called, and of a member function
	// without qualifiers whose address is taken.
	if p.style == mangled.GNU && (code == "cl" || code == "ad") && n.a.kind == encoding {
		if code == "cl" || n.a.a.kind == nested && (n.a.b == nil || n.a.b.index == 0) {
			n.a = n.a.a
		}
	}
	return n
}

// operand reads one operand of an expression. kind is a letter of operator.operands:
//
//	e  an <expression>            E  expressions up to an E
//	t  a <type>                   p  types up to an underscore
//	n  a <source-name>            A  template arguments up to an E
//	o  the code of an operator    r  requirements up to an E
//
// The cases below explain the others.
func (p *parser) operand(kind byte) *node {
	switch kind {
	case 't':
		return p.typ()
	case 'n':
		return p.sourceName()
	case 'E':
		return p.listUntil("E", (*parser).expression)
	case 'A':
		return p.listUntil("E", (*parser).templateArg)
	case 'p':
		return p.listUntil("_", (*parser).typ)
	case 'r':
		n := p.listUntil("E", (*parser).requirement)
		n.text = ";"
		return p.phrase("%0;", n, nil)
	case 'o':
		if sign := operators[p.take(2)].sign; sign != "" {
			return p.word(sign)
		}
		return p.fail()
	case 'c': // what a cast converts: one expression, or _ and a list of them
		if p.eat("_") {
			return p.phrase("%(%0%)", p.operand('E'), nil)
		}
		return p.phrase(p.styled("%(%0%)", "%a"), p.expression(), nil)
	case '_': // the placement arguments of new, up to an underscore
		if p.eat("_") {
			return nil
		}
		return p.phrase(p.styled("%(%0%)", " (%0)"), p.listUntil("_", (*parser).expression), nil)
	case 'i': // the initializer of new
		if p.eat("E") {
			return nil
		}
		if p.eat("pi") {
			return p.phrase("%(%0%)", p.operand('E'), nil)
		}
	case '#': // a subobject's offset, and then union selectors that no style prints
		offset := p.word(cmp.Or(p.digits(), "0"))
		p.rest = strings.TrimLeft(p.rest, "n0123456789_p")
		return p.endedByE(offset)
	}
	return p.expression()
}

// requirement reads one requirement of a requires expression.
//
//	<requirement> ::= X <expression> [N] [R <type-constraint>] | T <type> | Q <expression>
func (p *parser) requirement() *node {
	switch p.take(1) {
	case "T":
		return p.phrase(" typename %0", p.typ(), nil)
	case "Q":
		return p.phrase(" requires %0", p.expression(), nil)
	case "X":
		n := p.phrase(" %0", p.expression(), nil)
		if p.eat("N") {
			n.text, n.b = " {%0}%1", p.word(" noexcept")
		}
		if p.eat("R") {
			n.text, n.c = " {%0}%1 -> %2", p.plainName()
		}
		return n
	}
	return p.fail()
}

// functionParameter reads a reference to a function's parameter, as in decltype(a + b).
//
//	<function-param> ::= fp <CV-qualifiers> [<number>] _
//	                 ::= fL <number> p <CV-qualifiers> [<number>] _
func (p *parser) functionParameter() *node {
	if p.take(2) == "fL" {
		p.digits()
		p.expect("p")
	}
	p.qualifiers()
	return p.phrase(p.styled("fp%0", "{parm#%0}"), p.ordinal(), nil)
}

// unresolvedName reads, after its sr, a name whose scope depends on a template parameter, such as
// T::value.
//
//	<unresolved-name> ::= sr <unresolved-type> <base-unresolved-name>
//	                  ::= srN <unresolved-type> <unresolved-qualifier-level>+ E <base-unresolved-name>
//	                  ::= sr <unresolved-qualifier-level>+ E <base-unresolved-name>
//
// Clang follows that grammar, in which the levels are not substitution candidates. GCC mangles the
// whole scope as a <type>, whose parts are candidates.
func (p *parser) unresolvedName() *node {
	if p.peekAny(0, "TDS") {
		return p.baseUnresolvedName(p.typ())
	}
	if p.dialectMatters = true; p.dialect == gcc {
		return p.baseUnresolvedName(p.typ())
	}
	var scope *node
	if p.eat("N") {
		if scope = p.typ(); !isDependent(scope) {
			return p.fail()
		}
	}
	for !p.failed && (scope == nil || !p.eat("E")) {
		scope = p.baseUnresolvedName(scope)
	}
	return p.baseUnresolvedName(scope)
}

// isDependent reports whether n can be an <unresolved-type>: a template parameter, an instance of
// one, or a decltype.
func isDependent(n *node) bool {
	if n.kind == instance {
		n = n.a
	}
	return n.kind == parameter || n.kind == phrase && strings.HasPrefix(n.text, "decltype")
}

// baseUnresolvedName reads one component of an <unresolved-name>, and returns it joined to scope,
// which may be nil.
//
//	<base-unresolved-name> ::= <source-name> [<template-args>]
//	                       ::= on <operator-name> [<template-args>] | dn <destructor-name>
func (p *parser) baseUnresolvedName(scope *node) (n *node) {
	switch {
	case mangled.IsDigit(p.peek(0)):
		n = p.abiTags(p.sourceName())
	case p.eat("dn"):
		if n = p.phrase("~%0", nil, nil); mangled.IsDigit(p.peek(0)) {
			n.a = p.sourceName()
		} else {
			n.a = p.typ()
		}
	default:
		p.eat("on")
		n = p.operatorName()
	}
	if scope != nil {
		n = p.new(nested, "", scope, n)
	}
	return p.templateArgs(new(nameTraits), n)
}

// integerSuffixes has the types whose literals are printed with a suffix, as in 3ul, and not with a
// cast.
var integerSuffixes = map[string]string{
	"int": "", "unsigned int": "u", "long": "l", "unsigned long": "ul", "long long": "ll", "unsigned long long": "ull",
}

// exprPrimary reads a literal, a lambda, or the mangled name of a function or a variable.
//
//	<expr-primary> ::= L <type> [<value>] E | L _Z <encoding> E
func (p *parser) exprPrimary() *node {
	p.expect("L")
	if p.eat("_Z") || p.eat("Z") {
		return p.endedByE(p.encoding())
	}
	if p.eat("DnE") {
		return p.word(p.styled("nullptr", "decltype(nullptr)"))
	}
	if p.eat("Dn0E") {
		return p.word(p.styled("nullptr", "(decltype(nullptr))0"))
	}
	if p.eat("Ul") {
		return p.phrase("%0{...}", p.endedByE(p.closureTypeName()), nil)
	}
	t, sign := p.typ(), ""
	if p.eat("n") {
		sign = "-"
	}
	value, _, _ := strings.Cut(p.rest, "E")
	n := p.phrase("(%0)%1", t, p.word(sign+p.take(len(value))))
	p.expect("E")
	n.compound = true
	suffix, isInteger := integerSuffixes[t.text]
	switch {
	case value == "":
		n.text = `"<%0>"`
	case t.kind != builtIn:
	case isInteger:
		n.text, n.c = "%1%2", p.word(suffix)
	case t.text == "bool" && (value == "0" || value == "1"):
		n.text = strconv.FormatBool(value == "1")
	case t.text == "float" || strings.HasSuffix(t.text, "double"):
		n.text = "(%0)[%1]" // the bits, in hexadecimal
		if text := hexFloat(t.text, value); text != "" && p.style == mangled.LLVM {
			n.text = text
		}
	}
	return n
}

// hexFloat formats a float or a double, given its bits in hexadecimal, as C's %a does. It returns
// "" for any other type, and for an infinity or a NaN.
func hexFloat(typ, hex string) string {
	bits, err := strconv.ParseUint(hex, 16, 64)
	value, suffix := math.Float64frombits(bits), ""
	if typ == "float" && len(hex) == 8 {
		value, suffix = float64(math.Float32frombits(uint32(bits))), "f"
	} else if typ != "double" || len(hex) != 16 {
		return ""
	}
	if err != nil || math.IsNaN(value) || math.IsInf(value, 0) {
		return ""
	}
	return strings.NewReplacer("p+0", "p+", "p-0", "p-").Replace(strconv.FormatFloat(value, 'x', -1, 64)) + suffix
}

package itanium

import (
	"cmp"
	"strconv"
	"strings"

	"github.com/dwarfdump/dwarfdump/internal/decode/mangled"
)

// A printer turns nodes into text. Its failure sticks, and ends the printing.
//
// Most methods take a node n and a scope, which is the index in scopes of the paramScope that
// applies to n. Nodes, with their children a, b and c, are described at the type kind.
type printer struct {
	style        mangled.Style
	out          []byte
	steps, depth int
	failed       bool
	scopes       []paramScope

	packIndex, packSize int  // the current element, and the length, of the argument pack being expanded
	inArguments         bool // a bare > would end a list of template arguments
	droppedSeparatorAt  int  // len(out) just after the comma before an empty pack was last removed
	boundEndsAt         int  // len(out) just after the bound of an array was last printed
}

// Values of printer.packSize that are no size.
const (
	outsidePack = -2 // no pack expansion is being printed
	packUnknown = -1 // an expansion is being printed, and has not yet mentioned its pack
)

// A paramScope gives template parameters their meaning. A substitution repeats T_ itself, and not
// the argument that T_ stood for, so one node can print differently in different scopes.
type paramScope struct {
	owner  *node // an encoding, a closure or a constraint
	parent int   // the scope around owner, or noScope
}

const noScope = -1

func (p *printer) write(text string) { p.out = append(p.out, text...) }

func (p *printer) last() byte {
	if len(p.out) == 0 {
		return 0
	}
	return p.out[len(p.out)-1]
}

// step counts one step against the limits, and reports whether printing may go on.
func (p *printer) step() bool {
	p.steps++
	p.failed = p.failed || p.steps > mangled.MaxSteps || p.depth > mangled.MaxDepth || len(p.out) > mangled.MaxPlain
	return !p.failed
}

// resolve returns the argument that the template parameter n stands for, with the scope in which
// that argument was given. Within a pack expansion it returns the pack's current element, or nil if
// there is none. Any other node stands for itself, and so does a parameter of a lambda or a
// constraint.
func (p *printer) resolve(n *node, scope int) (*node, int) {
	for n != nil && n.kind == parameter && p.step() {
		if scope != noScope && p.scopes[scope].owner.kind != encoding {
			break
		}
		if scope == noScope || int(n.index) >= len(p.scopes[scope].owner.c.items) {
			p.failed = true
			break
		}
		n, scope = p.scopes[scope].owner.c.items[n.index], p.scopes[scope].parent
		if n.kind != pack || p.packSize == outsidePack {
			continue
		}
		if p.packSize == packUnknown {
			p.packSize = len(n.items)
		}
		if p.packIndex >= len(n.items) {
			return nil, scope
		}
		n = n.items[p.packIndex]
	}
	return n, scope
}

// print prints a node in full. C++ wraps some types around the declared name, as in "int
// (*name)[3]", so a node is printed in two parts: left prints "int (*", and right prints ")[3]".
func (p *printer) print(n *node, scope int) {
	if p.left(n, scope) {
		p.right(n, scope)
	}
}

// left prints the part of n that comes before a declared name, and reports whether a part follows
// the name.
func (p *printer) left(n *node, scope int) (more bool) {
	if n, scope = p.resolve(n, scope); n == nil || !p.step() {
		return false
	}
	p.depth++
	switch n.kind {
	case word, builtIn:
		p.write(n.text)
	case standardName:
		p.write(standardNames[n.text].short)
	case nested:
		p.print(n.a, scope)
		p.write("::")
		p.print(n.b, scope)
	case instance:
		p.instance(n, scope)
	case phrase, tagged:
		p.phrase(n, scope)
	case list, pack:
		p.list(n, scope)
	case expansion:
		p.expansion(n.a, scope)
	case packSize:
		p.sizeOfPack(n.a, scope)
	case parameter:
		p.unboundParameter(n, p.scopes[scope].owner)
	case encoding, closure, constraint:
		p.withParamScope(n, scope)
	case qualified:
		more = p.qualified(n, scope)
	case pointer, memberPointer:
		more = p.pointer(n, scope)
	case array:
		p.left(n.a, scope)
		more = true
	case function:
		if !p.left(n.a, scope) || p.style == mangled.LLVM {
			p.write(" ")
		}
		more = true
	}
	p.depth--
	return more
}

// right prints the part of n that comes after a declared name.
func (p *printer) right(n *node, scope int) {
	if n, scope = p.resolve(n, scope); n == nil || !p.step() {
		return
	}
	p.depth++
	switch n.kind {
	case qualified:
		p.right(n.a, scope)
	case pointer, memberPointer:
		_, to, toScope := p.collapse(n, scope)
		if shape := p.unqualifiedKind(to, toScope); shape == array || shape == function {
			p.write(")")
		}
		p.right(to, toScope)
	case array:
		if p.last() != ']' || p.style == mangled.GNU && p.boundEndsAt != len(p.out) { // the ] may end an ABI tag
			p.write(" ")
		}
		p.write("[")
		p.print(n.b, scope)
		p.write("]")
		p.boundEndsAt = len(p.out)
		p.right(n.a, scope)
	case function:
		p.write("(")
		p.list(n.b, scope)
		p.write(")")
		p.qualifiers(n.index)
		p.print(n.c, scope)
		p.right(n.a, scope)
	}
	p.depth--
}

// withParamScope prints a node of the kind encoding (a function or a variable), closure or
// constraint, each of which can open a paramScope.
func (p *printer) withParamScope(n *node, scope int) {
	outer, size := len(p.scopes), p.packSize
	if n.kind != encoding || n.c != nil {
		p.scopes = append(p.scopes, paramScope{n, scope})
		scope, p.packSize = outer, outsidePack
	}
	if n.kind == encoding && n.b != nil {
		if n.b.a != nil && !p.left(n.b.a, scope) {
			p.write(" ")
		}
		p.print(n.a, scope)
		p.right(n.b, scope)
	} else {
		p.print(n.a, scope)
	}
	p.scopes, p.packSize = p.scopes[:outer], size
}

// unboundParameter prints a template parameter that has no argument, because its owner is a lambda
// or a constraint.
func (p *printer) unboundParameter(n, owner *node) {
	switch {
	case owner.kind == constraint:
		p.write(n.text)
	case int(n.index) < len(owner.b.items):
		p.print(owner.b.items[n.index].b, noScope)
	case p.style == mangled.GNU:
		p.write("auto:" + strconv.Itoa(int(n.index)+1))
	default:
		p.write("auto")
	}
}

func (p *printer) qualifiers(bits int32) {
	for i := 0; bits>>i != 0; i++ {
		if bits>>i&1 != 0 {
			p.write(qualifierWords[i])
		}
	}
}

// qualified prints the left part of a qualified type. Each qualifier appears once, even if a
// template argument has it too. Function types and references take no qualifier.
func (p *printer) qualified(n *node, scope int) (more bool) {
	var bits int32
	for n != nil && n.kind == qualified && p.step() {
		bits |= n.index
		n, scope = p.resolve(n.a, scope)
	}
	more = p.left(n, scope)
	if n != nil && n.kind != function && !isReference(n) {
		p.qualifiers(bits)
	}
	return more
}

func isReference(n *node) bool { return n.kind == pointer && n.text != "*" }

// unqualifiedKind returns the kind of the type n, looking through qualifiers and template
// parameters.
func (p *printer) unqualifiedKind(n *node, scope int) kind {
	for n, scope = p.resolve(n, scope); n != nil && p.step(); n, scope = p.resolve(n.a, scope) {
		if n.kind != qualified {
			return n.kind
		}
	}
	return word
}

// collapse returns the "*", "&" or "&&" of n, and the type that n points at with its scope. A
// reference to a reference collapses as in C++: the result is && only if both are.
func (p *printer) collapse(n *node, scope int) (sign string, to *node, toScope int) {
	sign = n.text
	to, toScope = p.resolve(n.a, scope)
	for inner, innerScope := to, toScope; isReference(n) && inner != nil && p.step(); {
		if !isReference(inner) && inner.kind != qualified {
			break
		}
		next, nextScope := p.resolve(inner.a, innerScope)
		if isReference(inner) {
			sign, to, toScope = min(sign, inner.text), next, nextScope // "&" sorts before "&&"
		}
		inner, innerScope = next, nextScope
	}
	return sign, to, toScope
}

// pointer prints the left part of a pointer, a reference or a pointer to a member.
func (p *printer) pointer(n *node, scope int) (more bool) {
	sign, to, toScope := p.collapse(n, scope)
	more = p.left(to, toScope)
	switch shape := p.unqualifiedKind(to, toScope); {
	case shape == array && (n.kind == pointer || p.style == mangled.GNU):
		p.write(" (")
	case shape == function && p.style == mangled.GNU && p.last() != ' ' && (n.kind == memberPointer || p.last() != '*' && p.last() != '('):
		p.write(" (")
	case shape == array || shape == function:
		p.write("(")
	case n.kind == memberPointer:
		p.write(" ")
	}
	if n.kind == memberPointer {
		p.print(n.b, scope)
		sign = "::*"
	}
	p.write(sign)
	return more
}

func (p *printer) instance(n *node, scope int) {
	p.print(n.a, scope)
	if p.style == mangled.GNU && p.last() == '<' {
		p.write(" ")
	}
	outer := p.inArguments
	p.inArguments = true
	p.write("<")
	p.list(n.b, scope)
	p.closeArguments()
	p.inArguments = outer
}

// closeArguments ends a list of template arguments. The GNU style writes "> >" for ">>", except
// after an empty pack.
func (p *printer) closeArguments() {
	if p.style == mangled.GNU && p.last() == '>' && p.droppedSeparatorAt != len(p.out) {
		p.write(" ")
	}
	p.write(">")
}

func (p *printer) list(n *node, scope int) {
	start := len(p.out)
	for _, item := range n.items {
		p.item(item, scope, start, cmp.Or(n.text, ", "))
	}
}

// item prints one item of a list whose text began at p.out[start]. An item that prints as nothing,
// such as an empty pack, gets no separator.
func (p *printer) item(n *node, scope, start int, separator string) {
	before := len(p.out)
	if before > start {
		p.write(separator)
	}
	after := len(p.out)
	if p.style == mangled.LLVM && n.precedence == comma {
		p.parenthesized(n, scope)
	} else {
		p.print(n, scope)
	}
	if len(p.out) == after && after > before {
		p.out, p.droppedSeparatorAt = p.out[:before], before
	}
}

// expansion prints pattern once for each element of the pack that it mentions. The pack's length is
// not known until resolve meets it, while the first element is printed.
func (p *printer) expansion(pattern *node, scope int) {
	index, size, start := p.packIndex, p.packSize, len(p.out)
	p.packIndex, p.packSize = 0, packUnknown
	p.print(pattern, scope)
	switch p.packSize {
	case packUnknown:
		if p.style == mangled.GNU {
			p.out = p.out[:start]
			p.operand(pattern, scope, primary)
		}
		p.write("...")
	case 0:
		p.out = p.out[:start]
	}
	for p.packIndex++; p.packIndex < p.packSize && !p.failed; p.packIndex++ {
		p.item(pattern, scope, start, ", ")
	}
	p.packIndex, p.packSize = index, size
}

// sizeOfPack prints sizeof...(n). The GNU style prints the number itself if the pack is known.
func (p *printer) sizeOfPack(n *node, scope int) {
	size := p.packSize
	p.packSize = outsidePack
	if arguments, _ := p.resolve(n, scope); p.style == mangled.GNU && arguments.kind == pack {
		p.write(strconv.Itoa(len(arguments.items)))
	} else {
		p.write("sizeof...(")
		p.print(n, scope)
		p.write(")")
	}
	p.packSize = size
}

// phrase prints the format in n.text, whose verbs are:
//
//	%0 %1 %2  the children a, b and c
//	%a %b %c  the same children, as operands: in parentheses if they bind less tightly than n
//	%A %B %C  the same, but also in parentheses if they bind as tightly as n
//	%( %)     parentheses, between which a > cannot end template arguments
//	%>        the end of template arguments
//	%%        a percent sign
func (p *printer) phrase(n *node, scope int) {
	outer, children := p.inArguments, [...]*node{n.a, n.b, n.c}
	// In template arguments, a comparison or a shift with > needs parentheses.
	guarded := outer && p.style == mangled.LLVM && (strings.HasPrefix(n.text, "%a > ") || strings.HasPrefix(n.text, "%a >> "))
	if guarded {
		p.write("(")
		p.inArguments = false
	}
	for text := n.text; ; text = text[1:] {
		plain, rest, found := strings.Cut(text, "%")
		if p.write(plain); !found {
			break
		}
		switch text = rest; text[0] {
		case '0', '1', '2':
			p.print(children[text[0]-'0'], scope)
		case 'a', 'b', 'c':
			p.operand(children[text[0]-'a'], scope, n.precedence+1)
		case 'A', 'B', 'C':
			p.operand(children[text[0]-'A'], scope, n.precedence)
		case '>':
			p.closeArguments()
		default:
			p.write(text[:1])
			p.inArguments = outer && text[0] != '('
		}
	}
	if p.inArguments = outer; guarded {
		p.write(")")
	}
}

// operand prints n as the operand of an operator. The LLVM style puts it in parentheses if its
// precedence is limit or above. The GNU style does so for nearly every operand that is no name.
func (p *printer) operand(n *node, scope int, limit precedence) {
	bare := n.precedence < limit
	if p.style == mangled.GNU {
		name := n
		if n.kind == encoding && n.b == nil {
			name = n.a
		}
		bare = name.kind == word || name.kind == nested || name.kind == phrase && !name.compound
	}
	if bare {
		p.print(n, scope)
	} else {
		p.parenthesized(n, scope)
	}
}

func (p *printer) parenthesized(n *node, scope int) {
	outer := p.inArguments
	p.inArguments = false
	p.write("(")
	p.print(n, scope)
	p.write(")")
	p.inArguments = outer
}

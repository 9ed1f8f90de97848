package itanium

import (
	"strconv"
	"strings"
)

// A dialect is a compiler's way to mangle a name in a dependent scope.
type dialect uint8

const (
	clang dialect = iota
	gcc
)

// A parser has a sticky error: after it nothing is left to read, and every result is meaningless but not nil.
type parser struct {
	rest           string
	style          Style
	dialect        dialect
	dialectMatters bool
	failed         bool
	depth          int
	inConversion   bool // template arguments after a parameter are those of the operator

	candidates []*node // for back references
	pending    []*node // the items of the lists that are being read
	nodes      []node
	items      []*node
}

func (p *parser) new(kind kind, text string, a, b *node) *node {
	if len(p.nodes) == cap(p.nodes) {
		p.nodes = make([]node, 0, max(2*cap(p.nodes), 256))
	}
	p.nodes = append(p.nodes, node{kind: kind, text: text, a: a, b: b})
	return &p.nodes[len(p.nodes)-1]
}

func (p *parser) word(text string) *node { return p.new(word, text, nil, nil) }

func (p *parser) phrase(text string, a, b *node) *node { return p.new(phrase, text, a, b) }

// styled picks the text of the parser's style.
func (p *parser) styled(llvm, gnu string) string {
	if p.style == GNU {
		return gnu
	}
	return llvm
}

func (p *parser) fail() *node {
	p.failed, p.rest = true, ""
	return p.word("")
}

// enter guards a recursion, which leave ends.
func (p *parser) enter() {
	if p.depth++; p.depth > maxDepth {
		p.fail()
	}
}

func (p *parser) leave() { p.depth-- }

// peek returns the byte i ahead, or 0.
func (p *parser) peek(i int) byte {
	if i < len(p.rest) {
		return p.rest[i]
	}
	return 0
}

func (p *parser) peekAny(i int, set string) bool { return strings.IndexByte(set, p.peek(i)) >= 0 }

func (p *parser) eat(prefix string) (found bool) {
	p.rest, found = strings.CutPrefix(p.rest, prefix)
	return found
}

func (p *parser) expect(prefix string) {
	if !p.eat(prefix) {
		p.fail()
	}
}

func (p *parser) take(n int) (text string) {
	if n > len(p.rest) {
		p.fail()
		return ""
	}
	text, p.rest = p.rest[:n], p.rest[n:]
	return text
}

func isDigit(c byte) bool { return '0' <= c && c <= '9' }

// digits reads any that there are.
func (p *parser) digits() string {
	n := 0
	for isDigit(p.peek(n)) {
		n++
	}
	return p.take(n)
}

// index reads "_" as 0, and a number with an underscore as one more than it.
func (p *parser) index(base int) int {
	number, rest, found := strings.Cut(p.rest, "_")
	if p.rest = rest; number == "" && found {
		return 0
	}
	n, err := strconv.ParseUint(number, base, 30)
	if err != nil || !found {
		p.fail()
		return 0
	}
	return int(n) + 1
}

// until reads a list up to its terminator.
func (p *parser) until(end string, item func(*parser) *node) *node {
	start := len(p.pending)
	for !p.failed && !p.eat(end) {
		p.push(item(p))
	}
	return p.list(start)
}

func (p *parser) push(item *node) { p.pending = append(p.pending, item) }

// list takes what was pushed from start on.
func (p *parser) list(start int) *node {
	n, first := p.new(list, "", nil, nil), len(p.items)
	p.items = append(p.items, p.pending[start:]...)
	n.items, p.pending = p.items[first:], p.pending[:start]
	return n
}

// candidate makes n the next target of back references.
func (p *parser) candidate(n *node) *node {
	p.candidates = append(p.candidates, n)
	return n
}

// abbreviations has the short name, the full name and the constructor's of each standard substitution.
var abbreviations = map[string][3]string{
	"Sa": {"std::allocator", "std::allocator", "allocator"},
	"Sb": {"std::basic_string", "std::basic_string", "basic_string"},
	"Ss": {"std::string", "std::basic_string<char, std::char_traits<char>, std::allocator<char>%>", "basic_string"},
	"Si": {"std::istream", "std::basic_istream<char, std::char_traits<char>%>", "basic_istream"},
	"So": {"std::ostream", "std::basic_ostream<char, std::char_traits<char>%>", "basic_ostream"},
	"Sd": {"std::iostream", "std::basic_iostream<char, std::char_traits<char>%>", "basic_iostream"},
}

func (p *parser) substitution() *node {
	if p.peekAny(1, "absiod") {
		n := p.new(abbreviation, p.take(2), nil, nil)
		if p.peek(0) == 'B' {
			return p.candidate(p.tags(n))
		}
		return n
	}
	p.expect("S")
	const base = 36
	if i := p.index(base); i < len(p.candidates) {
		return p.candidates[i]
	}
	return p.fail()
}

// suffixes reads what compilers append to the name of a clone, such as ".constprop.0.cold".
func (p *parser) suffixes(n *node) *node {
	for p.peek(0) == '.' && p.peek(1) != 0 {
		end := len(p.rest)
		for i := 1; p.style == GNU && i < end; i++ {
			if p.rest[i] == '.' && !isDigit(p.peek(i+1)) {
				end = i
			}
		}
		n = p.phrase(p.styled("%0 (%1)", "%0 [clone %1]"), n, p.word(p.take(end)))
	}
	if p.rest != "" {
		p.fail()
	}
	return n
}

package itanium

import (
	"strconv"
	"strings"

	"github.com/dwarfdump/dwarfdump/internal/decode/mangled"
)

// A dialect is one compiler's way to mangle a name: see parser.unresolvedName and parser.inheritedFrom.
type dialect uint8

const (
	clang dialect = iota
	gcc
)

// A parser reads a mangled name by recursive descent, with about one method for each production.
// Its failure sticks: after fail nothing is left to read, and methods return nodes that mean
// nothing but are not nil. So they run straight through, and the caller checks failed once.
type parser struct {
	rest           string // the input that is not yet read
	style          mangled.Style
	dialect        dialect
	dialectMatters bool // the name has a part that the dialects read differently
	failed         bool
	depth          int
	inConversion   bool // in the type of "operator T", where arguments after T are the operator's and not T's

	candidates []*node // what S_, S0_, S1_ and so on stand for
	pending    []*node // a stack of the items of the lists that are still being read
	nodes      []node  // the memory for new nodes
	items      []*node // the memory for the items of finished lists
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

// styled returns whichever of two texts belongs to the parser's style.
func (p *parser) styled(llvm, gnu string) string {
	if p.style == mangled.GNU {
		return gnu
	}
	return llvm
}

func (p *parser) fail() *node {
	p.failed, p.rest = true, ""
	return p.word("")
}

// enter counts one level of recursion, and fails beyond mangled.MaxDepth. Each call needs a call of leave.
func (p *parser) enter() {
	if p.depth++; p.depth > mangled.MaxDepth {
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

// eat passes over prefix if that comes next, and reports whether it did.
func (p *parser) eat(prefix string) (found bool) {
	p.rest, found = strings.CutPrefix(p.rest, prefix)
	return found
}

func (p *parser) expect(prefix string) {
	if !p.eat(prefix) {
		p.fail()
	}
}

// endedByE reads the E that ends n, which has just been read, and returns n.
func (p *parser) endedByE(n *node) *node {
	p.expect("E")
	return n
}

func (p *parser) take(n int) (text string) {
	if n > len(p.rest) {
		p.fail()
		return ""
	}
	text, p.rest = p.rest[:n], p.rest[n:]
	return text
}

// digits reads zero or more decimal digits.
func (p *parser) digits() string {
	n := 0
	for mangled.IsDigit(p.peek(n)) {
		n++
	}
	return p.take(n)
}

// sequenceBase is the base of a <seq-id>.
const sequenceBase = 36

// index reads an optional number and an underscore: "_" is 0, "0_" is 1, "1_" is 2, and so on.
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

// listUntil reads items up to and including the terminator end, and returns them as a list.
func (p *parser) listUntil(end string, item func(*parser) *node) *node {
	start := len(p.pending)
	for !p.failed && !p.eat(end) {
		p.push(item(p))
	}
	return p.list(start)
}

func (p *parser) push(item *node) { p.pending = append(p.pending, item) }

// list pops the pending items from index start on, and returns them as a list.
func (p *parser) list(start int) *node {
	n, first := p.new(list, "", nil, nil), len(p.items)
	p.items = append(p.items, p.pending[start:]...)
	n.items, p.pending = p.items[first:], p.pending[:start]
	return n
}

// addCandidate makes n the next substitution candidate, and returns it.
func (p *parser) addCandidate(n *node) *node {
	p.candidates = append(p.candidates, n)
	return n
}

// standardNames has the substitutions that the ABI predefines. short is the usual spelling, such as
// std::string. A constructor is printed as full::class and a destructor as full::~class, where full is a
// format for printer.phrase.
var standardNames = map[string]struct{ short, full, class string }{
	"Sa": {"std::allocator", "std::allocator", "allocator"},
	"Sb": {"std::basic_string", "std::basic_string", "basic_string"},
	"Ss": {"std::string", "std::basic_string<char, std::char_traits<char>, std::allocator<char>%>", "basic_string"},
	"Si": {"std::istream", "std::basic_istream<char, std::char_traits<char>%>", "basic_istream"},
	"So": {"std::ostream", "std::basic_ostream<char, std::char_traits<char>%>", "basic_ostream"},
	"Sd": {"std::iostream", "std::basic_iostream<char, std::char_traits<char>%>", "basic_iostream"},
}

// substitution reads a <substitution> other than St, and returns the node that it stands for.
//
//	<substitution> ::= S_ | S <seq-id> _ | Sa | Sb | Ss | Si | So | Sd
func (p *parser) substitution() *node {
	if p.peekAny(1, "absiod") {
		n := p.new(standardName, p.take(2), nil, nil)
		if p.peek(0) == 'B' {
			return p.addCandidate(p.abiTags(n))
		}
		return n
	}
	p.expect("S")
	if i := p.index(sequenceBase); i < len(p.candidates) {
		return p.candidates[i]
	}
	return p.fail()
}

// cloneSuffixes reads the suffix that a compiler appends to the name of its own variant of a
// function, such as ".constprop.0.cold". The GNU style prints ".constprop.0" and ".cold" apart.
// cloneSuffixes fails if any other input is left.
func (p *parser) cloneSuffixes(n *node) *node {
	for p.peek(0) == '.' && p.peek(1) != 0 {
		end := len(p.rest)
		for i := 1; p.style == mangled.GNU && i < end; i++ {
			if p.rest[i] == '.' && !mangled.IsDigit(p.peek(i+1)) {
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

// Package itanium decodes C++ linkage names (Itanium C++ ABI, section 5.1).
//
// A name is parsed once, in time and memory linear in its length, into a graph whose back
// references are shared. Template parameters are looked up as it is printed. So only printing
// can take long, and that stops at a count of steps.
package itanium

import (
	"strings"
	"sync"
)

// A Style is one tool's way to print a name.
type Style uint8

// The styles of llvm-cxxfilt and of GNU's nm -C.
const (
	LLVM Style = iota
	GNU
)

// A short name can stand for an exponentially long one, and each byte can open a level of recursion.
const (
	MaxMangled = 64 << 10
	MaxPlain   = 256 << 10
	maxSteps   = 4 * MaxPlain
	maxDepth   = 1000
)

// Demangle returns a name that starts with _Z as the source would spell it, or unchanged if it is
// malformed or too long. cost is the work that it took, in bytes of text or their like.
//
// After "sr", GCC and Clang count back references differently, and a name does not say whose it is.
// If it reads both ways with different results, its parameters are left out.
func Demangle(name string, style Style) (plain string, cost int) {
	if !strings.HasPrefix(name, "_Z") || len(name) > MaxMangled {
		return name, 0
	}
	d := decoders.Get().(*decoder)
	d.cost = 0
	plain, settled := d.settle(name, style, true)
	if !settled {
		plain, settled = d.settle(name, style, false)
	}
	if cost = d.cost; cost < MaxPlain { // otherwise its buffers are too large to keep
		decoders.Put(d)
	}
	if !settled || plain == "" {
		return name, cost
	}
	return plain, cost
}

type decoder struct {
	parser
	printer printer
	cost    int
}

var decoders = sync.Pool{New: func() any { return new(decoder) }}

// settle returns the one reading of a name, which is empty if there is none. It reports false if there are two.
func (d *decoder) settle(name string, style Style, signature bool) (plain string, settled bool) {
	plain = d.read(name, style, clang, signature)
	if !d.dialectMatters {
		return plain, true
	}
	other := d.read(name, style, gcc, signature)
	return max(plain, other), plain == "" || other == "" || plain == other
}

func (d *decoder) read(name string, style Style, dialect dialect, signature bool) string {
	d.parser = parser{
		rest: name[len("_Z"):], style: style, dialect: dialect,
		nodes: d.nodes[:0], items: d.items[:0], pending: d.pending[:0], candidates: d.candidates[:0],
	}
	root := d.encoding()
	if !signature && root.kind == encoding {
		root.b = nil
	}
	root = d.suffixes(root)
	if d.cost += len(name); d.failed {
		return ""
	}
	d.printer = printer{style: style, out: d.printer.out[:0], scopes: d.printer.scopes[:0], packSize: outsidePack}
	d.printer.print(root, noScope)
	if d.cost += len(d.printer.out) + d.printer.steps; d.printer.failed {
		return ""
	}
	return string(d.printer.out)
}

type kind uint8

const (
	word          kind = iota // text
	builtIn                   // text
	abbreviation              // text is its code
	nested                    // a::b
	instance                  // a<b>
	tagged                    // a with the tag or module b, which text adds as in a phrase
	phrase                    // text, with a, b and c put in; see printer.phrase
	list                      // items
	pack                      // items
	expansion                 // a, once for each element of the pack that it mentions
	packSize                  // sizeof...(a)
	parameter                 // of a template: index, and text as it is mangled
	qualified                 // a with the qualifiers in index
	pointer                   // to a; text is its sign
	memberPointer             // to an a in b
	array                     // of b elements of type a
	function                  // returns a, takes b, has the exceptions c and the qualifiers in index
	encoding                  // the name a with the function b and the template arguments c
	closure                   // a as a phrase, whose template parameters are the list b
	constraint                // a, whose template parameters count from an outermost level that is not recorded
)

type node struct {
	kind       kind
	precedence precedence
	compound   bool // GNU puts it in parentheses as an operand
	index      int32
	text       string
	a, b, c    *node
	items      []*node
}

// The bits of qualifiers, in the order of qualifierWords.
const (
	isConst = 1 << iota
	isVolatile
	isRestrict
	isLvalue
	isRvalue
)

var qualifierWords = [...]string{" const", " volatile", " restrict", " &", " &&"}

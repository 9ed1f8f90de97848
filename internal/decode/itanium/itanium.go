// Package itanium demangles C++ linkage names (Itanium C++ ABI, section 5.1): _ZN3geo4areaEi
// becomes geo::area(int). Words in angle brackets, such as <nested-name>, are productions of the
// ABI's grammar. Comments quote them in short, with the additions that Clang makes for C++20.
//
// A mangled name does not repeat itself. Most names and types in it become substitution candidates,
// numbered in order, and a later S_, S0_, S1_ and so on stands for one of them. Likewise T_, T0_
// and so on stand for the function's template arguments.
//
// The parser reads a name once, in time and memory linear in its length, into a graph in which a
// substitution is a shared node. The printer walks the graph, and looks template parameters up as
// it goes. So only printing can take long, and it gives up after a fixed number of steps.
package itanium

import (
	"cmp"
	"strings"
	"sync"

	"github.com/dwarfdump/dwarfdump/internal/decode/mangled"
)

// Demangle returns a <mangled-name> as the source would spell it. It returns name unchanged if that
// does not start with _Z, is malformed, or exceeds a limit. cost is the work that it took, in bytes
// read and written plus nodes visited, for the caller's work.Meter.
//
// In an <unresolved-name>, which starts with "sr", and in an inherited constructor, GCC and Clang count
// substitution candidates differently, and a name does not say which compiler made it. If both readings are valid and
// differ, the function's return type and parameters are left out. If they still differ, name is
// returned.
func Demangle(name string, style mangled.Style) (plain string, cost int) {
	if !strings.HasPrefix(name, "_Z") || len(name) > mangled.MaxMangled {
		return name, 0
	}
	d := decoders.Get().(*decoder)
	d.cost = 0
	plain, settled := d.readBothWays(name, style, true)
	if !settled {
		plain, settled = d.readBothWays(name, style, false)
	}
	if cost = d.cost; cost < mangled.MaxPlain { // otherwise the decoder's buffers are too large to keep
		decoders.Put(d)
	}
	if !settled || plain == "" {
		return name, cost
	}
	return plain, cost
}

// A decoder holds the memory that demangling needs, which is reused from one name to the next.
type decoder struct {
	parser
	printer printer
	cost    int
}

var decoders = sync.Pool{New: func() any { return new(decoder) }}

// readBothWays demangles a name as Clang's and, where that matters, as GCC's. It returns the valid
// reading, or "" if neither is. settled is false if both are valid and they differ.
func (d *decoder) readBothWays(name string, style mangled.Style, withSignature bool) (plain string, settled bool) {
	plain = d.read(name, style, clang, withSignature)
	if !d.dialectMatters {
		return plain, true
	}
	other := d.read(name, style, gcc, withSignature)
	return cmp.Or(plain, other), plain == "" || other == "" || plain == other
}

// read parses and prints a name in one dialect, and returns "" on failure. Unless withSignature is
// true, it leaves out a function's return type and parameters.
func (d *decoder) read(name string, style mangled.Style, dialect dialect, withSignature bool) string {
	d.parser = parser{
		rest: name[len("_Z"):], style: style, dialect: dialect,
		nodes: d.nodes[:0], items: d.items[:0], pending: d.pending[:0], candidates: d.candidates[:0],
	}
	root := d.encoding()
	if !withSignature && root.kind == encoding {
		root.b = nil
	}
	root = d.cloneSuffixes(root)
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

// A kind says what a node stands for.
type kind uint8

// The kinds, with the fields of a node that each uses: text, index, items, and the children a, b and c.
const (
	word          kind = iota // text, printed as it is
	builtIn                   // the built-in type named text
	standardName              // a name in std, such as std::string; text is its key in standardNames
	nested                    // a::b
	instance                  // a<b>
	tagged                    // the name a with an ABI tag or a module b; text is a format, as for phrase
	phrase                    // the format in text, with a, b and c put in for %0, %1 and %2: see printer.phrase
	list                      // items, separated by text, or by commas if text is empty
	pack                      // the template argument pack of items
	expansion                 // the pattern a, printed once for each element of the pack that it mentions
	packSize                  // sizeof...(a)
	parameter                 // the template parameter number index; text is its mangled form
	qualified                 // the type a with the qualifiers in index
	pointer                   // a pointer or a reference to a; text is "*", "&" or "&&"
	memberPointer             // a pointer to a member of type a in the class b
	array                     // an array of b elements of type a
	function                  // a function type: result a, parameters b, qualifiers in index, and a suffix c such as noexcept
	encoding                  // the name a, with the function type b and the template arguments c; b and c may be nil
	closure                   // a lambda, printed as the phrase a, that declares the template parameters b
	constraint                // the constraint a, whose template parameters cannot be looked up and are printed mangled
)

// A node is a name, a type or an expression. Its kind says what the other fields mean.
type node struct {
	kind       kind
	precedence precedence // of an expression's operator
	compound   bool       // the GNU style puts this phrase in parentheses where it is an operand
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

// Package dlang demangles D's linkage names (The D specification, "Application Binary Interface", "Name
// Mangling"): _D4shop1S3getMFiZi becomes shop.S.get(int). It spells them as gdb and c++filt do.
// Comments quote the grammar in short.
//
// A name is printed as it is read. A back reference gives the distance to an earlier part, which is read again.
package dlang

import (
	"slices"
	"strings"

	"github.com/dwarfdump/dwarfdump/internal/decode/mangled"
)

const (
	prefix     = "_D"
	mainSymbol = "_Dmain"
	thunkStart = "_DTi" // gdc writes this and an offset before the name of the thunk's target
)

// IsMangled reports whether a name starts as D's linkage names do. _DYNAMIC does not.
func IsMangled(name []byte) bool {
	if len(name) <= len(prefix) || string(name[:len(prefix)]) != prefix {
		return false
	}
	return mangled.IsDigit(name[len(prefix)]) || string(name[:min(len(name), len(mainSymbol))]) == mainSymbol ||
		string(name[:min(len(name), len(thunkStart))]) == thunkStart
}

// Demangle returns a linkage name as the source would spell it. It returns name unchanged if that is not D's, is
// malformed, or exceeds a limit. cost is that of [mangled.Cursor.Result].
func Demangle(name string) (plain string, cost int) {
	d := decoder{mangled.NewCursor(name, 0)}
	if d.Eat(thunkStart) {
		d.Count()
		d.Write("non-virtual thunk to ")
	}
	d.mangledName()
	d.Suffix()
	return d.Result()
}

// A decoder reads a name by recursive descent.
type decoder struct{ mangled.Cursor }

// tables gives the words for the data that the compiler makes for a type or a module, by the end of its name.
var tables = [...][2]string{
	{".__init", "initializer for "}, {".__vtbl", "vtable for "}, {".__Class", "ClassInfo for "},
	{".__Interface", "Interface for "}, {".__ModuleInfo", "ModuleInfo for "},
}

// mangledName reads a whole name. The type of a variable and the result of a function are not printed.
//
//	MangledName: _D QualifiedName Type | _D QualifiedName Z
func (d *decoder) mangledName() {
	if d.Eat(mainSymbol) {
		d.Write("D main")
		return
	}
	d.Require(d.Eat(prefix))
	start := len(d.Out)
	d.qualifiedName(true)
	switch {
	case d.Eat("Z"):
		for _, table := range tables {
			if end := len(d.Out) - len(table[0]); end > start && string(d.Out[end:]) == table[0] {
				d.Out = d.Out[:end]
				d.Write(table[1])
				d.swap(start, end)
				break
			}
		}
	case d.sharedSignature():
	default:
		d.Skip(d.typ)
	}
}

// qualifiedName reads names, and prints them with dots between. The name of a function is followed by its parameters.
// isSymbol says that the last name may be a function's too, which the last name of a type is not.
//
//	QualifiedName: {SymbolName [[M TypeModifiers] TypeFunctionNoReturn]}
func (d *decoder) qualifiedName(isSymbol bool) {
	d.Enter()
	for start, more := len(d.Out), true; more; more = d.atSymbolName() {
		if d.Eat("0") || d.eatLocalScope() {
			continue
		}
		if len(d.Out) > start {
			d.Write(".")
		}
		d.symbolName()
		// M also starts a scope parameter and Y ends a list of them, so only a trial tells whether a function follows.
		if at, printed := d.At, len(d.Out); d.Peek() == 'M' || isConvention(d.Peek()) {
			if d.signature(isSymbol); d.Failed || !isSymbol && !d.atSymbolName() {
				d.Rewind(at, printed)
			}
		}
	}
	d.Leave()
}

// signature reads the type of a function without its result, and prints the parameters.
func (d *decoder) signature(printsModifiers bool) {
	var modifiers string
	if d.Eat("M") {
		modifiers = d.words(typeModifiers)
	}
	if d.parameters(); printsModifiers {
		d.Write(modifiers)
	}
}

// sharedSignature reads the whole type of a function if that is a back reference, and reports whether it was.
func (d *decoder) sharedSignature() bool {
	if !d.Eat("M") && !isConvention(d.peekThrough()) {
		return false
	}
	modifiers := d.words(typeModifiers)
	d.backReference(func() { d.parameters() })
	d.Write(modifiers)
	return true
}

// eatLocalScope passes over a made-up scope such as 4__S1, which tells apart the local symbols of one name.
func (d *decoder) eatLocalScope() bool {
	if !mangled.IsDigit(d.peekThrough()) {
		return false
	}
	at := d.At
	number, found := strings.CutPrefix(d.name(), "__S")
	if found && number != "" && strings.Trim(number, "0123456789") == "" {
		return true
	}
	d.At = at
	return false
}

func (d *decoder) atSymbolName() bool { return mangled.IsDigit(d.peekThrough()) || d.atTemplate() }

func (d *decoder) atTemplate() bool {
	return strings.HasPrefix(d.Rest(), "__T") || strings.HasPrefix(d.Rest(), "__U")
}

// symbolName reads a name or an instance of a template.
//
//	SymbolName: LName | IdentifierBackRef | __T LName TemplateArgs Z
func (d *decoder) symbolName() {
	if at := d.At; mangled.IsDigit(d.Peek()) { // before D 2.077 an instance had its length before it
		if d.Count(); !d.atTemplate() {
			d.At = at
		}
	}
	isInstance := d.Eat("__T") || d.Eat("__U")
	switch name := d.name(); {
	case name == "__ctor":
		d.Write("this")
	case name == "__dtor":
		d.Write("~this")
	case name == "__postblit" && d.Eat("MFZ"):
		d.Write("this(this)")
	default:
		d.Write(name)
	}
	if isInstance {
		d.Write("!(")
		d.List("Z", ", ", d.templateArgument)
		d.Write(")")
	}
}

// name reads an LName, or a back reference to one.
func (d *decoder) name() (name string) {
	if d.Peek() != 'Q' {
		return d.Take(d.Count())
	}
	d.backReference(func() { name = d.Take(d.Count()) })
	return name
}

// backReference reads a Q and a distance, and calls read at the place that they lead to.
func (d *decoder) backReference(read func()) { d.Revisit(d.target(), read) }

// target reads a back reference, and returns the index that it leads to.
// The distance has base 26, and only its last digit is in lower case.
func (d *decoder) target() int {
	const base = 26
	own, distance := d.At, 0
	for d.Require(d.Eat("Q")); mangled.IsUpper(d.Peek()); d.Spend(1) {
		distance = (distance + int(d.Next()-'A')) * base
		d.Require(distance <= own)
	}
	d.Require(mangled.IsLower(d.Peek()))
	distance += int(d.Next() - 'a')
	d.Require(0 < distance && distance <= own)
	return own - distance
}

// peekThrough returns the next byte or, if a back reference comes next, the first byte of what that stands for.
func (d *decoder) peekThrough() byte {
	if d.Peek() != 'Q' {
		return d.Peek()
	}
	own := d.At
	at := d.target()
	if d.At = own; d.Failed {
		return 0
	}
	return d.Name[at]
}

// swap moves what was printed from the index middle on before what was printed between start and middle.
func (d *decoder) swap(start, middle int) {
	d.Spend(len(d.Out) - start)
	slices.Reverse(d.Out[start:middle])
	slices.Reverse(d.Out[middle:])
	slices.Reverse(d.Out[start:])
}

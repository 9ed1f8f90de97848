package dlang

import (
	"strings"

	"github.com/dwarfdump/dwarfdump/internal/decode/mangled"
)

var basicTypes = ['z' + 1]string{
	'g': "byte", 's': "short", 'i': "int", 'l': "long", 'h': "ubyte", 't': "ushort", 'k': "uint", 'm': "ulong",
	'f': "float", 'd': "double", 'e': "real", 'o': "ifloat", 'p': "idouble", 'j': "ireal", 'q': "cfloat", 'r': "cdouble", 'c': "creal",
	'v': "void", 'b': "bool", 'a': "char", 'u': "wchar", 'w': "dchar", 'n': "typeof(null)",
}

// A vocabulary pairs codes with the words that they stand for.
type vocabulary [][2]string

var (
	longTypes      = vocabulary{{"zi", "cent"}, {"zk", "ucent"}, {"Nn", "noreturn"}}
	typeModifiers  = vocabulary{{"x", "const"}, {"y", "immutable"}, {"O", "shared"}, {"Ng", "inout"}}
	storageClasses = vocabulary{{"M", "scope"}, {"Nk", "return"}, {"I", "in"}, {"J", "out"}, {"K", "ref"}, {"L", "lazy"}}
	attributes     = vocabulary{
		{"Na", "pure"}, {"Nb", "nothrow"}, {"Nc", "ref"}, {"Nd", "@property"}, {"Ne", "@trusted"}, {"Nf", "@safe"},
		{"Ni", "@nogc"}, {"Nj", "return"}, {"Nl", "scope"}, {"Nm", "@live"},
	}
)

// word reads one code of a vocabulary and returns its word, or returns "" if no such code comes next.
func (d *decoder) word(words vocabulary) string {
	for _, pair := range words {
		if d.Eat(pair[0]) {
			d.Spend(1)
			return pair[1]
		}
	}
	return ""
}

// words reads any number of codes, and returns their words, each after a space.
func (d *decoder) words(words vocabulary) string {
	var text strings.Builder
	for word := d.word(words); word != ""; word = d.word(words) {
		text.WriteString(" " + word)
	}
	return text.String()
}

// typ reads a Type.
func (d *decoder) typ() {
	d.Enter()
	defer d.Leave()
	if modifier := d.word(typeModifiers); modifier != "" {
		d.wrapped(modifier)
		return
	}
	switch tag := d.Peek(); {
	case tag == 'Q':
		d.backReference(d.typ)
	case isConvention(tag):
		d.function("function")
	case d.Eat("Nh"):
		d.wrapped("__vector")
	case tag == 'z' || tag == 'N':
		name := d.word(longTypes)
		d.Require(name != "")
		d.Write(name)
	case mangled.IsLower(tag):
		d.Write(basicTypes[d.Next()])
	default:
		d.compoundType()
	}
}

func (d *decoder) wrapped(keyword string) {
	d.Write(keyword)
	d.Write("(")
	d.typ()
	d.Write(")")
}

// compoundType reads an array, a pointer, a delegate, a tuple, or a type that has a name.
func (d *decoder) compoundType() {
	switch d.Next() {
	case 'A':
		d.typ()
		d.Write("[]")
	case 'G':
		length := d.While(mangled.IsDigit)
		d.Require(length != "")
		d.typ()
		d.Write("[" + length + "]")
	case 'H':
		start := len(d.Out)
		d.Write("[")
		d.typ()
		d.Write("]")
		afterKey := len(d.Out)
		d.typ()
		d.swap(start, afterKey)
	case 'P':
		isFunction := isConvention(d.peekThrough()) // the word "function" says that it is a pointer
		if d.typ(); !isFunction {
			d.Write("*")
		}
	case 'D':
		modifiers := d.words(typeModifiers)
		if d.Peek() == 'Q' {
			d.backReference(func() { d.function("delegate") })
		} else {
			d.function("delegate")
		}
		d.Write(modifiers)
	case 'B':
		d.Write("Tuple!(")
		d.List("Z", ", ", d.parameter)
		d.Write(")")
	case 'C', 'S', 'E', 'T':
		d.qualifiedName(false)
	default:
		d.Failed = true
	}
}

// conventions gives the start of a function's type for each CallConvention but D's own, which is F.
var conventions = map[byte]string{'U': "extern(C) ", 'W': "extern(Windows) ", 'R': "extern(C++) ", 'Y': "extern(Objective-C) "}

func isConvention(c byte) bool { return strings.IndexByte("FUWRY", c) >= 0 }

// function reads a TypeFunction, whose result comes last but is printed first.
func (d *decoder) function(keyword string) {
	d.Write(conventions[d.Peek()])
	start := len(d.Out)
	d.Write(d.parameters() + " " + keyword)
	beforeResult := len(d.Out)
	d.typ()
	d.swap(start, beforeResult)
}

// parameters prints the parameters of a function, and returns its attributes, such as " pure nothrow".
//
//	TypeFunctionNoReturn: CallConvention {FuncAttr} {Parameter} (X | Y | Z)
func (d *decoder) parameters() string {
	d.Require(isConvention(d.Next()))
	found := d.words(attributes)
	d.Write("(")
	for separator := ""; d.Until("Z"); separator = ", " {
		if d.Eat("X") { // f(int[] a...)
			d.Write("...")
			break
		}
		if d.Write(separator); d.Eat("Y") { // f(int a, ...)
			d.Write("...")
			break
		}
		d.parameter()
	}
	d.Write(")")
	return found
}

func (d *decoder) parameter() {
	for class := d.word(storageClasses); class != ""; class = d.word(storageClasses) {
		d.Write(class)
		d.Write(" ")
	}
	d.typ()
}

package rust

import (
	"strconv"
	"strings"

	"github.com/dwarfdump/dwarfdump/internal/decode/mangled"
)

var basicTypes = ['z' + 1]string{
	'a': "i8", 's': "i16", 'l': "i32", 'x': "i64", 'n': "i128", 'i': "isize",
	'h': "u8", 't': "u16", 'm': "u32", 'y': "u64", 'o': "u128", 'j': "usize",
	'b': "bool", 'c': "char", 'e': "str", 'f': "f32", 'd': "f64", 'u': "()", 'v': "...", 'z': "!", 'p': "_",
}

// genericArgument reads a lifetime, a type, or a constant after a K.
func (d *decoder) genericArgument() {
	switch {
	case d.Eat("L"):
		d.writeLifetime(d.number())
	case d.Eat("K"):
		d.constantArgument()
	default:
		d.typ()
	}
}

// typ reads a type.
func (d *decoder) typ() {
	d.Enter()
	switch tag := d.Next(); tag {
	case 'A', 'S':
		d.Write("[")
		if d.typ(); tag == 'A' {
			d.Write("; ")
			d.constant()
		}
		d.Write("]")
	case 'T':
		d.tuple(d.typ)
	case 'R', 'Q':
		d.Write("&")
		if d.Eat("L") {
			d.writeUnlessErased("", d.number(), " ")
		}
		if tag == 'Q' {
			d.Write("mut ")
		}
		d.typ()
	case 'P':
		d.Write("*const ")
		d.typ()
	case 'O':
		d.Write("*mut ")
		d.typ()
	case 'F':
		d.binder(d.signature)
	case 'D':
		d.Write("dyn ")
		d.binder(func() { d.List("E", " + ", d.bound) })
		d.Require(d.Eat("L"))
		d.writeUnlessErased(" + ", d.number(), "")
	case 'W':
		d.typ()
		d.Write(" is ")
		d.pattern()
	case 'B':
		d.backReference(d.typ)
	default:
		if mangled.IsLower(tag) {
			d.Require(basicTypes[tag] != "")
			d.Write(basicTypes[tag])
		} else if !d.Failed {
			d.At--
			d.path(asType)
		}
	}
	d.Leave()
}

// tuple reads types or constants up to an E.
func (d *decoder) tuple(item func()) {
	d.Write("(")
	if d.List("E", ", ", item) == 1 {
		d.Write(",")
	}
	d.Write(")")
}

// signature reads the type of a function pointer, after its binder.
//
//	fn-sig → [binder] [U] [K abi] {type} E type
func (d *decoder) signature() {
	if d.Eat("U") {
		d.Write("unsafe ")
	}
	if d.Eat("KC") {
		d.Write(`extern "C" `)
	} else if d.Eat("K") {
		abi := d.identifier()
		d.Spend(len(abi))
		d.Write(`extern "` + strings.ReplaceAll(abi, "_", "-") + `" `)
	}
	d.Write("fn(")
	d.List("E", ", ", d.typ)
	if d.Write(")"); !d.Eat("u") {
		d.Write(" -> ")
		d.typ()
	}
}

// bound reads one trait of a trait object, such as Iterator<Item = u8>.
//
//	dyn-trait → path {p undisambiguated-identifier type-or-const}
func (d *decoder) bound() {
	isOpen := d.path(asBound)
	for ; d.Eat("p"); isOpen = true {
		if isOpen {
			d.Write(", ")
		} else {
			d.Write("<")
		}
		d.Write(d.identifier())
		d.Write(" = ")
		d.genericArgument()
	}
	if isOpen {
		d.Write(">")
	}
}

// pattern reads the values that a pattern type allows, as in "u32 is 1..=9".
//
//	pattern-kind → R const const | O {pattern-kind} E
func (d *decoder) pattern() {
	d.Enter()
	switch d.Next() {
	case 'R':
		d.constant()
		d.Write("..=")
		d.constant()
	case 'O':
		d.List("E", " | ", d.pattern)
	case 'u': // the grammar lacks this, which rustc writes for a pointer
		d.Write("!null")
	default:
		d.Failed = true
	}
	d.Leave()
}

// binder reads an optional for<'a, 'b>, and calls inner for the part in which those lifetimes are bound.
func (d *decoder) binder(inner func()) {
	outer := d.lifetimes
	if count := d.optionalNumber("G"); count > 0 {
		for before := "for<"; count > 0 && !d.Failed; count, before = count-1, ", " {
			d.Spend(1)
			d.lifetimes++
			d.Write(before)
			d.writeLifetime(1)
		}
		d.Write("> ")
	}
	inner()
	d.lifetimes = outer
}

func (d *decoder) writeUnlessErased(before string, lifetime uint64, after string) {
	if lifetime != 0 {
		d.Write(before)
		d.writeLifetime(lifetime)
		d.Write(after)
	}
}

// writeLifetime prints a lifetime. Index 0 is one that was erased, 1 the one that was bound last, and so on.
func (d *decoder) writeLifetime(index uint64) {
	const letters = 'z' - 'a' + 1
	d.Require(index <= d.lifetimes)
	switch level := d.lifetimes - index; {
	case index == 0:
		d.Write("'_")
	case level < letters:
		d.Write("'" + string(rune('a'+level)))
	default:
		d.Write("'z" + strconv.FormatUint(level-letters+1, 10))
	}
}

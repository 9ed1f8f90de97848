package rust

import (
	"encoding/hex"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/dwarfdump/dwarfdump/internal/decode/mangled"
)

// constantArgument reads a constant that is a generic argument. As in the source, all but a literal get braces.
func (d *decoder) constantArgument() {
	d.Enter()
	switch {
	case d.Eat("B"):
		d.backReference(d.constantArgument)
	case mangled.IsUpper(d.Peek()) && !strings.HasPrefix(d.Rest(), "Re"):
		d.Write("{")
		d.constant()
		d.Write("}")
	default:
		d.constant()
	}
	d.Leave()
}

// constant reads a const. The book's grammar has only the first line. rustc writes the rest for the unstable
// feature adt_const_params.
//
//	const → type [n] {hex-digit} _ | p | backref
//	      | Re {hex-digit} _ | R const | Q const | A {const} E | T {const} E | V path fields
func (d *decoder) constant() {
	d.Enter()
	switch tag := d.Next(); tag {
	case 'p':
		d.Write("_")
	case 'a', 's', 'l', 'x', 'n', 'i':
		if d.Eat("n") {
			d.Write("-")
		}
		fallthrough
	case 'h', 't', 'm', 'y', 'o', 'j':
		digits := d.hexDigits()
		d.Require(digits != "")
		if n, err := strconv.ParseUint(digits, 16, 64); err == nil {
			d.Write(strconv.FormatUint(n, 10))
		} else {
			d.Write("0x" + digits)
		}
	case 'b':
		digits := d.hexDigits()
		d.Require(digits == "0" || digits == "1")
		d.Write(strconv.FormatBool(digits == "1"))
	case 'c':
		n, err := strconv.ParseUint(d.hexDigits(), 16, 31)
		d.Require(err == nil && utf8.ValidRune(rune(n)))
		d.writeQuoted('\'', string(rune(n)))
	case 'R':
		if d.Eat("e") {
			text, err := hex.DecodeString(d.hexDigits())
			d.Require(err == nil && utf8.Valid(text))
			d.writeQuoted('"', string(text))
		} else {
			d.Write("&")
			d.constant()
		}
	case 'Q':
		d.Write("&mut ")
		d.constant()
	case 'A':
		d.Write("[")
		d.List("E", ", ", d.constant)
		d.Write("]")
	case 'T':
		d.tuple(d.constant)
	case 'V':
		d.path(asValue)
		d.fields()
	case 'B':
		d.backReference(d.constant)
	default:
		d.Failed = true
	}
	d.Leave()
}

// fields reads the contents of a constant struct, or of a variant of an enum.
//
//	fields → U | T {const} E | S {identifier const} E
func (d *decoder) fields() {
	switch {
	case d.Eat("T"):
		d.Write("(")
		d.List("E", ", ", d.constant)
		d.Write(")")
	case d.Eat("S"):
		d.Write(" { ")
		d.List("E", ", ", func() {
			d.optionalNumber("s")
			d.Write(d.identifier())
			d.Write(": ")
			d.constant()
		})
		d.Write(" }")
	default:
		d.Require(d.Eat("U"))
	}
}

func isHexDigit(c byte) bool { return mangled.IsDigit(c) || 'a' <= c && c <= 'f' }

// hexDigits reads hexadecimal digits and the underscore that ends them.
func (d *decoder) hexDigits() string {
	digits := d.While(isHexDigit)
	d.Require(d.Eat("_"))
	return digits
}

// writeQuoted prints a character or a string as a literal of Rust that holds only ASCII.
func (d *decoder) writeQuoted(quote rune, text string) {
	d.Write(string(quote))
	for _, r := range text {
		switch i := strings.IndexRune("\t\n\r\\", r); {
		case i >= 0:
			d.Write(`\` + `tnr\`[i:i+1])
		case r == quote:
			d.Write(`\` + string(r))
		case ' ' <= r && r <= '~':
			d.Write(string(r))
		default:
			d.Write(`\u{` + strconv.FormatInt(int64(r), 16) + "}")
		}
	}
	d.Write(string(quote))
}

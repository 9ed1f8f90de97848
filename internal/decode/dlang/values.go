package dlang

import (
	"encoding/hex"
	"fmt"
	"strconv"
	"strings"

	"github.com/dwarfdump/dwarfdump/internal/decode/mangled"
)

// templateArgument reads one argument of a template. The H of an argument that fits a specialisation is not printed.
//
//	TemplateArg: [H] (T Type | V Type Value | S QualifiedName | S MangledName | X Number ExternallyMangledName)
func (d *decoder) templateArgument() {
	d.Eat("H")
	switch d.Next() {
	case 'T':
		d.typ()
	case 'V':
		start, kind := len(d.Out), d.peekThrough()
		if d.typ(); d.Peek() != 'S' { // only the literal of a struct shows its type
			d.Spend(len(d.Out) - start)
			d.Out = d.Out[:start]
		}
		d.value(kind)
	case 'S':
		if strings.HasPrefix(d.Rest(), prefix) {
			d.mangledName()
		} else {
			d.qualifiedName(false)
		}
	case 'X':
		d.Write(d.Take(d.Count()))
	default:
		d.Failed = true
	}
}

// value reads a Value. kind is the first byte of its mangled type, or 0 for an element, whose type is not given.
func (d *decoder) value(kind byte) {
	d.Enter()
	switch tag := d.Next(); tag {
	case 'n':
		d.Write("null")
	case 'N':
		d.Write("-")
		fallthrough
	case 'i':
		d.integer(kind)
	case 'e':
		d.float()
	case 'c':
		d.float()
		d.Require(d.Eat("c"))
		d.Write("+")
		d.float()
		d.Write("i")
	case 'a', 'w', 'd':
		if d.text(); tag != 'a' {
			d.Write(string(rune(tag)))
		}
	case 'A':
		d.elements("[", kind == 'H', "]")
	case 'S':
		d.elements("(", false, ")")
	case 'f':
		d.mangledName()
	default:
		d.Failed = true
	}
	d.Leave()
}

// elements reads the length and the values of an array or a struct.
func (d *decoder) elements(open string, hasKeys bool, end string) {
	d.Write(open)
	for i, count := 0, d.Count(); i < count && !d.Failed; i++ {
		if i > 0 {
			d.Write(", ")
		}
		if hasKeys {
			d.value(0)
			d.Write(":")
		}
		d.value(0)
	}
	d.Write(end)
}

var (
	integerSuffixes  = map[byte]string{'h': "u", 't': "u", 'k': "u", 'l': "L", 'm': "uL"}
	characterEscapes = map[byte]string{'a': `'\x%02x'`, 'u': `'\u%04x'`, 'w': `'\U%08x'`}
)

// integer reads a number, and prints it as a literal of the basic type whose code is kind.
func (d *decoder) integer(kind byte) {
	digits := d.While(mangled.IsDigit)
	n, err := strconv.ParseUint(digits, 10, 64)
	switch d.Require(err == nil); {
	case kind == 'b':
		d.Write(strconv.FormatBool(n != 0))
	case kind == 'a' && ' ' <= n && n <= '~':
		d.Write("'" + string(rune(n)) + "'")
	case characterEscapes[kind] != "":
		d.Write(fmt.Sprintf(characterEscapes[kind], n))
	default:
		d.Write(digits + integerSuffixes[kind])
	}
}

var specialFloats = vocabulary{{"NAN", "NaN"}, {"INF", "Inf"}, {"NINF", "-Inf"}}

// float reads a floating-point number, which has a point after its first digit.
//
//	HexFloat: NAN | INF | NINF | [N] HexDigits P [N] Number
func (d *decoder) float() {
	if special := d.word(specialFloats); special != "" {
		d.Write(special)
		return
	}
	if d.Eat("N") {
		d.Write("-")
	}
	digits := d.While(func(c byte) bool { return mangled.IsDigit(c) || 'A' <= c && c <= 'F' })
	if d.Require(digits != "" && d.Eat("P")); d.Failed {
		return
	}
	if d.Write("0x" + digits[:1] + "." + digits[1:] + "p"); d.Eat("N") {
		d.Write("-")
	}
	d.Write(d.While(mangled.IsDigit))
}

// text reads a string: its length, an underscore, and its bytes in hexadecimal.
func (d *decoder) text() {
	length := d.Count()
	d.Require(d.Eat("_"))
	text, err := hex.DecodeString(d.Take(2 * length))
	d.Require(err == nil)
	d.Spend(len(text))
	d.Write(`"`)
	for _, c := range text {
		switch i := strings.IndexByte("\t\n\r\f\v", c); {
		case i >= 0:
			d.Write(`\` + "tnrfv"[i:i+1])
		case ' ' <= c && c <= '~':
			d.Write(string(rune(c)))
		default:
			d.Write(fmt.Sprintf(`\x%02x`, c))
		}
	}
	d.Write(`"`)
}

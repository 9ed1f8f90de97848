// Package rust demangles Rust's linkage names. The v0 mangling (The rustc book, "v0 Symbol Format") starts with
// _R: _RNvCs1_3geo4area becomes geo::area. Comments quote its grammar in short. The legacy mangling
// looks like a name of C++ that ends in a hash: _ZN3geo4area17h0123456789abcdefE.
//
// A name is printed as it is read. A back reference gives the offset of an earlier part, which is read again.
package rust

import (
	"strconv"
	"strings"

	"github.com/dwarfdump/dwarfdump/internal/decode/mangled"
)

const v0Prefix = "_R"

// IsV0 reports whether a name starts as those of the v0 mangling do. _Rb_tree does not.
func IsV0(name []byte) bool {
	return len(name) > len(v0Prefix) && string(name[:len(v0Prefix)]) == v0Prefix && strings.IndexByte("CNMXYI", name[len(v0Prefix)]) >= 0
}

// Demangle returns a linkage name as the source would spell it. It returns name unchanged if that is not Rust's,
// is malformed, or exceeds a limit. The GNU style leaves out the hash of a legacy name, and a suffix such as
// .llvm.123. cost is that of [mangled.Cursor.Result].
//
//	symbol-name → _R path [instantiating-crate] [vendor-specific-suffix]
func Demangle(name string, style mangled.Style) (plain string, cost int) {
	if !strings.HasPrefix(name, v0Prefix) {
		return demangleLegacy(name, style)
	}
	d := decoder{Cursor: mangled.NewCursor(name, len(v0Prefix))}
	d.path(asValue)
	if mangled.IsUpper(d.Peek()) {
		d.skipPath()
	}
	d.Muted = style == mangled.GNU
	d.Suffix()
	return d.Result()
}

// A decoder reads a v0 name by recursive descent.
type decoder struct {
	mangled.Cursor
	lifetimes uint64 // how many the binders around the cursor have bound
}

// A pathUse says where a path stands, which decides how its generic arguments are printed.
type pathUse uint8

const (
	asValue pathUse = iota // f::<T>
	asType                 // Vec<T>
	asBound                // Iterator<T, with the bracket left open for associated types
)

// path reads a path. isOpen says that it has left a bracket open, which it does only if use is asBound.
//
//	path → C identifier | M impl-path type | X impl-path type path | Y type path
//	     | N namespace path identifier | I path {generic-arg} E | backref
func (d *decoder) path(use pathUse) (isOpen bool) {
	d.Enter()
	switch tag := d.Next(); tag {
	case 'C':
		d.optionalNumber("s")
		d.Write(d.identifier())
	case 'M', 'X', 'Y':
		if tag != 'Y' { // where the impl block stands
			d.optionalNumber("s")
			d.skipPath()
		}
		d.Write("<")
		d.typ()
		if tag != 'M' {
			d.Write(" as ")
			d.path(asType)
		}
		d.Write(">")
	case 'N':
		namespace := d.Next()
		d.path(min(use, asType))
		d.nestedName(namespace)
	case 'I':
		d.path(min(use, asType))
		if use == asValue {
			d.Write("::")
		}
		d.Write("<")
		d.List("E", ", ", d.genericArgument)
		if isOpen = use == asBound; !isOpen {
			d.Write(">")
		}
	case 'B':
		d.backReference(func() { isOpen = d.path(use) })
	default:
		d.Failed = true
	}
	d.Leave()
	return isOpen
}

func (d *decoder) skipPath() { d.Skip(func() { d.path(asType) }) }

// nestedName reads the last identifier of a nested path. A namespace in upper case holds what the source does
// not name, such as closures, which only their numbers tell apart.
func (d *decoder) nestedName(namespace byte) {
	number := d.optionalNumber("s")
	name := d.identifier()
	if mangled.IsLower(namespace) {
		if name != "" { // the constructor of a tuple struct has none
			d.Write("::")
			d.Write(name)
		}
		return
	}
	d.Require(mangled.IsUpper(namespace))
	switch namespace {
	case 'C':
		d.Write("::{closure")
	case 'S':
		d.Write("::{shim")
	default:
		d.Write("::{" + string(rune(namespace)))
	}
	if name != "" {
		d.Write(":" + name)
	}
	d.Write("#" + strconv.FormatUint(number, 10) + "}")
}

// identifier reads an identifier that has no disambiguator, and returns it decoded.
//
//	undisambiguated-identifier → [u] decimal-number [_] bytes
func (d *decoder) identifier() string {
	isPunycode := d.Eat("u")
	length := d.Count()
	d.Eat("_")
	if isPunycode {
		return d.punycode(d.Take(length))
	}
	return d.Take(length)
}

// backReference reads the offset after a B, and calls read there. That is needless if nothing is printed.
func (d *decoder) backReference(read func()) {
	own := d.At - len("B") - len(v0Prefix)
	offset := d.number()
	if d.Require(offset < uint64(own)); !d.Muted {
		d.Revisit(len(v0Prefix)+int(offset), read)
	}
}

// number reads a base-62-number: "_" is 0, "0_" is 1, "Z_" is 62, and so on.
func (d *decoder) number() (n uint64) {
	const digits = "0123456789abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ"
	const base, largest = uint64(len(digits)), 1<<64 - 2
	if d.Eat("_") {
		return 0
	}
	for d.Until("_") {
		digit := strings.IndexByte(digits, d.Next())
		d.Require(digit >= 0 && n <= (largest-uint64(digit))/base)
		d.Spend(1)
		n = n*base + uint64(digit)
	}
	return n + 1
}

// optionalNumber returns 0 unless tag comes next, and otherwise one more than the number after the tag.
func (d *decoder) optionalNumber(tag string) uint64 {
	if !d.Eat(tag) {
		return 0
	}
	return d.number() + 1
}

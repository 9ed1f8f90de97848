// Package language reads the source language of a unit, and holds the facts about each language that
// DWARF leaves unsaid: whether its names have scopes, whether case counts, and how its arrays are
// indexed and ordered.
package language

import (
	"debug/dwarf"

	"github.com/dwarfdump/dwarfdump/internal/program"
)

// A Code is a language, whatever its version or dialect: C89 and C11 are both C. It is 0 if no language is
// known.
type Code uint8

// The languages that have rules of their own.
const (
	C Code = iota + 1
	CPlusPlus
	Fortran
	Go
	Rust
	Zig
	Assembly
	Ada
	D
	Pascal
	CaseBlind        // any other language in which case does not count; only ForNames gives this
	otherFromZero    // any other standard language whose arrays start at 0
	otherFromOne     // any other whose arrays start at 1
	caseBlindFromOne // the same, if case does not count in it
	vendor           // a language that only its vendor knows
)

// attrLanguageName is DWARF 6's DW_AT_language_name, which GCC already writes beside DW_AT_language.
const attrLanguageName dwarf.Attr = 0x90

// Go's own attributes.
const (
	AttrGoKind          dwarf.Attr = 0x2900 // the reflect.Kind of a type
	AttrGoKey           dwarf.Attr = 0x2901 // the key type of a map
	AttrGoElem          dwarf.Attr = 0x2902 // the element type of a slice, map or channel
	AttrGoEmbeddedField dwarf.Attr = 0x2903 // marks an embedded field
	AttrGoDictIndex     dwarf.Attr = 0x2906 // marks a type that depends on a function's type arguments
	AttrGoClosureOffset dwarf.Attr = 0x2907 // marks a variable that a closure has captured
)

// firstVendorNumber is DW_LANG_lo_user.
const firstVendorNumber = 0x8000

// byNumber gives the language of each DW_LANG constant (DWARF 5, table 7.17, and dwarfstd.org/languages.html). A
// standard constant that it lacks is otherFromZero.
var byNumber = [...]Code{
	0x01: C, 0x02: C, 0x0c: C, 0x1d: C, 0x2c: C, 0x3e: C,
	0x10: C, 0x12: C, 0x15: C, // Objective-C, UPC, OpenCL C
	0x04: CPlusPlus, 0x19: CPlusPlus, 0x1a: CPlusPlus, 0x21: CPlusPlus, 0x2a: CPlusPlus, 0x2b: CPlusPlus, 0x3a: CPlusPlus,
	0x11: CPlusPlus, 0x30: CPlusPlus, 0x37: CPlusPlus, 0x38: CPlusPlus, 0x39: CPlusPlus, // Objective-C++, HIP, OpenCL, SYCL
	0x07: Fortran, 0x08: Fortran, 0x0e: Fortran, 0x22: Fortran, 0x23: Fortran, 0x2d: Fortran, 0x3f: Fortran,
	0x03: Ada, 0x0d: Ada, 0x2e: Ada, 0x2f: Ada,
	0x09: Pascal, 0x13: D, 0x16: Go, 0x1c: Rust, 0x27: Zig, 0x31: Assembly,
	0x05: caseBlindFromOne, 0x06: caseBlindFromOne, 0x0f: caseBlindFromOne, // Cobol, PL/I
	0x0a: otherFromOne, 0x17: otherFromOne, 0x1f: otherFromOne, 0x44: otherFromOne, // Modula-2, Modula-3, Julia, Algol 68
}

// numberOfName gives a DW_LANG constant for each DW_LNAME constant (dwarfstd.org/languages-v6.html), four to a line.
var numberOfName = [...]uint8{
	0, 0x03, 0x25, 0x02, // none, Ada, BLISS, C
	0x04, 0x05, 0x28, 0x13, // C++, Cobol, Crystal, D
	0x20, 0x08, 0x16, 0x18, // Dylan, Fortran, Go, Haskell
	0x0b, 0x1f, 0x26, 0x0a, // Java, Julia, Kotlin, Modula-2
	0x17, 0x10, 0x11, 0x1b, // Modula-3, Objective-C, Objective-C++, OCaml
	0x15, 0x09, 0x0f, 0x14, // OpenCL C, Pascal, PL/I, Python
	0x24, 0x1c, 0x1e, 0x12, // RenderScript, Rust, Swift, UPC
	0x27, 0x31, 0x32, 0x33, // Zig, assembly, C#, Mojo
	0x34, 0x35, 0x36, 0x37, // GLSL, GLSL ES, HLSL, OpenCL C++
	0x38, 0x39, 0x40, 0x41, // C++ for OpenCL, SYCL, Ruby, Move
	0x42, 0x30, 0x3b, 0x3c, // Hylo, HIP, Odin, P4
	0x3d, 0x43, 0x44, // Metal, V, Algol 68
}

// Of returns the language of a unit, or 0 if its root is damaged. It drops the error, so call it only after
// reading an entry of the unit: the root is then in memory, and that read has reported any damage.
func Of(u *program.Unit) Code {
	if number := u.Language(); number != 0 {
		return OfNumber(number)
	}
	root, _ := u.Root()
	return OfRoot(root)
}

// OfRoot returns the language that a unit's root names.
func OfRoot(root program.Entry) Code { return OfNumber(Number(root)) }

// Number returns the DW_LANG constant of a unit's root, or 0. If the root has only DW_AT_language_name, the
// result is the constant of some version of that language.
func Number(root program.Entry) uint64 {
	if number, ok := root.Constant(dwarf.AttrLanguage); ok {
		return number
	}
	if name, _ := root.Constant(attrLanguageName); name < uint64(len(numberOfName)) {
		return uint64(numberOfName[name])
	}
	return 0
}

// OfNumber returns the language of a DW_LANG constant.
func OfNumber(number uint64) Code {
	const mipsAssembler = 0x8001
	switch {
	case number == 0:
		return 0
	case number == mipsAssembler:
		return Assembly
	case number >= firstVendorNumber:
		return vendor
	case number < uint64(len(byNumber)) && byNumber[number] != 0:
		return byNumber[number]
	}
	return otherFromZero
}

// IsCFamily reports whether l is C or C++.
func (l Code) IsCFamily() bool { return l == C || l == CPlusPlus }

// HasScopes reports whether the entries around a function or a type may add to its name, as C++'s namespaces
// do. Go records each name in full.
func (l Code) HasScopes() bool { return l != C && l != Go && l != Assembly }

// IgnoresCase reports whether names that differ only in case are one name.
func (l Code) IgnoresCase() bool {
	return l == Fortran || l == Ada || l == Pascal || l == CaseBlind || l == caseBlindFromOne
}

// ForNames returns the language by whose rules a person's names are matched in a unit of the language l. That is l,
// unless only the unit's DW_AT_identifier_case says that case does not count. It drops an error as Of does.
func (l Code) ForNames(u *program.Unit) Code {
	const caseSensitive = 0 // DW_ID_case_sensitive. The other values say that the compiler changed the case, or ignores it
	if root, _ := u.Root(); root.Has(dwarf.AttrIdentifierCase) && !l.IgnoresCase() {
		if rule, _ := root.Constant(dwarf.AttrIdentifierCase); rule != caseSensitive {
			return CaseBlind
		}
	}
	return l
}

// ColumnMajor reports whether, by default, the first index of an array varies fastest in memory.
func (l Code) ColumnMajor() bool { return l == Fortran }

// LowerBound returns the index at which arrays start by default. known is false if the standard gives none for
// l.
func (l Code) LowerBound() (bound int64, known bool) {
	switch l {
	case 0, vendor, Assembly:
		return 0, false
	case Fortran, Ada, Pascal, otherFromOne, caseBlindFromOne:
		return 1, true
	}
	return 0, true
}

// Package language says what follows from a unit's source language.
//
// It imports program.
package language

import (
	"debug/dwarf"

	"github.com/dwarfdump/dwarfdump/internal/program"
)

// A Code is a DW_LANG constant (DWARF 5, table 7.17), or 0 for none.
type Code uint64

// The languages that have rules of their own.
const (
	c89       Code = 0x01
	c         Code = 0x02
	ada83     Code = 0x03
	cobol74   Code = 0x05
	modula2   Code = 0x0a // Cobol, Fortran and Pascal lie between
	c99       Code = 0x0c
	ada95     Code = 0x0d
	pli       Code = 0x0f // and Fortran 95
	Go        Code = 0x16
	modula3   Code = 0x17
	Rust      Code = 0x1c
	c11       Code = 0x1d
	julia     Code = 0x1f
	fortran03 Code = 0x22
	fortran08 Code = 0x23
	c17       Code = 0x2c
	fortran18 Code = 0x2d
	ada2012   Code = 0x2f // and Ada 2005
	c23       Code = 0x3e
	vendor    Code = 0x8000
	assembler Code = 0x8001
)

// Of returns the language of a unit. A damaged root gives 0; whoever reads the entries reports it.
func Of(u *program.Unit) Code {
	root, _ := u.Root()
	code, _ := root.Constant(dwarf.AttrLanguage)
	return Code(code)
}

// IsC reports whether l is a dialect of C.
func (l Code) IsC() bool {
	return l == c89 || l == c || l == c99 || l == c11 || l == c17 || l == c23
}

// HasScopes reports whether the entries around a function may add to its name.
func (l Code) HasScopes() bool { return !l.IsC() && l != Go && l != assembler }

// LowerBound returns the index at which arrays start by default, and whether the standard gives one.
func (l Code) LowerBound() (bound int64, known bool) {
	switch {
	case l == 0 || l >= vendor:
		return 0, false
	case l == ada83, cobol74 <= l && l <= modula2, ada95 <= l && l <= pli, l == modula3,
		l == julia, l == fortran03, l == fortran08, fortran18 <= l && l <= ada2012:
		return 1, true
	}
	return 0, true
}

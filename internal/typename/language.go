package typename

import (
	"debug/dwarf"

	"github.com/dwarfdump/dwarfdump/internal/program"
)

// A language is a DW_LANG constant, or 0 if the unit has none.
type language uint64

// The languages that differ from the rule that arrays start at 0 (DWARF 5, table 7.17), and C.
const (
	langC89       language = 0x01
	langC         language = 0x02
	langAda83     language = 0x03
	langCobol74   language = 0x05
	langModula2   language = 0x0a // Cobol, Fortran and Pascal lie between
	langC99       language = 0x0c
	langAda95     language = 0x0d
	langPLI       language = 0x0f // and Fortran 95
	langModula3   language = 0x17
	langC11       language = 0x1d
	langJulia     language = 0x1f
	langFortran03 language = 0x22
	langFortran08 language = 0x23
	langC17       language = 0x2c
	langFortran18 language = 0x2d
	langAda2012   language = 0x2f // and Ada 2005
	langC23       language = 0x3e
	langVendor    language = 0x8000
)

func (p *Printer) language(e program.Entry) language {
	root, err := e.Unit.Root()
	p.fail(err)
	code, _ := root.Constant(dwarf.AttrLanguage)
	return language(code)
}

// IsC reports whether a DW_LANG constant is a dialect of C.
func IsC(code uint64) bool { return language(code).isC() }

// LowerBound returns the index at which arrays start by default in the language of a DW_LANG constant.
func LowerBound(code uint64) int64 { return int64(language(code).lowerBound().value) }

func (l language) isC() bool {
	return l == langC89 || l == langC || l == langC99 || l == langC11 || l == langC17 || l == langC23
}

func (l language) lowerBound() bound {
	switch {
	case l == 0 || l >= langVendor:
		return bound{}
	case l == langAda83, langCobol74 <= l && l <= langModula2, langAda95 <= l && l <= langPLI, l == langModula3,
		l == langJulia, l == langFortran03, l == langFortran08, langFortran18 <= l && l <= langAda2012:
		return bound{1, true}
	}
	return bound{0, true}
}

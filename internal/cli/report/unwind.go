package report

import (
	"strconv"

	"github.com/dwarfdump/dwarfdump/internal/base/text"
	"github.com/dwarfdump/dwarfdump/internal/decode/constnames"
	"github.com/dwarfdump/dwarfdump/loader"
)

// Unwind prints the row of the call frame information for an address: the rules that give the
// canonical frame address (CFA) and the caller's registers (DWARF 5, section 6.4.1).
func Unwind(w *text.Writer, f *loader.File, at loader.Address, format Format) error {
	var row loader.UnwindRow
	if err := f.Unwind(at, &row); err != nil {
		return err
	}
	if format.JSON {
		recordUnwindRow(w, at, &row, format)
	} else {
		printUnwindRow(w, &row)
	}
	return nil
}

func printUnwindRow(w *text.Writer, row *loader.UnwindRow) {
	styled(w, text.Address, spellRange(row.Start, row.End))
	if row.Signal {
		w.String(" signal frame")
	}
	w.Printf("\n  CFA = %v\n", row.CFA)
	returnAddress := "return address"
	if row.Signed {
		returnAddress = "signed return address"
	}
	returnIsSaved := false
	for _, rule := range row.Registers {
		w.Printf("  %s = %v", constnames.RegisterLabel(rule.Register, rule.RegisterName), rule)
		if rule.Register == row.ReturnRegister {
			w.Printf(" (%s)", returnAddress)
			returnIsSaved = true
		}
		w.Byte('\n')
	}
	if !returnIsSaved {
		register := constnames.RegisterLabel(row.ReturnRegister, row.ReturnRegisterName)
		w.Printf("  the %s is still in %s\n", returnAddress, register)
	}
}

func recordUnwindRow(w *text.Writer, at loader.Address, row *loader.UnwindRow, format Format) {
	r := format.record(w)
	recordAddress(&r, "address", at)
	recordAddress(&r, "start", row.Start)
	recordAddress(&r, "end", row.End)
	r.String("cfa", row.CFA.String())
	r.Object("cfa_rule")
	recordUnwindRule(&r, &row.CFA)
	r.EndObject()
	recordObjects(w, &r, "registers", row.Registers, func(rule *loader.UnwindRule) {
		r.Uint("register", rule.Register)
		r.String("register_name", rule.RegisterName)
		recordUnwindRule(&r, rule)
	})
	r.Uint("return_address", row.ReturnRegister)
	r.Bool("signal", row.Signal)
	r.Bool("signed", row.Signed)
	r.End()
}

func recordUnwindRule(r *text.Record, rule *loader.UnwindRule) {
	r.String("kind", string(rule.Kind))
	r.Bool("is_value", rule.IsValue)
	r.String("text", rule.String())
	if rule.Kind == loader.InRegister || rule.Kind == loader.AtRegisterOffset {
		r.Uint("base", rule.Base)
		r.String("base_name", rule.BaseName)
	}
	switch rule.Kind {
	case loader.AtCFAOffset, loader.AtRegisterOffset, loader.Constant:
		r.String("offset", strconv.FormatInt(rule.Offset, 10))
	case loader.Computed:
		r.Bytes("expression", rule.Expression)
	}
}

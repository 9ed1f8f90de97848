package frames

import (
	"github.com/dwarfdump/dwarfdump/internal/decode/cfi"
	"github.com/dwarfdump/dwarfdump/internal/decode/exprtext"
)

// printRow prints one row, and reports whether more may follow. An FDE's rows have an address, and a CIE's have
// none.
func (d *dumper) printRow(row *cfi.Row, hasAddress bool) bool {
	w, start := d.w, len(d.w.Buf)
	w.String("  ")
	if hasAddress {
		w.Hex(row.Location, 0)
		w.String(": ")
	}
	w.String("CFA=")
	d.printRule(&row.CFA)
	separator := ": "
	for i := range row.Registers {
		w.String(separator)
		d.printRegister(row.Registers[i].Register)
		w.Byte('=')
		d.printRule(&row.Registers[i])
		separator = ", "
	}
	w.Byte('\n')
	// Every row repeats every rule, so the text can grow with the square of the input. The meter limits it.
	d.rowsErr = d.meter.Spend(int64(len(w.Buf)-start), "unwind rows")
	return w.Spill() && d.rowsErr == nil
}

func (d *dumper) printRule(r *cfi.Rule) {
	w := d.w
	if r.InMemory {
		w.Byte('[')
	}
	switch r.Kind {
	case cfi.RuleUnspecified:
		w.String("unspecified")
	case cfi.RuleUndefined:
		w.String("undefined")
	case cfi.RuleSameValue:
		w.String("same")
	case cfi.RuleCFA:
		w.String("CFA")
		d.printRuleOffset(r)
	case cfi.RuleRegister:
		d.printRegister(r.Base)
		d.printRuleOffset(r)
	case cfi.RuleExpression:
		w.Buf, _ = d.printer.Append(w.Buf, r.Expression) // any damage was reported with the instruction
	case cfi.RuleConstant:
		w.Int(r.Offset)
	}
	if r.InMemory {
		w.Byte(']')
	}
}

func (d *dumper) printRuleOffset(r *cfi.Rule) {
	if r.Offset != 0 || r.HasAddressSpace {
		d.w.Buf = exprtext.AppendSigned(d.w.Buf, r.Offset)
	}
	if r.HasAddressSpace {
		d.w.Printf(" in addrspace%d", r.AddressSpace)
	}
}

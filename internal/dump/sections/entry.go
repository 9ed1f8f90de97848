package sections

import (
	"github.com/dwarfdump/dwarfdump/internal/decode/lists"
	"github.com/dwarfdump/dwarfdump/internal/dump/exprtext"
	"github.com/dwarfdump/dwarfdump/internal/spell"
)

var locationKindNames = [...]string{"end_of_list", "base_addressx", "startx_endx", "startx_length", "offset_pair",
	"default_location", "base_address", "start_end", "start_length", "GNU_view_pair"}

// printLocationList prints the list at off, and returns where it ends.
func (d *dumper) printLocationList(run *listRun, off uint64, indent int) (end uint64, ok bool) {
	w, verbose, width := d.w, d.request.Verbose, digits(run.encoding.AddrSize)
	printer := exprtext.Printer{Encoding: run.encoding, BigEndian: run.section.BigEndian, Registers: spell.RegistersOf(&d.image.File.ELF.FileHeader), Verbose: verbose}
	printOffset(w, off)
	r := lists.NewReader(run.section.Range(off, run.end), run.format, run.encoding, nil)
	for r.Next() && w.Spill() {
		known := r.Resolved || r.Kind == lists.EndOfList || r.Kind == lists.DefaultLocation
		if (verbose || !known) && (run.format != lists.Loc || r.Kind != lists.EndOfList) {
			w.Byte('\n')
			w.Spaces(indent)
			if run.format != lists.Loc {
				w.Printf("DW_LLE_%-16s", locationKindNames[r.Kind])
			}
			switch {
			case r.Kind == lists.EndOfList, r.Kind == lists.DefaultLocation:
				w.String("()")
			case r.Kind == lists.BaseAddress && run.format == lists.Loc:
				w.Printf("(0x%0*x, 0x%0*x)", width, run.encoding.MaxAddress(), width, r.A)
			case r.Kind == lists.BaseAddress, r.Kind == lists.BaseAddressx:
				w.Printf("(0x%0*x)", width, r.A)
			default:
				w.Printf("(0x%0*x, 0x%0*x)", width, r.A, width, r.B)
			}
		}
		if !r.Kind.IsRange() && r.Kind != lists.DefaultLocation {
			continue
		}
		if known {
			w.Byte('\n')
			if w.Spaces(indent); verbose {
				w.String("          => ")
			}
			if r.Kind == lists.DefaultLocation {
				w.String("<default>")
			} else {
				printRange(w, r.Low, r.High, run.encoding.AddrSize)
			}
		}
		var err error
		if w.Buf, err = printer.Append(append(w.Buf, ": "...), r.Expr); err != nil {
			w.Warn(run.section.Errorf(r.ExprOffset, "%v", err))
		}
	}
	w.Warn(r.Err())
	return r.Pos(), r.Err() == nil
}

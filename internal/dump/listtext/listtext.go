// Package listtext prints location lists and range lists as llvm-dwarfdump does, with one list entry on
// each line. It serves both the dump of an attribute that points at a list, and the dump of the section
// that holds the lists.
package listtext

import (
	"github.com/dwarfdump/dwarfdump/internal/base/text"
	"github.com/dwarfdump/dwarfdump/internal/decode/exprtext"
	"github.com/dwarfdump/dwarfdump/internal/decode/lists"
)

// A Printer prints lists whose addresses and expressions have the encoding in Expr.
type Printer struct {
	Expr exprtext.Printer
	// Raw shows each list entry as it is encoded, before its range. A list entry whose addresses are
	// unknown is shown as it is encoded even without Raw.
	Raw bool
	// Finder, if set, adds the name of the section that each range lies in.
	Finder *SectionFinder
}

var kindNames = [...]string{"end_of_list", "base_addressx", "startx_endx", "startx_length", "offset_pair",
	"default_location", "base_address", "start_end", "start_length", "GNU_view_pair"}

// KindName returns the name of a kind of list entry without "DW_LLE_" or "DW_RLE_", such as "offset_pair".
func KindName(k lists.Kind) string { return kindNames[k] }

// PrintRange prints "[low, high)", with two hexadecimal digits for each byte of an address.
func PrintRange(w *text.Writer, low, high uint64, addrSize uint8) {
	b := text.AppendDigits(append(w.Buf, "[0x"...), low, 2*int(addrSize))
	b = text.AppendDigits(append(b, ", 0x"...), high, 2*int(addrSize))
	w.Buf = append(b, ')')
}

// Print prints the rest of the list that r reads. Each list entry starts a new line, with indent as its margin.
// Print reports whether it reached the end of the list; damage goes to w.Warn.
func (p *Printer) Print(w *text.Writer, r *lists.Reader, indent int) bool {
	format := r.Format()
	isLocations, addrSize := format >= lists.Loc, p.Expr.Encoding.AddrSize
	if p.Finder != nil {
		p.Finder.startList()
	}
	for r.Next() && w.Spill() {
		if r.Tombstoned && !isLocations {
			continue
		}
		// Only a range or a base address can be unresolved.
		resolved := r.Resolved || r.Kind == lists.EndOfList || r.Kind == lists.DefaultLocation || r.Kind == lists.ViewPair
		if (p.Raw || !resolved) && (format != lists.Loc || r.Kind != lists.EndOfList) {
			w.Buf = text.AppendSpaces(append(w.Buf, '\n'), indent)
			p.printRaw(w, r)
			if p.Finder != nil {
				p.Finder.printOperandSection(r, addrSize)
			}
		}
		codeSection := 0
		if p.Finder != nil {
			codeSection = p.Finder.ofListEntry(r, addrSize)
		}
		if !r.Kind.IsRange() && r.Kind != lists.DefaultLocation {
			continue
		}
		if resolved {
			if w.Buf = text.AppendSpaces(append(w.Buf, '\n'), indent); p.Raw {
				w.String("          => ")
			}
			if r.Kind == lists.DefaultLocation {
				w.String("<default>")
			} else {
				PrintRange(w, r.Low, r.High, addrSize)
			}
			if codeSection != 0 {
				p.Finder.Print(codeSection)
			}
		}
		if isLocations {
			var err error
			if w.Buf, err = p.Expr.Append(append(w.Buf, ": "...), r.Expr); err != nil {
				w.Warn(r.Section().Errorf(r.ExprOffset, "%v", err))
			}
		}
	}
	w.Warn(r.Err())
	return r.Err() == nil
}

func (p *Printer) printRaw(w *text.Writer, r *lists.Reader) {
	switch r.Format() {
	case lists.LocLists, lists.LocGNU:
		w.Printf("DW_LLE_%-16s", kindNames[r.Kind])
	case lists.RngLists:
		w.Printf("DW_RLE_%-16s", kindNames[r.Kind])
	}
	width := 2 * int(p.Expr.Encoding.AddrSize)
	switch {
	case r.Kind == lists.EndOfList, r.Kind == lists.DefaultLocation:
		w.String("()")
	case r.Kind == lists.BaseAddress && r.Format() == lists.Loc:
		w.Printf("(0x%0*x, 0x%0*x)", width, p.Expr.Encoding.MaxAddress(), width, r.A)
	case r.Kind == lists.BaseAddress, r.Kind == lists.BaseAddressx:
		w.Printf("(0x%0*x)", width, r.A)
	default:
		w.Printf("(0x%0*x, 0x%0*x)", width, r.A, width, r.B)
	}
}

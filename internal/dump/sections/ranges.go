package sections

import (
	"github.com/dwarfdump/dwarfdump/internal/decode/die"
	"github.com/dwarfdump/dwarfdump/internal/decode/lists"
	"github.com/dwarfdump/dwarfdump/internal/decode/wire"
	"github.com/dwarfdump/dwarfdump/internal/dump/listtext"
	"github.com/dwarfdump/dwarfdump/internal/program"
)

func (d *dumper) printRanges(s *wire.Section) {
	w, enc := d.w, die.Encoding{AddrSize: d.addrSize()}
	for off := uint64(0); off < s.Size(); {
		r := lists.NewReader(s.At(off), lists.Ranges, enc, nil)
		for r.Next() && w.Spill() {
			if w.Digits(off, 8); r.Kind == lists.EndOfList {
				w.String(" <End of list>\n")
				continue
			}
			first, second := r.A, r.B
			if r.Kind == lists.BaseAddress {
				first, second = enc.MaxAddress(), r.A
			}
			w.Byte(' ')
			w.Digits(first, digits(enc.AddrSize))
			w.Byte(' ')
			w.Digits(second, digits(enc.AddrSize))
			w.Byte('\n')
		}
		w.Warn(r.Err())
		off = r.Pos()
	}
}

// printListHeader prints the header of a table of range lists or location lists, with its offsets.
func (d *dumper) printListHeader(s *wire.Section, title string, h *lists.Header) {
	w := d.w
	if d.request.Verbose {
		printOffset(w, h.Offset)
	}
	w.String(title + " list header: ")
	printLength(w, h.Length, h.OffsetSize, h.Version)
	w.Printf(", addr_size = 0x%02x, seg_size = 0x%02x, offset_entry_count = 0x%08x\n", h.AddrSize, h.SegmentSize, h.OffsetCount)
	if h.OffsetCount == 0 {
		return
	}
	w.String("offsets: [\n")
	for c := s.Range(h.Base, h.First); c.More() && w.Spill(); w.Byte('\n') {
		off := c.Uint(h.OffsetSize)
		if w.Hex(off, digits(h.OffsetSize)); d.request.Verbose {
			w.String(" => ")
			w.Hex(h.Base+off, 8)
		}
	}
	w.String("]\n")
}

func (d *dumper) printRngLists(s *wire.Section) {
	references := d.listReferences()
	for c := s.At(0); c.More() && d.w.Spill(); {
		h, err := lists.ReadHeader(&c)
		if err != nil {
			d.w.Warn(err)
			continue
		}
		d.printListHeader(s, "range", &h)
		d.w.String("ranges:\n")
		d.printRangeTable(s, &h, referencesWithin(references, h.Base, h.End))
	}
}

// printRangeTable prints the lists of one table. It resolves each with the base address and the address table of
// the unit that refers to the list, or else of the only unit that refers to the table.
func (d *dumper) printRangeTable(s *wire.Section, h *lists.Header, references []reference) {
	nameWidth := 0
	if d.request.Verbose {
		nameWidth = longestRangeKind(s, h)
	}
	owner := soleUnit(references)
	for off := h.First; off < h.End && d.w.Spill(); {
		user := owner
		if next := referencesFrom(references, off); len(next) > 0 && next[0].offset == off {
			user = next[0].unit
		}
		r := lists.NewReader(s.Range(off, h.End), lists.RngLists, h.Encoding, nil)
		if user != nil {
			// Take only the base from the unit's own reader, which would not stop at the table's end.
			own, err := user.ListAt(program.ListStart{Section: d.source, Offset: off})
			d.w.Warn(err)
			r = lists.NewReader(s.Range(off, h.End), lists.RngLists, h.Encoding, user)
			r.Base, r.HasBase = own.Base, own.HasBase && err == nil
		}
		for r.Next() && d.w.Spill() {
			d.printRangeEntry(&r.Entry, h.AddrSize, nameWidth)
		}
		d.w.Warn(r.Err())
		off = r.Pos()
	}
}

func longestRangeKind(s *wire.Section, h *lists.Header) (width int) {
	for off := h.First; off < h.End; {
		r := lists.NewReader(s.Range(off, h.End), lists.RngLists, h.Encoding, nil)
		for r.Next() {
			width = max(width, len(listtext.KindName(r.Kind)))
		}
		off = r.Pos()
	}
	return width
}

func (d *dumper) printRangeEntry(e *lists.Entry, size uint8, nameWidth int) {
	w := d.w
	switch {
	case d.request.Verbose:
		w.Printf("0x%08x: [DW_RLE_%-*s]", e.Offset, nameWidth, listtext.KindName(e.Kind))
		switch {
		case e.Kind == lists.StartEnd:
			w.String(": ")
		case e.Kind.IsRange():
			w.Printf(":  0x%0*x, 0x%0*x => ", digits(size), e.A, digits(size), e.B)
		case e.Kind != lists.EndOfList:
			w.Printf(":  0x%0*x", digits(size), e.A)
		}
	case e.Kind == lists.EndOfList:
		w.String("<End of list>")
	case !e.Kind.IsRange():
		return
	}
	switch {
	case !e.Kind.IsRange():
	case e.Kind == lists.OffsetPair && e.Tombstoned:
		w.String("dead code")
	case !e.Resolved:
		w.String("<unresolved>")
	default:
		listtext.PrintRange(w, e.Low, e.High, size)
	}
	w.Byte('\n')
}

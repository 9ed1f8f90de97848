package sections

import (
	"slices"

	"github.com/dwarfdump/dwarfdump/internal/base/work"
	"github.com/dwarfdump/dwarfdump/internal/decode/die"
	"github.com/dwarfdump/dwarfdump/internal/decode/exprtext"
	"github.com/dwarfdump/dwarfdump/internal/decode/lists"
	"github.com/dwarfdump/dwarfdump/internal/decode/wire"
	"github.com/dwarfdump/dwarfdump/internal/dump/listtext"
	"github.com/dwarfdump/dwarfdump/internal/program"
)

// listIndent is the indentation of a location list's entries.
const listIndent = 12

// A listArea is the part of a section that holds location lists of one encoding: all of .debug_loc, or one
// table of .debug_loclists.
type listArea struct {
	section    *wire.Section
	start, end uint64
	format     lists.Format
	printer    listtext.Printer // printer.Expr.Encoding is the encoding of the lists

	// Usually a list starts where the last one ended. But some files have other bytes between the lists, and
	// then a list can be found only through the entry that refers to it.
	hasGaps    bool
	references []reference
}

// newListArea returns an area that covers all of s. The caller sets its encoding.
func (d *dumper) newListArea(s *wire.Section, format lists.Format) *listArea {
	file, verbose := d.set.File, d.request.Verbose
	area := &listArea{section: s, end: s.Size(), format: format, printer: listtext.Printer{
		Expr: exprtext.Printer{BigEndian: s.BigEndian, Registers: file.Registers(), Verbose: verbose},
		Raw:  verbose,
	}}
	if verbose && file.Relocatable() {
		area.printer.Finder = &listtext.SectionFinder{W: d.w, File: file}
	}
	return area
}

// printLocationList prints the list at off, and returns where it ends and whether it could be read to its end.
func (d *dumper) printLocationList(area *listArea, off uint64, indent int) (end uint64, ok bool) {
	printOffset(d.w, off)
	r := lists.NewReader(area.section.Range(off, area.end), area.format, area.printer.Expr.Encoding, nil)
	ok = area.printer.Print(d.w, &r, indent)
	return r.Pos(), ok
}

// findGaps sets area.hasGaps and area.references.
func (d *dumper) findGaps(area *listArea) {
	switch {
	case d.source.Size == 0:
	case d.hasViews():
		area.hasGaps, area.references = true, d.listReferences()
	case area.format == lists.Loc && area.endsEarly():
		area.references = d.listReferences()
		area.hasGaps = len(area.references) > 0
	}
}

// endsEarly reports whether reading the lists one after another meets an empty list or damage. Either suggests
// that a list ended before its bytes did: a linker sets the addresses of dropped code to 0, and before version 5
// two zeros end a list.
func (area *listArea) endsEarly() bool {
	for off := area.start; off < area.end; {
		r := lists.NewReader(area.section.Range(off, area.end), area.format, area.printer.Expr.Encoding, nil)
		for r.Next() {
		}
		if r.Err() != nil || r.Offset == off {
			return true
		}
		off = r.Pos()
	}
	return false
}

// hasViews reports whether any unit uses GCC's location views (DW_AT_GNU_locviews), which lie between the
// lists. It also reports true after a transient error.
func (d *dumper) hasViews() bool {
	for u, err := range program.ScanInOrder(d.meter, d.units) {
		var t *die.Table
		if err == nil {
			t, err = u.Abbrevs()
		}
		if work.IsTransient(err) {
			return true // following the references is right for any file, and reports the error if it recurs
		}
		if err == nil && slices.ContainsFunc(t.Abbrevs, func(a die.Abbrev) bool { return a.Has(die.AttrGNULocviews) }) {
			return true
		}
	}
	return false
}

// next returns the offset of the first list at or after off. If there is none, the result is at least area.end.
func (area *listArea) next(off uint64) uint64 {
	if !area.hasGaps {
		return off
	}
	if rest := referencesFrom(area.references, off); len(rest) > 0 {
		return rest[0].offset
	}
	return area.end
}

func (d *dumper) printLoc(s *wire.Section) {
	area := d.newListArea(s, lists.Loc)
	enc := &area.printer.Expr.Encoding
	*enc = die.Encoding{Version: 4, AddrSize: d.addrSize(), OffsetSize: 4}
	if i := slices.IndexFunc(d.units, func(u *program.Unit) bool { return u.Version < 5 }); i >= 0 {
		*enc = d.units[i].Encoding
	}
	if d.set.IsDWO { // .debug_loc.dwo holds no address, so AddrSize only sets how many digits its operands are shown with
		area.format, enc.AddrSize = lists.LocGNU, 4
	}
	if d.offset == nil {
		d.findGaps(area)
		d.printListArea(area)
		return
	}
	if d.printLocationList(area, *d.offset, listIndent); d.set.IsDWO {
		d.w.Byte('\n')
	}
}

func (d *dumper) printLocLists(s *wire.Section) {
	area := d.newListArea(s, lists.LocLists)
	if d.offset == nil {
		d.findGaps(area)
	}
	for c := s.At(0); c.More() && d.w.Spill(); {
		h, err := lists.ReadHeader(&c)
		if err != nil {
			d.w.Warn(err)
			continue
		}
		d.printListHeader(s, "locations", &h)
		area.start, area.end, area.printer.Expr.Encoding = h.First, h.End, h.Encoding
		if d.offset == nil {
			d.printListArea(area)
		} else if h.First <= *d.offset && *d.offset < h.End {
			d.printLocationList(area, *d.offset, 0)
			d.w.Byte('\n')
			return
		}
	}
}

func (d *dumper) printListArea(area *listArea) {
	first := area.next(area.start)
	for off := first; off < area.end && d.w.Spill(); off = area.next(off) {
		if off != first {
			d.w.Byte('\n')
		}
		end, ok := d.printLocationList(area, off, listIndent)
		if d.w.Byte('\n'); !ok && !area.hasGaps {
			return
		}
		off = end
	}
}

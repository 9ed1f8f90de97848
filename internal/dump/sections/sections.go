// Package sections prints a file's debug sections as llvm-dwarfdump does. It decides their order and their
// headings, and formats all but .debug_info and .debug_types, whose units it leaves to Request.Units.
package sections

import (
	"path/filepath"

	"github.com/dwarfdump/dwarfdump/internal/base/text"
	"github.com/dwarfdump/dwarfdump/internal/base/work"
	"github.com/dwarfdump/dwarfdump/internal/decode/wire"
	"github.com/dwarfdump/dwarfdump/internal/dump/frames"
	"github.com/dwarfdump/dwarfdump/internal/file/object"
	"github.com/dwarfdump/dwarfdump/internal/program"
)

// A Request says what to print.
type Request struct {
	Kinds   [NumKinds]bool    // the sections that are asked for by name
	Offsets [NumKinds]*uint64 // if not nil, only the entry, list, table or record at that offset is printed
	All     bool              // every kind, but no heading for a section that is absent
	Verbose bool
	JSON    bool // no headings, and only the kinds for which HasJSON is true

	// Units prints the units of section, which is set.Info or set.Types and may be empty. If offset
	// is not nil, it prints only the entry there.
	Units func(set *program.SectionSet, section *object.Section, offset *uint64)
}

// A dumper prints one section.
type dumper struct {
	w       *text.Writer
	meter   *work.Meter
	request *Request
	set     *program.SectionSet // the file's .dwo sections if source is one of those, and otherwise its other sections
	source  *object.Section     // the section to print
	offset  *uint64             // from Request.Offsets
	units   []*program.Unit     // set by withUnits: the units whose headers can be read
}

// A sectionPrinter says how one section is printed, and which Kind selects it.
type sectionPrinter struct {
	kind  Kind
	name  string
	print printFunc // nil for a section of units, which Request.Units prints
}

// A printFunc prints a section, given its contents.
type printFunc func(*dumper, *wire.Section)

// withUnits returns a printFunc that first sets d.units. It is for a section that can be decoded only with
// what its units say, such as the size of an address.
func withUnits(print printFunc) printFunc {
	return func(d *dumper, s *wire.Section) {
		var err error
		if s.Size() > 0 {
			d.units, err = d.set.Units()
		}
		if work.IsTransient(err) {
			d.w.Warn(err)
			return
		}
		print(d, s)
	}
}

// contentsOnly adapts a function that needs nothing but the section's contents.
func contentsOnly(print func(*text.Writer, *wire.Section)) printFunc {
	return func(d *dumper, s *wire.Section) { print(d.w, s) }
}

// sectionOrder lists the sections in the order of llvm-dwarfdump's output.
var sectionOrder = []sectionPrinter{
	{Abbrev, ".debug_abbrev", contentsOnly(printAbbrev)},
	{Abbrev, ".debug_abbrev.dwo", contentsOnly(printAbbrev)},
	{Info, ".debug_info", nil},
	{Info, ".debug_info.dwo", nil},
	{Types, ".debug_types", nil},
	{Types, ".debug_types.dwo", nil},
	{Loc, ".debug_loc", withUnits((*dumper).printLoc)},
	{LocLists, ".debug_loclists", withUnits((*dumper).printLocLists)},
	{LocLists, ".debug_loclists.dwo", withUnits((*dumper).printLocLists)},
	{Loc, ".debug_loc.dwo", withUnits((*dumper).printLoc)},
	{Frame, ".debug_frame", (*dumper).printFrames},
	{Frame, ".eh_frame", (*dumper).printFrames},
	{Macro, ".debug_macro", (*dumper).printMacro},
	{Macro, ".debug_macro.dwo", (*dumper).printMacro},
	{Macro, ".debug_macinfo", (*dumper).printMacinfo},
	{Macro, ".debug_macinfo.dwo", (*dumper).printMacinfo},
	{Aranges, ".debug_aranges", (*dumper).printAranges},
	{Line, ".debug_line", (*dumper).printLines},
	{Line, ".debug_line.dwo", (*dumper).printLines},
	{CUIndex, ".debug_cu_index", contentsOnly(printUnitIndex)},
	{TUIndex, ".debug_tu_index", contentsOnly(printUnitIndex)},
	{Str, ".debug_str", contentsOnly(printStrings)},
	{Str, ".debug_str.dwo", contentsOnly(printStrings)},
	{LineStr, ".debug_line_str", contentsOnly(printStrings)},
	{Addr, ".debug_addr", withUnits((*dumper).printAddr)},
	{Ranges, ".debug_ranges", withUnits((*dumper).printRanges)},
	{RngLists, ".debug_rnglists", withUnits((*dumper).printRngLists)},
	{RngLists, ".debug_rnglists.dwo", withUnits((*dumper).printRngLists)},
	{Pubnames, ".debug_pubnames", (*dumper).printPub},
	{Pubtypes, ".debug_pubtypes", (*dumper).printPub},
	{GNUPubnames, ".debug_gnu_pubnames", (*dumper).printPub},
	{GNUPubtypes, ".debug_gnu_pubtypes", (*dumper).printPub},
	{StrOffsets, ".debug_str_offsets", withUnits((*dumper).printStrOffsets)},
	{StrOffsets, ".debug_str_offsets.dwo", withUnits((*dumper).printStrOffsets)},
	{GDBIndex, ".gdb_index", contentsOnly(printGDBIndex)},
	{AppleNames, ".apple_names", contentsOnly(warnOfAppleTable)},
	{AppleTypes, ".apple_types", contentsOnly(warnOfAppleTable)},
	{AppleNamespaces, ".apple_namespaces", contentsOnly(warnOfAppleTable)},
	{AppleObjC, ".apple_objc", contentsOnly(warnOfAppleTable)},
	{Names, ".debug_names", (*dumper).printNames},
}

// Dump prints the sections that r selects, for each ELF file of p. The sections come from that file's
// debug file if it has one. Damage goes to w.Warn.
func Dump(meter *work.Meter, w *text.Writer, p *program.Program, r Request) {
	for _, m := range p.Modules {
		// As in llvm-dwarfdump, a section that is asked for by name gets its heading even if it is absent. There are
		// two exceptions: any section of a file named *.dwo or *.dwp, and a .dwo section that is not one of macros.
		ext := filepath.Ext(m.File.Name)
		showAbsent := !r.All && ext != ".dwo" && ext != ".dwp"
		for _, section := range sectionOrder {
			if !r.All && !r.Kinds[section.kind] || r.JSON && !section.kind.HasJSON() {
				continue
			}
			d := dumper{w: w, meter: meter, request: &r, set: m.Plain, offset: r.Offsets[section.kind]}
			d.source = m.Debug.Section(section.name)
			if filepath.Ext(section.name) == ".dwo" {
				d.set = m.DWO
			}
			if section.kind == Frame && d.source.Size == 0 { // stripping leaves .eh_frame in the binary
				d.source = m.File.Section(section.name)
			}
			if d.source.Size == 0 && (!showAbsent || d.set.IsDWO && section.kind != Macro) {
				continue
			}
			if !r.JSON {
				w.String("\n" + section.name + " contents:\n")
			}
			if section.print == nil {
				r.Units(d.set, d.source, d.offset)
			} else if s := d.load(d.source); s != nil {
				section.print(&d, s)
			}
			w.Warn(meter.Err())
			if !w.Spill() || meter.Err() != nil {
				return
			}
		}
	}
}

// load returns a section's contents, or warns and returns nil.
func (d *dumper) load(section *object.Section) *wire.Section {
	s, err := section.Load()
	d.w.Warn(err)
	return s
}

// addrSize returns the size of an address in a section that does not record it.
func (d *dumper) addrSize() uint8 {
	if len(d.units) > 0 {
		return d.units[0].AddrSize
	}
	return wire.WordSize(d.set.File.ELF.Class)
}

func (d *dumper) printFrames(s *wire.Section) {
	file := d.source.File
	src := frames.Source{Section: s, EH: d.source.Name == ".eh_frame", Header: &file.ELF.FileHeader, Flags: file.Flags}
	if len(d.source.Pieces) > 0 {
		src.Address = d.source.Pieces[0].Header.Addr
	}
	frames.Dump(d.meter, d.w, src, d.offset, d.request.Verbose)
}

func warnOfAppleTable(w *text.Writer, s *wire.Section) {
	if s.Size() > 0 {
		w.Warn(s.Errorf(0, "Apple's accelerator tables are not supported"))
	}
}

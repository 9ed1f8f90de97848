package sections

import (
	"debug/dwarf"

	"github.com/dwarfdump/dwarfdump/internal/base/text"
	"github.com/dwarfdump/dwarfdump/internal/base/work"
	"github.com/dwarfdump/dwarfdump/internal/decode/constnames"
	"github.com/dwarfdump/dwarfdump/internal/decode/line"
	"github.com/dwarfdump/dwarfdump/internal/decode/macro"
	"github.com/dwarfdump/dwarfdump/internal/decode/wire"
	"github.com/dwarfdump/dwarfdump/internal/program"
)

// maxMacroIndent is the most levels of included files that are indented. Without a limit the output could grow
// with the square of the input. Compilers nest 200 files at most.
const maxMacroIndent = 256

var macinfoNames = []string{
	macro.Define: "DW_MACINFO_define", macro.Undef: "DW_MACINFO_undef",
	macro.StartFile: "DW_MACINFO_start_file", macro.EndFile: "DW_MACINFO_end_file",
	macro.VendorExt: "DW_MACINFO_vendor_ext",
}

var gnuMacroNames = []string{
	macro.Define: "DW_MACRO_GNU_define", macro.Undef: "DW_MACRO_GNU_undef",
	macro.StartFile: "DW_MACRO_GNU_start_file", macro.EndFile: "DW_MACRO_GNU_end_file",
	macro.DefineStrp: "DW_MACRO_GNU_define_indirect", macro.UndefStrp: "DW_MACRO_GNU_undef_indirect",
	macro.DefineSup: "DW_MACRO_GNU_define_indirect_alt", macro.UndefSup: "DW_MACRO_GNU_undef_indirect_alt",
	macro.Import: "DW_MACRO_GNU_transparent_include", macro.ImportSup: "DW_MACRO_GNU_transparent_include_alt",
	macro.DefineStrx: "DW_MACRO_define_strx", macro.UndefStrx: "DW_MACRO_undef_strx",
}

var macroNames = []string{
	macro.Define: "DW_MACRO_define", macro.Undef: "DW_MACRO_undef",
	macro.StartFile: "DW_MACRO_start_file", macro.EndFile: "DW_MACRO_end_file",
	macro.DefineStrp: "DW_MACRO_define_strp", macro.UndefStrp: "DW_MACRO_undef_strp",
	macro.DefineSup: "DW_MACRO_define_sup", macro.UndefSup: "DW_MACRO_undef_sup",
	macro.Import: "DW_MACRO_import", macro.ImportSup: "DW_MACRO_import_sup",
	macro.DefineStrx: "DW_MACRO_define_strx", macro.UndefStrx: "DW_MACRO_undef_strx",
}

func (d *dumper) printMacinfo(s *wire.Section) {
	for off := uint64(0); off < s.Size() && d.w.Spill(); {
		d.w.Printf("0x%08x:\n", off)
		if s.Data[off] == macro.End { // up to version 9, LLVM gives each object an empty list, so many in a row are no hole
			d.w.Byte('\n')
			off++
			continue
		}
		r := macro.NewInfoReader(s, off)
		printMacroList(d.w, &r, macinfoNames, d.set)
		off = r.Pos()
	}
}

func (d *dumper) printMacro(s *wire.Section) {
	w := d.w
	strings := &ownedTable{ownerIndex: &ownerIndex{set: d.set, tableOf: func(u *program.Unit) (uint64, bool) {
		list, _ := u.Macros()
		return list.Offset, list.Sections != nil && list.Attr != dwarf.AttrMacroInfo
	}}}
	for off := uint64(0); off < s.Size() && w.Spill(); {
		// A list that no unit points at is imported. Compilers put it after the list that imports it, so
		// its strings are resolved by the same unit as those of the list before it.
		owner, err := strings.of(off)
		if owner != nil {
			strings.offset = off
		}
		r := macro.NewReader(s, off, d.set.IsDWO)
		if err := work.WorstError(err, r.Err()); err != nil {
			w.Warn(err)
			return
		}
		w.Printf("0x%08x:\nmacro header: version = 0x%04x, flags = 0x%02x, format = %s",
			off, r.Version, r.Flags, constnames.Format(r.OffsetSize))
		if r.HasLineOffset() {
			w.Printf(", debug_line_offset = 0x%0*x", digits(r.OffsetSize), r.LineOffset)
		}
		w.Byte('\n')
		names := macroNames
		if r.Version < 5 {
			names = gnuMacroNames
		}
		printMacroList(w, &r, names, strings)
		off = r.Pos()
	}
}

func printMacroList(w *text.Writer, r *macro.Reader, names []string, strings line.Strings) {
	depth := 0
	for r.Next() && r.Opcode != macro.End && w.Spill() {
		var body []byte
		if r.Text.Class.IsString() {
			var err error
			body, err = strings.String(&r.Text)
			w.Warn(err)
		}
		if r.Opcode == macro.EndFile {
			depth = max(depth-1, 0)
		}
		w.Spaces(2 * min(depth, maxMacroIndent))
		if w.Style(text.Macro); int(r.Opcode) < len(names) {
			w.String(names[r.Opcode])
		} else {
			w.Printf("DW_MACRO_unknown_%x", r.Opcode)
		}
		switch w.Style(text.Plain); r.Kind {
		case macro.KindMacro:
			w.String(" - lineno: ")
			w.Uint(r.Line)
			w.String(" macro: ")
		case macro.KindFile:
			w.Printf(" - lineno: %d filenum: %d", r.Line, r.Operand)
			depth++
		case macro.KindImport:
			w.Printf(" - import offset: 0x%0*x", digits(r.OffsetSize), r.Operand)
		case macro.KindVendor:
			w.Printf(" - constant: %d string: ", r.Operand)
		}
		w.Safe(body)
		w.Byte('\n')
	}
	w.Warn(r.Err())
	w.Byte('\n')
}

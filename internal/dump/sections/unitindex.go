package sections

import (
	"strings"

	"github.com/dwarfdump/dwarfdump/internal/base/text"
	"github.com/dwarfdump/dwarfdump/internal/decode/unitindex"
	"github.com/dwarfdump/dwarfdump/internal/decode/wire"
	"github.com/dwarfdump/dwarfdump/internal/dump/listtext"
)

var columnTitles = [unitindex.NumKinds]string{
	unitindex.Info: "INFO", unitindex.Types: "TYPES", unitindex.Abbrev: "ABBREV", unitindex.Line: "LINE",
	unitindex.Loc: "LOC", unitindex.LocLists: "LOCLISTS", unitindex.StrOffsets: "STR_OFFSETS",
	unitindex.MacInfo: "MACINFO", unitindex.Macro: "MACRO", unitindex.RngLists: "RNGLISTS",
}

// columnSize returns how many bytes of each offset printUnitIndex shows in the column for that kind of section.
func columnSize(kind unitindex.Kind) uint8 {
	if kind == unitindex.Info || kind == unitindex.Types {
		return 8
	}
	return 4
}

// printUnitIndex prints .debug_cu_index or .debug_tu_index of a .dwp file.
func printUnitIndex(w *text.Writer, s *wire.Section) {
	x, err := unitindex.Read(s)
	if w.Warn(err); err != nil || x.SlotCount == 0 {
		return
	}
	w.Printf("version = %d, units = %d, slots = %d\n\nIndex Signature         ", x.Version, x.UnitCount, x.SlotCount)
	var kinds []unitindex.Kind
	rule := "\n----- ------------------"
	for _, column := range x.Columns {
		if column.Kind == unitindex.NumKinds {
			w.Warn(s.Errorf(0, "the column of the unknown section %d is left out", column.ID))
			continue
		}
		width := 2*digits(columnSize(column.Kind)) + len("[0x, 0x)")
		w.Printf(" %-24s", columnTitles[column.Kind])
		if column.Kind == unitindex.Info { // llvm-dwarfdump pads this title to its wider column, but not TYPES
			w.Spaces(16)
		}
		kinds, rule = append(kinds, column.Kind), rule+" "+strings.Repeat("-", width)
	}
	w.String(rule + "\n")
	for i := 0; i < len(x.Rows) && w.Spill(); i++ {
		row := &x.Rows[i]
		w.Printf("%5d 0x%016x ", uint64(row.Slot)+1, row.ID)
		for _, kind := range kinds {
			part := row.Parts[kind]
			listtext.PrintRange(w, part.Offset, part.Offset+part.Size, columnSize(kind))
			w.Byte(' ')
		}
		w.Byte('\n')
	}
}

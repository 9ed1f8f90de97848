// Package unitindex decodes .debug_cu_index and .debug_tu_index, in version 5 (DWARF 5, section
// 7.3.5) and in GNU's version 2.
//
// A package file (.dwp) joins the sections of many .dwo files. Its index is a table with a row for
// each unit and a column for each section, which says what part of that section is the unit's.
package unitindex

import (
	"cmp"
	"slices"

	"github.com/dwarfdump/dwarfdump/internal/decode/wire"
)

// A Kind says which section a column is for. Unlike a DW_SECT number, it means the same in both
// versions.
type Kind uint8

// The kinds, named after their sections. A column of an unknown section has the kind NumKinds.
const (
	Info Kind = iota
	Types
	Abbrev
	Line
	Loc
	LocLists
	StrOffsets
	MacInfo
	Macro
	RngLists
	NumKinds
)

// The kinds by DW_SECT number.
var (
	gnuKinds      = [...]Kind{NumKinds, Info, Types, Abbrev, Line, Loc, StrOffsets, MacInfo, Macro}
	standardKinds = [...]Kind{NumKinds, Info, NumKinds, Abbrev, Line, LocLists, StrOffsets, Macro, RngLists}
)

// A Contribution is a unit's part of one section. It is zero if the index has no such column.
type Contribution struct{ Offset, Size uint64 }

// A Row describes one unit.
type Row struct {
	ID    uint64 // the dwo ID or the type signature
	Slot  uint32 // the unit's slot in the index's hash table
	Parts [NumKinds]Contribution
}

// A Column names one section of the index.
type Column struct {
	Kind Kind
	ID   uint32 // the DW_SECT number
}

// An Index lists the units of a package.
type Index struct {
	Version   uint32
	UnitCount uint32
	SlotCount uint32
	Columns   []Column
	Rows      []Row // the rows that a slot of the hash table points at, in the order of those slots
}

// Read decodes an index, and fails at any damage. An empty section gives an index with no rows.
func Read(section *wire.Section) (*Index, error) {
	x := &Index{}
	if section.Size() == 0 {
		return x, nil
	}
	c, kinds := section.At(0), &gnuKinds
	if x.Version = c.U32(); x.Version != 2 {
		c.Seek(0)
		x.Version, kinds = uint32(c.U16()), &standardKinds
		if c.Skip(2); x.Version != 5 {
			c.Failf(0, "unsupported index version %d", x.Version)
		}
	}
	columns := uint64(c.U32())
	x.UnitCount, x.SlotCount = c.U32(), c.U32()
	ids, numbers := c.Sub(8*uint64(x.SlotCount)), c.Sub(4*uint64(x.SlotCount))
	heads := c.Sub(4 * columns)
	cells := columns * uint64(x.UnitCount)
	if cells > c.Len()/8 || columns == 0 && x.UnitCount > 0 {
		c.Failf(0, "%d units of %d columns do not match the section's size", x.UnitCount, columns)
	}
	if c.Err() != nil {
		return nil, c.Err()
	}

	var columnOf [NumKinds]uint64 // the column of each kind, counted from 1; 0 if there is none
	for heads.More() {
		column := Column{Kind: NumKinds, ID: heads.U32()}
		if column.ID == 0 && wire.InZeros(section.Data, heads.Pos()-1) {
			return nil, section.ZerosError(heads.Pos()-4, "the sections of the columns")
		}
		if column.ID < uint32(len(kinds)) {
			column.Kind = kinds[column.ID]
		}
		x.Columns = append(x.Columns, column)
		if column.Kind != NumKinds {
			if columnOf[column.Kind] != 0 {
				return nil, section.Errorf(heads.Pos()-4, "section %d has two columns", column.ID)
			}
			columnOf[column.Kind] = uint64(len(x.Columns))
		}
	}

	// A table of offsets comes next, and then a table of sizes with the same shape.
	offsets := c.Pos()
	x.Rows = make([]Row, 0, min(x.UnitCount, x.SlotCount))
	for slot := range x.SlotCount {
		row, number := Row{ID: ids.U64(), Slot: slot}, numbers.U32()
		if number == 0 {
			continue
		}
		if number > x.UnitCount {
			return nil, section.Errorf(numbers.Pos()-4, "row %d is out of range (there are %d)", number, x.UnitCount)
		}
		for kind, column := range columnOf {
			if column != 0 {
				cell := offsets + 4*(uint64(number-1)*columns+column-1)
				offset, size := section.At(cell), section.At(cell+4*cells)
				row.Parts[kind] = Contribution{Offset: offset.Uint(4), Size: size.Uint(4)}
			}
		}
		x.Rows = append(x.Rows, row)
	}
	if len(x.Rows) < int(x.UnitCount) {
		return nil, section.Errorf(0, "the hash table lists only %d of the %d units", len(x.Rows), x.UnitCount)
	}
	if wire.HasZeros(section.Data[offsets:][:8*cells]) {
		return x, x.checkParts(section)
	}
	return x, nil
}

// checkParts fails if zeros have overwritten offsets or sizes, so that a unit has no bytes, or its part of a section
// overlaps another's. The type units from one .dwo file share their parts, and any units may share abbreviations.
func (x *Index) checkParts(section *wire.Section) error {
	for kind := range NumKinds {
		var parts []Contribution
		for _, row := range x.Rows {
			if row.Parts[Info].Size|row.Parts[Types].Size == 0 || row.Parts[Abbrev].Size == 0 {
				return section.Errorf(0, "unit %#016x has the size 0", row.ID)
			}
			if row.Parts[kind].Size > 0 {
				parts = append(parts, row.Parts[kind])
			}
		}
		slices.SortFunc(parts, func(a, b Contribution) int { return cmp.Compare(a.Offset, b.Offset) })
		for i := 1; i < len(parts) && kind > Types; i++ { // the offsets of units wrap at 4 GiB
			if a, b := parts[i-1], parts[i]; a != b && a.Offset+a.Size > b.Offset {
				return section.Errorf(0, "the parts of two units overlap at offset %#x of their section", b.Offset)
			}
		}
	}
	return nil
}

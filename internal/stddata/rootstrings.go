package stddata

import (
	"bytes"

	"github.com/dwarfdump/dwarfdump/internal/decode/die"
	"github.com/dwarfdump/dwarfdump/internal/decode/wire"
)

// debug/dwarf copies each string of a root when it decodes the root, and any number of roots may name one
// long string. This file charges the meter for those copies before they are made.

// rootStrings is what a meter's error calls that work.
const rootStrings = "root strings"

// checkRootStrings charges the meter for the strings of each root. It also fails if one cannot be read.
func (bd *builder) checkRootStrings() error {
	for i := range bd.units {
		ub := &bd.units[i]
		for v := range ub.root.All() {
			if !v.Class.IsString() {
				continue
			}
			s, err := ub.unit.String(v)
			if err != nil && !bd.program.Tolerates(err) {
				return err
			}
			if err := bd.meter.Spend(int64(len(s)), rootStrings); err != nil {
				return err
			}
		}
	}
	return nil
}

// checkFirstDecode charges the meter for the wrong strings that debug/dwarf copies first. It decodes a root
// once before it knows DW_AT_str_offsets_base, and so looks up every root's indexes in the first unit's table.
func (bd *builder) checkFirstDecode(s *dataSections) (err error) {
	offsets := wire.Section{Data: s.strOffsets, BigEndian: bd.bigEndian}
	spend := func(t *stringTable, index uint64) {
		c := offsets.At(index * uint64(t.width))
		if off := c.Uint(t.width); err == nil && off < uint64(len(s.str)) {
			text, _, _ := bytes.Cut(s.str[off:], []byte{0})
			err = bd.meter.Spend(int64(len(text)), rootStrings)
		}
	}
	for i := range bd.units {
		t := bd.stringTables.of[bd.units[i].unit]
		for v := range bd.units[i].root.All() {
			if t != nil && v.Class == die.ClassStringIndex {
				spend(t, v.Uint)
			}
		}
	}
	for _, t := range bd.stringTables.list {
		for i := range t.added {
			spend(t, t.addedIndex(i))
		}
	}
	return err
}

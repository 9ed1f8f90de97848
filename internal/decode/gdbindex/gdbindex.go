// Package gdbindex decodes .gdb_index, versions 7 to 9 (the GDB manual, "Index Section Format").
// The section tells GDB which units define each name and cover each address.
package gdbindex

import (
	"cmp"
	"slices"

	"github.com/dwarfdump/dwarfdump/internal/decode/wire"
)

// A Unit gives the extent of a compile unit in .debug_info.
type Unit struct{ Offset, Length uint64 }

// A TypeUnit gives the offset of a type unit, that of its type within the unit, and its signature.
type TypeUnit struct{ Offset, TypeOffset, Signature uint64 }

// A Range says that the addresses [Low, High) belong to a unit, given as an index of Index.Units.
type Range struct {
	Low, High uint64
	Unit      uint32
}

// A Symbol is a filled slot of the hash table of names. Its offsets count from Index.PoolOffset:
// the pool is the area that holds the names and the Vectors.
type Symbol struct {
	Slot, NameOffset, VectorOffset uint32
	Vector                         int // the index of the symbol's vector in Index.Vectors
}

// A Vector lists the units that define a symbol. Each item has a unit's number in its low 24 bits,
// and the symbol's kind and whether it is static in the high bits.
type Vector struct {
	Offset uint32
	Units  []uint32
}

// An Index is a whole section.
type Index struct {
	Version uint32
	// Where each area starts.
	UnitsOffset, TypeUnitsOffset, RangesOffset, SymbolsOffset, PoolOffset uint64

	Units     []Unit
	TypeUnits []TypeUnit
	Ranges    []Range
	SlotCount uint32
	Symbols   []Symbol
	Vectors   []Vector // in the order of the pool

	section wire.Section
}

// Read decodes the whole section, and fails at any damage. Names are checked only by Index.Name.
func Read(section *wire.Section) (*Index, error) {
	x := &Index{section: *section}
	x.section.BigEndian = false // the format is little-endian on every machine
	c := x.section.At(0)
	if x.Version = c.U32(); x.Version < 7 || x.Version > 9 {
		c.Failf(0, "unsupported index version %d", x.Version)
	}
	x.UnitsOffset, x.TypeUnitsOffset, x.RangesOffset, x.SymbolsOffset = c.Uint(4), c.Uint(4), c.Uint(4), c.Uint(4)
	symbolsEnd := c.Uint(4)
	if x.PoolOffset = symbolsEnd; x.Version == 9 { // version 9 has a shortcut table before the pool
		x.PoolOffset = c.Uint(4)
	}

	each := func(start, end uint64, read func(*wire.Cursor)) {
		area := x.section.Range(start, end)
		for c.Err() == nil && area.More() {
			read(&area)
		}
		c.Fail(area.Err())
	}
	each(x.UnitsOffset, x.TypeUnitsOffset, func(a *wire.Cursor) {
		x.Units = append(x.Units, Unit{a.U64(), a.U64()})
	})
	each(x.TypeUnitsOffset, x.RangesOffset, func(a *wire.Cursor) {
		x.TypeUnits = append(x.TypeUnits, TypeUnit{a.U64(), a.U64(), a.U64()})
	})
	each(x.RangesOffset, x.SymbolsOffset, func(a *wire.Cursor) {
		x.Ranges = append(x.Ranges, Range{a.U64(), a.U64(), a.U32()})
	})
	each(x.SymbolsOffset, symbolsEnd, func(a *wire.Cursor) {
		if name, vector := a.U32(), a.U32(); name|vector != 0 {
			x.Symbols = append(x.Symbols, Symbol{Slot: x.SlotCount, NameOffset: name, VectorOffset: vector})
		}
		x.SlotCount++
	})
	if x.readVectors(&c); c.Err() != nil {
		return nil, c.Err()
	}
	return x, nil
}

// readVectors fills Vectors. Symbols share vectors, so it reads each only once. It refuses vectors
// that overlap, with which a small section could take a great deal of memory.
func (x *Index) readVectors(c *wire.Cursor) {
	offsets := make([]uint32, len(x.Symbols))
	for i, s := range x.Symbols {
		offsets[i] = s.VectorOffset
	}
	slices.Sort(offsets)
	offsets = slices.Compact(offsets)
	for i, s := range x.Symbols {
		x.Symbols[i].Vector, _ = slices.BinarySearch(offsets, s.VectorOffset)
	}
	for _, offset := range offsets {
		start := x.PoolOffset + uint64(offset)
		if start < c.Pos() {
			c.Failf(start, "a unit vector overlaps the one before it")
		}
		c.Seek(start)
		v := Vector{Offset: offset}
		for items := c.Sub(4 * c.Uint(4)); items.More(); {
			v.Units = append(v.Units, items.U32())
		}
		if len(v.Units) == 0 && c.InZeros(start) {
			c.FailZeros(start, "the units of a name")
		}
		x.Vectors = append(x.Vectors, v)
	}
	if len(x.Symbols) > 0 && c.Err() == nil { // the names follow the vectors, back to back
		names := x.section.At(x.PoolOffset + uint64(slices.MinFunc(x.Symbols, func(a, b Symbol) int { return cmp.Compare(a.NameOffset, b.NameOffset) }).NameOffset))
		if zeros, found := wire.FindZeros(names.Rest()); found && names.Pos() >= c.Pos() {
			c.FailZeros(names.Pos()+zeros, "names")
		}
	}
}

// Name returns a symbol's name.
func (x *Index) Name(s Symbol) ([]byte, error) {
	return x.section.StringAt(x.PoolOffset + uint64(s.NameOffset))
}

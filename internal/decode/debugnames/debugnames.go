// Package debugnames decodes .debug_names (DWARF 5, section 6.1.1), a hash table from names to the
// DIEs that have them.
//
// Each name has a list of index entries in an area called the entry pool. An index entry is encoded
// like a DIE, with abbreviations of its own, and its values say which unit and DIE it stands for.
package debugnames

import (
	"bytes"
	"debug/dwarf"
	"iter"
	"math"
	"slices"
	"unicode/utf8"

	"github.com/dwarfdump/dwarfdump/internal/decode/die"
	"github.com/dwarfdump/dwarfdump/internal/decode/wire"
)

// IndexParent is DW_IDX_parent. Its value is the offset, in the entry pool, of the index entry for
// the DIE's parent.
const IndexParent = 4

// maxSpecs bounds the attributes of one abbreviation. Some forms take no bytes, so without a bound
// the number of values could grow with the square of the section's size. Compilers stay below 8.
const maxSpecs = 32

// An Array is a series of integers of one width, which are read from the section on demand.
type Array struct {
	items wire.Cursor
	width uint8
}

// Len returns the number of items.
func (a Array) Len() uint64 { return a.items.Len() / uint64(a.width) }

// At returns the item i, or 0 if there is none.
func (a Array) At(i uint64) uint64 {
	a.items.Skip(min(i, a.Len()) * uint64(a.width))
	return a.items.Uint(a.width)
}

// An Abbrev describes the index entries that start with its code. The Attr of each Spec is a DW_IDX
// constant.
type Abbrev struct {
	Code  uint64
	Tag   dwarf.Tag
	Specs []die.Spec
}

// An Index is one name index. A linker that does not merge them leaves one for each unit.
type Index struct {
	die.Encoding
	Offset       uint64
	Length       uint64 // the unit_length field
	AbbrevSize   uint32
	Augmentation []byte

	// The units that the index covers: offsets in .debug_info, or the signatures of foreign type
	// units, which are those in split files.
	CompileUnits, LocalTypeUnits, ForeignTypeUnits Array

	Buckets Array // for each hash bucket, the number of its first name, counting from 1; 0 if it has none
	// These have an item for each name: its hash, its offset in .debug_str, and the offset of its
	// first index entry in the pool. Hashes is empty if Buckets is.
	Hashes, StringOffsets, EntryOffsets Array

	Abbrevs []Abbrev // in the order of the section
	Pool    uint64   // the offset of the entry pool

	byCode map[uint64]int
	pool   wire.Cursor
}

// Indexes yields each index of the section. After a damaged index it goes on, unless the index's
// length is what is damaged.
func Indexes(section *wire.Section) iter.Seq2[*Index, error] {
	return wire.Contributions(section, readIndex)
}

func readIndex(outer *wire.Cursor) (*Index, error) {
	x := &Index{Offset: outer.Pos(), byCode: map[uint64]int{}}
	c, size := outer.Contribution()
	x.Length, x.OffsetSize = c.Len(), size
	if x.Version = c.U16(); x.Version != 5 {
		c.Failf(x.Offset, "unsupported name index version %d", x.Version)
	}
	c.Skip(2) // padding
	units, local, foreign, buckets, names := c.U32(), c.U32(), c.U32(), c.U32(), c.U32()
	// An index of no names has little more than its list of units.
	if names == 0 && c.InZeros(c.Pos()-1) && c.Len() > 64+8*(uint64(units)+uint64(local)+uint64(foreign)) {
		c.FailZeros(x.Offset, "the header of a name index")
	}
	x.AbbrevSize = c.U32()
	x.Augmentation = c.Bytes((uint64(c.U32()) + 3) &^ 3)

	array := func(count uint32, width uint8) Array { return Array{c.Sub(uint64(count) * uint64(width)), width} }
	x.CompileUnits, x.LocalTypeUnits, x.ForeignTypeUnits = array(units, size), array(local, size), array(foreign, 8)
	x.Buckets, x.Hashes = array(buckets, 4), array(min(buckets, 1)*names, 4)
	x.StringOffsets, x.EntryOffsets = array(names, size), array(names, size)

	abbrevs := c.Sub(uint64(x.AbbrevSize))
	for abbrevs.More() && x.readAbbrev(&abbrevs) {
	}
	x.Pool, x.pool = c.Pos(), c
	return x, abbrevs.Err()
}

// readAbbrev adds the abbreviation at c to the index. It returns false at the table's terminator.
func (x *Index) readAbbrev(c *wire.Cursor) bool {
	start, code := c.Pos(), c.ULEB()
	if code == 0 {
		return false
	}
	tag := c.ULEB()
	a := Abbrev{Code: code, Tag: dwarf.Tag(tag)}
	for {
		index, form := c.ULEB(), c.ULEB()
		if index|form == 0 {
			break
		}
		if index|form|tag > math.MaxUint16 {
			c.Failf(start, "abbreviation %d has an invalid value", code)
		}
		if len(a.Specs) == maxSpecs {
			c.Fail(c.Section().TooLargef(start, "abbreviation %d has more than %d attributes", code, maxSpecs))
		}
		spec := x.Spec(dwarf.Attr(index), die.Form(form))
		if spec.Form == die.FormImplicitConst {
			spec.Const = c.SLEB()
		}
		a.Specs = append(a.Specs, spec)
	}
	if _, seen := x.byCode[code]; seen {
		c.Failf(start, "abbreviation %d is defined twice", code)
	}
	x.byCode[code], x.Abbrevs = len(x.Abbrevs), append(x.Abbrevs, a)
	return true
}

// CanFind reports whether a search for name leads to name number i, counting from 0: whether the hash is the name's, and the
// hash's bucket starts at or before i. The hash of a name that is not ASCII is taken on trust.
func (x *Index) CanFind(i uint64, name []byte) bool {
	if x.Buckets.Len() == 0 {
		return true
	}
	hash := uint32(5381) // section 7.33, of the name in lower case
	for _, b := range bytes.ToLower(name) {
		hash = 33*hash + uint32(b)
	}
	if slices.ContainsFunc(name, func(b byte) bool { return b >= utf8.RuneSelf }) {
		hash = uint32(x.Hashes.At(i))
	}
	return uint64(hash) == x.Hashes.At(i) && x.Buckets.At(uint64(hash)%x.Buckets.Len())-1 <= i
}

// PoolSize returns the size of the entry pool.
func (x *Index) PoolSize() uint64 { return x.pool.Len() }

// Entries visits the index entries of one name. Its fields describe the current entry.
type Entries struct {
	Offset uint64 // in the section
	Abbrev *Abbrev
	Values []die.Value // valid until the next call of Next

	cursor wire.Cursor
	index  *Index
}

// Entries returns the index entries of name number i, counting from 0.
func (x *Index) Entries(i uint64) Entries {
	e := Entries{cursor: x.pool, index: x}
	e.cursor.Skip(x.EntryOffsets.At(i))
	return e
}

// Next moves to the next entry. It returns false at the terminator and on an error.
func (e *Entries) Next() bool {
	c := &e.cursor
	e.Offset = c.Pos()
	code := c.ULEB()
	if code == 0 {
		// A name has at least one entry, and the next name's follow, or a little padding.
		if c.InZeros(e.Offset) && (e.Abbrev == nil || c.AtZeros(1) && c.Len() > e.Abbrev.mostPadding()) {
			c.FailZeros(e.Offset, "the entries of a name")
		}
		return false
	}
	i, ok := e.index.byCode[code]
	if !ok {
		c.Failf(e.Offset, "unknown abbreviation code %d", code)
		return false
	}
	e.Abbrev, e.Values = &e.index.Abbrevs[i], e.Values[:0]
	for i := range e.Abbrev.Specs {
		e.Values = append(e.Values, die.Value{})
		e.index.Read(c, &e.Abbrev.Specs[i], &e.Values[i])
	}
	return c.Err() == nil
}

// mostPadding returns how many zeros may follow the last terminator of the index that has a. Three align the next index. Old
// versions of LLVM, which take the tag as the code, also write three more for each terminator.
func (a *Abbrev) mostPadding() uint64 {
	if a.Code == uint64(a.Tag) {
		return 6
	}
	return 3
}

// Pos returns the offset at which Next will read.
func (e *Entries) Pos() uint64 { return e.cursor.Pos() }

// Err returns the error that ended the entries, if any.
func (e *Entries) Err() error { return e.cursor.Err() }

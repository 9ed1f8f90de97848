package program

import (
	"debug/dwarf"
	"errors"
	"fmt"
	"math"

	"github.com/dwarfdump/dwarfdump/internal/decode/die"
	"github.com/dwarfdump/dwarfdump/internal/decode/expr"
	"github.com/dwarfdump/dwarfdump/internal/decode/indexed"
	"github.com/dwarfdump/dwarfdump/internal/decode/unitindex"
	"github.com/dwarfdump/dwarfdump/internal/decode/wire"
	"github.com/dwarfdump/dwarfdump/internal/file/object"
)

// ErrNoSkeleton is the error for an address in a split unit that was opened without its binary.
var ErrNoSkeleton = errors.New("the addresses of a split unit are in the binary that was linked from it")

// arrayElement reads one element of an array of numbers, each of width bytes, that starts at the offset
// base of a section.
func arrayElement(section *object.Section, base, index uint64, width uint8) (uint64, error) {
	if base > section.Size || index >= (section.Size-base)/uint64(width) {
		return 0, section.Bytes().Errorf(base, "index %d lies past the end of the section", index)
	}
	off := base + index*uint64(width)
	if err := section.LoadRange(off, off+uint64(width)); err != nil {
		return 0, err
	}
	c := section.Bytes().At(off)
	return c.Uint(width), nil
}

// StrOffsetsBase returns where the unit's array starts in .debug_str_offsets, and whether it has one.
// A unit of a .dwo or .dwp file has no DW_AT_str_offsets_base: its array follows the header of its part
// of the section.
func (u *Unit) StrOffsetsBase() (base uint64, ok bool, err error) {
	if u.Sections.IsDWO {
		base = u.Part(unitindex.StrOffsets).Offset
		if u.Version >= 5 { // skip the header, which GNU's extension to version 4 lacks
			base += indexed.HeaderSize(u.OffsetSize)
		}
		return base, base <= u.Sections.StrOffsets.Size, nil
	}
	r, err := u.root.Get(u.readRoot)
	if err != nil {
		return 0, false, err
	}
	return r.strOffsets.value, r.strOffsets.ok, nil
}

// String returns the text of a value of any string form. Any other form is an error.
func (u *Unit) String(v *die.Value) ([]byte, error) {
	if v.Class != die.ClassStringIndex {
		return u.Sections.String(v)
	}
	off, err := u.StringOffset(v)
	if err != nil {
		return nil, err
	}
	return u.Sections.StringAt(off)
}

// StringOffset returns the offset in .debug_str of an indexed string (die.ClassStringIndex).
func (u *Unit) StringOffset(v *die.Value) (uint64, error) {
	base, ok, err := u.StrOffsetsBase()
	if err != nil {
		return 0, err
	}
	if !ok {
		return 0, u.Section.Errorf(v.Offset, "a string has an index, but its unit has no string offsets")
	}
	if u.Version >= 5 && base == 0 {
		return 0, u.Section.Errorf(u.First, "DW_AT_str_offsets_base is 0, where a header lies")
	}
	if u.row != nil {
		if part := u.Part(unitindex.StrOffsets); v.Uint >= (part.Offset+part.Size-min(base, part.Offset+part.Size))/uint64(u.OffsetSize) {
			return 0, u.Section.Errorf(v.Offset, "string index %d lies past the unit's string offsets", v.Uint)
		}
	}
	section, width := u.Sections.StrOffsets, uint64(u.OffsetSize)
	off, err := arrayElement(section, base, v.Uint, u.OffsetSize)
	if err != nil {
		return 0, err
	}
	// A hole that reaches into this offset holds its first or its last byte.
	at := base + v.Uint*width
	from, to := at-min(at, wire.MinHoleSize), min(at+width+wire.MinHoleSize, section.Size)
	if err := section.LoadRange(from, to); err != nil {
		return 0, err
	}
	if near := section.Bytes().Data[from:to]; wire.InZeros(near, at-from) || wire.InZeros(near, at-from+width-1) {
		err = u.CheckStringOffsets()
	}
	return off, err
}

// CheckStringOffsets returns an error if zeros have overwritten part of the unit's array in .debug_str_offsets.
func (u *Unit) CheckStringOffsets() error {
	base, ok, err := u.StrOffsetsBase()
	if !ok {
		return err
	}
	_, err = u.Sections.checkedOffsets.Get(base, func() (none struct{}, err error) {
		contents, err := u.Sections.StrOffsets.Load()
		if err != nil {
			return none, err
		}
		end := contents.Size()
		if part := u.Part(unitindex.StrOffsets); part.Size > 0 {
			end = min(end, part.Offset+part.Size)
		}
		if u.Version >= 5 && end > 0 {
			c := contents.At(base - indexed.HeaderSize(u.OffsetSize))
			table, err := indexed.ReadStringOffsets(&c)
			if err != nil {
				return none, err
			}
			if end = table.Items.End(); c.AtZeros(1) && contents.Data[end-1] == 0 && wire.InZeros(contents.Data, end) { // a hole may start in the last offset
				if _, err := indexed.ReadStringOffsets(&c); err != nil {
					return none, err
				}
			}
		}
		// Before version 5 no header separates the arrays of a package, so a hole in a neighbour may reach just into this one.
		if pair := 2 * uint64(u.OffsetSize); u.Version < 5 && base < end {
			before, after := contents.At(base-min(base, pair)), contents.At(end-1)
			if base >= pair && before.AtZeros(int(pair)+1) || after.AtZeros(1+int(pair)) {
				return none, contents.ZerosError(base, "the offsets of strings")
			}
		}
		return none, indexed.CheckStringOffsets(contents.Range(min(base, end), end), u.OffsetSize)
	})
	return err
}

// AddrTable returns the .debug_addr section that holds the unit's indexed addresses, and where they
// start in it. A split unit uses its skeleton's; if it has no skeleton, the section is nil.
func (u *Unit) AddrTable() (section *object.Section, base uint64, err error) {
	if u.Sections.IsDWO {
		if u = u.Skeleton(); u == nil {
			return nil, 0, nil
		}
	}
	r, err := u.root.Get(u.readRoot)
	if err != nil {
		return nil, 0, err
	}
	if !r.addr.ok && u.Version >= 5 {
		return nil, 0, u.Section.Errorf(u.First, "an address has an index, but its unit has no DW_AT_addr_base")
	}
	if u.Version >= 5 && r.addr.value == 0 {
		return nil, 0, u.Section.Errorf(u.First, "DW_AT_addr_base is 0, where a header lies")
	}
	return u.Sections.Addr, r.addr.value, nil
}

// LookupAddress returns the address with that index in the unit's AddrTable. It returns false and no
// error for a split unit that has no skeleton.
func (u *Unit) LookupAddress(index uint64) (addr uint64, ok bool, err error) {
	section, base, err := u.AddrTable()
	if section == nil {
		return 0, false, err
	}
	addr, err = arrayElement(section, base, index, u.AddrSize)
	return addr, err == nil, err
}

// Address returns the address that v holds, directly or by an index. It fails for any other form, and
// with ErrNoSkeleton for an index in a split unit that has no skeleton.
func (u *Unit) Address(v *die.Value) (uint64, error) {
	index, offset := v.Uint, uint64(0)
	switch {
	case v.Class == die.ClassAddress:
		return v.Uint, nil
	case v.Class != die.ClassAddressIndex:
		return 0, u.Section.Errorf(v.Offset, "form %#x does not hold an address", uint16(v.Form))
	case v.Form == die.FormLLVMAddrxOffset:
		index, offset = v.Uint>>32, v.Uint&math.MaxUint32
	}
	addr, ok, err := u.LookupAddress(index)
	if !ok && err == nil {
		err = u.noSkeleton()
	}
	if addr == u.MaxAddress() { // the mark of dropped code, which an offset must not disguise
		return addr, err
	}
	return addr + offset, err
}

func (u *Unit) noSkeleton() error { return fmt.Errorf("%s: %w", u.Sections.File.Name, ErrNoSkeleton) }

// Operations returns a reader of a DWARF expression that is stored in the unit.
func (u *Unit) Operations(code []byte) expr.Reader {
	return expr.NewReader(code, u.Encoding, u.Section.BigEndian)
}

// MentionsStorage reports whether e's own DW_AT_location is an expression that has a static or thread-local
// address in it. That of most local variables has none. It is also true if zeros have overwritten an operation, so
// that the caller goes on to meet the damage.
func (e Entry) MentionsStorage() bool {
	v, _ := e.Value(dwarf.AttrLocation)
	ops := e.Unit.Operations(v.Bytes)
	for ops.Next() {
		if ops.Code.IsStorage() {
			return true
		}
	}
	return ops.Code == 0 && ops.Err() != nil
}

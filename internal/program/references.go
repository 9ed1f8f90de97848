package program

import (
	"errors"

	"github.com/dwarfdump/dwarfdump/internal/base/work"
	"github.com/dwarfdump/dwarfdump/internal/decode/die"
	"github.com/dwarfdump/dwarfdump/internal/decode/unitindex"
)

// Follow returns the entry to which v refers, which may be in another unit or file. v is an attribute
// value of one of u's entries, in any reference form.
func (u *Unit) Follow(v *die.Value) (Entry, error) {
	to, off, err := u.Target(v)
	if err != nil {
		return Entry{}, err
	}
	return to.EntryAt(off)
}

// Target is Follow, but returns the entry's unit and offset without decoding it. It fails if v is not
// a reference, or points outside the entries that its form can reach. A signature leads to the first
// type unit that has it, so that an entry has one Key however it is reached.
func (u *Unit) Target(v *die.Value) (to *Unit, off uint64, err error) {
	to, off = u, v.Uint
	switch v.Class {
	case die.ClassUnitRef:
		off += u.Offset
	case die.ClassInfoRef:
		off += u.infoBase()
		if u.Source != u.Sections.Info || !u.Contains(off) {
			to, err = u.siblingUnitAt(off)
		}
	case die.ClassSupRef:
		var sup *SectionSet
		if sup, err = u.Sections.Supplement(v); err != nil {
			return nil, 0, err
		}
		to, err = sup.UnitAt(sup.Info, off)
	case die.ClassSignature:
		if to, err = u.typeUnitFor(v); err != nil {
			return nil, 0, err
		}
		off = to.Offset + to.TypeOffset
	default:
		return nil, 0, u.Section.Errorf(v.Offset, "form %#x does not hold a reference", uint16(v.Form))
	}
	if err != nil && !errors.As(err, new(noUnitError)) {
		return nil, 0, err
	}
	if err != nil || !to.Contains(off) {
		return nil, 0, u.Section.Errorf(v.Offset, "the reference to %#x lies outside the entries that it may refer to", off)
	}
	return to, off, nil
}

// noUnitError is the error of UnitAt for an offset that lies in no unit, not even a damaged one.
type noUnitError struct{ error }

func (e noUnitError) Unwrap() error { return e.error }

// infoBase returns the offset in Sections.Info from which the unit's DW_FORM_ref_addr values count. It
// is 0 except in split files, which no linker has relocated.
func (u *Unit) infoBase() uint64 {
	switch {
	case u.Source != u.Sections.Info:
		return 0
	case u.row != nil: // in a .dwp file they count from the unit's Part, whose offset is recorded modulo 2^32
		return u.Offset - uint64(uint32(u.Offset)-uint32(u.Part(unitindex.Info).Offset))
	case u.Sections.IsDWO && u.Source.PieceAt(u.Offset).Relocations == nil:
		return u.PieceBase // they count from the unit's own ELF section, which GCC puts after those of the type units
	}
	return 0
}

// siblingUnitAt returns the unit at an offset of u.Sections.Info. If u has a skeleton, siblingUnitAt also
// finds the skeleton of the unit that it returns.
func (u *Unit) siblingUnitAt(off uint64) (*Unit, error) {
	to, err := u.Sections.UnitAt(u.Sections.Info, off)
	if err == nil && u.Skeleton() != nil && to.Skeleton() == nil {
		err = u.Skeleton().Sections.Module.pairWithSkeleton(to)
	}
	return to, err
}

// typeUnitFor returns the type unit that has the signature in v, or an error.
func (u *Unit) typeUnitFor(v *die.Value) (*Unit, error) {
	to, err := u.Program().TypeUnit(v.Uint)
	if to != nil || work.IsFatal(err) {
		return to, err
	}
	to, ownErr := u.Sections.ownTypeUnit(v.Uint) // the Program does not search a split file to which no skeleton leads
	if to != nil || work.IsFatal(ownErr) {
		return to, ownErr
	}
	if err != nil {
		return nil, err
	}
	return nil, u.Section.Errorf(v.Offset, "no type unit has the signature %#016x", v.Uint)
}

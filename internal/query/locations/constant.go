package locations

import (
	"debug/dwarf"
	"fmt"

	"github.com/dwarfdump/dwarfdump/internal/decode/die"
	"github.com/dwarfdump/dwarfdump/internal/meaning/types"
	"github.com/dwarfdump/dwarfdump/internal/program"
)

// decodeConstant decodes an attribute that holds the value itself, such as DW_AT_const_value.
func (a *attribute) decodeConstant() (l Location, err error) {
	v := &a.value
	l = Location{Kind: Constant, IsValue: true}
	switch {
	case v.IsConstant():
	case v.Class == die.ClassBlock, v.Form == die.FormData16:
		l = bytesConstant(v.Bytes)
	case v.Class.IsString():
		text, err := a.holder.Unit.String(v)
		if err != nil {
			return l, err
		}
		l = bytesConstant(text)
	case v.Class.IsAddress():
		return a.decodeAddressConstant()
	default:
		return l, a.holder.Errorf("form %#x does not hold a constant", uint16(v.Form))
	}
	err = a.interpretConstant(&l, v)
	return l, err
}

// decodeAddressConstant decodes a constant in an address form. The value is that address.
func (a *attribute) decodeAddressConstant() (l Location, err error) {
	v := &a.value
	from := storedAddress{section: a.section, offset: v.Offset}
	if v.Class == die.ClassAddressIndex && a.section.File.Relocatable() {
		from, _, err = a.indexedAddress(v.Uint) // Unit.Address, below, reports a missing skeleton
	}
	if err != nil {
		return l, err
	}
	from.value, err = a.holder.Unit.Address(v)
	if err != nil {
		return l, err
	}
	l, err = a.staticLocation(from)
	l.IsValue = l.Kind != OptimizedOut
	return l, err
}

func bytesConstant(data []byte) Location {
	return Location{Kind: Constant, IsValue: true, Bytes: append([]byte{}, data...)}
}

// asValue returns the Constant l as if an attribute held it, which is how package types takes
// constants.
func asValue(l *Location) *die.Value {
	if l.Bytes != nil {
		return &die.Value{Class: die.ClassBlock, Bytes: l.Bytes}
	}
	return &die.Value{Class: die.ClassConstant, Form: die.FormSdata, Uint: l.Value}
}

// interpretConstant sets l.Value and l.Literal to the constant v, interpreted by the variable's type.
func (a *attribute) interpretConstant(l *Location, v *die.Value) error {
	c := a.types.Constant(a.holder, v, a.subjectType())
	l.Value, l.Literal = c.Value, c.Literal
	return a.types.Err()
}

// locatesSubject reports whether the attribute describes the value of a.subject itself, as opposed to something
// like a frame base or an array's bound.
func (a *attribute) locatesSubject() bool {
	return a.value.Attr == dwarf.AttrLocation || a.value.Attr == dwarf.AttrConstValue
}

// subjectType returns the type of the value that the attribute describes, or the zero Entry.
func (a *attribute) subjectType() program.Entry {
	if !a.locatesSubject() {
		return program.Entry{}
	}
	return a.types.TypeOf(a.subject)
}

// fitConstant sets the Value and Literal of a piece that is a Constant. A piece has no type, so the
// number is cut to the piece's size and written in hexadecimal.
func (a *attribute) fitConstant(p *Piece) {
	l := &p.Location
	if l.Bytes != nil {
		l.Value, l.Literal = a.types.Constant(a.holder, asValue(l), program.Entry{}).Value, types.HexBytes(l.Bytes)
		return
	}
	if p.BitOffset == 0 && p.BitSize < 64 {
		l.Value &= 1<<p.BitSize - 1
	}
	l.Literal = fmt.Sprintf("%#x", l.Value)
}

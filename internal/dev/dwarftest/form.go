package dwarftest

import "debug/dwarf"

// A Form is an attribute's encoding (DWARF 5, section 7.5.6).
type Form uint16

// The forms of DWARF 5 and the GNU extensions.
const (
	FormAddr          Form = 0x01
	FormBlock2        Form = 0x03
	FormBlock4        Form = 0x04
	FormData2         Form = 0x05
	FormData4         Form = 0x06
	FormData8         Form = 0x07
	FormString        Form = 0x08
	FormBlock         Form = 0x09
	FormBlock1        Form = 0x0a
	FormData1         Form = 0x0b
	FormFlag          Form = 0x0c
	FormSdata         Form = 0x0d
	FormStrp          Form = 0x0e
	FormUdata         Form = 0x0f
	FormRefAddr       Form = 0x10
	FormRef1          Form = 0x11
	FormRef2          Form = 0x12
	FormRef4          Form = 0x13
	FormRef8          Form = 0x14
	FormRefUdata      Form = 0x15
	FormIndirect      Form = 0x16
	FormSecOffset     Form = 0x17
	FormExprloc       Form = 0x18
	FormFlagPresent   Form = 0x19
	FormStrx          Form = 0x1a
	FormAddrx         Form = 0x1b
	FormRefSup4       Form = 0x1c
	FormStrpSup       Form = 0x1d
	FormData16        Form = 0x1e
	FormLineStrp      Form = 0x1f
	FormRefSig8       Form = 0x20
	FormImplicitConst Form = 0x21
	FormLoclistx      Form = 0x22
	FormRnglistx      Form = 0x23
	FormRefSup8       Form = 0x24
	FormStrx1         Form = 0x25
	FormStrx2         Form = 0x26
	FormStrx3         Form = 0x27
	FormStrx4         Form = 0x28
	FormAddrx1        Form = 0x29
	FormAddrx2        Form = 0x2a
	FormAddrx3        Form = 0x2b
	FormAddrx4        Form = 0x2c

	FormGNUAddrIndex Form = 0x1f01
	FormGNUStrIndex  Form = 0x1f02
	FormGNURefAlt    Form = 0x1f20
	FormGNUStrpAlt   Form = 0x1f21
)

// Attributes of GNU split DWARF, which debug/dwarf does not name.
const (
	AttrGNUDwoName  dwarf.Attr = 0x2130
	AttrGNUDwoID    dwarf.Attr = 0x2131
	AttrGNUAddrBase dwarf.Attr = 0x2133
)

// A UnitType is the kind of a unit (DWARF 5, section 7.5.1).
type UnitType uint8

// The unit types. Before version 5 they are not written, but still choose the
// section and the header.
const (
	UnitCompile UnitType = 1 + iota
	UnitTypeUnit
	UnitPartial
	UnitSkeleton
	UnitSplitCompile
	UnitSplitType
)

// number appends v in a form that holds one number.
func (b *Buf) number(form Form, v uint64, u *Unit) {
	switch form {
	case FormFlagPresent, FormImplicitConst:
	case FormData1, FormRef1, FormFlag, FormStrx1, FormAddrx1:
		b.Uint(1, v)
	case FormData2, FormRef2, FormStrx2, FormAddrx2:
		b.Uint(2, v)
	case FormStrx3, FormAddrx3:
		b.Uint(3, v)
	case FormData4, FormRef4, FormRefSup4, FormStrx4, FormAddrx4:
		b.Uint(4, v)
	case FormData8, FormRef8, FormRefSup8, FormRefSig8:
		b.Uint(8, v)
	case FormAddr:
		b.Uint(u.AddrSize, v)
	case FormRefAddr:
		if u.Version == 2 {
			b.Uint(u.AddrSize, v)
		} else {
			b.Offset(v)
		}
	case FormStrp, FormLineStrp, FormStrpSup, FormSecOffset, FormGNURefAlt, FormGNUStrpAlt:
		b.Offset(v)
	case FormSdata:
		b.SLEB(int64(v))
	case FormUdata, FormRefUdata, FormStrx, FormAddrx, FormLoclistx, FormRnglistx, FormGNUAddrIndex, FormGNUStrIndex:
		b.ULEB(v)
	default:
		fail("form %#x holds no number", form)
	}
}

// block appends the length that the form calls for, if any, and then data.
func (b *Buf) block(form Form, data []byte) {
	size := uint64(len(data))
	switch form {
	case FormBlock1:
		b.Uint(1, size)
	case FormBlock2:
		b.Uint(2, size)
	case FormBlock4:
		b.Uint(4, size)
	case FormBlock, FormExprloc:
		b.ULEB(size)
	}
	b.U8(data...)
}

package loader

import (
	"errors"
	"fmt"
	"strconv"
	"strings"

	"github.com/dwarfdump/dwarfdump/internal/base/work"
	"github.com/dwarfdump/dwarfdump/internal/meaning/addrspace"
	"github.com/dwarfdump/dwarfdump/internal/program"
)

// An Address names a byte of a file's code or data. In a linked file, such as an executable or a shared
// library, a number is enough. In an object file or a kernel module every section starts at 0, so an address
// also needs a section.
type Address struct {
	// Section is the name of the section, and empty in a linked file. In an archive it has the form
	// MEMBER:SECTION. If several sections share a name, #1, #2 and so on are added to that name.
	Section string
	// Offset counts from the start of Section. If Section is empty, it is the link-time address.
	Offset uint64
}

// String returns the address as 0x1130, or as .text+0x10 if it has a section.
func (a Address) String() string {
	offset := "0x" + strconv.FormatUint(a.Offset, 16)
	if a.Section == "" {
		return offset
	}
	return a.Section + "+" + offset
}

// ParseAddress is the reverse of [Address.String]. The number is always hexadecimal, in either
// case, with or without 0x. Spaces around the parts are ignored.
func ParseAddress(s string) (Address, error) {
	var a Address
	plus := strings.LastIndexByte(s, '+')
	if plus >= 0 {
		a.Section = strings.TrimSpace(s[:plus])
	}
	digits := strings.TrimSpace(s[plus+1:])
	if strings.HasPrefix(digits, "0x") || strings.HasPrefix(digits, "0X") {
		digits = digits[2:]
	}
	var err error
	if a.Offset, err = strconv.ParseUint(digits, 16, 64); err != nil || plus >= 0 && a.Section == "" {
		return Address{}, fmt.Errorf("%.80q is not an address: want up to 16 hexadecimal digits, or SECTION+OFFSET", s)
	}
	return a, nil
}

// Resolve rewrites an address into the form that the results of f use, so that the two can be compared. That
// form has no section in a linked file, and has one in an object file. An address that lies past the end of
// its section is returned unchanged.
//
// The error is [ErrNotFound] if at.Section names no section that is loaded into memory. If the address could
// lie in any of several sections, the error names them.
func (f *File) Resolve(at Address) (Address, error) {
	o, err := f.openedFor(at)
	if err != nil {
		return Address{}, err
	}
	addr, ok, err := o.Space().Place(at.Section, at.Offset)
	if errors.Is(err, addrspace.ErrNoSection) {
		return Address{}, work.WithCause(err, ErrNotFound)
	}
	if !ok || err != nil {
		return at, err
	}
	return o.unplace(addr), nil
}

// place converts an Address to a placed address, the single number that the internal packages use. In a linked
// file that is the link-time address. In an object file each section has been given addresses of its own.
func (o *opened) place(at Address) (uint64, error) {
	addr, ok, err := o.Space().Place(at.Section, at.Offset)
	if !ok && err == nil {
		err = o.unknownAddress(at)
	}
	return addr, err
}

// moduleAt is like place, and also returns the module that has the address: the file or one archive member.
func (o *opened) moduleAt(at Address) (*addrspace.Module, uint64, error) {
	addr, err := o.place(at)
	module := o.Space().ModuleAt(addr)
	if module == nil && err == nil {
		err = o.unknownAddress(at)
	}
	return module, addr, err
}

// unplace is the reverse of place.
func (o *opened) unplace(addr uint64) Address {
	section, offset := o.Space().Unplace(addr)
	return Address{section, offset}
}

// A Range is the addresses from Start up to End. End itself is not in it.
type Range struct{ Start, End Address }

// ranges converts ranges of placed addresses to the public form.
func (o *opened) ranges(placed []program.Range) []Range {
	return convert(placed, func(r *program.Range) Range { return o.unplaceRange(*r) })
}

func (o *opened) unplaceRange(r program.Range) Range {
	start := o.unplace(r.Low)
	return Range{start, Address{start.Section, start.Offset + (r.High - r.Low)}}
}

func (o *opened) unknownAddress(at Address) error { return work.NoAddress(o.Placed.Name, at) }

package die_test

import (
	"bytes"
	"cmp"
	"debug/dwarf"
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/dwarfdump/dwarfdump/internal/decode/die"
	"github.com/dwarfdump/dwarfdump/internal/decode/wire"
	dt "github.com/dwarfdump/dwarfdump/internal/dev/dwarftest"
)

// checkForm requires that all of encoded is one value of the form, when it is read and when it is skipped.
func checkForm(t *testing.T, enc die.Encoding, encoded *dt.Buf, form die.Form, want die.Value) {
	t.Helper()
	abbrev := new(dt.Buf).U8(1, byte(dwarf.TagVariable), 0, byte(dwarf.AttrConstValue)).ULEB(uint64(form))
	if form == die.FormImplicitConst {
		abbrev.SLEB(int64(want.Uint))
	}
	table, err := die.ReadTable(&wire.Section{Data: abbrev.U8(0, 0, 0).Bytes}, 0, enc)
	if err != nil {
		t.Fatal(err)
	}
	section := &wire.Section{Data: new(dt.Buf).U8(1).U8(encoded.Bytes...).U8(0xee).Bytes, BigEndian: encoded.BigEndian}
	u := &die.Unit{Header: die.Header{Encoding: enc, End: section.Size()}, Section: section}
	name := fmt.Sprintf("form %#x in %+v, big-endian %t", form, enc, encoded.BigEndian)

	e, err := u.ReadEntry(table, 0)
	if err != nil || e.End-u.FirstValue(e) != encoded.Len() {
		t.Fatalf("%s: skipped %d bytes, want %d: %v", name, e.End-u.FirstValue(e), encoded.Len(), err)
	}
	var got die.Value
	c := section.At(u.FirstValue(e))
	if enc.Read(&c, &e.Abbrev.Specs[0], &got); c.Pos() != e.End || c.Err() != nil {
		t.Errorf("%s: read up to %d, want %d: %v", name, c.Pos(), e.End, c.Err())
	}
	if got.Class != want.Class || got.Uint != want.Uint || !bytes.Equal(got.Bytes, want.Bytes) {
		t.Errorf("%s: got %+v, want %+v", name, got, want)
	}
}

// eachEncoding calls f for both formats, both byte orders and two sizes of address.
func eachEncoding(version uint16, f func(enc die.Encoding, buf func() *dt.Buf)) {
	for _, offsetSize := range []uint8{4, 8} {
		for _, addrSize := range []uint8{4, 8} {
			for _, bigEndian := range []bool{false, true} {
				f(die.Encoding{Version: version, AddrSize: addrSize, OffsetSize: offsetSize},
					func() *dt.Buf { return &dt.Buf{BigEndian: bigEndian, DWARF64: offsetSize == 8} })
			}
		}
	}
}

// The widths are those of DWARF 5, section 7.5.5.
func TestFormsOfFixedWidth(t *testing.T) {
	eachEncoding(5, func(enc die.Encoding, buf func() *dt.Buf) {
		address, offset := int(enc.AddrSize), int(enc.OffsetSize)
		for class, widths := range map[die.Class]map[die.Form]int{
			die.ClassAddress:      {die.FormAddr: address},
			die.ClassAddressIndex: {die.FormAddrx1: 1, die.FormAddrx2: 2, die.FormAddrx3: 3, die.FormAddrx4: 4},
			die.ClassConstant:     {die.FormData1: 1, die.FormData2: 2, die.FormData4: 4, die.FormData8: 8},
			die.ClassFlag:         {die.FormFlag: 1},
			die.ClassUnitRef:      {die.FormRef1: 1, die.FormRef2: 2, die.FormRef4: 4, die.FormRef8: 8},
			die.ClassInfoRef:      {die.FormRefAddr: offset},
			die.ClassSupRef:       {die.FormRefSup4: 4, die.FormRefSup8: 8, die.FormGNURefAlt: offset},
			die.ClassSignature:    {die.FormRefSig8: 8},
			die.ClassStrp:         {die.FormStrp: offset},
			die.ClassLineStrp:     {die.FormLineStrp: offset},
			die.ClassSupStrp:      {die.FormStrpSup: offset, die.FormGNUStrpAlt: offset},
			die.ClassStringIndex:  {die.FormStrx1: 1, die.FormStrx2: 2, die.FormStrx3: 3, die.FormStrx4: 4},
			die.ClassOffset:       {die.FormSecOffset: offset},
		} {
			for form, width := range widths {
				value := uint64(0x8877665544332211) >> (64 - 8*width)
				checkForm(t, enc, buf().Uint(width, value), form, die.Value{Class: class, Uint: value})
			}
		}
	})
}

func TestRefAddrIsAsWideAsAnAddressInVersion2(t *testing.T) {
	eachEncoding(2, func(enc die.Encoding, buf func() *dt.Buf) {
		checkForm(t, enc, buf().Uint(int(enc.AddrSize), 0x1234), die.FormRefAddr, die.Value{Class: die.ClassInfoRef, Uint: 0x1234})
	})
}

func TestOtherForms(t *testing.T) {
	const minus129 = 1<<64 - 129
	data := []byte("0123456789abcdef")
	eachEncoding(5, func(enc die.Encoding, buf func() *dt.Buf) {
		for form, class := range map[die.Form]die.Class{
			die.FormUdata: die.ClassConstant, die.FormRefUdata: die.ClassUnitRef,
			die.FormAddrx: die.ClassAddressIndex, die.FormGNUAddrIndex: die.ClassAddressIndex,
			die.FormStrx: die.ClassStringIndex, die.FormGNUStrIndex: die.ClassStringIndex,
			die.FormLoclistx: die.ClassListIndex, die.FormRnglistx: die.ClassListIndex,
		} {
			checkForm(t, enc, buf().U8(0xb9, 0x64), form, die.Value{Class: class, Uint: 12857})
		}
		for form, length := range map[die.Form]*dt.Buf{
			die.FormBlock1: buf().U8(16), die.FormBlock2: buf().U16(16), die.FormBlock4: buf().U32(16),
			die.FormBlock: buf().ULEB(16), die.FormExprloc: buf().ULEB(16),
		} {
			checkForm(t, enc, length.U8(data...), form, die.Value{Class: die.ClassBlock, Bytes: data})
		}
		checkForm(t, enc, buf().U8(data...), die.FormData16, die.Value{Class: die.ClassConstant, Bytes: data})
		checkForm(t, enc, buf().Str("main"), die.FormString, die.Value{Class: die.ClassString, Bytes: []byte("main")})
		checkForm(t, enc, buf().U8(0xff, 0x7e), die.FormSdata, die.Value{Class: die.ClassConstant, Uint: minus129})
		checkForm(t, enc, buf(), die.FormImplicitConst, die.Value{Class: die.ClassConstant, Uint: minus129})
		checkForm(t, enc, buf(), die.FormFlagPresent, die.Value{Class: die.ClassFlag, Uint: 1})
		checkForm(t, enc, buf().U8(byte(die.FormRef2)).U16(0x1234), die.FormIndirect, die.Value{Class: die.ClassUnitRef, Uint: 0x1234})
		checkForm(t, enc, buf().U8(3).U32(0x10), die.FormLLVMAddrxOffset, die.Value{Class: die.ClassAddressIndex, Uint: 3<<32 | 0x10})
	})
}

// The fields and their order are those of DWARF 5 and DWARF 4, section 7.5.1.
func TestHeaders(t *testing.T) {
	const at, abbrevs, id = 0x100, 0x77, 0x1122334455667788
	for _, c := range []struct {
		version        uint16
		typ            die.UnitType
		size32, size64 uint64
		fields         func(b *dt.Buf, addrSize uint8, size uint64)
	}{
		{4, die.UnitCompile, 11, 23, func(b *dt.Buf, n uint8, _ uint64) { b.Offset(abbrevs).U8(n) }},
		{4, die.UnitTypes, 23, 39, func(b *dt.Buf, n uint8, size uint64) { b.Offset(abbrevs).U8(n).U64(id).Offset(size) }},
		{5, die.UnitCompile, 12, 24, func(b *dt.Buf, n uint8, _ uint64) { b.U8(0x01, n).Offset(abbrevs) }},
		{5, die.UnitTypes, 24, 40, func(b *dt.Buf, n uint8, size uint64) { b.U8(0x02, n).Offset(abbrevs).U64(id).Offset(size) }},
		{5, die.UnitSkeleton, 20, 32, func(b *dt.Buf, n uint8, _ uint64) { b.U8(0x04, n).Offset(abbrevs).U64(id) }},
	} {
		eachEncoding(c.version, func(enc die.Encoding, buf func() *dt.Buf) {
			size, lengthField := c.size32, uint64(4)
			if enc.OffsetSize == 8 {
				size, lengthField = c.size64, 12
			}
			want := die.Header{Encoding: enc, Type: c.typ, Offset: at, Length: size + 1 - lengthField, First: at + size, End: at + size + 1, AbbrevOffset: abbrevs}
			if c.typ != die.UnitCompile {
				want.ID = id
			}
			if c.typ == die.UnitTypes {
				want.TypeOffset = size
			}
			b := buf().Unit(func(b *dt.Buf) { c.fields(b.U16(c.version), enc.AddrSize, size); b.U8(0) })
			// Only the header's bytes are given, not the section's.
			head := &wire.Section{Data: b.Bytes[:min(b.Len(), die.MaxHeaderSize)], BigEndian: b.BigEndian}
			if got, err := die.ReadHeader(head, at, want.End, c.version == 4 && c.typ == die.UnitTypes); got != want || err != nil {
				t.Errorf("got %+v, %v\nwant %+v", got, err, want)
			}
		})
	}
}

func TestDamagedHeaders(t *testing.T) {
	for _, c := range []struct {
		head   string
		end    uint64 // where the next unit is, if that can be known
		reason string
	}{
		{"\x00\x01\x00\x00\x05\x00", 0, "unit length 0x100 runs past the end of the section"},
		{"\xf0\xff\xff\xff", 0, "the unit's length is cut short or has a reserved value"},
		{"\x02\x00\x00\x00\x06\x00", 0x26, "unsupported DWARF version 6"},
		{"\x03\x00\x00\x00\x05\x00\x01", 0x27, "unit length 0x3 is too short for its header"},
		{"\x08\x00\x00\x00\x05\x00\x07\x08\x00\x00\x00\x00", 0x2c, "unknown unit type 0x7"},
		{"\x08\x00\x00\x00\x05\x00\x01\x03\x00\x00\x00\x00", 0x2c, "unsupported address size 3"},
	} {
		h, err := die.ReadHeader(&wire.Section{File: "a.out", Name: ".debug_info", Data: []byte(c.head)}, 0x20, 0x80, false)
		if want := "a.out: .debug_info at offset 0x20: " + c.reason; fmt.Sprint(err) != want || h.End != c.end {
			t.Errorf("got %v and the end %#x, want %s and %#x", err, h.End, want, c.end)
		}
	}
}

func TestCodesMayComeInAnyOrder(t *testing.T) {
	// Code 300 is a base type, and code 7 is first a pointer and then a typedef.
	section := &wire.Section{Data: new(dt.Buf).ULEB(300).U8(0x24, 0, 0, 0).U8(7, 0x0f, 0, 0, 0).U8(7, 0x16, 0, 0, 0).U8(0).Bytes}
	enc := die.Encoding{Version: 5, AddrSize: 8, OffsetSize: 4}
	table, err := die.ReadTable(section, 0, enc)
	if err != nil {
		t.Fatal(err)
	}
	for code, want := range map[uint64]dwarf.Tag{300: dwarf.TagBaseType, 7: dwarf.TagPointerType, 1: 0} {
		found, _ := die.FindAbbrev(section, 0, enc, code)
		for _, a := range []*die.Abbrev{table.Lookup(code), found} {
			if (a == nil) != (want == 0) || a != nil && a.Tag != want {
				t.Errorf("code %d: got %+v, want the tag %v", code, a, want)
			}
		}
	}
	if code, ok := table.AmbiguousCode(1000); code != 7 || !ok {
		t.Errorf("the repeated code is %d, %t", code, ok)
	}
}

func TestDamagedEntries(t *testing.T) {
	errDeep := errors.New("the limit is 1")
	withZeros := exampleInfo[4:0x15] + strings.Repeat("\x00", 100) + exampleInfo[0x15:]
	for _, c := range []struct {
		info, abbrev string
		nesting      *die.Nesting
		want         string
	}{
		{info: strings.Replace(exampleInfo, "\x03x", "\x09x", 1), want: "0x15: unknown abbreviation code 9"},
		{info: "\x16" + exampleInfo[1:], want: "0x18: unexpected end of data"},
		{info: exampleInfo, abbrev: strings.Replace(exampleAbbrev, "\x49\x13", "\x49\x7f", 1), want: "0x18: unknown form 0x7f"},
		{info: exampleInfo, nesting: &die.Nesting{MaxDepth: 1, Err: errDeep}, want: "0x11: entries nest too deeply: the limit is 1"},
		{info: "\x83\x00\x00\x00" + withZeros, want: "0x15: 100 bytes of zeros lie where entries should be"},
	} {
		u, table := openUnit(c.info, cmp.Or(c.abbrev, exampleAbbrev))
		u.Nesting = c.nesting
		w := u.NewWalker(table, u.First)
		for w.Next() {
		}
		s := die.Skimmer{Wants: func(*die.Abbrev, dwarf.Attr) bool { return false }}
		for range s.Skim(u, table) {
		}
		if want := "a.out: .debug_info at offset " + c.want; fmt.Sprint(w.Err()) != want || fmt.Sprint(s.Err()) != want {
			t.Errorf("the Walker gives %v and the Skimmer %v, want %s", w.Err(), s.Err(), want)
		}
	}
}

// Tables share the abbreviations that have the same bytes. These differ only after bytes that look like their end.
func TestAbbreviationsThatStartAlike(t *testing.T) {
	const member, name, line, constant, addr = 0x0d, 0x03, 0x3b, 0x21, 0x01
	section := &wire.Section{Data: new(dt.Buf).
		U8(1, member, 0, line, constant, 0, 0, 0).
		U8(2, member, 0, line, constant, 0x80, 0, 0, 0).
		U8(3, member, 0, line, constant, constant, 0, 0).
		U8(4, member, 0, line, constant, 0, name, addr, 0, 0).
		U8(5, member, 0, line, constant, constant, 0, 0).
		U8(6, member, 0, 0, 0).U8(0).Bytes}
	for _, addrSize := range []uint8{8, 8, 4} {
		enc := die.Encoding{Version: 5, AddrSize: addrSize, OffsetSize: 4}
		lineIs := func(n int64) die.Spec {
			spec := enc.Spec(line, constant)
			spec.Const = n
			return spec
		}
		want := [][]die.Spec{{lineIs(0)}, {lineIs(0)}, {lineIs(constant)}, {lineIs(0), enc.Spec(name, addr)}, {lineIs(constant)}, nil}
		table, err := die.ReadTable(section, 0, enc)
		if err != nil || len(table.Abbrevs) != len(want) {
			t.Fatal(table, err)
		}
		for i, a := range table.Abbrevs {
			if a.Code != uint64(i+1) || !slices.Equal(a.Specs, want[i]) {
				t.Errorf("code %d has %+v, want %+v", a.Code, a.Specs, want[i])
			}
		}
	}
}

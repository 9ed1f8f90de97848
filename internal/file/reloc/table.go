// Package reloc decodes ELF relocation tables, and applies them to the debug sections and .eh_frame of
// an object file.
//
// A relocation tells the linker to compute a value from a symbol and an addend, and to write it into a
// field at an offset of a section. Its type, a number that each machine assigns, says which formula
// and which field. The variable families, in machines.go, lists the types of every machine, so a new
// type is one line there. Only types that patch data are listed: one that patches an instruction is
// reported as unknown.
package reloc

import (
	"debug/elf"
	"encoding/binary"
	"fmt"
	"iter"

	"github.com/dwarfdump/dwarfdump/internal/decode/wire"
)

// SectionCREL is SHT_CREL, LLVM's compact form of a relocation section.
const SectionCREL elf.SectionType = 0x40000014

// IsTable reports whether a section of type t is one that a Table can read.
func IsTable(t elf.SectionType) bool {
	return t == elf.SHT_REL || t == elf.SHT_RELA || t == SectionCREL
}

// A Table is one relocation section, of type SHT_REL, SHT_RELA or SHT_CREL.
type Table struct {
	Header *elf.FileHeader // of the file, for its machine, class and byte order
	Type   elf.SectionType
	Data   []byte
}

// A Relocation is one record of a Table.
type Relocation struct {
	Offset uint64 // of the field in the patched section, or its address in a linked file
	Symbol uint32 // an index in the symbol table
	// Type is all of r_info but the symbol. On MIPS64 its bytes are, from the
	// lowest, r_type, r_type2, r_type3 and r_ssym. On SPARC V9 the upper three
	// bytes are the type's data.
	Type uint32
	// Addend is 0 in a table that leaves its addends in the patched section.
	Addend int64
}

// An Error is a relocation that cannot be applied, or a damaged table.
type Error struct {
	Offset uint64 // within the patched section; for a damaged table, that of its last good relocation
	Reason string
}

func (e *Error) Error() string { return fmt.Sprintf("offset %#x: %s", e.Offset, e.Reason) }

// All yields the relocations in order. If the table is damaged, the sequence ends with an *Error.
func (t Table) All() iter.Seq2[Relocation, error] {
	return func(yield func(Relocation, error) bool) {
		c := t.cursor()
		for c.next() {
			if !yield(c.Relocation, nil) {
				return
			}
		}
		if c.err != nil {
			yield(Relocation{}, c.err)
		}
	}
}

// A cursor steps through a table without allocating.
type cursor struct {
	Relocation // the current one
	order
	data       []byte // what is left to read
	left       uint64 // how many relocations are left to read
	entrySize  int    // 0 in a CREL table
	shift      uint8  // a CREL table counts offsets in units of 1<<shift
	is64       bool
	mips64     bool
	hasAddends bool
	table      []byte // all of it
	err        error
}

// The low bits of a CREL table's header; the count of relocations is above them.
const (
	crelShiftMask  = 3
	crelHasAddends = 4
	crelCountShift = 3
)

// The low bits of a CREL relocation's first byte say which deltas follow.
const (
	crelSymbolDelta = 1 << iota
	crelTypeDelta
	crelAddendDelta
)

func (t Table) cursor() cursor {
	c := cursor{
		order: order{big: t.Header.Data == elf.ELFDATA2MSB},
		data:  t.Data,
		table: t.Data,
		is64:  t.Header.Class == elf.ELFCLASS64,
	}
	c.mips64 = c.is64 && isMIPS(t.Header.Machine)
	switch t.Type {
	case SectionCREL:
		header := c.uleb()
		c.left = header >> crelCountShift
		c.hasAddends = header&crelHasAddends != 0
		c.shift = uint8(header & crelShiftMask)
	case elf.SHT_REL, elf.SHT_RELA:
		word := int(wire.WordSize(t.Header.Class))
		c.entrySize = 2 * word
		if c.hasAddends = t.Type == elf.SHT_RELA; c.hasAddends {
			c.entrySize += word
		}
		c.left = uint64(len(c.table) / c.entrySize)
		if len(c.table)%c.entrySize != 0 {
			c.fail(fmt.Sprintf("the relocation table's size, %d, is not a multiple of %d", len(c.table), c.entrySize))
		}
	default:
		c.fail(fmt.Sprintf("a section of type %v is not a relocation table", t.Type))
	}
	return c
}

// fail stops the cursor with an error. If it has one already, it keeps that.
func (c *cursor) fail(reason string) {
	if c.err == nil {
		c.err = &Error{c.Offset, reason}
	}
	c.left = 0
}

// next moves to the next relocation and reports whether there is one.
func (c *cursor) next() bool {
	if c.left == 0 {
		return false
	}
	c.left--
	if c.entrySize == 0 {
		return c.nextCompact()
	}
	entry := c.data[:c.entrySize]
	c.data = c.data[c.entrySize:]
	if !c.is64 {
		info := c.uint32(entry[4:])
		c.Offset, c.Symbol, c.Type = uint64(c.uint32(entry)), elf.R_SYM32(info), elf.R_TYPE32(info)
		if c.hasAddends {
			c.Addend = int64(int32(c.uint32(entry[8:])))
		}
		return true
	}
	c.Offset = c.uint64(entry)
	if c.mips64 {
		// Here r_info is a 32-bit symbol and four single bytes, whatever the byte order.
		c.Symbol, c.Type = c.uint32(entry[8:]), binary.BigEndian.Uint32(entry[12:])
	} else {
		info := c.uint64(entry[8:])
		c.Symbol, c.Type = elf.R_SYM64(info), elf.R_TYPE64(info)
	}
	if c.hasAddends {
		c.Addend = int64(c.uint64(entry[16:]))
	}
	return true
}

// nextCompact is next for a CREL table, which stores each relocation as its differences from the one
// before.
func (c *cursor) nextCompact() bool {
	flagBits := 2
	if c.hasAddends {
		flagBits = 3
	}
	// The flags and the offset's delta make one ULEB128 of up to 67 bits.
	first := c.byte()
	flags, delta := first&(1<<flagBits-1), uint64(first&^lebMore)>>flagBits
	if first&lebMore != 0 {
		delta |= c.uleb() << (lebBits - flagBits)
	}
	r := c.Relocation
	r.Offset += delta << c.shift
	if flags&crelSymbolDelta != 0 {
		r.Symbol += uint32(c.sleb())
	}
	if flags&crelTypeDelta != 0 {
		r.Type += uint32(c.sleb())
	}
	if flags&crelAddendDelta != 0 {
		r.Addend += c.sleb()
	}
	if !c.is64 {
		r.Offset, r.Addend = uint64(uint32(r.Offset)), int64(int32(r.Addend))
	}
	if c.err != nil {
		return false
	}
	c.Relocation = r
	return true
}

func (c *cursor) byte() byte {
	if len(c.data) == 0 {
		c.fail("the relocation table is cut short")
		return 0
	}
	b := c.data[0]
	c.data = c.data[1:]
	return b
}

func (c *cursor) uleb() uint64 {
	v, _ := c.leb()
	return v
}

func (c *cursor) sleb() int64 { return int64(signExtend(c.leb())) }

// leb reads a LEB128 number. It also returns how many bits the number was written with.
func (c *cursor) leb() (v uint64, bits uint) {
	for bits < 64 {
		b := c.byte()
		v |= uint64(b&^lebMore) << bits
		bits += lebBits
		if b&lebMore == 0 {
			return v, bits
		}
	}
	c.fail(fmt.Sprintf("the relocation table has a number of more than 64 bits before its byte %#x", len(c.table)-len(c.data)))
	return 0, bits
}

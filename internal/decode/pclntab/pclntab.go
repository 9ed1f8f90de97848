// Package pclntab decodes the table in which the Go runtime finds its functions and lines. The
// table survives stripping. Package debug/gosym reads it too, but does not know inlined calls, and
// so gives the line of one function under the name of another.
//
// The table has an index of functions, sorted by address, and a record for each. A record points at
// pc-value tables, each of which gives a number for every address of the function: a file, a line,
// or the index of an inlined call. The records of a function's inlined calls form its inline tree,
// which is found from the symbol go:func.*.
package pclntab

import (
	"math"
	"sort"

	"github.com/dwarfdump/dwarfdump/internal/decode/wire"
)

// A version is the minor number of the first Go release that wrote a format.
type version int

const (
	go12  version = 2
	go116 version = 16
	go118 version = 18
	go120 version = 20
)

var versions = map[uint32]version{0xfffffffb: go12, 0xfffffffa: go116, 0xfffffff0: go118, 0xfffffff1: go120}

// HeaderSize is how many bytes HasHeaderAt reads.
const HeaderSize = 8

// A Table is the table of one Go program or shared library.
type Table struct {
	Section  *wire.Section
	WordSize uint8 // the size of a pointer
	Len      int   // the number of functions
	// Text lists the sections of code, in order. If NeedsText is true, the table has only offsets
	// into them, and the caller must set Text after Read.
	Text []TextSection
	// InlineTrees holds the bytes from the symbol go:func.* on, where the inline trees lie. The caller
	// sets it. While it is nil, no inlined call is found.
	InlineTrees *wire.Section

	version version
	quantum uint64 // a pc-value table counts lengths of code in multiples of this many bytes

	// The offsets in Section of the table's parts.
	Names     uint64 // the functions' names
	units     uint64 // each compilation unit's list of files, as offsets of their names
	files     uint64 // the files' names
	values    uint64 // the pc-value tables
	functions uint64 // the functions' records
	index     uint64 // the index of functions
}

// A TextSection says that the code which the table gives as Offset and up lies at Address.
// Go's linker cuts a large program into several sections, so that an external linker can put branch
// stubs between them.
type TextSection struct{ Offset, Address uint64 }

// HasHeaderAt reports whether a table's header lies at off.
func HasHeaderAt(section *wire.Section, off uint64) bool {
	c := section.At(off)
	magic, padding, quantum, word := c.U32(), c.U16(), c.U8(), c.U8()
	soundSizes := (quantum == 1 || quantum == 2 || quantum == 4) && (word == 4 || word == 8)
	return padding == 0 && soundSizes && versions[magic] != 0
}

// Read decodes the header of a table that starts at offset 0 of section. It fails if the format is
// unknown, or if the index does not fit the section.
func Read(section *wire.Section) (*Table, error) {
	if !HasHeaderAt(section, 0) {
		return nil, section.Errorf(0, "Go's table of functions has an unknown header")
	}
	c := section.At(0)
	t := &Table{Section: section, version: versions[c.U32()]}
	c.Skip(2)
	t.quantum, t.WordSize = uint64(c.U8()), c.U8()
	count := c.Uint(t.WordSize)
	t.index = c.Pos()
	if t.version >= go116 {
		c.Skip(uint64(t.WordSize)) // the number of files
		if t.NeedsText() {
			c.Skip(uint64(t.WordSize)) // the start of the code, which is not reliable before relocation
		}
		for _, part := range []*uint64{&t.Names, &t.units, &t.files, &t.values, &t.functions} {
			*part = c.Uint(t.WordSize)
		}
		t.index = t.functions
	}
	if count > section.Size() {
		c.Failf(0, "%d functions do not fit the table", count)
	}
	t.Len = int(min(count, section.Size()))
	c.Seek(t.index)
	c.Skip((2*count + 1) * uint64(t.indexWidth()))
	if t.version == go12 {
		t.units = uint64(c.U32())
	}
	return t, c.Err()
}

// NeedsText reports whether the table gives functions by their offsets in Text, as it does since Go
// 1.18, and not by their addresses.
func (t *Table) NeedsText() bool { return t.version >= go118 }

func (t *Table) indexWidth() uint8 {
	if t.NeedsText() {
		return 4
	}
	return t.WordSize
}

// indexSlot returns one number from the index of functions.
// Slot 2*i holds the start of function i, and slot 2*i+1 the offset of its record.
// One last slot holds the end of the last function.
func (t *Table) indexSlot(slot int) uint64 {
	c := t.Section.At(t.index + uint64(slot)*uint64(t.indexWidth()))
	return c.Uint(t.indexWidth())
}

// Start returns the address of function i. Start(t.Len) is the end of the last function.
func (t *Table) Start(i int) uint64 {
	off := t.indexSlot(2 * i)
	next := sort.Search(len(t.Text), func(j int) bool { return t.Text[j].Offset > off })
	if next == 0 {
		return off
	}
	return t.Text[next-1].Address + (off - t.Text[next-1].Offset)
}

// A Function is the record of one function.
type Function struct {
	Start, End uint64 // End includes the padding up to the next function
	Name       uint32 // the offset of the name, counted from Table.Names

	startLine uint32 // the line of the declaration; 0 before Go 1.20

	kind, flags uint8 // the runtime's funcID and flag; 0 before Go 1.16 and 1.17

	depths, files, lines, calls uint32 // the offsets of its pc-value tables, counted from Table.values; 0 if absent
	unit                        uint32 // the index at which the files of its compilation unit start, in Table.units
	tree                        uint32 // the offset of its inline tree, in Table.InlineTrees
	hasTree                     bool
}

// HasLines reports whether the function has a table of lines. Code that Go's tools did not compile,
// such as C, has none.
func (f *Function) HasLines() bool { return f.lines != 0 }

// A function's record ends in two arrays of offsets, which the runtime calls pcdata and funcdata.
const (
	callsSlot = 2         // in pcdata, the pc-value table of inlined calls
	treeSlot  = 3         // in funcdata, the inline tree
	noTree    = 1<<32 - 1 // the offset of a tree that is absent
)

// Function decodes the record of function i, which must be below Len.
func (t *Table) Function(i int) (Function, error) {
	f := Function{Start: t.Start(i)}
	f.End = f.Start + (t.indexSlot(2*i+2) - t.indexSlot(2*i))
	c := t.Section.At(t.functions + t.indexSlot(2*i+1))
	c.Skip(uint64(t.indexWidth())) // the start again
	f.Name = c.U32()
	c.Skip(2 * 4) // the size of the arguments, and the deferred return
	f.depths, f.files, f.lines = c.U32(), c.U32(), c.U32()
	if t.version == go12 {
		return f, c.Err()
	}
	valueSlots := uint64(c.U32())
	f.unit = c.U32()
	if t.version >= go120 {
		f.startLine = c.U32()
	}
	f.kind, f.flags = c.U8(), c.U8()
	c.Skip(1)
	if dataSlots := c.U8(); t.NeedsText() && valueSlots > callsSlot && dataSlots > treeSlot {
		c.Skip(4 * callsSlot)
		f.calls = c.U32()
		c.Skip(4*(valueSlots-callsSlot-1) + 4*treeSlot)
		f.tree = c.U32()
		f.hasTree = f.tree != noTree && f.calls != 0
	}
	return f, c.Err()
}

// A pcValueCursor reads a pc-value table forwards. The table is pairs of LEB128 numbers: a change
// of the value, with its sign in the lowest bit, and the length of the code that has the new value.
type pcValueCursor struct {
	wire.Cursor
	number  int32  // the current value
	end     uint64 // the address at which the current value ends
	first   uint64 // the offset of the table, or 0 if the function has none
	quantum uint64
}

func (t *Table) pcValues(f *Function, off uint32) pcValueCursor {
	r := pcValueCursor{number: -1, end: f.Start, quantum: t.quantum}
	if off != 0 {
		r.first = t.values + uint64(off)
		r.Cursor = t.Section.At(r.first)
	}
	return r
}

// seek moves forwards to addr and returns the value there, or -1 past the end of the table.
func (r *pcValueCursor) seek(addr uint64) int32 {
	for r.end <= addr {
		if r.first == 0 || r.Err() != nil {
			return -1
		}
		isFirst, step := r.Pos() == r.first, uint32(r.ULEB())
		if step == 0 && !isFirst {
			r.number, r.end = -1, math.MaxUint64
			break
		}
		r.number += int32(step>>1) ^ -int32(step&1)
		r.end += r.ULEB() * r.quantum
	}
	return r.number
}

// file returns the name of the file with that number in f's compilation unit, or nil if the linker
// dropped the name.
func (t *Table) file(f *Function, number int32) ([]byte, error) {
	const dropped = 1<<32 - 1
	c := t.Section.At(t.units + 4*(uint64(f.unit)+uint64(number)))
	off := c.U32()
	if off == dropped || c.Err() != nil {
		return nil, c.Err()
	}
	return t.Section.StringAt(t.files + uint64(off))
}

// An inlinedCall is one record of an inline tree.
type inlinedCall struct {
	name      uint32 // of the function that is called, counted from Table.Names
	startLine uint32 // of the function that is called; 0 before Go 1.20
	parent    uint32 // the offset in the function of an instruction whose file and line are those of the call
}

func (t *Table) inlinedCall(trees *wire.Section, f *Function, i int32) (call inlinedCall, err error) {
	size, nameAt := uint64(16), uint64(4)
	if t.version == go118 {
		size, nameAt = 20, 12
	}
	c := trees.At(uint64(f.tree) + size*uint64(i) + nameAt)
	call.name, call.parent = c.U32(), c.U32()
	if t.version >= go120 {
		call.startLine = c.U32()
	}
	return call, c.Err()
}

// AreInlineTrees reports whether trees starts at the symbol go:func.*, by checking that the inline trees
// of the first functions make sense there. The runtime keeps the symbol's address in a field that
// moves from one release to the next, so a caller has to try each address that may be it.
func (t *Table) AreInlineTrees(trees *wire.Section) bool {
	const mostTried = 64
	tried := 0
	for i := 0; i < t.Len && tried < mostTried; i++ {
		f, err := t.Function(i)
		if err != nil || !f.hasTree {
			continue
		}
		tried++
		call, err := t.inlinedCall(trees, &f, 0)
		name := t.Names + uint64(call.name)
		before := t.Section.At(name - 1)
		if err != nil || name >= t.units || call.name > 0 && before.U8() != 0 || uint64(call.parent) >= f.End-f.Start {
			return false
		}
		if call.name == 0 && call.parent == 0 { // any run of zeros would pass the tests above
			return false
		}
	}
	return tried > 0
}

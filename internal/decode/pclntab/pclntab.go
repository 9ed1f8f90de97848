// Package pclntab decodes the table in which the Go runtime finds its functions and lines. The
// table survives stripping. Package debug/gosym reads it too, but does not know inlined calls, and
// so gives the line of one function under the name of another.
//
// The table has an index of functions, sorted by address, and a record for each. A record points at
// pc-value tables, each of which gives a number for every address of the function: a file, a line,
// or the index of an inlined call. The records of a function's inlined calls form its inline tree,
// which is found from the symbol go:func.*.
//
// The table has no checksum, so the readers check each part against the others that repeat its facts.
package pclntab

import (
	"debug/elf"
	"encoding/binary"
	"math"
	"slices"
	"sort"
	"sync/atomic"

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
	// sets it. While it is nil, Calls fails for a function that has any.
	InlineTrees *wire.Section

	version version
	quantum uint64 // a pc-value table counts lengths of code in multiples of this many bytes

	// The offsets in Section of the table's parts.
	names     uint64 // the functions' names
	units     uint64 // each compilation unit's list of files, as offsets of their names
	files     uint64 // the files' names
	values    uint64 // the pc-value tables
	functions uint64 // the functions' records
	index     uint64 // the index of functions

	slots    []byte        // the bytes of the index
	verified []atomic.Bool // for each function, whether Verify has passed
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
// unknown, or if the header or the index is damaged.
func Read(section *wire.Section) (*Table, error) {
	if !HasHeaderAt(section, 0) {
		return nil, section.Errorf(0, "Go's table of functions has an unknown header: it is damaged, or from a later release of Go")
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
		for _, part := range []*uint64{&t.names, &t.units, &t.files, &t.values, &t.functions} {
			*part = c.Uint(t.WordSize)
		}
		t.index = t.functions
	}
	t.Len = int(min(count, section.Size()))
	c.Seek(t.index)
	t.slots = c.Bytes((2*uint64(t.Len) + 1) * uint64(t.indexWidth()))
	if t.version == go12 {
		t.units = uint64(c.U32())
	}
	partsInOrder := t.version == go12 || t.names > 0 && slices.IsSorted(t.Parts())
	if c.Err() != nil || !partsInOrder || section.Size() > math.MaxUint32 {
		return nil, t.damaged(0, "its parts do not fit the section")
	}
	for i := range t.Len {
		if t.indexSlot(2*i) > t.indexSlot(2*i+2) {
			return nil, t.damaged(t.index, "its functions are not in order of address")
		}
	}
	t.verified = make([]atomic.Bool, t.Len)
	return t, nil
}

// HasParts reports whether the table is divided into parts, as it is since Go 1.16. Only then has each compilation unit its own list of files.
func (t *Table) HasParts() bool { return t.version >= go116 }

// Parts returns the offsets of the parts, in the order of the header, if the table HasParts.
func (t *Table) Parts() []uint64 { return []uint64{t.names, t.units, t.files, t.values, t.functions} }

// damaged starts the reason of every error for a damaged table.
const damaged = "Go's table of functions is damaged: "

func (t *Table) damaged(off uint64, reason string) error {
	return t.Section.Errorf(off, damaged+"%s", reason)
}

// CheckMachine fails if the table's header does not fit the file that holds it. Only x86 has instructions of one byte.
func (t *Table) CheckMachine(file *elf.FileHeader) error {
	if isX86 := file.Machine == elf.EM_X86_64 || file.Machine == elf.EM_386; isX86 != (t.quantum == 1) {
		return t.damaged(0, "its header is that of another processor")
	}
	return nil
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
	switch width := int(t.indexWidth()); {
	case width == 4 && !t.Section.BigEndian: // a search reads many slots, and nearly always these
		return uint64(binary.LittleEndian.Uint32(t.slots[4*slot:]))
	default:
		c := t.Section.At(t.index + uint64(slot*width))
		return c.Uint(uint8(width))
	}
}

// Start returns the address of function i. Start(t.Len) is the end of the last function.
func (t *Table) Start(i int) uint64 {
	off := t.indexSlot(2 * i)
	for _, text := range slices.Backward(t.Text) {
		if text.Offset <= off {
			return text.Address + (off - text.Offset)
		}
	}
	return off
}

// Find returns the last function that starts at or below addr, and the address at which the next starts.
// i is -1 if addr lies outside all the functions.
func (t *Table) Find(addr uint64) (i int, next uint64) {
	if i = sort.Search(t.Len+1, func(i int) bool { return t.Start(i) > addr }); i > t.Len {
		return -1, math.MaxUint64
	}
	return i - 1, t.Start(i)
}

// A Function is the record of one function.
type Function struct {
	Start, End uint64 // End includes the padding up to the next function
	Name       String
	StartLine  uint32 // the line of the declaration; 0 before Go 1.20

	record uint64 // the offset of the record
	flags  uint8  // the runtime's FuncFlag; 0 before Go 1.17

	depths, files, lines, calls uint32 // the offsets of its pc-value tables, counted from Table.values; 0 if absent
	unit                        uint32 // the index at which the files of its compilation unit start, in Table.units
	tree                        uint32 // the offset of its inline tree, in Table.InlineTrees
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

// Function decodes the record of function i, which must be below Len. It fails if the record
// disagrees with the index or with itself.
func (t *Table) Function(i int) (Function, error) {
	f := Function{Start: t.Start(i), record: t.functions + t.indexSlot(2*i+1), tree: noTree}
	f.End = f.Start + (t.indexSlot(2*i+2) - t.indexSlot(2*i))
	c := t.Section.At(f.record)
	start, name := c.Uint(t.indexWidth()), c.U32()
	c.Skip(2 * 4) // the size of the arguments, and the deferred return
	f.depths, f.files, f.lines = c.U32(), c.U32(), c.U32()
	if t.version >= go116 {
		size := t.readRecordEnd(&c, &f)
		// Records follow each other, with only padding for alignment between them.
		if t.version >= go118 && i+1 < t.Len && t.indexSlot(2*i+3)-t.indexSlot(2*i+1)-size >= uint64(t.WordSize) {
			return f, t.damaged(f.record, "the record of a function does not end where the next starts")
		}
	}
	var named bool
	f.Name, named = t.stringIn(t.names, t.units, name)
	named = named && (name != 0 || i == 0)
	isWhole := f.HasLines() == (f.files != 0) && (f.HasLines() || f.depths == 0) && f.HasCalls() == (f.tree != noTree)
	if t.version >= go120 { // only Go's code has a line of declaration, or flags
		isWhole = isWhole && f.HasLines() == (f.StartLine != 0) && (f.HasLines() || f.flags == 0)
	}
	if c.Err() != nil || start != t.indexSlot(2*i) || !named || !isWhole {
		return f, t.damaged(f.record, "the record of a function makes no sense")
	}
	return f, nil
}

// readRecordEnd reads the fields that a function's record has from Go 1.16 on. It returns the record's size, as of Go 1.18.
func (t *Table) readRecordEnd(c *wire.Cursor, f *Function) (size uint64) {
	valueSlots := uint64(c.U32())
	f.unit = c.U32()
	if t.version >= go120 {
		f.StartLine = c.U32()
	}
	c.Skip(1) // the funcID, whose numbers change between releases
	f.flags = c.U8()
	c.Skip(1)
	dataSlots, values := c.U8(), c.Pos()
	if t.version >= go118 && valueSlots > callsSlot {
		c.Seek(values + 4*callsSlot)
		f.calls = c.U32()
	}
	if t.version >= go118 && dataSlots > treeSlot {
		c.Seek(values + 4*valueSlots + 4*treeSlot)
		f.tree = c.U32()
	}
	return values + 4*(valueSlots+uint64(dataSlots)) - f.record
}

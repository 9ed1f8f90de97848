// Package pclntab decodes the table in which the Go runtime finds its functions and lines. It
// survives stripping. Package debug/gosym reads it too, but does not know inlined calls, and so
// gives the line of one function under the name of another.
//
// It imports only wire.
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

// HeaderSize is how many bytes Starts needs.
const HeaderSize = 8

// A Table is the runtime's table of one module.
type Table struct {
	Section  *wire.Section
	WordSize uint8
	Len      int // the number of functions
	// Text says where the functions lie, in order. The caller sets it if Relative says so.
	Text []TextSection
	// Trees are the bytes from the symbol go:func.* on, which hold the inlined calls. They may be nil.
	Trees *wire.Section

	version version
	quantum uint64 // of instruction sizes
	// Where the parts lie in Section.
	Names, units, files, values, functions, index uint64
}

// A TextSection is the code from an offset on. Go's linker cuts a large program into several, so
// that an external one can put its branch stubs between them.
type TextSection struct{ Offset, Address uint64 }

// Starts reports whether a table's header lies at off.
func Starts(section *wire.Section, off uint64) bool {
	c := section.At(off)
	magic, padding, quantum, word := c.U32(), c.U16(), c.U8(), c.U8()
	soundSizes := (quantum == 1 || quantum == 2 || quantum == 4) && (word == 4 || word == 8)
	return padding == 0 && soundSizes && versions[magic] != 0
}

// Read decodes the header of a table that starts its section.
func Read(section *wire.Section) (*Table, error) {
	if !Starts(section, 0) {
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
		if t.Relative() {
			c.Skip(uint64(t.WordSize)) // once Text, but only after relocation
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

// Relative reports whether the table needs Text.
func (t *Table) Relative() bool { return t.version >= go118 }

func (t *Table) indexWidth() uint8 {
	if t.Relative() {
		return 4
	}
	return t.WordSize
}

func (t *Table) indexed(slot int) uint64 {
	c := t.Section.At(t.index + uint64(slot)*uint64(t.indexWidth()))
	return c.Uint(t.indexWidth())
}

// Start returns the address of function i. For Len it is the end of the last.
func (t *Table) Start(i int) uint64 {
	off := t.indexed(2 * i)
	next := sort.Search(len(t.Text), func(j int) bool { return t.Text[j].Offset > off })
	if next == 0 {
		return off
	}
	return t.Text[next-1].Address + (off - t.Text[next-1].Offset)
}

// A Function is the record of one function.
type Function struct {
	Start, End uint64 // End includes the padding up to the next
	Name       uint32 // counts from Table.Names

	startLine uint32 // of its declaration; 0 before Go 1.20

	files, lines, calls uint32 // in the values; 0 if there are none
	unit                uint32
	tree                uint32 // in Table.Trees
	hasTree             bool
}

// HasLines is false for code that another compiler made.
func (f *Function) HasLines() bool { return f.lines != 0 }

// The slots of a function's optional tables that describe its inlined calls.
const (
	callsSlot = 2
	treeSlot  = 3
	noTree    = 1<<32 - 1
)

// Function returns function i.
func (t *Table) Function(i int) (Function, error) {
	f := Function{Start: t.Start(i)}
	f.End = f.Start + (t.indexed(2*i+2) - t.indexed(2*i))
	c := t.Section.At(t.functions + t.indexed(2*i+1))
	c.Skip(uint64(t.indexWidth())) // the start again
	f.Name = c.U32()
	c.Skip(3 * 4) // the size of the arguments, the deferred return, and the stack pointer's values
	f.files, f.lines = c.U32(), c.U32()
	if t.version == go12 {
		return f, c.Err()
	}
	valueSlots := uint64(c.U32())
	f.unit = c.U32()
	if t.version >= go120 {
		f.startLine = c.U32()
	}
	c.Skip(3) // the kind and flags
	if dataSlots := c.U8(); t.Relative() && valueSlots > callsSlot && dataSlots > treeSlot {
		c.Skip(4 * callsSlot)
		f.calls = c.U32()
		c.Skip(4*(valueSlots-callsSlot-1) + 4*treeSlot)
		f.tree = c.U32()
		f.hasTree = f.tree != noTree && f.calls != 0
	}
	return f, c.Err()
}

// A run reads one of a function's tables, which gives a number for each of its addresses. The
// table is pairs of steps: one of the number, with its sign in the lowest bit, and one of the address.
type run struct {
	wire.Cursor
	number  int32
	end     uint64 // of the addresses that have the number
	first   uint64 // the offset of the table
	quantum uint64
}

func (t *Table) run(f *Function, off uint32) run {
	r := run{number: -1, end: f.Start, quantum: t.quantum}
	if off != 0 {
		r.first = t.values + uint64(off)
		r.Cursor = t.Section.At(r.first)
	}
	return r
}

// seek moves on to the number at addr, which is -1 past the end of the table.
func (r *run) seek(addr uint64) int32 {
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

func (t *Table) file(f *Function, number int32) ([]byte, error) {
	const dropped = 1<<32 - 1
	c := t.Section.At(t.units + 4*(uint64(f.unit)+uint64(number)))
	off := c.U32()
	if off == dropped || c.Err() != nil {
		return nil, c.Err()
	}
	return t.Section.StringAt(t.files + uint64(off))
}

// An inlined is the record of one inlined call.
type inlined struct {
	name      uint32
	startLine uint32 // of the function that is called; 0 before Go 1.20
	parent    uint32 // an instruction whose position is the call's, from the function's start
}

func (t *Table) inlined(trees *wire.Section, f *Function, i int32) (call inlined, err error) {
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

// AreTrees reports whether trees start at go:func.*, as far as the first functions can tell.
// The runtime has its address in a field that moves from one release to the next.
func (t *Table) AreTrees(trees *wire.Section) bool {
	const mostTried = 64
	tried := 0
	for i := 0; i < t.Len && tried < mostTried; i++ {
		f, err := t.Function(i)
		if err != nil || !f.hasTree {
			continue
		}
		tried++
		call, err := t.inlined(trees, &f, 0)
		name := t.Names + uint64(call.name)
		before := t.Section.At(name - 1)
		if err != nil || name >= t.units || call.name > 0 && before.U8() != 0 || uint64(call.parent) >= f.End-f.Start {
			return false
		}
		if call.name == 0 && call.parent == 0 { // zeros fit anything
			return false
		}
	}
	return tried > 0
}

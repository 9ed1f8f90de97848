package gsymfile

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"sort"

	"github.com/dwarfdump/dwarfdump/internal/base/work"
	"github.com/dwarfdump/dwarfdump/internal/decode/wire"
)

// A Table reads a GSYM file in place, and holds nothing but where its parts are. It is safe for concurrent use.
type Table struct {
	UUID []byte
	Len  int // the number of functions

	file      wire.Section
	base      uint64 // what each start address counts from
	startSize int
	starts    []byte // Len addresses of startSize bytes
	records   []byte // Len offsets of 4 bytes
	files     []byte
	strings   []byte
	stringsAt uint64

	allStrings work.Lazy[bool] // see hasAllStrings
}

// Parse checks the header and the tables of a GSYM file. Of the records it reads only the last, whose end
// shows whether the file is whole. Errors call the file by the given name.
func Parse(name string, data []byte) (*Table, error) {
	t := &Table{file: wire.Section{File: name, Name: "GSYM", Data: data}}
	if !HasMagic(data) {
		return nil, &wire.Error{File: name, Reason: "not a GSYM file"}
	}
	t.file.BigEndian = binary.BigEndian.Uint32(data) == magic
	if err := t.findParts(); err != nil {
		return nil, err
	}
	if err := t.checkOrder(); err != nil {
		return nil, err
	}
	_, err := t.Function(t.Len - 1)
	return t, err
}

func (t *Table) cutShort() error {
	return &wire.Error{File: t.file.File, Reason: fmt.Sprintf("the GSYM file is cut short or damaged: its contents go on past its %d bytes", t.file.Size())}
}

// findParts reads the header, and finds the tables that follow it.
func (t *Table) findParts() error {
	c := t.file.At(4)
	if v := c.U16(); v != version && c.Err() == nil {
		return &wire.Error{File: t.file.File, Reason: fmt.Sprintf("GSYM version %d is not supported, only version %d", v, version)}
	}
	startSize, uuidSize := uint64(c.U8()), c.U8()
	t.base = c.U64()
	count, stringsAt, stringsSize := uint64(c.U32()), uint64(c.U32()), uint64(c.U32())
	uuid := c.Bytes(maxUUIDSize)
	if c.Err() == nil && (count == 0 || uuidSize > maxUUIDSize || startSize != 1 && startSize != 2 && startSize != 4 && startSize != 8) {
		return t.file.Errorf(0, "the header is invalid: it has %d addresses of %d bytes, and a UUID of %d", count, startSize, uuidSize)
	}
	t.starts = c.Bytes(alignUp(count * startSize))
	t.records = c.Bytes(4 * count)
	t.files = c.Bytes(fileEntrySize * uint64(c.U32()))
	if c.Err() == nil && c.Pos() != stringsAt {
		return t.file.Errorf(c.Pos(), "the table of files ends here, but the strings start at %#x", stringsAt)
	}
	if t.strings = c.Bytes(stringsSize); c.Err() != nil {
		return t.cutShort()
	}
	t.UUID, t.Len, t.startSize, t.stringsAt = bytes.Clone(uuid[:uuidSize]), int(count), int(startSize), stringsAt
	return nil
}

// checkOrder verifies the tables that every search relies on. One wrong number in them could lead to another function.
func (t *Table) checkOrder() error {
	if first := t.recordAt(0); first != alignUp(t.stringsAt+uint64(len(t.strings))) {
		return t.file.Errorf(first, "the first function's record does not follow the strings")
	}
	start, record := t.Start(0), t.recordAt(0)
	for i := 1; i < t.Len; i++ {
		nextStart, nextRecord := t.Start(i), t.recordAt(i)
		if nextStart < start || nextRecord <= record || nextStart == start && t.headOf(nextRecord).size < t.headOf(record).size {
			return t.file.Errorf(headerSize, "function %d of %d is out of order", i+1, t.Len)
		}
		start, record = nextStart, nextRecord
	}
	if record >= t.file.Size() {
		return t.cutShort()
	}
	for at := firstFile * fileEntrySize; at < len(t.files); at += fileEntrySize {
		if t.u32(t.files[at+4:]) == 0 {
			return t.file.Errorf(t.stringsAt-uint64(len(t.files)-at), "a source file has no name")
		}
	}
	return nil
}

func (t *Table) u32(b []byte) uint32 {
	if t.file.BigEndian {
		return binary.BigEndian.Uint32(b)
	}
	return binary.LittleEndian.Uint32(b)
}

// Start returns the address of function i.
func (t *Table) Start(i int) uint64 {
	if t.startSize == 4 { // as in all but the smallest programs
		return t.base + uint64(t.u32(t.starts[4*i:]))
	}
	c := t.file.At(headerSize + uint64(i*t.startSize))
	return t.base + c.Uint(uint8(t.startSize))
}

// recordAt returns the offset of function i's record.
func (t *Table) recordAt(i int) uint64 { return uint64(t.u32(t.records[4*i:])) }

// A head is the two numbers that start a record.
type head struct{ size, name uint32 }

// headOf returns the head of the record at an offset, which is zero if the file ends before it.
func (t *Table) headOf(record uint64) head {
	if record+8 > t.file.Size() {
		return head{}
	}
	return head{t.u32(t.file.Data[record:]), t.u32(t.file.Data[record+4:])}
}

// A Function is the record of one contiguous piece of a function's code.
type Function struct {
	Start uint64
	Size  uint32 // 0 for a label, which covers everything up to the next function
	Name  uint32 // an offset for Table.String

	index        int
	lines, calls extent
}

// An extent is where a part of a record lies in the file. It is zero if the record lacks that part.
type extent struct{ from, to uint64 }

// Function returns function i, which must be below t.Len.
func (t *Table) Function(i int) (Function, error) {
	at, end, isLast := t.recordAt(i), t.file.Size(), i == t.Len-1
	if !isLast {
		end = t.recordAt(i + 1)
	}
	c := t.file.Range(at, end)
	f := Function{Start: t.Start(i), Size: c.U32(), Name: c.U32(), index: i}
	for {
		kind, size := c.U32(), uint64(c.U32())
		part := extent{c.Pos(), c.Pos() + size}
		c.Skip(size)
		switch {
		case c.Err() != nil && isLast:
			return f, t.cutShort()
		case c.Err() != nil:
			return f, c.Err()
		case kind == partLines:
			f.lines = part
		case kind == partCalls:
			f.calls = part
		case kind != partEnd:
		case f.Name == 0 || c.Len() >= alignment || f.Size == 0 && f.lines != (extent{}):
			return f, t.file.Errorf(at, "a function's record lacks its name or size, or ends early")
		case !isLast && t.headOf(end).name == 0: // a record ends in zeros anyway, so only the next shows a hole there
			return f, t.file.Errorf(end, "a function's record lacks its name")
		default:
			return f, nil
		}
	}
}

// FunctionAt returns the function that covers addr, and false if there is none. LLVM may write several that start
// at one address, the shortest first, and takes the first that is long enough.
func (t *Table) FunctionAt(addr uint64) (f Function, found bool, err error) {
	after := sort.Search(t.Len, func(i int) bool { return t.Start(i) > addr })
	if after == 0 {
		return f, false, nil
	}
	i, start := after-1, t.Start(after-1)
	for i > 0 && t.Start(i-1) == start {
		i--
	}
	for ; i < after && !found && err == nil; i++ {
		f, err = t.Function(i)
		found = addr-start < uint64(f.Size) || f.Size == 0 && (after < t.Len || addr == start)
	}
	return f, found && err == nil, err
}

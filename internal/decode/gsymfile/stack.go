package gsymfile

import (
	"cmp"
	"encoding/binary"
	"math"
	"math/bits"

	"github.com/dwarfdump/dwarfdump/internal/decode/wire"
)

// A Level is one frame of the stack of inlined calls at an address: a function, and a position in it.
type Level struct {
	Name uint32 // an offset for Table.String
	File uint32 // an index for Table.Path
	Line uint32
}

// A Finder finds the stack of inlined calls at an address, and decodes the function's record only that far. Callers often
// ask in order of address, so it goes on from its last search if it can. The zero value is ready to use.
type Finder struct {
	// Function and Levels are the result of Find. The outermost level comes first.
	Function Function
	Levels   []Level

	table  *Table // nil unless the last search succeeded
	offset uint64 // of its address in Function
	next   uint64 // the offset at which another function takes over
	rows   rowReader
	passed []passedCalls // one for each depth of the tree of calls
}

// Find searches t for addr, and reports whether a function covers it.
func (f *Finder) Find(t *Table, addr uint64) (found bool, err error) {
	function := &f.Function
	if offset := addr - function.Start; f.table != t || offset < f.offset || offset >= f.next {
		f.table = nil
		if *function, found, err = t.FunctionAt(addr); !found {
			return false, err
		}
		f.next, f.passed = uint64(function.Size), f.passed[:0]
		if following := function.index + 1; following < t.Len { // LLVM lets functions overlap
			f.next = min(f.next, t.Start(following)-function.Start)
		}
		f.rows.start(t.file.Range(function.lines.from, function.lines.to))
	}
	f.offset, f.Levels = addr-function.Start, append(f.Levels[:0], Level{Name: function.Name})
	calls := t.file.Range(function.calls.from, function.calls.to)
	f.readCalls(&calls)
	f.rows.advance(f.offset)
	innermost := &f.Levels[len(f.Levels)-1]
	innermost.File, innermost.Line = f.rows.file, f.rows.line
	if f.table, err = t, cmp.Or(calls.Err(), f.rows.c.Err()); err != nil {
		f.table = nil
	}
	return err == nil, err
}

// A rowReader runs a line table, one row ahead of the row in force.
type rowReader struct {
	c          wire.Cursor
	minStep    uint32 // the fewest lines by which a special opcode advances
	steps      uint8  // how many different steps of line the special opcodes have
	file, line uint32 // of the row in force, or 0 before the first

	nextOffset         uint64
	nextFile, nextLine uint32
	hasNext            bool // those describe a row
}

// start reads the head of a line table, which may be empty.
func (r *rowReader) start(table wire.Cursor) {
	*r = rowReader{c: table, nextFile: firstFile}
	if !table.More() {
		return
	}
	minStep, maxStep := r.c.SLEB(), r.c.SLEB()
	r.minStep, r.steps, r.nextLine = uint32(minStep), uint8(min(maxStep-minStep+1, math.MaxUint8)), uint32(r.c.ULEB())
	if maxStep < minStep || maxStep > math.MaxUint32 || minStep < -math.MaxUint32 {
		r.c.Failf(table.Pos(), "a line table has steps from %d to %d lines", minStep, maxStep)
	}
}

// advance moves on to the last row that starts at or before an offset in the function.
func (r *rowReader) advance(offset uint64) {
	for c := &r.c; !r.hasNext || r.nextOffset <= offset; {
		if r.hasNext {
			r.file, r.line, r.hasNext = r.nextFile, r.nextLine, false
		}
		if !c.More() {
			return
		}
		switch op := c.U8(); op {
		case opEnd:
			if c.More() {
				c.Failf(c.Pos(), "a line table ends early")
			}
		case opSetFile:
			r.nextFile = uint32(c.ULEB())
		case opAdvanceLine:
			r.nextLine += uint32(c.SLEB())
		case opAdvancePC:
			r.nextOffset, r.hasNext = r.nextOffset+c.ULEB(), true
		default:
			r.nextOffset, r.hasNext = r.nextOffset+uint64((op-opFirstSpecial)/r.steps), true
			r.nextLine += r.minStep + uint32((op-opFirstSpecial)%r.steps)
		}
	}
}

// passedCalls says which children of a node lie wholly before an address, and so before all later ones.
type passedCalls struct {
	first, end uint64 // where the node's first child is stored, and the first that is not passed
}

// readCalls reads a tree of inlined calls, which may be empty, and adds a level for each call that covers f.offset. It gives
// the level before each the position of the call. The root of the tree stands for the function itself.
//
// A node has ranges, which count from the first range of its parent; then whether it has children, its name and
// where it is called; then the children. A node without ranges ends a list of children.
func (f *Finder) readCalls(c *wire.Cursor) {
	depth, offset := 0, f.offset // how many lists of children are open, and the offset from the first range of their parent
	for hasChildren := c.More(); hasChildren; depth++ {
		if first := c.Pos(); depth == len(f.passed) || f.passed[depth].first != first {
			f.passed = append(f.passed[:depth], passedCalls{first, first})
		}
		start, found := findCall(c, offset, &f.passed[depth], depth == 0)
		if !found {
			depth--
			break
		}
		hasChildren = c.U8() != 0
		name, file, line := c.U32(), uint32(c.ULEB()), uint32(c.ULEB())
		if caller := &f.Levels[len(f.Levels)-1]; depth > 0 {
			caller.File, caller.Line = file, line
			f.Levels = append(f.Levels, Level{Name: name})
		}
		if offset -= start; !hasChildren {
			break
		}
	}
	// Zeros that have overwritten nodes read as ends of lists. So the lists that end here must be open, and the last must end the tree.
	for ; depth > 0 && c.More() && c.Rest()[0] == 0; depth-- {
		c.Skip(1)
	}
	if c.More() != (depth > 0) {
		c.Failf(c.Pos(), "a tree of inlined calls does not end where its data does")
	}
}

// findCall reads a list of nodes up to the end of the ranges of the one that covers offset, and returns the start of its first range.
// If there is none, it reads to the end of the list. The root's list has one node and no end.
func findCall(c *wire.Cursor, offset uint64, passed *passedCalls, isRoot bool) (first uint64, found bool) {
	for c.Seek(passed.end); c.More(); {
		isPassed := c.Pos() == passed.end
		count := c.ULEB()
		if count == 0 {
			break
		}
		for i := uint64(0); i < count && c.More(); i++ {
			start, size := c.ULEBPair()
			if found, isPassed = found || offset-start < size, isPassed && start <= offset; i == 0 {
				first = start
			}
		}
		if found {
			break
		}
		if skipCall(c); isPassed {
			passed.end = c.Pos()
		}
		if isRoot {
			break
		}
	}
	return first, found
}

// skipCall passes over what follows the ranges of a node, and over all the nodes below it.
func skipCall(c *wire.Cursor) {
	data, at := c.Rest(), 0
	for open := 0; at < len(data); {
		if data[at] != 0 {
			open++
		}
		at = skipNumbers(data, at+1+4, 2)
		for ; open > 0 && at < len(data) && data[at] == 0; at++ {
			open--
		}
		if open == 0 {
			c.Skip(uint64(at))
			return
		}
		count, size := binary.Uvarint(data[min(at, len(data)):])
		if size <= 0 {
			break
		}
		at = skipNumbers(data, at+size, 2*min(count, uint64(len(data))))
	}
	c.Skip(math.MaxUint64) // fails
}

// skipNumbers returns the index behind count LEB128 numbers that start at data[at]. It is above len(data) if they are not all there.
// Most of a search goes to this, so it finds the last bytes of several numbers at once.
func skipNumbers(data []byte, at int, count uint64) int {
	for ; at+8 <= len(data); at += 8 {
		for ends := ^binary.LittleEndian.Uint64(data[at:]) & 0x8080808080808080; ends != 0; ends &= ends - 1 {
			if count--; count == 0 {
				return at + bits.TrailingZeros64(ends)/8 + 1
			}
		}
	}
	for ; count > 0 && at < len(data); at++ {
		count -= uint64(^data[at] >> 7)
	}
	return at + int(min(count, 1))
}

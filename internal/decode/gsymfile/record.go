package gsymfile

import (
	"encoding/binary"
	"math"

	"github.com/dwarfdump/dwarfdump/internal/decode/wire"
)

// A Frame is one level of the stack of inlined calls that the Builder is given. What is unknown is zero.
type Frame struct {
	Name, File string
	Line       uint32
}

// MaxFunctionSize is the most bytes that one record can cover.
const MaxFunctionSize = math.MaxUint32

// A function gathers the rows and the inlined calls of one record. Its offsets count from the function's start.
type function struct {
	start uint64
	size  uint32

	lines  []byte // the line table, without its end
	row    row    // the last in lines
	placed bool   // a row has a file or a line

	calls  []call  // calls[0] stands for the function itself
	ranges []span  // of all calls
	stack  []int32 // the calls that cover the last range, outermost first
}

type row struct {
	offset, file, line uint32
	path               string
}

// A call is a node of the tree of inlined calls. Its children and its ranges are linked lists, so that a function
// needs no allocation of its own. The links are indexes into function.calls and function.ranges, and 0 is none.
type call struct {
	name, file            string
	line                  uint32
	firstChild, lastChild int32
	previous, next        int32 // its siblings
	firstRange, lastRange int32
	rangeCount            uint32
}

type span struct {
	from, to uint32
	next     int32
}

// The steps of line that a special opcode can take. Few steps leave more of the opcodes for long steps of address.
const minLineStep, maxLineStep = -4, 10

// Begin starts the record of a function, which Add must then give its code.
func (b *Builder) Begin(start uint64, name string) {
	b.endFunction()
	f := &b.function
	f.start, f.size, f.lines, f.placed = start, 0, f.lines[:0], false
	f.calls, f.ranges, f.stack = append(f.calls, call{name: name}), append(f.ranges[:0], span{}), append(f.stack[:0], 0)
}

// Add extends the current function by size bytes that have these frames, innermost first. The name of the last
// frame is not used. The function must stay within MaxFunctionSize.
func (b *Builder) Add(size uint32, frames []Frame) {
	f := &b.function
	b.addRow(frames[0].File, frames[0].Line)
	f.cover(0, size)
	for depth := 1; depth < len(frames); depth++ {
		name, caller := frames[len(frames)-1-depth].Name, &frames[len(frames)-depth]
		if depth >= len(f.stack) || !f.calls[f.stack[depth]].is(name, caller) {
			f.stack = append(f.stack[:depth], f.child(f.stack[depth-1], name, caller))
		}
		f.cover(f.stack[depth], size)
	}
	f.size += size
}

func (c *call) is(name string, caller *Frame) bool {
	return c.line == caller.Line && c.name == name && c.file == caller.File
}

// child returns the call of name that the node parent makes at the caller's position, and adds it if need be. The code
// of one call is often interrupted by that of a few others. A call that is not among the latest gets a second node, which
// only takes more room.
func (f *function) child(parent int32, name string, caller *Frame) int32 {
	const mostCompared = 64
	p := &f.calls[parent]
	for i, n := p.lastChild, 0; i != 0 && n < mostCompared; i, n = f.calls[i].previous, n+1 {
		if f.calls[i].is(name, caller) {
			return i
		}
	}
	added, previous := int32(len(f.calls)), p.lastChild
	if p.lastChild = added; previous == 0 {
		p.firstChild = added
	} else {
		f.calls[previous].next = added
	}
	f.calls = append(f.calls, call{name: name, file: caller.File, line: caller.Line, previous: previous})
	return added
}

// cover adds the function's next size bytes to the ranges of a call.
func (f *function) cover(index int32, size uint32) {
	c := &f.calls[index]
	last, added := &f.ranges[c.lastRange], int32(len(f.ranges))
	switch {
	case c.lastRange == 0:
		c.firstRange = added
	case last.to == f.size:
		last.to += size
		return
	default:
		last.next = added
	}
	c.lastRange, c.rangeCount = added, c.rangeCount+1
	f.ranges = append(f.ranges, span{from: f.size, to: f.size + size})
}

// addRow gives the function's next bytes a position.
func (b *Builder) addRow(path string, line uint32) {
	f := &b.function
	last, isFirst := f.row, len(f.lines) == 0
	switch {
	case isFirst:
		f.lines = binary.AppendUvarint(wire.AppendSLEB(wire.AppendSLEB(f.lines, minLineStep), maxLineStep), uint64(line))
		last = row{file: firstFile, line: line}
	case line == last.line && path == last.path:
		return
	}
	f.row, f.placed = row{f.size, last.file, line, path}, f.placed || path != "" || line != 0
	if isFirst || path != last.path {
		if f.row.file = b.fileOf(path); f.row.file != last.file {
			f.lines = binary.AppendUvarint(append(f.lines, opSetFile), uint64(f.row.file))
		}
	}
	bytes, lines := int64(f.size-last.offset), int64(line)-int64(last.line)
	special := func() int64 { return opFirstSpecial + lines - minLineStep + bytes*(maxLineStep-minLineStep+1) }
	if lines < minLineStep || lines > maxLineStep || lines != 0 && special() > math.MaxUint8 {
		f.lines, lines = wire.AppendSLEB(append(f.lines, opAdvanceLine), lines), 0
	}
	if special() <= math.MaxUint8 {
		f.lines = append(f.lines, byte(special()))
	} else {
		f.lines = binary.AppendUvarint(append(f.lines, opAdvancePC), uint64(bytes))
	}
}

// endFunction encodes the record of the current function, if there is one.
func (b *Builder) endFunction() {
	f := &b.function
	if len(f.calls) == 0 {
		return
	}
	b.starts, b.recordAts = append(b.starts, f.start), append(b.recordAts, uint32(len(b.records)))
	b.records = appendU32(b.records, f.size, b.stringOffset(f.calls[0].name))
	if f.placed || len(f.calls) > 1 { // LLVM reads the calls only of a function that has lines
		b.records = append(append(appendU32(b.records, partLines, uint32(len(f.lines)+1)), f.lines...), opEnd)
	}
	if len(f.calls) > 1 {
		b.records = appendU32(b.records, partCalls, 0)
		from := len(b.records)
		b.appendCall(0, 0)
		binary.LittleEndian.PutUint32(b.records[from-4:], uint32(len(b.records)-from))
	}
	b.records = appendU32(b.records, partEnd, 0)
	b.records, f.calls = padTo(b.records, alignUp(uint64(len(b.records)))), f.calls[:0]
}

// appendCall encodes a node and those below it; see Finder.readCalls. base is where the first range of its parent starts.
func (b *Builder) appendCall(index int32, base uint32) {
	f := &b.function
	c := &f.calls[index]
	out := binary.AppendUvarint(b.records, uint64(c.rangeCount))
	for i := c.firstRange; i != 0; i = f.ranges[i].next {
		r := &f.ranges[i]
		out = binary.AppendUvarint(binary.AppendUvarint(out, uint64(r.from-base)), uint64(r.to-r.from))
	}
	var file uint32
	if index != 0 {
		file = b.fileOf(c.file)
	}
	out = appendU32(append(out, byte(min(c.firstChild, 1))), b.stringOffset(c.name))
	b.records = binary.AppendUvarint(binary.AppendUvarint(out, uint64(file)), uint64(c.line))
	for child := c.firstChild; child != 0; child = f.calls[child].next {
		b.appendCall(child, f.ranges[c.firstRange].from)
	}
	if c.firstChild != 0 {
		b.records = append(b.records, 0)
	}
}

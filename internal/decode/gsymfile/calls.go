package gsymfile

import (
	"encoding/binary"
	"math"
	"math/bits"

	"github.com/dwarfdump/dwarfdump/internal/decode/wire"
)

// A callList is what searches have learned of the children of one node.
type callList struct {
	first, unread uint64 // where the first child is stored, and the first that no search has passed over
	passed        []passedCall
}

// A passedCall is where a node is stored, and the bounds of its ranges.
type passedCall struct{ at, low, high uint64 }

// readCalls reads a tree of inlined calls, which may be empty, and adds a level for each call that covers f.offset. It gives
// the level before each the position of the call. The root of the tree stands for the function itself.
//
// A node has ranges, which count from the lowest range of its parent; then whether it has children, its name and
// where it is called; then the children. A node without ranges ends a list of children.
func (f *Finder) readCalls(c *wire.Cursor) {
	depth, offset := 0, f.offset // how many lists of children are open, and the offset from the lowest range of their parent
	for hasChildren := c.More(); hasChildren; depth++ {
		if depth == len(f.lists) {
			f.lists = append(f.lists, callList{})
		}
		start, found := f.lists[depth].find(c, offset, depth == 0)
		if !found {
			depth--
			break
		}
		var name, file, line uint32
		hasChildren, name, file, line = readCall(c)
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

// find reads the list of nodes at c up to the end of the ranges of the one that covers offset, and returns the start of its
// lowest range. If there is none, it reads to the end of the list. The root's list has one node and no end.
func (l *callList) find(c *wire.Cursor, offset uint64, isRoot bool) (start uint64, found bool) {
	if l.first != c.Pos() {
		l.first, l.unread, l.passed = c.Pos(), c.Pos(), l.passed[:0]
	}
	for _, node := range l.passed {
		if node.low <= offset && offset < node.high {
			c.Seek(node.at)
			if node, found := readRanges(c, offset); found {
				return node.low, true
			}
		}
	}
	for c.Seek(l.unread); c.More() && (!isRoot || len(l.passed) == 0); l.unread = c.Pos() {
		if c.Rest()[0] == 0 {
			c.Skip(1)
			break
		}
		node, found := readRanges(c, offset)
		if found {
			return node.low, true
		}
		skipCall(c)
		l.passed = append(l.passed, node)
	}
	return 0, false
}

// readRanges reads the ranges of a node, and reports whether one covers offset.
func readRanges(c *wire.Cursor, offset uint64) (node passedCall, covers bool) {
	node = passedCall{at: c.Pos(), low: math.MaxUint64}
	for i, count := uint64(0), c.ULEB(); i < count && c.More(); i++ {
		start, size := c.ULEBPair()
		node.low, node.high = min(node.low, start), max(node.high, start+size)
		covers = covers || start <= offset && offset < start+size
	}
	return node, covers
}

// readCall reads what follows the ranges of a node.
func readCall(c *wire.Cursor) (hasChildren bool, name, file, line uint32) {
	return c.U8() != 0, c.U32(), uint32(c.ULEB()), uint32(c.ULEB())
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

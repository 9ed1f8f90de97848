package gsymfile

import (
	"math"

	"github.com/dwarfdump/dwarfdump/internal/decode/wire"
)

// A Level is one frame of the stack of inlined calls at an address: a function, and a position in it.
type Level struct {
	Name uint32 // an offset for Table.String
	File uint32 // an index for Table.Path
	Line uint32
}

// AppendStack appends the levels at addr, which f covers, outermost first. It decodes f's line table and inlined
// calls only as far as that address.
func (t *Table) AppendStack(dst []Level, f *Function, addr uint64) ([]Level, error) {
	var err error
	dst = append(dst, Level{Name: f.Name})
	if f.calls != (extent{}) {
		c := t.file.Range(f.calls.from, f.calls.to)
		dst = appendCalls(dst, &c, addr-f.Start)
		err = c.Err()
	}
	if innermost := &dst[len(dst)-1]; f.lines != (extent{}) && err == nil {
		c := t.file.Range(f.lines.from, f.lines.to)
		innermost.File, innermost.Line = findRow(&c, addr-f.Start)
		err = c.Err()
	}
	return dst, err
}

// findRow runs a line table, and returns the last row that starts at or before an offset in its function.
func findRow(c *wire.Cursor, offset uint64) (file, line uint32) {
	start := c.Pos()
	minDelta, maxDelta := c.SLEB(), c.SLEB()
	if maxDelta < minDelta || maxDelta > math.MaxUint32 || minDelta < -math.MaxUint32 {
		c.Failf(start, "a line table has steps from %d to %d lines", minDelta, maxDelta)
		return 0, 0
	}
	lineRange := uint8(min(maxDelta-minDelta+1, math.MaxUint8))
	nextOffset, nextFile, nextLine := uint64(0), uint32(firstFile), uint32(c.ULEB())
	for {
		switch op := c.U8(); op {
		case opEnd: // also after an error
			if c.More() {
				c.Failf(c.Pos(), "a line table ends early")
			}
			return file, line
		case opSetFile:
			nextFile = uint32(c.ULEB())
			continue
		case opAdvanceLine:
			nextLine += uint32(c.SLEB())
			continue
		case opAdvancePC:
			nextOffset += c.ULEB()
		default:
			nextOffset += uint64((op - opFirstSpecial) / lineRange)
			nextLine += uint32(minDelta) + uint32((op-opFirstSpecial)%lineRange)
		}
		if nextOffset > offset {
			return file, line
		}
		file, line = nextFile, nextLine
	}
}

// appendCalls reads a tree of inlined calls, and appends a level for each that covers an offset in the function. It
// gives the level before each the position of the call. The root of the tree stands for the function itself, whose
// level is the last of dst.
//
// A node has ranges, which count from the first range of its parent; then whether it has children, its name and
// where it is called; then the children. A node without ranges ends a list of children.
func appendCalls(dst []Level, c *wire.Cursor, offset uint64) []Level {
	// The next node lies inside depth others, of which the outermost inside cover the offset.
	depth, inside := 0, 0
	for found := false; c.Err() == nil; {
		count := c.ULEB()
		switch {
		case count == 0:
			found = found || depth == inside
			depth--
		case found:
			return dst
		default:
			first, covers := readRanges(c, count, offset)
			hasChildren := c.U8() != 0
			name, file, line := c.U32(), uint32(c.ULEB()), uint32(c.ULEB())
			if covers && depth == inside {
				if caller := &dst[len(dst)-1]; depth > 0 {
					caller.File, caller.Line = file, line
					dst = append(dst, Level{Name: name})
				}
				inside, offset, found = inside+1, offset-first, !hasChildren
			}
			if hasChildren {
				depth++
			}
		}
		// Zeros that have overwritten nodes read as ends of lists. So even with the answer found, the loop goes on to
		// the next node, and the root must end where the tree does.
		if depth <= 0 {
			if c.More() || depth < 0 {
				c.Failf(c.Pos(), "a tree of inlined calls ends early")
			}
			break
		}
	}
	return dst
}

// readRanges reads the count ranges of a node. It returns the start of the first, and whether one covers offset.
func readRanges(c *wire.Cursor, count, offset uint64) (first uint64, covers bool) {
	for i := uint64(0); i < count && c.More(); i++ {
		start, size := c.ULEBPair()
		if covers = covers || offset-start < size; i == 0 {
			first = start
		}
	}
	return first, covers
}

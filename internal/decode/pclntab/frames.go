package pclntab

import (
	"cmp"
	"iter"
	"math"
	"sort"
)

// A Frame is a function, and the position in it that an address belongs to. Function and File alias
// the table.
type Frame struct {
	Function, File []byte
	Line           uint32
	StartLine      uint32 // where the function is declared; 0 before Go 1.20
	Start          uint64 // the function's address; 0 if it is inlined
	Inlined        bool
	Work           uint64 // how many bytes were read to make the frame, for the caller's meter
}

// A Reader finds frames. It keeps what it has decoded of the last function, so that asking about
// all of a function's addresses reads it once. The zero Reader is ready for use.
type Reader struct {
	// Until is set by Frames(t, addr): all addresses in [addr, Until) have the same frames.
	Until uint64

	table    *Table
	index    int // the current function's number in the table
	function Function
	end      uint64          // the start of the next function
	tables   [3]pcValueTable // the function's files, lines and inlined calls
}

// A pcValueTable holds the steps of a pc-value table that have been read so far, so that they can
// be searched in any order.
type pcValueTable struct {
	pcValueCursor
	steps []step
}

// A step gives the value of the addresses from the end of the previous step up to its own end.
type step struct {
	end    uint64
	number int32
}

// at returns the step that holds addr. Its number is -1 if the table has no value for addr.
func (n *pcValueTable) at(addr uint64) step {
	for last := len(n.steps) - 1; last < 0 || n.steps[last].end <= addr && n.steps[last].end != math.MaxUint64; last++ {
		from := n.end
		number := n.seek(from)
		if n.end <= from || n.Err() != nil { // the table is absent or damaged
			return step{math.MaxUint64, -1}
		}
		n.steps = append(n.steps, step{n.end, number})
	}
	return n.steps[sort.Search(len(n.steps)-1, func(i int) bool { return n.steps[i].end > addr })]
}

// Reset drops the Reader's pointers into the table, and keeps its own memory for reuse.
func (r *Reader) Reset() {
	r.table = nil
	for i := range r.tables {
		r.tables[i].pcValueCursor = pcValueCursor{}
	}
}

// enter moves to the function that holds addr, and returns false if there is none.
func (r *Reader) enter(t *Table, addr uint64) (ok bool, err error) {
	if r.table == t && r.function.Start <= addr && addr < r.end {
		return true, nil
	}
	r.table, r.end = nil, math.MaxUint64
	r.index = sort.Search(t.Len+1, func(i int) bool { return t.Start(i) > addr }) - 1
	if r.index == t.Len {
		return false, nil
	}
	if r.end = t.Start(r.index + 1); r.index < 0 {
		return false, nil
	}
	f := &r.function
	if *f, err = t.Function(r.index); err != nil {
		return false, err
	}
	offsets := [len(r.tables)]uint32{f.files, f.lines, 0}
	if f.hasTree && t.InlineTrees != nil {
		offsets[2] = f.calls
	}
	for i, off := range offsets {
		r.tables[i] = pcValueTable{t.pcValues(f, off), r.tables[i].steps[:0]}
	}
	r.table = t
	return true, nil
}

// Frames yields the frames at addr, innermost first, and then an error if the table is damaged.
// There are no frames outside the functions, or in the padding between them.
func (r *Reader) Frames(t *Table, addr uint64) iter.Seq2[Frame, error] {
	return func(yield func(Frame, error) bool) {
		ok, err := r.enter(t, addr)
		r.Until = r.end
		frame, inner := Frame{Inlined: ok}, int32(1<<31-1)
		for first := true; frame.Inlined && err == nil; first = false {
			var call int32
			if frame, call, addr, err = r.frame(addr, first); err != nil || first && frame.File == nil {
				break
			}
			if call >= inner { // in a valid tree a caller has a lower index than its callee
				err = t.Section.Errorf(t.functions+t.indexSlot(2*r.index+1), "the function's inlined calls form a cycle")
			} else if inner = call; !yield(frame, nil) {
				return
			}
		}
		if err != nil {
			yield(Frame{}, err)
		}
	}
}

// frame returns the first frame at addr. If that frame is inlined, it also returns the call's
// index in the inline tree, and an address whose first frame is the caller's. innermost says
// that addr is the address given to Frames, and then frame also lowers r.Until.
func (r *Reader) frame(addr uint64, innermost bool) (frame Frame, call int32, caller uint64, err error) {
	t, f := r.table, &r.function
	var values [len(r.tables)]int32
	for i := range r.tables {
		n := &r.tables[i]
		before := n.Pos()
		s := n.at(addr)
		if s.end == math.MaxUint64 && n.Err() != nil {
			return frame, 0, 0, n.Err()
		}
		values[i], frame.Work = s.number, frame.Work+n.Pos()-before
		if innermost {
			r.Until = min(r.Until, s.end)
		}
	}
	file, line, call := values[0], values[1], values[2]
	if file >= 0 && line >= 0 {
		frame.Line = uint32(line)
		if frame.File, err = t.file(f, file); err != nil {
			return frame, 0, 0, err
		}
	}
	record := inlinedCall{name: f.Name, startLine: f.startLine}
	if frame.Inlined = call >= 0; !frame.Inlined {
		frame.Start = f.Start
	} else if record, err = t.inlinedCall(t.InlineTrees, f, call); err != nil {
		return frame, 0, 0, err
	}
	frame.StartLine = record.startLine
	frame.Function, err = t.Section.StringAt(t.Names + uint64(record.name))
	frame.Work += uint64(len(frame.Function) + len(frame.File))
	return frame, call, f.Start + uint64(record.parent), err
}

// A Row gives the file and line of the code from Address up to the next row.
type Row struct {
	Address uint64
	File    []byte // aliases the table; nil where a function's lines end
	Line    uint32
	Work    uint64 // how many bytes were read to make the row, for the caller's meter
}

// Rows yields a row for every change of file or line, in order of address. Damage ends the
// iteration with an error.
func (t *Table) Rows() iter.Seq2[Row, error] {
	return func(yield func(Row, error) bool) {
		for i := range t.Len {
			f, err := t.Function(i)
			files, lines := t.pcValues(&f, f.files), t.pcValues(&f, f.lines)
			var row Row
			for addr, last := f.Start, int32(-1); err == nil && addr < f.End; addr = min(files.end, lines.end) {
				before := files.Pos() + lines.Pos()
				file, line := files.seek(addr), lines.seek(addr)
				row.Address, row.Line, row.Work = addr, uint32(line), files.Pos()+lines.Pos()-before
				if file < 0 || line < 0 {
					row.File = nil
				} else if file != last {
					row.File, err = t.file(&f, file)
					row.Work, last = row.Work+uint64(len(row.File)), file
				}
				err = cmp.Or(files.Err(), lines.Err(), err)
				if err == nil && !yield(row, nil) {
					return
				}
				if file < 0 || line < 0 {
					break
				}
			}
			if err != nil {
				yield(Row{}, err)
				return
			}
		}
	}
}

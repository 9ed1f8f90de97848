package pclntab

import (
	"cmp"
	"iter"
	"sort"
)

// A Frame is a function and a line of it. Its names alias the table.
type Frame struct {
	Function, File []byte
	Line           uint32
	StartLine      uint32 // where the function is declared; 0 before Go 1.20
	Start          uint64 // of a function that is not inlined
	Inlined        bool
	Work           uint64 // the bytes that were read for it
}

// Frames visits the frames at addr, innermost first. There are none in the padding between functions.
func (t *Table) Frames(addr uint64) iter.Seq2[Frame, error] {
	return func(yield func(Frame, error) bool) {
		i := sort.Search(t.Len+1, func(i int) bool { return t.Start(i) > addr }) - 1
		if i < 0 || i == t.Len {
			return
		}
		f, err := t.Function(i)
		frame, inner := Frame{Inlined: true}, int32(1<<31-1)
		for first := true; frame.Inlined && err == nil; first = false {
			var call int32
			if frame, call, addr, err = t.frame(&f, addr); err != nil || first && frame.File == nil {
				break
			}
			if call >= inner { // a caller comes before what it calls, so this ends
				err = t.Section.Errorf(t.functions+t.indexed(2*i+1), "the function's inlined calls form a cycle")
			} else if inner = call; !yield(frame, nil) {
				return
			}
		}
		if err != nil {
			yield(Frame{}, err)
		}
	}
}

// frame returns the innermost frame at addr. If that is inlined, it also returns the index of the
// call, and an address whose innermost frame is the caller's.
func (t *Table) frame(f *Function, addr uint64) (frame Frame, call int32, caller uint64, err error) {
	offsets := [...]uint32{f.files, f.lines, 0}
	if f.hasTree && t.Trees != nil {
		offsets[2] = f.calls
	}
	var values [len(offsets)]int32
	for i, off := range offsets {
		r := t.run(f, off)
		values[i] = r.seek(addr)
		if r.Err() != nil {
			return frame, 0, 0, r.Err()
		}
		frame.Work += r.Pos() - r.first
	}
	file, line, call := values[0], values[1], values[2]
	if file >= 0 && line >= 0 {
		frame.Line = uint32(line)
		if frame.File, err = t.file(f, file); err != nil {
			return frame, 0, 0, err
		}
	}
	record := inlined{name: f.Name, startLine: f.startLine}
	if frame.Inlined = call >= 0; !frame.Inlined {
		frame.Start = f.Start
	} else if record, err = t.inlined(t.Trees, f, call); err != nil {
		return frame, 0, 0, err
	}
	frame.StartLine = record.startLine
	frame.Function, err = t.Section.StringAt(t.Names + uint64(record.name))
	frame.Work += uint64(len(frame.Function) + len(frame.File))
	return frame, call, f.Start + uint64(record.parent), err
}

// A Row is where the code of a line starts.
type Row struct {
	Address uint64
	File    []byte // aliases the table; nil where a function's lines end
	Line    uint32
	Work    uint64 // the bytes that were read for it
}

// Rows visits every change of line, in order of address. An error comes last.
func (t *Table) Rows() iter.Seq2[Row, error] {
	return func(yield func(Row, error) bool) {
		for i := range t.Len {
			f, err := t.Function(i)
			files, lines := t.run(&f, f.files), t.run(&f, f.lines)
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

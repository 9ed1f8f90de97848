package pclntab

import (
	"cmp"
	"encoding/binary"
	"iter"
	"math"
	"unicode/utf8"

	"github.com/dwarfdump/dwarfdump/internal/decode/wire"
)

// A pcValueCursor reads a pc-value table forwards. The table is pairs of LEB128 numbers: a change
// of the value, with its sign in the lowest bit, and the length of the code that has the new value.
type pcValueCursor struct {
	wire.Cursor
	number       int32  // the current value
	end          uint64 // the address at which the current value ends, or math.MaxUint64 past the end of the table
	covered      uint64 // the address up to which the values read so far reach
	first        uint64 // the offset of the table, or 0 if the function has none
	start, limit uint64 // the function's Start and End
	quantum      uint64
}

func (t *Table) pcValues(f *Function, off uint32) pcValueCursor {
	r := pcValueCursor{number: -1, end: f.Start, covered: f.Start, start: f.Start, limit: f.End, quantum: t.quantum}
	if off != 0 {
		r.first = t.values + uint64(off)
		r.Cursor = t.Section.At(r.first)
	}
	return r
}

// seek moves forwards to addr and returns the value there, or -1 past the end of the table.
func (r *pcValueCursor) seek(addr uint64) int32 {
	if r.end > addr {
		return r.number
	}
	// Symbolizing spends much of its time in this loop, so it works on local variables and not on the cursor.
	rest, number, end, read := r.Rest(), r.number, r.end, 0
	for end <= addr && read < len(rest) && (rest[read] != 0 || read == 0 && r.Pos() == r.first) {
		change, n, length, k := uint64(rest[read]), 1, uint64(rest[min(read+1, len(rest)-1)]), 1
		if change|length >= 0x80 || read+1 == len(rest) { // most numbers take one byte
			change, n = binary.Uvarint(rest[read:])
			length, k = binary.Uvarint(rest[read+max(n, 0):])
		}
		if end += length * r.quantum; n <= 0 || k <= 0 || end > r.limit || length > r.limit {
			r.Failf(r.first, damaged+"a list of values runs past the end of its function")
			end, read = r.end, 0
			break
		}
		number, read = number+(int32(change>>1)^-int32(change&1)), read+n+k
	}
	r.Skip(uint64(read))
	if r.number, r.end, r.covered = number, end, end; end <= addr {
		if r.first != 0 && (!r.More() || end == r.start) {
			r.Failf(r.first, damaged+"a list of values is cut short")
		}
		r.number, r.end = -1, math.MaxUint64
	}
	return r.number
}

// A Row is code of one function that has one position in the source.
type Row struct {
	Address, End uint64
	File         String // 0 if the linker dropped the name
	Line         uint32
	Call         int32 // the innermost inlined call, as an index in the result of Table.Calls, or NoCall
}

// NoCall stands for the function itself, where an inlined call could be named.
const NoCall = -1

// A Reader finds the row at an address. It goes on from the previous address if it can, so asking about
// all of a function's addresses in order decodes them once. The zero Reader is ready for use.
type Reader struct {
	Row
	Index    int // of Function in the table
	Function Function
	Work     uint64 // how many bytes the last Seek read, for the caller's meter

	table               *Table
	files, lines, calls pcValueCursor
}

// Seek moves to the row that holds addr, and sets Row.Address to addr. It returns false outside the
// functions, in the padding between them, and in a function without lines. With any result, the answer holds up to Row.End.
func (r *Reader) Seek(t *Table, addr uint64) (found bool, err error) {
	if r.Work = 0; r.table != t || addr < r.Address || addr >= r.Function.End {
		r.table = nil
		if r.Index, r.End = t.Find(addr); r.Index < 0 {
			return false, nil
		}
		if err := r.enter(t, r.Index); err != nil || addr >= r.Function.End {
			r.table = nil
			return false, err
		}
	}
	return r.advance(addr)
}

// FileNumber returns the number that the row's file has in its compilation unit, counted from 0.
func (r *Reader) FileNumber() uint32 { return uint32(r.files.number) }

// enter puts r at the start of function i.
func (r *Reader) enter(t *Table, i int) (err error) {
	f := &r.Function
	if *f, err = t.Function(i); err == nil {
		r.Work, err = t.Verify(i, f)
	}
	if err == nil {
		r.table, r.Index = t, i
		r.files, r.lines, r.calls = t.pcValues(f, f.files), t.pcValues(f, f.lines), t.pcValues(f, f.calls)
	}
	return err
}

// advance is Seek for an address in the current function, at or above the previous one.
func (r *Reader) advance(addr uint64) (found bool, err error) {
	t, f := r.table, &r.Function
	before := r.files.Pos() + r.lines.Pos() + r.calls.Pos()
	file, line, call := r.files.seek(addr), r.lines.seek(addr), r.calls.seek(addr)
	r.Work += r.files.Pos() + r.lines.Pos() + r.calls.Pos() - before
	r.Row = Row{Address: addr, End: min(r.files.end, r.lines.end, r.calls.end, f.End), Line: uint32(line), Call: call}
	if line < -1 || file < -1 || call < NoCall {
		err = t.damaged(f.record, "a function has a negative line, file or call")
	} else if found = file >= 0 && line >= 0; found {
		r.File, err = t.file(f, file)
	}
	return found && err == nil, err
}

// Verify checks, once, that all the pc-value tables of function i cover the same code, and that the next function starts
// where the index says. Damage to either would pass for padding. It also checks the name.
// f is the function's record. Verify returns how many bytes it read.
func (t *Table) Verify(i int, f *Function) (work uint64, err error) {
	if t.verified[i].Load() {
		return 0, nil
	}
	name, err := t.Bytes(f.Name)
	if work = uint64(len(name)); err != nil || f.HasLines() && !utf8.Valid(name) { // only a name from C may have another encoding
		return work, cmp.Or(err, t.damaged(f.record, "the name of a function is not text"))
	}
	var end uint64
	for _, off := range [...]uint32{f.lines, f.files, f.calls, f.depths} {
		if off == 0 {
			continue
		}
		values := t.pcValues(f, off)
		values.seek(f.End)
		work += values.Pos() - values.first
		if end = cmp.Or(end, values.covered); values.Err() != nil || values.covered != end {
			return work, cmp.Or(values.Err(), t.damaged(f.record, "a function's lists of values disagree on its size"))
		}
	}
	if i+1 < t.Len {
		if next := t.Section.At(t.functions + t.indexSlot(2*i+3)); next.Uint(t.indexWidth()) != t.indexSlot(2*i+2) {
			return work, t.damaged(f.record, "the record of the next function disagrees with the index")
		}
	}
	t.verified[i].Store(true)
	return work, nil
}

// Rows visits the rows of function i, which must be below Len, in order of address. Damage ends the
// iteration with an error. The Reader is valid only during the visit.
func (t *Table) Rows(i int) iter.Seq2[*Reader, error] {
	return func(yield func(*Reader, error) bool) {
		var r Reader
		err := r.enter(t, i)
		for addr := r.Function.Start; err == nil && addr < r.Function.End; addr = r.End {
			var found bool
			if found, err = r.advance(addr); found && !yield(&r, nil) {
				return
			}
			r.Work = 0
		}
		if err != nil {
			yield(&r, err)
		}
	}
}

// PrologueEnd returns the first address at which a compiled function has moved the stack pointer, and
// so has passed the check that may grow the stack and start the function again. It returns f.Start for a function
// that has no frame, and for assembly, which may move the stack pointer anywhere.
func (t *Table) PrologueEnd(f *Function) (uint64, error) {
	depths := t.pcValues(f, f.depths)
	if depths.seek(f.Start) != 0 || f.IsAssembly() {
		return f.Start, depths.Err()
	}
	if moved := depths.end; depths.seek(moved) > 0 {
		return moved, depths.Err()
	}
	return f.Start, depths.Err()
}

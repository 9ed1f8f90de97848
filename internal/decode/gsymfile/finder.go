package gsymfile

import "cmp"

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
	lists  []callList // one for each depth of the tree of calls
}

// Find searches t for addr, and reports whether a function covers it.
func (f *Finder) Find(t *Table, addr uint64) (found bool, err error) {
	function, last := &f.Function, f.table
	f.table = nil // a mapped file may fault at any read
	if offset := addr - function.Start; last != t || offset < f.offset || offset >= f.next {
		for i := range f.lists { // they may be of another file
			f.lists[i].first = 0
		}
		if *function, found, err = t.FunctionAt(addr); !found {
			return false, err
		}
		f.next = uint64(function.Size)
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
	if err = cmp.Or(calls.Err(), f.rows.c.Err()); err == nil {
		f.table = t
	}
	return err == nil, err
}

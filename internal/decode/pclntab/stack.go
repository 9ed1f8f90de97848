package pclntab

import (
	"encoding/binary"
	"math"
)

// The bits of Function.flags.
const (
	flagTopFrame = 1 << iota
	flagWritesSP
	flagAssembly
)

// HasFlags reports whether the functions' records say IsTop, WritesSP and IsAssembly, as they do since Go 1.18.
func (t *Table) HasFlags() bool { return t.version >= go118 }

// IsTop reports whether the runtime's own traceback ends at the function.
func (f *Function) IsTop() bool { return f.flags&flagTopFrame != 0 }

// WritesSP reports whether the function changes the stack pointer in a way that its depths do not show.
func (f *Function) WritesSP() bool { return f.flags&flagWritesSP != 0 }

// IsAssembly reports whether the function was written in assembly.
func (f *Function) IsAssembly() bool { return f.flags&flagAssembly != 0 }

// HasDepths reports whether the function has a table of stack depths. Code that Go's tools did not
// compile, such as C, has none.
func (f *Function) HasDepths() bool { return f.depths != 0 }

// Depths reads a function's table of stack depths, which the runtime calls pcsp. Each call of Next
// moves to the next range of code.
type Depths struct {
	Start, End uint64 // the range of code
	Depth      int32  // how many bytes the stack pointer lies below its value on entry to the function
	Last       bool   // End is the end of the function's code, without padding

	values pcValueCursor // is one range ahead, to tell Last
}

// Depths returns the stack depths of f, before their first range.
func (t *Table) Depths(f *Function) Depths {
	d := Depths{End: f.Start, Last: !f.HasDepths(), values: t.pcValues(f, f.depths)}
	if !d.Last && d.readAhead() != 0 {
		d.values.Failf(d.values.first, damaged+"a function's stack depth does not start at 0")
	}
	return d
}

// readAhead reads the range that follows d's own, and returns its depth.
func (d *Depths) readAhead() int32 {
	v := &d.values
	before := v.Pos()
	depth := v.seek(d.End)
	const longestStep = 2 * binary.MaxVarintLen32
	if v.Pos() > before+longestStep { // functions that shared a long run of such steps would take quadratic time
		v.Failf(before, damaged+"a list of stack depths has steps that cover no code")
	}
	return depth
}

// Next moves to the next range, and reports whether there is one. It fails if the table is damaged.
func (d *Depths) Next() (bool, error) {
	if d.Last || d.values.Err() != nil {
		return false, d.values.Err()
	}
	d.Start, d.End, d.Depth = d.End, d.values.end, d.values.number
	d.readAhead()
	d.Last = d.values.end == math.MaxUint64
	return d.values.Err() == nil, d.values.Err()
}

// Package unwind finds the call frame information for an address (DWARF 5, section 6.4), and uses it to
// compute the registers of a caller. Addresses are link-time addresses, except in an object file, where
// each section has been given addresses of its own.
//
// The information lies in .eh_frame and .debug_frame. Each function has an FDE (frame description
// entry), which decodes to rows. A row covers a range of code. It has a rule for the CFA (canonical
// frame address, usually the caller's stack pointer), and rules for where the caller's registers are.
// A Go program that was stripped of .debug_frame gets the same rows from the runtime's own table.
//
// An Index is safe for concurrent use. Once a table has been read, a lookup takes no lock, because
// it writes only to the Cursor that it is given.
package unwind

import (
	"cmp"
	"slices"

	"github.com/dwarfdump/dwarfdump/internal/base/work"
	"github.com/dwarfdump/dwarfdump/internal/decode/cfi"
	"github.com/dwarfdump/dwarfdump/internal/decode/wire"
	"github.com/dwarfdump/dwarfdump/internal/file/object"
	"github.com/dwarfdump/dwarfdump/internal/meaning/addrspace"
	"github.com/dwarfdump/dwarfdump/internal/program"
)

// An Index holds the Table of each module of a program.
type Index struct {
	tables map[*addrspace.Module]*work.Lazy[*Table]
}

// New returns the index of a program. It reads nothing yet.
func New(s *addrspace.Space) *Index {
	x := &Index{tables: map[*addrspace.Module]*work.Lazy[*Table]{}}
	for _, module := range s.Modules() {
		x.tables[module] = new(work.Lazy[*Table])
	}
	return x
}

// A Table is the FDEs of one module, from .eh_frame, .debug_frame and Go's table, sorted by address.
type Table struct {
	*addrspace.Module
	processor
	// damage is the first damage that kept an FDE out of fdes. Find returns it for an address that has
	// no FDE, since the lost FDE may have covered that address.
	damage   error
	fdes     []indexedFDE // ascending, and without overlaps
	goFrames *cfi.Table   // .debug_frame, if this is a Go program
	goTable  goTable
}

// An indexedFDE is the code that an FDE is used for, and where the FDE lies.
type indexedFDE struct {
	program.Range
	section *cfi.Table // nil for a function of Go's table
	offset  uint64     // in section, or the function's number in Go's table
}

// Table returns the table of a module, which it reads on first use. Any error is transient: damage is
// reported later, by Table.Find and Walk.Err.
func (x *Index) Table(m *work.Meter, module *addrspace.Module) (*Table, error) {
	return x.tables[module].Get(func() (*Table, error) { return readTable(m, module) })
}

// Peek returns the table of a module if it has been read already, and otherwise nil.
func (x *Index) Peek(module *addrspace.Module) *Table {
	t, _ := x.tables[module].Peek()
	return t
}

func readTable(m *work.Meter, module *addrspace.Module) (*Table, error) {
	t := &Table{Module: module, processor: processorOf(module.Debug)}
	var errs work.Errors
	if errs.Stop(t.addEHFrame(m)) || errs.Stop(t.addDebugFrame(m)) || errs.Stop(t.addGoTable(m)) {
		return nil, errs.Err()
	}
	t.damage = errs.Err()
	// Where FDEs overlap, the one that starts lower keeps the shared addresses. The sort is stable, so for a
	// function in both sections the FDE of .eh_frame wins, which is the one that the program itself uses.
	slices.SortStableFunc(t.fdes, func(a, b indexedFDE) int { return cmp.Compare(a.Low, b.Low) })
	kept := t.fdes[:0]
	for _, e := range t.fdes {
		if len(kept) > 0 && e.Low < kept[len(kept)-1].High {
			if e.section == nil { // all that an FDE leaves of a Go function is its padding
				continue
			}
			e.Low = kept[len(kept)-1].High
		}
		if e.Low < e.High {
			kept = append(kept, e)
		}
	}
	t.fdes = kept
	return t, nil
}

// addEHFrame adds the FDEs of .eh_frame. The linker removes those of dropped code from that section, so
// a plausible address is proof enough that an FDE is live.
func (t *Table) addEHFrame(m *work.Meter) error {
	contents, address, err := loadEHFrame(t.File)
	if contents == nil || err != nil {
		return err
	}
	section := cfi.NewTable(contents, address, true, &t.File.ELF.FileHeader)
	return t.addFDEs(m, section, func(r program.Range) (bool, error) { return t.MayBeCode(r.Low), nil })
}

// loadEHFrame returns the contents and the address of .eh_frame, or nil if there is none. In a file
// without section headers it finds the section through .eh_frame_hdr, which has a segment.
func loadEHFrame(file *object.File) (contents *wire.Section, address uint64, err error) {
	if len(file.ELF.Sections) > 0 {
		section := file.Section(".eh_frame")
		if len(section.Pieces) == 0 {
			return nil, 0, nil
		}
		contents, err = section.Load()
		return contents, file.SectionAddress(section.Pieces[0].Index), err
	}
	header, address, err := file.FrameHeader()
	if header == nil || err != nil {
		return nil, 0, err
	}
	address, lastFDE, err := cfi.ReadEHFrameHdr(header, address, &file.ELF.FileHeader)
	if err != nil {
		return nil, 0, err
	}
	contents, err = file.FramesAt(address)
	if err != nil {
		return nil, 0, err
	}
	// Other data follows the section. Not every linker ends it with a terminator, so cut it after the last FDE if that is known.
	c := contents.At(max(lastFDE, address) - address)
	for c.Contribution(); lastFDE == 0 && c.More() && !c.AtZeros(4); {
		c.Contribution()
	}
	cut := *contents
	cut.Data = cut.Data[:c.Pos()]
	return &cut, address, c.Err()
}

// addDebugFrame adds the FDEs of .debug_frame, less those of dropped code, which the linker leaves
// there.
func (t *Table) addDebugFrame(m *work.Meter) error {
	contents, err := t.Debug.Section(".debug_frame").Load()
	if err != nil {
		return err
	}
	section := cfi.NewTable(contents, 0, false, &t.Debug.ELF.FileHeader)
	if t.Debug.ELF.Section(".go.buildinfo") != nil {
		t.goFrames = section
	}
	first := len(t.fdes)
	damage := t.addFDEs(m, section, t.KeepsRange)
	return work.WorstError(damage, t.dropAmbiguousAtZero(first))
}

// dropAmbiguousAtZero checks the FDEs of t.fdes[first:] that start at address 0. Firmware can have a
// live function there, and the linker also moves the FDEs of dropped functions to 0. KeepsRange has
// refused each FDE whose size is not that of the live function. If the remaining FDEs differ in their
// rules, nothing says which is right, so all are removed and that is reported as damage.
func (t *Table) dropAmbiguousAtZero(first int) error {
	atZero := func(e indexedFDE) bool { return e.Low == 0 }
	var seen *cfi.FDE
	for _, e := range t.fdes[first:] {
		if !atZero(e) {
			continue
		}
		fde, err := e.section.FDEAt(e.offset)
		if err != nil {
			return err
		}
		if seen != nil && !seen.SameInstructions(&fde) {
			t.fdes = t.fdes[:first+len(slices.DeleteFunc(t.fdes[first:], atZero))]
			return fde.Errorf("the rules of the code at 0 cannot be told from those of dropped code of the same size")
		}
		seen = &fde
	}
	return nil
}

// addFDEs appends each FDE of a section for whose range isLive returns true. It goes on past damage.
func (t *Table) addFDEs(m *work.Meter, section *cfi.Table, isLive func(program.Range) (bool, error)) error {
	var errs work.Errors
	for record, err := range section.Records() {
		if err == nil && record.Kind == cfi.KindCIE { // an FDE whose pointer was zeroed reads as a damaged CIE
			_, damage := section.CIE(record)
			errs.Add(damage)
		}
		if err == nil && record.Kind != cfi.KindFDE {
			continue
		}
		var fde cfi.FDE
		if err == nil {
			fde, err = section.FDE(record)
		}
		covered, live := t.CodeRange(program.Range{Low: fde.Start, High: fde.End}), false
		if err == nil {
			live, err = isLive(covered)
		}
		if live {
			t.fdes = append(t.fdes, indexedFDE{covered, section, record.Offset})
		}
		if errs.Stop(m.Err()) || errs.Stop(err) {
			break
		}
	}
	return errs.Err()
}

// Empty reports whether the table has no FDE.
func (t *Table) Empty() bool { return len(t.fdes) == 0 }

// A Cursor holds one row, and the memory in which rows are computed. The zero Cursor is ready for use.
type Cursor struct {
	*cfi.Row
	program.Range // the code that the row is for
	FDE           cfi.FDE
	Table         *Table
	bounds        program.Range // the code that the FDE is used for, which rows are cut to
	isGo          bool          // the rules are from Go's linker
	state         cfi.State
	goRows        goRows // replaces state for a function of Go's table
}

// Release drops c's pointers into the program, so that keeping c for reuse does not keep a closed file
// in memory. c then holds no row.
func (c *Cursor) Release() {
	c.Table, c.FDE = nil, cfi.FDE{}
	if c.goRows.active {
		c.goRows.release()
	}
	c.state.Release()
}

// Find moves c to the row for addr. If there is no such row it returns false, with any damage that may
// be the reason. The binary search is written out because profilers call Find for every frame.
func (t *Table) Find(c *Cursor, addr uint64) (found bool, err error) {
	c.Table = t
	low, high := 0, len(t.fdes)
	for low < high {
		if middle := int(uint(low+high) / 2); t.fdes[middle].High <= addr {
			low = middle + 1
		} else {
			high = middle
		}
	}
	if low == len(t.fdes) || addr < t.fdes[low].Low {
		return false, t.damage
	}
	if err := t.start(c, &t.fdes[low]); err != nil {
		return false, err
	}
	for {
		if found, err := c.next(); !found || c.Contains(addr) {
			return found, err
		}
	}
}

// start puts c before the first row of an FDE.
func (t *Table) start(c *Cursor, e *indexedFDE) (err error) {
	c.Table, c.isGo, c.bounds = t, e.section == nil || e.section == t.goFrames, e.Range
	if e.section == nil {
		c.FDE = t.goTable.fde
		return c.goRows.start(t, int(e.offset))
	}
	if c.goRows.active {
		c.goRows.release()
	}
	if c.FDE, err = e.section.FDEAt(e.offset); err != nil {
		return err
	}
	return c.state.Start(&c.FDE)
}

// next moves to the FDE's next row. It skips rows that cover no code or have no rule for the CFA.
func (c *Cursor) next() (found bool, err error) {
	for {
		var row *cfi.Row
		if c.goRows.active {
			row, err = c.goRows.next(c.Table)
		} else {
			row, err = c.state.Next()
		}
		if row == nil {
			return false, err
		}
		covered := c.Table.CodeRange(program.Range{Low: row.Location, High: row.End})
		c.Row, c.Low, c.High = row, max(covered.Low, c.bounds.Low), min(covered.High, c.bounds.High)
		if c.Low < c.High && row.CFA.Kind != cfi.RuleUnspecified {
			return true, nil
		}
	}
}

// A Walk moves its Cursor to each row of one table after another, by ascending address. The zero Walk
// has no rows until Begin is called.
type Walk struct {
	Cursor
	left  []indexedFDE // the FDEs whose rows are yet to be visited
	inFDE bool
	errs  work.Errors
}

// Begin puts w before the first row of t. Call it first, and again only once Next has returned false.
func (w *Walk) Begin(t *Table) {
	w.Table, w.left = t, t.fdes
	w.errs.Add(t.damage)
}

// Err returns the first damage in the tables so far. Next goes on past a damaged FDE.
func (w *Walk) Err() error { return w.errs.Err() }

// Next moves to the next row, and reports whether there is one.
func (w *Walk) Next() bool {
	for w.inFDE || len(w.left) > 0 {
		var err error
		if !w.inFDE {
			err = w.Table.start(&w.Cursor, &w.left[0])
			w.left = w.left[1:]
		}
		if err == nil {
			w.inFDE, err = w.next()
		}
		if w.inFDE {
			return true
		}
		w.errs.Add(err)
	}
	return false
}

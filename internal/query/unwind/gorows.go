package unwind

import (
	"slices"

	"github.com/dwarfdump/dwarfdump/internal/base/work"
	"github.com/dwarfdump/dwarfdump/internal/decode/cfi"
	"github.com/dwarfdump/dwarfdump/internal/decode/pclntab"
	"github.com/dwarfdump/dwarfdump/internal/program"
)

// A goTable is the Go runtime's table of functions. Go's linker makes .debug_frame from its stack depths.
type goTable struct {
	*pclntab.Table         // nil if the module has none, or if it is damaged
	fde            cfi.FDE // stands for the FDE of each function
}

// addGoTable adds the functions of Go's table. They come last, and so serve only code that has no FDE.
//
// The exception is the few functions at which the runtime's traceback ends, where the table replaces
// .debug_frame. On x86 that section gives runtime.goexit a return address, which it does not have. On
// other machines it denies one to runtime.sigtramp, which has one.
func (t *Table) addGoTable(m *work.Meter) error {
	table, err := t.GoTable()
	if table == nil || err != nil || t.abi == nil {
		if t.goFrames != nil && slices.ContainsFunc(t.fdes, func(e indexedFDE) bool { return e.section == t.goFrames }) {
			return work.UnlessDamage(err) // .debug_frame has the rules, and symbols the names
		}
		return err
	}
	t.goTable = goTable{Table: table, fde: cfi.NewFDE(table.Section, table.WordSize, t.abi.returnColumn, false)}
	var errs work.Errors
	tops := map[uint64]bool{}
	t.fdes = slices.Grow(t.fdes, table.Len)
	for i := range table.Len {
		f, err := table.Function(i)
		if errs.Stop(m.Err()) || errs.Stop(err) {
			break
		}
		if err == nil && f.HasDepths() {
			t.fdes = append(t.fdes, indexedFDE{Range: program.Range{Low: f.Start, High: f.End}, offset: uint64(i)})
			if f.IsTop() {
				tops[f.Start] = true
			}
		}
	}
	t.fdes = slices.DeleteFunc(t.fdes, func(e indexedFDE) bool { return e.section != nil && e.section == t.goFrames && tops[e.Low] })
	return errs.Err()
}

// goRows makes the rows of one function of Go's table, as Go's linker writes them in .debug_frame.
type goRows struct {
	active   bool
	depths   pclntab.Depths
	noCaller bool // the function is the first on its stack
	lastByte bool // the row of the function's last byte is due; the linker gives that byte a row of its own
	row      cfi.Row
}

func (g *goRows) release() { g.active, g.depths = false, pclntab.Depths{} }

// start puts g before the first row of function i.
func (g *goRows) start(t *Table, i int) error {
	f, err := t.goTable.Function(i)
	if err == nil {
		_, err = t.goTable.Verify(i, &f)
	}
	if err != nil {
		return err
	}
	g.active, g.depths, g.noCaller, g.lastByte = true, t.goTable.Depths(&f), f.IsTop(), false
	if g.noCaller {
		var name []byte
		name, err = t.goTable.Bytes(f.Name)
		g.noCaller = string(name) != goSignalHandler
	}
	return err
}

// next returns the next row, or nil after the last.
func (g *goRows) next(t *Table) (*cfi.Row, error) {
	d, row := &g.depths, &g.row
	if g.lastByte {
		g.lastByte, row.Location, row.End = false, row.End, d.End
		return row, nil
	}
	if found, err := d.Next(); !found {
		return nil, err
	}
	row.Location, row.End = d.Start, d.End
	if g.lastByte = d.Last; d.Last {
		row.End--
	}
	// saved is how far below the CFA the return address lies. A call pushes it, or a function with a frame
	// stores the link register at the frame's lowest address.
	depth, saved := int64(d.Depth), int64(d.Depth)
	if !t.hasLinkRegister() {
		saved = int64(t.goTable.WordSize)
		depth += saved
	}
	row.CFA = cfi.Rule{Kind: cfi.RuleRegister, Base: t.abi.stackPointer, Offset: depth}
	returnRule := cfi.Rule{Register: t.abi.returnColumn, Kind: cfi.RuleSameValue}
	switch {
	case g.noCaller:
		returnRule.Kind = cfi.RuleUndefined
	case saved > 0:
		returnRule.Kind, returnRule.Offset, returnRule.InMemory = cfi.RuleCFA, -saved, true
	}
	row.Registers = append(row.Registers[:0], returnRule)
	if t.hasLinkRegister() {
		row.Set(cfi.Rule{Register: t.abi.stackPointer, Kind: cfi.RuleCFA})
	}
	return row, nil
}

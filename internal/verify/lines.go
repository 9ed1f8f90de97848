package verify

import (
	"github.com/dwarfdump/dwarfdump/internal/decode/constnames"
	"github.com/dwarfdump/dwarfdump/internal/decode/die"
	"github.com/dwarfdump/dwarfdump/internal/decode/line"
	"github.com/dwarfdump/dwarfdump/internal/program"
)

// checkFileAttr checks DW_AT_decl_file or DW_AT_call_file. It always accepts 0, which before version 5 means
// no file.
func (c *checker) checkFileAttr(e program.Entry, v *die.Value) {
	switch u := &c.unit; {
	case !u.linesKnown || v.Uint == 0:
	case u.lines == nil:
		c.report(ruleFileIndex, u.Section, e.Offset, "%s is %d, but the unit has no line table", constnames.Attr(v.Attr), v.Uint)
		u.linesKnown = false // report this once for the unit
	case u.lines.File(v.Uint) == nil:
		c.report(ruleFileIndex, u.Section, e.Offset, "%s is %d, but the line table at %#x has no such file", constnames.Attr(v.Attr), v.Uint, u.lines.Offset)
	}
}

// checkLines checks the directories of a line table's files, and runs its program to check the rows.
func (c *checker) checkLines(t *line.Table) {
	for i, f := range t.Files {
		if f.Dir != 0 && f.Dir-t.FirstIndex() >= uint64(len(t.Dirs)) {
			c.report(ruleFileIndex, t.Section, t.Offset, "file %d is in directory %d, which the table does not have", uint64(i)+t.FirstIndex(), f.Dir)
		}
	}
	if c.pastLimit.Load() {
		return
	}
	c.spend(t.End-t.Program, t.Section, t.Offset)
	rows := t.Rows()
	last := line.Row{EndSequence: true}
	// The current sequence starts at this offset, and with the row of this number.
	start, firstRow := t.Program, 0
	steps := map[int]stepBack{}
	for i, at := 0, rows.Pos(); rows.Next(); i, at = i+1, rows.Pos() {
		if last.EndSequence {
			start, firstRow = at, i
		} else if rows.Address < last.Address && !rows.Tombstoned && steps[firstRow].by == 0 {
			steps[firstRow] = stepBack{at, last.Address - rows.Address}
		}
		if (last.EndSequence || rows.File != last.File) && !rows.EndSequence && t.File(uint64(rows.File)) == nil {
			c.report(ruleFileIndex, t.Section, at, "a row is in file %d, which the table at %#x does not have", rows.File, t.Offset)
		}
		last = rows.Row
	}
	c.reportStepsBack(t, steps)
	if !c.reportDamage(ruleLineTable, t.Section, t.Offset, rows.Err()) && !last.EndSequence {
		c.report(ruleLineSequence, t.Section, start, "the sequence has no end")
	}
}

// A stepBack is the first row of a sequence whose address is lower than the one before.
type stepBack struct {
	at uint64 // the offset of the row's instructions
	by uint64 // how far the address falls
}

// reportStepsBack makes a finding of each stepBack whose sequence starts in live code. In dropped code an address
// may well fall, since the linker may have overwritten only some addresses of a sequence. The key in steps is the
// number of the sequence's first row.
func (c *checker) reportStepsBack(t *line.Table, steps map[int]stepBack) {
	if len(steps) == 0 {
		return
	}
	outline, _ := t.Outline(0) // checkLines reports any damage
	for i, run := range outline.Runs {
		// If the address falls right after the first row, the run is empty, and might not count as live. So give it a byte.
		outline.Runs[i].High = max(run.High, run.First.Address+1)
	}
	live, err := c.unit.liveness.LiveRuns(c.meter, outline.Runs)
	c.reportDamage(ruleLineSequence, t.Section, t.Offset, err)
	for _, run := range live {
		if step, ok := steps[run.Index]; ok {
			c.report(ruleLineSequence, t.Section, step.at, "the address goes back by %d within a sequence", step.by)
		}
	}
}

package stddata

import (
	"encoding/binary"
	"slices"
	"sort"

	"github.com/dwarfdump/dwarfdump/internal/base/work"
	"github.com/dwarfdump/dwarfdump/internal/decode/line"
	"github.com/dwarfdump/dwarfdump/internal/decode/wire"
	"github.com/dwarfdump/dwarfdump/internal/meaning/addrspace"
	"github.com/dwarfdump/dwarfdump/internal/meaning/spans"
)

// This file puts the sequences of a line table in order. LineReader.SeekPC reads rows until one lies
// past its address, so the table must start with sequences that are sorted and do not overlap. Where live
// sequences overlap, as when the linker folded equal functions into one, the rows that the queries do
// not use go at the end. LineReader.Next still gives those rows, and SeekPC stops short of them.

// A lineProgram is the opcodes of a line table, with a list of the runs that they make. A run is a
// sequence, or a part of one in which the addresses never decrease.
type lineProgram struct {
	line.Outline
	table  *line.Table
	isaBit uint64 // the bit that marks Thumb or microMIPS code, or 0. It is cleared in every address
}

// appendOrdered appends a program that has only the live runs, with all their rows, in the order that SeekPC needs. It returns
// false if the original is right as it is, or cannot be rewritten. It moves whole sequences if it can, and
// otherwise encodes the rows anew. addrSize is what debug/dwarf takes the size of an address to be.
func (p *lineProgram) appendOrdered(
	m *work.Meter, opcodes []byte, live []line.Run, addrSize uint8,
) (_ []byte, changed bool, err error) {
	// Sequences can be moved as bytes only if every address in them has the size that debug/dwarf expects.
	movable := !p.Irregular && p.AddressSizes&^(1<<addrSize) == 0
	lacksRow := func(run line.Run) bool { return run.First.Added }
	if len(p.Runs) == 0 || movable && len(live) == len(p.Runs) && inOrder(live) && !slices.ContainsFunc(live, lacksRow) {
		return nil, false, nil
	}
	parts := arrange(live)
	movable = movable && !slices.ContainsFunc(parts, func(s spans.Span) bool {
		run := &live[s.Item]
		return run.End == 0 || s.Low != run.First.Address || s.High != run.High
	})
	if movable { // a sequence starts from a reset state, so its bytes mean the same anywhere
		w, initial := p.writer(opcodes, addrSize), p.table.InitialRow()
		for _, s := range parts {
			run := &live[s.Item]
			if run.First.Added {
				w.start(run.First.Address)
				w.row(run.First)
				w.position(initial.File, initial.Line) // as the sequence's own opcodes expect
			}
			w.out = append(w.out, p.table.Section.Data[run.Start:run.End]...)
		}
		return w.out, true, nil
	}
	if p.table.OpcodeBase <= line.OpNegateStmt || addrSize > 8 {
		return nil, false, nil // the table lacks opcodes that encode needs, though every version of DWARF has them
	}
	opcodes, err = p.encode(m, opcodes, live, parts, addrSize)
	return opcodes, err == nil, err
}

// inOrder reports whether each run starts at or after the end of the one before.
func inOrder(runs []line.Run) bool {
	for i := 1; i < len(runs); i++ {
		if runs[i].First.Address < runs[i-1].High {
			return false
		}
	}
	return true
}

// arrange cuts the runs into parts, in the order in which they are written. First come the parts in which
// the queries find rows, by address. Then come the other parts, which overlap those, and the empty runs. Each
// Item is an index in runs.
func arrange(runs []line.Run) []spans.Span {
	parts := spans.Flatten(spans.ByPreference(addrspace.RunSpans(runs)))
	usedParts := make([][]spans.Span, len(runs)) // by run
	for i, s := range parts {
		if usedParts[s.Item] == nil {
			usedParts[s.Item] = parts[i : i+1 : i+1]
		} else {
			usedParts[s.Item] = append(usedParts[s.Item], s)
		}
	}
	for i := range runs {
		s := spans.Span{Low: runs[i].First.Address, High: runs[i].High, Item: i}
		if s.Low == s.High {
			parts = append(parts, s)
		}
		parts = spans.AppendOutside(parts, s, usedParts[i])
	}
	return parts
}

// encode writes each part of a run as a sequence of its own.
func (p *lineProgram) encode(
	m *work.Meter, opcodes []byte, runs []line.Run, parts []spans.Span, addrSize uint8,
) ([]byte, error) {
	const rowCost = 64
	last := p.Runs[len(p.Runs)-1]
	if err := m.Spend(int64(last.Index+last.Rows)*rowCost, "line tables"); err != nil {
		return nil, err
	}
	w := p.writer(opcodes, addrSize)
	var rows []line.Row
	var in line.Instruction
	machine := p.table.Rows()
	for machine.Step(&in) {
		switch {
		case in.Emitted:
			rows = append(rows, machine.Row)
			rows[len(rows)-1].Address &^= p.isaBit
		case in.Opcode == line.OpExtended && in.Extended == line.ExtDefineFile && p.table.Version < 5:
			w.out = append(w.out, p.table.Section.Data[in.Offset:in.End]...) // ahead of every row and in the same order, so that file numbers stay
		}
	}
	if err := machine.Err(); err != nil { // damage in the operands of DW_LNE_define_file, which were skipped when the runs were listed
		return nil, err
	}
	for _, s := range parts {
		run := &runs[s.Item]
		w.sequence(rows[run.Index:][:run.Rows], s)
	}
	return w.out, nil
}

// A rowWriter encodes rows as the opcodes of a line number program.
type rowWriter struct {
	byteOrder
	table    *line.Table
	addrSize uint8
	out      []byte
	state    line.Row // the registers that the opcodes so far leave
}

func (p *lineProgram) writer(opcodes []byte, addrSize uint8) rowWriter {
	return rowWriter{byteOrder: byteOrder{p.table.Section.BigEndian}, table: p.table, addrSize: addrSize, out: opcodes}
}

// start begins a sequence at address.
func (w *rowWriter) start(address uint64) {
	w.state = w.table.InitialRow()
	w.setAddress(address)
}

// sequence writes those rows of a run that describe the addresses of part, as one sequence. If part starts
// or ends between two rows, it adds a row there.
func (w *rowWriter) sequence(rows []line.Row, part spans.Span) {
	end := rows[len(rows)-1]
	from := sort.Search(len(rows), func(i int) bool { return rows[i].Address >= part.Low })
	w.start(part.Low)
	if rows[from].Address > part.Low {
		row := rows[from-1]
		row.Address = part.Low
		w.row(row)
	}
	for _, row := range rows[from:] {
		if row.EndSequence || row.Address >= part.High && part.High < end.Address {
			break
		}
		w.row(row)
	}
	if part.High < end.Address || !end.EndSequence {
		end = w.state
		end.Address, end.EndSequence = part.High, true
	}
	w.row(end)
}

func (w *rowWriter) row(row line.Row) {
	w.advance(row)
	w.position(row.File, row.Line)
	w.set(line.OpSetColumn, row.Column, w.state.Column)
	w.set(line.OpSetISA, row.ISA, w.state.ISA)
	w.flag(line.OpNegateStmt, row.IsStmt != w.state.IsStmt)
	w.flag(line.OpSetBasicBlock, row.BasicBlock)
	w.flag(line.OpSetPrologueEnd, row.PrologueEnd)
	w.flag(line.OpSetEpilogueBegin, row.EpilogueBegin)
	if row.Discriminator != 0 {
		w.extended(line.ExtSetDiscriminator, binary.AppendUvarint(make([]byte, 0, binary.MaxVarintLen32), uint64(row.Discriminator)))
	}
	if row.EndSequence {
		w.extended(line.ExtEndSequence, nil)
	} else {
		w.out = append(w.out, line.OpCopy)
	}
	row.Discriminator, row.BasicBlock, row.PrologueEnd, row.EpilogueBegin = 0, false, false, false
	w.state = row
}

// position writes the opcodes that set the file and the line.
func (w *rowWriter) position(file, number uint32) {
	if number != w.state.Line {
		w.out = wire.AppendSLEB(append(w.out, line.OpAdvanceLine), int64(number)-int64(w.state.Line))
	}
	w.set(line.OpSetFile, file, w.state.File)
}

// advance writes the opcode that moves the address and op_index to those of a row (DWARF 5, section
// 6.2.5.1).
func (w *rowWriter) advance(to line.Row) {
	distance, step := to.Address-w.state.Address, uint64(w.table.MinInstLength)
	if step == 0 || distance%step != 0 {
		w.setAddress(to.Address)
		return
	}
	operations := distance/step*uint64(max(w.table.MaxOpsPerInst, 1)) + uint64(to.OpIndex)
	if from := uint64(w.state.OpIndex); operations > from {
		w.out = binary.AppendUvarint(append(w.out, line.OpAdvancePC), operations-from)
	}
}

func (w *rowWriter) setAddress(address uint64) {
	w.extended(line.ExtSetAddress, w.append(make([]byte, 0, 8), address, w.addrSize))
	w.state.Address = address
}

// set writes an opcode that sets a register, unless the register has that value already.
func (w *rowWriter) set(opcode byte, value, old uint32) {
	if value != old {
		w.out = binary.AppendUvarint(append(w.out, opcode), uint64(value))
	}
}

func (w *rowWriter) flag(opcode byte, wanted bool) {
	if wanted {
		w.out = append(w.out, opcode)
	}
}

func (w *rowWriter) extended(opcode byte, operand []byte) {
	w.out = append(append(w.out, line.OpExtended, byte(1+len(operand)), opcode), operand...)
}

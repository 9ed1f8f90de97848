package sections

import (
	"github.com/dwarfdump/dwarfdump/internal/base/text"
	"github.com/dwarfdump/dwarfdump/internal/decode/line"
)

const (
	rowTitles = "Address            Line   Column File   ISA Discriminator OpIndex Flags\n"
	rowRule   = "------------------ ------ ------ ------ --- ------------- ------- -------------\n"
	rowIndent = "            " // precedes each row in a verbose dump
	// plainColumns is the text of an ISA, a discriminator and an op_index that are all 0, as in nearly
	// every row.
	plainColumns = "   0             0       0 "
)

// appendColumn appends v in decimal, padded on the left to width.
func appendColumn(b []byte, v uint64, width int) []byte {
	length := 1
	for rest := v; rest >= 10; rest /= 10 {
		length++
	}
	return text.AppendUint(text.AppendSpaces(b, width-length), v)
}

// appendColumn6 appends a space, and then v in a column of width 6. It is a faster appendColumn for the line,
// the column and the file, which every row has.
func appendColumn6(b []byte, v uint32) []byte {
	if v > 999999 {
		return text.AppendUint(append(b, ' '), uint64(v))
	}
	b = append(b, "      0"...)
	for i := len(b) - 1; v != 0; i, v = i-1, v/10 {
		b[i] = '0' + byte(v%10)
	}
	return b
}

func appendRow(b []byte, r *line.Row) []byte {
	b = text.AppendHex(b, r.Address, 16)
	b = appendColumn6(appendColumn6(appendColumn6(b, r.Line), r.Column), r.File)
	if r.ISA|r.Discriminator|uint32(r.OpIndex) == 0 {
		b = append(b, plainColumns...)
	} else {
		b = appendColumn(append(b, ' '), uint64(r.ISA), 3)
		b = appendColumn(append(b, ' '), uint64(r.Discriminator), 13)
		b = append(appendColumn(append(b, ' '), uint64(r.OpIndex), 7), ' ')
	}
	if r.IsStmt {
		b = append(b, " is_stmt"...)
	}
	if r.BasicBlock {
		b = append(b, " basic_block"...)
	}
	if r.PrologueEnd {
		b = append(b, " prologue_end"...)
	}
	if r.EpilogueBegin {
		b = append(b, " epilogue_begin"...)
	}
	if r.EndSequence {
		b = append(b, " end_sequence"...)
	}
	return append(b, '\n')
}

func printRows(w *text.Writer, t *line.Table) error {
	w.String("\n" + rowTitles + rowRule)
	rows := t.Rows()
	for rows.Next() && w.Spill() {
		if !rows.Tombstoned {
			w.Buf = appendRow(w.Buf, &rows.Row)
		}
	}
	return rows.Err()
}

// printProgram prints each instruction of a line program, and under it the row that the instruction adds
// to the table, if any.
func printProgram(w *text.Writer, t *line.Table) error {
	w.String("\n" + rowIndent + rowTitles + rowIndent + rowRule)
	var in line.Instruction
	rows := t.Rows()
	for rows.Step(&in) && w.Spill() {
		printOffset(w, in.Offset)
		w.Digits(uint64(in.Opcode), 2)
		w.Byte(' ')
		switch {
		case in.Opcode == line.OpExtended:
			printExtended(w, &in)
		case in.Opcode >= t.OpcodeBase:
			w.String("address += ")
			w.Uint(rows.Address - in.Before.Address)
			w.String(",  line += ")
			w.Int(int64(int32(rows.Line - in.Before.Line)))
			w.String(",  op-index += ")
			w.Int(int64(rows.OpIndex) - int64(in.Before.OpIndex))
		case int(in.Opcode) < len(standardOpcodeNames):
			printStandard(w, &in, &rows.Row)
		default:
			printVendor(w, t, &in)
		}
		if w.Byte('\n'); in.Emitted && !rows.Tombstoned {
			w.Buf = appendRow(append(w.Buf, rowIndent...), &rows.Row)
		}
	}
	return rows.Err()
}

func printStandard(w *text.Writer, in *line.Instruction, after *line.Row) {
	w.String(standardOpcodeNames[in.Opcode])
	advance, opAdvance := after.Address-in.Before.Address, int(after.OpIndex)-int(in.Before.OpIndex)
	switch in.Opcode {
	case line.OpAdvancePC:
		w.Printf(" (addr += %d, op-index += %d)", advance, opAdvance)
	case line.OpConstAddPC:
		w.Printf(" (addr += 0x%016x, op-index += %d)", advance, opAdvance)
	case line.OpFixedAdvancePC:
		w.Printf(" (addr += 0x%04x, op-index = 0)", advance)
	case line.OpAdvanceLine:
		printOperand(w, uint64(after.Line))
	case line.OpSetFile, line.OpSetColumn, line.OpSetISA:
		printOperand(w, in.Operand)
	}
}

func printOperand(w *text.Writer, v uint64) {
	w.String(" (")
	w.Uint(v)
	w.Byte(')')
}

func printExtended(w *text.Writer, in *line.Instruction) {
	switch {
	case in.Length == 0:
		w.String("Badly formed extended line op (length 0)")
	case in.Extended == line.ExtEndSequence:
		w.String("DW_LNE_end_sequence")
	case in.Extended == line.ExtSetAddress:
		w.Printf("DW_LNE_set_address (0x%0*x)", digits(uint8(in.Length-1)), in.Operand)
	case in.Extended == line.ExtDefineFile:
		w.String("DW_LNE_define_file (")
		w.Safe(in.File.Name)
		w.Printf(", dir=%d, mod_time=(0x%016x), length=%d)", in.File.Dir, in.File.ModTime, in.File.Size)
	case in.Extended == line.ExtSetDiscriminator:
		w.String("DW_LNE_set_discriminator")
		printOperand(w, in.Operand)
	default:
		w.Printf("Unrecognized extended op 0x%02x length %d", in.Extended, in.Length)
	}
}

func printVendor(w *text.Writer, t *line.Table, in *line.Instruction) {
	w.String("Unrecognized standard opcode")
	separator := " (operands: "
	for c := t.Section.Range(in.Operands, in.End); c.More(); separator = ", " {
		w.String(separator)
		w.Hex(c.ULEB(), 16)
	}
	if in.Operands < in.End {
		w.Byte(')')
	}
}

package sections

import (
	"sync"

	"github.com/dwarfdump/dwarfdump/internal/decode/line"
	"github.com/dwarfdump/dwarfdump/internal/text"
)

// printLineJSON prints a record for the table's header, and then one for each row.
func printLineJSON(w *text.Writer, t *line.Table, compDir []byte) error {
	printLineHeaderJSON(w, t, compDir)
	rows, ends := t.Rows(), commonRowEnds()
	head := text.Prepare(func(r *text.Record) {
		r.Word("kind", "line_row")
		r.Hex("table", t.Offset, 8)
	})
	for rows.Next() && w.Spill() {
		if rows.Dead {
			continue
		}
		r := w.Record()
		r.Prepared(text.Element, head)
		r.Hex("address", rows.Address, 1)
		r.Uint("file", uint64(rows.File))
		r.Uint("line", uint64(rows.Line))
		marked := rows.BasicBlock || rows.PrologueEnd || rows.EpilogueBegin || rows.EndSequence
		switch {
		case marked || rows.Discriminator != 0 || rows.ISA != 0 || rows.OpIndex != 0 || rows.Column >= commonColumns:
			printRowEnd(&r, &rows.Row)
		case rows.IsStmt:
			r.Prepared(text.Element, ends.statement[rows.Column])
		default:
			r.Prepared(text.Element, ends.plain[rows.Column])
		}
		r.End()
	}
	return rows.Err()
}

const commonColumns = 160

// rowEnds holds what printRowEnd writes for nearly every row, by column.
type rowEnds struct{ plain, statement [commonColumns][]byte }

var commonRowEnds = sync.OnceValue(func() *rowEnds {
	ends := new(rowEnds)
	for row := (line.Row{}); row.Column < commonColumns; row.Column++ {
		write := func(r *text.Record) { printRowEnd(r, &row) }
		row.IsStmt = false
		ends.plain[row.Column] = text.Prepare(write)
		row.IsStmt = true
		ends.statement[row.Column] = text.Prepare(write)
	}
	return ends
})

func printRowEnd(r *text.Record, row *line.Row) {
	r.Uint("column", uint64(row.Column))
	r.Uint("discriminator", uint64(row.Discriminator))
	r.Uint("isa", uint64(row.ISA))
	r.Uint("op_index", uint64(row.OpIndex))
	r.Bool("is_stmt", row.IsStmt)
	r.Bool("basic_block", row.BasicBlock)
	r.Bool("prologue_end", row.PrologueEnd)
	r.Bool("epilogue_begin", row.EpilogueBegin)
	r.Bool("end_sequence", row.EndSequence)
}

func printLineHeaderJSON(w *text.Writer, t *line.Table, compDir []byte) {
	r := w.Record()
	r.Word("kind", "line_table")
	r.String("section", t.Section.Name)
	r.Hex("offset", t.Offset, 8)
	r.Uint("version", uint64(t.Version))
	r.Word("format", formatName(t.OffsetSize))
	open := func(i int, name []byte) {
		r.Object(text.Element)
		r.Uint("index", uint64(i)+t.FirstIndex())
		r.Text("name", name)
		w.Spill()
	}
	r.List("directories")
	for i := range t.Dirs {
		open(i, t.Dirs[i].Name)
		r.EndObject()
	}
	r.EndList()
	r.List("files")
	for i := range t.Files {
		f := &t.Files[i]
		open(i, f.Name)
		r.Uint("directory", f.Dir)
		if path, ok := t.Path(uint64(i)+t.FirstIndex(), compDir); ok {
			r.String("path", path)
		}
		if t.HasMD5 {
			r.Bytes("md5", f.Extra.MD5[:])
		}
		if t.HasSource && len(f.Extra.Source) > 0 {
			r.Text("source", f.Extra.Source)
		}
		r.EndObject()
	}
	r.EndList()
	r.End()
}

package sections

import (
	"fmt"
	"strconv"

	"github.com/dwarfdump/dwarfdump/internal/base/text"
	"github.com/dwarfdump/dwarfdump/internal/decode/constnames"
	"github.com/dwarfdump/dwarfdump/internal/decode/line"
)

// printLineJSON prints a record for the table's header, and then one for each row.
func printLineJSON(w *text.Writer, t *line.Table, compDir []byte) error {
	printLineHeaderJSON(w, t, compDir)
	head := fmt.Sprintf(`{"kind":"line_row","table":"0x%08x"`, t.Offset)
	rows := t.Rows()
	for rows.Next() && w.Spill() {
		if !rows.Tombstoned {
			w.Buf = appendRowJSON(append(w.Buf, head...), &rows.Row)
		}
	}
	return rows.Err()
}

// appendRowJSON appends the fields of a row, and ends its record. It writes the JSON by hand: the fields
// need no escaping, and text.Record would make the whole dump a third slower.
func appendRowJSON(b []byte, r *line.Row) []byte {
	b = text.AppendDigits(append(b, `,"address":"0x`...), r.Address, 1)
	b = text.AppendUint(append(b, `","file":`...), uint64(r.File))
	b = text.AppendUint(append(b, `,"line":`...), uint64(r.Line))
	b = text.AppendUint(append(b, `,"column":`...), uint64(r.Column))
	b = text.AppendUint(append(b, `,"discriminator":`...), uint64(r.Discriminator))
	b = text.AppendUint(append(b, `,"isa":`...), uint64(r.ISA))
	b = text.AppendUint(append(b, `,"op_index":`...), uint64(r.OpIndex))
	b = strconv.AppendBool(append(b, `,"is_stmt":`...), r.IsStmt)
	if !r.BasicBlock && !r.PrologueEnd && !r.EpilogueBegin && !r.EndSequence { // as in nearly every row
		const unmarked = `,"basic_block":false,"prologue_end":false,"epilogue_begin":false,"end_sequence":false}`
		return append(b, unmarked+"\n"...)
	}
	b = strconv.AppendBool(append(b, `,"basic_block":`...), r.BasicBlock)
	b = strconv.AppendBool(append(b, `,"prologue_end":`...), r.PrologueEnd)
	b = strconv.AppendBool(append(b, `,"epilogue_begin":`...), r.EpilogueBegin)
	b = strconv.AppendBool(append(b, `,"end_sequence":`...), r.EndSequence)
	return append(b, "}\n"...)
}

func printLineHeaderJSON(w *text.Writer, t *line.Table, compDir []byte) {
	r := w.Record()
	r.Word("kind", "line_table")
	r.String("section", t.Section.Name)
	r.Hex("offset", t.Offset, 8)
	r.Uint("version", uint64(t.Version))
	r.Word("format", constnames.Format(t.OffsetSize))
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

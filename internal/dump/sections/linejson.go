package sections

import (
	"strconv"

	"github.com/dwarfdump/dwarfdump/internal/decode/line"
	"github.com/dwarfdump/dwarfdump/internal/text"
)

// printLineJSON prints a record for the table's header, and then one for each row.
func printLineJSON(w *text.Writer, t *line.Table, compDir []byte) error {
	w.Printf(`{"kind":"line_table","section":"%s","offset":"0x%08x","version":%d,"format":"%s","directories":[`,
		t.Section.Name, t.Offset, t.Version, formatName(t.OffsetSize))
	open := func(i int, name []byte) {
		if i > 0 {
			w.Byte(',')
		}
		w.String(`{"index":`)
		w.Uint(uint64(i) + t.FirstIndex())
		w.String(`,"name":`)
		w.JSON(name)
		w.Spill()
	}
	for i := range t.Dirs {
		open(i, t.Dirs[i].Name)
		w.Byte('}')
	}
	w.String(`],"files":[`)
	for i := range t.Files {
		f := &t.Files[i]
		open(i, f.Name)
		w.String(`,"directory":`)
		w.Uint(f.Dir)
		if path, ok := t.Path(uint64(i)+t.FirstIndex(), compDir); ok {
			w.String(`,"path":`)
			w.JSON([]byte(path))
		}
		if t.HasMD5 {
			w.Printf(`,"md5":"%x"`, f.Extra.MD5)
		}
		if t.HasSource && len(f.Extra.Source) > 0 {
			w.String(`,"source":`)
			w.JSON(f.Extra.Source)
		}
		w.Byte('}')
	}
	w.String("]}\n")

	start := append(text.AppendHex([]byte(`{"kind":"line_row","table":"`), t.Offset, 8), `","address":"`...)
	rows := t.Rows()
	for rows.Next() && w.Spill() {
		if !rows.Dead {
			w.Buf = appendRowJSON(append(w.Buf, start...), &rows.Row)
		}
	}
	return rows.Err()
}

func appendRowJSON(b []byte, r *line.Row) []byte {
	b = text.AppendHex(b, r.Address, 1)
	b = text.AppendUint(append(b, `","file":`...), uint64(r.File))
	b = text.AppendUint(append(b, `,"line":`...), uint64(r.Line))
	b = text.AppendUint(append(b, `,"column":`...), uint64(r.Column))
	b = text.AppendUint(append(b, `,"discriminator":`...), uint64(r.Discriminator))
	b = text.AppendUint(append(b, `,"isa":`...), uint64(r.ISA))
	b = text.AppendUint(append(b, `,"op_index":`...), uint64(r.OpIndex))
	b = strconv.AppendBool(append(b, `,"is_stmt":`...), r.IsStmt)
	b = strconv.AppendBool(append(b, `,"basic_block":`...), r.BasicBlock)
	b = strconv.AppendBool(append(b, `,"prologue_end":`...), r.PrologueEnd)
	b = strconv.AppendBool(append(b, `,"epilogue_begin":`...), r.EpilogueBegin)
	b = strconv.AppendBool(append(b, `,"end_sequence":`...), r.EndSequence)
	return append(b, "}\n"...)
}

package sections

import (
	"iter"

	"github.com/dwarfdump/dwarfdump/internal/base/text"
	"github.com/dwarfdump/dwarfdump/internal/decode/line"
	"github.com/dwarfdump/dwarfdump/internal/decode/wire"
	"github.com/dwarfdump/dwarfdump/internal/program"
)

// batchSize is how many bytes of line tables one goroutine formats at a time. Their text is about 20 times
// as large.
const batchSize = 16 << 10

// lineTables yields the offset of each line table. A table with a damaged length is the last one, since
// nothing says where the next would start.
func lineTables(s *wire.Section) iter.Seq[uint64] {
	return func(yield func(uint64) bool) {
		for c := s.At(0); c.More(); {
			off := c.Pos()
			body, _ := c.Contribution()
			if padding := body.Len() == 0 && c.Err() == nil; !padding && !yield(off) {
				return
			}
		}
	}
}

func lineOwners(set *program.SectionSet) *ownerIndex {
	return &ownerIndex{set: set, tableOf: (*program.Unit).LinesOffset}
}

func (d *dumper) printLines(s *wire.Section) {
	batches := func(yield func([]uint64) bool) {
		var batch []uint64
		for off := range lineTables(s) {
			if len(batch) > 0 && off-batch[0] >= batchSize {
				if !yield(batch) {
					return
				}
				batch = nil
			}
			if d.offset == nil || *d.offset == off {
				batch = append(batch, off)
			}
		}
		yield(batch)
	}
	owners := lineOwners(d.set)
	text.InOrder(d.w, batches, func(w *text.Writer) func([]uint64) {
		return func(batch []uint64) {
			for _, off := range batch {
				d.printLineTable(w, s, &ownedTable{owners, off})
			}
		}
	})
}

func (d *dumper) printLineTable(w *text.Writer, s *wire.Section, table *ownedTable) {
	t, err := line.Read(s, table.offset, 0, table)
	if d.request.JSON {
		if err == nil {
			err = printLineJSON(w, t, table.compDir(w))
		}
		w.Warn(err)
		return
	}
	w.Printf("debug_line[0x%08x]\n", table.offset)
	if err == nil {
		printLineHeader(w, t, d.request.Verbose)
		switch {
		case t.Program == t.End:
		case d.request.Verbose:
			err = printProgram(w, t)
		default:
			err = printRows(w, t)
		}
	}
	w.Warn(err)
	w.Byte('\n')
}

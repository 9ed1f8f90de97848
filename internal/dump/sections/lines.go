package sections

import (
	"debug/dwarf"
	"iter"
	"maps"
	"slices"

	"github.com/dwarfdump/dwarfdump/internal/base/text"
	"github.com/dwarfdump/dwarfdump/internal/base/work"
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

// Sources prints the paths of p's source files, sorted and without repeats: the files in its line tables, and the
// names of units that have no line table. If json is set, each path is a record with the key "path".
func Sources(w *text.Writer, p *program.Program, json bool) {
	paths := map[string]bool{}
	for _, m := range p.Modules {
		collectSources(w, m.Sections, paths)
		collectUnitNames(w, m.Sections, paths)
	}
	for _, path := range slices.Sorted(maps.Keys(paths)) {
		if json {
			r := w.Record()
			r.String("path", path)
			r.End()
		} else {
			w.String(text.Safe(path) + "\n")
		}
		if !w.Spill() {
			return
		}
	}
}

func collectSources(w *text.Writer, set *program.SectionSet, paths map[string]bool) {
	s, err := set.Line.Load()
	if err != nil {
		w.Warn(err)
		return
	}
	owners := lineOwners(set)
	for off := range lineTables(s) {
		owned := &ownedTable{owners, off}
		t, err := line.Read(s, off, 0, owned)
		if err != nil {
			w.Warn(err)
			continue
		}
		dir := owned.compDir(w)
		for file := t.FirstIndex(); t.File(file) != nil; file++ {
			if path, ok := t.Path(file, dir); ok {
				paths[path] = true
			} else {
				w.Warn(s.Errorf(off, "file %d lies in a directory that the table lacks", file))
			}
		}
	}
}

// collectUnitNames adds to paths the source file of each compile unit that has no line table.
func collectUnitNames(w *text.Writer, set *program.SectionSet, paths map[string]bool) {
	units, err := set.Units()
	w.Warn(err)
	for _, u := range units {
		root, err := u.Root()
		w.Warn(err)
		if err != nil || u.IsTypeUnit() || root.Has(dwarf.AttrStmtList) {
			continue
		}
		name, nameErr := root.String(dwarf.AttrName)
		dir, dirErr := root.String(dwarf.AttrCompDir)
		w.Warn(work.WorstError(nameErr, dirErr))
		if len(name) > 0 {
			paths[line.Join(dir, name)] = true
		}
	}
}

package sections

import (
	"debug/dwarf"
	"maps"
	"slices"

	"github.com/dwarfdump/dwarfdump/internal/base/text"
	"github.com/dwarfdump/dwarfdump/internal/base/work"
	"github.com/dwarfdump/dwarfdump/internal/decode/line"
	"github.com/dwarfdump/dwarfdump/internal/program"
)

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

package addresses

import (
	"debug/dwarf"
	"math"

	"github.com/dwarfdump/dwarfdump/internal/base/work"
	"github.com/dwarfdump/dwarfdump/internal/decode/die"
	"github.com/dwarfdump/dwarfdump/internal/decode/line"
	"github.com/dwarfdump/dwarfdump/internal/program"
)

// readOthers finds the code of the source's lines that the rows marked is_stmt do not show: the other rows,
// and inlined calls. A frame can name a line that has only such code, so that line must have an address too.
func (s *Source) readOthers(m *work.Meter) (starts, error) {
	if len(s.units) == 0 {
		return nil, nil
	}
	parts := make([]starts, len(s.units))
	err := scan(m, s.units, func(i int) (err error) {
		u, matches := s.units[i], s.matches[i]
		if matches == nil {
			return nil
		}
		var last line.Row
		err = u.eachRow(m, func(row *line.Row) {
			if !row.IsStmt && isInMatchingFile(matches, row) && (row.Line != last.Line || row.File != last.File) {
				parts[i] = append(parts[i], start{row.Line, row.Address})
			}
			last = *row
		})
		if err == nil && u.main != nil {
			parts[i], err = u.appendCalls(m, parts[i], matches)
		}
		return err
	})
	if err != nil {
		return nil, err
	}
	all := joinStarts(parts)
	return all, s.units[0].module.index.keep(m, startCost*len(all), "line tables")
}

// callSkim reads DW_AT_call_file of each inlined call.
var callSkim = program.NewSkim(func(a *die.Abbrev, attr dwarf.Attr) bool {
	return a.Tag == dwarf.TagInlinedSubroutine && attr == dwarf.AttrCallFile
})

// appendCalls appends the line and the lowest address of each inlined call that is written in a wanted file.
// matches says, for each file number, whether the file is wanted.
func (u *unit) appendCalls(m *work.Meter, dst starts, matches []bool) (starts, error) {
	entries, err := u.entries()
	if err != nil {
		return nil, err
	}
	defer u.release()
	var ranges []program.Range
	for pick, err := range callSkim.Of(entries) {
		if err != nil {
			return nil, err
		}
		if pick.Uint >= uint64(len(matches)) || !matches[pick.Uint] {
			continue
		}
		call, err := entries.EntryAt(pick.Entry)
		if err == nil {
			ranges, err = u.module.index.appendCode(m, ranges[:0], call)
		}
		if err != nil {
			return nil, err
		}
		if line, _ := call.Constant(dwarf.AttrCallLine); line != 0 && len(ranges) > 0 {
			dst = append(dst, start{uint32(min(line, math.MaxUint32)), sorted(ranges)[0].Low})
		}
	}
	return dst, nil
}

// appendCode appends the live ranges of an inlined call. If it has none, appendCode takes those of the first
// call inside it that has any: a compiler may give code to an inner call and not to the call that holds
// it, and both have a frame there.
func (x *Index) appendCode(m *work.Meter, dst []program.Range, call program.Entry) ([]program.Range, error) {
	w, err := call.Unit.WalkFrom(call.Offset)
	for err == nil && len(dst) == 0 && w.Next() && (w.Depth > 0 || w.Offset == call.Offset) {
		err = m.Spend(1, "inlined calls")
		if e := (program.Entry{Entry: w.Entry, Unit: call.Unit}); err == nil && e.Tag() == dwarf.TagInlinedSubroutine {
			dst, err = x.AppendRanges(m, dst, e)
		}
	}
	return dst, work.WorstError(err, w.Err())
}

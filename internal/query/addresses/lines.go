package addresses

import (
	"slices"
	"sort"
	"sync"

	"github.com/dwarfdump/dwarfdump/internal/decode/line"
	"github.com/dwarfdump/dwarfdump/internal/meaning/spans"
	"github.com/dwarfdump/dwarfdump/internal/work"
)

// rowsPerMark trades memory against the rows that a query decodes again.
const rowsPerMark = 16

// sequences index a line number program. They keep no rows, only marks from which to run it on.
type sequences struct {
	spans spans.Table
	first []int // for each sequence its first mark, and then the number of marks
	marks []mark
	err   error // why the program ends early
}

// A mark is the state machine just after a row.
type mark struct {
	row line.Row
	pos uint64
}

func (u *unit) lines() (*line.Table, error) {
	if u.main == nil {
		return u.table, nil
	}
	if u.main.Image.Line.Size == 0 { // removed, though the units still point at it
		return nil, nil
	}
	return u.main.Lines()
}

func (u *unit) linesOffset() (off uint64, ok bool) {
	if u.main == nil {
		return u.table.Offset, true
	}
	return u.main.LinesOffset()
}

// sharedSequences runs a line table once, however many units name it.
func (u *unit) sharedSequences() (*sequences, error) {
	off, ok := u.linesOffset()
	if !ok {
		return u.readSequences()
	}
	shared, _ := u.module.sequences.LoadOrStore(off, new(work.Lazy[*sequences]))
	return shared.(*work.Lazy[*sequences]).Get(u.readSequences)
}

// markDrafts are reused, so that a unit's marks cost one allocation of exact size.
var markDrafts = sync.Pool{New: func() any { return new([]mark) }}

func (u *unit) readSequences() (*sequences, error) {
	s := &sequences{}
	table, err := u.lines()
	if table == nil || err != nil {
		return s, err
	}
	const overlap = 8
	if u.module.linesRun.Add(table.End-table.Program) > overlap*table.Section.Size() {
		return nil, table.Section.Errorf(table.Offset, "the line tables overlap many times over")
	}
	draft := markDrafts.Get().(*[]mark)
	defer markDrafts.Put(draft)
	s.marks = (*draft)[:0]
	var (
		covered []spans.Span
		start   int    // the first mark of the open sequence
		count   int    // its rows
		last    uint64 // its highest address
		dead    bool
	)
	finish := func() {
		if count == 0 {
			return
		}
		if first := &s.marks[start].row; !first.Dead && u.module.live(first.Address, last) {
			covered = append(covered, spans.Span{Low: first.Address, High: last, Item: len(s.first)})
			s.first, start = append(s.first, start), len(s.marks)
		}
		s.marks, count = s.marks[:start], 0
	}
	rows := table.Rows()
	for rows.Next() {
		// Addresses may only rise within a sequence. Where they fall, what follows stands alone.
		if rows.Address < last || rows.Dead != dead {
			finish()
		}
		dead = rows.Dead
		if count%rowsPerMark == 0 {
			s.marks = append(s.marks, mark{rows.Row, rows.Pos()})
		}
		if count, last = count+1, rows.Address; rows.EndSequence {
			finish()
		}
	}
	finish()
	*draft, s.marks = s.marks, slices.Clone(s.marks)
	s.first, s.spans, s.err = append(s.first, len(s.marks)), spans.NewTable(covered), rows.Err()
	return s, nil
}

// resume returns the state machine as it was at the mark.
func (m *mark) resume(table *line.Table) line.Rows {
	rows := table.RowsAt(m.pos)
	rows.Row = m.row
	rows.Discriminator, rows.BasicBlock, rows.PrologueEnd, rows.EpilogueBegin = 0, false, false, false
	return rows
}

// rowAt returns the last row at or below addr in the sequence that covers it.
func (u *unit) rowAt(addr uint64) (row line.Row, ok bool, err error) {
	s, err := u.sequences.Get(u.sharedSequences)
	if err != nil {
		return row, false, err
	}
	span, ok := s.spans.Find(addr)
	if !ok {
		return row, false, s.err
	}
	table, err := u.lines()
	if err != nil {
		return row, false, err
	}
	marks := s.marks[s.first[span.Item]:s.first[span.Item+1]]
	from := &marks[sort.Search(len(marks), func(i int) bool { return marks[i].row.Address > addr })-1]
	row = from.row
	for rows := from.resume(table); rows.Next() && rows.Address <= addr; {
		row = rows.Row
	}
	return row, true, nil
}

// path returns the path of a file of the unit's table, or "" if it has no such file.
func (u *unit) path(file uint32) (string, error) {
	u.mu.Lock()
	defer u.mu.Unlock()
	if path, ok := u.paths[file]; ok {
		return path, nil
	}
	table, err := u.lines()
	if table == nil || err != nil {
		return "", err
	}
	dir, err := u.compDir()
	if err != nil {
		return "", err
	}
	if err := u.module.index.checkText(); err != nil {
		return "", err
	}
	path, _ := table.Path(uint64(file), dir)
	u.module.index.textBudget.Add(-int64(len(path)))
	if u.paths == nil {
		u.paths = map[uint32]string{}
	}
	u.paths[file] = path
	return path, nil
}

func (u *unit) compDir() ([]byte, error) {
	if u.main == nil {
		return nil, nil
	}
	dir, err := u.main.CompDir()
	if u.main.Program().Tolerates(err) {
		return nil, nil
	}
	return dir, err
}

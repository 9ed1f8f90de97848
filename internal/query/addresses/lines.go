package addresses

import (
	"iter"
	"math"
	"slices"
	"sort"
	"sync"

	"github.com/dwarfdump/dwarfdump/internal/base/work"
	"github.com/dwarfdump/dwarfdump/internal/decode/line"
	"github.com/dwarfdump/dwarfdump/internal/meaning/addrspace"
	"github.com/dwarfdump/dwarfdump/internal/meaning/spans"
	"github.com/dwarfdump/dwarfdump/internal/program"
)

// sequences is the index of the live part of one line table. It keeps no list of rows. A query finds
// the sequence that holds its address, and runs the line number program on from the nearest mark. A mark
// is the program's state, saved every few rows.
type sequences struct {
	table  *line.Table   // has what is needed to run the program, but may lack the list of files
	runs   []line.Run    // the live sequences; one whose addresses ever decrease is cut there into several
	spans  spans.Table   // each Item is an index in runs
	marks  [][]line.Mark // for each run; the first is at the run's first row
	damage error         // why the program ends early
}

// The bytes that the index keeps for a mark and for a run.
const markCost, runCost = 40, 128

// lines returns the unit's line table with its directories and files, or nil if it has none.
func (u *unit) lines() (*line.Table, error) {
	if u.main == nil {
		return u.table, nil
	}
	if u.main.Sections.Line.Size == 0 { // the section was removed, though the units still point into it
		return nil, nil
	}
	return u.main.Lines()
}

// A header is the part of a line table's header that the index keeps. It is far smaller than the decoded
// list of files.
type header struct {
	parameters *line.Table // without directories and files; nil if the unit has no table
	paths      *line.Paths // reads single paths on demand; nil before version 5, where the whole list is decoded
}

func (u *unit) lineHeader(m *work.Meter) (header, error) {
	return u.header.Get(func() (h header, err error) {
		if _, err := u.Root(); u.main == nil || err != nil {
			return header{parameters: u.table}, err
		}
		off, ok := u.main.LinesOffset()
		if !ok || u.main.Sections.Line.Size == 0 {
			return h, nil
		}
		section, err := u.main.Sections.Line.Load()
		if err != nil {
			return h, err
		}
		if h.parameters, err = u.module.LineParameters(section, off); err != nil || h.parameters.Version < 5 {
			return h, err
		}
		if h.paths, err = h.parameters.Paths(); err != nil || h.paths == nil {
			return h, err
		}
		return h, u.module.index.keep(m, h.paths.Size(), "line tables")
	})
}

// liveSequences returns the index of the unit's line table, which is empty if it has none. Units that name
// the same table share one index, unless they might disagree on which sequences are live.
func (u *unit) liveSequences(m *work.Meter) (*sequences, error) {
	return u.sequences.Get(func() (*sequences, error) {
		h, err := u.lineHeader(m)
		table := h.parameters
		if table == nil || err != nil {
			return &sequences{}, err
		}
		if u.main == nil {
			return u.readSequences(m, table, u.module.BareLiveness())
		}
		liveness, err := u.module.index.Liveness(m, u.main)
		if err != nil {
			return nil, err
		}
		read := func() (*sequences, error) { return u.readSequences(m, table, liveness) }
		if liveness.AddressDecides() {
			return u.module.sequences.Get(table.Offset, read)
		}
		return read()
	})
}

// markDrafts holds the buffers in which runs and marks are collected. Those of live runs are copied out at their exact size.
var markDrafts = sync.Pool{New: func() any { return new(line.Draft) }}

func (u *unit) readSequences(m *work.Meter, table *line.Table, liveness *addrspace.Liveness) (*sequences, error) {
	if err := m.Spend(int64(table.End-table.Program), "line tables"); err != nil {
		return nil, err
	}
	draft := markDrafts.Get().(*line.Draft)
	defer markDrafts.Put(draft)
	outline, damage := table.OutlineWithMarks(u.module.InstructionSetBit(), draft)
	runs, err := liveness.LiveRuns(m, outline.Runs)
	if err != nil {
		return nil, err
	}
	marks, rest, size := make([][]line.Mark, 0, len(runs)), draft.Marks, 0
	for _, run := range outline.Runs {
		count := (run.Rows + line.RowsPerMark - 1) / line.RowsPerMark
		if len(marks) < len(runs) && runs[len(marks)].Index == run.Index { // the run is live
			marks, size = append(marks, slices.Clone(rest[:count])), size+runCost+markCost*(count-1)
		}
		rest = rest[count:]
	}
	s := &sequences{table, runs, spans.NewTable(addrspace.RunSpans(runs)), marks, damage}
	return s, u.module.index.keep(m, size, "line tables")
}

// A rowCursor holds the row that covers an address, and can move on to higher addresses in the same
// sequence.
type rowCursor struct {
	file uint32
	at   Position  // hit.position sets its File, and keeps that for the next row, which is usually in the same file
	next line.Rows // the program, stopped at the following row
	end  uint64    // the address of the following row
}

// seekRow sets c to the row that covers addr. If no live sequence does, it returns false and any damage in
// the table. It lowers limit to the address at which another sequence could take over.
func (u *unit) seekRow(m *work.Meter, addr uint64, c *rowCursor, limit *spans.Limit) (bool, error) {
	s, err := u.liveSequences(m)
	if err != nil {
		return false, err
	}
	span, ok := s.spans.FindUntil(addr, limit)
	if !ok {
		return false, s.damage
	}
	mod, marks := u.module.Module, s.marks[span.Item]
	from := &marks[sort.Search(len(marks)-1, func(i int) bool { return mod.CodeAddress(marks[i+1].Address) > addr })]
	c.next, c.end = s.table.RowsAfter(from), 0
	c.advance(mod, addr)
	return true, nil
}

// advance moves c to the last row at or below addr, which must lie in c's sequence.
func (c *rowCursor) advance(mod *addrspace.Module, addr uint64) {
	for c.end <= addr {
		// Field by field, since a wider load would have to wait for the decoder's narrow stores.
		row := &c.next.Row
		c.at.Line, c.file, c.at.Discriminator, c.at.Column = row.Line, row.File, row.Discriminator, row.Column
		if c.end = math.MaxUint64; c.next.Next() {
			c.end = mod.CodeAddress(c.next.Address)
		}
	}
}

// rowsIn visits the rows of one run that lie in r, given the run's marks. It clears the bit of their
// addresses that marks Thumb or microMIPS code. Each row is overwritten by the next.
func (u *unit) rowsIn(table *line.Table, marks []line.Mark, r program.Range) iter.Seq[*line.Row] {
	mod := u.module.Module
	return func(yield func(*line.Row) bool) {
		i := sort.Search(len(marks), func(i int) bool { return mod.CodeAddress(marks[i].Address) >= r.Low })
		rows := table.RowsAfter(&marks[max(i-1, 0)])
		for {
			stated := rows.Address // a copy of the row would take longer than decoding it
			if rows.Address = mod.CodeAddress(stated); rows.Address >= r.High || rows.Address >= r.Low && !yield(&rows.Row) {
				return
			}
			if rows.Address = stated; !rows.Next() {
				return
			}
		}
	}
}

// path returns the path of the file with that number in the unit's line table, or "" if there is none.
func (u *unit) path(m *work.Meter, file uint32) (string, error) {
	u.mu.Lock()
	defer u.mu.Unlock()
	if path, ok := u.paths[file]; ok {
		return path, nil
	}
	path, err := u.readPath(m, uint64(file))
	if err != nil {
		return "", err
	}
	if u.main != nil {
		path = u.main.SourcePath(path)
	}
	if u.paths == nil {
		u.paths = map[uint32]string{}
	}
	u.paths[file] = path
	return path, u.module.index.keep(m, len(path), "paths")
}

func (u *unit) readPath(m *work.Meter, file uint64) (string, error) {
	h, err := u.lineHeader(m)
	if h.parameters == nil || err != nil {
		return "", err
	}
	var dir []byte
	if u.main != nil {
		// The directory may lie in a companion file that is allowed to be missing.
		if dir, err = u.main.CompDir(); err != nil && !u.main.Program().Tolerates(err) {
			return "", err
		}
	}
	if h.paths != nil {
		return h.paths.Path(file, dir, u.main)
	}
	table, err := u.lines()
	if err != nil {
		return "", err
	}
	path, _ := table.Path(file, dir)
	return path, nil
}

package addresses

import (
	"bytes"
	"cmp"
	"hash/maphash"
	"path"
	"slices"
	"sort"
	"strings"

	"github.com/dwarfdump/dwarfdump/internal/base/work"
	"github.com/dwarfdump/dwarfdump/internal/decode/line"
	"github.com/dwarfdump/dwarfdump/internal/meaning/ownership"
	"github.com/dwarfdump/dwarfdump/internal/program"
)

// A Source holds where the lines of a source file have code. It covers all the files whose paths end in the
// name that was asked for, which are called the matching files.
type Source struct {
	Paths      []string // of the matching files, sorted; empty if no line table lists one
	HasGoTable bool     // Go's own table stood in for line tables

	units      []*unit           // those whose line tables may list a matching file
	matches    [][]bool          // for each unit and file number, whether that file matches; see matchFiles
	statements starts            // the rows that are marked is_stmt
	others     work.Lazy[starts] // the other rows, and inlined calls; see readOthers
}

// starts lists where lines have code, sorted by line and then by address.
type starts []start

type start struct {
	line    uint32
	address uint64
}

// startCost is the size of a start in bytes.
const startCost = 16

func joinStarts(parts []starts) starts {
	all := slices.Concat(parts...)
	slices.SortFunc(all, func(a, b start) int {
		return cmp.Or(cmp.Compare(a.line, b.line), cmp.Compare(a.address, b.address))
	})
	return slices.Compact(all)
}

// split returns the starts of the lines before line, of line itself, and of the lines after it.
func (s starts) split(line uint32) (before, equal, after starts) {
	from := sort.Search(len(s), func(i int) bool { return s[i].line >= line })
	to := sort.Search(len(s), func(i int) bool { return s[i].line > line })
	return s[:from], s[from:to], s[to:]
}

// At returns the addresses at which the statements of a line start, in order. For a line that has none, it
// returns the line's other rows and the calls that were inlined there. The first call for such a line reads
// all the entries of the source's units.
func (s *Source) At(m *work.Meter, line uint32) ([]uint64, error) {
	_, found, _ := s.statements.split(line)
	if len(found) == 0 {
		others, err := s.others.Get(func() (starts, error) { return s.readOthers(m) })
		if err != nil {
			return nil, err
		}
		_, found, _ = others.split(line)
	}
	addresses := make([]uint64, len(found))
	for i, start := range found {
		addresses[i] = start.address
	}
	return addresses, nil
}

// Around returns the nearest lines before and after line that have code, or 0 if there is none. Call it
// after At has found nothing for line.
func (s *Source) Around(line uint32) (below, above uint32) {
	others, _ := s.others.Peek()
	for _, list := range []starts{s.statements, others} {
		before, _, after := list.split(line)
		if len(before) > 0 {
			below = max(below, before[len(before)-1].line)
		}
		if len(after) > 0 && (above == 0 || after[0].line < above) {
			above = after[0].line
		}
	}
	return below, above
}

// A listedTable is a unit with a hash of the base name of each file in its line table. Searching the hashes
// is a hundred times as fast as reading the tables' headers again.
type listedTable struct {
	unit  *unit
	files []uint32
}

var fileSeed = maphash.MakeSeed()

func hashOfBase(name []byte) uint32 {
	name = name[max(len(name)-longestBase, 0):]
	slash := max(bytes.LastIndexByte(name, '/'), bytes.LastIndexByte(name, '\\'))
	return uint32(maphash.Bytes(fileSeed, name[slash+1:]))
}

// listTables reads the header of every line table.
func (x *Index) listTables(m *work.Meter) ([]listedTable, error) {
	units, err := x.codeUnits()
	if err != nil {
		return nil, err
	}
	tables := make([]listedTable, len(units))
	err = scan(m, units, func(i int) (err error) {
		tables[i] = listedTable{unit: units[i]}
		tables[i].files, err = units[i].hashFiles(m)
		return err
	})
	return tables, err
}

func (u *unit) hashFiles(m *work.Meter) ([]uint32, error) {
	if root, err := u.Root(); ownership.BorrowsLines(root) || err != nil {
		return nil, err
	}
	table, err := u.lines()
	if table == nil || err != nil {
		return nil, err
	}
	hashes, size := make([]uint32, 0, len(table.Files)), 0
	for i := table.FirstIndex(); table.File(i) != nil; i++ {
		name := table.File(i).Name
		hashes, size = append(hashes, hashOfBase(name)), size+min(len(name), longestBase)+1
	}
	return hashes, m.Spend(int64(size), "line tables")
}

// longestBase bounds how much of the end of a name is hashed, since any number of files can share one long
// name.
const longestBase = 64

// Source returns the code of the source files whose paths end in the given name. Whole components must match:
// net/tcp.c matches /src/net/tcp.c, and cp.c does not. Source reads the header of every line table once, and
// decodes the rows only of tables that list a matching file.
func (x *Index) Source(m *work.Meter, name string) (*Source, error) {
	name = cleanPath(name)
	r := x.remembered()
	tables, err := r.tables.Get(func() ([]listedTable, error) { return x.listTables(m) })
	if err != nil {
		return nil, err
	}
	return r.sources.Get(name, func() (*Source, int, error) {
		s, err := x.readSource(m, tables, name)
		if err != nil {
			return nil, len(name), err
		}
		size := len(name) + startCost*len(s.statements) + ownership.SpanCost*len(s.units)
		return s, size, m.Spend(int64(size), "line tables")
	})
}

func (x *Index) readSource(m *work.Meter, tables []listedTable, name string) (*Source, error) {
	s := &Source{}
	hash := hashOfBase([]byte(name))
	for _, t := range tables {
		if slices.Contains(t.files, hash) {
			s.units = append(s.units, t.unit)
		}
	}
	s.matches = make([][]bool, len(s.units))
	paths, statements := make([][]string, len(s.units)), make([]starts, len(s.units))
	err := scan(m, s.units, func(i int) (err error) {
		s.matches[i], paths[i], err = s.units[i].matchFiles(m, name)
		if s.matches[i] == nil {
			return err
		}
		return s.units[i].eachRow(m, func(row *line.Row) {
			if row.IsStmt && isInMatchingFile(s.matches[i], row) {
				statements[i] = append(statements[i], start{row.Line, row.Address})
			}
		})
	})
	if err != nil {
		return nil, err
	}
	switch g, err := x.undescribedGo(); {
	case err != nil:
		return nil, err
	case g != nil:
		found, starts, err := g.lines(m, name)
		if err != nil {
			return nil, err
		}
		paths, statements, s.HasGoTable = append(paths, found), append(statements, starts), true
	case x.Program().Err() != nil && !slices.ContainsFunc(tables, func(t listedTable) bool { return len(t.files) > 0 }):
		return nil, x.Program().Err()
	}
	s.Paths = slices.Concat(paths...)
	slices.Sort(s.Paths)
	s.Paths, s.statements = slices.Clone(slices.Compact(s.Paths)), joinStarts(statements)
	return s, nil
}

// isInMatchingFile reports whether a row has a line number, and its file's element of matches is true.
func isInMatchingFile(matches []bool, row *line.Row) bool {
	return row.Line != 0 && uint64(row.File) < uint64(len(matches)) && matches[row.File]
}

// cleanPath cleans a Unix or Windows path, and gives it forward slashes.
func cleanPath(name string) string { return path.Clean(strings.ReplaceAll(name, `\`, "/")) }

// endsIn reports whether suffix is the last components of fullPath. Both must come from cleanPath.
func endsIn(fullPath, suffix string) bool {
	for !strings.HasPrefix(fullPath, "../") && strings.HasPrefix(suffix, "../") { // a leading ../ says nothing of where the file lies
		suffix = suffix[len("../"):]
	}
	rest, ok := strings.CutSuffix(fullPath, suffix)
	return ok && (rest == "" || rest[len(rest)-1] == '/')
}

// matchFiles reports, for each file number of the unit's line table, whether the file's path ends in suffix.
// The slice stops at the last file that does, and is nil if none does. It also returns the matching paths.
func (u *unit) matchFiles(m *work.Meter, suffix string) (matches []bool, paths []string, err error) {
	table, err := u.lines()
	if err != nil {
		return nil, nil, err
	}
	base := []byte(path.Base(suffix))
	for i := table.FirstIndex(); table.File(i) != nil; i++ {
		if !bytes.HasSuffix(table.File(i).Name, base) {
			continue
		}
		full, err := u.path(m, uint32(i))
		if err != nil {
			return nil, nil, err
		}
		if full = cleanPath(full); endsIn(full, suffix) {
			matches = append(append(matches, make([]bool, int(i)-len(matches))...), true)
			paths = append(paths, full)
		}
	}
	return matches, paths, m.Spend(int64(len(table.Files)), "line tables")
}

// eachRow visits the rows of the unit's live sequences, except those at a sequence's end address.
func (u *unit) eachRow(m *work.Meter, visit func(*line.Row)) error {
	live, err := u.liveSequences(m)
	if err != nil {
		return err
	}
	table := live.table
	if err := m.Spend(int64(table.End-table.Program), "line tables"); err != nil {
		return err
	}
	for _, span := range live.spans.All() {
		for row := range u.rowsIn(table, live.marks[span.Item], program.Range{Low: span.Low, High: span.High}) {
			visit(row)
		}
	}
	return live.damage
}

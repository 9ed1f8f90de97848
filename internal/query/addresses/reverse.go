package addresses

import (
	"cmp"
	"debug/dwarf"
	"fmt"
	"path"
	"slices"
	"sort"
	"strings"
	"sync/atomic"

	"github.com/dwarfdump/dwarfdump/internal/decode/line"
	"github.com/dwarfdump/dwarfdump/internal/parallel"
	"github.com/dwarfdump/dwarfdump/internal/program"
	"github.com/dwarfdump/dwarfdump/internal/work"
)

// A Source is the statements of the files that answer to one name.
type Source struct {
	Paths      []string    // sorted; empty if no line table lists such a file
	statements []statement // by line, then by address
}

type statement struct {
	line    uint32
	address uint64
}

// At returns the addresses of a line's statements, in order.
func (s *Source) At(line uint32) (addresses []uint64) {
	for i := s.from(line); i < len(s.statements) && s.statements[i].line == line; i++ {
		addresses = append(addresses, s.statements[i].address)
	}
	return addresses
}

// Around returns the nearest lines below and above line that have statements, or 0.
func (s *Source) Around(line uint32) (before, after uint32) {
	i := s.from(line)
	if i > 0 {
		before = s.statements[i-1].line
	}
	if i += len(s.At(line)); i < len(s.statements) {
		after = s.statements[i].line
	}
	return before, after
}

func (s *Source) from(line uint32) int {
	return sort.Search(len(s.statements), func(i int) bool { return s.statements[i].line >= line })
}

// maxRemembered bounds the names and statements that an Index remembers, counted together.
const maxRemembered = 1 << 21

// Source returns the statements of the files whose paths end in the components of name.
// It reads only line tables, and runs only those that list such a file.
func (x *Index) Source(name string) (*Source, error) {
	name = cleanPath(name)
	if s, ok := x.sources.Load(name); ok {
		return s.(*Source), nil
	}
	s, err := x.readSource(name)
	if err != nil {
		return nil, err
	}
	if x.remembered.Add(int64(1+len(s.statements))) > maxRemembered {
		x.remembered.Store(0)
		x.sources.Clear()
	}
	x.sources.Store(name, s)
	return s, nil
}

func (x *Index) readSource(name string) (*Source, error) {
	if err := x.check(); err != nil {
		return nil, err
	}
	var units []*unit
	for _, m := range x.modules {
		more, err := m.codeUnits()
		if err != nil {
			return nil, err
		}
		read := map[uint64]bool{}
		for _, u := range more {
			if borrows, err := u.borrowsLines(); err != nil {
				return nil, err
			} else if off, ok := u.linesOffset(); ok && !borrows && !read[off] {
				read[off], units = true, append(units, u)
			}
		}
	}
	if len(units) == 0 {
		return &Source{}, x.program.Err()
	}
	parts := make([]Source, len(units))
	err := parallel.Each(len(units), func(i int) error {
		defer units[i].releaseIfCold()
		return units[i].readStatements(name, &parts[i])
	})
	if err != nil {
		return nil, err
	}
	s := &Source{}
	for _, part := range parts {
		s.Paths, s.statements = append(s.Paths, part.Paths...), append(s.statements, part.statements...)
	}
	slices.Sort(s.Paths)
	slices.SortFunc(s.statements, func(a, b statement) int {
		return cmp.Or(cmp.Compare(a.line, b.line), cmp.Compare(a.address, b.address))
	})
	s.Paths, s.statements = slices.Clone(slices.Compact(s.Paths)), slices.Compact(s.statements)
	return s, nil
}

// cleanPath puts a path of any system into one form.
func cleanPath(name string) string { return path.Clean(strings.ReplaceAll(name, `\`, "/")) }

// endsIn reports whether the last components of a path are those of name. Both are clean.
func endsIn(full, name string) bool {
	for !strings.HasPrefix(full, "../") && strings.HasPrefix(name, "../") { // it says nothing of where the file lies
		name = name[len("../"):]
	}
	rest, ok := strings.CutSuffix(full, name)
	return ok && (rest == "" || rest[len(rest)-1] == '/')
}

// matchFiles says of each file number whether the file answers to name. It is nil if none does.
func (u *unit) matchFiles(table *line.Table, name string, found *Source) (matches []bool, err error) {
	base := path.Base(name)
	for i := table.FirstIndex(); ; i++ {
		file := table.File(i)
		if file == nil {
			return matches, nil
		}
		if n := len(file.Name) - len(base); n < 0 || string(file.Name[n:]) != base {
			continue
		}
		full, err := u.path(uint32(i))
		if err != nil {
			return nil, err
		}
		if full = cleanPath(full); endsIn(full, name) {
			matches = append(append(matches, make([]bool, int(i)-len(matches))...), true)
			found.Paths = append(found.Paths, full)
		}
	}
}

func (u *unit) readStatements(name string, found *Source) error {
	table, err := u.lines()
	if table == nil || err != nil {
		return err
	}
	matches, err := u.matchFiles(table, name, found)
	if matches == nil {
		return err
	}
	live, err := u.sequences.Get(u.sharedSequences)
	if err != nil {
		return err
	}
	for _, span := range live.spans.All() {
		rows := live.marks[live.first[span.Item]].resume(table)
		for more := true; more && rows.Address < span.High; more = rows.Next() {
			if rows.IsStmt && rows.Line != 0 && uint64(rows.File) < uint64(len(matches)) && matches[rows.File] {
				found.statements = append(found.statements, statement{rows.Line, rows.Address})
			}
		}
	}
	return live.err
}

// A Site is one inlined call.
type Site struct {
	Ranges []program.Range // sorted, and never empty
	Frames []Frame         // the inlined function, without a position, and then its callers
}

// Sites describes the inlined subroutines among entries that have live code, in order of address.
func (x *Index) Sites(entries []program.Entry) ([]Site, error) {
	sites := make([]Site, len(entries))
	// Many calls at the end of one long chain would each repeat it.
	const leastBudget, budgetPerEntry = 1 << 19, 64
	var spent atomic.Int64
	err := parallel.Each(len(entries), func(i int) (err error) {
		depth := 0
		if entries[i].Tag() == dwarf.TagInlinedSubroutine {
			sites[i], depth, err = x.site(entries[i])
		}
		const scopesPerFrame = 4 // a block costs less than a frame, and Rust has many
		if spent.Add(int64(max(len(sites[i].Frames), depth/scopesPerFrame))) > leastBudget+budgetPerEntry*int64(len(entries)) {
			return fmt.Errorf("%s: %w: the inlined calls lie more than %d deep on average", x.program.Name, work.ErrTooLarge, budgetPerEntry)
		}
		return err
	})
	if err != nil {
		return nil, err
	}
	sites = slices.DeleteFunc(sites, func(s Site) bool { return len(s.Ranges) == 0 })
	slices.SortStableFunc(sites, func(a, b Site) int { return cmp.Compare(a.Ranges[0].Low, b.Ranges[0].Low) })
	// Each unit that compiled a function may describe the one copy that the linker kept.
	type place struct {
		first program.Range
		depth int
	}
	describer := map[place]*program.Unit{}
	return slices.DeleteFunc(sites, func(s Site) bool {
		at, u := place{s.Ranges[0], len(s.Frames)}, s.Frames[0].Entry.Unit
		describer[at] = cmp.Or(describer[at], u)
		return describer[at] != u
	}), nil
}

// site returns the zero Site if the call lies in an abstract or discarded function. depth is
// how many entries lie between the two.
func (x *Index) site(call program.Entry) (site Site, depth int, err error) {
	main := cmp.Or(call.Unit.Skeleton(), call.Unit)
	m := x.byModule[main.Image.Module]
	if main.Image.IsDWO {
		return Site{}, depth, m.noSkeleton()
	}
	if !hasCode(call.Abbrev) || main.Image != m.Image {
		return Site{}, depth, nil
	}
	u := m.unit(main)
	x.recent.add(u)
	all, err := u.functions.Get(u.readFunctions)
	if err != nil {
		return Site{}, depth, err
	}
	holder := call
	for ; holder.Tag() != dwarf.TagSubprogram; depth++ {
		if holder, err = holder.SeekParent(); !holder.Valid() {
			return Site{}, depth, err
		}
	}
	n := sort.Search(len(all.list), func(i int) bool { return all.list[i].offset >= holder.Offset })
	if n == len(all.list) || all.list[n].offset != holder.Offset {
		return Site{}, depth, all.err
	}
	h := hit{unit: u, entries: all.unit, function: &all.list[n]}
	calls, err := h.calls()
	if err != nil {
		return Site{}, depth, err
	}
	i := calls.indexOf(call.Offset)
	if i == len(calls.scopes) || calls.scopes[i].offset != call.Offset || len(calls.rangesOf(i)) == 0 {
		return Site{}, depth, nil
	}
	site.Ranges = slices.Clone(calls.rangesOf(i))
	slices.SortFunc(site.Ranges, func(a, b program.Range) int { return cmp.Compare(a.Low, b.Low) })
	site.Frames, err = h.appendStack(nil, calls, i, Position{}, site.Ranges[0].Low)
	return site, depth, err
}

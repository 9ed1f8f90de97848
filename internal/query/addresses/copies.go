package addresses

import (
	"cmp"
	"debug/dwarf"
	"slices"

	"github.com/dwarfdump/dwarfdump/internal/base/work"
	"github.com/dwarfdump/dwarfdump/internal/decode/die"
	"github.com/dwarfdump/dwarfdump/internal/meaning/language"
	"github.com/dwarfdump/dwarfdump/internal/meaning/origin"
	"github.com/dwarfdump/dwarfdump/internal/program"
)

// A Function is one copy of a function's code: an out-of-line body, or an inlined call.
type Function struct {
	Frame                        // its Position is not set
	Declared    program.Position // where the function is declared
	Ranges      []program.Range  // sorted, and never empty
	PrologueEnd uint64           // where to put a breakpoint; see unit.prologueEnd
	InTable     GoCopy           // valid if Entry is not
}

// functionCost is the bytes that a meter is charged for a Function or a Frame, including the copies that
// callers make.
const functionCost = 256

func sorted(ranges []program.Range) []program.Range {
	ranges = slices.Clone(ranges)
	slices.SortFunc(ranges, func(a, b program.Range) int { return cmp.Compare(a.Low, b.Low) })
	return ranges
}

// rangesInOrder returns the sorted ranges of a copy. Go cuts those of an inlined call wherever another call inside it
// starts or ends, so they are joined again, and then equal those that its own table gives.
func rangesInOrder(e program.Entry, ranges []program.Range) []program.Range {
	ranges = sorted(ranges)
	if len(ranges) == 1 || language.Of(e.Unit) != language.Go {
		return ranges
	}
	joined := ranges[:0]
	for _, r := range ranges {
		joined = appendJoined(joined, r)
	}
	return joined
}

// appendJoined appends r, or extends the last of ranges if that ends where r starts.
func appendJoined(ranges []program.Range, r program.Range) []program.Range {
	if last := len(ranges) - 1; last >= 0 && ranges[last].High == r.Low {
		ranges[last].High = r.High
		return ranges
	}
	return append(ranges, r)
}

// function describes the subprogram or inlined subroutine e. ranges are its live ranges, in the order of its
// range list.
func (u *unit) function(m *work.Meter, e program.Entry, ranges []program.Range) (f Function, err error) {
	f = Function{Frame: Frame{Entry: e}, Ranges: rangesInOrder(e, ranges)}
	if _, err := u.describe(m, &f.Frame, ranges); err != nil {
		return f, err
	}
	if f.Declared, err = origin.Position(e); err == nil {
		f.Declared, err = u.module.index.CompletePosition(m, e, f.Declared)
	}
	if err != nil {
		return f, err
	}
	if err := m.Spend(functionCost+int64(len(f.Declared.File)), "functions"); err != nil {
		return f, err
	}
	f.PrologueEnd, err = u.prologueEnd(m, &f)
	return f, err
}

// tracksVariables reports whether a unit has location lists, as optimised code does.
func tracksVariables(u *program.Unit) (bool, error) {
	table, err := u.Abbrevs()
	if err != nil {
		return false, err
	}
	isList := func(s die.Spec) bool { return s.Attr == dwarf.AttrLocation && s.Class != die.ClassBlock }
	hasList := func(a die.Abbrev) bool { return slices.ContainsFunc(a.Specs, isList) }
	return slices.ContainsFunc(table.Abbrevs, hasList), nil
}

// prologueEnd returns the address of the function's first row that is marked prologue_end. GCC marks no row.
// In its optimised code the variables' locations hold from the first instruction, so the answer is f.Start. In
// its other code the body begins at the second row that starts a statement. For an inlined call the answer is f.Start.
// Go marks no row on some machines, such as MIPS, and its own table then tells where the frame is made.
func (u *unit) prologueEnd(m *work.Meter, f *Function) (uint64, error) {
	i := slices.IndexFunc(f.Ranges, func(r program.Range) bool { return r.Contains(f.Start) })
	if i < 0 || f.Entry.Tag() != dwarf.TagSubprogram {
		return f.Start, nil
	}
	lines, err := u.liveSequences(m)
	if err != nil {
		return 0, err
	}
	span, ok := lines.spans.Find(f.Start)
	if !ok || lines.damage != nil && span.High < f.Ranges[i].High { // the damage may have cut the function's rows short
		return f.Start, lines.damage
	}
	tracked, err := u.tracks.Get(func() (bool, error) { return tracksVariables(f.Entry.Unit) })
	if err != nil {
		return 0, err
	}
	end, statements, rows := f.Start, 0, int64(0)
	code := program.Range{Low: f.Start, High: min(f.Ranges[i].High, span.High)}
	for row := range u.rowsIn(lines.table, lines.marks[span.Item], code) {
		rows++
		if row.PrologueEnd {
			return row.Address, m.Spend(rows, "line tables")
		}
		if row.IsStmt && row.Line != 0 && !tracked {
			statements++
			if statements == 2 {
				end = row.Address
			}
		}
	}
	err = m.Spend(rows, "line tables")
	if err == nil && language.Of(f.Entry.Unit) == language.Go {
		_, inTable, err := u.module.goFunctionAt(f.Start)
		return cmp.Or(inTable, end), err
	}
	return end, err
}

// A Cursor goes through the live functions of a program, in the order of their entries. After those come the
// functions that only Go's own table describes.
type Cursor struct {
	units  []*unit  // those that remain
	table  *goTable // nil unless it remains
	next   int      // the index of the next function in the first of units, or else in table
	damage error
	seen   describers
}

// describers remembers which unit first described each copy of a function. Every unit that compiled an
// inline function may describe the one copy that the linker kept. Different functions that the linker
// folded into one copy have different names, and so each counts.
type describers map[copyKey]*program.Unit

type copyKey struct {
	lowest program.Range
	name   string
}

// isNew reports whether no other unit has described the copy f, given the lowest of its ranges.
func (d describers) isNew(f *Frame, lowest program.Range) bool {
	key := copyKey{lowest, f.Linkage}
	d[key] = cmp.Or(d[key], f.Entry.Unit)
	return d[key] == f.Entry.Unit
}

// Functions returns a cursor before the first function. It fails if the program has neither usable entries nor Go's table.
func (x *Index) Functions() (*Cursor, error) {
	table, tableDamage := x.undescribedGo()
	if err := x.Program().Err(); err != nil && (table == nil || x.check() != nil) {
		return nil, work.WorstError(tableDamage, err)
	}
	units, damage := x.codeUnits()
	damage = work.WorstError(damage, tableDamage)
	if work.IsTransient(damage) {
		return nil, damage
	}
	return &Cursor{units: units, table: table, damage: damage, seen: describers{}}, nil
}

// functionsPerBatch keeps the cost of stopping early small, even in a giant unit.
const functionsPerBatch = 64

// Next returns the next batch of functions, or none at the end. A damaged unit does not hide the others: the
// first damage is returned at the end.
func (c *Cursor) Next(m *work.Meter) (batch []Function, err error) {
	for len(batch) == 0 && len(c.units) > 0 {
		var done bool
		batch, done, err = c.read(m, c.units[0])
		if work.IsTransient(err) {
			return nil, err
		}
		if done || err != nil {
			c.units, c.next, c.damage = c.units[1:], 0, work.WorstError(c.damage, err)
		}
	}
	for len(batch) == 0 && c.table != nil {
		if batch, err = c.readTable(m); work.IsTransient(err) {
			return nil, err
		}
		c.damage = work.WorstError(c.damage, err)
	}
	if len(batch) == 0 {
		return nil, c.damage
	}
	return batch, nil
}

// read returns the next batch from u, and whether u is finished.
func (c *Cursor) read(m *work.Meter, u *unit) (batch []Function, done bool, err error) {
	u.module.index.recent.add(u)
	all, err := u.liveFunctions(m)
	if err != nil {
		return nil, true, err
	}
	for ; c.next < len(all.list) && len(batch) < functionsPerBatch; c.next++ {
		e, err := all.unit.EntryAt(all.list[c.next].offset)
		if err != nil {
			return batch, true, err
		}
		f, err := u.module.index.Function(m, e)
		if err != nil {
			return batch, true, err
		}
		if len(f.Ranges) > 0 && c.seen.isNew(&f.Frame, f.Ranges[0]) {
			batch = append(batch, f)
		}
	}
	if c.next < len(all.list) {
		return batch, false, nil
	}
	return batch, true, all.damage
}

// Function describes a subprogram or an inlined subroutine. The result is zero if e has no live code.
func (x *Index) Function(m *work.Meter, e program.Entry) (Function, error) {
	ranges, err := x.AppendRanges(m, make([]program.Range, 0, 4), e)
	if len(ranges) == 0 || err != nil {
		return Function{}, err
	}
	u := x.unitOf(e.Unit)
	x.recent.add(u)
	return u.function(m, e, ranges)
}

// Calls describes the calls that were inlined into e, at any depth, and that have code. They come in the order
// of their entries. e must be a subprogram or an inlined subroutine with live code.
func (x *Index) Calls(m *work.Meter, e program.Entry) (calls []Function, err error) {
	u := x.unitOf(e.Unit)
	x.recent.add(u)
	all := functions{unit: e.Unit}
	if all.liveness, err = x.Liveness(m, e.Unit); err != nil {
		return nil, err
	}
	t, err := all.readScopes(m, e.Offset, false)
	if err != nil {
		return nil, err
	}
	for i := 1; i < len(t.scopes); i++ {
		if len(t.rangesOf(i)) == 0 {
			continue
		}
		call, err := e.Unit.EntryAt(t.scopes[i].offset)
		if err != nil {
			return nil, err
		}
		f, err := u.function(m, call, t.rangesOf(i))
		if err != nil {
			return nil, err
		}
		calls = append(calls, f)
	}
	return calls, nil
}

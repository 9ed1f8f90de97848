package addresses

import (
	"debug/dwarf"
	"math"
	"path"

	"github.com/dwarfdump/dwarfdump/internal/base/work"
	"github.com/dwarfdump/dwarfdump/internal/meaning/language"
	"github.com/dwarfdump/dwarfdump/internal/meaning/naming"
	"github.com/dwarfdump/dwarfdump/internal/meaning/origin"
	"github.com/dwarfdump/dwarfdump/internal/program"
)

// CompletePosition returns where e is declared, given the position that its attributes have. It adds to that only
// for a Go function: Go records no file for one that it has inlined, and neither a file nor a line for a wrapper.
// All the entries of a function get the same answer.
func (x *Index) CompletePosition(m *work.Meter, e program.Entry, at program.Position) (_ program.Position, err error) {
	if at.File != "" || !naming.IsFunction(e.Tag()) || language.Of(e.Unit) != language.Go {
		return at, nil
	}
	if e, err = e.Original(); err != nil {
		return at, err
	}
	return x.goPositions.Get(e.Key(), func() (program.Position, int, error) {
		at, err := x.goPosition(m, e, at)
		return at, len(at.File), err
	})
}

// goPosition does the work of CompletePosition for e, which is a wrapper or an abstract entry. The position stays
// incomplete if damage hides the rest, since whoever reads the damaged part reports that.
func (x *Index) goPosition(m *work.Meter, e program.Entry, at program.Position) (_ program.Position, err error) {
	name, err := e.Name()
	if err != nil {
		return at, err
	}
	copies, sharesName := program.GoCopies{Bodies: []program.Key{e.Key()}}, false
	if !e.HasRanges() {
		copies, err = e.GoCopies(m)
		sharesName = naming.IsPlainGoFunction(string(name)) // with a wrapper between calling conventions, whose file is not e's
	} else if at.Line == 0 {
		at.Line, err = x.goStartLine(m, e)
	}
	for _, list := range [][]program.Key{copies.Bodies, copies.Calls} {
		for i := 0; i < len(list) && at.File == "" && !work.IsTransient(err); i++ {
			if at.File, err = x.goFile(m, list[i], at.Line); sharesName && at.File == origin.GoGenerated {
				at.File = ""
			}
		}
	}
	return at, work.UnlessDamage(err)
}

// goStartLine returns the line that the Go runtime's table has for the declaration of the body e, or 0.
func (x *Index) goStartLine(m *work.Meter, e program.Entry) (int, error) {
	start, ok, err := x.Start(m, e)
	if !ok {
		return 0, err
	}
	line, err := x.unitOf(e.Unit).module.goStartLine(start)
	return int(line), err
}

// goFile returns the file of a function that is declared at the given line, as far as one of its copies tells. line
// is 0 if it is unknown.
//
// A //line directive can put a function's code into another file than its declaration. So unless some code has the
// line of the declaration, all the code after that line must agree on one file of Go or assembly.
func (x *Index) goFile(m *work.Meter, copy program.Key, line int) (string, error) {
	e, err := copy.Entry()
	if err != nil {
		return "", err
	}
	if e.Has(dwarf.AttrDeclFile) {
		at, err := e.Position()
		return at.File, err
	}
	u := x.unitOf(e.Unit)
	x.recent.add(u)
	points, err := u.ownPoints(m, e)
	if err != nil {
		return "", err
	}
	file, agree := "", true
	for _, p := range points {
		if int(p.line) < line {
			continue
		}
		name, err := u.path(m, p.file)
		if int(p.line) == line || err != nil {
			return name, err
		}
		file, agree = name, agree && (file == "" || file == name)
	}
	if suffix := path.Ext(file); agree && (suffix == ".go" || suffix == ".s" || line == 0) {
		return file, nil
	}
	return "", nil
}

// A point is a line in one of the files of a unit's line table.
type point struct{ file, line uint32 }

// ownPoints returns the points of the source that belong to the body or inlined call e itself: those of the calls that
// were inlined into it, and those of the rows outside these calls.
func (u *unit) ownPoints(m *work.Meter, e program.Entry) (points []point, err error) {
	all := functions{unit: e.Unit}
	if all.liveness, err = u.module.index.Liveness(m, e.Unit); err != nil {
		return nil, err
	}
	tree, err := all.readScopes(m, e.Offset, false)
	if err == nil {
		err = m.Spend(work.EntryCost*int64(1+len(tree.scopes)), "inlined calls")
	}
	if err != nil || len(tree.scopes) == 0 {
		return nil, err
	}
	for _, s := range tree.scopes {
		if s.parent != 0 {
			continue
		}
		call, err := e.Unit.EntryAt(s.offset)
		if err != nil {
			return nil, err
		}
		file, _ := call.Constant(dwarf.AttrCallFile)
		line, _ := call.Constant(dwarf.AttrCallLine)
		points = append(points, point{uint32(min(file, math.MaxUint32)), uint32(min(line, math.MaxUint32))})
	}
	for _, r := range tree.rangesOf(0) {
		var row rowCursor
		ok, err := u.seekRow(m, r.Low, &row, nil)
		if !ok && e.Tag() == dwarf.TagSubprogram { // Go writes no row that only repeats the first state of a line program
			points = append(points, point{file: 1, line: 1})
		}
		for addr := r.Low; ok && err == nil; addr = row.end {
			if ok = addr < r.High && row.end != math.MaxUint64; ok {
				if row.advance(u.module.Module, addr); tree.innermost(addr) == 0 {
					points = append(points, point{row.File, row.Line})
				}
				err = m.Spend(int64(len(tree.ranges)), "line tables")
			}
		}
		if err != nil {
			return nil, err
		}
	}
	return points, nil
}

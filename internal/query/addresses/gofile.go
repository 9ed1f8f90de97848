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
	line, _, err := x.unitOf(e.Unit).module.goFunctionAt(start)
	return int(line), err
}

// goFile returns the file of a function that is declared at the given line, as far as one of its copies tells. line
// is 0 if it is unknown.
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
	votes := fileVotes{line: uint32(line)}
	if err := u.addOwnCode(m, e, &votes); err != nil {
		return "", err
	}
	return votes.file(func(file uint32) (string, error) { return u.path(m, file) })
}

// fileVotes finds the file of a Go function from the positions of its code, given the line of its declaration, or 0.
//
// A //line directive can put a function's code into another file than its declaration. So unless some code has the
// line of the declaration or the next, all the code after that line must agree on one file of Go or assembly.
type fileVotes struct {
	line                      uint32
	best                      uint32 // the number of a file
	hasBest, isExact, isSplit bool
}

func (v *fileVotes) add(file, line uint32) {
	if line >= v.line && !v.isExact {
		v.isSplit = v.isSplit || v.hasBest && file != v.best
		v.best, v.hasBest, v.isExact = file, true, v.line != 0 && line-v.line <= 1
	}
}

// file returns the path of the function's file, or "" if the code does not tell.
func (v *fileVotes) file(pathOf func(file uint32) (string, error)) (string, error) {
	if !v.hasBest || v.isSplit && !v.isExact {
		return "", nil
	}
	name, err := pathOf(v.best)
	if suffix := path.Ext(name); !v.isExact && v.line != 0 && suffix != ".go" && suffix != ".s" {
		name = ""
	}
	return name, err
}

// addOwnCode adds the positions that belong to the body or inlined call e itself: those of the calls that
// were inlined into it, and those of the rows outside these calls.
func (u *unit) addOwnCode(m *work.Meter, e program.Entry, votes *fileVotes) (err error) {
	all := functions{unit: e.Unit}
	if all.liveness, err = u.module.index.Liveness(m, e.Unit); err != nil {
		return err
	}
	tree, err := all.readScopes(m, e.Offset, false)
	if err == nil {
		err = m.Spend(work.EntryCost*int64(1+len(tree.scopes)), "inlined calls")
	}
	if err != nil || len(tree.scopes) == 0 {
		return err
	}
	for _, s := range tree.scopes {
		if s.parent != 0 {
			continue
		}
		call, err := e.Unit.EntryAt(s.offset)
		if err != nil {
			return err
		}
		file, _ := call.Constant(dwarf.AttrCallFile)
		line, _ := call.Constant(dwarf.AttrCallLine)
		votes.add(uint32(min(file, math.MaxUint32)), uint32(min(line, math.MaxUint32)))
	}
	for _, r := range tree.rangesOf(0) {
		var row rowCursor
		ok, err := u.seekRow(m, r.Low, &row, nil)
		for addr := r.Low; ok && err == nil; addr = row.end {
			if ok = addr < r.High && row.end != math.MaxUint64; ok {
				if row.advance(u.module.Module, addr); tree.innermost(addr) == 0 {
					votes.add(row.file, row.at.Line)
				}
				err = m.Spend(int64(len(tree.ranges)), "line tables")
			}
		}
		if err != nil {
			return err
		}
	}
	return nil
}

package addresses

import (
	"sync/atomic"

	"github.com/dwarfdump/dwarfdump/internal/base/work"
	"github.com/dwarfdump/dwarfdump/internal/decode/pclntab"
	"github.com/dwarfdump/dwarfdump/internal/meaning/language"
	"github.com/dwarfdump/dwarfdump/internal/meaning/naming"
	"github.com/dwarfdump/dwarfdump/internal/program"
)

// A goTable is what the Index remembers of the table that a Go program carries for its runtime. The table
// answers for Go code that no entry describes, as after -ldflags='-s -w'.
type goTable struct {
	*pclntab.Table
	module *module
	calls  []work.Lazy[[]pclntab.Call]       // for each function
	names  []atomic.Pointer[goName]          // see goTable.name
	byKey  work.Lazy[map[string][]*goHolder] // see goTable.holders
}

// A goName is the name of a function or a file, copied out of the table.
type goName struct {
	naming.Function
	ref pclntab.String
}

const (
	goWork   = "tables of Go functions" // what a meter calls the work on them
	callCost = 24                       // the size of a pclntab.Call in bytes
)

// goTable returns the module's table, or nil if it has none.
func (mod *module) goTable() (*goTable, error) {
	return mod.golang.Get(func() (*goTable, error) {
		table, err := mod.GoTable()
		if table == nil || err != nil {
			return nil, err
		}
		return &goTable{
			Table: table, module: mod,
			calls: make([]work.Lazy[[]pclntab.Call], table.Len), names: make([]atomic.Pointer[goName], 2*table.Len+1),
		}, nil
	})
}

// name returns the text of ref. Each name has one slot in which it may be remembered, so that the frames at
// neighbouring addresses share their strings without a lock or a hash.
func (g *goTable) name(m *work.Meter, ref pclntab.String) (*naming.Function, error) {
	const shortName = 16 // few names are shorter, so few neighbours share a slot
	slot := &g.names[uint32(ref)/shortName%uint32(len(g.names))]
	if known := slot.Load(); known != nil && known.ref == ref {
		return &known.Function, nil
	}
	bytes, err := g.Bytes(ref)
	if err != nil {
		return nil, err
	}
	text := string(bytes)
	name := &goName{naming.Function{Name: text, Linkage: text}, ref}
	slot.Store(name)
	return &name.Function, g.module.index.keep(m, len(text), goWork)
}

func (g *goTable) position(m *work.Meter, file pclntab.String, line uint32) (Position, error) {
	name, err := g.name(m, file)
	if err != nil {
		return Position{}, err
	}
	return Position{File: name.Name, Line: line}, nil
}

// callsOf returns the calls that were inlined into function i.
func (g *goTable) callsOf(m *work.Meter, i int) ([]pclntab.Call, error) {
	return g.calls[i].Get(func() ([]pclntab.Call, error) {
		calls, read, err := g.Calls(i)
		return calls, work.WorstError(err, m.Spend(int64(read), goWork), g.module.index.keep(m, callCost*len(calls), goWork))
	})
}

// appendGoFrames appends the frames that the module's table has at addr, if any. It lowers w.until to the address at which they could change.
func (mod *module) appendGoFrames(m *work.Meter, dst []Frame, addr uint64, w *walk) ([]Frame, error) {
	g, err := mod.goTable()
	if g == nil {
		return dst, err
	}
	r := &w.goReader
	found, err := r.Seek(g.Table, addr)
	w.until.Lower(r.End)
	if err = work.WorstError(err, m.Spend(int64(r.Work), goWork)); !found || err != nil {
		return dst, err
	}
	var calls []pclntab.Call
	at, err := g.position(m, r.File, r.Line)
	if r.Call != pclntab.NoCall && err == nil {
		calls, err = g.callsOf(m, r.Index)
	}
	if err != nil {
		return dst, err
	}
	return g.appendStack(m, dst, &r.Function, calls, r.Call, at)
}

// goFunctionAt returns what the module's table says of the function at start: the line of its declaration, and its
// pclntab.Table.PrologueEnd. That only adds to what an entry says. So a damaged or unknown table gives zeros, as no table does.
func (mod *module) goFunctionAt(start uint64) (line uint32, prologueEnd uint64, err error) {
	table, err := mod.GoTable()
	if table == nil || err != nil {
		return 0, 0, work.UnlessDamage(err)
	}
	if i, _ := table.Find(start); i >= 0 {
		f, err := table.Function(i)
		if err == nil {
			prologueEnd, err = table.PrologueEnd(&f)
		}
		if err == nil && f.Start == start {
			return f.StartLine, prologueEnd, nil
		}
	}
	return 0, 0, nil
}

// appendStack appends a frame with position pos for one of f's calls, or for f itself if call is
// pclntab.NoCall, and then a frame for each of its callers.
func (g *goTable) appendStack(m *work.Meter, dst []Frame, f *pclntab.Function, calls []pclntab.Call, call int32, pos Position) ([]Frame, error) {
	for frames := dst; ; call = calls[call].Parent {
		frame, err := g.frame(m, f, calls, call)
		frame.Position = pos
		if frames = append(frames, frame); frame.Inlined && err == nil {
			pos, err = g.position(m, calls[call].File, calls[call].Line)
		}
		if err = work.WorstError(err, m.Spend(functionCost, goWork)); err != nil {
			return dst, err
		}
		if !frame.Inlined {
			return frames, nil
		}
	}
}

// frame returns the frame, without a position, of one of f's calls, or of f itself if call is pclntab.NoCall.
func (g *goTable) frame(m *work.Meter, f *pclntab.Function, calls []pclntab.Call, call int32) (frame Frame, err error) {
	name := f.Name
	frame = Frame{Start: f.Start, StartLine: f.StartLine, HasStart: true, Inlined: call != pclntab.NoCall}
	if frame.Inlined {
		c := &calls[call]
		name, frame.StartLine, frame.Start = c.Name, c.StartLine, f.Start+uint64(c.Start)
	}
	frame.Function, err = g.name(m, name)
	return frame, err
}

// undescribedGo returns the program's table if no unit describes its Go code, and otherwise nil. The program
// may still have units, for the C that it was linked with.
func (x *Index) undescribedGo() (*goTable, error) {
	if len(x.Modules()) != 1 || !x.Modules()[0].File.IsGo() {
		return nil, nil
	}
	mod := x.module(x.Modules()[0].Module)
	if described, err := mod.describesGo.Get(mod.mayHaveGoUnit); described || err != nil {
		return nil, err
	}
	return mod.goTable()
}

// mayHaveGoUnit reports whether a unit is written in Go, or is damaged. Whoever reads that unit reports the damage.
func (mod *module) mayHaveGoUnit() (bool, error) {
	if !mod.Sections.HasUnits() {
		return false, nil
	}
	units, err := mod.codeUnits()
	for i := 0; i < len(units) && err == nil; i++ {
		var root program.Entry
		if root, err = units[i].Root(); err == nil && language.OfRoot(root) == language.Go {
			return true, nil
		}
	}
	return err != nil, work.UnlessDamage(err)
}

// lines stands in for the line tables of Go code that has none. It returns the paths in g that end in suffix, and where
// their lines have code.
func (g *goTable) lines(m *work.Meter, suffix string) (paths []string, found starts, err error) {
	matches := map[pclntab.String]bool{}
	for i := range g.Len {
		var last pclntab.Row
		for r, err := range g.Rows(i) {
			if err = work.WorstError(err, m.Spend(int64(r.Work), goWork)); err != nil {
				return nil, nil, err
			}
			if _, known := matches[r.File]; !known {
				at, err := g.position(m, r.File, r.Line)
				if err != nil {
					return nil, nil, err
				}
				full := cleanPath(at.File)
				if matches[r.File] = endsIn(full, suffix); matches[r.File] {
					paths = append(paths, full)
				}
			}
			if matches[r.File] && (r.File != last.File || r.Line != last.Line || r.Call != last.Call) {
				found = append(found, start{r.Line, r.Address})
			}
			last = r.Row
		}
	}
	return paths, found, nil
}

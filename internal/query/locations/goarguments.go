package locations

import (
	"debug/dwarf"
	"slices"
	"strings"

	"github.com/dwarfdump/dwarfdump/internal/base/work"
	"github.com/dwarfdump/dwarfdump/internal/decode/expr"
	"github.com/dwarfdump/dwarfdump/internal/meaning/naming"
	"github.com/dwarfdump/dwarfdump/internal/meaning/types"
	"github.com/dwarfdump/dwarfdump/internal/program"
)

// A goEntry says where the arguments of a Go function are when it is entered. Go's own locations are often
// wrong there: after "if v < lo { v = lo }", v is said to arrive in the register of lo. And an argument
// that is blank, unused or moved to the heap has no location, or a stack slot that is still unwritten. So
// the places are worked out from Go's calling convention, and the file's serve as a check.
type goEntry struct {
	prologue  program.Range // from the start up to and including the end of the prologue; it moves no argument
	rest      program.Range // the code after that
	arguments map[program.Key]goArgument
}

// A goArgument is what corrects the locations of one parameter or result. It is zero if nothing does.
type goArgument struct {
	passed []placedPart // where it is during the prologue, if the file does not say just that
	doubt  string       // why the file's locations are Unreliable
	onHeap bool         // the function copies it to the heap, and then uses only that copy
}

// A place is a register, or an offset from the CFA.
type place struct {
	isRegister bool
	number     int64
}

// A placedPart says that the bytes of a value from offset on lie at a place.
type placedPart struct {
	offset int64
	place
}

// A goParameter is a receiver or a parameter, but not a result.
type goParameter struct {
	entry       program.Entry // zero for a dictionary that has no entry
	name        string
	size, align int64
	scalars     []scalar     // nil if registers cannot hold it
	stated      []placedPart // where the file says that it arrives
	isFleeting  bool         // the file says so only for the first byte of code, as for an argument that is not used
	passed      []placedPart // where the calling convention puts it
}

// isOwn reports whether the calling convention puts a part of p where the part says.
func (p *goParameter) isOwn(part placedPart) bool {
	home := p.passed[0]
	return slices.Contains(p.passed, part) || !home.isRegister && part.place == place{false, home.number + part.offset}
}

// occupies reports whether the calling convention puts any part of p at a place.
func (p *goParameter) occupies(at place) bool {
	if home := p.passed[0]; !home.isRegister {
		return !at.isRegister && home.number <= at.number && at.number < home.number+p.size
	}
	return slices.ContainsFunc(p.passed, func(part placedPart) bool { return part.place == at })
}

// goEntryOf returns the goEntry of a subprogram. It corrects nothing if that has no code.
func (q *query) goEntryOf(function program.Entry) (*goEntry, error) {
	return q.goEntries.Get(function.Key(), func() (*goEntry, int, error) {
		code, err := q.addresses.Function(q.meter, function)
		if len(code.Ranges) == 0 || err != nil {
			return &goEntry{}, 0, err
		}
		parameters, err := q.goParameters(function, code.Start)
		if err != nil {
			return nil, 0, err
		}
		entry := &goEntry{
			prologue:  program.Range{Low: code.Start, High: code.PrologueEnd + 1},
			rest:      program.Range{Low: code.PrologueEnd + 1, High: code.Ranges[len(code.Ranges)-1].High},
			arguments: map[program.Key]goArgument{},
		}
		if passed, ok := q.byConvention(function, parameters); ok {
			entry.trust(passed)
		} else {
			entry.suspect(parameters, q.types.GoCompiler(function))
		}
		err = q.findHeapCopies(function, entry)
		return entry, locationCost * (1 + len(entry.arguments)), work.WorstError(err, q.types.Err())
	})
}

// findHeapCopies sets onHeap for each parameter or result x beside which the function has a variable &x.
func (q *query) findHeapCopies(function program.Entry, entry *goEntry) error {
	parameters := map[nameAndLine]program.Key{} // Go lists them before the locals
	return q.walk(function, func(e, _ program.Entry) (bool, error) {
		id, err := q.nameAndLineOf(e)
		name, isPointer := strings.CutPrefix(id.name, "&")
		if key, ok := parameters[nameAndLine{name, id.line}]; ok && isPointer {
			argument := entry.arguments[key]
			argument.onHeap = true
			entry.arguments[key] = argument
		} else if e.Tag() == dwarf.TagFormalParameter {
			parameters[id] = e.Key()
		}
		return false, err
	})
}

// goParameters returns the parameters that have an entry in function itself.
func (q *query) goParameters(function program.Entry, start uint64) (list []goParameter, err error) {
	err = q.walk(function, func(e, _ program.Entry) (bool, error) {
		if e.Tag() != dwarf.TagFormalParameter || q.types.IsResult(e) {
			return false, nil
		}
		name, err := e.Name()
		if err != nil {
			return false, err
		}
		t := q.types.TypeOf(e)
		p := goParameter{entry: e, name: string(name), size: q.types.Size(t), align: q.types.Align(t)}
		if scalars, ok := q.scalarsOf(t); ok {
			p.scalars = scalars
		}
		l, err := q.locationAt(e, dwarf.AttrLocation, point{addr: start, isStart: true, asPassed: true})
		p.isFleeting = l.covers.High == start+1 // as locationAt widens an empty range
		for offset, part := range l.parts {
			if at, onStack := part.frameOffset(); onStack {
				p.stated = append(p.stated, placedPart{offset, place{false, at}})
			} else if part.Kind == InRegister {
				p.stated = append(p.stated, placedPart{offset, place{true, int64(part.Register)}})
			}
		}
		list = append(list, p)
		return false, work.WorstError(err, q.spend(locationCost+len(name)))
	})
	return list, err
}

// trust records where the calling convention puts the parameters, and which of the file's locations differ.
func (e *goEntry) trust(parameters []goParameter) {
	for _, p := range parameters {
		if !p.entry.Valid() || slices.Equal(p.stated, p.passed) && !p.isFleeting {
			continue
		}
		argument := goArgument{passed: p.passed}
		switch {
		case naming.IsGoBlank(p.name) && p.passed[0].isRegister: // the prologue may lose it, by growing the stack
			argument = goArgument{doubt: neverStored}
		case slices.ContainsFunc(p.stated, func(part placedPart) bool { return !p.isOwn(part) }):
			argument.doubt = anotherArgument
		}
		e.arguments[p.entry.Key()] = argument
	}
}

// suspect records which locations may be wrong, for a function whose calling convention is not known: those
// that share a place, and the stack slot of a blank parameter that registers could hold.
func (e *goEntry) suspect(parameters []goParameter, compiler types.GoCompiler) {
	claims := map[place]int{}
	for _, p := range parameters {
		for _, part := range p.stated {
			claims[part.place] += oneIf(p.size > 0)
		}
	}
	for _, p := range parameters {
		switch {
		case naming.IsGoBlank(p.name) && compiler.HasRegisters && len(p.scalars) > 0:
			e.arguments[p.entry.Key()] = goArgument{doubt: neverStored}
		case slices.ContainsFunc(p.stated, func(part placedPart) bool { return claims[part.place] > 1 }):
			e.arguments[p.entry.Key()] = goArgument{doubt: anotherArgument}
		}
	}
}

// passedLocation returns the Location, in the given code, of a parameter that lies where it was passed. The
// file holds no expression for it, so one is made up for reading the value.
func (q *query) passedLocation(parameter program.Entry, passed []placedPart, code program.Range) (Location, error) {
	a, ok, err := q.findAttribute(parameter, dwarf.AttrLocation)
	if !ok {
		return Location{Kind: OptimizedOut}, err
	}
	var made []byte
	if passed[0].isRegister {
		scalars, _ := q.scalarsOf(a.subjectType())
		for i := range min(len(passed), len(scalars)) {
			made = appendOperation(made, expr.OpRegx, uint64(passed[i].number))
			if len(passed) > 1 {
				made = appendOperation(made, expr.OpPiece, uint64(scalars[i].size))
			}
		}
	} else {
		made = appendOperation([]byte{byte(expr.OpCallFrameCFA)}, expr.OpPlusUconst, uint64(passed[0].number))
	}
	l, err := a.decode(exprBytes{made, a.value.Offset})
	if passed[0].isRegister {
		a.placeGoPieces(&l, true)
	}
	l.Expression, l.Operations = nil, ""
	for _, part := range l.parts {
		part.Expression, part.Operations = nil, ""
	}
	q.setRange(&l, code)
	return l, err
}

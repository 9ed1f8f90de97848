package locations

import (
	"cmp"
	"debug/dwarf"
	"slices"

	"github.com/dwarfdump/dwarfdump/internal/base/work"
	"github.com/dwarfdump/dwarfdump/internal/program"
)

// frameOffset returns how far above the CFA a location of Go's lies. Go's frame base is always the CFA.
func (l *Location) frameOffset() (offset int64, onStack bool) {
	return l.Offset, (l.Kind == AtFrameOffset || l.Kind == AtCFAOffset) && !l.IsValue
}

// correctGoListEntry corrects one entry of a variable's location list, if Go's compiler wrote it.
func (a *attribute) correctGoListEntry(l *Location) error {
	compiler := a.types.GoCompiler(a.holder)
	if !compiler.IsGo || !a.locatesSubject() {
		return a.types.Err()
	}
	var err error
	switch _, onStack := l.frameOffset(); {
	case l.Kind == InPieces, l.Kind == InRegister:
		a.placeGoPieces(l, compiler.Optimized)
	case onStack && compiler.Optimized:
		var lone bool
		if lone, err = a.mayBeLoneScalar(l); lone {
			l.distrust(unmatchedPieces)
		}
	case l.Kind == Computed && compiler.Optimized:
		// Go's only computed location follows a pointer in a stack slot, in all of the function. Optimised
		// code stores that pointer late or never.
		l.distrust(movedToHeap)
	}
	return work.WorstError(err, a.types.Err())
}

// correctGoVariable corrects the location of the variable e for the locator's address.
func (lc *locator) correctGoVariable(e program.Entry, l *Location) error {
	entry, err := lc.goEntryOf(lc.function)
	if err != nil {
		return err
	}
	return lc.correctGoLocation(entry, e, l, entry.prologue.Contains(lc.addr))
}

// correctGoList corrects all the locations of e, if it is a parameter or result of Go's that needs it. Their ranges are
// then cut where the prologue ends.
func (q *query) correctGoList(e program.Entry, all []Location) (corrected []Location, err error) {
	if e.Tag() != dwarf.TagFormalParameter || !q.types.GoCompiler(e).IsGo {
		return all, q.types.Err()
	}
	function, err := e.Parent()
	if err != nil || function.Tag() != dwarf.TagSubprogram {
		return all, err
	}
	entry, err := q.goEntryOf(function)
	if err != nil {
		return nil, err
	}
	argument := entry.arguments[e.Key()]
	isTooEarly := func(l Location) bool { // as in Go 1.17, which gives the slot to which an argument is going to be stored
		return l.covers.Low < entry.prologue.High && l.isInGoFrame() && !q.types.IsResult(e)
	}
	if argument.passed == nil && argument.doubt == "" && !argument.onHeap && !slices.ContainsFunc(all, isTooEarly) {
		return all, nil
	}
	add := func(list []Location, code program.Range) {
		for _, l := range list {
			covers := cmp.Or(l.covers, code)
			if covers.Low, covers.High = max(covers.Low, code.Low), min(covers.High, code.High); covers.Low < covers.High && err == nil {
				q.setRange(&l, covers)
				if err = q.correctGoLocation(entry, e, &l, code == entry.prologue); l.Kind != OptimizedOut {
					corrected = append(corrected, l)
				}
			}
		}
	}
	if argument.passed != nil { // one location replaces all that the file has there
		add([]Location{{}}, entry.prologue)
	} else {
		add(all, entry.prologue)
	}
	add(all, entry.rest)
	return corrected, err
}

// correctGoLocation corrects l, a location of the variable e that holds in the prologue of its function, or after that.
func (q *query) correctGoLocation(entry *goEntry, e program.Entry, l *Location, inPrologue bool) (err error) {
	argument := entry.arguments[e.Key()]
	_, onStack := l.frameOffset()
	switch {
	case inPrologue && argument.passed != nil:
		*l, err = q.passedLocation(e, argument.passed, entry.prologue)
	case l.Kind == OptimizedOut:
	case argument.doubt != "":
		l.distrust(argument.doubt)
	case !inPrologue && argument.onHeap && l.Kind != Computed:
		l.distrust(movedToHeap)
	case inPrologue && (l.isInGoFrame() || onStack && q.types.IsResult(e)):
		l.distrust(notYetSet)
	}
	return work.WorstError(err, q.types.Err())
}

// isInGoFrame reports whether l needs the function's own stack frame, which lies below the CFA.
func (l *Location) isInGoFrame() bool {
	for _, part := range l.parts {
		if offset, onStack := part.frameOffset(); onStack && offset < 0 || part.Kind == Computed {
			return true
		}
	}
	return false
}

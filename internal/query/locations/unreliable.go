package locations

import (
	"github.com/dwarfdump/dwarfdump/internal/base/work"
	"github.com/dwarfdump/dwarfdump/internal/program"
)

// Why a location is Unreliable.
const (
	notYetSet        = "the function's prologue has not run yet"
	frameIsGone      = "the function's stack frame does not exist here"
	stackIsMoved     = "the location does not allow for the arguments that have been pushed"
	neverStored      = "the argument may not have been stored in this stack slot"
	registerIsReused = "the register may have been used for something else"
	noAddress        = "the compiler gives a value as if it were an address"

	unmatchedPieces = "Go does not say which fields it has located"
	movedToHeap     = "the value is on the heap; read the variable with & before its name"
	anotherArgument = "Go may have named the place of another argument"
)

// distrust makes l Unreliable. It keeps the range, and the expression as the file has it.
func (l *Location) distrust(reason string) {
	*l = Location{
		Kind: Unreliable, Reason: reason, Start: l.Start, End: l.End, covers: l.covers,
		Expression: l.Expression, Operations: l.Operations,
	}
}

// parts visits the pieces of l, or else l itself, each with its offset in the value in bytes.
func (l *Location) parts(yield func(int64, *Location) bool) {
	if l.Kind != InPieces {
		yield(0, l)
	}
	for i := range l.Pieces {
		if !yield(int64(l.Pieces[i].ValueBitOffset/8), &l.Pieces[i].Location) {
			return
		}
	}
}

// correct corrects the location of the variable e where its compiler is known to be wrong at the locator's address.
func (lc *locator) correct(e program.Entry, l *Location) error {
	if lc.types.GoCompiler(e).IsGo {
		return lc.correctGoVariable(e, l)
	}
	for _, part := range l.parts {
		reason, err := lc.doubt(e, part, l.covers != program.Range{})
		if err != nil {
			lc.damage = work.WorstError(lc.damage, err)
			return work.UnlessDamage(err)
		}
		if reason != "" {
			part.distrust(reason)
		}
	}
	return lc.types.Err()
}

package report

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	"github.com/dwarfdump/dwarfdump/internal/base/text"
	"github.com/dwarfdump/dwarfdump/internal/base/work"
	"github.com/dwarfdump/dwarfdump/loader"
)

// Vars prints the parameters and locals in scope at an address, by frame, innermost first.
// The error wraps [loader.ErrNotFound] if there are none. After damage, Vars prints the variables that it
// could read, and then returns the error.
func Vars(w *text.Writer, f *loader.File, at loader.Address, format Format) error {
	variables, damage := f.VariablesAt(at)
	switch {
	case len(variables) > 0: // print them despite any damage, such as that of an unwind rule
	case errors.Is(damage, loader.ErrNotFound):
		return fmt.Errorf("%w; give a link-time address in code that has debug information", damage)
	case damage != nil:
		return damage
	}
	frames, err := f.FramesAt(at)
	if err != nil {
		return err
	}
	if len(variables) == 0 {
		return fmt.Errorf("variables at address %v: %w; %s has none in scope there, or was compiled to record none",
			at, loader.ErrNotFound, cmp.Or(frames[0].Function, "the function"))
	}
	byFrame := make([][]loader.Variable, len(frames))
	for _, v := range variables {
		byFrame[v.Frame] = append(byFrame[v.Frame], v)
	}
	if format.JSON {
		recordVars(w, at, frames, byFrame, format)
		return damage
	}
	for i, frame := range frames {
		printFrame(w, &frame, format)
		w.Byte('\n')
		w.Spill()
		for _, v := range byFrame[i] {
			printVariableHead(w, &v)
			w.String(" " + text.Safe(v.Location.String()) + "\n")
			w.Spill()
		}
	}
	return work.WorstError(damage, printPrologueEnd(w, at, frames, byFrame))
}

// printPrologueEnd tells where to ask instead, if variables are unreliable because at lies in their function's prologue.
func printPrologueEnd(w *text.Writer, at loader.Address, frames []loader.Frame, byFrame [][]loader.Variable) error {
	outermost := len(frames) - 1
	if !slices.ContainsFunc(byFrame[outermost], func(v loader.Variable) bool { return v.Location.Kind == loader.Unreliable }) {
		return nil
	}
	function, err := work.Optional(frames[outermost].Entry.Function())
	if at.Section == function.Start.Section && function.Start.Offset <= at.Offset && at.Offset < function.PrologueEnd.Offset {
		w.String("  the prologue ends at ")
		printAddress(w, function.PrologueEnd)
		w.Byte('\n')
	}
	return err
}

func variableKind(v *loader.Variable) string {
	if v.Parameter {
		return "parameter"
	}
	return "local"
}

package report

import (
	"cmp"
	"errors"
	"fmt"

	"github.com/dwarfdump/dwarfdump/internal/base/text"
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
	return damage
}

func variableKind(v *loader.Variable) string {
	if v.Parameter {
		return "parameter"
	}
	return "local"
}

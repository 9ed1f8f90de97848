package entries

import (
	"context"

	"github.com/dwarfdump/dwarfdump/internal/meaning/types"
	"github.com/dwarfdump/dwarfdump/internal/program"
	"github.com/dwarfdump/dwarfdump/internal/text"
)

func outputOf(w *text.Writer, u *program.Unit, o Options) Output {
	return Output{o, w, u.Program().Meter(context.Background()), types.NewModel(u.Program(), nil)}
}

// Selected is Output.Selected without a context.
func Selected(w *text.Writer, list []program.Entry, o Options) {
	outputOf(w, list[0].Unit, o).Selected(list)
}

// Unit is Output.Unit without a context.
func Unit(w *text.Writer, u *program.Unit, o Options) { outputOf(w, u, o).Unit(u) }

package names

import (
	"context"
	"debug/dwarf"

	"github.com/dwarfdump/dwarfdump/internal/meaning/naming"
	"github.com/dwarfdump/dwarfdump/internal/program"
)

// Types is for callers that have no meter yet.
func (x *Index) Types(name string, next ...string) ([]program.Entry, error) {
	return x.Find(x.program.Meter(context.Background()), Types, name, next...)
}

// Suggest is for callers that have no meter yet.
func (x *Index) Suggest(name string, keep func(dwarf.Tag) bool) []string {
	return x.Near(x.program.Meter(context.Background()), name, keep)
}

// MeasureQualified is for callers that have no meter yet.
func MeasureQualified(e program.Entry) (string, int, error) {
	name, err := naming.Qualified(e.Unit.Program().Meter(context.Background()), e, nil)
	return name, 1 + len(name)/128, err
}

// OwnName is naming.WithoutScopes.
func OwnName(name string) string { return naming.WithoutScopes(name) }

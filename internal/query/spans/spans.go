// Package spans has moved to internal/meaning/spans.
package spans

import "github.com/dwarfdump/dwarfdump/internal/meaning/spans"

// The names of the new package.
type (
	Span  = spans.Span
	Table = spans.Table
)

// NewTable is that of the new package.
func NewTable(all []Span) Table { return spans.NewTable(all) }

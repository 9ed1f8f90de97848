// Package locations says where variables live. It reduces the common DWARF expressions to a
// few plain cases, reads location lists, and finds the variables in scope at an address.
// Everything here is safe for concurrent use, and no result aliases a section.
//
// It imports program, object, parallel, the decoders, addresses, integer, names, spans, exprtext, typename and spell.
package locations

import (
	"fmt"

	"github.com/dwarfdump/dwarfdump/internal/program"
	"github.com/dwarfdump/dwarfdump/internal/query/addresses"
	"github.com/dwarfdump/dwarfdump/internal/work"
)

// A Kind is one of the cases that an expression is reduced to.
type Kind string

// The kinds. Package loader documents them and the fields of each.
const (
	OptimizedOut    Kind = "optimized_out"
	Static          Kind = "address"
	ThreadLocal     Kind = "thread_local"
	Register        Kind = "register"
	RegisterOffset  Kind = "register_offset"
	FrameOffset     Kind = "frame_offset"
	CFAOffset       Kind = "cfa_offset"
	EntryValue      Kind = "entry_value"
	Constant        Kind = "constant"
	Pieces          Kind = "pieces"
	ImplicitPointer Kind = "implicit_pointer"
	Computed        Kind = "computed"
)

// An Address is one that the file holds, never a placed one.
type Address struct {
	Section string
	Offset  uint64
}

// A Location is one decoded expression.
type Location struct {
	Kind       Kind
	Start, End Address // equal unless it is a bounded entry of a list
	IsValue    bool

	Address      Address
	Register     uint64
	RegisterName string
	Offset       int64
	Base         *Location
	Value        uint64
	Bytes        []byte
	Literal      string
	Pieces       []Piece
	Target       program.Entry
	TargetName   string

	Expression []byte
	Operations string
}

// A Piece is a part of an object.
type Piece struct {
	BitSize, BitOffset uint64
	Location           Location
}

// An Index answers questions about the variables of one program.
type Index struct {
	addresses *addresses.Index
	modules   map[*program.Module]*module // by placed module
}

// New returns the index of a program. x is that of its placed view. It reads nothing yet.
func New(stored *program.Program, x *addresses.Index) *Index {
	index := &Index{addresses: x, modules: map[*program.Module]*module{}}
	for i, placed := range stored.Placed().Modules {
		index.modules[placed] = &module{placed: placed, stored: stored.Modules[i]}
	}
	return index
}

// maxWork bounds the bytes that one query reads or returns. Variables can share a list or
// a name, so a small file could otherwise ask for quadratic time and memory.
const maxWork = 64 << 20

// A query is the state of one question.
type query struct {
	*Index
	work uint64
}

// spend accounts for n bytes that e made the query read or return.
func (q *query) spend(e program.Entry, n int) error {
	if q.work += uint64(n); q.work > maxWork {
		return fmt.Errorf("%v: %w", e.Errorf("the variables take more than %d MiB to describe", maxWork>>20), work.ErrTooLarge)
	}
	return nil
}

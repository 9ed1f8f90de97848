// Package locations says where variables are, and reads their values. It has five jobs:
//   - Decoding an attribute into a Location, which reduces the common DWARF expressions to a few kinds
//     (attribute.go, decode.go, constant.go, address.go).
//   - Listing the variables of a function, or those in scope at an address (variables.go, function.go,
//     scope.go, visible.go, lto.go, locator.go).
//   - Listing global variables, and finding the one at an address (globals.go, globalat.go).
//   - Reading a value from a stopped thread (read.go, activation.go, entryvalue.go, length.go, saved.go).
//   - Correcting what compilers get wrong (unreliable.go): about stack frames (framelayout.go, framecheck.go), about
//     registers (scratch.go), and in Go (golocation.go, gopieces.go, goarguments.go, goconvention.go).
//
// Terms: a scope is a subprogram, an inlined subroutine or a lexical block. An abstract scope describes
// the source of an inlined function; each copy of the function has concrete entries that point to it
// with DW_AT_abstract_origin. The identity of an entry is the key of its last abstract origin, and so is
// the same in all copies. The CFA is the canonical frame address: usually the caller's stack pointer.
// Addresses of type uint64 are placed addresses, unless they are said to be run-time ones. A placed
// address is a link-time address, except in an object file, where each section gets addresses of its own.
//
// An Index is safe for concurrent use, and no exported field of a result shares bytes with a section.
package locations

import (
	"github.com/dwarfdump/dwarfdump/internal/base/work"
	"github.com/dwarfdump/dwarfdump/internal/meaning/addrspace"
	"github.com/dwarfdump/dwarfdump/internal/meaning/types"
	"github.com/dwarfdump/dwarfdump/internal/program"
	"github.com/dwarfdump/dwarfdump/internal/query/addresses"
	"github.com/dwarfdump/dwarfdump/internal/query/unwind"
)

// A Kind is one of the common shapes of a location expression.
type Kind string

// The kinds. Package loader documents them under the same names.
const (
	OptimizedOut     Kind = "optimized_out"
	AtAddress        Kind = "address"
	ThreadLocal      Kind = "thread_local"
	InRegister       Kind = "register"
	AtRegisterOffset Kind = "register_offset"
	AtFrameOffset    Kind = "frame_offset"
	AtCFAOffset      Kind = "cfa_offset"
	EntryValue       Kind = "entry_value"
	Constant         Kind = "constant"
	InPieces         Kind = "pieces"
	ImplicitPointer  Kind = "implicit_pointer"
	Computed         Kind = "computed"
	Unreliable       Kind = "unreliable"
)

// An Address is an address as users see it: in an object file, a section and an offset.
type Address struct {
	Section string
	Offset  uint64
}

// A Location is one decoded expression or constant. loader.Location documents its exported fields.
type Location struct {
	Kind               Kind
	Start, End         Address // zero unless the location is a range of a location list
	IsValue            bool
	MaybeUninitialized bool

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
	Reason       string

	Expression []byte
	Operations string

	provenance provenance
	covers     program.Range // Start and End as placed addresses
	placed     uint64        // Address as a placed address
	// isPacked says that the value is computed from one byte, whose address is in placed. Clang shrinks a static
	// variable to one byte if it only ever takes two values.
	isPacked bool
}

// A Piece is one part of a value. loader.Piece documents it.
type Piece struct {
	BitSize, BitOffset, ValueBitOffset uint64
	Location                           Location
}

// moveTo sets how many bits of the value come before p.
func (p *Piece) moveTo(bit uint64) { p.ValueBitOffset, p.Location.provenance.valueBitOffset = bit, bit }

// An Index answers questions about the variables of one program.
type Index struct {
	space     *addrspace.Space
	addresses *addresses.Index
	unwinding *unwind.Index
	model     *types.Model
	// ltoStatics maps the identity of a static local to the entry that has its address, for code from
	// link-time optimisation.
	ltoStatics work.Keyed[*program.Module, map[program.Key]program.Key]
	// localsByScope caches the results of localsOf, by their innermost scope. Names, types and positions
	// cost far more than locations, and a profiler asks about the same few functions again and again.
	localsByScope  work.Cache[program.Key, *locals]
	globals        work.Lazy[*globalIndex]                // finds a global by its address
	frameLayouts   work.Cache[program.Key, *frameLayout]  // by function
	argumentStores work.Cache[program.Key, program.Range] // by parameter; see locator.storing
	lastCalls      work.Cache[program.Key, lastCalls]     // by function
	goEntries      work.Cache[program.Key, *goEntry]      // by function
}

// New returns the index of a program. It reads nothing yet.
func New(s *addrspace.Space, code *addresses.Index, unwinding *unwind.Index, model *types.Model) *Index {
	return &Index{space: s, addresses: code, unwinding: unwinding, model: model}
}

// A query is the state of one call of a method of Index. It belongs to one goroutine.
type query struct {
	*Index
	meter *work.Meter
	types *types.Reader
	// text and baseTypes are reused by attachExpression, to save allocations.
	text      []byte
	baseTypes baseTypes
}

func (x *Index) query(m *work.Meter) *query {
	return &query{Index: x, meter: m, types: x.model.Reader(m)}
}

// spend adds to the meter n bytes that were read or returned. Many variables can share one list or
// name, so without a limit a small file could take quadratic time and memory.
func (q *query) spend(n int) error { return q.meter.Spend(int64(n), "variables and their locations") }

func (q *query) moduleOf(u *program.Unit) *addrspace.Module { return q.space.Module(u.Sections.Module) }

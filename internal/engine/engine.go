// Package engine holds one opened program with its indexes. It decides what each index is built
// from, and builds it on first use. Package loader asks the indexes, and converts their results
// to the public types.
package engine

import (
	"context"
	"sync"

	"github.com/dwarfdump/dwarfdump/internal/base/work"
	"github.com/dwarfdump/dwarfdump/internal/meaning/addrspace"
	"github.com/dwarfdump/dwarfdump/internal/meaning/naming"
	"github.com/dwarfdump/dwarfdump/internal/meaning/origin"
	"github.com/dwarfdump/dwarfdump/internal/meaning/types"
	"github.com/dwarfdump/dwarfdump/internal/program"
	"github.com/dwarfdump/dwarfdump/internal/query/addresses"
	"github.com/dwarfdump/dwarfdump/internal/query/layout"
	"github.com/dwarfdump/dwarfdump/internal/query/locations"
	"github.com/dwarfdump/dwarfdump/internal/query/lookup"
	"github.com/dwarfdump/dwarfdump/internal/query/memory"
	"github.com/dwarfdump/dwarfdump/internal/query/unwind"
	"github.com/dwarfdump/dwarfdump/internal/stddata"
)

// An Engine holds all the memory that closing a file frees. Only a call that is under way may point
// into an Engine. A result holds copies and weak pointers, or else one result that a caller keeps would
// keep every section and index in memory.
type Engine struct {
	*Shared
	Config Config
	// Base is the Handle that is tied to this Engine, and whose context never ends. Results such as loader.Entry
	// point at it.
	Base *Handle
	// previous is the Engine that this one replaced after a download, or nil. Results may still point into it.
	previous   *Engine
	downloader *downloader // the same for all Engines of a file

	// Stored is the program with the addresses that the file holds. The *dwarf.Data is made from it.
	Stored *program.Program
	// Placed is the program that queries read. It differs from Stored only for an object file, whose
	// sections all start at 0: in Placed each has addresses of its own.
	Placed *program.Program

	// Each of these makes an empty index on its first call. An index reads the file only when it is asked something.
	Space     func() *addrspace.Space
	Names     func() *lookup.Index
	Addresses func() *addresses.Index
	Types     func() *types.Model
	Layouts   func() *layout.Reader
	Unwinding func() *unwind.Index
	Locations func() *locations.Index
	Memory    func() *memory.Reader

	// Origins tells which entries are the same function.
	Origins *origin.Table
	// DataMaker holds the bytes that each *dwarf.Data of the program shares.
	DataMaker stddata.Maker

	dataOffsets work.Lazy[*stddata.Offsets]
	owned       sync.Map // the values of Attached and Hold
}

func newEngine(shared *Shared, config Config, p *program.Program, d *downloader) *Engine {
	e := &Engine{Shared: shared, Config: config, downloader: d, Stored: p, Placed: p.Placed()}
	e.Base = &Handle{shared: shared, ctx: context.Background()}
	e.Base.tie = e.Base
	e.Space = sync.OnceValue(func() *addrspace.Space { return addrspace.New(e.Placed) })
	e.Names = sync.OnceValue(func() *lookup.Index { return lookup.NewIndex(e.Placed, e.Space()) })
	e.Addresses = sync.OnceValue(func() *addresses.Index {
		return addresses.New(e.Space(), &naming.FunctionNamer{NoDemangle: config.NoDemangle, Arguments: types.AppendArguments})
	})
	e.Origins = origin.NewTable(func(m *work.Meter, f program.Entry, at program.Position) (program.Position, error) {
		return e.Addresses().CompletePosition(m, f, at)
	})
	e.Types = sync.OnceValue(func() *types.Model { return types.NewModel(e.Placed, e.typesNamed) })
	e.Layouts = sync.OnceValue(func() *layout.Reader { return layout.NewReader(e.Placed, e.Types(), e.Names()) })
	e.Unwinding = sync.OnceValue(func() *unwind.Index { return unwind.New(e.Space()) })
	e.Locations = sync.OnceValue(func() *locations.Index { return locations.New(e.Space(), e.Addresses(), e.Unwinding(), e.Types()) })
	e.Memory = sync.OnceValue(func() *memory.Reader { return memory.NewReader(e.Space()) })
	return e
}

func (e *Engine) typesNamed(m *work.Meter, name string) ([]program.Entry, error) {
	return e.Names().Recorded(m, name)
}

// DataOffsets returns the translation between entries and their offsets in the *dwarf.Data.
// It opens every companion file, and fails if one is missing or a unit's header is damaged.
func (e *Engine) DataOffsets() (*stddata.Offsets, error) {
	return e.dataOffsets.Get(func() (*stddata.Offsets, error) { return stddata.NewOffsets(e.Placed) })
}

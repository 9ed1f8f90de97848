// Package addresses maps code addresses to functions, stacks of inlined calls and source lines, and back.
//
// It reads a unit only when an address lands in it, and a function's entries only when an address lands in
// that function. Package ownership decides which unit that is. In an object file, addresses are those
// of program.Program.Placed, which gives each section its own. A bare table is a line table in a file that
// has no units, as when a tool has removed .debug_info.
//
// An Index is safe for concurrent use. A Sweep and a Cursor are not.
package addresses

import (
	"cmp"
	"errors"
	"sync"
	"sync/atomic"

	"golang.org/x/sys/cpu"

	"github.com/dwarfdump/dwarfdump/internal/base/work"
	"github.com/dwarfdump/dwarfdump/internal/file/locate"
	"github.com/dwarfdump/dwarfdump/internal/meaning/addrspace"
	"github.com/dwarfdump/dwarfdump/internal/meaning/naming"
	"github.com/dwarfdump/dwarfdump/internal/meaning/ownership"
	"github.com/dwarfdump/dwarfdump/internal/program"
)

// An Index answers questions about the addresses of one program.
type Index struct {
	*addrspace.Space
	names  *naming.FunctionNamer
	usable work.Lazy[struct{}] // holds the result of check
	recent recentUnits
	// cache holds one value, whose parts point at each other and so must be forgotten together. Entries can
	// share range lists, names and line tables, so a crafted file could make it many times larger than the input.
	cache work.Cache[struct{}, *remembered]

	goPositions    work.Cache[program.Key, program.Position] // see CompletePosition
	wantsLocations atomic.Bool                               // variables were asked for, so inflate also takes the location lists
}

// remembered is all that an Index has read. When the Index forgets it, calls that are under way finish with it.
type remembered struct {
	modules map[*program.Module]*module
	tables  work.Lazy[[]listedTable]
	sources work.Cache[string, *Source] // by the file name that a caller asked for
	walks   [8]struct {                 // see Index.Frames
		_ cpu.CacheLinePad // two cores write neighbouring slots at each lookup
		atomic.Pointer[walk]
	}
}

// A module is what the Index remembers of one ELF file.
type module struct {
	*addrspace.Module
	index *Index

	owners       ownership.Finder[*unit]
	bare         work.Lazy[[]*unit]  // its line tables, if it has no units
	rootsChecked work.Lazy[struct{}] // see checkRoots
	inflated     work.Lazy[struct{}] // makes inflate run once
	units        work.Keyed[*program.Unit, *unit]
	sequences    work.Keyed[uint64, *sequences] // by the offset of the line table
	golang       work.Lazy[*goTable]
	describesGo  work.Lazy[bool] // see mayHaveGoUnit
}

// New returns the index of an address space, which must be made from a placed program. It reads nothing yet.
func New(s *addrspace.Space, names *naming.FunctionNamer) *Index {
	x := &Index{Space: s, names: names}
	_, x.cache.MaxBytes = x.Program().WorkLimit()
	return x
}

func (x *Index) remembered() *remembered {
	r, _ := x.cache.Get(struct{}{}, func() (*remembered, int, error) {
		r := &remembered{modules: map[*program.Module]*module{}}
		for _, m := range x.Modules() {
			mod := &module{Module: m, index: x}
			mod.owners = ownership.Finder[*unit]{Space: x.Space, Module: m, UnitAt: mod.listedUnit, Units: mod.loadCodeUnits, Scan: scan}
			r.modules[m.Module] = mod
		}
		return r, 0, nil
	})
	return r
}

// keep counts bytes that a call adds to the cache, against both the cache's bound and the call's meter.
// label names those bytes in the meter's error.
func (x *Index) keep(m *work.Meter, bytes int, label string) error {
	x.cache.Grow(bytes)
	return m.Spend(int64(bytes), label)
}

// KeptBytes returns about how much memory the Index takes now.
func (x *Index) KeptBytes() int64 { return x.cache.Bytes() }

func (x *Index) module(m *program.Module) *module { return x.remembered().modules[m] }

// unitOf returns what the Index remembers of u. A split unit shares that with its skeleton, which has the
// addresses and the line table.
func (x *Index) unitOf(u *program.Unit) *unit {
	main := cmp.Or(u.Skeleton(), u)
	return x.module(main.Sections.Module).unit(main)
}

// check returns the error, if any, that keeps the program from answering about any address. A lack of DWARF
// is no such error, since symbols or line tables may still answer.
func (x *Index) check() error {
	_, err := x.usable.Get(func() (none struct{}, err error) {
		if err = x.Program().Err(); errors.Is(err, locate.ErrNoDWARF) && !work.IsTransient(err) {
			err = nil
		}
		return none, err
	})
	return err
}

// warmUnits is how many units keep their decoded scopes and lists of files between queries. Those
// of all units of a large program would outweigh everything else that the index holds.
const warmUnits = 32

// recentUnits holds the units whose tables are decoded. Adding one to the full ring releases the tables of
// the unit that was added longest ago, unless unit.pinned is set.
type recentUnits struct {
	mu   sync.Mutex
	ring [warmUnits]*unit
	next int
}

func (r *recentUnits) add(u *unit) {
	if u.warm.Load() || !u.warm.CompareAndSwap(false, true) {
		return
	}
	r.mu.Lock()
	oldest := r.ring[r.next]
	r.ring[r.next], r.next = u, (r.next+1)%warmUnits
	r.mu.Unlock()
	if oldest != nil && !oldest.pinned.Load() {
		oldest.warm.Store(false)
		oldest.release()
	}
}

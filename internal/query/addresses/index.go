// Package addresses maps code addresses to functions, inline stacks and source lines, and back.
//
// It reads a unit only when an address lands in it, and a function's entries only when one
// lands there. Addresses are those of a placed program (see program.Program.Placed).
// Everything here is safe for concurrent use.
//
// It imports program, object, locate, language, parallel, the decoders, spans, symbols and names.
package addresses

import (
	"debug/elf"
	"errors"
	"fmt"
	"sync"
	"sync/atomic"

	"github.com/dwarfdump/dwarfdump/internal/locate"
	"github.com/dwarfdump/dwarfdump/internal/program"
	"github.com/dwarfdump/dwarfdump/internal/query/symbols"
	"github.com/dwarfdump/dwarfdump/internal/work"
)

// An Index answers questions about the addresses of one program.
type Index struct {
	program  *program.Program
	modules  []*module
	byModule map[*program.Module]*module
	usable   work.Lazy[struct{}]
	sections work.Lazy[*sectionMap]
	recent   recentUnits
	plain    sync.Map // linkage name to *Name

	// textBudget is how many more bytes of names and paths may be kept. Strings can overlap, and
	// demangling expands them.
	textBudget atomic.Int64

	sources    sync.Map // file name to *Source
	remembered atomic.Int64
}

// A module is the index of one ELF file.
type module struct {
	*program.Module
	index     *Index
	firstCode uint64 // the lowest address that holds code
	// listBudget is how many more bytes of range lists may be read. Each entry's are read only a few times.
	listBudget atomic.Int64
	linesRun   atomic.Uint64 // bytes of line number programs

	listed    work.Lazy[*listedUnits]
	described work.Lazy[*describedUnits]
	bare      work.Lazy[[]*unit]
	symbols   work.Lazy[*symbols.Table]
	inflated  work.Lazy[struct{}]
	opened    atomic.Int64 // units reached through .debug_aranges
	units     sync.Map     // *program.Unit to *unit
	sequences sync.Map     // offset of a line table to *work.Lazy[*sequences]
}

// New returns the index of a placed program. It reads nothing yet.
func New(p *program.Program) *Index {
	x := &Index{program: p, byModule: map[*program.Module]*module{}}
	x.textBudget.Store(leastText)
	for _, m := range p.Modules {
		x.allowText(m.Plain.Info.Size + m.Plain.Str.Size + m.Plain.Line.Size + uint64(m.File.Size()))
		indexed := &module{Module: m, index: x, firstCode: firstCode(m)}
		indexed.allowLists(m.Plain.Info.Size + m.Plain.Ranges.Size + m.Plain.RngLists.Size + m.Plain.Line.Size)
		x.modules, x.byModule[m] = append(x.modules, indexed), indexed
	}
	return x
}

// allowLists raises the budget for that many bytes of entries and lists. Compilers share a list
// among a few nested scopes at most.
func (m *module) allowLists(size uint64) {
	const sharing, largest = 16, 1 << 40
	m.listBudget.Add(sharing * int64(min(size, largest)))
}

// leastText is the budget for names and paths that even the smallest file has.
const leastText = 128 << 20

func (x *Index) allowText(size uint64) {
	const expansion, largest = 16, 1 << 40
	x.textBudget.Add(expansion * int64(min(size, largest)))
}

func (x *Index) checkText() error {
	if x.textBudget.Load() < 0 {
		return fmt.Errorf("%s: %w: its names and paths are out of all proportion to its size", x.program.Name, work.ErrTooLarge)
	}
	return nil
}

func isCode(s *elf.Section) bool {
	const flags = elf.SHF_ALLOC | elf.SHF_EXECINSTR
	return s.Flags&flags == flags && s.Size > 0
}

func firstCode(m *program.Module) uint64 {
	first, found := uint64(1), false // a file may have lost the headers of its code
	for i, s := range m.Debug.ELF.Sections {
		if addr := m.Debug.SectionAddress(i); isCode(s) && (!found || addr < first) {
			first, found = addr, true
		}
	}
	return first
}

// live reports whether [low, high) is code that the linker kept. It moves what it discards to
// 0, or to 0 plus an addend, and leaves the length, so such a range can reach over live code.
func (m *module) live(low, high uint64) bool {
	return low < high && low >= m.firstCode && (low > 0 || m.liveAtZero(high))
}

// liveAtZero is for firmware, which does have code at 0. Only its symbols tell that from discarded code.
func (m *module) liveAtZero(high uint64) bool {
	first, _ := m.symbolAt(0) // without sound symbols, the range stands
	if first.End == 0 || first.Data {
		return !first.Data
	}
	last, _ := m.symbolAt(high - 1)
	return last.End == high
}

func (m *module) symbolAt(addr uint64) (symbols.Symbol, error) {
	table, err := m.symbols.Get(func() (*symbols.Table, error) { return symbols.Read(m.Module) })
	if err != nil {
		return symbols.Symbol{}, err
	}
	return table.Find(addr)
}

// check returns why no answer can be trusted, if so. A file without entries may still have lines or symbols.
func (x *Index) check() error {
	_, err := x.usable.Get(func() (none struct{}, err error) {
		if err = x.program.Err(); errors.Is(err, locate.ErrNoDWARF) {
			err = nil
		}
		return none, err
	})
	return err
}

// moduleAt returns the module in which addr may lie, or nil.
func (x *Index) moduleAt(addr uint64) *module {
	if len(x.modules) == 1 {
		return x.modules[0]
	}
	if s := x.sectionMap().at(addr); s != nil {
		return s.module
	}
	return nil
}

// warmUnits is how many units keep their decoded tables after a query. Those of a whole
// kernel would outweigh everything that the index holds.
const warmUnits = 32

// recentUnits releases the tables of units that have not been asked about for a while.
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
	if oldest != nil {
		oldest.warm.Store(false)
		oldest.release()
	}
}

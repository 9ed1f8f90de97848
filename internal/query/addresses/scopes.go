package addresses

import (
	"debug/dwarf"
	"slices"
	"sort"
	"sync"
	"sync/atomic"

	"github.com/dwarfdump/dwarfdump/internal/base/work"
	"github.com/dwarfdump/dwarfdump/internal/meaning/naming"
	"github.com/dwarfdump/dwarfdump/internal/program"
)

// A scopeTree is a function and the scopes inside it, in the order of their entries. A scope is the function
// itself, at index 0, an inlined call or a lexical block.
type scopeTree struct {
	scopes []scope
	ranges []program.Range // the live ranges of all the scopes, one scope after another
	damage error           // if set, the tree is empty
}

type scope struct {
	offset uint64 // of its entry
	parent int32  // an index in scopes; -1 for the function
	ranges int32  // the end of its part of scopeTree.ranges, which starts where the previous scope's part ends
}

// scopeCost is the size in bytes of a scope, and also of a range.
const scopeCost = 16

// treeDrafts holds the buffers in which trees are built. A finished tree is copied out at its exact size.
var treeDrafts = sync.Pool{New: func() any { return new(scopeTree) }}

// readScopes reads the function whose entry is at off, with its inlined calls and, if withBlocks, its lexical blocks.
// It skips nested functions.
func (all *functions) readScopes(m *work.Meter, off uint64, withBlocks bool) (*scopeTree, error) {
	w, err := all.unit.WalkFrom(off)
	if err != nil {
		return nil, err
	}
	t := treeDrafts.Get().(*scopeTree)
	defer treeDrafts.Put(t)
	t.scopes, t.ranges = t.scopes[:0], t.ranges[:0]
	open := append(make([]int32, 0, 32), -1) // for each entry whose children are being read, the scope that holds them
	for more := true; more && w.Next(); more = len(open) > 1 {
		if w.Abbrev == nil {
			open = open[:len(open)-1]
			continue
		}
		holder := open[len(open)-1]
		switch tag := w.Abbrev.Tag; {
		case tag == dwarf.TagSubprogram && holder >= 0:
			w.SkipChildren()
			continue
		case holder < 0 || tag == dwarf.TagInlinedSubroutine || withBlocks && naming.IsBlock(tag):
			t.ranges, err = all.liveness.AppendInner(m, t.ranges, program.Entry{Entry: w.Entry, Unit: all.unit})
			if err != nil {
				return nil, err
			}
			t.scopes = append(t.scopes, scope{w.Offset, holder, int32(len(t.ranges))})
			holder = int32(len(t.scopes) - 1)
		}
		if w.Abbrev.Children {
			open = append(open, holder)
		}
	}
	return &scopeTree{scopes: slices.Clone(t.scopes), ranges: slices.Clone(t.ranges)}, w.Err()
}

// indexOf returns the index of the first scope whose entry is at or after off.
func (t *scopeTree) indexOf(off uint64) int {
	return sort.Search(len(t.scopes), func(i int) bool { return t.scopes[i].offset >= off })
}

func (t *scopeTree) rangesOf(i int) []program.Range {
	if i == 0 {
		return t.ranges[:t.scopes[0].ranges]
	}
	return t.ranges[t.scopes[i-1].ranges:t.scopes[i].ranges]
}

// innermost returns the index of the innermost scope at addr: of the scopes whose ranges hold addr, the one whose
// entry comes last. It is 0, the function, if there is none. A descent from the function would not do, because
// compilers let a scope stray outside the ranges of its parent.
func (t *scopeTree) innermost(addr uint64) int {
	for i, r := range slices.Backward(t.ranges) {
		if r.Contains(addr) {
			return sort.Search(len(t.scopes), func(s int) bool { return int(t.scopes[s].ranges) > i })
		}
	}
	return 0
}

// calls returns the tree of the hit's function and its inlined calls, without lexical blocks.
func (h *hit) calls(m *work.Meter) (*scopeTree, error) { return h.tree(m, &h.function.calls, false) }

// tree returns a tree of the hit's function. It reads the tree on first use, and stores it in *slot.
func (h *hit) tree(m *work.Meter, slot *atomic.Pointer[scopeTree], withBlocks bool) (*scopeTree, error) {
	if t := slot.Load(); t != nil {
		return t, t.damage
	}
	t, err := h.functions.readScopes(m, h.function.offset, withBlocks)
	if work.IsTransient(err) {
		return nil, err
	}
	if err != nil {
		t = &scopeTree{damage: err}
	}
	slot.Store(t)
	return t, work.WorstError(err, h.unit.module.index.keep(m, scopeCost*(len(t.scopes)+len(t.ranges)), "scopes"))
}

// Scopes returns the subprogram, inlined calls and lexical blocks that hold addr, outermost first, or none.
// Apart from the blocks, they are the entries of the frames at addr.
func (x *Index) Scopes(m *work.Meter, addr uint64) ([]program.Entry, error) {
	x.wantsLocations.Store(true)
	var h hit
	if err := x.find(m, addr, &h, nil); err != nil || h.function == nil {
		return nil, err
	}
	h.unit.pinned.Store(true)
	calls, err := h.calls(m)
	if err != nil {
		return nil, err
	}
	t, err := h.tree(m, &h.function.blocks, true)
	if err != nil {
		return nil, err
	}
	// Start from the innermost call, as the frames do, and find the innermost block inside that.
	call := calls.scopes[calls.innermost(addr)].offset
	first := t.indexOf(call)
	last := first
	for i := first + 1; i < len(t.scopes) && int(t.scopes[i].parent) >= first; i++ {
		if slices.ContainsFunc(t.rangesOf(i), func(r program.Range) bool { return r.Contains(addr) }) {
			last = i
		}
	}
	var entries []program.Entry
	for i := last; i >= 0; i = int(t.scopes[i].parent) {
		e, err := h.functions.unit.EntryAt(t.scopes[i].offset)
		if err != nil {
			return nil, err
		}
		if i <= first || naming.IsBlock(e.Tag()) {
			entries = append(entries, e)
		}
	}
	slices.Reverse(entries)
	return entries, nil
}

package addresses

import (
	"cmp"
	"debug/dwarf"
	"slices"
	"sort"
	"sync"
	"sync/atomic"

	"github.com/dwarfdump/dwarfdump/internal/decode/die"
	"github.com/dwarfdump/dwarfdump/internal/decode/unitindex"
	"github.com/dwarfdump/dwarfdump/internal/meaning/spans"
	"github.com/dwarfdump/dwarfdump/internal/program"
	"github.com/dwarfdump/dwarfdump/internal/query/names"
)

// functions are the subprograms of a unit that have live code.
type functions struct {
	unit  *program.Unit // the split unit, if there is one
	list  []function
	spans spans.Table
	err   error // why the list ends early
}

type function struct {
	offset uint64
	// Most functions are never hit, so these are bare pointers. Goroutines that race read the same tree.
	calls, blocks atomic.Pointer[scopeTree]
}

func hasCode(a *die.Abbrev) bool {
	return a != nil && (a.Has(dwarf.AttrRanges) || a.Has(dwarf.AttrHighpc))
}

// appendRanges appends the live ranges of e.
func (m *module) appendRanges(dst []program.Range, e program.Entry) ([]program.Range, error) {
	start := len(dst)
	if m.listBudget.Load() < 0 {
		return dst, e.Errorf("the entries share their range lists many times over")
	}
	dst, size, err := e.MeasureRanges(dst)
	m.listBudget.Add(-int64(size))
	kept := slices.DeleteFunc(dst[start:], func(r program.Range) bool { return !m.live(r.Low, r.High) })
	return dst[:start+len(kept)], err
}

// entries returns the unit that holds u's entries, and opens its file if it is split.
func (u *unit) entries() (*program.Unit, error) {
	split, err := u.main.Split()
	if split == nil {
		return u.main, err
	}
	size := split.Image.RngLists.Size
	if split.Image.IsPackage() {
		size = min(size, split.Part(unitindex.RngLists).Size)
	}
	u.module.index.allowText(split.End - split.Offset)
	u.module.allowLists(size + split.End - split.Offset)
	return split, nil
}

// skimmers find the subprograms that have code. One may lie at any depth: in a namespace, a
// class or another function.
var skimmers = sync.Pool{New: func() any {
	return &die.Skimmer{Wants: func(a *die.Abbrev, attr dwarf.Attr) bool {
		return a.Tag == dwarf.TagSubprogram && (attr == dwarf.AttrRanges || attr == dwarf.AttrHighpc && !a.Has(dwarf.AttrRanges))
	}}
}}

func (u *unit) readFunctions() (*functions, error) {
	all := &functions{}
	if u.main == nil {
		return all, nil
	}
	var err error
	if all.unit, err = u.entries(); err != nil {
		return nil, err
	}
	table, err := all.unit.Abbrevs()
	if err != nil {
		return nil, err
	}
	var (
		offsets []uint64
		covered []spans.Span
		ranges  []program.Range
	)
	skimmer := skimmers.Get().(*die.Skimmer)
	defer skimmers.Put(skimmer)
scan:
	for picks := range skimmer.Skim(&all.unit.Unit, table) {
		for i := range picks {
			e, err := all.unit.EntryAt(picks[i].Entry)
			if err == nil {
				ranges, err = u.module.appendRanges(ranges[:0], e)
			}
			if all.err = err; err != nil {
				break scan
			}
			for _, r := range ranges {
				covered = append(covered, spans.Span{Low: r.Low, High: r.High, Item: len(offsets)})
			}
			if len(ranges) > 0 {
				offsets = append(offsets, e.Offset)
			}
		}
	}
	all.err = cmp.Or(all.err, skimmer.Err())
	all.list, all.spans = make([]function, len(offsets)), spans.NewTable(covered)
	for i, off := range offsets {
		all.list[i].offset = off
	}
	return all, nil
}

// A scopeTree is a function and the scopes inside it, in the order of their entries.
type scopeTree struct {
	scopes []scope
	ranges []program.Range
	err    error
}

type scope struct {
	offset uint64
	parent int32 // -1 for the function
	ranges int32 // where its ranges end in the tree's; they start where those of the scope before end
}

// treeDrafts are reused, so that a tree costs allocations of exact size.
var treeDrafts = sync.Pool{New: func() any { return new(scopeTree) }}

// readScopes reads the inlined calls of the function at off, and if asked its lexical blocks too.
func (m *module) readScopes(u *program.Unit, off uint64, blocks bool) (*scopeTree, error) {
	w, err := u.WalkFrom(off)
	if err != nil {
		return nil, err
	}
	w.Next()
	t := treeDrafts.Get().(*scopeTree)
	defer treeDrafts.Put(t)
	t.scopes, t.ranges = append(t.scopes[:0], scope{offset: off, parent: -1}), t.ranges[:0]
	var room [32]int32
	open := room[:0] // for each entry whose children are being read, the scope that holds them
	if w.Abbrev != nil && w.Abbrev.Children {
		open = append(open, 0)
	}
	for len(open) > 0 && w.Next() {
		if w.Abbrev == nil {
			open = open[:len(open)-1]
			continue
		}
		holder := open[len(open)-1]
		switch tag := w.Abbrev.Tag; {
		case tag == dwarf.TagSubprogram:
			w.SkipChildren()
			continue
		case tag == dwarf.TagInlinedSubroutine || blocks && names.IsBlock(tag):
			if t.ranges, err = m.appendRanges(t.ranges, program.Entry{Entry: w.Entry, Unit: u}); err != nil {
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

// indexOf returns the first scope at or after off.
func (t *scopeTree) indexOf(off uint64) int {
	return sort.Search(len(t.scopes), func(i int) bool { return t.scopes[i].offset >= off })
}

func (t *scopeTree) rangesOf(i int) []program.Range {
	if i == 0 {
		return nil
	}
	return t.ranges[t.scopes[i-1].ranges:t.scopes[i].ranges]
}

// innermost returns the last scope that covers addr. It does not descend from the function,
// because compilers let a scope stray outside the ranges of its parent.
func (t *scopeTree) innermost(addr uint64) int {
	for i, r := range slices.Backward(t.ranges) {
		if r.Low <= addr && addr < r.High {
			return sort.Search(len(t.scopes), func(s int) bool { return int(t.scopes[s].ranges) > i })
		}
	}
	return 0
}

func (h *hit) calls() (*scopeTree, error) { return h.tree(&h.function.calls, false) }

func (h *hit) tree(kept *atomic.Pointer[scopeTree], blocks bool) (*scopeTree, error) {
	if t := kept.Load(); t != nil {
		return t, t.err
	}
	t, err := h.unit.module.readScopes(h.entries, h.function.offset, blocks)
	if err != nil {
		t = &scopeTree{err: err}
	}
	kept.Store(t)
	return t, err
}

func (x *Index) find(addr uint64) (hit, error) {
	m := x.moduleAt(addr)
	if err := x.check(); err != nil || m == nil {
		return hit{}, err
	}
	return m.find(addr)
}

// Scopes returns the subprogram, inlined subroutines and lexical blocks that hold addr,
// outermost first, or none. Without the blocks they are the entries of Frames.
func (x *Index) Scopes(addr uint64) ([]program.Entry, error) {
	h, err := x.find(addr)
	if err != nil || h.function == nil {
		return nil, err
	}
	calls, err := h.calls()
	if err != nil {
		return nil, err
	}
	t, err := h.tree(&h.function.blocks, true)
	if err != nil {
		return nil, err
	}
	// What covers addr inside the innermost call can only be a block.
	call := calls.scopes[calls.innermost(addr)].offset
	first := t.indexOf(call)
	last := first
	for i := first + 1; i < len(t.scopes) && int(t.scopes[i].parent) >= first; i++ {
		covers := slices.ContainsFunc(t.rangesOf(i), func(r program.Range) bool { return r.Low <= addr && addr < r.High })
		if covers {
			last = i
		}
	}
	var entries []program.Entry
	for i := last; i >= 0; i = int(t.scopes[i].parent) {
		e, err := h.entries.EntryAt(t.scopes[i].offset)
		if err != nil {
			return nil, err
		}
		if i <= first || names.IsBlock(e.Tag()) {
			entries = append(entries, e)
		}
	}
	slices.Reverse(entries)
	return entries, nil
}

package program

import (
	"cmp"
	"debug/dwarf"
	"slices"
	"sort"
	"sync"
	"sync/atomic"

	"github.com/dwarfdump/dwarfdump/internal/base/work"
	"github.com/dwarfdump/dwarfdump/internal/decode/die"
)

// Parent returns the entry whose child e is, or the zero Entry for a root.
func (e Entry) Parent() (Entry, error) {
	switch parent, err := e.Unit.parentOf(e.Offset); parent {
	case 0:
		return Entry{}, err
	case e.Unit.First:
		return e.Unit.Root()
	default:
		return e.Unit.EntryAt(parent)
	}
}

// parentOf returns the offset of the parent of the entry at off, or 0 if it has none and on an error.
// DWARF does not record parents, so parentOf has to search. It tries the cheapest way first: what
// SetParents recorded, then a descent from the root, and last Scopes, which reads the whole unit.
func (u *Unit) parentOf(off uint64) (uint64, error) {
	if off == u.First {
		return 0, nil
	}
	if parent := u.knownParent(off); parent != 0 {
		return parent, nil
	}
	if parent, err := u.descendToParent(off); parent != 0 || err != nil {
		return parent, err
	}
	s, err := u.Scopes()
	if err != nil {
		return 0, err
	}
	if s.err != nil && off > s.end {
		return 0, s.err
	}
	if i := s.Enclosing(off); i >= 0 {
		return s.List[i].Offset, nil
	}
	return 0, nil
}

// A KnownParent is the offset of an entry with that of its parent. Parent is 0 if it is not known.
type KnownParent struct{ Child, Parent uint64 }

// SetParents records the parents of some entries, which a pass over the unit has seen, so that
// Entry.Parent need not search for them. The list must be sorted by Child. It is copied, and replaces
// any earlier list.
func (u *Unit) SetParents(list []KnownParent) { u.parents.Store(new(slices.Clone(list))) }

// knownParent returns the offset of the parent that SetParents gave for child, or 0.
func (u *Unit) knownParent(child uint64) uint64 {
	known := u.parents.Load()
	if known == nil {
		return 0
	}
	i, ok := slices.BinarySearchFunc(*known, child, func(p KnownParent, child uint64) int { return cmp.Compare(p.Child, child) })
	if !ok {
		return 0
	}
	return (*known)[i].Parent
}

// A partialTree is the part of a unit's tree that descendToParent has explored. A descent from the
// root reads only the children of the entry's ancestors. In a large unit of which few entries are asked
// about, that takes less time and memory than Unit.Scopes, which reads every entry.
type partialTree struct {
	children work.Keyed[uint64, children] // by the offset of their parent
	reads    atomic.Int32                 // how many entries' children have been read
	isSlow   bool                         // see nestsWithoutSiblings
}

// children is what a descent has learned of the children of one entry.
type children struct {
	branches           []branch
	templateParameters int
}

// A branch is a child that has children of its own. Its subtree is the bytes [offset, end).
type branch struct{ offset, end uint64 }

// The bounds of descendToParent. For a smaller unit, more reads of children or a deeper entry, Unit.Scopes is cheaper.
const (
	minDescentSize = 4 << 10 // bytes of the unit
	maxReads       = 64
	// maxDescentDepth bounds how often one entry is read. Skipping a subtree that has no DW_AT_sibling
	// reads all of it, so an entry may be read once for each level above it.
	maxDescentDepth = 12
)

// descendToParent returns the offset of the parent of the entry at off, which must not be the root. It
// returns 0 if the caller should use Unit.Scopes instead: the scopes are known already, one of the
// bounds above is passed, or the unit is damaged.
func (u *Unit) descendToParent(off uint64) (parent uint64, err error) {
	if _, scanned := u.scopes.Peek(); scanned || u.End-u.First < minDescentSize {
		return 0, nil
	}
	table, err := u.Abbrevs()
	if err != nil {
		return 0, err
	}
	tree, _ := u.explored.Get(func() (*partialTree, error) {
		u.parentSearches.Add(1)
		isWorthALook := table.Size < u.End-u.First // many small units may share a large table
		return &partialTree{isSlow: isWorthALook && nestsWithoutSiblings(table)}, nil
	})
	if tree.isSlow || tree.reads.Load() > maxReads {
		return 0, nil
	}
	parent = u.First
	for range maxDescentDepth {
		found, damage := tree.childrenOf(u, parent)
		if damage != nil {
			break
		}
		branches := found.branches
		i := sort.Search(len(branches), func(i int) bool { return branches[i].end > off })
		if i == len(branches) || branches[i].offset >= off {
			return parent, nil
		}
		parent = branches[i].offset
	}
	return 0, nil
}

// nestsWithoutSiblings reports whether a unit has namespaces but no DW_AT_sibling, as those of Clang and rustc do. A descent
// would then read most entries once for each namespace around them.
func nestsWithoutSiblings(t *die.Table) bool {
	return slices.ContainsFunc(t.Abbrevs, func(a die.Abbrev) bool { return a.Tag == dwarf.TagNamespace }) &&
		!slices.ContainsFunc(t.Abbrevs, func(a die.Abbrev) bool { return a.Has(dwarf.AttrSibling) })
}

func (tree *partialTree) childrenOf(u *Unit, parent uint64) (children, error) {
	return tree.children.Get(parent, func() (children, error) {
		tree.reads.Add(1)
		return u.readChildren(parent)
	})
}

// branchDrafts holds the buffers in which branches are collected. They are copied out at their exact size.
var branchDrafts = sync.Pool{New: func() any { return new([]branch) }}

func (u *Unit) readChildren(parent uint64) (found children, err error) {
	w, err := u.WalkFrom(parent)
	if err != nil {
		return found, err
	}
	draft := branchDrafts.Get().(*[]branch)
	defer branchDrafts.Put(draft)
	branches := (*draft)[:0]
	w.Next() // the parent itself
	for w.Next() && w.Abbrev != nil {
		if IsTemplateParameter(w.Abbrev.Tag) {
			found.templateParameters++
		}
		if offset := w.Offset; w.Abbrev.Children {
			w.SkipChildren()
			branches = append(branches, branch{offset, w.Pos()})
		}
	}
	found.branches, *draft = slices.Clone(branches), branches
	return found, w.Err()
}

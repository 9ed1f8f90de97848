package program

import (
	"sort"
	"sync"
)

// maxOutlineDepth bounds how often an outline reads one entry: without DW_AT_sibling, once for
// each level above it.
const maxOutlineDepth = 12

// An outline lists, for the entries that have been asked about, the children that have children.
type outline struct {
	mu       sync.Mutex
	branches map[uint64][]branch
}

type branch struct{ offset, end uint64 }

// SeekParent is Parent for whoever asks about few entries of a unit. It descends from the root,
// and so reads only the siblings of e's ancestors.
func (e Entry) SeekParent() (Entry, error) {
	u := e.Unit
	if e.Offset == u.First {
		return Entry{}, nil
	}
	if u.scopes.Load() != nil {
		return e.Parent()
	}
	parent := u.First
	for range maxOutlineDepth {
		branches, ok := u.outline.branchesOf(u, parent)
		if !ok {
			break
		}
		i := sort.Search(len(branches), func(i int) bool { return branches[i].end > e.Offset })
		if i == len(branches) || branches[i].offset >= e.Offset {
			return u.EntryAt(parent)
		}
		parent = branches[i].offset
	}
	return e.Parent()
}

// branchesOf returns false if the unit is damaged.
func (o *outline) branchesOf(u *Unit, parent uint64) (branches []branch, ok bool) {
	o.mu.Lock()
	defer o.mu.Unlock()
	if branches, ok = o.branches[parent]; ok {
		return branches, len(branches) == 0 || branches[0].end != 0
	}
	w, err := u.WalkFrom(parent)
	if err != nil || !w.Next() {
		return nil, false
	}
	for w.Next() && w.Abbrev != nil {
		if offset := w.Offset; w.Abbrev.Children {
			w.SkipChildren()
			branches = append(branches, branch{offset, w.Pos()})
		}
	}
	if ok = w.Err() == nil; !ok {
		branches = []branch{{}} // remembers the damage
	}
	if o.branches == nil {
		o.branches = map[uint64][]branch{}
	}
	o.branches[parent] = branches
	return branches, ok
}

func (o *outline) release() {
	o.mu.Lock()
	defer o.mu.Unlock()
	o.branches = nil
}

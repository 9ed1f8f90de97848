package program

import (
	"cmp"
	"slices"
	"sort"
)

// Scopes lists the entries of a unit that have children, in order. Entries do not
// record their parents; this finds them by binary search.
type Scopes struct {
	List  []Scope
	marks []uint64 // the offsets of some entries, about markSpacing apart
	err   error    // why the list ends early
	end   uint64
}

// markSpacing is how far FindEntry walks at most.
const markSpacing = 256

// A Scope is an entry that has children.
type Scope struct {
	Offset uint64
	End    uint64 // after the null entry that ends its children
	Parent int32  // an index in the list, or -1
	Depth  int32
}

// Scopes scans the unit for its scopes. If the unit is damaged they cover it up to there.
// They are kept until Release.
func (u *Unit) Scopes() (*Scopes, error) { return u.scopes.Get(u.scanScopes) }

func (u *Unit) scanScopes() (*Scopes, error) {
	w, err := u.Walk()
	if err != nil {
		return nil, err
	}
	const bytesPerScope = 128 // about what compilers give
	s, open := &Scopes{List: make([]Scope, 0, (u.End-u.First)/bytesPerScope)}, int32(-1)
	s.marks = make([]uint64, 0, (u.End-u.First)/markSpacing+1)
	for nextMark := u.First; w.Next(); {
		if w.Offset >= nextMark {
			s.marks, nextMark = append(s.marks, w.Offset), w.Offset+markSpacing
		}
		switch {
		case w.Abbrev == nil && open >= 0:
			s.List[open].End, open = w.End, s.List[open].Parent
		case w.Abbrev != nil && w.Abbrev.Children:
			s.List = append(s.List, Scope{w.Offset, u.End, open, int32(w.Depth)})
			open = int32(len(s.List) - 1)
		}
	}
	s.err, s.end = w.Err(), w.Offset
	return s, nil
}

// Enclosing returns the index of the parent of the entry at off, or -1 for the root.
func (s *Scopes) Enclosing(off uint64) int {
	i := sort.Search(len(s.List), func(i int) bool { return s.List[i].Offset >= off }) - 1
	for i >= 0 && s.List[i].End <= off {
		i = int(s.List[i].Parent)
	}
	return i
}

// A Parentage is the offsets of an entry and of its parent.
type Parentage struct{ Child, Parent uint64 }

// SetParents tells Parent what a pass over the unit has learnt of some entries, in their order,
// which spares it a scan for those. It copies the list, and forgets any earlier one.
func (u *Unit) SetParents(known []Parentage) { u.parents.Store(new(slices.Clone(known))) }

func (u *Unit) knownParent(child uint64) (parent uint64, ok bool) {
	known := u.parents.Load()
	if known == nil {
		return 0, false
	}
	i, ok := slices.BinarySearchFunc(*known, child, func(p Parentage, child uint64) int { return cmp.Compare(p.Child, child) })
	if !ok || (*known)[i].Parent == 0 {
		return 0, false
	}
	return (*known)[i].Parent, true
}

// Parent returns the entry that holds e, or the zero Entry for a root. It reads what little it can
// of the unit at first, and indexes all of it once it has been asked often.
func (e Entry) Parent() (Entry, error) {
	if e.Offset == e.Unit.First {
		return Entry{}, nil
	}
	if parent, ok := e.Unit.knownParent(e.Offset); ok {
		return e.Unit.EntryAt(parent)
	}
	parent, ok, err := e.Unit.outlinedParent(e.Offset)
	if err != nil {
		return Entry{}, err
	}
	if ok {
		return e.Unit.EntryAt(parent)
	}
	s, err := e.Unit.Scopes()
	if err != nil {
		return Entry{}, err
	}
	if s.err != nil && e.Offset > s.end {
		return Entry{}, s.err
	}
	i := s.Enclosing(e.Offset)
	if i < 0 {
		return Entry{}, nil
	}
	if s.List[i].Offset == e.Unit.First {
		return e.Unit.Root()
	}
	return e.Unit.EntryAt(s.List[i].Offset)
}

// FindEntry is EntryAt for an offset that may lie anywhere, as one from a user may. It returns
// the zero Entry if none starts there.
func (u *Unit) FindEntry(off uint64) (Entry, error) {
	s, err := u.Scopes()
	if err != nil {
		return Entry{}, err
	}
	start := u.First
	if i := sort.Search(len(s.marks), func(i int) bool { return s.marks[i] > off }); i > 0 {
		start = s.marks[i-1]
	}
	w, err := u.WalkFrom(start)
	if err != nil {
		return Entry{}, err
	}
	for w.Next() && w.Offset <= off {
		if w.Offset == off && w.Abbrev != nil {
			return Entry{w.Entry, u}, nil
		}
	}
	return Entry{}, w.Err()
}

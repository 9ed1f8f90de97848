package program

import (
	"debug/dwarf"
	"sort"

	"github.com/dwarfdump/dwarfdump/internal/decode/die"
)

// Scopes lists those entries of one unit that have children, in order of offset. An entry does not
// record its parent, so Enclosing finds it in this list by binary search.
type Scopes struct {
	List  []Scope
	marks []uint64 // the offsets of entries about markSpacing apart, from which FindEntry walks
	err   error    // the damage that ended the scan, if any
	end   uint64   // the offset at which the scan ended
}

// markSpacing is about how many bytes FindEntry has to walk.
const markSpacing = 256

// A Scope is an entry that has children.
type Scope struct {
	Offset uint64
	End    uint64 // after the null entry that ends its children
	Parent int32  // an index in Scopes.List, or -1 for the root

	templateParameters int32 // how many of its children are template parameters
}

// Scopes scans the unit for its scopes, and keeps them until Release. A damaged entry is not an error
// here: the scopes then cover the unit up to that entry.
func (u *Unit) Scopes() (*Scopes, error) { return u.scopes.Get(u.scanScopes) }

func (u *Unit) scanScopes() (*Scopes, error) {
	w, err := u.Walk()
	if err != nil {
		return nil, err
	}
	const bytesPerScope = 128 // typical of compiler output
	s, open := &Scopes{List: make([]Scope, 0, (u.End-u.First)/bytesPerScope)}, int32(-1)
	s.marks = make([]uint64, 0, (u.End-u.First)/markSpacing+1)
	for nextMark := u.First; w.Next(); {
		if w.Offset >= nextMark {
			s.marks, nextMark = append(s.marks, w.Offset), w.Offset+markSpacing
		}
		if w.Abbrev != nil && open >= 0 && IsTemplateParameter(w.Abbrev.Tag) {
			s.List[open].templateParameters++
		}
		switch {
		case w.Abbrev == nil && open >= 0:
			s.List[open].End, open = w.End, s.List[open].Parent
		case w.Abbrev != nil && w.Abbrev.Children:
			s.List = append(s.List, Scope{Offset: w.Offset, End: u.End, Parent: open})
			open = int32(len(s.List) - 1)
		}
	}
	s.err, s.end = w.Err(), w.Offset
	return s, nil
}

// Enclosing returns the index in List of the parent of the entry at off, or -1 if it has none.
func (s *Scopes) Enclosing(off uint64) int {
	i := sort.Search(len(s.List), func(i int) bool { return s.List[i].Offset >= off }) - 1
	for i >= 0 && s.List[i].End <= off {
		i = int(s.List[i].Parent)
	}
	return i
}

// IsTemplateParameter reports whether a tag is that of a template's parameter, or of a pack of them.
func IsTemplateParameter(tag dwarf.Tag) bool {
	return tag == dwarf.TagTemplateTypeParameter || tag == dwarf.TagTemplateValueParameter ||
		tag == die.TagGNUTemplateParameterPack || tag == die.TagGNUTemplateTemplateParam
}

// TemplateParameterCount returns how many children of e are template parameters, or -1 if the unit has not been
// searched for a parent yet, or on an error. The count is remembered, and so spares each name of a nested type
// a walk over all the children of its class.
func (e Entry) TemplateParameterCount() int {
	if s, scanned := e.Unit.scopes.Peek(); scanned && s.err == nil {
		if i := s.Enclosing(e.Offset + 1); i >= 0 && s.List[i].Offset == e.Offset {
			return int(s.List[i].templateParameters)
		}
	}
	if tree, ok := e.Unit.explored.Peek(); ok {
		if found, err := tree.childrenOf(e.Unit, e.Offset); err == nil {
			return found.templateParameters
		}
	}
	return -1
}

// FindEntry is EntryAt for an offset that cannot be trusted, such as one from the command line. It returns
// the zero Entry if no entry starts there.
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

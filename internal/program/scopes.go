package program

import (
	"debug/dwarf"

	"github.com/dwarfdump/dwarfdump/internal/decode/die"
)

// Scopes lists those entries of one unit that have children, in order of offset. An entry does not
// record its parent, so Enclosing finds it in this list.
type Scopes struct {
	List  []Scope
	marks []mark // one for each markSpacing bytes from the root, as far as the last entry
	first uint64 // the offset of the root
	err   error  // the damage that ended the scan, if any
	end   uint64 // the offset at which the scan ended
}

// A mark is the first entry at or after a multiple of markSpacing. Enclosing and FindEntry start from one.
type mark struct {
	offset uint64
	scopes int // how many lie before it
}

const markSpacing = 256

// markFor returns a mark from which an entry at off is quickly reached.
func (s *Scopes) markFor(off uint64) mark {
	if off < s.first || len(s.marks) == 0 {
		return mark{offset: s.first}
	}
	return s.marks[min((off-s.first)/markSpacing, uint64(len(s.marks)-1))]
}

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
	const bytesPerScope = 48 // compilers seldom make them denser
	s, open := &Scopes{List: make([]Scope, 0, (u.End-u.First)/bytesPerScope), first: u.First}, int32(-1)
	s.marks = make([]mark, 0, (u.End-u.First)/markSpacing+1)
	for nextMark := u.First; w.Next(); {
		for ; w.Offset >= nextMark; nextMark += markSpacing {
			s.marks = append(s.marks, mark{w.Offset, len(s.List)})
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
	i := s.markFor(off).scopes - 1
	for i+1 < len(s.List) && s.List[i+1].Offset < off {
		i++
	}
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
	w, err := u.WalkFrom(s.markFor(off).offset)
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

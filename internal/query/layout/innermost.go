package layout

import (
	"slices"

	"github.com/dwarfdump/dwarfdump/internal/base/work"
	"github.com/dwarfdump/dwarfdump/internal/meaning/types"
	"github.com/dwarfdump/dwarfdump/internal/program"
)

// mostElements is the length of the longest array whose elements Innermost lists one by one.
const mostElements = 16

// Innermost returns each innermost member or element of t, with its path. A long array, or one of unknown length,
// is one result. If t has no members or elements, it returns t itself with an empty path.
func (r *Reader) Innermost(m *work.Meter, t program.Entry) ([]Member, error) {
	s := search{builder: r.builder(m)}
	s.takeAll(r.rootMember(m, s.builder, t), trail{})
	if s.Err() != nil {
		return nil, s.Err()
	}
	return s.found, nil
}

// takeAll is like descend, but takes the members at every offset.
func (s *search) takeAll(m Member, path trail) {
	defer s.Ascend()
	if !s.Descend(m.Type) || m.repeated {
		return
	}
	path = s.arrive(&m, path)
	switch left := s.dimensionsLeft(m); {
	case len(left) > 0 && isShort(left):
		s.takeElements(m, left, nil, path)
	case len(left) == 0 && (len(m.Members) > 0 || len(m.Variants) > 0):
		s.takeBody(&m.Body, path)
	case len(left) > 0 || !m.holdsNothing():
		s.take(m, path)
	}
}

// isShort reports whether an array has few elements, at least one, and all at known offsets.
func isShort(dimensions []types.Dimension) bool {
	elements := int64(1)
	for _, d := range dimensions {
		if d.Stride <= 0 || d.Count <= 0 || d.Count > mostElements/elements {
			return false
		}
		elements *= d.Count
	}
	return true
}

// takeElements is takeAll for the elements of the array m whose outermost indexes are those given.
func (s *search) takeElements(m Member, left []types.Dimension, indexes []int64, path trail) {
	if len(indexes) == len(left) {
		s.takeAll(s.element(m, left, indexes), path.add(s.formatIndexes(m, left, indexes)))
		return
	}
	d := left[len(indexes)]
	for i := range d.Count {
		s.takeElements(m, left, append(slices.Clip(indexes), d.Lower+i), path)
	}
}

func (s *search) takeBody(body *Body, path trail) {
	for i := range body.Members {
		s.takeAll(body.Members[i], s.enter(path, &body.Members[i]))
	}
	for i := range body.Variants {
		if d := body.newDiscriminant(i); d != nil && !d.isField {
			s.take(*d, path.toDiscriminant(d))
		}
		s.takeBody(&body.Variants[i].Body, path.to(&Member{Name: body.Variants[i].Name}))
	}
}

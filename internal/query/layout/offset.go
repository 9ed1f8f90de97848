package layout

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/dwarfdump/dwarfdump/internal/base/work"
	"github.com/dwarfdump/dwarfdump/internal/meaning/naming"
	"github.com/dwarfdump/dwarfdump/internal/meaning/types"
	"github.com/dwarfdump/dwarfdump/internal/program"
)

// AtOffset returns each innermost member or element of t that holds the byte at the given offset. If t has no
// members or elements, it returns t itself with an empty path. The error is a *Hole if the byte is unused,
// and a *Miss if it lies outside t or only a running program knows what is there.
func (r *Reader) AtOffset(m *work.Meter, t program.Entry, offset int64) ([]Member, error) {
	s := search{builder: r.builder(m), offset: offset}
	root := r.rootMember(m, s.builder, t)
	s.expand(&root)
	opaque := root.Size == types.Unknown && !root.Inner.Valid() && len(s.dimensionsLeft(root)) == 0
	if 0 <= offset && offset < math.MaxInt64/16 && (!opaque || offset == 0) {
		s.descend(root, trail{}, Hole{Type: root.TypeName, Offset: offset})
	}
	within := offset >= 0 && (root.Size == types.Unknown || offset < root.Size)
	miss := &Miss{What: fmt.Sprintf("offset %d in", offset), Name: root.TypeName}
	switch {
	case s.Err() != nil:
		return nil, s.Err()
	case len(s.found) > 0 && (within || s.flexible):
		return s.found, nil
	case offset < 0:
		miss.Reason = "it is negative"
	case !within && !s.flexible:
		miss.Reason = fmt.Sprintf("it is past the type, whose size is %d", root.Size)
	case s.doubt != "":
		miss.Reason = s.doubt
	case s.hole != nil && (root.Size != types.Unknown || s.flexible):
		return nil, s.hole
	default:
		miss.Reason = "the size of the type is not recorded"
	}
	return nil, miss
}

// A search descends into the members that hold one byte.
type search struct {
	builder
	offset int64

	found    []Member
	hole     *Hole  // the first hole that the search met
	doubt    string // if a member of unknown offset or size may hold the byte, a message that says so
	flexible bool   // whether the byte is in a flexible array, which may lie past its type
}

// A trail is the path to a member in two forms: long names the base classes that it needs, and short, which is
// for messages, names none.
type trail struct {
	long, short string
	object      *Member // the last member on the way that is neither a base nor anonymous
	bases       int     // how many bytes at the end of long name bases of that object
}

func (t trail) add(text string) trail { return trail{t.long + text, t.short + text, t.object, 0} }

func (t trail) to(m *Member) trail {
	switch {
	case m.Kind != types.DataMember:
		step := "." + naming.WithoutScopes(m.TypeName)
		t.long, t.bases = t.long+step, t.bases+len(step)
	case m.Name != "":
		t = t.add("." + m.Name)
	}
	return t
}

func (t trail) toDiscriminant(d *Member) trail {
	return t.add("." + cmp.Or(d.Name, unnamedDiscriminant))
}

// toVariantOf adds the name of each variant of body, from the outermost inward, that has the given member.
func (t trail) toVariantOf(body *Body, part *Member) trail {
	for i := range body.Variants {
		if v := &body.Variants[i]; slices.Contains(v.parts(nil), part) {
			return t.to(&Member{Name: v.Name}).toVariantOf(&v.Body, part)
		}
	}
	return t
}

// label returns the path by which a message names m. For an anonymous member it is the path of the first
// member inside m, or of the last one if useLast is set.
func (t trail) label(m *Member, useLast bool) string {
	if parts := m.inOrder(); m.Kind == types.DataMember && m.Name == "" && len(parts) > 0 {
		if useLast {
			return t.label(slices.MaxFunc(parts, byEnd), useLast)
		}
		return t.label(parts[0], useLast)
	}
	if m.Kind != types.DataMember {
		return strings.TrimPrefix(t.to(m).long, ".")
	}
	return cmp.Or(strings.TrimPrefix(t.to(m).short, "."), unnamedDiscriminant)
}

func byEnd(a, b *Member) int { return cmp.Compare(a.BitOffset+a.BitSize, b.BitOffset+b.BitSize) }

func isFlexible(m *Member) bool { return m.Size == 0 && len(m.Dimensions) > 0 && m.Dimensions[0].Open }

// endsOpen reports whether m is a flexible array, or is an anonymous member or a base class with one in it.
func endsOpen(m *Member) bool {
	return isFlexible(m) || m.Name == "" && slices.ContainsFunc(m.parts(nil), endsOpen)
}

// reaches reports whether m starts in the sought byte or before it.
func (s *search) reaches(m *Member) bool {
	return m.BitOffset != types.Unknown && m.BitOffset < 8*s.offset+8
}

func (s *search) holds(m *Member) bool {
	return s.reaches(m) && m.BitSize > 0 && 8*s.offset < m.BitOffset+m.BitSize
}

// descend adds to s.found the innermost members or elements of m that hold the byte. path leads to m. The
// argument around is the error to give if the byte lies in a hole: it names the nearest members outside m.
func (s *search) descend(m Member, path trail, around Hole) {
	defer s.Ascend()
	if !s.Descend(m.Type) {
		return
	}
	path = s.arrive(&m, path)
	left := s.dimensionsLeft(m)
	switch {
	case len(left) > 0:
		s.intoArray(m, left, path, around)
	case len(m.Members) > 0 || len(m.Variants) > 0:
		s.intoBody(&m.Body, path, s.neighbours(&m.Body, path, around))
	case m.holdsNothing():
		s.inHole(around)
	default:
		s.take(m, path)
	}
}

// arrive expands m, which path leads to, and returns the path from which to go on into m.
func (s *search) arrive(m *Member, path trail) trail {
	s.expand(m)
	if m.Name != "" || path.object == nil || m.Entry.Key() == path.object.Entry.Key() { // an element has the entry of its array
		path.object = m
	}
	return path
}

// holdsNothing reports whether m, which has been expanded and has no members, is an empty base or anonymous member.
func (m *Member) holdsNothing() bool { return m.Name == "" && m.Entry.Valid() && m.Inner.Valid() }

// take adds m to the answer.
func (s *search) take(m Member, path trail) {
	s.Spend(memberCost + int64(len(path.long)))
	m.Path, m.Gap = strings.TrimPrefix(path.long, "."), 0
	s.found = append(s.found, m)
}

func (s *search) inHole(around Hole) {
	s.hole = cmp.Or(s.hole, &around)
}

// intoArray is descend for an array. The argument left must be dimensionsLeft(m).
func (s *search) intoArray(m Member, left []types.Dimension, path trail, around Hole) {
	s.flexible = s.flexible || isFlexible(&m)
	rest := max(8*s.offset-m.BitOffset, 0)
	indexes := make([]int64, len(left))
	for i, d := range left {
		if d.Stride <= 0 { // the elements cannot be told apart
			s.take(m, path)
			return
		}
		if d.Count != types.Unknown && rest/d.Stride >= d.Count {
			s.inHole(around)
			return
		}
		indexes[i], rest = d.Lower+rest/d.Stride, rest%d.Stride
	}
	element, here := s.element(m, left, indexes), path.add(s.formatIndexes(m, left, indexes))
	if last := len(left) - 1; indexes[last]-left[last].Lower+1 != left[last].Count {
		indexes[last]++
		around.After = strings.TrimPrefix(path.short, ".") + s.formatIndexes(m, left, indexes)
	}
	if s.holds(&element) {
		s.descend(element, here, around)
	} else {
		around.Before = strings.TrimPrefix(here.short, ".")
		s.inHole(around)
	}
}

// neighbours returns the Hole with its Before and After moved to the members of body that are nearest to the
// byte. If a member of unknown offset or size may hold the byte, it sets s.doubt.
func (s *search) neighbours(body *Body, path trail, around Hole) Hole {
	var before, after *Member
	for _, m := range body.inOrder() {
		switch {
		case m.BitOffset == types.Unknown:
			s.doubt = fmt.Sprintf("it may lie in %q, whose offset is decided at run time", path.label(m, false))
		case m.BitOffset >= 8*s.offset+8:
			after = cmp.Or(after, m)
		case m.BitSize == types.Unknown:
			before = m
		case !s.holds(m) && (before == nil || byEnd(m, before) >= 0):
			before = m
		}
	}
	if before != nil {
		around.Before = path.toVariantOf(body, before).label(before, true)
		if before.BitSize == types.Unknown {
			s.doubt = fmt.Sprintf("it may lie in %q, whose size is not recorded", around.Before)
		}
	}
	if after != nil {
		around.After = path.toVariantOf(body, after).label(after, false)
	}
	return around
}

// intoBody is descend for the members and variants of a type.
func (s *search) intoBody(body *Body, path trail, around Hole) {
	last, nearest := int64(0), int64(0) // where the last member starts, and the last one that reaches the byte
	for i := range body.Members {
		m := &body.Members[i]
		if last = max(last, m.BitOffset); s.reaches(m) {
			nearest = max(nearest, m.BitOffset)
		}
	}
	for i := range body.Members {
		m := &body.Members[i]
		if m.Kind == types.BaseClass && nearest > m.BitOffset && nearest/8 >= types.WholeBytes(m.lastUsed()) {
			continue // a later member lies in the padding of this base, and is nearer than the base's own
		}
		first := m.BitOffset == 8*s.offset && m.BitSize == types.Unknown // a member holds its first byte, whatever its size
		if s.holds(m) || first || m.BitOffset == last && s.reaches(m) && endsOpen(m) {
			s.descend(*m, s.enter(path, m), around)
		}
	}
	for i := range body.Variants {
		v := &body.Variants[i]
		if d := body.newDiscriminant(i); d != nil && !d.isField && s.holds(d) {
			s.take(*d, path.toDiscriminant(d))
		}
		s.intoBody(&v.Body, path.to(&Member{Name: v.Name}), around)
	}
	s.inHole(around)
}

// enter returns the path to m, a member of the body that path leads to. It leaves out the names of the base
// classes just before m, if m's name leads to it without them.
func (s *search) enter(path trail, m *Member) trail {
	if path.bases > 0 && m.Name != "" {
		s.Spend(8 * int64(path.object.count)) // the search for the name may look at each member
		steps := s.stepsInto(*path.object, m.Name)
		if len(steps) == 1 && steps[0].member.Entry.Key() == m.Entry.Key() && steps[0].member.BitOffset == m.BitOffset {
			path.long = path.long[:len(path.long)-path.bases]
		}
	}
	return path.to(m)
}

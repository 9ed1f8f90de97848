package layout

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/dwarfdump/dwarfdump/internal/base/work"
	"github.com/dwarfdump/dwarfdump/internal/meaning/types"
	"github.com/dwarfdump/dwarfdump/internal/program"
	"github.com/dwarfdump/dwarfdump/internal/query/lookup"
)

// separators holds the characters between the steps of a path: "a.b", or Fortran's "a%b".
const separators = ".%"

// maxDots bounds the ways in which a path is split into a type and a member, since each costs a lookup.
const maxDots = 64

// beforeDots returns the prefixes of path that could name a type, longest first. Go's type names hold dots
// themselves, so any dot may end the name.
func beforeDots(path string) (prefixes []string) {
	for i := 1; i < len(path) && len(prefixes) < maxDots; i++ {
		if strings.IndexByte(separators, path[i]) >= 0 {
			prefixes = append(prefixes, path[:i])
		}
	}
	slices.Reverse(prefixes)
	return prefixes
}

// typeInPath returns the longest part of path before a dot that names a type, or "".
func (r *Reader) typeInPath(m *work.Meter, path string) (string, error) {
	var errs work.Errors
	for _, prefix := range beforeDots(path) {
		entries, err := r.typesNamed(m, prefix)
		if errs.Stop(err) {
			break
		}
		if len(entries) > 0 {
			return prefix, errs.Err()
		}
	}
	return "", errs.Err()
}

// Members returns the member at a path that starts with the name of a type, such as "Packet.at[2].y".
// There are several results if definitions of the type disagree on the member. The error is a *Miss if no
// definition has the member. For "Packet+17" it returns what membersAtOffset does.
func (r *Reader) Members(m *work.Meter, path string) ([]Member, error) {
	if typeName, offset, ok := cutOffset(path); ok {
		return r.membersAtOffset(m, typeName, offset)
	}
	var firstMiss error
	for prefix := path; ; {
		typeName, err := r.typeInPath(m, prefix)
		if typeName == "" {
			return nil, work.WorstError(err, firstMiss, noType(path))
		}
		members, err := r.membersOf(m, typeName, path[len(typeName):])
		if _, missed := errors.AsType[*Miss](err); !missed {
			return members, err
		}
		prefix, firstMiss = typeName, cmp.Or(firstMiss, err)
	}
}

func noType(path string) *Miss {
	if len(beforeDots(path)) == 0 {
		return &Miss{What: "member", Name: path, Reason: "a path has the form TYPE.MEMBER"}
	}
	return &Miss{What: "the type in", Name: path}
}

// membersOf follows path, such as ".at[2].y", into each definition that typeName leads to, and returns the
// distinct members that it reaches.
func (r *Reader) membersOf(m *work.Meter, typeName, path string) ([]Member, error) {
	type answer struct {
		typeName, dimensions string
		span                 types.Span
		inner                types.Digest
	}
	b := r.builder(m)
	layouts, err := r.named(m, typeName, relationFor(path))
	if slices.ContainsFunc(layouts, func(l *Layout) bool { return hasEmbedding(b.Language(l.Entry)) }) { // one step may skip an embedded field
		layouts, err = r.named(m, typeName, types.SameContents)
	}
	var errs work.Errors
	errs.Add(work.WorstError(err, b.Err()))
	var members []Member
	var misses []*Miss
	seen := map[answer]bool{}
	for _, l := range layouts {
		b.Reset()
		member, miss := b.walk(Member{Type: l.Entry, Inner: l.Entry, Body: l.Body}, typeName, path)
		id := answer{types.NormalSpelling(member.TypeName), fmt.Sprint(member.Dimensions), member.Span, 0}
		if len(layouts) > 1 && types.HasMembers(member.Inner) {
			id.inner = b.LayoutDigest(member.Inner)
		}
		switch {
		case errs.Stop(b.Err()):
			return nil, errs.Err()
		case b.Err() != nil:
		case miss != nil:
			misses = append(misses, miss)
		case !seen[id]:
			seen[id], members = true, append(members, member)
		}
	}
	if members == nil && misses != nil {
		errs.Add(slices.MinFunc(misses, moreHelpful))
	}
	return members, errs.Err()
}

// moreHelpful orders the misses of one path in several definitions: first the one that got farthest, then one that
// offers names. Their text settles the rest, so that the order of the link does not.
func moreHelpful(a, b *Miss) int {
	return cmp.Or(len(b.Name)-len(a.Name), len(b.Near)-len(a.Near), cmp.Compare(fmt.Sprint(*a), fmt.Sprint(*b)))
}

// MemberIn returns the member of t at a path such as "at[2].y", or "[2].y" if t is an array. The error is
// a *Miss if there is no such member.
func (r *Reader) MemberIn(m *work.Meter, t program.Entry, path string) (Member, error) {
	b := r.builder(m)
	root := r.rootMember(m, b, t)
	rootName := root.TypeName
	if len(root.Dimensions) > 0 { // or an index would read as one more dimension
		rootName = "(" + rootName + ")"
	}
	member, miss := b.walk(root, rootName, withLeadingDot(path))
	if miss != nil {
		b.Fail(miss)
	}
	return member, b.Err()
}

// withLeadingDot returns ".a" for "a". A path that is empty, or starts with a separator or an index, needs no dot.
func withLeadingDot(path string) string {
	if path = strings.TrimSpace(path); path == "" || strings.IndexByte(separators+indexOpeners, path[0]) >= 0 {
		return path
	}
	return "." + path
}

// rootMember returns a Member that stands for a whole object of the type t: it has no name, and the offset 0.
// A path or an offset is followed from there. It makes b fail if t is a declaration whose definitions differ.
func (r *Reader) rootMember(meter *work.Meter, b builder, t program.Entry) Member {
	_, err := r.Definition(meter, t)
	if _, undefined := errors.AsType[*Miss](err); !undefined {
		b.Fail(err)
	}
	m := Member{Type: t, TypeName: b.Spell(t), Dimensions: b.AllDimensions(t)}
	m.Declaration, m.Size = m.TypeName, b.Size(t)
	m.BitSize = b.Product(t, m.Size, 8)
	return m
}

// walk starts in the given member and follows path, which starts with a dot or an index. Messages write
// rootName before the path. A path that leads nowhere gives a Miss, and an ambiguous one makes b fail.
func (b builder) walk(current Member, rootName, path string) (Member, *Miss) {
	walked := "" // the path so far, with the names that the entries record
	miss := func(step, format string, args ...any) (Member, *Miss) {
		return Member{}, &Miss{What: "member", Name: rootName + walked + step, Reason: fmt.Sprintf(format, args...)}
	}
	for b.Err() == nil {
		path = strings.TrimSpace(path)
		switch {
		case path == "":
			current.Path = strings.TrimPrefix(walked, ".")
			return current, nil
		case strings.HasPrefix(path, "->"):
			return miss(path, "a path follows no pointer; start another at the type that it points at")
		case strings.IndexByte(indexOpeners, path[0]) >= 0:
			element, subscript, rest, err := b.subscript(current, path)
			if err != nil {
				return miss(path, "%v", err)
			}
			current, walked, path = element, walked+subscript, rest
			continue
		case strings.IndexByte(separators, path[0]) < 0:
			return miss(path, "a dot or an index must follow %q", rootName+walked)
		}

		b.expand(&current)
		switch {
		case !current.Inner.Valid() && types.HasMembers(b.Underlying(current.Type)):
			return miss(path, "the type %q has no single definition", current.TypeName)
		case len(current.Dimensions) > 0:
			return miss(path, "%q is an array, of the type %q, so an index must follow it", rootName+walked, current.TypeName)
		case !current.Inner.Valid():
			return miss(path, "%q has the type %q, which has no members", rootName+walked, current.TypeName)
		}
		path = strings.TrimSpace(path[1:])
		steps := b.stepsInto(current, path)
		if len(steps) == 0 {
			first := path[:stepLength(path)]
			near := lookup.NewNearest(first)
			if offerNames(near, current.Body); len(near.Names()) == 0 {
				return miss("."+first, "%q has no member of that name", rootName+walked)
			}
			return Member{}, &Miss{What: "member", Name: rootName + walked + "." + first, Near: near.Names()}
		}
		s := steps[0]
		switch {
		case slices.ContainsFunc(steps[1:], s.differs):
			b.Fail(fmt.Errorf("%s: member %q is ambiguous: name the base class, variant or embedded field before it",
				current.Inner.Unit.Program().Name, rootName+walked+"."+path[:s.length]))
		case s.behind != "":
			return miss("."+path, "it lies behind the embedded pointer %q, and a path follows no pointer", s.behind)
		}
		if s.member.Kind != types.DataMember && s.member.hasVirtualBase { // some of its virtual bases were expanded elsewhere
			b.expandAs(&s.member, s.member.Inner)
		}
		current, walked, path = s.member, walked+"."+cmp.Or(s.member.Name, path[:s.length]), path[s.length:]
	}
	return Member{}, nil
}

package layout

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/dwarfdump/dwarfdump/internal/query/names"
)

// maxDots bounds the ways in which a path is split, each of which is a lookup.
const maxDots = 64

// beforeDots returns the parts of path that could name a type, longest first. Go's names hold
// dots themselves, so each dot counts.
func beforeDots(path string) (prefixes []string) {
	for i := 1; i < len(path) && len(prefixes) < maxDots; i++ {
		if path[i] == '.' {
			prefixes = append(prefixes, path[:i])
		}
	}
	slices.Reverse(prefixes)
	return prefixes
}

// typeInPath returns the longest part of path before a dot that names a type, or "".
func (r *Reader) typeInPath(path string) (typeName string, err error) {
	for _, prefix := range beforeDots(path) {
		types, lookupErr := r.types(prefix)
		if err = cmp.Or(err, lookupErr); len(types) > 0 {
			return prefix, err
		}
	}
	return "", err
}

// Members returns the member at a path such as "Packet.at.y", once for each definition of the
// type that gives another answer.
func (r *Reader) Members(path string) ([]Member, error) {
	var firstMiss error
	for prefix := path; ; {
		typeName, err := r.typeInPath(prefix)
		if typeName == "" {
			if err = cmp.Or(err, firstMiss); err == nil {
				err = r.noType(path)
			}
			return nil, err
		}
		members, err := r.membersOf(typeName, path[len(typeName)+1:])
		if _, missed := errors.AsType[*Miss](err); !missed {
			return members, err
		}
		prefix, firstMiss = typeName, cmp.Or(firstMiss, err)
	}
}

func (r *Reader) noType(path string) *Miss {
	first, _, ok := strings.Cut(path, ".")
	if !ok {
		return &Miss{What: "member", Name: path, Reason: "a path has the form TYPE.MEMBER"}
	}
	miss := &Miss{What: "type of the member", Name: path}
	// The type's name ends at the first dot, or in Go at a later one.
	if miss.Near = r.suggest(path); miss.Near == nil {
		if last := path[:strings.LastIndexByte(path, '.')]; last != first {
			miss.Near = r.suggest(last)
		}
	}
	if miss.Near == nil {
		miss.Near = r.suggest(first)
	}
	return miss
}

func (r *Reader) membersOf(typeName, path string) ([]Member, error) {
	layouts, err := r.Named(typeName)
	var members []Member
	var firstMiss error
	seen := map[string]bool{}
	b := builder{question: r.newQuestion()}
	for _, l := range layouts {
		b.begin(l.Entry, false)
		m, miss := b.walk(l.Body, typeName, path)
		if err = cmp.Or(err, b.err); b.err != nil {
			continue
		}
		if miss != nil {
			firstMiss = cmp.Or[error](firstMiss, miss)
			continue
		}
		f := fingerprint{typeName: plainTypeName}
		if f.member(&m); !seen[string(f.bytes)] {
			seen[string(f.bytes)], members = true, append(members, m)
		}
	}
	if members == nil && err == nil {
		err = firstMiss
	}
	return members, err
}

// walk follows a path from body, which is called name.
func (b *builder) walk(body Body, name, path string) (Member, *Miss) {
	for b.err == nil {
		steps := stepsInto(body, path, nil)
		if len(steps) == 0 {
			first, _, _ := strings.Cut(path, ".")
			near := names.NewNearest(first)
			offerNames(near, body)
			return Member{}, &Miss{What: "member", Name: name + "." + first, Near: near.Names()}
		}
		s := steps[0]
		if slices.ContainsFunc(steps[1:], s.differs) {
			b.fail(fmt.Errorf("%s: member %q is ambiguous: name the base class or variant before it", b.program.Name, name+"."+path[:s.length]))
			break
		}
		if s.length == len(path) {
			return s.member, nil
		}
		name, path, body = name+"."+path[:s.length], path[s.length+1:], s.member.Body
		if s.member.Inner.Valid() {
			continue
		}
		t := b.underlying(s.member.Type)
		if !hasMembers(t.Tag()) {
			return Member{}, &Miss{What: "member", Name: name + "." + path, Reason: fmt.Sprintf("%q has the type %q, which has no members", name, s.member.TypeName)}
		}
		if t = b.soleDefinition(t); !t.Valid() {
			return Member{}, &Miss{What: "member", Name: name + "." + path, Reason: fmt.Sprintf("the type %q has no single definition", s.member.TypeName)}
		}
		body = b.body(t, s.member.BitOffset)
	}
	return Member{}, nil
}

// A step is a member that the start of a path names.
type step struct {
	member Member
	length int // of its name in the path
}

// differs allows for a virtual base, which is one object however often it is inherited.
func (s step) differs(other step) bool {
	return s.length != other.length || s.member.BitOffset != other.member.BitOffset || s.member.TypeName != other.member.TypeName ||
		s.member.BitOffset == Unknown && s.member.Entry.Key() != other.member.Entry.Key()
}

func startsWith(path, name string) bool {
	return name != "" && strings.HasPrefix(path, name) && (len(path) == len(name) || path[len(name)] == '.')
}

// stepsInto appends what the start of path may name in body. As in C++, a type's own members
// hide those of its bases. Bases and variants can be named too.
func stepsInto(body Body, path string, steps []step) []step {
	before := len(steps)
	for _, m := range body.Members {
		if startsWith(path, m.Name) {
			steps = append(steps, step{m, len(m.Name)})
		} else if m.Kind == Data && m.Name == "" {
			steps = stepsInto(m.Body, path, steps)
		}
	}
	for _, v := range body.Variants {
		if startsWith(path, v.Name) {
			steps = append(steps, step{v.asMember(), len(v.Name)})
		}
	}
	if len(steps) > before {
		return steps
	}
	for _, m := range body.Members {
		if m.Kind == Data {
			continue
		}
		if own := names.OwnName(m.TypeName); startsWith(path, own) {
			steps = append(steps, step{m, len(own)})
		} else if startsWith(path, m.TypeName) {
			steps = append(steps, step{m, len(m.TypeName)})
		} else {
			steps = stepsInto(m.Body, path, steps)
		}
	}
	for _, v := range body.Variants {
		steps = stepsInto(v.Body, path, steps)
	}
	return steps
}

func (v *Variant) asMember() Member {
	if v.wrapper == nil {
		return Member{Entry: v.Entry, Name: v.Name, Size: Unknown, BitOffset: Unknown, BitSize: Unknown, Inner: v.Entry, Body: v.Body}
	}
	m := *v.wrapper
	m.Inner, m.Body = m.Type, v.Body
	return m
}

func offerNames(near *names.Nearest, body Body) {
	for _, m := range body.Members {
		if near.Offer([]byte(m.Name)); m.Name == "" {
			offerNames(near, m.Body)
		}
	}
	for _, v := range body.Variants {
		near.Offer([]byte(v.Name))
		offerNames(near, v.Body)
	}
}

package layout

import (
	"cmp"
	"debug/dwarf"
	"slices"
	"strings"

	"github.com/dwarfdump/dwarfdump/internal/meaning/language"
	"github.com/dwarfdump/dwarfdump/internal/meaning/naming"
	"github.com/dwarfdump/dwarfdump/internal/meaning/types"
	"github.com/dwarfdump/dwarfdump/internal/program"
	"github.com/dwarfdump/dwarfdump/internal/query/lookup"
)

// A step is a member whose name a path starts with.
type step struct {
	member Member
	length int    // how many bytes of the path the member's name takes
	behind string // the name of the embedded pointer through which Go promotes the member, if any

	// For an inherited member: the class that declares it, and Member.virtual of the nearest virtual base around it.
	class   program.Entry
	virtual string
}

// differs reports whether two steps lead to different objects, which makes a path ambiguous. Variants
// may each have a member of one name in one place.
func (s step) differs(other step) bool {
	ours, theirs := &s.member, &other.member
	return s.length != other.length || ours.BitOffset != theirs.BitOffset || ours.TypeName != theirs.TypeName ||
		ours.BitOffset == types.Unknown
}

// unnamedDiscriminant stands in a path for a discriminant that has no name, as in Rust.
const unnamedDiscriminant = "<discriminant>"

// stepEnders holds the characters that may follow the name of a member in a path.
const stepEnders = separators + indexOpeners + "- \t\r\n"

func stepLength(path string) int {
	if end := strings.IndexAny(path, stepEnders); end >= 0 {
		return end
	}
	return len(path)
}

// A pattern is the part of a path that is still to be followed, with the language whose rules apply.
type pattern struct {
	path string
	code language.Code
}

// tupleIndex returns the number by which Rust's source names a member of a tuple: "0" for the recorded name
// "__0". For any other name it returns "".
func (p pattern) tupleIndex(name string) string {
	digits, ok := strings.CutPrefix(name, "__")
	if ok && p.code == language.Rust && strings.Trim(digits, "0123456789") == "" {
		return digits
	}
	return ""
}

// startsWith reports whether the path starts with the whole of name. A name may hold dots itself, as
// "_vptr.Shape" does.
func (p pattern) startsWith(name string) bool {
	if name == "" || len(name) > len(p.path) || stepLength(p.path[len(name):]) > 0 {
		return false
	}
	start := p.path[:len(name)]
	return start == name || p.code.IgnoresCase() && strings.EqualFold(start, name)
}

// hasEmbedding reports whether a language lets a path name the fields of a member without naming the member.
func hasEmbedding(code language.Code) bool { return code == language.Go || code == language.Fortran }

// stepsInto returns the members inside outer that the start of path may name, by the rules of their
// language. outer must have been expanded.
func (b builder) stepsInto(outer Member, path string) []step {
	code := b.Language(outer.Inner)
	p := pattern{path, code.ForNames(outer.Inner.Unit)}
	steps := b.withoutHidden(p.stepsInto(outer.Body, nil))
	if len(steps) > 0 || !hasEmbedding(code) {
		return steps
	}
	// A path may name a field of an embedded type as if outer had it. The least deeply embedded field wins.
	level := []step{{member: outer}}
	visited := map[program.Key]bool{outer.Inner.Key(): true}
	for len(level) > 0 && len(steps) == 0 && b.Err() == nil {
		level = b.embeddedIn(level, visited)
		for _, embedded := range level {
			visited[embedded.member.Inner.Key()] = true
			for _, s := range p.stepsInto(embedded.member.Body, nil) {
				s.behind = embedded.behind
				steps = append(steps, s)
			}
		}
	}
	return steps
}

// withoutHidden applies C++'s rule of dominance: a member of a class hides those of the class's virtual bases,
// also on the ways to those bases that do not lead through the class.
func (b builder) withoutHidden(steps []step) []step {
	if len(steps) < 2 || !slices.ContainsFunc(steps, func(s step) bool { return s.virtual != "" }) {
		return steps
	}
	b.virtuals = map[string]bool{}
	for _, s := range steps {
		b.body(s.class, types.Unknown)
	}
	return slices.DeleteFunc(steps, func(s step) bool { return b.virtuals[s.virtual] })
}

// embeddedIn returns the embedded fields directly inside each member in level, and expands them. Fortran
// embeds the parent of an extended type: as the first member, with the name of its type. A field whose
// type is in visited is left out.
func (b builder) embeddedIn(level []step, visited map[program.Key]bool) (next []step) {
	for _, outer := range level {
		for i, m := range outer.member.Members {
			isParent := i == 0 && b.Language(m.Entry) == language.Fortran && types.HasMembers(m.Type) &&
				m.Name == string(b.Text(m.Type, dwarf.AttrName))
			if !isParent && !types.IsEmbedded(m.Entry) {
				continue
			}
			behind := outer.behind
			if t := b.Underlying(m.Type); t.Tag() == dwarf.TagPointerType {
				m.Type, behind = b.Elem(t), cmp.Or(behind, m.Name)
			}
			b.expand(&m)
			if m.Inner.Valid() && !visited[m.Inner.Key()] {
				next = append(next, step{member: m, behind: behind})
			}
		}
	}
	return next
}

// stepsInto appends the members of body that the start of the path may name. As in C++, a type's own
// members hide those of its bases. A path may also name a base class or a variant.
func (p pattern) stepsInto(body Body, steps []step) []step {
	before := len(steps)
	for _, m := range body.Members {
		if p.startsWith(m.Name) {
			steps = append(steps, step{member: m, length: len(m.Name)})
		} else if index := p.tupleIndex(m.Name); p.startsWith(index) {
			steps = append(steps, step{member: m, length: len(index)})
		} else if m.Kind == types.DataMember && m.Name == "" {
			steps = p.stepsInto(m.Body, steps)
		}
	}
	for _, v := range body.Variants {
		if p.startsWith(v.Name) {
			steps = append(steps, step{member: v.asMember(), length: len(v.Name)})
		}
	}
	if len(steps) > before {
		return steps
	}
	for _, m := range body.Members {
		if m.Kind == types.DataMember || m.repeated {
			continue
		}
		if own := naming.WithoutScopes(m.TypeName); p.startsWith(own) {
			steps = append(steps, step{member: m, length: len(own)})
		} else if p.startsWith(m.TypeName) {
			steps = append(steps, step{member: m, length: len(m.TypeName)})
		} else {
			for _, s := range p.stepsInto(m.Body, nil) {
				s.class, s.virtual = cmp.Or(s.class, m.Inner), cmp.Or(s.virtual, m.virtual)
				steps = append(steps, s)
			}
		}
	}
	for i, v := range body.Variants {
		if i == 0 && v.Discriminant != nil && len(steps) == before {
			if name := cmp.Or(v.Discriminant.Name, unnamedDiscriminant); p.startsWith(name) {
				steps = append(steps, step{member: *v.Discriminant, length: len(name)})
			}
		}
		steps = p.stepsInto(v.Body, steps)
	}
	return steps
}

// asMember returns the variant as an expanded member, so that a path can go on through it.
func (v *Variant) asMember() Member {
	if v.wrapper == nil {
		nowhere := types.Span{Size: types.Unknown, BitOffset: types.Unknown, BitSize: types.Unknown}
		return Member{Entry: v.Entry, Name: v.Name, Span: nowhere, Inner: v.Entry, Body: v.Body}
	}
	m := *v.wrapper
	m.Inner, m.Body = m.Type, v.Body
	return m
}

// offerNames gives the Nearest each name that a path into body may start with, as a candidate for "did you mean".
func offerNames(near *lookup.Nearest, body Body) {
	for _, m := range body.Members {
		near.Offer([]byte(m.Name))
		if m.Name == "" {
			offerNames(near, m.Body)
		}
	}
	for _, v := range body.Variants {
		near.Offer([]byte(v.Name))
		offerNames(near, v.Body)
	}
}

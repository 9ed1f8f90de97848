package answer

import (
	"cmp"
	"slices"
	"strconv"
	"strings"

	"github.com/dwarfdump/dwarfdump/internal/meaning/naming"
	"github.com/dwarfdump/dwarfdump/loader"
)

// A shape is what two builds' definitions of a type are compared by. It keeps nothing of its file.
type shape struct {
	name, kind string
	size       int64
	parts      []part
}

// A part is a member at any depth of unnamed types, a base, a variant or an enumerator.
type part struct {
	name               string
	key                string // name, as every compiler would have it
	typeName           string
	bitOffset, bitSize int64
	bitField           bool
	value              string // of an enumerator or a variant, which have no type or place
}

// Shapes are the distinct definitions in one file, by the normal form of their names.
type Shapes map[string][]*shape

// ReadShapes fails on any damage, since a type that was not reached would seem to be removed.
func ReadShapes(f *loader.File) (Shapes, error) {
	shapes := Shapes{}
	for l, err := range f.LayoutsMatching(nil) {
		if err != nil {
			return nil, err
		}
		s := &shape{name: l.Name, kind: l.Kind, size: l.Size}
		s.addBody("", l.Members, l.Variants)
		for _, e := range l.Enumerators {
			s.parts = append(s.parts, part{name: e.Name, key: e.Name, value: e.Value.String()})
		}
		if s.name == "" && len(s.parts) > 0 {
			s.name = "{" + s.parts[0].name + ", ...}"
		}
		s.numberRepeatedKeys()
		key := naming.Normal(s.name)
		if !slices.ContainsFunc(shapes[key], s.equals) {
			shapes[key] = append(shapes[key], s)
		}
	}
	return shapes, nil
}

func (s *shape) addBody(prefix string, members []loader.Member, variants []loader.Variant) {
	for i := range members {
		s.addMember(prefix, members[i].Name, &members[i])
	}
	for i, v := range variants {
		if i == 0 && v.Discriminant != nil {
			s.addMember(prefix, "<discriminant>", v.Discriminant)
		}
		name := prefix + cmp.Or(v.Name, "<variant>")
		s.parts = append(s.parts, part{name: name, key: name, value: cmp.Or(spellValues(v.Values), "default")})
		s.addBody(name+".", v.Members, v.Variants)
	}
}

// GCC and Clang each have a name and a type of their own for the pointer to the virtual table.
const vptr = "_vptr"

func (s *shape) addMember(prefix, name string, m *loader.Member) {
	p := part{name: prefix + name, key: prefix + name, typeName: m.TypeName, bitOffset: m.BitOffset, bitSize: m.BitSize, bitField: m.BitField}
	switch {
	case m.Kind != loader.DataMember: // its members are compared under its own name
		p.name = prefix + "<" + strings.ReplaceAll(string(m.Kind), "_", " ") + " " + m.TypeName + ">"
		p.key = prefix + string(m.Kind) + " " + naming.Normal(m.TypeName)
		s.parts = append(s.parts, p)
	case strings.HasPrefix(name, vptr+".") || strings.HasPrefix(name, vptr+"$"):
		p.name, p.key, p.typeName = prefix+vptr, prefix+vptr, "void *"
		s.parts = append(s.parts, p)
	case name == "":
		s.addBody(prefix, m.Members, m.Variants)
	default:
		s.parts = append(s.parts, p)
		s.addBody(p.name+".", m.Members, m.Variants)
	}
}

// numberRepeatedKeys tells apart parts of one name, such as Go's blank fields.
func (s *shape) numberRepeatedKeys() {
	seen := make(map[string]int, len(s.parts))
	for i := range s.parts {
		key := s.parts[i].key
		if seen[key] > 0 {
			s.parts[i].key += "#" + strconv.Itoa(seen[key])
		}
		seen[key]++
	}
}

// agree is true also where one build does not know, as for a member whose type it only declares.
func agree(a, b int64) bool { return a == b || a == loader.Unknown || b == loader.Unknown }

func (p *part) equals(q *part) bool {
	return p.value == q.value && agree(p.bitOffset, q.bitOffset) && agree(p.bitSize, q.bitSize) &&
		(p.typeName == q.typeName || naming.Normal(p.typeName) == naming.Normal(q.typeName))
}

// sameFrame reports whether all but the parts are the same. A class is a struct.
func (s *shape) sameFrame(t *shape) bool {
	isRecord := func(kind string) bool { return kind == "struct" || kind == "class" }
	return agree(s.size, t.size) && (s.kind == t.kind || isRecord(s.kind) && isRecord(t.kind))
}

func (s *shape) equals(t *shape) bool {
	return s.sameFrame(t) && len(s.parts) == len(t.parts) && len(diffParts(s, t)) == 0
}

package report

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/dwarfdump/dwarfdump/internal/meaning/naming"
	"github.com/dwarfdump/dwarfdump/loader"
)

// A shape is a layout in the form in which --layout-diff compares it: a flat list of parts. It holds only
// text and numbers, so it outlives its file.
//
// Two builds are compared more loosely than File.Layouts compares the copies of a type in one program: a
// number that one build does not know matches any, and a typedef matches the type that it names.
type shape struct {
	name, kind string
	size       int64
	parts      []part
}

// A part is a member, a base class, a variant or an enumerator. The members of a type without a name are
// parts too, with names such as "pos.x".
type part struct {
	name               string
	key                string // pairs the part with one in the other build; it does not depend on the compiler
	typeName           string
	resolved           resolvedType
	bitOffset, bitSize int64
	bitField           bool
	value              string // of an enumerator or a variant, which have no type or offset
}

// Shapes holds the distinct layouts of one file. The key is naming.Normal of the name, on which compilers agree.
type Shapes map[string][]*shape

// ReadShapes returns the layouts of f for LayoutDiff. It fails on any damage, since a type that was not
// reached would seem to have been removed.
func ReadShapes(f *loader.File) (Shapes, error) {
	shapes, types := Shapes{}, resolver{}
	for l, err := range f.LayoutsMatching(nil) {
		if err != nil {
			return nil, err
		}
		s := &shape{name: l.Name, kind: l.Kind, size: l.Size}
		if err := s.addBody(types, "", l.Members, l.Variants); err != nil {
			return nil, err
		}
		for _, e := range l.Enumerators {
			s.parts = append(s.parts, part{name: e.Name, key: e.Name, value: e.Value.String()})
		}
		if s.name == "" && len(s.parts) > 0 {
			s.name = "{" + s.parts[0].name + ", ...}"
		}
		s.numberRepeatedKeys()
		key := naming.Normal(s.name)
		shapes[key] = append(shapes[key], s)
	}
	for key, all := range shapes {
		shapes[key] = distinctShapes(all)
	}
	return shapes, nil
}

// distinctShapes drops each shape that matches another. Which of the two stays, and which is later paired with a
// shape of the other build, depends on their order. So it first sorts them by their text, which the order of the
// link does not change. The order is descending, so that a shape with a known number outranks one with -1.
func distinctShapes(all []*shape) (distinct []*shape) {
	if len(all) == 1 {
		return all
	}
	texts := map[*shape]string{}
	for _, s := range all {
		texts[s] = fmt.Sprint(s.size, s.parts)
	}
	slices.SortFunc(all, func(a, b *shape) int { return cmp.Compare(texts[b], texts[a]) })
	for _, s := range all {
		if !slices.ContainsFunc(distinct, s.matches) {
			distinct = append(distinct, s)
		}
	}
	return distinct
}

func (s *shape) addBody(types resolver, prefix string, members []loader.Member, variants []loader.Variant) error {
	for i := range members {
		if err := s.addMember(types, prefix, members[i].Name, &members[i]); err != nil {
			return err
		}
	}
	for i, v := range variants {
		if i == 0 && v.Discriminant != nil {
			if err := s.addMember(types, prefix, "<"+discriminant+">", v.Discriminant); err != nil {
				return err
			}
		}
		name := prefix + cmp.Or(v.Name, "<variant>")
		s.parts = append(s.parts, part{name: name, key: name, value: cmp.Or(spellValues(v.Values), "default")})
		if err := s.addBody(types, name+".", v.Members, v.Variants); err != nil {
			return err
		}
	}
	return nil
}

// vptr stands for the name of the pointer to the virtual table, for which GCC and Clang each have a name
// and a type of their own.
const vptr = "_vptr"

func (s *shape) addMember(types resolver, prefix, name string, m *loader.Member) (err error) {
	p := part{name: prefix + name, key: prefix + name, typeName: m.TypeName}
	p.bitOffset, p.bitSize, p.bitField = m.BitOffset, m.BitSize, m.BitField
	if p.resolved, err = types.resolve(loader.Type{Entry: m.Type}); err != nil {
		return err
	}
	switch {
	case m.Kind != loader.DataMember:
		p.name = prefix + "<" + strings.ReplaceAll(string(m.Kind), "_", " ") + " " + m.TypeName + ">"
		p.key = prefix + string(m.Kind) + " " + p.resolved.key
	case strings.HasPrefix(name, vptr+".") || strings.HasPrefix(name, vptr+"$"):
		p.name, p.key, p.typeName = prefix+vptr, prefix+vptr, "void *"
	case name == "":
		return s.addBody(types, prefix, m.Members, m.Variants)
	}
	if s.parts = append(s.parts, p); m.Kind != loader.DataMember {
		return nil // the members of a base class are compared under that class's own name
	}
	return s.addBody(types, p.name+strings.Repeat("[0]", len(m.Dimensions))+".", m.Members, m.Variants)
}

// A resolvedType is a type without its typedefs, which one compiler keeps where another does not.
type resolvedType struct {
	key    string // equal for types that differ only in typedefs and spelling
	scalar string // the built-in type, if it is one
}

// A resolver remembers the types that it has resolved.
type resolver map[loader.Type]resolvedType

func (types resolver) resolve(start loader.Type) (r resolvedType, err error) {
	if r, ok := types[start]; ok {
		return r, nil
	}
	const mostLevels = 32 // ends a cycle
	var around, typedef string
	t, indirect := start, false
levels:
	for range mostLevels {
		switch kind := t.Kind(); kind {
		case loader.TypedefType:
			typedef, err = t.Name()
		case loader.ConstType, loader.VolatileType:
			around += string(kind) + " "
		case loader.PointerType, loader.ReferenceType:
			around, indirect = around+string(kind)+" ", true
		case loader.ArrayType:
			var dimensions []loader.Dimension
			dimensions, err = t.Dimensions()
			around, indirect = around+fmt.Sprint(dimensions), true
		default:
			break levels
		}
		if err == nil {
			t, err = t.Elem()
		}
		if err != nil {
			return r, err
		}
	}
	name, err := t.Spelling()
	switch {
	case strings.Contains(name, elided):
		name = cmp.Or(typedef, name)
	case t.Kind() != loader.BaseType:
	case strings.HasPrefix(name, "complex "): // Clang calls every complex type just "complex"
		name = "complex"
	case !indirect:
		r.scalar = naming.Normal(name)
	}
	r.key = around + naming.Normal(name)
	types[start] = r
	return r, err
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

// agree reports whether two numbers are equal, or either is unknown. A build does not know the size of a
// member whose class it only declares.
func agree(a, b int64) bool { return a == b || a == loader.Unknown || b == loader.Unknown }

func (p *part) matches(q *part) bool {
	return p.value == q.value && agree(p.bitOffset, q.bitOffset) && agree(p.bitSize, q.bitSize) && p.sameType(q)
}

// sameType reports whether two parts have the same type once typedefs are stripped, or else types of the
// same name. The same name is not enough if it is a typedef of a different built-in type in each build.
func (p *part) sameType(q *part) bool {
	switch {
	case p.resolved.key == q.resolved.key:
		return true
	case p.resolved.scalar != "" && q.resolved.scalar != "" && p.resolved.scalar != q.resolved.scalar:
		return false
	}
	return naming.Normal(p.typeName) == naming.Normal(q.typeName)
}

// underlying returns the built-in type for which p's type is a typedef, or "".
func (p *part) underlying() string {
	if strings.HasPrefix(naming.Normal(p.typeName)+" ", p.resolved.scalar+" ") {
		return ""
	}
	return p.resolved.scalar
}

// classAsStruct returns a kind of type, but "struct" for "class", since C++ may use either keyword for one type.
func classAsStruct(kind string) string {
	if kind == "class" {
		return "struct"
	}
	return kind
}

func (s *shape) matches(t *shape) bool {
	return agree(s.size, t.size) && classAsStruct(s.kind) == classAsStruct(t.kind) &&
		len(s.parts) == len(t.parts) && len(diffParts(s, t)) == 0
}

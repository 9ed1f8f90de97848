package report

import (
	"cmp"
	"debug/dwarf"
	"errors"
	"fmt"
	"math"
	"strconv"
	"strings"

	"github.com/dwarfdump/dwarfdump/internal/base/work"
	"github.com/dwarfdump/dwarfdump/internal/meaning/language"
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
	align      int64  // if the source raises it above, or in Rust lowers it below, that of the members' types; otherwise 0
	sign       string // the result of resolver.sign
	parts      []part
}

// A part is a member, a base class, a variant or an enumerator. The members of a type without a name are
// parts too, with names such as "pos.x".
type part struct {
	name               string
	key                string // pairs the part with one in the other build; it does not depend on the compiler
	typeName           string
	resolved           string // the words of its resolvedType
	scalar             bool   // its type is a built-in one
	bitOffset, bitSize int64
	bitField           bool
	order              int    // of a virtual base among its class's, from 1; that decides its offset
	value              string // of an enumerator or a variant, which have no type or offset
}

// Shapes holds the layouts of one file.
type Shapes struct {
	byName  map[string][]*shape // by commonName
	unread  map[string]error    // the names of the types that pass a limit
	scalars scalarNames
	oldest  int // the lowest version of DWARF among the units of C and C++
}

// ReadShapes returns the layouts of f for LayoutDiff. It fails on any damage, since a type that was not
// reached would seem to have been removed, and if f describes no type at all. Errors start with fileName.
func ReadShapes(f *loader.File, fileName string) (Shapes, error) {
	shapes, types := Shapes{byName: map[string][]*shape{}, unread: map[string]error{}, oldest: math.MaxInt}, newResolver()
	shapes.scalars = types.scalars
	for l, err := range f.ShallowLayouts() {
		if l == nil {
			return shapes, err
		}
		key, b := commonName(l.Name), shapeBuilder{types: types, shape: &shape{name: l.Name, kind: l.Kind, size: l.Size}}
		if err == nil {
			err = b.addLayout(l)
		}
		switch {
		case err == nil:
			shapes.byName[key] = append(shapes.byName[key], b.shape)
		case errors.Is(err, loader.ErrTooLarge) && !work.IsTransient(err):
			shapes.unread[key] = fmt.Errorf("%s: %s %.200q is not compared: %w", fileName, l.Kind, l.Name, err)
		default:
			return shapes, err
		}
	}
	for u, err := range f.Units() {
		if err != nil {
			return shapes, err
		}
		if language.OfNumber(uint64(u.Language)).IsCFamily() {
			shapes.oldest = min(shapes.oldest, u.Version)
		}
	}
	if len(shapes.byName) > 0 {
		return shapes, nil
	}
	for _, err := range f.Types() {
		return shapes, err
	}
	return shapes, fmt.Errorf("%s: no type is described, as when -g1 is used, so there is nothing to compare", fileName)
}

// A shapeBuilder makes the shape of one layout.
type shapeBuilder struct {
	*shape
	types        *resolver
	held         []loader.Type // the types of the parts that are compared under their own names, or are no records
	stated       int64         // the largest alignment that the type or one of its members states, or 0
	virtualBases int
}

func (b *shapeBuilder) addLayout(l *loader.Layout) error {
	b.types.err = nil
	b.noteAlignment(l.Entry)
	b.addBody("", l.Members, l.Variants)
	b.sign = b.types.sign(l)
	for _, e := range l.Enumerators {
		b.addValue(e.Name, e.Value.String())
	}
	b.numberRepeatedKeys()
	if b.stated != 0 && l.Kind != "enum" {
		b.align = b.types.ownAlignment(loader.Type{Entry: l.Entry}, b.stated, b.held)
	}
	return b.types.err
}

func (b *shapeBuilder) addValue(name, value string) {
	b.parts = append(b.parts, part{name: name, key: name, value: value})
}

func (b *shapeBuilder) addBody(prefix string, members []loader.Member, variants []loader.Variant) {
	for i := range members {
		b.addMember(prefix, members[i].Name, &members[i])
	}
	for i, v := range variants {
		if i == 0 && v.Discriminant != nil {
			b.addMember(prefix, "<"+discriminant+">", v.Discriminant)
		}
		name := prefix + cmp.Or(v.Name, "<variant>")
		b.addValue(name, cmp.Or(spellValues(v.Values), "default"))
		b.addBody(name+".", v.Members, v.Variants)
	}
}

// vptr stands for the name of the pointer to the virtual table, for which GCC and Clang each have a name
// and a type of their own.
const vptr = "_vptr"

func (b *shapeBuilder) addMember(prefix, name string, m *loader.Member) {
	b.noteAlignment(m.Entry)
	p := part{name: prefix + name, key: prefix + name, typeName: m.TypeName}
	p.bitOffset, p.bitSize, p.bitField = m.BitOffset, m.BitSize, m.BitField
	if m.Definition != (loader.Entry{}) {
		b.noteAlignment(m.Definition)
		if name != "" {
			p.resolved, prefix = naming.Normal(m.TypeName), p.name+strings.Repeat("[0]", len(m.Dimensions))+"."
			b.parts = append(b.parts, p)
		}
		b.addBody(prefix, m.Members, m.Variants)
		return
	}
	resolved := b.types.words(loader.Type{Entry: m.Type})
	p.resolved, p.scalar = resolved.String(), resolved.bits != "" && resolved.arrays == ""
	switch {
	case m.Kind != loader.DataMember:
		p.name = prefix + "<" + strings.ReplaceAll(string(m.Kind), "_", " ") + " " + m.TypeName + ">"
		p.key = prefix + string(m.Kind) + " " + p.resolved
		if m.Kind == loader.VirtualBaseClass {
			b.virtualBases++
			p.order = b.virtualBases
		}
	case strings.HasPrefix(name, vptr+".") || strings.HasPrefix(name, vptr+"$"):
		p.name, p.key, p.typeName, p.resolved = prefix+vptr, prefix+vptr, "void *", ""
	}
	b.parts, b.held = append(b.parts, p), append(b.held, loader.Type{Entry: m.Type})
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

func (b *shapeBuilder) noteAlignment(e loader.Entry) {
	b.stated = max(b.stated, b.types.attr(e, dwarf.AttrAlignment).Int)
}

// ownAlignment returns what shape.align holds for the type t, whose members have the types given. What the entries
// state does not serve alone, since GCC repeats an alignment in each type that holds an aligned one, and Clang does not.
func (r *resolver) ownAlignment(t loader.Type, stated int64, held []loader.Type) int64 {
	const widestVector = 64 // a larger alignment is one that some entry states
	align := checked(r, t.Alignment)
	raised, inherited := align, false
	for _, member := range held {
		// What a typedef adds counts as raising, since no layout of its own shows it.
		member = checked(r, member.Underlying)
		for n := 0; member.Kind() == loader.ArrayType && r.attr(member.Entry, attrGNUVector).Int == 0 && n < maxResolverSteps; n++ {
			member = checked(r, checked(r, member.Elem).Underlying)
		}
		switch own := checked(r, member.Alignment); {
		case align > 0 && own > align && r.language(t) == language.Rust: // only Rust records that a type is packed
			return align
		case align > 0 && own > align && r.language(t) == 0:
			return loader.Unknown
		case align > 0 && own >= align, align == loader.Unknown && own >= stated:
			inherited = true
		case own == loader.Unknown && align <= widestVector && max(checked(r, member.Size), 0)%align == 0:
			raised = loader.Unknown
		}
	}
	if inherited || raised == 1 {
		return 0
	}
	return raised
}

// classAsStruct returns a kind of type, but "struct" for "class", since C++ may use either keyword for one type.
func classAsStruct(kind string) string {
	if kind == "class" {
		return "struct"
	}
	return kind
}

package report

import (
	"cmp"
	"debug/dwarf"
	"errors"
	"fmt"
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
	align      int64 // if the source raises it above that of the members' types; otherwise 0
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
	byName      map[string][]*shape // the key is naming.Normal of the name, on which compilers agree
	unread      map[string]error    // the names of the types that pass a limit
	lacksAtomic bool                // some unit is older than DWARF 5, which first records _Atomic
}

// ReadShapes returns the layouts of f for LayoutDiff. It fails on any damage, since a type that was not
// reached would seem to have been removed, and if f describes no type at all. Errors start with fileName.
func ReadShapes(f *loader.File, fileName string) (Shapes, error) {
	shapes, types := Shapes{byName: map[string][]*shape{}, unread: map[string]error{}}, new(resolver)
	for l, err := range f.ShallowLayouts() {
		if l == nil {
			return shapes, err
		}
		key, b := naming.Normal(l.Name), shapeBuilder{types: types, shape: &shape{name: l.Name, kind: l.Kind, size: l.Size}}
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
		shapes.lacksAtomic = shapes.lacksAtomic || u.Version < 5 && language.OfNumber(uint64(u.Language)).IsCFamily()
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
	aligned      bool          // the type or one of its members states an alignment
	virtualBases int
}

func (b *shapeBuilder) addLayout(l *loader.Layout) error {
	if err := cmp.Or(b.noteAlignment(l.Entry), b.addBody("", l.Members, l.Variants)); err != nil {
		return err
	}
	if l.Kind == "enum" {
		encoding, err := loader.Type{Entry: l.Entry}.Encoding()
		if err != nil {
			return err
		}
		if encoding == loader.SignedEncoding || encoding == loader.SignedCharEncoding {
			b.addValue("<encoding>", "signed")
		}
	}
	for _, e := range l.Enumerators {
		b.addValue(e.Name, e.Value.String())
	}
	b.numberRepeatedKeys()
	if b.aligned && l.Kind != "enum" {
		return b.setAlignment(loader.Type{Entry: l.Entry})
	}
	return nil
}

func (b *shapeBuilder) addValue(name, value string) {
	b.parts = append(b.parts, part{name: name, key: name, value: value})
}

func (b *shapeBuilder) addBody(prefix string, members []loader.Member, variants []loader.Variant) error {
	for i := range members {
		if err := b.addMember(prefix, members[i].Name, &members[i]); err != nil {
			return err
		}
	}
	for i, v := range variants {
		if i == 0 && v.Discriminant != nil {
			if err := b.addMember(prefix, "<"+discriminant+">", v.Discriminant); err != nil {
				return err
			}
		}
		name := prefix + cmp.Or(v.Name, "<variant>")
		b.addValue(name, cmp.Or(spellValues(v.Values), "default"))
		if err := b.addBody(name+".", v.Members, v.Variants); err != nil {
			return err
		}
	}
	return nil
}

// vptr stands for the name of the pointer to the virtual table, for which GCC and Clang each have a name
// and a type of their own.
const vptr = "_vptr"

func (b *shapeBuilder) addMember(prefix, name string, m *loader.Member) error {
	if err := cmp.Or(b.noteAlignment(m.Entry), b.noteAlignment(m.Definition)); err != nil {
		return err
	}
	p := part{name: prefix + name, key: prefix + name, typeName: m.TypeName}
	p.bitOffset, p.bitSize, p.bitField = m.BitOffset, m.BitSize, m.BitField
	switch {
	case m.Definition != loader.Entry{} && name == "":
		return b.addBody(prefix, m.Members, m.Variants)
	case m.Definition != loader.Entry{}:
		p.resolved = naming.Normal(m.TypeName)
		b.parts = append(b.parts, p)
		return b.addBody(p.name+strings.Repeat("[0]", len(m.Dimensions))+".", m.Members, m.Variants)
	}
	resolved, err := b.types.words(loader.Type{Entry: m.Type})
	p.resolved, p.scalar = resolved.String(), resolved.scalar && resolved.arrays == ""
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
	return err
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

func (b *shapeBuilder) noteAlignment(e loader.Entry) error {
	if b.aligned || e == (loader.Entry{}) {
		return nil
	}
	stated, err := work.Optional(e.Attr(dwarf.AttrAlignment))
	b.aligned = stated.Int != 0
	return err
}

// setAlignment sets shape.align. What the entries state does not serve, since GCC repeats an alignment in each type
// that holds an aligned one, and Clang does not.
func (b *shapeBuilder) setAlignment(t loader.Type) (err error) {
	if b.align, err = t.Alignment(); err != nil {
		return err
	}
	raised := b.align
	for _, held := range b.held {
		align, err := ownAlignment(held)
		switch {
		case err != nil:
			return err
		case align == loader.Unknown:
			raised = loader.Unknown
		case align >= b.align && b.align != loader.Unknown:
			b.align = 0
			return nil
		}
	}
	if b.align = raised; raised == 1 {
		b.align = 0
	}
	return nil
}

// ownAlignment returns the alignment of a type, or of an array's element, without what a typedef adds to it.
func ownAlignment(t loader.Type) (int64, error) {
	for {
		under, err := t.Underlying()
		vector, vectorErr := work.Optional(under.Attr(attrGNUVector))
		if err != nil || under.Kind() != loader.ArrayType || vector.Int != 0 {
			align, alignErr := under.Alignment()
			return align, cmp.Or(err, alignErr)
		}
		if t, err = under.Elem(); cmp.Or(err, vectorErr) != nil {
			return 0, cmp.Or(err, vectorErr)
		}
	}
}

// classAsStruct returns a kind of type, but "struct" for "class", since C++ may use either keyword for one type.
func classAsStruct(kind string) string {
	if kind == "class" {
		return "struct"
	}
	return kind
}

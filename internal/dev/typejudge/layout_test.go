package typejudge

import (
	"debug/dwarf"
	"debug/elf"
	"errors"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/dwarfdump/dwarfdump/internal/dev/testenv"
	"github.com/dwarfdump/dwarfdump/loader"
)

func newGenerator(r *rand.Rand) *generator {
	g := &generator{Rand: r, cxx: r.IntN(3) > 0, target: pickTarget(r)}
	g.generate(30)
	return g
}

func (g *generator) pickCompiler() compiler {
	return pickCompiler(g.Rand, g.target, g.cxx, g.target.gcc != "" && g.oneIn(2))
}

func TestCAndCxx(t *testing.T) {
	testenv.Seeded(t, 24, func(t *testing.T, r *rand.Rand) {
		g := newGenerator(r)
		m := measurer{generator: g, types: map[*cType]*measured{}}
		first := g.definitions("first") + g.target.runtime() + "static long long minusOne = -1;\n" + m.measureAll()
		path := g.pickCompiler().build(t, first, g.definitions("second")+g.keyFunctions())
		g.target.run(t, path, m.places)

		f := open(t, path)
		for _, made := range g.named {
			want := m.types[made]
			if want == nil {
				continue
			}
			l := judge(t, f, want)
			m.judgeAlignment(t, f, made)
			judgeHiding(t, f, want)
			judgeVirtualBases(t, l)
		}
	})
}

// judge holds the layout of a type, its paths and offsets, and its Data.Type against what the program measured.
func judge(t *testing.T, f *loader.File, want *measured) *loader.Layout {
	layouts, err := f.Layouts(want.name)
	if len(layouts) != 1 || err != nil {
		t.Fatalf("%s has %d layouts, and the error %v", want.name, len(layouts), err)
	}
	l := layouts[0]
	if l.Size != want.size {
		t.Errorf("%s has the size %d, want %d", want.name, l.Size, want.size)
	}
	data, err := f.DWARF()
	must(t, err)
	offset, err := l.Entry.Offset()
	must(t, err)
	std, err := data.Type(offset)
	must(t, err)
	if std.Size() != want.size {
		t.Errorf("Data.Type gives %s the size %d, want %d", want.name, std.Size(), want.size)
	}
	for _, p := range want.probes {
		judgePath(t, f, want.name, p)
		if !p.virtual {
			judgeOffset(t, loader.Type{Entry: l.Entry}, want.name, p)
		}
		if !p.virtual && !p.inVariant {
			judgeDataType(t, std, f.Header().Data == elf.ELFDATA2MSB, want.name, p)
		}
	}
	return l
}

func judgePath(t *testing.T, f *loader.File, name string, p *probe) {
	members, err := f.MembersAt(name + p.path)
	if len(members) != 1 || err != nil {
		t.Errorf("%s%s gives %d members, and the error %v", name, p.path, len(members), err)
		return
	}
	m := members[0]
	offset, size := p.bits()
	if p.virtual {
		offset, size = loader.Unknown, m.BitSize
	}
	if m.BitOffset != offset || m.BitSize != size {
		t.Errorf("%s%s has %d bits at %d, want %d at %d", name, p.path, m.BitSize, m.BitOffset, size, offset)
	}
}

// judgeOffset asks which members hold the first and the last byte of a scalar.
func judgeOffset(t *testing.T, outer loader.Type, name string, p *probe) {
	if !p.leaf {
		return
	}
	offset, size := p.bits()
	want, err := outer.Member(p.path)
	for _, at := range []int64{offset / 8, (offset + size - 1) / 8} {
		members, offsetErr := outer.MembersAtOffset(at)
		isWanted := func(m loader.Member) bool { return m.Entry == want.Entry && m.BitOffset == offset }
		if err := errors.Join(err, offsetErr); err != nil || !slices.ContainsFunc(members, isWanted) {
			t.Errorf("%s+%d does not give %s; the error is %v", name, at, p.path, err)
		}
		for _, m := range members {
			again, err := outer.Member(m.Path)
			if m.BitOffset/8 > at || (m.BitOffset+m.BitSize-1)/8 < at || err != nil || again.Entry != m.Entry || again.BitOffset != m.BitOffset {
				t.Errorf("%s+%d gives %s with %d bits at %d, and that path gives bit %d and the error %v", name, at, m.Path, m.BitSize, m.BitOffset, again.BitOffset, err)
			}
		}
	}
}

// judgeHiding asks for a name that many classes have. C++ finds it, or calls it ambiguous.
func judgeHiding(t *testing.T, f *loader.File, want *measured) {
	members, err := f.MembersAt(want.name + ".shared")
	if want.shared == 0 && err == nil || want.shared != 0 && (len(members) != 1 || members[0].Size != want.shared) {
		t.Errorf("%s.shared gives %d members and the error %v, want the one of the size %d", want.name, len(members), err, want.shared)
	}
}

// judgeVirtualBases checks that a layout shows the members of a virtual base once.
func judgeVirtualBases(t *testing.T, l *loader.Layout) {
	shown := map[string]int{}
	var visit func(members []loader.Member)
	visit = func(members []loader.Member) {
		for _, m := range members {
			if m.Kind == loader.VirtualBaseClass {
				shown[m.TypeName] += min(len(m.Members), 1)
			}
			if m.Kind != loader.DataMember {
				visit(m.Members)
			}
		}
	}
	visit(l.Members)
	for name, count := range shown {
		if count > 1 {
			t.Errorf("%s shows the members of its virtual base %s %d times", l.Name, name, count)
		}
	}
}

// judgeDataType follows the path of a probe through the types of debug/dwarf.
func judgeDataType(t *testing.T, at dwarf.Type, bigEndian bool, name string, p *probe) {
	var offset, size int64
	for _, step := range strings.FieldsFunc(p.path, func(r rune) bool { return strings.ContainsRune(".[]", r) }) {
		var field *dwarf.StructField
		index, err := strconv.ParseInt(step, 10, 64)
		if list, isArray := underlying(at).(*dwarf.ArrayType); isArray && err == nil {
			at, offset = list.Type, offset+8*index*list.Type.Size()
		} else if field, offset = findField(at, step, offset); field != nil {
			at = field.Type
		} else {
			t.Errorf("Data.Type lacks %s in %s%s", step, name, p.path)
			return
		}
		if size = 8 * at.Size(); field == nil || field.BitSize == 0 {
			continue
		}
		// debug/dwarf gives a bit-field's place as the file does, in one of two ways.
		size, offset = field.BitSize, offset+field.DataBitOffset
		if field.ByteSize != 0 && field.DataBitOffset == 0 && bigEndian {
			offset += field.BitOffset
		} else if field.ByteSize != 0 && field.DataBitOffset == 0 {
			offset += 8*field.ByteSize - field.BitOffset - size
		}
	}
	if wantOffset, wantSize := p.bits(); offset != wantOffset || size != wantSize {
		t.Errorf("Data.Type gives %s%s %d bits at %d, want %d at %d", name, p.path, size, offset, wantSize, wantOffset)
	}
}

// findField returns the field or base class of t that has a name, also inside an anonymous member. It adds the
// field's ByteOffset to offset, which is in bits.
func findField(t dwarf.Type, name string, offset int64) (*dwarf.StructField, int64) {
	holder, ok := underlying(t).(*dwarf.StructType)
	for i := 0; ok && i < len(holder.Field); i++ {
		f := holder.Field[i]
		inner, _ := underlying(f.Type).(*dwarf.StructType)
		switch {
		case f.Name == name, f.Name == "__"+name, f.Name == "" && inner != nil && inner.StructName == name:
			return f, offset + 8*f.ByteOffset
		case f.Name == "" && inner != nil && inner.StructName == "":
			if found, offset := findField(inner, name, offset+8*f.ByteOffset); found != nil {
				return found, offset
			}
		}
	}
	return nil, 0
}

func underlying(t dwarf.Type) dwarf.Type {
	switch t := t.(type) {
	case *dwarf.TypedefType:
		return underlying(t.Type)
	case *dwarf.QualType:
		return underlying(t.Type)
	}
	return t
}

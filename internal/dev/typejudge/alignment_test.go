package typejudge

import (
	"slices"
	"strings"
	"testing"

	"github.com/dwarfdump/dwarfdump/loader"
)

// judgeAlignment holds Type.Alignment against alignof. DWARF records neither packing nor a bit-field without
// a name, so a type that holds one of those may have an unknown alignment. It may have a wrong one only
// if they left no trace, so that the entries are also those of a type with that alignment.
func (m *measurer) judgeAlignment(t *testing.T, f *loader.File, made *cType) {
	entries, err := f.Lookup("first" + made.name)
	must(t, err)
	pointer, err := entries[0].Type()
	must(t, err)
	named, err := pointer.Elem()
	must(t, err)
	got, err := named.Alignment()
	must(t, err)
	switch want := m.types[made].align; {
	case got == want:
	case got == loader.Unknown && made.holds(m.mayLeaveDoubt):
	case got > want && made.holds(m.isPackedWithoutTrace):
	case got > 0 && got < want && (m.target == arm || m.target == arm64) && made.holds(m.isPaddedWithoutTrace):
	default:
		t.Errorf("%s has the alignment %d, want %d", made.name, got, want)
	}
}

func isPacked(t *cType) bool {
	return t.kind == record && (t.packed || t.pack != 0 || slices.ContainsFunc(t.fields, func(f *field) bool { return f.packed }))
}

func isPadding(f *field) bool { return f.bitField && f.name == "" }

func hasPadding(t *cType) bool { return slices.ContainsFunc(t.fields, isPadding) }

// mayLeaveDoubt reports whether the alignment of a type that holds t may be unknown. Two empty classes of one
// type need different addresses, and the gap between them looks like that of an alignment which the file leaves
// out. The alignment of a vector depends on flags, and that of a typedef is not always recorded.
func (m *measurer) mayLeaveDoubt(t *cType) bool {
	isEmpty := m.cxx && t.kind == record && len(t.fields) == 0 && t.shared == 0 && !t.dynamic
	return isPacked(t) || hasPadding(t) || isEmpty || t.vector != 0 || t.kind == typedef && t.align != 0
}

// direct returns the probes of the members that a type has itself.
func (m *measured) direct() []*probe {
	return slices.DeleteFunc(slices.Clone(m.probes), func(p *probe) bool { return strings.ContainsAny(p.path[1:], ".[") })
}

// isPackedWithoutTrace reports whether t is packed, and yet its members and its size are aligned. A type
// without a name is not measured by itself, and so gets the benefit of the doubt. So does a vector on s390x,
// which a flag aligns less.
func (m *measurer) isPackedWithoutTrace(t *cType) bool {
	found := m.types[t]
	unsure := found == nil || m.target == s390x && t.holds(func(t *cType) bool { return t.vector > 8 })
	return isPacked(t) && (unsure || !slices.ContainsFunc(found.direct(), func(p *probe) bool {
		return !p.bitField && (p.offset%p.align != 0 || found.size%p.align != 0)
	}))
}

// isPaddedWithoutTrace reports whether t has a bit-field without a name, which on Arm counts for the alignment,
// and yet has no room that the alignment of its other members does not explain.
func (m *measurer) isPaddedWithoutTrace(t *cType) bool {
	found := m.types[t]
	if !hasPadding(t) || found == nil || len(t.bases) > 0 || t.dynamic || t.keyword == "union" || len(found.direct()) < len(t.fields)-1 {
		return hasPadding(t)
	}
	end := int64(0)
	for _, p := range found.direct() {
		offset, size := p.bits()
		if !p.bitField && offset-end >= 8*p.align && !slices.ContainsFunc(t.fields, func(f *field) bool { return f.name == "" && !f.bitField || f.align != 0 }) {
			return false
		}
		end = offset + size
	}
	return true
}

package answer

import (
	"cmp"
	"debug/dwarf"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/dwarfdump/dwarfdump/internal/text"
	"github.com/dwarfdump/dwarfdump/loader"
)

// The columns of a layout, in which a tab counts for eight.
const (
	layoutTabWidth      = 8
	layoutNameColumn    = 35
	layoutCommentColumn = 57
	// maxLayoutIndent keeps the output in proportion to the members, however deep they nest.
	maxLayoutIndent = 16
	cacheLineSize   = 64
)

// layoutText prints a layout as a declaration, with offsets and sizes in comments.
type layoutText struct {
	w         *text.Writer
	cacheLine int64 // the last one that was announced
	whole     bool  // whether a whole type is being printed, so that cache lines make sense
}

func (t *layoutText) line(depth int, format string, args ...any) {
	t.w.String(strings.Repeat("\t", min(depth, maxLayoutIndent)))
	t.w.Printf(format, args...)
	t.w.Byte('\n')
	t.w.Spill()
}

func (t *layoutText) layout(l *loader.Layout) {
	t.whole = true
	t.line(0, "%s {", strings.TrimSpace(l.Kind+" "+text.Safe(l.Name)))
	if l.Kind == "enum" {
		t.enumerators(l)
	} else {
		gaps := t.body(l.Members, l.Variants, 0, l.Size, l.Kind == "union", 1)
		t.summary(l, gaps)
	}
	t.line(0, "};")
}

func (t *layoutText) enumerators(l *loader.Layout) {
	width := 0
	for _, e := range l.Enumerators {
		width = max(width, min(utf8.RuneCountInString(e.Name), layoutCommentColumn))
	}
	for _, e := range l.Enumerators {
		t.line(1, "%-*s = %v,", width, text.Safe(e.Name), e.Value)
	}
	t.line(0, "\n\t/* size: %s */", known(l.Size))
}

func (t *layoutText) summary(l *loader.Layout, g gaps) {
	facts := "size: " + known(l.Size)
	if l.Size != loader.Unknown {
		facts += fmt.Sprintf(", cachelines: %d", (l.Size+cacheLineSize-1)/cacheLineSize)
	}
	if len(l.Variants) > 0 {
		facts += fmt.Sprintf(", variants: %d", len(l.Variants))
	}
	if len(l.Members) > 0 || len(l.Variants) == 0 {
		facts += fmt.Sprintf(", members: %d", len(l.Members))
	}
	t.line(0, "\n\t/* %s */", facts)
	if g.holes > 0 {
		t.line(1, "/* holes: %d, sum holes: %d */", g.holes, g.holeBytes)
	}
	if g.bitHoles > 0 {
		t.line(1, "/* bit holes: %d, sum bit holes: %s */", g.bitHoles, counted(g.holeBits, "bit"))
	}
	if g.padding >= 8 {
		t.line(1, "/* padding: %d */", g.padding/8)
	}
	if g.padding%8 > 0 {
		t.line(1, "/* bit_padding: %s */", counted(g.padding%8, "bit"))
	}
}

// gaps sums the room that the members of one type leave unused.
type gaps struct {
	holes, holeBytes, bitHoles, holeBits int64
	padding                              int64 // in bits
	end                                  int64 // the bit after the last member with a fixed place
}

// body prints the parts of a type that starts at that bit and has that many bytes. Members come
// in the order of their offsets, which in Rust is not that of the source.
func (t *layoutText) body(members []loader.Member, variants []loader.Variant, start, size int64, overlap bool, depth int) (g gaps) {
	members = slices.Clone(members)
	slices.SortStableFunc(members, func(a, b loader.Member) int { // Unknown sorts last
		return cmp.Compare(uint64(a.BitOffset), uint64(b.BitOffset))
	})
	// A virtual base and the variants lie in what would seem to be gaps.
	end, sure := start, start != loader.Unknown && len(variants) == 0
	for i := range members {
		m := &members[i]
		// A virtual base that holds only the pointer to the virtual table may lie first.
		if sure && !overlap && m.BitOffset > end && (i > 0 || !hasVirtualBase(members)) {
			t.hole(&g, end, m.BitOffset, depth)
		}
		if used := t.member(m, depth); m.BitOffset != loader.Unknown {
			// The most derived class puts virtual bases elsewhere, and may put its own members in a base's padding.
			whole := m.BitOffset + m.BitSize
			if m.Kind == loader.BaseClass && (hasVirtualBase(m.Members) || i+1 < len(members) && uint64(members[i+1].BitOffset) < uint64(whole)) {
				whole = used
			}
			end = max(end, whole)
		}
		sure = sure && m.BitOffset != loader.Unknown && m.BitSize != loader.Unknown
	}
	g.end = end
	t.variants(variants, depth)
	if sure && len(members) > 0 && size != loader.Unknown && !hasVirtualBase(members) {
		g.padding = max(start+8*size-end, 0)
	}
	return g
}

func hasVirtualBase(members []loader.Member) bool {
	for i := range members {
		if m := &members[i]; m.Kind == loader.VirtualBaseClass || m.Kind == loader.BaseClass && hasVirtualBase(m.Members) {
			return true
		}
	}
	return false
}

func (t *layoutText) hole(g *gaps, from, to int64, depth int) {
	bytes := max(to/8-(from+7)/8, 0)
	t.w.Byte('\n')
	if bits := to - from - 8*bytes; bits > 0 {
		t.line(depth, "/* XXX %s hole, try to pack */", counted(bits, "bit"))
		g.bitHoles, g.holeBits = g.bitHoles+1, g.holeBits+bits
	}
	if bytes > 0 {
		t.line(depth, "/* XXX %s hole, try to pack */", counted(bytes, "byte"))
		g.holes, g.holeBytes = g.holes+1, g.holeBytes+bytes
	}
	t.w.Byte('\n')
}

func (t *layoutText) variants(variants []loader.Variant, depth int) {
	for i, v := range variants {
		if d := v.Discriminant; d != nil && (i == 0 || variants[i-1].Discriminant == nil || variants[i-1].Discriminant.Entry != d.Entry) {
			t.declare(depth, text.Safe(d.TypeName), "<"+cmp.Or(text.Safe(d.Name), "discriminant")+">;", d)
		}
		var values []string
		for _, r := range v.Values {
			if r.Low.Cmp(r.High) == 0 {
				values = append(values, r.Low.String())
			} else {
				values = append(values, r.Low.String()+" ... "+r.High.String())
			}
		}
		label := "default:"
		if len(values) > 0 {
			label = "case " + strings.Join(values, ", ") + ":"
		}
		t.line(depth, "%s {", strings.TrimSpace(label+" "+text.Safe(v.Name)))
		t.body(v.Members, v.Variants, loader.Unknown, loader.Unknown, true, depth+1)
		t.line(depth, "};")
	}
}

// member prints a member, and returns the bit at which it ends, less any padding that it shows.
func (t *layoutText) member(m *loader.Member, depth int) (end int64) {
	if line := m.Offset / cacheLineSize; t.whole && line > t.cacheLine {
		t.cacheLine = line
		ago := ""
		if past := m.Offset % cacheLineSize; past > 0 {
			ago = fmt.Sprintf(" was %s ago", counted(past, "byte"))
		}
		t.line(depth, "/* --- cacheline %d boundary (%d bytes)%s --- */", line, line*cacheLineSize, ago)
	}
	typeName, name := text.Safe(m.TypeName), text.Safe(m.Name)
	switch m.Kind {
	case loader.BaseClass:
		name = "<base>"
	case loader.VirtualBaseClass:
		name = "<virtual base>"
	}
	if m.Definition == (loader.Entry{}) {
		if m.Kind == loader.DataMember {
			typeName, name = splitDeclaration(typeName, text.Safe(m.Declaration), name)
		}
		if m.BitField {
			name += ":" + known(m.BitSize)
		}
		t.declare(depth, typeName, name+";", m)
		return m.BitOffset + m.BitSize
	}

	// The name of a type that has none ends in braces, which now get their contents.
	if head, ok := strings.CutSuffix(typeName, "{...}"); ok {
		typeName = strings.TrimSpace(head)
	}
	t.line(depth, "%s {", typeName)
	inner := t.body(m.Members, m.Variants, m.BitOffset, m.Size, m.Definition.Tag() == dwarf.TagUnionType, depth+1)
	t.declare(depth, "", strings.TrimSpace("} "+name)+";", m)
	return inner.end
}

// splitDeclaration cuts a declaration where its name starts, or the parenthesis around that.
func splitDeclaration(typeName, declaration, name string) (before, rest string) {
	at := 0
	for at < len(typeName) && at < len(declaration) && typeName[at] == declaration[at] {
		at++
	}
	if open := strings.LastIndexByte(declaration[:at], '('); open >= 0 && strings.HasPrefix(typeName[at:], ")") {
		at = open
	}
	if name == "" {
		return typeName, ""
	}
	return strings.TrimSpace(declaration[:at]), strings.TrimSpace(declaration[at:])
}

// declare prints a line with the member's place in a comment. That of a bit-field is a byte and
// a bit in a unit of its type's size.
func (t *layoutText) declare(depth int, typeName, rest string, m *loader.Member) {
	indent := layoutTabWidth * max(min(depth, maxLayoutIndent), 1)
	if typeName != "" {
		rest = fmt.Sprintf("%-*s %s", max(layoutNameColumn-1-indent, 0), typeName, rest)
	}
	place := fmt.Sprintf("%5s %5s", known(m.Offset), known(m.Size))
	if m.BitField && m.BitOffset != loader.Unknown {
		unit := m.Offset
		if m.Size > 0 && m.BitOffset%(8*m.Size)+m.BitSize <= 8*m.Size {
			unit -= unit % m.Size
		}
		place = fmt.Sprintf("%5d:%2d %2s", unit, m.BitOffset-8*unit, known(m.Size))
	}
	t.line(depth, "%-*s /* %s */", max(layoutCommentColumn-1-indent, 0), rest, place)
}

func known(n int64) string {
	if n == loader.Unknown {
		return "?"
	}
	return strconv.FormatInt(n, 10)
}

func counted(n int64, noun string) string {
	if n != 1 {
		noun += "s"
	}
	return fmt.Sprintf("%d %s", n, noun)
}

package report

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/dwarfdump/dwarfdump/internal/base/text"
	"github.com/dwarfdump/dwarfdump/loader"
)

const (
	layoutTabWidth      = 8
	layoutNameColumn    = 35
	layoutCommentColumn = 57
	// maxLayoutIndent is the most tabs on a line, so that deep nesting cannot blow up the output.
	maxLayoutIndent = 16
	cacheLineSize   = 64 // bytes
)

const (
	elided       = "{...}"        // in a spelling, it stands for the name of a type that has none
	discriminant = "discriminant" // stands for the name of a discriminant that has none
)

// layoutText prints a layout as pahole does: as a declaration, with offsets and sizes in comments.
type layoutText struct {
	*syntax
	w         *text.Writer
	cacheLine int64 // the number of the last cache line whose start was printed
	wholeType bool  // cache lines are marked only in a whole type, not for a single member
}

// newLayoutText returns a printer for the language of e's unit.
func newLayoutText(w *text.Writer, e loader.Entry) (*layoutText, error) {
	code, err := languageOfEntry(e)
	return &layoutText{syntax: cmp.Or(syntaxes[code], &cSyntax), w: w}, err
}

// styled writes s in a colour. If s comes from the input, the caller must escape it with text.Safe.
func styled(w *text.Writer, style text.Style, s string) {
	if style == "" || s == "" {
		w.String(s)
		return
	}
	w.Style(style)
	w.String(s)
	w.Style(text.Plain)
}

func (t *layoutText) indent(depth int) {
	for range min(depth, maxLayoutIndent) {
		t.w.Byte('\t')
	}
}

func (t *layoutText) line(depth int, style text.Style, s string) {
	t.indent(depth)
	styled(t.w, style, s)
	t.w.Byte('\n')
	t.w.Spill()
}

func (t *layoutText) comment(depth int, s string) {
	t.line(depth, text.Address, t.commentOpen+s+t.commentEnd)
}

func (t *layoutText) layout(l *loader.Layout, opaque bool, position loader.Position) {
	t.wholeType = true
	t.line(0, text.Tag, text.Safe(t.headOf(l)))
	if opaque {
		t.comment(1, "only declared, so its enumerators are unknown")
	}
	if l.Kind == "enum" {
		t.enumerators(l)
	} else {
		var g gaps
		t.body(&g, l.Members, l.Variants, 1)
		t.summary(l, g)
	}
	if where := spellPosition(position.File, position.Line); where != "" {
		t.comment(1, "declared at "+where)
	}
	t.line(0, text.Tag, t.tail)
}

func (t *layoutText) enumerators(l *loader.Layout) {
	width := 0
	for _, e := range l.Enumerators {
		width = max(width, min(utf8.RuneCountInString(e.Name), layoutCommentColumn))
	}
	for _, e := range l.Enumerators {
		t.indent(1)
		t.column(width, phrase{text.Safe(e.Name), text.Enumerator})
		t.line(0, "", " = "+e.Value.String()+",")
	}
	t.w.Byte('\n')
	t.comment(1, "size: "+known(l.Size))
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
	t.w.Byte('\n')
	t.comment(1, facts)
	if g.holes > 0 {
		t.comment(1, fmt.Sprintf("holes: %d, sum holes: %d", g.holes, g.holeBytes))
	}
	if g.bitHoles > 0 {
		t.comment(1, fmt.Sprintf("bit holes: %d, sum bit holes: %s", g.bitHoles, counted(g.holeBits, "bit")))
	}
	if l.Padding > 0 {
		t.comment(1, fmt.Sprintf("padding: %d", l.Padding))
	}
	if l.Padding != loader.Unknown && g.end%8 > 0 {
		t.comment(1, "bit_padding: "+counted(8-g.end%8, "bit"))
	}
}

// gaps sums the room that the members of one type leave unused.
type gaps struct {
	holes, holeBytes, bitHoles, holeBits int64
	end                                  int64 // the bit after the last member
}

// body prints members in the order of their offsets, which in Rust is not that of the source.
func (t *layoutText) body(g *gaps, members []loader.Member, variants []loader.Variant, depth int) {
	ordered := make([]*loader.Member, len(members))
	for i := range members {
		ordered[i] = &members[i]
	}
	slices.SortStableFunc(ordered, func(a, b *loader.Member) int { // Unknown sorts last
		return cmp.Compare(uint64(a.BitOffset), uint64(b.BitOffset))
	})
	for _, m := range ordered {
		t.hole(g, m, depth)
		t.member(m, depth)
	}
	t.variants(g, variants, depth)
}

// hole prints the gap before a member, if it has one, and adds the gap to g.
func (t *layoutText) hole(g *gaps, m *loader.Member, depth int) {
	g.end = max(g.end, m.BitOffset+m.BitSize)
	if m.Gap <= 0 {
		return
	}
	bytes := max(m.BitOffset/8-(m.BitOffset-m.Gap+7)/8, 0)
	t.w.Byte('\n')
	if bits := m.Gap - 8*bytes; bits > 0 {
		t.comment(depth, "XXX "+counted(bits, "bit")+" hole, try to pack")
		g.bitHoles, g.holeBits = g.bitHoles+1, g.holeBits+bits
	}
	if bytes > 0 {
		t.comment(depth, "XXX "+counted(bytes, "byte")+" hole, try to pack")
		g.holes, g.holeBytes = g.holes+1, g.holeBytes+bytes
	}
	t.w.Byte('\n')
}

func (t *layoutText) variants(g *gaps, variants []loader.Variant, depth int) {
	var shown loader.Entry
	for _, v := range variants {
		if d := v.Discriminant; d != nil && d.Entry != shown {
			shown = d.Entry
			t.hole(g, d, depth)
			left, right := t.split(d, "<"+cmp.Or(d.Name, discriminant)+">")
			t.declare(depth, left, right, d)
		}
		label := "default:"
		if len(v.Values) > 0 {
			label = "case " + spellValues(v.Values) + ":"
		}
		t.line(depth, text.Enumerator, braced(label, text.Safe(v.Name)))
		t.body(g, v.Members, v.Variants, depth+1)
		t.line(depth, text.Enumerator, "}"+t.terminator)
	}
}

func spellValues(ranges []loader.ValueRange) string {
	values := make([]string, len(ranges))
	for i, r := range ranges {
		values[i] = r.Low.String()
		if r.Low.Cmp(r.High) != 0 {
			values[i] += " ... " + r.High.String()
		}
	}
	return strings.Join(values, ", ")
}

func (t *layoutText) member(m *loader.Member, depth int) {
	t.cacheLineBefore(m, depth)
	name := cmp.Or(m.Path, m.Name)
	switch m.Kind {
	case loader.BaseClass:
		name = "<base>"
	case loader.VirtualBaseClass:
		name = "<virtual base>"
	}
	if m.Definition == (loader.Entry{}) {
		left, right := t.split(m, name)
		if m.BitField && t.syntax == &cSyntax {
			right.text += ":" + known(m.BitSize)
		}
		t.declare(depth, left, right, m)
		return
	}
	head, bounds := m.TypeName, ""
	if m.Kind == loader.DataMember {
		head, bounds, _ = strings.Cut(head, elided)
	}
	t.line(depth, text.Tag, braced("", text.Safe(head)))
	t.body(new(gaps), m.Members, m.Variants, depth+1)
	t.declare(depth, phrase{}, namePhrase(strings.TrimSpace("} "+name+bounds)), m)
}

func (t *layoutText) cacheLineBefore(m *loader.Member, depth int) {
	line := m.Offset / cacheLineSize
	if !t.wholeType || line <= t.cacheLine {
		return
	}
	t.cacheLine = line
	ago := ""
	if past := m.Offset % cacheLineSize; past > 0 {
		ago = " was " + counted(past, "byte") + " ago"
	}
	t.comment(depth, fmt.Sprintf("--- cacheline %d boundary (%d bytes)%s ---", line, line*cacheLineSize, ago))
}

// column writes a phrase, padded with spaces to the given width. It returns how many characters it wrote.
func (t *layoutText) column(width int, p phrase) int {
	styled(t.w, p.style, p.text)
	length := utf8.RuneCountInString(p.text)
	t.w.Spaces(width - length)
	return max(width, length)
}

// declare prints a member's line: two columns, and its offset and size in a comment. As in pahole, the
// offset of a bit-field is that of a storage unit of its type's size, followed by the bit in that unit.
func (t *layoutText) declare(depth int, left, right phrase, m *loader.Member) {
	t.indent(depth)
	at := layoutTabWidth * max(min(depth, maxLayoutIndent), 1)
	if left.text != "" {
		at += t.column(layoutNameColumn-1-at, left) + 1
		t.w.Byte(' ')
	}
	right.text += t.terminator
	t.column(layoutCommentColumn-1-at, right)
	t.w.Byte(' ')

	numbers := fmt.Sprintf("%5s %5s", known(m.Offset), known(m.Size))
	if m.BitField && m.BitOffset != loader.Unknown {
		unit := m.Offset
		if m.Size > 0 && m.BitOffset%(8*m.Size)+m.BitSize <= 8*m.Size {
			unit -= unit % m.Size
		}
		numbers = fmt.Sprintf("%5d:%2d %2s", unit, m.BitOffset-8*unit, known(m.Size))
	}
	t.comment(0, numbers)
}

// known returns n in decimal, or "?" if it is unknown.
func known(n int64) string {
	if n == loader.Unknown {
		return "?"
	}
	return strconv.FormatInt(n, 10)
}

// counted returns "1 bit" or "2 bits".
func counted(n int64, noun string) string {
	if n != 1 {
		noun += "s"
	}
	return fmt.Sprintf("%d %s", n, noun)
}

package die

import (
	"bytes"
	"debug/dwarf"
	"encoding/binary"
	"iter"
)

// A Pick is one value that a Skimmer picked. It holds no pointer, so storing one costs the
// garbage collector nothing.
type Pick struct {
	Entry  uint64 // the offset of the entry that has it
	Parent uint64 // the offset of that entry's parent, or 0 for the root
	Offset uint64
	Uint   uint64 // as in a Value, but the length of an inline string
	Attr   dwarf.Attr
	Form   Form
	Class  Class
	Depth  uint8 // of the entry, modulo 256
}

// Value returns a pick of the unit as a Value. That of a block has no Bytes.
func (u *Unit) Value(p *Pick) Value {
	v := Value{Attr: p.Attr, Form: p.Form, Class: p.Class, Offset: p.Offset, Uint: p.Uint}
	if p.Class == ClassString {
		v.Uint, v.Bytes = 0, u.Section.Data[p.Offset:p.Offset+p.Uint:p.Offset+p.Uint]
	}
	return v
}

// A Skimmer passes over whole units for a few attributes, faster than a Walker can.
// It turns each abbreviation into steps, in which the values of fixed width that are
// not wanted have become one number. One goroutine may use it for many units.
type Skimmer struct {
	// Wants says which attributes to pick. It must not change after the first Skim.
	Wants func(a *Abbrev, attr dwarf.Attr) bool

	table *Table
	plans []plan // by Abbrev.Index; made on first use, as many small units may share a large table
	steps []step
	// These are indexed by the first byte of an entry.
	strides   [256]stride
	shortcuts [256]shortcut

	path              []uint64 // the offset of the latest entry at each depth
	picks             [batchSize + maxSpecs + 1]Pick
	count, pos, depth int
	rootHasChildren   bool
	err               error
}

type plan struct {
	first uint32 // in steps
	tail  uint16 // the bytes after the last step
	count uint8
	depth int8 // what the entry adds to it
	made  bool
}

// A shortcut is the plan of most entries: a code of one byte, a fixed size, and at most one pick.
type shortcut struct {
	mask     uint64
	implicit uint64 // the value, if it takes no bytes
	attr     dwarf.Attr
	form     Form
	class    Class
	at       uint8
}

// A stride is the part of a shortcut that is needed for every entry.
type stride struct {
	size  uint8 // 0 if there is no shortcut
	picks uint8
	depth int8
	_     uint8 // makes the index a shift
}

const maxShortcut = 255

// A step passes over some bytes, and then over one value.
type step struct {
	attr   dwarf.Attr
	form   Form
	before uint16
	class  Class
	action action
	width  uint8
	spec   uint8 // its index
	picks  uint8 // 1 if the value is wanted
}

type action uint8

const (
	actFixed      action = iota // pick at most eight bytes
	actString                   // pass over or pick a DW_FORM_string
	actLEB                      // pass over a LEB128, or pick an unsigned one
	actShortBlock               // pass over a block whose length takes one byte, if it is below 128
	actOther
)

// batchSize keeps a batch of picks in the fastest cache.
const batchSize = 256

// Skim visits the wanted values of a unit in order, in batches, each of which overwrites the last.
// Since it sees the whole unit, it also finds what a Walker cannot: an entry behind the null
// entry that ends the root's children, which shows that zeros have replaced some bytes before it.
func (s *Skimmer) Skim(u *Unit, t *Table) iter.Seq[[]Pick] {
	return func(yield func([]Pick) bool) {
		if s.table != t {
			s.table, s.plans, s.steps = t, append(s.plans[:0], make([]plan, len(t.Abbrevs))...), s.steps[:0]
			s.strides = [256]stride{0: {size: 1, depth: -1}}
		}
		c := u.Section.Range(u.First, u.End)
		s.pos, s.depth, s.err = int(u.First), 0, c.Err()
		for s.err == nil && s.pos < int(u.End) && yield(s.fill(u)) {
		}
		if s.err == nil && u.Zeros != 0 {
			s.err = u.ZerosError()
		}
	}
}

// Err returns the damage that ended the last Skim, if any.
func (s *Skimmer) Err() error { return s.err }

// fill picks a batch.
func (s *Skimmer) fill(u *Unit) []Pick {
	data, maxDepth := u.Section.Data[:u.End], int(u.End)
	if u.Nesting != nil {
		maxDepth = u.Nesting.MaxDepth
	}
	for s.count = 0; s.count < batchSize && s.pos < len(data); {
		if !u.Section.BigEndian {
			s.sprint(data, maxDepth)
		}
		if entry, depth, count := s.pos, s.depth, s.count; entry < len(data) {
			if s.entry(u, data); s.pos > len(data) || s.depth > maxDepth {
				s.diagnose(u, entry, depth)
				s.count = count
			}
		}
	}
	return s.picks[:s.count]
}

// sprint passes over entries while they have shortcuts. Which kind comes next is hard to predict,
// so it takes no branch on that: it always notes where the entry is, and counts it only if it is wanted.
func (s *Skimmer) sprint(data []byte, maxDepth int) {
	pos, depth, count := s.pos, s.depth, s.count
	safe, path := data[:max(len(data)-maxShortcut-8, 0)], s.path[:min(len(s.path), maxDepth)]
	for uint(pos) < uint(len(safe)) && 0 < depth && depth < len(path) && uint(count) < batchSize {
		stride := &s.strides[safe[pos]]
		if stride.size == 0 {
			break
		}
		pick := &s.picks[count]
		path[depth], pick.Entry, pick.Parent, pick.Depth = uint64(pos), uint64(pos), path[depth-1], uint8(depth)
		pos, depth, count = pos+int(stride.size), depth+int(stride.depth), count+int(stride.picks)
	}
	for i := s.count; i < count; i++ {
		pick := &s.picks[i]
		cut := &s.shortcuts[data[pick.Entry]]
		at := pick.Entry + uint64(cut.at)
		// Field by field, since a literal would be built aside and copied.
		pick.Offset, pick.Uint = at, binary.LittleEndian.Uint64(data[at:])&cut.mask|cut.implicit
		pick.Attr, pick.Form, pick.Class = cut.attr, cut.form, cut.class
	}
	s.pos, s.depth, s.count = pos, depth, count
}

// entry passes over any entry. After damage the position lies past the unit.
func (s *Skimmer) entry(u *Unit, data []byte) {
	offset, code, pos := uint64(s.pos), uint64(data[s.pos]), s.pos+1
	if code >= 0x80 {
		c := u.Section.Range(offset, u.End)
		if code, pos = c.ULEB(), int(c.Pos()); c.Err() != nil {
			pos = len(data) + 1
		}
	}
	a := s.table.Lookup(code)
	if code == 0 {
		s.pos, s.depth = pos, s.depth-1
		return
	} else if a == nil || s.isPastRoot(u, offset) {
		s.pos = len(data) + 1
		return
	}
	var parent uint64
	if s.depth == len(s.path) {
		s.path = append(s.path, 0)
	}
	if s.path[s.depth] = offset; s.depth > 0 {
		parent = s.path[s.depth-1]
	} else {
		s.rootHasChildren = a.Children && offset == u.First
	}
	p := &s.plans[a.Index]
	if !p.made {
		s.plan(a)
	}
	steps := s.steps[p.first:][:p.count]
	for i := range steps {
		st := &steps[i]
		if pos += int(st.before); pos > len(data) {
			break
		}
		rest, pick := data[pos:], &s.picks[s.count]
		pick.Entry, pick.Offset, pick.Attr, pick.Form, pick.Class = offset, uint64(pos), st.attr, st.form, st.class
		pick.Parent, pick.Depth = parent, uint8(s.depth)
		switch {
		case st.action == actFixed && len(rest) >= 8:
			unused := (64 - 8*st.width) & 63
			if pick.Uint = binary.LittleEndian.Uint64(rest) << unused >> unused; u.Section.BigEndian {
				pick.Uint = binary.BigEndian.Uint64(rest) >> unused
			}
			pos += int(st.width)
		case st.action == actString:
			length := bytes.IndexByte(rest, 0)
			if length < 0 {
				length = len(rest)
			}
			pick.Uint, pos = uint64(length), pos+length+1
		case st.action == actLEB && len(rest) >= 3 && rest[0]&rest[1]&rest[2] < 0x80: // as dwz's references are
			value, size := binary.Uvarint(rest)
			pick.Uint, pos = value, pos+size
		case st.action == actShortBlock && len(rest) > 0 && rest[0] < 0x80:
			pos += 1 + int(rest[0])
		default:
			pos = read(u, &a.Specs[st.spec], pos, pick)
		}
		s.count += int(st.picks)
	}
	s.pos, s.depth = pos+int(p.tail), s.depth+int(p.depth)
}

// isPastRoot reports whether null entries have ended the unit's tree before the entry at offset.
func (s *Skimmer) isPastRoot(u *Unit, offset uint64) bool {
	return s.depth < 0 || s.depth == 0 && offset != u.First && s.rootHasChildren
}

// read reads a value of any form, and returns where it ends: past the unit if it is damaged.
func read(u *Unit, spec *Spec, pos int, p *Pick) int {
	var v Value
	c := u.Section.Range(uint64(pos), u.End)
	if u.Read(&c, spec, &v); c.Err() != nil {
		return int(u.End) + 1
	}
	*p = Pick{p.Entry, p.Parent, v.Offset, v.Uint, v.Attr, v.Form, v.Class, p.Depth}
	if v.Class == ClassString {
		p.Uint = uint64(len(v.Bytes))
	}
	return int(c.Pos())
}

// diagnose says what is wrong with an entry.
func (s *Skimmer) diagnose(u *Unit, entry, depth int) {
	if s.depth = depth; s.isPastRoot(u, uint64(entry)) {
		s.pos, s.err = int(u.End), u.pastRootError(s.table, uint64(entry))
		return
	}
	w := u.NewWalker(s.table, uint64(entry))
	w.SetDepth(depth)
	w.Next()
	s.pos, s.err = int(u.End), w.Err()
}

func (s *Skimmer) plan(a *Abbrev) {
	p := plan{first: uint32(len(s.steps)), made: true}
	if a.Children {
		p.depth = 1
	}
	var st step
	var implicit uint64
	for i := range a.Specs {
		spec := &a.Specs[i]
		wanted := s.Wants(a, spec.Attr)
		if spec.width >= 0 && !wanted {
			p.tail += uint16(spec.width)
			continue
		}
		if st = (step{spec.Attr, spec.Form, p.tail, spec.Class, actOther, uint8(spec.width), uint8(i), 0}); wanted {
			st.picks = 1
		}
		switch {
		case 0 < spec.width && spec.width <= 8:
			st.action = actFixed
		case spec.Form == FormImplicitConst:
			implicit = uint64(spec.Const)
		case spec.Form == FormString:
			st.action = actString
		case spec.width == widthULEB, spec.Form == FormSdata && !wanted:
			st.action = actLEB
		case wanted:
		case spec.Form == FormExprloc || spec.Form == FormBlock || spec.Form == FormBlock1:
			st.action = actShortBlock
		}
		s.steps, p.tail, p.count = append(s.steps, st), 0, p.count+1
	}
	s.plans[a.Index] = p

	size := 1 + st.before + uint16(st.width) + p.tail
	fixed := st.action == actFixed || st.form == FormImplicitConst
	if a.Code < 0x80 && p.count <= 1 && fixed && size <= maxShortcut {
		s.shortcuts[a.Code] = shortcut{1<<(8*st.width) - 1, implicit, st.attr, st.form, st.class, uint8(1 + st.before)}
		s.strides[a.Code] = stride{size: uint8(size), picks: p.count, depth: p.depth}
	}
}

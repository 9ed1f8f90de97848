package die

import (
	"bytes"
	"cmp"
	"debug/dwarf"
	"encoding/binary"
	"iter"
)

// A Pick is one value that a Skimmer has picked, or collected, because its caller wants that
// attribute. It holds no pointer, so storing one costs the garbage collector nothing.
type Pick struct {
	Entry  uint64 // the offset of the entry that has the value
	Parent uint64 // the offset of that entry's parent, or 0 for the root
	Offset uint64 // of the value
	Uint   uint64 // as in a Value, except that for DW_FORM_string it is the string's length
	Attr   dwarf.Attr
	Form   Form
	Class  Class
	Depth  uint8 // of the entry, modulo 256
}

// Value converts a Pick, which must come from this unit, to a Value. Bytes is set for
// DW_FORM_string, but not for a block or DW_FORM_data16.
func (u *Unit) Value(p *Pick) Value {
	v := Value{Attr: p.Attr, Form: p.Form, Class: p.Class, Offset: p.Offset, Uint: p.Uint}
	if p.Class == ClassString {
		v.Uint, v.Bytes = 0, u.Section.Data[p.Offset:p.Offset+p.Uint:p.Offset+p.Uint]
	}
	return v
}

// A Skimmer collects a few attributes from all the entries of a unit, faster than a Walker can. For
// each abbreviation it makes a plan, in which each series of unwanted values of fixed width has
// become one number of bytes to skip. One goroutine may use a Skimmer for many units.
type Skimmer struct {
	// Wants says whether to pick an attribute from the entries with that abbreviation. Its answers
	// are kept in the plans, so they must not change after the first Skim.
	Wants func(a *Abbrev, attr dwarf.Attr) bool

	table *Table // the table that the plans were made for
	plans []plan // by Abbrev.Index
	steps []step // the steps of all plans
	// These two are indexed by the first byte of an entry.
	strides   [256]stride
	shortcuts [256]shortcut

	path              []uint64                       // the offset of the latest entry at each depth
	picks             [batchSize + maxSpecs + 1]Pick // the batch, with room for one more entry to overrun batchSize
	count, pos, depth int                            // the picks in the batch; the offset and the depth of the next entry
	rootHasChildren   bool
	err               error
}

// A plan says how to pass over the entries of one abbreviation: run its steps, and then skip its
// tail.
type plan struct {
	first       uint32 // the index of the first step, in Skimmer.steps
	tail        uint16 // the bytes after the last step
	count       uint8  // the number of steps
	depthChange int8   // 1 if the entries have children, else 0
	made        bool
}

// A shortcut replaces the plan for the commonest entries: those with a code of one byte, a fixed
// size, and at most one wanted value. It says how to read that value.
type shortcut struct {
	mask     uint64 // keeps the value's bytes, out of eight that are loaded
	implicit uint64 // the value, for DW_FORM_implicit_const
	attr     dwarf.Attr
	form     Form
	class    Class
	at       uint8 // the offset of the value in the entry
}

// A stride says how to pass over an entry that has a shortcut. It is kept apart from the shortcut
// so that the table which is read for every entry stays small.
type stride struct {
	size        uint8 // of the entry; 0 if there is no shortcut
	pickCount   uint8 // 1 if the entry has a wanted value, else 0
	depthChange int8  // 1 if the entry has children, -1 for a null entry, else 0
	_           uint8 // pads a stride to four bytes, so that indexing is a shift
}

// maxShortcut is the size of the largest entry that can have a shortcut.
const maxShortcut = 255

// A step skips some bytes, and then passes over one value that is wanted or has no fixed width.
type step struct {
	attr      dwarf.Attr
	form      Form
	before    uint16 // the bytes to skip
	class     Class
	action    action
	width     uint8
	spec      uint8 // the value's index in Abbrev.Specs
	pickCount uint8 // 1 if the value is wanted, else 0
}

// An action says which fast path a step tries. If the bytes do not suit it, readPick takes over.
type action uint8

const (
	actFixed      action = iota // pick at most eight bytes
	actString                   // pass over or pick a DW_FORM_string
	actLEB                      // pass over a LEB128, or pick an unsigned one
	actShortBlock               // pass over a block of fewer than 128 bytes, whose length takes one byte
	actOther                    // no fast path
)

// batchSize keeps a batch of picks in the processor's fastest cache.
const batchSize = 256

// Skim yields the wanted values of a unit in order, in batches, each of which overwrites the one before.
// Damage ends the iteration: check Err afterwards.
//
// Since Skim starts from the root, it also finds damage that a Walker cannot: an entry after the
// null entry that ends the root's children, which shows that zeros have overwritten earlier bytes.
func (s *Skimmer) Skim(u *Unit, t *Table) iter.Seq[[]Pick] {
	return func(yield func([]Pick) bool) {
		if s.table != t {
			s.table, s.plans, s.steps = t, append(s.plans[:0], make([]plan, len(t.Abbrevs))...), s.steps[:0]
			s.strides = [256]stride{0: {size: 1, depthChange: -1}}
			// A plan that is made on first use interrupts the fast path. But many small units may share a large table.
			if t.Size < u.End-u.First {
				for i := range t.Abbrevs {
					if a := &t.Abbrevs[i]; a == t.Lookup(a.Code) { // of two with one code, the first counts
						s.makePlan(a)
					}
				}
			}
		}
		c := u.Section.Range(u.First, u.End)
		s.pos, s.depth, s.err = int(u.First), 0, c.Err()
		for s.err == nil && s.pos < int(u.End) && yield(s.nextBatch(u)) {
		}
		switch {
		case s.pos < int(u.End) && s.err == nil: // the caller stopped
		case s.err == nil && s.depth == 0:
			u.tree.Store(&wholeTree)
		case !u.trusted: // a hole would be the cause, and may lie well before the effect
			s.err = cmp.Or(u.HoleError(t), s.err)
		}
	}
}

// Err returns the damage that ended the last Skim, if any.
func (s *Skimmer) Err() error { return s.err }

// nextBatch alternates between the fast path and the general one, until the batch is full or the
// unit ends.
func (s *Skimmer) nextBatch(u *Unit) []Pick {
	data, maxDepth := u.Section.Data[:u.End], int(u.End)
	if u.Nesting != nil {
		maxDepth = u.Nesting.MaxDepth
	}
	for s.count = 0; s.count < batchSize && s.pos < len(data); {
		if !u.Section.BigEndian {
			s.followShortcuts(data, maxDepth)
		}
		if entry, depth, count := s.pos, s.depth, s.count; entry < len(data) {
			if s.skimEntry(u, data); s.pos > len(data) || s.depth > maxDepth {
				s.diagnose(u, entry, depth)
				s.count = count
			}
		}
	}
	return s.picks[:s.count]
}

// followShortcuts is the fast path. It passes over little-endian entries for as long as they have
// shortcuts. Whether the next entry has a wanted value is hard for the processor to predict, so the
// first loop has no branch on that: it always fills in the next Pick, but keeps it only by adding
// stride.pickCount to count. The second loop then reads the values of the picks that were kept.
//
// It stops well before the end of the unit, so that no entry or eight-byte load can overrun it.
func (s *Skimmer) followShortcuts(data []byte, maxDepth int) {
	pos, depth, count := s.pos, s.depth, s.count
	safe, path := data[:max(len(data)-maxShortcut-8, 0)], s.path[:min(len(s.path), maxDepth)]
	for uint(pos) < uint(len(safe)) && 0 < depth && depth < len(path) && uint(count) < batchSize {
		stride := &s.strides[safe[pos]]
		if stride.size == 0 {
			break
		}
		pick := &s.picks[count]
		path[depth], pick.Entry, pick.Parent, pick.Depth = uint64(pos), uint64(pos), path[depth-1], uint8(depth)
		pos, depth, count = pos+int(stride.size), depth+int(stride.depthChange), count+int(stride.pickCount)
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

// skimEntry passes over one entry of any kind by its plan. It signals damage by leaving s.pos past
// the end of data.
func (s *Skimmer) skimEntry(u *Unit, data []byte) {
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
		s.makePlan(a)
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
		case st.action == actLEB && len(rest) >= 3 && rest[0]&rest[1]&rest[2] < 0x80: // at most three bytes, as dwz's references are
			value, size := binary.Uvarint(rest)
			pick.Uint, pos = value, pos+size
		case st.action == actShortBlock && len(rest) > 0 && rest[0] < 0x80:
			pos += 1 + int(rest[0])
		default:
			pos = readPick(u, &a.Specs[st.spec], pos, pick)
		}
		s.count += int(st.pickCount)
	}
	s.pos, s.depth = pos+int(p.tail), s.depth+int(p.depthChange)
}

// isPastRoot reports whether null entries have ended the unit's tree before the entry at offset.
func (s *Skimmer) isPastRoot(u *Unit, offset uint64) bool {
	return s.depth < 0 || s.depth == 0 && offset != u.First && s.rootHasChildren
}

// readPick reads a value of any form into p, and returns the offset after it. For a damaged value
// that offset lies past the end of the unit.
func readPick(u *Unit, spec *Spec, pos int, p *Pick) int {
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

// diagnose ends the Skim at the damaged entry whose offset and depth it is given.
// The fast paths make no messages, so it reads the entry again with a Walker to get the error.
func (s *Skimmer) diagnose(u *Unit, entry, depth int) {
	if s.depth = depth; s.isPastRoot(u, uint64(entry)) {
		s.pos, s.err = int(u.End), u.Section.Errorf(uint64(entry), "an entry lies behind the end of its unit's root: zeros may have replaced some before it")
		return
	}
	w := u.NewWalker(s.table, uint64(entry))
	w.SetDepth(depth)
	w.Next()
	s.pos, s.err = int(u.End), w.Err()
}

// makePlan makes the plan of an abbreviation, and its shortcut if it can have one.
func (s *Skimmer) makePlan(a *Abbrev) {
	p := plan{first: uint32(len(s.steps)), made: true}
	if a.Children {
		p.depthChange = 1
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
			st.pickCount = 1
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
		case wanted: // the remaining fast path only skips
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
		s.strides[a.Code] = stride{size: uint8(size), pickCount: p.count, depthChange: p.depthChange}
	}
}

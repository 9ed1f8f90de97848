package dwarftest

import (
	"cmp"
	"debug/dwarf"
	"debug/elf"
	"maps"
	"slices"
	"strings"
)

// Built is an encoded Program.
type Built struct {
	program  Program
	sections map[string]*Buf
	labels   map[string]labelTarget
}

// A labelTarget is the offset of a labelled entry, with the offset and the ID of its unit.
type labelTarget struct{ offset, unitOffset, unitID uint64 }

// Section returns the bytes of a section such as ".debug_str.dwo", or nil.
func (b *Built) Section(name string) []byte {
	if s := b.sections[name]; s != nil {
		return s.Bytes
	}
	return nil
}

// Offset returns the offset of a labelled entry in its section.
func (b *Built) Offset(label string) uint64 {
	at, ok := b.labels[label]
	if !ok {
		fail("no entry is labelled %q", label)
	}
	return at.offset
}

// ELF returns an executable with every section but the .dwo ones. It is an
// ELF32 file if the first unit's addresses are narrower than 8 bytes.
func (b *Built) ELF() ELF { return b.file(elf.ET_EXEC, false) }

// DWO returns the file of the split units.
func (b *Built) DWO() ELF { return b.file(elf.ET_REL, true) }

func (b *Built) file(kind elf.Type, dwo bool) ELF {
	f := ELF{BigEndian: b.program.BigEndian, Type: kind}
	if units := b.program.Units; len(units) > 0 && units[0].AddrSize < 8 {
		f.Class = elf.ELFCLASS32
	}
	for _, name := range slices.Sorted(maps.Keys(b.sections)) {
		if strings.HasSuffix(name, ".dwo") == dwo {
			f.Sections = append(f.Sections, Section{Name: name, Data: b.Section(name)})
		}
	}
	return f
}

// Build encodes p.
func (p Program) Build() *Built {
	p.Units = slices.Clone(p.Units)
	for i := range p.Units {
		u := &p.Units[i]
		u.Version, u.AddrSize, u.Type = cmp.Or(u.Version, 5), cmp.Or(u.AddrSize, 8), cmp.Or(u.Type, UnitCompile)
	}
	// The offsets of labelled entries and of tables are needed before those are written, so each pass takes
	// them from the pass before. Offsets only grow from pass to pass, so in the end two passes agree.
	last := &pass{}
	for {
		next := &pass{
			Built:      Built{program: p, sections: map[string]*Buf{}, labels: map[string]labelTarget{}},
			lastLabels: last.labels,
			lastBases:  last.bases,
			strings:    map[[2]string]uint64{},
			tables:     map[tableID]*table{},
		}
		next.run()
		if maps.Equal(next.labels, last.labels) && maps.Equal(next.bases, last.bases) {
			if next.missing != nil {
				fail("no entry is labelled %q", next.missing[0])
			}
			return &next.Built
		}
		last = next
	}
}

// A pass encodes a program once.
type pass struct {
	Built
	lastLabels       map[string]labelTarget // the labels of the pass before
	missing          []string               // the labels that were referred to, and are not in lastLabels
	lastBases, bases map[tableID]uint64     // the offset of each table's first value, in the pass before and in this one
	strings          map[[2]string]uint64   // the offset of a string, by its section's name and its text
	tables           map[tableID]*table
	tableOrder       []tableID
}

// A tableID names one unit's table in .debug_addr or .debug_str_offsets.
type tableID struct {
	section string
	owner   *Unit
}

type table struct {
	values []uint64
	index  map[uint64]uint64
}

func (p *pass) run() {
	for i := range p.program.Units {
		w := unitWriter{pass: p, Unit: &p.program.Units[i], codes: map[string]uint64{}}
		w.write()
	}
	p.bases = map[tableID]uint64{}
	for _, id := range p.tableOrder {
		p.writeTable(id)
	}
}

// section returns a section's buffer, set to append in u's format.
func (p *pass) section(name string, u *Unit) *Buf {
	if p.sections[name] == nil {
		p.sections[name] = &Buf{BigEndian: p.program.BigEndian}
	}
	p.sections[name].DWARF64 = u.DWARF64
	return p.sections[name]
}

// index returns the index of v in a table, adding it if it is new.
func (p *pass) index(id tableID, v uint64) uint64 {
	t := p.tables[id]
	if t == nil {
		t = &table{index: map[uint64]uint64{}}
		p.tables[id], p.tableOrder = t, append(p.tableOrder, id)
	}
	if _, ok := t.index[v]; !ok {
		t.index[v], t.values = uint64(len(t.values)), append(t.values, v)
	}
	return t.index[v]
}

func (p *pass) writeTable(id tableID) {
	u, addresses := id.owner, id.section == ".debug_addr"
	values := func(b *Buf) {
		p.bases[id] = b.Len()
		for _, v := range p.tables[id].values {
			if addresses {
				b.Uint(u.AddrSize, v)
			} else {
				b.Offset(v)
			}
		}
	}
	switch b := p.section(id.section, u); {
	case u.Version < 5: // the GNU tables have no header
		values(b)
	case addresses:
		b.Unit(func(b *Buf) { values(b.U16(5).U8(byte(u.AddrSize), 0)) })
	default:
		b.Unit(func(b *Buf) { values(b.U16(5).U16(0)) })
	}
}

func (u *Unit) isSplit() bool  { return u.Type == UnitSplitCompile || u.Type == UnitSplitType }
func (u *Unit) isType() bool   { return u.Type == UnitTypeUnit || u.Type == UnitSplitType }
func (u *Unit) hasDwoID() bool { return u.Type == UnitSkeleton || u.Type == UnitSplitCompile }

// A unitWriter encodes one unit.
type unitWriter struct {
	*pass
	*Unit
	start               uint64
	info, abbrevs       *Buf
	codes               map[string]uint64 // encoded abbreviation to its code
	addrTable, strTable tableID
}

// sectionName returns the name that a section has in the unit's file.
func (w *unitWriter) sectionName(section string) string {
	if w.isSplit() {
		return section + ".dwo"
	}
	return section
}

func (w *unitWriter) write() {
	w.findTables()
	section := ".debug_info"
	if w.isType() && w.Version < 5 {
		section = ".debug_types"
	}
	w.info, w.abbrevs = w.section(w.sectionName(section), w.Unit), w.section(w.sectionName(".debug_abbrev"), w.Unit)
	w.start = w.info.Len()
	w.info.Unit(func(b *Buf) {
		b.U16(uint16(w.Version))
		if w.Version >= 5 {
			b.U8(byte(w.Type), byte(w.AddrSize)).Offset(w.abbrevs.Len())
		} else {
			b.Offset(w.abbrevs.Len()).U8(byte(w.AddrSize))
		}
		if w.isType() {
			b.U64(w.ID).Offset(w.reference(FormRef4, w.TypeAt))
		} else if w.hasDwoID() && w.Version >= 5 {
			b.U64(w.ID)
		}
		if w.Root != nil {
			w.writeEntry(w.completeRoot())
		}
	})
	w.abbrevs.U8(0)
}

// findTables picks the unit's tables. All split units share one table of string offsets, since they have no
// DW_AT_str_offsets_base.
func (w *unitWriter) findTables() {
	w.addrTable = tableID{".debug_addr", w.Unit}
	w.strTable = tableID{w.sectionName(".debug_str_offsets"), w.Unit}
	if !w.isSplit() {
		return
	}
	units := w.program.Units
	w.strTable.owner = &units[slices.IndexFunc(units, func(u Unit) bool { return u.isSplit() })]
	if i := slices.IndexFunc(units, func(u Unit) bool { return u.Type == UnitSkeleton && u.ID == w.ID }); i >= 0 {
		w.addrTable.owner = &units[i]
	}
}

// completeRoot writes the line table and returns a copy of the root with the attributes that Unit's
// comment lists.
func (w *unitWriter) completeRoot() *Entry {
	root := *w.Root
	root.Attrs = slices.Clip(root.Attrs)
	add := func(name dwarf.Attr, form Form, v uint64) {
		if !slices.ContainsFunc(root.Attrs, func(a Attr) bool { return a.name == name }) {
			root.Attrs = append(root.Attrs, Num(name, form, v))
		}
	}
	offsetForm, addrBase := FormSecOffset, dwarf.AttrAddrBase
	if w.Version < 4 && w.DWARF64 {
		offsetForm = FormData8
	} else if w.Version < 4 {
		offsetForm = FormData4
	}
	if w.Version < 5 {
		addrBase = AttrGNUAddrBase
		if w.hasDwoID() {
			add(AttrGNUDwoID, FormData8, w.ID)
		}
	}
	if w.Lines != nil {
		t, b := *w.Lines, w.section(w.sectionName(".debug_line"), w.Unit)
		t.Version, t.AddrSize = cmp.Or(t.Version, w.Version), cmp.Or(t.AddrSize, w.AddrSize)
		add(dwarf.AttrStmtList, offsetForm, b.Len())
		b.Lines(t)
	}
	if base, ok := w.lastBases[w.strTable]; ok && !w.isSplit() {
		add(dwarf.AttrStrOffsetsBase, offsetForm, base)
	}
	if base, ok := w.lastBases[w.addrTable]; ok && !w.isSplit() {
		add(addrBase, offsetForm, base)
	}
	return &root
}

func (w *unitWriter) writeEntry(e *Entry) {
	if e.Label != "" {
		if _, ok := w.labels[e.Label]; ok {
			fail("two entries are labelled %q", e.Label)
		}
		w.labels[e.Label] = labelTarget{w.info.Len(), w.start, w.ID}
	}
	w.info.ULEB(w.code(e))
	for i := range e.Attrs {
		w.writeValue(&e.Attrs[i])
	}
	for _, child := range e.Children {
		w.writeEntry(child)
	}
	if e.Children != nil {
		w.info.U8(0)
	}
}

// code returns the abbreviation code for e, and declares it on first use.
func (w *unitWriter) code(e *Entry) uint64 {
	var b Buf
	var hasChildren byte
	if e.Children != nil {
		hasChildren = 1
	}
	b.ULEB(uint64(e.Tag)).U8(hasChildren)
	for _, a := range e.Attrs {
		b.ULEB(uint64(a.name))
		switch {
		case a.indirect:
			b.ULEB(uint64(FormIndirect))
		case a.form == FormImplicitConst:
			b.ULEB(uint64(a.form)).SLEB(int64(a.number))
		default:
			b.ULEB(uint64(a.form))
		}
	}
	code, ok := w.codes[string(b.Bytes)]
	if !ok {
		code = uint64(len(w.codes)) + 1
		w.codes[string(b.Bytes)] = code
		w.abbrevs.ULEB(code).U8(b.Bytes...).U8(0, 0)
	}
	return code
}

func (w *unitWriter) writeValue(a *Attr) {
	if a.indirect {
		w.info.ULEB(uint64(a.form))
	}
	v := a.number
	switch a.kind {
	case kindBlock:
		w.info.block(a.form, []byte(a.text))
		return
	case kindString:
		switch a.form {
		case FormString:
			w.info.Str(a.text)
			return
		case FormStrp:
			v = w.intern(".debug_str", a.text)
		case FormLineStrp:
			v = w.intern(".debug_line_str", a.text)
		case FormStrx, FormStrx1, FormStrx2, FormStrx3, FormStrx4, FormGNUStrIndex:
			v = w.index(w.strTable, w.intern(".debug_str", a.text))
		default:
			fail("form %#x holds no string of this file", a.form)
		}
	case kindAddress:
		if a.form != FormAddr {
			v = w.index(w.addrTable, v)
		}
	case kindReference:
		v = w.reference(a.form, a.text)
	}
	before := w.info.Len()
	w.info.number(a.form, v, w.Unit)
	if width := w.info.Len() - before; a.kind != kindNumber && width < 8 && v>>(8*width) != 0 {
		fail("%#x does not fit form %#x", v, a.form)
	}
}

// intern returns the offset of s in a string section, adding it if it is new.
func (w *unitWriter) intern(section, s string) uint64 {
	key := [2]string{w.sectionName(section), s}
	if _, ok := w.strings[key]; !ok {
		b := w.section(key[0], w.Unit)
		w.strings[key] = b.Len()
		b.Str(s)
	}
	return w.strings[key]
}

func (w *unitWriter) reference(form Form, label string) uint64 {
	at, ok := w.lastLabels[label]
	if !ok {
		w.missing = append(w.missing, label)
	}
	switch form {
	case FormRefSig8:
		return at.unitID
	case FormRef1, FormRef2, FormRef4, FormRef8, FormRefUdata:
		return at.offset - at.unitOffset
	}
	return at.offset
}

package verify

import (
	"debug/dwarf"
	"slices"

	"github.com/dwarfdump/dwarfdump/internal/program"
)

// An entryMap says where the entries of a unit start, and roughly what they are, in two bits for each byte.
type entryMap struct {
	words       []uint64
	base, known uint64 // past known the unit is damaged
}

// A landing is what lies at an offset.
type landing uint8

const (
	noEntry landing = iota
	notAType
	baseType
	otherEntry
	unknown // damage hides it
)

const landingsPerWord = 32

func landingOf(tag dwarf.Tag) landing {
	switch tag {
	case dwarf.TagBaseType:
		return baseType
	// Vendors add types, so it is safer to list what is none.
	case dwarf.TagVariable, dwarf.TagFormalParameter, dwarf.TagMember, dwarf.TagEnumerator, dwarf.TagLabel,
		dwarf.TagLexDwarfBlock, dwarf.TagInlinedSubroutine, dwarf.TagCallSite, dwarf.TagCallSiteParameter,
		dwarf.TagCompileUnit, dwarf.TagPartialUnit, dwarf.TagTypeUnit, dwarf.TagNamespace, dwarf.TagInheritance:
		return notAType
	}
	return otherEntry
}

func (m *entryMap) fill(u *program.Unit) {
	m.base, m.known = u.Offset, u.First
	w, err := u.Walk()
	if err != nil {
		return
	}
	n := int((u.End-u.Offset)/landingsPerWord + 1)
	m.words = slices.Grow(m.words[:0], n)[:n]
	clear(m.words)
	for w.Next() {
		if m.known = w.End; w.Abbrev != nil {
			i := w.Offset - m.base
			m.words[i/landingsPerWord] |= uint64(landingOf(w.Abbrev.Tag)) << (i % landingsPerWord * 2)
		}
	}
}

// landing returns what lies at an offset in u's section.
func (c *checker) landing(u *program.Unit, off uint64) landing {
	if !u.Contains(off) {
		return noEntry
	}
	m := &c.own
	if u != c.unit.Unit {
		m = c.mapOf(u)
	}
	if off >= m.known {
		return unknown
	}
	i := off - m.base
	return landing(m.words[i/landingsPerWord] >> (i % landingsPerWord * 2) & 3)
}

// mapOf returns a map that is kept to the end of the run.
func (c *checker) mapOf(u *program.Unit) *entryMap {
	m, err := c.targets.Get(u, func() (m *entryMap, err error) {
		m = new(entryMap)
		for _, err = range program.InTurn(c.meter, []*program.Unit{u}) {
			m.fill(u)
		}
		return m, err
	})
	c.stopOn(err)
	return m
}

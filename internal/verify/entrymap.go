package verify

import (
	"debug/dwarf"
	"slices"

	"github.com/dwarfdump/dwarfdump/internal/program"
)

// An entryMap holds an entryKind for each byte of a unit, in two bits. With it a reference is checked
// without decoding its target.
type entryMap struct {
	words []uint64
	base  uint64 // the unit's offset
	end   uint64 // the offset after the last entry that could be read
}

// An entryKind says whether an entry starts at an offset, and roughly what that entry is.
type entryKind uint8

const (
	noEntry        entryKind = iota // no entry starts here, or only a null entry
	notAType                        // an entry whose tag is known not to be a type's
	baseType                        // DW_TAG_base_type
	maybeType                       // an entry with any other tag
	hiddenByDamage                  // damage ended the unit before this offset; the value is never stored in a map
)

const kindsPerWord = 32

func kindOfTag(tag dwarf.Tag) entryKind {
	switch tag {
	case dwarf.TagBaseType:
		return baseType
	// Vendors add types, so it is safer to list the tags that are not types.
	case dwarf.TagVariable, dwarf.TagFormalParameter, dwarf.TagMember, dwarf.TagEnumerator, dwarf.TagLabel,
		dwarf.TagLexDwarfBlock, dwarf.TagInlinedSubroutine, dwarf.TagCallSite, dwarf.TagCallSiteParameter,
		dwarf.TagCompileUnit, dwarf.TagPartialUnit, dwarf.TagTypeUnit, dwarf.TagNamespace, dwarf.TagInheritance:
		return notAType
	}
	return maybeType
}

// fill makes m describe u. It stops at damage, which the check of u's own entries reports.
func (m *entryMap) fill(u *program.Unit) {
	m.base, m.end = u.Offset, u.First
	w, err := u.Walk()
	if err != nil {
		return
	}
	n := int((u.End-u.Offset)/kindsPerWord + 1)
	m.words = slices.Grow(m.words[:0], n)[:n]
	clear(m.words)
	for w.Next() {
		if m.end = w.End; w.Abbrev != nil {
			i := w.Offset - m.base
			m.words[i/kindsPerWord] |= uint64(kindOfTag(w.Abbrev.Tag)) << (i % kindsPerWord * 2)
		}
	}
}

// kindAt returns the kind of the entry of u that starts at off, an offset in u's section.
func (c *checker) kindAt(u *program.Unit, off uint64) entryKind {
	if !u.Contains(off) {
		return noEntry
	}
	m := &c.entries
	if u != c.unit.Unit {
		m = c.mapOf(u)
	}
	if off >= m.end {
		return hiddenByDamage
	}
	i := off - m.base
	return entryKind(m.words[i/kindsPerWord] >> (i % kindsPerWord * 2) & 3)
}

// mapOf returns the entryMap of a unit other than the one being checked. Such a map is kept until Check
// returns.
func (c *checker) mapOf(u *program.Unit) *entryMap {
	return c.entryMaps.Make(u, func() *entryMap {
		defer u.Release()
		m := new(entryMap)
		m.fill(u)
		return m
	})
}

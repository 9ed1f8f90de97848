package verify

import (
	"bytes"
	"debug/dwarf"
	"debug/elf"
	"slices"
	"strings"
	"testing"

	dt "github.com/dwarfdump/dwarfdump/internal/dev/dwarftest"
)

func covering(tag dwarf.Tag, low, high uint64) *dt.Entry {
	return dt.E(tag, dt.Addr(dwarf.AttrLowpc, dt.FormAddr, low), dt.Addr(dwarf.AttrHighpc, dt.FormAddr, high))
}

func unitOf(children ...*dt.Entry) *dt.Built {
	return withLines(dt.LineTable{}, children...)
}

// withLines builds a unit for [0x1000, 0x2000), whose line table has the files 0 and 1 unless it says otherwise.
func withLines(lines dt.LineTable, children ...*dt.Entry) *dt.Built {
	if lines.Files == nil {
		lines.Files = []dt.File{{Name: "a.c"}, {Name: "a.h"}}
	}
	lines.Dirs = []string{"/src"}
	return dt.Program{Units: []dt.Unit{{Lines: &lines, Root: covering(dwarf.TagCompileUnit, 0x1000, 0x2000).As("root").With(children...)}}}.Build()
}

func units(all ...dt.Unit) *dt.Built { return dt.Program{Units: all}.Build() }

func patched(b *dt.Built, section string, off uint64, with ...byte) dt.ELF {
	data := slices.Clone(b.Section(section))
	copy(data[off:], with)
	return b.ELF().With(section, data)
}

func contribution(body func(*dt.Buf)) []byte { return new(dt.Buf).Unit(body).Bytes }

// codedList returns a version 5 table whose one list is at offset 12.
func codedList(entries ...byte) []byte {
	return contribution(func(b *dt.Buf) { b.U16(5).U8(8, 0).U32(0).U8(entries...) })
}

// nameIndex returns an index of one name, with an entry at an offset in a unit.
func nameIndex(unit, str, entry uint32) []byte {
	return contribution(func(b *dt.Buf) {
		b.U16(5).U16(0).U32(1).U32(0).U32(0).U32(0).U32(1).U32(7).U32(0)
		b.U32(unit).U32(str).U32(0).U8(1, 0x34, 3, 0x13, 0, 0, 0).U8(1).U32(entry).U8(0)
	})
}

type brokenFile struct {
	rule    rule
	section string
	message string
	file    dt.ELF
}

// brokenFiles returns files that each have one fault.
func brokenFiles() []brokenFile {
	const info, abbrev, line = ".debug_info", ".debug_abbrev", ".debug_line"
	variable := func(attrs ...dt.Attr) *dt.Entry { return dt.E(dwarf.TagVariable, attrs...) }
	one := func(attrs ...dt.Attr) dt.ELF { return unitOf(variable(attrs...)).ELF() }
	expression := func(code ...byte) dt.ELF { return one(dt.Block(dwarf.AttrLocation, dt.FormExprloc, code...)) }
	root := func(attrs ...dt.Attr) dt.ELF { return units(dt.Unit{Root: dt.E(dwarf.TagCompileUnit, attrs...)}).ELF() }
	raw := func(abbrevs []byte, entries ...byte) dt.ELF {
		return dt.ELF{}.With(abbrev, abbrevs).With(info, contribution(func(b *dt.Buf) { b.U16(4).U32(0).U8(8).U8(entries...) }))
	}
	rows := func(rows ...dt.Row) dt.ELF { return withLines(dt.LineTable{Rows: rows}).ELF() }
	end := dt.Row{Address: 0x1100, End: true}
	plain := unitOf(variable(dt.Str(dwarf.AttrName, dt.FormStrp, "v")).As("v"))
	typeUnit := units(dt.Unit{Type: dt.UnitTypeUnit, ID: 1, TypeAt: "t",
		Root: dt.E(dwarf.TagTypeUnit).With(dt.E(dwarf.TagStructType, dt.Num(dwarf.AttrByteSize, dt.FormData4, 0)).As("t"))})
	indexes := func(attr dt.Attr) dt.ELF { // the next unit's table lies behind this one's
		both := []dt.Attr{dt.Str(dwarf.AttrName, dt.FormStrx1, "a"), dt.Addr(dwarf.AttrLowpc, dt.FormAddrx, 0x1000)}
		return units(dt.Unit{Root: dt.E(dwarf.TagCompileUnit, both...).With(variable(attr))}, dt.Unit{Root: dt.E(dwarf.TagCompileUnit, both...)}).ELF()
	}
	location, ranges := dt.Num(dwarf.AttrLocation, dt.FormSecOffset, 12), dt.Num(dwarf.AttrRanges, dt.FormSecOffset, 12)
	macros := func(entries ...byte) dt.ELF {
		u := dt.Unit{Lines: &dt.LineTable{}, Root: dt.E(dwarf.TagCompileUnit, dt.Num(dwarf.AttrMacros, dt.FormSecOffset, 0))}
		return units(u).ELF().With(".debug_macro", append([]byte{5, 0, 0}, entries...))
	}
	compressed := plain.ELF().With(".debug_str", new(dt.Buf).U32(uint32(elf.COMPRESS_ZLIB)).U32(0).U64(2).U64(1).Str("not zlib").Bytes)
	compressed.Sections[slices.IndexFunc(compressed.Sections, func(s dt.Section) bool { return s.Name == ".debug_str" })].Flags = elf.SHF_COMPRESSED
	deep := variable()
	for range 5000 {
		deep = dt.E(dwarf.TagNamespace).With(deep)
	}
	longList := codedList(append(bytes.Repeat(append([]byte{4, 0, 1, 100}, bytes.Repeat([]byte{0x96}, 100)...), 1000), 0)...)

	return []brokenFile{
		{ruleSection, ".debug_str", "decompress", compressed},
		{ruleUnitHeader, info, "version 9", patched(plain, info, 4, 9)},
		{ruleUnitHeader, info, "past the end", patched(plain, info, 2, 9)},
		{ruleUnitHeader, info, "address size 3", patched(plain, info, 7, 3)},
		{ruleUnitHeader, info, "has the root DW_TAG_variable", units(dt.Unit{Root: variable()}).ELF()},
		{ruleAbbreviation, info, "out of bounds", patched(plain, info, 10, 9)},
		{ruleAbbreviation, abbrev, "code 1 twice", raw([]byte{1, 0x11, 0, 0, 0, 1, 0x34, 0, 0, 0, 0}, 1)},
		{ruleAbbreviation, abbrev, "DW_AT_external twice", one(dt.Flag(dwarf.AttrExternal), dt.Flag(dwarf.AttrExternal))},
		{ruleAbbreviation, abbrev, "unknown form 0x7f", raw([]byte{1, 0x11, 0, 0, 0, 2, 0x34, 0, 3, 0x7f, 0, 0, 0}, 1)},
		{ruleEntry, info, "unknown abbreviation code 99", patched(plain, info, plain.Offset("v"), 99)},
		{ruleEntry, info, "no root", raw([]byte{0}, 0)},
		{ruleEntry, info, "follows the end", raw([]byte{1, 0x11, 0, 0, 0, 0}, 1, 1)},
		{ruleEntry, info, "ends before the null entry", raw([]byte{1, 0x11, 1, 0, 0, 0}, 1)},
		{ruleForm, info, "DW_AT_name cannot have DW_FORM_data1", one(dt.Num(dwarf.AttrName, dt.FormData1, 1))},
		{ruleReference, info, "outside", one(dt.Num(dwarf.AttrType, dt.FormRef4, 0x999))},
		{ruleReference, info, "no entry starts", one(dt.Num(dwarf.AttrType, dt.FormRef4, plain.Offset("root")+1))},
		{ruleReference, info, "not a type", one(dt.Ref(dwarf.AttrType, dt.FormRef4, "root"))},
		{ruleReference, info, "no entry starts", units(dt.Unit{Root: covering(dwarf.TagCompileUnit, 2, 4)},
			dt.Unit{Root: dt.E(dwarf.TagCompileUnit).With(variable(dt.Num(dwarf.AttrType, dt.FormRefAddr, 13)))}).ELF()},
		{ruleSibling, info, "next sibling", unitOf(variable(dt.Ref(dwarf.AttrSibling, dt.FormRef4, "third")), variable(), variable().As("third")).ELF()},
		{ruleTypeOffset, info, "no type starts", patched(typeUnit, info, 20, byte(typeUnit.Offset("t")+1))},
		{ruleSignature, info, "signature", one(dt.Num(dwarf.AttrType, dt.FormRefSig8, 7))},
		{ruleOriginCycle, info, "leads back", unitOf(variable(dt.Ref(dwarf.AttrSpecification, dt.FormRef4, "v")).As("v")).ELF()},
		{ruleTableBase, info, "DW_AT_str_offsets_base", root(dt.Num(dwarf.AttrStrOffsetsBase, dt.FormSecOffset, 4))},
		{ruleTableBase, info, "DW_AT_addr_base", root(dt.Num(dwarf.AttrAddrBase, dt.FormSecOffset, 99))},
		{ruleTableBase, info, "DW_AT_rnglists_base", root(dt.Num(dwarf.AttrRnglistsBase, dt.FormSecOffset, 13)).With(".debug_rnglists", codedList(0, 0))},
		{ruleString, info, "DW_AT_name: .debug_str+0x63", one(dt.Num(dwarf.AttrName, dt.FormStrp, 99))},
		{ruleString, info, "no terminator", plain.ELF().With(".debug_str", []byte("v"))},
		{ruleString, info, "string index 1", indexes(dt.Num(dwarf.AttrName, dt.FormStrx1, 1))},
		{ruleAddress, info, "address index 1", indexes(dt.Num(dwarf.AttrLowpc, dt.FormAddrx, 1))},
		{ruleRangeList, info, "unknown list entry kind", one(ranges).With(".debug_rnglists", codedList(0x55))},
		{ruleRangeList, info, "no base", one(dt.Num(dwarf.AttrRanges, dt.FormRnglistx, 0))},
		{ruleLocationList, info, "missing or empty", one(location)},
		{ruleExpression, ".debug_loclists", "cut off", one(location).With(".debug_loclists", codedList(4, 0, 1, 1, 0x03, 0))},
		{ruleExpression, info, "unknown operation", expression(0xa3, 1, 0x01)},
		{ruleExpression, info, "no base type", expression(0xa8, 12)},
		{ruleExpression, info, "no entry starts", expression(0xa0, 13, 0, 0, 0, 0)},
		{ruleExpression, info, "no operation starts", expression(0x2f, 1, 0, 0x08, 1)},
		{ruleExpression, info, "address index 1", indexes(dt.Block(dwarf.AttrLocation, dt.FormExprloc, 0xa1, 1))},
		{ruleRangeOrder, info, "ends before it starts", unitOf(covering(dwarf.TagSubprogram, 0x1100, 0x1000)).ELF()},
		{ruleRangeOrder, ".debug_loclists", "ends before it starts", one(location).With(".debug_loclists", codedList(4, 2, 1, 1, 0x50, 0))},
		{ruleRangeNesting, info, "[0x1ff0, 0x2001)", unitOf(dt.E(dwarf.TagNamespace).With(covering(dwarf.TagSubprogram, 0x1ff0, 0x2001))).ELF()},
		{ruleRangeNesting, info, "DW_TAG_lexical_block", unitOf(dt.E(dwarf.TagSubprogram, ranges).With(covering(dwarf.TagLexDwarfBlock, 0x1004, 0x1014))).ELF().
			With(".debug_rnglists", codedList(4, 0, 8, 4, 0x10, 0x18, 0))},
		{ruleLineTable, info, "DW_AT_stmt_list", patched(plain, line, 4, 9)},
		{ruleLineTable, line, "", withLines(dt.LineTable{Opcodes: []byte{0, 9, 2}}).ELF()},
		{ruleLineSequence, line, "no end", rows(dt.Row{Address: 0x1000, Line: 1})},
		{ruleLineSequence, line, "goes back", rows(dt.Row{Address: 0x1010, Line: 1}, dt.Row{Address: 0x1000, Line: 2}, end)},
		{ruleFileIndex, line, "file 2", rows(dt.Row{Address: 0x1000, File: 2}, end)},
		{ruleFileIndex, line, "directory 1", withLines(dt.LineTable{Files: []dt.File{{Name: "a.c", Dir: 1}}}).ELF()},
		{ruleFileIndex, info, "DW_AT_decl_file is 2", one(dt.Num(dwarf.AttrDeclFile, dt.FormData1, 2))},
		{ruleFileIndex, info, "DW_AT_call_file is 2", one(dt.Num(dwarf.AttrCallFile, dt.FormData1, 2))},
		{ruleFileIndex, info, "no line table", root(dt.Num(dwarf.AttrDeclFile, dt.FormData1, 1))},
		{ruleFileIndex, ".debug_macro", "file 7", macros(3, 0, 7, 4, 0)},
		{ruleMacro, ".debug_macro", "text of a macro", macros(5, 1, 99, 0, 0, 0, 0)},
		{ruleMacro, ".debug_macro", "import of 0x63", macros(7, 99, 0, 0, 0, 0)},
		{ruleMacro, info, "DW_AT_macro_info", root(dt.Num(dwarf.AttrMacroInfo, dt.FormSecOffset, 9))},
		{ruleAddressRanges, ".debug_aranges", "none starts", plain.ELF().With(".debug_aranges", contribution(func(b *dt.Buf) { b.U16(2).U32(3).U8(8, 0).U32(0).U64(0).U64(0) }))},
		{ruleNameIndex, ".debug_names", "none starts", plain.ELF().With(".debug_names", nameIndex(1, 0, 12))},
		{ruleNameIndex, ".debug_names", "no string", plain.ELF().With(".debug_names", nameIndex(0, 99, 12))},
		{ruleNameIndex, ".debug_names", "no entry starts", plain.ELF().With(".debug_names", nameIndex(0, 0, 13))},
		{ruleNameIndex, ".debug_pubnames", "no entry starts", plain.ELF().With(".debug_pubnames", contribution(func(b *dt.Buf) { b.U16(2).U32(0).U32(16).U32(13).Str("v").U32(0) }))},
		{ruleNameIndex, ".debug_pubnames", "length 0", plain.ELF().With(".debug_pubnames", contribution(func(b *dt.Buf) { b.U16(2).U32(0).U32(0).U32(0) }))},
		{ruleNameIndex, ".gdb_index", "version", plain.ELF().With(".gdb_index", make([]byte, 24))},
		{rulePackageIndex, ".debug_cu_index", "past the end", dt.ELF{}.With(".debug_cu_index", new(dt.Buf).U32(5).U32(1).U32(1).U32(2).U64(2).U64(0).U32(1).U32(0).U32(1).U32(0).U32(99).Bytes)},
		{ruleFrame, ".debug_frame", "", plain.ELF().With(".debug_frame", contribution(func(b *dt.Buf) { b.U32(0x99).U64(0).U64(0) }))},
		{ruleLimit, info, "nest too deeply", unitOf(deep).ELF()},
		{ruleLimit, info, "too large: its overlapping lists", unitOf(slices.Repeat([]*dt.Entry{variable(location)}, 1000)...).ELF().With(".debug_loclists", longList)},
	}
}

func TestEachRuleHasAFileThatBreaksIt(t *testing.T) {
	for _, c := range brokenFiles() {
		got := findingsOf(t, open(t, c.file.File(t)))
		if len(got) != 1 || got[0].Rule != c.rule || got[0].Section != c.section || !strings.Contains(got[0].Message, c.message) {
			t.Errorf("got %v, want only %s in %s: %s", got, c.rule, c.section, c.message)
		}
	}
}

func TestWhatIsNoFault(t *testing.T) {
	function := func(low, high uint64, children ...*dt.Entry) *dt.Entry {
		return covering(dwarf.TagSubprogram, low, high).With(children...)
	}
	block := func(low, high uint64) *dt.Entry { return covering(dwarf.TagLexDwarfBlock, low, high) }
	for name, file := range map[string]dt.ELF{
		"code dropped to 0":             unitOf(function(0, 0x4000, block(0x3000, 0x5000))).ELF(),
		"code dropped to the tombstone": unitOf(function(1<<64-1, 0x10)).ELF(),
		"a nested function":             unitOf(function(0x1000, 0x1010, function(0x1100, 0x1110))).ELF(),
		"an empty range":                unitOf(function(0x1000, 0x1010, block(0x1800, 0x1800))).ELF(),
		"a child over ranges that touch": unitOf(dt.E(dwarf.TagSubprogram, dt.Num(dwarf.AttrRanges, dt.FormSecOffset, 12)).With(block(0x1004, 0x100c))).ELF().
			With(".debug_rnglists", codedList(4, 8, 0x10, 4, 0, 8, 0)),
		"a step back in a dropped sequence after a live one": withLines(dt.LineTable{Rows: []dt.Row{
			{Address: 0x1000, Line: 1}, {Address: 0x1010, End: true},
			{Address: 1<<64 - 1, Line: 5}, {Address: 4, Line: 6}, {Address: 8, End: true},
		}}).ELF(),
		"a sound name index": unitOf(dt.E(dwarf.TagVariable, dt.Str(dwarf.AttrName, dt.FormStrp, "v"))).ELF().With(".debug_names", nameIndex(0, 0, 12)),
	} {
		if got := findingsOf(t, open(t, file.File(t))); len(got) > 0 {
			t.Errorf("%s: %v", name, got)
		}
	}
}

package sections

import (
	"cmp"
	"debug/dwarf"
	"fmt"

	"github.com/dwarfdump/dwarfdump/internal/base/text"
	"github.com/dwarfdump/dwarfdump/internal/decode/constnames"
	"github.com/dwarfdump/dwarfdump/internal/decode/debugnames"
	"github.com/dwarfdump/dwarfdump/internal/decode/die"
	"github.com/dwarfdump/dwarfdump/internal/decode/wire"
	"github.com/dwarfdump/dwarfdump/internal/dump/entries"
)

var indexAttrNames = map[dwarf.Attr]string{
	1: "DW_IDX_compile_unit", 2: "DW_IDX_type_unit", 3: "DW_IDX_die_offset", 4: "DW_IDX_parent", 5: "DW_IDX_type_hash",
	0x2000: "DW_IDX_GNU_internal", 0x2001: "DW_IDX_GNU_external",
}

func indexAttrName(attr dwarf.Attr) string {
	if name, ok := indexAttrNames[attr]; ok {
		return name
	}
	return fmt.Sprintf("DW_IDX_unknown_%x", uint32(attr))
}

// A namesPrinter prints one name index as nested blocks.
type namesPrinter struct {
	*dumper
	section, strings *wire.Section
	index            *debugnames.Index
	depth            int
	bytesLeft        uint64 // of index entries that may still be printed; stops a bad index whose names all share one long list
}

func (d *dumper) printNames(s *wire.Section) {
	if s.Size() == 0 {
		return
	}
	w, strings := d.w, d.load(d.set.Str)
	if strings == nil {
		return
	}
	for x, err := range debugnames.Indexes(s) {
		if w.Warn(err); err == nil {
			p := namesPrinter{dumper: d, section: s, strings: strings, index: x, bytesLeft: x.PoolSize()}
			p.printIndex()
		}
		if !w.Spill() {
			return
		}
	}
}

func (p *namesPrinter) line(format string, args ...any) {
	p.w.Spaces(2 * p.depth)
	p.w.Printf(format, args...)
	p.w.Byte('\n')
	p.w.Spill()
}

func (p *namesPrinter) open(format string, args ...any) {
	p.line(format, args...)
	p.depth++
}

func (p *namesPrinter) close(bracket string) {
	p.depth--
	p.line("%s", bracket)
}

func (p *namesPrinter) printIndex() {
	x := p.index
	p.open("Name Index @ %#x {", x.Offset)
	p.printHeader()
	p.printUnitList("Compilation Unit offsets", "CU", x.CompileUnits, false)
	if x.LocalTypeUnits.Len() > 0 {
		p.printUnitList("Local Type Unit offsets", "LocalTU", x.LocalTypeUnits, false)
	}
	if x.ForeignTypeUnits.Len() > 0 {
		p.printUnitList("Foreign Type Unit signatures", "ForeignTU", x.ForeignTypeUnits, true)
	}
	p.printAbbrevs()
	for bucket := range x.Buckets.Len() {
		p.printBucket(bucket)
	}
	if x.Buckets.Len() == 0 {
		p.line("Hash table not present")
		for i := range x.StringOffsets.Len() {
			p.printName(i)
		}
	}
	p.close("}")
}

func (p *namesPrinter) printHeader() {
	x := p.index
	p.open("Header {")
	p.line("Length: 0x%X", x.Length)
	p.line("Format: %s", constnames.Format(x.OffsetSize))
	p.line("Version: %d", x.Version)
	p.line("CU count: %d", x.CompileUnits.Len())
	p.line("Local TU count: %d", x.LocalTypeUnits.Len())
	p.line("Foreign TU count: %d", x.ForeignTypeUnits.Len())
	p.line("Bucket count: %d", x.Buckets.Len())
	p.line("Name count: %d", x.StringOffsets.Len())
	p.line("Abbreviations table size: 0x%X", x.AbbrevSize)
	p.line("Augmentation: '%s'", text.AppendSafe(nil, x.Augmentation))
	p.close("}")
}

func (p *namesPrinter) printUnitList(title, label string, units debugnames.Array, areSignatures bool) {
	p.open("%s [", title)
	for i := range units.Len() {
		if areSignatures {
			p.line("%s[%d]: 0x%016x", label, i, units.At(i))
		} else {
			p.line("%s[%d]: 0x%08x", label, i, entries.ShownOffset(p.set.Info, units.At(i)))
		}
	}
	p.close("]")
}

func (p *namesPrinter) printAbbrevs() {
	p.open("Abbreviations [")
	for _, a := range p.index.Abbrevs {
		p.open("Abbreviation %#x {", a.Code)
		p.line("Tag: %s", constnames.Tag(a.Tag))
		for _, spec := range a.Specs {
			p.line("%s: %s", indexAttrName(spec.Attr), constnames.Form(spec.Form))
		}
		p.close("}")
	}
	p.close("]")
}

func (p *namesPrinter) printBucket(bucket uint64) {
	x := p.index
	p.open("Bucket %d [", bucket)
	switch first := x.Buckets.At(bucket); {
	case first == 0:
		p.line("EMPTY")
	case first > x.Hashes.Len():
		p.w.Warn(p.section.Errorf(x.Offset, "bucket %d starts at name %d of %d", bucket, first, x.Hashes.Len()))
	default:
		for i := first - 1; i < x.Hashes.Len() && x.Hashes.At(i)%x.Buckets.Len() == bucket; i++ {
			p.printName(i)
		}
	}
	p.close("]")
}

func (p *namesPrinter) printName(i uint64) {
	x := p.index
	p.open("Name %d {", i+1)
	defer p.close("}")
	if x.Buckets.Len() > 0 {
		p.line("Hash: 0x%X", x.Hashes.At(i))
	}
	off := x.StringOffsets.At(i)
	name, err := p.strings.StringAt(off)
	p.w.Warn(err)
	p.line(`String: 0x%08x "%s"`, off, text.AppendSafe(nil, name))

	entries := x.Entries(i)
	for entries.Next() {
		size := entries.Pos() - entries.Offset
		if size > p.bytesLeft {
			p.w.Warn(p.section.Errorf(entries.Offset, "the entries of several names overlap"))
			return
		}
		p.bytesLeft -= size
		p.open("Entry @ %#x {", entries.Offset)
		p.line("Abbrev: %#x", entries.Abbrev.Code)
		p.line("Tag: %s", constnames.Tag(entries.Abbrev.Tag))
		for j := range entries.Values {
			p.printValue(&entries.Values[j])
		}
		p.close("}")
	}
	p.w.Warn(entries.Err())
}

// valueDigits gives the number of hexadecimal digits for a value of each form. Any other form has eight.
var valueDigits = map[die.Form]int{die.FormFlag: 2, die.FormData1: 2, die.FormData2: 4, die.FormData8: 16, die.FormRefSig8: 16}

func (p *namesPrinter) printValue(v *die.Value) {
	name := indexAttrName(v.Attr)
	switch form := v.Form; {
	case v.Attr == debugnames.IndexParent && form == die.FormFlagPresent:
		p.line("%s: <parent not indexed>", name)
	case v.Attr == debugnames.IndexParent:
		p.line("%s: Entry @ %#x", name, p.index.Pool+v.Uint)
	case form == die.FormFlagPresent:
		p.line("%s: true", name)
	case v.Signed():
		p.line("%s: %d", name, int64(v.Uint))
	case form == die.FormUdata:
		p.line("%s: %d", name, v.Uint)
	case v.Bytes != nil:
		p.line("%s: % x", name, v.Bytes)
	default:
		p.line("%s: 0x%0*x", name, cmp.Or(valueDigits[form], 8), v.Uint)
	}
}

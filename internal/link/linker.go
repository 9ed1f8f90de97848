package link

import (
	"math"
	"sync/atomic"

	"github.com/dwarfdump/dwarfdump/internal/decode/die"
	"github.com/dwarfdump/dwarfdump/internal/decode/line"
	"github.com/dwarfdump/dwarfdump/internal/decode/unitindex"
	"github.com/dwarfdump/dwarfdump/internal/decode/wire"
	"github.com/dwarfdump/dwarfdump/internal/object"
	"github.com/dwarfdump/dwarfdump/internal/parallel"
	"github.com/dwarfdump/dwarfdump/internal/program"
)

// A linker rewrites a program. Entries are patched on every core. What adds to a section comes
// after that, in the order of the units, so that the result is always the same.
type linker struct {
	order
	program *program.Program
	offsets *Offsets
	info    []byte
	units   []unitLinker
	tables  []*linkedTable

	str, lineStr, line, addr, ranges, rngLists joined
	// The Data has none of these, but offsets into them count as Sections says.
	loc, locLists, macro, macInfo joined

	stringTables     stringTables
	stringTablesSize uint64
	addedStrings     map[string]uint64
	hasTypeUnits     bool
	rangesLeft       atomic.Int64 // bytes that transcoded lists may still take
}

func newLinker(p *program.Program, offsets *Offsets, images []*program.Image) *linker {
	l := &linker{order: order{images[0].File.BigEndian()}, program: p, offsets: offsets, addedStrings: map[string]uint64{}}
	for _, img := range images {
		l.str.add(img.Str)
		l.lineStr.add(img.LineStr)
		l.line.add(img.Line)
		l.addr.add(img.Addr)
		l.ranges.add(img.Ranges)
		l.rngLists.add(img.RngLists)
		if !img.IsDWO {
			l.loc.add(img.Loc)
			l.locLists.add(img.LocLists)
			l.macro.add(img.File.Section(".debug_macro"))
			l.macInfo.add(img.File.Section(".debug_macinfo"))
		}
	}
	l.rangesLeft.Store(16*int64(l.ranges.size+l.rngLists.size) + 1<<20)

	tables := map[tableKey]*linkedTable{}
	l.units = make([]unitLinker, len(offsets.units))
	for i, u := range offsets.units {
		key := tableKeyOf(u)
		if tables[key] == nil {
			tables[key] = &linkedTable{}
			l.tables = append(l.tables, tables[key])
		}
		l.units[i] = unitLinker{linker: l, unit: u, dialect: key.dialect, table: tables[key], start: offsets.starts[i]}
		l.hasTypeUnits = l.hasTypeUnits || u.IsTypeUnit()
	}
	return l
}

func (l *linker) link(s *Sections) (err error) {
	if l.stringTables, err = listStringTables(l.offsets.units); err != nil {
		return err
	}
	l.stringTablesSize = l.stringTables.place()
	if err := l.checkSizes(); err != nil {
		return err
	}
	l.info = object.NewBuffer(l.offsets.size)
	err = parallel.Each(len(l.units), func(i int) error {
		ul := &l.units[i]
		ul.out = l.info[ul.start:l.offsets.end(i)]
		return ul.patchEntries()
	})
	if err != nil {
		return err
	}
	var root rootWriter
	for i := range l.units {
		ul := &l.units[i]
		if err := ul.addPending(); err != nil {
			return err
		}
		if err := root.rewrite(ul); err != nil {
			return err
		}
	}
	if err := l.checkSizes(); err != nil {
		return err
	}
	s.info, s.abbrev = l.info, l.writeAbbrevs()
	if size := uint64(len(s.abbrev)); size > math.MaxUint32 {
		return errTooLarge(l.program, ".debug_abbrev", size)
	}
	for i := range l.units {
		l.units[i].writeHeader()
	}
	steps := []func() error{
		func() (err error) { s.str, err = l.str.bytes(); return err },
		func() (err error) { s.strOffsets, err = l.writeStringTables(); return err },
		func() (err error) { s.line, err = l.writeLines(); return err },
		func() (err error) { s.lineStr, err = l.lineStr.bytes(); return err },
		func() (err error) { s.addr, err = l.addr.bytes(); return err },
		func() (err error) { s.ranges, err = l.ranges.bytes(); return err },
		func() (err error) { s.rngLists, err = l.rngLists.bytes(); return err },
	}
	if err := parallel.Each(len(steps), func(i int) error { return steps[i]() }); err != nil {
		return err
	}
	return s.checkFirstDecode(l.stringTables, l.bigEndian)
}

func (l *linker) checkSizes() error {
	for _, j := range []*joined{&l.str, &l.lineStr, &l.line, &l.addr, &l.ranges, &l.rngLists} {
		if j.end() > math.MaxUint32 && len(j.parts) > 0 {
			return errTooLarge(l.program, j.parts[0].Name, j.end())
		}
	}
	if l.stringTablesSize > math.MaxUint32 {
		return errTooLarge(l.program, ".debug_str_offsets", l.stringTablesSize)
	}
	return nil
}

// writeAbbrevs joins the tables. Equal ones are written once, since debug/dwarf decodes each that it is given.
func (l *linker) writeAbbrevs() (out []byte) {
	type key struct {
		bytes   string
		version uint16 // debug/dwarf keeps one set of classes for each offset, and they depend on this
	}
	offsets := map[key]uint64{}
	for i := range l.units {
		t := l.units[i].table
		if t.bytes == nil {
			continue
		}
		k := key{string(t.bytes), l.units[i].encoding.Version}
		off, ok := offsets[k]
		if !ok {
			off, out = uint64(len(out)), append(append(out, t.bytes...), 0)
			offsets[k] = off
		}
		t.offset, t.bytes = off, nil
	}
	return out
}

// writeLines joins the line tables, and rebases the strings that their headers name.
func (l *linker) writeLines() ([]byte, error) {
	out, err := l.line.bytes()
	copied := len(l.line.parts) > 1
	type key struct {
		image  *program.Image
		offset uint64
	}
	seen := map[key]bool{}
	for _, u := range l.offsets.units {
		img := u.Image
		off, ok := u.LinesOffset()
		if err != nil || !ok || u.Skeleton() != nil || l.str.bases[img.Str]|l.lineStr.bases[img.LineStr] == 0 || seen[key{img, off}] {
			continue
		}
		seen[key{img, off}] = true
		var table *line.Table
		if table, err = u.Lines(); err != nil {
			break
		}
		for v := range table.StringValues() {
			if v.Class != die.ClassStrp && v.Class != die.ClassLineStrp {
				continue
			}
			if !copied {
				out, copied = l.line.copy(), true
			}
			linked, _ := l.stringOffset(img, v) // Lines has resolved it
			l.put(out[l.line.bases[img.Line]+v.Offset:][:table.OffsetSize], linked)
		}
		u.Release()
	}
	return out, err
}

// stringOffset returns the linked offset of a string, and whether it lies in its own section.
func (l *linker) stringOffset(img *program.Image, v *die.Value) (uint64, bool) {
	switch v.Class {
	case die.ClassLineStrp:
		return l.lineStr.bases[img.LineStr] + v.Uint, v.Uint < img.LineStr.Size
	case die.ClassSupStrp:
		img = img.Module.Sup
	}
	return l.str.bases[img.Str] + v.Uint, v.Uint < img.Str.Size
}

// isCompacted reports whether the unit gets the shortest header, so that its root has room to grow.
func isCompacted(u *program.Unit) bool { return u.Image.IsDWO || u.IsTypeUnit() && u.Version < 5 }

// linkedVersion relabels GNU's split units as version 5, since debug/dwarf reads bases only there.
func linkedVersion(u *program.Unit) uint16 {
	if u.Image.IsDWO {
		return 5
	}
	return u.Version
}

// headerSize returns the size of the unit's linked header.
func headerSize(u *program.Unit) uint64 {
	if !isCompacted(u) {
		return u.First - u.Offset
	}
	size := lengthSize(u) + 2 + uint64(u.OffsetSize) + 1 // the version, the abbreviation offset and the address size
	if linkedVersion(u) >= 5 {
		size++ // the unit type
	}
	return size
}

func lengthSize(u *program.Unit) uint64 { return 2*uint64(u.OffsetSize) - 4 }

func (ul *unitLinker) writeHeader() {
	u, b := ul.unit, ul.out[:0]
	if u.OffsetSize == 8 {
		b = ul.append(b, wire.Length64, 4)
	}
	b = ul.append(b, uint64(len(ul.out))-lengthSize(u), u.OffsetSize)
	b = ul.append(b, uint64(linkedVersion(u)), 2)
	switch {
	case linkedVersion(u) < 5:
		_ = append(ul.append(b, ul.table.offset, u.OffsetSize), u.AddrSize)
	case isCompacted(u):
		ul.append(append(b, byte(die.UnitCompile), u.AddrSize), ul.table.offset, u.OffsetSize)
	default:
		ul.append(append(b, byte(u.Type), u.AddrSize), ul.table.offset, u.OffsetSize)
	}
}

// linesOffset returns the linked DW_AT_stmt_list of a unit, given its own.
func (l *linker) linesOffset(u *program.Unit, own uint64) uint64 {
	return l.line.bases[u.Image.Line] + u.Part(unitindex.Line).Offset + own
}

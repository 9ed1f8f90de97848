package sections

import (
	"slices"

	"github.com/dwarfdump/dwarfdump/internal/base/work"
	"github.com/dwarfdump/dwarfdump/internal/decode/constnames"
	"github.com/dwarfdump/dwarfdump/internal/decode/indexed"
	"github.com/dwarfdump/dwarfdump/internal/decode/unitindex"
	"github.com/dwarfdump/dwarfdump/internal/decode/wire"
	"github.com/dwarfdump/dwarfdump/internal/program"
)

// contributions returns the offset at which each unit's part of .debug_addr or .debug_str_offsets starts, header
// included, sorted and without repeats. The function baseOf gives the offset of a unit's first address or string
// offset, which in version 5 follows a header, and whether the unit has any.
func (d *dumper) contributions(baseOf func(*program.Unit) (uint64, bool, error)) (all []reference) {
	for _, u := range d.units {
		start, ok, err := baseOf(u)
		d.w.WarnTransient(err)
		if u.Version >= 5 {
			start -= indexed.HeaderSize(u.OffsetSize)
		}
		if ok {
			all = append(all, reference{start, u})
		}
	}
	return onePerOffset(all)
}

func (d *dumper) printAddr(s *wire.Section) {
	w := d.w
	parts := d.contributions(func(u *program.Unit) (uint64, bool, error) {
		skeleton, rootErr := u.IsSkeleton()
		_, base, err := u.AddrTable()
		return base, err == nil && (u.Version >= 5 || skeleton), work.WorstError(rootErr, err)
	})
	for c := s.At(0); c.More() && w.Spill(); {
		parts = referencesFrom(parts, c.Pos())
		if d.request.Verbose {
			printOffset(w, c.Pos())
		}
		// GNU's split DWARF 4 writes no header, so its addresses run on to the next version 5 table.
		if len(parts) > 0 && parts[0].offset == c.Pos() && parts[0].unit.Version < 5 {
			size := c.Len()
			if i := slices.IndexFunc(parts, func(p reference) bool { return p.unit.Version >= 5 }); i >= 0 {
				size = min(size, parts[i].offset-c.Pos())
			}
			d.printAddresses(c.Sub(size), parts[0].unit.AddrSize)
			continue
		}
		t, err := indexed.ReadAddresses(&c)
		w.Warn(err)
		if err == nil {
			w.String("Address table header: ")
			printLength(w, t.Length, t.OffsetSize, t.Version)
			w.Printf(", addr_size = 0x%02x, seg_size = 0x00\n", t.AddrSize)
			d.printAddresses(t.Items, t.AddrSize)
		}
	}
}

func (d *dumper) printAddresses(c wire.Cursor, size uint8) {
	if !c.More() {
		return
	}
	w := d.w
	w.String("Addrs: [\n")
	for c.More() && w.Spill() {
		if address := c.Uint(size); c.Err() == nil {
			w.Hex(address, digits(size))
			w.Byte('\n')
		}
	}
	w.String("]\n")
	w.Warn(c.Err())
}

func (d *dumper) printStrOffsets(s *wire.Section) {
	if s.Size() == 0 {
		return
	}
	w, strings := d.w, d.load(d.set.Str)
	if strings == nil {
		return
	}
	pos := uint64(0)
	gapUpTo := func(end uint64) {
		if pos < end {
			w.Printf("0x%08x: Gap, length = %d\n", pos, end-pos)
		}
	}
	for _, part := range d.contributions((*program.Unit).StrOffsetsBase) {
		t, err := readStrOffsets(s, part)
		if err == nil && part.offset < pos {
			err = s.Errorf(part.offset, "the string offsets of two units overlap")
		}
		if err != nil {
			w.Warn(err)
			continue
		}
		gapUpTo(part.offset)
		w.Printf("0x%08x: Contribution size = %d, Format = %s, Version = %d\n",
			part.offset, t.Length, constnames.Format(t.OffsetSize), t.Version)
		for c := &t.Items; c.Len() >= uint64(t.OffsetSize) && w.Spill(); {
			printOffset(w, c.Pos())
			off := c.Uint(t.OffsetSize)
			w.Digits(off, digits(t.OffsetSize))
			str, err := strings.StringAt(off)
			if w.Byte(' '); err == nil {
				w.Byte('"')
				w.Safe(str)
				w.Byte('"')
			}
			w.Byte('\n')
			w.Warn(err)
		}
		pos = t.Items.Pos()
	}
	gapUpTo(s.Size())
}

func readStrOffsets(s *wire.Section, part reference) (indexed.Table, error) {
	c := s.At(part.offset)
	if part.unit.Version >= 5 {
		return indexed.ReadStringOffsets(&c)
	}
	if part.unit.Sections.IsPackage() {
		c = c.Sub(part.unit.Part(unitindex.StrOffsets).Size)
	}
	return indexed.Table{Encoding: part.unit.Encoding, Length: c.Len(), Items: c}, c.Err()
}

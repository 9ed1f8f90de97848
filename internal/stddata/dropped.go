package stddata

import (
	"debug/dwarf"
	"math"
	"slices"

	"github.com/dwarfdump/dwarfdump/internal/base/work"
	"github.com/dwarfdump/dwarfdump/internal/decode/die"
	"github.com/dwarfdump/dwarfdump/internal/decode/lists"
	"github.com/dwarfdump/dwarfdump/internal/file/object"
	"github.com/dwarfdump/dwarfdump/internal/meaning/addrspace"
	"github.com/dwarfdump/dwarfdump/internal/program"
)

// A drop is a few bytes to overwrite, which empty one range of the code that the linker dropped. Data.Ranges
// and SeekPC would otherwise take that range for live code at address 0. The range is not removed, since
// range lists may share their tails.
type drop struct {
	value  uint64 // the new DW_AT_high_pc, for dropNumber and dropLEB
	offset uint32 // of the bytes to overwrite, in the original section
	size   uint16
	kind   dropKind
}

type dropKind uint8

const (
	dropNumber   dropKind = iota // a DW_AT_high_pc of fixed size
	dropLEB                      // a DW_AT_high_pc that is a LEB128
	dropOldEntry                 // an entry of .debug_ranges
	dropEntry                    // an entry of .debug_rnglists
)

// drops are all the drops of one unit.
type drops struct {
	all   []drop
	lists *object.Section // the section that holds the unit's range lists
}

// hasAddresses reports whether the unit may have code at its final addresses. A type unit has no code, and a
// split unit without its skeleton has no addresses. In an object file every section starts at 0, so there is
// no order to put code in, and nothing has been dropped yet.
func hasAddresses(u *program.Unit) bool {
	return !u.Sections.Module.Debug.Relocatable() && !u.IsTypeUnit() && (!u.Sections.IsDWO || u.Skeleton() != nil)
}

// A dropper finds the dropped ranges of a unit.
type dropper struct {
	*builder
	unit     *program.Unit
	table    *die.Table // the unit's abbreviations; not needed for the root
	liveness *addrspace.Liveness
	drops
	sawDropped bool // a range was dropped, even if it is empty already and needs no drop
}

func (bd *builder) newDropper(u *program.Unit) (dropper, error) {
	liveness, err := bd.space.Liveness(bd.meter, u)
	return dropper{builder: bd, unit: u, liveness: liveness}, err
}

// wantsRanges reports whether attr is where an entry's ranges start: DW_AT_ranges, or the DW_AT_low_pc of a pair.
func wantsRanges(a *die.Abbrev, attr dwarf.Attr) bool {
	return attr == dwarf.AttrRanges || attr == dwarf.AttrLowpc && a.Has(dwarf.AttrHighpc)
}

// dropsOf returns the drops of a unit, from a pass over its entries that is made only once. It covers a
// damaged unit as far as that can be read. table is the unit's abbreviations if the caller has them decoded,
// or else nil.
func (bd *builder) dropsOf(u *program.Unit, table *die.Table, own *scratch) (drops, error) {
	return bd.drops.Get(u, func() (drops, error) {
		d, err := bd.newDropper(u)
		if err != nil {
			return drops{}, err
		}
		d.all = own.drops[:0]
		if table != nil {
			err = d.skim(table, &own.skimmer)
		} else {
			defer u.Release()
			err = u.WithAbbrevs(func(table *die.Table) error { return d.skim(table, &own.skimmer) })
		}
		own.drops = d.all
		return drops{slices.Clone(d.all), d.lists}, work.UnlessDamage(err)
	})
}

// rootShowsDrops reports whether a root's ranges show that its unit has dropped code, or whether dropped code
// could lie on live code. A root's ranges cover all of its unit's code, so no other entry need be read.
func (bd *builder) rootShowsDrops(root program.Entry) (bool, error) {
	d, err := bd.newDropper(root.Unit)
	if err != nil {
		return false, err
	}
	for v := range root.All() {
		if !wantsRanges(root.Abbrev, v.Attr) {
			continue
		}
		if err := d.visit(root.Offset, v); err != nil {
			return false, err
		}
	}
	return d.sawDropped || !d.liveness.AddressDecides(), nil
}

func (d *dropper) skim(table *die.Table, skimmer *die.Skimmer) error {
	u := d.unit
	d.table = table
	skimmer.Wants = wantsRanges
	for picks := range skimmer.Skim(&u.Unit, table) {
		for i := range picks {
			v := u.Value(&picks[i])
			if err := d.visit(picks[i].Entry, &v); work.IsTransient(err) {
				return err
			}
		}
	}
	return nil
}

// visit adds the drops for v, which is DW_AT_low_pc or DW_AT_ranges of the entry at entryOffset.
func (d *dropper) visit(entryOffset uint64, v *die.Value) error {
	if v.Attr == dwarf.AttrRanges {
		return d.visitList(entryOffset, v)
	}
	low, err := d.unit.Address(v)
	if err != nil || d.isPlainlyKept(entryOffset, low) {
		return err
	}
	e, err := d.entryAt(entryOffset)
	if err != nil {
		return err
	}
	high, _ := e.Value(dwarf.AttrHighpc)
	r := program.Range{Low: low, High: low + high.Uint}
	if !high.IsConstant() {
		if r.High, err = d.unit.Address(&high); err != nil {
			return err
		}
	}
	kept, err := d.liveness.Keeps(d.meter, e, r)
	if kept || err != nil {
		return err
	}
	d.sawDropped = true
	if r.Low != r.High {
		d.emptyPair(e, v, &high, low)
	}
	return nil
}

// isPlainlyKept reports whether the start of a range alone shows that the range is live. It nearly always
// does, and then the entry need not be decoded.
func (d *dropper) isPlainlyKept(entryOffset, low uint64) bool {
	plain := d.liveness.AddressDecidesInside() || entryOffset == d.unit.First && d.liveness.AddressDecides()
	return plain && d.liveness.MayBeCode(d.liveness.CodeAddress(low))
}

func (d *dropper) entryAt(off uint64) (program.Entry, error) {
	if off == d.unit.First {
		return d.unit.Root()
	}
	return d.unit.EntryIn(d.table, off)
}

// emptyPair adds a drop that changes DW_AT_high_pc so that e's range ends where it starts. address is the
// value of DW_AT_low_pc. It adds no drop if the form of DW_AT_high_pc cannot hold the new value.
func (d *dropper) emptyPair(e program.Entry, low, high *die.Value, address uint64) {
	var value uint64
	switch {
	case high.Class == die.ClassAddress:
		value = address
	case high.Class == die.ClassAddressIndex && low.Class == high.Class && low.Form != die.FormLLVMAddrxOffset:
		value = low.Uint
	case !high.IsConstant():
		return
	}
	c := d.unit.Section.Range(high.Offset, e.End)
	d.unit.ReadForm(&c, high.Form)
	kind, width := dropNumber, 8*(c.Pos()-high.Offset)
	switch high.Form {
	case die.FormUdata, die.FormSdata, die.FormAddrx, die.FormGNUAddrIndex:
		kind, width = dropLEB, width/8*7
	case die.FormLLVMAddrxOffset: // another step replaces this form with a new index, which a drop must not overwrite
		return
	}
	if value>>width == 0 {
		d.add(kind, high.Offset, c.Pos(), value)
	}
}

func (d *dropper) add(kind dropKind, start, end, value uint64) {
	if start < end && end-start <= math.MaxUint16 && end <= math.MaxUint32 {
		d.all = append(d.all, drop{value, uint32(start), uint16(end - start), kind})
	}
}

// visitList adds a drop for each dropped range in the list that v names.
func (d *dropper) visitList(entryOffset uint64, v *die.Value) error {
	if !d.unit.IsRangeList(v) {
		return nil
	}
	at, err := d.unit.ListStart(v)
	if err != nil {
		return err
	}
	list, err := d.unit.ListAt(at)
	if err != nil {
		return err
	}
	kind := dropEntry
	if at.Format == lists.Ranges {
		kind = dropOldEntry
	}
	d.lists = at.Section
	var e program.Entry
	for list.Next() {
		if !list.Kind.IsRange() || !list.Tombstoned && d.isPlainlyKept(entryOffset, list.Low) {
			continue
		}
		if !e.Valid() {
			if e, err = d.entryAt(entryOffset); err != nil {
				return err
			}
		}
		kept, err := d.liveness.Keeps(d.meter, e, program.Range{Low: list.Low, High: list.High})
		if err != nil {
			return err
		}
		if kept && !list.Tombstoned {
			continue
		}
		d.sawDropped = true
		if list.Low != list.High {
			d.add(kind, list.Offset, list.Pos(), 0)
		}
	}
	return d.meter.Spend(int64(list.Pos()-min(at.Offset, list.Pos())), "range lists")
}

// applyDrops writes the unit's drops into the Data's sections. It must run before the rewritten entries
// (builder.patches) are copied in. Otherwise a drop that was meant for an old root would damage the new one.
func (ub *unitBuilder) applyDrops(s *dataSections, drops drops) {
	inOld, inNew := ub.ranges.starts[drops.lists], ub.rngLists.starts[drops.lists]
	for _, d := range drops.all {
		offset := uint64(d.offset)
		switch d.kind {
		case dropNumber:
			ub.put(s.info[ub.start+offset-ub.unit.Offset:][:d.size], d.value)
			ub.changed = true
		case dropLEB:
			putULEB(s.info[ub.start+offset-ub.unit.Offset:][:d.size], d.value)
			ub.changed = true
		case dropOldEntry: // write [1, 1), since two zeros would end the list
			entry := s.ranges[inOld+offset:][:d.size]
			ub.put(entry[:d.size/2], 1)
			ub.put(entry[d.size/2:], 1)
		case dropEntry: // write DW_RLE_offset_pair 0, 0, padded to the entry's size, which is at least three bytes
			entry := s.rngLists[inNew+offset:][:d.size]
			entry[0], entry[1] = rleOffsetPair, 0
			putULEB(entry[2:], 0)
		}
	}
}

package link

import (
	"debug/dwarf"

	"github.com/dwarfdump/dwarfdump/internal/decode/die"
	"github.com/dwarfdump/dwarfdump/internal/decode/lists"
	"github.com/dwarfdump/dwarfdump/internal/meaning/space"
	"github.com/dwarfdump/dwarfdump/internal/object"
	"github.com/dwarfdump/dwarfdump/internal/program"
)

// A drop empties a range of code that the linker dropped. It does so in place, since lists may
// share their tails.
type drop struct {
	section *object.Section // of the list; nil for DW_AT_high_pc
	patch                   // at an offset in the original section
}

// hasAddresses reports whether the unit's code has its final addresses. In an object file every
// section starts at 0, so there is no order to put it in, and nothing has been dropped.
func hasAddresses(u *program.Unit) bool {
	return !u.Image.Module.Debug.Relocatable() && !u.IsTypeUnit() && (!u.Image.IsDWO || u.Skeleton() != nil)
}

// A dropper finds the dropped ranges of a unit.
type dropper struct {
	*linker
	unit  *program.Unit
	code  *space.Code
	drops []drop
	found bool // also if the range was empty already
}

func (l *linker) newDropper(u *program.Unit) (dropper, error) {
	code, err := l.space.Code(l.meter, u)
	return dropper{linker: l, unit: u, code: code}, err
}

func wantsRanges(a *die.Abbrev, attr dwarf.Attr) bool {
	return attr == dwarf.AttrRanges || attr == dwarf.AttrLowpc && a.Has(dwarf.AttrHighpc)
}

// dropsOf passes over a unit, once. A damaged one is covered as far as it is sound.
func (l *linker) dropsOf(u *program.Unit, skimmer *die.Skimmer) ([]drop, error) {
	return l.drops.Get(u, func() (drops []drop, err error) {
		d, err := l.newDropper(u)
		if err != nil {
			return nil, err
		}
		for u, err := range program.InTurn(l.meter, []*program.Unit{u}) {
			if err == nil {
				err = d.skim(u, skimmer)
			}
			if transient(err) != nil {
				return nil, err
			}
		}
		return d.drops, nil
	})
}

func (d *dropper) skim(u *program.Unit, skimmer *die.Skimmer) error {
	table, err := u.Abbrevs()
	if err != nil {
		return err
	}
	skimmer.Wants = wantsRanges
	for picks := range skimmer.Skim(&u.Unit, table) {
		for i := range picks {
			v := u.Value(&picks[i])
			if err := d.visit(picks[i].Entry, &v); transient(err) != nil {
				return err
			}
		}
	}
	return nil
}

// visit looks at DW_AT_low_pc or DW_AT_ranges of the entry at that offset.
func (d *dropper) visit(entry uint64, v *die.Value) error {
	if v.Attr == dwarf.AttrRanges {
		return d.visitList(entry, v)
	}
	low, err := d.unit.Address(v)
	if err != nil || d.isPlainlyKept(entry, low) {
		return err
	}
	e, err := d.entryAt(entry)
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
	kept, err := d.code.Keeps(d.meter, e, r)
	if kept || err != nil {
		return err
	}
	d.found = true
	if r.Low != r.High {
		d.emptyPair(e, v, &high, low)
	}
	return nil
}

// isPlainlyKept spares decoding the entry, in nearly every case.
func (d *dropper) isPlainlyKept(entry, low uint64) bool {
	plain := d.code.PlainInside() || entry == d.unit.First && d.code.Plain()
	return plain && d.code.MayBeCode(d.code.CodeAddress(low))
}

func (d *dropper) entryAt(off uint64) (program.Entry, error) {
	if off == d.unit.First {
		return d.unit.Root()
	}
	return d.unit.EntryAt(off)
}

// emptyPair makes DW_AT_high_pc say what DW_AT_low_pc does, if its form can.
func (d *dropper) emptyPair(e program.Entry, low, high *die.Value, address uint64) {
	var value uint64
	switch {
	case high.Class == die.ClassAddress:
		value = address
	case high.Class == die.ClassAddressIndex && low.Class == die.ClassAddressIndex && low.Form != die.FormLLVMAddrxOffset:
		value = low.Uint
	case !high.IsConstant():
		return
	}
	c := d.unit.Section.Range(high.Offset, e.End)
	d.unit.ReadForm(&c, high.Form)
	bytes := make([]byte, c.Pos()-high.Offset)
	var fits bool
	switch high.Form {
	case die.FormUdata, die.FormSdata, die.FormAddrx, die.FormGNUAddrIndex:
		fits = putULEB(bytes, value)
	case die.FormLLVMAddrxOffset: // the linker gives it an index of its own
	default:
		fits = d.put(bytes, value)
	}
	if fits {
		d.drops = append(d.drops, drop{patch: patch{high.Offset, bytes}})
	}
}

func (d *dropper) visitList(entry uint64, v *die.Value) error {
	if !d.unit.IsRangeList(v) {
		return nil
	}
	at, err := d.unit.ListPlace(v)
	if err != nil {
		return err
	}
	list, err := d.unit.ListAt(at)
	if err != nil {
		return err
	}
	var e program.Entry
	for list.Next() {
		if !list.Kind.IsRange() || !list.Dead && d.isPlainlyKept(entry, list.Low) {
			continue
		}
		if !e.Valid() {
			if e, err = d.entryAt(entry); err != nil {
				return err
			}
		}
		kept, err := d.code.Keeps(d.meter, e, program.Range{Low: list.Low, High: list.High})
		if err != nil {
			return err
		}
		if kept && !list.Dead {
			continue
		}
		d.found = true
		if list.Low != list.High {
			d.drops = append(d.drops, drop{at.Section, patch{list.Offset, d.emptyEntry(at.Format, list.Pos()-list.Offset)}})
		}
	}
	return d.meter.Spend(int64(list.Pos()-min(at.Offset, list.Pos())), "range lists")
}

// emptyEntry returns a list entry of that size that covers nothing.
func (d *dropper) emptyEntry(format lists.Format, size uint64) []byte {
	entry := make([]byte, size)
	if format == lists.Ranges { // two zeros would end the list
		d.put(entry[:size/2], 1)
		d.put(entry[size/2:], 1)
		return entry
	}
	entry[0] = rleOffsetPair
	putULEB(entry[2:], 0)
	return entry
}

// applyDrops writes the unit's drops into the linked sections.
func (ul *unitLinker) applyDrops(s *sections, drops []drop) {
	for _, d := range drops {
		if base, ok := ul.ranges.bases[d.section]; ok {
			copy(s.ranges[base+d.offset:], d.bytes)
		} else if base, ok := ul.rngLists.bases[d.section]; ok {
			copy(s.rngLists[base+d.offset:], d.bytes)
		} else { // a root that is encoded anew is written over this
			copy(s.info[ul.start+d.offset-ul.unit.Offset:], d.bytes)
		}
	}
}

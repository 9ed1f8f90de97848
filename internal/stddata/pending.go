package stddata

import (
	"debug/dwarf"
	"math"

	"github.com/dwarfdump/dwarfdump/internal/decode/die"
	"github.com/dwarfdump/dwarfdump/internal/decode/lists"
	"github.com/dwarfdump/dwarfdump/internal/meaning/ownership"
	"github.com/dwarfdump/dwarfdump/internal/meaning/spans"
	"github.com/dwarfdump/dwarfdump/internal/program"
)

// pendingAdditions holds what one unit will add to .debug_rnglists and .debug_addr, and the attribute
// values that must then point there. Units are rewritten on every core, so the additions wait until addPending
// makes them in the order of the units. That keeps the Data the same from run to run.
type pendingAdditions struct {
	lists     []byte            // version 4 range lists, encoded anew for .debug_rnglists
	listAt    map[uint64]uint64 // from the offset of an original list to that of its copy in lists
	ranges    []pendingRanges
	addresses []pendingAddress
}

// A pendingRanges is a value, at dst, that will be the offset of a new range list.
type pendingRanges struct {
	dst    []byte
	offset uint64 // in pendingAdditions.lists
}

// A pendingAddress is a value, at dst, that will be the index of addr in .debug_addr.
type pendingAddress struct {
	dst  []byte
	addr uint64
}

// The kinds of range list entry (DW_RLE) that this package writes.
const (
	rleEndOfList  = 0
	rleOffsetPair = 4
	rleStartEnd   = 6
)

// rebaseRanges writes to dst the offset in the Data of the range list that v, a value of e, names. If the list
// must be encoded anew, dst is written later, by addPending.
func (ub *unitBuilder) rebaseRanges(e *die.Entry, v *die.Value, dst []byte) error {
	if ub.noAddresses {
		return nil
	}
	start, err := ub.unit.ListStart(v)
	if err != nil {
		return err
	}
	if start.Section == nil || start.Offset >= start.Section.Size {
		return ub.unit.Section.Errorf(v.Offset, "no range list lies at %#x", start.Offset)
	}
	switch {
	case start.Format == lists.RngLists:
		ub.put(dst, ub.rngLists.starts[start.Section]+start.Offset)
	case !ub.inSplitFile:
		ub.put(dst, ub.ranges.starts[start.Section]+start.Offset)
	default: // a split unit becomes version 5 in the Data, so its list must too
		p := &ub.pending
		offset, ok := p.listAt[start.Offset]
		if !ok {
			if offset = uint64(len(p.lists)); p.listAt == nil {
				p.listAt = map[uint64]uint64{}
			}
			p.listAt[start.Offset] = offset
			list, err := ub.readList(program.Entry{Entry: *e, Unit: ub.unit}, start)
			if err != nil {
				return err
			}
			p.lists = ub.appendList(p.lists, list, ub.unit.AddrSize)
		}
		p.ranges = append(p.ranges, pendingRanges{dst, offset})
	}
	return nil
}

// readList returns the live ranges in a range list of e.
func (ub *unitBuilder) readList(e program.Entry, start program.ListStart) (live []spans.Span, err error) {
	liveness, err := ub.space.Liveness(ub.meter, e.Unit)
	if err != nil {
		return nil, err
	}
	list, err := e.Unit.ListAt(start)
	if err != nil {
		return nil, err
	}
	for list.Next() {
		if err := ub.meter.Spend(ownership.SpanCost, "range lists"); err != nil {
			return nil, err
		}
		kept := list.Kind.IsRange() && !list.Tombstoned
		if kept && ub.hasDropped {
			if kept, err = liveness.Keeps(ub.meter, e, program.Range{Low: list.Low, High: list.High}); err != nil {
				return nil, err
			}
		}
		if kept {
			live = append(live, spans.Span{Low: list.Low, High: list.High})
		}
	}
	return live, list.Err()
}

// appendList appends a list in the format of .debug_rnglists, with absolute addresses.
func (o byteOrder) appendList(b []byte, list []spans.Span, addrSize uint8) []byte {
	for _, s := range list {
		b = o.appendPair(append(b, rleStartEnd), s.Low, s.High, addrSize)
	}
	return append(b, rleEndOfList)
}

// appendOldList appends a list in the format of .debug_ranges, with absolute addresses.
func (o byteOrder) appendOldList(b []byte, list []spans.Span, addrSize uint8) []byte {
	b = o.appendPair(b, math.MaxUint64, 0, addrSize) // selects the base address 0
	for _, s := range list {
		b = o.appendPair(b, s.Low, s.High, addrSize)
	}
	return o.appendPair(b, 0, 0, addrSize)
}

func (o byteOrder) appendPair(b []byte, first, second uint64, size uint8) []byte {
	return o.append(o.append(b, first, size), second, size)
}

// addPending adds the unit's lists and addresses to their sections.
func (ub *unitBuilder) addPending() error {
	for _, r := range ub.pending.ranges {
		ub.put(r.dst, ub.rngLists.end()+r.offset)
	}
	ub.rngLists.extra = append(ub.rngLists.extra, ub.pending.lists...)
	for _, a := range ub.pending.addresses {
		index, err := ub.addAddress(a.addr)
		if err != nil {
			return err
		}
		putULEB(a.dst, index) // dst has five bytes or more, which hold any index
	}
	ub.pending = pendingAdditions{}
	return nil
}

// addrBase returns where the unit's addresses start in the Data's .debug_addr.
func (ub *unitBuilder) addrBase() (uint64, error) {
	if root, err := ub.unit.RootWith(dwarf.AttrAddrBase); !root.Valid() && ub.unit.Version >= 5 {
		return 0, err
	}
	section, base, err := ub.unit.AddrTable()
	if err == nil && base > section.Size {
		err = section.Bytes().Errorf(base, "a unit's addresses start past the end of the section")
	}
	return ub.addr.starts[section] + base, err
}

// addAddress adds an address to .debug_addr, and returns the index by which the unit names it.
func (ub *unitBuilder) addAddress(addr uint64) (uint64, error) {
	base, err := ub.addrBase()
	if err != nil {
		return 0, err
	}
	return ub.addSlot(&ub.addr, base, addr, ub.unit.AddrSize), nil
}

// addSlot adds a value of that size to the end of a section, and returns its index in an array that starts
// at base. It pads the section first, so that the value lies a whole number of elements from base.
func (o byteOrder) addSlot(j *joinedSection, base, value uint64, size uint8) uint64 {
	for (j.end()-base)%uint64(size) != 0 {
		j.extra = append(j.extra, 0)
	}
	index := (j.end() - base) / uint64(size)
	j.extra = o.append(j.extra, value, size)
	return index
}

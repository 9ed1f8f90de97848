package stddata

import (
	"debug/dwarf"

	"github.com/dwarfdump/dwarfdump/internal/base/work"
	"github.com/dwarfdump/dwarfdump/internal/decode/die"
	"github.com/dwarfdump/dwarfdump/internal/decode/expr"
	"github.com/dwarfdump/dwarfdump/internal/file/object"
	"github.com/dwarfdump/dwarfdump/internal/program"
)

// bytesAt returns the bytes of the new .debug_info that correspond to [off, end) of the unit's
// original section.
func (ub *unitBuilder) bytesAt(off, end uint64) []byte {
	return ub.out[off-ub.unit.Offset : end-ub.unit.Offset]
}

// copyAndRebase copies the unit into the new .debug_info, and rebases its values there.
func (ub *unitBuilder) copyAndRebase() error {
	u := ub.unit
	table, err := u.Abbrevs()
	if err != nil {
		return err
	}
	ub.table.masksOnce.Do(func() { ub.table.masks = ub.specMasks(table) })
	copy(ub.out, u.Section.Data[u.Offset:u.End])

	var v die.Value
	w := u.NewWalker(table, u.First)
	for w.Next() {
		if w.Abbrev == nil {
			continue
		}
		mask := ub.table.masks[w.Abbrev.Index]
		if mask == 0 {
			continue
		}
		c := u.Section.Range(w.Values, w.End)
		for i := 0; mask != 0 && i < len(w.Abbrev.Specs); i, mask = i+1, mask>>1|mask&lastSpecs {
			spec, start := &w.Abbrev.Specs[i], c.Pos()
			if u.Read(&c, spec, &v); mask&1 == 0 {
				continue
			}
			if spec.Form == die.FormIndirect { // the form is in the entry, so convert it there
				putULEB(ub.bytesAt(start, v.Offset), uint64(ub.form(v.Attr, v.Form)))
			}
			if err := ub.rebaseValue(&w.Entry, &v, ub.bytesAt(v.Offset, c.Pos())); err != nil {
				return err
			}
		}
	}
	return w.Err()
}

// A specMask has a bit for each attribute of an abbreviation, lowest first, which is set if the value may
// need rebasing. Its top bit, lastSpecs, stands for the 32nd attribute and all after it.
type specMask uint32

const lastSpecs specMask = 1 << 31

// specMasks says, for each abbreviation, which values rebaseValue may have to change. Most entries have
// none, and are then not decoded at all.
func (ub *unitBuilder) specMasks(table *die.Table) []specMask {
	set := ub.unit.Sections
	first := ub.offsets.units[0]
	moved := set != first.Sections || set.IsDWO || first.Offset != 0 // the sections of the unit's set may not start at offset 0 of the new ones
	mayChange := func(s *die.Spec) bool {
		switch s.Class {
		case die.ClassUnitRef:
			return s.Attr == dwarf.AttrType && ub.table.hasStubs && reachesAnywhere(s.Form)
		case die.ClassStrp, die.ClassLineStrp:
			return moved
		case die.ClassBlock:
			return moved || ub.unit.Source == set.Types
		case die.ClassConstant:
			return isAlwaysOffset(s.Attr) || moved && ub.encoding.IsOffset(&die.Value{Form: s.Form})
		case die.ClassAddressIndex:
			return s.Form == die.FormLLVMAddrxOffset || s.Form == die.FormAddrx3 && ub.noAddresses
		case die.ClassSupRef, die.ClassSupStrp:
			return ub.hasSupplement || set.Module.SupSearch == nil
		case die.ClassInfoRef, die.ClassSignature, die.ClassOffset, die.ClassIndirect:
			return true
		}
		return false
	}
	masks := make([]specMask, len(table.Abbrevs))
	for i := range table.Abbrevs {
		for j := range table.Abbrevs[i].Specs {
			if mayChange(&table.Abbrevs[i].Specs[j]) {
				masks[i] |= 1 << min(j, 31)
			}
		}
	}
	return masks
}

// isAlwaysOffset reports whether debug/dwarf takes even a constant in the attribute for an offset.
func isAlwaysOffset(attr dwarf.Attr) bool {
	switch attr {
	case dwarf.AttrStmtList, dwarf.AttrRanges, dwarf.AttrStrOffsetsBase, dwarf.AttrAddrBase, dwarf.AttrRnglistsBase:
		return true
	}
	return false
}

// rebaseValue rebases v, a value of the entry e, by rewriting dst, which is v's bytes in the new
// .debug_info. It fails if v points at nothing, or if the new value does not fit.
func (ub *unitBuilder) rebaseValue(e *die.Entry, v *die.Value, dst []byte) error {
	u := ub.unit
	switch {
	case v.Class == die.ClassConstant && isAlwaysOffset(v.Attr):
		if v.Form != die.FormData4 && v.Form != die.FormData8 {
			return u.Section.Errorf(v.Offset, "form %#x cannot hold an offset into another section", uint16(v.Form))
		}
		v.Class = die.ClassOffset
		return ub.rebaseOffset(e, v, dst)
	case (v.Class == die.ClassSupRef || v.Class == die.ClassSupStrp) && !ub.hasSupplement:
		if _, err := u.Sections.Supplement(v); !ub.program.Tolerates(err) {
			return err
		}
	case v.Class.IsReference():
		return ub.rebaseReference(v, dst)
	case v.Class == die.ClassStrp || v.Class == die.ClassLineStrp || v.Class == die.ClassSupStrp:
		newOffset, ok := ub.stringOffset(u.Sections, v)
		if !ok {
			return u.Section.Errorf(v.Offset, "string offset %#x lies past the end of its section", v.Uint)
		}
		ub.put(dst, newOffset)
	case v.IsExpression():
		return ub.rebaseExpression(v.Bytes, dst[len(dst)-len(v.Bytes):], v, 0)
	case u.IsOffset(v):
		return ub.rebaseOffset(e, v, dst)
	case v.Class == die.ClassAddressIndex && ub.noAddresses && ub.form(v.Attr, v.Form) == die.FormUdata:
		if v.Form == die.FormLLVMAddrxOffset {
			v.Uint >>= 32
		}
		if !putULEB(dst, v.Uint) {
			return u.Section.TooLargef(v.Offset, "address index %d is too large to present as a constant", v.Uint)
		}
	case v.Form == die.FormLLVMAddrxOffset:
		addr, err := u.Address(v)
		ub.pending.addresses = append(ub.pending.addresses, pendingAddress{dst, addr})
		return err
	}
	return nil
}

// rebaseReference points a reference at the new offset of its target.
func (ub *unitBuilder) rebaseReference(v *die.Value, dst []byte) error {
	if v.Class == die.ClassUnitRef && !reachesAnywhere(v.Form) {
		return nil
	}
	to, off, err := ub.unit.Target(v)
	if err != nil {
		return err
	}
	// debug/dwarf ignores DW_AT_signature, and takes a stub for an empty struct. So point past a
	// stub, at the type that it stands for.
	if v.Attr == dwarf.AttrType && v.Class != die.ClassSignature && ub.hasTypeUnits {
		target, err := to.EntryAt(off)
		if err != nil {
			return err
		}
		if signature, ok := target.Value(dwarf.AttrSignature); ok && signature.Class == die.ClassSignature {
			if to, off, err = to.Target(&signature); err != nil {
				return err
			}
		} else if v.Class == die.ClassUnitRef {
			return nil
		}
	}
	newOffset, err := ub.offsets.at(to, off)
	if err != nil {
		return err
	}
	if v.Class != die.ClassInfoRef || ub.relativeRefAddr() && len(dst) >= 4 {
		ub.put(dst, newOffset-ub.start) // wraps if the target lies before the unit, and debug/dwarf's sum wraps back
	} else if ub.relativeRefAddr() || !ub.put(dst, newOffset) {
		return ub.unit.Section.Errorf(v.Offset, "the linked reference does not fit %d bytes", len(dst))
	}
	return nil
}

// rebaseExpression rebases the operands that are offsets in .debug_info. code is the original expression,
// which is v or lies inside v, and dst its copy. Bytes that do not decode are left as they are, for whoever
// evaluates them to report.
func (ub *unitBuilder) rebaseExpression(code, dst []byte, v *die.Value, depth int) error {
	for r := expr.NewReader(code, ub.encoding, ub.bigEndian); r.Next(); {
		switch {
		case r.RefersToInfo():
			to, off, err := ub.unit.Target(&die.Value{Class: die.ClassInfoRef, Offset: v.Offset, Uint: r.Args[0]})
			if work.IsTransient(err) {
				return err
			}
			if err != nil {
				continue // GCC writes 0 for a variable that it dropped
			}
			newOffset, err := ub.offsets.at(to, off)
			if err != nil {
				return err
			}
			ub.put(dst[r.Offset+1:][:ub.encoding.RefAddrSize()], newOffset)
		case r.Code.Operands()[0] == expr.Expression && depth < expr.MaxNesting:
			if err := ub.rebaseExpression(r.Block, dst[r.End-uint64(len(r.Block)):r.End], v, depth+1); err != nil {
				return err
			}
		}
	}
	return nil
}

// rebaseOffset rebases an offset into another section. It leaves an offset as it is if the attribute
// does not say which section that is.
func (ub *unitBuilder) rebaseOffset(e *die.Entry, v *die.Value, dst []byte) error {
	u, set := ub.unit, ub.unit.Sections
	var into *joinedSection
	var section *object.Section
	switch {
	case u.IsRangeList(v):
		return ub.rebaseRanges(e, v, dst)
	case v.Attr == dwarf.AttrStmtList:
		off, _ := u.LinesOffset()
		// After the join, an offset past the end of its own section would land in the next file's
		// tables.
		if off >= set.Line.Size && len(ub.line.parts) > 0 && set.Line != ub.line.parts[len(ub.line.parts)-1] {
			return set.Line.Bytes().Errorf(off, "no line table lies here")
		}
		ub.put(dst, ub.linesOffset(u, v.Uint))
		return nil
	case v.Attr == dwarf.AttrStrOffsetsBase:
		if t := ub.stringTables.of[u]; t != nil {
			ub.put(dst, t.newBase)
		}
		return nil
	case set.IsDWO:
		return nil
	case v.Attr == dwarf.AttrAddrBase || v.Attr == die.AttrGNUAddrBase:
		into, section = &ub.addr, set.Addr
	case v.Attr == dwarf.AttrRnglistsBase:
		into, section = &ub.rngLists, set.RngLists
	case v.Attr == die.AttrGNURangesBase:
		into, section = &ub.ranges, set.Ranges
	case v.Attr == dwarf.AttrMacros || v.Attr == die.AttrGNUMacros:
		into, section = &ub.macro, set.File.Section(".debug_macro")
	case v.Attr == dwarf.AttrMacroInfo:
		into, section = &ub.macInfo, set.File.Section(".debug_macinfo")
	case !u.IsLocationList(v) && v.Attr != dwarf.AttrLoclistsBase && v.Attr != die.AttrGNULocviews:
		return nil
	case u.Version >= 5:
		into, section = &ub.locLists, set.LocLists
	default:
		into, section = &ub.loc, set.Loc
	}
	if !ub.put(dst, into.starts[section]+v.Uint) {
		return errTooLarge(ub.program, section.Name, into.size)
	}
	return nil
}

// stringOffset returns the new offset of the string that v points at, and reports whether the old
// offset lies inside the section that it refers to.
func (bd *builder) stringOffset(set *program.SectionSet, v *die.Value) (uint64, bool) {
	switch v.Class {
	case die.ClassLineStrp:
		return bd.lineStr.starts[set.LineStr] + v.Uint, v.Uint < set.LineStr.Size
	case die.ClassSupStrp:
		set = set.Module.Sup
	}
	return bd.str.starts[set.Str] + v.Uint, v.Uint < set.Str.Size
}

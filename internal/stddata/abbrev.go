package stddata

import (
	"bytes"
	"debug/dwarf"
	"encoding/binary"
	"hash/maphash"
	"math"
	"slices"
	"sync"

	"github.com/dwarfdump/dwarfdump/internal/decode/die"
	"github.com/dwarfdump/dwarfdump/internal/decode/wire"
	"github.com/dwarfdump/dwarfdump/internal/program"
)

// abbrevRules holds the facts about a unit that decide how its abbreviations are converted for the
// Data. Units that share an original table share the new one too, if these are equal.
type abbrevRules struct {
	typeRules
	encoding      die.Encoding
	inSplitFile   bool // the unit is in a .dwo or .dwp file
	noAddresses   bool // it is a split unit without its skeleton, so there is no .debug_addr
	hasSupplement bool // its module's supplementary file was found
}

func abbrevRulesOf(u *program.Unit, options Options) abbrevRules {
	alone := u.Sections.IsDWO && u.Skeleton() == nil && !u.IsTypeUnit()
	return abbrevRules{typeRulesOf(u, options), u.Encoding, u.Sections.IsDWO, alone, u.Sections.Module.Sup != nil}
}

// form returns the form that a value has in the Data, which is as wide as its original form.
//
// A signature or a reference into the supplementary file becomes DW_FORM_ref4 or DW_FORM_ref8.
// Those should stay within their unit, but debug/dwarf adds them to the unit's offset modulo 2^32
// and checks nothing, so they reach any entry, in every version and format.
func (rules abbrevRules) form(attr dwarf.Attr, form die.Form) die.Form {
	if rules.noAddresses {
		if constant, ok := rules.asConstant(attr, form); ok {
			return constant
		}
	}
	if rules.inSplitFile && rules.encoding.Version < 4 {
		form = rules.asVersion5(attr, form)
	}
	switch {
	case form == die.FormRefSig8:
		return die.FormRef8
	case form == die.FormLLVMAddrxOffset, rules.inSplitFile && form == die.FormGNUAddrIndex:
		return die.FormAddrx
	case rules.inSplitFile && form == die.FormGNUStrIndex:
		return die.FormStrx
	case !rules.hasSupplement:
		return form
	case form.Class() == die.ClassSupStrp:
		return die.FormStrp
	case form == die.FormRefSup8, form == die.FormGNURefAlt && rules.encoding.OffsetSize == 8:
		return die.FormRef8
	case form.Class() == die.ClassSupRef:
		return die.FormRef4
	}
	return form
}

// asVersion5 converts a form of a split unit of version 2 or 3, since that unit becomes version 5.
// For example, an offset into another section was DW_FORM_data4, and must become DW_FORM_sec_offset.
func (rules abbrevRules) asVersion5(attr dwarf.Attr, form die.Form) die.Form {
	v := die.Value{Attr: attr, Form: form}
	switch wide := form == die.FormData8; {
	case form == die.FormRefAddr && rules.relativeRefAddr():
		if rules.encoding.AddrSize == 8 {
			return die.FormRef8
		}
		return die.FormRef4
	case wide != (rules.encoding.OffsetSize == 8) || !rules.encoding.IsOffset(&v), attr == dwarf.AttrRanges && rules.noAddresses:
		return form
	case rules.encoding.IsRangeList(&v), rules.encoding.IsLocationList(&v), attr == dwarf.AttrStmtList, attr == dwarf.AttrMacroInfo:
		return die.FormSecOffset
	}
	return form
}

// relativeRefAddr reports whether DW_FORM_ref_addr must become a reference relative to the unit. It
// must in a split unit of version 2, if relabelling that as version 5 would change the form's
// width.
func (rules abbrevRules) relativeRefAddr() bool {
	return rules.inSplitFile && rules.encoding.RefAddrSize() != rules.encoding.OffsetSize
}

// asConstant is for a unit with noAddresses. It returns a constant form for the index of an address
// or for a reference to a range list, so that no caller mistakes the value for an address. It
// returns false for any other value.
func (rules abbrevRules) asConstant(attr dwarf.Attr, form die.Form) (die.Form, bool) {
	ranges := form == die.FormSecOffset && attr == dwarf.AttrRanges
	switch {
	case form == die.FormAddrx1:
		return die.FormData1, true
	case form == die.FormAddrx2:
		return die.FormData2, true
	case form == die.FormAddrx4, ranges && rules.encoding.OffsetSize == 4:
		return die.FormData4, true
	case ranges:
		return die.FormData8, true
	}
	return die.FormUdata, form.Class() == die.ClassAddressIndex || form == die.FormRnglistx
}

// An abbrevTable is an abbreviation table of the Data: a converted original, and the abbreviations
// that were added for entries which are encoded again.
type abbrevTable struct {
	bytes   []byte // the encoded table, without its terminator
	changed bool   // whether bytes differ from the original

	// The codes in use are all those from 1 to count, and the higher ones in sparse.
	count  uint64
	sparse map[uint64]bool
	next   [2]uint64              // for each codeLength, the code from which nextCode searches
	added  map[string]codedAbbrev // the added abbreviations, by their bytes

	hasStubs bool // some abbreviation is that of a stub: an entry that names a type unit by DW_AT_signature
	// debug/dwarf does not follow DW_AT_signature, so a reference to a stub is usually changed to lead to
	// the type itself. A reference narrower than four bytes, as dwz makes them, cannot reach that far.
	// aliasesStubs says that the table has such references, and so its stubs become typedefs of their types.
	aliasesStubs bool
	typedefs     map[uint64]bool // the codes that relabelAsTypedef has changed

	masksOnce sync.Once
	masks     []specMask // by Abbrev.Index: see specMasks

	offset    uint64 // in the new .debug_abbrev
	hasOffset bool
}

// A tableKey identifies a converted table: where the original lies, and the rules of the
// conversion.
type tableKey struct {
	set    *program.SectionSet
	offset uint64
	abbrevRules
}

// tableOf returns the abbreviation table that a unit has in the Data. It converts each table only once.
func (bd *builder) tableOf(u *program.Unit, table *die.Table, rules abbrevRules) *abbrevTable {
	key := tableKey{u.Sections, u.AbbrevTableOffset(), rules}
	return bd.tables.Make(key, func() *abbrevTable {
		var original []byte
		if table.Size > 0 { // it has been decoded, so its section is loaded
			original = slices.Clip(u.Sections.Abbrev.Bytes().Data[key.offset:][:table.Size])
		}
		return convertTable(table, original, rules)
	})
}

// convertTable converts a table whose encoded bytes are original. If nothing changes, the result
// aliases those bytes.
func convertTable(table *die.Table, original []byte, rules abbrevRules) *abbrevTable {
	t := &abbrevTable{bytes: original, changed: table.Nonlocal || rules.inSplitFile}
	for i := range table.Abbrevs {
		a := &table.Abbrevs[i]
		tag, gained := rules.repaired(a)
		t.changed = t.changed || tag != a.Tag || gained.attr != 0
		t.hasStubs = t.hasStubs || a.Has(dwarf.AttrSignature)
		t.take(a.Code)
	}
	t.aliasesStubs = t.hasStubs && slices.ContainsFunc(table.Abbrevs, hasNarrowType)
	if t.changed = t.changed || t.aliasesStubs; t.changed {
		const spare = 128 // for abbreviations that are added
		t.bytes = make([]byte, 0, len(original)+spare)
		for i := range table.Abbrevs {
			t.bytes = t.appendConverted(t.bytes, &table.Abbrevs[i], rules)
		}
	}
	return t
}

// appendConverted appends an original abbreviation, with the tag and the forms that it has in the
// Data.
func (t *abbrevTable) appendConverted(b []byte, a *die.Abbrev, rules abbrevRules) []byte {
	tag, gained := rules.repaired(a)
	alias := t.aliasesStubs && rules.mayAlias(a)
	if alias || t.typedefs[a.Code] {
		tag = dwarf.TagTypedef
	}
	b = appendAbbrevHead(binary.AppendUvarint(b, a.Code), tag, a.Children)
	for i := range a.Specs {
		spec := &a.Specs[i]
		attr, form := spec.Attr, rules.form(spec.Attr, spec.Form)
		if alias && attr == dwarf.AttrSignature {
			attr = dwarf.AttrType
		}
		if attr != gained.attr { // if the original has the gained attribute, it is an implicit constant, so leaving it out changes no entry's size
			b = appendSpec(b, attr, form, spec.Const)
		}
	}
	if gained.attr != 0 {
		b = appendSpec(b, gained.attr, die.FormImplicitConst, gained.value)
	}
	return append(b, 0, 0)
}

// hasNarrowType reports whether DW_AT_type has a form that may be too short to reach another unit.
func hasNarrowType(a die.Abbrev) bool {
	return slices.ContainsFunc(a.Specs, func(s die.Spec) bool {
		return s.Attr == dwarf.AttrType && s.Class == die.ClassUnitRef && !reachesAnywhere(s.Form)
	})
}

// reachesAnywhere reports whether a reference of that form can be made to point at any entry of the
// Data: see abbrevRules.form.
func reachesAnywhere(form die.Form) bool { return form == die.FormRef4 || form == die.FormRef8 }

func appendAbbrevHead(b []byte, tag dwarf.Tag, children bool) []byte {
	if b = binary.AppendUvarint(b, uint64(tag)); children {
		return append(b, 1)
	}
	return append(b, 0)
}

func appendSpec(b []byte, attr dwarf.Attr, form die.Form, constant int64) []byte {
	b = binary.AppendUvarint(binary.AppendUvarint(b, uint64(attr)), uint64(form))
	if form == die.FormImplicitConst {
		b = wire.AppendSLEB(b, constant)
	}
	return b
}

// take marks a code as used.
func (t *abbrevTable) take(code uint64) {
	switch {
	case code == t.count+1:
		t.count = code
	case t.sparse == nil:
		t.sparse = map[uint64]bool{code: true}
	default:
		t.sparse[code] = true
	}
}

func (t *abbrevTable) isTaken(code uint64) bool { return code <= t.count || t.sparse[code] }

// nextCode returns the lowest free code for shortCode, which is a long one if every code of one byte is
// taken. For longCode it returns the lowest free code of two bytes or more.
func (t *abbrevTable) nextCode(length codeLength) uint64 {
	code := max(t.next[length], t.count+1, uint64(length)*firstLongCode)
	for t.sparse[code] {
		code++
	}
	t.next[length] = code
	return code
}

// add adds an abbreviation whose code is free.
func (t *abbrevTable) add(a codedAbbrev) {
	if t.added == nil {
		t.added = map[string]codedAbbrev{}
	}
	t.added[a.bytes], t.changed = a, true
	t.bytes = append(binary.AppendUvarint(t.bytes, a.code), a.bytes...)
	t.take(a.code)
}

// writeAbbrevs returns the new .debug_abbrev, and writes the header of each unit whose table is not
// the original. Equal tables are written once, since debug/dwarf decodes every copy.
func (bd *builder) writeAbbrevs() ([]byte, error) {
	var parts [][]byte // each is followed by a terminator
	var size uint64
	add := func(part []byte) (offset uint64) {
		offset, parts = size, append(parts, part)
		size += uint64(len(part)) + 1
		return offset
	}
	// If any unit keeps its table, the whole original section comes first. It gets a terminator
	// too, since its last table may lack one, and Go 1.27 requires that.
	keepsOriginal := func(ub unitBuilder) bool { return !bd.rebases && !ub.table.changed }
	if slices.ContainsFunc(bd.units, keepsOriginal) {
		original, err := bd.units[0].unit.Sections.Abbrev.Load()
		if err != nil {
			return nil, err
		}
		add(original.Data)
	}
	type key struct {
		hash    uint64
		version uint16 // debug/dwarf caches a table by its offset, with classes that depend on the unit's version
	}
	seed, firsts := maphash.MakeSeed(), map[key]*abbrevTable{}
	for i := range bd.units {
		ub := &bd.units[i]
		t := ub.table
		if keepsOriginal(*ub) {
			continue
		}
		if !t.hasOffset {
			k := key{maphash.Bytes(seed, t.bytes), ub.encoding.Version}
			if first := firsts[k]; first != nil && bytes.Equal(first.bytes, t.bytes) {
				t.offset = first.offset
			} else {
				t.offset, firsts[k] = add(t.bytes), t
			}
		}
		t.hasOffset, bd.changed = true, true
		ub.writeHeader()
	}
	if size > math.MaxUint32 {
		return nil, errTooLarge(bd.program, ".debug_abbrev", size)
	}
	return bytes.Join(append(parts, nil), []byte{0}), nil
}

package link

import (
	"debug/dwarf"
	"encoding/binary"
	"slices"

	"github.com/dwarfdump/dwarfdump/internal/decode/die"
	"github.com/dwarfdump/dwarfdump/internal/decode/lists"
	"github.com/dwarfdump/dwarfdump/internal/decode/unitindex"
	"github.com/dwarfdump/dwarfdump/internal/program"
)

// A rootWriter encodes a root anew, between its unit's linked header and its first child.
//
// A split root takes on its skeleton's attributes, and must not grow by them. The dwo ID leaves
// eight bytes free, and numbers can move into the abbreviation as DW_FORM_implicit_const. Room
// that is left over pads the abbreviation code: zeros would be entries, and break SeekPC.
type rootWriter struct {
	*unitLinker
	attrs  []rootAttr
	values []byte // what attrs point into
	abbrev []byte
}

type rootAttr struct {
	attr       dwarf.Attr
	form       die.Form
	start, end int
	number     int64
	foldable   bool // number is its value, so it can be implicit
	optional   bool // it says what is assumed anyway
}

func (r *rootWriter) rewrite(ul *unitLinker) error {
	u := ul.unit
	split, _ := u.Split() // listing the units has had the error
	if !isCompacted(u) && split == nil {
		return nil
	}
	root, err := u.Root()
	if err != nil {
		return err
	}
	if !root.Valid() {
		if u.First-u.Offset < headerSize(u) && u.First == u.End {
			return u.Section.Errorf(u.Offset, "the split unit is empty")
		}
		clear(ul.out[headerSize(u):])
		return nil
	}
	r.unitLinker, r.attrs, r.values = ul, r.attrs[:0], r.values[:0]
	tag := root.Tag()
	switch {
	case split != nil:
		// Otherwise SeekPC would return the skeleton, and each line row would come twice.
		tag = dwarf.TagSkeletonUnit
		r.keep(root, dwarf.AttrHighpc, dwarf.AttrRanges, dwarf.AttrStmtList)
	case u.Skeleton() != nil:
		err = r.merge(root)
	case u.Image.IsDWO:
		r.keep(root, dwarf.AttrStrOffsetsBase)
		r.addOffset(dwarf.AttrStrOffsetsBase, r.stringTables.of[u].linked)
	default:
		r.keep(root)
	}
	if err != nil {
		return err
	}
	return r.write(root, tag)
}

// keep takes the root's attributes as they have been patched, but for those that are dropped.
func (r *rootWriter) keep(root program.Entry, dropped ...dwarf.Attr) {
	u := r.unit
	c := u.Section.Range(root.Values, root.End)
	var v die.Value
	for i := range root.Abbrev.Specs {
		if u.Read(&c, &root.Abbrev.Specs[i], &v); !slices.Contains(dropped, v.Attr) {
			a := rootAttr{attr: v.Attr, form: r.form(v.Attr, v.Form), number: int64(v.Uint), foldable: v.IsConstant() && !u.IsOffset(&v)}
			r.add(a, append(r.values, r.bytesAt(v.Offset, c.Pos())...))
		}
	}
}

// add adds an attribute whose value has just been appended to r.values.
func (r *rootWriter) add(a rootAttr, values []byte) {
	a.start, a.end, r.values = len(r.values), len(values), values
	r.attrs = append(r.attrs, a)
}

// addOffset adds an offset that debug/dwarf also takes as a constant.
func (r *rootWriter) addOffset(attr dwarf.Attr, off uint64) {
	r.add(rootAttr{attr: attr, form: die.FormSecOffset, number: int64(off), foldable: true}, r.append(r.values, off, r.unit.OffsetSize))
}

func addrBaseAttr(u *program.Unit) dwarf.Attr {
	if u.Version >= 5 {
		return dwarf.AttrAddrBase
	}
	return die.AttrGNUAddrBase
}

// merge gives a split root what its skeleton knows.
func (r *rootWriter) merge(root program.Entry) error {
	u := r.unit
	skeleton, err := u.Skeleton().Root()
	if err != nil {
		return err
	}
	r.keep(root, dwarf.AttrDwoName, die.AttrGNUDwoName, dwarf.AttrStmtList, dwarf.AttrLowpc, dwarf.AttrHighpc, dwarf.AttrRanges,
		dwarf.AttrStrOffsetsBase, dwarf.AttrAddrBase, dwarf.AttrRnglistsBase)
	r.addOffset(dwarf.AttrStrOffsetsBase, r.stringTables.of[u].linked)
	base, err := r.addrBase()
	if err != nil {
		return err
	}
	r.addOffset(dwarf.AttrAddrBase, base)
	if section := u.Image.RngLists; section.Size > 0 {
		r.addOffset(dwarf.AttrRnglistsBase, r.rngLists.bases[section]+u.Part(unitindex.RngLists).Offset+lists.HeaderSize(u.OffsetSize))
	} else if v, ok := skeleton.Value(dwarf.AttrRnglistsBase); ok {
		r.addOffset(dwarf.AttrRnglistsBase, r.rngLists.bases[skeleton.Unit.Image.RngLists]+v.Uint)
	}
	if v, ok := skeleton.Value(dwarf.AttrStmtList); ok {
		r.addOffset(dwarf.AttrStmtList, r.linesOffset(skeleton.Unit, v.Uint))
	}
	if err := r.mergeCompDir(root, skeleton); err != nil {
		return err
	}
	return r.mergeAddresses(skeleton)
}

func (r *rootWriter) mergeCompDir(root, skeleton program.Entry) error {
	dir, err := skeleton.String(dwarf.AttrCompDir)
	if dir == nil || root.Has(dwarf.AttrCompDir) {
		return err
	}
	offset, ok := r.addedStrings[string(dir)]
	if !ok {
		offset = r.str.end()
		r.addedStrings[string(dir)], r.str.extra = offset, append(append(r.str.extra, dir...), 0)
	}
	index := r.stringTables.of[r.unit].add(offset)
	r.add(rootAttr{attr: dwarf.AttrCompDir, form: die.FormStrx}, binary.AppendUvarint(r.values, index))
	return nil
}

func (r *rootWriter) mergeAddresses(skeleton program.Entry) error {
	low, hasLow, err := skeleton.Unit.BaseAddress()
	if err != nil {
		return err
	}
	high, hasHigh := skeleton.Value(dwarf.AttrHighpc)
	if hasLow {
		index, err := r.addAddress(low)
		if err != nil {
			return err
		}
		r.add(rootAttr{attr: dwarf.AttrLowpc, form: die.FormAddrx, optional: low == 0 && !hasHigh}, binary.AppendUvarint(r.values, index))
	}
	if hasLow && hasHigh {
		size := high.Uint
		if !high.IsConstant() {
			end, err := skeleton.Unit.Address(&high)
			if size = end - low; err != nil {
				return err
			}
		}
		r.add(rootAttr{attr: dwarf.AttrHighpc, form: die.FormImplicitConst, number: int64(size)}, r.values)
	}
	v, ok := skeleton.Value(dwarf.AttrRanges)
	if !ok || !skeleton.Unit.IsRangeList(&v) {
		return nil
	}
	place, err := skeleton.Unit.ListPlace(&v)
	if err != nil {
		return err
	}
	r.add(rootAttr{attr: dwarf.AttrRanges, form: die.FormSecOffset}, r.append(r.values, r.rngLists.end(), r.unit.OffsetSize))
	r.rngLists.extra, err = r.transcode(r.rngLists.extra, skeleton.Unit, place)
	return err
}

// fit shrinks the attributes until they and a code fit in room bytes, and returns the room for the code.
func (r *rootWriter) fit(room int) int {
	var code [binary.MaxVarintLen64]byte
	need := binary.PutUvarint(code[:], r.table.nextCode())
	for _, a := range r.attrs {
		room -= a.end - a.start
	}
	for i := 0; i < len(r.attrs) && room < need; i++ {
		if a := &r.attrs[i]; a.foldable {
			room, a.form, a.end = room+a.end-a.start, die.FormImplicitConst, a.start
		}
	}
	r.attrs = slices.DeleteFunc(r.attrs, func(a rootAttr) bool {
		drop := a.optional && room < need
		if drop {
			room += a.end - a.start
		}
		return drop
	})
	return room
}

func (r *rootWriter) write(root program.Entry, tag dwarf.Tag) error {
	dst := r.out[min(headerSize(r.unit), root.End-r.unit.Offset) : root.End-r.unit.Offset]
	codeSize := r.fit(len(dst))
	r.abbrev = appendAbbrevHead(r.abbrev[:0], tag, root.Abbrev.Children)
	for _, a := range r.attrs {
		r.abbrev = appendSpec(r.abbrev, a.attr, a.form, a.number)
	}
	r.abbrev = append(r.abbrev, 0, 0)
	if codeSize <= 0 || !putULEB(dst[:codeSize], r.table.addRoot(r.abbrev)) {
		return root.Errorf("the root has no room for the attributes that it needs in one Data")
	}
	dst = dst[codeSize:]
	for _, a := range r.attrs {
		dst = dst[copy(dst, r.values[a.start:a.end]):]
	}
	return nil
}

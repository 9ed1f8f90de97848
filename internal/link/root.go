package link

import (
	"debug/dwarf"
	"encoding/binary"
	"math/bits"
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
	if !isCompacted(u) && split == nil && !isFalseSkeleton(u) {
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
	case isFalseSkeleton(u):
		tag = dwarf.TagCompileUnit
		r.keep(root)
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
			patched := isAlwaysOffset(v.Attr) || u.IsOffset(&v) && v.Attr != die.AttrGNUDwoID
			a := rootAttr{attr: v.Attr, form: r.form(v.Attr, v.Form), number: int64(v.Uint), foldable: v.IsConstant() && !patched}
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

// addIndex adds an index in the narrowest of the four forms from first on, which hold more than a LEB128.
func (r *rootWriter) addIndex(a rootAttr, first die.Form, index uint64) {
	size := max((bits.Len64(index)+7)/8, 1) // a section of 4 GiB has no index past four bytes
	a.form = first + die.Form(size-1)
	r.add(a, r.append(r.values, index, uint8(size)))
}

// isFalseSkeleton reports whether the unit is labelled as a skeleton, but is whole.
func isFalseSkeleton(u *program.Unit) bool {
	is, _ := u.IsSkeleton()
	return u.Type == die.UnitSkeleton && !is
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
	r.addIndex(rootAttr{attr: dwarf.AttrCompDir}, die.FormStrx1, index)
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
		r.addIndex(rootAttr{attr: dwarf.AttrLowpc, optional: low == 0 && !hasHigh}, die.FormAddrx1, index)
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
	list := r.rngLists.end()
	r.add(rootAttr{attr: dwarf.AttrRanges, form: die.FormSecOffset, number: int64(list)}, r.append(r.values, list, r.unit.OffsetSize))
	r.rngLists.extra, err = r.transcode(r.rngLists.extra, skeleton.Unit, place)
	return err
}

// indexRanges names the ranges that a merged root has gained by an index, which is narrower
// than an offset, and returns the bytes saved.
func (r *rootWriter) indexRanges() int {
	find := func(attr dwarf.Attr) int {
		return slices.IndexFunc(r.attrs, func(a rootAttr) bool { return a.attr == attr })
	}
	at := find(dwarf.AttrRanges)
	if at < 0 || r.unit.Skeleton() == nil {
		return 0
	}
	if find(dwarf.AttrRnglistsBase) < 0 {
		r.add(rootAttr{attr: dwarf.AttrRnglistsBase, form: die.FormImplicitConst, number: r.attrs[at].number}, r.values)
	}
	base, list := uint64(r.attrs[find(dwarf.AttrRnglistsBase)].number), uint64(r.attrs[at].number)
	if base > list {
		return 0
	}
	index := r.addSlot(&r.rngLists, base, list-base, r.unit.OffsetSize)
	r.attrs = slices.Delete(r.attrs, at, at+1)
	start := len(r.values)
	r.add(rootAttr{attr: dwarf.AttrRanges, form: die.FormRnglistx}, binary.AppendUvarint(r.values, index))
	return int(r.unit.OffsetSize) - (len(r.values) - start)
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
	if room < need {
		room += r.indexRanges()
	}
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

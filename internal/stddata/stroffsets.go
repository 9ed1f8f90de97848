package stddata

import (
	"cmp"
	"slices"

	"github.com/dwarfdump/dwarfdump/internal/base/parallel"
	"github.com/dwarfdump/dwarfdump/internal/decode/indexed"
	"github.com/dwarfdump/dwarfdump/internal/decode/unitindex"
	"github.com/dwarfdump/dwarfdump/internal/file/object"
	"github.com/dwarfdump/dwarfdump/internal/program"
)

// A stringTable is one array of .debug_str_offsets, which DW_FORM_strx indexes, without its header.
//
// debug/dwarf decodes a version 5 root once with a base of 0, before it knows the real base, and
// fails if what it finds there is not an offset into .debug_str. The bytes of a header might not be
// one. So the new section holds only string offsets and zeros.
type stringTable struct {
	set        *program.SectionSet
	base, end  uint64 // the array's bounds in the original section
	width      uint8  // of one offset
	headerSize uint64 // 0 before version 5

	newBase uint64   // where the array starts in the new section
	spare   uint64   // slots behind the array, for the DW_AT_comp_dir that a split root takes from its skeleton
	added   []uint64 // the string offsets in those slots
}

// stringTables holds every stringTable of a program. Several units may use one.
type stringTables struct {
	list []*stringTable // by file, and then by offset
	of   map[*program.Unit]*stringTable
}

// listStringTables finds the array that each unit uses. An array ends where its header or a
// package's index says, and at the latest where the next one's header starts.
func listStringTables(units []*program.Unit) (stringTables, error) {
	type key struct {
		set  *program.SectionSet
		base uint64
	}
	tables := stringTables{of: map[*program.Unit]*stringTable{}}
	byKey, rank := map[key]*stringTable{}, map[*program.SectionSet]int{}
	for _, u := range units {
		section := u.Sections.StrOffsets
		if section.Size == 0 && !u.Sections.IsDWO {
			continue
		}
		base, ok, err := u.StrOffsetsBase()
		if err != nil {
			return tables, err
		}
		if !ok && !u.Sections.IsDWO {
			continue
		}
		if base > section.Size && !u.Sections.IsDWO {
			return tables, u.Section.Errorf(u.First, "DW_AT_str_offsets_base %#x lies past the end of %s", base, section.Name)
		}
		k := key{u.Sections, min(base, section.Size)}
		t := byKey[k]
		if t == nil {
			t = &stringTable{set: u.Sections, base: k.base, end: section.Size, width: u.OffsetSize}
			if u.Version >= 5 {
				t.headerSize = indexed.HeaderSize(u.OffsetSize)
				if err := t.readEnd(); err != nil {
					return tables, err
				}
			}
			if part := u.Part(unitindex.StrOffsets); part.Size > 0 {
				t.end = min(t.end, part.Offset+part.Size)
			}
			if _, ok := rank[u.Sections]; !ok {
				rank[u.Sections] = len(rank)
			}
			byKey[k], tables.list = t, append(tables.list, t)
		}
		if t.width != u.OffsetSize {
			return tables, u.Section.Errorf(u.Offset, "units of both offset sizes share the string offsets at %#x", base)
		}
		if tables.of[u] = t; u.Skeleton() != nil {
			t.spare++
		}
	}

	slices.SortFunc(tables.list, func(a, b *stringTable) int {
		return cmp.Or(cmp.Compare(rank[a.set], rank[b.set]), cmp.Compare(a.base, b.base))
	})
	for i, t := range tables.list {
		if i+1 < len(tables.list) && tables.list[i+1].set == t.set {
			next := tables.list[i+1]
			t.end = min(t.end, next.base-min(next.headerSize, next.base))
		}
		t.end = max(t.end, t.base)
		t.end -= (t.end - t.base) % uint64(t.width)
	}
	return tables, nil
}

// readEnd sets t.end from the array's header, if that is valid. The start of the next known array
// is not enough, since an array that no unit uses may lie between them.
func (t *stringTable) readEnd() error {
	if t.base < t.headerSize || t.set.IsDWO { // in a split file, the package's index or the section's end gives it
		return nil
	}
	section, err := t.set.StrOffsets.Load()
	if err != nil {
		return err
	}
	c := section.At(t.base - t.headerSize)
	if body, width := c.Contribution(); width == t.width && body.U16() == 5 && body.End() > t.base {
		t.end = body.End()
	}
	return nil
}

func (t *stringTable) newSize() uint64 { return t.end - t.base + t.spare*uint64(t.width) }

// layOut decides where each array starts in the new section, and returns that section's size.
func (tables stringTables) layOut() (size uint64) {
	// debug/dwarf first looks up a root's strings from offset 0, and reads offsets of its unit's width,
	// 4 or 8 bytes. An array of the other width there would give it nonsense. So if widths differ,
	// the section starts with enough zeros for any index.
	if slices.ContainsFunc(tables.list, func(t *stringTable) bool { return t.width != tables.list[0].width }) {
		for _, t := range tables.list {
			size = max(size, t.newSize())
		}
	}
	for _, t := range tables.list {
		t.newBase = size
		size += t.newSize()
	}
	return size
}

// add puts a string's offset in a spare slot, and returns its index.
func (t *stringTable) add(offset uint64) uint64 {
	t.added = append(t.added, offset)
	return t.addedIndex(len(t.added) - 1)
}

func (t *stringTable) addedIndex(i int) uint64 { return (t.end-t.base)/uint64(t.width) + uint64(i) }

// writeStringTables returns the new .debug_str_offsets, with each offset rebased.
func (bd *builder) writeStringTables() ([]byte, error) {
	if !bd.rebases {
		return bd.clearStringHeaders()
	}
	out := object.NewBuffer(bd.stringTablesSize)
	return out, parallel.Each(len(bd.stringTables.list), func(i int) error {
		t := bd.stringTables.list[i]
		section, err := t.set.StrOffsets.Load()
		if err != nil {
			return err
		}
		dst, width, base := out[t.newBase:], int(t.width), bd.str.starts[t.set.Str]
		for c := section.Range(t.base, t.end); c.More(); dst = dst[width:] {
			offset := c.Uint(t.width)
			if offset >= t.set.Str.Size { // it would land in another file's strings
				return section.Errorf(c.Pos()-uint64(width), "string offset %#x lies past the end of %s", offset, t.set.Str.Name)
			}
			bd.put(dst[:width], base+offset)
		}
		for i, offset := range t.added {
			bd.put(dst[i*width:][:width], offset)
		}
		return nil
	})
}

// clearStringHeaders is writeStringTables for when nothing is rebased. Each array stays where it
// is, and all other bytes become zeros.
func (bd *builder) clearStringHeaders() ([]byte, error) {
	if len(bd.stringTables.list) == 0 {
		return nil, nil
	}
	section, err := bd.stringTables.list[0].set.StrOffsets.Load()
	if err != nil {
		return nil, err
	}
	out := make([]byte, section.Size())
	for _, t := range bd.stringTables.list {
		copy(out[t.base:], section.Data[t.base:t.end])
	}
	return out, nil
}

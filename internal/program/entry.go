package program

import (
	"debug/dwarf"
	"iter"
	"slices"

	"github.com/dwarfdump/dwarfdump/internal/decode/die"
)

// An Entry is an entry with its unit. The zero Entry stands for none: it has no attribute and no child.
// Two entries are the same if their Keys are equal.
type Entry struct {
	die.Entry
	Unit *Unit
}

// A Key identifies an entry.
type Key struct {
	Unit   *Unit
	Offset uint64
}

// Key returns the entry's identity.
func (e Entry) Key() Key { return Key{e.Unit, e.Offset} }

// Valid reports whether e is an entry.
func (e Entry) Valid() bool { return e.Abbrev != nil }

// Tag returns the entry's tag, or 0.
func (e Entry) Tag() dwarf.Tag {
	if e.Abbrev == nil {
		return 0
	}
	return e.Abbrev.Tag
}

// Errorf returns an error at the entry.
func (e Entry) Errorf(format string, args ...any) error {
	return e.Unit.Section.Errorf(e.Offset, format, args...)
}

// Has reports whether the entry itself has the attribute.
func (e Entry) Has(attr dwarf.Attr) bool { return e.Abbrev != nil && e.Abbrev.Has(attr) }

// Value returns an attribute of the entry itself.
func (e Entry) Value(attr dwarf.Attr) (v die.Value, ok bool) {
	ok = e.Abbrev != nil && e.Unit.ValueOf(&e.Entry, attr, &v)
	return v, ok
}

// All visits the entry's attributes. The Value is overwritten by the next one.
func (e Entry) All() iter.Seq[*die.Value] {
	return func(yield func(*die.Value) bool) {
		if e.Abbrev == nil {
			return
		}
		c := e.Unit.Section.Range(e.Values, e.Unit.End)
		var v die.Value
		for i := range e.Abbrev.Specs {
			if e.Unit.Read(&c, &e.Abbrev.Specs[i], &v); !yield(&v) {
				return
			}
		}
	}
}

// Constant returns an attribute that is a constant of at most 64 bits.
func (e Entry) Constant(attr dwarf.Attr) (uint64, bool) {
	if v, ok := e.Value(attr); ok && v.IsConstant() {
		return v.Uint, true
	}
	return 0, false
}

// Flag reports whether the entry has the attribute, and it is not 0.
func (e Entry) Flag(attr dwarf.Attr) bool {
	v, _ := e.Value(attr)
	return v.Uint != 0
}

// String returns a string attribute, or nil if the entry lacks it.
func (e Entry) String(attr dwarf.Attr) ([]byte, error) {
	v, ok := e.Value(attr)
	if !ok {
		return nil, nil
	}
	return e.Unit.String(&v)
}

// Ref returns the entry that an attribute refers to, or the zero Entry if e lacks it.
func (e Entry) Ref(attr dwarf.Attr) (Entry, error) {
	v, ok := e.Value(attr)
	if !ok {
		return Entry{}, nil
	}
	return e.Unit.Follow(&v)
}

// MaxLinks bounds a chain of origins and specifications. Compilers make chains of three or
// four, so a longer one is a cycle.
const MaxLinks = 32

// originLinks are the attributes by which an entry completes another.
var originLinks = []dwarf.Attr{dwarf.AttrAbstractOrigin, dwarf.AttrSpecification, dwarf.AttrSignature}

func (e Entry) follow(links []dwarf.Attr) (Entry, error) {
	for _, attr := range links {
		if e.Has(attr) {
			return e.Ref(attr)
		}
	}
	return Entry{}, nil
}

// Origins visits e, then its Origin, and so on. An error, such as a cycle, comes last.
func (e Entry) Origins() iter.Seq2[Entry, error] { return e.chain(originLinks) }

// AbstractOrigins is Origins by DW_AT_abstract_origin alone.
func (e Entry) AbstractOrigins() iter.Seq2[Entry, error] { return e.chain(originLinks[:1]) }

func (e Entry) chain(links []dwarf.Attr) iter.Seq2[Entry, error] {
	return func(yield func(Entry, error) bool) {
		at, err := e, error(nil)
		for steps := 0; at.Valid() && err == nil; steps++ {
			if steps == MaxLinks {
				const reason = "the entry's origins and specifications form a cycle, or a chain of more than %d"
				err = e.Unit.Section.TooLargef(e.Offset, reason, MaxLinks)
				break
			}
			if !yield(at, nil) {
				return
			}
			at, err = at.follow(links)
		}
		if err != nil {
			yield(Entry{}, err)
		}
	}
}

// Original returns the last of Origins: the entry that first declared e, which may be e itself.
func (e Entry) Original() (last Entry, err error) {
	for last, err = range e.Origins() {
	}
	return last, err
}

// Holder returns the first of Origins that has one of the attributes, or the zero Entry.
func (e Entry) Holder(attrs ...dwarf.Attr) (Entry, error) {
	for holder, err := range e.Origins() {
		if err != nil || slices.ContainsFunc(attrs, holder.Has) {
			return holder, err
		}
	}
	return Entry{}, nil
}

// Name returns DW_AT_name, looking through Origins. It is nil if there is none.
func (e Entry) Name() ([]byte, error) {
	holder, err := e.Holder(dwarf.AttrName)
	if err != nil {
		return nil, err
	}
	return holder.String(dwarf.AttrName)
}

// LinkageName returns the name that the linker knows, looking through Origins. It is nil if there is none.
func (e Entry) LinkageName() ([]byte, error) {
	holder, err := e.Holder(dwarf.AttrLinkageName, die.AttrMIPSLinkageName)
	if err != nil {
		return nil, err
	}
	if holder.Has(dwarf.AttrLinkageName) {
		return holder.String(dwarf.AttrLinkageName)
	}
	return holder.String(die.AttrMIPSLinkageName)
}

// PastStub returns the type in a type unit if e only stands for it, and otherwise e.
func (e Entry) PastStub() (Entry, error) {
	if e.Has(dwarf.AttrSignature) {
		return e.Ref(dwarf.AttrSignature)
	}
	return e, nil
}

// Children visits the entry's children. An error comes last.
func (e Entry) Children() iter.Seq2[Entry, error] {
	return func(yield func(Entry, error) bool) {
		if e.Abbrev == nil || !e.Abbrev.Children {
			return
		}
		w, err := e.Unit.WalkFrom(e.End)
		for err == nil && w.Next() && w.Abbrev != nil {
			if !yield(Entry{w.Entry, e.Unit}, nil) {
				return
			}
			w.SkipChildren()
		}
		if err == nil {
			err = w.Err()
		}
		if err != nil {
			yield(Entry{}, err)
		}
	}
}

// A Range is the addresses [Low, High).
type Range struct{ Low, High uint64 }

// Contains reports whether addr lies in r.
func (r Range) Contains(addr uint64) bool { return r.Low <= addr && addr < r.High }

// HasRanges reports whether the entry says which addresses it covers.
func (e Entry) HasRanges() bool { return e.Has(dwarf.AttrRanges) || e.Has(dwarf.AttrHighpc) }

// AppendRanges appends the addresses that the entry covers, as they are recorded, but for those
// that carry a tombstone. Empty ranges stay, as does code that a linker discarded by moving it to 0:
// package space tells which.
func (e Entry) AppendRanges(dst []Range) ([]Range, error) {
	dst, _, err := e.MeasureRanges(dst)
	return dst, err
}

// MeasureRanges is AppendRanges, and also returns the size of the list that it read. Any number
// of entries can share one list, so whoever reads the ranges of many must bound the sum.
func (e Entry) MeasureRanges(dst []Range) (ranges []Range, size uint64, err error) {
	u := e.Unit
	if v, ok := e.Value(dwarf.AttrRanges); ok {
		if !u.IsRangeList(&v) {
			return dst, 0, u.Section.Errorf(v.Offset, "form %#x does not point at a range list", uint16(v.Form))
		}
		list, err := u.List(&v)
		if err != nil {
			return dst, 0, err
		}
		start := list.Pos()
		for list.Next() {
			if !list.Kind.IsRange() || list.Dead {
				continue
			}
			if !list.Resolved {
				return dst, 0, u.noSkeleton()
			}
			dst = append(dst, Range{list.Low, list.High})
		}
		return dst, list.Pos() - start, list.Err()
	}
	low, hasLow := e.Value(dwarf.AttrLowpc)
	high, hasHigh := e.Value(dwarf.AttrHighpc)
	if !hasLow || !hasHigh {
		return dst, 0, nil
	}
	start, err := u.Address(&low)
	if err != nil || start == u.MaxAddress() {
		return dst, 0, err
	}
	end := start + high.Uint
	if !high.IsConstant() {
		if end, err = u.Address(&high); err != nil {
			return dst, 0, err
		}
	}
	return append(dst, Range{start, end}), 0, nil
}

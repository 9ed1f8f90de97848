package die

import (
	"bytes"
	"debug/dwarf"
	"encoding/binary"
	"sync"

	"github.com/dwarfdump/dwarfdump/internal/base/work"
	"github.com/dwarfdump/dwarfdump/internal/decode/wire"
)

// Zeros that overwrite entries decode as null entries, and the entry in which they start gets values of 0. A sound
// unit can have as many zeros, at the end of a deep nest or after a small number of eight bytes. But each null entry too
// many breaks the shape of the unit's tree. So a reader that meets many zeros where an entry or a value ends has the whole
// tree checked, once, and takes those zeros for a hole if the tree is broken.

// A treeCheck is the result of checkTree.
type treeCheck struct {
	broken bool
	err    error // names the unit's longest hole; nil if the tree is whole, or if it has no hole
}

var wholeTree treeCheck

// stored returns the section's stored bytes, up to the end of the unit.
func (u *Unit) stored() []byte {
	stored := u.Section.Stored()
	return stored[:min(u.End, uint64(len(stored)))]
}

// mayEndInHole is a quick test of the entry or value that ends at end, which nearly all fail. A hole that holds its last byte
// and the next also holds the three bytes before those, or the three after.
func mayEndInHole(stored []byte, end uint64) bool {
	if end < 4 || end+4 > uint64(len(stored)) {
		return true
	}
	around := binary.LittleEndian.Uint64(stored[end-4:])
	return around<<24 == 0 || around>>24 == 0
}

// endsInZeros reports whether the entry or value that ends at end does so among many zeros.
func (u *Unit) endsInZeros(end uint64) bool {
	stored := u.stored()
	return u.First < end && end < uint64(len(stored)) && stored[end-1] == 0 && wire.InZeros(stored[u.First:], end-u.First)
}

// noteZeros is given the end of a value or an entry that passed mayEndInHole.
func (w *Walker) noteZeros(end uint64) {
	if w.zerosAt <= w.Offset && w.unit.endsInZeros(end) {
		w.zerosAt = end
	}
}

// noteEmptyExpression is given the end of an expression whose last byte is 0. That may be its length, and the last of a hole.
func (w *Walker) noteEmptyExpression(end uint64) {
	if w.zerosAt <= w.Offset && wire.InZeros(w.stored[w.Values:], end-1-w.Values) {
		w.zerosAt = end - 1
	}
}

// checkZeros fails if the zeros that noteZeros found in the current entry are a hole.
func (w *Walker) checkZeros() {
	switch u := w.unit; {
	case u.trusted || w.Err() != nil:
	case w.table.isPartial:
		w.cursor.Failf(w.zerosAt, "only the whole abbreviation table can tell what these zeros are")
	default:
		// What follows a hole may by chance leave the tree whole.
		if w.cursor.Fail(u.HoleError(w.table)); u.refersToHeader(&w.Entry) {
			w.cursor.FailZeros(w.Offset, "the values of an entry")
		}
	}
}

// refersToHeader reports whether e has a reference of 0, where a unit's header lies. In an object file a reference to another
// unit may be 0 until the link.
func (u *Unit) refersToHeader(e *Entry) bool {
	if e.Abbrev == nil {
		return false
	}
	var v Value
	c := u.Section.Range(u.FirstValue(*e), e.End)
	for i := range e.Abbrev.Specs {
		u.Read(&c, &e.Abbrev.Specs[i], &v)
		if v.Uint == 0 && (v.Class == ClassUnitRef || v.Class == ClassSupRef || v.Class == ClassInfoRef && u.Section.Unrelocated == nil) {
			return true
		}
	}
	return false
}

// ReadPicked returns the entry at off, from which a Skimmer has picked a value. Unlike ReadEntry it does not look for a hole,
// which the Skimmer reports at its end.
func (u *Unit) ReadPicked(t *Table, off uint64) (Entry, error) {
	e, err := u.ReadEntry(t, off)
	if err != nil {
		return u.trustedCopy().ReadEntry(t, off)
	}
	return e, nil
}

func (u *Unit) trustedCopy() *Unit { return &Unit{Header: u.Header, Section: u.Section, trusted: true} }

// HoleError returns an error if zeros have overwritten some of the unit's entries.
func (u *Unit) HoleError(t *Table) error { return u.checkTree(t).err }

// CheckAbbrevs returns an error if zeros have cut the last abbreviation of the unit's table short. Zeros after a table
// may also be padding. So they count only if the unit's entries do not decode to a whole tree, or if what follows them is not
// the code 1, with which compilers start a table.
func (u *Unit) CheckAbbrevs(t *Table, section *wire.Section) error {
	if !t.zerosFollow {
		return nil
	}
	check := u.checkTree(t)
	if check.broken || t.restFollows || u.rootFallsShort(t) {
		return section.ZerosError(t.End-1, "abbreviations")
	}
	return check.err
}

// rootFallsShort reports whether a root without children, such as a skeleton's, is followed by other bytes than padding.
func (u *Unit) rootFallsShort(t *Table) bool {
	root, err := u.ReadPicked(t, u.First)
	return err == nil && root.Abbrev != nil && !root.Abbrev.Children && root.End < u.End && u.Section.Data[root.End] != 0
}

var treeSkimmers = sync.Pool{New: func() any { return &Skimmer{Wants: func(*Abbrev, dwarf.Attr) bool { return false }} }}

// checkTree does no work for a unit that any Skimmer has found whole.
func (u *Unit) checkTree(t *Table) *treeCheck {
	if check := u.tree.Load(); check != nil {
		return check
	}
	trusted, s := u.trustedCopy(), treeSkimmers.Get().(*Skimmer)
	for range s.Skim(trusted, t) {
	}
	treeSkimmers.Put(s)
	check := trusted.tree.Load()
	if check == nil {
		check = u.findHole(trusted, t)
	}
	if !work.IsTransient(check.err) {
		u.tree.Store(check)
	}
	return check
}

// findHole walks trusted, a copy of the unit, whose tree does not end where the unit does.
func (u *Unit) findHole(trusted *Unit, t *Table) *treeCheck {
	var start, end, seen uint64 // the longest zeros that a Walker asks about, and the end of the last such zeros
	w, broken := trusted.NewWalker(t, u.First), false
	for more := true; more && !broken; {
		more = w.Next()
		broken = more && w.Abbrev != nil && w.Depth <= 0 && w.Offset != u.First
		if off := w.zerosAt; off > w.Offset && off >= seen {
			if more && w.Abbrev == nil { // the zeros start with this null entry
				off = w.Offset
			}
			if seen = u.End - uint64(len(bytes.TrimLeft(u.stored()[off:], "\x00"))); seen-off > end-start {
				start, end = off, seen
			}
		}
	}
	broken = broken || w.Err() != nil || w.nextDepth > 0
	if !broken && w.nextDepth < 0 && u.IsPadding != nil {
		root, _ := trusted.ReadEntry(t, u.First)
		padded, err := u.IsPadding(root, uint64(-w.nextDepth))
		if err != nil {
			return &treeCheck{err: err}
		}
		broken = !padded
	}
	if !broken || end == 0 {
		return &treeCheck{broken: broken}
	}
	return &treeCheck{true, u.Section.Errorf(start, "%d bytes of zeros lie where entries should be", end-start)}
}

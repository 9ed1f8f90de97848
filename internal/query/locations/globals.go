package locations

import (
	"bytes"
	"debug/dwarf"
	"slices"

	"github.com/dwarfdump/dwarfdump/internal/base/work"
	"github.com/dwarfdump/dwarfdump/internal/decode/die"
	"github.com/dwarfdump/dwarfdump/internal/meaning/addrspace"
	"github.com/dwarfdump/dwarfdump/internal/meaning/naming"
	"github.com/dwarfdump/dwarfdump/internal/meaning/types"
	"github.com/dwarfdump/dwarfdump/internal/program"
)

// variableSkim reads the DW_AT_location of each variable.
var variableSkim = program.NewSkim(func(a *die.Abbrev, attr dwarf.Attr) bool {
	return attr == dwarf.AttrLocation && (a.Tag == dwarf.TagVariable || a.Tag == dwarf.TagConstant)
})

// eachGlobal calls visit for each global of a unit: each named variable with static or thread-local
// storage that the linker kept. It goes on past a damaged variable.
func (q *query) eachGlobal(u *program.Unit, visit func(e program.Entry, l *Location) error) error {
	// The skim ends before any entry is read. Otherwise the check for holes would have to make a skim of its own.
	var offsets []uint64
	var skimErr error
	for pick, err := range variableSkim.Of(u) {
		if skimErr = err; err == nil && pick.Class == die.ClassBlock {
			offsets = append(offsets, pick.Entry)
		}
	}
	var errs work.Errors
	for i := 0; i < len(offsets) && !errs.Stopped(); i++ {
		e, l, err := q.global(u, offsets[i])
		if e.Valid() && err == nil {
			err = visit(e, &l)
		}
		q.types.Reset()
		errs.Add(err)
	}
	return work.WorstError(errs.Err(), skimErr)
}

// global returns the entry at offset and its location, or the zero Entry if that entry is not a global.
func (q *query) global(u *program.Unit, offset uint64) (none program.Entry, l Location, err error) {
	e, err := u.EntryAt(offset)
	if err != nil || !e.MentionsStorage() {
		return none, l, err
	}
	l, err = q.locationAt(e, dwarf.AttrLocation, point{})
	if err != nil || l.staticPart() == nil && !q.isCommon(e, &l) {
		return none, l, err
	}
	name, err := e.Name()
	if len(name) == 0 { // a string literal, say
		return none, l, err
	}
	borrowed, err := q.borrowsStorage(e, name, &l)
	if borrowed || err != nil {
		return none, l, err
	}
	return e, l, nil
}

// isCommon reports whether e, at the location l, is a common symbol of an object file, which has no address until it is linked.
func (q *query) isCommon(e program.Entry, l *Location) bool {
	lacksAddresses := e.Unit.Sections.IsDWO && e.Unit.Skeleton() == nil
	return l.Kind == Computed && !l.IsValue && isExternal(e) && q.moduleOf(e.Unit).Debug.Relocatable() && !lacksAddresses
}

func isExternal(e program.Entry) bool {
	return e.Flag(dwarf.AttrExternal) || e.Has(dwarf.AttrSpecification)
}

// staticPart returns l if it lies in static or thread-local memory, or else the first of its pieces that
// lies there, or nil.
func (l *Location) staticPart() *Location {
	for i := range l.Pieces {
		if piece := l.Pieces[i].Location.staticPart(); piece != nil {
			return piece
		}
	}
	if (l.Kind == AtAddress || l.Kind == ThreadLocal) && !l.IsValue || l.isPacked {
		return l
	}
	return nil
}

// StorageStart returns the placed address, or the thread-local offset, at which the memory of a global
// starts. It is 0 for a common symbol of an object file.
func (l *Location) StorageStart() uint64 {
	if first := l.staticPart(); first != nil {
		return first.placed + uint64(first.Offset)
	}
	return 0
}

// borrowsStorage reports whether e is an ordinary local of C or C++ that the compiler describes by the
// address of a static variable, because the two always have the same value. Its entry looks like that
// of a static local. What gives it away is that the symbol at the address has another name. LLVM's
// MergedGlobals symbol covers many variables, and so proves nothing.
func (q *query) borrowsStorage(e program.Entry, name []byte, l *Location) (bool, error) {
	if l.Kind == ThreadLocal || isExternal(e) {
		return false, nil
	}
	if !q.types.Language(e).IsCFamily() {
		return false, q.types.Err()
	}
	symbols, err := q.moduleOf(e.Unit).Symbols()
	if err != nil {
		return false, err
	}
	found := symbols.At(l.StorageStart())
	for _, s := range found {
		if bytes.Contains(s.Name, name) || bytes.Contains(s.Name, []byte("MergedGlobals")) {
			return false, nil
		}
	}
	if len(found) == 0 {
		return false, nil
	}
	parent, err := e.Parent()
	return naming.IsBlock(parent.Tag()) || naming.IsFunction(parent.Tag()), err
}

func (q *query) describeGlobal(e program.Entry, l *Location) (Variable, error) {
	v := Variable{Declaration: &Declaration{Entry: e, Name: q.types.Name(e)}, Location: *l}
	if err := q.describe(v.Declaration, program.Entry{}); err != nil {
		return v, err
	}
	if !v.Type.Valid() { // under -g1 a global has no type, which does not make it void
		v.TypeName = ""
	}
	size, isOpen := q.sizeOfVariable(e)
	if v.Size = size; l.Kind != AtAddress {
		return v, q.types.Err()
	}
	symbols, err := q.symbolsAt(l.placed)
	symbols = slices.DeleteFunc(slices.Clone(symbols), func(s addrspace.Symbol) bool { return s.Start != l.placed || s.Size == 0 })
	for i := 0; isOpen && i < len(symbols); i++ {
		v.Size = max(v.Size, int64(symbols[i].Size))
	}
	v.MayBeReplaced = len(symbols) > 0 && !slices.ContainsFunc(symbols, func(s addrspace.Symbol) bool { return int64(s.Size) == v.Size })
	return v, work.WorstError(q.types.Err(), err)
}

// sizeOfVariable returns the size of e's type. isOpen says that e may be larger, so that only its symbol has its size.
func (q *query) sizeOfVariable(e program.Entry) (size int64, isOpen bool) {
	t := q.types.TypeOf(e)
	size = q.types.Size(t)
	return size, size == types.Unknown || q.endsInFlexibleArray(t)
}

// Globals returns the variables of some units that have static or thread-local storage, less those that the
// linker dropped. If some are damaged, the others are returned with the error.
func (x *Index) Globals(m *work.Meter, units []*program.Unit) ([]Variable, error) {
	byUnit := make([][]Variable, len(units))
	err := program.Scan(m, units, func(i int, u *program.Unit) error {
		q := x.query(m)
		return q.eachGlobal(u, func(e program.Entry, l *Location) error {
			v, err := q.describeGlobal(e, l)
			if err == nil {
				byUnit[i] = append(byUnit[i], v)
			}
			return err
		})
	})
	return slices.Concat(byUnit...), err
}

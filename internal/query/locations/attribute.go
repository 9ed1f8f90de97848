package locations

import (
	"debug/dwarf"
	"fmt"

	"github.com/dwarfdump/dwarfdump/internal/decode/die"
	"github.com/dwarfdump/dwarfdump/internal/decode/lists"
	"github.com/dwarfdump/dwarfdump/internal/decode/wire"
	"github.com/dwarfdump/dwarfdump/internal/program"
	"github.com/dwarfdump/dwarfdump/internal/spell"
)

// locationCost is what a Location counts for in a query's work.
const locationCost = 256

// An attribute is the value that gives an entry's locations, in both views.
type attribute struct {
	*query
	module         *module
	subject        program.Entry // the entry that was asked about
	holder         program.Entry // subject, or the origin that has the attribute
	storedUnit     *program.Unit
	placed, stored die.Value
	list           *wire.Section // in the stored view, once the list has been opened
}

// attribute returns nil if neither e nor its origins have attr. DW_AT_const_value stands in for DW_AT_location.
func (q *query) attribute(e program.Entry, attr dwarf.Attr) (*attribute, error) {
	substitute := attr
	if attr == dwarf.AttrLocation {
		substitute = dwarf.AttrConstValue
	}
	holder, err := e.Holder(attr, substitute)
	if !holder.Valid() {
		return nil, err
	}
	if !holder.Has(attr) {
		attr = substitute
	}
	a := &attribute{query: q, module: q.modules[holder.Unit.Image.Module], subject: e, holder: holder}
	if a.storedUnit, err = a.module.storedUnit(holder.Unit); err != nil {
		return nil, err
	}
	stored, err := a.storedUnit.EntryAt(holder.Offset)
	a.placed, _ = holder.Value(attr)
	a.stored, _ = stored.Value(attr)
	return a, err
}

func (a *attribute) isList() bool { return a.holder.Unit.IsLocationList(&a.placed) }

func (a *attribute) openList() (lists.Reader, error) {
	place, err := a.storedUnit.ListPlace(&a.stored)
	if err == nil {
		a.list, err = place.Section.Load()
	}
	if err != nil {
		return lists.Reader{}, err
	}
	return a.holder.Unit.List(&a.placed)
}

// single decodes a value that is not a list.
func (a *attribute) single() (Location, error) {
	v := &a.stored
	switch {
	case v.Attr != dwarf.AttrConstValue && v.IsExpression():
		return a.decode(v.Bytes, a.placed.Bytes, a.holder.Unit.Section, v.Offset)
	case v.Attr == dwarf.AttrConstValue, v.Class == die.ClassConstant && v.Attr != dwarf.AttrLocation:
		return a.constant()
	}
	return Location{}, fmt.Errorf("%s of the entry at %#x has %s, which holds no location", spell.Attr(v.Attr), a.holder.Offset, spell.Form(v.Form))
}

// listed decodes the expression of a list entry.
func (a *attribute) listed(entry *lists.Entry) (Location, error) {
	c := a.list.At(entry.ExprOffset)
	stored := c.Bytes(uint64(len(entry.Expr)))
	if c.Err() != nil {
		return Location{}, c.Err()
	}
	l, err := a.decode(stored, entry.Expr, a.list, entry.ExprOffset)
	if entry.Kind.IsRange() {
		l.Start.Section, l.Start.Offset = a.addresses.Unplace(entry.Low)
		l.End = Address{l.Start.Section, l.Start.Offset + entry.High - entry.Low}
	}
	return l, err
}

// visit reports whether a list entry has an expression for code that the linker kept.
func (a *attribute) visit(entry *lists.Entry) (bool, error) {
	if err := a.spend(a.holder, 1); err != nil || !entry.Kind.IsRange() {
		return entry.Kind == lists.DefaultLocation, err
	}
	if !entry.Resolved {
		return false, fmt.Errorf("%s: %w", a.holder.Unit.Image.File.Name, program.ErrNoSkeleton)
	}
	return !entry.Dead && entry.Low <= entry.High, nil
}

// Of returns the locations that an attribute of e gives, and false if e and its origins lack it.
func (x *Index) Of(e program.Entry, attr dwarf.Attr) (all []Location, ok bool, err error) {
	a, err := (&query{Index: x}).attribute(e, attr)
	if a == nil || err != nil {
		return nil, false, err
	}
	if !a.isList() {
		l, err := a.single()
		return []Location{l}, true, err
	}
	list, err := a.openList()
	if err != nil {
		return nil, true, err
	}
	for list.Next() {
		use, err := a.visit(&list.Entry)
		if err != nil {
			return nil, true, err
		}
		if !use || list.Kind.IsRange() && (list.Low == list.High || !a.module.loaded(list.Low)) {
			continue
		}
		l, err := a.listed(&list.Entry)
		if err != nil {
			return nil, true, err
		}
		all = append(all, l)
	}
	return all, true, list.Err()
}

// A point is a placed address in a function.
type point struct {
	addr    uint64
	isEntry bool // the function starts there
}

// at returns the location that an attribute of e gives at a point.
func (q *query) at(e program.Entry, attr dwarf.Attr, p point) (Location, error) {
	a, err := q.attribute(e, attr)
	if a == nil || err != nil {
		return Location{Kind: OptimizedOut}, err
	}
	if !a.isList() {
		return a.single()
	}
	list, err := a.openList()
	if err != nil {
		return Location{}, err
	}
	var fallback lists.Entry
	for list.Next() {
		switch use, err := a.visit(&list.Entry); {
		case err != nil:
			return Location{}, err
		case !use:
		case list.Kind == lists.DefaultLocation:
			fallback = list.Entry
		case list.Low <= p.addr && p.addr < list.High:
			return a.listed(&list.Entry)
		case p.isEntry && list.Low == p.addr && fallback.Kind == lists.EndOfList:
			// GCC gives an empty range to a parameter that is dead by the first instruction.
			// It still arrives there.
			fallback = list.Entry
			fallback.High++
		}
	}
	if list.Err() != nil || fallback.Kind == lists.EndOfList {
		return Location{Kind: OptimizedOut}, list.Err()
	}
	return a.listed(&fallback)
}

package locations

import (
	"debug/dwarf"
	"fmt"

	"github.com/dwarfdump/dwarfdump/internal/base/work"
	"github.com/dwarfdump/dwarfdump/internal/decode/constnames"
	"github.com/dwarfdump/dwarfdump/internal/decode/die"
	"github.com/dwarfdump/dwarfdump/internal/decode/lists"
	"github.com/dwarfdump/dwarfdump/internal/file/object"
	"github.com/dwarfdump/dwarfdump/internal/program"
)

// locationCost is how many bytes of work each Location counts for on the meter.
const locationCost = 1024

// An attribute is an attribute that gives locations, with what is needed to decode it. Its value is one
// expression, a location list or a constant.
type attribute struct {
	*query
	subject program.Entry // the entry that was asked about
	holder  program.Entry // subject, or the origin that has the attribute
	value   die.Value
	section *object.Section // where the expressions lie: the unit's section, or that of the list once it is read
}

// findAttribute looks for attr in e and then in its origins, and returns false if none has it. When
// attr is DW_AT_location, it accepts DW_AT_const_value too.
func (q *query) findAttribute(e program.Entry, attr dwarf.Attr) (a attribute, ok bool, err error) {
	substitute := attr
	if attr == dwarf.AttrLocation {
		substitute = dwarf.AttrConstValue
	}
	holder, err := e.OriginWith(attr, substitute)
	if !holder.Valid() {
		return a, false, err
	}
	if !holder.Has(attr) {
		attr = substitute
	}
	a = attribute{query: q, subject: e, holder: holder, section: holder.Unit.Source}
	a.value, ok = holder.Value(attr)
	return a, ok, nil
}

func (a *attribute) isList() bool { return a.holder.Unit.IsLocationList(&a.value) }

// decodeSingle decodes an attribute that is an expression or a constant, and not a list.
func (a *attribute) decodeSingle() (Location, error) {
	v := &a.value
	switch {
	case v.Attr != dwarf.AttrConstValue && v.IsExpression():
		return a.decode(exprBytes{v.Bytes, blockOffset(a.holder.Unit, v)})
	case v.Attr == dwarf.AttrConstValue, v.Class == die.ClassConstant && v.Attr != dwarf.AttrLocation:
		l, err := a.decodeConstant()
		l.provenance = a.provenance(exprBytes{})
		return l, err
	}
	return Location{}, a.holder.Errorf("%s has %s, which holds no location", constnames.Attr(v.Attr), constnames.Form(v.Form))
}

// blockOffset returns the offset in u's section of the first byte of the block v, after its length.
func blockOffset(u *program.Unit, v *die.Value) uint64 {
	c := u.Section.At(v.Offset)
	u.ReadForm(&c, v.Form)
	return c.Pos() - uint64(len(v.Bytes))
}

// decodeListEntry decodes one entry of a location list, with its range.
func (a *attribute) decodeListEntry(entry *lists.Entry) (Location, error) {
	l, err := a.decode(exprBytes{entry.Expr, entry.ExprOffset})
	if err == nil {
		err = a.correctGoListEntry(&l)
	}
	if entry.Kind.IsRange() {
		a.setRange(&l, program.Range{Low: entry.Low, High: entry.High})
	}
	return l, err
}

// setRange sets the code for which l holds.
func (q *query) setRange(l *Location, code program.Range) {
	l.covers = code
	for i := range l.Pieces {
		l.Pieces[i].Location.covers = code
	}
	l.Start.Section, l.Start.Offset = q.space.Unplace(code.Low)
	l.End = Address{l.Start.Section, l.Start.Offset + code.High - code.Low}
}

// isLive reports whether the linker kept the code of a list entry.
func (a *attribute) isLive(entry *lists.Entry) (bool, error) {
	if !entry.Kind.IsRange() {
		return true, nil
	}
	liveness, err := a.space.Liveness(a.meter, a.holder.Unit)
	if err != nil {
		return false, err
	}
	return liveness.Keeps(a.meter, a.holder, program.Range{Low: entry.Low, High: entry.High})
}

// eachListEntry calls visit for each entry of the attribute's location list or range list, until visit returns
// false. It skips base addresses, backward ranges, and ranges that the linker has marked as dropped, and
// clears the instruction-set bit, such as Thumb's, from the others. It fails in a split unit that has
// no skeleton, where addresses cannot be resolved.
func (a *attribute) eachListEntry(visit func(*lists.Entry) (more bool, err error)) error {
	u := a.holder.Unit
	start, err := u.ListStart(&a.value)
	if err != nil {
		return err
	}
	a.section = start.Section
	list, err := u.ListAt(start)
	if err != nil {
		return err
	}
	from, module := list.Pos(), a.moduleOf(u)
	for more := true; more && list.Next(); {
		switch {
		case list.Kind == lists.DefaultLocation:
		case !list.Kind.IsRange():
			continue
		case !list.Resolved:
			return fmt.Errorf("%s: %w", u.Sections.File.Name, program.ErrNoSkeleton)
		case list.Tombstoned || list.Low > list.High:
			continue
		case !module.MayBeCode(list.Low):
			if _, err := a.isLive(&list.Entry); err != nil { // zeros may have overwritten the address
				return err
			}
		}
		list.Low, list.High = module.CodeAddress(list.Low), module.CodeAddress(list.High)
		if more, err = visit(&list.Entry); err != nil {
			return err
		}
	}
	return work.WorstError(list.Err(), a.spend(int(list.Pos()-from)))
}

// Locations returns the locations that an attribute of e gives, less those for empty ranges and dropped
// code. It returns false if neither e nor its origins have the attribute.
func (x *Index) Locations(m *work.Meter, e program.Entry, attr dwarf.Attr) (all []Location, ok bool, err error) {
	return x.query(m).allLocations(e, attr)
}

func (q *query) allLocations(e program.Entry, attr dwarf.Attr) (all []Location, ok bool, err error) {
	a, ok, err := q.findAttribute(e, attr)
	if !ok {
		return nil, false, err
	}
	if all, err = a.decodeAll(); err == nil && attr == dwarf.AttrLocation {
		all, err = q.correctGoList(e, all)
	}
	return all, true, err
}

func (a *attribute) decodeAll() (all []Location, err error) {
	if !a.isList() {
		l, err := a.decodeSingle()
		return []Location{l}, err
	}
	err = a.eachListEntry(func(entry *lists.Entry) (bool, error) {
		live, err := a.isLive(entry)
		if !live || entry.Kind.IsRange() && entry.Low == entry.High {
			return true, err
		}
		l, err := a.decodeListEntry(entry)
		all = append(all, l)
		return true, err
	})
	return all, err
}

// A point is the address in a function at which locations are wanted.
type point struct {
	addr    uint64
	isStart bool // the function is entered at addr
	// asPassed asks for a parameter's location as the caller passed it: the first list entry that begins
	// at addr, even an empty one. Statements without code may change the parameter before any instruction.
	asPassed bool
}

// locationAt returns the location that an attribute of e gives at a point. The location is OptimizedOut
// if e lacks the attribute, or no entry of its list applies.
func (q *query) locationAt(e program.Entry, attr dwarf.Attr, p point) (Location, error) {
	a, ok, err := q.findAttribute(e, attr)
	if !ok {
		return Location{Kind: OptimizedOut}, err
	}
	if !a.isList() {
		return a.decodeSingle()
	}
	var best lists.Entry
	err = a.eachListEntry(func(entry *lists.Entry) (bool, error) {
		covers := entry.Kind.IsRange() && entry.Low <= p.addr && p.addr < entry.High
		// GCC gives an empty range to a parameter that no instruction uses. That range still says
		// where the argument arrives, so it counts at the function's start if no other covers it.
		arrives := p.isStart && entry.Low == p.addr && best.Kind == lists.EndOfList
		if !covers && !arrives && entry.Kind != lists.DefaultLocation {
			return true, nil
		}
		live, err := a.isLive(entry)
		if live {
			best = *entry
			best.High = max(best.High, best.Low+1)
		}
		return !live || !(covers || arrives && p.asPassed), err
	})
	if err != nil || best.Kind == lists.EndOfList {
		return Location{Kind: OptimizedOut}, err
	}
	return a.decodeListEntry(&best)
}

package verify

import (
	"debug/dwarf"
	"errors"
	"fmt"

	"github.com/dwarfdump/dwarfdump/internal/base/work"
	"github.com/dwarfdump/dwarfdump/internal/decode/constnames"
	"github.com/dwarfdump/dwarfdump/internal/decode/die"
	"github.com/dwarfdump/dwarfdump/internal/decode/lists"
	"github.com/dwarfdump/dwarfdump/internal/meaning/addrspace"
	"github.com/dwarfdump/dwarfdump/internal/meaning/spans"
	"github.com/dwarfdump/dwarfdump/internal/program"
)

// codeBounds are the addresses within which the code of an entry's children must lie.
type codeBounds struct {
	allowed []spans.Span // disjoint and sorted; if empty, any address is allowed
	owner   uint64       // the offset of the entry that has these ranges
}

// checkList checks the range list or location list that v points at. For DW_AT_ranges it also appends the
// ranges to c.ranges. It reports whether it read the whole list, and every range was sound and had known
// addresses. The parameter broken is the rule that a damaged list breaks.
func (c *checker) checkList(broken rule, e program.Entry, v *die.Value) (complete bool) {
	if c.pastLimit.Load() {
		return false
	}
	list, err := e.Unit.List(v)
	if errors.Is(err, program.ErrNoSkeleton) || c.reportAttr(broken, e, v, err) {
		return false
	}
	start, complete := list.Pos(), true
	for list.Next() {
		r := program.Range{Low: list.Low, High: list.High}
		hasAddresses := list.Kind.IsRange() && list.Resolved && !list.Tombstoned
		entryRule := broken
		if err = c.listEntryError(&list.Entry); err == nil {
			entryRule, err = ruleExpression, c.expressionError(list.Expr, 0)
		}
		if err == nil && hasAddresses {
			entryRule, err = ruleAddress, c.lostAddressError(e, r)
		}
		if err != nil {
			c.reportWithCause(entryRule, list.Section(), list.Offset, fmt.Sprintf("the list of the entry at %#x", e.Offset), err)
			break
		}
		if hasAddresses && c.isReversed(e, r) {
			c.report(ruleRangeOrder, list.Section(), list.Offset,
				"the list of the entry at %#x: %s ends before it starts", e.Offset, c.describe(r))
			complete = false
			break
		}
		if hasAddresses && v.Attr == dwarf.AttrRanges {
			c.ranges = append(c.ranges, r)
		}
		complete = complete && (list.Resolved || !list.Kind.IsRange())
	}
	c.spend(max(list.Offset, start)-start+uint64(len(list.Expr)), e.Unit.Section, e.Offset)
	return !c.reportAttr(broken, e, v, list.Err()) && err == nil && complete
}

// listEntryError returns why the address indexes of a list entry do not resolve, or nil.
func (c *checker) listEntryError(entry *lists.Entry) error {
	switch entry.Kind {
	case lists.BaseAddressx, lists.StartxLength:
		return c.addressError(entry.A)
	case lists.StartxEndx:
		return c.addressError(max(entry.A, entry.B))
	}
	return nil
}

// lostAddressError returns an error if zeros have overwritten the start of r, a range of e. It returns none once the unit
// has such a finding.
func (c *checker) lostAddressError(e program.Entry, r program.Range) error {
	if c.unit.lostAddress || c.unit.liveness.MayBeCode(r.Low) {
		return nil
	}
	err := c.unit.liveness.CheckDropped(c.meter, e, r)
	c.unit.lostAddress = err != nil
	return err
}

// isReversed reports whether r ends before it starts. Dropped code is excused, since the linker may have
// overwritten only one of its two addresses.
func (c *checker) isReversed(e program.Entry, r program.Range) bool {
	return r.High < r.Low && c.isLive(e, r)
}

// isLive reports whether the linker kept the code of one of e's ranges. It reports false after an error.
func (c *checker) isLive(e program.Entry, r program.Range) bool {
	live, err := c.unit.liveness.Keeps(c.meter, e, r)
	c.reportDamage(ruleRangeList, e.Unit.Section, e.Offset, work.UnlessDamage(err)) // checkList reports a damaged list
	return live && err == nil
}

// describe returns the text of a range. The sections of an object file have been given made-up addresses for
// the check, so there the text is SECTION+[LOW, HIGH).
func (c *checker) describe(r program.Range) string {
	if section, low := c.space.Unplace(r.Low); section != "" {
		return fmt.Sprintf("%s+[%#x, %#x)", section, low, int64(r.High-r.Low+low))
	}
	return fmt.Sprintf("[%#x, %#x)", r.Low, r.High)
}

// readRanges sets c.ranges to the ranges of e, and reports whether they could all be read and are sound.
func (c *checker) readRanges(e program.Entry) bool {
	c.ranges = c.ranges[:0]
	if v, ok := e.Value(dwarf.AttrRanges); ok {
		return e.Unit.IsRangeList(&v) && c.checkList(ruleRangeList, e, &v)
	}
	var err error
	if c.ranges, err = e.AppendRanges(c.ranges); err != nil { // checkValues has reported the attribute
		return false
	}
	if len(c.ranges) > 0 && c.reportDamage(ruleAddress, e.Unit.Section, e.Offset, c.lostAddressError(e, c.ranges[0])) {
		return false
	}
	if len(c.ranges) > 0 && c.isReversed(e, c.ranges[0]) {
		c.report(ruleRangeOrder, e.Unit.Section, e.Offset, "%s ends before it starts", c.describe(c.ranges[0]))
		return false
	}
	return true
}

// checkRanges checks that e's code, unless the linker dropped it, lies within the code of the entries around e.
// It returns the bounds for e's children: e's own ranges, or the enclosing bounds if e has none. The children
// get no bounds if e's ranges cannot be read, or if e is not the root and all its code was dropped.
func (c *checker) checkRanges(e program.Entry) codeBounds {
	var outer codeBounds
	if n := len(c.scopes); n > 0 && e.Tag() == dwarf.TagSubprogram {
		outer = c.scopes[0].codeBounds // a nested function's code lies outside that of its parent, but within the unit's
	} else if n > 0 {
		outer = c.scopes[n-1].codeBounds
	}
	if !e.HasRanges() {
		return outer
	}
	if !c.readRanges(e) {
		return codeBounds{}
	}
	live := false
	for _, r := range c.ranges {
		if r.Low == r.High || !c.isLive(e, r) {
			continue
		}
		live = true
		if len(outer.allowed) > 0 && !spans.Covers(outer.allowed, spans.Span{Low: r.Low, High: r.High}) {
			c.report(ruleRangeNesting, e.Unit.Section, e.Offset, "%s covers %s, which the enclosing entry at %#x does not",
				constnames.Tag(e.Tag()), c.describe(r), outer.owner)
			break
		}
	}
	if !live && len(c.scopes) > 0 {
		return codeBounds{}
	}
	depth := len(c.scopes)
	for len(c.spans) <= depth {
		c.spans = append(c.spans, nil)
	}
	c.spans[depth] = spans.Join(addrspace.AppendSpans(c.spans[depth][:0], c.ranges, 0))
	return codeBounds{c.spans[depth], e.Offset}
}

package stddata

import (
	"slices"

	"github.com/dwarfdump/dwarfdump/internal/base/work"
	"github.com/dwarfdump/dwarfdump/internal/meaning/addrspace"
	"github.com/dwarfdump/dwarfdump/internal/meaning/ownership"
	"github.com/dwarfdump/dwarfdump/internal/meaning/spans"
	"github.com/dwarfdump/dwarfdump/internal/program"
)

// unitCode says where a unit's code lies in the Data. A split unit gets a copy of its skeleton's unitCode.
type unitCode struct {
	rootRanges   []spans.Span // the live ranges that the root must cover
	hasNewRanges bool         // the root must be rewritten with rootRanges, even if nothing was dropped
	hasDropped   bool         // some of the unit's code was dropped by the linker
}

// findCode fills in the unitCode of each unit. Reader.SeekPC takes the first root that holds an
// address and looks no further, so a root gets new ranges wherever SeekPC would then miss the unit
// that the queries find.
func (bd *builder) findCode() error {
	var owners []*unitBuilder
	for i := range bd.units {
		if ub := &bd.units[i]; ub.mayOwnCode() {
			owners = append(owners, ub)
		}
	}
	roots, err := ownership.RootRanges(bd.meter, bd.space, owners)
	if err != nil {
		return err
	}
	for i, owner := range owners {
		owner.rootRanges, owner.hasNewRanges = roots[i].Spans, roots[i].Changed
	}
	if err := bd.scan(func(ub *unitBuilder) error { return work.UnlessDamage(ub.checkRootRanges()) }); err != nil {
		return err
	}
	for i := range bd.units {
		if ub := &bd.units[i]; ub.unit.Skeleton() != nil {
			ub.unitCode = bd.units[bd.offsets.index[ub.unit.Skeleton()]].unitCode
		}
	}
	return nil
}

// mayOwnCode reports whether the unit's own root can say where code lies. For a split unit, the skeleton's does.
func (ub *unitBuilder) mayOwnCode() bool {
	return hasAddresses(ub.unit) && !ub.unit.Sections.IsDWO && ub.root.Valid() && !ownership.BorrowsLines(ub.root)
}

// checkRootRanges sets hasDropped if the root states a range of dropped code. It sets hasNewRanges if a
// range has the low bit that marks Thumb or microMIPS code, which would make SeekPC miss the range's first byte.
func (ub *unitBuilder) checkRootRanges() error {
	if !ub.mayOwnCode() {
		return nil
	}
	hasDropped, err := ub.rootShowsDrops(ub.root)
	ub.hasDropped = ub.hasDropped || hasDropped
	module := ub.space.Module(ub.unit.Sections.Module)
	if err != nil || module.InstructionSetBit() == 0 {
		return err
	}
	stated, err := ub.root.AppendRanges(nil)
	hasBit := func(r program.Range) bool { return r.Low != r.High && r != module.CodeRange(r) }
	if err == nil && slices.ContainsFunc(stated, hasBit) {
		ub.rootRanges, ub.hasNewRanges = spans.Union(ub.rootRanges), true
	}
	return err
}

// Root implements ownership.Unit.
func (ub *unitBuilder) Root() (program.Entry, error) { return ub.root, nil }

// LineSpans implements ownership.Unit. It also notes dropped sequences, which are the only sign of
// dropped code in a unit whose root has no ranges.
func (ub *unitBuilder) LineSpans(m *work.Meter) ([]spans.Span, error) {
	off, ok := ub.unit.LinesOffset()
	if !ok {
		return nil, nil
	}
	p, live, err := ub.liveRuns(off)
	if err != nil {
		return nil, err
	}
	ub.hasDropped = ub.hasDropped || len(live) < len(p.Runs)
	// Charge for each call: the table is decoded only once, but any number of units can name it.
	return addrspace.RunSpans(live), m.Spend(ownership.SpanCost*int64(len(p.Runs)), "line tables")
}
